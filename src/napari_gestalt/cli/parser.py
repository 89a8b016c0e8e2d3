"""The parser, built from the descriptions in `commands/`."""

from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from textwrap import fill

from napari_gestalt import __version__
from napari_gestalt.cli.commands import NAMES
from napari_gestalt.cli.commands.base import Command
from napari_gestalt.cli.commands.shared import OPTIONS

EVERYWHERE = ("--overwrite", "--quiet", "--debug")


def parse(argv: Sequence[str] | None) -> Namespace:
    """The options, with the `command` and the `module` that holds it."""
    parser = ArgumentParser(
        prog="napari-gestalt",
        description="Learn shapes, segment images and find illusory figures with Gestalt laws.",
        epilog="`napari-gestalt COMMAND --help` gives a command's options and an example.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    parsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    commands: dict[str, Command] = {
        name: import_module(f"napari_gestalt.cli.commands.{name}").COMMAND for name in NAMES
    }
    for name, command in commands.items():
        own = parsers.add_parser(
            name,
            help=command.about[0].lower() + command.about.partition(".")[0][1:],
            description=fill(command.about, 79),
            epilog=f"example:\n  napari-gestalt {command.example}",
            formatter_class=RawDescriptionHelpFormatter,
        )
        _add_arguments(own, command)
    options = parser.parse_args(argv)
    if misuse := commands[options.command].misuse(options):
        parser.error(misuse)
    options.voxel_size = options.pixel_size
    options.pixel_size = options.voxel_size and options.voxel_size[-2:]
    return options


def _add_arguments(parser: ArgumentParser, command: Command) -> None:
    parser.set_defaults(module=command.module, images=None, pixel_size=None)
    metavar, about = command.inputs
    if metavar == "MODEL":
        parser.add_argument("model", metavar=metavar, help=about)
    else:
        parser.add_argument("inputs", nargs="+", type=Path, metavar=metavar, help=about)
    metavar, about = command.output
    parser.add_argument(
        "-o", "--output", type=Path, required=command.needs_output, metavar=metavar, help=about
    )
    either = parser.add_mutually_exclusive_group() if command.exclusive else parser
    for name in [*command.options, *EVERYWHERE]:
        settings = {**OPTIONS.get(name, {}), **command.options.get(name, {})}
        (either if name in command.exclusive else parser).add_argument(name, **settings)
