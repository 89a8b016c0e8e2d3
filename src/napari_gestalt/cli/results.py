"""The files that one input gets in an output folder, and the record that lets a rerun skip it."""

import hashlib
import json
from argparse import Namespace
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_gestalt.cli.inputs import Source
from napari_gestalt.cli.outputs import Guard, in_order_of, is_ours, measured, overlay
from napari_gestalt.contours import Outline, to_masks
from napari_gestalt.errors import InputError
from napari_gestalt.io import Drawing, Picture, write_image, write_outlines, write_table
from napari_gestalt.io.files import remove
from napari_gestalt.io.images import read_record
from napari_gestalt.io.picture import EAGER_PIXELS

EXTRAS = {
    "outlines": ("{}.geojson", "outlines"),
    "table": ("{}.csv", "table"),
    "field": ("fields/{}.tif", "image"),
    "overlay": ("overlays/{}.png", "image"),
}
"""Each option's file and its kind. Subfolders keep other images from passing for labels."""


def digest(path: Path) -> str:
    """A hash of a file's bytes, or of the names, sizes and times of the files in a Zarr store."""
    if path.is_dir():
        files = ((str(p.relative_to(path)), p.stat()) for p in sorted(path.rglob("*")))
        return hashed([(name, facts.st_size, facts.st_mtime_ns) for name, facts in files])
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def hashed(value: Any) -> str:
    """A hash of plain values."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def recorded(path: Path) -> dict[str, Any]:
    """What a command recorded in a label image. A damaged file lists no input."""
    text, whole = read_record(path) if path.exists() else (None, False)
    with suppress(ValueError, TypeError):
        return dict(json.loads(text or "")) | ({} if whole else {"recipe": None})
    return {}


class Results:
    """The outputs for one source. Making it refuses any that would overwrite the wrong file."""

    def __init__(self, source: Source, options: Namespace, recipe: Any, guard: Guard) -> None:
        self.source, self.folder = source, options.output
        self.labels = self.folder / f"{source.stem}.{'zarr' if options.zarr else 'tif'}"
        self.extras = [name for name in EXTRAS if getattr(options, name)]
        self.overlaps = getattr(options, "overlaps", False)
        guard.check(self.labels, "image")
        self.old = recorded(self.labels)
        self.new = {"command": options.command, "source": str(source.path.absolute())}
        self.new |= {"input": digest(source.path), "recipe": recipe}
        if self.labels.exists() and (self.labels.is_dir() or self.labels.stat().st_size):
            self._check_owner()
        self.same = all(self.old.get(key) == self.new[key] for key in ("input", "recipe"))
        earlier = [name for name in self.old.get("extras", []) if name in EXTRAS]
        self.earlier = [name for name in earlier if self._path(name).exists()]
        for name in () if self.current else self.extras:
            guard.check(self._path(name), EXTRAS[name][1])

    def _path(self, extra: str) -> Path:
        return Path(self.folder, EXTRAS[extra][0].format(self.source.stem))

    def _check_owner(self) -> None:
        if self.old.get("command") != self.new["command"]:
            raise InputError(f"{self.labels} is not this command's output. Choose another -o.")
        other = Path(self.old["source"])
        rival = other.exists() and not other.samefile(self.source.path)
        if rival and self.old["input"] != self.new["input"]:
            raise InputError(
                f"{self.labels} holds the result for {other}, which has the same stem. "
                "Choose another -o."
            )

    @property
    def current(self) -> bool:
        """Whether everything asked for is there, made from this input, model and options."""
        return self.same and set(self.extras) <= set(self.earlier)

    def write(self, result: Any, like: Picture) -> None:
        """Save a result. The labels go last, so that their record vouches for the rest."""
        outlines = result.contours if self.overlaps or set(self.extras) - {"field"} else []
        if self.old and not self.same and (self.earlier or self.extras):
            for name in self.earlier:
                if is_ours(self._path(name), EXTRAS[name][1]):
                    remove(self._path(name))
            remove(self.labels)
        columns = in_order_of(outlines, result.table)
        grid = replace(like, pixels=result.labels)
        if "outlines" in self.extras:
            drawing = Drawing(outlines, self.source.name, like.shape, columns)
            write_outlines(self._path("outlines"), [drawing])
        if "table" in self.extras:
            table = measured(outlines, like.spacing, bool(like.frames), columns)
            names = {"file": [self.source.name] * len(outlines)}
            write_table(self._path("table"), names | table, checksum=True)
        if "field" in self.extras:
            write_image(self._path("field"), replace(grid, pixels=result.field))
        if "overlay" in self.extras:
            write_image(self._path("overlay"), Picture(overlay(like, outlines)))
        if self.overlaps and not like.frames:
            masks = _masks(outlines, like.shape)
            grid = Picture(masks, like.spacing, (("Q", len(masks)),))
        extras = sorted({*self.extras, *(self.earlier if self.same else ())})
        write_image(self.labels, grid, record=json.dumps(self.new | {"extras": extras}))


def _masks(outlines: list[Outline], shape: tuple[int, ...]) -> Any:
    """A mask per object, lazily if they are many. TIFF has no stack of none, so that has one."""
    if not outlines:
        return np.zeros((1, *shape), bool)
    if len(outlines) * shape[0] * shape[1] <= EAGER_PIXELS:
        return to_masks(outlines, shape)
    import dask.array as da

    def mask(block_id: tuple[int, ...]) -> Any:
        return to_masks([outlines[block_id[0]]], shape)

    chunks = ((1,) * len(outlines), *((side,) for side in shape))
    return da.map_blocks(mask, chunks=chunks, meta=np.empty((0, 0, 0), bool))
