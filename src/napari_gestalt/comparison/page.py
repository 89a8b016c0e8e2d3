"""A comparison as one page for a reader who has not seen the code."""

from collections.abc import Iterable, Iterator

import numpy as np

from napari_gestalt.arrays import Indices
from napari_gestalt.comparison import wording
from napari_gestalt.comparison.differences import ALPHA, GRID
from napari_gestalt.comparison.figures import (
    COLOURS,
    outlines_svg,
    sizes_svg,
    telling_svg,
    term_svg,
)
from napari_gestalt.comparison.result import Findings
from napari_gestalt.comparison.terms import SCALES
from napari_gestalt.comparison.wording import p_text
from napari_gestalt.compute import Progress, within
from napari_gestalt.io.page import Html, picture, table, tag

SHOWN = 8
"""Outlines in a row."""
PLOTS = 6
FULL_EFFECT = 3.0
"""In deviations: the effect whose cell has the deepest colour."""


def sections(found: Findings, samples: int, progress: Progress) -> Iterator[Html]:
    """The page's body, from the verdict to the detail."""
    verdict, *said = wording.summary(found, 3)
    yield tag("p", tag("b", verdict), class_="lead")
    yield tag("ul", *(tag("li", one) for one in said))
    yield from (tag("p", one, class_="warning") for one in wording.cautions(found))
    yield from _groups(found)
    yield from _telling(found)
    yield from _laws(found)
    yield from _plots(found)
    yield from _confusion(found)
    yield from _sizes(found)
    if samples:
        yield from _samples(found, samples, progress)


def _name(found: Findings, name: str) -> Html:
    colour = COLOURS[found.names.index(name)]
    return tag("span", tag("span", "■ ", style=f"color: {colour}"), name)


def _heading(title: str, note: str) -> Iterable[Html]:
    return tag("h2", title), tag("p", note, class_="note")


def _picture(svg: Html, description: str) -> Html:
    return picture(svg.encode(), "svg+xml", description)


def _groups(found: Findings) -> Iterator[Html]:
    design = found.design
    columns = {"objects": design.counts, f"{design.unit}s": design.unit_counts}
    columns |= {"left out: cut by the border": design.cut, "left out: specks": design.specks}
    rows = (
        [_name(found, name), *(f"{one[i]:,}" for one in columns.values())]
        for i, name in enumerate(found.names)
    )
    yield table(["group", *columns], rows)


def _telling(found: Findings) -> Iterator[Html]:
    note = (
        "The real outlines that were put in their own group most surely, all drawn at one size. "
        "They are extremes, and not typical. Red marks the stretches that speak most for the group."
    )
    if found.p_value >= ALPHA:
        note += " No difference was shown, so these may stand out by chance."
    yield from _heading("The most telling outlines", note)
    for group, name in enumerate(found.names):
        yield tag("h3", _name(found, name))
        yield _picture(telling_svg(found, group, SHOWN), f"Telling outlines of {name}")


def _laws(found: Findings) -> Iterator[Html]:
    yield from _heading(
        "Which laws differ, at which scale",
        "An effect is the gap between two groups' histograms, in deviations among their objects: "
        f"0.2 is small and 0.8 is large. Coloured ones have p < {ALPHA}, allowing for all the "
        "comparisons made. Those in brackets could come from the pixel grid. The words describe "
        "the second group at the law's clearest scale.",
    )
    rows = found.differences
    every = dict.fromkeys(zip(rows["first"].tolist(), rows["second"].tolist(), strict=True))
    for place, (first, second) in enumerate(every):
        (own,) = np.nonzero((rows["first"] == first) & (rows["second"] == second))
        title = tag("summary", _name(found, second), " against ", _name(found, first))
        laws = dict.fromkeys(term.law for term in sorted(found.basis.terms, key=lambda t: -t.nodes))
        lines = (_law(found, own[rows["law"][own] == law]) for law in laws)
        heading = [
            "law",
            "whole shape",
            *(f"1/{nodes}" for nodes in SCALES),
            f"{second} is, or has",
        ]
        yield tag("details", title, table(heading, lines), **({"open": ""} if place < 1 else {}))


