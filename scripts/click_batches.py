"""Simulated clicks on the scenes of click_scenes.py, as the polar network sees them."""

from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import ndimage

from napari_gestalt.contours.regions import best_overlap, regions_of, window
from napari_gestalt.evidence.polar.grid import RADII, RINGS, PolarGrid, pyramid_of
from napari_gestalt.evidence.polar.views import Known, Maps, views_of
from napari_gestalt.image.filters import dilate
from napari_gestalt.surfaces.clicks.planes import WINDOW

SHARES = {
    "nuclei": 3,
    "nuclei_mixed": 19,
    "histology": 21,
    "particles": 18,
    "rods": 1,
    "worms": 2,
    "fluorescence": 3,
    "stain": 4,
    "phase": 12,
    "relief": 5,
    "membranes": 3,
    "cytoplasm": 9,
}
KINDS = {"mend": 0.47, "bare": 0.2, "maps": 0.25, "ground": 0.08}
"""A click on a result; on an image alone; with a model but no result; and beside all objects."""
CONTEXT = 8  # rings beyond an object that a lesson always keeps


class Clickable:
    """A scene, with what is needed to click on it quickly."""

    def __init__(self, scene):
        self.truth, self.shape = scene.truth, scene.truth.shape[1:]
        self.pyramid, self.objects = pyramid_of(scene.channels), regions_of(scene.truth)[0]
        self.attempts = scene.attempts
        self.flat = scene.truth.max(axis=0)

    @cached_property
    def depths(self):
        """Each object's points, and their depths: with the frame as a border, and without."""
        found = []
        for start, stop in pairwise(self.objects.indptr):
            mask, top, left = window(self.objects.indices[start:stop], *self.shape, 1)
            closed = ndimage.distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1]
            cut = mask[[0, -1]].any() or mask[:, [0, -1]].any()
            both = closed, ndimage.distance_transform_edt(mask) if cut else closed
            points = np.argwhere(mask).astype(np.int16) + np.int16([top, left])
            found.append((points, np.float32([one[mask > 0] for one in both])))
        return found

    @cached_property
    def missed(self):
        """For each attempt, the objects that it has not found."""
        found = (regions_of(one.labels)[0] for one in self.attempts)
        return [np.flatnonzero(best_overlap(self.objects, one) <= 0.55) for one in found]

    @cached_property
    def middles(self):
        return np.array([points[depths[0].argmax()] for points, depths in self.depths], float)

    @cached_property
    def lures(self):
        """Places on the ground that look like something."""
        attempt = self.attempts[0]
        core, scale = np.float32(attempt.maps[1]), min(attempt.diameter / 5, 6)
        blobs = -ndimage.gaussian_laplace(self.pyramid[1][0], scale / 2)
        found = []
        for height, zoom in ((core, attempt.zoom), (blobs, 0.5)):
            peaks = (height == dilate(height, 3)) & (height > 0.01 * height.max())
            points = np.argwhere(peaks)[np.argsort(-height[peaks])] // zoom
            points = np.minimum(points, np.subtract(self.shape, 1)).astype(int)
            found.append(points[self.flat[*points.T] == 0][:12])
        return np.vstack(found).astype(float)

    def point_in(self, index, random):
        """The deepest point of an object, or one that a hand might hit."""
        points, both = self.depths[index]
        depths = both[random.integers(2)]
        if random.random() < 0.6:
            deepest = np.flatnonzero(depths == depths.max())
            return points[deepest[0] if random.random() < 0.7 else random.choice(deepest)] * 1.0
        odds = np.cumsum(depths ** random.choice([1, 3, 6]))
        return points[np.searchsorted(odds, random.random() * odds[-1])] * 1.0

    def click(self, kind, random):
        """An object's index or None, a point, and what is known around it."""
        which = int(random.random() < (0.6 if kind == "maps" else 0.35))
        attempt, missed = self.attempts[which], self.missed[which]
        hard = len(missed) and random.random() < {"mend": 0.75}.get(kind, 0.15)
        index = random.choice(missed) if hard else random.integers(len(self.depths))
        point, others = self.point_in(index, random), np.zeros((0, 2))
        maps, labels = window_of(attempt, point), attempt.labels
        diameter = attempt.diameter * 2 ** random.normal(0, 0.2)
        if kind == "ground" and len(self.lures):
            point = random.choice(self.lures)
            return None, point, Known(labels, others, diameter, window_of(attempt, point))
        if kind == "mend":
            own, under = labels[tuple(point.astype(int))], labels[tuple(self.middles.astype(int).T)]
            hinted = np.isin(np.arange(len(under)), missed) & (random.random() < 0.6)
            hinted |= (under == own) & (own > 0) & (random.random() < 0.3)
            hinted[index] = False
            others = self.middles[hinted]
            others = others[np.argsort(np.hypot(*(others - point).T))[:6]]
            return index, point, Known(labels, others, diameter, maps)
        labels = np.broadcast_to(0, self.shape)
        if random.random() < 0.25:
            labels = SomeOf(self.flat, point, random)
        diameter = diameter if random.random() < {"bare": 0.25}.get(kind, 0.5) else None
        return index, point, Known(labels, others, diameter, maps if kind == "maps" else None)

    def lesson(self, kind, random):
        """The views of a click, the true maps, and each cell's share of the object's area."""
        index, point, known = self.click(kind, random)
        turn = _rotation(random) * 2 ** random.normal(0, [0.1, 0.1]) * 2 ** random.normal(0, 0.25)
        grid = PolarGrid(point, turn @ _rotation(random) * [1, random.choice([-1, 1])])
        views = views_of(grid, _varied(grid.averaged(self.pyramid), random), known)
        own, radius = np.zeros(views.shape[:2], bool), 0
        if index is not None:
            points = self.depths[index][0]
            sheets = self.truth[:, *points[:: 1 + len(points) // 20].T]
            sheet = (sheets == sheets[:, :1]).all(axis=1) & (sheets[:, 0] > 0)
            own = grid.nearest(self.truth[sheet.argmax()]) == sheets[sheet.argmax(), 0]
            radius = RADII[own.any(axis=1)].max(initial=1)
        areas = np.minimum(RADII, 1.5 * radius)[:, None] ** 2 * views[..., 0]
        truth = np.stack([own, grid.nearest(self.flat) > 0], -1)
        return views, truth.astype(np.float32), (areas / max((areas * own).sum(), 1e-3))


def window_of(attempt, point):
    """The maps that are read at a click."""
    ends = np.maximum(np.subtract(attempt.maps.shape[1:], WINDOW), 0)
    top, left = corner = np.clip(point * attempt.zoom - WINDOW / 2, 0, ends).astype(int)
    maps = attempt.maps[:, top : top + WINDOW, left : left + WINDOW].astype(np.float32)
    return Maps(maps, attempt.zoom, corner / attempt.zoom)


class SomeOf:
    """Labels with some of their objects, and not the one at a point."""

    def __init__(self, labels, point, random):
        self._labels, self.shape = labels, labels.shape
        self._kept = random.random(1024) < random.random()
        self._kept[labels[tuple(point.astype(int))] % 1024] = False

    def __getitem__(self, where):
        return self._labels[where] * self._kept[self._labels[where] % 1024]


def _rotation(random):
    angle = random.uniform(0, 2 * np.pi)
    return np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])


