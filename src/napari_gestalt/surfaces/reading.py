"""The one choice among readings of an image: which channel, which polarity and which size.

Geiger's test is global. The right reading draws sharp borders along the image's strongest edges;
a wrong one leaves those edges unused, or is in doubt about the surfaces that it puts there.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from napari_gestalt.arrays import Floats, Indices, Reals
from napari_gestalt.compute import Progress, fast_kernel, together
from napari_gestalt.evidence.maps import BOUNDARY, FOREGROUND
from napari_gestalt.image.filters import blur, dilate
from napari_gestalt.surfaces.channels import Feed
from napari_gestalt.surfaces.entropy import entropy
from napari_gestalt.surfaces.plane import Plane

STEP = 0.125  # octaves between the diameters that are scored
OCTAVES = np.arange(1, 12.5, STEP)
"""Those diameters, as logarithms to base 2."""

SPREAD = 0.4  # octaves by which the objects of one reading differ, as a deviation
NOISE = 3.0  # times the median squared gradient, below which it is no edge
OUTSCORED = 0.2  # of its inverse's score so far; a feed with less is not read at finer zooms
CLEAR = 0.25  # score from which a reading is trusted
FINEST_USUAL = 0.5  # the zoom beyond which only planes with small objects, or none, are read
SMALL = 0.7  # working sizes below which objects call for a finer zoom
STRAY = 0.2  # nats for each octave by which a size lies outside those that the model has seen
NOTHING, FIELD = 0.02, 300**2
"""The score of "nothing here" on so many zoomed pixels. One sharp object in noise has more."""
PARTS = 2.0  # octaves below a size from which objects would be its parts
FEW_SMALL = 0.05  # share of the edges along small objects from which a finer zoom is read
PASSED = 0.8  # working sizes; the last zoom but one is left out if it would show none so large
OTHER_FEED = 0.9  # weight of all but the first feed's score, so that a tie goes to the plain one


@dataclass(frozen=True)
class Reading:
    """How an image was read.

    Attributes
    ----------
    feed
        The channels and the polarity.
    diameter
        A typical object's size in pixels, as the diameter of a disc with its area.
    score
        From 0 to 1: the share of the image's edges that lie along the borders of objects of about
        that size, each counted by how sure the network is of it. It is 0 for "nothing here".
    source
        The channels in words, for images that have several.
    """

    feed: Feed
    diameter: float
    score: float
    source: str = ""

    @property
    def channel(self) -> int | None:
        """The channel that was read, among those given to the model; None if it read several."""
        chosen = set(self.feed.channels or ())
        return chosen.pop() if len(chosen) == 1 else None

    @property
    def inverted(self) -> bool:
        """Whether the objects are dark where the model's examples were bright, or the reverse."""
        return self.feed.inverted

    def having_found(self, count: int) -> "Reading":
        """This reading or, if no candidate beat it, "nothing here"."""
        return self if count else replace(self, score=0)

    def __str__(self) -> str:
        size = f"objects {self.diameter:.0f} px across" if self.score else "nothing here"
        return ", ".join(filter(None, [self.source, "inverted" * self.inverted, size]))


def choose_reading(
    rivals: Mapping[Feed, Sequence[Plane]],
    working: float,
    seen: tuple[float, float],
    diameter: float | None,
    progress: Progress,
) -> Reading:
    """The feed and size with the best score over some planes. `diameter` fixes the size."""
    votes = {feed: np.zeros(len(OCTAVES)) for feed in rivals}
    surveys = {feed: _survey(planes, working, seen[1], diameter) for feed, planes in rivals.items()}
    outside = abs(OCTAVES - OCTAVES.clip(*np.log2(seen)))
    allowed = np.exp(-STRAY * outside)
    if diameter is not None:
        allowed = np.exp(-(((OCTAVES - np.log2(diameter)) / SPREAD) ** 2) / 2)
    scores, rounds = dict(votes), 0
    while surveys:
        for feed in list(surveys):
            progress(1 - 0.8**rounds, "Choosing how to read it")
            if (found := next(surveys[feed], None)) is None:
                del surveys[feed]
                continue
            votes[feed] = found
            weight = 1 if feed == next(iter(rivals)) else OTHER_FEED
            scores[feed] = _unless_made_of_parts(_pooled(found), outside) * allowed * weight
        rounds += 1
        # Only its own inverse can outscore a feed: another channel may show much smaller objects.
        for feed in list(surveys):
            inverse = scores.get(replace(feed, inverted=not feed.inverted), np.zeros(1)).max()
            if inverse > CLEAR and scores[feed].max() <= OUTSCORED * inverse:
                del surveys[feed]
    feed = max(scores, key=lambda feed: scores[feed].max())
    peak = scores[feed].argmax()
    if not (score := min(float(scores[feed][peak]), 1)):
        return Reading(feed, diameter or working, 0)
    near = votes[feed] * (abs(OCTAVES - OCTAVES[peak]) < 2 * SPREAD)
    return Reading(feed, diameter or float(2 ** np.average(OCTAVES, weights=near)), score)


