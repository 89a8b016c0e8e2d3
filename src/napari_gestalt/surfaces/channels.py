"""Which of an image's channels a model may be given, and with which sign."""

from dataclasses import dataclass

import numpy as np

from napari_gestalt.arrays import Floats
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image
from napari_gestalt.image.values import luminance

MOST_CHANNELS = 32
"""That a model reads together, or chooses among."""

COLOURS = ("red", "green", "blue")
"""The names under which a model records that it learned from colour."""

ALIKE = 0.97  # correlation from which two channels are not worth reading both


@dataclass(frozen=True)
class Feed:
    """What a model is given of an image.

    Attributes
    ----------
    channels
        The image's channel for each of the model's. None stands for the brightness of a colour.
    inverted
        Whether dark and bright change places.
    """

    channels: tuple[int, ...] | None
    inverted: bool = False

    def of(self, plane: Floats) -> Floats:
        """The model's (C, H, W) input, from all the channels of a plane."""
        if max(self.channels or (2,)) >= len(plane):
            raise InputError("The reading is for an image with more channels than this one.")
        if self.channels is None:
            chosen = luminance(np.moveaxis(plane, 0, -1))[None]
        else:
            chosen = plane[list(self.channels)]
        return -chosen if self.inverted else chosen


def check_channels(image: Image, names: tuple[str, ...]) -> None:
    """Refuse, before any is read, more channels than a model of these `names` chooses among."""
    present = len(image.channels)
    if present > MOST_CHANNELS and not (names and set(names) <= set(image.channels)):
        raise InputError(
            f"The image has {present} channels, which is over the limit of {MOST_CHANNELS}. "
            "Choose one (--channel), or name its axes (--axes)."
        )


def feeds_for(
    image: Image, plane: Floats, names: tuple[str, ...], count: int, either_sign: bool
) -> list[Feed]:
    """The ways to feed a model that reads `count` channels, and learned those of these `names`."""
    present = len(image.channels)
    choices: list[tuple[int, ...] | None]
    if image.colour and names and set(names) <= set(COLOURS):
        choices = [tuple(map(COLOURS.index, names))]
    elif names and len(set(names)) == count and set(names) <= set(image.channels):
        choices = [tuple(map(image.channels.index, names))]
    elif count == 1:
        choices = [None] * image.colour + [(index,) for index in range(present)]
        if present > 1:
            choices = _distinct(choices, plane)
    elif present == count:
        choices = [tuple(range(count))]
    elif present == 1 and names == COLOURS:
        choices = [(0,) * count]
    else:
        raise InputError(
            f"The model reads {count} channels ({', '.join(names)}), but the image has {present} "
            f"({', '.join(image.channels)}). Give it all of them, or learn from these alone."
        )
    return [Feed(one, sign) for one in choices for sign in (False, True)[: 1 + either_sign]]


def _distinct(choices: list[tuple[int, ...] | None], plane: Floats) -> list[tuple[int, ...] | None]:
    """Without those that are blank, or that show what an earlier one does."""
    step = 1 + int(np.sqrt(plane[0].size)) // 256
    kept: dict[tuple[int, ...] | None, Floats] = {}
    for choice in choices:
        values = Feed(choice).of(plane[:, ::step, ::step]).ravel()
        values = values - values.mean()
        if length := np.linalg.norm(values):
            values /= length
            if all(abs(values @ other) < ALIKE for other in kept.values()):
                kept[choice] = values
    return list(kept) or choices[:1]
