"""The priors that ship with the package. `scripts/fit_priors.py` refits them."""

import json
from functools import cache
from importlib import resources

from napari_gestalt.errors import InputError
from napari_gestalt.prior.gibbs import Prior

BUILTIN_PRIORS = ("nuclei", "rods", "worms", "generic")


@cache
def builtin_prior(name: str) -> Prior:
    """The shape prior for "nuclei", "rods" or "worms", or a "generic" one of plain figures."""
    if name not in BUILTIN_PRIORS:
        raise InputError(
            f"There is no built-in prior {name!r}. Choose from {', '.join(BUILTIN_PRIORS)}."
        )
    text = (resources.files("napari_gestalt.prior") / "fitted" / f"{name}.json").read_text("utf-8")
    return Prior.from_dict(json.loads(text))
