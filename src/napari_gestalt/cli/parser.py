"""The commands, their options and their help."""

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable, Sequence
from pathlib import Path
from textwrap import fill
from typing import Any

from napari_gestalt import __version__

IMAGES = "files or folders: TIFF, PNG, JPEG, OME-Zarr (a plate too), CZI, ND2 or LIF"
LABELS = "files or folders: label images, masks, or outline files (.geojson .roi .zip .txt .csv)"
OUTLINES = (
    "the suffix picks the format: .geojson (QuPath), .zip or .roi (ImageJ), .csv (napari shapes), "
    ".txt (Cellpose)"
)
MODEL = (
    "a file from `learn`, or a built-in model: nuclei (fluorescent or stained), objects, rods or "
    "worms"
)


def _number(kind: Callable[[str], Any], lowest: int) -> Callable[[str], Any]:
    def number(text: str) -> Any:
        if not lowest <= (value := kind(text)) < math.inf:
            raise ArgumentTypeError(f"must be {lowest} or more, not {text}")
        return value

    return number


def _pixel_size(text: str) -> tuple[float, float]:
    try:
        sides = [float(side) for side in text.split("x")]
    except ValueError:
        sides = []
    if len(sides) not in (1, 2) or not all(0 < side < math.inf for side in sides):
        raise ArgumentTypeError(f"must be micrometres above 0, as 0.65 or 0.5x0.25, not {text}")
    return sides[0], sides[-1]


def _channels(text: str) -> list[int]:
    if not all(part.strip().isdecimal() for part in text.split(",")):
        raise ArgumentTypeError(f"must be channels counted from 0, as 1 or 0,2, not {text}")
    return [int(part) for part in text.split(",")]


OPTIONS: dict[str, dict[str, Any]] = {
    "--model": {"help": f"{MODEL} (default: nuclei)"},
    "--images": {"type": Path, "metavar": "DIR", "help": "the images, paired with LABELS by stem"},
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
    "--style": {
        "metavar": "NAME",
        "help": "fluorescence, stain, phase, relief, membranes or cytoplasm (default: all in turn)",
    },
    "--side": {
        "type": _number(int, 1),
        "metavar": "PX",
        "help": "of each image (default: ten objects wide, from 256 to 2048)",
    },
    "--features": {
        "nargs": "+",
        "metavar": "NAME",
        "help": "what the prior measures on outlines (default: chosen from the examples)",
    },
    "--nodes": {
        "type": _number(int, 3),
        "metavar": "N",
        "help": "points per outline (default: from the objects' size)",
    },
    "--seed": {
        "type": _number(int, 0),
        "default": 0,
        "metavar": "S",
        "help": "of the random numbers (default: 0)",
    },
    "-n": {"type": _number(int, 1), "default": 100, "help": "how many shapes (default: 100)"},
    "--samples": {
        "type": _number(int, 0),
        "default": 0,
        "metavar": "N",
        "help": "also write N other likely completions of each line",
    },
    "--channel": {
        "type": _number(int, 0),
        "metavar": "C",
        "help": "read this channel alone, counted from 0 (default: the model chooses)",
    },
    "--axes": {
        "metavar": "LETTERS",
        "help": "each file's axes, such as ZYX or TCYX: T time, Z depth, C channels, S RGB, Q "
        "other planes; with --images, those of the images (default: from each file)",
    },
    "--pixel-size": {
        "type": _pixel_size,
        "metavar": "UM",
        "help": "a pixel's side in micrometres, or HEIGHTxWIDTH (default: from each file)",
    },
    "--diameter": {
        "type": _number(float, 1),
        "metavar": "PX",
        "help": "the objects' typical size in pixels (default: found from each image)",
    },
    "--overlaps": {
        "action": "store_true",
        "help": "let objects overlap: <stem>.tif is then a stack of whole masks, or, for a "
        "series or a very large image, <stem>.geojson holds the whole outlines",
    },
    "--shape": {
        "type": _number(int, 1),
        "nargs": 2,
        "metavar": ("H", "W"),
        "help": "the image's size, for outline files that do not give it",
    },
    "--measure": {
        "type": Path,
        "metavar": "FILE.csv",
        "help": "write sizes and shapes, a row per object",
    },
    "--nuclei": {"action": "store_true", "help": "take the nuclei of QuPath's cells"},
    "--outlines": {"action": "store_true", "help": "also write <stem>.geojson"},
    "--table": {"action": "store_true", "help": "also write <stem>.csv, a row per object"},
    "--field": {"action": "store_true", "help": "also write the diffusion to fields/<stem>.tif"},
    "--overlay": {"action": "store_true", "help": "also write the picture overlays/<stem>.png"},
    "--zarr": {"action": "store_true", "help": "write the labels as <stem>.zarr (OME-Zarr)"},
    "--tile": {
        "type": _number(int, 64),
        "metavar": "PX",
        "help": "work in tiles of this side (default: only for large images and long series)",
    },
    "--scheduler": {
        "metavar": "ADDRESS",
        "help": "run the tiles on this dask.distributed cluster, or on `threads` or `processes`",
    },
    "--hint": {
        "nargs": 3,
        "action": "append",
        "default": [],
        "metavar": ("ROW", "COLUMN", "figure|ground"),
        "help": "fix a point as figure or ground; may be repeated",
    },
    "--jobs": {"type": _number(int, 1), "metavar": "N", "help": "files at once (default: cores)"},
    "--overwrite": {
        "action": "store_true",
        "help": "replace existing files that would be refused; inputs are never replaced",
    },
    "--quiet": {"action": "store_true", "help": "print errors and warnings only"},
    "--debug": {"action": "store_true", "help": "print a traceback with each error"},
}
OWN_OPTIONS: dict[tuple[str, str], dict[str, Any]] = {
    ("learn", "--channel"): {
        "type": _channels,
        "action": "extend",
        "metavar": "C[,C...]",
        "help": "the channels to learn from, counted from 0 (default: all)",
    },
    ("figure", "--channel"): {"help": "the images' channel, from 0"},
    ("synthesize", "-n"): {"default": 12, "help": "how many images (default: 12)"},
    ("synthesize", "--diameter"): {
        "help": "the objects' typical size in pixels (default: that of the model's examples)"
    },
    ("synthesize", "--overlaps"): {
        "help": "let objects cross: the labels are then a stack in which each object is whole"
    },
}
"""Where a command's option differs from the usual one of that name."""

