"""Teaching over many images and days: a training set that grows, and learning that goes on."""

from napari_gestalt.teaching.confirming import frame_around, whole_first
from napari_gestalt.teaching.teacher import Teacher, Update, warm_up
from napari_gestalt.teaching.training_set import TrainingSet, Unsaved, unsaved_sets

__all__ = [
    "Teacher",
    "TrainingSet",
    "Unsaved",
    "Update",
    "frame_around",
    "unsaved_sets",
    "warm_up",
    "whole_first",
]
