"""The pictures of a comparison, as SVG. Grey lettering reads on a light page and a dark viewer."""

from collections.abc import Iterable, Sequence

import numpy as np

from napari_gestalt.arrays import Mask, Reals
from napari_gestalt.comparison.result import Findings, binned
from napari_gestalt.contours import Points
from napari_gestalt.io.page import Html, tag
from napari_gestalt.prior import FEATURES

COLOURS = (
    *("#2b8fd6", "#e69f00", "#009e73", "#cc79a7", "#8c6bd9", "#a6761d", "#56c8d8", "#8fae1b"),
    *("#d55e00", "#4a5fc1", "#b3418f", "#3b7d4f", "#c9a0dc", "#c2b280", "#5f8a96", "#e58f8f"),
)
"""One for each group. The first four read without telling red from green."""
INK, MARK = "#7b8490", "#e0263c"
CELL = 110
"""The side of one outline's square, in pixels of the page."""
WIDTH, LEFT, RIGHT = 290, 34, 280
"""Of a plot, and of the part between its axes."""


def outlines_svg(rings: Sequence[Points], group: int, marks: Sequence[Mask] = ()) -> Html:
    """A row of outlines that each fill a square, with some stretches marked."""
    parts, colour = [], COLOURS[group]
    for index, ring in enumerate(rings):
        middle, extent = (ring.min(axis=0) + ring.max(axis=0)) / 2, np.ptp(ring, axis=0).max()
        y, x = ((ring - middle) * 0.88 * CELL / extent + (CELL / 2, CELL * (index + 0.5))).T
        parts.append(_line(x, y, colour, 1.2, "polygon", fill=colour, fill_opacity=0.2))
        if marks:
            around = np.roll(np.arange(len(ring)), -marks[index].argmin())
            runs = np.split(around, np.flatnonzero(np.diff(marks[index][around])) + 1)
            parts += [_line(x[run], y[run], MARK, 3) for run in runs if marks[index][run[0]]]
    return _svg(CELL * len(rings), CELL, parts)


def telling_svg(found: Findings, group: int, n: int) -> Html:
    """A group's most telling outlines."""
    telling = found.telling(found.names[group], n)
    return outlines_svg([one.points for one in telling], group, [one.marked for one in telling])


def term_svg(found: Findings, row: int) -> Html:
    """The two histograms of a row of `differences`, above the potential that tells them apart."""
    first, second, feature, nodes = (
        found.differences[name][row] for name in ("first", "second", "feature", "nodes")
    )
    edges, shares = found.histograms(feature, nodes)
    pair = [found.names.index(name) for name in (first, second)]
    places = np.linspace(edges[0], edges[-1], 80)
    potential = found.potential(first, second, feature, nodes)(places)
    reach = max(np.abs(potential).max(), 0.05)
    x, y = np.linspace(LEFT, RIGHT, len(places)), 170 - 28 * potential / reach
    parts = _histograms(edges, shares[pair], pair, _axis_name(feature, nodes))
    for group, side in zip(pair, (np.minimum, np.maximum), strict=True):
        lobe = np.pad(side(y, 170), 1, constant_values=170)
        fill = {"fill": COLOURS[group], "fill_opacity": 0.45}
        parts.append(_line(np.pad(x, 1, "edge"), lobe, "none", 0, "polygon", **fill))
    parts += [_line(x, y, INK, 1.5), _line([LEFT, RIGHT], [170, 170], INK, 0.5)]
    parts += [_text(f"{s * reach:+.1f}", LEFT - 3, 174 - 24 * s, "end") for s in (1, -1)]
    return _svg(WIDTH, 214, [*parts, _text("potential", (LEFT + RIGHT) / 2, 210)])


def sizes_svg(found: Findings) -> Html:
    """Each group's histogram of areas, on a logarithmic axis."""
    groups = range(len(found.names))
    edges, shares = binned([np.log(found.areas[found.design.groups == one]) for one in groups])
    parts = _histograms(np.exp(edges), shares, groups, f"area in {found.area_unit}")
    return _svg(WIDTH, 136, parts)


def _axis_name(feature: str, nodes: float) -> str:
    name = feature.replace("_", " ")
    if np.isnan(nodes) or FEATURES[feature].binary:
        return name
    return f"{name} in {'perimeters' if FEATURES[feature].needs_ribs else 'radians'}"


def _histograms(edges: Reals, shares: Reals, groups: Iterable[int], name: str) -> list[Html]:
    x, top = np.linspace(LEFT, RIGHT, len(edges)).repeat(2), max(shares.max(), 1e-9)
    parts = [_text(f"{top:.0%}", LEFT - 3, 14, "end"), _text("0", LEFT - 3, 102, "end")]
    for group, share in zip(groups, shares, strict=True):
        y, colour = 102 - 96 * np.pad(share.repeat(2), 1) / top, COLOURS[group]
        parts.append(_line(x, y, colour, 1.5, fill=colour, fill_opacity=0.36 / len(shares)))
    for place, anchor in ((0, "start"), (len(edges) // 2, "middle"), (len(edges) - 1, "end")):
        number = np.format_float_positional(edges[place], 3, fractional=False, trim="-")
        parts.append(_text(number, x[2 * place], 115, anchor))
    return [*parts, _line([LEFT, RIGHT], [102, 102], INK, 1), _text(name, (LEFT + RIGHT) / 2, 130)]


def _line(
    x: Iterable[float],
    y: Iterable[float],
    colour: str,
    width: float,
    kind: str = "polyline",
    **style: object,
) -> Html:
    points = " ".join(f"{a:.1f},{b:.1f}" for a, b in zip(x, y, strict=True))
    style = {"fill": "none", "stroke_linejoin": "round", "stroke_linecap": "round"} | style
    return tag(kind, points=points, stroke=colour, stroke_width=width, **style)


def _text(words: str, x: float, y: float, anchor: str = "middle") -> Html:
    style = {"font_size": 11, "font_family": "sans-serif", "fill": INK, "text_anchor": anchor}
    return tag("text", words, x=f"{x:.1f}", y=f"{y:.1f}", **style)


def _svg(width: int, height: int, parts: Iterable[Html]) -> Html:
    size = {"width": width, "height": height, "viewBox": f"0 0 {width} {height}"}
    return tag("svg", *parts, xmlns="http://www.w3.org/2000/svg", **size)
