"""One selection among plain candidates and loops, in which objects may share pixels."""

import json
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib import resources
from typing import NamedTuple

import numpy as np
from scipy import sparse

from napari_gestalt.arrays import Indices, Numbered, Reals
from napari_gestalt.compute import Progress, parallel_map, within
from napari_gestalt.contours.curves import Curve, unit
from napari_gestalt.contours.regions import Regions, areas, from_lists
from napari_gestalt.perceptron import logistic
from napari_gestalt.prior import Prior
from napari_gestalt.prior.completion import hidden_arcs
from napari_gestalt.surfaces.detections import Detections
from napari_gestalt.surfaces.energy import Energy, Terms
from napari_gestalt.surfaces.overlaps import loops, terms
from napari_gestalt.surfaces.overlaps.loops import Loop
from napari_gestalt.surfaces.overlaps.pile import Pile
from napari_gestalt.surfaces.selection import select
from napari_gestalt.surfaces.shape_terms import shape_terms
from napari_gestalt.surfaces.terms import entropy_terms

BATCH = 200  # candidates measured by a thread at a time
WORTH = 0.33  # the chance of being a good outline from which a whole candidate is kept
EXPLAINED = 0.5  # reward for a typical object's perimeter of a mask, all of which needs an owner
WHOLENESS = 0.5  # a candidate counts as its area to this power, or its halves would outvote it
SAY = 0.3  # of the model in an image, since it alone knows debris from objects
MOST_LOST = 0.3  # share of a loop that may lie outside its clump
OWNS = 0.6  # share of a stretch from which a plain candidate claims it
TWINS, INSIDE = 0.5, 0.8  # the IoU, and the share of the smaller, from which two are rivals
GROUND = 1.0  # nats for each pixel of hidden border that lies a pixel out on the ground
SPREAD = 0.2  # least deviation of the logarithm of an object's area from the typical one
EDGE = 0.1  # nats for each pixel of it that lies on a clear edge
SWELL = 0.5  # pixels by which a hidden part is widened, or objects share less than they should
BLUR = 1.5  # pixels over which a notch is rounded


class Grouper(NamedTuple):
    """The energies of links and of whole candidates. They hold for any shape and size."""

    link: Energy
    whole: Energy


@cache
def fitted_grouper() -> Grouper:
    """The one that `scripts/fit_overlaps.py` fitted on invented piles."""
    data = json.loads((resources.files(__package__) / "fitted" / "grouper.json").read_bytes())
    return Grouper(*(Energy.from_dict(data[name]) for name in Grouper._fields))


