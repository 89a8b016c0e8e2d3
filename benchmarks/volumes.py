"""Objects in 3D: errors, speed, and the memory of a large volume in blocks.

usage: python -m benchmarks volumes errors DATA [--model FILE] [--stardist FOLDER]
       python -m benchmarks volumes speed
       python -m benchmarks volumes large [--side 2048] [--filled 2048] [--workers N]

DATA holds `embryos`, and FOLDER the stardist package's `img3d.tif` and `mask3d.tif`. The large
volume has 200 slices, with nuclei in a corner of the side `--filled` and noise elsewhere. With
`--workers` it runs on a local dask.distributed cluster.
"""

import argparse
import resource
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import zarr
from processes import run_python

import napari_gestalt as ng
from napari_gestalt.contours.regions import best_overlap
from napari_gestalt.surfaces.volumes.scene import solids_of
from napari_gestalt.training.volumes import invent_volume


def mistakes(truth, found):
    """The true objects, and those missed and invented at an intersection over union of 0.5."""
    truth, found = solids_of(truth)[0], solids_of(found)[0]
    hits = np.count_nonzero(best_overlap(truth, found) > 0.5)
    return np.array([truth.shape[0], truth.shape[0] - hits, found.shape[0] - hits])


def read_split(folder):
    paths = sorted((folder / "images").iterdir())
    return [(ng.read_labels(folder / "labels" / path.name), ng.read_image(path)) for path in paths]


def errors(options):
    def row(name, pairs, model):
        counts = sum(mistakes(one.pixels, ng.segment(image, model).labels) for one, image in pairs)
        print(f"| {name} | {counts[0]} | {counts[1:].sum()} | {counts[1]} | {counts[2]} |")

    print("| set and model | objects | errors | missed | invented |\n|---|---|---|---|---|")
    test = read_split(options.data / "embryos" / "test")
    row("embryos, default", test, None)
    train = map(list, zip(*read_split(options.data / "embryos" / "train"), strict=True))
    row("embryos, learned", test, options.model or ng.learn(*train))
    if folder := options.stardist:
        image = ng.read_image(folder / "img3d.tif", axes="ZYX")
        row("stardist's sample, default", [(ng.read_labels(folder / "mask3d.tif"), image)], None)


def paved(diameter, stretch, shape):
    """Mirrored copies of an invented volume."""
    random = np.random.default_rng(0)
    image = invent_volume((32, 128, 128), diameter, stretch, random, crowding=0.3)[0]
    more = [(0, side - own) for side, own in zip(shape, image.shape, strict=True)]
    return np.pad((image * 1000).astype(np.uint16), more, "symmetric")


def speed(options):
    print("| 64 x 512 x 512, nuclei | objects | seconds | CPU seconds |\n|---|---|---|---|")
    for diameter, stretch in options.nuclei or ((40, 2), (30, 2.5), (16, 1)):
        image = ng.as_image(paved(diameter, stretch, (64, 512, 512)), axes="ZYX")
        ng.segment(image)
        start, cpu = time.perf_counter(), time.process_time()
        count = len(ng.segment(image).table["label"])
        times = f"{time.perf_counter() - start:.1f} | {time.process_time() - cpu:.1f}"
        print(f"| {diameter} px across, {diameter / stretch:.0f} slices deep | {count} | {times} |")


def peak_here():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 ** (sys.platform != "darwin")


def large(options):
    side, chunk = options.side, 256
    nuclei = paved(30, 2.5, (200, chunk, chunk))
    noise = np.random.default_rng(0).normal(np.median(nuclei), 30, nuclei.shape).clip(0)
    with TemporaryDirectory() as folder, ExitStack() as stack:
        path, more = Path(folder, "large.zarr"), []
        layout = {"shape": (200, side, side), "chunks": (50, chunk, chunk), "compressors": None}
        store = zarr.create_array(path, dtype=np.uint16, **layout)
        for top, left in np.ndindex(side // chunk, side // chunk):
            box = np.s_[:, top * chunk : (top + 1) * chunk, left * chunk : (left + 1) * chunk]
            store[box] = nuclei if max(top, left) * chunk < options.filled else noise
        if options.workers:
            from distributed import Client

            local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
            client = stack.enter_context(Client(n_workers=options.workers, **local))
            more = ["--scheduler", client.scheduler.address]
        command = "segment", path, "-o", Path(folder, "out"), "--axes", "ZYX", "--zarr", *more
        seconds, peak = run_python("-m", "napari_gestalt", *command)
        peaks = [peak, *(client.run(peak_here).values() if options.workers else ())]
    sizes = " + ".join(f"{one / 1e9:.2f}" for one in peaks)
    print(f"200 x {side:,} x {side:,}: {seconds:.0f} s, with a peak of {sizes} GB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("what", choices=["errors", "speed", "large"])
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--stardist", type=Path)
    parser.add_argument("--nuclei", type=float, nargs=2, action="append", metavar=("PX", "STRETCH"))
    parser.add_argument("--side", type=int, default=2048)
    parser.add_argument("--filled", type=int, default=2048)
    parser.add_argument("--workers", type=int, default=0)
    arguments = parser.parse_args()
    globals()[arguments.what](arguments)
