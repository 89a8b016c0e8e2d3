"""The options of `split`."""

from napari_gestalt.cli.commands.base import Command
from napari_gestalt.cli.commands.shared import FOLDER, LABELS, VOXEL_SIZE

COMMAND = Command(
    module="to_folder",
    example="split masks --model cells.json -o out",
    about="Separate the clumps in masks or labels. No pixel is lost; other objects keep their ids.",
    inputs=("LABELS", LABELS),
    output=FOLDER,
    options={
        "--model": {},
        "--images": {},
        "--channel": {},
        "--axes": {},
        "--planes": {},
        "--overlaps": {},
        "--shape": {},
        "--outlines": {},
        "--pixel-size": VOXEL_SIZE,
        "--table": {},
        "--borders": {},
        "--field": {},
        "--overlay": {},
        "--zarr": {},
        "--jobs": {},
    },
)
