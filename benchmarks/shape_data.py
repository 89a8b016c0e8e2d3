"""What the benchmarks of the shape prior share: reading outlines, and printing tables."""

from pathlib import Path

from napari_gestalt.contours import Outline, extract_contours
from napari_gestalt.io import read_labels


def read_split(split: Path, step: int = 1) -> list[Outline]:
    """The outlines of a split, whole where objects overlap, at every `step`th pixel."""
    folder = split / "masks" if (split / "masks").exists() else split / "labels"
    stacks = [read_labels(path).pixels for path in sorted(folder.iterdir())]
    planes = [plane for stack in stacks for plane in stack.reshape(-1, *stack.shape[-2:])]
    return [outline for plane in planes for outline in extract_contours(plane[::step, ::step])]


def heading(*columns: str) -> None:
    """Start a Markdown table."""
    print()
    row(*columns)
    print("|" + "---|" * len(columns))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
