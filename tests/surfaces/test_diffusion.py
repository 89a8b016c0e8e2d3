import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage, sparse
from scipy.sparse.linalg import spsolve

from napari_gestalt import InputError, diffuse, entropy
from napari_gestalt.surfaces.diffusion import solve, solve_window

cases = settings(deadline=None, derandomize=True, max_examples=40)


def direct(image, sources, nu, mu):
    """Equation (2) as printed, one ordered pair of neighbours at a time."""
    index, values = np.arange(image.size).reshape(image.shape), image.ravel()
    first = np.concatenate([index[:-1].ravel(), index[:, :-1].ravel()])
    second = np.concatenate([index[1:].ravel(), index[:, 1:].ravel()])
    k, j = np.append(first, second), np.append(second, first)
    step = np.abs(values[k] - values[j])
    step, edge = step / (step.max(initial=0) or 1), np.zeros(image.size)
    np.maximum.at(edge, k, step)
    weight = np.where(sources.ravel() != 0, edge, nu * (1 - edge))
    pixels = sparse.eye_array(image.size, format="csr")
    difference = pixels[k] - pixels[j]
    smooth = difference.T @ sparse.diags_array(mu * (1 - step)) @ difference
    matrix = sparse.diags_array(weight + 1e-13) + smooth
    return spsolve(matrix.tocsc(), weight * sources.ravel()).reshape(image.shape)


def problem(seed, shape, blur=2.0, noise=0.0, share=0.02):
    rng = np.random.default_rng(seed)
    blobs = ndimage.gaussian_filter(rng.normal(size=shape), blur) > 0
    sources = rng.choice([-1, 1], shape) * (rng.random(shape) < share)
    return blobs + rng.normal(0, noise, shape), sources


@pytest.mark.parametrize(
    ("blur", "noise", "nu", "mu"),
    [(12, 0, 1e-5, 1), (3, 0, 0, 1), (0, 0, 1e-4, 1), (8, 0.05, 1e-3, 0.2), (8, 0, 10, 50)],
)
def test_matches_a_direct_solve_through_every_level(blur, noise, nu, mu):
    image, sources = problem(0, (281, 303), blur, noise, share=0.005)
    exact = direct(image, sources, nu, mu)
    assert np.abs(exact).max() > 1e-3
    assert np.abs(diffuse(image, sources, nu=nu, mu=mu) - exact).max() < 1e-4


@cases
@given(st.integers(0, 999), st.integers(1, 30), st.integers(1, 30), st.sampled_from([0, 1e-3, 1]))
def test_any_small_shape_matches_and_is_symmetric(seed, height, width, nu):
    image, sources = problem(seed, (height, width), share=0.2)
    field = diffuse(image, sources, nu)
    assert np.abs(field - direct(image, sources, nu, 1)).max() < 1e-4
    assert np.abs(diffuse(-3 * image.T, -sources.T, nu) + field.T).max() < 1e-4


@cases
@given(st.integers(0, 999))
def test_solve_is_linear_and_bounded_and_windows_agree(seed):
    rng = np.random.default_rng(seed)
    height, width = rng.integers(1, 40, 2)
    anchor = rng.choice([0.01, 1], (height, width), p=[0.9, 0.1])
    links = [
        1.0 * (rng.random(shape) > 0.2) for shape in ((height - 1, width), (height, width - 1))
    ]
    loads = anchor * rng.uniform(-1, 1, (2, height, width))
    first, second = (solve(anchor, load, *links) for load in loads)
    assert np.abs(first).max() <= 1
    assert np.allclose(
        solve(anchor, loads[0] - 2 * loads[1], *links), first - 2 * second, atol=3e-4
    )
    window = second.astype(np.float32)
    solve_window(*(part.astype(np.float32) for part in (anchor, loads[0], *links)), window, 1e-5)
    assert np.allclose(window, first, atol=1e-3)


def test_undetermined_pixels_are_zero():
    assert not diffuse(np.ones((5, 5)), np.ones((5, 5))).any()
    field = diffuse([[0, 0, 1, 1, 0, 0]], [[0, 1, 0, 0, 0, 0]], nu=0)
    assert np.allclose(field, [[1, 1, 0, 0, 0, 0]])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((np.ones((3, 3)), np.ones((3, 4))), "shape"),
        ((np.ones(3), np.ones(3)), "2D"),
        (([[np.nan, 1]], [[0, 1]]), "NaN"),
        (([[0, 1]], [[0, 1]], -1), "nu must be a number from 0"),
        (([[0, 1]], [[0, 1]], 1, 1e30), "mu must be"),
        (([[0, 1]], [[0, 1]], None), "nu must be"),
        (([[0, 1], [1]], [[0, 1]]), "differ in shape"),
        ((np.broadcast_to(0, (9000, 9000)),) * 2, "limit"),
    ],
)
def test_bad_input_is_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        diffuse(*arguments)


def test_entropy_is_the_printed_formula():
    p = np.linspace(0.01, 0.99, 50)
    assert np.allclose(entropy(2 * p - 1), -p * np.log2(p) - (1 - p) * np.log2(1 - p))
    with pytest.raises(InputError, match="between -1 and 1"):
        entropy([0, 255])