def _survey(
    planes: Sequence[Plane], working: float, largest: float, diameter: float | None
) -> Iterator[Reals]:
    """The votes for each diameter so far, from coarse zooms to fine, for as long as it pays."""
    zooms = planes[0].evidence.zooms(planes[0].pixels(1), working)
    if diameter is not None:
        zooms = [min(zooms, key=lambda zoom: abs(np.log(zoom * diameter / working)))]
    found: list[Reals] = []
    trust: list[Reals] = []
    for zoom in zooms:
        if 2 * zoom == zooms[-1] and found and _all_smaller(found[-1], PASSED * working / zoom):
            continue
        found.append(np.mean([votes_at(plane, zoom) for plane in planes], axis=0))
        # Each size is judged at the zooms that bring it nearest to the working size.
        trust.append(np.exp(-2 * (OCTAVES - np.log2(working / zoom)) ** 2) + 1e-200)
        votes = np.average(found, axis=0, weights=trust)
        if 2 * zoom >= FINEST_USUAL / 2 or zoom == zooms[-1]:
            yield votes
        small = found[-1][2**OCTAVES * zoom < SMALL * working].sum()
        settled = _pooled(votes).max() > CLEAR and small < FEW_SMALL
        # An unusually large object may be a colony, whose parts show only at the finest zoom.
        if zoom >= FINEST_USUAL and settled and 2 ** OCTAVES[_pooled(votes).argmax()] <= largest:
            return


def _all_smaller(votes: Reals, diameter: float) -> bool:
    """Whether some votes are clearly for objects, and hardly any for objects of this diameter."""
    return bool(_pooled(votes).max() > CLEAR and votes[diameter < 2**OCTAVES].sum() < FEW_SMALL)


def _unless_made_of_parts(scores: Reals, outside: Reals) -> Reals:
    """Each size's score, less as far as much smaller objects explain edges that it leaves unused.

    That tells a colony from one large object, though both have a sharp outline. Parts count the
    more, the more octaves a size lies `outside` those that the model has seen.
    """
    gap = round(PARTS / STEP)
    parts = np.pad(np.maximum.accumulate(scores)[:-gap], (gap, 0))
    return scores * (1 - parts.clip(0, 1)) ** (1 + 2 * outside)


def _pooled(votes: Reals) -> Reals:
    """The votes for objects of about each size."""
    steps = np.arange(-12, 13) * STEP / (1.5 * SPREAD)
    return np.convolve(votes, np.exp(-(steps**2) / 2), "same")


def shows_nothing(plane: Plane, zoom: float) -> bool:
    """Whether "nothing here" beats a reading on this plane, which may be one of many."""
    fields = max(plane.maps(zoom)[FOREGROUND].size / FIELD, 1)
    return bool(votes_at(plane, zoom).sum() * fields < NOTHING)


def votes_at(plane: Plane, zoom: float) -> Reals:
    """For each diameter, the share of the edges at this zoom that such objects explain."""
    maps = plane.maps(zoom)
    foreground, pixels = maps[FOREGROUND], plane.pixels(zoom)

    def explained() -> tuple[Indices, Floats]:
        edges = sum(map(_edges, pixels), np.zeros_like(foreground))
        nearby = dilate(foreground, 2)
        places = np.flatnonzero((nearby > 0.5) & (edges > 0))
        figure, ground = nearby.take(places), dilate(-foreground, 2).take(places)
        border = np.maximum(figure + ground, dilate(maps[BOUNDARY], 2).take(places))
        return places, edges.take(places) * border * (1 - entropy(2 * figure - 1)) / len(pixels)

    diameters, (places, shares) = together(
        lambda: dilate(plane.diameters(zoom), 2), explained, size=foreground.size
    )
    diameters = diameters.take(places)
    bins = np.rint((np.log2(diameters.clip(1) / zoom) - OCTAVES[0]) / STEP).clip(
        0, len(OCTAVES) - 1
    )
    return np.bincount(bins.astype(int), shares * (diameters > 0), len(OCTAVES)).astype(float)


def _edges(channel: Floats) -> Floats:
    """Each pixel's share of the gradient that stands out of the noise."""
    power = _squared_gradient(blur((channel - channel.flat[0]) / (np.ptp(channel) or 1), 2))
    edges = np.sqrt(power) - np.sqrt(NOISE * np.median(power[::3, ::3]))
    np.maximum(edges, 0, out=edges)
    return np.asarray(edges / (edges.sum() or 1), np.float32)


@fast_kernel
def _squared_gradient(plane: Floats) -> Floats:
    out = np.zeros_like(plane)
    for y in range(1, plane.shape[0] - 1):
        for x in range(1, plane.shape[1] - 1):
            out[y, x] = (plane[y + 1, x] - plane[y - 1, x]) ** 2 + (
                plane[y, x + 1] - plane[y, x - 1]
            ) ** 2
    return out
