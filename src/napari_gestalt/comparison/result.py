"""What `compare` returns."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from napari_gestalt.arrays import Labels, Mask, Reals
from napari_gestalt.comparison.classifier import Classifier, accuracy_error
from napari_gestalt.comparison.differences import Differences
from napari_gestalt.comparison.inputs import image_of, read_images
from napari_gestalt.comparison.objects import Design, Objects, pairs
from napari_gestalt.comparison.pixel_grid import FEWEST_PIXELS
from napari_gestalt.comparison.stretches import telling_stretches
from napari_gestalt.comparison.terms import WHOLE, Basis, Term, term_values
from napari_gestalt.compute import Progress, silent
from napari_gestalt.contours import Outline, Points, as_labels
from napari_gestalt.contours.arguments import whole_number
from napari_gestalt.errors import InputError
from napari_gestalt.image import Image
from napari_gestalt.prior import Potential, Prior, learn_prior
from napari_gestalt.prior.learning import rough_samples
from napari_gestalt.tables import Table

DRAWN = 500
"""Outlines of each group that make its histograms and its prior."""
MOST_SAMPLES = 200
BINS = 24
TAIL = 0.01
"""The share of a group's values that a histogram leaves off at either end."""
CUT_DOUBT = 1e-4
"""The factor on the log odds of a cut object. What is seen of it is not its shape."""


