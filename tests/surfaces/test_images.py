from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from scipy.sparse.csgraph import connected_components

from napari_gestalt.compute import silent
from napari_gestalt.contours.regions import (
    best_overlap,
    holes,
    largest_piece,
    main_ring,
    regions_of,
)
from napari_gestalt.evidence.cascade import pyramid
from napari_gestalt.evidence.cascade.features import Pyramid, features_at
from napari_gestalt.image import filters, zoom
from napari_gestalt.prior import builtin_prior, describe
from napari_gestalt.surfaces import borders, layers
from napari_gestalt.surfaces.brightness import Brightness
from napari_gestalt.surfaces.candidates.unions import unions
from napari_gestalt.surfaces.continuation import continued
from napari_gestalt.surfaces.detections import Detections
from napari_gestalt.surfaces.scene import Scene, SizeStatistics
from napari_gestalt.surfaces.sizes import Elongation
from napari_gestalt.surfaces.superpixels import Adjacency, superpixels_of
from napari_gestalt.surfaces.terms import entropy_terms, measure
from napari_gestalt.training.example import Example
from napari_gestalt.training.statistics import size_statistics
from napari_gestalt.training.targets import true_maps

seeded = settings(derandomize=True, deadline=None, max_examples=25)
sides = st.integers(1, 40)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).random(shape, np.float32)


def true_scene(planes, build):
    """The scene that a perfect reading of the image would give."""
    objects, image = regions_of(planes)[0], planes.any(axis=0).astype(np.float32)
    everywhere = np.ones(image.shape, bool)
    maps = true_maps(Example(image[None], planes, everywhere))
    return Scene(image[None], maps, 26, build), objects


def two_discs():
    y, x = np.ogrid[:50, :80]
    left, right = np.hypot(y - 25, x - 28) < 14, np.hypot(y - 25, x - 51) < 14
    return np.where(x < 40, left * 1, right * 2)[None]


@seeded
@given(sides, sides)
def test_filters_agree_with_scipy(height, width):
    plane, weights = noise(height, width), np.outer([1, 2, 1], [1, 2, 1]) / 16
    assert np.allclose(filters.blur(plane), ndimage.convolve(plane, weights), atol=1e-6)
    assert np.array_equal(filters.dilate(plane, 2), ndimage.maximum_filter(plane, 5))
    [octave] = pyramid.octaves(plane, 4, 1)
    at = noise(2, 30) * np.array([[4 * height - 1], [4 * width - 1]], np.float32)
    expected = ndimage.map_coordinates(plane, at / 4, order=1, mode="nearest")
    assert np.allclose(octave.at(*at)[0], expected, atol=1e-4)


def test_cues_ignore_gain_offset_and_transposition():
    image = filters.blur(noise(70, 90), 3)
    rows, columns = (noise(2, 200) * 69).round()
    plain = features_at(Pyramid(image), rows, columns, 4)
    assert np.allclose(features_at(Pyramid(image * 50 + 7), rows, columns, 4), plain, atol=0.02)
    assert np.allclose(features_at(Pyramid(image.T.copy()), columns, rows, 4), plain, atol=0.02)


@pytest.mark.parametrize("factor", [0.125, 0.375, 0.75, 1.5, 4])
def test_zooming_keeps_pixel_centres(factor):
    ramp = np.tile(np.arange(200, dtype=np.float32), (40, 1))
    expected = zoom.sources(200, factor)
    assert np.allclose(zoom.zoomed(ramp, factor)[0, 3:-3], expected[3:-3], atol=1e-3)
    assert np.abs(zoom.resized(ramp, factor)[0] - expected).max() <= 0.5


@seeded
@given(sides, sides, st.integers(0, 99))
def test_pieces_cover_the_clumps_and_never_join_two(height, width, seed):
    clumps = (filters.blur(noise(height, width, seed=seed), 2) * 12 % 3).astype(np.int32)
    superpixels = superpixels_of(noise(3, height, width, seed=seed), clumps)[0]
    assert np.array_equal(superpixels > 0, clumps > 0)
    assert len(set(zip(superpixels.ravel(), clumps.ravel(), strict=True))) == len(
        np.unique(superpixels)
    )


@seeded
@given(sides, sides, st.integers(0, 99))
def test_any_scatter_of_pixels_has_finite_terms(height, width, seed):
    labels = (noise(height, width, seed=seed) * 3).astype(int) + 1
    maps = noise(4, height, width)
    weights = layers.diffusion_weights(maps, maps[0])
    terms, rings = measure(regions_of(labels)[0], Brightness(maps[0]), maps, 26)
    terms |= entropy_terms(regions_of(labels)[0], weights)
    assert np.isfinite(list(terms.values())).all()
    assert min(map(len, rings)) >= 4


def test_a_border_without_an_edge_has_more_entropy():
    scene, objects = true_scene(two_discs(), SizeStatistics(3, None, 0, (26, 26)))
    halves = regions_of(two_discs()[0] * (np.arange(50) < 25)[:, None])[0]
    real, cut = (entropy_terms(r, scene.weights) for r in (objects, halves))
    assert cut["entropy"].min() > real["entropy"].max()


