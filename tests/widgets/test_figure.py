import numpy as np
import pytest

from napari_gestalt.widgets.figure import FigureWidget
from napari_gestalt.workflows.stimuli import kanizsa

CENTRE = (96, 96)


@pytest.fixture(scope="module")
def square():
    return kanizsa(size=192).image


def test_the_square_is_shown_with_its_illusory_sides(viewer, open_widget, click, square, tilted):
    source = viewer.add_image(np.dstack([square] * 3), name="x", **tilted)
    widget = open_widget(FigureWidget)
    assert "5 surfaces, 1 illusory" in click(widget)
    surfaces, borders = viewer.layers["x surfaces"], viewer.layers["x borders"]
    assert surfaces.data.shape == square.shape
    np.testing.assert_allclose(surfaces.data_to_world(CENTRE), source.data_to_world(CENTRE))
    kinds = borders.features.query(f"label == {surfaces.data[CENTRE]}")["kind"]
    assert (kinds == "illusory").sum() == 4
    inducers = viewer.layers["x inducers"]
    assert (inducers.features["kind"] == "corner").sum() >= 4 and not inducers.visible
    widget.review.view.value = "inducers"
    assert inducers.visible and not borders.visible


def test_a_ground_hint_removes_the_square(viewer, open_widget, click, square, tilted):
    viewer.add_image(square, name="x", **tilted)
    widget = open_widget(FigureWidget)
    click(widget)
    click(widget, widget.ground_button)
    hints = viewer.layers["ground hints"]
    assert hints.mode == "add"
    hints.add([CENTRE, (-40, 500)])
    click(widget)
    assert viewer.layers["x surfaces"].data[CENTRE] == 0


def test_a_runner_up_can_be_shown(viewer, open_widget, click, square, qtbot):
    viewer.add_image(square, name="x")
    widget = open_widget(FigureWidget)
    click(widget)
    click(widget, widget.others_button)
    best, second, *_ = widget.reading.choices
    assert best.energy <= second.energy
    widget.reading.value = second
    qtbot.waitUntil(lambda: widget.job is None)
    np.testing.assert_array_equal(viewer.layers["x surfaces"].data, second.labels)


def test_a_hint_holds_in_its_own_frame_only(viewer, open_widget, click, square):
    viewer.add_image(np.stack([square, square, square * 0]), name="x")
    widget = open_widget(FigureWidget)
    widget.hint(False)
    viewer.layers["ground hints"].add((1, *CENTRE))
    click(widget)
    assert (viewer.layers["x surfaces"].data[:, *CENTRE] > 0).tolist() == [True, False, False]


def test_a_blank_page_has_no_surfaces(viewer, open_widget, click, square):
    layer = viewer.add_image(square * 0, name="x")
    widget = open_widget(FigureWidget)
    for data, expected in [(square * 0, "0 surfaces"), (square, "5 surf"), (square * 0, "0 surf")]:
        layer.data = data
        assert expected in click(widget)
