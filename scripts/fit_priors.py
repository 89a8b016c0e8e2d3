"""Refit the built-in shape priors.

usage: python scripts/fit_priors.py DATA [NAME ...]

DATA holds a folder for each of nuclei, rods and worms, with `train/masks` or `train/labels`.
The generic prior is learned from shapes drawn here.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely
import shapely.affinity

import napari_gestalt.prior
from napari_gestalt.contours import Outline, Points, extract_contours
from napari_gestalt.io import read_labels
from napari_gestalt.prior import BUILTIN_PRIORS, CONTOUR_FEATURES, Prior, learn_prior

CREDITS = {
    "nuclei": "Fitted on the 2018 Data Science Bowl (BBBC038), Caicedo et al. 2019, with mask "
    "fixes by K. Lopuhin and contributors. CC0.",
    "rods": "Fitted on tractatus/bacteria_segmentation. MIT.",
    "worms": "Fitted on BBBC010, Ausubel lab and the Broad Imaging Platform, Wahlby et al. 2012. "
    "CC0.",
    "generic": "Fitted on shapes drawn by scripts/fit_priors.py.",
}


def read_split(split: Path) -> list[Outline]:
    """The outlines of a split of a data set, whole where objects overlap."""
    folder = split / "masks" if (split / "masks").exists() else split / "labels"
    stacks = [read_labels(path).pixels for path in sorted(folder.iterdir())]
    planes = [plane for stack in stacks for plane in stack.reshape(-1, *stack.shape[-2:])]
    return [outline for plane in planes for outline in extract_contours(plane)]


def convex_shape(rng: np.random.Generator) -> shapely.Polygon:
    """An ellipse, or a polygon whose sides may be arcs and whose corners may be round."""
    sides = int(rng.choice([3, 4, 4, 5, 6, 96, 96]))
    jitter = rng.choice([0, 0.2]) * rng.uniform(-1, 1, sides)
    corners = np.exp(2j * np.pi * (np.arange(sides) + 0.5 + jitter) / sides)
    along = np.linspace(0, 1, max(1, 96 // sides), endpoint=False)
    bow = rng.choice([0, 0, 0.25]) * rng.uniform(-0.7, 1) * along * (1 - along)
    ring = (corners[:, None] + np.outer(np.roll(corners, -1) - corners, along - 1j * bow)).ravel()
    stretch = np.exp(rng.choice([0, 0.5]) * rng.normal())
    shape = shapely.Polygon(np.column_stack([ring.real * stretch, ring.imag])).buffer(0)
    return shape.buffer(rng.choice([0, 0, 0, 0.4]))


def drawn_shape(rng: np.random.Generator) -> Points:
    """A shape as drawings have them: mostly convex, and one in five made of two joined parts."""
    shape = convex_shape(rng)
    if rng.random() < 0.2:
        part = shapely.affinity.rotate(convex_shape(rng), rng.uniform(0, 360))
        shape = shape.union(shapely.affinity.translate(part, *rng.normal(0, 0.6, 2)))
    largest = max(shapely.get_parts(shape), key=lambda part: part.area)
    return shapely.get_coordinates(largest.exterior)


def fit(name: str, data: Path) -> Prior:
    """Learn one of the built-in priors, with its partition function."""
    if name == "generic":
        rng = np.random.default_rng(0)
        shapes = [drawn_shape(rng) for _ in range(2000)]
        prior = learn_prior(shapes, features=CONTOUR_FEATURES, nodes=48)
    else:
        prior = learn_prior(read_split(data / name / "train"))
    prior = replace(prior, heights=prior.find_heights(effort=4))
    return replace(prior, annealed=prior.anneal(effort=1.5))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=BUILTIN_PRIORS)
    arguments = parser.parse_args()
    for name in arguments.names:
        prior = fit(name, arguments.data)
        print(name, prior.report, sep=": ")
        path = Path(napari_gestalt.prior.__file__).parent / "fitted" / f"{name}.json"
        path.write_text(json.dumps({"credit": CREDITS[name], **prior.to_dict()}) + "\n")


if __name__ == "__main__":
    main()
