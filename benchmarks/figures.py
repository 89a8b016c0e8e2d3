"""`figure_ground` on every family of stimuli, and its speed.

    python -m benchmarks figures                               # 8 of each family
    python -m benchmarks figures --count 30 --gratings SPLIT   # the documented figures

SPLIT has `images/` of abutting gratings, and their silhouettes in `labels/`.

A stimulus passes if each true surface is matched at IoU 0.92 by a surface that is more than 0.05
illusory, and no other such surface is found. Tuning used seeds below 1,000.
"""

import argparse
import time
from functools import partial
from pathlib import Path

import hard_drawings
import numpy as np
from labelled_data import read_cases
from other_hands import MAKERS

import napari_gestalt as ng
from napari_gestalt.workflows import stimuli

FIRST_SEED, IOU, ILLUSORY = 10_000, 0.92, 0.05


def generated(family, seed):
    drawing = ng.stimulus(family, seed)
    return drawing.image, list(ng.to_masks(drawing.surfaces, drawing.image.shape[:2]))


def by_other_hands(maker, seed):
    return maker(np.random.default_rng(seed))


def timed(image):
    start = time.process_time()
    return ng.figure_ground(image), time.process_time() - start


def trial(image, truths):
    """The worst IoU, how many surfaces are invented, and the CPU seconds taken."""
    result, seconds = timed(image)
    found = result.table["label"][result.table["illusory_fraction"] > ILLUSORY]
    masks = [result.labels == label for label in found]
    ious = [
        max([(m & truth).sum() / (m | truth).sum() for m in masks], default=0) for truth in truths
    ]
    return min(ious, default=np.nan), len(found) - len(truths), seconds


def table(title, families, count):
    print(f"\n| {title} | passed | median IoU | median time | longest time |\n" + "|---" * 5 + "|")
    for name, make in families.items():
        trials = [trial(*make(FIRST_SEED + seed)) for seed in range(count)]
        iou, invented, seconds = np.array(trials).T
        passed = (~(iou < IOU) & (invented <= 0)).sum()
        overlap = "" if np.isnan(iou).all() else f"{np.median(iou):.3f}"
        times = f"{np.median(seconds):.2f} s | {seconds.max():.2f} s"
        print(f"| {name} | {passed} of {count} | {overlap} | {times} |", flush=True)


def hard_table(count):
    print("\n| drawing | passed | median time |\n|---|---|---|")
    for make in hard_drawings.MAKERS:
        cases = [make(np.random.default_rng(FIRST_SEED + seed)) for seed in range(count)]
        results, seconds = zip(*(timed(case.image) for case in cases), strict=True)
        passed = sum(not hard_drawings.errors(*pair) for pair in zip(cases, results, strict=True))
        name = make.__name__.replace("_", " ")
        print(f"| {name} | {passed} of {count} | {np.median(seconds):.2f} s |", flush=True)


def silhouette_ious(cases):
    """For each image of gratings, the IoU of the whole surface that is most like its silhouette."""
    ious = []
    for case in cases:
        truth = case.labels > 0
        masks = ng.to_masks(ng.figure_ground(case.image).contours, truth.shape)
        ious.append(max([(m & truth).sum() / (m | truth).sum() for m in masks], default=0))
    return np.array(ious)


def speed():
    print("\n| drawing | time |\n|---|---|")
    square = stimuli.kanizsa(size=160).image
    for name, image in {
        "Kanizsa square, 512 x 512": stimuli.kanizsa().image,
        "the same, 1,620 x 1,620": stimuli.kanizsa(size=1620).image,
        "the same, 5,120 x 5,120": stimuli.kanizsa(size=5120).image,
        "25 squares, 800 x 800": np.tile(square, (5, 5)),
        "256 squares, 2,560 x 2,560": np.tile(square, (16, 16)),
    }.items():
        print(f"| {name} | {np.median([timed(image)[1] for _ in range(3)]):.2f} s |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--count", type=int, default=8, help="stimuli of each family")
    parser.add_argument("--gratings", type=Path, metavar="SPLIT")
    options = parser.parse_args()
    count = options.count
    for warm in (ng.stimulus("abutting", 3), ng.stimulus("outlined", 2, sides=(100, 200))):
        ng.figure_ground(warm.image)
    speed()
    table("family", {name: partial(generated, name) for name in stimuli.FAMILIES}, count)
    others = {make.__name__.replace("_", " "): partial(by_other_hands, make) for make in MAKERS}
    table("drawn with", others, max(count // 2, 1))
    hard_table(count)
    if options.gratings:
        ious = silhouette_ious(read_cases(options.gratings))
        print(f"\ngratings: mean IoU {ious.mean():.3f}; {(ious < 0.8).sum()} are below 0.8")
