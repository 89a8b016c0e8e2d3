import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

import napari_gestalt as ng
from napari_gestalt.compute import silent
from napari_gestalt.evidence import network, unet
from napari_gestalt.evidence.contrast import local_contrast
from napari_gestalt.evidence.inference import Inference
from napari_gestalt.training import fit_network, jax_layers
from napari_gestalt.training.example import Example
from napari_gestalt.training.partial import take_census
from napari_gestalt.workflows.model import pretrained

IMAGE, TRUTH = ng.load_sample("nuclei")
PLANE = IMAGE[None].astype(np.float32)
GREY = pretrained("images").rewired(np.array([[1], [0]]))


def example(image, labels):
    return Example(image, labels[None], np.ones(labels.shape, bool))


def test_the_convolutions_gradient_is_that_of_jax():
    random = np.random.default_rng(0)
    x, filters = (random.normal(size=s).astype("f4") for s in ((2, 5, 7, 3), (3, 3, 3, 4)))
    ours, theirs = (
        jax.grad(lambda *given, f=f: jax.numpy.sin(f(*given)).sum(), (0, 1))(x, filters)
        for f in (jax_layers._convolved, jax_layers._convolved.fun)
    )
    assert all(np.allclose(a, b, atol=1e-4) for a, b in zip(ours, theirs, strict=True))


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 30000))
def test_tiles_cover_an_axis_once_and_keep_their_margins(size):
    starts, firsts, lasts, ends = np.array(network._spans(size)).T
    assert firsts.tolist() == [0, *lasts[:-1]] and lasts[-1] == size == ends[-1]
    assert (ends - starts).max() <= network.TILE + unet.STRIDE
    assert not (starts % network.STRIDE).any()
    assert (firsts - starts)[1:].min(initial=99) >= network.MARGIN
    assert (ends - lasts)[:-1].min(initial=99) >= network.MARGIN


@pytest.mark.parametrize(
    ("channels", "widths", "shape"),
    [(1, (32, 48, 64, 64), (83, 209)), (3, (5, 17, 24, 8), (1, 30))],
)
def test_the_kernels_give_the_maps_that_training_differentiates(channels, widths, shape):
    random, start = np.random.default_rng(0), network.Network.untrained(channels, widths, 0)
    weights = {
        k: v + random.normal(0, 0.03, v.shape).astype("f4") for k, v in start.weights.items()
    }
    views = random.normal(size=(2 * channels, *shape)).astype("f4")
    padded = np.pad(views, [(0, 0), *((0, -side % unet.STRIDE) for side in shape)])
    raw = np.array(jax.jit(jax_layers.forward)(weights, padded[None]))[0, :, : shape[0], : shape[1]]
    raw[:3] = expit(raw[:3])
    assert np.allclose(Inference(weights)(views), raw, atol=1e-3)


def test_local_contrast_ignores_gain_and_offset_and_follows_polarity():
    assert np.allclose(local_contrast(1000 - 7 * PLANE), -local_contrast(PLANE), atol=1e-3)


def test_a_rewired_network_reads_the_other_channel():
    both = np.concatenate([PLANE[:, ::-1], -PLANE])[:, :90, :90]
    rewired = GREY.rewired(np.array([[0, -1]]))
    assert np.allclose(rewired.maps(both), GREY.maps(PLANE[:, :90, :90]), atol=1e-3)


def test_learning_starts_from_the_channel_that_shows_the_objects():
    noise = np.random.default_rng(0).random(PLANE.shape, np.float32)
    start = ng.load("nuclei").segmenter.evidence
    wired = fit_network.adapted(start, [example(np.concatenate([noise, -PLANE]), TRUTH)], 28, 0)
    assert np.array_equal(wired.weights["stem"], start.rewired(np.array([[0, -1]])).weights["stem"])


def test_training_that_does_harm_gives_back_its_start(monkeypatch):
    monkeypatch.setattr(fit_network, "RATE", 3.0)
    options = {"masks": False, "most_steps": 12, "seed": 0, "progress": silent}
    assert fit_network.fit_network(GREY, [example(PLANE, TRUTH)], 28, **options) is GREY


def test_training_ends_once_held_out_crops_stop_improving(monkeypatch):
    monkeypatch.setattr(fit_network, "RATE", 0.0)
    monkeypatch.setattr(fit_network, "CHECK_EVERY", 2)
    steps = []
    options = {"masks": False, "most_steps": 1000, "seed": 0}
    fit_network.fit_network(
        GREY, [example(PLANE, TRUTH)], 28, **options, progress=lambda *_: steps.append(1)
    )
    assert len(steps) < 50


@pytest.mark.parametrize(("every", "partial"), [(1, False), (5, True)])
def test_a_census_tells_partial_labels_from_complete_ones(every, partial):
    labels = np.where(TRUTH % every == 0, TRUTH, 0)
    assert take_census(GREY, [example(PLANE, labels)], 28, 0).is_partial == partial


def test_unlabelled_things_of_another_kind_do_not_make_labels_partial():
    y, x = np.indices((300, 300))
    disc = np.hypot(y % 50 - 25, x % 50 - 25) < np.where(y // 50 % 3, 6, 17)
    labels = (disc * (y // 50 % 3 == 0) * (1 + y // 50 * 6 + x // 50)).astype(np.uint32)
    image = np.random.default_rng(0).normal(disc, 0.05).astype(np.float32)
    assert not take_census(GREY, [example(image[None], labels)], 28, 0).is_partial
