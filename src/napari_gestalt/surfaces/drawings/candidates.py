"""Loops of inducers as candidate surfaces: a first border, and the evidence for it."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.spatial import KDTree

from napari_gestalt.arrays import Reals
from napari_gestalt.contours import curves
from napari_gestalt.contours.curves import Curve, angle, shifted, to_points, unit
from napari_gestalt.surfaces.drawings.borders import Border
from napari_gestalt.surfaces.drawings.inducers import RELIEF, Inducer
from napari_gestalt.surfaces.drawings.links import CONCAVE, Links, gaussian
from napari_gestalt.surfaces.drawings.loops import link_energies

Marked = tuple[Curve, NDArray[np.bool_]]
"""A ring, and which of its points lie on an edge or on the frame."""

ON_BORDER = 2.0
"""The evidence, in nats, of a further line that ends on a border that is already proposed."""
BORNE = 0.5
"""The same for a blunt end within the border, where cones also make the border."""
SMALLEST = 6.0
"""A surface is at least this many pixels across, beyond twice the width of its lines."""
SLIVER = 0.25
"""The least area over perimeter of a surface, as a share of the gaps between its line ends."""
GROWTH = 6
"""How many times a border may move out to the line ends beside it."""
EVEN = 3.0
"""A gap this many times as long as one beside it cannot borrow its curvature, and is straight."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """A closed border through inducers. It runs backwards round a hole or a patch of lines.

    Attributes
    ----------
    ring, real
        Its points, about a pixel apart, and which of them lie on an edge.
    hides, carries
        The inducers whose ink passes behind it, and the ends of lines that are drawn on it.
    continuation, corners
        Energies in nats: of its gaps less their alignment, and of the corners that it explains.
    dashes
        The strokes that draw its outline.
    bears
        The blunt ends of what stands on it, as cones do on a ball.
    """

    ring: Curve
    real: NDArray[np.bool_]
    hides: tuple[Inducer, ...]
    carries: tuple[Inducer, ...]
    continuation: float
    corners: float
    dashes: frozenset[Border] = field(default=frozenset(), kw_only=True)
    bears: tuple[Inducer, ...] = field(default=(), kw_only=True)

    @property
    def rings(self) -> list[Marked]:
        """All of its border."""
        return [(self.ring, self.real)]

    @cached_property
    def area(self) -> float:
        """Negative for a hole."""
        return curves.area(self.ring)

    @cached_property
    def polygon(self) -> shapely.Polygon:
        """What it encloses."""
        return shapely.Polygon(to_points(self.ring[:: 1 + len(self.ring) // 2000]))

    @cached_property
    def claims(self) -> frozenset[object]:
        """The pieces of border that it owns."""
        inducers = self.hides + self.carries + self.bears
        return frozenset[object](self.dashes).union(*(one.claims for one in inducers))


def make_candidate(
    loop: Links, inducers: list[Inducer], belief: Reals, spacing: Reals
) -> Candidate | None:
    """A loop's surface, or None if it is tiny, crosses itself or uses an edge twice."""
    chain = [inducers[k] for k in loop.first]
    is_end = np.array([one.is_end for one in chain])
    claims = [claim for one in chain for claim in one.claims]
    if len(set(claims)) < len(claims) or len(chain) + (~is_end).sum() < 4:
        return None
    paths = _paths(chain, loop.leave, loop.arrive)
    ring = np.concatenate(paths)
    widest = max(one.border.width * one.is_end for one in chain)
    if abs(curves.area(ring)) < (SMALLEST + 2 * widest) ** 2 or not is_simple(ring):
        return None
    side = np.sign(curves.area(ring))
    corners = -relief_of(chain, belief[loop.first], side)
    continuation = link_energies(loop, belief).sum()

    # A loop that runs down one side of a row of ends and up the other encloses nothing.
    gaps = [len(gap) for gap, end in zip(paths[1::2], is_end, strict=True) if end]
    if gaps and abs(curves.area(ring)) / len(ring) < SLIVER * np.median(gaps):
        return None

    hides, carries, leave, arrive = list(chain), list[Inducer](), loop.leave, loop.arrive
    for _ in range(GROWTH if side > 0 else 0):
        extra = _ends_along(
            chain, paths, inducers, spacing, set().union(*(one.claims for one in hides + carries))
        )
        for _, one, outside in extra:
            (hides if outside else carries).append(one)
            continuation -= ON_BORDER * one.belief
        # Between line ends the border is only interpolated, so further ends refine it.
        between = (is_end := np.array([one.is_end for one in chain])) & shifted(is_end, 1)
        places = [*enumerate(chain), *((at, one) for at, one, _ in extra if between[int(at)])]
        if len(places) == len(chain):
            break
        places.sort(key=lambda place: place[0])
        index, refined = [int(at) for at, _ in places], [one for _, one in places]
        again = _paths(refined, leave[index], arrive[index])
        if not is_simple(np.concatenate(again)):
            break
        chain, paths, leave, arrive = refined, again, leave[index], arrive[index]
    ring = np.concatenate(paths)
    real = np.repeat(np.tile([True, False], len(chain)), [len(path) for path in paths])
    for one in hides + carries:
        if one.is_end:
            real |= np.abs(ring - one.point) < one.border.width / 2
    return Candidate(ring, real, tuple(hides), tuple(carries), continuation, corners)


