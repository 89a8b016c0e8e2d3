"""The options of `segment`."""

from napari_gestalt.cli.commands.base import Command
from napari_gestalt.cli.commands.shared import FOLDER, IMAGES, number

COMMAND = Command(
    module="to_folder",
    example="segment images --model cells.json -o out --table --overlay",
    about="Find the objects in images. Stacks go plane by plane, and large images in tiles.",
    inputs=("IMAGES", IMAGES),
    output=FOLDER,
    options={
        "--model": {},
        "--diameter": {},
        "--channel": {},
        "--axes": {},
        "--overlaps": {},
        "--outlines": {},
        "--pixel-size": {},
        "--table": {},
        "--field": {},
        "--overlay": {},
        "--zarr": {},
        "--tile": {
            "type": number(int, 64),
            "metavar": "PX",
            "help": "work in tiles of this side (default: only for large images and long series)",
        },
        "--scheduler": {
            "metavar": "ADDRESS",
            "help": "run the tiles on this dask.distributed cluster, or on `threads` or "
            "`processes`",
        },
        "--jobs": {},
    },
)
