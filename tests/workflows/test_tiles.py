import dask.array as da
import numpy as np
import pytest
import zarr

import napari_gestalt as ng
from napari_gestalt.image.limits import WHOLE_PIXELS
from napari_gestalt.image.zoom import MOST_ZOOM
from napari_gestalt.surfaces.segmenter import MAX_WORKING_PIXELS
from napari_gestalt.tiling import survey
from napari_gestalt.workflows import segment_large


@pytest.fixture(scope="module")
def image():
    return np.pad(ng.load_sample("nuclei")[0], ((0, 150), (0, 400)), "symmetric")


@pytest.fixture(scope="module")
def whole(image):
    return ng.segment(image)


def matched(a, b):
    both = np.zeros((a.max() + 1, b.max() + 1))
    np.add.at(both, (a, b), 1)
    union = both.sum(axis=0) + both.sum(axis=1)[:, None] - both
    return np.sum(both[1:, 1:] > union[1:, 1:] / 2) / max(a.max(), b.max())


def test_tiles_leave_no_seam(image, whole):
    result = ng.segment_large(zarr.array(image, chunks=(200, 300)), tile=400, field=True)
    labels = result.labels.compute()
    assert matched(labels, whole.labels) >= 0.99
    np.testing.assert_array_equal(np.unique(labels)[1:], result.table["label"])
    assert np.abs(result.field.compute() - whole.field).mean() < 0.01
    assert np.abs(result.entropy.compute() - whole.entropy).mean() < 0.01
    for ours, traced in zip(result.contours, ng.extract_contours(labels), strict=True):
        assert (ours.label, ours.cut) == (traced.label, traced.cut)
        np.testing.assert_allclose(ours.points, traced.points, atol=1e-9)


def test_a_series_with_channels_and_an_empty_frame(image):
    frames = np.stack([image[:200, :150], 0 * image[:200, :150], image[200:400, :150]])
    result = ng.segment_large(da.stack([0 * frames, frames], axis=1), channel=1)
    expected = ng.segment(frames)
    np.testing.assert_array_equal(result.labels.compute() > 0, expected.labels > 0)
    np.testing.assert_array_equal(result.table["frame"], expected.table["frame"])
    assert len(set(result.table["label"])) == len(result.contours) > 10
    assert result.field is None


def test_colour_in_uneven_chunks_with_its_size_judged_from_patches(image, whole, monkeypatch):
    monkeypatch.setattr(survey, "WHOLE_SIDE", 500)
    monkeypatch.setattr(survey, "PATCH", 150)
    colours = da.from_array(np.dstack([image] * 3), chunks=(170, 333, 1))
    result = ng.segment_large(colours, tile=500)
    assert result.reading.diameter == pytest.approx(whole.reading.diameter, rel=0.05)
    expected = ng.segment(image, diameter=result.reading.diameter).labels
    assert matched(result.labels.compute(), expected) > 0.97


def test_a_cluster_survives_the_loss_of_a_worker(image, tmp_path):
    import psutil
    from distributed import Client, LocalCluster

    store = zarr.create_array(tmp_path / "a.zarr", data=image, chunks=(256, 256))
    expected = ng.segment_large(store, tile=256, diameter=22).labels.compute()
    options = {"threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster, set_as_default=False):
        workers = [psutil.Process(nanny.pid) for nanny in cluster.workers.values()]

        def kill_one(done, step):
            if 0.2 < done < 0.9 and len(workers) == 2:
                workers.pop().kill()

        address = cluster.scheduler_address
        result = ng.segment_large(
            store, tile=256, diameter=22, scheduler=address, progress=kill_one
        )
    assert len(workers) == 1
    assert matched(result.labels.compute(), expected) == 1


def test_progress_can_cancel(image):
    def cancel(done, step):
        raise TimeoutError

    with pytest.raises(TimeoutError):
        ng.segment_large(image, tile=128, diameter=22, progress=cancel)


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((10**6, 10**6), {}, "over the limit"),
        ((10**6, 8, 8), {}, "tiles"),
        ((10**5, 10**5), {"tile": 64}, "tiles"),
        ((9,), {}, "plane"),
        ((9, 9), {"tile": 0}, "side"),
        ((9, 9), {"diameter": -1}, "diameter"),
        ((9, 9), {"scheduler": "thread"}, "scheduler must be"),
    ],
)
def test_bad_calls_are_refused_before_any_work(shape, options, message):
    with pytest.raises(ng.InputError, match=message):
        ng.segment_large(np.broadcast_to(np.uint8(0), shape), **options)


@pytest.mark.parametrize("tile", [None, 4096])
@pytest.mark.parametrize("diameter", [2, 9, 30, 200])
def test_tiles_stay_within_the_limit_once_enlarged(tile, diameter):
    model = ng.load("nuclei")
    places = segment_large.tile_places((9000, 9000), 0, model, diameter, tile)
    largest = max(np.prod(place.window.shape) for place in places)
    assert largest * model.image_reader().zoom(diameter) ** 2 <= MAX_WORKING_PIXELS


def test_a_plane_that_is_read_whole_fits_at_any_zoom():
    assert WHOLE_PIXELS * MOST_ZOOM**2 <= MAX_WORKING_PIXELS


def test_crossing_worms_stay_whole_across_seams():
    image, model = ng.load_sample("worms")[0], ng.load("worms")
    options = {"diameter": model.diameter, "overlaps": True}
    expected = ng.segment(image, model, **options).contours
    result = ng.segment_large(image, model, tile=len(image) // 2, **options)
    assert [outline.label for outline in result.contours] == result.table["label"].tolist()
    ours, theirs = (ng.to_masks(found, image.shape) for found in (result.contours, expected))
    assert ours.sum(axis=0).max() > 1
    assert (ours.any(axis=0) != (result.labels.compute() > 0)).sum() < ours.sum() / 200
    both = (ours[:, None] & theirs).sum(axis=(2, 3))
    assert len(ours) == len(theirs)
    assert (both.max(axis=0) > 0.9 * theirs.sum(axis=(1, 2))).all()
    assert [result.contours[i].cut for i in both.argmax(axis=0)] == [o.cut for o in expected]
