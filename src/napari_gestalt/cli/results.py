"""The files that one input gets in an output folder, and the record that lets a rerun skip it."""

import hashlib
import json
import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_gestalt.cli.batch import Batch
from napari_gestalt.cli.guard import Guard, Kind, place_of, recorded
from napari_gestalt.cli.inputs import Source
from napari_gestalt.cli.reports import in_order_of, measured, overlay
from napari_gestalt.contours import Outline, to_masks
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image
from napari_gestalt.io import OutlineSet, write_image, write_outlines, write_table
from napari_gestalt.io.files import remove
from napari_gestalt.io.lazy import EAGER_PIXELS

EXTRAS: dict[str, tuple[str, Kind]] = {
    "outlines": ("{}.geojson", "outlines"),
    "table": ("{}.csv", "table"),
    "field": ("fields/{}.tif", "picture"),
    "overlay": ("overlays/{}.png", "picture"),
}
"""Each option's file and its kind. Subfolders keep other images from passing for labels."""

MAX_MASK_PIXELS = 2**37
"""The largest stack of masks that is written. Its blank parts alone take 130 MB."""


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


class Results:
    """The outputs for one source. Making it refuses any that would overwrite the wrong file.

    `contents` and `recipe` are hashes of the input, and of all else that the result depends on.
    """

    def __init__(
        self, source: Source, contents: str, recipe: str, guard: Guard, batch: Batch
    ) -> None:
        options = batch.options
        self.source, self.folder, self.guard, self.batch = source, options.output, guard, batch
        self.labels = self.folder / f"{source.stem}.{'zarr' if options.zarr else 'tif'}"
        self.extras = [name for name in EXTRAS if getattr(options, name)]
        self.overlaps = getattr(options, "overlaps", False)
        self.old = recorded(self.labels)
        self.new = {"command": options.command, "source": source.path.name}
        self.new |= {"place": place_of(source.path), "input": contents, "recipe": recipe}
        self.same = all(self.old.get(k) == self.new[k] for k in ("command", "input", "recipe"))
        earlier = [name for name in self.old.get("extras", []) if name in EXTRAS]
        self.earlier = [name for name in earlier if self._path(name).exists()]
        if not self.current:
            guard.check(self.labels, "labels")
            self._check_rival()
            for name in self.extras:
                guard.check(self._path(name), EXTRAS[name][1])

    def _path(self, extra: str) -> Path:
        return Path(self.folder, EXTRAS[extra][0].format(self.source.stem))

    def _check_rival(self) -> None:
        if self.old and all(self.old[key] != self.new[key] for key in ("place", "input")):
            raise InputError(
                f"{self.labels} holds the result for another {self.old['source']}, which has the "
                "same stem. Delete it, or choose another -o."
            )

    @property
    def current(self) -> bool:
        """Whether everything asked for is there, made from this input, model and options."""
        return self.same and set(self.extras) <= set(self.earlier)

    def write(self, result: Any, like: Image) -> None:
        """Save a result. The labels go last, so that their record vouches for the rest."""
        outlines = result.contours if self.overlaps or set(self.extras) - {"field"} else []
        masks = _masks(outlines, like.shape) if self.overlaps else None
        if self.overlaps and masks is None and "outlines" not in self.extras:
            self.guard.check(self._path("outlines"), "outlines")
            self.extras.append("outlines")
            self.batch.note(
                f"{self.source}: a series or so large an image gets no stack of masks. "
                f"Its whole outlines are in {self._path('outlines')}."
            )
        if self.old and not self.same and (self.earlier or self.extras):
            for name in self.earlier:
                if self.guard.is_ours(self._path(name), EXTRAS[name][1]):
                    remove(self._path(name))
            remove(self.labels)
        columns = in_order_of(outlines, result.table)
        if "outlines" in self.extras:
            drawing = OutlineSet(outlines, self.source.name, like.shape, columns, like.frames)
            write_outlines(self._path("outlines"), [drawing])
        if "table" in self.extras:
            table = measured(outlines, like.spacing, bool(like.frames), columns)
            names = {"file": [self.source.name] * len(outlines)}
            write_table(self._path("table"), names | table)
        if "field" in self.extras:
            write_image(self._path("field"), replace(like, pixels=result.field))
        if "overlay" in self.extras:
            write_image(self._path("overlay"), overlay(like, outlines))
        if masks is None:
            # Lazy labels cannot tell `write_image` whether 16 bits are enough.
            bits = np.uint16 if result.table["label"].max(initial=0) < 2**16 else np.uint32
            grid = replace(like, pixels=result.labels.astype(bits))
        else:
            grid = replace(like, pixels=masks)
        write_image(self.labels, replace(grid, is_labels=True))


def _masks(outlines: list[Outline], shape: tuple[int, ...]) -> Any:
    """A mask per object, lazily if they are many; or None where no such stack can be written."""
    plane = math.prod(shape)
    if len(shape) > 2 or plane > EAGER_PIXELS or len(outlines) * plane > MAX_MASK_PIXELS:
        return None
    if not outlines:
        return np.zeros((1, *shape), bool)  # TIFF has no stack of no planes.
    if len(outlines) * plane <= EAGER_PIXELS:
        return to_masks(outlines, shape)
    import dask.array as da

    def mask(block_id: tuple[int, ...]) -> Any:
        return to_masks([outlines[block_id[0]]], shape).view(np.uint8)

    chunks = ((1,) * len(outlines), *((side,) for side in shape))
    return da.map_blocks(mask, chunks=chunks, meta=np.empty((0, 0, 0), np.uint8))
