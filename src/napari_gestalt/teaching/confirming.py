"""What a correction, or a look at part of an image, says about its objects and its ground."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy import sparse

from napari_gestalt.arrays import Labels, Mask, Reals
from napari_gestalt.contours.regions import Regions, areas, best_overlap, regions_of
from napari_gestalt.image import Image
from napari_gestalt.workflows.entries import Entry
from napari_gestalt.workflows.tour import Stop

FRAME = 3.0  # diameters across the frame of a tour stop: what can be checked at a glance
NUDGED = 0.85  # overlap with its former self above which a click's neighbour was not itself checked
DISPLACED = 0.25  # share of an object that others may cover before it gives way to them
SAME = 0.5  # overlap from which two outlines that may cross are one object


def frame_around(
    point: Sequence[float], diameter: float, shape: Sequence[int]
) -> tuple[slice, ...]:
    """The part of an image that the user is asked to check at a point. In a stack it is one plane.

    Examples
    --------
    >>> frame_around((5, 50), 10, (100, 100))
    (slice(0, 30, None), slice(35, 65, None))
    """
    sides = [1] * (len(shape) - 2) + [round(FRAME * diameter)] * 2
    starts = [
        max(min(int(middle + 0.5) - side // 2, size - side), 0)
        for middle, side, size in zip(point, sides, shape, strict=True)
    ]
    return tuple(
        slice(a, min(a + n, size)) for a, n, size in zip(starts, sides, shape, strict=True)
    )


def whole_first(stops: Sequence[Stop], shape: Sequence[int]) -> list[Stop]:
    """A tour with the objects that the border cuts last: they are doubtful, but teach little."""

    def is_cut(stop: Stop) -> bool:
        spans = zip(stop.box[-2:], shape[-2:], strict=True)
        return any(span.start <= 0 or span.stop >= size for span, size in spans)

    return sorted(stops, key=is_cut)


def confirmed(entry: Entry, labels: Labels, where: Mask) -> Entry:
    """The entry with the objects that lie mostly in `where`, and with the ground there."""
    image, old = entry.image, objects_of(entry.labels, entry.image)
    found = objects_of(_touching(labels, where), image)
    # A user who checks one slice of a volume has seen only that much of each object.
    inside = _share(found, where, np.asarray(where.any(axis=(-2, -1), keepdims=True))) > 0.5
    ground = where & ~_pixels(found, image)
    new, crossing = found[inside], _crosses(entry, labels)
    stale = _displaced(old, new, image, crossing) | (_share(old, ground) > 0.5)
    return _with(entry, old, stale, new, ground, crossing)


def corrected(entry: Entry, before: Labels, after: Labels) -> Entry:
    """The entry with the objects that a correction made, and with ground where it removed one."""
    image, old = entry.image, objects_of(entry.labels, entry.image)
    crossing = _crosses(entry, before) or _crosses(entry, after)
    if not crossing:
        changed = before != after
        ids = np.union1d(before[changed], after[changed])  # One that only shrank is in `before`.
        before, after = (np.where(np.isin(one, ids), one, 0) for one in (before, after))
    earlier, later = objects_of(before, image), objects_of(after, image)
    likeness = best_overlap(later, earlier)
    gone = earlier[best_overlap(earlier, later) < NUDGED]
    made = likeness < NUDGED
    if not (made.any() or gone.shape[0]):  # A touch of the brush.
        made = (likeness < 1) & (likeness == likeness.min(initial=1))
    new = later[made | ((likeness < 1) & (best_overlap(later, old) > NUDGED))]
    removed = gone[_share(gone, _pixels(new, image)) < DISPLACED]
    ground = _pixels(removed, image) & ~_pixels(later, image)
    stale = _displaced(old, new, image, crossing) | (best_overlap(old, gone) > SAME)
    return _with(entry, old, stale, new, ground, crossing)


def merged(entry: Entry | None, before: Entry | None, after: Entry | None) -> Entry | None:
    """The entry with the change from `before` to `after`, two other versions of it.

    What it gained in other ways stays. None stands for an image of which nothing is known.
    """
    if is_unchanged(entry, before):
        return after
    if (some := after or before) is None:
        return entry
    entry, before, after = (
        one or Entry.blank(some.name, some.image) for one in (entry, before, after)
    )
    image, crossing = entry.image, _crosses(entry, after.labels)
    old, earlier, later = (objects_of(one.labels, image) for one in (entry, before, after))
    gone, new = earlier[best_overlap(earlier, later) < 1], later[best_overlap(later, earlier) < 1]
    ground = after.valid & ~_pixels(later, image) & (~before.valid | _pixels(earlier, image))
    stale = _displaced(old, new, image, crossing) | (_share(old, ground) > 0.5)
    stale |= best_overlap(old, gone) > SAME
    entry = replace(entry, valid=entry.valid & (after.valid | ~before.valid))
    entry = _with(entry, old, stale, new, ground, crossing)
    return entry if entry.valid.any() else None


def is_unchanged(entry: Entry | None, before: Entry | None) -> bool:
    """Whether two versions of an entry have the same labels and the same valid mask."""
    if entry is None or before is None:
        return entry is before
    pairs = (entry.labels, before.labels), (entry.valid, before.valid)
    return all(one is other or np.array_equal(one, other) for one, other in pairs)


def imposed(entry: Entry, labels: Labels) -> Labels:
    """The labels, with the entry's objects and ground in place of what they have there.

    Their other objects keep their ids.
    """
    image, crossing = entry.image, labels.ndim > len(entry.image.shape)
    known, found = objects_of(entry.labels, image), objects_of(labels, image)
    ground = entry.valid & ~_pixels(known, image)
    kept = ~_displaced(found, known, image, crossing) & (_share(found, entry.valid) < 0.5)
    ids = np.append(_ids(labels, image)[kept], labels.max() + 1 + np.arange(known.shape[0]))
    painted = _painted(sparse.vstack([found[kept], known], "csr"), ids, image, crossing)
    return painted if crossing else np.where(ground, 0, painted)


def objects_of(labels: Labels, image: Image) -> Regions:
    """The objects as sets of the image's pixels, through all its frames."""
    return regions_of(_keys(labels, image))[0]


