from dataclasses import replace

import dask.array as da
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from skimage.measure import regionprops_table
from skimage.segmentation import expand_labels

import napari_gestalt as ng
from napari_gestalt.contours import to_polygon, trace_labels


def test_regions_agree_with_scikit_image():
    labels = np.kron(np.random.default_rng(0).integers(0, 5, (9, 9)), np.ones((3, 2), int))
    table = ng.measure(trace_labels(labels.astype(np.uint32)), (0.5, 2))
    names = ("label", "area", "centroid", "axis_major_length", "axis_minor_length")
    expected = regionprops_table(labels, properties=names, spacing=(0.5, 2))
    ours = ("label", "area", "centroid_y", "centroid_x", "major_axis", "minor_axis")
    np.testing.assert_allclose([table[name] for name in ours], list(expected.values()))


def test_a_ring_under_a_rotation_and_a_shift():
    radius = np.hypot(*np.mgrid[-50:51, -50:51])
    outlines = ng.extract_contours((radius < 40.2) & (radius > 20.2))
    table = ng.measure(outlines, affine=[[1.2, -1.6, 5], [1.6, 1.2, 7], [0, 0, 1]])
    assert table["perimeter"] == pytest.approx(2 * 2 * np.pi * 60.4, rel=0.005)
    assert table["area"] == pytest.approx(4 * np.pi * (40.2**2 - 20.2**2), rel=0.01)
    assert table["solidity"] == pytest.approx(0.75, abs=0.01)
    assert (table["centroid_y"], table["centroid_x"]) == (pytest.approx(-15), pytest.approx(147))
    assert (table["holes"], table["pieces"], table["cut"]) == (1, 1, False)


def test_no_outlines_and_bad_units():
    assert {len(column) for column in ng.measure([]).values()} == {0}
    with pytest.raises(ng.InputError, match="positive"):
        ng.measure([], spacing=0)


STATISTICS = {"mean": np.mean, "median": np.median, "sum": np.sum, "min": np.min, "max": np.max}
STATISTICS["std"] = np.std


def blobs(shape, count=12, seed=0, radius=5):
    points = np.zeros(shape, np.uint32)
    places = np.random.default_rng(seed).choice(points.size, count, replace=False)
    points.flat[places] = np.arange(1, count + 1) * 3
    return expand_labels(points, radius)


def assert_same(table, other):
    assert list(table) == list(other)
    for name in table:
        np.testing.assert_allclose(table[name], other[name], atol=1e-9, err_msg=name)


def assert_describes(table, masks, pixels, prefix="", channel="0"):
    for name, function in STATISTICS.items():
        expected = [function(pixels[m].astype(float)) if m.any() else np.nan for m in masks]
        np.testing.assert_allclose(table[f"{prefix}{name}_{channel}"], expected, rtol=1e-9)


@pytest.mark.parametrize("dtype", ["u1", ">u2", "i8", "f4", "f8"])
@pytest.mark.parametrize("shape", [(40, 50), (9, 30, 34)])
def test_intensities_agree_with_scikit_image(shape, dtype):
    labels, spacing = blobs(shape), (2, 0.5, 0.25)[-len(shape) :]
    image = np.random.default_rng(1).lognormal(3, 0.6, (*shape, 2)).astype(dtype)
    table = ng.measure(labels, spacing, image=image)
    names = {"label": "label", "area": "area" if len(shape) == 2 else "volume"}
    names |= {f"centroid-{i}": f"centroid_{axis}" for i, axis in enumerate("zyx"[-len(shape) :])}
    names |= {f"intensity_{s}-{c}": f"{s}_{c}" for s in ("mean", "min", "max", "std") for c in "01"}
    asked = list(dict.fromkeys(name.partition("-")[0] for name in names))
    expected = regionprops_table(labels, image.astype(float), asked, spacing=spacing)
    for theirs, ours in names.items():
        np.testing.assert_allclose(table[ours], expected[theirs], rtol=1e-9)
    assert_describes(table, [labels == i for i in table["label"]], image[..., 1], channel="1")


@given(st.lists(st.floats(-1e30, 1e30) | st.sampled_from([0.0, 1.0, 5e-324]), min_size=1))
@settings(deadline=None, derandomize=True)
def test_the_median_is_exact(values):
    median = ng.measure(np.ones((1, len(values)), int), image=[values])["median_0"]
    assert median.item() == pytest.approx(np.median(values), rel=1e-12, abs=1e-290)


def test_solidity_is_that_of_shapely():
    outlines = ng.extract_contours(np.kron(blobs((9, 9), 20, radius=1) % 7, np.ones((4, 3), int)))
    expected = [(one := to_polygon(o)).area / one.convex_hull.area for o in outlines]
    np.testing.assert_allclose(ng.measure(outlines)["solidity"], expected)


def test_overlapping_objects_are_measured_whole_as_outlines_or_as_a_stack():
    rng = np.random.default_rng(2)
    square = np.array([[0, 0], [14, 1], [15, 13], [1, 12]])
    outlines = [ng.Outline(i + 1, square + rng.uniform(-3, 14, 2)) for i in range(7)]
    image, masks = rng.random((24, 26)), ng.to_masks(outlines, (24, 26))
    assert masks.sum(axis=0).max() > 2
    assert_describes(ng.measure(outlines, image=image), masks, image)
    assert_describes(ng.measure(masks, image=image), masks, image)


