"""The library's messages, with the viewer's controls in place of the command line's options."""

import re

SWAPS = {
    r"If they are channels[^.]*\(--axes( ZYX)?\)\.": (
        "If they are channels, name the axis c, in the box beside its slider."
    ),
    r", so each is read as an image of its own\. For objects in 3D[^.]*\.": (
        ". The widgets will ask whether they are a volume."
    ),
    r"say that the labels are complete \(--complete, or partial=False\)": (
        "set 'I labelled' to 'every object'"
    ),
    r"\(--channel\)": "under Channels",
    r" \(--axes\)": "",
    r"`learn` a model of your own": "use the Teach tab",
}


def for_viewer(message: str) -> str:
    """A note, warning or error, in words that someone in napari can act on."""
    for pattern, words in SWAPS.items():
        message = re.sub(pattern, words, message)
    return message
