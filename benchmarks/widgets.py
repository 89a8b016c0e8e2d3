"""How the widgets feel: time to a result, clicks, the first preview, freezes, and starting up.

    xvfb-run -a python -m benchmarks widgets [--first-start] [JOB...]

The canvas is hidden, so that the figures are the plugin's and napari's, not the graphics card's.
`--first-start` also times `start` with an empty numba cache, which takes some minutes.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import napari
import numpy as np
from qtpy.QtCore import QEventLoop, QTimer
from scipy import ndimage
from skimage.measure import label

from napari_gestalt.io.samples import load_sample
from napari_gestalt.teaching import TrainingSet
from napari_gestalt.widgets.base.shelf import shelf
from napari_gestalt.widgets.base.training import training
from napari_gestalt.widgets.base.warm_up import rehearsals
from napari_gestalt.widgets.open_sample import spheroid
from napari_gestalt.workflows.stimuli import kanizsa

ENTRIES = {
    "Segment objects": ("Segment", "Split", "Teach"),
    "Measure objects": ("Measure", "Audit", "Compare", "Outlines"),
    "Sample shapes": ("Sample", "Synthesize", "Complete", "Illusions"),
}
RUNS = [tab for tabs in ENTRIES.values() for tab in tabs if tab != "Teach"]
SIZES = {"usual": 1, "10 x": 10}
CLICKS = 8


def resized(array: np.ndarray, size: float) -> np.ndarray:
    """Copies of an array's planes, with `size` times the pixels."""
    height, width = (round(side * size**0.5) for side in array.shape[-2:])
    return np.tile(array, (4, 4))[..., :height, :width]


def prepare(viewer: napari.Viewer, tab: str, size: float, volume: bool = False) -> Any:
    """Open a tab on an input `size` times the usual."""
    viewer.window.remove_dock_widget("all")
    viewer.layers.clear()
    shelf.clear()
    training.use(TrainingSet())
    image, labels = (resized(array, size) for array in load_sample())
    if volume:
        ((pixels, options, _),) = spheroid()
        viewer.add_image(resized(np.asarray(pixels), size), **options)
    elif tab == "Illusions":
        viewer.add_image(kanizsa(size=len(image)).image)
    elif tab == "Complete":
        turn = np.linspace(0, 4.4, 40)
        arc = np.column_stack([10 * np.sin(turn), 14 * np.cos(turn)])
        viewer.add_shapes([arc + 40 * i for i in range(round(10 * size))], shape_type="path")
    elif tab not in ("Sample", "Synthesize"):
        viewer.add_image(image)
        ids = label(labels > 0 if tab == "Split" else labels).astype(np.uint16)
        viewer.add_labels(ids, name="truth", visible=tab != "Teach")
        if tab == "Compare":
            viewer.add_labels(ids.T.copy(), name="turned")
    entry = next(name for name, tabs in ENTRIES.items() if tab in tabs)
    tool = viewer.window.add_plugin_dock_widget("napari-gestalt", entry)[1].turn_to(tab)
    if tab in ("Sample", "Synthesize"):
        tool.number.value = round(size * (100 if tab == "Sample" else 3))
    viewer.reset_view()
    return tool


def wait(until: Callable[[], object]) -> tuple[float, float]:
    """Run Qt's event loop. Returns the seconds, and the longest that it was not free to answer."""
    loop, timer, beats = QEventLoop(), QTimer(), [time.perf_counter()]

    def beat() -> None:
        beats.append(time.perf_counter())
        if until():
            loop.quit()

    timer.timeout.connect(beat)
    timer.start(2)
    loop.exec()
    return beats[-1] - beats[0], float(np.diff(beats).max())


def warm() -> tuple[float, float]:
    return wait(lambda: all(job.result.done() for job in rehearsals.values()))


def run(tool: Any) -> tuple[float, float]:
    """From the press of the button to the finished layers."""
    QTimer.singleShot(0, tool.run)
    times = wait(lambda: tool.job is None)
    if tool.status.native.styleSheet() or tool.reason.value:
        raise RuntimeError(tool.status.value or tool.reason.value)
    return times


def runs(viewer: napari.Viewer, tabs: list[str]) -> None:
    print("\n| tab | usual | 10 x | longest freeze, usual | 10 x |\n" + "|---" * 5 + "|")
    for tab in tabs:
        times = []
        for size in SIZES.values():
            tool = prepare(viewer, tab, size)
            warm()
            times.append(run(tool))
        report(tab, *np.transpose(times).ravel())


