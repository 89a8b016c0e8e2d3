"""What a new outline, a split or a join does to the labels around it, in a plane or a volume."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from napari_gestalt.arrays import Floats, Mask, Reals
from napari_gestalt.evidence.polar.network import ANY, CLICKED
from napari_gestalt.perceptron import logistic
from napari_gestalt.surfaces.clicks.canvas import Box, Canvas, box_around, ends_of, inside
from napari_gestalt.surfaces.clicks.guesses import ALIKE, Guess, Lattice, Odds, diffused, overlap

NEW = -1
"""In a `Change`, the object that has no id yet."""

GRAZED = 0.3  # share of a new outline up to which a neighbour keeps what both claim
COVERED = 0.55  # the same, as a share of the neighbour
INTACT = 0.7  # share of an object from which what is left of it stays, whatever it looks like
SLIVER = 0.12  # of the new object's size, below which what is left of another is none
LIKELY = 0.6  # chance of being some other object from which it stays
SAMPLED = 500  # pixels of it, at most, from which that is judged
PLACES = {2: 96, 3: 28}  # along each axis of the lattice on which an object is split
WIDEST_GAP = 0.5  # radii of the smaller part, up to which a gap is closed along its whole length


class Change(NamedTuple):
    """The labels of a box as they were and are to be, and P there.

    `label` is the outlined object's id, and `whole` its mask with what it leaves to neighbours.
    """

    box: Box
    before: NDArray[Any]
    after: NDArray[np.int64]
    field: Floats
    label: int = 0
    whole: Mask | None = None


class Sources(NamedTuple):
    """The (n, axes) pixels of other hints: those in other objects, and those in none."""

    figure: Reals
    ground: Reals

    @property
    def points(self) -> Reals:
        """Both kinds."""
        return np.vstack([self.figure, self.ground])


def placed(canvas: Canvas, guess: Guess, odds: Odds, point: Reals, hints: Sources) -> Change:
    """The labels with a guess at the object under a pixel.

    It takes the place of the objects that it mostly covers. What is left of one stays if it is an
    object by itself, as the other half of a merged pair is. Neighbours that it grazes are kept.
    """
    small, values = guess.pixels(canvas.shape)
    claimed = np.unique(canvas.labels(small)[values > 0])
    under = canvas.label_at(point)
    box = canvas.box_of([one for one in {*claimed.tolist(), under} if one], small)
    before, corner = canvas.labels(box), ends_of(box)[0]
    field = np.full(before.shape, -1, np.float32)
    field[inside(small, box)] = values
    own, held = _index(point - corner), _within(hints.figure - corner, before.shape)
    mask = _apart(field > 0, own, _within(hints.points - corner, before.shape))
    after = before.astype(np.int64)
    if under and overlap(mask, before == under) > ALIKE and under not in before[*held.T]:
        return Change(box, before, after, field, under)
    whole = _piece(mask, own)
    ids, shared = np.unique(before[mask], return_counts=True)
    for label, count in zip(ids.tolist(), shared.tolist(), strict=True):
        grazed = count < min(GRAZED * shared.sum(), COVERED * np.sum(before == label))
        if label not in (0, under) and grazed:
            mask &= before != label
    mask = _piece(mask, own)
    after[mask] = NEW
    gone = []
    for label in np.setdiff1d(before[mask], [0]).tolist():
        rest = after == label
        after[rest] = 0
        marks = held[before[*held.T] == label]
        kept = _remainder(rest, int(np.sum(before == label)), mask, marks, odds, corner)
        after[kept] = label
        gone += [] if kept.any() else [label]
    label = under if under in gone else NEW
    after[mask] = label
    return Change(box, before, after, np.where(mask, field.clip(0.1), -abs(field)), label, whole)


def _remainder(rest: Mask, area: int, new: Mask, marks: Any, odds: Odds, corner: Any) -> Mask:
    """What stays of an object of this area, of which a `new` one has left the `rest`."""
    if not rest.any():
        return rest
    # A rim that is left around the new object is no part of what stays.
    rim = rest & ndimage.binary_dilation(new, iterations=2)
    body = rest & ndimage.binary_dilation(rest & ~rim, iterations=2)
    pieces, _ = ndimage.label(body if body.any() and body[*marks.T].all() else rest)
    if len(marks):
        return np.isin(pieces, pieces[*marks.T])
    if np.count_nonzero(rest) > INTACT * area:
        return pieces > 0
    largest = pieces == np.bincount(pieces[pieces > 0]).argmax()
    places = np.argwhere(largest)
    chances = logistic(odds((places[:: 1 + len(places) // SAMPLED] + corner).T.astype(float)))
    likely = np.mean(chances[ANY] * (1 - chances[CLICKED])) > LIKELY
    return np.asarray(largest & (likely and len(places) > SLIVER * np.count_nonzero(new)))


def _apart(mask: Mask, own: tuple[int, ...], others: NDArray[np.intp]) -> Mask:
    """A mask that holds its own pixel, and stops halfway to any other hint in it."""
    mask[own] = True
    for other in others:
        if mask[*other] and tuple(other) != own:
            places = np.argwhere(mask)
            nearer = np.square(places - other).sum(axis=1) < np.square(places - own).sum(axis=1)
            mask[*places[nearer].T] = False
    return mask


def parted(canvas: Canvas, points: Reals, odds: list[Odds]) -> Change:
    """The object under two pixels as two, which meet where the diffusions from both do."""
    label = canvas.label_at(points[0])
    box = canvas.box_of([label], box_around(points.min(axis=0), points.max(axis=0), canvas.shape))
    before, corner = canvas.labels(box), ends_of(box)[0]
    lattice = Lattice.over(box, points[0], PLACES[before.ndim])
    first, second = (one(lattice.places)[CLICKED] for one in odds)
    ends = zip(map(lattice.index, points), (1, -1), strict=True)
    clicks = {index: sign for index, sign in ends if index is not None}
    between = diffused(logistic(first - second), np.zeros_like(first), clicks)
    values = Guess(between, lattice).pixels(canvas.shape, box)[1]
    whole, (one, other) = before == label, (_index(point - corner) for point in points)
    side = _piece(_apart(whole & (values < 0), other, np.array([one])), other)
    after = before.astype(np.int64)
    after[side] = NEW
    return Change(box, before, after, abs(values).clip(0.1, 1), NEW)


def joined(canvas: Canvas, ids: list[int], stroke: NDArray[np.intp]) -> Change:
    """Some objects as the first of them, with the ground between them along a stroke filled."""
    box = canvas.box_of(ids, box_around(stroke.min(axis=0), stroke.max(axis=0), canvas.shape))
    before, stroke = canvas.labels(box), stroke - ends_of(box)[0]
    parts = np.isin(before, ids)
    on = np.flatnonzero(parts[*stroke.T])
    between = stroke[on[0] : on[-1]]
    gap = between[before[*between.T] == 0]
    smallest = min(np.count_nonzero(before == label) for label in ids)
    width = int(min(len(gap) / 2 + 2, WIDEST_GAP * smallest ** (1 / before.ndim) + 1))
    side = 2 * width + 1
    closed = ndimage.minimum_filter(ndimage.maximum_filter(np.pad(parts, width), side), side)
    bridge = np.zeros_like(parts)
    bridge[*gap.T] = True
    filled = closed[(slice(width, -width),) * parts.ndim] & ~parts
    # Only ground that touches two of the parts is a gap between them; the rest is their own dents.
    pieces = ndimage.label((filled | ndimage.maximum_filter(bridge, 3)) & (before == 0))[0]
    touched = [np.unique(pieces[ndimage.binary_dilation(before == label)]) for label in ids]
    gaps = np.flatnonzero(np.bincount(np.concatenate(touched)) > 1)
    after = before.astype(np.int64)
    after[parts | np.isin(pieces, gaps[gaps > 0])] = ids[0]
    return Change(box, before, after, np.ones(before.shape, np.float32), ids[0])


def removed(canvas: Canvas, point: Reals) -> Change:
    """The labels without the object under a pixel."""
    label = canvas.label_at(point)
    box = canvas.box_of([label], box_around(point, point, canvas.shape))
    before = canvas.labels(box)
    after = np.where(before == label, 0, before).astype(np.int64)
    return Change(box, before, after, np.full(before.shape, -1, np.float32))


def _index(point: Reals) -> tuple[int, ...]:
    return tuple(np.rint(point).astype(int).tolist())


def _within(points: Reals, shape: tuple[int, ...]) -> NDArray[np.intp]:
    pixels = np.rint(points).astype(np.intp)
    return pixels[((pixels >= 0) & (pixels < shape)).all(axis=1)]


def _piece(mask: Mask, index: tuple[int, ...]) -> Mask:
    pieces = ndimage.label(mask)[0]
    return np.asarray(pieces == pieces[index])
