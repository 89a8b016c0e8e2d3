"""Drawings that are easily misread, in many sizes, turns, inks and file formats.

Each maker takes a random generator and returns a `Case`. Shapes are in units of half the image.
"""

import io
from typing import NamedTuple

import numpy as np
import shapely
from matplotlib import patches
from other_hands import blank_axes, rendered
from PIL import Image
from shapely import LineString, Point, Polygon, affinity, box

import napari_gestalt as ng
from napari_gestalt.contours import to_polygon

ILLUSORY = 0.05


class Case(NamedTuple):
    """An image, the whole `illusory` and `real` surfaces in it, and (front, back) among `real`.

    With `alone`, it holds no other surface.
    """

    image: np.ndarray
    illusory: list
    real: list
    order: tuple = ()
    iou: float = 0.9
    alone: bool = False


def errors(case, result=None):
    """What is wrong with the result, in words."""
    result = result or ng.figure_ground(case.image)
    frame = box(-0.5, -0.5, *np.subtract(case.image.shape[:2], 0.5))
    shapes = [to_polygon(outline).buffer(0) & frame for outline in result.contours]
    unseen = result.table["illusory_fraction"] > ILLUSORY
    wrong, depths = [], []
    if unseen.sum() != len(case.illusory):
        wrong.append(f"{unseen.sum()} illusory")
    if case.alone and len(shapes) != len(case.illusory + case.real):
        wrong.append(f"{len(shapes)} surfaces")
    for kind, truths in ((True, case.illusory), (False, case.real)):
        for truth in (truth & frame for truth in truths):
            # Thin ink is compared with some slack, since a pixel is much of its width.
            slack = 2 * (truth.area < 4 * truth.length)
            truth, near = truth.buffer(slack), [shape.buffer(slack) for shape in shapes]
            ious = [(truth & shape).area / (truth | shape).area for shape in near] * (
                unseen == kind
            )
            if (best := max(ious, default=0)) < (0.7 if slack else case.iou):
                wrong.append(f"{'illusory' if kind else 'real'} IoU {best:.2f}")
            if not kind:
                depths.append(result.table["depth"][np.argmax(ious)] if len(ious) else 0)
    return wrong + ["depth"] * any(depths[a] >= depths[b] for a, b in case.order)


def _draw(rng, inks, illusory=(), real=(), size=None, turn=True, **more):
    """Paint (shape, tone) pairs in order, with tones from 0 for the page to 1 for full ink."""
    size = size or int(np.exp(rng.uniform(np.log(220), np.log(700))))
    angle = rng.uniform(0, 360) * (rng.random() < 0.7) if turn else 90 * rng.integers(4)

    def placed(shape):
        turned = affinity.rotate(shape, angle, (0, 0))
        return affinity.affine_transform(turned, [size / 2, 0, 0, size / 2, size / 2, size / 2])

    fine = rng.choice([1, 2, 2])
    rows, columns = (np.indices((size * fine,) * 2) + 0.5) / fine - 0.5
    tones = np.zeros(rows.shape)
    for shape, tone in inks:
        for part in shapely.get_parts(placed(shape)):
            top, left, bottom, right = (np.array(part.bounds) * fine).astype(int).clip(0)
            at = np.s_[max(top - 2, 0) : bottom + 4, max(left - 2, 0) : right + 4]
            tones[at][shapely.contains_xy(part, rows[at], columns[at])] = tone
    page, ink = [(255, 0), (255, 0), (0, 255), (200, 60)][rng.integers(4)]
    image = page + (ink - page) * tones.reshape(size, fine, size, fine).mean(axis=(1, 3))
    image = image.round().astype(np.uint8)
    if rng.random() < 0.3:
        Image.fromarray(image).save(file := io.BytesIO(), "JPEG", quality=int(rng.integers(60, 95)))
        image = np.array(Image.open(file))
    return Case(image, [*map(placed, illusory)], [*map(placed, real)], **more)


def _around(count, radius, phase=0.0):
    angles = phase + 2 * np.pi * np.arange(count) / count
    return radius * np.column_stack([np.cos(angles), np.sin(angles)])


