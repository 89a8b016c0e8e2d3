"""The options of `contours`."""

from pathlib import Path

from napari_gestalt.cli.commands.base import Command
from napari_gestalt.cli.commands.shared import LABELS, OUTLINES

COMMAND = Command(
    module="to_file",
    example="contours labels -o outlines.geojson --measure sizes.csv",
    about="Trace the outlines of labels, or convert outline files. Items that are not areas are "
    "skipped and counted.",
    inputs=("LABELS", LABELS),
    output=("OUT", f"{OUTLINES}, .tif (labels)"),
    options={
        "--measure": {
            "type": Path,
            "metavar": "FILE.csv",
            "help": "write sizes and shapes, a row per object",
        },
        "--complete-cut": {
            "action": "store_true",
            "help": "continue the objects that the image's border cuts, and measure them whole",
        },
        "--faults": {
            "action": "store_true",
            "help": "add how odd each shape is to the model, and which Gestalt law is at fault",
        },
        "--model": {},
        "--nuclei": {"action": "store_true", "help": "take the nuclei of QuPath's cells"},
        "--axes": {},
        "--pixel-size": {},
        "--shape": {},
        "--jobs": {},
    },
    needs_output=False,
    misuse=lambda given: (
        "" if given.output or given.measure else "contours needs -o, --measure or both"
    ),
)
