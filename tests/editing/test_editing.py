from dataclasses import replace

import numpy as np

import napari_gestalt as ng
from napari_gestalt.editing.crops import without_cut_objects
from napari_gestalt.editing.edits import Edits, carry_columns, merge_edits, painted_edits

SHAPE = (20, 30)


def boxes(**corners):
    """Labels with a box (top, left, bottom, right) for each name such as `id3`."""
    labels = np.zeros(SHAPE, np.uint32)
    for name, (top, left, bottom, right) in corners.items():
        labels[top:bottom, left:right] = int(name[2:])
    return labels


def areas(outlines):
    return {
        (one.frame, one.label): ng.to_masks([replace(one, frame=0)], SHAPE).sum()
        for one in outlines
    }


def test_painting_changes_only_the_objects_that_it_touches_and_only_in_their_frame():
    before = np.stack([boxes(id1=(2, 2, 6, 6), id2=(10, 2, 14, 6), id3=(2, 10, 6, 14))] * 2)
    after = before.copy()
    after[1] = boxes(id1=(2, 2, 6, 6), id3=(2, 10, 6, 12), id9=(15, 15, 17, 18))
    outlines = ng.extract_contours(before)
    assert not painted_edits(outlines, before, before)
    edits = painted_edits(outlines, before, after)
    assert edits.removed == {(1, 2), (1, 3), (1, 9)}
    assert areas(edits.added) == {(1, 3): 8, (1, 9): 6}


def test_a_painted_object_goes_on_behind_the_one_that_crosses_it():
    under, over = boxes(id1=(8, 2, 12, 28)), boxes(id2=(2, 13, 18, 17))
    before = np.where(over, over, under)
    after = before.copy()
    after[:, 24:] = 0
    outlines = [*ng.extract_contours(under), *ng.extract_contours(over)]
    assert areas(painted_edits(outlines, before, after).added) == {(0, 1): 4 * 22}


def test_a_redrawn_outline_beats_paint_and_only_edited_rows_lose_their_confidence():
    found = ng.extract_contours(boxes(id1=(2, 2, 6, 6), id2=(10, 2, 14, 6), id3=(2, 10, 6, 14)))
    painted = ng.extract_contours(boxes(id1=(2, 2, 4, 4), id2=(10, 2, 12, 5)))
    drawn = ng.extract_contours(boxes(id1=(2, 2, 7, 7), id3=(15, 20, 16, 27)))
    outlines, origins = merge_edits(found, Edits({(0, 1), (0, 2)}, painted), Edits({(0, 1)}, drawn))
    assert areas(outlines) == {(0, 1): 25, (0, 2): 6, (0, 3): 16, (0, 4): 7}
    table = {"label": np.arange(1, 4), "confidence": np.array([0.1, 0.2, 0.3])}
    carried = carry_columns(table, {"label": np.arange(1, 5)}, origins)
    np.testing.assert_array_equal(carried["confidence"], [np.nan, np.nan, 0.3, np.nan])


def test_only_the_inner_edges_of_a_crop_drop_objects():
    labels = boxes(id1=(0, 5, 4, 9), id2=(8, 0, 12, 4), id3=(8, 10, 12, 14), id4=(8, 26, 12, 30))
    table = {"label": np.arange(1, 5)}
    result = ng.Segmentation(labels, labels * 1.0, table, ng.extract_contours(labels))
    kept = without_cut_objects(result, [True, False, True, True])
    assert np.unique(kept.labels).tolist() == [0, 2, 3]
    assert kept.table["label"].tolist() == [one.label for one in kept.contours] == [2, 3]
