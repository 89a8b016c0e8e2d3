"""The surfaces that a person sees in a drawing, illusory ones included."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from numpy.typing import ArrayLike

from napari_gestalt.compute import Progress, silent, within
from napari_gestalt.contours.arguments import as_list
from napari_gestalt.image import Image, as_image
from napari_gestalt.image.no_data import nearest_filled
from napari_gestalt.surfaces.diffusion import Window
from napari_gestalt.surfaces.drawings.colours import ink_planes
from napari_gestalt.surfaces.drawings.cues import Inducers, list_inducers
from napari_gestalt.surfaces.drawings.depth import obey_hints, order_in_depth
from napari_gestalt.surfaces.drawings.faint import with_faint_ink
from napari_gestalt.surfaces.drawings.field import whole_field
from napari_gestalt.surfaces.drawings.hints import as_hint
from napari_gestalt.surfaces.drawings.ink import Ink
from napari_gestalt.surfaces.drawings.organisation import Organisation, organise, runners_up
from napari_gestalt.surfaces.drawings.outlines import Stretch, outline_surfaces
from napari_gestalt.surfaces.drawings.table import surface_table
from napari_gestalt.workflows.planes import by_plane
from napari_gestalt.workflows.result import Segmentation

RUNNERS_UP = 3


class Alternatives(Sequence["FigureGround"]):
    """Runner-up organisations, which are worked out when they are first looked at."""

    def __init__(self, make: Callable[[], list["FigureGround"]] = list) -> None:
        self._make = make

    @cached_property
    def _results(self) -> list["FigureGround"]:
        return self._make()

    def __len__(self) -> int:
        return len(self._results)

    def __getitem__(self, index: Any) -> Any:
        return self._results[index]


@dataclass(frozen=True, eq=False, kw_only=True)
class FigureGround(Segmentation):
    """The surfaces that are seen in a drawing.

    `labels` holds their visible parts and `contours` their whole outlines. The table has `label`,
    `depth` (0 is nearest), `illusory_fraction` of the visible outline, the paper's
    `edge_perimeter`, the mean `entropy` in bits, and `energy` (0 for plain ink).

    Attributes
    ----------
    energy
        The organisation's score in nats. Lower is better, and taking all ink as it looks gives 0.
    stretches
        The outlines, cut where they change between real, illusory and hidden.
    inducers
        The cues, with their hypotheses.
    alternatives
        The next best organisations, the best first.
    """

    energy: float
    stretches: list[Stretch]
    inducers: Inducers
    alternatives: Sequence["FigureGround"] = field(default_factory=Alternatives)


def figure_ground(
    image: Image | ArrayLike, *, hints: Iterable[Sequence[float]] = (), progress: Progress = silent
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
    image = as_image(image)
    grey = image.greys(fill=nearest_filled)
    checked = [as_hint(hint, grey.shape[-2:]) for hint in as_list(hints, "hints")]
    if grey.ndim == 3:
        return by_plane(partial(figure_ground, hints=checked), grey, progress=progress)
    progress(0, "Reading the drawing")
    drawing = with_faint_ink(Ink.read(ink_planes(image, grey), within(progress, 0, 0.1)))
    best = organise(drawing, checked, within(progress, 0.1, 0.7))
    result = _result(best[0], grey, within(progress, 0.7, 1))
    return replace(result, alternatives=Alternatives(partial(_alternatives, best, grey.copy())))


def _result(organisation: Organisation, grey: Window, progress: Progress = silent) -> FigureGround:
    """The surfaces of one organisation: completed, diffused, outlined and measured."""
    layering = obey_hints(order_in_depth(organisation, within(progress, 0, 0.4)), organisation)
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


def _alternatives(best: list[Organisation], grey: Window) -> list[FigureGround]:
    return [_result(rival, grey) for rival in runners_up(best, RUNNERS_UP)]
