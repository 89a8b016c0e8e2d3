"""Set up `.venv` and run every check: python3 scripts/check.py [CHECK...]"""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from environment import PYTHON, install, install_graphics, install_newest, status_of

AT_ONCE = 2  # checks; each uses several cores for some of its time, and up to a few GB
PYTEST = "-m", "pytest", "-q", "-p", "no:cacheprovider", "--durations=5"
SPHINX = "-m", "sphinx", "--quiet", "--fresh-env", "--fail-on-warning"
APART = "tests/cli", "tests/workflows", "tests/widgets"  # the folders with a check of their own
FILE_TESTS = "tests/io", "tests/test_installed.py"


def checks(folder):
    """What gives each check's exit status, in the order in which they start.

    Compiling takes much of the time, so the tests share what numba and JAX compile. The first
    check compiles most of it, beside two that cannot use it. Then come the longest first.
    """
    shared = {
        # numba does not notice when bounds checks are turned on, so the cache must be a new one.
        "NUMBA_CACHE_DIR": str(folder / "numba"),
        "NUMBA_BOUNDSCHECK": "1",
        "JAX_COMPILATION_CACHE_DIR": str(folder / "jax"),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0.2",
        "JAX_COMPILATION_CACHE_MAX_SIZE": str(2**30),  # With a limit, JAX locks the folder.
    }
    screen, display = (), {}
    if sys.platform == "linux":
        screen = "xvfb-run", "--auto-servernum", "--server-args=-screen 0 1600x1000x24"
        display = {"LIBGL_ALWAYS_SOFTWARE": "1", "QT_QPA_PLATFORM": "xcb"}

    def python(*arguments):
        return partial(status_of, PYTHON, *arguments)

    def tests(*arguments):
        return partial(status_of, PYTHON, *PYTEST, *arguments, **shared)

    def on_screen(*arguments):
        return partial(status_of, *screen, PYTHON, *PYTEST, *arguments, **shared, **display)

    return {
        "commands": tests("tests/cli"),
        "newest": partial(newest_status, folder / "newest"),
        "installed": python(*PYTEST, "-m", "installed", "tests/test_installed.py"),
        "workflows": tests("tests/workflows"),
        "widgets": on_screen("tests/widgets"),
        "library": tests("tests", *(f"--ignore={one}" for one in APART)),
        "examples": on_screen("src", "README.md", "docs"),
        "types": python("-m", "mypy"),
        "site": python(*SPHINX, "docs", "site"),
        "platforms": python("scripts/platforms.py"),
        "lint": python("-m", "ruff", "check", "."),
        "format": python("-m", "ruff", "format", "--check", "."),
    }


def newest_status(folder):
    """Run the file and install tests where new releases of Python and the libraries break them."""
    folder.mkdir()
    if not (python := install_newest(folder)):
        return 1
    chosen = "-m", "installed or not installed", *FILE_TESTS
    return status_of(python, *PYTEST, *chosen, NUMBA_CACHE_DIR=str(folder))


def timed(check):
    start = time.monotonic()
    return check(), time.monotonic() - start


def main(names):
    # Compiling all modules beforehand takes minutes. Each is compiled when it is first imported.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with TemporaryDirectory() as folder, ThreadPoolExecutor(AT_ONCE) as pool:
        known = checks(Path(folder))
        if set(names) - set(known):
            sys.exit(f"The checks are: {', '.join(known)}.")
        install("dev")
        install_graphics({"Xvfb": "xvfb", "xauth": "xauth", "git": "git"})
        names = names or list(known)
        results = dict(zip(names, pool.map(timed, map(known.get, names)), strict=True))
    for name, (status, seconds) in results.items():
        print(f"{name:<10} {'FAILED' if status else 'passed'} in {seconds:.0f} s")
    if failed := [name for name, (status, _) in results.items() if status]:
        sys.exit(f"Failed: {', '.join(failed)}.")
    print("Every check passed.")


if __name__ == "__main__":
    main(sys.argv[1:])
