"""Which image, mask of valid pixels or further labels belong to which input."""

from collections import defaultdict
from pathlib import Path

from napari_gestalt.cli.batch import Batch
from napari_gestalt.cli.inputs import Input, find_labels, inputs_in
from napari_gestalt.errors import InputError
from napari_gestalt.io import cellpose_names
from napari_gestalt.io.files import normal_stem, stem
from napari_gestalt.io.images import is_image, is_zarr
from napari_gestalt.io.listing import image_files, visible_entries


class Partners:
    """The images in a folder, by stem. A single file is the partner of a single input."""

    def __init__(self, place: Path | None, inputs: list[Input], batch: Batch) -> None:
        self.place = place
        self._by_stem: dict[str, list[Input]] = defaultdict(list)
        if place is None:
            return
        if not place.exists():
            raise InputError(f"{place}: no such file or folder.")
        lone = is_image(place) or not place.is_dir()
        entries = [place] if lone else image_files(visible_entries(place))
        batch.input_paths.update(entries)
        images = [image for entry in entries for image in _images_in(entry)]
        labels = {given.path.resolve() for given in inputs}
        for image in images:
            named = inputs[0] if lone and len(inputs) == len(images) == 1 else image
            # An OME-Zarr image may hold its own labels.
            if image.path.resolve() not in labels or is_zarr(image.path / "labels"):
                self._by_stem[normal_stem(named.stem)].append(image)

    def of(self, given: Input) -> Input | None:
        """The image with an input's stem, or None if no folder was given."""
        if self.place is None:
            return None
        found = next(filter(None, map(self._by_stem.get, image_stems(given))), None)
        if not found:
            raise InputError(f"{self.place} has no other image with the stem {given.stem!r}.")
        if len(found) > 1:
            raise InputError(f"both {found[0]} and {found[1]} have its stem. Keep one of them.")
        return found[0]


class Relatives:
    """Further labels or outlines, by the stem of their image."""

    def __init__(self, place: Path, inputs: list[Input], batch: Batch) -> None:
        if not (found := find_labels([place], batch)):
            raise InputError(f"without {place}, nothing is done.")
        self._place, self._by_stem = place, defaultdict(list)
        for other in found:
            lone = len(inputs) == len(found) == 1 and found[0].path == place
            for name in set(image_stems(inputs[0] if lone else other)):
                self._by_stem[name].append(other)

    def of(self, given: Input) -> Input:
        """Those that lie on the same image as these objects."""
        found = next(filter(None, map(self._by_stem.get, image_stems(given))), None)
        if not found:
            raise InputError(f"{self._place} has no labels with the stem {given.stem!r}.")
        if len(found := [other for other in found if other.stem == given.stem] or found) > 1:
            raise InputError(f"both {found[0]} and {found[1]} have its stem. Keep one of them.")
        return found[0]


def _images_in(path: Path) -> list[Input]:
    """A damaged file matters only once it is opened as a partner, and is reported then."""
    try:
        return inputs_in(path)
    except InputError:
        return [Input(path, path.name, stem(path))]


def image_stems(given: Input) -> list[str]:
    """The stems that the partner of these labels may have, the likeliest first."""
    own = [normal_stem(given.stem)]
    if given.outline_set:
        own.append(normal_stem(Path(given.outline_set.file)))
    bases = [cellpose_names.base_stem(stem) + ending for stem in own for ending in ("", "_img")]
    if cellpose_names.rank(given.path) is not None:
        return bases + own
    return own + bases + [own[0] + ending for ending in ("_masks", "_cp_masks")]
