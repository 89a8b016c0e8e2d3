"""From each group's images to an experiment: which objects count, and what is shuffled."""

from collections.abc import Hashable, Iterable, Mapping, Sequence

import numpy as np

from napari_gestalt.arrays import Indices, Mask
from napari_gestalt.comparison.objects import Design, Objects
from napari_gestalt.contours.arguments import as_list
from napari_gestalt.errors import InputError
from napari_gestalt.io import OutlineSet
from napari_gestalt.prior.examples import SPECK

Units = str | Mapping[str, Iterable[Hashable]] | Iterable[Hashable] | None

MOST_GROUPS = 16
"""Every pair of groups is compared, so the work grows with the square of their number."""
FEWEST_OBJECTS = 3
"""With fewer, holding one out leaves nothing to learn a group's spread from."""
SHAPELESS = 25
"""In pixels. A speck under this area shows only the pixel grid."""


def check_group_count(count: int) -> None:
    """Refuse too few groups, or so many that they are likely single images."""
    if not 2 <= count <= MOST_GROUPS:
        raise InputError(
            f"Give 2 to {MOST_GROUPS} groups, not {count:,}. A group holds all the images of one "
            "condition."
        )


def design_of(groups: Mapping[str, Sequence[OutlineSet]], units: Units) -> Design:
    """Leave out cut objects and specks, and give each other object its unit."""
    names = tuple(groups)
    objects = Objects.of([image for images in groups.values() for image in images])
    sizes = [len(images) for images in groups.values()]
    group = np.repeat(np.arange(len(names)), sizes)[objects.images]
    cut = objects.table["cut"]
    specks = ~cut & _specks(objects, group)
    kept = ~cut & ~specks
    counts, cuts, tiny = (np.bincount(group[m], minlength=len(names)) for m in (kept, cut, specks))
    for name, count, lost in zip(names, counts, cuts + tiny, strict=True):
        if count < FEWEST_OBJECTS:
            others = f", beside {lost:,} that are cut by the border or are specks" * bool(lost)
            raise InputError(
                f"A group needs at least {FEWEST_OBJECTS} whole objects, but {name!r} has "
                f"{count}{others}."
            )
    if units is None or isinstance(units, str):
        unit = _kind_of_unit(units, groups, objects[kept], group[kept])
        keys = {"object": np.arange(len(group)), "frame": objects.table["frame"]}
        called = keys.get(unit, objects.images).astype(str)
    else:
        unit, called = "unit", np.array(_named_units(units, groups), str)
    _, key = np.unique(called[kept], return_inverse=True)
    _, first, numbers = np.unique(
        group[kept] * len(key) + key, return_index=True, return_inverse=True
    )
    shown = (objects.table["file"] if unit == "image" else called)[kept][first].tolist()
    return Design(names, objects[kept], group[kept], numbers, shown, unit, cuts, tiny)


def _specks(objects: Objects, group: Indices) -> Mask:
    specks = objects.pixels <= 0
    for number in np.unique(group):
        own = objects.pixels[group == number]
        specks[group == number] |= own < min(SHAPELESS, SPECK * np.quantile(own, 0.75))
    return specks


def _kind_of_unit(
    asked: str | None, groups: Mapping[str, Sequence[OutlineSet]], objects: Objects, group: Indices
) -> str:
    """Images where any group has several; else the frames of stacks; else the objects."""
    if asked not in (None, "images", "objects"):
        raise InputError(
            f"units must be 'images', 'objects' or a name for each image or outline, not {asked!r}."
        )
    if asked:
        return asked.removesuffix("s")
    if len(np.unique(objects.images)) > len(groups):
        return "image"
    stacks = all(image.frames for images in groups.values() for image in images)
    frames = (np.ptp(objects.table["frame"][group == number]) for number in range(len(groups)))
    return "frame" if stacks and all(frames) else "object"


def _named_units(
    units: Mapping[str, Iterable[Hashable]] | Iterable[Hashable],
    groups: Mapping[str, Sequence[OutlineSet]],
) -> list[str]:
    """The name of each outline's unit."""
    if not isinstance(units, Mapping):
        return _per_outline(units, [one for images in groups.values() for one in images], "")
    named = {str(name): given for name, given in units.items()}
    if named.keys() != groups.keys():
        raise InputError(f"units must name the groups {list(groups)}, not {list(named)}.")
    each = (_per_outline(named[name], images, f" of {name!r}") for name, images in groups.items())
    return [unit for some in each for unit in some]


def _per_outline(units: Iterable[Hashable], images: Sequence[OutlineSet], whose: str) -> list[str]:
    names = [units] if isinstance(units, str) else [*map(str, as_list(units, f"The units{whose}"))]
    counts = [len(image.outlines) for image in images]
    if len(names) == len(images):
        return [name for name, count in zip(names, counts, strict=True) for _ in range(count)]
    if len(names) != sum(counts):
        raise InputError(
            f"The units{whose} must have a name for each image ({len(images):,}) or for each "
            f"outline ({sum(counts):,}), but have {len(names):,}."
        )
    return names
