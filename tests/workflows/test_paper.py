import pickle

import numpy as np
import pytest
from scipy import ndimage, sparse
from scipy.sparse.linalg import spsolve

import napari_gestalt as ng
from napari_gestalt.workflows import stimuli

Y, X = np.mgrid[:96, :96]
SQUARE = (Y >= 24) & (Y < 72) & (X >= 24) & (X < 72)
INK = (np.hypot(abs(Y - 47.5) - 24, abs(X - 47.5) - 24) < 17) & ~SQUARE
NUCLEI = ng.load_sample("nuclei")[0][:90, :110]


def equation_2(image, sources, nu, mu):
    """The minimiser, from the paper's sums and a direct solver."""
    index, image = np.arange(image.size).reshape(image.shape), image.astype(float).ravel()
    k = np.concatenate([a.ravel() for a in (index[1:], index[:-1], index[:, 1:], index[:, :-1])])
    j = np.concatenate([a.ravel() for a in (index[:-1], index[1:], index[:, :-1], index[:, 1:])])
    pair = np.abs(image[k] - image[j]) / np.abs(image[k] - image[j]).max()
    edge = np.zeros(image.size)
    np.maximum.at(edge, k, pair)
    weight = np.where(sources.ravel(), edge, nu * (1 - edge))
    links = sparse.csr_array((2 * mu * (1 - pair), (k, j)))
    matrix = sparse.diags_array(weight + links.sum(axis=1)) - links
    return spsolve(matrix.tocsc(), weight * sources.ravel()).reshape(sources.shape)


@pytest.mark.parametrize("image", [INK, stimuli.kanizsa(3, 96).image, NUCLEI], ids=range(3))
@pytest.mark.parametrize(("nu", "mu"), [(1e-3, 1), (0.05, 4)])
def test_the_field_its_threshold_and_s_are_as_printed(image, nu, mu):
    seen = ng.figure_ground(image, method="paper", nu=nu, mu=mu)
    field = equation_2(image, seen.sources, nu, mu)
    np.testing.assert_allclose(seen.field, field, atol=2e-4)
    assert np.array_equal(seen.labels > 0, seen.field > 0) and seen.labels.any()
    p = ((1 + field) / 2).clip(1e-12, 1 - 1e-12)
    assert abs(seen.S + np.mean(p * np.log2(p) + (1 - p) * np.log2(1 - p))) < 1e-4


def test_the_sources_of_a_crisp_drawing_are_its_edges():
    sources = ng.figure_ground(INK, method="paper").sources
    assert np.array_equal(sources != 0, ndimage.binary_dilation(INK) ^ ndimage.binary_erosion(INK))
    assert (sources[SQUARE] >= 0).mean() > 0.99


def test_s_prefers_the_pacmen_and_the_junction_cost_the_square_whose_sides_sag():
    seen = pickle.loads(pickle.dumps(ng.figure_ground(INK, method="paper")))
    tried = seen.organisations
    assert tried["organisation"][0] == "a figure covers the bites" and tried["shown"][0]
    assert tried["organisation"][tried["S"].argmin()] == "the ink is the figure"
    np.testing.assert_allclose(tried["total"], np.sort(tried["S"] + tried["junction_cost"]))
    square = seen.labels == seen.labels[48, 48]
    assert 0.75 < (square & SQUARE).sum() / (square | SQUARE).sum() < 0.97
    assert [one.S for one in seen.alternatives] == tried["S"][1:4].tolist()


def test_a_flip_swaps_one_inducers_sources_and_a_second_undoes_it():
    seen = ng.figure_ground(INK, method="paper")
    k, apart = seen.nearest_inducer(24, 30)
    assert apart < 1 and seen.inducers.kind[k] == "corner"
    flipped = seen.flip(k)
    changed = flipped.sources != seen.sources
    assert changed[:44, :44].sum() == changed.sum() > 50
    assert np.array_equal(flipped.sources[changed], -seen.sources[changed])
    assert seen.labels[27, 27] and not flipped.labels[27, 27] and flipped.S != seen.S
    assert flipped.organisations["S"][flipped.organisations["shown"]] == [flipped.S]
    assert np.array_equal(flipped.flip(k).field, seen.field)


def test_a_hint_fixes_the_nearest_inducer():
    seen = ng.figure_ground(INK, method="paper", hints=[(27, 27, False)])
    assert not seen.labels[27, 27] and seen.labels[68, 68]
    assert not any(one.labels[27, 27] for one in seen.alternatives)


def test_a_micrograph_gives_its_nuclei():
    image, truth = (part[:256, :256] for part in ng.load_sample("nuclei"))
    found = ng.figure_ground(image, method="paper").labels > 0
    assert (found & (truth > 0)).sum() / found.sum() > 0.75 and found.sum() > (truth > 0).sum() / 2


def test_the_sign_holds_where_the_field_has_decayed():
    disc = np.hypot(Y - 48, X - 48) < 30
    assert np.array_equal(ng.figure_ground(disc, method="paper", nu=5).labels > 0, disc)


@pytest.mark.parametrize(
    "image", [[[1]], np.ones((9, 9)), np.tile(np.pad(np.ones((4, 4)), 2), (65, 65))], ids=range(3)
)
def test_any_image_is_taken(image):
    assert np.isfinite(ng.figure_ground(image, method="paper").S)


def test_bad_arguments_are_named():
    seen = ng.figure_ground(INK, method="paper")
    for call, cause in [
        (lambda: ng.figure_ground(INK, method="Paper"), "layers, paper"),
        (lambda: ng.figure_ground(INK, nu=0.1), "belong to"),
        (lambda: ng.figure_ground(INK, method="paper", mu=-1), "mu"),
        (lambda: seen.flip(8), "inducer"),
        (lambda: ng.figure_ground(np.stack([INK] * 2), method="paper").flip(0), "stack"),
    ]:
        with pytest.raises(ng.InputError, match=cause):
            call()
