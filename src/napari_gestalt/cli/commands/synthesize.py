"""The options of `synthesize`."""

from napari_gestalt.cli.commands.base import Command
from napari_gestalt.cli.commands.shared import MODEL, number

COMMAND = Command(
    module="scenes",
    example="synthesize cells.json -n 20 -o scenes",
    about="Invent images of a model's objects, with their true labels. `learn scenes/labels "
    "--images scenes/images` and `segment scenes/images` take them.",
    inputs=("MODEL", MODEL),
    output=("DIR", "gets images/<stem>.tif and labels/<stem>.tif"),
    options={
        "-n": {"type": number(int, 1), "default": 12, "help": "how many images (default: 12)"},
        "--seed": {},
        "--style": {
            "metavar": "NAME",
            "help": "fluorescence, stain, phase, relief, membranes or cytoplasm (default: all in "
            "turn)",
        },
        "--side": {
            "type": number(int, 1),
            "metavar": "PX",
            "help": "of each image (default: ten objects wide, from 256 to 2048)",
        },
        "--diameter": {
            "help": "the objects' typical size in pixels (default: that of the model's examples)"
        },
        "--overlaps": {
            "help": "let objects cross: the labels are then a stack in which each object is whole"
        },
    },
)
