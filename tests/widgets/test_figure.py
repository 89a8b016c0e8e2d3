import numpy as np
import pytest
from qtpy.QtCore import QPoint, Qt

from napari_gestalt import figure_ground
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


def test_a_click_flips_an_inducer(make_napari_viewer, click, square, qtbot):
    viewer = make_napari_viewer(show=True)
    source = viewer.add_image(
        np.stack([square] * 2), name="x", scale=(1, 2, 2), translate=(0, 9, 0)
    )
    viewer.dims.set_current_step(0, 1)
    widget = FigureWidget(viewer)
    viewer.window.add_dock_widget(widget)
    widget.method.value, widget.nu.value = "paper", 0.002
    click(widget)
    canvas = viewer.window._qt_viewer.canvas.native
    seen = figure_ground(square, method="paper", nu=0.002)
    first, second = np.flatnonzero(seen.inducers.kind == "corner")[:2]

    def on_screen(point):
        camera, world = viewer.scene.camera, source.data_to_world((1, *point))[1:]
        down, across = np.subtract(world, camera.center[1:]) * camera.zoom
        return canvas.rect().center() + QPoint(round(across), round(down))

    def shows(result):
        qtbot.waitUntil(lambda: f"▸ {result.S:.4f}" in widget.flipper.listing.value, timeout=60_000)
        qtbot.waitUntil(lambda: widget.job is None, timeout=60_000)
        np.testing.assert_array_equal(
            viewer.layers["x surfaces"].data, [seen.labels, result.labels]
        )
        np.testing.assert_array_equal(viewer.layers["x field"].data, [seen.field, result.field])

    shows(seen)
    for k in (first, second):  # The second click comes while the first is being worked on.
        qtbot.mouseClick(canvas, Qt.MouseButton.LeftButton, pos=on_screen(seen.inducers.points[k]))
    shows(seen.flip(first).flip(second))
    qtbot.mouseClick(canvas, Qt.MouseButton.LeftButton, pos=on_screen(CENTRE))
    at = on_screen(seen.inducers.points[first])
    qtbot.mousePress(canvas, Qt.MouseButton.LeftButton, pos=at)
    qtbot.mouseMove(canvas, at + QPoint(40, 0))
    qtbot.wait(50)
    qtbot.mouseRelease(canvas, Qt.MouseButton.LeftButton, pos=at + QPoint(40, 0))
    assert widget.job is None
