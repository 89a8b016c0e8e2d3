"""Between a layer's axes and an `Image`'s: their names, and the size of a step along each."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from napari.layers import Layer
from napari.utils.transforms import CompositeAffine

from napari_gestalt.arrays import Reals
from napari_gestalt.image import Image, as_image
from napari_gestalt.image.axes import Frames
from napari_gestalt.image.units import Ruler, spacing_of

Placement = Mapping[str, Any]
"""A layer's transforms, units and axis labels, under the names of its arguments."""


def own_transform(place: Placement) -> Reals:
    """The homogeneous matrix of a layer's scale, shift, rotation and shear."""
    parts = {name: place[name] for name in ("scale", "translate", "rotate", "shear")}
    return np.asarray(CompositeAffine(**parts).affine_matrix)


def frames_of(names: Sequence[str], sizes: Sequence[int]) -> Frames:
    """Leading axes by the letters that images use. Any name but one `t` and one `z` is Q."""
    names = [name.upper() for name in names[: len(sizes)]]
    letters = (name if name in ("T", "Z") and names.count(name) == 1 else "Q" for name in names)
    return tuple(zip(letters, map(int, sizes), strict=True))


def frames_of_layer(layer: Layer) -> Frames:
    """The leading axes of an Image or Labels layer."""
    return frames_of(layer.axis_labels, layer.level_shapes[0][: layer.ndim - 2])


def rulers_of(place: Placement, axes: Mapping[str, int]) -> dict[str, Ruler]:
    """For each letter, the step along that axis of the layer, after all its transforms."""
    matrix = place["affine"] @ own_transform(place)
    steps = np.linalg.norm(matrix[:-1, :-1], axis=0)
    rulers = {
        letter: Ruler.of(steps[axis], place["units"][axis], matrix[:-1, -1][axis])
        for letter, axis in axes.items()
    }
    return {letter: ruler for letter, ruler in rulers.items() if ruler.unit and letter != "Q"}


def layer_image(values: Any, place: Placement, axes: Sequence[int]) -> Image:
    """An image from values along these axes of a layer. The last two are its planes.

    A further last axis of the values is RGB(A).
    """
    frames = frames_of([place["axis_labels"][axis] for axis in axes], values.shape[: len(axes) - 2])
    letters = "".join(letter for letter, _ in frames) + "YX"
    rulers = rulers_of(place, dict(zip(letters, axes, strict=True)))
    image = as_image(values, axes=letters + "S" * (values.ndim - len(axes)))
    return replace(image, spacing=spacing_of(rulers), rulers=rulers)


def placement_for(axes: str, rulers: Sequence[Ruler]) -> dict[str, Any]:
    """The arguments of a layer with these axes. Lengths are in micrometres, and time in frames."""
    return {
        "axis_labels": [
            str(index - len(axes)) if axis == "Q" else axis.lower()
            for index, axis in enumerate(axes)
        ],
        "scale": [ruler.micrometres or 1 for ruler in rulers],
        "translate": [ruler.start * ruler.micrometres / ruler.step for ruler in rulers],
        "units": ["um" if ruler.micrometres else "pixel" for ruler in rulers],
    }
