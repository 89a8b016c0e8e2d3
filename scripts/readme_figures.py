"""Draw the README's pictures: crossing worms, a click that mends, and two conditions' cells.

usage: python scripts/readme_figures.py DATA

The worms are from BBBC010 and the nuclei from BBBC038 (both CC0), and the cells from the cells data
set of geomstats (MIT).
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import napari_gestalt as ng
from napari_gestalt.contours.regions import best_overlap, regions_of

IMAGES = Path(__file__).parents[1] / "docs" / "images"
SIDE = 270  # of the crop, in pixels
LEAST_NUCLEUS = 250  # pixels, so that the clicked pair is not a blur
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


def first_mended(split):
    """The first pair of nuclei that the default model merges, and that one click parts rightly."""
    for path in sorted((split / "images").iterdir()):
        image, truth = (
            ng.read_image(path),
            ng.read_labels(next(split.glob(f"labels/{path.stem}.*"))),
        )
        result, truth = ng.segment(image), truth.pixels
        sizes = np.bincount(truth.ravel())
        for outline in (one for one in result.contours if not one.cut):
            shares = np.bincount(
                truth[result.labels == outline.label], None, len(sizes)
            ) / sizes.clip(1)
            pair = np.flatnonzero((shares > 0.7) & (sizes > LEAST_NUCLEUS))
            if len(pair) != 2:
                continue
            point = np.argwhere(truth == min(pair, key=sizes.__getitem__)).mean(axis=0)
            mender = ng.Mender(image, result, "nuclei")
            mender.add(point)
            found = [regions_of(one)[0] for one in (truth * np.isin(truth, pair), mender.labels)]
            if best_overlap(*found).min() > 0.75:
                return image.grey(), result.labels, mender.labels, point, outline
    raise SystemExit("No merged pair was mended.")


def draw_click(axis, split):
    image, before, after, point, merged = first_mended(split)
    middle, half = merged.points.mean(axis=0), 0.62 * np.ptp(merged.points, axis=0).max()
    top, left = np.maximum(middle - (half, 2 * half), 0).astype(int)
    box = np.s_[top : top + int(2 * half), left : left + int(4 * half)]
    for place, (labels, title) in enumerate(((before, "two as one"), (after, "after one click"))):
        part = axis.inset_axes((0, 0.505 * (1 - place), 1, 0.495))
        part.imshow(image[box], "gray", vmax=1.1 * image[box].max(), interpolation="bilinear")
        part.set(xticks=[], yticks=[], autoscale_on=False)
        for outline in ng.extract_contours(labels):
            ours = before[tuple(outline.points.mean(axis=0).astype(int))] == merged.label
            colour = ("#ff4d4d", "#3ddc84")[place] if ours else "#39d0ff"
            part.fill(
                *(outline.points - (top, left)).T[::-1], fill=False, ec=colour, lw=1 + 1.5 * ours
            )
        part.text(0.02, 0.95, title, color="white", size=19, va="top", transform=part.transAxes)
        if not place:
            part.plot(point[1] - left, point[0] - top, "P", ms=16, mfc="#ffe14d", mec="black")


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
        ("click", draw_click, data / "nuclei" / "test"),
        ("shapes", draw_shapes, data / "osteosarcoma" / "train"),
    ):
        figure = plt.figure(figsize=(4, 4))
        draw(axis := figure.add_axes((0, 0, 1, 1)), split)
        axis.axis("off")
        figure.savefig(IMAGES / f"{name}.png", dpi=100)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
