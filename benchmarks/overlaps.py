"""Overlapping objects: errors, depth order, and what each part adds.

usage: python -m benchmarks overlaps DATA [--models DIR] [--split test] [--only TABLE ...]
                                     [--picture FILE]

DATA holds piles_nuclei, piles_red_cells, cervix, worms and nuclei. The cervix model is learned on
its train split; the others are built in. --models keeps what is learned for another run.
"""

import argparse
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
from labelled_data import Case, Tally, learn_from, read_cases
from shape_data import heading, row

import napari_gestalt as ng
from napari_gestalt.compute import silent
from napari_gestalt.contours.regions import regions_of
from napari_gestalt.prior import FEATURES
from napari_gestalt.surfaces import borders, reading, scene
from napari_gestalt.surfaces.overlaps import loops, wholes
from napari_gestalt.surfaces.segmenter import Segmenter
from napari_gestalt.surfaces.terms import ENTROPY_TERMS
from napari_gestalt.training import fit_energy
from napari_gestalt.training.crops import crops_of
from napari_gestalt.training.example import as_mask
from napari_gestalt.training.invention import Stock
from napari_gestalt.training.layout import unit_shapes
from napari_gestalt.training.piles import LOOKS, invent_pile
from napari_gestalt.workflows.examples import gather

sys.path.insert(0, str(Path(__file__).parents[1] / "scripts"))
import fit_overlaps

JOBS = {"piles_nuclei": "nuclei", "piles_red_cells": "nuclei", "cervix": "cervix", "worms": "worms"}
"""Each set, and that on which its model learned."""
OF_THE_PRIOR = (*FEATURES, "irregularity")
COLOURS = {"real": "limegreen", "illusory": "magenta", "hidden": "dodgerblue"}
CROPS, STEPS, MOST = 200, 3000, 12
"""For the ablation: the crops and steps of a refit, and the images of each set that are scored."""


@cache
def cases(name, split):
    return read_cases(OPTIONS.data / name / split)


@cache
def model(name):
    if name != "cervix":
        return ng.load(name)
    if not (path := OPTIONS.models / f"{name}.json").exists():
        learn_from(cases(name, "train")).save(path)
    return ng.load(path)


def scored(name, chosen, masks, most=None):
    total = Tally()
    for case in cases(name, OPTIONS.split)[:most]:
        given = case.labels.any(axis=0) if masks else case.image
        total.add(case, (ng.split if masks else ng.segment)(given, chosen, overlaps=True))
    return total


def figures(total):
    errors = f"{total.errors} / {total.objects - 2 * total.hits[6]:.0f}"
    return errors, f"{total.shared[0] / total.shared[1]:.2f}"


def accuracy():
    heading("set", "job", "errors at IoU 0.5 / 0.8", "shared", "CPU seconds an image")
    ng.split(cases("piles_nuclei", "train")[0].labels.any(axis=0), overlaps=True)
    for name, masks in [*((name, "piles" in name) for name in JOBS), ("worms", True)]:
        chosen, count = model(JOBS[name]), len(cases(name, OPTIONS.split))
        start, total = time.process_time(), scored(name, chosen, masks)
        seconds = (time.process_time() - start) / count
        row(name, "`split`" if masks else "`segment`", *figures(total), f"{seconds:.2f}")


def order():
    """Invented micrographs that the grouper has not seen, with the default model."""
    heading("look", "objects", "errors at IoU 0.5 / 0.8", "shared", "pairs ordered", "rightly")
    shapes = unit_shapes(ng.builtin_prior("nuclei").sample(36, seed=9))
    for look in "opaque", "translucent":
        total, verdicts = Tally(), []
        for seed in range(12):
            pile = invent_pile(shapes, 30, 240, look, np.random.default_rng([seed, 99]), False)
            result = ng.segment(pile.image[0], overlaps=True)
            total.add(Case("", None, pile.labels, None), result)
            truth, drawn = regions_of(pile.labels)  # A later object lies in front.
            both = (truth @ regions_of(ng.to_masks(result.whole, (240, 240)))[0].T).toarray()
            iou = both / (truth.sum(axis=1)[:, None] + result.table["whole_pixels"] - both)
            found, depth = iou.max(axis=1) > 0.5, result.table["depth"][iou.argmax(axis=1)]
            pairs = ((truth @ truth.T).toarray() > 0.05 * truth.sum(axis=1)) & (
                drawn[:, None] > drawn
            )
            verdicts += [*np.sign(depth - depth[:, None])[pairs & found & found[:, None]]]
        told = np.count_nonzero(verdicts)
        right = f"{verdicts.count(1) / told:.0%}" if look == "opaque" else ""
        row(look, total.true, *figures(total), f"{told} of {len(verdicts)}", right)


