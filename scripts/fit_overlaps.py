"""Refit the grouper, which joins stretches of border into whole objects that overlap.

usage: python scripts/fit_overlaps.py [--piles N]

It needs no data: the piles are invented from the built-in priors, and read by the built-in models
and by one that learned from such piles. Run it after `fit_models.py`.
"""

import argparse
import json
from pathlib import Path

import numpy as np

import napari_gestalt as ng
from napari_gestalt.compute import parallel_map
from napari_gestalt.contours.regions import best_overlap, regions_of
from napari_gestalt.image.zoom import resized
from napari_gestalt.perceptron import ensemble
from napari_gestalt.prior import BUILTIN_PRIORS, builtin_prior
from napari_gestalt.surfaces.energy import Energy
from napari_gestalt.surfaces.overlaps import wholes
from napari_gestalt.surfaces.overlaps.pile import Pile
from napari_gestalt.surfaces.plane import Plane
from napari_gestalt.training.layout import unit_shapes
from napari_gestalt.training.optimiser import fit_perceptron
from napari_gestalt.training.piles import grade_links, invent_pile

FILE = Path(wholes.__file__).parent / "fitted" / "grouper.json"
CREDIT = "Fitted on piles invented from the built-in priors, whose files credit their data."
LOOKS = ("mask", "opaque", "mask", "translucent", "mask")
STOCKS = ("nuclei", "ovals", "generic", "nuclei", "rods", "nuclei", "worms", "ovals", "nuclei")
PILES, MOST = 540, 200  # and the candidates of each
MISJUDGED = (-0.07, 0.22)  # octaves by which a reading, which sees parts, is off in diameter


def stocks():
    turn = np.linspace(0, 2 * np.pi, 64, endpoint=False)
    ovals = [
        np.column_stack([k * np.cos(turn), np.sin(turn)]) for k in 1 + np.linspace(0, 0.8, 90) ** 2
    ]
    rings = {name: builtin_prior(name).sample(90) for name in BUILTIN_PRIORS} | {"ovals": ovals}
    return {name: unit_shapes(own) for name, own in rings.items()}


def pile_model(shapes):
    """A model whose networks know overlaps, since those of a user's model may."""
    random = np.random.default_rng(1)
    looks = ["translucent", "translucent", "opaque"] * 8
    piles = [invent_pile(shapes["nuclei"], 32, 256, look, random, False) for look in looks]
    labels, images = [one.labels for one in piles], [one.image[0] for one in piles]
    return ng.learn(labels, images, prior=builtin_prior("nuclei"), partial=False, effort=0.15)


def read_pile(index, shapes, taught):
    """A pile as a model reads it; its true objects; and that model's energy and prior."""
    random = np.random.default_rng([index, 5])
    look, stock = LOOKS[index % len(LOOKS)], STOCKS[index % len(STOCKS)]
    long = stock == "worms"
    names = [stock] if stock in ("worms", "rods") else ["nuclei", "objects", None]
    model = ng.load(name) if (name := names[random.integers(len(names))]) else taught
    segmenter = model.splitter if look == "mask" else model.segmenter
    diameter = segmenter.working * 2 ** random.uniform(-0.3, 0.6)
    example = invent_pile(shapes[stock], diameter, int(8 * diameter), look, random, long)
    image = -example.image if long and look != "mask" else example.image
    clumps = (image[0] > 0).astype(np.int32) if look == "mask" else None
    assumed = example.diameter * 2 ** random.normal(*MISJUDGED)
    plane = Plane(image, segmenter.evidence, segmenter.sizes.strand)
    if look == "mask" and random.random() < 0.6:  # The real reading errs in ways of its own.
        reading, planes = segmenter.read(ng.as_image(image[0]))
        plane, assumed = planes[0], reading.diameter
    found = segmenter.detect(plane, model.prior, assumed, clumps)
    objects = regions_of(resized(example.labels, found.zoom))[0]
    return Pile.of(found, clumps), objects, segmenter.energy, model.prior


def joined(graded):
    terms = {name: np.concatenate([one[name] for one, _ in graded]) for name in graded[0][0]}
    return terms, np.concatenate([truth for _, truth in graded])


def fitted(terms, chances, hidden, steps, members):
    values = np.column_stack(list(terms.values())).astype(np.float32)
    against = 1 - np.column_stack(chances).astype(np.float32)
    nets = [fit_perceptron(values, against, hidden, steps, seed) for seed in range(members)]
    return Energy(tuple(terms), ensemble(nets))


def fit_links(terms, truth):
    return fitted(terms, [truth], (48, 24), 15000, 1)


def grade_wholes(read, link):
    pile, objects, energy, prior = read
    every = wholes.Wholes.of(pile, link)
    which = np.sort(np.random.default_rng(0).permutation(every.regions.shape[0])[:MOST])
    return every.terms(which, energy, prior), best_overlap(every.regions[which], objects)


def graded_piles(count):
    """The energy of links; and with it, the terms of whole candidates and their true overlap."""
    shapes = stocks()
    taught = pile_model(shapes)
    reads = parallel_map(lambda index: read_pile(index, shapes, taught), range(count))
    reads = [read for read in reads if read[0].silhouette.paths and read[0].chosen.any()]
    link = fit_links(*joined([grade_links(*read[:2]) for read in reads]))
    return link, *joined(parallel_map(lambda read: grade_wholes(read, link), reads))


def fit_wholes(terms, overlap):
    good, match = ((overlap - 0.4) / 0.55).clip(0, 1), ((overlap - 0.45) / 0.1).clip(0, 1)
    return fitted(terms, [good, match], (48, 24), 15000, 3)


def save(grouper):
    data = {name: energy.to_dict() for name, energy in grouper._asdict().items()}
    FILE.write_text(json.dumps({"credit": CREDIT, **data}, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--piles", type=int, default=PILES)
    link, terms, overlap = graded_piles(parser.parse_args().piles)
    save(wholes.Grouper(link, fit_wholes(terms, overlap)))
