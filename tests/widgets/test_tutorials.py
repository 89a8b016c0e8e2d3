"""Each page of docs/tutorials, by mouse and keys in a real viewer. They also take its pictures."""

import numpy as np
import pytest
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest
from scipy import ndimage
from skimage import filters, measure

import napari_gestalt as ng
from napari_gestalt.contours import Outline, extract_contours, to_labels
from napari_gestalt.widgets.base import folder_tour, review, shelf
from napari_gestalt.widgets.base.training import training
from napari_gestalt.widgets.teach import example_list

from .user import LEFT, PICTURES, PLAIN, pause, wait

CONTROL = Qt.KeyboardModifier.ControlModifier


@pytest.fixture
def answer(monkeypatch, tmp_path):
    """Answer the next file dialogs with a name in a temporary folder."""

    def with_(name):
        for module in (review, shelf, example_list, folder_tour):
            monkeypatch.setattr(module, "show_file_dialog", lambda *_: str(tmp_path / name))
        return tmp_path / name

    return with_


def middle(labels, label):
    depth = ndimage.distance_transform_edt(np.pad(labels == label, 1))[(np.s_[1:-1],) * labels.ndim]
    return tuple(map(int, np.unravel_index(depth.argmax(), labels.shape)))


def overlap(one, other):
    return (one & other).sum() / (one | other).sum()


def touching(labels):
    """The largest two objects that touch."""
    pairs = np.stack([labels[:, 1:].ravel(), labels[:, :-1].ravel()], axis=1)
    pairs = np.sort(pairs[(pairs.min(axis=1) > 0) & (pairs[:, 0] != pairs[:, 1])])
    pairs = np.unique(pairs, axis=0)
    return pairs[np.bincount(labels.ravel())[pairs].min(axis=1).argmax()]


def test_segment(user, answer):
    image, _ = user.sample("Nuclei (real")
    user.menu("Layers", "Segment", "Segment objects")
    count = int(user.press("Segment").split()[1])
    user.picture("widget-segment")
    user.choose("Show", "confidence")
    assert "may be missing" in user.press("Likely mistakes")
    user.press("Likely mistakes")
    assert user.tool.review.note.value.startswith("2 of") and user.viewer.scene.camera.zoom > 2
    user.picture("widget-segment-tour")
    user.choose("Show", "objects")
    user.viewer.reset_view()
    user.press("Mend by clicks")
    user.picture("viewer")
    assert "Removed" in user.click(image, middle(user.viewer.layers["nuclei objects"].data, 40))
    table = answer("a.csv")
    user.press("Save table")
    labels = answer("a.tif")
    user.press("Save labels")
    assert len(table.read_text("utf-8").splitlines()) == len(
        np.unique(ng.read_labels(labels).pixels)
    )
    assert len(table.read_text("utf-8").splitlines()) == count


def test_mend(user):
    image, _ = user.sample("Nuclei (real")
    user.menu("Layers", "Segment", "Segment objects")
    user.press("Segment")
    viewer, camera = user.viewer, user.viewer.scene.camera
    objects, outlines = viewer.layers["nuclei objects"], viewer.layers["nuclei outlines"]
    found, count = objects.data.copy(), outlines.nshapes
    first, second = (middle(found, label) for label in touching(found))
    user.look_at(image, first, 5)
    user.click(image, first)
    np.testing.assert_array_equal(objects.data, found)

    user.press("Mend by clicks")
    centre = camera.center
    assert "Joined" in user.drag(image, np.linspace(first, second, 5))
    assert objects.data[first] == objects.data[second] and camera.center == centre
    user.click(image, first)
    assert not objects.data[second] and outlines.nshapes == count - 2
    assert "Parted" in user.click(image, second)
    for point in (first, second):
        assert overlap(objects.data == objects.data[point], found == found[point]) > 0.7
    assert outlines.nshapes == count and training.examples.entries[0].count == 2
    user.picture("widget-mend")

    parted = objects.data.copy()
    user.hover(image, second)
    user.key(Qt.Key.Key_N)
    assert (objects.data != parted).any() and objects.data[second]
    for _ in range(3):
        user.key(Qt.Key.Key_Z, CONTROL)
    np.testing.assert_array_equal(objects.data, found)
    assert not training.examples.entries
    user.key(Qt.Key.Key_Z, CONTROL | Qt.KeyboardModifier.ShiftModifier)
    assert outlines.nshapes == count - 1
    user.press("Undo")

    handle = user.window.windowHandle()
    near = np.argwhere(found == 0)
    ground = near[np.linalg.norm(near - first, axis=1).argsort()[30]]
    user.drag(image, np.linspace(ground, ground + 8, 4))
    assert camera.center != centre
    centre = camera.center
    QTest.keyPress(handle, Qt.Key.Key_Space)
    user.drag(image, np.linspace(first, second, 4))
    QTest.keyRelease(handle, Qt.Key.Key_Space)
    assert camera.center != centre
    QTest.mouseDClick(handle, LEFT, PLAIN, user.at(image, first))
    user.settle()
    assert camera.zoom == pytest.approx(10)
    np.testing.assert_array_equal(objects.data, found)

    objects.mode = "erase"
    user.click(image, first)
    assert not objects.data[first] and (objects.data == found[first]).any()
    assert training.examples.entries[0].count == 1