def _disc(centre, radius):
    return Point(centre).buffer(radius, 48)


def _kanizsa(rng, count, radius=0.6, support=(0.45, 0.75)):
    corners = _around(count, radius, np.pi / count)
    reach = rng.uniform(*support) * np.hypot(*(corners[0] - corners[1])) / 2
    return Polygon(corners), corners, reach


def card_under_discs(rng):
    """Discs lie across a card's edge or corners."""
    long, short = rng.uniform(0.5, 0.85) * np.array([1, rng.uniform(0.8, 1)])
    card, count = box(-long, -short, long, short), rng.integers(2, 7)
    radius = rng.uniform(0.06, 0.14)
    along = (np.arange(count) + rng.uniform(0, 0.3, count) + rng.random()) / count % 1
    centres = shapely.get_coordinates(card.exterior.interpolate(along, normalized=True))
    centres = card.exterior.coords[:4] if rng.random() < 0.25 else centres
    discs = [_disc(np.add(centre, rng.normal(0, 0.02, 2)), radius) for centre in centres]
    back, front = rng.permutation([1, rng.uniform(0.15, 0.75)])
    if grey := rng.random() < 0.3:  # A light card and dark discs on a grey page, or the reverse.
        back, front = 0, 1
    page = [(box(-2, -2, 2, 2), 0.5)] * grey
    order = tuple((k + 1, 0) for k in range(len(discs)))
    return _draw(
        rng,
        [*page, (card, back), *((d, front) for d in discs)],
        [],
        [card, *discs],
        turn=long < 0.6,
        order=order,
    )


def square_on_rings(rng):
    square, corners, reach = _kanizsa(rng, rng.choice([3, 4, 4]), 0.58, (0.55, 0.75))
    count = rng.integers(2, 6)
    width = reach / count * rng.uniform(0.2, 0.5)
    radii = reach * np.arange(1, count + 1) / count
    rings = [_disc(at, r) - _disc(at, r - width) for at in corners for r in radii]
    size = int(rng.uniform(450, 800))
    return _draw(rng, [*((ring, 1) for ring in rings), (square, 0)], [square], rings, size=size)


def discs_cut_by_the_frame(rng):
    shape, corners, reach = _kanizsa(rng, rng.choice([6, 6, 6, 5, 8]), rng.uniform(0.85, 1.04))
    discs = [_disc(at, reach) for at in corners]
    return _draw(rng, [*((disc, 1) for disc in discs), (shape, 0)], [shape], discs)


def dashed_outline(rng):
    shape = [
        _disc((0, 0), 0.7),
        affinity.scale(_disc((0, 0), 0.8), 1, rng.uniform(0.5, 0.8)),
        box(-0.6, -0.5, 0.6, 0.5),
        Polygon(_around(3, 0.85)),
        Polygon(_around(200, 0.65) * (1 + 0.2 * np.cos(np.arange(200) * np.pi * 0.03))[:, None]),
    ][rng.integers(5)]
    count, duty, width = rng.integers(12, 40), rng.uniform(0.45, 0.75), rng.uniform(0.006, 0.016)
    along = ((np.arange(count) + rng.random())[:, None] + np.linspace(0, duty, 24)) / count % 1
    points = shapely.get_coordinates(shape.exterior.interpolate(along.ravel(), normalized=True))
    cap = str(rng.choice(["flat", "flat", "round"]))
    dashes = [
        LineString(line).buffer(width, cap_style=cap) for line in points.reshape(count, -1, 2)
    ]
    return _draw(
        rng, [(dash, 1) for dash in dashes], [shape], size=int(rng.uniform(300, 700)), alone=True
    )


