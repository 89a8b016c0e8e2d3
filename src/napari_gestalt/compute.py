"""How work runs: compiled kernels, threads and progress reports."""

import os
import threading
import weakref
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from operator import call
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from threadpoolctl import ThreadpoolController

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")
R = TypeVar("R")

Progress = Callable[[float, str], None]
"""Called with the share done (0 to 1) and the step's name. It cancels the work by raising."""

WORTH_THREADS = 2**16  # pixels
_limits: list[Any] = []
_lock = threading.Lock()


def silent(done: float, step: str) -> None:
    """Report progress to nobody."""


def within(progress: Progress, start: float, stop: float) -> Progress:
    """The progress of a step that takes the whole job from `start` to `stop`."""
    return lambda done, step: progress(start + done * (stop - start), step)


# Kernels are serial and release the GIL, and threads come from `parallel_map`: numba's own
# `parallel=True` aborts the process when two callers meet on its workqueue layer.
def kernel(function: F) -> F:
    """Compile a function with strict floating-point arithmetic."""
    return _compiled(function, False)


def fast_kernel(function: F) -> F:
    """Compile a function whose sums may be reordered, so that its loops vectorise."""
    return _compiled(function, {"reassoc", "contract", "arcp", "nsz", "afn", "nnan", "ninf"})


def inner_kernel(function: F) -> F:
    """A `kernel` that only other kernels call, and that is inlined into them."""
    return _compiled(function, False, inner=True)


def _compiled(function: F, fastmath: bool | set[str], inner: bool = False) -> F:
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return function
    # numba names its cache files after this, and would not notice a change in a callee's file.
    function.__qualname__ += f"_{_digest()}"
    # Each caller gets its own copy of a fast kernel, with its own order of sums. Unless they are
    # inlined, the copy loaded first serves all, and a seed gives other samples from the cache.
    compiled = numba.njit(  # type: ignore[call-overload]
        function,
        nogil=True,
        error_model="numpy",
        fastmath=fastmath,
        forceinline=inner or bool(fastmath),
        no_cpython_wrapper=inner,
        no_cfunc_wrapper=True,
    )
    with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
        compiled.enable_caching()
    return cast(F, compiled)


def awaits_cache(function: Any) -> bool:
    """Whether a kernel has a folder to be cached in, and is not there yet."""
    folder = function.stats.cache_path if hasattr(function, "stats") else ""
    return bool(folder) and not any(Path(folder).glob(f"*.{function.__qualname__}-*.nbi"))


@cache
def _digest() -> str:
    """A checksum of every file of this package that defines a kernel."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    return f"{zlib.crc32(b''.join(text for text in sources if b'kernel' in text)):08x}"


def thread_count() -> int:
    """The cores that this process may use, or `NUMBA_NUM_THREADS` where it is set."""
    return int(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


def parallel_map(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Apply `function` to each item, keeping the order. Idle threads of a pool help the caller.

    The caller never waits for a helper that has not begun, so calls may be nested.
    """
    waiting = deque(enumerate(items))
    results: list[Any] = [None] * len(waiting)
    errors: dict[int, BaseException] = {}

    def work() -> None:
        while not errors:
            try:
                index, item = waiting.popleft()
            except IndexError:
                return
            try:
                results[index] = function(item)
            except BaseException as error:
                errors[index] = error

    # A cancelled call stays in the queue of a busy pool, where it must not keep the job alive.
    job, count = weakref.proxy(work), min(thread_count(), len(results)) - 1
    with serial_blas():
        helpers = [_pool(os.getpid(), thread_count()).submit(job) for _ in range(count)]
        work()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    if errors:
        raise errors[min(errors)]
    return results


@cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """A forked process has none of its parent's threads, so each has a pool of its own."""
    return ThreadPoolExecutor(threads - 1, "gestalt-pool")


def together(*jobs: Callable[[], Any], size: int) -> list[Any]:
    """The results of independent jobs on `size` pixels, side by side if that repays the threads."""
    return parallel_map(call, jobs) if size >= WORTH_THREADS else [job() for job in jobs]


@cache
def _libraries() -> ThreadpoolController:
    import_module("scipy.linalg")  # Kernels multiply with SciPy's own copy of BLAS.
    return ThreadpoolController()


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS to one thread: our matrices are small, and its idle threads would fight ours."""
    with _lock:
        _limits.append(None if _limits else _libraries().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _lock:
            if first := _limits.pop():
                first.restore_original_limits()
