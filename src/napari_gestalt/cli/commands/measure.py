"""The options of `measure`."""

from pathlib import Path

from napari_gestalt.cli.commands.base import Command
from napari_gestalt.cli.commands.shared import LABELS, VOXEL_SIZE

FURTHER = {"type": Path, "metavar": "DIR"}

COMMAND = Command(
    module="measure",
    example="measure cells --nuclei nuclei --images images -o cells.csv",
    about="Measure any tool's objects, and their intensities in every channel. Objects that "
    "overlap are measured whole, and labels with a calibrated Z axis as volumes.",
    inputs=("LABELS", LABELS),
    output=("OUT.csv", "the table, with a row per object"),
    options={
        "--images": {},
        "--nuclei": FURTHER | {"help": "the cells' nuclei: also measure nucleus and cytoplasm"},
        "--ring": {},
        "--parents": FURTHER | {"help": "further objects: add the id of the one that holds each"},
        "--children": FURTHER | {"help": "further objects: add how many of them each one holds"},
        "--min-size": {},
        "--max-size": {},
        "--exclude-border": {},
        "--axes": {},
        "--planes": {},
        "--pixel-size": VOXEL_SIZE,
        "--jobs": {},
    },
)
