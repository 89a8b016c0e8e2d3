"""Draw the pictures of docs/guides/segment.md with the built-in models.

usage: python scripts/segmentation_figures.py DATA
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import napari_gestalt as ng
from napari_gestalt.contours.regions import best_overlap, regions_of

IMAGES = Path(__file__).parents[1] / "docs" / "images"
SETS = {
    "nuclei": ("nuclei", 200),
    "nuclei_mixed": ("nuclei", 170),
    "histology": ("nuclei", 200),
    "rods": ("rods", 150),
    "worms": ("worms", 260),
}
"""The model for each set, and the side of a crop."""


def graded(split, model):
    """Each image with its result, and its outlines by verdict."""
    truths = split / ("masks" if (split / "masks").is_dir() else "labels")
    for path, labels in zip(
        sorted((split / "images").iterdir()), sorted(truths.iterdir()), strict=True
    ):
        image, truth = ng.read_image(path), ng.read_labels(labels).pixels
        result = ng.segment(image, model, overlaps=truth.ndim > 2)
        planes = truth.reshape(-1, *image.shape)
        true = (
            [max(ng.extract_contours(p), key=lambda o: len(o.points)) for p in planes]
            if truth.ndim > 2
            else ng.extract_contours(truth)
        )
        one, other = (regions_of(ng.to_masks(o, image.shape))[0] for o in (result.contours, true))
        right, seen = best_overlap(one, other) > 0.5, best_overlap(other, one) > 0.5
        yield (
            image.grey(),
            result,
            {
                "#39d0ff": [o for o, ok in zip(result.contours, right, strict=True) if ok],
                "#ff4d4d": [o for o, ok in zip(result.contours, right, strict=True) if not ok],
                "#ffe14d": [o for o, ok in zip(true, seen, strict=True) if not ok],
            },
        )


def crops(cases, side):
    """Around every object: the right ones in view, the errors in view, the case and the corner."""
    for case in cases:
        image, _, verdicts = case
        right, *wrong = (
            np.reshape([o.points.mean(axis=0) for o in v], (-1, 2)) for v in verdicts.values()
        )
        wrong = np.concatenate(wrong)
        for centre in np.concatenate([right, wrong]):
            corner = (centre - side / 2).clip(0, np.subtract(image.shape, side))
            counts = [
                (np.abs(at - corner - side / 2) < side / 2).all(axis=1).sum()
                for at in (right, wrong)
            ]
            yield *counts, case, corner


def main(data):
    figure, axes = plt.subplots(3, len(SETS), figsize=(12, 7.5), layout="constrained")
    for (name, (model, side)), column in zip(SETS.items(), axes.T, strict=True):
        views = list(crops(graded(data / name / "test", model), side))
        best, worst = max(views, key=lambda v: v[0] - 8 * v[1]), max(views, key=lambda v: v[1])
        for axis, (*_, (image, result, verdicts), (top, left)) in zip(
            column, (best, best, worst), strict=True
        ):
            axis.set(xlim=(left, left + side), ylim=(top + side, top), xticks=[], yticks=[])
            if axis is column[1]:
                axis.imshow(result.entropy, cmap="magma", vmin=0, vmax=1)
                continue
            part = image[int(top) : int(top) + side, int(left) : int(left) + side]
            axis.imshow(image, cmap="gray", vmin=part.min(), vmax=np.quantile(part, 0.995))
            for colour, outlines in verdicts.items():
                for outline in outlines:
                    axis.fill(*outline.points.T[::-1], fill=False, edgecolor=colour, linewidth=0.8)
        column[0].set_title(name)
    for axis, title in zip(axes[:, 0], ("success", "its entropy", "most errors"), strict=True):
        axis.set_ylabel(title)
    figure.savefig(IMAGES / "segmentation.jpg", dpi=110, pil_kwargs={"quality": 88})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
