"""Speed beside the peers, as ratios in one run. The machine should be quiet.

usage: python -m benchmarks speed DATA PEERS --models DIR [--only ROW ...]

DATA has a folder per set. PEERS holds baseline.py, ellipses.py and forest.py. DIR holds the models
of nuclei, cornea and phase, as `python -m benchmarks segmentation --models DIR` keeps them.
"""

import argparse
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import numpy as np
from labelled_data import read_cases
from processes import run_python
from shape_data import heading, row

import napari_gestalt as ng

ROUNDS = 3


def seconds_each(function, inputs):
    start = time.perf_counter()
    for one in inputs:
        function(one)
    return (time.perf_counter() - start) / len(inputs)


def peer(script, *arguments):
    """What a peer prints. "OUT" among its arguments stands for a scratch folder."""
    with TemporaryDirectory() as out:
        given = [out if argument == "OUT" else argument for argument in arguments]
        return subprocess.check_output([sys.executable, OPTIONS.peers / script, *given], text=True)


def race(job, function, inputs, name, theirs, rounds=ROUNDS):
    for one in inputs[:2]:
        function(one)
    ours, others = np.median([(seconds_each(function, inputs), theirs()) for _ in range(rounds)], 0)
    row(job, f"{ours:.3f} s", f"{name}: {others:.3f} s", f"{ours / others:.2f}")


def prepared(name):
    """A set's test folder, its cases and its model."""
    folder = OPTIONS.data / name / "test"
    return folder, read_cases(folder), ng.load(OPTIONS.models / f"{name}.json")


def nuclei():
    folder, cases, model = prepared("nuclei")

    def watershed(*flags):
        return lambda: float(peer("baseline.py", "nuclei", folder, "OUT", *flags))

    images, masks = [case.image for case in cases], [case.labels > 0 for case in cases]
    for job, chosen in ("`segment` on nuclei", model), ("the same, built-in model", None):
        race(
            job,
            lambda one, chosen=chosen: ng.segment(one, chosen),
            images,
            "watershed",
            watershed(),
        )
    given = watershed("--given-foreground")
    race("`split` on nuclei", lambda mask: ng.split(mask, model), masks, "watershed", given)


def piles():
    folder = OPTIONS.data / "piles_nuclei" / "test"
    masks = [case.labels.any(axis=0) for case in read_cases(folder)]

    def ellipses():
        """Less the time that it takes on no images, which is that of its imports."""
        with TemporaryDirectory() as empty:
            Path(empty, "images").mkdir()
            full, idle = (
                seconds_each(lambda source: peer("ellipses.py", source, "OUT"), [source])
                for source in (folder, empty)
            )
        return (full - idle) / len(masks)

    job = "`split` with `overlaps` on piles"
    race(job, lambda mask: ng.split(mask, overlaps=True), masks, "ellipses", ellipses)


def phase():
    folder, cases, model = prepared("phase")

    def forest():
        said = peer("forest.py", folder.parent / "train", "OUT", folder)
        return float(re.search(r"([\d.]+) s an image", said)[1])

    images = [case.image for case in cases]
    race("`segment` on phase", lambda image: ng.segment(image, model), images, "forest", forest, 1)


def full():
    _, cases, model = prepared("cornea")
    images = [case.image.pixels for case in cases]
    ng.segment(images[0], model)
    seconds = seconds_each(lambda image: ng.segment(image, model), images)
    megapixels = np.mean([image.size for image in images]) / 1e6
    row("a megapixel full of cells (cornea)", f"{seconds / megapixels:.2f} s", "", "")


def command():
    with TemporaryDirectory() as folder:
        ng.write_image(Path(folder, "small.tif"), ng.load_sample("nuclei")[0][:160, :160])
        line = "-m", "napari_gestalt", "segment", "small.tif", "-o"
        with mock.patch.dict(os.environ, NUMBA_CACHE_DIR=str(Path(folder, "cache"))):
            first, *later = (run_python(*line, f"out{i}", folder=folder)[0] for i in range(4))
    row("one small image by the command, start to end", f"{np.median(later):.1f} s", "", "")
    row("the very first such run, more by", f"{first - np.median(later):.0f} s", "", "")


ROWS = nuclei, full, piles, phase, command

if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("peers", type=Path)
    parser.add_argument("--models", type=Path, required=True)
    parser.add_argument("--only", nargs="+", choices=[one.__name__ for one in ROWS])
    OPTIONS = parser.parse_args()
    heading("job", "ours", "peer", "ratio")
    for one in ROWS:
        if not OPTIONS.only or one.__name__ in OPTIONS.only:
            one()
