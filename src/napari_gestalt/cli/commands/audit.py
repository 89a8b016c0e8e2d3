"""The options of `audit`."""

from napari_gestalt.cli.commands.base import Command
from napari_gestalt.cli.commands.shared import LABELS, VOXEL_SIZE

COMMAND = Command(
    module="to_file",
    example="audit masks --images images -o odd.csv",
    about="Rank any segmenter's objects by how likely they are to be wrong. The oddest come first.",
    inputs=("LABELS", LABELS),
    output=("OUT.csv", "the table: file, label, oddness, reason and measurements"),
    options={
        "--model": {},
        "--images": {},
        "--channel": {},
        "--axes": {},
        "--planes": {},
        "--pixel-size": VOXEL_SIZE,
        "--shape": {},
        "--tile": {},
        "--scheduler": {},
        "--jobs": {},
    },
)
