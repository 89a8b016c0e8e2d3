"""The objects that are compared, and the groups and units that they belong to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from napari_gestalt.arrays import Indices, Mask, Reals
from napari_gestalt.contours import Outline, Points, signed_area
from napari_gestalt.io import OutlineSet
from napari_gestalt.tables import Table


@dataclass(frozen=True, eq=False)
class Objects:
    """The objects of some images, in one list.

    Attributes
    ----------
    rings
        Each one's outer ring, stretched so that its pixels are square.
    pixels
        Its area in pixels.
    pixel_areas
        The area of one of its pixels in square micrometres, or NaN.
    table
        Its `file`, `frame`, `label`, and whether it is `cut`.
    images
        The place of its image among those given.
    """

    rings: list[Points]
    pixels: Reals
    pixel_areas: Reals
    table: Table
    images: Indices

    @classmethod
    def of(cls, images: Sequence[OutlineSet]) -> "Objects":
        """All the outlines of the images, in order."""
        outlines = [outline for image in images for outline in image.outlines]
        places = np.repeat(np.arange(len(images)), [len(image.outlines) for image in images])
        sides = np.reshape([image.spacing or (np.nan, np.nan) for image in images], (-1, 2))
        areas = sides.prod(axis=1)
        stretch = np.nan_to_num(sides / np.sqrt(areas)[:, None], nan=1)
        table: Table = {
            "file": np.array([image.file for image in images], str)[places],
            "frame": np.array([outline.frame for outline in outlines], int),
            "label": np.array([outline.label for outline in outlines], np.int64),
            "cut": np.array([_is_cut(o, one.shape) for one in images for o in one.outlines], bool),
        }
        rings = [one.points * by for one, by in zip(outlines, stretch[places], strict=True)]
        return cls(rings, np.array([*map(_area, outlines)], float), areas[places], table, places)

    def __getitem__(self, chosen: Mask | Indices) -> "Objects":
        rings = [self.rings[i] for i in np.arange(len(self.rings))[chosen].tolist()]
        table = {name: column[chosen] for name, column in self.table.items()}
        known = self.pixels[chosen], self.pixel_areas[chosen], table, self.images[chosen]
        return Objects(rings, *known)


def _is_cut(outline: Outline, shape: tuple[int, ...] | None) -> bool:
    """Many programs leave an image's outermost pixels empty, so a cut may lie one pixel inside.

    An object that reaches opposite sides like that is whole, in a crop with a margin.
    """
    if outline.cut or shape is None:
        return outline.cut
    low = outline.points.min(axis=0) < 1
    high = outline.points.max(axis=0) > np.subtract(shape[-2:], 2)
    return bool((low | high).any() and not (low & high).any())


def _area(outline: Outline) -> float:
    outer, holes = (outline.points, *outline.pieces), outline.holes
    return sum(abs(signed_area(r)) for r in outer) - sum(abs(signed_area(r)) for r in holes)


@dataclass(frozen=True, eq=False)
class Design:
    """An experiment: which objects are in which group, and which were sampled together.

    Attributes
    ----------
    names
        The groups.
    objects
        Those that are compared.
    groups, units
        Each object's group and unit, numbered from 0. No unit is in two groups.
    unit_names
        What each unit is called.
    unit
        What a unit is: "object", "frame", "image", or "unit" where the user named them.
    cut, specks
        How many objects were left out of each group, for either reason.
    """

    names: tuple[str, ...]
    objects: Objects
    groups: Indices
    units: Indices
    unit_names: list[str]
    unit: str
    cut: Indices
    specks: Indices

    @property
    def counts(self) -> Indices:
        """The number of objects in each group."""
        return np.bincount(self.groups)

    @property
    def unit_groups(self) -> Indices:
        """The group of each unit."""
        return self.groups[np.unique(self.units, return_index=True)[1]]

    @property
    def unit_counts(self) -> Indices:
        """The number of units in each group."""
        return np.bincount(self.unit_groups)

    def some(self, most: int, rng: np.random.Generator) -> list[Indices]:
        """Up to `most` random objects of each group."""
        members = (np.flatnonzero(self.groups == group) for group in range(len(self.names)))
        return [rng.permutation(each)[:most] for each in members]

    def rings(self, chosen: Indices) -> list[Points]:
        """The rings of some objects."""
        return [self.objects.rings[i] for i in chosen.tolist()]


def pairs(count: int) -> list[tuple[int, int]]:
    """Every two of `count` groups, the earlier one first."""
    return [(first, second) for first in range(count) for second in range(first + 1, count)]
