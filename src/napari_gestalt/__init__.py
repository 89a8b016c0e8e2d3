"""Gestalt laws for outlines: shape priors, segmentation and illusory figures.

Each name is imported when it is first used, and none of them loads napari or Qt.
"""

from importlib import import_module
from typing import Any

__version__ = "0.3.0"

_HOMES = {
    "InputError": "errors",
    "Image": "image",
    "as_image": "image",
    "Outline": "contours",
    "extract_contours": "contours",
    "resample": "contours",
    "to_labels": "contours",
    "to_masks": "contours",
    "Prior": "prior",
    "builtin_prior": "prior",
    "learn_prior": "prior",
    "symmetry": "prior",
    "diffuse": "surfaces.diffusion",
    "entropy": "surfaces.entropy",
    "list_images": "io",
    "read_image": "io",
    "read_labels": "io",
    "read_outlines": "io",
    "write_image": "io",
    "write_outlines": "io",
    "write_table": "io",
    "segment_large": "workflows.segment_large",
    "measure": "workflows.measure",
    "filter_objects": "workflows.filters",
    "load_sample": "io.samples",
    "Model": "workflows.model",
    "load": "workflows.model",
    "Segmentation": "workflows.result",
    "learn": "workflows.learn",
    "TrainingSet": "teaching",
    "Teacher": "teaching",
    "unsaved_sets": "teaching",
    "synthesize": "workflows.synthesize",
    "Reading": "surfaces.reading",
    "segment": "workflows.segment",
    "split": "workflows.split",
    "audit": "workflows.audit",
    "compare": "workflows.compare",
    "Comparison": "workflows.compare",
    "complete": "workflows.complete",
    "complete_cut": "workflows.cut",
    "figure_ground": "workflows.figure",
    "Hint": "surfaces.hints",
    "Mender": "workflows.mending",
    "tour": "workflows.tour",
    "rank_images": "workflows.tour",
    "stimulus": "workflows.stimuli",
    "expand_entropy": "surfaces.expansion",
}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
