"""`diffuse` at 1,024 x 1,024 against PyAMG, conjugate gradients and SuperLU.

    python -m benchmarks diffusion

The peers are given the assembled matrix and the loosest tolerance that meets the accuracy;
`diffuse` starts from the image.
"""

import time
from functools import partial

import numpy as np
import pyamg
from scipy import sparse
from scipy.sparse import linalg

import napari_gestalt as ng
from napari_gestalt.surfaces.diffusion import edge_strengths
from napari_gestalt.workflows.stimuli import kanizsa

SIZE, ACCURACY = 1024, 1e-4


def problem(noise):
    """Kanizsa's square, with the hypotheses that make it the figure."""
    drawing = kanizsa(size=SIZE)
    image = (drawing.image > 127) + np.random.default_rng(0).normal(0, noise, (SIZE, SIZE))
    inside = (ng.to_labels(drawing.surfaces, image.shape) > 0) & (drawing.image > 127)
    return image, np.where(edge_strengths(image)[0] >= 0.5, np.where(inside, 1, -1), 0)


def system(image, sources, nu):
    edge, down, right = edge_strengths(image)
    anchor = np.where(sources != 0, edge, nu * (1 - edge)).ravel()
    across = np.pad(2 * (1 - right), [(0, 0), (0, 1)]).ravel()[:-1]
    links = sparse.diags_array([across, 2 * (1 - down).ravel()], offsets=[1, SIZE]).tocsr()
    links = links + links.T
    return (
        sparse.diags_array(anchor + links.sum(axis=1)) - links
    ).tocsr(), anchor * sources.ravel()


def timed(function):
    start = time.perf_counter()
    return function(), time.perf_counter() - start


def loosest(solver, exact):
    """The time of the first tolerance that is accurate enough."""
    for tolerance in (1e-4, 1e-5, 1e-6, 1e-7, 1e-8):
        answer, seconds = timed(partial(solver, tolerance))
        if np.abs(answer - exact).max() <= ACCURACY:
            return seconds
    return np.inf


def row(noise, nu):
    image, sources = problem(noise)
    matrix, load = system(image, sources, nu)
    exact, direct = timed(lambda: linalg.spsolve(matrix.tocsc(), load, "MMD_AT_PLUS_A"))
    jacobi = sparse.diags_array(1 / matrix.diagonal())
    peers = [
        loosest(
            lambda tol: pyamg.ruge_stuben_solver(matrix).solve(load, tol=tol, accel="cg"), exact
        ),
        loosest(lambda tol: linalg.cg(matrix, load, rtol=tol, M=jacobi)[0], exact),
        direct,
    ]
    runs = [timed(lambda: ng.diffuse(image, sources, nu=nu)) for _ in range(3)]
    ours, error = (
        np.median([seconds for _, seconds in runs]),
        np.abs(runs[0][0].ravel() - exact).max(),
    )
    times = " | ".join(f"{seconds:.2f} s" for seconds in (ours, *peers))
    return f"| {noise} | {nu:g} | {times} | {min(peers) / ours:.1f} | {error:.0e} |"


if __name__ == "__main__":
    ng.diffuse(*problem(0))
    print("| noise | nu | `diffuse` | PyAMG | CG | SuperLU | times the best | largest error |")
    print("|---" * 8 + "|")
    for case in ((0, 1e-2), (0, 1e-3), (0.05, 1e-4)):
        print(row(*case), flush=True)
