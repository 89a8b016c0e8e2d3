import weakref
from collections import Counter

import dask.array as da
import numpy as np
import pytest

from napari_gestalt.compute import silent
from napari_gestalt.image import as_image
from napari_gestalt.tiling import scheduling, survey
from napari_gestalt.tiling.layout import Box, Place, cut_plane
from napari_gestalt.tiling.mosaic import Mosaic
from napari_gestalt.tiling.scheduling import runner_for
from napari_gestalt.tiling.tile import Tile
from napari_gestalt.tiling.windows import Windows


class Counted:
    """An array that counts how often each of its chunks is read."""

    def __init__(self, array):
        self.array, self.reads = array, Counter()
        self.shape, self.dtype, self.ndim = array.shape, array.dtype, array.ndim

    def __getitem__(self, key):
        self.reads[str(key)] += 1
        return self.array[key]


@pytest.mark.parametrize("zoom", [0.25, 1, 1.5, 4])
def test_cores_cover_a_plane_once_and_windows_start_on_the_grid(zoom):
    cover = np.zeros((700, 1003), int)
    for _, core, window in cut_plane(cover.shape, 0, side=200, zoom=zoom, margin=21, grid=16):
        cover[core.slices()] += 1
        assert window.common(core.grown(21, cover.shape)) == core.grown(21, cover.shape)
        assert window.top * zoom % 16 == window.left * zoom % 16 == 0
    assert (cover == 1).all()


@pytest.mark.parametrize("scheduler", ["threads", "synchronous"])
def test_windows_have_every_channel_and_read_each_chunk_once(scheduler):
    source = Counted(np.random.default_rng(0).random((3, 90, 110, 5)))
    lazy = da.from_array(source, (2, 37, 41, 2), name=False, meta=np.empty((0,) * 4))
    shape, options = source.shape[:3], {"side": 32, "zoom": 1, "margin": 8, "grid": 8}
    places = [place for frame in range(3) for place in cut_plane(shape, frame, **options)]
    with runner_for(scheduler) as runner:
        windows = Windows(as_image(lazy, axes="TYXC"), runner)
        calls = [(windows.read(place.frame, place.window), place) for place in places]
        results = windows.map(lambda image, place: (image, place), calls, silent)
    assert [place for _, place in results] == places
    for image, (frame, _, window) in results:
        assert image.axes == "YXC"
        np.testing.assert_array_equal(image.pixels, source.array[frame][window.slices()])
    assert set(source.reads.values()) == {1}


def test_the_chunks_in_memory_do_not_grow_with_the_image():
    held, counts = weakref.WeakValueDictionary(), []

    def chunk(block_id=None):
        held[block_id] = pixels = np.zeros((20, 20), np.uint8)
        return pixels

    lazy = da.map_blocks(chunk, chunks=((20,) * 20,) * 2, meta=np.empty((0, 0), np.uint8))
    places = cut_plane(lazy.shape, 0, side=12, zoom=1, margin=1, grid=1)
    with runner_for("synchronous") as runner:
        windows = Windows(as_image(lazy), runner)
        calls = [(windows.read(0, place.window),) for place in places]
        windows.map(lambda _: counts.append(len(held)), calls, silent)
    assert len(counts) == len(places) and 0 < max(counts) < lazy.npartitions / 4


def test_processes_give_results_in_order_over_several_batches(monkeypatch):
    monkeypatch.setattr(scheduling, "BATCH", 2)
    stack = np.arange(5)[:, None, None] * np.ones((8, 8))
    with runner_for("processes") as runner:
        windows = Windows(as_image(stack), runner)
        calls = [(windows.read(frame, Box(0, 0, 8, 8)),) for frame in windows.frames]
        assert windows.map(lambda image: image.pixels.max(), calls, silent) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("channels", [1, 2])
def test_the_sample_of_a_nearly_blank_slide_holds_all_its_tissue(monkeypatch, channels):
    monkeypatch.setattr(survey, "WHOLE_SIDE", 1000)
    monkeypatch.setattr(survey, "PATCH", 150)
    slide = np.random.default_rng(0).normal(21, 2, (3000, 3000, channels)).astype(np.float32)
    slide[1550:1950, 550:950, -1] += 100 * (np.indices((400, 400)) // 20 % 2).prod(axis=0)
    with runner_for(None) as runner:
        windows = Windows(as_image(slide, axes="YXC"), runner)
        sample = survey.survey(windows, [0], lambda image: image, silent)
    assert sample.shape == (600, 600) and len(sample.channels) == channels
    assert (sample.pixels > 70).sum() == (slide > 70).sum()


@pytest.mark.parametrize("shifts", [(0, 0), (1, -1), (-1, 1)])
def test_an_object_on_a_seam_is_kept_once_even_if_the_tiles_disagree(shifts):
    tiles, window = [], Box(0, 0, 20, 40)
    for core, shift in zip((Box(0, 0, 20, 20), Box(0, 20, 20, 40)), shifts, strict=True):
        labels = np.zeros((20, 40), np.uint32)
        labels[5:15, 15 + shift : 25 + shift] = 1
        tiles.append(Tile.of(Place(0, core, window), labels, {"label": np.array([1], np.uint32)}))
    mosaic = Mosaic.joined((20, 40), tiles, silent)
    assert np.bincount(mosaic.labels.compute().ravel()).tolist() == [700, 100]
