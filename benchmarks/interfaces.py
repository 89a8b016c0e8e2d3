"""Time every feature as a function and as a command, from a tiny input to ten times the usual.

usage: python -m benchmarks interfaces [FEATURE...]

Times are CPU seconds over all threads, so they can be taken on a busy machine. The usual input is
the 512 x 512 sample (125 nuclei), the sample well or z-stack, one Kanizsa square, 100 samples,
10 invented images or 10 open outlines. Commands include start-up and files. `learn` takes minutes.
"""

import json
import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from types import SimpleNamespace

import numpy as np
import shapely
from processes import run_python

import napari_gestalt as ng
from napari_gestalt.io.samples import sample_folder
from napari_gestalt.workflows.stimuli import kanizsa

SIZES = 0.1, 1, 10
REPEAT_UNDER = 1.5  # seconds in all, up to which a function runs again, three times at most


def report(x):
    ng.compare({"a": x.labels, "b": x.stretched}).write_page(x.folder / "page.html")


def click(x):
    mender = ng.Mender(x.image, None, "nuclei", reading=x.reading)
    mender.add(x.points[0])


def keep_examples(x):
    ng.TrainingSet(mkdtemp(dir=x.folder)).confirm(x.image, x.labels)


def first_update(x):
    examples = ng.TrainingSet(mkdtemp(dir=x.folder))
    examples.put(x.image, x.labels)
    next(ng.Teacher(examples, "nuclei").run())


FEATURES = {
    "segment": (lambda x: ng.segment(x.image), "segment image.tif -o a"),
    "overlaps": (lambda x: ng.segment(x.image, overlaps=True), "segment image.tif --overlaps -o b"),
    "seeds": (
        lambda x: ng.segment(x.well, seeds=x.seeds),
        "segment well.tif --seeds seeds.tif -o c",
    ),
    "volume": (lambda x: ng.segment(x.volume), "segment volume.tif -o d"),
    "tiles": (
        lambda x: ng.segment_large(x.image, tile=512).table,
        "segment image.tif --tile 512 -o e",
    ),
    "hints": (lambda x: ng.segment(x.image, hints=[(*point, True) for point in x.points]), None),
    "click": (click, None),
    "tour": (lambda x: ng.tour(x.image, x.labels), None),
    "split": (lambda x: ng.split(x.mask), "split mask.tif -o f"),
    "split-overlaps": (lambda x: ng.split(x.mask, overlaps=True), "split mask.tif --overlaps -o g"),
    "audit": (
        lambda x: ng.audit(x.labels, None, x.image),
        "audit labels.tif --images image.tif -o h.csv",
    ),
    "measure": (
        lambda x: ng.measure(x.labels, image=x.image),
        "measure labels.tif --images image.tif -o i.csv",
    ),
    "contours": (lambda x: ng.extract_contours(x.labels), "contours labels.tif -o j.geojson"),
    "faults": (
        lambda x: ng.builtin_prior("nuclei").faults(ng.extract_contours(x.labels)),
        "contours labels.tif --faults --measure k.csv",
    ),
    "complete-cut": (
        lambda x: ng.complete_cut(x.labels),
        "contours labels.tif --complete-cut -o l.geojson",
    ),
    "complete": (
        lambda x: [ng.complete(arc) for arc in x.arcs],
        "complete arcs.geojson -o m.geojson",
    ),
    "compare": (report, "compare labels.tif stretched.tif -o n"),
    "sample": (
        lambda x: ng.load("nuclei").sample(10 * x.count),
        "sample nuclei -n {count}0 -o o.geojson",
    ),
    "synthesize": (lambda x: ng.synthesize("nuclei", x.count), "synthesize nuclei -n {count} -o p"),
    "figure": (lambda x: ng.figure_ground(x.drawing), "figure drawing.tif -o q"),
    "figure-paper": (
        lambda x: ng.figure_ground(x.drawing, method="paper"),
        "figure drawing.tif --method paper -o r",
    ),
    "keep-examples": (keep_examples, None),
    "first-update": (first_update, None),
    "learn": (
        lambda x: ng.learn(x.labels, x.image),
        "learn labels.tif --images image.tif -o s.json",
    ),
}
"""Each feature's call, and its command if it has one."""


