"""Cells from nuclei: errors on a labelled set whose channels are cytoplasm and nucleus.

usage: python -m benchmarks seeds SPLIT_DIR [MODEL.json]
"""

import sys
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
from labelled_data import read_cases, tally

import napari_gestalt as ng
from napari_gestalt.contours.regions import best_overlap, regions_of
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

    def seeded() -> object:
        return tally(cases, lambda case: ng.segment(case.image, seeds=nuclei[case.stem]))

    unseeded = spare = 0
    for case in cases:
        holders = ng.measure(nuclei[case.stem], parents=case.labels)["parent"]
        seen = len(np.unique(holders[holders > 0]))
        unseeded, spare = (
            unseeded + len(np.unique(case.labels)) - 1 - seen,
            spare + len(holders) - seen,
        )
    print(f"cells with no seed: {unseeded}; seeds in no cell, or second in theirs: {spare}")
    print("seeds:", seeded())
    start = time.process_time()
    seeded()
    print(f"CPU seconds an image: {(time.process_time() - start) / len(cases):.2f}")
    for name, joined in ABLATIONS.items():
        with patch.object(Cues, "joined", joined):
            print(f"seeds, {name}:", seeded())
    if model:
        for name, seeds in (("seeds and the model", nuclei), ("the model alone", {})):
            found = {c.stem: ng.segment(c.image, model, seeds=seeds.get(c.stem)) for c in cases}
            missed = sum(missed_seeded(c.labels, nuclei[c.stem], found[c.stem]) for c in cases)
            total = tally(cases, lambda case, found=found: found[case.stem])
            print(f"{name}: {total}; cells with a seed that are missed: {missed}")


def missed_seeded(truth: np.ndarray, nuclei: np.ndarray, result: ng.Segmentation) -> int:
    """How many of the true cells that hold a seed have no match."""
    cells, ids = regions_of(truth)
    seeded = np.isin(ids, ng.measure(nuclei, parents=truth)["parent"])
    return int((best_overlap(cells, regions_of(result.labels)[0])[seeded] <= 0.5).sum())


if __name__ == "__main__":
    main(Path(sys.argv[1]), ng.load(sys.argv[2]) if sys.argv[2:] else None)
