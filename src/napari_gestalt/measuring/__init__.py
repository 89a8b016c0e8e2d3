"""Measurements of objects: their shapes, their intensities, and how two sets of them relate."""
