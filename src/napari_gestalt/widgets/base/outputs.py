"""Putting results in the viewer. A layer is ours to update only until the user changes it."""

import pickle
import zlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer, Points, Shapes

from napari_gestalt.widgets.base.grid import placement


@dataclass(frozen=True, eq=False)
class Output:
    """A layer to be. A rerun sets `content` again, but leaves `style` as the user has it."""

    role: str
    kind: type[Layer]
    data: Any
    content: dict[str, Any]
    style: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class _Record:
    owner: Hashable
    role: str
    fingerprint: int | None


_records: WeakKeyDictionary[Layer, _Record] = WeakKeyDictionary()


def role_of(layer: Layer) -> str | None:
    """What a widget made this layer for, or None for any other layer."""
    return _records[layer].role if layer in _records else None


def _fingerprint(layer: Layer) -> int | None:
    """A checksum of what a user can edit. Events would miss edits made in the console."""
    arrays = layer.data if isinstance(layer, Shapes) else [layer.data]
    if not all(isinstance(array, np.ndarray) for array in arrays):
        return None
    columns = {} if isinstance(layer, Image) else dict(layer.features.items())
    table = {name: column.to_numpy().tolist() for name, column in columns.items()}
    checksum = zlib.crc32(pickle.dumps((layer.name, repr(table), repr(placement(layer)))))
    for array in arrays:
        checksum = zlib.crc32(np.ascontiguousarray(array).data, checksum)
    return checksum


class Results:
    """The layers that one widget makes from one source layer."""

    def __init__(self, viewer: ViewerModel, widget: str, source: str) -> None:
        self._viewer, self._source, self._owner = viewer, source, (widget, source)

    def layer(self, role: str) -> Layer | None:
        """The latest layer made for a role, whether or not it was edited since."""
        for layer, record in reversed(list(_records.items())):
            if (record.owner, record.role) == (self._owner, role) and layer in self._viewer.layers:
                return layer
        return None

    def remove(self, unwanted: Callable[[str], bool]) -> None:
        """Remove what earlier runs left in these roles, unless the user has changed it."""
        for layer, record in list(_records.items()):
            stale = record.owner == self._owner and unwanted(record.role)
            if stale and layer in self._viewer.layers and is_untouched(layer):
                self._viewer.layers.remove(layer)

    def add(self, output: Output) -> Layer:
        """Update the layer in this role, or make a new one."""
        layer = self.layer(output.role)
        if layer is not None and not is_untouched(layer):
            layer = None
        ndim = len(output.content["scale"])
        if layer is not None and (type(layer), layer.ndim) != (output.kind, ndim):
            self._viewer.layers.remove(layer)
            layer = None
        if layer is None:
            name = f"{self._source} {output.role}"
            size = {} if output.kind in (Image, Labels) else {"ndim": ndim}
            layer = output.kind(output.data, name=name, **size, **output.content, **output.style)
            # The widgets' menus ask for the role as soon as the layer is added.
            _records[layer] = _Record(self._owner, output.role, None)
            self._viewer.add_layer(layer)
        else:
            _update(layer, output)
        _records.pop(layer, None)
        _records[layer] = _Record(self._owner, output.role, _fingerprint(layer))
        return layer


def is_untouched(layer: Layer) -> bool:
    """Whether one of our layers is still as we left it."""
    return not layer.locked and _fingerprint(layer) == _records[layer].fingerprint


def _update(layer: Layer, output: Output) -> None:
    content = dict(output.content)
    if isinstance(layer, Shapes):
        # Setting the data would keep the old shapes' types and colours.
        looks = {name: content.pop(name) for name in _SHAPE_LOOKS}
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


_SHAPE_LOOKS = ("shape_type", "edge_color", "face_color", "edge_width")
