"""Errors against clicks, for a simulated user who teaches by following the tour.

usage: python -m benchmarks teaching DATA [SET ...] [--tune] [--plot FILE.png]

The user has the train images, the clicks of `Mender`, undo, and the tour's Next and Skip. True
labels only decide where to click, and whether an outline is accepted. Each click, drag, key and
button counts as one click. Errors are counted on the test images; with --tune, the user gets the
top of each train image, and errors are counted on the rest.
"""

import argparse
import time
from contextlib import suppress
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from labelled_data import read_cases, tally
from scipy import ndimage

import napari_gestalt as ng
from napari_gestalt.compute import thread_count
from napari_gestalt.teaching import frame_around, warm_up, whole_first

CLICKS, SECONDS, REPORTED = 60, 60, (10, 20, 40, 60)
WHILE_CLICKING = 0.75  # share of the learning that is done before the last click
FIRST = 8  # clicks for first examples, where the built-in model's result is of no use
USELESS = 0.2  # share of the objects below which that is so
ACCEPTED = 0.6  # overlap from which the user is content with a clicked outline
TRIES = 2  # outlines that the user looks at for one object
TOP = 0.6


class Spent(Exception):
    """The user has no click left."""


def overlap(one, other):
    return (one & other).sum() / max((one | other).sum(), 1)


def middle(mask):
    """The deepest point of a mask."""
    [box] = ndimage.find_objects(mask.view(np.uint8))
    depth = ndimage.distance_transform_edt(np.pad(mask[box], 1))[1:-1, 1:-1]
    return tuple(np.add(np.unravel_index(depth.argmax(), depth.shape), [one.start for one in box]))


def mostly_in(labels, where):
    """The ids that have most of their pixels in a mask."""
    whole = np.bincount(labels.ravel())
    return [
        i for i in np.flatnonzero(np.bincount(labels[where], None, len(whole)) > whole / 2) if i
    ]


def is_matched(mask, labels, least=0.5):
    return any(overlap(mask, labels == i) > least for i in mostly_in(labels, mask))


class User:
    """Clicks on one image at a time, as in the Teach tab, while a teacher learns."""

    def __init__(self, cases, folder, clock, seed):
        self.cases, self.random, self.clock = cases, np.random.default_rng(seed), clock
        self.examples = ng.TrainingSet(folder)
        self.teacher = ng.Teacher(self.examples, start="nuclei", seed=seed)
        self.model, self.updates = ng.load("nuclei"), None
        self.clicks, self.seconds, self.first_update = 0, 0.0, None
        self.models, self.visited = {0: self.model}, {case.stem: [] for case in cases}

    def teach(self):
        with suppress(Spent):
            first = self.cases[0]
            found = ng.segment(first.image, self.model).labels
            right = [is_matched(first.labels == i, found) for i in np.unique(first.labels)[1:]]
            for case in cycle(self.cases):
                if np.mean(right) < USELESS and (self.clicks < FIRST or not self.count):
                    self.click_example(case)
                else:
                    self.visit(case)
        self.learn_until(SECONDS)
        self.models[CLICKS] = self.model

    @property
    def count(self):
        return sum(entry.count for entry in self.examples.entries)

    def learn_until(self, seconds):
        """The last model that is there after so many seconds of learning in all."""
        while self.count and self.seconds < seconds and self.teacher.has_work:
            self.updates, start = self.updates or self.teacher.run(), self.clock()
            update = next(self.updates)
            self.seconds += self.clock() - start
            self.first_update = self.first_update or self.seconds
            self.model = update.model if self.seconds <= SECONDS else self.model

    def click(self):
        if self.clicks == CLICKS:
            raise Spent
        if self.clicks in REPORTED:
            self.learn_until(WHILE_CLICKING * SECONDS * self.clicks / CLICKS)
            self.models[self.clicks] = self.model
        self.clicks += 1

    def do(self, operation, *arguments, clicks=1):
        for _ in range(clicks):
            self.click()
        before = self.mender.labels.copy()
        operation(*arguments)
        self.examples.correct(self.case.image, before, self.mender.labels, name=self.case.stem)

    def click_example(self, case):
        """With no model to go by, on the channel that shows whole cells."""
        self.case, self.mender = case, ng.Mender(case.image, channel=0)
        self.outline(case.labels == self.random.choice(np.unique(case.labels)[1:]))

    def outline(self, true):
        """Step through the outlines of one object, until one will do; or else undo that."""
        point, labels = middle(true), self.mender.labels
        earlier = labels.copy()
        for _ in range(TRIES):
            self.do(self.mender.next_outline, point)
            if is_matched(true, labels, ACCEPTED):
                return True
        if is_matched(true, labels):
            return True
        for _ in range(TRIES):  # Undo takes back the example too.
            self.click()
            self.examples.undo()
        labels[:] = earlier
        return False

    def visit(self, case):
        """Go to the tour's first new stop in the latest preview, and mend what is in its frame."""
        self.learn_until(WHILE_CLICKING * SECONDS * self.clicks / CLICKS)
        result = ng.segment(case.image, self.model)
        labels = self.examples.imposed(case.image, result.labels)
        self.case = case
        self.mender = ng.Mender(case.image, labels, self.model, reading=result.reading)
        entry, framed = self.examples.entry_of(case.image), np.zeros(labels.shape, bool)
        seen = np.zeros(labels.shape, bool) if entry is None else entry.valid.copy()
        for frame in self.visited[case.stem]:
            seen[frame] = True
        stops = ng.tour(case.image, replace(result, labels=labels), self.model)
        stops = whole_first(stops, labels.shape)
        stop = next((stop for stop in stops if not seen[stop.point]), None)
        if stop is None:
            return self.click()
        frame = frame_around(stop.point, result.reading.diameter, labels.shape)
        self.visited[case.stem].append(frame)
        framed[frame] = True
        mended = [self.mend(case.labels == i) for i in mostly_in(case.labels, framed)]
        for label in mostly_in(labels, framed):
            if (mask := labels == label).any() and (case.labels[mask] > 0).mean() < 0.5:
                self.do(self.mender.remove, middle(mask))
        self.click()  # Next, or Skip.
        if all(mended):
            self.examples.confirm(case.image, labels, frame, name=case.stem)

    def mend(self, true):
        """Make a true object right, if it is not. False if that fails."""
        labels, point = self.mender.labels, middle(true)
        if is_matched(true, labels):
            return True
        if len(parts := mostly_in(labels, true)) > 1:
            self.do(self.mender.join, [middle(labels == part) for part in parts])
        elif labels[point]:
            merged = labels == labels[point]
            others = [
                i for i in mostly_in(self.case.labels, merged) if i != self.case.labels[point]
            ]
            if others:
                other = middle(merged & (self.case.labels == others[0]))
                self.do(self.mender.split, point, other, clicks=2)
        return is_matched(true, labels) or self.outline(true)


