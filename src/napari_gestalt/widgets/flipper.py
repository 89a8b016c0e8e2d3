"""Clicks on the canvas that flip an inducer's hypothesis, under the paper's procedure."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from qtpy.QtCore import QTimer

from napari_gestalt.compute import Progress
from napari_gestalt.widgets.base.controls import Remark
from napari_gestalt.widgets.base.found import FoundObjects
from napari_gestalt.widgets.base.gestures import is_click, is_idle
from napari_gestalt.widgets.base.grid import apply
from napari_gestalt.widgets.base.job import Work
from napari_gestalt.widgets.base.tool import POLL_MS, Tool
from napari_gestalt.workflows.figure_result import FigureGround
from napari_gestalt.workflows.paper import PaperFigure

REACH = 12
"""How near a click must be to an inducer, in pixels of the screen."""
LISTED = 8
"""The most organisations that are listed."""


class Flipper:
    """Flips the inducer under a click while a tool's inducers are on view, and lists S."""

    def __init__(self, tool: Tool) -> None:
        self.listing = Remark()
        self._tool = tool
        self._planes: list[PaperFigure] = []
        self._clicked: list[tuple[int, int]] = []
        self._timer = QTimer(tool.native)
        self._timer.timeout.connect(self._flip)
        tool.viewer.mouse_drag_callbacks.append(self._press)
        tool.viewer.dims.events.current_step.connect(self._list)
        tool.on_close.append(self._detach)

    def follow(
        self,
        found: FoundObjects,
        planes: Sequence[FigureGround],
        display: Callable[[Work[list[Any]]], None],
    ) -> None:
        """Take the results that are being shown, and the function that shows others for them."""
        self._found, self._display = found, display
        self._planes = [plane for plane in planes if isinstance(plane, PaperFigure)]
        self._list()

    def _frame(self) -> int | None:
        """The plane on view, if there is a result for it."""
        grid, point = self._found.grid, self._tool.viewer.dims.point
        if len(point) < len(grid.axes):
            return None
        world = np.take(point, np.subtract(grid.axes, len(grid.axes)))
        at = tuple(np.rint(apply(np.linalg.inv(grid.matrix), world)[:-2]).astype(int).tolist())
        return grid.frames.index(at) if at in grid.frames else None

    def _list(self) -> None:
        frame = self._frame() if self._planes else None
        if frame is None:
            self.listing.tell("")
            return
        rows = zip(*self._planes[frame].organisations.values(), strict=True)
        lines = [
            f"{'▸ ' * int(shown)}{entropy:.4f} + {cost:.4f}: {name}"
            for rank, (name, entropy, cost, _, shown) in enumerate(rows)
            if rank < LISTED or shown
        ]
        self.listing.tell("\n".join(["Organisations tried (S + junction cost):", *lines]))

    def _press(self, viewer: Any, event: Any) -> Iterator[None]:
        world, button = event.position, event.button
        clicked = yield from is_click(event)
        if (
            clicked
            and button == 1
            and self._is_listening()
            and (frame := self._frame()) is not None
        ):
            self._aim(frame, np.take(world, viewer.dims.displayed))

    def _is_listening(self) -> bool:
        """Whether the inducers are on view, and a click is not meant for a layer's own tool."""
        if not self._planes:
            return False
        viewer, inducers = (
            self._tool.viewer,
            self._tool.results(self._found.source).layer("inducers"),
        )
        axes, ndim = self._found.grid.axes, viewer.dims.ndim
        facing = list(viewer.dims.displayed) == [axis + ndim - len(axes) for axis in axes[-2:]]
        return inducers is not None and inducers.visible and facing and is_idle(viewer)

    def _aim(self, frame: int, world: Any) -> None:
        plane, grid = self._planes[frame], self._found.grid
        if not len(plane.inducers.points):
            return
        inducer, apart = plane.nearest_inducer(*apply(np.linalg.inv(grid.to_world), world))
        pixel = np.sqrt(abs(np.linalg.det(grid.to_world))) * self._tool.viewer.scene.camera.zoom
        if apart <= max(REACH / pixel, 1):
            self._clicked.append((frame, inducer))
            self._aimed_at = self._found.grid
            self._timer.start(POLL_MS)
            self._flip()

    def _flip(self) -> None:
        """Clicks that come while the tool is busy wait for it, unless it is making a new result."""
        if self._tool.job is not None:
            return
        self._timer.stop()
        clicked, self._clicked, planes = self._clicked, [], list(self._planes)

        def work(progress: Progress) -> list[PaperFigure]:
            for frame, inducer in clicked:
                planes[frame] = planes[frame].flip(inducer, progress=progress)
            return planes

        if self._aimed_at is self._found.grid:
            self._display(work)

    def _detach(self) -> None:
        self._tool.viewer.mouse_drag_callbacks.remove(self._press)
        self._tool.viewer.dims.events.current_step.disconnect(self._list)
