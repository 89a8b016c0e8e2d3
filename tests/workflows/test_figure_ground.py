import io
import pickle

import numpy as np
import pytest
import shapely
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage
from skimage import data

import napari_gestalt as ng
from napari_gestalt.contours import to_polygon
from napari_gestalt.stimuli import sketches
from napari_gestalt.stimuli.rendering import draw
from napari_gestalt.workflows import stimuli

Y, X = np.mgrid[:240, :240]
SQUARE = (Y >= 60) & (Y < 180) & (X >= 60) & (X < 180)
DISCS = np.hypot(abs(Y - 119.5) - 60, abs(X - 119.5) - 60) < 35
KANIZSA = np.where(DISCS & ~SQUARE, 0, 255).astype(np.uint8)


def iou(first, second):
    return (first & second).sum() / (first | second).sum()


def illusory(result):
    labels = result.table["label"][result.table["illusory_fraction"] > 0.05]
    return [result.labels == label for label in labels]


def assert_sees(image, *truths, least=0.92, **options):
    found = illusory(result := ng.figure_ground(image, **options))
    assert len(found) == len(truths)
    for truth in truths:
        assert max(iou(mask, truth) for mask in found) > least
    return result


def plate(shapes, ink=0):
    sketch = sketches.Sketch(tuple(shapely.get_parts(shapes))).placed(80, 0, (160, 160))
    return draw(sketch, (320, 320), ink).image


def areas(result):
    return [to_polygon(outline).area / 80**2 for outline in result.contours]


def test_the_square_lies_over_four_whole_discs():
    result = assert_sees(KANIZSA, SQUARE, least=0.99)
    assert result.table["depth"].tolist() == [0, 1, 1, 1, 1]
    assert result.table["illusory_fraction"] == pytest.approx([50 / 120, 0, 0, 0, 0], abs=0.02)
    assert result.table["edge_perimeter"][0] == pytest.approx(4 * 69, abs=8)
    assert iou(ng.to_masks(result.contours[1:], SQUARE.shape).any(axis=0), DISCS) > 0.98
    assert np.array_equal(result.field > 0, result.labels > 0)
    assert result.entropy[61, 120] > 0.95 > 0.6 > result.entropy[61, 70]
    kinds = [(stretch.label == 1, stretch.kind) for stretch in result.stretches]
    assert kinds.count((True, "illusory")) == kinds.count((False, "hidden")) == 4


def test_inducers_point_to_their_figure():
    found = ng.figure_ground(KANIZSA).inducers
    edges = found.kind == "edge"
    assert edges.sum() == (found.kind == "corner").sum() == 12
    ahead = np.rint(found.points + 4 * found.towards).astype(int)[edges]
    assert np.array_equal(SQUARE[tuple(ahead.T)], found.label[edges] == 1)
    assert (found.label[edges] == 1).sum() == 8


@pytest.mark.parametrize("family", stimuli.FAMILIES)
@pytest.mark.parametrize("seed", range(3))
def test_each_family(family, seed):
    drawing = ng.stimulus(family, 500 + seed, sides=(100, 250))
    assert (not drawing.surfaces) == (family in ("outward", "crosses", "discs"))
    assert_sees(drawing.image, *ng.to_masks(drawing.surfaces, drawing.image.shape[:2]))


