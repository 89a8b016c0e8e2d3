"""Objects in 3D: finding, splitting, auditing and measuring them, and learning from them."""

from dataclasses import replace

import dask.array as da
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.linalg import spsolve
from skimage.measure import regionprops

import napari_gestalt as ng
from napari_gestalt.compute import silent
from napari_gestalt.contours.regions import best_overlap
from napari_gestalt.errors import InputError
from napari_gestalt.surfaces.volumes.diffusion import diffuse_solid, solve_volume
from napari_gestalt.surfaces.volumes.scene import solids_of
from napari_gestalt.training.sections import Section
from napari_gestalt.training.volumes import invent_volume
from napari_gestalt.workflows import volumes
from napari_gestalt.workflows.examples import gather

VOXEL = (1.0, 0.5, 0.5)


def errors(truth, found):
    a, b = solids_of(np.asarray(truth))[0], solids_of(np.asarray(found))[0]
    return a.shape[0] + b.shape[0] - 2 * np.count_nonzero(best_overlap(a, b) > 0.5)


def balls(*centres, shape=(24, 64, 64), radius=10):
    """Labels on slices that are two pixels apart. A voxel of two balls goes to the nearer."""
    z, y, x = np.indices(shape)
    away = np.sqrt([(2 * (z - a)) ** 2 + (y - b) ** 2 + (x - c) ** 2 for a, b, c in centres])
    return ((away.argmin(axis=0) + 1) * (away.min(axis=0) < radius)).astype(np.uint32)


@pytest.fixture(scope="module")
def scene():
    pixels, labels = invent_volume((20, 64, 64), 17, 2, np.random.default_rng(1), crowding=0.5)
    image = ng.as_image(pixels, axes="ZYX", spacing=VOXEL)
    return image, labels, ng.segment(image)


def test_a_volume_gives_objects_in_3d(scene):
    image, labels, result = scene
    count = len(np.unique(labels)) - 1
    assert count > 30 and errors(labels, result.labels) <= count / 10
    assert list(result.table) == ["label", "confidence"]
    assert np.array_equal(np.unique(result.labels)[1:], result.table["label"])
    assert result.reading.stretch == pytest.approx(2, rel=0.3)
    assert (result.labels[result.field > 0] > 0).all()
    table = ng.measure(result, image=image)
    assert table["volume"].sum() == np.count_nonzero(result.labels) * np.prod(VOXEL)


def test_planes_and_unnamed_stacks_stay_a_series(scene):
    image = replace(scene[0], pixels=scene[0].pixels[8:11])
    planes = ng.segment(image, planes=True)
    assert planes.grid is None and set(planes.table["frame"]) == {0, 1, 2}
    assert np.array_equal(ng.segment(image.pixels).labels, planes.labels)
    assert "area" in ng.measure(replace(image, pixels=planes.labels), planes=True)
    with pytest.raises(InputError, match="--planes"):
        ng.segment(image, overlaps=True)


@pytest.mark.parametrize("axes", ["TZYX", "ZTYX"])
def test_each_time_has_a_volume(scene, axes):
    image, _, alone = scene
    noise = np.random.default_rng(0).normal(size=image.shape)
    series = np.stack([noise, image.pixels], axes.index("T"))
    result = ng.segment(series, axes=axes, reading=alone.reading)
    assert result.labels.shape == series.shape
    assert np.array_equal(result.labels.take(1, axes.index("T")), alone.labels)
    assert set(result.table["frame"]) == set(ng.measure(result)["frame"]) == {1}
    kept = ng.filter_objects(result, exclude_border=True)
    assert len(np.unique(kept.labels)) - 1 == len(kept.table["label"]) < len(alone.table["label"])


@pytest.mark.parametrize("pixels", [np.zeros((5, 30, 30)), np.ones((2, 1, 1))])
def test_a_blank_volume_has_nothing(pixels):
    result = ng.segment(pixels, axes="ZYX")
    assert not result.labels.any() and "none" in result.warning
    assert len(ng.measure(result)["volume"]) == 0
    assert np.array_equal(ng.split(pixels, axes="ZYX").labels, pixels)
    assert len(ng.audit(pixels, axes="ZYX")["reason"]) == pixels.max()


def test_blocks_join_without_seams(scene, monkeypatch):
    image = replace(
        scene[0], pixels=np.pad(scene[0].pixels, [(0, 40), (0, 0), (0, 0)], "symmetric")
    )
    whole = ng.segment(image)
    monkeypatch.setattr(volumes, "BLOCK_VOXELS", 50_000)
    lazy = replace(image, pixels=da.from_array(image.pixels, (7, 40, 40)))
    tiled = ng.segment_large(lazy, field=True, tile=40)
    assert len(tiled._tables) >= 8
    labels = tiled.labels.compute()
    assert errors(whole.labels, labels) <= len(whole.table["label"]) / 12
    assert np.array_equal(np.unique(labels)[1:], tiled.table["label"])
    assert np.abs(tiled.field.compute() - whole.field).mean() < 0.03


