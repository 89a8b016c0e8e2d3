"""An approximate inverse of diag(anchor) + L, by aggregation multigrid that respects barriers.

Pixels merge into coarse nodes block by block, but only along strong links, so the two sides of a
barrier never share a node. The pixel grid is smoothed by a vectorised Chebyshev polynomial, and
the coarse graphs by Gauss-Seidel with two conjugate-gradient steps a level.

Grids are flat, with an empty row before and after and an empty column between rows, so that a
stencil is one loop with no borders.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import splu

from napari_gestalt.compute import fast_kernel, kernel

Vector = NDArray[Any]

BLOCK = 5
"""Side, in pixels, of the first coarse nodes. Smoothing the grid is cheaper than a finer graph."""
STRONG = 0.25
"""A link joins two nodes if it has this share of the strongest link of each."""
PINNED = 1.0
"""A node whose anchor is this many times its links needs no coarse correction."""
DIRECT = 3000
"""Graphs of at most this many nodes are factorised."""
STEPS = (0.5 / np.sin(np.arange(4, 0, -1) * np.pi / 9) ** 2).astype(np.float32)
"""Jacobi step lengths that make up the fourth-kind Chebyshev smoother of degree 4."""
BAND = 4096
"""Pixels that are smoothed at a time."""
NEGLIGIBLE = 1e-25
"""Smaller values are dropped, since subnormal float32 arithmetic is very slow."""


class Stencil(NamedTuple):
    """The matrix on a flat grid: each pixel's anchor and its links down and to the right."""

    anchor: Vector
    down: Vector
    right: Vector
    stride: int


@fast_kernel
def _relax(
    matrix: Stencil,
    scale: Vector,
    step: float,
    load: Vector,
    x: Vector,
    out: Vector,
    at: int,
    count: int,
) -> None:
    """out = x + step * scale * (load - A x), in differences so that tiny anchors survive."""
    s = matrix.stride
    anchor, scale, load, out = matrix.anchor[at:], scale[at:], load[at:], out[at:]
    up, down, left, right = (
        matrix.down[at - s :],
        matrix.down[at:],
        matrix.right[at - 1 :],
        matrix.right[at:],
    )
    here, north, south, west, east = x[at:], x[at - s :], x[at + s :], x[at - 1 :], x[at + 1 :]
    for k in range(min(count, len(south))):
        p = here[k]
        flow = up[k] * (p - north[k]) + down[k] * (p - south[k])
        flow += left[k] * (p - west[k]) + right[k] * (p - east[k])
        out[k] = p + step * scale[k] * (load[k] - anchor[k] * p - flow)