def test_channels_go_by_name_and_no_data_is_left_out():
    pixels = np.ones((8, 9, 2)) * (3, 5)
    pixels[0, 0], pixels[0, 1] = np.nan, np.inf
    image = replace(ng.as_image(pixels, spacing=0.5), channels=("DAPI", "GFP"))
    table = ng.measure(np.ones((8, 9), int), image=image)
    assert [table[name].item() for name in ("area", "mean_DAPI", "sum_GFP")] == [18, 3, 350]
    first = ng.measure(np.ones((8, 9), int), image=np.moveaxis(pixels, -1, 0))
    assert first["sum_1"].item() == 350


def test_a_plane_of_labels_is_measured_in_every_frame_of_a_series():
    image = ng.as_image(np.arange(3.0)[:, None, None] * np.ones((8, 9)), axes="TYX")
    table = ng.measure(np.ones((8, 9), int), image=image)
    assert table["frame"].tolist() == table["mean_0"].tolist() == [0, 1, 2]


def test_a_calibrated_z_axis_gives_a_volume_for_each_time_in_either_order():
    labels = np.stack([blobs((6, 20, 22), 4, seed) for seed in (0, 1)])
    pixels = np.random.default_rng(0).random(labels.shape)
    tables = [
        ng.measure(
            labels.transpose(order),
            image=ng.as_image(pixels.transpose(order), axes=axes, spacing=(2, 1, 1)),
        )
        for axes, order in (("TZYX", (0, 1, 2, 3)), ("ZTYX", (1, 0, 2, 3)))
    ]
    assert tables[0]["frame"].tolist() == [0] * 4 + [1] * 4
    assert tables[0]["volume"].sum() == 2 * np.count_nonzero(labels)
    assert_same(*tables)
    assert "area" in ng.measure(labels[0], (2, 1, 1), planes=True)


def test_slices_that_were_numbered_one_by_one_are_no_volume_and_a_mask_has_pieces():
    plane = blobs((30, 30), 6)
    stack = np.stack([np.where(plane, (plane + 3 * z) % 18 + 1, 0) for z in range(4)])
    assert len(ng.measure(stack, (2, 1, 1))["area"]) == 24
    mask = np.random.default_rng(0).random((6, 15, 17)) < 0.08
    sizes = np.bincount(ndimage.label(mask, np.ones((3, 3, 3)))[0].ravel())[1:]
    assert ng.measure(mask, axes="ZYX")["volume"].tolist() == sizes.tolist()


@pytest.mark.parametrize("shape", [(60, 70), (9, 30, 34)])
def test_tiles_change_nothing(shape, monkeypatch):
    labels, image = blobs(shape, radius=8), np.random.default_rng(0).random((*shape, 2))
    options = {"spacing": (1,) * len(shape), "nuclei": blobs(shape, radius=2), "ring": 2}
    whole = ng.measure(labels, image=image, **options)
    monkeypatch.setattr("napari_gestalt.measuring.tiles.TILE_PIXELS", 1000)
    monkeypatch.setattr("napari_gestalt.measuring.objects.MAX_PLANE_PIXELS", 500)
    lazy = {"image": da.from_array(image, 7)}
    assert_same(ng.measure(da.from_array(labels, 8), **lazy, **options), whole)


@pytest.mark.parametrize("shape", [(50, 60), (12, 30, 34)])
def test_compartments_and_rings(shape):
    cells, nuclei = blobs(shape, 6, radius=7), blobs(shape, 6, radius=2)
    image, spacing = np.random.default_rng(0).random(shape), (0.71, 0.5, 0.43)[-len(shape) :]
    table = ng.measure(cells, spacing, image=image, nuclei=nuclei * 5, ring=1.5)
    grown, ids = expand_labels(nuclei, 1.5, spacing), table["label"]
    assert table["nuclei"].tolist() == [1] * 6
    assert_describes(table, [nuclei == i for i in ids], image, "nucleus_")
    assert_describes(table, [(cells == i) & (nuclei == 0) for i in ids], image, "cytoplasm_")
    rings = [(grown == i) & (nuclei == 0) for i in ids]
    inside = [ring & (cells == i) for ring, i in zip(rings, ids, strict=True)]
    assert_describes(table, inside, image, "ring_")
    assert_describes(ng.measure(nuclei, spacing, image=image, ring=1.5), rings, image, "ring_")


def test_parents_and_children():
    cells = np.array([[4, 4, 4, 4, 9, 9, 9, 0, 0, 6]])
    spots = np.array([[1, 0, 2, 2, 2, 3, 0, 0, 5, 0]])
    assert ng.measure(spots, parents=cells)["parent"].tolist() == [4, 4, 9, 0]
    assert ng.measure(cells, children=spots)["children"].tolist() == [2, 0, 1]
    table = ng.measure(cells, image=cells, nuclei=0 * spots, parents=[], ring=1)
    assert np.isnan(table["nucleus_mean_0"]).all() and not table["parent"].any()


def test_no_objects_have_all_the_columns():
    options = {"image": np.ones((9, 9)), "nuclei": np.eye(9), "ring": 2}
    assert list(ng.measure(np.zeros((9, 9)), **options)) == list(ng.measure(np.eye(9), **options))
    assert not len(ng.measure(np.zeros((5, 9, 9)), (1, 1, 1), ring=1)["ring_volume"])


def test_what_does_not_fit_is_refused():
    with pytest.raises(ng.InputError, match=r"\(9, 9\), but the image \(9, 8\)"):
        ng.measure(np.eye(9), image=np.ones((9, 8)))
    with pytest.raises(ng.InputError, match="ring"):
        ng.measure(np.eye(9), ring=-1)
    with pytest.raises(ng.InputError, match="labels or a list of outlines"):
        ng.measure("labels.tif")
