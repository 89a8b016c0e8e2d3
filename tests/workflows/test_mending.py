"""Clicks and hints, on pictures of discs and balls whose true objects are known."""

import itertools

import dask.array as da
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import napari_gestalt as ng
from napari_gestalt.surfaces.channels import Feed

CENTRES = [(30, 30), (30, 90), (80, 40), (80, 66), (90, 120)]  # The third and fourth touch.
READING = ng.Reading(Feed((0,)), 28, 1)


def scene(centres=CENTRES, radius=14, shape=(120, 150), steps=(1, 1)):
    places = np.indices(shape).T
    away = np.array([np.linalg.norm((places - one) * steps, axis=-1).T for one in centres])
    labels = np.where(away.min(axis=0) < radius, away.argmin(axis=0) + 1, 0).astype(np.uint16)
    image = ndimage.gaussian_filter((labels > 0) * (1.2 - 0.4 * away.min(axis=0) / radius), 0.8)
    return image + np.random.default_rng(0).normal(0, 0.05, shape), labels


IMAGE, TRUTH = scene()


def overlap(one, other):
    return (one & other).sum() / (one | other).sum()


def matches(labels, truth, point, least=0.75):
    return labels[point] and overlap(labels == labels[point], truth == truth[point]) > least


def mender_of(labels, **options):
    return ng.Mender(IMAGE, labels.copy(), **{"reading": READING} | options)


@pytest.mark.parametrize("reading", [READING, None])
def test_a_click_adds_a_missed_object_and_leaves_the_rest(reading):
    before = np.where(TRUTH == 3, 0, TRUTH)
    mender = mender_of(before, reading=reading)
    edit = mender.add((82.3, 37.6))
    assert (edit.new, edit.gone, edit.changed) == ((6,), (), ())
    assert matches(mender.labels, TRUTH, CENTRES[2])
    assert 0.5 < edit.confidence[6] <= 1
    assert np.array_equal(np.nonzero(mender.labels != before), edit.indices)
    assert not edit.before.any()


@pytest.mark.parametrize(("radius", "sign"), [(4, 1), (20, -1), (110, 1), (400, -1)])
def test_with_no_model_size_and_polarity_are_free(radius, sign):
    middle = (int(1.5 * radius) + 10,) * 2
    image, truth = scene([middle], radius, (3 * radius + 20,) * 2)
    mender = ng.Mender(sign * image)
    mender.add(middle)
    assert matches(mender.labels, truth, middle, 0.7)


def test_a_click_in_a_merged_pair_parts_it():
    mender = mender_of(np.where(TRUTH == 4, 3, TRUTH))
    edit = mender.add(CENTRES[3])
    assert (edit.new, edit.changed) == ((6,), (3,))
    assert matches(mender.labels, TRUTH, CENTRES[2])
    assert matches(mender.labels, TRUTH, CENTRES[3])


def test_a_click_in_a_part_makes_it_whole():
    before = TRUTH.copy()
    before[:26][before[:26] == 1] = 9
    mender = mender_of(before)
    assert mender.add(CENTRES[0]).gone == (9,)
    assert matches(mender.labels, TRUTH, CENTRES[0], 0.85)


def test_split_shares_out_the_same_pixels_along_the_seen_border():
    before = np.where(TRUTH == 4, 3, TRUTH)
    mender = mender_of(before)
    mender.split((80, 30), (80, 59))  # Halfway between these is far from the border.
    assert np.array_equal(mender.labels > 0, before > 0)
    assert [mender.labels[point] for point in CENTRES[2:4]] == [3, 6]
    assert matches(mender.labels, TRUTH, CENTRES[2], 0.85)


def test_join_closes_the_gap_and_keeps_the_first_id():
    before = TRUTH.copy()
    before[:29][before[:29] == 1] = 9
    before[29:31, :50] = 0
    mender = mender_of(before)
    assert mender.join([(22, 30), (38, 31)]).gone == (1,)
    assert overlap(mender.labels == 9, TRUTH == 1) > 0.97


def test_clicks_that_mean_nothing_change_nothing():
    mender = mender_of(TRUTH)
    edits = [
        mender.remove((5, 5)),
        mender.split(CENTRES[0], CENTRES[1]),
        mender.split(CENTRES[0], CENTRES[0]),
        mender.join([CENTRES[0], (-20, 5)]),
        mender.add(CENTRES[0]),
        mender.undo(),
        mender.redo(),
    ]
    assert all(edit.message and not edit for edit in edits)
    assert np.array_equal(mender.labels, TRUTH)


def test_runner_ups_differ_and_come_round_again():
    before = np.where(TRUTH == 4, 3, TRUTH)
    mender = mender_of(before)
    mender.add(CENTRES[3])
    seen = [mender.labels.copy()]
    for _ in range(12):
        assert mender.next_outline(CENTRES[3])
        if np.array_equal(mender.labels, seen[0]):
            break
        seen.append(mender.labels.copy())
    assert 2 < len(seen) < 12
    assert np.array_equal(seen[-1], before)
    assert len({one.tobytes() for one in seen}) == len(seen)
    mender.next_outline(CENTRES[3], -1)
    assert np.array_equal(mender.labels, before)


