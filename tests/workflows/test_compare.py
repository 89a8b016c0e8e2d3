"""`compare`: its test, its classifier, and what must not fool either."""

import base64
import re
from itertools import product
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import napari_gestalt as ng
from napari_gestalt.comparison import pixel_grid
from napari_gestalt.comparison.classifier import deal_folds
from napari_gestalt.comparison.permutation import UnitMeans, permutation_test
from napari_gestalt.comparison.terms import term_values

ANGLES = np.linspace(0, 2 * np.pi, 120, endpoint=False)


def blobs(n, seed, ratio=1.3, radius=20, dent=0.0):
    """Smooth ellipses of about one area, perhaps with a dent at their first point."""
    rng, waves, rings = np.random.default_rng(seed), np.arange(3, 8)[:, None], []
    for _ in range(n):
        ripples = rng.normal(0, 0.2 / waves**2) * np.cos(waves * ANGLES + rng.uniform(0, 7, (5, 1)))
        reach = 1 + ripples.sum(axis=0) - dent * np.exp(-30 * (1 - np.cos(ANGLES)))
        stretch = np.sqrt(ratio) * np.exp(rng.normal(0, 0.04))
        ring = np.column_stack([np.cos(ANGLES) / stretch, np.sin(ANGLES) * stretch])
        rings.append(ring * reach[:, None] * radius * np.exp(rng.normal(0, 0.05)))
    return rings


def traced(rings):
    return pixel_grid.redrawn(rings, 1, np.random.default_rng(0))


def painted(rings):
    outlines = [ng.Outline(i + 1, np.add(ring, (40, 40 + 80 * i))) for i, ring in enumerate(rings)]
    return ng.to_labels(outlines, (80, 80 * len(rings)))


@pytest.fixture(scope="module")
def found():
    groups = {"plain": blobs(60, 0), "long": blobs(25, 1, 2.2), "<i>": blobs(40, 2, dent=0.3)}
    return ng.compare(groups)


def test_it_says_what_differs(found):
    assert found.p_value == found.smallest_p == 0.001 and found.size_p_value > 0.01
    rows = found.differences
    said = dict(
        zip(zip(rows["first"], rows["second"], rows["law"], strict=True), range(999), strict=False)
    )
    longer, dented = said["plain", "long", "elongation"], said["plain", "<i>", "solidity"]
    assert (rows["change"][longer], rows["change"][dented]) == ("more elongated", "deeper dents")
    assert rows["cohens_d"][longer] > 3 and rows["p_value"][[longer, dented]].max() < 0.01
    assert rows["p_value"][said["plain", "long", "5 lobes"]] > 0.05
    assert "independent" in found.warnings[0]


def test_new_shapes_get_their_group(found):
    new = [*blobs(10, 3), *blobs(10, 4, 2.2), *blobs(10, 5, dent=0.3)]
    assert found.classify(new) == np.repeat(found.names, 10).tolist()
    assert found.accuracy > 0.97
    assert found.chances([]).shape == (0, 3) and found.classify([]) == []
    cut = found.chances([ng.Outline(1, new[10], cut=True)])
    assert cut.argmax() == 1 and cut == pytest.approx(1 / 3, abs=0.01)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.floats(0.01, 100), st.floats(0, 7), st.integers(0, 119), st.sampled_from([1, -1]))
def test_chances_ignore_size_place_rotation_and_mirroring(found, scale, angle, start, mirror):
    (ring,) = blobs(1, 6, 1.7)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    moved = np.roll(ring, start, axis=0) * (1, mirror) @ turn * scale + 50
    assert found.chances([moved]) == pytest.approx(found.chances([ring]), abs=0.02)


def test_the_dent_is_marked(found):
    for telling in found.telling("<i>", 4):
        assert found.objects["group"][telling.row] == "<i>"
        dent = found.design.objects.rings[telling.row][0]
        assert np.linalg.norm(telling.points[telling.evidence.argmax()] - dent) < 8
        assert 0 < telling.marked.mean() < 0.5


def test_the_potentials_add_up_to_the_log_odds():
    found, rings = ng.compare({"a": blobs(20, 0), "b": blobs(20, 1, 1.5)}), blobs(5, 2)
    energy = sum(
        found.potential("a", "b", *t)(v).mean(axis=1) for t, v in term_values(rings).items()
    )
    offset = found.classifier.offsets[0] * found.classifier.sharpness
    assert offset - energy == pytest.approx(np.diff(np.log(found.chances(rings)))[:, 0], abs=1e-3)


