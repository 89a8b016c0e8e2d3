"""How odd given objects are, and why, from the `findings` on them."""

import numpy as np

from napari_gestalt.tables import Table

SUSPECT = 0.4  # oddness from which an object gets a reason
SIZE_RANGE = (0.45, 2.2)  # areas, as shares of a typical object's, that are not remarkable
UNFAMILIAR = "unfamiliar image"


def verdicts(findings: Table, has_image: bool, unfamiliar: bool) -> Table:
    """The `label`, `oddness` and `reason` of each object.

    Of the findings, `good` is the energy's chance that an object is right, `size` its share of a
    typical object's area, and `whole` whether the image's border leaves it uncut.
    """
    size, whole = findings["size"], findings["whole"]
    # A sliver at the image's border is no safer for being cut: it is often wrong.
    usual = np.exp(-(np.log(size) ** 2) / 2)
    oddness = 1 - usual * (findings["good"] + findings["overlap"]) / 2
    causes = {
        UNFAMILIAR: np.full(len(size), unfamiliar and has_image),
        "fine": oddness < SUSPECT,
        "merged": findings["merged"],
        "fragment": findings["fragment"],
        "wrong size": (size > SIZE_RANGE[1]) | whole & (size < SIZE_RANGE[0]),
        "no object": (findings["covered"] < 0.2) & has_image,
        "sliver": ~whole & (size < SIZE_RANGE[0]),
        "ragged": whole & findings["ragged"],
    }
    reason = np.select(list(causes.values()), list(causes), "misplaced border")
    return {"label": findings["label"], "oddness": oddness, "reason": reason}
