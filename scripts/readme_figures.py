"""Draw docs/images/whole.png and shapes.png: crossing worms, and the cells of two conditions.

usage: python scripts/readme_figures.py DATA

The worms are from BBBC010 (CC0), and the cells from the cells data set of geomstats (MIT).
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import napari_gestalt as ng

IMAGES = Path(__file__).parents[1] / "docs" / "images"
SIDE = 270  # of the crop, in pixels
CONDITIONS = {"untreated": "dlm8_control.png", "cytochalasin D": "dlm8_cytd.png"}
FILLS = "#8cc4ee", "#f6c667"
SHOWN = 3  # outlines of each condition


def most_crossed(split):
    """The test image whose true worms share the most pixels, and the middle of those worms."""
    stacks = {path.stem: ng.read_labels(path).pixels > 0 for path in (split / "masks").iterdir()}
    stem = max(sorted(stacks), key=lambda one: (stacks[one].sum(axis=0) > 1).sum())
    masks = stacks[stem]
    crossing = masks[(masks & (masks.sum(axis=0) > 1)).any(axis=(1, 2))]
    return ng.read_image(split / "images" / f"{stem}.png"), np.argwhere(crossing)[:, 1:].mean(
        axis=0
    )


def draw_worms(axis, split):
    image, middle = most_crossed(split)
    result = ng.segment(image, "worms", overlaps=True)
    top, left = (middle - SIDE / 2).astype(int)
    low, high = np.quantile(image.grey()[top : top + SIDE, left : left + SIDE], [0.005, 0.995])
    axis.imshow(image.grey(), "gray", vmin=low, vmax=high)
    axis.set(xlim=(left, left + SIDE), ylim=(top + SIDE, top))
    colours = plt.colormaps["hsv"](np.arange(len(result.contours)) * 0.382 % 1)
    for outline, colour in zip(result.contours, colours, strict=True):
        axis.fill(*outline.points.T[::-1], fc=(*colour[:3], 0.35), ec=colour, lw=1.6)


def draw_shapes(axis, split):
    found = ng.compare({name: split / "labels" / file for name, file in CONDITIONS.items()})
    for row, (name, fill) in enumerate(zip(CONDITIONS, FILLS, strict=True)):
        axis.text(-0.45, 1.4 * row - 0.58, name, size=19)
        for column, one in enumerate(found.telling(name, SHOWN)):
            points = one.points - (one.points.max(axis=0) + one.points.min(axis=0)) / 2
            y, x = (0.46 * points / np.abs(points).max() + (1.4 * row, column)).T
            axis.fill(x, y, fc=fill, ec="#444", lw=0.6)
            axis.plot(np.where(one.marked, x, np.nan), y, color="#d7191c", lw=2)
    axis.set(xlim=(-0.6, SHOWN - 0.4), ylim=(2.05, -0.85), aspect="equal")


def main(data):
    for name, draw, split in (
        ("whole", draw_worms, data / "worms" / "test"),
        ("shapes", draw_shapes, data / "osteosarcoma" / "train"),
    ):
        figure = plt.figure(figsize=(4, 4))
        draw(axis := figure.add_axes((0, 0, 1, 1)), split)
        axis.axis("off")
        figure.savefig(IMAGES / f"{name}.png", dpi=100)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
