"""The one type that carries an image from every reader, layer and array to every workflow."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Floats, Indices
from napari_gestalt.errors import InputError
from napari_gestalt.image.axes import Frames, has_channels_last
from napari_gestalt.image.limits import MAX_PLANE_PIXELS, as_numbers, check_size
from napari_gestalt.image.no_data import without_voids
from napari_gestalt.image.units import Ruler, Spacing, spacing_of
from napari_gestalt.image.values import as_float32, luminance, on_backdrop

Fill = Callable[[NDArray[Any]], NDArray[Any]]
"""Replaces what holds no data in a plane."""


@dataclass(frozen=True, eq=False, repr=False)
class Image:
    """Pixels with named axes and their calibration. `as_image` and `read_image` make one.

    `dataclasses.replace(image, pixels=labels)` gives labels the image's frames and calibration.
    A stack of them that is put on a single plane is unnamed: it holds objects that overlap.

    Attributes
    ----------
    pixels
        (H, W) or (frames, H, W), with a last axis more for several channels. NumPy or dask.
    spacing
        A pixel's height and width in micrometres, or None.
    frames
        The axes that the first axis of a stack counts through, slowest first.
    rulers
        The calibration of each axis that has one, in its file's own unit.
    channels
        A name for each channel: "0", "1" and so on unless the file has others. Alpha is none.
    colour
        Whether the channels are red, green and blue. `pixels` may then end in alpha.
    valid
        Which pixels hold data, as a mask of the image's `shape` or of one plane; or None for all.
    notes
        What a user should be told about how it was read.
    is_labels
        Whether it is known to hold labels.
    source_axes
        The axes in the order of the file or array that it came from.
    coarser
        Opens the further levels of a pyramid, finest first, each laid out as `pixels` is.
    """

    pixels: Any
    spacing: Spacing | None = None
    frames: Frames = ()
    rulers: Mapping[str, Ruler] = field(default_factory=dict)
    channels: tuple[str, ...] = ("0",)
    colour: bool = False
    valid: Any = None
    notes: tuple[str, ...] = ()
    is_labels: bool = False
    source_axes: str = ""
    coarser: Callable[[], list[Any]] = list

    def __post_init__(self) -> None:
        """Drop the channels and frames that `pixels` no longer have after a `replace`."""
        shape, count = tuple(self.pixels.shape), math.prod(size for _, size in self.frames)
        leading = tuple(size for _, size in self.frames)
        if len(leading) > 1 and shape[:-2] == leading:  # as the labels of several volumes are
            vars(self).update(pixels=self.pixels.reshape(shape := (count, *shape[-2:])))
        if len(self.channels) > 1:
            stacked = bool(self.frames) and len(shape) == 3 and shape[0] == count
            fits = len(shape) > 2 and shape[-1] in (len(self.channels), 4 * self.colour)
            if fits and not stacked:
                shape = shape[:-1]
            else:
                vars(self).update(channels=("0",), colour=False)
        if shape[:-2] != (count,) * bool(self.frames) or len(shape) < 2:
            if len(shape) not in (2, 3) or has_channels_last(shape):
                raise InputError(
                    f"Pixels of shape {self.pixels.shape} do not fit the axes {self.axes}. "
                    "Make an image of them with `as_image`."
                )
            name = self.frames[0][0] if len(self.frames) == 1 else "Q"
            vars(self).update(frames=tuple((name, size) for size in shape[:-2]))
        if sorted(self.source_axes) != sorted(self.axes):
            vars(self).update(source_axes=self.axes)

    def __getstate__(self) -> dict[str, Any]:
        """A pyramid's further levels are for viewers, and stay behind when it is pickled."""
        return vars(self) | {"coarser": list}

    def __repr__(self) -> str:
        sizes = ", ".join(
            f"{axis}={size}" for axis, size in zip(self.axes, self.sizes, strict=True)
        )
        return f"Image({sizes}, {self.pixels.dtype}, spacing={self.spacing})"

    @property
    def axes(self) -> str:
        """The frames' letters (T, Z, or Q if unnamed), then YX, then C if there are channels."""
        return "".join(axis for axis, _ in self.frames) + "YX" + "C" * (len(self.channels) > 1)

    @property
    def sizes(self) -> tuple[int, ...]:
        """The length of each of `axes`. `pixels.reshape(sizes)` has an axis for each."""
        return (*(size for _, size in self.frames), *self.pixels.shape[bool(self.frames) :])

    @property
    def shape(self) -> tuple[int, ...]:
        """(H, W) or (frames, H, W): the shape of its labels."""
        return tuple(map(int, self.pixels.shape[: 3 if self.frames else 2]))

    @property
    def slice_spacing(self) -> float | None:
        """The distance between slices in micrometres, if there is a calibrated Z axis."""
        return (self.ruler("Z").micrometres or None) if "Z" in self.axes else None

    @property
    def has_volumes(self) -> bool:
        """Whether its slices make up volumes: Z is calibrated, or the user has named it."""
        return dict(self.frames).get("Z", 1) > 1 and not self.ruler("Z").implied

    @property
    def volumes(self) -> Indices:
        """The frames of each volume, as (volumes, slices). There must be a Z axis."""
        order = np.arange(self.shape[0]).reshape(self.sizes[: len(self.frames)])
        return np.moveaxis(order, self.axes.index("Z"), -1).reshape(-1, dict(self.frames)["Z"])

    def as_planes(self) -> "Image":
        """The same image, with any slices taken for planes of their own."""
        return replace(self, rulers={**self.rulers, "Z": self.ruler("Z")._replace(implied=True)})

    def volume(self, index: int) -> "Image":
        """The slices of one of its `volumes`, still unread if they are lazy."""
        frames = self.volumes[index]
        own = slice(frames[0], frames[-1] + 1, frames[1] - frames[0])
        valid = self.valid[own] if np.ndim(self.valid) == 3 else self.valid
        slices = (("Z", len(frames)),)
        return replace(self, pixels=self.pixels[own], frames=slices, valid=valid, coarser=list)

    @property
    def frame_interval(self) -> float | None:
        """The time between frames in seconds, if there is a calibrated T axis."""
        return (self.ruler("T").seconds or None) if "T" in self.axes else None

    def ruler(self, axis: str) -> Ruler:
        """An axis's calibration: the file's own, unless `spacing` says otherwise."""
        if axis not in "YX" or self.spacing == spacing_of(self.rulers):
            return self.rulers.get(axis, Ruler())
        return Ruler.of(self.spacing["YX".index(axis)], "um") if self.spacing else Ruler()

    def frame(self, index: int) -> "Image":
        """One plane of a stack, still unread if it is lazy. A plane is its own frame 0."""
        if not 0 <= index < (count := math.prod(self.shape[:-2])):
            raise InputError(f"There is no frame {index}; the image has {count}, counted from 0.")
        if not self.frames:
            return self
        valid = self.valid[index] if np.ndim(self.valid) == 3 else self.valid
        return replace(self, pixels=self.pixels[index], frames=(), valid=valid, coarser=list)

    def plane(self, frame: int = 0) -> Floats:
        """One frame as finite (C, H, W) float32, with no-data levelled in each channel.

        Transparency becomes a backdrop that contrasts with the rest.
        """
        values = self.frame(frame)._read()
        if self.colour:
            colours = as_float32(values)
            planes = on_backdrop(np.moveaxis(colours[..., :3], -1, 0), colours)
            return as_float32(np.stack([without_voids(plane) for plane in planes]))
        planes = np.moveaxis(np.atleast_3d(values), -1, 0)
        return np.stack([as_float32(without_voids(plane)) for plane in planes])

    def grey(self, frame: int = 0, *, fill: Fill = without_voids) -> Floats:
        """One frame as finite (H, W) float32: its one channel, or the luminance of its colours.

        The result may share memory with `pixels`.
        """
        self.check_grey()
        values = self.frame(frame)._read()
        if self.colour:
            colours = as_float32(values)
            values = on_backdrop(luminance(colours), colours)
        # Filling comes before the cast, in which a huge no-data value would use up all the digits.
        return as_float32(fill(values))

    def greys(self, *, fill: Fill = without_voids) -> Floats:
        """The `grey` of every frame, in an array of the image's `shape`."""
        if not self.frames:
            return self.grey(fill=fill)
        self.check_plane()
        check_size(self.shape, "An image")
        planes = np.empty(self.shape, np.float32)
        read = replace(self, pixels=np.asarray(self.pixels))
        for index in range(len(planes)):
            planes[index] = read.grey(index, fill=fill)
        return planes

    def check_grey(self) -> None:
        """Refuse an image of several channels, which has no one grey."""
        if (count := len(self.channels)) > 1 and not self.colour:
            raise InputError(
                f"The image has {count} channels. Choose one channel, from 0 to {count - 1} "
                "(--channel)."
            )

    def check_plane(self) -> None:
        """Refuse planes that are too large to work on in one piece."""
        height, width = self.shape[-2:]
        if height * width > MAX_PLANE_PIXELS:
            raise InputError(
                f"A plane of {height:,} x {width:,} pixels is over the limit of "
                f"{MAX_PLANE_PIXELS:,} in one piece. Crop it, or use `segment_large`."
            )

    def masked(self) -> Any:
        """`pixels`, with NaN wherever they are not `valid`. They stay lazy if they are."""
        if self.valid is None:
            return self.pixels
        valid = self.valid[..., None] if len(self.channels) > 1 else self.valid
        return np.where(valid, self.pixels, np.float32(np.nan))

    def _read(self) -> NDArray[Any]:
        self.check_plane()
        return as_numbers(self.masked(), "An image")