def test_a_seed_fixes_a_stimulus():
    first, again, other = (ng.stimulus("arcs", seed, sides=(100, 150)).image for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    with pytest.raises(ng.InputError, match="square"):
        ng.stimulus("cube")


def jpeg(image, quality=40):
    Image.fromarray(image).save(file := io.BytesIO(), "JPEG", quality=quality)
    return np.array(Image.open(file))


def captioned(image, top, size=14, lines=1):
    picture, font = Image.fromarray(image), ImageFont.load_default(size)
    words = "Figure 1. Illusory contours are seen where no edge is drawn, and lie in front. " * 4
    for line in range(lines):
        ImageDraw.Draw(picture).text((4, top + 1.3 * size * line), words[17 * line :], 0, font)
    return np.array(picture)


INK = KANIZSA == 0
FAINT = np.where(INK, 190, 200).astype(np.uint8)
RIM = np.maximum(abs(Y - 119.5), abs(X - 119.5)) > 112
NOISE = np.random.default_rng(0).normal(size=INK.shape)
ISOLUMINANT = np.where(INK[..., None], [200, 50, 50], [50, 126, 50]).astype(np.uint8)
FORMS = {
    "boolean": INK,
    "big-endian, Fortran order": np.asfortranarray(KANIZSA.astype(">u2")),
    "read-only": np.broadcast_to(KANIZSA.astype(np.float32), KANIZSA.shape),
    "tiny values": KANIZSA * 1e-30,
    "NaN pixels": np.where((Y * 7 + X) % 53 == 0, np.nan, KANIZSA),
    "equal luminance": ISOLUMINANT,
    "equal luminance, with a transparent rim": np.dstack([ISOLUMINANT, 255 * ~RIM]),
    "black and white on transparent": np.dstack([255 * (X > 120)] * 3 + [255 * INK]),
    "faint, with a black caption": captioned(FAINT, 222),
    "faint, in a white frame": np.where(RIM, 255, FAINT + NOISE),
    "half of it faint": np.where(X < 120, KANIZSA, 255 - 12 * INK),
    "in a no-data frame": np.where(RIM, -9999.0, KANIZSA),
    "dithered": np.array(Image.fromarray(KANIZSA // 4 * 3 + 40).convert("1")),
    "transparent": np.stack([0 * KANIZSA] * 3 + [255 - KANIZSA], axis=-1),
    "faint JPEG": jpeg(np.where(INK, 250, 210).astype(np.uint8)),
    "blurred, unevenly lit": ndimage.gaussian_filter(KANIZSA * 1.0, 2.5) + X / 4,
    "on a panel": np.where((abs(Y - 120) < 105) & (abs(X - 120) < 105), KANIZSA * 0.7, 255),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_square_in_any_form(form):
    assert_sees(FORMS[form], SQUARE, least=0.97)


NO_INK = {
    "a hot pixel": np.where((Y == 9) & (X == 9), 1e9, KANIZSA),
    "many hot pixels": np.where(NOISE.T > 2.9, 65535, 300 + 3.0 * KANIZSA + 30 * NOISE),
    "a lamp's spot": KANIZSA * (1 + np.exp(-(np.hypot(Y - 90, X - 70) ** 2) / 9000)),
    "a binding's shadow": KANIZSA * (1 - 0.5 * np.exp(-X / 25)),
    "banding": np.where(INK, 0, 240 + X // 40),
    "grain in JPEG's blocks": jpeg((30 + 0.8 * KANIZSA + 4 * NOISE).astype(np.uint8), 30),
}


@pytest.mark.parametrize("flaw", NO_INK)
def test_a_flaw_is_no_surface_and_hides_none(flaw):
    assert len(assert_sees(NO_INK[flaw], SQUARE, least=0.97).contours) == 5


@pytest.mark.parametrize("size", [12, 18, 40])
@pytest.mark.parametrize("draw", [stimuli.abutting_lines, stimuli.ehrenstein])
def test_writing_neither_makes_a_surface_nor_joins_one(draw, size):
    drawing = draw(size=300)
    page = np.pad(drawing.image, ((0, 6 * size), (0, 300)), constant_values=255)
    assert_sees(captioned(page, 285, size, 4), *ng.to_masks(drawing.surfaces, page.shape))


@pytest.mark.parametrize("zoom", [4, 5.5, 9])
def test_enlarged_pixels_are_no_corners(zoom):
    drawing = stimuli.kanizsa(3, size=120)
    (truth,) = ng.to_masks(drawing.surfaces, (120, 120))
    index = np.ix_(*[(np.arange(120 * zoom) / zoom).astype(int)] * 2)
    assert len(assert_sees(drawing.image[index], truth[index]).contours) == 4


def test_corner_brackets_are_not_writing():
    assert_sees(INK & (np.maximum(abs(Y - 119.5), abs(X - 119.5)) < 74), SQUARE)


@pytest.mark.parametrize("duty", [0.15, 0.5])
@pytest.mark.parametrize("tilt", [0, 0.5])
def test_a_disc_of_shifted_grating(duty, tilt):
    disc = np.hypot(Y - 120, X - 120) < 75
    assert_sees(((Y * np.cos(tilt) + X * np.sin(tilt)) / 12 + disc / 2) % 1 < duty, disc)


def test_the_outlined_triangle_is_one_ring_behind():
    result = ng.figure_ground(stimuli.outlined_triangle(300).image)
    assert sorted(len(outline.holes) for outline in result.contours) == [0, 0, 0, 0, 1]
    assert result.table["depth"].tolist() == [0, 1, 1, 1, 1]


@pytest.mark.parametrize(("support", "width"), [(0.85, 0.02), (0.4, 0.05)])
def test_outlines_that_are_thick_or_touch_the_discs(support, width):
    drawing = draw(sketches.outlined(support, width).placed(150, 0.3, (160, 160)), (320, 320))
    assert_sees(drawing.image, *ng.to_masks(drawing.surfaces, (320, 320)))


def test_a_frame_has_a_hole_and_joins_the_pieces_of_each_disc():
    frame = shapely.box(-1.2, -1.2, 1.2, 1.2) - shapely.box(-0.8, -0.8, 0.8, 0.8)
    result = ng.figure_ground(
        plate([sketches.disc(at, 0.65) - frame for at in 2 * sketches.regular(4)])
    )
    assert len(result.contours[0].holes) == 1
    assert result.labels[160, 160] == 0
    assert areas(result) == pytest.approx([frame.area, *[np.pi * 0.65**2] * 4], rel=0.04)


def test_t_junctions_order_and_complete_real_surfaces():
    pile = [
        shapely.box(-1.5, -1.5, 0.5, 0.5),
        sketches.disc((0.4, 0.4), 0.9),
        shapely.box(-0.2, -1.9, 0.2, 1.9),
    ]
    result = ng.figure_ground(plate(pile, [0, 120, 200]))
    assert result.table["depth"].tolist() == [0, 1, 2]
    assert areas(result) == pytest.approx([shape.area for shape in pile[::-1]], rel=0.04)
    assert "T-junction" in result.inducers.kind
    assert not illusory(result)


def test_of_two_that_cross_the_one_with_the_shorter_crossing_is_in_front():
    bars = shapely.box(-0.7, -1.4, 0.7, 1.4), shapely.box(-1.4, -0.45, 1.4, 0.45)
    ink = [sketches.disc(at, 0.32) - bar for bar in bars for at in bar.exterior.coords[:4]]
    result = ng.figure_ground(plate(ink))
    assert result.table["depth"][:2].tolist() == [0, 1]
    assert areas(result)[:2] == pytest.approx([bar.area for bar in bars], rel=0.03)


def test_turning_pacmen_bend_the_sides_and_then_break_the_figure():
    seen = [
        illusory(ng.figure_ground(stimuli.kanizsa(size=256, turn=t).image)) for t in (0, 15, 30, 55)
    ]
    assert [len(masks) for masks in seen] == [1, 1, 1, 2]
    assert (np.diff([masks[0][128].sum() for masks in seen]) < -15).all()


@pytest.mark.parametrize("size", [200, 256, 600])
@pytest.mark.parametrize("sign", [1, -1])
def test_convex_stripes_are_the_figure_in_either_colour(size, sign):
    image = stimuli.stripes(size=size).image
    assert iou(ng.figure_ground(sign * image.astype(int)).labels > 0, image < 128) > 0.95


def test_the_runner_up_is_four_pacmen():
    result = pickle.loads(pickle.dumps(ng.figure_ground(KANIZSA)))
    assert np.array_equal(result.alternatives[0].labels > 0, INK)
    energies = [result.energy, *(other.energy for other in result.alternatives)]
    assert energies == sorted(energies)
    assert energies[0] < energies[1] == 0


@pytest.mark.parametrize("hint", [(120, 120, False), (60, 60, False), ng.Hint(45, 45)])
def test_a_hint_forbids_the_square_and_the_rest_is_solved_around_it(hint):
    result = ng.figure_ground(KANIZSA, hints=[hint])
    for one in (result, *result.alternatives):
        assert not any(mask[70, 70] for mask in illusory(one))
    assert bool(result.labels[120, 120]) == (hint[0] != 120)


@pytest.mark.parametrize("hint", [(120, 120, True), (61, 61, True)])
def test_a_hint_can_make_a_square_of_four_crosses(hint):
    image = Image.new("L", (240, 240), 255)
    for x in (50, 180):
        for y in (50, 180):
            ImageDraw.Draw(image).rectangle((x - 30, y, x + 39, y + 9), 0)
            ImageDraw.Draw(image).rectangle((x, y - 30, x + 9, y + 39), 0)
    assert_sees(np.array(image))
    assert_sees(np.array(image), SQUARE, hints=[hint])


def test_hints_hold_where_no_candidate_offers():
    result = ng.figure_ground(KANIZSA, hints=[(45, 45, False), (3, 120, True)])
    assert result.labels[45, 45] == 0 < result.labels[3, 120]
    assert np.array_equal(result.table["label"], np.unique(result.labels)[1:])


@pytest.mark.parametrize(
    ("hint", "cause"),
    [
        ((500, 3, True), "outside"),
        ((np.nan, 3), "outside"),
        (7, "row, column"),
        ((1, 1, -1), "True"),
    ],
)
def test_bad_hints_are_named(hint, cause):
    with pytest.raises(ng.InputError, match=cause):
        ng.figure_ground(KANIZSA, hints=[hint])


@pytest.mark.parametrize(
    "image",
    [[[1]], np.zeros((1, 50)), np.ones((40, 40)), np.random.default_rng(0).normal(size=(300, 300))],
)
def test_nothing_is_seen_in_nothing(image):
    result = ng.figure_ground(image)
    assert not result.labels.any()
    assert result.contours == []
    assert len(result.table["depth"]) == len(result.inducers.points) == 0


@pytest.mark.parametrize("seed", range(12))
def test_any_image_gives_a_consistent_result(seed):
    rng = np.random.default_rng(seed)
    blobs = ndimage.gaussian_filter(rng.normal(size=rng.integers(2, 200, 2)), rng.uniform(1, 6))
    image = np.rint(blobs / blobs.std() * rng.uniform(0.5, 2)) if seed else data.camera()[::2, ::2]
    result = ng.figure_ground(image)
    for one in (result, *result.alternatives):
        assert set(np.unique(one.labels)) - {0} == set(one.table["label"])
        assert [outline.label for outline in one.contours] == one.table["label"].tolist()
        assert all(np.isfinite(column).all() for column in one.table.values())
        assert np.abs(one.field).max() <= 1


def test_texture_past_the_limit_is_refused():
    with pytest.raises(ng.InputError, match="4,000"):
        ng.figure_ground(np.tile(np.pad(np.ones((4, 4)), 4), (70, 70)))


def test_a_stack_goes_plane_by_plane():
    result = ng.figure_ground(np.stack([KANIZSA, 0 * KANIZSA, KANIZSA]))
    assert result.table["frame"].tolist() == [0] * 5 + [2] * 5
    assert {stretch.frame for stretch in result.stretches} == {0, 2}


def test_progress_rises_and_cancels():
    done = []
    ng.figure_ground(KANIZSA, progress=lambda share, step: done.append(share))
    assert done == sorted(done)
    assert done[0] == 0 and 0.9 < done[-1] <= 1

    def cancel(share, step):
        if share > 0.3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ng.figure_ground(KANIZSA, progress=cancel)
