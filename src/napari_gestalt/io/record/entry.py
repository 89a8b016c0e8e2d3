"""What a record says about one image, and where that image's outputs lie."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from napari_gestalt.io.files import atomic, read_text

RECORD = ".napari-gestalt"
"""The hidden folder. Each image has `<stem>.json` and `<stem>.lock` in it."""

OUTPUTS = {
    "rows": RECORD + "/{}.csv",
    "thumbnail": RECORD + "/{}.jpg",
    "outlines": "{}.geojson",
    "table": "{}.csv",
    "borders": "borders/{}.geojson",
    "organisations": "organisations/{}.csv",
    "objects": "objects/{}.csv",
    "page": "{}.html",
    "field": "fields/{}.tif",
    "overlay": "overlays/{}.png",
    "tiff": "{}.tif",
    "zarr": "{}.zarr",
}
"""Each kind of output, and its name for a stem. Subfolders keep pictures from passing for labels.

An entry lists kinds and never paths, so no edit to it can point at any other file.
"""

LABELS = frozenset({"tiff", "zarr"})
"""The kinds that hold the labels. The others describe those."""

SUMMARISED = frozenset({"rows", "thumbnail"})
"""The kinds that the record keeps for itself, so that the summary needs no input."""


def output_path(folder: Path, stem: str, kind: str) -> Path:
    """Where an image's output of one kind lies."""
    return folder / OUTPUTS[kind].format(stem)


@dataclass(frozen=True)
class Origin:
    """What an image's outputs are made from.

    Attributes
    ----------
    name
        The input's name, without its folders.
    path_hash, contents_hash
        Where the input lies and what it holds. Either one identifies it.
    settings_hash
        All else that the result depends on: the version, the model and the options.
    """

    command: str
    name: str
    path_hash: str
    contents_hash: str
    channel: int | str | None
    settings_hash: str

    def difference(self, other: "Origin") -> str:
        """Why this one's outputs are not `other`'s to replace, in words; or "" if they are."""
        if self.path_hash != other.path_hash and self.contents_hash != other.contents_hash:
            return f"comes from another input with the same stem ({self.name})"
        if self.command != other.command:
            return f"comes from `{self.command}`"
        if self.channel != other.channel:
            chosen = "a run with no --channel" if self.channel is None else "channel {}"
            return "comes from " + chosen.format(self.channel)
        return ""

    def gives_same_result(self, other: "Origin") -> bool:
        """Whether the two differ in nothing but the input's place and name."""
        same_input = self.contents_hash == other.contents_hash and not self.difference(other)
        return same_input and self.settings_hash == other.settings_hash


@dataclass(frozen=True)
class Entry:
    """One image's part of a record.

    Attributes
    ----------
    outputs
        For each kind in `OUTPUTS` that was written, the hash of its contents.
    summary
        Plain values about the result as a whole, such as its number of `objects`.
    """

    origin: Origin
    outputs: dict[str, str]
    summary: dict[str, Any]


def write_entry(path: Path, entry: Entry) -> None:
    """Save an entry as JSON."""
    with atomic(path) as draft:
        draft.write_text(json.dumps(asdict(entry), indent=1) + "\n", encoding="utf-8")


def read_entry(path: Path) -> Entry | None:
    """An entry, or None if it is missing or damaged, and so vouches for no file."""
    try:
        fields = json.loads(read_text(path))
        entry = Entry(Origin(**fields["origin"]), dict(fields["outputs"]), dict(fields["summary"]))
    except (FileNotFoundError, IsADirectoryError, ValueError, TypeError, KeyError, RecursionError):
        return None
    return entry if entry.outputs.keys() <= OUTPUTS.keys() else None
