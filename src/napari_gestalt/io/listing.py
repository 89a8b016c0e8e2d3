"""Which of a folder's entries are images, labels and outline files."""

from pathlib import Path

from napari_gestalt.io import cellpose_names
from napari_gestalt.io.files import normal_stem, suffix_of
from napari_gestalt.io.images import is_image
from napari_gestalt.io.outlines import OUTLINE_FORMATS, OUTLINES_ONLY


def visible_entries(folder: Path) -> list[Path]:
    """What a folder holds, but for hidden files."""
    return sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))


def raw_images(entries: list[Path]) -> list[Path]:
    """The images that Cellpose did not make from others among them."""
    return cellpose_names.without_results(image_files(entries))


def image_files(entries: list[Path]) -> list[Path]:
    """Those that are images or label images."""
    return [entry for entry in entries if is_image(entry)]


def outline_files(entries: list[Path]) -> list[Path]:
    """Those with the suffix of an outline format."""
    return [entry for entry in entries if is_outlines(entry)]


def is_outlines(path: Path) -> bool:
    """Whether a file has the suffix of an outline format."""
    return suffix_of(path) in OUTLINE_FORMATS


def label_files(entries: list[Path]) -> list[Path]:
    """Label images, and the outline files that neither repeat one nor could be notes or tables."""
    results, entries = cellpose_names.pick_labels(entries)
    images = image_files(entries)
    stems = {normal_stem(image) for image in images}
    others = [entry for entry in outline_files(entries) if normal_stem(entry) not in stems]
    certain = [entry for entry in others if suffix_of(entry) in OUTLINES_ONLY]
    return sorted(results + images + certain) or others