def halves(cases):
    """The top of each image to click on, and the rest to count errors in."""

    def part(case, rows):
        image = replace(case.image, pixels=np.ascontiguousarray(case.image.pixels[rows]))
        return case._replace(image=image, labels=np.ascontiguousarray(case.labels[rows]))

    cuts = [int(TOP * len(case.labels)) for case in cases]
    return (
        [part(case, slice(cut)) for case, cut in zip(cases, cuts, strict=True)],
        [part(case, slice(cut, None)) for case, cut in zip(cases, cuts, strict=True)],
    )


def plot(curves, path):
    from matplotlib.figure import Figure

    figure = Figure((4.5, 3), layout="constrained")
    axes = figure.subplots()
    for name, errors in curves:
        axes.plot((0, *REPORTED), errors, "o-", label=name)
    axes.set(xlabel="clicks", ylabel="errors on the test images", ylim=(0, None))
    axes.legend(frameon=False)
    figure.savefig(path, dpi=120)


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=["phase", "cells"])
    parser.add_argument("--tune", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--busy", action="store_true", help="count CPU time per core as time")
    options = parser.parse_args()
    clock = (lambda: time.process_time() / thread_count()) if options.busy else time.perf_counter
    columns = "set", *(f"{n} clicks" for n in (0, *REPORTED)), "examples", "first update"
    print("|", " | ".join(columns), "|\n" + "| --- " * len(columns) + "|")
    curves = []
    for name in options.sets:
        train = read_cases(options.data / name / "train")
        train, test = (
            halves(train) if options.tune else (train, read_cases(options.data / name / "test"))
        )
        warm_up(len(train[0].image.channels))
        with TemporaryDirectory() as folder:
            user = User(train, folder, clock, options.seed)
            user.teach()
        errors = [
            tally(test, lambda case, model=model: ng.segment(case.image, model)).errors
            for model in user.models.values()
        ]
        curves.append((name, errors))
        cells = name, *errors, user.count, f"{user.first_update:.1f} s"
        print("|", " | ".join(map(str, cells)), "|", flush=True)
    if options.plot:
        plot(curves, options.plot)


if __name__ == "__main__":
    main()
