"""Objects cut one pixel inside the image, since many programs leave its outermost pixels blank."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from napari_gestalt.arrays import Labels, Mask, Reals
from napari_gestalt.contours.outline import Outline

FLAT, SHORTEST_FACE = 0.6, 6
"""A face along the blank line is a cut, and not a round object that comes close, from this share
of the object's width and so many pixels."""

FLATTER = 1.5
"""Times the face on the object's far side. A box is flat all round, and shows no cut."""

SIDES = ((0, 1), (1, 1), (0, -1), (1, -1))
"""Top, left, bottom and right: the axis across each, and the direction into the image."""


def may_have_blank_frame(labels: Labels) -> bool:
    """Whether the objects of some plane end one pixel short of one of its sides."""
    lines = (
        labels.swapaxes(-2, axis - 2)[..., ::inwards, :][..., :2, :] for axis, inwards in SIDES
    )
    filled = (np.asarray(pair.any(axis=-1)) for pair in lines if pair.shape[-2] == 2)
    return any((pair[..., 1] > pair[..., 0]).any() for pair in filled)


def cut_by_blank_frame(outlines: list[Outline], shape: tuple[int, ...]) -> list[Outline]:
    """Traced outlines, of which those that a blank outermost line cuts are marked as cut.

    A side counts if no object touches it, and one has a flat face a pixel from it. An object that
    comes so close to opposite sides is whole, in a crop with a margin.
    """
    frames, marked = defaultdict(list), list(outlines)
    for index, outline in enumerate(outlines):
        frames[outline.frame].append(index)
    for members in frames.values():
        rings = [outlines[index].points for index in members]
        starts, points = np.cumsum([0, *map(len, rings[:-1])]), np.concatenate(rings)
        low, high = np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)
        gaps = np.hstack([low, np.subtract(shape[-2:], 1) - high])
        near = (gaps < 1) & ~np.roll(gaps < 1, 2, axis=1) & (gaps > 0).all(axis=0)
        for side, (axis, inwards) in enumerate(SIDES):
            line = 0.5 if inwards > 0 else shape[axis - 2] - 1.5
            depths = {
                at: inwards * (rings[at][:, axis] - line)
                for at in np.flatnonzero(near[:, side]).tolist()
            }
            if any(_is_cut(depths[at], (high - low)[at, 1 - axis]) for at in depths):
                for at, depth in depths.items():
                    marked[members[at]] = _cut_along(marked[members[at]], depth < 0.5, axis, line)
    return marked


def _is_cut(depths: Reals, width: float) -> bool:
    """Whether a ring, whose points lie so far from a line, is flattened there."""
    face, far_face = np.sum(depths < 0.5), np.sum(depths > depths.max() - 0.5)
    return bool(face >= max(FLAT * width, SHORTEST_FACE, FLATTER * far_face))


def _cut_along(outline: Outline, face: Mask, axis: int, line: float) -> Outline:
    """With the face exactly on the line, as it would be on the image's border."""
    points = outline.points.copy()
    points[face, axis] = line
    on_border = face if outline.on_border is None else face | outline.on_border
    return replace(outline, points=points, cut=True, on_border=on_border)
