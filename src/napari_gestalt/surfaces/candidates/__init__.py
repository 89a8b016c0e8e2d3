"""Candidate surfaces. Each kind is a module whose `propose` is listed in `KINDS`."""

from collections.abc import Callable

from scipy import sparse

from napari_gestalt.contours.regions import areas
from napari_gestalt.surfaces.candidates import ridge_paths, unions
from napari_gestalt.surfaces.candidates.base import Candidates, Clues, Proposal

__all__ = ["KINDS", "Candidates", "Clues", "Proposal", "propose_all"]

KINDS: tuple[Callable[[Clues], Proposal | None], ...] = (unions.propose, ridge_paths.propose)
"""A kind gives None where it does not apply to such objects."""


def propose_all(clues: Clues) -> Candidates:
    """The candidates of every kind, ready to compete in one selection."""
    proposals = [proposal for kind in KINDS if (proposal := kind(clues)) is not None]
    parts = sparse.vstack([proposal.parts for proposal in proposals], format="csr")
    members = sparse.block_diag([proposal.members for proposal in proposals], format="csr")
    exclusive = sparse.vstack([proposal.exclusive for proposal in proposals], format="csr")
    claims = members @ (parts @ exclusive.T)
    claims.data = claims.data >= areas(exclusive)[claims.indices]
    claims.eliminate_zeros()
    claims.sort_indices()
    return Candidates(parts, members, claims)
