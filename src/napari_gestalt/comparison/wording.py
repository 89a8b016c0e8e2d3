"""A comparison in plain sentences, with what must be known before believing it."""

import numpy as np

from napari_gestalt.arrays import Indices
from napari_gestalt.comparison.differences import ALPHA, GRID, SHUFFLES
from napari_gestalt.comparison.objects import Design
from napari_gestalt.comparison.result import Findings
from napari_gestalt.tables import Table

FEW_OBJECTS = 20
"""With fewer in a group, its effects and its accuracy are mostly chance."""
MANY_CUT = 0.25
"""Where this share of a group is cut, the rest lean towards the small and compact."""
EVIDENT_EFFECT = 0.3
"""In deviations. Below this, what the pixel grid may have caused is not worth a word."""
SAME_PIXELS = 1.1
"""Pixel areas within this ratio count as one magnification."""


def p_text(p: float) -> str:
    """A p to two digits."""
    return f"{p:.2g}"


def shuffled_text(design: Design) -> str:
    """What the test shuffled, such as "4 + 5 images"."""
    return f"{' + '.join(f'{count:,}' for count in design.unit_counts)} {design.unit}s"


def verdict(found: Findings) -> str:
    """Whether the shapes differ."""
    p, least, design = p_text(found.p_value), p_text(found.smallest_p), found.design
    shuffled = shuffled_text(design)
    if found.smallest_p >= ALPHA:
        return (
            f"Too few {design.unit}s to tell whether the shapes differ: p = {p}, and the smallest "
            f"that {shuffled} allow is {least}."
        )
    limit = f"{SHUFFLES} shuffles" if found.smallest_p == 1 / (SHUFFLES + 1) else "so few"
    test = f"p = {p}, shuffling {shuffled}; the smallest that {limit} allow is {least}"
    if found.p_value >= ALPHA:
        return f"No difference in shape was found ({test})."
    whose = "The shapes of these objects" if design.unit == "object" else "The shapes"
    return f"{whose} differ ({test})."


def accuracy_text(found: Findings) -> str:
    """How well a single shape can be told."""
    low, high = np.clip(found.accuracy + found.accuracy_error * np.array([-2, 2]), 0, 1)
    return (
        f"A single shape is put in the right group {found.accuracy:.0%} of the time "
        f"({low:.0%} to {high:.0%}), where guessing gives {1 / len(found.names):.0%}."
    )


def size_text(found: Findings) -> str:
    """Whether the sizes differ, and the two groups that are farthest apart."""
    if found.size is None:
        return "Size was not compared, because only some of the images have a pixel size."
    sizes, p = found.sizes, f"p = {p_text(found.size_p_value)}"
    ratios = sizes["level_second"] / sizes["level_first"]
    row = np.abs(np.log(ratios)).argmax()
    ratio = f"{sizes['second'][row]} has {ratios[row]:.2f} times the area of {sizes['first'][row]}"
    if found.area_unit == "pixels":
        ratio += ", if their pixels are the same size"
    if found.smallest_p >= ALPHA:
        return f"In size, {ratio} ({p})."
    lead = "The sizes differ" if found.size_p_value < ALPHA else "No difference in size was found"
    return f"{lead} ({p}): {ratio}."


def leading_rows(table: Table, most: int) -> Indices:
    """The rows that differ, or else any: one for each law, by how far its level has moved."""
    fair = table["change"] != GRID
    differ = fair & (table["p_value"] < ALPHA)
    (rows,) = np.nonzero(differ if differ.any() else fair)
    moved = np.maximum(np.abs(table["cohens_d"]), table["effect"])
    rows = rows[np.argsort(-moved[rows], kind="stable")]
    return rows[np.sort(np.unique(table["law"][rows], return_index=True)[1])][:most]


def row_title(table: Table, row: int) -> str:
    """A row's law, and the stretch of outline over which it is measured."""
    nodes = table["nodes"][row]
    scale = "whole shape" if np.isnan(nodes) else f"1/{nodes:.0f} of the outline"
    return f"{table['law'][row]}, {scale}"


def row_numbers(table: Table, row: int) -> str:
    """A row's effect sizes and its p."""
    effect, d, p = (table[name][row] for name in ("effect", "cohens_d", "p_value"))
    return f"d = {d:+.1f}, effect {effect:.1f}, p = {p_text(p)}"


def change_texts(found: Findings, most: int) -> list[str]:
    """The clearest differences that are not chance."""
    table = found.differences
    return [
        f"{table['second'][row]} against {table['first'][row]}: {table['change'][row]} "
        f"({row_title(table, row)}; {row_numbers(table, row)})"
        for row in leading_rows(table, most)
        if table["p_value"][row] < ALPHA
    ]


def summary(found: Findings, changes: int) -> list[str]:
    """The verdict, some of the clearest differences, the accuracy and the sizes."""
    return [verdict(found), *change_texts(found, changes), accuracy_text(found), size_text(found)]


def cautions(found: Findings) -> list[str]:
    """What could mislead."""
    design, table, said = found.design, found.differences, []

    def named(chosen: np.ndarray) -> str:
        return ", ".join(np.compress(chosen, design.names))

    if design.unit == "object":
        said.append(
            "Each object was taken as independent. Objects of one image or well resemble each "
            "other, so this p compares these objects, and does not show that the conditions "
            "differ. For that, give several images or wells for each group."
        )
    elif design.unit == "frame":
        said.append(
            "Each frame was taken as independent. If the frames show the same objects again, as "
            "in a time series or a z-stack, p and the accuracy are too good."
        )
    if design.unit != "object" and (alone := design.unit_counts == 1).any():
        said.append(
            f"One {design.unit} holds all of {named(alone)}, so it could not be held out whole, "
            "and the accuracy may be too good."
        )
    if found.smallest_p >= ALPHA:
        said.append(f"Four {design.unit}s in each group would allow a p under {ALPHA}.")
    elif (table["smallest_p"] >= ALPHA).any():
        said.append(f"Some pairs of groups have too few {design.unit}s to reach a p under {ALPHA}.")
    if (few := design.counts < FEW_OBJECTS).any():
        said.append(f"With under {FEW_OBJECTS} objects in {named(few)}, the effects are rough.")
    if (lost := design.cut > MANY_CUT * (design.cut + design.counts)).any():
        said.append(
            f"Over {MANY_CUT:.0%} of the objects of {named(lost)} are cut by the border and left "
            "out. Large and long objects are cut most often, so the rest are not typical."
        )
    if ((table["change"] == GRID) & (table["effect"] > EVIDENT_EFFECT)).any():
        said.append(
            "Some groups' objects span fewer pixels than others', which alone changes their fine "
            "detail. Differences that this could explain are not counted, so a real one in fine "
            "detail may be missed."
        )
    pixels = design.objects.pixel_areas
    if found.size and pixels.max() > SAME_PIXELS * pixels.min():
        said.append(
            "The images differ in pixel size. The pixel grid is allowed for, but not what other "
            "optics or another segmentation do to an outline."
        )
    return said
