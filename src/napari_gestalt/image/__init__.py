"""Images with named axes, and the filters that every stage uses."""

from napari_gestalt.image.convert import as_image
from napari_gestalt.image.image import Image

__all__ = ["Image", "as_image"]