POINTS = st.tuples(st.integers(0, 119), st.integers(0, 149)) | st.sampled_from(CENTRES)
KINDS = st.sampled_from(["add", "remove", "split", "join", "next_outline"])


@settings(max_examples=12, deadline=None)
@given(st.lists(st.tuples(KINDS, POINTS, POINTS), min_size=2, max_size=5))
def test_each_edit_tells_what_changed_and_can_be_undone(clicks):
    mender, states = mender_of(TRUTH), [TRUTH]
    for kind, first, second in clicks:
        points = {"split": (first, second), "join": ([first, second],)}.get(kind, (first,))
        edit, expected = getattr(mender, kind)(*points), states[-1].copy()
        assert np.array_equal(expected[edit.indices], edit.before)
        expected[edit.indices] = edit.after
        assert np.array_equal(mender.labels, expected)
        was, now = set(np.unique(states[-1])), set(np.unique(expected))
        assert (set(edit.gone), set(edit.new)) == (was - now, now - was)
        assert kind != "add" or expected[first]
        states += [expected] * bool(edit)
    for direction, order in ((mender.undo, states[-2::-1]), (mender.redo, states[1:])):
        for state in order:
            direction()
            assert np.array_equal(mender.labels, state)


def test_painting_between_clicks_is_kept():
    mender = ng.Mender(IMAGE, labels := np.zeros(IMAGE.shape, np.int32))
    mender.add(CENTRES[0])
    labels[30, 30], labels[110:, :5] = 7, 2
    assert mender.add(CENTRES[1]).new == (8,)
    mender.undo()
    mender.undo()
    assert np.bincount(labels.ravel())[1:].tolist() == [0, 50, 0, 0, 0, 0, 1]


@pytest.mark.parametrize("axes", ["YXC", "ZYXC"])
def test_the_reading_of_a_model_with_other_channels_is_refused(axes):
    pixels = np.dstack([IMAGE, IMAGE])
    image = ng.as_image(np.stack([pixels] * 8) if "Z" in axes else pixels, axes=axes)
    reading, labels = ng.Reading(Feed((0, 1)), 28, 1), np.zeros(image.shape, int)
    with pytest.raises(ng.InputError, match="another number of channels"):
        ng.Mender(image, labels, reading=reading).add((4, 30, 30)[-labels.ndim :])
    with pytest.raises(ng.InputError, match="another number of channels"):
        ng.tour(image, labels, reading=reading)


def test_only_a_window_of_a_lazy_image_is_read():
    read = []

    def block(block_id=None):
        read.append(block_id)
        return np.pad(IMAGE, ((0, 380), (0, 350)), "minimum")

    lazy = da.map_blocks(block, chunks=((500,) * 12,) * 2, meta=np.zeros((0, 0)))
    mender = ng.Mender(lazy, reading=READING)
    mender.add((3030, 3030))
    assert matches(mender.labels[3000:3120, 3000:3150], TRUTH, CENTRES[0])
    assert len(read) <= 4


@pytest.mark.parametrize("point", [(-3, 5), (5, 150), (np.nan, 3), (1, 2, 3), "here", None])
def test_a_bad_point_is_refused(point):
    with pytest.raises(ng.InputError, match="point"):
        mender_of(TRUTH).add(point)


def test_labels_that_do_not_fit_are_refused():
    with pytest.raises(ng.InputError, match="shape"):
        ng.Mender(IMAGE, TRUTH[1:])
    with pytest.raises(ng.InputError, match="whole numbers"):
        ng.Mender(IMAGE, TRUTH * 1.0)
    for locked in (np.broadcast_to(0, TRUTH.shape), da.from_array(TRUTH)):
        with pytest.raises(ng.InputError, match="in place"):
            ng.Mender(IMAGE, locked)
    mender = mender_of(full := np.uint8(255) * (TRUTH == 1))
    with pytest.raises(ng.InputError, match="no room"):
        mender.add(CENTRES[1])
    assert np.array_equal(mender.labels, full)


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (3, 2), (60, 60)])
def test_a_click_on_a_blank_image_still_gives_an_object(shape):
    mender = ng.Mender(np.zeros(shape))
    assert mender.add((0, 0)).new == (1,)
    assert mender.labels[0, 0] == 1


BALLS = [(9, 22, 22), (9, 22, 45), (10, 56, 40)]
VOLUME, SOLIDS = scene(BALLS, 12, (20, 76, 70), (2, 1, 1))


