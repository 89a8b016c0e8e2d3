"""Images, labels, outlines, tables and models in files. Every write is atomic."""

from napari_gestalt.io.images import list_images, read_image, read_labels, write_image
from napari_gestalt.io.model_file import read_model, write_model
from napari_gestalt.io.outlines import OutlineSet, read_outlines, write_outlines
from napari_gestalt.io.tables import write_table

__all__ = [
    "OutlineSet",
    "list_images",
    "read_image",
    "read_labels",
    "read_model",
    "read_outlines",
    "write_image",
    "write_model",
    "write_outlines",
    "write_table",
]