class Telling(NamedTuple):
    """A real outline that speaks for its group.

    Attributes
    ----------
    row
        Its place in the table of `objects`.
    points, evidence, marked
        Its nodes (N, 2), how strongly (N,) each speaks for the group, and where it does most.
    """

    row: int
    points: Points
    evidence: Reals
    marked: Mask


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """How some groups of shapes differ. `Comparison` adds the words and the page."""

    design: Design
    basis: Basis
    classifier: Classifier
    held_out: Reals
    """Each object's scores (M, groups) from the classifier that never saw its unit."""
    shape: Differences
    size: Differences | None
    areas: Reals
    area_unit: str
    seed: int
    _priors: dict[int, Prior] = field(default_factory=dict)

    @property
    def names(self) -> tuple[str, ...]:
        """The groups, in the order of the columns of `chances`."""
        return self.design.names

    @property
    def p_value(self) -> float:
        """The p-value for shape: how often shuffled units differ as much as the groups do."""
        return self.shape.test.p_value

    @property
    def smallest_p(self) -> float:
        """The least `p_value` that so few units, or so many shuffles, allow."""
        return self.shape.test.smallest_p

    @property
    def size_p_value(self) -> float:
        """The p-value for the areas. It is NaN if only some images have a pixel size."""
        return self.size.test.p_value if self.size else np.nan

    @property
    def differences(self) -> Table:
        """A row for each pair of groups, law and scale, the clearest first."""
        return self.shape.table

    @property
    def sizes(self) -> Table:
        """A row for each pair of groups. Its levels are geometric mean areas, in `area_unit`."""
        return self.size.table if self.size else {}

    @property
    def confusion(self) -> Reals:
        """The share of each group (row) that was taken for each group (column) while held out."""
        counts = np.zeros((len(self.names),) * 2)
        np.add.at(counts, (self.design.groups, self.held_out.argmax(axis=1)), 1)
        return np.asarray(counts / self.design.counts[:, None])

    @property
    def accuracy(self) -> float:
        """The cross-validated balanced accuracy. Guessing gives 1 over the number of groups."""
        return float(self.confusion.diagonal().mean())

    @property
    def accuracy_error(self) -> float:
        """The standard error of `accuracy`."""
        right = self.held_out.argmax(axis=1) == self.design.groups
        return accuracy_error(self.design, 1.0 * right)

    @property
    def objects(self) -> Table:
        """A row for each compared object, with its chances from a classifier that never saw it."""
        design = self.design
        known = {"group": np.array(self.names)[design.groups]}
        known["unit"] = np.array(design.unit_names)[design.units]
        return known | self._table(design.objects, self.held_out)

    def chances(self, outlines: Any, spacing: ArrayLike | None = None) -> Reals:
        """Each outline's calibrated probabilities (M, groups), if all groups are equally common.

        It takes whatever a group may be. An object that the border cuts gets nearly even chances.
        """
        return self.classifier.chances(self._scores(Objects.of(read_images(outlines, spacing))))

    def classify(self, outlines: Any, spacing: ArrayLike | None = None) -> list[str]:
        """The name of each outline's likeliest group."""
        return [self.names[best] for best in self.chances(outlines, spacing).argmax(axis=1)]

    def classify_table(
        self, outlines: Any, spacing: ArrayLike | None = None, progress: Progress = silent
    ) -> Table:
        """`classify` and `chances` as a table like `objects`. A cut object gets no group."""
        objects = Objects.of(read_images(outlines, spacing))
        return self._table(objects, self._scores(objects, progress))

    def classify_labels(self, labels: Image | ArrayLike) -> Labels:
        """A label image in which each object has its group's number, from 1. Cut ones have 0."""
        ids = as_labels(labels)
        spacing = labels.spacing if isinstance(labels, Image) else None
        table = self.classify_table(image_of(ids), spacing)
        return self.painted(ids, table)

    def painted(self, ids: Labels, table: Table) -> Labels:
        """`classify_labels`, from labels and the `classify_table` of their outlines."""
        from skimage.util import map_array

        numbers = np.where(table["cut"], 0, self.chances_in(table).argmax(axis=1) + 1)
        planes = ids.reshape(-1, *ids.shape[-2:])
        painted = np.zeros_like(planes)
        for frame in np.unique(table["frame"]):
            here = table["frame"] == frame
            old, new = (one[here].astype(np.uint32) for one in (table["label"], numbers))
            map_array(planes[frame], old, new, painted[frame])
        return painted.reshape(ids.shape)

    def chances_in(self, table: Table) -> Reals:
        """The chances (M, groups) in a table of objects."""
        return np.column_stack([table[f"chance_{name}"] for name in self.names])

    def _scores(self, objects: Objects, progress: Progress = silent) -> Reals:
        scores = self.classifier.scores(self.basis.measure(objects.rings, progress)[0])
        return scores * np.where(objects.table["cut"], CUT_DOUBT, 1)[:, None]

    def _table(self, objects: Objects, scores: Reals) -> Table:
        best = np.where(objects.table["cut"], "", np.array(self.names)[scores.argmax(axis=1)])
        chances = zip(self.names, self.classifier.chances(scores).T, strict=True)
        return objects.table | {"taken_for": best} | {f"chance_{n}": one for n, one in chances}

    def histograms(self, feature: str, nodes: float | None = None) -> tuple[Reals, Reals]:
        """The edges of some bins, and the share (groups, bins) of each group's values in each.

        `nodes` is the scale, as in `differences`. A feature of the whole shape has none.
        """
        term, rng = self._term(feature, nodes), np.random.default_rng(self.seed)
        rings = map(self.design.rings, self.design.some(DRAWN, rng))
        return binned([term_values(some, [term.nodes])[term] for some in rings])

    def potential(
        self, first: str, second: str, feature: str, nodes: float | None = None
    ) -> Potential:
        """A feature's potential in the second group less that in the first, averaged over nodes.

        Where it is low, a value speaks for the second group. It is flat if the pixel grid could
        explain the difference.
        """
        one, other = self._group(first), self._group(second)
        if one == other:
            raise InputError("A potential lies between two different groups.")
        classifier = self.classifier
        pair = pairs(len(self.names)).index((min(one, other), max(one, other)))
        weights = classifier.weights[pair] * classifier.sharpness * np.sign(one - other)
        return self.basis.potential(self._term(feature, nodes), weights, classifier.centres[pair])

    def telling(self, name: str, n: int = 8) -> list[Telling]:
        """The group's `n` clearest cases: the outlines that were classified most surely."""
        group, n = self._group(name), whole_number(n, "The number of outlines", 1)
        rivals = [other for other in range(len(self.names)) if other != group]
        (members,) = np.nonzero(self.design.groups == group)
        lead = self.held_out[members, group] - self.held_out[members][:, rivals].max(axis=1)
        rows = members[np.argsort(-lead, kind="stable")[:n]]
        stretches = telling_stretches(self.design.rings(rows), group, self.basis, self.classifier)
        return [Telling(*one) for one in zip(rows.tolist(), *stretches, strict=True)]

    def prior(self, name: str, progress: Progress = silent) -> Prior:
        """The group's own prior. The first call learns it, which takes seconds to a minute."""
        group = self._group(name)
        if group not in self._priors:
            examples = self._examples(group)
            self._priors[group] = learn_prior(examples, seed=self.seed, progress=progress)
        return self._priors[group]

    def samples(self, name: str, n: int = 8, progress: Progress = silent) -> Reals:
        """Invented polygons (n, N, 2) that roughly follow the group's histograms.

        `prior(name).sample(n)` gives independent ones that follow them closely, but takes longer.
        """
        n = whole_number(n, "The number of samples", 1, MOST_SAMPLES)
        return rough_samples(self._examples(self._group(name)), n, self.seed, progress)

    def _examples(self, group: int) -> list[Outline | Points]:
        some = self.design.some(DRAWN, np.random.default_rng(self.seed))[group]
        # Only an `Outline` tells learning to keep its sides longer than a pixel.
        traced = np.median(self.design.objects.pixels[some]) >= FEWEST_PIXELS
        return [Outline(1, ring) if traced else ring for ring in self.design.rings(some)]

    def _group(self, name: str) -> int:
        if str(name) not in self.names:
            raise InputError(f"There is no group {name!r}. Choose from {list(self.names)}.")
        return self.names.index(str(name))

    def _term(self, feature: str, nodes: float | None) -> Term:
        term = Term(str(feature), WHOLE if nodes is None or np.isnan(nodes) else int(nodes))
        if term not in self.basis.knots:
            raise InputError(f"No row of `differences` has feature {feature!r} and nodes {nodes}.")
        return term


def binned(values: list[Reals]) -> tuple[Reals, Reals]:
    """Even edges that suit all the groups' values, and the share of each group in each bin."""
    ends = np.array([np.quantile(one, [TAIL, 1 - TAIL]) for one in values])
    bins = int(np.clip(1.5 * np.sqrt(min(one.size for one in values)), 6, BINS))
    edges = np.histogram_bin_edges(ends, bins)
    return edges, np.array([np.histogram(one, edges)[0] / one.size for one in values])