EXCLUSIVE = ("--partial", "--complete")
EXTRAS = "--pixel-size --table --field --overlay --zarr"


def parse(argv: Sequence[str] | None) -> Namespace:
    """The options, with the `command` and the `module` that holds it."""
    parser = _parser()
    options = parser.parse_args(argv)
    if not (options.output or options.measure):
        parser.error("contours needs -o, --measure or both")
    return options


def _parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="napari-gestalt",
        description="Learn shapes, segment images and find illusory figures with Gestalt laws.",
        epilog="`napari-gestalt COMMAND --help` gives a command's options and an example.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def add(
        example: str,
        about: str,
        inputs: tuple[str, str],
        output: tuple[str, str],
        options: str,
        module: str = "",
    ) -> None:
        command = commands.add_parser(
            verb := example.split()[0],
            help=about[0].lower() + about.partition(".")[0][1:],
            description=fill(about, 79),
            epilog=f"example:\n  napari-gestalt {example}",
            formatter_class=RawDescriptionHelpFormatter,
        )
        module = module or ("to_folder" if output[0] == "DIR" else "to_file")
        command.set_defaults(module=module, images=None, pixel_size=None)
        if inputs[0] == "MODEL":
            command.add_argument("model", metavar="MODEL", help=inputs[1])
        else:
            command.add_argument("inputs", nargs="+", type=Path, metavar=inputs[0], help=inputs[1])
        command.add_argument(
            "-o",
            "--output",
            type=Path,
            required="--measure" not in options,
            metavar=output[0],
            help=output[1],
        )
        either = command.add_mutually_exclusive_group() if EXCLUSIVE[0] in options else command
        for name in [*options.split(), "--overwrite", "--quiet", "--debug"]:
            settings = OPTIONS[name] | OWN_OPTIONS.get((verb, name), {})
            (either if name in EXCLUSIVE else command).add_argument(name, **settings)

    folder = "DIR", "gets <stem>.tif, the labels; a rerun skips the files that are up to date"
    add(
        "segment images --model cells.json -o out --table --overlay",
        "Find the objects in images. Stacks go plane by plane, and large images in tiles.",
        ("IMAGES", IMAGES),
        folder,
        f"--model --diameter --channel --axes --overlaps --outlines {EXTRAS} --tile "
        "--scheduler --jobs",
    )
    add(
        "learn labels --images images -o cells.json",
        "Learn a model from labelled objects. It holds their shapes, their sizes and how they "
        "look: in their images or, without --images, in scenes that it invents. A label stack "
        "paired with a 2D image holds overlapping objects.",
        ("LABELS", LABELS),
        ("MODEL.json", "the model file"),
        "--images --valid --start --partial --complete --channel --axes --features --nodes "
        "--seed --jobs",
    )
    add(
        "sample cells.json -n 100 -o shapes.geojson",
        "Draw new shapes from a model. They are sized like its examples and laid out on a grid.",
        ("MODEL", MODEL),
        ("OUT", f"{OUTLINES}, .tif (labels)"),
        "-n --seed --pixel-size",
    )
    add(
        "synthesize cells.json -n 20 -o scenes",
        "Invent images of a model's objects, with their true labels. `learn scenes/labels --images "
        "scenes/images` and `segment scenes/images` take them.",
        ("MODEL", MODEL),
        ("DIR", "gets images/<stem>.tif and labels/<stem>.tif"),
        "-n --seed --style --side --diameter --overlaps",
        module="scenes",
    )
    add(
        "contours labels -o outlines.geojson --measure sizes.csv",
        "Trace the outlines of labels, or convert outline files. Items that are not areas are "
        "skipped and counted.",
        ("LABELS", LABELS),
        ("OUT", f"{OUTLINES}, .tif (labels)"),
        "--measure --nuclei --axes --pixel-size --shape --jobs",
    )
    add(
        "split masks --model cells.json -o out",
        "Separate the clumps in masks or labels. No pixel is lost; other objects keep their ids.",
        ("LABELS", LABELS),
        folder,
        f"--model --images --channel --axes --overlaps --shape --outlines {EXTRAS} --jobs",
    )
    add(
        "audit masks --images images -o odd.csv",
        "Rank any segmenter's objects by how likely they are to be wrong. The oddest come first.",
        ("LABELS", LABELS),
        ("OUT.csv", "the table: file, label, oddness, reason and measurements"),
        "--model --images --channel --axes --pixel-size --shape --jobs",
    )
    add(
        "figure kanizsa.png -o out --overlay",
        "Find the surfaces in drawings, illusory ones included. <stem>.geojson has each whole "
        "surface, with its depth (0 is nearest) and the illusory fraction of its outline.",
        ("IMAGES", IMAGES),
        folder,
        f"--hint --channel --axes {EXTRAS} --jobs",
    )
    add(
        "complete arcs.geojson --model cells.json -o closed.geojson",
        "Close open outlines with a model's shape prior.",
        ("LINES", "files or folders with open paths (.geojson .roi .zip .csv)"),
        ("OUT", OUTLINES),
        "--model --samples --seed --pixel-size --jobs",
    )
    return parser
