"""The surfaces that a person sees in a drawing, illusory ones included."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from numpy.typing import ArrayLike

from napari_gestalt.compute import Progress, silent, within
from napari_gestalt.contours.arguments import real_number
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image, as_image
from napari_gestalt.image.no_data import nearest_filled
from napari_gestalt.surfaces.diffusion import HEAVIEST, Window
from napari_gestalt.surfaces.drawings.colours import ink_planes
from napari_gestalt.surfaces.drawings.cues import list_inducers
from napari_gestalt.surfaces.drawings.depth import obey_hints, order_in_depth
from napari_gestalt.surfaces.drawings.faint import with_faint_ink
from napari_gestalt.surfaces.drawings.field import whole_field
from napari_gestalt.surfaces.drawings.gratings import read_gratings
from napari_gestalt.surfaces.drawings.ink import Ink
from napari_gestalt.surfaces.drawings.one_ink import part_overlaps
from napari_gestalt.surfaces.drawings.organisation import (
    Organisation,
    organise,
    reversals,
    runners_up,
)
from napari_gestalt.surfaces.drawings.outlines import outline_surfaces
from napari_gestalt.surfaces.drawings.table import surface_table
from napari_gestalt.surfaces.hints import Hint, as_hints
from napari_gestalt.workflows.figure_result import RUNNERS_UP, Alternatives, FigureGround
from napari_gestalt.workflows.paper import paper_figure
from napari_gestalt.workflows.planes import by_frame

METHODS = ("layers", "paper")
NU, MU = 1e-3, 1.0
"""The weights of equation (2) unless others are given: P then falls by e in 45 pixels."""


def figure_ground(
    image: Image | ArrayLike,
    *,
    hints: Iterable[Sequence[Any]] = (),
    method: str = "layers",
    nu: float | None = None,
    mu: float | None = None,
    progress: Progress = silent,
) -> FigureGround:
    """Find the surfaces in a drawing, their depth order and their hidden parts.

    Parameters
    ----------
    image
        A grey or RGB(A) drawing. A stack is read plane by plane, and its `inducers`, `energy`
        and `alternatives` are those of the first plane.
    hints
        Points fixed as figure or ground, each a `Hint` or a (row, column, figure) triple.
    method
        "layers" finds whole surfaces in depth order. "paper" is Geiger et al.'s own procedure,
        with one figure and one ground; it takes any image, and returns a `PaperFigure`.
    nu, mu
        For "paper", the weights of decay and of smoothness in equation (2): 0.001 and 1.

    Examples
    --------
    >>> from napari_gestalt.workflows.stimuli import kanizsa
    >>> seen = figure_ground(kanizsa(size=256, support=0.5).image)
    >>> seen.table["depth"], seen.table["illusory_fraction"].round(1)
    (array([0, 1, 1, 1, 1]), array([0.5, 0. , 0. , 0. , 0. ]))
    """
    nu, mu = check_method(method, nu, mu)
    image = as_image(image)
    grey = image.greys(fill=nearest_filled)
    checked = as_hints(hints, grey.shape[-2:], [size for _, size in image.frames])
    if method == "paper" or grey.ndim == 3:
        read = partial(paper_figure, nu=nu, mu=mu) if method == "paper" else figure_ground

        def one(frame: int, progress: Progress) -> Any:
            own = [hint._replace(frame=None) for hint in checked if hint.frame in (None, frame)]
            return read(grey.reshape(-1, *grey.shape[-2:])[frame], hints=own, progress=progress)

        return by_frame(one, grey.shape, progress)
    progress(0, "Reading the drawing")
    drawing = with_faint_ink(Ink.read(ink_planes(image, grey), within(progress, 0, 0.1)))
    drawing, gratings = read_gratings(drawing, within(progress, 0.1, 0.2))
    best = organise(drawing, gratings, checked, within(progress, 0.2, 0.7))
    result = _result(best[0], grey, within(progress, 0.7, 1))
    others = partial(_alternatives, best, drawing, checked, grey.copy())
    return replace(result, alternatives=Alternatives(others))


def check_method(method: str, nu: float | None, mu: float | None) -> tuple[float, float]:
    """The checked nu and mu that a method runs with."""
    if not isinstance(method, str) or method not in METHODS:
        raise InputError(f"There is no method {method!r}; choose from {', '.join(METHODS)}.")
    if method != "paper" and (nu is not None or mu is not None):
        raise InputError("nu and mu belong to the method `paper`; choose it, or leave them out.")
    return (
        real_number(NU if nu is None else nu, "nu", 0, HEAVIEST),
        real_number(MU if mu is None else mu, "mu", 0, HEAVIEST),
    )


def _result(organisation: Organisation, grey: Window, progress: Progress = silent) -> FigureGround:
    """The surfaces of one organisation: completed, diffused, outlined and measured."""
    layering = obey_hints(order_in_depth(organisation, within(progress, 0, 0.4)), organisation)
    layering = part_overlaps(layering, organisation.interpretation.borders)
    progress(0.4, "Diffusing the whole")
    diffused = whole_field(layering)
    whole, stretches = outline_surfaces(layering, within(progress, 0.6, 0.9))
    progress(0.9, "Measuring surfaces")
    return FigureGround(
        layering.labels,
        diffused,
        surface_table(layering, [outline.label for outline in whole], diffused, grey),
        whole,
        energy=organisation.energy,
        stretches=stretches,
        inducers=list_inducers(layering, organisation),
    )


def _alternatives(
    best: list[Organisation], drawing: Ink, hints: list[Hint], grey: Window
) -> list[FigureGround]:
    rivals = runners_up([*best, *reversals(drawing, best[0], hints)], RUNNERS_UP)
    return [_result(rival, grey) for rival in rivals]