@pytest.mark.parametrize("factor", [1, 0.5])
def test_layers_give_back_the_objects_and_nothing_of_a_doubtful_ground(factor):
    truth = zoom.resized(two_discs(), 1 / factor)
    scene, objects = true_scene(two_discs(), SizeStatistics(3, None, 0, (26, 26)))
    scene.weights = layers.diffusion_weights(scene.maps, np.maximum(scene.maps[0], 0.4))
    found = borders.layers_of(
        Detections(scene, factor, objects, np.ones(2), np.ones(2)),
        builtin_prior("nuclei"),
        truth.shape[1:],
        silent,
    )
    labels, field = layers.paint(found, truth.shape[1:], 0)
    assert best_overlap(regions_of(labels)[0], regions_of(truth)[0]).min() > 0.93
    assert np.abs(field).max() <= 1


@pytest.mark.parametrize(("pinhole", "filled"), [(0.25, True), (0.01, False)])
def test_small_holes_are_filled_around_what_lies_in_them(pinhole, filled):
    field = np.pad(np.ones((20, 20), np.float32), 2, constant_values=-1)
    field[8:13, 8:13] = -1
    labels, _ = layers.paint([(field, 0, 0), (field[2:3, 2:3].copy(), 10, 10)], (24, 24), pinhole)
    assert np.bincount(labels.ravel())[1:].tolist() == [399 if filled else 375, 1]


@pytest.mark.parametrize(("hole", "kept"), [(0, False), (1, False), (5, True)])
def test_holes_are_kept_where_the_examples_have_real_ones(hole, kept):
    radii = np.hypot(*np.ogrid[-20:20, -20:20])
    labels = ((radii < 14) & (radii >= hole)).astype(np.uint32)
    _, build = size_statistics([Example(labels[None] * np.float32(1), labels[None], labels < 2)])
    assert (build.pinhole < (5 / 14) ** 2) == kept


@seeded
@given(st.integers(0, 99))
def test_unions_are_the_connected_sets_of_few_pieces(seed):
    linked = np.triu(noise(8, 8, seed=seed) < 0.3, 1)
    pairs = np.argwhere(linked)
    found = unions(Adjacency(pairs, np.ones(len(pairs)), np.zeros(len(pairs))), np.ones(8, int), 4)
    expected = [
        some
        for count in range(1, 5)
        for some in combinations(range(8), count)
        if connected_components(linked[np.ix_(some, some)], directed=False)[0] == 1
    ]
    assert sorted(map(tuple, found.tolil().rows)) == sorted(expected)


def test_crossing_bars_are_candidates_that_may_both_be_chosen():
    planes = np.zeros((2, 120, 120), np.uint32)
    planes[0, 56:65, 10:110] = planes[1, 10:110, 56:65] = 1
    scene, objects = true_scene(planes, SizeStatistics(3, Elongation(4.5 / 26, 2, 5), 0, (26, 26)))
    overlap = best_overlap(scene.candidates[np.arange(len(scene.candidates))], objects)
    chosen = scene.choose(0.7 - overlap)
    assert len(chosen) == 2
    assert overlap[chosen].min() > 0.85


def test_a_blunt_end_goes_on_behind_another_object_and_a_tip_does_not():
    bar, stub, spike = np.zeros((3, 120, 120), np.int32)
    bar[56:65, 10:110], stub[10:56, 26:35] = 1, 1
    for row in range(10, 56):
        half = min(4, (55 - row) // 6)
        spike[row, 80 - half : 81 + half] = 1
    objects = regions_of(np.stack([stub, spike]))[0]
    grown = continued(objects, bar | stub | spike, 4.5).toarray().reshape(2, 120, 120)
    assert grown[0, 56:65, 27:34].all()
    assert np.array_equal(grown[1], spike)


@seeded
@given(sides, sides, st.integers(0, 99))
def test_the_largest_piece_is_scipys(height, width, seed):
    mask = noise(height, width, seed=seed) > 0.45
    pieces = ndimage.label(mask)[0]
    sizes = np.bincount(pieces.ravel(), minlength=2)[1:]
    assert np.array_equal(largest_piece(mask), pieces == 1 + sizes.argmax())


def test_brightness_has_the_range_that_stored_energies_learned():
    image, places = filters.blur(noise(150, 190), 9), noise(2, 50) * 149
    assert np.allclose(
        Brightness(image).range_at(places), Pyramid(image).contrast(*places), atol=1e-4
    )


def test_a_border_is_smoothed_only_if_it_is_rougher_than_the_prior_expects():
    y, x = np.ogrid[-24:24, -24:24]
    disc = (16 - np.hypot(y, x)).clip(-1, 1).astype(np.float32)
    ragged = (16 + 1.5 * np.sin(13 * np.arctan2(y, x)) - np.hypot(y, x)).clip(-1, 1).astype("f4")
    prior = builtin_prior("nuclei")

    def roughness(field):
        ring = main_ring((field > 0).view(np.uint8))
        return np.median(describe([ring], prior.nodes)["curvature_gradient"])

    assert roughness(borders.smoothed([ragged], prior)[0]) < roughness(ragged) / 2
    assert borders.smoothed([ragged, disc], replace(prior, roughness=3))[0] is ragged


@seeded
@given(sides, sides, st.integers(0, 99))
def test_the_holes_are_scipys(height, width, seed):
    mask = noise(height, width, seed=seed) > 0.35
    assert np.array_equal(holes(mask.view(np.uint8)), ndimage.binary_fill_holes(mask) & ~mask)
