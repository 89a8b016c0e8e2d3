"""PNG and JPEG."""

import threading
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from PIL import ImageSequence

from napari_gestalt.errors import InputError
from napari_gestalt.image import Image
from napari_gestalt.image.limits import check_size
from napari_gestalt.image.units import MICROMETRES, PRINTER_PIXEL, Ruler
from napari_gestalt.io.stored import stored_image

FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP")
"""What may hide behind a wrong suffix. Some of Pillow's other readers start outside programs."""

INCH = MICROMETRES["inch"]

_opening = threading.Lock()  # The filters of warnings are shared by all threads.


def scenes(path: Path) -> list[str]:
    """These formats hold one image."""
    return [""]


def read(path: Path, labels: bool, scene: int | None) -> Image:
    """A palette gives labels its indices, and images its colours."""
    try:
        large = PIL.Image.DecompressionBombWarning
        with _opening, warnings.catch_warnings(action="ignore", category=large):
            image = PIL.Image.open(path, formats=FORMATS)
    except PIL.Image.DecompressionBombError as error:
        raise InputError(
            f"it is over the limit of {2 * (PIL.Image.MAX_IMAGE_PIXELS or 0):,} pixels for PNG and "
            "JPEG. Save it as TIFF or Zarr."
        ) from error
    except PIL.Image.UnidentifiedImageError as error:
        raise ValueError("it does not start like one") from error
    with image:
        frames = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
        check_size((frames, image.height, image.width), "An image")
        if frames > 1:
            pixels = np.stack([_plane(frame, labels) for frame in ImageSequence.Iterator(image)])
        elif image.format == "PNG" and image.mode in ("RGB", "RGBA") and _is_deep(path):
            import imagecodecs

            pixels = imagecodecs.png_decode(path.read_bytes())
        else:
            pixels = _plane(image, labels)
    axes = "TYXS" if frames > 1 else "YXS"
    return stored_image(pixels, axes[: pixels.ndim], _rulers(image))


def _rulers(image: PIL.Image.Image) -> dict[str, Ruler]:
    """PNG counts whole pixels per metre, which keeps about six digits of a pixel's size."""
    dots = image.info.get("dpi", ()) if image.format == "PNG" else ()
    if not dots or min(dots) <= INCH / PRINTER_PIXEL:
        return {}
    return {axis: Ruler.of(f"{INCH / n:.6g}", "um") for axis, n in zip("XY", dots, strict=True)}


def _is_deep(path: Path) -> bool:
    """Whether a PNG has 16-bit colour, of which Pillow would keep the upper half."""
    with path.open("rb") as file:
        return file.read(26)[24:] in (b"\x10\x02", b"\x10\x06")


def _plane(image: PIL.Image.Image, labels: bool) -> Any:
    if image.mode in ("1", "L", "F") or image.mode[0] == "I" or (labels and image.mode == "P"):
        return np.asarray(image)
    return np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))


def write(path: Path, image: Image) -> None:
    """Save one plane of 8 or 16 bits, or of 8-bit colour."""
    kinds = "B" if image.colour else "BH" if len(image.channels) == 1 else ""
    if image.frames or image.pixels.dtype.char not in kinds:
        raise InputError(
            "PNG holds one plane, of whole numbers up to 65,535 or of 8-bit colour. "
            "Write a .tif file."
        )
    dots = [INCH / side for side in reversed(image.spacing or ()) if side > 1e6 / 2**31]
    options = {"dpi": dots} if len(dots) == 2 else {}
    PIL.Image.fromarray(np.asarray(image.pixels)).save(path, "PNG", compress_level=1, **options)
