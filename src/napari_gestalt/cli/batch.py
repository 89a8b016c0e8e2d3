"""Work over many files: in parallel, with a progress bar, and past the files that are bad."""

import sys
import threading
import traceback
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from tqdm import tqdm

from napari_gestalt.compute import Progress, thread_count
from napari_gestalt.errors import InputError

T = TypeVar("T")
R = TypeVar("R")

BAR = "{percentage:3.0f}%|{bar:24}| {elapsed}<{remaining} {desc}"


class Batch:
    """One run of a command. Everything that it says goes to standard error."""

    def __init__(self, options: Namespace) -> None:
        self.options = options
        self.failures = 0
        self.input_paths: set[Path] = set()
        self._lock = threading.Lock()

    def note(self, text: str) -> None:
        """Tell the user something that is not an error."""
        if not self.options.quiet:
            _say(text)

    def warn(self, text: str) -> None:
        """Tell the user, even under --quiet, that a result may not be what they expect."""
        _say(f"warning: {text}")

    @contextmanager
    def guarded(self, about: object = "") -> Iterator[None]:
        """Report an error in one line that names `about`, and go on after the block."""
        try:
            yield
        except CancelledError:
            raise
        except Exception as error:
            cause = _cause(error)
            with self._lock:
                self.failures += 1
            _say(f"error: {cause}" if str(about) in cause else f"error: {about}: {cause}")
            if self.options.debug:
                _say(traceback.format_exc())

    @contextmanager
    def bar(self) -> Iterator[Progress]:
        """A progress bar, where standard error is a terminal."""
        hidden = self.options.quiet or None
        with tqdm(total=1, bar_format=BAR, leave=False, disable=hidden, miniters=0) as bar:

            def progress(done: float, step: str) -> None:
                with self._lock:
                    bar.set_description_str(step, refresh=False)
                    bar.update(min(done, 1) - bar.n if not bar.disable else 0)

            yield progress

    def map(self, work: Callable[[T, Progress], R], items: Sequence[T]) -> list[R]:
        """The results for the items that went well, in order. `str(item)` names a bad one."""
        shares, total, stopped = [0.0] * len(items), 0.0, threading.Event()

        def run(index: int) -> list[R]:
            def progress(done: float, step: str) -> None:
                nonlocal total
                if stopped.is_set():
                    raise CancelledError
                with self._lock:
                    total, shares[index] = total + done - shares[index], done
                show(total / len(items), f"file {index + 1} of {len(items)}: {step}")

            results = []
            with self.guarded(items[index]):
                progress(0, "Reading")
                results.append(work(items[index], progress))
            progress(1, "Done")
            return results

        with self.bar() as show, ThreadPoolExecutor(self.options.jobs or thread_count()) as pool:
            try:
                return [
                    result for results in pool.map(run, range(len(items))) for result in results
                ]
            finally:
                stopped.set()


def _cause(error: Exception) -> str:
    if isinstance(error, InputError | OSError):
        return str(error)
    if isinstance(error, MemoryError):
        return "there is not enough memory. Try --jobs 1, or smaller images."
    return f"unexpected {type(error).__name__} ({error}). This is a bug; --debug shows where."


def _say(text: str) -> None:
    """Print above the bar. Control characters in a file's name must not reach the terminal."""
    shown = "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)
    tqdm.write(shown, file=sys.stderr)
