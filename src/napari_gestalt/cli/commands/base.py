"""What describes a command to the parser."""

from argparse import Namespace
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple


class Command(NamedTuple):
    """A command's help and options. The function of its name in `cli/<module>.py` runs it."""

    module: str
    example: str
    about: str
    inputs: tuple[str, str]
    """The name and the help of the positional arguments."""
    output: tuple[str, str]
    """The same for -o."""
    options: Mapping[str, Mapping[str, Any]]
    """The arguments of `add_argument` for each option, on top of those in `shared.OPTIONS`."""
    exclusive: tuple[str, ...] = ()
    """Options of which at most one may be given."""
    needs_output: bool = True
    misuse: Callable[[Namespace], str] = lambda options: ""
    """What is wrong with the options as a whole, if anything."""
