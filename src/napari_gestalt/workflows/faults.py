"""Which outlines are odd to a shape prior, by which Gestalt law, and where."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from napari_gestalt.contours import Outline
from napari_gestalt.prior import Faults, Prior
from napari_gestalt.tables import Table


def object_faults(outlines: Sequence[Outline], prior: Prior) -> tuple[Faults, Table]:
    """`Prior.faults`, also as the columns `shape_oddness`, `law` and `fault`.

    An object that the border cuts has no shape of its own to judge, so it gets NaN and no words.
    """
    found, cut = prior.faults(outlines), np.array([outline.cut for outline in outlines], bool)
    found = replace(
        found,
        oddness=np.where(cut, np.nan, found.oddness),
        law=np.where(cut, "", found.law),
        fault=np.where(cut, "", found.fault),
        blame=np.where(cut[:, None], np.nan, found.blame),
    )
    return found, {"shape_oddness": found.oddness, "law": found.law, "fault": found.fault}
