"""Cells from nuclei: errors on a labelled set whose channels are cytoplasm and nucleus.

usage: python benchmarks/seeds.py SPLIT_DIR [MODEL.json]
"""

import sys
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
from labelled_data import read_cases, tally

import napari_gestalt as ng
from napari_gestalt.surfaces.seeded.cues import Cues

JOINED = Cues.joined
ABLATIONS = {
    "no barriers": lambda own, other: JOINED(own, other)._replace(
        passage=np.ones_like(own.passage)
    ),
    "the stain alone": lambda own, other: own,
    "the network alone": lambda own, other: other,
}


def main(folder: Path, model: ng.Model | None) -> None:
    """Print the errors (and mean F1) of each way to find the cells."""
    cases = read_cases(folder)
    nuclei = {case.stem: ng.segment(case.image, channel=1).labels for case in cases}

    def seeded(model: ng.Model | None) -> object:
        return tally(cases, lambda case: ng.segment(case.image, model, seeds=nuclei[case.stem]))

    unseeded = spare = 0
    for case in cases:
        holders = ng.measure(nuclei[case.stem], parents=case.labels)["parent"]
        seen = len(np.unique(holders[holders > 0]))
        unseeded, spare = (
            unseeded + len(np.unique(case.labels)) - 1 - seen,
            spare + len(holders) - seen,
        )
    print(f"cells with no seed: {unseeded}; seeds in no cell, or second in theirs: {spare}")
    print("seeds:", seeded(None))
    start = time.process_time()
    seeded(None)
    print(f"CPU seconds an image: {(time.process_time() - start) / len(cases):.2f}")
    for name, joined in ABLATIONS.items():
        with patch.object(Cues, "joined", joined):
            print(f"seeds, {name}:", seeded(None))
    if model:
        print("seeds and the model:", seeded(model))
        print("the model alone:", tally(cases, lambda case: ng.segment(case.image, model)))


if __name__ == "__main__":
    main(Path(sys.argv[1]), ng.load(sys.argv[2]) if sys.argv[2:] else None)
