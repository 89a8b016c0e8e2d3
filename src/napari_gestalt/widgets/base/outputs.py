"""Putting results in the viewer. A layer is ours to update only until the user changes it."""

import zlib
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import napari
import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer, Points, Shapes
from napari.utils.colormaps.standardize_color import transform_color
from numpy.typing import NDArray

from napari_gestalt.widgets.base.grid import placement
from napari_gestalt.workflows.filters import rows_of

SOURCE = "source"
"""The role of the layer that a run started from."""

SCENE = "image of the file"
"""The key, in a layer's metadata, of the commands' name for one of a file's several images."""

SHAPES_AT_ONCE = 300  # napari takes about 0.1 s to add this many outlines

PICTURES = {
    "field",
    "doubt",
    "confidence",
    "oddness",
    "faults",
    "groups",
    "chances",
    "marker",
    "ribs",
    "medial axes",
    "borders",
    "inducers",
    "hypotheses",
    "alternatives",
    "measured",
    "examples",
}
"""The roles of layers that are only there to be looked at, and so are no one's input."""


class SourceLayer(NamedTuple):
    """The layer that results come from, known through renaming.

    `family` is the id of the user's layer at the start of the chain of results.
    `file` is the name of the file that the layer was opened from, if any.
    """

    name: str
    id: Hashable = None
    family: Hashable = None
    file: str = ""

    @classmethod
    def of(cls, layer: Layer) -> "SourceLayer":
        """This layer as a source."""
        family = _records[layer].family if layer in _records else layer.unique_id
        file = layer.metadata.get(SCENE) or Path(layer.source.path or "").name
        return cls(layer.name, layer.unique_id, family, file)


@dataclass(frozen=True, eq=False)
class Output:
    """A layer to be. A rerun sets `content` again, but leaves `style` as the user has it."""

    role: str
    kind: type[Layer]
    data: Any
    content: dict[str, Any]
    style: dict[str, Any] = field(default_factory=dict)

    def beginnings(self) -> Iterator["Output"]:
        """Ever more of very many shapes: added all at once, they would freeze the window."""
        if self.kind is Shapes and all(np.isscalar(self.content[name]) for name in _SHAPE_LOOKS):
            for stop in range(SHAPES_AT_ONCE, len(self.data), SHAPES_AT_ONCE):
                features = rows_of(self.content["features"], slice(stop))
                yield replace(
                    self, data=self.data[:stop], content=self.content | {"features": features}
                )


@dataclass(frozen=True)
class _Record:
    owner: Hashable
    family: Hashable
    role: str
    fingerprint: int | None


_records: WeakKeyDictionary[Layer, _Record] = WeakKeyDictionary()


def role_of(layer: Layer) -> str | None:
    """What a widget made this layer for, or None for any other layer."""
    return _records[layer].role if layer in _records else None


def is_picture(layer: Layer) -> bool:
    """Whether a widget made this layer only to be looked at."""
    return role_of(layer) in PICTURES


def own_images(viewer: ViewerModel) -> list[Image]:
    """The user's images, from the top one down."""
    layers = reversed(viewer.layers)
    return [layer for layer in layers if isinstance(layer, Image) and not is_picture(layer)]


def open_images() -> list[Image]:
    """The same in the current viewer, if there is one."""
    viewer = napari.current_viewer()
    return own_images(viewer) if viewer else []


def fingerprint(layer: Layer) -> int | None:
    """A checksum of what a user can edit. Events would miss edits made in the console."""
    arrays = layer.data if isinstance(layer, Shapes) else [layer.data]
    if not all(isinstance(array, np.ndarray) for array in arrays):
        return None
    table = {} if isinstance(layer, Image) else {k: v.to_numpy() for k, v in layer.features.items()}
    words = {name: v.tolist() if v.dtype.kind not in "biuf" else None for name, v in table.items()}
    checksum = zlib.crc32(ascii((layer.name, words, placement(layer))).encode())
    for array in [*arrays, *(table[name] for name in table if words[name] is None)]:
        checksum = zlib.crc32(np.ascontiguousarray(array).data, checksum)
    return checksum


