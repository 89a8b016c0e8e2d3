"""The names of the files that Cellpose leaves beside an image, such as a_masks.tif for a.tif."""

import re
from pathlib import Path

from napari_gestalt.io.files import normal_stem, suffix_of
from napari_gestalt.io.images import is_image
from napari_gestalt.io.outlines import OUTLINES_ONLY

LABELS = (
    ("_masks", None),
    ("_cp_masks", None),
    ("_rois", ".zip"),
    ("_cp_outlines", ".txt"),
    ("_seg", ".npy"),
)
"""The endings of its labels and their suffixes (None for an image), the preferred first."""

ENDING = re.compile("_(cp_masks|masks|rois|cp_outlines|outlines|seg|flows|dP|cp_output|img)$")
"""Those, the endings of its pictures of flows and outlines, and that of its training images."""


def base_stem(stem: str) -> str:
    """The stem that an image and all its files share."""
    return ENDING.sub("", stem)


def rank(path: Path) -> int | None:
    """A file's place in `LABELS`, or None if it is not named as Cellpose's labels are."""
    stem = normal_stem(path)
    for place, (ending, suffix) in enumerate(LABELS):
        if stem == base_stem(stem) + ending:
            return place if (path.suffix.lower() == suffix if suffix else is_image(path)) else None
    return None


def pick_labels(entries: list[Path]) -> tuple[list[Path], list[Path]]:
    """One file of Cellpose's labels for each image, and the entries of all other images."""
    ranked = sorted((place, entry) for entry in entries if (place := rank(entry)) is not None)
    best = {base_stem(normal_stem(entry)): entry for _, entry in reversed(ranked)}
    stems = {entry: normal_stem(entry) for entry in entries}
    others = [e for e, stem in stems.items() if stem not in best and base_stem(stem) not in best]
    # Outlines that someone saved under the image's own name go before a pickle.
    drawn = [e for e in entries if suffix_of(e) in OUTLINES_ONLY]
    for entry in drawn:
        if best.get(normal_stem(entry), entry).suffix.lower() == ".npy":
            best[normal_stem(entry)] = entry
    return list(best.values()), others


def without_results(images: list[Path]) -> list[Path]:
    """The images, less the masks and pictures that Cellpose made from others among them."""
    stems = set(map(normal_stem, images))

    def is_result(stem: str) -> bool:
        raw = {base_stem(stem), base_stem(stem) + "_img"}
        return stem not in raw and not raw.isdisjoint(stems)

    return [image for image in images if not is_result(normal_stem(image))]