def test_chances_come_true_though_one_group_is_rare():
    found = ng.compare({"a": blobs(600, 0), "b": blobs(80, 1, 1.45)})
    chances = found.chances([*blobs(400, 2), *blobs(400, 3, 1.45)])
    right = chances.argmax(axis=1) == np.repeat([0, 1], 400)
    assert 0.65 < right.mean() < 0.85 and abs(right[:400].mean() - right[400:].mean()) < 0.15
    assert chances.max(axis=1).mean() == pytest.approx(right.mean(), abs=0.05)
    assert abs(found.accuracy - right.mean()) < 3 * found.accuracy_error < 0.1


@pytest.mark.parametrize("sizes", [(4, 4), (2, 6), (2, 2, 3)])
def test_exact_p_is_scipys(sizes):
    rng, groups = np.random.default_rng(1), np.repeat(range(len(sizes)), sizes)
    values = rng.normal(groups, 1)
    units = UnitMeans(values[:, None].astype(np.float32), np.ones(len(values)), groups)
    test = permutation_test(units, [1], np.zeros((len(sizes) * 2 - 3, 1)), 999, rng)
    samples = np.split(values, np.cumsum(sizes)[:-1])
    theirs = stats.permutation_test(
        samples, lambda *each: stats.f_oneway(*each).statistic, alternative="greater"
    )
    null = theirs.null_distribution
    assert test.p_value == pytest.approx(np.mean(null > theirs.statistic - 1e-9))
    assert test.smallest_p == pytest.approx(np.mean(null > null.max() - 1e-9))


def test_chance_gives_even_p_values():
    rng, groups, shifts = np.random.default_rng(0), np.repeat([0, 1], [30, 9]), np.zeros((1, 3))
    tests = []
    for _ in range(300):
        units = UnitMeans(rng.normal(size=(39, 6)).astype(np.float32), rng.random(39), groups)
        tests.append(permutation_test(units, [1, 2, 3], shifts, 99, rng))
    for values in ([one.p_value for one in tests], [one.by_term.min() for one in tests]):
        assert stats.kstest(values, "uniform").pvalue > 0.01


def test_wells_that_differ_among_themselves_are_no_effect():
    ratios = {"a": (1.1, 1.5, 2.1, 2.9), "b": (1.25, 1.8, 2.5, 3.4)}
    wells = {name: [blobs(40, int(100 * r), r) for r in own] for name, own in ratios.items()}
    naive, found = ng.compare(wells, units="objects"), ng.compare(wells)
    assert naive.p_value < 0.01 and naive.accuracy > found.accuracy + 0.1
    assert found.p_value > 0.3 and found.accuracy < 0.5
    assert found.smallest_p == pytest.approx(2 / 70)
    folds = deal_folds(found.design, np.random.default_rng(0))
    assert len({*zip(found.design.units, folds, strict=True)}) == 8
    pooled = {name: np.concatenate(images) for name, images in wells.items()}
    each = np.repeat(range(4), 40)
    for units in ({"a": each, "b": each}, [*each, *each + 4]):
        assert ng.compare(pooled, units=units).p_value == found.p_value


@pytest.mark.parametrize(("images", "least"), [((3, 3), 0.1), ((1, 4), 0.2), ((1, 1), 1)])
def test_too_few_images_are_called_so(images, least):
    groups = {k: [blobs(8, 9 * k + i, 1 + k) for i in range(n)] for k, n in enumerate(images)}
    found = ng.compare(groups, units="images")
    assert found.p_value == found.smallest_p == pytest.approx(least)
    assert found.summary.startswith("Too few images") and found.accuracy > 0.9
    assert any("held out whole" in one for one in found.warnings) == (1 in images)


def test_size_does_not_pass_for_shape(monkeypatch):
    groups = {"small": traced(blobs(120, 0, radius=10)), "large": traced(blobs(120, 1))}
    found = ng.compare(groups)
    assert found.p_value > 0.05 and found.accuracy < 0.6 and found.size_p_value == 0.001
    assert found.sizes["level_second"] / found.sizes["level_first"] == pytest.approx(4, rel=0.05)
    assert any("fewer pixels" in one for one in found.warnings)
    assert ng.compare(groups, spacing={"small": 1, "large": 0.5}).size_p_value > 0.05
    assert np.isnan(ng.compare(groups, spacing={"small": 1}).size_p_value)
    longer = ng.compare(groups | {"large": traced(blobs(120, 1, 1.45))})
    assert longer.p_value < 0.01
    monkeypatch.setattr(pixel_grid, "EVIDENT", np.inf)
    fooled = ng.compare(groups)
    assert fooled.p_value == 0.001 and fooled.accuracy > 0.9


def test_pixels_that_are_not_square_are_no_shape():
    groups = {"a": blobs(40, 0), "b": [ring * (2, 0.5) for ring in blobs(40, 1)]}
    assert ng.compare(groups, spacing={"a": 1, "b": (0.5, 2)}).p_value > 0.05


