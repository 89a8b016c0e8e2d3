"""The options of `segment`."""

from pathlib import Path

from napari_gestalt.cli.commands.base import Command
from napari_gestalt.cli.commands.shared import FOLDER, IMAGES, VOXEL_SIZE, number

COMMAND = Command(
    module="to_folder",
    example="segment images --model cells.json -o out --table --overlay",
    about="Find the objects in images. A z-stack gives objects in 3D, other stacks go plane by "
    "plane, and large images in tiles.",
    inputs=("IMAGES", IMAGES),
    output=FOLDER,
    options={
        "--model": {},
        "--seeds": {
            "type": Path,
            "metavar": "DIR",
            "help": "labels or outlines of nuclei, paired by stem: find one cell around each, with "
            "its id; this needs no --model",
        },
        "--diameter": {},
        "--channel": {},
        "--axes": {},
        "--planes": {},
        "--overlaps": {},
        "--min-size": {},
        "--max-size": {},
        "--min-confidence": {
            "type": number(float, 0),
            "metavar": "P",
            "help": "leave out objects of a lower confidence, from 0 to 1",
        },
        "--exclude-border": {},
        "--outlines": {},
        "--pixel-size": VOXEL_SIZE,
        "--table": {"help": "also write <stem>.csv: each object's size, shape and intensities"},
        "--ring": {},
        "--borders": {},
        "--field": {},
        "--overlay": {},
        "--zarr": {},
        "--tile": {},
        "--scheduler": {},
        "--jobs": {},
    },
    misuse=lambda given: (
        "--seeds does not go with --overlaps" if given.seeds and given.overlaps else ""
    ),
)
