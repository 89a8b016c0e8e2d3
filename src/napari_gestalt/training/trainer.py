"""Learning a model's segmenters: for each its sizes, its network, and then its energy."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from napari_gestalt.arrays import Reals
from napari_gestalt.compute import Progress, within
from napari_gestalt.errors import InputError
from napari_gestalt.evidence.network import Network
from napari_gestalt.prior import Prior
from napari_gestalt.surfaces.segmenter import Segmenter
from napari_gestalt.training.crops import crops_of, mixture
from napari_gestalt.training.example import Example, as_mask
from napari_gestalt.training.fit_energy import fit_energy, grade_candidates
from napari_gestalt.training.fit_network import adapted, fit_network
from napari_gestalt.training.invention import Stock
from napari_gestalt.training.partial import with_clear_ground, with_known_background
from napari_gestalt.training.statistics import size_statistics

STEPS, CROPS, ENERGY_STEPS = 2700, 700, 4000  # the most, at an effort of 1
MASK_EFFORT, INVENTED_EFFORT = 0.05, 0.12  # of that for images; the networks know both well
CLUMPS, STRANGE, INVENTED = 16, 24, 120  # scenes
STRANGE_SHARE = 0.15  # of the energy's crops


@dataclass(frozen=True, eq=False)
class Trainer:
    """What all of a model's segmenters are learned with. `effort` scales the time taken."""

    prior: Prior
    stock: Stock
    effort: float
    seed: int

    def splitter(
        self, start: Network, examples: Sequence[Example], progress: Progress
    ) -> Segmenter:
        """For masks: from those of the examples, and from clumps laid out of their outlines."""
        masks = [*map(as_mask, examples), *self.stock.clumps(CLUMPS)]
        return self._fit(start, masks, MASK_EFFORT * self.effort**0.5, progress, masks=True)

    def from_images(
        self,
        start: Network,
        examples: Sequence[Example],
        channels: tuple[str, ...],
        partial: bool | None,
        progress: Progress,
    ) -> tuple[Segmenter, tuple[str, ...]]:
        """For images like the examples; and what was found out about their labels."""
        if not any(example.objects.shape[0] for example in examples):
            raise InputError("No outline lies on its image. Check that they belong together.")
        working, notes = size_statistics(examples)[0], tuple[str, ...]()
        start = adapted(start, examples, working, self.seed)
        given = examples
        examples = with_clear_ground(given, start, working, self.seed, within(progress, 0, 0.05))
        if partial or (partial is None and examples is given):
            examples, notes = with_known_background(
                examples, start, working, bool(partial), self.seed, within(progress, 0.05, 0.07)
            )
        return self.for_images(start, examples, channels, within(progress, 0.07, 1)), notes

    def for_images(
        self,
        start: Network,
        examples: Sequence[Example],
        channels: tuple[str, ...],
        progress: Progress,
        frozen: bool = False,
    ) -> Segmenter:
        """From a network that is wired to the examples. If it is `frozen`, only the rest learns."""
        # The network knows its examples nearly by heart. Mistakes elsewhere keep the energy honest.
        strange = [
            replace(one, image=one.image.repeat(start.channels, 0))
            for one in self.stock.scenes(STRANGE)
        ]
        return self._fit(
            start,
            examples,
            self.effort,
            progress,
            frozen=frozen,
            strange=strange,
            channels=channels,
        )

    def from_invented_scenes(self, start: Network, sizes: Reals, progress: Progress) -> Segmenter:
        """For images of any style, from samples of the prior. `sizes` are diameters in pixels.

        Only the energy learns: more invented scenes would make the network forget real images.
        """
        scenes = Stock.of_prior(self.prior, self.stock.sizes, self.seed).scenes(INVENTED)
        wired = adapted(start, scenes, size_statistics(scenes)[0], self.seed)
        fitted = self._fit(wired, scenes, INVENTED_EFFORT * self.effort, progress, frozen=True)
        low, high = np.quantile(sizes, [0.25, 0.75]).tolist()
        return replace(fitted, sizes=replace(fitted.sizes, seen=(low, high)))

    def _fit(
        self,
        start: Network,
        examples: Sequence[Example],
        effort: float,
        progress: Progress,
        *,
        masks: bool = False,
        frozen: bool = False,
        strange: Sequence[Example] = (),
        channels: tuple[str, ...] = (),
    ) -> Segmenter:
        (working, sizes), seed, share = size_statistics(examples), self.seed, effort**0.5
        network, steps, step = start, int(effort * STEPS), within(progress, 0, 0.85)
        if not frozen:
            network = fit_network(
                start, examples, working, masks=masks, most_steps=steps, seed=seed, progress=step
            )
        draw = crops_of(examples, working, masks, turning=False)
        if strange:
            draw = mixture(
                [
                    (1 - STRANGE_SHARE, draw),
                    (STRANGE_SHARE, crops_of(strange, working, turning=False)),
                ]
            )
        count, step = int(share * CROPS), within(progress, 0.85, 0.97)
        terms, overlap = grade_candidates(
            draw, count, network, working, sizes, self.prior, masks=masks, seed=seed, progress=step
        )
        energy = fit_energy(terms, overlap, int(share * ENERGY_STEPS), seed)
        return Segmenter(working, sizes, network, energy, channels)
