"""Cells from nuclei, on scenes whose borders are not halfway between the nuclei."""

import numpy as np
import pytest
from scipy import ndimage
from skimage.segmentation import expand_labels, find_boundaries

import napari_gestalt as ng
from napari_gestalt.compute import silent
from napari_gestalt.surfaces.seeded.claims import grow_among
from napari_gestalt.surfaces.seeded.cues import Cues
from napari_gestalt.surfaces.seeded.seeds import Seeds


def scene(zoom=1):
    """Three boxes side by side, with nuclei far from their middles."""
    cells, marks = np.zeros((2, 80, 190), np.uint32)
    cells[18:62, 15:75], cells[18:62, 75:115], cells[18:62, 115:175] = 40, 7, 900
    marks[[40, 38, 42], [30, 88, 130]] = 40, 7, 900
    cells, nuclei = (
        one.repeat(zoom, 0).repeat(zoom, 1) for one in (cells, expand_labels(marks, 7))
    )
    return cells, nuclei


def noisy(light):
    return np.random.default_rng(0).poisson(20 + ndimage.gaussian_filter(1.0 * light, 0.8))


def overlaps(found, truth):
    ids = np.unique(truth[truth > 0])
    return [np.sum((found == i) & (truth == i)) / np.sum((found == i) | (truth == i)) for i in ids]


@pytest.mark.parametrize("zoom", [1, 3])
@pytest.mark.parametrize("stain", ["cytoplasm", "membranes"])
def test_borders_follow_the_stain_s_edges_and_cells_keep_their_seeds(stain, zoom):
    cells, nuclei = scene(zoom)
    if stain == "cytoplasm":
        light = 150 * (cells > 0) + 120 * (cells == 7)
    else:
        light = 400 * ndimage.binary_dilation(find_boundaries(cells), iterations=zoom)
    result = ng.segment(np.dstack([noisy(300 * (nuclei > 0)), noisy(light)]), seeds=nuclei)
    assert result.reading.channel == 1 and not result.warning
    assert result.table["label"].tolist() == [7, 40, 900]
    np.testing.assert_array_equal(result.labels[nuclei > 0], nuclei[nuclei > 0])
    assert min(overlaps(result.labels, cells)) > 0.85
    halfway = expand_labels(nuclei, 1e3) * (cells > 0)
    assert min(overlaps(halfway, cells)) < 0.7


def test_marks_will_do_as_seeds():
    cells, nuclei = scene()
    marks = nuclei * (ndimage.distance_transform_edt(nuclei) > 6.5)
    result = ng.segment(noisy(150 * (cells > 0) + 120 * (cells == 7)), seeds=marks)
    assert min(overlaps(result.labels, cells)) > 0.8


def test_a_series_may_have_frames_with_no_seeds_and_a_bare_nucleus_is_warned_of():
    _, nuclei = scene()
    image = ng.as_image(np.stack([noisy(300 * (nuclei > 0))] * 2), axes="TYX")
    result = ng.segment(image, seeds=np.stack([0 * nuclei, nuclei]))
    assert result.table["frame"].tolist() == [1, 1, 1] and not result.labels[0].any()
    assert "hardly larger" in result.warning
    assert "no seeds" in ng.segment(image.frame(0), seeds=0 * nuclei).warning
    assert ng.segment(np.zeros(nuclei.shape), seeds=nuclei).table["label"].tolist() == [7, 40, 900]
    with pytest.raises(ng.InputError, match="seeds have the shape"):
        ng.segment(image, seeds=nuclei)


def test_cells_in_a_volume_reach_slices_that_their_nuclei_do_not():
    marks = np.zeros((16, 50, 76), np.uint32)
    marks[8, 25, [24, 50]] = 3, 6
    nuclei, cells = (expand_labels(marks, radius, (2, 1, 1)) for radius in (5, 14))
    image = ng.as_image(noisy(200 * (cells > 0)), axes="ZYX", spacing=(2, 1, 1))
    result = ng.segment(image, seeds=nuclei)
    assert min(overlaps(result.labels, cells)) > 0.7
    with_model = ng.segment(image, "objects", seeds=nuclei)
    assert with_model.table["label"].tolist() == [3, 6]
    assert min(overlaps(with_model.labels, cells)) > 0.6
    assert "frame" in ng.segment(image, seeds=nuclei, planes=True).table
    table = ng.measure(result, nuclei=nuclei)
    assert table["nucleus_volume"].tolist() == [nuclei.astype(bool).sum()] * 2
    assert not ng.filter_objects(result, max_size=table["volume"].min() - 1).labels.any()


def test_a_model_s_objects_are_kept_or_split():
    objects, nuclei = np.zeros((2, 30, 120), np.uint32)
    objects[5:25, :30], objects[5:25, 30:90], objects[5:25, 90:] = 1, 2, 3
    nuclei[11:19, 18:26], nuclei[11:19, 41:49], nuclei[11:19, 71:79] = 1, 2, 3
    cues = Cues(np.where(objects, 1, -1).astype(np.float32), np.ones(objects.shape, np.float32))
    grown = grow_among(Seeds(nuclei, np.ones(2)), cues, objects, np.array([0, 0.9, 1, 1]), silent)
    assert grown.numbered[15].tolist() == [1] * 30 + [2] * 30 + [3] * 30 + [4] * 30
    assert grown.confidence[[0, 3]].tolist() == [0.9, 1]


def test_a_model_s_cells_with_no_seed_get_further_ids():
    image, truth = ng.load_sample("nuclei")
    image, truth = image[250:410, 100:300], truth[250:410, 100:300]
    seeds = truth * (truth % 2) * (ndimage.distance_transform_edt(truth) > 5)
    result, alone = ng.segment(image, "nuclei", seeds=seeds), ng.segment(image, "nuclei")
    np.testing.assert_array_equal(result.labels[seeds > 0], seeds[seeds > 0])
    assert np.mean((result.labels > 0) == (alone.labels > 0)) > 0.98
    further = np.setdiff1d(result.table["label"], seeds)
    assert len(further) > 3 and further.min() > seeds.max()
    assert np.unique(result.labels)[1:].tolist() == result.table["label"].tolist()
