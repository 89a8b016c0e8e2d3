import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from napari_gestalt.compute import silent
from napari_gestalt.surfaces.images import layers, pyramid, zoom
from napari_gestalt.surfaces.images.continuation import continued
from napari_gestalt.surfaces.images.cues import View, cues_at
from napari_gestalt.surfaces.images.lessons import Lesson
from napari_gestalt.surfaces.images.pieces import cut_pieces
from napari_gestalt.surfaces.images.regions import best_overlap, regions_of
from napari_gestalt.surfaces.images.scene import Build, Scene
from napari_gestalt.surfaces.images.strands import Strand
from napari_gestalt.surfaces.images.terms import measure

seeded = settings(derandomize=True, deadline=None, max_examples=25)
sides = st.integers(1, 40)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).random(shape, np.float32)


def true_scene(planes, build):
    """The scene that a perfect reading of the image would give."""
    objects, image = regions_of(planes)[0], planes.any(axis=0).astype(np.float32)
    everywhere = np.ones(image.shape, bool)
    maps = Lesson(image, objects, everywhere, everywhere, 26).targets()
    return Scene(View(image), maps, 26, build), objects


def two_discs():
    y, x = np.ogrid[:50, :80]
    left, right = np.hypot(y - 25, x - 28) < 14, np.hypot(y - 25, x - 51) < 14
    return np.where(x < 40, left * 1, right * 2)[None]


@seeded
@given(sides, sides)
def test_filters_agree_with_scipy(height, width):
    plane, weights = noise(height, width), np.outer([1, 2, 1], [1, 2, 1]) / 16
    assert np.allclose(pyramid.blur(plane), ndimage.convolve(plane, weights), atol=1e-6)
    assert np.array_equal(pyramid.dilate(plane, 2), ndimage.maximum_filter(plane, 5))
    [octave] = pyramid.octaves(plane, 4, 1)
    at = noise(2, 30) * np.array([[4 * height - 1], [4 * width - 1]], np.float32)
    expected = ndimage.map_coordinates(plane, at / 4, order=1, mode="nearest")
    assert np.allclose(octave.at(*at)[0], expected, atol=1e-4)


def test_cues_ignore_gain_offset_and_transposition():
    image = pyramid.blur(noise(70, 90), 3)
    rows, columns = (noise(2, 200) * 69).round()
    plain = cues_at(View(image), rows, columns, 4)
    assert np.allclose(cues_at(View(image * 50 + 7), rows, columns, 4), plain, atol=0.02)
    assert np.allclose(cues_at(View(image.T.copy()), columns, rows, 4), plain, atol=0.02)


@pytest.mark.parametrize("factor", [0.125, 0.375, 0.75, 1.5, 4])
def test_zooming_keeps_pixel_centres(factor):
    ramp = np.tile(np.arange(200, dtype=np.float32), (40, 1))
    expected = zoom.sources(200, factor)
    assert np.allclose(zoom.zoomed(ramp, factor)[0, 3:-3], expected[3:-3], atol=1e-3)
    assert np.abs(zoom.resized(ramp, factor)[0] - expected).max() <= 0.5


@seeded
@given(sides, sides, st.integers(0, 99))
def test_pieces_cover_the_clumps_and_never_join_two(height, width, seed):
    clumps = (pyramid.blur(noise(height, width, seed=seed), 2) * 12 % 3).astype(np.int32)
    pieces = cut_pieces(noise(3, height, width, seed=seed), clumps)[0]
    assert np.array_equal(pieces > 0, clumps > 0)
    assert len(set(zip(pieces.ravel(), clumps.ravel(), strict=True))) == len(np.unique(pieces))


@seeded
@given(sides, sides, st.integers(0, 99))
def test_any_scatter_of_pixels_has_finite_terms(height, width, seed):
    labels = (noise(height, width, seed=seed) * 3).astype(int) + 1
    maps = noise(3, height, width)
    medium = layers.medium_of(maps, maps[0])
    terms, rings = measure(regions_of(labels)[0], View(maps[0]), maps, medium, 26)
    assert np.isfinite(list(terms.values())).all()
    assert min(map(len, rings)) >= 4


def test_a_border_without_an_edge_has_more_entropy():
    scene, objects = true_scene(two_discs(), Build(3, None))
    halves = regions_of(two_discs()[0] * (np.arange(50) < 25)[:, None])[0]
    real, cut = (measure(r, scene.view, scene.maps, scene.medium, 26)[0] for r in (objects, halves))
    assert cut["entropy"].min() > real["entropy"].max()


@pytest.mark.parametrize("factor", [1, 0.5])
def test_layers_give_back_the_objects_and_nothing_of_a_doubtful_ground(factor):
    truth = zoom.resized(two_discs(), 1 / factor)
    scene, objects = true_scene(two_discs(), Build(3, None))
    medium = layers.medium_of(scene.maps, np.maximum(scene.maps[0], 0.4))
    found = layers.layers_of(objects, medium, factor, truth.shape[1:], silent)
    labels, field = layers.paint(found, truth.shape[1:])
    assert best_overlap(regions_of(labels)[0], regions_of(truth)[0]).min() > 0.93
    assert np.abs(field).max() <= 1


def test_crossing_bars_are_candidates_that_may_both_be_chosen():
    planes = np.zeros((2, 120, 120), np.uint32)
    planes[0, 56:65, 10:110] = planes[1, 10:110, 56:65] = 1
    scene, objects = true_scene(planes, Build(3, Strand(4.5 / 26, 2, 5)))
    overlap = best_overlap(scene.proposals[0], objects)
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
