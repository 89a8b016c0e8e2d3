"""The Metropolis-Hastings chain over collective moves."""

import numpy as np

from napari_gestalt.arrays import Reals
from napari_gestalt.compute import fast_kernel
from napari_gestalt.prior.crossings import Sides, is_simple_state
from napari_gestalt.prior.moves import (
    bend,
    flip,
    four_bar,
    tip_weight,
    total_tip_weight,
    twist_limb,
)
from napari_gestalt.prior.potentials import contour_change, energy_of
from napari_gestalt.prior.ribs import Discs, update_ribs
from napari_gestalt.prior.state import (
    EDGE_COLUMN,
    EDGE_ROW,
    ROWS,
    copy_state,
    plain,
    unsigned,
    update_turns,
)
from napari_gestalt.prior.strata import HEIGHT, locate

DRAWS = 8
"""Uniform numbers per move: its kind, five for its shape, and two to accept it."""
FLIPS, FOUR_BARS = 0.5, 0.35
"""A move's first number picks a flip in the first of these spans, a four-bar move in the next, and
else a bend."""
ROUGHNESS, FLIP_SHARES, STRIDES = (0.02, 0.1, 0.3), (0.1, 0.45, 0.85), (0.25, 1.0, 1.0)
"""For shapes whose turn changes by about so many radians a node: the share of flips, which only
rough shapes accept, and the scale of the other moves' angles."""
RELABEL_EVERY = 16
"""Moves between renumberings of the nodes, which let arcs span the first node."""


def draw_moves(rng: np.random.Generator, count: int, roughness: float) -> Reals:
    """The random numbers (count, DRAWS) of moves that suit shapes of this roughness."""
    draws = rng.random((count, DRAWS))
    flips = np.interp(roughness, ROUGHNESS, FLIP_SHARES)
    draws[:, 0] = np.interp(draws[:, 0], (0, flips, 1), (0, FLIPS, 1))
    draws[:, 5] = 0.5 + (draws[:, 5] - 0.5) * np.interp(roughness, ROUGHNESS, STRIDES)
    return draws


