"""PNG and JPEG."""

import warnings
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageSequence, PngImagePlugin

from napari_gestalt.contours.labels import check_size
from napari_gestalt.errors import InputError
from napari_gestalt.io.picture import Picture, Stored

FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP")
"""What may hide behind a wrong suffix. Some of Pillow's other readers start outside programs."""

warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def read(path: Path, labels: bool) -> Stored:
    """A palette gives labels its indices, and images its colours."""
    try:
        image = Image.open(path, formats=FORMATS)
    except Image.DecompressionBombError as error:
        raise InputError(
            f"it is over the limit of {2 * (Image.MAX_IMAGE_PIXELS or 0):,} pixels for PNG and "
            "JPEG. Save it as TIFF or Zarr."
        ) from error
    except Image.UnidentifiedImageError as error:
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
    return Stored(pixels, axes[: pixels.ndim])


def _is_deep(path: Path) -> bool:
    """Whether a PNG has 16-bit colour, of which Pillow would keep the upper half."""
    with path.open("rb") as file:
        return file.read(26)[24:] in (b"\x10\x02", b"\x10\x06")


def _plane(image: Image.Image, labels: bool) -> Any:
    if image.mode in ("1", "L", "F") or image.mode[0] == "I" or (labels and image.mode == "P"):
        return np.asarray(image)
    return np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))


def write(path: Path, picture: Picture, software: str) -> None:
    """Save one plane of 8 or 16 bits, or of 8-bit colour."""
    if picture.frames or picture.pixels.dtype.char not in "BH":
        raise InputError("PNG holds one plane of whole numbers up to 65,535. Write a .tif file.")
    image, text = Image.fromarray(np.asarray(picture.pixels)), PngImagePlugin.PngInfo()
    text.add_text("Software", software)
    text.add_text("Checksum", _checksum(image))
    image.save(path, "PNG", pnginfo=text, compress_level=1)


def software(path: Path) -> tuple[str, bool]:
    """The Software text, and whether the file could be read. ImageMagick keeps it on an edit."""
    try:
        with Image.open(path, formats=["PNG"]) as image:
            edited = "Checksum" in image.info and image.info["Checksum"] != _checksum(image)
            return "" if edited else str(image.info.get("Software", "")), True
    except (OSError, Image.DecompressionBombError):
        return "", False


def _checksum(image: Image.Image) -> str:
    return f"{zlib.crc32(image.tobytes()):08x}"
