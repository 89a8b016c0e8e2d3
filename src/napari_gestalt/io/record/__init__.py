"""The record of an output folder: what made each image's outputs, and so what may replace them.

It is a hidden folder with an entry for each image, so that runs can add to it at the same time.
"""

from napari_gestalt.io.record.entry import LABELS, OUTPUTS, SUMMARISED, Entry, Origin, output_path
from napari_gestalt.io.record.folder import Record
from napari_gestalt.io.record.hashes import hash_contents, hash_path, hash_values

__all__ = [
    "LABELS",
    "OUTPUTS",
    "SUMMARISED",
    "Entry",
    "Origin",
    "Record",
    "hash_contents",
    "hash_path",
    "hash_values",
    "output_path",
]
