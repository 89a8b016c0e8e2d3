"""Time `measure` against scikit-image's `regionprops_table`, in CPU seconds.

usage: python -m benchmarks measuring
"""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
from skimage.measure import regionprops_table
from skimage.segmentation import expand_labels

import napari_gestalt as ng

INTENSITIES = ["label", *(f"intensity_{name}" for name in ("mean", "median", "min", "max", "std"))]
SHAPES = ["area", "centroid", "axis_major_length", "axis_minor_length"]


def seconds(function: Callable[[], object], repeats: int) -> float:
    """The least CPU time of some calls."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        function()
        times.append(time.process_time() - start)
    return min(times)


def cases() -> dict[str, np.ndarray]:
    """Real nuclei, once and sixteen times over, and balls in a volume."""
    nuclei = ng.load_sample("nuclei")[1]
    tiled = {
        n: np.block(
            [[(nuclei + (n * i + j) * 200) * (nuclei > 0) for j in range(n)] for i in range(n)]
        )
        for n in (1, 4)
    }
    points = np.zeros((32, 256, 256), np.uint32)
    points.flat[np.random.default_rng(0).choice(points.size, 300, replace=False)] = range(1, 301)
    return {"512 x 512": tiled[1], "2,048 x 2,048": tiled[4], "volume": expand_labels(points, 7)}


def main() -> None:
    """Print how many times as fast `measure` is, though it always gives all its columns."""
    for name, labels in cases().items():
        image = np.random.default_rng(0).poisson(300, (*labels.shape, 2)).astype(np.uint16)
        ours = seconds(partial(ng.measure, labels, (1,) * labels.ndim, image=image), 5)
        same = INTENSITIES + SHAPES + ["solidity"] + ["perimeter"] * (labels.ndim == 2)
        ratios = [
            seconds(partial(regionprops_table, labels, image, asked), 1) / ours
            for asked in (INTENSITIES, same)
        ]
        print(
            f"{name}, {len(np.unique(labels)) - 1:,} objects, 2 channels: {ours:.3f} s; "
            f"{ratios[0]:.1f} times as fast as intensities alone, {ratios[1]:.1f} as with shapes"
        )


if __name__ == "__main__":
    main()