def sized(pixels, size, axis=-1):
    """Copies side by side along the columns, which are at `axis`; or a part from the middle."""
    if size >= 1:
        return np.concatenate([pixels] * size, axis)
    for each in (axis - 1, axis):
        full = pixels.shape[each]
        side = round(full * size**0.5)
        pixels = pixels.take(np.arange(side) + (full - side) // 2, each)
    return pixels


def sized_labels(labels, size):
    """The same, with further ids for each copy."""
    if size < 1:
        return sized(labels, size)
    return np.hstack([(labels + 1000 * copy) * (labels > 0) for copy in range(size)])


def inputs(folder, size):
    """The inputs at one size, as arrays and as files."""
    image, truth = ng.load_sample("nuclei")
    well = ng.read_image(sample_folder() / "plate" / "treated.ome.tif")
    volume = ng.read_image(sample_folder() / "volumes" / "spheroid.tif")
    labels, count = sized_labels(truth, size), round(10 * size)
    well = replace(well, pixels=sized(well.pixels, size, -2))
    pictures = {
        "image": sized(image, size),
        "labels": labels,
        "mask": labels > 0,
        "stretched": labels[(np.arange(len(labels) * 1.3) / 1.3).astype(int)],
        "well": well,
        "seeds": ng.segment(well, channel=0).labels,
        "volume": replace(volume, pixels=sized(volume.pixels, size)),
        "drawing": np.tile(kanizsa(size=round(512 * min(size, 1) ** 0.5)).image, max(size, 1)),
    }
    for name, picture in pictures.items():
        ng.write_image(folder / f"{name}.tif", picture)
    whole = [outline.points for outline in ng.extract_contours(labels) if not outline.cut][:count]
    arcs = [ng.resample(ring, 60)[:42] for ring in whole]
    lines = [shapely.LineString(arc[:, ::-1]).__geo_interface__ for arc in arcs]
    (folder / "arcs.geojson").write_text(json.dumps(lines))
    points, reading = [ring.mean(axis=0) for ring in whole], ng.segment(image).reading
    return SimpleNamespace(
        folder=folder, arcs=arcs, points=points, reading=reading, count=count, **pictures
    )


def seconds(function, *arguments):
    """The best of three runs, or of fewer if they are slow."""
    times = []
    while len(times) < 3 and sum(times) < REPEAT_UNDER:
        start = time.process_time()
        function(*arguments)
        times.append(time.process_time() - start)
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
        taken, peak = min(run_python(*arguments, cpu=True) for _ in range(3))
        row(name, shown(taken), f"{peak / 1e6:.0f} MB")


def features(names, tiny, usual, large):
    if not names:
        return
    print(
        "\n| feature | function: tiny | usual | ten times | command: tiny | ten times | its peak |"
    )
    print("|---" * 7 + "|")
    for name in names:
        function, line = FEATURES[name]
        if name != "learn":  # to compile; its kernels are those of the others
            function(tiny)
        cells = [shown(seconds(function, given)) for given in (tiny, usual, large)]
        if line is None:
            row(name, *cells, "", "", "")
            continue
        for given in (tiny, large):
            words = "-m", "napari_gestalt", *line.format(count=given.count).split(), "--quiet"
            taken, peak = run_python(*words, folder=given.folder, cpu=True)
            cells.append(shown(taken))
        row(name, *cells, f"{peak / 1e6:.0f} MB")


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
    asked = sys.argv[1:] or ["start-up", *FEATURES, "files"]
    if set(asked) - {"start-up", *FEATURES, "files"}:
        sys.exit(f"Choose from: start-up, {', '.join(FEATURES)}, files.")
    with TemporaryDirectory() as scratch:
        made = [inputs(Path(scratch, str(size)), size) for size in SIZES]
        if "start-up" in asked:
            start_up()
        features([name for name in asked if name in FEATURES], *made)
        if "files" in asked:
            files(*made[1:])
