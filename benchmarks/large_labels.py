"""Audit and measure large Zarr labels in tiles: speed, peak memory, and agreement with one piece.

usage: python -m benchmarks large_labels [--side 20000]

The image and its labels are paved with copies of the sample. A ninth of the objects are spoiled.
"""

import argparse
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import zarr
from processes import run_python
from scipy import ndimage

import napari_gestalt as ng

IMAGE, TRUTH = ng.load_sample("nuclei")
LABELS = np.where(TRUTH % 9, TRUTH, ndimage.minimum_filter(TRUTH, 9)).astype(np.uint32)


def paved(row, across):
    """A row of copies of the image and of its labels, with ids of their own."""
    firsts = (row * across + np.arange(across, dtype=np.uint32)) * LABELS.max()
    return np.tile(IMAGE, across), np.hstack([(LABELS + first) * (LABELS > 0) for first in firsts])


def agreement():
    image, labels = map(np.vstack, zip(*(paved(row, 3) for row in range(3)), strict=True))
    print("| audit of 1,536 x 1,536 | objects | same reason | oddness within 0.05 |")
    print("|---|---|---|---|")
    for name, under in (("with the image", image), ("by shape alone", None)):
        whole, tiled = (ng.audit(labels, image=under, tile=tile) for tile in (None, 400))
        same, near = whole["reason"] == tiled["reason"], abs(whole["oddness"] - tiled["oddness"])
        print(f"| {name} | {len(same):,} | {same.mean():.1%} | {np.mean(near < 0.05):.1%} |")


def speed(side):
    copies = -(-side // len(IMAGE))
    with TemporaryDirectory() as folder:
        image, labels = paths = [Path(folder, name, "a.zarr") for name in ("images", "labels")]
        stores = [
            zarr.create_array(path, shape=(side, side), chunks=(512, 1024), dtype=like.dtype)
            for path, like in zip(paths, (IMAGE, LABELS), strict=True)
        ]
        for row, top in enumerate(range(0, side, len(IMAGE))):
            for store, rows in zip(stores, paved(row, copies), strict=True):
                store[top : top + len(IMAGE)] = rows[: side - top, :side]
        print(f"\n| {side:,} x {side:,} Zarr, {os.cpu_count()} cores | time | peak memory |")
        print("|---|---|---|")
        for command in ("audit", "measure"):
            line = command, labels, "--images", image, "-o", Path(folder, f"{command}.csv")
            seconds, peak = run_python("-m", "napari_gestalt", *line)
            print(f"| `{command} --images` | {seconds:.0f} s | {peak / 1e9:.2f} GB |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--side", type=int, default=20_000)
    options = parser.parse_args()
    agreement()
    speed(options.side)
