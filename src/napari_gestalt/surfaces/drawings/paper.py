"""Geiger et al.'s own procedure: a hypothesis at each inducer, one diffusion, and its entropy.

Nothing here groups inducers or draws a curve between them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree
from skimage.measure import label
from skimage.segmentation import find_boundaries

from napari_gestalt.arrays import Floats, Indices, Labels, Reals
from napari_gestalt.compute import Progress, silent, within
from napari_gestalt.contours.curves import Curve, angle, normals, shifted, span, to_points
from napari_gestalt.errors import InputError
from napari_gestalt.surfaces.diffusion import diffuse, edge_strengths
from napari_gestalt.surfaces.drawings.backdrop import backdrops
from napari_gestalt.surfaces.drawings.borders import CORNER, FRAME, Border, find_borders
from napari_gestalt.surfaces.drawings.ink import Ink
from napari_gestalt.surfaces.drawings.regions import InkRegions, find_regions
from napari_gestalt.surfaces.entropy import entropy
from napari_gestalt.surfaces.hints import Hint

Flags = NDArray[np.bool_]

SOURCE = 0.5
"""The paper's rule: a pixel whose e(k) is at least this is a source."""
BESIDE = 2.0
"""A source lies within this many pixels of its inducer."""
FLAT = 0.004
"""An image is of flat inks if half its ink has a smaller e(k): one grey level in 250."""
JUNCTION = 16.0
"""The cost of a concave junction of the figure, in bits for each pixel of a square as wide as its
ink. The paper gives none, and without one the pac-men beat the square."""
BITE = 1.5
"""A bite is this many times as long as its ink is wide, which a ragged border's dents are not."""
MOST_RINGS = 2000
"""Only so many borders, the longest, are given hypotheses. The rest are edges and no more."""
MOST_FLIPS, FLIP_PIXELS = 8, 2**21
"""The search flips at most so many single inducers, and diffuses so many pixels in doing so."""
UNRESOLVED = 1e-4
"""Below this share of the largest P, its sign is lost in the solver's error."""


