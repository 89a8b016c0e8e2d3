"""The options and help texts that several commands have."""

import math
from argparse import ArgumentTypeError
from collections.abc import Callable
from pathlib import Path
from typing import Any

IMAGES = "files or folders: TIFF, PNG, JPEG, OME-Zarr (a plate too), CZI, ND2 or LIF"
LABELS = "files or folders: label images, masks, or outline files (.geojson .roi .zip .txt .csv)"
OUTLINES = (
    "the suffix picks the format: .geojson (QuPath), .zip or .roi (ImageJ), .csv (napari shapes), "
    ".txt (Cellpose)"
)
MODEL = (
    "a file from `learn`, or a built-in model: nuclei (fluorescent or stained), objects, rods or "
    "worms"
)
FOLDER = "DIR", "gets <stem>.tif, the labels; a rerun skips the files that are up to date"


def number(kind: Callable[[str], Any], lowest: int) -> Callable[[str], Any]:
    """The type of an option that is a finite number, `lowest` or more."""

    def convert(text: str) -> Any:
        if not lowest <= (value := kind(text)) < math.inf:
            raise ArgumentTypeError(f"must be {lowest} or more, not {text}")
        return value

    return convert


def _voxel_size(text: str) -> tuple[float, ...]:
    if text.count("x") != 2:
        return _pixel_size(text)
    depth, _, plane = text.partition("x")
    return _pixel_size(depth)[0], *_pixel_size(plane)


def _pixel_size(text: str) -> tuple[float, float]:
    try:
        sides = [float(side) for side in text.split("x")]
    except ValueError:
        sides = []
    if len(sides) not in (1, 2) or not all(0 < side < math.inf for side in sides):
        raise ArgumentTypeError(f"must be micrometres above 0, as 0.65 or 0.5x0.25, not {text}")
    return sides[0], sides[-1]


VOXEL_SIZE = {
    "type": _voxel_size,
    "help": "a pixel's side in micrometres, HEIGHTxWIDTH, or a voxel's DEPTHxHEIGHTxWIDTH "
    "(default: from each file)",
}
"""`--pixel-size`, for the commands that take volumes."""

OPTIONS: dict[str, dict[str, Any]] = {
    "--model": {"help": f"{MODEL} (default: nuclei)"},
    "--images": {"type": Path, "metavar": "DIR", "help": "the images, paired with LABELS by stem"},
    "--seed": {
        "type": number(int, 0),
        "default": 0,
        "metavar": "S",
        "help": "of the random numbers (default: 0)",
    },
    "--channel": {
        "type": number(int, 0),
        "metavar": "C",
        "help": "read this channel alone, counted from 0 (default: the model chooses)",
    },
    "--axes": {
        "metavar": "LETTERS",
        "help": "each file's axes, such as ZYX or TCYX: T time, Z depth, C channels, S RGB, Q "
        "other planes; with --images, those of the images (default: from each file)",
    },
    "--planes": {
        "action": "store_true",
        "help": "take each slice of a volume by itself (default: a Z axis that is calibrated, or "
        "named with --axes, gives objects in 3D)",
    },
    "--pixel-size": {
        "type": _pixel_size,
        "metavar": "UM",
        "help": "a pixel's side in micrometres, or HEIGHTxWIDTH (default: from each file)",
    },
    "--diameter": {
        "type": number(float, 1),
        "metavar": "PX",
        "help": "the objects' typical size in pixels (default: found from each image)",
    },
    "--overlaps": {
        "action": "store_true",
        "help": "let objects overlap: <stem>.tif is then a stack of whole masks, or, for a "
        "series or a very large image, <stem>.geojson holds the whole outlines",
    },
    "--shape": {
        "type": number(int, 1),
        "nargs": 2,
        "metavar": ("H", "W"),
        "help": "the image's size, for outline files that do not give it",
    },
    "--outlines": {"action": "store_true", "help": "also write <stem>.geojson"},
    "--table": {"action": "store_true", "help": "also write <stem>.csv, a row per object"},
    "--borders": {
        "action": "store_true",
        "help": "with --overlaps, also write real, illusory and hidden stretches and their "
        "inducers to borders/<stem>.geojson",
    },
    "--field": {"action": "store_true", "help": "also write the diffusion to fields/<stem>.tif"},
    "--overlay": {"action": "store_true", "help": "also write the picture overlays/<stem>.png"},
    "--zarr": {"action": "store_true", "help": "write the labels as <stem>.zarr (OME-Zarr)"},
    "--ring": {
        "type": number(float, 0),
        "metavar": "WIDTH",
        "help": "also measure a ring this wide around each object, or around each cell's nucleus; "
        "in micrometres, or in pixels where their size is unknown",
    },
    "--min-size": {
        "type": number(float, 0),
        "metavar": "SIZE",
        "help": "leave out objects of a smaller area or volume, in the table's unit",
    },
    "--max-size": {"type": number(float, 0), "metavar": "SIZE", "help": "leave out larger ones"},
    "--exclude-border": {
        "action": "store_true",
        "help": "leave out objects that the image's border cuts",
    },
    "--tile": {
        "type": number(int, 64),
        "metavar": "PX",
        "help": "work in tiles of this side (default: only for large images and long series)",
    },
    "--scheduler": {
        "metavar": "ADDRESS",
        "help": "run the tiles on this dask.distributed cluster, or on `threads` or `processes`",
    },
    "--jobs": {"type": number(int, 1), "metavar": "N", "help": "files at once (default: cores)"},
    "--overwrite": {
        "action": "store_true",
        "help": "replace existing files that would be refused; inputs are never replaced",
    },
    "--quiet": {"action": "store_true", "help": "print errors and warnings only"},
    "--debug": {"action": "store_true", "help": "print a traceback with each error"},
}
