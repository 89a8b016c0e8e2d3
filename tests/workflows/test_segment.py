from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial import KDTree

import napari_gestalt as ng
from napari_gestalt.contours.regions import best_overlap, regions_of
from napari_gestalt.surfaces import reading, segmenter
from napari_gestalt.surfaces.plane import Plane

IMAGE, TRUTH = ng.load_sample("nuclei")


def agreement(one, other):
    """The share of all objects that have a match in the other labels."""
    one, other = regions_of(one)[0], regions_of(other)[0]
    return np.mean(np.append(best_overlap(one, other), best_overlap(other, one)) > 0.5)


@pytest.fixture(scope="module")
def plain():
    return ng.segment(IMAGE)


def test_the_default_model_finds_the_nuclei(plain):
    assert agreement(plain.labels, TRUTH) > 0.9
    assert plain.table["label"].tolist() == list(range(1, plain.labels.max() + 1))
    assert np.array_equal(ng.to_labels(plain.contours, IMAGE.shape), plain.labels)


def test_confidence_and_entropy_point_at_what_is_doubtful(plain):
    overlap = best_overlap(regions_of(plain.labels)[0], regions_of(TRUTH)[0])
    confidence = plain.table["confidence"]
    assert confidence[overlap < 0.7].mean() < confidence[overlap > 0.8].mean()
    border = ndimage.morphological_gradient(plain.labels, 3) > 0
    assert plain.entropy[border].mean() > 5 * plain.entropy[~border].mean()


@pytest.mark.parametrize(
    "change",
    [
        lambda image: image.astype(">u2") * 200 + 3000,
        lambda image: np.where(np.arange(image.size).reshape(image.shape) % 9001, image, 1e7),
        lambda image: image * 1e-9 - 1e-6,
        lambda image: image * np.linspace(0.5, 1, image.shape[1]),
        lambda image: np.asfortranarray(np.stack([image] * 3, axis=-1)),
    ],
)
def test_gain_offset_lighting_and_layout_change_little(plain, change):
    assert agreement(ng.segment(change(IMAGE)).labels, plain.labels) > 0.96


@pytest.mark.parametrize("factor", [0.5, 5])
def test_the_size_is_found_even_where_grain_looks_like_objects(factor):
    crop = IMAGE[:256, :256].astype(float)
    zoomed, own = (ng.segment(one).reading for one in (ndimage.zoom(crop, factor, order=1), crop))
    assert zoomed.diameter / own.diameter == pytest.approx(factor, rel=0.25)


def test_the_reading_or_the_diameter_found_gives_the_same_labels(plain):
    for given in ({"reading": plain.reading}, {"diameter": plain.reading.diameter}):
        assert np.array_equal(ng.segment(IMAGE, **given).labels, plain.labels)
    assert not plain.warning and not plain.reading.inverted


def test_dark_nuclei_are_read_inverted(plain):
    result = ng.segment(255 - IMAGE)
    assert result.reading.inverted and "inverted" in str(result.reading)
    assert agreement(result.labels, plain.labels) > 0.99


@pytest.mark.parametrize(("axes", "where"), [("YXS", 2), ("YXC", 0), ("YXC", 1)])
def test_the_channel_with_the_nuclei_is_chosen(axes, where):
    nuclei = IMAGE[:256, :256]
    others = ng.synthesize("worms", 2, style="cytoplasm", side=256, diameter=60).images
    channels = [other / 257 for other in others]
    channels.insert(where, nuclei)
    result = ng.segment(np.dstack(channels), axes=axes)
    assert result.reading.channel == where
    assert agreement(result.labels, TRUTH[:256, :256]) > 0.85


def test_a_series_is_read_in_one_way():
    frames = np.stack([IMAGE[:200, :200], IMAGE[200:400, :200], 255 - IMAGE[:200, :200]])
    result = ng.segment(frames, axes="TYX")
    counts = np.bincount(result.table["frame"], minlength=3)
    assert not result.reading.inverted and counts[2] < counts[0] / 3


def nuclei_of(centres, radius, shape, texture):
    y, x = np.indices(shape)
    truth = sum(
        i * (np.hypot(y - a, 0.8 * (x - b)) < radius) for i, (a, b) in enumerate(centres, 1)
    )
    return ndimage.gaussian_filter((truth > 0) * texture, 1), truth


def grain(shape, sigma, seed=0):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), sigma)
    return field / field.std()


@pytest.mark.parametrize("radius", [30, 37])
def test_large_nuclei_are_found_beside_small_ones(radius):
    centres = [(64 + 128 * i, 70) for i in range(4)]
    light, large = nuclei_of(centres, radius, (512, 140), 60 + 10 * grain((512, 140), 3))
    image = np.hstack([IMAGE, np.random.default_rng(0).normal(light + np.quantile(IMAGE, 0.3), 3)])
    found = regions_of(ng.segment(image).labels)[0]
    assert best_overlap(regions_of(np.hstack([TRUTH * 0, large]))[0], found).min() > 0.8
    assert np.mean(best_overlap(regions_of(np.hstack([TRUTH, large * 0]))[0], found) > 0.5) > 0.85