@dataclass(frozen=True, eq=False)
class EdgeInducer:
    """A stretch of edge between `region` and `facing`, with the first on its left.

    `after` is the inducer that follows it round a convex corner, or -1. A bite runs between two
    such corners and turns inwards, as a pac-man's mouth does.
    """

    kind: str
    path: Curve
    inward: complex
    region: int
    facing: int
    width: float
    after: int
    is_bite: bool
    is_hidden: bool

    @property
    def point(self) -> complex:
        """Its middle."""
        return complex(self.path[len(self.path) // 2])


@dataclass(frozen=True, eq=False)
class Hypotheses:
    """One for each inducer. `flipped` says where the figure is on the far side of the ink.

    They are those that `start` describes, but for the inducers in `changed`.
    """

    start: str
    flipped: Flags
    changed: frozenset[int] = frozenset()

    def __str__(self) -> str:
        changed = ", ".join(map(str, sorted(self.changed)))
        return self.start + f"; flipped: {changed}" * bool(changed)

    def flip(self, inducer: int) -> "Hypotheses":
        """The same, with figure and ground swapped at one inducer."""
        flipped = self.flipped ^ (np.arange(len(self.flipped)) == inducer)
        return Hypotheses(self.start, flipped, self.changed ^ {inducer})


@dataclass(frozen=True, eq=False)
class Trial:
    """An organisation that was diffused, with its S and its junction cost."""

    hypotheses: Hypotheses
    entropy: float
    junction_cost: float

    def tried(self, other: Hypotheses) -> bool:
        """Whether it has these hypotheses, by whatever name."""
        return np.array_equal(self.hypotheses.flipped, other.flipped)

    @property
    def total(self) -> float:
        """What the search minimises."""
        return self.entropy + self.junction_cost


@dataclass(frozen=True, eq=False)
class EdgeSources:
    """An image with its inducers. Source k is pixel `pixels[k]`, and belongs to `owners[k]`."""

    image: Floats
    regions: Labels
    inducers: list[EdgeInducer]
    pixels: Indices
    owners: Indices
    nu: float
    mu: float

    @classmethod
    def find(cls, image: Floats, nu: float, mu: float, progress: Progress) -> "EdgeSources":
        """Cut the image's edges into inducers at their convex corners, junctions and line ends."""
        edge = edge_strengths(image)[0]
        regions = _regions(image, edge, within(progress, 0, 0.5))
        borders = find_borders(regions, within(progress, 0.5, 1), longest=MOST_RINGS)
        inducers: list[EdgeInducer] = []
        for border in borders:
            inducers += _cut(border, len(inducers))
        # A soft edge is too weak for the paper's rule, so the two pixels astride it count too.
        pixels = np.flatnonzero((edge >= SOURCE) | (find_boundaries(regions.labels) & (edge > 0)))
        places = np.column_stack(np.unravel_index(pixels, image.shape))
        owners, apart = _nearest(inducers, places)
        near = apart <= BESIDE
        return cls(image, regions.labels, inducers, pixels[near], owners[near], nu, mu)

    def nearest(self, row: float, column: float) -> tuple[int, float]:
        """The inducer that passes nearest to a point, and its distance in pixels."""
        if not self.inducers:
            raise InputError("The image has no edges, and so no inducer to take a hypothesis.")
        owners, apart = _nearest(self.inducers, np.array([[row, column]]))
        return int(owners[0]), float(apart[0])

    def sources(self, flipped: Flags) -> NDArray[np.int8]:
        """sigma_0: 1 for figure, -1 for ground, and 0 where there is no hypothesis."""
        inks = np.array([one.region for one in self.inducers], int)
        on_ink = self.regions.flat[self.pixels] == inks[self.owners]
        sources = np.zeros(self.image.shape, np.int8)
        sources.flat[self.pixels] = np.where(on_ink != flipped[self.owners], 1, -1)
        return sources

    def junction_cost(self, flipped: Flags) -> float:
        """The cost of the figure's concave junctions, in bits a pixel like S."""
        concave = (
            one.after >= 0 and flipped[one.after] if flip else one.is_bite
            for one, flip in zip(self.inducers, flipped, strict=True)
        )
        area = sum(one.width**2 for one, has in zip(self.inducers, concave, strict=True) if has)
        return JUNCTION * area / self.image.size

    def attempt(self, hypotheses: Hypotheses, progress: Progress) -> tuple[Trial, Reals]:
        """Diffuse one set of hypotheses, and return its score and P."""
        sources, cost = self.sources(hypotheses.flipped), self.junction_cost(hypotheses.flipped)
        field = diffuse(self.image, sources, self.nu, self.mu, progress=progress)
        return Trial(hypotheses, float(entropy(field).mean()), cost), field


def search(
    edges: EdgeSources, hints: Sequence[Hint], progress: Progress = silent
) -> tuple[list[Trial], Reals]:
    """The organisations that were tried, the best first, and the P of the best."""
    bite = np.array([one.is_bite for one in edges.inducers], bool)
    hidden = np.array([one.is_hidden for one in edges.inducers], bool)
    fixed = dict(_hypothesis(edges, hint) for hint in hints)
    flips = min(MOST_FLIPS, FLIP_PIXELS // edges.image.size)
    largest = sorted(np.flatnonzero(bite), key=lambda k: -len(edges.inducers[k].path))[:flips]
    trials: list[Trial] = []

    def organisations() -> Iterator[Hypotheses]:
        yield Hypotheses("the ink is the figure", hidden.copy())
        yield Hypotheses("a figure covers the bites", hidden | bite)
        yield Hypotheses("the backdrop is the figure", ~hidden)
        for k in largest:
            yield trials[0].hypotheses.flip(int(k))

    for done, hypotheses in enumerate(organisations()):
        hypotheses.flipped[list(fixed)] = list(fixed.values())
        if any(trial.tried(hypotheses) for trial in trials):
            continue
        count = 3 + len(largest)
        trial, field = edges.attempt(hypotheses, within(progress, done / count, (done + 1) / count))
        # S is the same for a set of hypotheses and its reverse, and then the first tried stays.
        place = sum(other.total <= trial.total + 1e-6 for other in trials)
        trials.insert(place, trial)
        if place == 0:
            best_field = field
    return trials, best_field


def pieces(edges: EdgeSources, field: Floats, flipped: Flags) -> Labels:
    """Number the connected parts of P > 0. Ink that lies behind a figure is no part of it."""
    behind = [
        one.region if flip else one.facing
        for one, flip in zip(edges.inducers, flipped, strict=True)
    ]
    sides = np.where(np.isin(edges.regions, behind), edges.regions, 0) + 1
    return np.asarray(label(sides * (field > 0), connectivity=1), np.uint32)


def signed(field: Reals) -> Floats:
    """P, with the sign of the nearest resolved pixel wherever it has decayed to nothing."""
    lost = np.abs(field) <= UNRESOLVED * np.abs(field).max()
    if lost.any() and not lost.all():
        nearest = ndimage.distance_transform_edt(lost, return_distances=False, return_indices=True)
        field = np.copysign(np.maximum(np.abs(field), 1e-30), field[tuple(nearest)])
    return field.astype(np.float32)


def _regions(image: Floats, edge: Floats, progress: Progress) -> InkRegions:
    """The sides of the edges. Shading, as in a micrograph, is not cut into inks."""
    ink = Ink.read([image], within(progress, 0, 0.2))
    backdrop = backdrops(ink)[0]
    inked = np.abs(ink.planes[0] - backdrop) > ink.threshold
    flat = 2 * np.count_nonzero(inked & (edge < FLAT)) > np.count_nonzero(inked)
    return find_regions(ink, backdrop, within(progress, 0.2, 1), by_tone=bool(flat))


def _cut(border: Border, first: int) -> list[EdgeInducer]:
    """A border's inducers, which are numbered from `first`."""
    ring, count, cap = border.ring, len(border.ring), round(border.width / 2) + 1
    corners = set(border.convex.tolist())
    cuts = corners | set(np.flatnonzero(border.facing != shifted(border.facing, -1)).tolist())
    for tip in border.ends.tolist():
        cuts = {k for k in cuts if abs(ring[k] - ring[tip]) > cap + border.scale}
        cuts |= {(tip - cap) % count, (tip + cap) % count}
    stops, inward = sorted(cuts) or [0], normals(ring)
    chords = shifted(ring, 2) - shifted(ring, -2)
    turns = angle(chords, shifted(chords, 1))
    found: dict[int, EdgeInducer] = {}
    for start, stop in pairwise([*stops, stops[0] + count]):
        middle = (start + stop) // 2 % count
        facing = int(border.facing[middle])
        # An edge between two inks lies on both their borders, and is one inducer.
        if facing == FRAME or facing >= border.region or stop - start < 2:
            continue
        inner = span(turns, start + border.scale, stop - border.scale - 1)
        concave = ((border.concave - start) % count < stop - start).sum()
        is_end = ((border.ends - start) % count < stop - start).any()
        between = not facing and not is_end and {start, stop % count} <= corners
        between &= concave <= 2 and stop - start > max(BITE * border.width, 4 * border.scale)
        found[start] = EdgeInducer(
            "line end" if is_end else "T-junction" if facing else "corner" if concave else "edge",
            span(ring, start, stop),
            complex(inward[middle]),
            border.region,
            facing,
            border.width,
            stop % count,
            bool(between and inner.sum() < -CORNER and len(corners) > 1),
            any((middle - a) % count < b - a for a, b, _ in border.hidden),
        )
    numbers = {start: first + k for k, start in enumerate(found) if start in corners}
    return [replace(one, after=numbers.get(one.after, -1)) for one in found.values()]


def _nearest(inducers: list[EdgeInducer], points: NDArray[np.number]) -> tuple[Indices, Reals]:
    if not inducers:
        return np.zeros(len(points), np.intp), np.full(len(points), np.inf)
    paths = [one.path[1:-1] for one in inducers]
    apart, nearest = KDTree(to_points(np.concatenate(paths))).query(points)
    return np.repeat(np.arange(len(paths)), [len(path) for path in paths])[nearest], apart


def _hypothesis(edges: EdgeSources, hint: Hint) -> tuple[int, bool]:
    """The inducer nearest to a hint, and whether it must be flipped to agree with it."""
    k, _ = edges.nearest(hint.row, hint.column)
    on_ink = edges.regions[round(hint.row), round(hint.column)] == edges.inducers[k].region
    return k, bool(on_ink != hint.figure)
