"""Cells from seeds in tiles and blocks, beside those of one piece."""

import dask.array as da
import numpy as np
import pytest
from scipy import ndimage
from skimage.segmentation import expand_labels

import napari_gestalt as ng


def scene(shape, radius=4):
    """An image of nuclei and cytoplasm, and the nuclei, whose ids are in no order."""
    random, marks = np.random.default_rng(0), np.zeros(shape, np.uint32)
    places = np.argwhere(np.ones(np.array(shape) // (6 * radius), bool)) * 6 * radius + 3 * radius
    places += random.integers(-radius // 2, radius // 2, places.shape)
    marks[tuple(places.T)] = 7 * random.permutation(len(places)) + 5
    nuclei, cells = expand_labels(marks, radius), expand_labels(marks, 2.5 * radius)
    light = np.stack([300.0 * (nuclei > 0), (150.0 + 10 * (cells % 9)) * (cells > 0)], -1)
    return random.poisson(20 + ndimage.gaussian_filter(light, [0.8] * len(shape) + [0])), nuclei


@pytest.mark.parametrize(("shape", "axes"), [((200, 300), "YXC"), ((24, 48, 192), "ZYXC")])
def test_each_seed_keeps_its_id_and_its_cell_across_the_seams(shape, axes):
    image, nuclei = scene(shape)
    whole = ng.segment(image, seeds=nuclei, axes=axes)
    lazy = da.from_array(image, 70), da.from_array(nuclei, 50)
    tiled = ng.segment_large(lazy[0], seeds=lazy[1], axes=axes, tile=64, field=True)
    labels = tiled.labels.compute()
    assert tiled.reading.channel == 1 and not tiled.warning
    assert tiled.table["label"].tolist() == whole.table["label"].tolist()
    assert np.array_equal(labels[nuclei > 0], nuclei[nuclei > 0])
    assert np.sum(labels != whole.labels) < 0.03 * np.count_nonzero(whole.labels)
    assert np.mean((tiled.field.compute() > -1) == (labels > 0)) > 0.99
    assert ng.measure(tiled)["label"].tolist() == whole.table["label"].tolist()


def test_a_model_s_cells_with_no_seed_get_higher_ids_in_tiles():
    image, truth = (one[:128] for one in ng.load_sample("nuclei"))
    seeds = (ndimage.minimum_filter(truth, 7) == truth) * truth * (np.arange(512) < 150)
    whole = ng.segment(image, "nuclei", seeds=seeds)
    tiled = ng.segment_large(image, "nuclei", seeds=seeds, tile=128)
    ids, labels = tiled.table["label"], tiled.labels.compute()
    assert np.array_equal(ids, np.unique(labels)[1:])
    assert np.array_equal(ids[ids <= seeds.max()], np.unique(seeds)[1:])
    assert abs(len(ids) - len(whole.table["label"])) <= 1 and (labels[:, 400:] > 0).any()


def test_no_seeds_and_seeds_that_do_not_fit():
    image, nuclei = scene((100, 100))
    none = ng.segment_large(image, seeds=0 * nuclei)
    assert "no seeds" in none.warning and not none.contours and not none.labels.any()
    with pytest.raises(ng.InputError, match="shape"):
        ng.segment_large(image, seeds=nuclei[1:])
    with pytest.raises(ng.InputError, match="cannot overlap"):
        ng.segment_large(image, seeds=nuclei, overlaps=True)
