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
        "--join": {
            "action": "store_true",
            "help": "the paths of a file are stretches of one outline",
        },
        "--inside": {
            "type": float,
            "nargs": 2,
            "metavar": ("ROW", "COLUMN"),
            "help": "a point in that outline, in pixels; it implies --join",
        },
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
