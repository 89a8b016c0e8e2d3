"""What inducers, diffusion and entropy each add to `figure_ground`.

    python -m benchmarks figure_ablation GRATINGS

GRATINGS has the splits `train` and `test`. Each part gives way to the best plain stand-in that we
know, whose constant is fitted on `train`.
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
from napari_gestalt.surfaces.drawings import gratings, interpretation
from napari_gestalt.workflows import figure, stimuli

BLURS = (0.5, 1.0, 2.0)


def _nothing(*_):
    return []


def _rim_share(owners, ground):
    """In place of entropy, the ground is the grating with most of the rim."""
    lined = owners >= 0
    return float((owners[lined & ~ndimage.binary_erosion(lined)] != ground).mean())


@contextmanager
def without(part, blur=1.0):
    """Take one part out. A Gaussian of `blur` pixels stands in for the diffusion in gratings."""
    no_entropy = [(gratings, "_entropy", _rim_share)]

    def blurred(anchor, load, *_):
        return ndimage.gaussian_filter(load, blur) / ndimage.gaussian_filter(anchor, blur)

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
    }
    with ExitStack() as stack:
        for change in changes[part]:
            stack.enter_context(patch.object(*change))
        yield


def fit_blur(cases):
    scores = []
    for blur in BLURS:
        with without("diffusion", blur):
            scores.append(figures.silhouette_ious(cases).mean())
    return BLURS[np.argmax(scores)]


def fails(drawing):
    iou, invented, _ = figures.trial(
        drawing.image, ng.to_masks(drawing.surfaces, drawing.image.shape[:2])
    )
    return iou < figures.IOU or invented > 0


def main(folder, count):
    seeds = range(figures.FIRST_SEED, figures.FIRST_SEED + count)
    families = [ng.stimulus(n, s, sides=(100, 400)) for n in stimuli.FAMILIES[:-1] for s in seeds]
    hard = {m.__name__: [m(np.random.default_rng(s)) for s in seeds] for m in hard_drawings.MAKERS}
    train, test = (read_cases(folder / split) for split in ("train", "test"))
    blur = fit_blur(train)
    print(f"blur {blur}; {len(families)} of the families, and {count} of each hard drawing")
    print("| without | gratings: IoU, below 0.8 | on train | families | hard | of which |")
    for part in ("nothing", "inducers", "diffusion", "entropy"):
        with without(part, blur):
            ious = [figures.silhouette_ious(cases) for cases in (test, train)]
            wrong = {n: sum(bool(hard_drawings.errors(c)) for c in own) for n, own in hard.items()}
            which = ", ".join(f"{name} {number}" for name, number in wrong.items() if number)
            row = *(f"{i.mean():.3f}, {(i < 0.8).sum()}" for i in ious), sum(map(fails, families))
        print("|", " | ".join(map(str, (part, *row, sum(wrong.values()), which))), "|", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("gratings", type=Path)
    parser.add_argument("--count", type=int, default=10, help="drawings of each kind")
    options = parser.parse_args()
    main(options.gratings, options.count)
