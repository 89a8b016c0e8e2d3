"""Make the pictures of docs/tutorials by driving the widgets in a real viewer.

xvfb-run -a -s "-screen 0 1600x1000x24" python scripts/screenshots.py [SCENE...]
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

import napari
import numpy as np
from napari.settings import get_settings
from PIL import Image
from qtpy.QtCore import QEventLoop, QTimer
from qtpy.QtWidgets import QDockWidget

from napari_gestalt.contours import Outline, extract_contours, to_labels
from napari_gestalt.widgets.base.shelf import shelf

FOLDER = Path(__file__).parents[1] / "docs" / "images"
PLUGIN = "napari-gestalt"


def pause(milliseconds: int) -> None:
    """Let Qt work."""
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


class Session:
    """One viewer, and what a user does in it."""

    def __init__(self) -> None:
        self.viewer = napari.Viewer()

    def begin(self, sample: str) -> list[Any]:
        """Clear the viewer and open a sample."""
        self.viewer.layers.clear()
        self.viewer.window.remove_dock_widget("all")
        self.viewer.window.resize(1360, 800)
        shelf.clear()
        return self.viewer.open_sample(PLUGIN, sample)

    def open(self, name: str, **values: Any) -> Any:
        """Open a widget and set its controls."""
        dock, widget = self.viewer.window.add_plugin_dock_widget(PLUGIN, name)
        dock.raise_()
        for control, value in values.items():
            getattr(widget, control).value = value
        pause(200)
        self.viewer.reset_view()
        return widget

    def press(self, widget: Any, button: Any = None) -> None:
        """Click a button, by default the main one, and wait."""
        (button or widget.run_button).native.click()
        while widget.job is not None:
            pause(100)
        print(widget.status.value)

    def show(self, widget: Any, view: str) -> None:
        """Choose the entry of the Show menu that starts like this."""
        menu = widget.review.view
        menu.value = next(choice for choice in menu.choices if choice.startswith(view))

    def save(self, name: str, canvas_only: bool = False) -> None:
        """Write a screenshot, in 256 colours to keep it small."""
        pause(500)
        pixels = self.viewer.screenshot(canvas_only=canvas_only, flash=False)
        picture = Image.fromarray(pixels[..., :3])
        picture = picture.quantize(256, Image.Quantize.MAXCOVERAGE, 2, dither=Image.Dither.NONE)
        picture.save(FOLDER / f"{name}.png", optimize=True)


def viewer(session: Session) -> None:
    """The whole loop on the real nuclei."""
    session.begin("nuclei")
    learn = session.open("Learn from examples", then_preview=False)
    learn.coverage.value = learn.coverage.choices[-1]
    session.press(learn)
    segment = session.open("Segment objects")
    session.press(segment)
    session.press(session.open("Sample shapes", number=100))
    window = learn.native.window()
    controls = next(d for d in window.findChildren(QDockWidget) if d.name == "layer controls")
    controls.hide()
    session.viewer.window.resize(1600, 660)
    session.open("Learn from examples")
    session.viewer.reset_view(margin=0.02)
    session.save("viewer")
    controls.show()


def segment(session: Session) -> None:
    session.begin("nuclei")
    widget = session.open("Segment objects")
    session.press(widget)
    session.save("widget-segment")
    session.show(widget, "confidence")
    for outline, _ in widget.review.found.tour:
        session.press(widget, widget.review.forth)
        if not outline.cut:
            break
    session.save("widget-segment-tour")


def plate(session: Session) -> None:
    dna, _ = session.begin("two_channels")
    widget = session.open("Segment objects", image=dna)
    session.press(widget)
    widget.seeds.value = nuclei = session.viewer.layers["treated DNA objects"]
    session.press(widget)
    widget.review.filter.toggle()
    widget.review.filter.exclude_border.value = True
    pause(1000)
    session.save("widget-seeds")
    session.viewer.window.remove_dock_widget("all")
    cells = session.viewer.layers["treated DNA cells"]
    widget = session.open("Measure objects", objects=cells, nuclei=nuclei, ring=2)
    session.press(widget)
    session.press(widget, widget.table_button)
    pause(500)
    session.viewer.reset_view()
    session.save("widget-measure")


def learn(session: Session) -> None:
    _, truth = session.begin("rods")
    widget = session.open("Learn from examples")
    session.press(widget, widget.paint_button)
    widget.objects.value.data = np.where(truth.data % 14 == 0, truth.data, 0)
    session.press(widget)
    session.save("widget-learn")


def split(session: Session) -> None:
    _, truth = session.begin("nuclei")
    session.viewer.add_labels(truth.data > 0, name="mask")
    session.viewer.layers.remove(truth)
    session.press(session.open("Split clumps"))
    session.save("widget-split")


def audit(session: Session) -> None:
    from skimage import filters, measure

    image, truth = session.begin("nuclei")
    session.viewer.layers.remove(truth)
    smooth = filters.gaussian(image.data, 1.5)
    labels = measure.label(smooth > filters.threshold_li(smooth))
    session.viewer.add_labels(labels, name="thresholded")
    widget = session.open("Audit labels")
    session.press(widget)
    session.press(widget, widget.review.forth)
    session.viewer.reset_view()
    session.save("widget-audit")


def compare(session: Session) -> None:
    _, truth = session.begin("nuclei")
    viewer, rng = session.viewer, np.random.default_rng(0)
    nuclei = [
        one.points - one.points.mean(0) for one in extract_contours(truth.data) if not one.cut
    ]
    viewer.layers.clear()

    def field(stretches: Any) -> Any:
        outlines = []
        for index, ring in enumerate(nuclei[i] for i in rng.choice(len(nuclei), len(stretches))):
            axes, by = np.linalg.eigh(np.cov(ring.T))[1], stretches[index]
            place = 70 * np.add(divmod(index, 6), 0.7) + rng.normal(0, 4, 2)
            outlines.append(Outline(index + 1, ring @ axes * (1 / by, by) @ axes.T + place))
        return to_labels(outlines, (450, 450))

    widget = session.open("Compare shapes")
    for index in range(8):
        name, stretch = (("control", 1), ("stretched", 1.3))[index % 2]
        labels = field([stretch] * 36)
        widget.groups.assign(viewer.add_labels(labels, name=f"field {index}", visible=False), name)
    session.press(widget)
    widget.objects.value = new = viewer.add_labels(field([1] * 18 + [1.3] * 18), name="new")
    widget.groups.assign(new, "")
    session.press(widget, widget.classify_button)
    viewer.window.resize(1360, 980)
    pause(200)
    viewer.reset_view()
    session.save("widget-compare")


def contours(session: Session) -> None:
    image, _ = session.begin("worms")
    image.opacity = 0.3
    session.press(session.open("Trace outlines", ribs=True))
    session.viewer.scene.camera.center = (240, 240)
    session.viewer.scene.camera.zoom *= 1.7
    session.save("widget-contours")
    labels = session.begin("nuclei")[1]
    merged = np.array(labels.data)
    beside = merged[np.roll(merged == 129, 3, axis=1) & (merged != 129)]
    merged[merged == np.bincount(beside[beside > 0]).argmax()] = 129
    labels.data, labels.visible = merged, False
    widget = session.open("Trace outlines", faults=True)
    session.press(widget)
    for outline, _ in widget.review.found.tour:
        session.press(widget, widget.review.forth)
        if outline.label == 129:
            break
    session.save("widget-faults")


def sample(session: Session) -> None:
    session.begin("worms")
    session.viewer.layers.clear()
    widget = session.open("Sample shapes", number=9, ribs=True)
    widget.model.menu.value = "built-in: worms"
    session.press(widget)
    session.save("widget-sample")


def synthesize(session: Session) -> None:
    session.begin("nuclei")
    session.viewer.layers.clear()
    session.press(session.open("Synthesize images"))
    session.viewer.layers["synthetic labels"].contour = 1
    session.viewer.layers["synthetic labels"].opacity = 0.8
    session.save("widget-synthesize")


def complete(session: Session) -> None:
    _, truth = session.begin("nuclei")
    widget = session.open("Complete outlines")
    session.press(widget, widget.draw_button)
    centre = np.array([100, 130])
    rings = [outline.points for outline in extract_contours(truth.data) if not outline.cut]
    for ring in sorted(rings, key=lambda ring: np.linalg.norm(ring.mean(axis=0) - centre))[:4]:
        widget.paths.value.add_paths(ring[: int(0.62 * len(ring))])
    session.press(widget)
    session.viewer.scene.camera.center = tuple(centre)
    session.viewer.scene.camera.zoom = 4.5
    session.save("widget-complete")


def figure(session: Session) -> None:
    session.begin("outlined_triangle")
    widget = session.open("Illusory figures")
    session.press(widget)
    session.press(widget, widget.others_button)
    session.save("widget-figure")
    session.show(widget, "inducers")
    session.save("widget-figure-inducers", canvas_only=True)


def volumes(session: Session) -> None:
    (image,) = session.begin("spheroid")
    widget = session.open("Segment objects")
    session.press(widget)
    session.viewer.dims.ndisplay = 3
    objects = session.viewer.layers["spheroid objects"]
    objects.opacity, objects.iso_gradient_mode = 1, "smooth"
    image.visible = False
    session.viewer.scene.camera.angles = (-20, 30, 10)
    session.viewer.scene.camera.zoom *= 0.7
    session.press(widget, widget.review.table_button)
    session.save("widget-volumes")
    session.viewer.dims.ndisplay = 2


SCENES = (
    volumes,
    viewer,
    segment,
    plate,
    learn,
    split,
    audit,
    compare,
    contours,
    sample,
    synthesize,
    complete,
    figure,
)

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        get_settings(Path(folder, "settings.yaml"))  # napari's defaults, and yours left alone.
        session = Session()
        for scene in SCENES:
            if scene.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                scene(session)
        session.viewer.close()