@dataclass(frozen=True, eq=False)
class Wholes:
    """A pile's plain candidates and then its loops, with the stretches that each claims."""

    pile: Pile
    loops: list[Loop]
    regions: Regions
    claims: sparse.csr_array
    grouping: Terms

    @classmethod
    def of(cls, pile: Pile, link: Energy) -> "Wholes":
        """Group the pile's stretches."""
        plain, count = pile.plain.shape[0], len(pile.silhouette.paths)
        links, link_terms = loops.find_links(pile)
        energies = link(link_terms)
        found = loops.find_loops(pile, links, energies)
        regions, lost = loops.enclosed(found, pile.scene.zones)
        kept = np.flatnonzero(lost < MOST_LOST)
        found = [found[k] for k in kept]
        own = {**terms.loop_terms(found, links, energies, pile), "lost": lost[kept]}
        chains = [np.zeros(0, np.intp), *(links.first[loop.links] for loop in found)]
        claims = from_lists(np.concatenate(chains), np.cumsum(list(map(len, chains))), count)
        regions = sparse.vstack([pile.plain, regions[kept]], format="csr")
        chained = sparse.vstack([sparse.csr_array((plain, count)), claims], format="csr")
        claims = chained + pile.owned(regions).multiply(chained.sum(axis=1)[:, None] == 0) > OWNS
        return cls(
            pile,
            found,
            regions,
            sparse.csr_array(claims, dtype=np.float32),
            {name: np.append(np.zeros(plain), values) for name, values in own.items()},
        )

    def terms(self, which: Indices, energy: Energy, prior: Prior) -> Terms:
        """Every term of some candidates, among them what the model's own `energy` says."""
        regions, plain = self.regions[which], self.pile.plain.shape[0]
        measured, rings = (scene := self.pile.scene).measure(regions)
        shapes = shape_terms(rings, prior)
        stored = entropy_terms(regions, scene.weights) if scene.with_entropy else {}
        good, match = np.arcsinh(energy.outputs(measured | shapes | stored))
        # Each prior has potentials of its own, so only their sum can be compared among models.
        shapes = {name: values for name, values in shapes.items() if "energy" not in name}
        unranked = prior.percentiles is None
        return {
            **measured,
            **shapes,
            **terms.agreement_terms(self.pile, regions),
            **terms.border_terms(self.pile, rings),
            **{name: values[which] for name, values in self.grouping.items()},
            "irregularity": np.full(len(which), 0.5) if unranked else prior.irregularity(rings),
            "model: good": good,
            "model: match": match,
            "loop": which >= plain,
            "chosen": np.append(self.pile.chosen, 0)[np.minimum(which, plain)],
            "mask": np.full(len(which), self.pile.scene.covering),
        }

    def weigh(self, whole: Energy, energy: Energy, prior: Prior, progress: Progress) -> Reals:
        """The chances (2, n) that each candidate is a good whole outline, and a match."""
        count = self.regions.shape[0]

        def weigh_batch(batch: Indices) -> Reals:
            progress(batch[0] / count, "Weighing whole objects")
            terms = self.terms(batch, energy, prior)
            own = np.maximum(logistic(-np.sinh(terms["model: match"])), terms["like a match"])
            say = 0 if self.pile.scene.covering else SAY
            return np.asarray(logistic(-whole.outputs(terms)) ** (1 - say) * own**say)

        batches = np.array_split(np.arange(count), min(count, 2 + count // BATCH))
        return np.hstack(parallel_map(weigh_batch, batches))

    def choose(self, good: Reals) -> Indices:
        """The best set in which no stretch has two owners, and no object lies within another."""
        pile, size = self.pile, areas(self.regions)
        explained = self.claims @ pile.silhouette.sizes / (np.pi * pile.scene.diameter)
        explained *= pile.scene.covering
        costs = (WORTH - good) * pile.scene.sizes(size) ** WHOLENESS
        costs -= EXPLAINED * explained * np.minimum(good / WORTH, 1)
        # What the model finds by itself stays, unless something better takes its place.
        own = np.flatnonzero(pile.chosen)
        costs[own] = np.minimum(costs[own], -0.01)
        useful = np.flatnonzero(costs < 0)
        regions, size = self.regions[useful], size[useful]
        both = sparse.triu(regions @ regions.T, 1).tocoo()
        a, b, common = both.row, both.col, both.data
        clash = (common > TWINS * (size[a] + size[b] - common)) | (
            common > INSIDE * np.minimum(size[a], size[b])
        )
        claims = self.claims[useful]
        clash &= claims[a].multiply(claims[b]).sum(axis=1) == 0
        pairs = np.column_stack([a[clash], b[clash]])
        rivals = from_lists(pairs.ravel(), 2 * np.arange(len(pairs) + 1), len(useful)).T
        return useful[select(costs[useful], sparse.hstack([claims, rivals], format="csr"))]

    def drawn(self, chosen: Indices, prior: Prior) -> Regions:
        """The chosen candidates, with their hidden parts as the prior draws them."""
        pile, plain = self.pile, self.pile.plain.shape[0]

        # The objects of a picture tell its sizes better than the reading, which saw their parts.
        sizes = np.log(areas(self.regions[chosen]))
        middle = np.median(sizes)
        usual = float(middle), float(np.hypot(SPREAD, 1.5 * np.median(np.abs(sizes - middle))))

        def draw(loop: Loop) -> Loop:
            against, random = partial(_against, pile, usual), np.random.default_rng(0)
            ways = hidden_arcs(loop.runs, prior, random, against, blur=BLUR)
            if not len(ways.arcs):
                return loop
            # Good continuation errs in other ways than the prior, and their mean less than either.
            arcs = (loop.arcs + ways.central(caution=0)) / 2
            bow = np.sqrt(np.abs(np.sin(np.linspace(0, np.pi, arcs.shape[1]))))
            return replace(loop, arcs=arcs - 1j * SWELL * bow * unit(np.gradient(arcs, axis=1)))

        found = parallel_map(draw, [self.loops[k - plain] for k in chosen[chosen >= plain]])
        regions = loops.enclosed(found, pile.scene.zones)[0]
        return sparse.vstack([self.regions[chosen[chosen < plain]], regions], format="csr")


def _against(pile: Pile, usual: tuple[float, float], arcs: Curve, sizes: Reals) -> Reals:
    """The cost of hidden arcs that run over the ground, miss an edge, or give an unusual size."""
    step = np.abs(np.gradient(arcs, axis=-1))
    stray = np.maximum(-pile.depth.take(pile.flat(arcs)) - 0.5, 0)
    cost = GROUND * (stray * step).sum(axis=(1, 2))
    cost -= EDGE * np.abs((pile.edges.along(arcs) * step).sum(axis=2)).sum(axis=1)
    return np.asarray(cost + ((np.log(sizes) - usual[0]) / usual[1]) ** 2 / 2)


def whole_objects(
    found: Detections, energy: Energy, prior: Prior, clumps: Numbered | None, progress: Progress
) -> Detections:
    """Detections chosen again, now with loops of stretches among the candidates.

    `energy` is the model's own, and `clumps` are those that were divided, before any zoom.
    """
    progress(0, "Grouping borders")
    pile, grouper = Pile.of(found, clumps), fitted_grouper()
    if not pile.silhouette.paths or not len(found.good):
        return found._replace(shared=True)
    wholes = Wholes.of(pile, grouper.link)
    good, match = wholes.weigh(grouper.whole, energy, prior, within(progress, 0.2, 0.8))
    chosen = wholes.choose(good)
    progress(0.85, "Drawing hidden parts")
    surfaces = wholes.drawn(chosen, prior)
    drawn = Detections(found.scene, found.zoom, surfaces, good[chosen], match[chosen], shared=True)
    return drawn.only(np.flatnonzero(areas(surfaces)))
