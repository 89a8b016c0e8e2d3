"""Clicks and hints: the errors that they leave, their speed, and how well the tour finds errors.

usage: python -m benchmarks hints DATA [--models DIR] [--only TABLE ...] [--sets NAME ...]

DATA is as for `segmentation`. --models keeps the models that are learned on the train splits.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
from labelled_data import learn_from, read_cases
from scipy import ndimage, stats

import napari_gestalt as ng
from napari_gestalt.contours.regions import best_overlap, regions_of
from napari_gestalt.surfaces.clicks import guesses, planes
from napari_gestalt.workflows.tour import doubt_of

SAMPLED = 4  # of so many objects, one is also clicked off centre and for its runner-ups


@cache
def cases(name):
    return read_cases(OPTIONS.data / name / OPTIONS.split)


@cache
def model(name):
    path = OPTIONS.models / f"{name}.json"
    if not path.exists():
        learn_from(read_cases(OPTIONS.data / name / "train")).save(path)
    return ng.load(path)


@cache
def results(name):
    return [ng.segment(case.image, model(name)) for case in cases(name)]


def sets(*usual):
    return [name for name in usual if name in (OPTIONS.sets or usual)]


def header(*names):
    print("\n| " + " | ".join(names) + " |\n|" + " --- |" * len(names))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def wrong(labels, others):
    """The ids of the objects that match none of the others, in a plane or a volume."""
    (own, ids), rest = (regions_of(one.reshape(-1, one.shape[-1])) for one in (labels, others))
    return ids[best_overlap(own, rest[0]) <= 0.5]


def errors(labels, truth):
    return len(wrong(labels, truth)) + len(wrong(truth, labels))


def points_in(labels, ids, random=None, steps=None):
    """Each object's deepest point or, with `random`, any that is at least half as deep."""
    boxes, points = ndimage.find_objects(labels), []
    for label in ids:
        box = tuple(slice(max(one.start - 1, 0), one.stop + 1) for one in boxes[label - 1])
        depth = ndimage.distance_transform_edt(labels[box] == label, steps)
        deep = np.argwhere(depth >= depth.max() * (1 if random is None else 0.5))
        point = deep[0] if random is None else random.choice(deep)
        points.append(tuple((point + [one.start for one in box]).tolist()))
    return points


def hints_for(labels, truth, steps=None):
    """A hint in each missed object, and one in each object that was invented on the ground."""
    figure = points_in(truth, wrong(truth, labels), None, steps)
    ground = [at for at in points_in(labels, wrong(labels, truth), None, steps) if not truth[at]]
    return [ng.Hint(*at[-2:], at in figure, *at[:-2]) for at in figure + ground]


def mended(image, truth, result, model, **options):
    """The errors before and after the hints, and the number of those."""
    hints = hints_for(result.labels, truth, **options)
    after = ng.Mender(image, result, model)  # as `segment` does with them
    after.apply(hints)
    return np.array([errors(result.labels, truth), errors(after.labels, truth), len(hints)])


def hints():
    header("set", "errors", "hints", "errors left")
    for name in sets("histology", "phase", "nuclei_mixed", "particles"):
        pairs = zip(cases(name), results(name), strict=True)
        before, after, count = sum(mended(c.image, c.labels, r, model(name)) for c, r in pairs)
        row(name, before, count, f"{after} ({after / before:.0%})")


def parts():
    without = {
        "diffusion": (guesses, "diffused", lambda chance, *_: 2 * chance - 1),
        "the model's energy and prior": (planes, "judged", lambda one, *_: np.zeros((2, len(one)))),
        "any choice among candidates": (planes, "ranked", lambda one, _: one),
    }
    header("errors left", *(f"without {part}" for part in without))
    for name in sets("histology", "phase", "nuclei_mixed"):
        pairs, cells = list(zip(cases(name), results(name), strict=True)), []
        for change in without.values():
            with mock.patch.object(*change):
                cells.append(sum(mended(c.image, c.labels, r, model(name))[1] for c, r in pairs))
        row(name, *cells)


def overlaps(image, truth, ids, random, runners_up=0, **options):
    """For each object, clicked alone: its overlap with the first outline, and with the best."""
    mender, found = ng.Mender(image, **options), []
    for label, point in zip(ids, points_in(truth, ids, random), strict=True):
        each, own = [], truth == label
        for step in [mender.add] + [mender.next_outline] * runners_up:
            step(point)
            seen = mender.labels > 0
            each.append(np.count_nonzero(seen & own) / np.count_nonzero(seen | own))
        mender.labels[...] = 0
        found.append((each[0], max(each)))
    return found


def bare():
    header("set", "objects", "IoU > 0.5", "IoU > 0.7", "within three runner-ups", "off centre")
    for name in sets("particles", "histology", "phase", "cells"):
        random, first, best, off = np.random.default_rng(0), [], [], []
        for case in cases(name):
            ids = np.unique(case.labels)[1:]
            some = (len(first) + np.arange(len(ids))) % SAMPLED == 0
            longer = overlaps(case.image, case.labels, ids[some], None, 3)
            first += [
                one for one, _ in longer + overlaps(case.image, case.labels, ids[~some], None)
            ]
            best += [one for _, one in longer]
            off += [one for one, _ in overlaps(case.image, case.labels, ids[some], random)]
        shares = np.greater(first, 0.5), *(np.greater(one, 0.7) for one in (first, best, off))
        row(name, len(first), *(f"{share.mean():.0%}" for share in shares))


