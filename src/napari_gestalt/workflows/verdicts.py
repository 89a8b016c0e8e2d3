"""How odd given objects are, and why, beside those that a model finds. In planes or in volumes."""

import numpy as np

from napari_gestalt.arrays import Mask, Reals
from napari_gestalt.contours.regions import Regions, areas, best_overlap
from napari_gestalt.tables import Table

SUSPECT = 0.4  # oddness from which an object gets a reason
SIZE_RANGE = (0.45, 2.2)  # areas, as shares of a typical object's, that are not remarkable


def verdicts(
    given: Regions,
    found: Regions,
    good: Reals,
    size: Reals,
    whole: Mask,
    ragged: Mask,
    has_image: bool,
    unfamiliar: bool,
) -> Table:
    """The `oddness` and the `reason` of each given object.

    `good` is the energy's chance that it is right, `size` its share of a typical object's area,
    and `whole` whether the image's border leaves it uncut.
    """
    # A sliver at the image's border is no safer for being cut: it is often wrong.
    usual = np.exp(-(np.log(size) ** 2) / 2)
    oddness = 1 - usual * (good + best_overlap(given, found)) / 2
    both = (given @ found.T).tocoo()
    of_given, of_found = both.data / areas(given)[both.row], both.data / areas(found)[both.col]

    def total(values: Mask | Reals) -> Reals:
        return np.bincount(both.row, values, len(good)).astype(float)

    causes = {
        "unfamiliar image": np.full(len(good), unfamiliar),
        "fine": oddness < SUSPECT,
        "merged": total(of_found > 0.5) > 1,
        "fragment": total((of_given > 0.5) & (of_found < 0.6)) > 0,
        "wrong size": (size > SIZE_RANGE[1]) | whole & (size < SIZE_RANGE[0]),
        "no object": (total(of_given) < 0.2) & has_image,
        "sliver": ~whole & (size < SIZE_RANGE[0]),
        "ragged": whole & ragged,
    }
    reason = np.select(list(causes.values()), list(causes), "misplaced border")
    return {"oddness": oddness, "reason": reason}
