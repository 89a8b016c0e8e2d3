"""The options of `learn`."""

from argparse import ArgumentTypeError, Namespace
from pathlib import Path

from napari_gestalt.cli.commands.base import Command
from napari_gestalt.cli.commands.shared import LABELS, MODEL, number


def _channels(text: str) -> list[int]:
    if not all(part.strip().isdecimal() for part in text.split(",")):
        raise ArgumentTypeError(f"must be channels counted from 0, as 1 or 0,2, not {text}")
    return [int(part) for part in text.split(",")]


def _misuse(options: Namespace) -> str:
    alone = len(options.inputs) == 1 and not (options.images or options.valid)
    if options.output or (alone and (options.inputs[0] / "labels").is_dir()):
        return ""
    return "-o/--output is required, unless the input is one training folder (images/ and labels/)"


COMMAND = Command(
    module="learning",
    example="learn labels --images images -o cells.json",
    about="Learn a model from labelled objects. It holds their shapes, their sizes and how they "
    "look: in their images or, without --images, in scenes that it invents. A label stack "
    "paired with a 2D image holds overlapping objects.",
    inputs=("LABELS", f"{LABELS}; or training folders, with images/, labels/ and any valid/"),
    output=("MODEL.json", "the model file (default for a training folder: its model.json)"),
    options={
        "--images": {},
        "--valid": {"type": Path, "metavar": "DIR", "help": "masks of where labelling is complete"},
        "--start": {
            "metavar": "MODEL",
            "help": f"go on from this model, and keep its shapes and sizes: {MODEL} (default: a "
            "pretrained network)",
        },
        "--partial": {
            "action": "store_const",
            "const": True,
            "help": "only some of the objects are labelled (default: learning finds out)",
        },
        "--complete": {
            "action": "store_const",
            "const": False,
            "dest": "partial",
            "help": "all the objects are labelled, so whatever else looks like them is not wanted",
        },
        "--channel": {
            "type": _channels,
            "action": "extend",
            "metavar": "C[,C...]",
            "help": "the channels to learn from, counted from 0 (default: all)",
        },
        "--axes": {},
        "--features": {
            "nargs": "+",
            "metavar": "NAME",
            "help": "what the prior measures on outlines (default: chosen from the examples)",
        },
        "--nodes": {
            "type": number(int, 3),
            "metavar": "N",
            "help": "points per outline (default: from the objects' size)",
        },
        "--seed": {},
        "--jobs": {},
    },
    needs_output=False,
    misuse=_misuse,
    exclusive=("--partial", "--complete"),
)