def test_teach(user, answer):
    image, truth = user.sample("Rods")
    user.menu("Layers", "Segment", "Learn from examples")
    tool, rods = user.tool, truth.data
    user.press("Click on objects")
    preview = user.viewer.layers["rods preview"]
    for label in (chosen := range(14, rods.max(), rods.max() // 6)):
        user.click(image, middle(rods, label))
    clicked = [preview.data == preview.data[middle(rods, label)] for label in chosen]
    assert (
        np.median([overlap(one, rods == i) for one, i in zip(clicked, chosen, strict=True)]) > 0.6
    )
    assert tool.examples.tree.topLevelItem(0).text(1) == str(len(chosen))
    user.picture("widget-learn-clicks")

    user.press("Learn")
    wait(lambda: tool.preview.shown is not None)
    assert len(np.unique(preview.data)) > 3 * len(chosen)
    for one in clicked:
        np.testing.assert_array_equal(preview.data == preview.data[one][0], one)
    user.press("Check likely mistakes")
    frame = tool.checks.frame
    user.picture("widget-learn-tour")
    user.press("All right in the frame")
    assert training.examples.entries[0].valid[frame].mean() > 0.5 and tool.checks.frame != frame
    for _ in range(8 if PICTURES else 0):
        user.press("All right in the frame")
    user.press("End")
    user.viewer.reset_view()
    if PICTURES:
        wait(lambda: "kept back" in tool.learner.score.value)
        user.picture("widget-learn")
    if tool.learner.job is not None:
        user.press("Stop")
    wait(lambda: tool.learner.job is None)

    folder = answer("rods")
    user.press("Save as")
    assert ng.load(folder / "model.json").to_dict() == tool.model.to_dict()
    user.tab("Segment")
    assert user.tool.model.chosen is tool.model
    assert int(user.press("Segment").split()[1]) > len(np.unique(rods)) / 2


def test_folder(user, answer):
    image, _ = ng.load_sample("nuclei")
    noise = np.random.default_rng(0).normal(0, image.std(), (200, 200))
    folder = answer("images")
    ng.write_image(folder / "clear.tif", image[:200, :200])
    ng.write_image(folder / "noisy.tif", np.float32(image[:200, :200] + noise))
    user.menu("Layers", "Segment", "Segment objects")
    assert "Found" in user.press("Go through a folder")
    assert user.tool.image.value.name == "noisy" and "noisy objects" in user.viewer.layers
    user.press("Next image")
    assert {layer.name.split()[0] for layer in user.viewer.layers} == {"clear"}


def test_volumes(user):
    (image,) = user.sample("Nuclei in a z-stack")
    user.menu("Layers", "Segment", "Segment objects")
    assert "in 1 volume" in user.press("Segment")
    viewer, objects = user.viewer, user.viewer.layers["spheroid objects"]
    found = objects.data.copy()
    point = middle(found, 5)
    viewer.dims.set_current_step(0, point[0])
    user.press("Mend by clicks")
    user.click(image, point)
    assert not (objects.data == 5).any() and 5 not in objects.features["label"].tolist()
    user.click(image, point)
    assert overlap(objects.data == objects.data[point], found == 5) > 0.6
    user.press("Mend by clicks")
    if PICTURES:
        viewer.dims.ndisplay = 3
        objects.opacity, objects.iso_gradient_mode, image.visible = 1, "smooth", False
        viewer.scene.camera.angles = (-20, 30, 10)
        viewer.scene.camera.zoom *= 0.7
    user.press("Show table")
    assert any("table" in name for name in viewer.window.dock_widgets)
    user.picture("widget-volumes")


def test_plate(user, answer):
    user.sample("Nuclei and a marker")
    user.menu("Layers", "Segment", "Segment objects")
    user.choose("Image", "treated DNA")
    nuclei = user.press("Segment")
    user.choose("Seeds", "treated DNA objects")
    assert user.press("Segment") == nuclei
    user.press("Filter")
    user.press("Leave out objects at the border")
    wait(lambda: "leaves" in user.tool.status.value)
    user.picture("widget-seeds")
    table = answer("a.csv")
    user.press("Save table")
    assert "cytoplasm_mean_marker" in table.read_text("utf-8")
    user.menu("Layers", "Measure", "Measure objects")
    user.choose("Objects", "treated DNA cells")
    user.choose("Nuclei", "treated DNA objects")
    user.type("Ring", "2")
    user.press("Measure")
    user.press("Show table")
    assert "ring_mean_marker" in user.tool.table()
    pause(300)
    user.viewer.reset_view()
    user.picture("widget-measure")


def test_split(user):
    _, truth = user.sample("Nuclei (real")
    user.viewer.add_labels(truth.data > 0, name="mask")
    user.menu("Layers", "Segment", "Split clumps")
    user.choose("Clumps", "mask")
    before, _, _, after = user.press("Split").rstrip(".").split()
    assert int(after) > int(before) + 10
    user.picture("widget-split")
    user.press("Likely mistakes")
    user.choose("Show", "before")
    assert user.viewer.layers["mask"].visible


def test_audit(user):
    image, truth = user.sample("Nuclei (real")
    user.viewer.layers.remove(truth)
    smooth = filters.gaussian(image.data, 1.5)
    user.viewer.add_labels(measure.label(smooth > filters.threshold_li(smooth)), name="thresholded")
    user.menu("Layers", "Measure", "Audit labels")
    assert "merged" in user.press("Audit")
    user.press("Oddest")
    assert user.tool.review.note.value.startswith("1 of")
    user.viewer.reset_view()
    user.picture("widget-audit")


def test_compare(user):
    viewer, random = user.viewer, np.random.default_rng(0)
    whole = [one for one in extract_contours(ng.load_sample("nuclei")[1]) if not one.cut]
    nuclei = [one.points - one.points.mean(axis=0) for one in whole]

    def field(stretches):
        outlines = []
        for index, ring in enumerate(nuclei[i] for i in random.choice(len(nuclei), len(stretches))):
            axes, by = np.linalg.eigh(np.cov(ring.T))[1], stretches[index]
            place = 70 * np.add(divmod(index, 6), 0.7) + random.normal(0, 4, 2)
            outlines.append(Outline(index + 1, ring @ axes * (1 / by, by) @ axes.T + place))
        return to_labels(outlines, (450, 450))

    user.menu("Layers", "Measure", "Measure objects")
    user.tab("Compare")
    groups = user.tool.groups
    for index in range(8 if PICTURES else 2):
        name, stretch = (("control", 1), ("stretched", 1.3))[index % 2]
        layer = viewer.add_labels(field([stretch] * 36), name=f"field {index}", visible=False)
        groups.assign(layer, name)
    assert "Compared" in user.press("Compare")
    groups.assign(viewer.add_labels(field([1] * 18 + [1.3] * 18), name="new"), "")
    user.choose("New objects", "new")
    assert "stretched" in user.press("Classify")
    user.window.resize(1360, 980)
    pause(200)
    viewer.reset_view()
    user.picture("widget-compare")


def test_contours(user):
    image, _ = user.sample("Worms")
    user.menu("Layers", "Measure", "Trace outlines")
    user.press("Show ribs")
    assert "Traced" in user.press("Trace outlines")
    assert len(user.viewer.layers["worms labels ribs"].data) > 100
    image.opacity = 0.3
    user.look_at(image, (240, 240), 1.7 * user.viewer.scene.camera.zoom)
    user.picture("widget-contours")

    user.viewer.layers.clear()
    _, labels = user.sample("Nuclei (real")
    beside = labels.data[np.roll(labels.data == 129, 3, axis=1) & (labels.data != 129)]
    labels.data[labels.data == np.bincount(beside[beside > 0]).argmax()] = 129
    user.press("Show ribs")
    user.press("Colour odd stretches")
    user.press("Trace outlines")
    for _ in range(10):
        user.press("Oddest")
        if "label 129" in user.tool.review.note.value:
            break
    assert "label 129" in user.tool.review.note.value
    user.picture("widget-faults")


def test_sample_and_synthesize(user):
    user.menu("Layers", "Visualize", "Sample shapes")
    user.choose("Model", "built-in: worms")
    user.type("How many", "9")
    user.press("Show ribs")
    assert user.press("Sample") == "Drew 9 shapes."
    user.picture("widget-sample")
    user.viewer.layers.clear()
    user.tab("Synthesize")
    assert "with labels" in user.press("Synthesize")
    labels = user.viewer.layers["synthetic labels"]
    labels.contour, labels.opacity = 1, 0.8
    user.picture("widget-synthesize")


def test_complete(user):
    image, truth = user.sample("Nuclei (real")
    user.menu("Layers", "Annotate", "Complete outlines")
    user.press("Draw an open outline")
    user.look_at(image, centre := (100, 130), 4.5)
    rings = [outline.points for outline in extract_contours(truth.data) if not outline.cut]
    for ring in sorted(rings, key=lambda ring: np.linalg.norm(ring.mean(axis=0) - centre))[:4]:
        user.drag(image, ring[: int(0.62 * len(ring)) : 3])
    assert "Closed 4 outlines" in user.press("Complete")
    user.picture("widget-complete")


def test_figure(user):
    (image,) = user.sample("Kanizsa triangle")
    user.menu("Layers", "Segment", "Illusory figures")
    said = user.press("Find surfaces")
    user.press("Find other readings")
    user.picture("widget-figure")
    user.choose("Show", "inducers")
    user.picture("widget-figure-inducers", canvas_only=True)
    user.press("This is ground")
    user.click(image, np.divide(image.data.shape, 2))
    assert "illusory" in said and user.press("Find surfaces") != said

    user.viewer.layers.remove(user.tool.hints[False].value)
    user.choose("Method", "the paper's")
    user.press("Find surfaces")
    user.choose("Show", "inducers")
    listed = user.tool.flipper.listing.value
    user.click(image, user.viewer.layers[f"{image.name} inducers"].data[0])
    assert user.tool.flipper.listing.value != listed