def _law(found: Findings, own: Indices) -> list[object]:
    """One line of effects, from a law's rows in the order of their clearness."""
    rows, cells = found.differences, dict.fromkeys((0, *SCALES), Html())
    for row in own:
        effect, p = float(rows["effect"][row]), float(rows["p_value"][row])
        text = f"({effect:.1f})" if rows["change"][row] == GRID else f"{effect:.1f}"
        depth = (0.15 + 0.6 * min(effect / FULL_EFFECT, 1)) * (p < ALPHA)
        style = f"padding: 0.2em 0.6em; background: rgba(224, 90, 60, {depth:.2f})"
        cell = tag("span", text, style=style, title=f"p = {p_text(p)}")
        cells[int(np.nan_to_num(rows["nodes"][row]))] = cell
    change = rows["change"][own[0]] if rows["p_value"][own[0]] < ALPHA else ""
    return [rows["law"][own[0]], *cells.values(), change]


def _plots(found: Findings) -> Iterator[Html]:
    rows = found.differences
    shown = wording.leading_rows(rows, PLOTS)
    note = (
        "Above: how often each value occurs along the outlines of two groups. Below: the second "
        "group's potential less the first's, in nats. It has the colour of the group that a value "
        "speaks for, given all the other laws. Cohen's d is how far the feature's typical size "
        "has moved, in deviations."
    )
    if not (rows["p_value"] < ALPHA).any():
        note += " No single law was shown to differ. These are the largest gaps."
    yield from _heading("Histograms and potentials", note)
    for row in shown:
        title = wording.row_title(rows, row)
        first, second = (_name(found, rows[which][row]) for which in ("first", "second"))
        numbers = wording.row_numbers(rows, row)
        caption = tag(
            "figcaption", tag("b", title), tag("br"), first, " ", second, tag("br"), numbers
        )
        yield tag("figure", caption, _picture(term_svg(found, row), title), style="width: 290px")


def _confusion(found: Findings) -> Iterator[Html]:
    unseen = "it" if found.design.unit == "object" else f"its {found.design.unit}"
    yield from _heading(
        "Telling a single shape",
        f"Each shape was judged by a classifier that had not seen {unseen}. Size is "
        "not used, and all groups count alike, however many objects they have.",
    )
    names = [_name(found, name) for name in found.names]
    shares = ([f"{share:.0%}" for share in row] for row in found.confusion)
    lines = ([name, *row] for name, row in zip(names, shares, strict=True))
    yield table(["group, and what it was taken for", *names], lines)


def _sizes(found: Findings) -> Iterator[Html]:
    yield from _heading("Size", wording.size_text(found))
    if sizes := found.sizes:
        yield _picture(sizes_svg(found), "Histograms of the areas")
        columns = ("first", "second", "level_first", "level_second", "cohens_d", "p_value")
        lines = (
            [_name(found, a), _name(found, b), f"{x:.5g}", f"{y:.5g}", f"{d:+.1f}", p_text(p)]
            for a, b, x, y, d, p in zip(*(sizes[name] for name in columns), strict=True)
        )
        areas = (f"{which} area, {found.area_unit}" for which in ("first", "second"))
        yield table(["first", "second", *areas, "Cohen's d", "p"], lines)


def _samples(found: Findings, n: int, progress: Progress) -> Iterator[Html]:
    yield from _heading(
        "Samples of each group's prior",
        "Invented shapes that roughly follow the group's histograms. They show what the laws "
        "capture of it, and take no part in the test.",
    )
    for group, name in enumerate(found.names):
        report = within(progress, group / len(found.names), (group + 1) / len(found.names))
        rings = list(found.samples(name, n, report))
        yield tag("h3", _name(found, name))
        for start in range(0, n, SHOWN):
            svg = outlines_svg(rings[start : start + SHOWN], group)
            yield _picture(svg, f"Samples of the prior of {name}")
