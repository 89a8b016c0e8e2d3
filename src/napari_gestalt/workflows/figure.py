"""The surfaces that a person sees in a drawing, illusory ones included."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from napari_gestalt.compute import Progress, silent, within
from napari_gestalt.errors import InputError
from napari_gestalt.surfaces.diffusion import Window
from napari_gestalt.surfaces.drawings.drawing import Drawing, Planes
from napari_gestalt.surfaces.drawings.hints import Hint
from napari_gestalt.surfaces.drawings.organisation import Organisation, organise, runners_up
from napari_gestalt.workflows.figure_report import report
from napari_gestalt.workflows.figure_result import Alternatives, FigureGround
from napari_gestalt.workflows.planes import as_image, by_plane
from napari_gestalt.workflows.voids import nearest_filled

RUNNERS_UP = 3
CHROMA = 0.35
"""The weight of colour against brightness; JPEG blurs colour more."""


def figure_ground(
    image: ArrayLike, *, hints: Iterable[Sequence[float]] = (), progress: Progress = silent
) -> FigureGround:
    """Find the surfaces in a drawing, their depth order and their hidden parts.

    Parameters
    ----------
    image
        A grey or RGB(A) drawing. A stack is read plane by plane, and its `inducers`, `energy`
        and `alternatives` are those of the first plane.
    hints
        Points fixed as figure or ground, each a `Hint` or a (row, column, figure) triple.

    Examples
    --------
    >>> from napari_gestalt.workflows.stimuli import kanizsa
    >>> seen = figure_ground(kanizsa(size=256, support=0.5).image)
    >>> seen.table["depth"], seen.table["illusory_fraction"].round(1)
    (array([0, 1, 1, 1, 1]), array([0.5, 0. , 0. , 0. , 0. ]))
    """
    grey = as_image(image, mend=nearest_filled)
    checked = [_check(hint, grey.shape[-2:]) for hint in hints]
    if grey.ndim == 3:
        return by_plane(partial(figure_ground, hints=checked), grey, progress=progress)
    progress(0, "Reading the drawing")
    drawing = Drawing.read(_planes(image, grey))
    best = organise(drawing, checked, within(progress, 0.1, 0.7))
    result = report(best[0], grey, within(progress, 0.7, 1))
    return replace(result, alternatives=Alternatives(partial(_alternatives, best, grey.copy())))


def _alternatives(best: list[Organisation], grey: Window) -> list[FigureGround]:
    return [report(rival, grey) for rival in runners_up(best, RUNNERS_UP)]


def _planes(image: ArrayLike, grey: Window) -> Planes:
    """Brightness, and two planes of colour if an opaque image has any."""
    if np.ndim(image) == 3:
        colours = np.asarray(image)
        opaque = colours.shape[-1] == 3 or (colours[..., 3] == colours[0, 0, 3]).all()
        if opaque and any((colours[..., k] != colours[..., 1]).any() for k in (0, 2)):
            red, green, blue = (as_image(colours[..., k], mend=nearest_filled) for k in range(3))
            return np.stack([grey, CHROMA * (red - green), CHROMA * (blue - green)])
    return grey[None]


def _check(hint: Sequence[float], shape: tuple[int, ...]) -> Hint:
    try:
        row, column, figure = Hint(*hint)  # type: ignore[arg-type]
        place = np.array([row, column], float)
    except (TypeError, ValueError) as error:
        raise InputError(f"A hint is (row, column, figure), not {hint!r}.") from error
    if figure not in (True, False):
        raise InputError(f"A hint's `figure` is True or False, not {figure!r}.")
    if not ((place >= -0.5) & (place <= np.subtract(shape, 0.5))).all():
        raise InputError(f"The hint at ({row}, {column}) lies outside the image of shape {shape}.")
    row, column = place.clip(0, np.subtract(shape, 1))
    return Hint(row, column, bool(figure))
