"""Inventing labelled images from a model's prior."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.compute import Progress, parallel_map, silent
from napari_gestalt.contours import Points
from napari_gestalt.contours.arguments import real_number, whole_number
from napari_gestalt.errors import InputError
from napari_gestalt.image.limits import check_size
from napari_gestalt.io.files import PathLike
from napari_gestalt.prior.sampler import check_seed
from napari_gestalt.training.invention import Stock
from napari_gestalt.training.scenes import invent_scene
from napari_gestalt.training.styles import STYLES
from napari_gestalt.workflows.model import Model, as_model

MOST_SCENES, SIDES, DIAMETERS = 100_000, (32, 4096), (6, 1000)
ACROSS = 10  # diameters, by default


class Synthetic(NamedTuple):
    """16-bit `images`, and the true `labels` of each. `ng.learn(labels, images)` takes them."""

    images: list[NDArray[np.uint16]]
    labels: list[NDArray[np.uint32]]


def synthesize(
    model: Model | PathLike | None = None,
    n: int = 1,
    *,
    seed: int = 0,
    style: str | None = None,
    side: int | None = None,
    diameter: float | None = None,
    overlaps: bool = False,
    progress: Progress = silent,
) -> Synthetic:
    """Invent `n` images of touching objects whose shapes are drawn from a model's prior.

    Parameters
    ----------
    style
        "fluorescence", "stain", "phase", "relief", "membranes" or "cytoplasm". By default the
        images take each in turn.
    side, diameter
        Of an image and of a typical object, in pixels. By default the objects are as large as the
        model's examples, and an image is ten of them wide.
    overlaps
        Let objects lie across each other. An image's labels are then a (K, H, W) stack in which
        each object is whole.

    Examples
    --------
    >>> images, labels = synthesize("rods", 2, side=200, style="phase")
    >>> images[1].shape, bool(labels[1].max() > 3)
    ((200, 200), True)
    """
    n = whole_number(n, "The number of images", 0, MOST_SCENES)
    scenes = Scenes.of(
        model, seed=seed, style=style, side=side, diameter=diameter, overlaps=overlaps
    )
    check_size((n, scenes.side, scenes.side), "A set of images")

    def invent(index: int) -> tuple[NDArray[np.uint16], NDArray[np.uint32]]:
        progress(index / n, "Inventing scenes")
        return scenes.invent(index)

    pairs = parallel_map(invent, range(n))
    return Synthetic([image for image, _ in pairs], [labels for _, labels in pairs])


@dataclass(frozen=True, eq=False)
class Scenes:
    """The series that `synthesize` takes its images from. Each is made alone, from its index."""

    shapes: Sequence[Points]
    seed: int
    styles: tuple[str, ...]
    side: int
    diameter: float
    overlaps: bool

    @classmethod
    def of(
        cls,
        model: Model | PathLike | None,
        *,
        seed: int,
        style: str | None,
        side: int | None,
        diameter: float | None,
        overlaps: bool,
    ) -> "Scenes":
        """Check the arguments of `synthesize`, and draw the shapes."""
        model = as_model(model)
        check_seed(seed)
        if style is not None and style not in STYLES:
            raise InputError(f"There is no style {style!r}. Choose one of: {', '.join(STYLES)}.")
        size = float(np.clip(model.diameter, *DIAMETERS))
        size = size if diameter is None else real_number(diameter, "The diameter", *DIAMETERS)
        width = (
            int(np.clip(ACROSS * size, 256, 2048))
            if side is None
            else whole_number(side, "The side", *SIDES)
        )
        shapes = Stock.of_prior(model.prior, model.sizes / model.diameter, seed).shapes
        return cls(shapes, seed, (style,) if style else tuple(STYLES), width, size, overlaps)

    def style(self, index: int) -> str:
        """How a scene looks."""
        return self.styles[index % len(self.styles)]

    def invent(self, index: int) -> tuple[NDArray[np.uint16], NDArray[np.uint32]]:
        """A scene's image and labels."""
        random = np.random.default_rng([self.seed, index])
        scene = invent_scene(
            self.shapes, self.diameter, self.side, self.style(index), random, overlap=self.overlaps
        )
        image = (scene.image[0] - scene.image.min()) / (np.ptp(scene.image) or 1)
        labels = scene.labels if self.overlaps else scene.labels[0]
        return np.rint(image * 65535).astype(np.uint16), labels