def test_labels_stacks_and_files_agree(tmp_path):
    ratios = {"a": 1.2, "b": 1.8}
    images = {k: [painted(blobs(5, i, r)) for i in range(4)] for k, r in ratios.items()}
    for name, i in product(images, range(4)):
        images[name][i][:9, :9], images[name][i][2, 20] = 50, 51
        ng.write_image(tmp_path / name / f"{i}.png", images[name][i])
    stacks = {name: np.stack(planes) for name, planes in images.items()}
    results = [ng.compare(one) for one in (images, stacks, {k: tmp_path / k for k in images})]
    assert [one.design.unit for one in results] == ["image", "frame", "image"]
    for one in results:
        assert one.design.cut.tolist() == one.design.specks.tolist() == [4, 4]
        assert one.p_value == one.smallest_p and np.allclose(one.held_out, results[0].held_out)
    assert np.array_equal(
        results[0].classify_labels(stacks["b"])[:, 10:], 2 * (stacks["b"][:, 10:] > 0)
    )


def test_a_cut_behind_an_empty_row_is_seen_but_a_tight_crop_is_whole():
    labels = painted(blobs(4, 0))
    labels[1:9, 5:30] = 9
    crops = [np.pad(np.ones((9, width), int), 1) for width in (9, 12, 15)]
    design = ng.compare({"field": labels, "crops": crops}).design
    assert design.cut.tolist() == [1, 0] and design.counts.tolist() == [4, 3]


def test_equal_shapes_and_tiny_groups_give_no_certainty():
    same = ng.compare({"a": blobs(1, 0) * 5, "b": blobs(1, 0) * 5})
    assert same.p_value == 1 and same.chances(blobs(2, 1)) == pytest.approx(0.5)
    tiny = ng.compare({"a": blobs(3, 0), "b": blobs(3, 1, 3)})
    assert tiny.p_value == pytest.approx(0.1) and tiny.accuracy_error > 0.1
    assert tiny.chances(blobs(9, 2)).max() < 0.95


def test_a_groups_samples_resemble_that_group():
    found = ng.compare({"round": blobs(30, 0), "long": blobs(30, 1, 3)})
    steps = []
    for name, (least, most) in {"round": (1, 1.6), "long": (2, 4.5)}.items():
        rings = found.samples(name, 40, lambda done, _: steps.append(done))
        spreads = np.array([np.linalg.svdvals(ring - ring.mean(axis=0)) for ring in rings])
        assert len(rings) == 40 and least < np.median(spreads[:, 0] / spreads[:, 1]) < most
    assert 0 <= min(steps) < max(steps) <= 1


def test_a_groups_prior_is_learned_once_from_its_own_outlines(monkeypatch):
    monkeypatch.setattr("napari_gestalt.comparison.result.learn_prior", lambda rings, **_: rings)
    found = ng.compare({"a": blobs(5, 0), "b": blobs(7, 1)})
    assert len(found.prior("b")) == 7 and found.prior("b") is found.prior("b")


def test_the_page_keeps_names_as_text(found, tmp_path):
    found.write_page(tmp_path / "page.html", samples=0)
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert (
        "<i>" not in page and "&lt;i&gt;" in page and "nan" not in re.sub('src="[^"]*"', "", page)
    )
    pictures = [base64.b64decode(data) for data in re.findall('base64,([^"]*)', page)]
    assert len(pictures) == 10 and all(len(ElementTree.fromstring(one)) for one in pictures)


@pytest.mark.parametrize(
    ("groups", "options", "cause"),
    [
        ([1, 2], {}, "by name"),
        ({"a": blobs(3, 0)}, {}, "2 to 16 groups"),
        ({"a": blobs(3, 0), "b": []}, {}, "'b' has 0"),
        ({"a": blobs(3, 0), "b": np.ones((9, 9), int)}, {}, "1 that are cut"),
        ({"a": blobs(3, 0), "b": 7}, {}, "Group 'b': Give a list"),
        ({"a": blobs(3, 0), "b": blobs(1, 0)[0]}, {}, "Group 'b': Give a list"),
        ({"a": blobs(3, 0), "b": [np.full((4, 2), np.nan)]}, {}, "NaN"),
        ({"a": blobs(3, 0), "b": "nowhere.tif"}, {}, "no such file"),
        ({"a": blobs(3, 0), "b": blobs(3, 0)}, {"units": [1, 2, 3]}, r"each outline \(6\)"),
        ({"a": blobs(3, 0), "b": blobs(3, 0)}, {"units": {"a": [1]}}, "must name the groups"),
        ({"a": blobs(3, 0), "b": blobs(3, 0)}, {"units": "wells"}, "units must be"),
        ({"a": blobs(3, 0), "b": blobs(3, 0)}, {"spacing": {"c": 1}}, "none of the groups"),
    ],
)
def test_bad_input_names_its_cause(groups, options, cause):
    with pytest.raises(ng.InputError, match=cause):
        ng.compare(groups, **options)