def plotted_outline(rng):
    """A dashed, dash-dotted or dotted patch, as matplotlib draws it."""
    size, style = int(rng.uniform(250, 600)), str(rng.choice(["--", "--", "-.", ":"]))
    shape = [_disc((0, 0), 0.7), box(-0.6, -0.5, 0.6, 0.5), Polygon(_around(5, 0.8))][
        rng.integers(3)
    ]
    shape = affinity.affine_transform(shape, [size / 2, 0, 0, size / 2, size / 2, size / 2])
    axes, width = blank_axes(size), rng.uniform(3 if style == ":" else 1.4, 5)
    points = shapely.get_coordinates(shape)[:, ::-1]
    axes.add_patch(patches.Polygon(points, fill=False, linestyle=style, linewidth=width))
    return Case(rendered(axes, size)[..., 0], [shape], [], alone=True)


def shapes_of_one_ink(rng):
    """A triangle, a square and a disc, in a ring or a row, each with most of its outline seen."""
    while True:
        shapes = [Polygon(_around(3, 0.46)), Polygon(_around(4, 0.4)), _disc((0, 0), 0.31)]
        ring = _around(3, rng.uniform(0.26, 0.34))
        centres = ring if rng.random() < 0.5 else np.outer([-0.46, 0, 0.46], [1, 0])
        shapes = [
            affinity.translate(affinity.rotate(shape, rng.uniform(0, 360), (0, 0)), *centre)
            for shape, centre in zip(shapes, rng.permutation(centres), strict=True)
        ]
        blob = shapely.union_all(shapes)
        seen = [
            (shape.exterior & blob.boundary.buffer(1e-6)).length / shape.length for shape in shapes
        ]
        if blob.geom_type == "Polygon" and min(seen) > 0.55 and max(seen) < 0.9:
            return _draw(rng, [(blob, 1)], [], shapes, alone=True)


def _spike(way, start, stop, width):
    across = np.array([-way[1], way[0]]) * width
    return Polygon([way * start + across, way * start - across, way * stop])


def cones_on_a_ball(rng):
    """Idesawa's sphere: cones that stand on it, with round bases, seen from any side."""
    radius, count = rng.uniform(0.42, 0.52), rng.integers(8, 15)
    ball, cones = _disc((0, 0), radius), []
    foot, tall = radius * rng.uniform(0.13, 0.2), rng.uniform(1.55, 1.85)
    tilts = rng.uniform(-0.35, 0.45, count) * rng.integers(2)
    ways = _around(count, 1) + rng.normal(0, 0.04, (count, 2))
    inner = rng.choice([0, 3, 5])
    for way, tilt in [*zip(ways, tilts, strict=True), *((w, 1.0) for w in _around(inner, 1, 0.3))]:
        base = affinity.scale(_disc((0, 0), foot), max(abs(np.sin(tilt)), 0.01), 1)
        base = affinity.translate(base, np.sqrt(radius**2 - foot**2) * np.cos(tilt))
        tip = Point((tall if tilt < 1 else 1.55) * radius * np.cos(tilt), 0)
        cone = affinity.rotate((base | tip).convex_hull, np.arctan2(*way[::-1]), (0, 0), True)
        cones.append(cone - ball if tilt <= 0 else cone)
    return _draw(rng, [(cone, 1) for cone in cones], [ball], iou=0.85)


def tapering_spokes(rng):
    """Wedges whose points, or whose broad ends, stop at a disc."""
    radius, count = rng.uniform(0.3, 0.5), rng.integers(8, 20)
    ends = (0.92, radius) if rng.random() < 0.6 else (radius, 0.92)
    width = rng.uniform(0.2, 0.55) * np.pi * ends[0] / count
    spikes = [(_spike(way, *ends, width), 1) for way in _around(count, 1)]
    return _draw(rng, spikes, [_disc((0, 0), radius)], iou=0.85)


def rounded_pacmen(rng):
    shape, corners, reach = _kanizsa(rng, rng.choice([3, 4, 4]), 0.58)
    blunt, inner = reach * rng.uniform(0.08, 0.25), rng.integers(2)
    inks = [(_disc(at, reach) - shape).buffer(-blunt).buffer(blunt) for at in corners]
    inks = [ink.buffer(inner * blunt).buffer(-inner * blunt) for ink in inks]
    return _draw(rng, [(ink, 1) for ink in inks], [shape])


