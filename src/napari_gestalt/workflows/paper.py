"""`figure_ground` by Geiger et al.'s own procedure."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from napari_gestalt.arrays import Floats, Labels, Reals
from napari_gestalt.compute import Progress, silent, within
from napari_gestalt.contours import trace_labels
from napari_gestalt.contours.arguments import whole_number
from napari_gestalt.contours.curves import pixels, to_curve, to_points
from napari_gestalt.errors import InputError
from napari_gestalt.surfaces.drawings.cues import BEHIND, PLAIN
from napari_gestalt.surfaces.drawings.depth import ILLUSORY, REAL, Layering, Surface
from napari_gestalt.surfaces.drawings.outlines import outline_surfaces
from napari_gestalt.surfaces.drawings.paper import EdgeSources, Trial, pieces, search, signed
from napari_gestalt.surfaces.drawings.table import surface_table
from napari_gestalt.surfaces.hints import Hint
from napari_gestalt.surfaces.stretches import Inducers
from napari_gestalt.tables import Table
from napari_gestalt.workflows.figure_result import RUNNERS_UP, Alternatives, FigureGround


@dataclass(frozen=True, eq=False, kw_only=True)
class PaperFigure(FigureGround):
    """One organisation under the paper's procedure. `labels` numbers the pieces of P > 0.

    Attributes
    ----------
    sources
        sigma_0, so that `field` is `diffuse(image, sources, nu, mu)`.
    S, junction_cost
        The paper's entropy in bits a pixel, and our cost of concave junctions in the same unit.
        `energy` is their sum.
    organisations
        A row for each that was tried, the best first: `organisation`, `S`, `junction_cost`,
        `total`, and whether it is the one `shown`.
    """

    sources: NDArray[np.int8]
    S: float
    junction_cost: float
    organisations: Table
    _state: "_State" = field(repr=False)

    def nearest_inducer(self, row: float, column: float) -> tuple[int, float]:
        """The index of the inducer whose edge passes nearest to a point, and its distance."""
        return self._state.edges.nearest(row, column)

    def flip(self, inducer: int, *, progress: Progress = silent) -> "PaperFigure":
        """The result with figure and ground swapped at one of `inducers`, diffused afresh."""
        edges, trials, shown = self._state.edges, self._state.trials, self._state.shown
        if self.labels.ndim != 2:
            raise InputError("This result is of a stack. Run one plane to flip its inducers.")
        if not edges.inducers:
            raise InputError("The image has no edges, and so no inducer to flip.")
        inducer = whole_number(inducer, "The inducer", 0, len(edges.inducers) - 1)
        hypotheses = shown.hypotheses.flip(inducer)
        known = next((one for one in trials if one.tried(hypotheses)), None)
        trial, diffused = edges.attempt(hypotheses, within(progress, 0, 0.8))
        if known is None:
            trials = sorted([*trials, trial], key=lambda one: one.total)
        return _result(_State(edges, trials, known or trial), diffused)


@dataclass(frozen=True, eq=False)
class _State:
    edges: EdgeSources
    trials: list[Trial]
    shown: Trial


def paper_figure(
    grey: Floats, *, hints: Sequence[Hint], nu: float, mu: float, progress: Progress
) -> PaperFigure:
    """Find the inducers of one plane, try hypotheses at them, and threshold the best diffusion."""
    edges = EdgeSources.find(grey.copy(), nu, mu, within(progress, 0, 0.2))
    trials, diffused = search(edges, hints, within(progress, 0.2, 0.9))
    progress(0.9, "Measuring surfaces")
    return _result(_State(edges, trials, trials[0]), diffused)


def _result(state: _State, diffused: Reals) -> PaperFigure:
    edges, trials, shown = state.edges, state.trials, state.shown
    flipped, field = shown.hypotheses.flipped, signed(diffused)
    sources = edges.sources(flipped)
    layering = _traced(pieces(edges, field, flipped), sources)
    whole, stretches = outline_surfaces(layering, silent)
    return PaperFigure(
        layering.labels,
        field,
        surface_table(layering, [outline.label for outline in whole], field, edges.image),
        whole,
        energy=shown.total,
        stretches=stretches,
        inducers=_inducers(edges, flipped, layering.labels, sources),
        alternatives=Alternatives(partial(_alternatives, state)),
        sources=sources,
        S=shown.entropy,
        junction_cost=shown.junction_cost,
        organisations={
            "organisation": np.array([str(one.hypotheses) for one in trials]),
            "S": np.array([one.entropy for one in trials]),
            "junction_cost": np.array([one.junction_cost for one in trials]),
            "total": np.array([one.total for one in trials]),
            "shown": np.array([one is shown for one in trials]),
        },
        _state=state,
    )


def _alternatives(state: _State) -> list[FigureGround]:
    edges, trials = state.edges, state.trials
    return [
        _result(_State(edges, trials, one), edges.attempt(one.hypotheses, silent)[1])
        for one in [one for one in trials if one is not state.shown][:RUNNERS_UP]
    ]


def _traced(labels: Labels, sources: NDArray[np.int8]) -> Layering:
    """The figure's pieces. A border is real beside a source or the frame, and else illusory."""
    real = ndimage.maximum_filter(sources != 0, 3, mode="constant", cval=True)
    surfaces = [
        Surface(
            [
                (ring, np.where(real[pixels(ring, labels.shape)], REAL, ILLUSORY))
                for ring in map(to_curve, outline.rings)
            ]
        )
        for outline in trace_labels(labels)
    ]
    return Layering(surfaces, labels, np.zeros(0, np.uint32))


def _inducers(
    edges: EdgeSources, flipped: NDArray[np.bool_], labels: Labels, sources: NDArray[np.int8]
) -> Inducers:
    points, inward = (
        np.array([(one.point, one.inward) for one in edges.inducers], complex).reshape(-1, 2).T
    )
    owners, figure = np.zeros(len(points), np.uint32), sources.flat[edges.pixels] > 0
    np.maximum.at(owners, edges.owners[figure], labels.flat[edges.pixels[figure]])
    return Inducers(
        to_points(points),
        np.array([one.kind for one in edges.inducers], str),
        np.where(flipped, BEHIND, PLAIN),
        to_points(np.where(flipped, -inward, inward)),
        owners,
    )
