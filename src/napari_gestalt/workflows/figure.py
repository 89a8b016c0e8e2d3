"""The surfaces that a person sees in a drawing, illusory ones included."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from napari_gestalt.compute import Progress, silent, within
from napari_gestalt.contours.arguments import as_list
from napari_gestalt.errors import InputError
from napari_gestalt.image.no_data import nearest_filled
from napari_gestalt.surfaces.diffusion import Window
from napari_gestalt.surfaces.drawings.drawing import Drawing
from napari_gestalt.surfaces.drawings.faint import with_faint_ink
from napari_gestalt.surfaces.drawings.hints import Hint
from napari_gestalt.surfaces.drawings.organisation import Organisation, organise, runners_up
from napari_gestalt.workflows.figure_report import report
from napari_gestalt.workflows.figure_result import Alternatives, FigureGround
from napari_gestalt.workflows.planes import as_image, by_plane

RUNNERS_UP = 3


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
    checked = [_check(hint, grey.shape[-2:]) for hint in as_list(hints, "hints")]
    if grey.ndim == 3:
        return by_plane(partial(figure_ground, hints=checked), grey, progress=progress)
    progress(0, "Reading the drawing")
    drawing = with_faint_ink(Drawing.read(_planes(image, grey), within(progress, 0, 0.1)))
    best = organise(drawing, checked, within(progress, 0.1, 0.7))
    result = report(best[0], grey, within(progress, 0.7, 1))
    return replace(result, alternatives=Alternatives(partial(_alternatives, best, grey.copy())))


def _alternatives(best: list[Organisation], grey: Window) -> list[FigureGround]:
    return [report(rival, grey) for rival in runners_up(best, RUNNERS_UP)]


def _planes(image: ArrayLike, grey: Window) -> list[Window]:
    """Brightness, two planes of colour if there is any, and opacity if it varies."""
    if np.ndim(image) < 3:
        return [grey]
    colours, planes = np.asarray(image), [grey]

    def channel(k: int) -> Window:
        return as_image(colours[..., k], mend=nearest_filled)

    opacity: Window | float = 1.0
    if colours.shape[-1] == 4 and np.ptp(alpha := channel(3)):
        # No one grey behind the ink contrasts with both black and white.
        opacity = alpha / np.abs(alpha).max()
        planes.append(opacity * (np.ptp(grey) or 1))
    if colours.shape[-1] > 1 and any((colours[..., k] != colours[..., 1]).any() for k in (0, 2)):
        green = channel(1)
        planes += [opacity * (channel(k) - green) for k in (0, 2)]
    return planes


def _check(hint: Sequence[float], shape: tuple[int, ...]) -> Hint:
    try:
        row, column, figure = Hint(*hint)  # type: ignore[arg-type]
        place = np.array([row, column], float)
    except (TypeError, ValueError) as error:
        raise InputError(f"hints is a list of (row, column, figure), not of {hint!r}.") from error
    if figure not in (True, False):
        raise InputError(f"A hint's `figure` is True or False, not {figure!r}.")
    if not ((place >= -0.5) & (place <= np.subtract(shape, 0.5))).all():
        raise InputError(f"The hint at ({row}, {column}) lies outside the image of shape {shape}.")
    row, column = place.clip(0, np.subtract(shape, 1))
    return Hint(row, column, bool(figure))
