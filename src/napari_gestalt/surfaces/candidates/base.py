"""An image's candidate surfaces, kept as lists of parts.

Where objects fill the image, a pixel lies in some fifty candidates. Their pixels are therefore
listed only for the few that are being measured.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from napari_gestalt.arrays import Floats, Numbered
from napari_gestalt.contours.regions import Regions, areas, from_lists
from napari_gestalt.surfaces.sizes import SizeStatistics


class Clues(NamedTuple):
    """What every kind of candidate is proposed from.

    Attributes
    ----------
    maps, superpixels
        The evidence, and the foreground cut at every valley of its distance map.
    zones
        No candidate reaches from one of these into another.
    diameter, sizes
        The typical object's diameter in pixels, and what the examples allow in those units.
    """

    maps: Floats
    superpixels: Numbered
    zones: Numbered
    diameter: float
    sizes: SizeStatistics


class Proposal(NamedTuple):
    """The candidates of one kind.

    Attributes
    ----------
    parts, members
        Sets of pixels, and a row for each candidate that lists the parts that make it up.
    exclusive
        Sets of pixels that at most one chosen candidate, of any kind, may wholly contain.
    """

    parts: Regions
    members: sparse.csr_array
    exclusive: Regions


@dataclass(frozen=True, eq=False)
class Candidates:
    """Unions of `parts` that do not overlap, as `members` lists them, a row for each.

    `claims` has the same rows, and a column for each thing that only one of them may have.
    """

    parts: Regions
    members: sparse.csr_array
    claims: sparse.csr_array

    def __len__(self) -> int:
        return int(self.members.shape[0])

    def __getitem__(self, which: NDArray[np.intp]) -> Regions:
        """The pixels of some candidates."""
        members = self.members[which]
        parts = self.parts[members.indices]
        return from_lists(parts.indices, parts.indptr[members.indptr], parts.shape[1])

    @property
    def areas(self) -> NDArray[np.float64]:
        """The number of pixels in each."""
        return np.asarray(self.members @ areas(self.parts), np.float64)

    def count(self, mask: NDArray[Any]) -> NDArray[np.float32]:
        """How many pixels of each lie in a mask."""
        return np.asarray(self.members @ (self.parts @ mask.ravel().astype(np.float32)))

    def touching(self, mask: NDArray[np.bool_]) -> "Candidates":
        """Those that have a pixel in a mask."""
        which = np.flatnonzero(self.count(mask))
        return Candidates(self.parts, self.members[which], self.claims[which])
