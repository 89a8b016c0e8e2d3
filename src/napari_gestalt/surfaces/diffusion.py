"""Diffusion from figure/ground hypotheses: equation (2) of Geiger et al., and its solvers."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_gestalt.compute import Progress, fast_kernel, silent
from napari_gestalt.contours.arguments import real_number
from napari_gestalt.errors import InputError
from napari_gestalt.image.limits import as_numbers
from napari_gestalt.surfaces.multigrid import NEGLIGIBLE, Multigrid, Stencil, Vector

Values = NDArray[np.floating[Any]]
Window = NDArray[np.float32]

MAX_PIXELS = 2**26
"""The largest image that `diffuse` takes (8,192 x 8,192); it needs about 170 bytes a pixel."""
HEAVIEST = 1e12
"""Beside a larger nu or mu, the pull of the sources is lost in rounding."""
USUAL_ITERATIONS, MAX_ITERATIONS = 12, 500
"""What a drawing needs, and far more than a maze of barriers does."""


def diffuse(
    image: ArrayLike,
    sources: ArrayLike,
    nu: float = 1e-3,
    mu: float = 1.0,
    *,
    progress: Progress = silent,
) -> NDArray[np.float64]:
    """Spread hypotheses of figure and ground over an image; they decay, and stop at edges.

    The result P minimises equation (2) of Geiger et al.

    Parameters
    ----------
    image
        (H, W) intensities.
    sources
        (H, W) sigma_0: 1 for figure, -1 for ground and 0 for no hypothesis. A source pulls as
        strongly as the edge e(k) that it sits on.
    nu, mu
        The weights of decay and of smoothness. P falls by a factor e in sqrt(2 mu / nu) pixels.

    Returns
    -------
    (H, W) P, which is 0 where nothing determines it. The figure is where it is positive.

    Examples
    --------
    >>> diffuse([[0, 0, 0, 1, 1, 1]], [[0, 0, -1, 1, 0, 0]], nu=0).round(3)
    array([[-1., -1., -1.,  1.,  1.,  1.]])
    """
    image, sources = as_plane(image, "image"), as_plane(sources, "sources")
    if image.shape != sources.shape:
        raise InputError(f"The image has shape {image.shape} but the sources {sources.shape}.")
    nu, mu = real_number(nu, "nu", 0, HEAVIEST), real_number(mu, "mu", 0, HEAVIEST)
    if max(image.max(), -image.min()) > 1e300:  # Its differences would overflow.
        image = image / 4
    edge, down, right = edge_strengths(image)
    anchor = np.where(sources != 0, edge, nu * (1 - edge))
    for link in (down, right):  # The double sum meets each pair twice.
        link -= 1
        link *= -2 * mu
    field = solve(anchor, anchor * sources, down, right, progress=progress)
    return field.clip(sources.min(initial=0), sources.max(initial=0), out=field)


def edge_strengths(image: Values) -> tuple[Values, Values, Values]:
    """e(k), and e(k, j) downwards (H - 1, W) and rightwards (H, W - 1), each from 0 to 1."""
    down, right = np.diff(image, axis=0), np.diff(image, axis=1)
    largest = max(np.abs(step, out=step).max(initial=0) for step in (down, right)) or 1
    down /= largest
    right /= largest
    edge = np.zeros_like(image)
    for side, step in (
        (edge[1:], down),
        (edge[:-1], down),
        (edge[:, 1:], right),
        (edge[:, :-1], right),
    ):
        np.maximum(side, step, out=side)
    return edge, down, right


def as_plane(array: ArrayLike, name: str) -> NDArray[np.float64]:
    """A finite float64 plane within the size limit; `name` is for the error message."""
    values = as_numbers(array, f"The {name}")
    if values.ndim != 2:
        raise InputError(f"The {name} must be one 2D plane, not of shape {values.shape}.")
    if values.size > MAX_PIXELS:
        raise InputError(f"The {name} has {values.size:,} pixels; the limit is {MAX_PIXELS:,}.")
    if not np.isfinite(values).all():
        raise InputError(f"There are NaN or infinite pixels in the {name}; fill them first.")
    return values.astype(np.float64, copy=False)


def solve(
    anchor: Values,
    load: Values,
    down: Values,
    right: Values,
    tolerance: float = 2e-5,
    progress: Progress = silent,
) -> NDArray[np.float64]:
    """Solve (diag(anchor) + L) P = load, by conjugate gradients with multigrid.

    L is the Laplacian of the links `down` (H - 1, W) and `right` (H, W - 1), which may be 0. The
    load must be 0 wherever the anchor is. `tolerance` is the error aimed at in any pixel, as a
    share of the largest value of P.
    """
    height, width = anchor.shape
    unit = max(part.max(initial=0) for part in (anchor, down, right)) or 1
    size = max(load.max(), -load.min()) or 1

    def flat(values: Values, scale: float) -> Vector:
        padded = np.zeros((height + 2, width + 1))
        np.divide(values, scale, out=padded[1 : 1 + values.shape[0], : values.shape[1]])
        return padded.ravel()

    matrix = Stencil(flat(anchor, unit), flat(down, unit), flat(right, unit), width + 1)
    estimate_error, residual = Multigrid(matrix), flat(load, size)
    field, direction, image = (np.zeros(len(residual)) for _ in range(3))
    rounded, curvature, error = residual.astype(np.float32), 1.0, 1.0
    for iteration in range(MAX_ITERATIONS):
        progress(min(math.log(error) / math.log(tolerance), 1), "Diffusing")
        estimate = estimate_error(rounded)
        curvature = _turn(matrix, estimate, curvature, direction, image)
        if curvature <= 0:
            break
        _advance(direction, image, curvature, field, residual, rounded)
        error = min(max(estimate.max(), -estimate.min()) / max(field.max(), -field.min()), 1)
        # The longer it takes, the more of the error the multigrid fails to see.
        if error * max(iteration / USUAL_ITERATIONS, 1) ** 2 <= tolerance:
            break
    else:
        raise InputError("The diffusion does not settle: its weights span too wide a range.")
    return field.reshape(height + 2, width + 1)[1:-1, :-1] * (size / unit)


@fast_kernel
def _turn(matrix: Stencil, estimate: Vector, curvature: float, x: Vector, image: Vector) -> float:
    """Make the next direction x conjugate to the last. Sets image = A x and returns x . A x."""
    overlap = 0.0
    for k in range(len(x)):
        overlap += estimate[k] * image[k]
    overlap /= curvature
    for k in range(len(x)):
        x[k] = estimate[k] - overlap * x[k]
    s, curvature = matrix.stride, 0.0
    anchor, out = matrix.anchor[s:], image[s:]
    up, down, left, right = matrix.down, matrix.down[s:], matrix.right[s - 1 :], matrix.right[s:]
    here, south, west, east = x[s:], x[2 * s :], x[s - 1 :], x[s + 1 :]
    for k in range(len(south)):
        p = here[k]
        flow = anchor[k] * p + up[k] * (p - x[k]) + down[k] * (p - south[k])
        flow += left[k] * (p - west[k]) + right[k] * (p - east[k])
        out[k] = flow
        curvature += p * flow
    return curvature


@fast_kernel
def _advance(
    direction: Vector, image: Vector, curvature: float, x: Vector, residual: Vector, rounded: Vector
) -> None:
    step = 0.0
    for k in range(len(x)):
        step += direction[k] * residual[k]
    step /= curvature
    for k in range(len(x)):
        x[k] += step * direction[k]
        rest = residual[k] - step * image[k]
        residual[k] = rest
        rounded[k] = rest if abs(rest) > NEGLIGIBLE else 0.0


@fast_kernel
def solve_window(
    anchor: Window, load: Window, down: Window, right: Window, field: Window, tolerance: float
) -> int:
    """`solve` for small windows, callable from other kernels. Returns the iterations taken.

    All arrays are C-ordered float32. `field` holds a first guess (zeros will do) and receives P.
    Jacobi-scaled conjugate gradients run until the residual is `tolerance` times the load, which
    takes about as many iterations as there are pixels to the nearest source.
    """
    height, width = anchor.shape
    n, zero = height * width, np.float32(0)
    work = np.zeros((7, n + 2 * width), np.float32)
    # Each row of `work` has an empty image row at both ends, so that shifted views need no borders.
    scale, south, east = work[0, width:], work[1, width:], work[2, width:]
    x, rest, image, p = work[3, width:], work[4, width:], work[5, width:], work[6, width:]
    north, west = work[1], work[2, width - 1 :]
    above, below, before, after = work[6], p[width:], work[6, width - 1 :], p[1:]
    next_row, next_column = scale[width:], scale[1:]
    anchors, loads, downs, guess = (
        anchor.reshape(n),
        load.reshape(n),
        down.ravel(),
        field.reshape(n),
    )
    for k in range(n - width):
        south[k] = downs[k]
    for row in range(height):
        for column in range(width - 1):
            east[np.uint64(row * width + column)] = right[row, column]
    for k in range(n):
        diagonal = anchors[k] + north[k] + south[k] + west[k] + east[k]
        root = np.sqrt(diagonal)
        scale[k] = np.float32(1) / root if diagonal > np.float32(1e-20) else zero
        x[k] = p[k] = guess[k] * root
    for k in range(n):
        south[k] *= scale[k] * next_row[k]
        east[k] *= scale[k] * next_column[k]
    goal = size = zero
    for k in range(n):
        pull = loads[k] * scale[k]
        around = north[k] * above[k] + south[k] * below[k] + west[k] * before[k]
        rest[k] = pull - p[k] + around + east[k] * after[k]
        goal += pull * pull
        size += rest[k] * rest[k]
    goal = max(goal * np.float32(tolerance * tolerance), np.float32(1e-20))
    carry, iterations = zero, 0
    while size > goal and iterations < 8 * (height + width):
        for k in range(n):
            p[k] = rest[k] + carry * p[k]
        curvature = zero
        for k in range(n):
            around = north[k] * above[k] + south[k] * below[k] + west[k] * before[k]
            value = p[k] - around - east[k] * after[k]
            image[k] = value
            curvature += value * p[k]
        if curvature <= 0:
            break
        step, last, size = size / curvature, size, zero
        for k in range(n):
            x[k] += step * p[k]
            value = rest[k] - step * image[k]
            rest[k] = value
            size += value * value
        carry, iterations = size / last, iterations + 1
    for k in range(n):
        guess[k] = x[k] * scale[k]
    return iterations
