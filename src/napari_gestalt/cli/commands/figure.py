"""The options of `figure`."""

from napari_gestalt.cli.commands.base import Command
from napari_gestalt.cli.commands.shared import FOLDER, IMAGES, number

COMMAND = Command(
    module="to_folder",
    example="figure kanizsa.png -o out --overlay",
    about="Find the surfaces in drawings, illusory ones included. <stem>.geojson has each whole "
    "surface, with its depth (0 is nearest) and the illusory fraction of its outline.",
    inputs=("IMAGES", IMAGES),
    output=FOLDER,
    options={
        "--hint": {
            "nargs": 3,
            "action": "append",
            "default": [],
            "metavar": ("ROW", "COLUMN", "figure|ground"),
            "help": "fix a point as figure or ground; may be repeated",
        },
        "--method": {
            "choices": ("layers", "paper"),
            "default": "layers",
            "help": "`paper` is Geiger et al.'s own procedure, for any image: one figure, from one "
            "diffusion. organisations/<stem>.csv lists what it tried (default: layers)",
        },
        "--nu": {"type": number(float, 0), "help": "with `paper`, the decay (default: 0.001)"},
        "--mu": {"type": number(float, 0), "help": "with `paper`, the smoothness (default: 1)"},
        "--channel": {"help": "the images' channel, from 0"},
        "--axes": {},
        "--pixel-size": {},
        "--table": {},
        "--field": {},
        "--overlay": {},
        "--zarr": {},
        "--jobs": {},
    },
)
