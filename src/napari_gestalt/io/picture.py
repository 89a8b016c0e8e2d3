"""An image as its file holds it, and as the readers return it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from napari_gestalt.contours.labels import has_channels_last
from napari_gestalt.errors import InputError
from napari_gestalt.io.units import Ruler, Spacing, spacing_of

Frames = tuple[tuple[str, int], ...]
"""The axes that make up a stack's frames, slowest first, such as (("T", 5), ("Z", 3))."""


@dataclass(frozen=True, eq=False)
class Stored:
    """An image in its file's own order.

    Attributes
    ----------
    axes
        A letter for each: Y and X, S for colour, C for channels, Q for unknown, the rest frames.
    rulers
        The calibration of those that have one.
    channels
        Their names, where the file gives them.
    is_labels
        Whether the file says that it holds labels.
    coarser
        Opens the further levels of a pyramid, finest first, as dask arrays with the same axes.
    """

    pixels: Any
    axes: str
    rulers: Mapping[str, Ruler] = field(default_factory=dict)
    channels: tuple[str, ...] = ()
    is_labels: bool = False
    coarser: Callable[[], list[Any]] = list

    @property
    def spacing(self) -> Spacing | None:
        """A pixel's height and width in micrometres, or None."""
        return spacing_of(self.rulers)


@dataclass(frozen=True, eq=False)
class Picture:
    """Pixels, with what their file says about them.

    Attributes
    ----------
    pixels
        (H, W) or (frames, H, W), with a last axis more for colour. NumPy, or dask if large.
    spacing
        A pixel's height and width in micrometres, or None.
    rulers
        The file's calibration of each axis, so that what is written lies on what was read.
    """

    pixels: Any
    spacing: Spacing | None = None
    frames: Frames = ()
    rulers: Mapping[str, Ruler] = field(default_factory=dict)

    @property
    def shape(self) -> tuple[int, ...]:
        """(H, W) or (frames, H, W): the shape of its labels."""
        return tuple(self.pixels.shape[: 3 if self.frames else 2])

    def ruler(self, axis: str) -> Ruler:
        """The file's own, unless `spacing` says otherwise."""
        if axis not in "YX" or self.spacing == spacing_of(self.rulers):
            return self.rulers.get(axis, Ruler())
        return Ruler.of(self.spacing["YX".index(axis)], "um") if self.spacing else Ruler()


def unnamed_frames(shape: tuple[int, ...]) -> Frames:
    """The frames of a bare array of planes."""
    return tuple(("Q", size) for size in shape[:-2])


def arrange(stored: Stored, channel: int | None) -> Picture:
    """Keep one channel, and put the frames first and colour last."""
    pixels, axes = stored.pixels, stored.axes
    if "Y" not in axes or "X" not in axes or len(axes) != pixels.ndim:
        raise InputError(f"an array of shape {pixels.shape} is not an image.")
    if axes.endswith("QYX") and has_channels_last(pixels.shape):
        axes = axes[:-3] + "YXC"
    keep = [size != 1 or axis in "YX" for axis, size in zip(axes, pixels.shape, strict=True)]
    pixels = pixels[tuple(slice(None) if kept else 0 for kept in keep)]
    axes = "".join(axis for axis, kept in zip(axes, keep, strict=True) if kept)
    if "S" in axes and pixels.shape[axes.index("S")] not in (3, 4):
        axes = axes.replace("S", "C")
    if channel is not None:
        index = next((axes.rindex(axis) for axis in "CSQ" if axis in axes), None)
        count = 1 if index is None else pixels.shape[index]
        if not 0 <= channel < count:
            raise InputError(f"there is no channel {channel}; it has {count}, counted from 0.")
        if index is not None:
            pixels = pixels[(slice(None),) * index + (channel,)]
            axes = axes[:index] + axes[index + 1 :]
    if "C" in axes:
        count = pixels.shape[axes.index("C")]
        raise InputError(f"it has {count} channels. Choose one, from 0 to {count - 1} (--channel).")
    plane = [axes.index(axis) for axis in "YXS" if axis in axes]
    others = [index for index in range(len(axes)) if index not in plane]
    frames = tuple((axes[index], int(pixels.shape[index])) for index in others)
    pixels = pixels.transpose(others + plane)
    if len(others) > 1:
        pixels = pixels.reshape(-1, *pixels.shape[len(others) :])
    return Picture(pixels, stored.spacing, frames, stored.rulers)
