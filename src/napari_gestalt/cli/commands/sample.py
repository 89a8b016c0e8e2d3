"""The options of `sample`."""

from napari_gestalt.cli.commands.base import Command
from napari_gestalt.cli.commands.shared import MODEL, OUTLINES, number

COMMAND = Command(
    module="to_file",
    example="sample cells.json -n 100 -o shapes.geojson",
    about="Draw new shapes from a model. They are sized like its examples and laid out on a grid.",
    inputs=("MODEL", MODEL),
    output=("OUT", f"{OUTLINES}, .tif (labels)"),
    options={
        "-n": {"type": number(int, 1), "default": 100, "help": "how many shapes (default: 100)"},
        "--seed": {},
        "--pixel-size": {},
    },
)
