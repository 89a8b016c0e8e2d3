"""Learn on each set's train split, and score `segment`, `split` and `audit`.

usage: python -m benchmarks segmentation DATA [--peer SCRIPT] [--models DIR] [--only TABLE ...]
                                         [--invented NETWORK.json]

DATA has a folder per set, each with train/ and test/ and in those images/ and labels/ (or masks/,
and valid/). `SCRIPT SET SPLIT OUT` writes a peer's labels, and the table of the audit needs it.
--models keeps the learned models for another run. --invented takes what
`scripts/pretrain.py --invented-only` wrote, for the table of learning from outlines alone.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
import tracemalloc
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
from labelled_data import learn_from, objects_of, read_cases, tally
from scipy import ndimage, stats

import napari_gestalt as ng
from napari_gestalt.contours.regions import best_overlap, regions_of
from napari_gestalt.prior import FEATURES
from napari_gestalt.surfaces import borders, octaves, reading, storage
from napari_gestalt.training import trainer
from napari_gestalt.workflows import learn

SETS = (
    "phase",
    "cells",
    "cornea",
    "histology",
    "particles",
    "nuclei",
    "nuclei_mixed",
    "rods",
    "worms",
)
LEFT_OUT = {
    "no prior": tuple(FEATURES),
}


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def timed(function, *arguments, **options):
    start = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - start


@cache
def cases(name, split="test"):
    return read_cases(OPTIONS.data / name / split)


@cache
def model(name):
    """The set's model. Beside it are saved its twins whose energies lack some terms."""
    path = OPTIONS.models / f"{name}.json"
    if not path.exists():
        with mock.patch.object(trainer, "fit_energy", wraps=trainer.fit_energy) as fit:
            learned, seconds = timed(learn_from, cases(name, "train"))
        path.with_suffix(".seconds").write_text(f"{seconds:.0f}")
        terms, *rest = fit.call_args.args
        for variant, starts in LEFT_OUT.items():
            fewer = {term: values for term, values in terms.items() if not term.startswith(starts)}
            segmenter = replace(learned.segmenter, energy=trainer.fit_energy(fewer, *rest))
            replace(learned, segmenter=segmenter).save(OPTIONS.models / f"{name} {variant}.json")
        learned.save(path)
    return ng.load(path)


def segmented(name, chosen=None):
    return tally(
        cases(name), lambda case: ng.segment(case.image, chosen, overlaps=case.labels.ndim > 2)
    )


@cache
def own(name):
    return segmented(name, model(name))


def peer(name, out):
    command = sys.executable, OPTIONS.peer, name, OPTIONS.data / name / "test", out
    subprocess.run(command, capture_output=True, check=True)


def accuracy():
    header(
        "set",
        "errors (mean F1)",
        "found / true",
        "calibration error",
        "seconds",
        "shared",
        "warnings",
    )
    for name in OPTIONS.sets:
        total, (kept, crossing) = own(name), own(name).shared
        seconds = (OPTIONS.models / f"{name}.seconds").read_text()
        shared = f"{kept / crossing:.2f}" if crossing else ""
        row(
            name,
            total,
            f"{len(total.matched) / total.true:.2f}",
            f"{total.calibration:.3f}",
            seconds,
            shared,
            total.warned,
        )


def builtin():
    header(
        "model", "on", "errors (mean F1)", "found / true", "confidence", "share right", "warnings"
    )
    tried = [
        ("nuclei", name)
        for name in ("nuclei", "nuclei_mixed", "histology", "worms", "cornea", "particles")
    ]
    for chosen, name in [*tried, ("objects", "particles"), ("rods", "rods"), ("worms", "worms")]:
        total = segmented(name, chosen)
        means = (f"{np.mean(one):.2f}" if one else "" for one in (total.confidence, total.matched))
        warned = f"{total.warned} of {len(cases(name))}"
        row(chosen, name, total, f"{len(total.matched) / total.true:.2f}", *means, warned)


def few():
    train = cases("cornea", "train")
    draws = np.random.default_rng(0).choice(len(train), 5, replace=False)
    errors = [segmented("cornea", learn_from([train[index]])).errors for index in draws]
    header("errors from one image of cornea", "median")
    row(errors, int(np.median(errors)))


def outlines():
    header("nuclei from outlines alone, starting from", "errors (mean F1)", "seconds")
    starts = {"the pretrained network": learn.pretrained("images")}
    if OPTIONS.invented:
        network = storage.network_from_dict(json.loads(OPTIONS.invented.read_bytes())["images"])
        starts["a network that saw only invented scenes"] = network
    for name, start in starts.items():
        with mock.patch.object(learn, "_network_of", return_value=start):
            learned, seconds = timed(ng.learn, [case.labels for case in cases("nuclei", "train")])
        row(name, segmented("nuclei", learned), f"{seconds:.0f}")