@pytest.mark.parametrize("model", ["nuclei", None])
def test_clicks_in_a_volume_mend_whole_solids(model):
    labels = np.where(SOLIDS == 3, 0, SOLIDS.clip(0, 1)).astype(np.uint16)
    mender = ng.Mender(VOLUME, labels, model, axes="ZYX", spacing=(2, 1, 1))
    mender.add(BALLS[2])
    mender.split(*BALLS[:2])
    assert all(matches(labels, SOLIDS, ball, 0.7) for ball in BALLS)
    mender.join(BALLS[:2])
    mender.remove(BALLS[2])
    assert overlap(labels == 1, np.isin(SOLIDS, (1, 2))) > 0.97
    assert labels.max() == 1


def test_hints_in_a_series_of_volumes():
    series = ng.as_image(np.stack([VOLUME] * 2), axes="TZYX", spacing=(2, 1, 1))
    hints = [ng.Hint(56, 40, False, (1, 10)), ng.Hint(5, 60, True, 3)]
    result = ng.segment(series, diameter=24, hints=hints)
    assert result.labels[0][BALLS[2]]
    assert result.labels[0, 3, 5, 60]
    assert not result.labels[1][SOLIDS == 3].any()
    for frame, labels in enumerate(result.labels):
        ids = result.table["label"][result.table["frame"] == frame]
        assert ids.tolist() == np.unique(labels)[1:].tolist()


@pytest.mark.parametrize("overlaps", [False, True])
def test_each_hint_holds_and_the_table_follows(overlaps):
    plain = ng.segment(IMAGE, reading=READING, overlaps=overlaps)
    figures = [(30, 83), (30, 97), (110, 10), (90, 120)]
    hints = [(30, 30, False), *(ng.Hint(*point) for point in figures), (110.2, 10, True)]
    result = ng.segment(IMAGE, reading=READING, overlaps=overlaps, hints=hints)
    labels = result.labels
    assert not labels[TRUTH == 1].any()
    assert len({0, *(labels[point] for point in figures)}) == 5
    assert all(np.array_equal(labels == i, plain.labels == i) for i in plain.labels[80, [40, 66]])
    assert result.table["label"].tolist() == np.unique(labels)[1:].tolist()
    assert result.table["label"].tolist() == [outline.label for outline in result.contours]
    assert result.field[110, 10] > 0 > result.field[30, 30]


def test_a_hint_is_about_its_own_frame():
    series = np.stack([IMAGE] * 2)
    result = ng.segment(series, reading=READING, hints=[ng.Hint(30, 30, False, 1)])
    assert (result.labels[:, 30, 30] > 0).tolist() == [True, False]
    assert np.bincount(result.table["frame"]).tolist() == [5, 4]
    with pytest.raises(ng.InputError, match="needs its `frame`"):
        ng.segment(series, hints=[ng.Hint(30, 30, False)])


@pytest.mark.parametrize(
    ("hints", "message"),
    [
        ([(500, 3, True)], "outside"),
        ([(np.nan, 3, True)], "outside"),
        ([(3, 3, True), (3.2, 3, False)], "both figure and ground"),
        ([(3, 3, "yes")], "True or False"),
        ([(3, 3, True, 1)], "frame 1"),
        (ng.Hint(3, 3, True), "not one Hint"),
        (7, "must be a list"),
        (itertools.repeat((3, 3, True)), "limit"),
    ],
)
def test_bad_hints_are_refused(hints, message):
    with pytest.raises(ng.InputError, match=message):
        ng.segment(IMAGE, hints=hints)


def test_seeds_take_no_hints():
    with pytest.raises(ng.InputError, match="seeds take no"):
        ng.segment(IMAGE, seeds=TRUTH, hints=[(3, 3, True)])


def test_the_tour_starts_at_the_errors():
    labels = np.where(TRUTH == 1, 0, np.where(TRUTH == 4, 3, TRUTH))
    stops = ng.tour(IMAGE, labels)
    assert {(stop.label, TRUTH[stop.point] == 1) for stop in stops[:2]} == {(0, True), (3, False)}
    assert sorted(stop.label for stop in stops if stop.label) == [2, 3, 5]
    assert all(labels[stop.point] == stop.label for stop in stops)
    assert all(
        (labels[s.box] == s.label).sum() == (labels == s.label).sum() for s in stops if s.label
    )


def test_the_tour_visits_a_missed_solid_once():
    stops = ng.tour(VOLUME, SOLIDS * (SOLIDS < 3), axes="ZYX", spacing=(2, 1, 1))
    assert [SOLIDS[stop.point] for stop in stops if not stop.label and stop.doubt > 0.3] == [3]


def test_a_folder_is_ranked_by_doubt(tmp_path):
    clouds = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=IMAGE.shape), 4)
    ng.write_image(tmp_path / "a.tif", IMAGE)
    ng.write_image(tmp_path / "c.tif", IMAGE + 6 * clouds)
    (tmp_path / "b.tif").write_text("damaged")
    ranked = ng.rank_images(tmp_path)
    assert [one.path.stem for one in ranked] == ["c", "a", "b"]
    assert ranked[1].objects == 5
    assert "b.tif" in ranked[2].note
