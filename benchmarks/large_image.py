"""Segment a large Zarr image in tiles: speed, peak memory, and agreement with the untiled result.

usage: python -m benchmarks large_image [--side 20000] [--images FOLDER]

The large image is paved with mirrored copies of the first images in FOLDER, or of the sample.
"""

import argparse
import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import zarr
from processes import run_python

import napari_gestalt as ng


def small_images(folder):
    if folder is None:
        return [ng.load_sample("nuclei")[0]]
    images = [ng.read_image(path).pixels for path in sorted(folder.glob("[!.]*"))]
    return [image for image in images if image.shape == images[0].shape][:20]


def paved(images, top, bottom, side):
    """Rows of the large image. Mirroring joins the objects that each copy's border cuts."""
    height, width = images[0].shape
    rows, columns = np.arange(top, bottom)[:, None], np.arange(side)
    which = (rows // (2 * height) * 7 + columns // (2 * width)) % len(images)
    y, x = rows % (2 * height), columns % (2 * width)
    return np.stack(images)[
        which, np.minimum(y, 2 * height - 1 - y), np.minimum(x, 2 * width - 1 - x)
    ]


def matched(a, b):
    """The share of all objects that have a partner with an intersection over union above 0.5."""
    pairs, both = np.unique((a.astype(np.int64) << 32 | b)[(a > 0) & (b > 0)], return_counts=True)
    areas = np.bincount(a.ravel()), np.bincount(b.ravel())
    hits = np.sum(both > (areas[0][pairs >> 32] + areas[1][pairs & 0xFFFFFFFF] - both) / 2)
    return hits / max(np.count_nonzero(area[1:]) for area in areas)


def agreement(images):
    image = paved(images, 0, 2600, 2600)
    whole = ng.segment(image).labels
    print("| tiles on 2,600 x 2,600 | objects | untiled | matching |\n|---|---|---|---|")
    for tile in (None, 512):
        labels = ng.segment_large(image, tile=tile).labels.compute()
        share = matched(whole, labels)
        print(f"| {tile or 'default'} | {labels.max():,} | {whole.max():,} | {share:.2%} |")


def speed(images, side):
    start = time.perf_counter()
    repeats = images * max(1, 20 // len(images))
    for image in repeats:
        ng.segment(image)
    small = sum(image.size for image in repeats) / (time.perf_counter() - start) / 1e6
    with TemporaryDirectory() as folder:
        path = Path(folder, "large.zarr")
        store = zarr.create_array(
            path, shape=(side, side), chunks=(1024, 1024), dtype=images[0].dtype
        )
        for top in range(0, side, 1024):
            store[top : top + 1024] = paved(images, top, min(top + 1024, side), side)
        seconds, peak = run_python("-m", "napari_gestalt", "segment", path, "-o", folder)
    large = side**2 / seconds / 1e6
    print("\n| image | whole command | `segment` on small images | ratio | peak memory |")
    print("|---|---|---|---|---|")
    print(
        f"| {side:,} x {side:,} Zarr, {os.cpu_count()} cores | {seconds:.0f} s, {large:.1f} Mpx/s "
        f"| {small:.1f} Mpx/s | {large / small:.0%} | {peak / 1e9:.2f} GB |"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--side", type=int, default=20_000)
    parser.add_argument("--images", type=Path)
    options = parser.parse_args()
    examples = small_images(options.images)
    agreement(examples)
    speed(examples, options.side)
