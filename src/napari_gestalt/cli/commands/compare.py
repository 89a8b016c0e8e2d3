"""The options of `compare`."""

import re
from argparse import ArgumentTypeError, Namespace
from pathlib import Path

from napari_gestalt.cli.commands.base import Command
from napari_gestalt.cli.commands.shared import number


def _units(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ArgumentTypeError(f"{text!r} is no regular expression ({error})") from error
    return text


def _misuse(options: Namespace) -> str:
    groups = len(options.inputs)
    if groups < 2:
        return "compare needs two or more groups, such as a folder for each condition"
    if options.names and not len(set(options.names)) == len(options.names) == groups:
        return f"--names needs {groups} different names, one for each group"
    if len(options.pixel_sizes) not in (0, 1, groups):
        return f"give --pixel-size once, or once for each of the {groups} groups"
    return ""


COMMAND = Command(
    module="comparing",
    example="compare control/labels drug/labels --names control drug -o report",
    about="Test whether groups of objects differ in shape, and show how. Whole images or wells "
    "are shuffled, and size is tested apart from shape.",
    inputs=(
        "GROUP",
        "one for each condition: a folder of label images or outline files, one such file, or a "
        "pattern in quotes such as 'plate/B*.tif'",
    ),
    output=("DIR", "gets comparison.html, comparison.csv and objects/comparison.csv"),
    options={
        "--names": {"nargs": "+", "metavar": "NAME", "help": "of the groups (default: their own)"},
        "--units": {
            "type": _units,
            "metavar": "WHAT",
            "help": "what is shuffled whole: images, folders, objects, or a regular expression "
            "for the well in each file's name, such as '[A-H][0-9]+' (default: images, if a "
            "group has several)",
        },
        "--classify": {
            "nargs": "+",
            "type": Path,
            "default": [],
            "metavar": "LABELS",
            "help": "more files or folders, whose objects get a group in objects/comparison.csv",
        },
        "--samples": {
            "type": number(int, 0),
            "default": 8,
            "metavar": "N",
            "help": "shapes drawn from each group's prior; 0 saves some seconds (default: 8)",
        },
        "--pixel-size": {
            "action": "append",
            "dest": "pixel_sizes",
            "default": [],
            "help": "a pixel's side in micrometres, or HEIGHTxWIDTH: once, or once for each "
            "group (default: from each file)",
        },
        "--axes": {},
        "--shape": {},
        "--seed": {},
        "--jobs": {},
    },
    misuse=_misuse,
)
