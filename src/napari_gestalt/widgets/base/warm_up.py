"""Loading kernels and compiling the network while the user is still setting a widget up."""

from collections.abc import Callable

from napari_gestalt.compute import Progress
from napari_gestalt.widgets.base.job import Job

Rehearsal = Callable[[Progress], object]
"""A widget's work on a small input of its own."""

rehearsals: dict[Rehearsal, Job[object]] = {}
"""Those that have been started. An error in one is left for the real run to report."""


def warm_up(rehearse: Rehearsal) -> None:
    """Start a rehearsal in the background, unless this process has had it."""
    if rehearse not in rehearsals:
        rehearsals[rehearse] = Job(rehearse)