def volumes():
    header("embryos", "errors", "hints", "errors left", "clicks with no model: IoU > 0.5")
    folder, counts, found = OPTIONS.data / "embryos" / OPTIONS.split, 0, []
    for path in sorted((folder / "images").iterdir()):
        image, truth = ng.read_image(path), ng.read_labels(folder / "labels" / path.name).pixels
        steps = image.slice_spacing, *image.spacing
        counts += mended(image, truth, ng.segment(image), None, steps=steps)
        found += overlaps(image, truth, np.unique(truth)[1::3], None)
    before, after, count = counts
    share = f"{np.mean(np.array(found)[:, 0] > 0.5):.0%} of {len(found)}"
    row("default model", before, count, f"{after} ({after / before:.0%})", share)


def new_errors(stops, labels, truth):
    """Whether each stop shows a wrong object, or a missed one that no earlier stop has."""
    invented, missed = set(wrong(labels, truth)), set(wrong(truth, labels))
    for stop in stops:
        yield stop.label in invented if stop.label else truth[stop.point] in missed
        if not stop.label:
            missed.discard(truth[stop.point])


def tour():
    names = "objects wrong", "first stops that are errors", "gain", "likely misses that are real"
    header("set", *names, "all missed objects")
    for name in sets("histology", "phase", "nuclei_mixed", "particles"):
        first, objects, misses, missed = [], [], [], 0
        for case, result in zip(cases(name), results(name), strict=True):
            stops = ng.tour(case.image, result, model(name))
            real = list(new_errors(stops, result.labels, case.labels))
            first += real[: -(-len(result.table["label"]) // 10)]
            objects += [hit for hit, stop in zip(real, stops, strict=True) if stop.label]
            misses += [hit for hit, stop in zip(real, stops, strict=True) if not stop.label]
            missed += len(wrong(case.labels, result.labels))
        rates = f"{np.mean(objects):.0%}", f"{np.mean(first):.0%} of {len(first)}"
        gain = f"{np.mean(first) / np.mean(objects):.1f}"
        row(name, *rates, gain, f"{sum(misses)} of {len(misses)}", missed)


def folders():
    header("set", "rank correlation", "errors per object: first quarter", "the rest")
    for name in sets("histology", "nuclei_mixed", "particles"):
        pairs = list(zip(cases(name), results(name), strict=True))
        doubts = np.array([doubt_of(result) for _, result in pairs])
        rates = [
            errors(r.labels, c.labels) / max(len(np.unique(c.labels)) - 1, 1) for c, r in pairs
        ]
        parts = np.split(np.array(rates)[np.argsort(-doubts)], [len(rates) // 4])
        row(name, *(f"{x:.2f}" for x in (stats.spearmanr(doubts, rates)[0], *map(np.mean, parts))))


def seconds(mender, points):
    """The wall times of each kind of click at some points in objects."""
    mender.prepare()
    times = {name: [] for name in ("remove", "add", "next_outline", "split", "join")}
    for point in points:
        near = np.add(point, np.eye(len(point))[-1] * 2).clip(
            0, np.subtract(mender.labels.shape, 1)
        )
        for name, own in times.items():
            given = {"split": (point, near), "join": ([point, near],)}.get(name, (point,))
            start = time.perf_counter()
            getattr(mender, name)(*given)
            own.append(time.perf_counter() - start)
    return [
        f"{1e3 * np.median(own):.0f} ({1e3 * np.quantile(own, 0.95):.0f})" for own in times.values()
    ]


def speed():
    header("milliseconds: median (95 %)", "remove", "add", "runner-up", "split", "join")

    def timed(title, image, labels, model, reading, tiles=()):
        points = points_in(labels, np.unique(labels)[1:][:20])
        if tiles:
            image = replace(image, pixels=np.tile(image.pixels, tiles))
            labels, points = np.tile(labels, tiles), np.add(points, labels.shape)
        row(title, *seconds(ng.Mender(image, labels.copy(), model, reading=reading), points))

    image = ng.as_image(ng.load_sample("nuclei")[0])
    result = ng.segment(image)
    timed("nuclei", image, result.labels, None, result.reading)
    timed("nuclei, no model", image, result.labels, None, None)
    tiles = [10_000 // side + 1 for side in image.shape]
    timed("nuclei, 10,000 x 10,000", image, result.labels, None, result.reading, tiles)
    for name in sets("phase", "histology"):
        result = ng.segment(image := cases(name)[0].image, model(name))
        timed(name, image, result.labels, model(name), result.reading)
    path = max((OPTIONS.data / "embryos" / OPTIONS.split / "images").iterdir())
    result = ng.segment(image := ng.read_image(path))
    timed("embryos, in 3D", image, result.labels, None, result.reading)


TABLES = hints, parts, bare, volumes, tour, folders, speed

if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--models", type=Path)
    parser.add_argument("--split", default="test")
    parser.add_argument("--sets", nargs="+")
    parser.add_argument("--only", nargs="+", choices=[table.__name__ for table in TABLES])
    OPTIONS = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        OPTIONS.models = OPTIONS.models or Path(scratch)
        OPTIONS.models.mkdir(parents=True, exist_ok=True)
        for table in TABLES:
            if not OPTIONS.only or table.__name__ in OPTIONS.only:
                table()
