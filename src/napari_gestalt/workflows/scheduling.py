"""Running a function on many windows of an image, on this machine or on a dask cluster."""

import uuid
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import accumulate, product
from operator import itemgetter
from typing import Any

import numpy as np

from napari_gestalt.compute import Progress, thread_count
from napari_gestalt.errors import InputError
from napari_gestalt.workflows.mosaic import Box

MOST_WORKERS = 12
"""Each holds about 0.2 GB, so this bounds the memory on any machine. A cluster can use more."""

LOCAL = ("threads", "processes", "synchronous")

Task = tuple[Any, ...]
"""In dask's form: a function, and then its arguments, which may be keys or tasks."""

Runner = Callable[[dict[Any, Any], list[str], Progress], list[Any]]


class Windows:
    """Tasks on the windows of one array, in one graph.

    Slicing a dask array for each would go through all its chunks every time.
    """

    def __init__(self, pixels: Any, stacked: bool, shared: Any, runner: Runner) -> None:
        self._stack = pixels if stacked else pixels[None]
        self._runner = runner
        self._shared = f"shared-{uuid.uuid4().hex}"
        self._graph = {self._shared: shared}
        if not isinstance(pixels, np.ndarray):
            import dask

            (self._stack,) = dask.optimize(
                self._stack.rechunk({3: -1} if self._stack.ndim > 3 else {})
            )
            self._graph |= dict(self._stack.__dask_graph__())
            self._starts = [[0, *accumulate(sizes)] for sizes in self._stack.chunks]

    def read(self, frame: int, box: Box) -> Task:
        """The task that gives a window's pixels."""
        if isinstance(self._stack, np.ndarray):
            return (partial(np.asarray, self._stack[(frame, *box.slices())]),)
        ((plane, frames),) = self._pieces(0, frame, frame + 1)
        rows, columns = self._pieces(1, box.top, box.bottom), self._pieces(2, box.left, box.right)
        colour = (0,) * (self._stack.ndim - 3)
        parts = [
            (itemgetter((frames.start, down, across)), (self._stack.name, plane, i, j, *colour))
            for (i, down), (j, across) in product(rows, columns)
        ]
        return patchwork(parts, len(columns))

    def _pieces(self, axis: int, start: int, stop: int) -> list[tuple[int, slice]]:
        """The chunks that a range meets, and its part of each."""
        starts = self._starts[axis]
        chunks = range(bisect_right(starts, start) - 1, bisect_left(starts, stop))
        return [(i, slice(max(start - starts[i], 0), stop - starts[i])) for i in chunks]

    def run(self, calls: list[tuple[Callable[..., Any], Task]], progress: Progress) -> list[Any]:
        """The result of `function(pixels, shared)` for each function and window."""
        from dask.optimization import cull

        name = uuid.uuid4().hex
        tasks = {f"tile-{name}-{i:06d}": (*call, self._shared) for i, call in enumerate(calls)}
        return self._runner(cull(self._graph | tasks, list(tasks))[0], list(tasks), progress)


def patchwork(parts: list[Task], across: int) -> Task:
    """The task that lays windows side by side, `across` in each row."""
    return (partial(_join, across), parts)


def _join(across: int, parts: list[Any]) -> Any:
    return np.vstack([np.hstack(parts[i : i + across]) for i in range(0, len(parts), across)])


@contextmanager
def runner_for(scheduler: Any) -> Iterator[Runner]:
    """What computes a graph on a local scheduler, a client, or the cluster at an address."""
    if scheduler is None or scheduler in LOCAL:
        yield partial(_run_here, scheduler or "threads")
    elif hasattr(scheduler, "gather"):
        yield partial(_run_on, scheduler)
    else:
        with _connect(scheduler) as client:
            yield partial(_run_on, client)


def check_scheduler(scheduler: Any) -> None:
    """Refuse what is none of the things that `runner_for` takes."""
    address = isinstance(scheduler, str) and ":" in scheduler
    if not (scheduler is None or scheduler in LOCAL or hasattr(scheduler, "gather") or address):
        raise InputError(
            f"The scheduler must be {', '.join(LOCAL)}, a client or an address with a port, "
            f"not {scheduler!r}."
        )


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("A cluster needs dask.distributed: pip install distributed") from error
    try:
        return Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No dask scheduler answers at {address} ({error}).") from error


def _run_here(name: str, graph: dict[Any, Any], keys: list[str], progress: Progress) -> list[Any]:
    from dask.base import named_schedulers

    waiting = set(keys)

    def finished(key: Any, *rest: Any) -> None:
        waiting.discard(key)
        progress(1 - len(waiting) / len(keys), "Working in tiles")

    settings = {"num_workers": min(thread_count(), MOST_WORKERS), "chunksize": 1}
    callbacks = [(None, None, None, finished, None)]
    return list(named_schedulers[name](graph, keys, callbacks=callbacks, **settings))


def _run_on(client: Any, graph: dict[Any, Any], keys: list[str], progress: Progress) -> list[Any]:
    """The scheduler runs again whatever a lost worker held. Results are fetched as they come."""
    from distributed import as_completed

    futures, results = client.get(graph, keys, sync=False), {}
    try:
        for future in as_completed(futures, loop=client.loop):
            results[future.key] = future.result()
            progress(len(results) / len(keys), "Working in tiles")
    finally:
        client.cancel(futures)
    return [results[key] for key in keys]
