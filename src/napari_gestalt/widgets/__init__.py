"""The napari plugin: one module per widget, on the shared parts in `base`."""
