"""The accuracy, false positives, power and speed of `compare`.

python -m benchmarks comparison DATA [accuracy] [false-positives] [pixel-grid] [speed]

DATA holds red_cells, osteosarcoma, animals, fish, worms and nuclei, each with train and test.
"""

import argparse
import time
from pathlib import Path
from unittest import mock

import numpy as np
from shape_data import heading, read_split, row

import napari_gestalt as ng
from napari_gestalt.comparison import pixel_grid
from napari_gestalt.contours import Outline, signed_area


def by_file(split: Path) -> dict[str, list[Outline]]:
    """The outlines of each label image."""
    paths = sorted((split / "labels").iterdir())
    return {path.stem: ng.extract_contours(ng.read_labels(path)) for path in paths}


def area(outline: Outline) -> float:
    return signed_area(outline.points)


def classes(data: Path, name: str, split: str) -> dict[str, list[Outline]]:
    """A set's groups. A silhouette is the largest object of its file."""
    if name != "animals, fish, worms":
        return by_file(data / name / split)
    groups = {
        kind: [max(one, key=area) for one in by_file(data / kind / split).values()]
        for kind in ("animals", "fish")
    }
    worms = read_split(data / "worms" / split)
    return groups | {"worms": [one for one in worms if not one.cut and area(one) > 25]}


def accuracy(data: Path) -> None:
    """Learn on train and judge test. Then again, with all outlines redrawn at one area."""
    heading("set", "shapes", "cross-validated", "test", "mean chance", "test, at one size")
    rng = np.random.default_rng(0)

    def judged(train: dict, test: dict) -> tuple[ng.Comparison, float, float]:
        found = ng.compare(train)
        chances = [found.chances(test[name]) for name in found.names]
        right = [np.mean(one.argmax(axis=1) == group) for group, one in enumerate(chances)]
        return found, np.mean(right), np.mean([one.max(axis=1).mean() for one in chances])

    def at_one_size(groups: dict[str, list[Outline]], pixels: float) -> dict:
        scaled = {k: [o.points * np.sqrt(pixels / area(o)) for o in v] for k, v in groups.items()}
        return {name: pixel_grid.redrawn(rings, 1, rng) for name, rings in scaled.items()}

    for name in ("red_cells", "osteosarcoma", "animals, fish, worms"):
        train, test = (classes(data, name, split) for split in ("train", "test"))
        found, right, sure = judged(train, test)
        least = min(np.median([area(one) for one in group]) for group in train.values())
        _, even, _ = judged(at_one_size(train, least), at_one_size(test, least))
        own = f"{found.accuracy:.3f} ± {found.accuracy_error:.3f}"
        row(name, sum(map(len, test.values())), own, f"{right:.3f}", f"{sure:.3f}", f"{even:.3f}")


def false_positives(data: Path, trials: int = 200) -> None:
    """Split one group at random, and count the trials with p < 0.05."""
    heading("group", "split", "shuffled", "p < 0.05", "any law", "mean accuracy")
    rng = np.random.default_rng(0)
    cells = by_file(data / "red_cells" / "train")["other"]
    spread = by_file(data / "osteosarcoma" / "train")["dunn_control"]
    images = by_file(data / "nuclei" / "train").values()
    images = [whole[:20] for one in images if (whole := [o for o in one if not o.cut])][:12]
    for name, items, first, units in (
        ("red cells", cells, len(cells) // 2, "objects"),
        ("osteosarcoma", spread, len(spread) // 2, "objects"),
        ("osteosarcoma", spread, 10, "objects"),
        ("nuclei, by image", images, 6, "images"),
        ("nuclei, by image", images, 6, "objects"),
    ):
        results = []
        for seed in range(trials):
            dealt = [items[i] for i in rng.permutation(len(items))]
            found = ng.compare({"a": dealt[:first], "b": dealt[first:]}, units=units, seed=seed)
            least = found.differences["p_value"].min()
            results.append((found.p_value < 0.05, least < 0.05, found.accuracy))
        differ, law, right = np.mean(results, axis=0)
        split = f"{first} + {len(items) - first}"
        row(name, split, units, f"{differ:.1%}", f"{law:.1%}", f"{right:.3f}")


def grid(data: Path) -> None:
    """Halves of the nuclei, one of them with fewer pixels, and then also stretched by a tenth."""
    heading("pixels", "stretch", "p", "accuracy", "p, unchecked", "accuracy, unchecked")
    images = [ng.read_labels(p).pixels for p in sorted((data / "nuclei/train/labels").iterdir())]
    for step, stretch in ((2, 1), (2, 1.1), (1, 1.1)):
        groups: dict[str, list] = {"a": [], "b": []}
        for labels in images:
            large = [o.label for o in ng.extract_contours(labels) if not o.cut and area(o) > 200]
            for name, ids, by in (("a", large[::2], 1), ("b", large[1::2], step)):
                own = ng.extract_contours(labels[::by, ::by])
                groups[name] += [one.points for one in own if one.label in ids]
        groups["b"] = [_stretched(ring, stretch) for ring in groups["b"]]
        found = ng.compare(groups)
        with mock.patch.object(pixel_grid, "EVIDENT", np.inf):
            fooled = ng.compare(groups)
        figures = (f"{x:.3f}" for one in (found, fooled) for x in (one.p_value, one.accuracy))
        row(f"1/{step}", stretch, *figures)


def _stretched(ring: np.ndarray, by: float) -> np.ndarray:
    """Longer along its own axis, with the same area."""
    axes = np.linalg.eigh(np.cov(ring.T))[1]
    return ring @ axes * (by**-0.5, by**0.5)


def speed(data: Path) -> None:
    """Real nuclei, each slightly sheared so that no two are the same."""
    heading("outlines", "groups", "seconds", "CPU seconds")
    rng = np.random.default_rng(0)
    nuclei = [one.points for one in read_split(data / "nuclei" / "train") if not one.cut]
    ng.compare({"a": nuclei[:20], "b": [ring * 2 for ring in nuclei[20:40]]})
    for count, groups in ((10_000, 2), (10_000, 6), (100_000, 2)):
        picks = rng.integers(len(nuclei), size=(groups, count // groups))
        given = {
            str(k): [nuclei[i] @ rng.normal(np.diag([1, 1 + k / 4]), 0.03) for i in some]
            for k, some in enumerate(picks)
        }
        wall, cpu = time.perf_counter(), time.process_time()
        ng.compare(given)
        times = time.perf_counter() - wall, time.process_time() - cpu
        row(f"{count:,}", groups, *(f"{one:.1f}" for one in times))


PARTS = {
    "accuracy": accuracy,
    "false-positives": false_positives,
    "pixel-grid": grid,
    "speed": speed,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    options = parser.parse_args()
    for part in options.parts or PARTS:
        PARTS[part](options.data)
