"""Opening an input as the options say: its channel, its axes and its pixel size."""

from dataclasses import replace
from typing import Any

from napari_gestalt.cli.batch import Batch
from napari_gestalt.cli.inputs import Input
from napari_gestalt.cli.pairing import Partners
from napari_gestalt.contours import to_window
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image, as_image
from napari_gestalt.io import read_image, read_labels
from napari_gestalt.io.images import about_slices
from napari_gestalt.wording import counted
from napari_gestalt.workflows.rasterise import extent, fitted, grid_of, painted, with_calibration


def open_image(given: Input, batch: Batch) -> Image:
    """An image, or the chosen channel of it."""
    options = batch.options
    image = read_image(
        given.path,
        options.channel,
        scene=given.scene,
        axes=options.axes,
        spacing=options.voxel_size,
    )
    return _noted(image, given, batch)


def open_channels(given: Input, batch: Batch) -> Image:
    """An image with all its channels, which must include those that `learn --channel` lists."""
    chosen = batch.options.channel or ()
    image = _with_channels(given, bool(chosen), batch.options.axes, None)
    notes = [note for channel in chosen for note in as_image(image, channel).notes]
    return _noted(replace(image, notes=(*dict.fromkeys([*image.notes, *notes]),)), given, batch)


def open_all_channels(given: Input, batch: Batch) -> Image:
    """An image to measure in, whichever channel is segmented."""
    options = batch.options
    chosen = getattr(options, "channel", None) is not None
    return _with_channels(given, chosen, options.axes, options.voxel_size)


def _with_channels(given: Input, chosen: bool, axes: str | None, spacing: Any) -> Image:
    """That a channel is `chosen` says that unnamed planes are channels."""
    image = read_image(given.path, scene=given.scene, axes=axes, spacing=spacing)
    if not chosen or "Q" not in image.axes or "C" in image.axes:
        return image
    axes = "C".join(image.source_axes.rsplit("Q", 1))
    return read_image(given.path, scene=given.scene, axes=axes, spacing=spacing)


def open_labels(given: Input, batch: Batch, lazily: bool = False) -> Image:
    """A label image or a mask. Where the command has images too, --axes is about those."""
    options = batch.options
    axes, spacing = options.axes, options.voxel_size
    if options.images:
        axes, spacing = None, options.pixel_size
    labels = read_labels(given.path, scene=given.scene, axes=axes, spacing=spacing, lazily=lazily)
    return _noted(labels, given, batch, slices=not options.images)


def open_seeds(given: Input, image: Image) -> Any:
    """Nuclei on an image, as labels that may be lazy or as outlines."""
    if given.outline_set is None:
        return read_labels(given.path, scene=given.scene, lazily=True)
    outline_set = fitted(given.outline_set, image, None)
    return painted(outline_set) if image.has_volumes else outline_set.outlines


def _noted(image: Image, given: Input, batch: Batch, slices: bool = True) -> Image:
    """Tell the image's notes. That on its `slices` is for commands that could take a volume."""
    options = batch.options
    slices &= not getattr(options, "planes", options.command != "learn")
    for note in image.notes:
        if slices or note not in about_slices(image):
            batch.note(f"{given}: {note}")
    return image


def open_objects(
    given: Input, images: Partners, batch: Batch, lazily: bool = False
) -> tuple[Any, Image, Image | None]:
    """What `split` and `audit` take, in which outlines stay whole; its grid; and its image."""
    partner = images.of(given)
    image = open_image(partner, batch) if partner else None
    objects: Any
    if given.outline_set is None:
        objects = grid = open_labels(given, batch, lazily)
    else:
        outline_set = fitted(given.outline_set, image, batch.options.shape)
        shape = extent(outline_set)
        outline_set = fitted(outline_set, None, shape)
        if tiny := sum(not to_window(outline)[0].any() for outline in outline_set.outlines):
            batch.note(f"{given}: left out {counted(tiny, 'outline')} too small to hold a pixel.")
        grid = grid_of(outline_set, batch.options.pixel_size)
        # Frames that lie on one plane are a stack of masks.
        objects = painted(outline_set) if image and image.shape != shape else outline_set.outlines
    check_shapes(grid.shape, image, partner)
    return objects, with_calibration(grid, image), image


def check_shapes(shape: tuple[int, ...], other: Image | None, partner: Input | None) -> None:
    """Labels need their image's planes; a stack of them may lie on one plane, as overlaps."""
    if other and other.shape not in (shape, shape[-2:]):
        raise InputError(f"its shape is {shape}, but {partner} has {other.shape}.")