def ablation():
    removed = {
        "no diffusion": (
            borders,
            "diffuse_layer",
            lambda mask, *_: mask.astype(np.float32) * 2 - 1,
        ),
        "no entropy in the reading": (reading, "entropy", np.zeros_like),
        "one octave": (octaves, "shows_outsized", lambda *_: False),
    }
    header("set", "everything", *LEFT_OUT, *removed)
    for name in OPTIONS.sets:
        cells = [segmented(name, ng.load(OPTIONS.models / f"{name} {v}.json")) for v in LEFT_OUT]
        for change in removed.values():
            with mock.patch.object(*change):
                cells.append(segmented(name, model(name)))
        row(name, own(name).errors, *(cell.errors for cell in cells))


def split():
    header("split, without the image", "errors (mean F1)")
    for name in "nuclei", "rods", "worms":

        def divide(case, name=name):
            mask = case.labels.reshape(-1, *case.image.shape).any(axis=0)
            return ng.split(mask, model(name), overlaps=case.labels.ndim > 2)

        row(name, tally(cases(name), divide))


def audit():
    header("audit of the peer's masks", "AUROC with images", "without")
    for name in "nuclei", "rods", "worms":
        with tempfile.TemporaryDirectory() as out:
            peer(name, out)
            masks = {path.stem: ng.read_labels(path).pixels for path in Path(out).iterdir()}
        rows = []
        for case in cases(name):
            labels = masks[case.stem]
            overlap = best_overlap(regions_of(labels)[0], regions_of(case.labels)[0])
            tables = [ng.audit(labels, model(name), image) for image in (case.image, None)]
            rows += zip(overlap, *(table["oddness"] for table in tables), strict=True)
        overlap, *scores = np.array(rows).T
        pairs = [(score[overlap <= 0.5], score[overlap > 0.7]) for score in scores]
        row(
            name, *(f"{stats.mannwhitneyu(a, b).statistic / len(a) / len(b):.3f}" for a, b in pairs)
        )


def invariance():
    def ramp(image):
        return np.linspace(0, 1, image.shape[1])

    changes = {
        "gain and offset, 16 bits": lambda image: image.astype(np.uint16) * 57 + 900,
        "6 bits": lambda image: image // 4,
        "light falling to half": lambda image: image * (0.5 + ramp(image) / 2),
        "added slope": lambda image: image + ramp(image) * np.ptp(image) / 4,
        "three times the size": lambda image: ndimage.zoom(
            image * 1.0, 3, order=1, grid_mode=True, mode="nearest"
        ),
    }
    header("nuclei under", "objects that still match")
    plain = [objects_of(ng.segment(case.image, model("nuclei"))) for case in cases("nuclei")]
    for name, change in changes.items():
        matches = []
        for case, before in zip(cases("nuclei"), plain, strict=True):
            labels = ng.segment(change(case.image.pixels), model("nuclei")).labels
            step = len(labels) // len(case.labels)
            after = regions_of(labels[step // 2 :: step, step // 2 :: step])[0]
            matches += [*best_overlap(before, after), *best_overlap(after, before)]
        row(name, f"{np.mean(np.greater(matches, 0.5)):.1%}")
    random = np.random.default_rng(0)
    noises = [draw(size=(512, 512)) for draw in (random.normal, random.poisson, random.random) * 3]
    header("objects in nine images of noise", "built-in", *OPTIONS.sets)
    row(
        "",
        *(
            sum(ng.segment(n, m).labels.max() for n in noises)
            for m in (None, *map(model, OPTIONS.sets))
        ),
    )


def scaling():
    header("scene", "megapixels", "objects", "seconds per megapixel", "bytes per pixel")
    crowded = max(cases("nuclei"), key=lambda case: case.labels.max()).image.pixels
    scenes = {
        "crowded nuclei": (crowded, model("nuclei")),
        "one clump of cells": (cases("cornea")[0].image.pixels[100:400, 100:400], model("cornea")),
    }
    for name, (image, chosen) in scenes.items():
        for repeats in 0, 2:
            large = np.pad(image, [(0, repeats * side) for side in image.shape], "symmetric")
            result, seconds = timed(ng.segment, large, chosen)
            tracemalloc.start()
            ng.segment(large, chosen)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            size = large.size / 1e6
            row(
                name,
                f"{size:.1f}",
                f"{result.labels.max():,}",
                f"{seconds / size:.2f}",
                peak // large.size,
            )


TABLES = accuracy, builtin, few, outlines, split, audit, invariance, ablation, scaling

if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer", type=Path)
    parser.add_argument("--models", type=Path)
    parser.add_argument("--invented", type=Path)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--only", nargs="+", choices=[table.__name__ for table in TABLES])
    OPTIONS = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        OPTIONS.models = OPTIONS.models or Path(scratch)
        OPTIONS.models.mkdir(parents=True, exist_ok=True)
        for table in TABLES:
            wanted = not OPTIONS.only or table.__name__ in OPTIONS.only
            if wanted and (OPTIONS.peer or table is not audit):
                table()