def test_blocks_run_on_a_cluster(scene):
    from distributed import Client

    lazy = replace(scene[0], pixels=da.from_array(scene[0].pixels, (7, 40, 40)))
    here = ng.segment_large(lazy, tile=40).labels.compute()
    with Client(processes=False, dashboard_address=None, set_as_default=False) as client:
        there = ng.segment_large(lazy, tile=40, scheduler=client)
    assert here.any() and np.array_equal(there.labels.compute(), here)


def test_split_divides_along_z_and_loses_nothing():
    truth = balls((7, 20, 20), (15, 21, 20), (11, 46, 46))
    clumps = np.array([0, 7, 7, 3])[truth]
    result = ng.split(clumps, axes="ZYX", spacing=VOXEL)
    assert errors(truth, result.labels) == 0
    assert np.array_equal(result.labels > 0, truth > 0)
    assert np.array_equal(result.labels == 3, truth == 3)
    assert result.table["source"].tolist() == [3, 7, 7]


def test_audit_puts_a_merged_pair_first(scene):
    truth = balls((7, 15, 15), (15, 16, 15), (11, 46, 46), (11, 15, 46), (11, 46, 15))
    table = ng.audit(np.where(truth == 2, 1, truth), axes="ZYX")
    assert table["reason"].tolist() == ["merged", "fine", "fine", "fine"]
    image, labels, _ = scene
    assert np.mean(ng.audit(labels, image=image)["reason"] == "fine") > 0.7


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.floats(1, 3), st.floats(14, 20), st.floats(0.6, 1))
def test_the_measures_of_a_spheroid(step, radius, flatness):
    z, y, x = np.ogrid[:45, :45, :45]
    inside = ((z - 21.3) * step / flatness) ** 2 + (y - 22.2) ** 2 + (x - 21.6) ** 2 < radius**2
    table = ng.measure(inside.astype(np.uint8), (step, 1, 1))
    e = np.sqrt(1 - flatness**2) + 1e-9
    area = 2 * np.pi * radius**2 * (1 + flatness**2 / e * np.arctanh(e))
    assert table["surface_area"] == pytest.approx(area, rel=0.05)
    [known] = regionprops(inside.astype(np.uint8), spacing=(step, 1, 1))
    ours = [table[name].item() for name in ("volume", "major_axis", "minor_axis", "centroid_z")]
    theirs = known.area, known.axis_major_length, known.axis_minor_length, known.centroid[0]
    assert ours == pytest.approx(theirs)


def test_the_diffusion_solves_its_equation_on_six_neighbours():
    anchor, sources, passage = np.random.default_rng(0).random((3, 4, 5, 6), np.float32)
    index, links = np.arange(anchor.size).reshape(anchor.shape), 0
    for axis in range(3):
        a, b = (np.delete(index, end, axis).ravel() for end in (0, -1))
        weights = np.minimum(passage.take(a), passage.take(b)).astype(float)
        links = links + sparse.coo_array((weights, (a, b)), (anchor.size,) * 2)
    links = links + links.T
    matrix = sparse.diags_array(anchor.ravel() + links.sum(axis=0)) - links
    exact = spsolve(matrix.tocsc(), (anchor * sources).ravel())
    assert solve_volume(anchor, sources, passage, 1e-5).ravel() == pytest.approx(exact, abs=1e-3)


def test_the_diffusion_moves_a_border_to_the_edge_between_two_objects():
    maps, mask = np.zeros((4, 16, 3, 3), np.float32), np.zeros((16, 3, 3), np.uint8)
    maps[1, :3], maps[1, -3:], maps[2, 9], mask[:7] = 1, 1, 1, 1
    field = diffuse_solid(mask, (0, 0, 0), maps, np.ones(mask.shape, np.float32))
    assert (field[:9] > 0).all() and (field[10:] < 0).all()


def test_labels_in_3d_teach_sections_in_three_directions(scene):
    image, labels, _ = scene
    [outlines], examples, _ = gather(labels, image, None, None, silent)
    assert all(isinstance(one, Section) for one in examples)
    assert len({one.valid.shape for one in examples}) == 2
    assert examples[-1].valid.shape[0] == pytest.approx(2 * len(labels), rel=0.2)
    assert len(outlines) > 2 * (len(np.unique(labels)) - 1)
    inside, outside = (
        [one.image[0][(one.labels[0] > 0) == side] for one in examples] for side in (1, 0)
    )
    assert np.concatenate(inside).mean() > 2 * np.concatenate(outside).mean()


@pytest.mark.parametrize("slices", [[4, 12], [8, 9, 10]])
def test_slices_that_nobody_labelled_teach_nothing(scene, slices):
    image, labels, _ = scene
    few = labels * np.isin(np.arange(len(labels)), slices)[:, None, None]
    examples = gather(few, image, None, None, silent)[1]
    assert [one.labels[0].tolist() for one in examples] == labels[slices].tolist()
