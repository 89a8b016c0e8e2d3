"""How work runs: compiled kernels, threads and progress reports."""

import threading
import zlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from threadpoolctl import ThreadpoolController

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")
R = TypeVar("R")

Progress = Callable[[float, str], None]
"""Called with the share done (0 to 1) and the step's name. It cancels the work by raising."""

POOL = "gestalt-pool"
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
    compiled = numba.njit(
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


@cache
def _digest() -> str:
    """A checksum of every file of this package that defines a kernel."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    return f"{zlib.crc32(b''.join(text for text in sources if b'kernel' in text)):08x}"


def thread_count() -> int:
    """The cores that this process may use, or `NUMBA_NUM_THREADS` where it is set."""
    return int(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


def parallel_map(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Apply `function` to each item on a pool of threads, keeping the order."""
    items = list(items)
    workers = min(thread_count(), len(items))
    with serial_blas():
        if workers < 2 or threading.current_thread().name.startswith(POOL):
            return [function(item) for item in items]
        with ThreadPoolExecutor(workers, POOL) as pool:
            return list(pool.map(function, items))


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
