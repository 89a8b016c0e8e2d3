"""What inducers, diffusion, entropy and the prior each add to `figure_ground`.

    python benchmarks/figure_ablation.py GRATINGS

GRATINGS has the splits `train` and `test`. Each part gives way to the best plain stand-in that we
know, whose constant is fitted on `train` or on seeds below 1,000.
"""

import argparse
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

import figures
import hard_drawings
import numpy as np
from labelled_data import read_cases
from scipy import ndimage

import napari_gestalt as ng
from napari_gestalt.surfaces.drawings import gratings, interpretation, organisation
from napari_gestalt.surfaces.energy import Energy
from napari_gestalt.workflows import figure, stimuli

BLURS, AREAS = (0.5, 1.0, 2.0), (2.0, 6.0, 20.0)


def _nothing(*_):
    return []


def _rim_share(owners, ground):
    """In place of entropy, the ground is the grating with most of the rim."""
    lined = owners >= 0
    return float((owners[lined & ~ndimage.binary_erosion(lined)] != ground).mean())


@contextmanager
def without(part, **fitted):
    """Take one part out. Its stand-in has a `blur` in pixels, or `area` or `surprise` in nats."""
    surface = interpretation.SURFACE
    backdrop_energy = organisation._backdrop_energy

    def by_area(labels, borders):
        return backdrop_energy(labels, borders) + fitted["area"] * (labels > 0).mean()

    no_entropy = [
        (gratings, "_entropy", _rim_share),
        (organisation, "BACKDROP", Energy.weighted({"concavity": 6.0, "enclosed": 4.0})),
        (organisation, "_backdrop_energy", by_area),
    ]

    def blurred(anchor, load, *_):
        return np.divide(*(ndimage.gaussian_filter(a, fitted["blur"]) for a in (load, anchor)))

    def unsurprised(terms):
        return surface(terms | {"surprise": np.full_like(terms["surprise"], fitted["surprise"])})

    changes = {
        "nothing": [],
        "inducers": [
            (interpretation, "find_inducers", _nothing),
            (interpretation, "dashed_outlines", _nothing),
            (figure, "part_overlaps", lambda layering, _: layering),
        ],
        "diffusion": [
            (gratings, "solve", blurred),
            (interpretation, "spread_surfaces", _nothing),
            (interpretation, "spiked_surfaces", _nothing),
            *no_entropy,
        ],
        "entropy": no_entropy,
        "prior": [(interpretation, "SURFACE", unsurprised)],
    }
    with ExitStack() as stack:
        for change in changes[part]:
            stack.enter_context(patch.object(*change))
        yield


def fit_area():
    makers, scores = (hard_drawings.stripes, hard_drawings.card_under_discs), []
    cases = [make(np.random.default_rng(seed)) for make in makers for seed in range(8)]
    for area in AREAS:
        with without("entropy", area=area):
            scores.append(sum(bool(hard_drawings.errors(case)) for case in cases))
    return AREAS[np.argmin(scores)]


def fit_blur(cases, area):
    scores = []
    for blur in BLURS:
        with without("diffusion", blur=blur, area=area):
            scores.append(figures.silhouette_ious(cases).mean())
    return BLURS[np.argmax(scores)]


def fit_surprise():
    """The mean over the candidates whose fate it could change."""
    surface, seen = interpretation.SURFACE, []

    def spy(terms):
        seen.extend(terms["surprise"][np.abs(energies := surface(terms)) < 6])
        return energies

    with patch.object(interpretation, "SURFACE", spy):
        for make in hard_drawings.MAKERS:
            for seed in range(3):
                ng.figure_ground(make(np.random.default_rng(seed)).image)
    return float(np.mean(seen))


def fails(drawing):
    iou, invented, _ = figures.trial(
        drawing.image, ng.to_masks(drawing.surfaces, drawing.image.shape[:2])
    )
    return iou < figures.IOU or invented > 0


def main(folder, count):
    seeds = range(figures.FIRST_SEED, figures.FIRST_SEED + count)
    families = [ng.stimulus(n, s, sides=(100, 400)) for n in stimuli.FAMILIES[:-1] for s in seeds]
    hard = {m.__name__: [m(np.random.default_rng(s)) for s in seeds] for m in hard_drawings.MAKERS}
    fitted = {"area": fit_area(), "surprise": fit_surprise()}
    fitted["blur"] = fit_blur(read_cases(folder / "train"), fitted["area"])
    test = read_cases(folder / "test")
    print(f"{fitted}; {len(families)} of the families, and {count} of each hard drawing")
    print("| without | gratings: mean IoU | below 0.8 | families | hard drawings | of which |")
    for part in ("nothing", "inducers", "diffusion", "entropy", "prior"):
        with without(part, **fitted):
            ious = figures.silhouette_ious(test)
            wrong = {n: sum(bool(hard_drawings.errors(c)) for c in own) for n, own in hard.items()}
            which = ", ".join(f"{name} {number}" for name, number in wrong.items() if number)
            row = f"{ious.mean():.3f}", (ious < 0.8).sum(), sum(map(fails, families))
        print("|", " | ".join(map(str, (part, *row, sum(wrong.values()), which))), "|", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("gratings", type=Path)
    parser.add_argument("--count", type=int, default=10, help="drawings of each kind")
    options = parser.parse_args()
    main(options.gratings, options.count)