def middles(labels: np.ndarray) -> list[Any]:
    """Points in the objects that are nearest the middle."""
    points = np.rint(ndimage.center_of_mass(labels > 0, labels, np.unique(labels)[1:])).astype(int)
    points = points[labels[*points.T] > 0]
    return list(points[np.argsort(np.abs(points - np.divide(labels.shape, 2)).max(axis=1))])


def click(clicks: Any, layer: Any, point: Any) -> tuple[float, float, float]:
    """Seconds until the labels have changed, and until all else has; and the longest freeze."""
    before = layer.data[*point]
    clicks.click(tuple(layer.data_to_world(point)))
    shown, first = wait(lambda: layer.data[*point] != before or not clicks.errands)
    rest, second = wait(lambda: not clicks.errands)
    return shown, shown + rest, max(first, second)


def mending(viewer: napari.Viewer) -> None:
    print("\n| click | labels change | all has followed | longest freeze |\n" + "|---" * 4 + "|")
    for volume in (False, True):
        for name, size in SIZES.items():
            tool = prepare(viewer, "Segment", size, volume)
            warm()
            run(tool)
            clicks, layer = tool.review.clicks, viewer.layers.selection.active
            clicks.turn(True)
            wait(lambda clicks=clicks: not clicks.errands)
            points = middles(layer.data)[:CLICKS]
            times = np.array([[click(clicks, layer, at) for _ in range(2)] for at in points])
            for action, own in zip(("remove", "add"), times.swapaxes(0, 1), strict=True):
                row = f"{action}{' in a volume' * volume}, {name}"
                report(row, *np.median(own[:, :2], axis=0), own[:, 2].max())


def teaching(viewer: napari.Viewer) -> None:
    print("\n| Teach | click | first preview | click while learning | Stop | longest freeze |")
    print("|---" * 6 + "|")
    for name, size in SIZES.items():
        report(name, *teach(viewer, prepare(viewer, "Teach", size)))


def teach(viewer: napari.Viewer, tool: Any) -> tuple[float, ...]:
    warm()
    tool.clicks.turn(True)
    wait(lambda: not tool.clicks.errands)
    layer, truth = tool.preview.board.layer, viewer.layers["truth"].data
    corner = tool.preview.board.grid.start
    points = [at - corner for at in middles(truth)[: 2 * CLICKS]]
    before = np.array([click(tool.clicks, layer, at) for at in points[:CLICKS]])
    QTimer.singleShot(0, tool.run)
    preview, freeze = wait(lambda: tool.preview.shown)
    during = np.array([click(tool.clicks, layer, at) for at in points[CLICKS:] for _ in range(2)])
    tool.learner.stop()
    stop, _ = wait(lambda: tool.learner.job is None)
    longest = max(freeze, *before[:, 2], *during[:, 2])
    return np.median(before[:, 0]), preview, np.median(during[1::2, 0]), stop, longest


def start(first: bool) -> None:
    """In new processes: warming up, and a first run that does or does not wait for it."""
    print("\n| Segment in a new process | warming up | freeze | first run after it | at once |")
    print("|---" * 5 + "|")
    for name in ("later starts", "first start")[: 1 + first]:
        figures = []
        for mode in ("patient", "hasty"):
            with tempfile.TemporaryDirectory() as cache:
                variables = {"NUMBA_CACHE_DIR": cache} if name == "first start" else {}
                command = [sys.executable, __file__, "--child", mode]
                said = subprocess.check_output(command, env=os.environ | variables, text=True)
            figures += map(float, said.split())
        report(name, *figures)


def report(name: str, *seconds: float) -> None:
    print(f"| {name} | {' | '.join(f'{one:.2f} s' for one in seconds)} |", flush=True)


def main() -> None:
    jobs = [*RUNS, "clicks", "Teach", "start"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=jobs, metavar="JOB", help=", ".join(jobs))
    parser.add_argument("--first-start", action="store_true")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    options = parser.parse_args()
    viewer = napari.Viewer(show=False)
    if options.child:
        tool = prepare(viewer, "Segment", 1)
        print(*(warm() if options.child == "patient" else ()), run(tool)[0])
        return
    with tempfile.TemporaryDirectory() as os.environ["NAPARI_GESTALT_RECOVERY"]:
        if tabs := [tab for tab in RUNS if tab in options.jobs]:
            runs(viewer, tabs)
        if "clicks" in options.jobs:
            mending(viewer)
        if "Teach" in options.jobs:
            teaching(viewer)
        viewer.close()
    if "start" in options.jobs:
        start(options.first_start)


if __name__ == "__main__":
    main()
