"""Reading the labelled data sets, and scoring objects against them."""

from collections import namedtuple

import numpy as np

import napari_gestalt as ng
from napari_gestalt.contours.regions import areas, best_overlap, regions_of

Case = namedtuple("Case", "stem image labels valid")
THRESHOLDS = np.arange(10) * 0.05 + 0.5


def read_cases(folder):
    """A split's images, with whole masks in place of labels where it has them."""

    def partner(kind, stem):
        paths = list((folder / kind).glob(f"{stem}.*"))
        if not paths:
            return None
        if kind != "images":
            return ng.read_image(paths[0]).pixels
        image = ng.read_image(paths[0])
        return ng.as_image(image, axes="CYX") if image.frames else image

    truth = "masks" if (folder / "masks").is_dir() else "labels"
    stems = sorted(path.stem for path in (folder / "images").iterdir())
    return [Case(s, *(partner(kind, s) for kind in ("images", truth, "valid"))) for s in stems]


def learn_from(cases, **options):
    _, images, labels, valid = map(list, zip(*cases, strict=True))
    return ng.learn(labels, images, None if valid[0] is None else valid, **options)


def objects_of(result):
    """A result's objects as regions, whole where it has them so."""
    shape = result.labels.shape
    planes = result.labels if result.whole is None else ng.to_masks(result.whole, shape)
    return regions_of(planes)[0]


class Tally:
    """Matches pooled over images. A found object counts if it lies mostly in the valid part."""

    def __init__(self):
        self.hits, self.objects, self.shared = np.zeros(len(THRESHOLDS)), 0, np.zeros(2)
        self.confidence, self.matched, self.true, self.warned = [], [], 0, 0

    def add(self, case, result):
        truth, found = regions_of(case.labels)[0], objects_of(result)
        crossing = truth.sum(axis=0) > 1
        self.shared += (found.sum(axis=0)[crossing] > 1).sum(), crossing.sum()
        counted = np.ones(found.shape[0], bool)
        if case.valid is not None:
            counted = found @ (case.valid.ravel() > 0) > areas(found) / 2
        found = found[counted]
        # Where objects may overlap, two can match the same one; only one of them is a hit.
        one, other = best_overlap(found, truth), best_overlap(truth, found)
        self.hits += np.minimum(
            *((best[:, None] > THRESHOLDS).sum(axis=0) for best in (one, other))
        )
        self.objects += truth.shape[0] + found.shape[0]
        self.true, self.warned = self.true + truth.shape[0], self.warned + bool(result.warning)
        self.confidence += list(result.table["confidence"][counted])
        self.matched += list(one > 0.5)
        return self

    @property
    def errors(self):
        """Missed plus invented objects."""
        return int(self.objects - 2 * self.hits[0])

    @property
    def mean_f1(self):
        return 2 * self.hits.mean() / self.objects

    @property
    def calibration(self):
        """The mean gap between confidence and the share matched, over ten bins of confidence."""
        bins = np.digitize(self.confidence, np.linspace(0, 1, 11))
        gaps = np.bincount(bins, np.subtract(self.confidence, self.matched))
        return np.abs(gaps).sum() / len(bins)

    def __str__(self):
        return f"{self.errors:,} ({self.mean_f1:.3f})"


def tally(cases, method):
    total = Tally()
    for case in cases:
        total.add(case, method(case))
    return total
