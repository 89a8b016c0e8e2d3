"""A model that follows its examples: what is refitted, and when. Importing this loads JAX."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from napari_gestalt.compute import Progress
from napari_gestalt.contours import Points
from napari_gestalt.errors import InputError
from napari_gestalt.evidence.network import Network
from napari_gestalt.prior import learn_prior
from napari_gestalt.prior.examples import FEWEST_EXAMPLES, usable_by_index
from napari_gestalt.surfaces.segmenter import Segmenter
from napari_gestalt.teaching.training_data import TrainingData
from napari_gestalt.training.batches import Batch
from napari_gestalt.training.fit_network import COOLING, GAIN, Fit, best_wiring, validation_batches
from napari_gestalt.training.held_out_score import Score, score_of
from napari_gestalt.training.invention import Stock
from napari_gestalt.training.optimiser import loss_of
from napari_gestalt.training.statistics import size_statistics
from napari_gestalt.training.trainer import STEPS, Trainer
from napari_gestalt.workflows.entries import Entry
from napari_gestalt.workflows.learn import effort_for, sizes_of
from napari_gestalt.workflows.model import BUILTIN_MODELS, Model, load, pretrained

GENERAL = "objects"  # the built-in model that lends its energy and prior to the pretrained network
PROBED, VALIDATED = 2, 6  # batches that choose the first network, and that judge later ones
REWIRED = 12  # objects up to which that choice is made again, each time that they have doubled
HANDICAP = 1.2  # of the pretrained network's loss, since a user's model knows more than is shown
IDLE = 1.25  # of a loss without a second channel, whose worth a few clicked outlines hardly show
NOISE = 1.15  # times the least held-out loss, up to which a few examples cannot tell a worse model
PATIENCE = 400  # steps without a gain after which there is none to be had
STALE = 128  # steps for which pseudo-labels stand
GUESSED_PIXELS = 2**20  # zoomed pixels whose pseudo-labels are renewed at a time


class Learner:
    """Holds the optimiser's state, the best model so far, and what that was fitted on."""

    model: Model

    def __init__(self, start: Model | None, channel: int | Sequence[int] | None, seed: int) -> None:
        self.data, self._start, self._seed = TrainingData(channel, seed), start, seed
        self._wired: tuple[tuple[str, ...], int, Network] | None = None
        self._validation: list[Batch] | None = None
        self._changed_at = self._gained_at = self._shapes_from = 0
        self._least = np.inf

    def follow(self, entries: tuple[Entry, ...]) -> None:
        """Learn from these entries from the next step on."""
        self.data.follow(entries)
        known = [part.known for part in self.data.parts]
        count, channels = sum(entry.count for entry in entries), self.data.channels
        if (
            not self._wired
            or self._wired[0] != channels
            or 2 * self._wired[1] <= min(count, REWIRED)
        ):
            self._wire(count)
        working, sizes = size_statistics(known)
        own = self._segmenter
        if self._inherits:
            low, high = zip(sizes.seen, own.sizes.seen, strict=True)
            largest = max(sizes.largest, own.sizes.largest)
            working = own.working
            sizes = replace(own.sizes, seen=(min(low), max(high)), largest=largest)
        elif rings := list(self._rings().values()):
            diameters, reach = sizes_of(rings)
            self.model = replace(self.model, sizes=diameters, reach=reach)
        self.model = replace(self.model, segmenter=replace(own, working=working, sizes=sizes))
        self._validation, self._changed_at = None, self._fit.steps
        self._gained_at = self._fit.steps
        self._feed(stale=0, pixels=GUESSED_PIXELS // 4)

    def step(self) -> None:
        """Train the network a little."""
        self._fit.step()

    def review(self) -> None:
        """Take the network as it now is, unless it is clearly worse on the held-out examples."""
        network, steps = self._fit.network, self._fit.steps
        if self._validation is None:
            self._validation = self._held_out_batches()
            self._least = self._loss(self._segmenter.evidence)
        loss = self._loss(network)
        if loss < self._least - GAIN:
            self._gained_at = steps
        if loss <= NOISE * self._least + GAIN:
            self.model = replace(self.model, segmenter=replace(self._segmenter, evidence=network))
        self._least = min(self._least, loss)

    def renew_guesses(self) -> None:
        """Have the best model read the unchecked parts again, if that is due."""
        stale = max(self._fit.steps - STALE, 0)
        if any(not p.is_complete and p.guessed_at < stale for p in self.data.parts):
            self._feed(stale, GUESSED_PIXELS)

    @property
    def is_improving(self) -> bool:
        """Whether more steps on these examples are likely to help."""
        steps = self._fit.steps
        return steps - self._gained_at < PATIENCE and steps - self._changed_at < STEPS

    def score(self) -> Score | None:
        """The best model's errors on the held-out examples."""
        held = [(part.own, part.held) for part in self.data.held_out]
        return score_of(held, self._segmenter, self.model.prior, self.data.diameter)

    def finished(self, progress: Progress) -> Model:
        """The model after a last stretch on all the examples, which later steps do not build on.

        The prior, the splitter and the energy are refitted once the outlines have doubled.
        """
        data, own, usable = self.data, self._segmenter, self._rings()
        count = int(COOLING * min(self._fit.steps, PATIENCE))
        last = self._fit.cooled(data.crops(own.working, False), own.working, count, progress)
        if len(usable) >= max(2 * self._shapes_from, FEWEST_EXAMPLES):
            self._refit(usable, progress)
        if self._loss(last) > NOISE * self._least + GAIN:
            return self.model
        return replace(self.model, segmenter=replace(self._segmenter, evidence=last))

    @property
    def _segmenter(self) -> Segmenter:
        return self.model.image_reader()

    def _wire(self, count: int) -> None:
        """Begin with the start's network or the pretrained one, whichever suits the examples."""
        known, channels = [part.known for part in self.data.parts], self.data.channels
        probes = validation_batches(known, size_statistics(known)[0], False, self._seed, PROBED)
        start, own = self._start, self._start and self._start.segmenter
        shared = start is None or _is_builtin(start)
        rivals = []
        if own and isinstance(own.evidence, Network):
            if not shared and own.channels == channels:
                rivals.append((0.0, own.evidence, True))
            else:
                rivals.append((*best_wiring(own.evidence, probes), True))
        if not rivals or rivals[0][0]:
            loss, network = best_wiring(pretrained("images"), probes, IDLE)
            rivals.append((loss if shared else HANDICAP * loss, network, False))
        _, network, inherits = min(rivals, key=lambda rival: rival[0])
        earlier, self._wired = self._wired, (channels, count, network)
        if earlier and np.array_equal(earlier[2].weights["stem"], network.weights["stem"]):
            self.model = replace(self.model, segmenter=replace(self._segmenter, channels=channels))
            return
        base = start if start and inherits else load(GENERAL)
        segmenter = replace(
            base.image_reader(), evidence=network, channels=channels, either_polarity=False
        )
        self.model, self._inherits = replace(base, segmenter=segmenter, notes=()), inherits
        self._fit, report = Fit(network, self._seed), base.prior.report
        lent = any(base.prior.to_dict() == load(n).prior.to_dict() for n in BUILTIN_MODELS)
        self._shapes_from = report.examples if report and not lent else 0
        for part in self.data.parts:
            part.guess, part.guessed_at = None, -1

    def _feed(self, stale: int, pixels: int) -> None:
        own = self._segmenter
        self.data.guess(own, self.model.prior, self._fit.steps, stale, pixels)
        self._fit.feed(self.data.crops(own.working, True), own.working, brief=True)

    def _held_out_batches(self) -> list[Batch]:
        parts, fringe = self.data.held_out, self.data.fringe
        unseen = [
            replace(one, valid=one.valid & part.known.valid & part.held)
            for part in parts
            for one in [part.taught(fringe=fringe)]
        ]
        return validation_batches(
            unseen, self._segmenter.working, False, self._seed, VALIDATED * bool(unseen)
        )

    def _loss(self, network: object) -> float:
        assert isinstance(network, Network)
        return loss_of(network, self._validation) if self._validation else 0

    def _rings(self) -> dict[int, Points]:
        outlines = [outline for group in self.data.outlines for outline in group]
        try:
            return usable_by_index(outlines, np.random.default_rng(self._seed))
        except InputError:  # Every object is cut by its image's border.
            return {}

    def _refit(self, usable: dict[int, Points], progress: Progress) -> None:
        data, own, seed = self.data, self._segmenter, self._seed
        assert isinstance(own.evidence, Network)
        outlines = [outline for group in data.outlines for outline in group]
        prior = learn_prior(outlines, seed=seed, progress=progress)
        stock = Stock.of_examples(data.outlines, usable, seed)
        trainer = Trainer(prior, stock, effort_for(len(outlines)), seed)
        splitter = trainer.splitter(pretrained("masks"), [p.own for p in data.parts], progress)
        taught = [part.taught() for part in data.parts]
        segmenter = trainer.for_images(own.evidence, taught, own.channels, progress, frozen=True)
        self.model = Model(prior, *sizes_of(list(usable.values())), splitter, segmenter)
        self._shapes_from = len(usable)


def _is_builtin(model: Model) -> bool:
    return any(model is load(name) for name in BUILTIN_MODELS)