def test_a_large_grainy_nucleus_is_one_object():
    light, truth = nuclei_of([(110, 120)], 62, (220, 240), 6 * np.exp(0.4 * grain((220, 240), 3)))
    assert agreement(ng.segment(np.random.default_rng(0).poisson(light + 0.2)).labels, truth) == 1


def test_a_colony_is_not_one_large_nucleus():
    crowd = np.tile(ndimage.zoom(np.maximum(IMAGE, IMAGE.T) * 1.0, 0.6, order=1), (2, 2))[
        :500, :500
    ]
    mound = ndimage.gaussian_filter((np.hypot(*np.indices((500, 500)) - 250) < 110) * 1.0, 4)
    result = ng.segment(np.random.default_rng(0).normal(mound * (crowd + crowd.mean())))
    assert result.reading.diameter < 25 and result.labels.max() > 40


def test_a_colony_of_small_nuclei_is_read_at_the_finest_zoom():
    random = np.random.default_rng(0)
    grid = [(8.7 * row, 10 * column + row % 2 * 5) for row in range(46) for column in range(40)]
    centres = [at for at in random.normal(grid, 0.7) if np.hypot(*(at - 200)) < 100]
    apart = KDTree(centres).query(np.moveaxis(np.indices((400, 400)), 0, -1))[0]
    light = ndimage.gaussian_filter(200 * (apart < 5) * (1 - 0.5 * (apart / 5) ** 4), 1)
    assert ng.segment(random.poisson(light + 10)).labels.max() > 0.9 * len(centres)


def test_small_nuclei_are_chosen_over_large_cells_in_another_channel():
    well = ng.read_image(Path(__file__).parents[2] / "sample_data" / "plate" / "control.ome.tif")
    assert ng.segment(well).reading.source == "channel DNA"


def test_nuclei_in_mitosis_are_found_with_the_others():
    shape, centres = (400, 400), [(70 + 130 * i, 70 + 130 * j) for i in range(3) for j in range(3)]
    truth = nuclei_of(centres, 36, shape, 1.0)[1]
    texture = np.where(truth % 3, 50 + 5 * grain(shape, 3), 130.0 * (grain(shape, 2.5, 1) > 0.2))
    light = ndimage.gaussian_filter(texture * (truth > 0), 1.5)
    assert agreement(ng.segment(np.random.default_rng(0).poisson(light + 5)).labels, truth) == 1


def test_smooth_blobs_are_nuclei_up_to_every_border():
    centres = [(y, x) for y in (3, 170, 340, 516) for x in (3, 120, 240, 326)]
    light, truth = nuclei_of(centres, 13, (520, 330), 100.0)
    assert agreement(ng.segment(ndimage.gaussian_filter(light, 2)).labels, truth) == 1


def test_smooth_nuclei_with_few_grey_levels_are_all_found():
    centres = [(35 + 60 * i, 40 + 70 * j) for i in range(4) for j in range(3)]
    truth = nuclei_of(centres, 13, (254, 220), 1.0)[1]
    light = ndimage.gaussian_filter((truth > 0) * (9.0 + 5 * (truth % 4)), 3.5)
    image = np.round(light + 0.3 + 0.2 * grain(truth.shape, 4))
    assert agreement(ng.segment(image).labels, truth) == 1


def test_without_entropy_doubtful_surfaces_explain_as_much_as_sharp_ones(monkeypatch):
    model = ng.load("nuclei").segmenter
    plane = model.read(ng.as_image(IMAGE[:200, :200]))[1][0]
    sharp = reading.votes_at(plane, 1).sum()
    plane.maps(1)[0] *= 0.7
    assert reading.votes_at(plane, 1).sum() < sharp / 4
    monkeypatch.setattr(reading, "entropy", np.zeros_like)
    assert reading.votes_at(plane, 1).sum() > sharp / 2


def test_each_object_is_in_one_piece():
    for image in ng.synthesize("nuclei", 6, side=200, seed=3).images:
        assert not any(outline.pieces for outline in ng.segment(image, "objects").contours)


def test_an_unfamiliar_image_is_called_so_and_its_masks_are_not_fine():
    image, truth = ng.load_sample("worms")
    assert "learn" in ng.segment(image).warning
    assert set(ng.audit(truth, image=image)["reason"]) == {"unfamiliar image"}
    assert not ng.segment(image, "worms").warning