def with_spikes(surface: Candidate, blunt: list[Inducer], cones: set[Border]) -> Candidate:
    """The surface, with the blunt ends within its border explained too if cones make that."""
    own = {one.border for one in surface.hides + surface.carries}
    if surface.area < 0 or 2 * len(cones & own) <= len(own):
        return surface
    inside = shapely.contains_xy(surface.polygon, to_points(np.array([one.point for one in blunt])))
    bears = tuple(
        one for one, within in zip(blunt, inside, strict=True) if within and one.border not in own
    )
    return replace(surface, bears=bears, corners=surface.corners - BORNE * len(bears))


def relief_of(chain: list[Inducer], belief: Reals, side: float) -> float:
    """The corner costs that a border through these inducers spares the ink; `side` is its sense."""
    is_end = np.array([one.is_end for one in chain])
    relief = np.where(is_end, _end_evidence(chain, side), [RELIEF[one.kind] for one in chain])
    return float(np.minimum(relief, relief * belief).sum())


def is_simple(ring: Curve) -> bool:
    """Whether a ring keeps clear of itself, to within a few pixels."""
    coarse = ring[:: max(3, len(ring) // 1000)]
    return len(coarse) > 4 and shapely.LinearRing(to_points(coarse)).is_simple


def _bends(chain: list[Inducer]) -> tuple[Curve, Reals, Reals]:
    """The chord after each inducer, and the turn and curvature there if it is a line end."""
    heads, tails = (np.array([one.path[k] for one in chain]) for k in (0, -1))
    after = shifted(heads, 1) - tails
    before = shifted(after, -1)
    turn = angle(before, after) * [one.is_end for one in chain]
    return after, turn, 2 * np.sin(turn) / (np.abs(before + after) + 1e-9)


def _paths(chain: list[Inducer], leave: Reals, arrive: Reals) -> list[Curve]:
    """Each inducer's own points, and then those of the gap after it."""
    chords, turn, curvature = _bends(chain)
    paths = []
    for k, one in enumerate(chain):
        following, join = chain[(k + 1) % len(chain)], curves.bridge
        near = np.arange(k - 1, k + 3) % len(chain)
        angles = leave[k], arrive[k]
        if one.is_end and following.is_end:
            # Corners spoil the curvature at two ends running, so the second least is trusted.
            bend = curvature[near][np.argsort(np.abs(curvature[near]))[1]]
            half = np.arcsin(np.clip(bend * abs(chords[k]) / 2, -0.7, 0.7))
            even = abs(chords[k]) < EVEN * np.abs(chords[near[::2]]).min()
            angles = (half, half) if even and (curvature[near[1:3]] * bend > 0).all() else (0, 0)
            turns, straight = turn[near[1:3]], np.abs(turn[near[::3]]).max()
            if even and turns.prod() > 0 and 4 * straight + 0.5 < abs(turns.sum()) < 2.3:
                join, angles = curves.corner, tuple(turns)
            elif not even and _runs_along(one, chords[k]) and _runs_along(following, -chords[k]):
                # A border along the lines lies somewhere before the next line that it spares.
                start, stop = one.point, following.point
                detour = [start, start + chords[near[0]] / 2, stop - chords[near[2]] / 2, stop]
                if EVEN * np.abs(chords[near[::2]]).max() < abs(chords[k]):
                    paths += [one.path, curves.evenly(np.array(detour))[1:-1]]
                    continue
        elif one.is_end != following.is_end:
            out, into = one.headings[1], following.headings[0]
            half = angle(out, chords[k]) if out else angle(chords[k], into)
            angles = half, half
        paths += [one.path, join(one.path[-1], following.path[0], *angles)[1:-1]]
    return paths


def _runs_along(end: Inducer, chord: complex) -> bool:
    return bool(abs(np.sin(angle(end.towards, chord))) < 0.15)


def _end_evidence(chain: list[Inducer], side: float) -> Reals:
    """How smoothly each line end lies between its neighbours, and how regularly it points."""
    chords, turn, curvature = _bends(chain)
    lengths = np.abs(chords)
    step = np.minimum(lengths, shifted(lengths, -1)) + 1e-9
    change = np.minimum(*(np.abs(curvature - shifted(curvature, k)) for k in (-1, 1))) * step
    smooth = np.log(0.3 + 0.7 * 1.5 * gaussian(change, 0.06 + 0.7 / step))
    towards = np.array([one.towards for one in chain])
    slant = angle(1j * (unit(chords) + shifted(unit(chords), -1)), towards)
    parallel = np.minimum(*(np.abs(angle(towards, shifted(towards, k))) for k in (-1, 1)))
    regular = np.log(0.4 + 0.6 * 2 * np.maximum(gaussian(slant, 0.15), gaussian(parallel, 0.15)))
    return np.asarray(0.5 + smooth + regular - 4 * CONCAVE * np.clip(-side * turn, 0, 0.5))


def _ends_along(
    chain: list[Inducer],
    paths: list[Curve],
    inducers: list[Inducer],
    spacing: Reals,
    taken: set[object],
) -> list[tuple[float, Inducer, bool]]:
    """Other line ends in the gaps: each one's place along the chain, and if its line is outside."""
    ends = [
        k
        for k, one in enumerate(inducers)
        if one.kind == "line end" and taken.isdisjoint(one.claims)
    ]
    if not ends:
        return []
    gaps = paths[1::2]
    ring = np.concatenate(gaps)
    sizes = np.array([len(gap) for gap in gaps])
    owner = np.repeat(np.arange(len(gaps)), sizes)
    points = to_points(np.array([inducers[k].point for k in ends]))
    distances, nearest = KDTree(to_points(ring)).query(
        points, 16, distance_upper_bound=len(ring) / 12
    )
    inward, found = curves.normals(ring), []
    for k, apart, near in zip(ends, distances, nearest, strict=True):
        if near[0] == len(ring):
            continue
        # Past a corner two gaps are about as near, and it is the long one that was guessed.
        rivals = near[apart < 1.3 * apart[0] + 1e-9]
        at = rivals[sizes[owner[rivals]].argmax()]
        one, gap = inducers[k], owner[at]
        before, after = chain[gap], chain[(gap + 1) % len(chain)]
        outside = abs(angle(inward[near[0]], one.towards)) < np.pi / 2
        tolerance = 2 + one.border.width + 0.01 * sizes[gap]
        if before.is_end and after.is_end:
            across = 1j * unit(after.point - before.point)
            beyond = abs(angle(across, one.point - ring[at])) > np.pi / 2
            if abs(np.sin(angle(across, one.towards))) > 0.5 and (beyond or not outside):
                tolerance = max(tolerance, min(1.3 * spacing[k], 0.3 * sizes[gap]))
                outside = abs(angle(ring.mean() - one.point, one.towards)) < np.pi / 2
        elif abs(np.cos(angle(inward[at], one.towards))) < 0.25:
            continue  # A line that runs along an edge's continuation is not cut by it.
        if apart[0] < tolerance:
            gone, left = abs(one.point - before.path[-1]), abs(one.point - after.path[0])
            found.append((gap + (gone + 1e-3) / (gone + left + 2e-3), one, outside))
    return found
