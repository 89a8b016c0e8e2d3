"""Time `extract_contours` against a regionprops and find_contours loop, and measure its error.

usage: python -m benchmarks contours
"""

import time

import numpy as np
from skimage import draw, measure

import napari_gestalt as ng
from napari_gestalt.contours import perimeter, signed_area


def ellipses(side, count):
    rng = np.random.default_rng(0)
    labels = np.zeros((side, side), np.int32)
    across = int(np.ceil(count**0.5))
    for index in range(count):
        centre = (np.array(divmod(index, across)) + rng.uniform(0.4, 0.6, 2)) * side / across
        radii = rng.uniform(7, 14, 2)
        labels[draw.ellipse(*centre, *radii, labels.shape, rng.uniform(0, np.pi))] = index + 1
    return labels


def loop(labels):
    return [
        [ring + region.bbox[:2] - 1 for ring in measure.find_contours(np.pad(region.image, 1), 0.5)]
        for region in measure.regionprops(labels)
    ]


def best_time(function, *arguments):
    times = []
    for _ in range(3):
        start = time.perf_counter()
        function(*arguments)
        times.append(time.perf_counter() - start)
    return min(times)


def speed():
    print("| image | labels | scikit-image loop | `extract_contours` | ratio | `to_labels` |")
    print("|---|---|---|---|---|---|")
    for side, count in ((1295, 2_000), (4096, 20_000)):
        labels = ellipses(side, count)
        outlines = ng.extract_contours(labels)
        assert np.array_equal(ng.to_labels(outlines, labels.shape), labels)
        peer, ours = best_time(loop, labels), best_time(ng.extract_contours, labels)
        back = best_time(ng.to_labels, outlines, labels.shape)
        print(
            f"| {side:,} x {side:,} | {count:,} | {peer:.2f} s | {ours:.3f} s "
            f"| {peer / ours:.0f} | {back:.3f} s |"
        )


def accuracy():
    print("\n| disc radius | method | distance from the circle (RMS) | perimeter | area |")
    print("|---|---|---|---|---|")
    for radius in (4, 12, 50):
        errors = {"find_contours": [], "extract_contours": []}
        for centre in np.random.default_rng(0).uniform(60, 61, (50, 2)):
            mask = np.hypot(*(np.indices((122, 122)) - centre[:, None, None])) < radius
            rings = measure.find_contours(mask, 0.5)[0], ng.extract_contours(mask)[0].points
            for rows, ring in zip(errors.values(), rings, strict=True):
                off = np.sqrt(np.mean((np.hypot(*(ring - centre).T) - radius) ** 2))
                length, area = perimeter(ring) / (2 * radius), abs(signed_area(ring)) / radius**2
                rows.append((off, length / np.pi - 1, area / np.pi - 1))
        for name, rows in errors.items():
            off, length, area = np.mean(rows, axis=0)
            print(f"| {radius} px | `{name}` | {off:.3f} px | {length:+.1%} | {area:+.1%} |")


if __name__ == "__main__":
    speed()
    accuracy()
