"""How the widgets feel: time to a result, the longest freeze, Cancel, and starting up.

    xvfb-run -a python -m benchmarks widgets [--first-start] [WIDGET...]

The canvas is hidden, so that the figures are the plugin's and napari's, not the graphics card's.
`--first-start` also times each widget with an empty numba cache, which takes some minutes.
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

WIDGETS = {
    "contours": "Trace outlines",
    "learn": "Learn from examples",
    "sample": "Sample shapes",
    "segment": "Segment objects",
    "split": "Split clumps",
    "audit": "Audit labels",
    "figure": "Illusory figures",
    "complete": "Complete outlines",
}
SIZES = {"tiny": 0.1, "usual": 1, "10 x": 10}


def resized(array: np.ndarray, size: float) -> np.ndarray:
    """A corner of a 512 x 512 array, or copies of it, with `size` times the pixels."""
    side = round(512 * size**0.5)
    return np.tile(array, (4, 4))[:side, :side]


def prepare(viewer: napari.Viewer, name: str, size: float) -> Any:
    """Open a widget on an input `size` times the usual."""
    from skimage.measure import label

    from napari_gestalt.io.samples import load_sample
    from napari_gestalt.widgets.base.shelf import shelf
    from napari_gestalt.workflows.stimuli import kanizsa

    viewer.layers.clear()
    shelf.clear()
    image, labels = (resized(array, size) for array in load_sample())
    if name == "figure":
        viewer.add_image(kanizsa(size=len(image)).image)
    elif name == "complete":
        turn = np.linspace(0, 4.4, 40)
        arc = np.column_stack([10 * np.sin(turn), 14 * np.cos(turn)])
        viewer.add_shapes([arc + 40 * i for i in range(round(10 * size))], shape_type="path")
    elif name != "sample":
        viewer.add_image(image)
        viewer.add_labels(label(labels > 0 if name == "split" else labels).astype(np.uint16))
    _, widget = viewer.window.add_plugin_dock_widget("napari-gestalt", WIDGETS[name])
    if name == "sample":
        widget.number.value = round(100 * size)
    if name == "learn":
        widget.then_preview.value = False
        widget.pursuit.value = False
    return widget


def wait(until: Callable[[], bool]) -> list[float]:
    """Run Qt's event loop, and return the times at which it was free to answer."""
    loop, timer, beats = QEventLoop(), QTimer(), [time.perf_counter()]

    def beat() -> None:
        beats.append(time.perf_counter())
        if until():
            loop.quit()

    timer.timeout.connect(beat)
    timer.start(5)
    loop.exec()
    return beats


def run(widget: Any) -> tuple[float, float, float]:
    """Seconds from the click to the result, of the longest freeze, and of adding the layers."""
    start = time.perf_counter()
    widget.run()
    done = []

    def finished() -> bool:
        done.append(widget.job is None or not widget.cancel_button.enabled)
        return widget.job is None

    gaps = np.diff([start, *wait(finished)[1:]])
    computing, adding = gaps[~np.array(done)], gaps[done]
    if widget.status.native.styleSheet():
        raise RuntimeError(widget.status.value)
    return computing.sum() + adding.sum(), computing.max(initial=0), adding.sum()


def cancel(widget: Any, after: float) -> tuple[float, float]:
    """Seconds from Cancel until the widget is free, and until its thread has stopped."""
    widget.run()
    job, due = widget.job, time.perf_counter() + after
    wait(lambda: time.perf_counter() > due)
    start = time.perf_counter()
    widget.cancel_button.native.click()
    wait(lambda: widget.run_button.enabled)
    free = time.perf_counter() - start
    return free, wait(lambda: not job.thread.is_alive())[-1] - start


def extra_at_start(name: str, **environment: str) -> float:
    """How much longer a new process's first run takes than its second."""
    command = [sys.executable, __file__, "--child", name]
    done = subprocess.run(
        command, env=os.environ | environment, check=True, stdout=subprocess.PIPE, text=True
    )
    return float(done.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(WIDGETS), metavar="WIDGET")
    parser.add_argument("--first-start", action="store_true")
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    viewer = napari.Viewer(show=False)
    if options.child:
        widget = prepare(viewer, options.names[0], SIZES["tiny"])
        print(run(widget)[0] - run(widget)[0])
        return

    print(
        "| widget | tiny | usual | 10 x | longest freeze | adding layers, 10 x | Cancel |", end=""
    )
    print(" thread stops | later starts |" + " first start |" * options.first_start)
    print("|---" * (9 + options.first_start) + "|")
    for name in options.names:
        if name != "learn":  # Loading its kernels is lost in the time that learning takes.
            run(prepare(viewer, name, SIZES["tiny"]))
        runs = [run(widget := prepare(viewer, name, size)) for size in SIZES.values()]
        totals, freezes, adding = zip(*runs, strict=True)
        row = [
            *totals,
            max(freezes),
            adding[-1],
            *cancel(widget, min(totals[-1] - adding[-1], 9) / 3),
        ]
        viewer.window.remove_dock_widget("all")
        cells = [f"{seconds:.2f} s" for seconds in row] + [f"{extra_at_start(name):+.1f} s"]
        if options.first_start:
            with tempfile.TemporaryDirectory() as cache:
                cells.append(f"{extra_at_start(name, NUMBA_CACHE_DIR=cache):+.0f} s")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    viewer.close()


if __name__ == "__main__":
    main()
