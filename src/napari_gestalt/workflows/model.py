"""What `learn` makes: a shape prior, sizes, and how to read images and masks."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.compute import Progress, silent
from napari_gestalt.contours import Outline, signed_area
from napari_gestalt.errors import InputError
from napari_gestalt.evidence.network import Network
from napari_gestalt.io.files import PathLike, reading
from napari_gestalt.io.model_file import read_model, write_model
from napari_gestalt.prior import BUILTIN_PRIORS, Prior, builtin_prior
from napari_gestalt.surfaces import storage
from napari_gestalt.surfaces.segmenter import Segmenter

FITTED = Path(__file__).parent / "fitted"
BUILTIN_MODELS = ("nuclei", "objects", "rods", "worms")
"""The names that `load` knows. The first is used where no model is given."""

DIAMETERS = (2, 5000)
"""The smallest and largest diameter that may be asked for, in pixels."""


@dataclass(frozen=True, eq=False)
class Model:
    """One kind of object, as learned from examples.

    Attributes
    ----------
    prior
        Zhu's Gibbs distribution on the outlines, which has no scale.
    sizes
        Evenly spaced quantiles of the examples' diameters (of a disc of equal area), in pixels.
    reach
        The longest extent of an example, in pixels.
    splitter, segmenter
        Find the objects in a mask, and in an image. A file of format 1 or 2 that was learned
        without images has no segmenter.
    notes
        What `learn` found out about the examples. They are not saved.
    """

    prior: Prior
    sizes: NDArray[np.float64] = field(repr=False)
    reach: float
    splitter: Segmenter = field(repr=False)
    segmenter: Segmenter | None = field(repr=False)
    notes: tuple[str, ...] = ()

    @property
    def diameter(self) -> float:
        """The examples' median diameter, in pixels."""
        return float(np.median(self.sizes))

    @property
    def reads_images(self) -> bool:
        """Whether it can segment images."""
        return self.segmenter is not None

    def image_reader(self) -> Segmenter:
        """The segmenter, or an error that says how to get one."""
        if self.segmenter is None:
            raise InputError(
                "An earlier version learned this model from labels alone, so it cannot read "
                "images. Learn it again."
            )
        return self.segmenter

    def sample(self, n: int, seed: int = 0, *, progress: Progress = silent) -> list[Outline]:
        """Draw `n` new outlines, sized like the examples and laid out on a grid."""
        shapes = self.prior.sample(n, seed, progress=progress)
        if not n:
            return []
        levels = np.random.default_rng(seed).random(n)
        diameters = np.interp(levels, np.linspace(0, 1, len(self.sizes)), self.sizes)
        units = np.sqrt([4 / np.pi * abs(signed_area(shape)) for shape in shapes])
        shapes = shapes * (diameters / units)[:, None, None]
        shapes -= (shapes.min(axis=1, keepdims=True) + shapes.max(axis=1, keepdims=True)) / 2
        pitch, columns = 2.2 * shapes.max(), int(np.ceil(np.sqrt(n)))
        centres = (np.column_stack(np.divmod(np.arange(n), columns)) + 0.5) * pitch
        return [Outline(i + 1, shapes[i] + centres[i]) for i in range(n)]

    def to_dict(self) -> dict[str, Any]:
        """Plain numbers, lists and text, as the model file holds them."""
        return {
            "prior": self.prior.to_dict(),
            "sizes": self.sizes.tolist(),
            "reach": self.reach,
            "splitter": storage.to_dict(self.splitter),
            "segmenter": self.segmenter and storage.to_dict(self.segmenter),
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Model":
        """The model that `to_dict` described."""
        prior = Prior.from_dict(data["prior"])
        sizes, reach = np.array(data["sizes"], np.float64), float(data["reach"])
        if sizes.ndim != 1 or len(sizes) < 2 or min(sizes.min(), reach) <= 0:
            raise ValueError("its sizes are not positive numbers")
        splitter, segmenter = storage.from_dict(data["splitter"], prior), None
        if data["segmenter"] is not None:
            segmenter = storage.from_dict(data["segmenter"], prior)
        return cls(prior, sizes, reach, splitter, segmenter)

    def save(self, path: PathLike) -> None:
        """Write one versioned JSON file, which `load` reads."""
        write_model(path, self.to_dict())


def load(path: PathLike) -> Model:
    """Open a model file, or a built-in model by name: "nuclei", "objects", "rods" or "worms"."""
    if str(path) in BUILTIN_MODELS and not Path(path).is_file():
        return _builtin(str(path))
    if not Path(path).suffix and not Path(path).exists():
        names = ", ".join(BUILTIN_MODELS)
        raise InputError(f"{path}: no such file, and no built-in model (those are {names}).")
    contents = read_model(path)
    with reading(Path(path), "a model file"):
        return Model.from_dict(contents)


def as_model(model: Model | PathLike | None) -> Model:
    """The model itself, the one at a path or of a name, or the default."""
    if model is None:
        return _builtin(BUILTIN_MODELS[0])
    if isinstance(model, str | Path):
        return load(model)
    if not isinstance(model, Model):
        raise InputError(f"The model must come from `learn` or `load`, not {type(model).__name__}.")
    return model


def check_reading(model: Model, diameter: float | None) -> None:
    """Refuse a model that reads no images, and a diameter that is out of range."""
    model.image_reader()
    if diameter is not None and not DIAMETERS[0] <= diameter <= DIAMETERS[1]:
        raise InputError(
            "The diameter must be from {} to {} pixels, not {}.".format(*DIAMETERS, diameter)
        )


def as_prior(model: Model | Prior | PathLike | None) -> Prior:
    """A prior itself, a built-in one by name, or that of what `as_model` takes."""
    if isinstance(model, Prior):
        return model
    if model is None or (isinstance(model, str) and model in BUILTIN_PRIORS):
        return builtin_prior(model or "nuclei")
    return as_model(model).prior


@cache
def _builtin(name: str) -> Model:
    return load(FITTED / f"{name}.json")


@cache
def pretrained(kind: str) -> Network:
    """The network from which learning starts, for "images" or for "masks"."""
    return storage.network_from_dict(json.loads((FITTED / "pretrained.json").read_bytes())[kind])