@fast_kernel
def propose(
    state: Reals, trial: Reals, twist: Reals, terms: Reals, draw: Reals, first: int
) -> tuple[float, float]:
    """Move edges of `trial` from `first` on. Returns the move's factor and contour energy change.

    `draw` holds `DRAWS` uniform numbers, and `twist` is room for (4, N + 2) more.
    """
    end = state.shape[1] - 1
    free, tip = end - first, 0
    angle = 2 * draw[5] - 1
    angle *= 0.4 + 1.2 * angle * angle
    if draw[0] < FLIPS:
        # Flipping over half of the nodes would turn the polygon inside out.
        size = 2 + int(draw[1] * (0.5 + 0.5 * draw[1]) * (min(free, end // 2 + 1) - 2))
        low = first + int(draw[2] * (free - size + 1))
        high = low + size
        factor = flip(state, trial, low, high, 1 + int(2.5 * draw[3]))
    elif draw[0] < FLIPS + FOUR_BARS:
        # Arcs of one side to half of the nodes, about as often in each octave.
        scale = (1 + (draw[0] - FLIPS) / FOUR_BARS * (np.sqrt(np.sqrt(free / 2)) - 1)) ** 4
        ab, bc, cd = 1 + int(scale * draw[1]), 1 + int(scale * draw[2]), 1 + int(scale * draw[3])
        if ab + bc + cd > free:
            return 0.0, 0.0
        low = first + int(draw[4] * (free - ab - bc - cd + 1))
        high = low + ab + bc + cd
        factor = four_bar(trial, low, low + ab, low + ab + bc, high, angle)
    else:
        low, high, tip = first, end, first
        left = draw[1] * total_tip_weight(state, first, end) - tip_weight(state, tip)
        while left > 0 and tip + 1 < end:
            tip += 1
            left -= tip_weight(state, tip)
        reach = 1 + draw[3] * (free / 2 - 1)
        softness = 1 + 2 * draw[4] * min(reach, (end - 1) / 2 - reach)
        twist_limb(twist, tip + draw[2] - 0.5, reach, softness, angle)
        factor = bend(state, trial, twist, first, end)
    if factor == 0:
        return 0.0, 0.0
    change = contour_change(state, trial, terms, low, high)
    if tip:
        factor *= tip_weight(trial, tip) / total_tip_weight(trial, first, end)
        factor /= tip_weight(state, tip) / total_tip_weight(state, first, end)
    return factor, change


@fast_kernel
def _relabel(state: Reals, spare: Reals, shift: int) -> None:
    """Start the polygon `shift` nodes later, and undo the rounding of its sides and closure."""
    nodes = state.shape[1] - 2
    row = column = 0.0
    for i in range(nodes):
        row, column = row + state[EDGE_ROW, i + 1], column + state[EDGE_COLUMN, i + 1]
    for i in range(nodes):
        j = unsigned(1 + (i + shift if i + shift < nodes else i + shift - nodes))
        dr, dc = state[EDGE_ROW, j] - row / nodes, state[EDGE_COLUMN, j] - column / nodes
        scale = 1.5 - 0.5 * (dr * dr + dc * dc)
        spare[EDGE_ROW, i + 1], spare[EDGE_COLUMN, i + 1] = dr * scale, dc * scale
    copy_state(spare, state)
    update_turns(state, plain(1), nodes + 1)


@fast_kernel
def run_chain(
    state: Reals,
    contour: Reals,
    region: Reals,
    discs: Discs,
    sides: Sides,
    draws: Reals,
    fixed: int,
    strata: Reals,
    home: int,
    crossings: Reals,
) -> float:
    """Make one move per row of `draws`, keeping the first `fixed` edges. Returns the energy gained.

    Acceptance is delayed: a move must pass on its contour terms before psi is recomputed, and on
    its ribs before the whole shape is measured.
    A chain whose `home` is -1 is free. Any other moves towards that stratum, then stays in it and
    adds to its row of `crossings` (see `balance`).
    """
    nodes, one = state.shape[1] - 2, plain(1)
    trial, twist = np.empty((ROWS, nodes + 2)), np.empty((4, nodes + 2))
    update_turns(state, one, nodes + 1)
    if len(region):
        update_ribs(state, discs)
    ribs, gained = energy_of(state, region, one, nodes + 1), 0.0
    hull = np.empty((2, 2 * nodes + 2))
    stratum, wall, away = locate(state, strata, hull, home)
    for step in range(len(draws)):
        draw = draws[step]
        copy_state(state, trial)
        crossings[stratum] += stratum == home
        if step % RELABEL_EVERY == 0 and not fixed:
            _relabel(state, trial, int(draw[1] * nodes))
            continue
        factor, change = propose(state, trial, twist, contour, draw, fixed + 1)
        if change > 40 or draw[6] >= factor * np.exp(-max(change, -40.0)):
            continue
        new_ribs, chance = 0.0, 1.0
        if len(region):
            update_ribs(trial, discs)
            new_ribs = energy_of(trial, region, one, nodes + 1)
            if new_ribs > ribs:
                chance = np.exp(ribs - new_ribs)
        if draw[7] >= chance or not is_simple_state(trial, sides):
            continue
        new_stratum, new_wall, new_away = locate(trial, strata, hull, home)
        rise = new_wall - wall + strata[new_stratum, HEIGHT] - strata[stratum, HEIGHT]
        if home >= 0 and stratum != home:
            accepted = new_away <= away
        elif home >= 0 and new_stratum != home:
            accepted = False
            crossings[new_stratum] += np.exp(min(wall - new_wall, 0.0))
        else:
            accepted = rise <= 0 or draw[7] < chance * np.exp(-rise)
        if accepted:
            copy_state(trial, state)
            gained += change + new_ribs - ribs + rise
            ribs, stratum, wall, away = new_ribs, new_stratum, new_wall, new_away
    return gained