class ResultLayers:
    """The layers that one widget makes from one source layer."""

    def __init__(self, viewer: ViewerModel, widget: str, source: SourceLayer) -> None:
        self._viewer, self._source, self._owner = viewer, source, (widget, source.id)

    def _made(self) -> list[tuple[Layer, _Record]]:
        """Every widget's layers in the viewer, the latest first."""
        made = reversed(list(_records.items()))
        return [(layer, record) for layer, record in made if layer in self._viewer.layers]

    def layer(self, role: str) -> Layer | None:
        """The latest layer made for a role, whether or not it was edited since."""
        if role == SOURCE:
            sources = (one for one in self._viewer.layers if one.unique_id == self._source.id)
            return next(sources, None)
        wanted = (self._owner, role)
        return next((one for one, its in self._made() if (its.owner, its.role) == wanted), None)

    def remove(self, unwanted: Callable[[str], bool]) -> None:
        """Remove what earlier runs left in these roles, unless the user has changed it."""
        for layer, record in self._made():
            if record.owner == self._owner and unwanted(record.role) and is_untouched(layer):
                self._viewer.layers.remove(layer)

    def remove_family(self) -> None:
        """Remove every widget's results from the same image, unless the user has changed them."""
        for layer, record in self._made():
            if record.family == self._source.family and is_untouched(layer):
                self._viewer.layers.remove(layer)

    def adopt(self, layer: Layer) -> None:
        """Take one of our layers for untouched as it is now."""
        _records[layer] = replace(_records[layer], fingerprint=fingerprint(layer))

    def hide_others(self, but: Layer | None = None) -> None:
        """Hide the other results from the same image, which would show through or cover these."""
        for layer, record in self._made():
            other = record.family == self._source.family and record.owner != self._owner
            if other and layer is not but and layer.unique_id != self._source.id:
                set_visible(layer, False)

    def add(self, output: Output) -> Layer:
        """Update the layer in this role, or make a new one."""
        layer = self.layer(output.role)
        if layer is not None and not is_untouched(layer):
            layer.visible, layer = False, None
        ndim = len(output.content["scale"])
        if layer is not None and (type(layer), layer.ndim) != (output.kind, ndim):
            self._viewer.layers.remove(layer)
            layer = None
        record = _Record(self._owner, self._source.family, output.role, None)
        if layer is None:
            name = f"{self._source.name} {output.role}"
            size = {} if output.kind in (Image, Labels) else {"ndim": ndim}
            layer = output.kind(output.data, name=name, **size, **output.content, **output.style)
            # The widgets' menus ask for the role as soon as the layer is added.
            _records[layer] = record
            self._viewer.add_layer(layer)
        else:
            _update(layer, output)
        if output.role in PICTURES:
            layer.editable = False
        elif isinstance(layer, Labels):
            # With napari's default of 1, a missed object would be painted as a piece of the first.
            layer.selected_label = min(int(output.data.max()) + 1, np.iinfo(layer.dtype).max)
        del _records[layer]
        _records[layer] = replace(record, fingerprint=fingerprint(layer))
        return layer


def set_visible(layer: Layer, visible: bool) -> None:
    """Show or hide a layer. napari would draw it afresh even if that changes nothing."""
    if layer.visible != visible:
        layer.visible = visible


def is_untouched(layer: Layer) -> bool:
    """Whether one of our layers is still as we left it."""
    return not layer.locked and fingerprint(layer) == _records[layer].fingerprint


def _update(layer: Layer, output: Output) -> None:
    content = dict(output.content)
    if isinstance(layer, Shapes):
        # Setting the data would keep the old shapes' types and colours.
        looks = {name: content.pop(name) for name in _SHAPE_LOOKS}
        if all(np.isscalar(look) for look in looks.values()) and _same_looks(layer, looks):
            order = _exchange_shapes(layer, output.data, looks)
            content["features"] = rows_of(content["features"], order)
        else:
            layer.data = []
            if len(output.data):
                layer.add(output.data, **looks)
    else:
        if isinstance(layer, Points):
            layer.selected_data = set()
        layer.data = output.data
    current = placement(layer)
    for name, value in content.items():
        if name not in current or not np.array_equal(current[name], value):
            setattr(layer, name, value)


def _same_looks(layer: Shapes, looks: dict[str, Any]) -> bool:
    colours = (transform_color(looks[name]) == getattr(layer, name) for name in _SHAPE_LOOKS[1:3])
    kinds = {*zip(layer.shape_type, layer.edge_width, strict=True)}
    return kinds == {(looks["shape_type"], looks["edge_width"])} and all(map(np.all, colours))


def _exchange_shapes(layer: Shapes, shapes: list[Any], looks: dict[str, Any]) -> list[int]:
    """Remove and add only those that differ, which is much quicker. Returns their order then."""
    wanted: dict[bytes, list[int]] = {}
    for index, vertices in enumerate(shapes):
        wanted.setdefault(signature(vertices), []).append(index)
    twins = (wanted.get(signature(vertices)) for vertices in layer.data)
    places = [indices.pop(0) if indices else None for indices in twins]
    new = sorted(index for indices in wanted.values() for index in indices)
    if gone := [index for index, place in enumerate(places) if place is None]:
        layer.remove(gone)
    if new:
        layer.add([shapes[index] for index in new], **looks)
    return [place for place in places if place is not None] + new


def signature(vertices: NDArray[Any]) -> bytes:
    """Tells whether a shape has changed. napari keeps its vertices in single precision."""
    return vertices.astype(np.float32).tobytes()


_SHAPE_LOOKS = ("shape_type", "edge_color", "face_color", "edge_width")
