"""The sizes and proportions of the examples."""

from collections.abc import Sequence

import numpy as np

from napari_gestalt.contours.regions import depth_inside, holes, window
from napari_gestalt.surfaces.sizes import Elongation, SizeStatistics
from napari_gestalt.training.example import Example

NARROWEST, WIDEST = 9.0, 21.0  # pixels across an object at which the network reads it well
SMALLEST = 29.0  # pixels of diameter below which it pays to enlarge
LONG = 7.0  # lengths per width from which objects are followed along their ridges
PINHOLE = 0.25  # share of an object's area up to which a hole, such as a nucleolus, is filled
COIL = 0.02  # the same for long objects, which may curl around some ground
HOLLOW_SHARE = 0.1  # of examples with larger holes than that, from which holes belong to the shape


def size_statistics(examples: Sequence[Example]) -> tuple[float, SizeStatistics]:
    """The diameter at which to read such objects, and the sizes that candidates may have."""
    rows, examples = [], [example for example in examples if example.objects.shape[0]]
    for example in examples[:: 1 + len(examples) // 200]:
        objects, diameter = example.objects, example.diameter
        for index in range(0, objects.shape[0], 1 + objects.shape[0] * len(examples) // 5000):
            pixels = objects.indices[objects.indptr[index] : objects.indptr[index + 1]]
            height, width = example.valid.shape
            mask = window(pixels, height, width, 1)[0]
            breadth = (2 * depth_inside(mask).max() - 1) / diameter
            rows.append(
                (diameter, len(pixels) / diameter**2, breadth, holes(mask).sum() / len(pixels))
            )
    diameter, area, breadth, hollow = np.array(rows).T
    usual = area > np.median(area) / 3
    length, typical_width = (area / breadth)[usual], float(np.median(breadth[usual]))
    working = max(min(np.median(diameter), WIDEST / typical_width), NARROWEST / typical_width)
    strand = None
    if np.median(length) > LONG * typical_width:
        shortest, longest = np.quantile(length, [0.03, 0.99]) * (0.7, 1.5)
        strand = Elongation(typical_width / 2, float(shortest), float(longest))
    largest = max(1.3 * np.quantile(area, 0.995), 3 * np.median(area))
    # Painted labels have stray holes of their own, so only what many examples have is kept.
    pinhole = PINHOLE if strand is None else COIL
    if np.mean(hollow > COIL) > HOLLOW_SHARE:
        pinhole = min(pinhole, np.quantile(hollow[hollow > COIL], 0.1) / 2)
    return float(np.clip(working, SMALLEST, 100)), SizeStatistics(
        float(largest), strand, float(pinhole), (float(diameter.min()), float(diameter.max()))
    )
