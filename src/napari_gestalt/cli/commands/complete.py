"""The options of `complete`."""

from napari_gestalt.cli.commands.base import Command
from napari_gestalt.cli.commands.shared import OUTLINES, number

COMMAND = Command(
    module="to_file",
    example="complete arcs.geojson --model cells.json -o closed.geojson",
    about="Close open outlines with a model's shape prior.",
    inputs=("LINES", "files or folders with open paths (.geojson .roi .zip .csv)"),
    output=("OUT", OUTLINES),
    options={
        "--model": {},
        "--samples": {
            "type": number(int, 0),
            "default": 0,
            "metavar": "N",
            "help": "also write N other likely completions of each line",
        },
        "--seed": {},
        "--pixel-size": {},
        "--jobs": {},
    },
)