@cache
def graded_for_model(name):
    """The terms on which a model's own energy is refitted, entropy among them."""
    masks, own, train = name == "nuclei", model(name), cases(name, "train")
    examples = gather([c.labels for c in train], [c.image for c in train], None, None, silent)[1]
    if masks:
        clumps = Stock.of_prior(own.prior, own.sizes / own.diameter, 0).clumps(16)
        examples = [*map(as_mask, examples), *clumps]
    part = own.splitter if masks else own.segmenter
    draw, settings = (
        crops_of(examples, part.working, masks, turning=False),
        {"masks": masks, "seed": 0},
    )
    with mock.patch.object(
        fit_energy, "Scene", lambda *given: scene.Scene(*given, with_entropy=True)
    ):
        return fit_energy.grade_candidates(
            draw,
            CROPS,
            part.evidence,
            part.working,
            part.sizes,
            own.prior,
            **settings,
            progress=silent,
        )


@cache
def refitted_model(name, without):
    terms, overlap = graded_for_model(name)
    terms = {term: values for term, values in terms.items() if not term.startswith(without)}
    energy, own = fit_energy.fit_energy(terms, overlap, STEPS, 0), model(name)
    part = "splitter" if name == "nuclei" else "segmenter"
    return replace(own, **{part: replace(getattr(own, part), energy=energy)})


def refitted_grouper(without=(), with_loops=True):
    if not (path := OPTIONS.models / "piles.npz").exists():
        _, terms, overlap = fit_overlaps.graded_piles(fit_overlaps.PILES)
        np.savez(path, overlap=overlap, **terms)
    terms = dict(np.load(path))
    rows = with_loops | ~terms["loop"]
    terms = {term: values[rows] for term, values in terms.items() if not term.startswith(without)}
    overlap = terms.pop("overlap")
    return wholes.fitted_grouper()._replace(whole=fit_overlaps.fit_wholes(terms, overlap))


def ablation():
    readings, detections, read, detect = {}, {}, Segmenter.read, Segmenter._detect

    def read_once(self, image, *rest):
        key = id(self.evidence), image.pixels.tobytes(), reading.entropy
        if key not in readings:
            readings[key] = read(self, image, *rest)
        return readings[key][0], dict(readings[key][1])

    def detect_once(self, plane, prior, zoom, *rest):
        if (self, plane, zoom) not in detections:
            detections[self, plane, zoom] = detect(self, plane, prior, zoom, *rest)
        return detections[self, plane, zoom]

    def undrawn(self, chosen, _):
        return self.regions[chosen]

    usual, plain = refitted_grouper(), ENTROPY_TERMS
    variants = {
        "everything": (usual, plain, []),
        "no inducers": (
            refitted_grouper(with_loops=False),
            plain,
            [(loops, "find_loops", lambda *_: [])],
        ),
        "no prior": (
            refitted_grouper(OF_THE_PRIOR),
            plain + OF_THE_PRIOR,
            [(wholes.Wholes, "drawn", undrawn)],
        ),
        "no diffusion": (
            usual,
            plain,
            [(borders, "diffuse_layer", lambda mask, *_: 2 * np.float32(mask) - 1)],
        ),
        "no entropy in the reading": (usual, plain, [(reading, "entropy", np.zeros_like)]),
        "entropy added to the energy": (usual, (), []),
    }
    heading("", *JOBS)
    for title, (grouper, without, changes) in variants.items():
        models = {name: refitted_model(name, without) for name in set(JOBS.values())}
        changes += [(Segmenter, "read", read_once), (wholes, "fitted_grouper", lambda g=grouper: g)]
        changes += [(Segmenter, "_detect", detect_once)]
        with ExitStack() as stack:
            for change in changes:
                stack.enter_context(mock.patch.object(*change))
            totals = [
                scored(name, models[own], "piles" in name, MOST) for name, own in JOBS.items()
            ]
        row(title, *(", ".join(figures(total)) for total in totals))


def picture(path):
    import matplotlib.pyplot as plt

    shapes = unit_shapes(ng.builtin_prior("nuclei").sample(36, seed=9))
    figure, axes = plt.subplots(1, 3, figsize=(10.5, 3.5), layout="constrained")
    for seed, (axis, look) in enumerate(zip(axes, LOOKS, strict=True)):
        image = invent_pile(shapes, 32, 190, look, np.random.default_rng(seed), False).image[0]
        result = (
            ng.split(image > 0, overlaps=True)
            if look == "mask"
            else ng.segment(image, overlaps=True)
        )
        axis.imshow(image, "gray", vmax=1.5 * image.max() if look == "mask" else None)
        for one in result.stretches:
            axis.plot(*one.points.T[::-1], color=COLOURS[one.kind], lw=1.2)
        axis.plot(*result.inducers.points.T[::-1], ".", color="gold", ms=4)
        axis.axis("off")
    figure.savefig(path, dpi=100)


TABLES = ablation, accuracy, order

if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--models", type=Path)
    parser.add_argument("--split", default="test")
    parser.add_argument("--picture", type=Path)
    parser.add_argument("--only", nargs="*", choices=[table.__name__ for table in TABLES])
    OPTIONS = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        OPTIONS.models = OPTIONS.models or Path(scratch)
        OPTIONS.models.mkdir(parents=True, exist_ok=True)
        for table in TABLES:
            if OPTIONS.only is None or table.__name__ in OPTIONS.only:
                table()
    if OPTIONS.picture:
        picture(OPTIONS.picture)