@kernel
def _smooth(
    matrix: Stencil, scale: Vector, steps: Vector, load: Vector, x: Vector, y: Vector
) -> None:
    """Jacobi steps from x to y, back to x, and so on.

    Each step follows one band behind the last, so the grid passes through the cache only once.
    """
    band = max(matrix.stride, BAND)
    for front in range(len(x) // band + len(steps)):
        for k in range(min(front + 1, len(steps))):
            source, out = (y, x) if k % 2 else (x, y)
            _relax(
                matrix, scale, steps[k], load, source, out, matrix.stride + (front - k) * band, band
            )


@kernel
def _root(parent: Vector, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@kernel
def _aggregate(
    anchor: Vector, first: Vector, second: Vector, weight: Vector, block: Vector
) -> tuple[Vector, int]:
    """Number the strongly linked pieces of each block. Pinned nodes get the count itself."""
    n = len(anchor)
    strongest, total = np.zeros(n, np.float32), np.zeros(n, np.float32)
    parent, group = np.empty(n, np.int32), np.empty(n, np.int32)
    for k in range(len(weight)):
        i, j, w = first[k], second[k], weight[k]
        strongest[i], strongest[j] = max(strongest[i], w), max(strongest[j], w)
        total[i] += w
        total[j] += w
    for i in range(n):
        parent[i] = i if anchor[i] < PINNED * total[i] else -1
    for k in range(len(weight)):
        i, j, w = first[k], second[k], weight[k]
        if block[i] != block[j] or parent[i] < 0 or parent[j] < 0 or parent[i] == parent[j]:
            continue
        weaker, stronger = min(strongest[i], strongest[j]), max(strongest[i], strongest[j])
        if w >= STRONG * stronger or w >= weaker:
            a, b = _root(parent, i), _root(parent, j)
            parent[max(a, b)] = min(a, b)
    count = 0
    for i in range(n):
        if parent[i] == i:
            group[i] = count
            count += 1
        elif parent[i] >= 0:
            group[i] = group[parent[i]]
    for i in range(n):
        if parent[i] < 0:
            group[i] = count
    return group, count


@kernel
def _contract(first: Vector, second: Vector, weight: Vector, group: Vector, anchor: Vector) -> int:
    """Rewrite the links in place as links between groups; those to pinned nodes become anchors."""
    pinned, count = len(anchor) - 1, 0
    for k in range(len(weight)):
        i, j, w = group[first[k]], group[second[k]], weight[k]
        if i == j:
            continue
        if max(i, j) == pinned:
            anchor[min(i, j)] += w
        else:
            first[count], second[count], weight[count] = min(i, j), max(i, j), w
            count += 1
    return count


@kernel
def _links(matrix: Stencil) -> tuple[Vector, Vector, Vector]:
    size, count = 2 * len(matrix.anchor), 0
    first, second = np.empty(size, np.uint32), np.empty(size, np.uint32)
    weight = np.empty(size, np.float32)
    for k in range(len(matrix.anchor)):
        for w, offset in ((matrix.right[k], 1), (matrix.down[k], matrix.stride)):
            if w > 0:
                first[count], second[count], weight[count] = k, k + offset, w
                count += 1
    return first[:count], second[:count], weight[:count]


@fast_kernel
def _sweep(
    starts: Vector,
    nodes: Vector,
    weight: Vector,
    inverse: Vector,
    load: Vector,
    x: Vector,
    way: int,
) -> None:
    """One Gauss-Seidel pass, forwards (way 1) or backwards (-1)."""
    for k in range(len(x)):
        i = k if way > 0 else len(x) - 1 - k
        total = load[i]
        for link in range(starts[i], starts[i + 1]):
            total += weight[link] * x[nodes[link]]
        x[i] = total * inverse[i]


@kernel
def _restrict(group: Vector, scale: Vector, after: Vector, before: Vector, coarse: Vector) -> None:
    for k in range(len(group)):
        coarse[group[k]] += scale[k] * (after[k] - before[k])


@kernel
def _prolong(group: Vector, coarse: Vector, x: Vector) -> None:
    for k in range(len(group)):
        x[k] += coarse[group[k]]


def reciprocal(values: Vector) -> Vector:
    """1 / values, with 0 for 0: a pixel that nothing determines stays at 0."""
    return np.divide(1, values, out=np.zeros_like(values), where=values > NEGLIGIBLE)


class Graph:
    """The coarse version of a finer level, whose links it consumes."""

    def __init__(self, anchor: Vector, links: tuple[Vector, Vector, Vector], block: Vector) -> None:
        self.group, count = _aggregate(anchor, *links, block)
        anchor = np.bincount(self.group, anchor, count + 1)
        used = _contract(*links, self.group, anchor)
        first, second, weight = (part[:used] for part in links)
        upper = sparse.csr_array((weight.astype(float), (first, second)), (count, count))
        self.links = upper + upper.T
        self.diagonal = anchor[:count] + self.links @ np.ones(count)
        self.inverse = reciprocal(self.diagonal)
        self.pattern = self.links.indptr.astype(np.uint32), self.links.indices.astype(np.uint32)
        self.shrinks = count < 0.4 * len(self.group)
        self.coarser: Graph | None = None
        if count <= DIRECT:
            # The slight excess keeps pieces with no anchor, and hence no load, solvable.
            matrix = sparse.diags_array(self.diagonal * (1 + 1e-13) + NEGLIGIBLE) - self.links
            self.factors = splu(matrix.tocsc(), permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0)
        else:
            merged = np.zeros(count + 1, np.int64)
            merged[self.group] = block
            pairs = upper.tocoo()
            ends = pairs.row.astype(np.uint32), pairs.col.astype(np.uint32)
            self.coarser = Graph(
                anchor[:count].astype(np.float32),
                (*ends, pairs.data.astype(np.float32)),
                (merged[:count] >> 1) & ~(1 << 31),
            )

    def times(self, x: Vector) -> Vector:
        """The matrix applied to x."""
        return self.diagonal * x - self.links @ x

    def correction(self, load: Vector) -> Vector:
        """Nearly solve for a load. Both end with one entry for the pinned nodes."""
        load = load[:-1]
        if self.coarser is None:
            return np.append(self.factors.solve(load), 0)
        x = self._cycle(self.coarser, load)
        image = self.times(x)
        if (curvature := x @ image) <= 0:
            return np.append(x, 0)
        step = x @ load / curvature
        if not self.shrinks:  # A second visit would cost more than the finer level does.
            return np.append(step * x, 0)
        rest = load - step * image
        y = self._cycle(self.coarser, rest)
        y -= (y @ image / curvature) * x
        second = y @ self.times(y)
        return np.append(step * x + (y @ rest / second if second > 0 else 0) * y, 0)

    def _cycle(self, coarser: "Graph", load: Vector) -> Vector:
        x = np.zeros(len(load))
        _sweep(*self.pattern, self.links.data, self.inverse, load, x, 1)
        rest = np.bincount(coarser.group, load - self.times(x), len(coarser.diagonal) + 1)
        x += coarser.correction(rest)[coarser.group]
        _sweep(*self.pattern, self.links.data, self.inverse, load, x, -1)
        return x


class Multigrid:
    """Called with a float32 residual, returns an estimate of the error that caused it."""

    def __init__(self, matrix: Stencil) -> None:
        stride = matrix.stride
        anchor, down, right = (part.astype(np.float32) for part in matrix[:3])
        self.matrix = Stencil(anchor, down, right, stride)
        diagonal = anchor + down + right
        diagonal[stride:] += down[:-stride]
        diagonal[1:] += right[:-1]
        self.diagonal, self.inverse = diagonal, reciprocal(diagonal)
        self.buffers = np.zeros_like(anchor), np.zeros_like(anchor)
        # A block is named by its row in the upper 32 bits and its column in the lower.
        rows, columns = np.arange(-1, len(anchor) // stride - 1), np.arange(stride)
        block = ((rows // BLOCK) << 32)[:, None] | (columns // BLOCK)
        self.coarse = Graph(anchor, _links(self.matrix), block.ravel())

    def __call__(self, residual: Vector) -> Vector:
        """The result is overwritten by the next call."""
        x, y = self.buffers
        np.multiply(residual, self.inverse, out=y)
        y *= STEPS[0]
        # One step too many leaves the smoothed guess in x, and its residual in the move to y.
        _smooth(self.matrix, self.inverse, np.roll(STEPS, -1), residual, y, x)
        rest = np.zeros(len(self.coarse.diagonal) + 1)
        _restrict(self.coarse.group, self.diagonal, y, x, rest)
        correction = self.coarse.correction(rest / STEPS[0])
        _prolong(self.coarse.group, np.where(np.abs(correction) > NEGLIGIBLE, correction, 0), x)
        _smooth(self.matrix, self.inverse, STEPS, residual, x, y)
        return x