def _ids(labels: Labels, image: Image) -> Labels:
    return regions_of(_keys(labels, image))[1].astype(np.uint32)


def _keys(labels: Labels, image: Image) -> np.ndarray:
    """Planes in which one value is one object. In a stack, each frame or volume has its own ids."""
    if not image.frames:
        return labels
    groups = np.arange(len(labels))
    if image.has_volumes:
        groups = np.argsort(image.volumes.ravel()) // image.volumes.shape[1]
    keys = (
        np.where(labels > 0, labels + (groups[:, None, None] << 32), 0) if groups.any() else labels
    )
    return keys.reshape(1, -1)


def _touching(labels: Labels, where: Mask) -> Labels:
    """Without the ids that are not in `where`, which spares sorting most pixels."""
    ids = np.unique(labels[np.broadcast_to(where, labels.shape)])
    return np.where(np.isin(labels, ids[ids > 0]), labels, 0)


def _crosses(entry: Entry, labels: Labels) -> bool:
    return max(entry.labels.ndim, labels.ndim) > len(entry.image.shape)


def _pixels(regions: Regions, image: Image) -> Mask:
    mask = np.zeros(image.shape, bool)
    mask.put(regions.indices, True)
    return mask


def _share(regions: Regions, mask: Mask, among: Mask | None = None) -> Reals:
    """The share of each region, or of its part `among` some pixels, that lies in a mask."""

    def within(pixels: Mask) -> Reals:
        taken = np.broadcast_to(pixels, mask.shape).flat[regions.indices]
        return np.diff(np.append(0.0, np.cumsum(taken))[regions.indptr])

    return within(mask) / np.maximum(areas(regions) if among is None else within(among), 1)


def _displaced(regions: Regions, by: Regions, image: Image, crossing: bool) -> Mask:
    if crossing:
        return best_overlap(regions, by) > SAME
    return _share(regions, _pixels(by, image)) > DISPLACED


def _with(
    entry: Entry, old: Regions, stale: Mask, new: Regions, ground: Mask, crossing: bool
) -> Entry:
    """What a stale object covered is unknown again, unless something else is now known there."""
    image, objects = entry.image, sparse.vstack([old[~stale], new], "csr")
    valid = entry.valid & ~_pixels(old[stale], image) | ground | _pixels(objects, image)
    labels = _painted(objects, np.arange(objects.shape[0]) + 1, image, crossing)
    return replace(entry, labels=labels, valid=valid)


def _painted(objects: Regions, ids: np.ndarray, image: Image, crossing: bool) -> Labels:
    """Later objects lie on top, or, if they may cross, in the first sheet that has room."""
    sheets = [np.zeros(image.shape, np.uint32)]
    for label, (start, stop) in zip(ids, pairwise(objects.indptr), strict=True):
        pixels = objects.indices[start:stop]
        sheet = next((one for one in sheets if not (crossing and one.take(pixels).any())), None)
        if sheet is None:
            sheets.append(sheet := np.zeros(image.shape, np.uint32))
        sheet.put(pixels, label)
    return np.stack(sheets) if crossing else sheets[0]
