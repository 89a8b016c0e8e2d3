"""Seeds among the objects that a model has found without them."""

import numpy as np

from napari_gestalt.arrays import Labels, Reals
from napari_gestalt.compute import Progress
from napari_gestalt.surfaces.seeded.cues import Cues
from napari_gestalt.surfaces.seeded.growth import Cells, attached, grow
from napari_gestalt.surfaces.seeded.seeds import Seeds

SURE = 0.5  # confidence from which a model's object stands, unless it holds several seeds


def grow_among(
    seeds: Seeds, cues: Cues, objects: Labels, confidence: Reals, progress: Progress
) -> Cells:
    """One cell for each seed, given a model's objects and the `confidence` of each id.

    An object with one seed is that seed's cell. One with none stays a cell too, numbered after
    the seeds. Diffusion settles the rest: objects with several seeds, doubtful ones, and seeds
    in none.
    """
    inside = seeds.full > 0
    own = seeds.full[inside].astype(np.int64)
    keys, pixels = np.unique(own * len(confidence) + objects[inside], return_counts=True)
    pairs = np.array(np.divmod(keys, len(confidence)))
    seed, holder = pairs[:, 2 * pixels > np.bincount(own)[pairs[0]]]
    counts = np.bincount(holder, minlength=len(confidence))
    stands = (confidence >= SURE) & (counts <= 1)
    seed, holder = seed[stands[holder]], holder[stands[holder]]
    taken = seeds.reduced(stands[objects].astype(np.float32)) > 0.5
    grown = grow(seeds, cues._replace(figure=np.where(taken, -1, cues.figure)), progress)

    owners = np.zeros(len(confidence), np.int32)
    owners[holder] = seed
    settled = stands[objects] | np.isin(grown.numbered, seed)
    cells = np.where(inside, seeds.full, np.where(settled, owners[objects], grown.numbered))
    cells = attached(cells, seeds.full)
    grown.confidence[seed - 1] = confidence[holder]
    unseeded = (stands & (counts == 0))[objects] & ~inside
    further, ranks = np.unique(objects[unseeded], return_inverse=True)
    cells[unseeded] = len(seeds.ids) + 1 + ranks
    field = np.where(settled & ~inside, 2 * confidence[objects].astype(np.float32) - 1, grown.field)
    return Cells(
        cells,
        np.where(cells, field, np.float32(-1)),
        np.append(grown.confidence, confidence[further]),
    )
