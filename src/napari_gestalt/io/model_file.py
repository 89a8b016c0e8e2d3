"""The envelope of a model file: one JSON object with the format's name and version."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from napari_gestalt.errors import InputError
from napari_gestalt.io.files import PathLike, atomic, read_text, reading

FORMAT = "napari-gestalt model"
VERSION = 3

ADDED: dict[int, dict[str, Any]] = {
    2: {"pinhole": 0},
    3: {"channels": [], "either_polarity": False, "worth": 0.46},
}
"""The keys that each version gave a segmenter, with the values that earlier ones behave by."""


def write_model(path: PathLike, contents: Mapping[str, Any]) -> None:
    """Save plain numbers, text, lists and dictionaries as a model file."""
    whole = {"format": FORMAT, "version": VERSION, **contents}
    text = json.dumps(whole, allow_nan=False, separators=(",", ":"))
    with atomic(Path(path)) as draft:
        draft.write_text(text + "\n", encoding="utf-8")


def read_model(path: PathLike) -> dict[str, Any]:
    """What `write_model` was given, in the latest version's terms. Every number in it is finite."""
    path = Path(path)
    with reading(path, "a model file"):
        contents = json.loads(read_text(path), parse_float=_finite, parse_constant=_finite)
        if not isinstance(contents, dict) or contents.pop("format", None) != FORMAT:
            raise InputError("this is not a model file. `learn` makes one.")
        version = contents.pop("version")
        if type(version) is not int or version < 1:
            raise ValueError(f"its version is {version!r}")
        if version > VERSION:
            raise InputError(
                f"this model has format version {version}, which is newer than {VERSION}, "
                "the last that is known here. Upgrade napari-gestalt."
            )
        added = {
            key: value
            for since, keys in ADDED.items()
            if version < since
            for key, value in keys.items()
        }
        for name in {"splitter", "segmenter"} & contents.keys():
            contents[name] = contents[name] and {**contents[name], **added}
    return contents


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"it holds {text}")
    return number
