"""A training set as the planes that a network learns from. Only entries that changed are redone."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from napari_gestalt.arrays import Mask
from napari_gestalt.compute import parallel_map, silent
from napari_gestalt.contours import Outline
from napari_gestalt.errors import InputError
from napari_gestalt.prior import Prior
from napari_gestalt.surfaces.segmenter import Segmenter
from napari_gestalt.training.crops import Draw, crops_of, mixture
from napari_gestalt.training.example import Example
from napari_gestalt.training.fit_network import squares
from napari_gestalt.training.fringe import distinctness, fringe_width, without_fringe
from napari_gestalt.training.partial import with_rim
from napari_gestalt.training.pseudo_labels import with_guesses
from napari_gestalt.workflows.entries import Entry, arguments_of
from napari_gestalt.workflows.examples import gather, in_channels

TILE, TILE_DIAMETERS = 1200, 16  # the least side, in pixels and diameters, of a large plane's parts
SQUARE = 2  # diameters across a held-out square, to the nearest power of two pixels
MOST_HELD = 1 / 3  # of the objects; while the squares hold more, nothing is held out
EXACT = 0.15  # share of the crops in which the fringe is taught as ground
GUESSED = 0.5  # share of the crops in which the objects that the model is sure of are taught


@dataclass(eq=False)
class Part:
    """A plane as the user left it, its held-out squares, and the latest guess at the rest."""

    own: Example
    held: Mask
    guess: tuple[Example, Mask] | None = None
    guessed_at: int = -1

    @cached_property
    def known(self) -> Example:
        """What is known without any guess."""
        own = self.own
        return replace(own, valid=own.valid | with_rim(own)) if own.labels.any() else own

    @cached_property
    def is_complete(self) -> bool:
        """Whether there is nothing to guess."""
        return bool(self.own.valid.all())

    @cached_property
    def distinctness(self) -> float:
        """That of the user's outlines."""
        return distinctness(self.own)

    def taught(self, *, sure: bool = False, fringe: float = 0, holding: bool = False) -> Example:
        """What to learn from: with any `sure` objects, less a `fringe` and held-out squares."""
        example, objects = self.guess or (self.known, False)
        valid = example.valid | objects if sure else example.valid
        valid = valid & ~(self.held & self.known.valid) if holding else valid
        return without_fringe(replace(example, valid=valid), 0 if self.is_complete else fringe)


class TrainingData:
    """The parts of some entries, all with the same channels."""

    def __init__(self, channel: int | Sequence[int] | None, seed: int) -> None:
        self._channel, self._seed = channel, seed
        self._gathered: dict[Entry, tuple[list[Outline], list[Example], tuple[str, ...]]] = {}
        self._parts: dict[Entry, list[Part]] = {}
        self._sides: dict[str, float] = {}
        self.channels: tuple[str, ...] = ()

    def follow(self, entries: tuple[Entry, ...]) -> None:
        """Stand for these entries. If they are refused, nothing changes."""
        arguments_of(entries)
        gathered = {entry: self._gathered.get(entry) or self._gather(entry) for entry in entries}
        names = max((names for *_, names in gathered.values()), key=len)
        if sorted(names) == sorted(self.channels):
            names = self.channels
        kept = self._parts if names == self.channels else {}
        self._parts = {
            entry: kept.get(entry)
            or self._cut(entry, [in_channels(one, own, names) for one in all_])
            for entry, (_, all_, own) in gathered.items()
        }
        self._gathered, self.channels = gathered, names

    @property
    def parts(self) -> list[Part]:
        """Those of every entry."""
        return [part for parts in self._parts.values() for part in parts]

    @property
    def outlines(self) -> list[list[Outline]]:
        """The user's outlines in each entry."""
        return [outlines for outlines, *_ in self._gathered.values()]

    @property
    def diameter(self) -> float:
        """The typical size of the user's objects."""
        return float(np.nanmedian([part.own.diameter for part in self.parts]))

    @property
    def fringe(self) -> float:
        """How far beyond their outlines the objects may reach, in diameters."""
        return fringe_width([p.own for p in self.parts], [p.distinctness for p in self.parts])

    @property
    def held_out(self) -> list[Part]:
        """The parts that have something in their squares; none while objects are too few."""
        taken = np.concatenate([part.held.take(part.own.anchors) for part in self.parts])
        if not 0 < taken.sum() <= MOST_HELD * len(taken):
            return []
        return [part for part in self.parts if (part.held & part.own.valid).any()]

    def guess(self, segmenter: Segmenter, prior: Prior, step: int, stale: int, pixels: int) -> None:
        """Guess anew, on about so many zoomed `pixels`, where that was last done before `stale`."""
        due = [p for p in self.parts if not p.is_complete and p.guessed_at < stale]
        jobs = []
        for part in sorted(due, key=lambda part: part.guessed_at):
            diameter = part.own.diameter
            jobs.append((part, self.diameter if np.isnan(diameter) else diameter))
            pixels -= int(part.own.valid.size * segmenter.zoom(jobs[-1][1]) ** 2)
            if pixels < 0:
                break

        def renew(job: tuple[Part, float]) -> None:
            part, diameter = job
            part.guess, part.guessed_at = with_guesses(part.own, segmenter, prior, diameter), step

        parallel_map(renew, jobs)

    def crops(self, working: float, holding: bool) -> Draw:
        """Where a network gets its crops, with or without the held-out squares."""
        parts, holding = self.parts, holding and bool(self.held_out)
        wide = self.fringe
        shares = [(GUESSED, True, wide), (1 - GUESSED - EXACT, False, wide), (EXACT, False, 0)]
        taught = (
            (share, [part.taught(sure=sure, fringe=fringe, holding=holding) for part in parts])
            for share, sure, fringe in shares
        )
        return mixture([(share, crops_of(examples, working)) for share, examples in taught])

    def _gather(self, entry: Entry) -> tuple[list[Outline], list[Example], tuple[str, ...]]:
        try:
            [outlines], examples, names = gather(
                [entry.labels], [entry.image], [entry.valid], self._channel, silent
            )
        except InputError as error:
            raise InputError(f"{entry.name}: {error}") from None
        return outlines, examples, names

    def _cut(self, entry: Entry, examples: list[Example]) -> list[Part]:
        """The squares follow from the entry's name, so they stay where they are as it grows."""
        parts = []
        for index, example in enumerate(examples):
            if np.isnan(example.diameter):
                tile, held = TILE, np.zeros(example.valid.shape, bool)
            else:
                side = 2 ** round(np.log2(SQUARE * max(example.diameter, 4)))
                random = np.random.default_rng([self._seed, zlib.crc32(entry.name.encode()), index])
                tile = max(TILE, int(TILE_DIAMETERS * example.diameter))
                held = squares(
                    example.valid.shape, self._sides.setdefault(entry.name, side), random
                )
            shape: tuple[int, ...] = held.shape
            spans = [np.array_split(np.arange(size), max(size // tile, 1)) for size in shape]
            for rows, columns in product(*spans):
                box = np.s_[..., rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
                if example.valid[box].any():
                    image = np.ascontiguousarray(example.image[box])
                    labels, valid = example.labels[box].copy(), example.valid[box].copy()
                    own = replace(example, image=image, labels=labels, valid=valid)
                    parts.append(Part(own, held[box]))
        return parts