def _varied(pixels, random):
    """With another gamma, noise, polarity or order, or no second channel."""
    if len(pixels) > 2 and random.random() < 0.3:
        pixels = pixels[[0, 2]]
    spread = pixels[0].std() + 1e-9
    if random.random() < 0.5:
        bend = np.exp(random.normal(0, 0.5) * np.tanh((pixels[0] - pixels[0].mean()) / spread / 2))
        pixels[0] = (pixels[0] - pixels[0].mean()) * bend
    if random.random() < 0.3:
        pixels[0] += 0.15 * random.random() * spread * random.standard_normal(pixels[0].shape)
    if random.random() < 0.5:
        pixels[: 1 if random.random() < 0.3 else -1] *= -1
    if len(pixels) > 2 and random.random() < 0.25:
        pixels = pixels[[1, 0, 2]]
    return pixels


def lessons(sets, random):
    """Endless lessons from the `Clickable`s of each set. Crowded scenes come more often."""
    names, odds = list(sets), {}
    shares = np.array([SHARES[name] for name in names], float)
    for name, scenes in sets.items():
        counts = np.array([[len(one.depths), len(one.missed[0]) + 0.5] for one in scenes]) ** 0.7
        odds[name] = counts / counts.sum(axis=0)
    while True:
        kinds = random.choice(list(KINDS), 100, p=list(KINDS.values()))
        chosen = random.choice(names, 100, p=shares / shares.sum())
        for name, kind in zip(chosen, kinds, strict=True):
            scene = random.choice(len(sets[name]), p=odds[name][:, int(kind == "mend")])
            yield sets[name][scene].lesson(kind, random)


def batches(sets, size, seed):
    """Endless batches. Those of small objects mostly lack the outer rings, which saves time."""
    random = np.random.default_rng(seed)
    waiting = {rings: [] for rings in (32, 40, RINGS)}
    for lesson in lessons(sets, random):
        reach = np.flatnonzero(lesson[1][..., 0].any(axis=1)).max(initial=20) + CONTEXT
        rings = min(n for n in waiting if n >= min(reach, RINGS))
        rings = RINGS if random.random() < 0.15 else rings
        # A lesson costs half as much as learning it, so it comes again, mirrored and later.
        mirrored = [np.roll(part[:, ::-1], 1, 1) for part in lesson]
        queue = waiting[rings]
        queue += [[part[:rings] for part in one] for one in (lesson, mirrored)]
        if len(queue) >= 30 * size:
            taken = [queue.pop(random.integers(len(queue))) for _ in range(size)]
            yield [np.array(part, np.float32) for part in zip(*taken, strict=True)]
