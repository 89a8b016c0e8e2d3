"""Did the shapes change, and how?"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from napari_gestalt.comparison import wording
from napari_gestalt.comparison.classifier import cross_validate
from napari_gestalt.comparison.design import Units, design_of
from napari_gestalt.comparison.differences import shape_differences, size_differences
from napari_gestalt.comparison.inputs import Spacings, read_groups
from napari_gestalt.comparison.page import SHOWN, sections
from napari_gestalt.comparison.pixel_grid import grid_shifts
from napari_gestalt.comparison.result import MOST_SAMPLES, Findings
from napari_gestalt.comparison.terms import Basis
from napari_gestalt.compute import Progress, serial_blas, silent, within
from napari_gestalt.contours.arguments import whole_number
from napari_gestalt.io.files import PathLike
from napari_gestalt.io.page import write_page
from napari_gestalt.tables import Table

FOR_KNOTS = 1200
"""Outlines, shared among the groups, whose values place the knots."""


class Comparison(Findings):
    """How groups of objects differ in shape. Print it for the verdict."""

    @property
    def warnings(self) -> list[str]:
        """What must be known before the result is believed."""
        return wording.cautions(self)

    @property
    def summary(self) -> str:
        """Text with the verdict, the clearest differences, the accuracy and the sizes."""
        return "\n- ".join(wording.summary(self, 3))

    @property
    def table(self) -> Table:
        """The rows of `differences`, and then those of `sizes`."""
        sizes = self.sizes
        blank = np.full(len(sizes.get("law", ())), np.nan)
        both = ((name, (one, sizes.get(name, blank))) for name, one in self.differences.items())
        return {name: np.concatenate(parts) for name, parts in both} if sizes else self.differences

    def write_page(
        self, path: PathLike, *, samples: int = SHOWN, progress: Progress = silent
    ) -> None:
        """Save the report as one HTML page, with `samples` shapes from each group's prior.

        Inventing those takes a few seconds for each group, unless `samples` is 0.
        """
        samples = whole_number(samples, "The number of samples", 0, MOST_SAMPLES)
        title = f"The shapes of {', '.join(self.names[:-1])} and {self.names[-1]}"
        write_page(path, title, sections(self, samples, progress))

    def __repr__(self) -> str:
        return "\n".join([self.summary, *(f"Note: {one}" for one in self.warnings)])


def compare(
    groups: Mapping[str, Any],
    *,
    units: Units = None,
    spacing: Spacings = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Comparison:
    """Test whether groups of objects differ in shape, say how, and learn to tell them apart.

    Objects cut by the border and specks are left out. Size is tested apart from shape. An
    object in 3D counts once, by its largest slice.

    Parameters
    ----------
    groups
        Under each name: a list of outlines, a label image, a file or a folder; or a list of
        those, one for each image.
    units
        What was sampled independently, such as wells, and so is shuffled and held out whole. For
        each group's name, a unit for each of its images or outlines; or one such list for all the
        groups in order. By default it is `"images"` where a group has several, else the frames of
        stacks, and else `"objects"`.
    spacing
        A pixel's size, or its height and width, in micrometres: for all, or by group. By default
        it comes from the files.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> angles = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    >>> circle = np.column_stack([np.cos(angles), np.sin(angles)])
    >>> def ellipses(ratio):
    ...     return [circle * (1, ratio + rng.random() / 4) for _ in range(30)]
    >>> found = compare({"round": ellipses(1), "long": ellipses(2)})
    >>> found.p_value, found.accuracy, found.classify([circle * (21, 10)])
    (0.001, 1.0, ['long'])
    """
    seed = whole_number(seed, "The seed", 0)
    rng = np.random.default_rng(seed)
    design = design_of(read_groups(groups, spacing, within(progress, 0, 0.2)), units)
    objects = design.objects
    with serial_blas():
        some = np.concatenate(design.some(FOR_KNOTS // len(design.names), rng))
        basis = Basis.of(design.rings(some))
        rows, levels = basis.measure(objects.rings, within(progress, 0.2, 0.5))
        shifts = grid_shifts(design, basis, rows, rng, within(progress, 0.5, 0.6))
        report = within(progress, 0.6, 0.7)
        shape = shape_differences(design, basis, rows, levels, shifts, rng, report)
        report = within(progress, 0.7, 1)
        classifier, held_out = cross_validate(design, rows, basis.widths, shifts, rng, report)
        known = np.isfinite(objects.pixel_areas)
        areas = objects.pixels * (objects.pixel_areas if known.all() else 1)
        size = size_differences(design, areas, rng) if known.all() or not known.any() else None
    unit = "µm²" if known.all() else "pixels"
    return Comparison(design, basis, classifier, held_out, shape, size, areas, unit, seed)