def rounded_spokes(rng):
    radius, count = rng.uniform(0.3, 0.45), rng.integers(8, 15)
    width = rng.uniform(0.25, 0.6) * np.pi * radius / count
    bars = [LineString(np.outer([radius + width, 0.85], way)) for way in _around(count, 1)]
    return _draw(rng, [(bar.buffer(width), 1) for bar in bars], [_disc((0, 0), radius)])


def small_kanizsa(rng):
    """The whole figure is 30 to 60 pixels wide, alone or on a larger page."""
    width, size = rng.uniform(30, 60), rng.choice([0, 0, 200])
    size = int(size or 1.25 * width)
    shape, corners, reach = _kanizsa(rng, rng.choice([3, 3, 4]), 0.7 * width / size, (0.4, 0.7))
    inks = [(_disc(at, reach) - shape, 1) for at in corners]
    return _draw(rng, inks, [shape], size=size, iou=0.85)


def leaving_the_frame(rng):
    """A bar, a corner or a disc that runs out of the image, over discs or lines."""
    kind, half = rng.integers(3), rng.uniform(0.25, 0.4)
    shape = [box(-3, -half, 3, half), box(-0.5, -half, 3, half), _disc((1, 0), 1.1)][kind]
    if kind == 2:
        ways = _around(rng.integers(24, 48), 1)
        inks = [LineString(np.add(np.outer([1, 1.6], way), [1, 0])).buffer(0.008) for way in ways]
    else:
        rows = np.linspace(-0.5, rng.uniform(0.6, 0.75), 3)
        radius = rng.uniform(0.14, 0.2)
        inks = [_disc((row, side * half), radius) for row in rows for side in (-1, 1)]
    return _draw(rng, [*((ink, 1) for ink in inks), (shape, 0)], [shape], turn=False)


def scattered_lines(rng):
    """A control: short lines that lie at random."""
    starts, count = rng.uniform(-0.9, 0.9, (40, 2)), rng.integers(10, 40)
    steps = rng.uniform(0.12, 0.35, (40, 1)) * _around(360, 1)[rng.integers(360, size=40)]
    lines = shapely.linestrings(np.stack([starts, starts + steps], axis=1)[:count])
    return _draw(rng, [(line.buffer(0.008), 1) for line in lines], size=400)


def stripes(rng):
    """Either tone could be the ground. The convex stripes, or the narrow, are the figure."""
    count, convex = rng.integers(3, 6), rng.random() < 0.5
    rows = np.linspace(-1.1, 1.1, 400)
    swell = np.abs(np.sin(rows * count * rng.uniform(1.5, 2.5))) * 0.45 * convex
    half = ((0.5 if convex else rng.uniform(0.3, 0.38)) + swell - swell.mean()) / count
    side = np.column_stack([[*rows, *rows[::-1]], [*half, *-half[::-1]]])
    columns = [Polygon(side + np.array([0, (2 * k + 1) / count - 1])) for k in range(count)]
    return _draw(rng, [(column, 1) for column in columns], [], columns, turn=False)


def vase(rng):
    """Rubin's vase, clear of the frame. Its `real` surfaces are its two readings."""
    rows = np.linspace(-0.8, 0.8, 200)
    half = rng.uniform(0.2, 0.3) + 0.12 * np.cos(5 * rows + 3) + 0.04 * np.sin(19 * rows)
    cup = Polygon(np.column_stack([[*rows, *rows[::-1]], [*half, *-half[::-1]]]))
    panel = box(-2, -2, 2, 2) if rng.random() < 0.5 else box(-0.86, -0.8, 0.86, 0.8)
    return _draw(rng, [(panel, 1), (cup, 0)], [], [cup, panel - cup], turn=False)


MAKERS = [
    card_under_discs,
    square_on_rings,
    discs_cut_by_the_frame,
    dashed_outline,
    plotted_outline,
    shapes_of_one_ink,
    cones_on_a_ball,
    tapering_spokes,
    rounded_pacmen,
    rounded_spokes,
    small_kanizsa,
    leaving_the_frame,
    scattered_lines,
    stripes,
]
