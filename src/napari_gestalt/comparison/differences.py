"""Which laws differ at which scale, and whether size does, for each pair of groups."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Floats, Mask, Reals
from napari_gestalt.comparison.objects import Design, pairs
from napari_gestalt.comparison.permutation import Test, UnitMeans, permutation_test
from napari_gestalt.comparison.pixel_grid import may_be_grid
from napari_gestalt.comparison.terms import LOBES, WHOLE, Basis, squares_by_term
from napari_gestalt.compute import Progress, parallel_map, silent, within
from napari_gestalt.tables import Table

ALPHA = 0.05
"""The p under which a difference is put in words."""
SHUFFLES = 999
SLIGHT = 0.5
"""A level that moves by under so many deviations, and this share of the effect, says little."""
WORDS = {
    "curvature": ("more evenly bent", "more sharply bent"),
    "curvature_gradient": ("steadier curvature", "more changing curvature"),
    "rib_length": ("thinner", "wider"),
    "rib_gradient": ("more parallel sides", "less parallel sides"),
    "rib_second_derivative": ("steadier width", "more uneven width"),
    "breaks": ("fewer limbs", "more limbs"),
    "circularity": ("less round", "rounder"),
    "solidity": ("deeper dents", "shallower dents"),
    "convexity": ("more folded border", "less folded border"),
    "elongation": ("less elongated", "more elongated"),
    "irregularity": ("more like an ellipse", "less like an ellipse"),
    **{f"{n} lobes": (f"less {n}-lobed", f"more {n}-lobed") for n in LOBES},
    "size": ("smaller", "larger"),
}
"""What a lower and a higher level of each feature look like."""
GRID, SPREAD = "may be the pixel grid", "differently spread"


@dataclass(frozen=True, eq=False)
class Differences:
    """The test of all groups at once, and a table of what differs between each two."""

    test: Test
    table: Table


def shape_differences(
    design: Design,
    basis: Basis,
    rows: Floats,
    levels: Reals,
    shifts: Reals,
    rng: np.random.Generator,
    progress: Progress,
) -> Differences:
    """A row for each pair of groups and term: first those that differ, by their effect."""
    whole, tests = _tests(design, rows, basis.widths, shifts, rng, progress)
    means, variances = _moments(design, rows)
    tables = []
    for (first, second), test, shift in zip(pairs(len(means)), tests, shifts, strict=True):
        gaps = np.sqrt(squares_by_term(means[second] - means[first], basis.widths))
        own = squares_by_term(np.sqrt(variances[[first, second]]), basis.widths)
        chance = 1 / design.counts[[first, second]] @ own
        spread = np.sqrt(own.mean(axis=0)) + 1e-3
        features, nodes = zip(*basis.terms, strict=True)
        table = _pair(design, first, second, len(nodes)) | {
            "law": np.array([term.law for term in basis.terms]),
            "feature": np.array(features),
            "nodes": np.where(np.equal(nodes, WHOLE), np.nan, nodes),
            "effect": np.sqrt(np.maximum(gaps**2 - chance, 0)) / spread,
            "grid_effect": shift / spread,
            **_levels(design, first, second, levels, test),
        }
        table["change"] = _changes(table, may_be_grid(gaps, shift))
        tables.append(table)
    table = _joined(tables)
    order = np.lexsort((-table["effect"], table["change"] == GRID, table["p_value"] >= ALPHA))
    return Differences(whole, {name: column[order] for name, column in table.items()})


def size_differences(design: Design, areas: Reals, rng: np.random.Generator) -> Differences:
    """A row for each pair of groups. Areas are compared by their logarithms."""
    logs, tables = np.log(areas)[:, None], []
    every = pairs(len(design.names))
    whole, tests = _tests(design, logs - logs.mean(), [1], np.zeros((len(every), 1)), rng, silent)
    for (first, second), test in zip(every, tests, strict=True):
        table = _pair(design, first, second, 1) | dict.fromkeys(
            ("law", "feature"), np.array(["size"])
        )
        table |= _levels(design, first, second, logs, test)
        table |= {name: np.exp(table[name]) for name in ("level_first", "level_second")}
        table["effect"] = np.abs(table["cohens_d"])
        tables.append(table | {"change": _changes(table, np.zeros(1, bool))})
    return Differences(whole, _joined(tables))


def _tests(
    design: Design,
    rows: Floats | Reals,
    widths: list[int],
    shifts: Reals,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Test, list[Test]]:
    """The test of all groups, and that of each pair, which allows for the number of pairs.

    Once the groups are known to differ, all but one can at most be alike (Shaffer 1986).
    """
    units, count = UnitMeans.of(design, rows), len(design.names)
    whole = permutation_test(units, widths, shifts, SHUFFLES, rng, within(progress, 0, 0.5))
    alike, every = max(len(pairs(count - 1)), 1), pairs(count)
    shuffles, streams = max(SHUFFLES, round(2 * alike / ALPHA)), rng.spawn(len(every))

    def of_pair(index: int) -> Test:
        progress(0.5 + 0.5 * index / len(every), "Shuffling")
        both, shift = units.between(*every[index]), shifts[[index]]
        own = permutation_test(both, widths, shift, shuffles, streams[index])
        p_value = min(max(alike * own.p_value, whole.p_value), 1)
        return Test(p_value, min(alike * own.smallest_p, 1), alike * own.by_term)

    tests = parallel_map(of_pair, range(len(every))) if count > 2 else [whole]
    return whole, [replace(one, by_term=np.clip(one.by_term, one.p_value, 1)) for one in tests]


def _moments(design: Design, values: Floats | Reals) -> tuple[Reals, Reals]:
    """The mean and the variance (groups, columns) among each group's objects."""
    each = (values[design.groups == group] for group in range(len(design.names)))
    means, variances = zip(
        *((one.mean(axis=0), one.var(axis=0, ddof=1)) for one in each), strict=True
    )
    return np.array(means, float), np.array(variances, float)


def _pair(design: Design, first: int, second: int, rows: int) -> Table:
    names = design.names
    return {"first": np.full(rows, names[first]), "second": np.full(rows, names[second])}


def _levels(design: Design, first: int, second: int, levels: Reals, test: Test) -> Table:
    means, variances = _moments(design, levels)
    spread = np.sqrt(variances[[first, second]].mean(axis=0)) + 1e-9
    return {
        "level_first": means[first],
        "level_second": means[second],
        "cohens_d": (means[second] - means[first]) / spread,
        "p_value": test.by_term,
        "smallest_p": np.full(len(spread), test.smallest_p),
    }


def _changes(table: Table, is_grid: Mask) -> NDArray[np.str_]:
    """How the second group's objects look beside the first's, whether or not that is chance."""
    words = [
        WORDS.get(feature, ("lower", "higher"))[int(d > 0)]
        for feature, d in zip(table["feature"], table["cohens_d"], strict=True)
    ]
    unmoved = np.abs(table["cohens_d"]) < SLIGHT * np.minimum(table["effect"], 1)
    return np.where(is_grid, GRID, np.where(unmoved, SPREAD, words))


def _joined(tables: list[Table]) -> Table:
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
