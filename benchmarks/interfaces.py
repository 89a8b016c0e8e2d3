"""Time each feature as a function and as a command, from a tiny input to ten times the usual.

usage: python -m benchmarks interfaces [FEATURE...]

The usual input is the 512 x 512 sample (125 nuclei), 100 samples, one Kanizsa square or one open
outline. Commands include start-up and files. Run scripts/demo.py first, to compile `learn`.
"""

import json
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np
import shapely
from processes import run_python

import napari_gestalt as ng
from napari_gestalt.contours import resample
from napari_gestalt.workflows.stimuli import kanizsa

FEATURES = {
    "contours": (lambda x: ng.extract_contours(x.labels), "labels.tif -o o.geojson"),
    "sample": (lambda x: ng.load("nuclei").sample(x.count), "nuclei -n {count} -o s.geojson"),
    "segment": (lambda x: ng.segment(x.image), "image.tif -o segmented"),
    "split": (lambda x: ng.split(x.labels > 0), "mask.tif -o split"),
    "audit": (
        lambda x: ng.audit(x.labels, None, x.image),
        "labels.tif --images image.tif -o o.csv",
    ),
    "synthesize": (
        lambda x: ng.synthesize("nuclei", x.count // 10 or 1),
        "nuclei -n {tenth} -o made",
    ),
    "figure": (lambda x: ng.figure_ground(x.drawing), "drawing.tif -o figure"),
    "complete": (lambda x: [ng.complete(arc) for arc in x.arcs], "arcs.geojson -o c.geojson"),
    "learn": (lambda x: ng.learn(x.labels, x.image), "labels.tif --images image.tif -o o.json"),
}


def inputs(folder, copies):
    """The inputs at one size, as arrays and as files. With no copies they are tiny."""
    image, labels = ng.load_sample("nuclei")
    whole = [outline for outline in ng.extract_contours(labels) if not outline.cut]
    arcs = [resample(outline.points, 60)[:42] for outline in whole[: max(1, copies)]]
    drawing = kanizsa(size=512 if copies else 128).image
    if copies:
        labels = np.hstack([(labels + 1000 * i) * (labels > 0) for i in range(copies)])
        image, drawing = np.tile(image, copies), np.tile(drawing, copies)
    else:
        image, labels = image[:128, :128], labels[:128, :128]
    arrays = {"image": image, "labels": labels, "mask": labels > 0, "drawing": drawing}
    for name, array in arrays.items():
        ng.write_image(folder / f"{name}.tif", array)
    lines = [shapely.LineString(arc[:, ::-1]).__geo_interface__ for arc in arcs]
    (folder / "arcs.geojson").write_text(json.dumps(lines))
    return SimpleNamespace(folder=folder, arcs=arcs, count=max(1, 100 * copies), **arrays)


def seconds(function, *arguments):
    """The best of three runs, or of fewer if they are slow."""
    times = []
    while len(times) < 3 and sum(times) < 4:
        start = time.perf_counter()
        function(*arguments)
        times.append(time.perf_counter() - start)
    return min(times)


def shown(value):
    return f"{value * 1000:.3g} ms" if value < 0.9995 else f"{value:.1f} s"


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def start_up():
    print("| start-up | time | peak memory |\n|---|---|---|")
    for name, arguments in {
        "`import napari_gestalt`": ("-c", "import napari_gestalt"),
        "`napari-gestalt --help`": ("-m", "napari_gestalt", "--help"),
        "`from napari_gestalt import segment`": ("-c", "from napari_gestalt import segment"),
    }.items():
        taken, peak = min(run_python(*arguments) for _ in range(3))
        row(name, shown(taken), f"{peak / 1e6:.0f} MB")


def features(names, tiny, usual, large):
    print(
        "\n| feature | function: tiny | usual | ten times | command: tiny | ten times | its peak |"
    )
    print("|---" * 7 + "|")
    for name in names:
        function, line = FEATURES[name]
        if name != "learn":  # It is slow, and the others have loaded most of its kernels.
            function(tiny)
        times = [seconds(function, given) for given in (tiny, usual, large)]
        for given in (tiny, large):
            words = line.format(count=given.count, tenth=given.count // 10 or 1).split()
            taken, peak = run_python(
                "-m", "napari_gestalt", name, *words, "--quiet", folder=given.folder
            )
            times.append(taken)
        row(f"`{name}`", *map(shown, times), f"{peak / 1e6:.0f} MB")


def files(*sizes):
    print("\n| file | write: usual | ten times | read: usual | ten times |\n" + "|---" * 5 + "|")
    for suffix in ("tif", "png", "zarr", "geojson", "zip", "csv", "txt"):
        is_image = suffix in ("tif", "png", "zarr")
        write, read = (
            (ng.write_image, ng.read_labels) if is_image else (ng.write_outlines, ng.read_outlines)
        )
        paths = [given.folder / f"timed.{suffix}" for given in sizes]
        values = [
            given.labels if is_image else ng.extract_contours(given.labels) for given in sizes
        ]
        times = [seconds(write, path, value) for path, value in zip(paths, values, strict=True)]
        row(f"`.{suffix}`", *map(shown, times + [seconds(read, path) for path in paths]))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        made = [inputs(Path(scratch, str(copies)), copies) for copies in (0, 1, 10)]
        start_up()
        features(sys.argv[1:] or FEATURES, *made)
        files(*made[1:])
