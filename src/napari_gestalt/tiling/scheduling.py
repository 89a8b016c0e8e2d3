"""Computing delayed calls on this machine or on a dask cluster, with progress."""

from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from multiprocessing import get_context
from typing import Any

import dask
from dask.delayed import Delayed

from napari_gestalt.compute import Progress, thread_count
from napari_gestalt.errors import InputError

MOST_WORKERS = 12
"""Each holds about 0.2 GB, so this bounds the memory on any machine. A cluster can use more."""

BATCH = 128
"""Calls in one graph. In a graph of a whole slide, dask's order of work holds three quarters of the
chunks in memory at once, and the time to build it grows faster than the number of tiles."""

LOCAL = ("threads", "processes", "synchronous")

Runner = Callable[[list[Delayed], Progress], list[Any]]


@contextmanager
def runner_for(scheduler: Any, most_workers: int = MOST_WORKERS) -> Iterator[Runner]:
    """What computes delayed calls on a local scheduler, a client, or the cluster at an address."""
    workers = min(thread_count(), most_workers)
    if scheduler == "processes":
        with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
            yield partial(_run_here, scheduler=scheduler, pool=pool, chunksize=1)
    elif scheduler is None or scheduler in LOCAL:
        yield partial(_run_here, scheduler=scheduler or "threads", num_workers=workers, chunksize=1)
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


def _run_here(tasks: list[Delayed], progress: Progress, **settings: Any) -> list[Any]:
    waiting = {task.key for task in tasks}

    def finished(key: Any, *rest: Any) -> None:
        waiting.discard(key)
        progress(1 - len(waiting) / len(tasks), "Working in tiles")

    settings["callbacks"] = [(None, None, None, finished, None)]
    batches = (tasks[start : start + BATCH] for start in range(0, len(tasks), BATCH))
    return [result for batch in batches for result in dask.compute(*batch, **settings)]


def _run_on(client: Any, tasks: list[Delayed], progress: Progress) -> list[Any]:
    """The scheduler runs again whatever a lost worker held. Results are fetched as they come."""
    from distributed import as_completed

    futures, results = [], {}
    try:
        for start in range(0, len(tasks), BATCH):
            futures += client.compute(tasks[start : start + BATCH], priority=-start)
        for future in as_completed(futures, loop=client.loop):
            results[future.key] = future.result()
            progress(len(results) / len(tasks), "Working in tiles")
    finally:
        client.cancel(futures)
    return [results[future.key] for future in futures]