@pytest.mark.parametrize("model", ["nuclei", "objects", "rods", "worms"])
@pytest.mark.parametrize("diameter", [None, 7])
@pytest.mark.parametrize(
    "draw",
    [
        lambda random, shape: np.zeros(shape),
        lambda random, shape: np.indices(shape).sum(axis=0),
        lambda random, shape: random.normal(size=shape),
        lambda random, shape: random.poisson(0.05, shape),
        lambda random, shape: random.integers(0, 3, shape),
        lambda random, shape: random.normal(size=shape) + 900 * (random.random(shape) < 1e-3),
        lambda random, shape: ndimage.gaussian_filter(random.normal(size=shape), 1),
        lambda random, shape: ndimage.gaussian_filter(random.poisson(5, shape) * 1.0, 2),
        lambda random, shape: ndimage.median_filter(random.normal(size=shape), 5),
        lambda random, shape: ndimage.zoom(random.normal(size=(40, 50)), 3),
    ],
)
def test_empty_images_and_noise_have_no_objects(model, diameter, draw):
    result = ng.segment(draw(np.random.default_rng(0), (100, 130)), model, diameter=diameter)
    assert not result.labels.any()
    assert result.contours == [] and "nothing here" in str(result.reading)


@pytest.mark.parametrize("blur", [1, 3])
def test_smoothed_noise_does_not_outvote_a_lone_nucleus(blur):
    nucleus = np.hypot(*(np.indices((500, 500)) - 70)) < 18
    noisy = np.random.default_rng(0).normal(100 * nucleus, 20 * blur)
    assert agreement(ng.segment(ndimage.gaussian_filter(noisy, blur)).labels, nucleus) == 1


def test_vignetting_is_no_object_and_one_nucleus_that_fills_the_frame_is():
    radii = np.hypot(*(np.indices((300, 300)) / 300 - 0.5))
    random = np.random.default_rng(0)
    assert not ng.segment(random.poisson(1000 * np.exp(-3 * radii**2))).labels.any()
    nucleus = random.poisson(20 + 100 * ndimage.gaussian_filter((radii < 0.35) * 1.0, 4))
    assert agreement(ng.segment(nucleus).labels, radii < 0.35) == 1


@pytest.mark.parametrize("where", [np.s_[200:209, 300:309], np.s_[:, 100], np.s_[-9:-3, 20:99]])
@pytest.mark.parametrize("brightness", [50, -50])
def test_glaring_debris_lines_and_scale_bars_hide_no_objects(plain, where, brightness):
    image = IMAGE.astype(float) + 60 * IMAGE.max().item()
    image[where] += brightness * IMAGE.max().item()
    assert agreement(ng.segment(image).labels, plain.labels) > 0.9


def test_a_few_bright_objects_on_an_uneven_ground_keep_their_borders():
    y, x = np.indices((400, 400))
    truth = (np.hypot(y - 100, x - 100) < 14) + 2 * (np.hypot(y - 300, x - 250) < 14)
    light = 100 + x / 4 + 5000 * ndimage.gaussian_filter((truth > 0) * 1.0, 2)
    found = ng.segment(np.random.default_rng(0).poisson(light)).labels
    assert best_overlap(regions_of(found)[0], regions_of(truth)[0]).min() > 0.75


@pytest.mark.parametrize("shape", ["disc", "cross"])
def test_enlarged_grain_beside_something_bright_is_not_brought_out(shape):
    y, x = np.abs(np.indices((360, 360)) - 100)
    bright = np.hypot(y, x) < 30 if shape == "disc" else (y * x < 60) & (y + x < 40)
    grain = ndimage.zoom(np.random.default_rng(0).normal(size=(120, 120)), 3)
    found = ng.segment(grain + 500 * ndimage.gaussian_filter(bright * 1.0, 2)).labels
    assert found.max() < 5


@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (50, 1), (3, 2)])
@pytest.mark.parametrize("diameter", [None, 4, 300])
def test_tiny_images_give_labels_of_their_shape(shape, diameter):
    result = ng.segment(np.random.default_rng(0).random(shape), diameter=diameter)
    assert result.labels.shape == result.field.shape == shape


def test_the_result_does_not_depend_on_the_threads(plain, monkeypatch):
    monkeypatch.setattr("napari_gestalt.compute.thread_count", lambda: 1)
    assert np.array_equal(ng.segment(IMAGE).field, plain.field)


def test_wrong_arguments_are_named(monkeypatch):
    for diameter in (0, np.nan, 1e6):
        with pytest.raises(ng.InputError, match="diameter must be"):
            ng.segment(IMAGE, diameter=diameter)
    with pytest.raises(ng.InputError, match="must come from"):
        ng.segment(IMAGE, TRUTH)
    monkeypatch.setattr(segmenter, "MAX_WORKING_PIXELS", IMAGE.size)
    with pytest.raises(ng.InputError, match="over the limit"):
        ng.segment(IMAGE, diameter=8)


def test_rounded_noise_on_a_dark_ground_is_no_structure():
    random, (y, x) = np.random.default_rng(0), np.indices((300, 300))
    disc = np.hypot(y - 40, x - 40) < 9
    image = np.rint(100 * disc + 3.2 + random.normal(0, 0.25, disc.shape)).astype(np.float32)
    found = Plane(image[None], ng.load("nuclei").segmenter.evidence, None).structure(1, 18)
    assert found[disc].all() and not found[120:].any()
