"""Set up `.venv` and run every check: python3 scripts/check.py"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from environment import PYTHON, install, install_graphics, install_newest, status_of

PYTEST = "-m", "pytest", "-q", "-p", "no:cacheprovider"
SPHINX = "-m", "sphinx", "--quiet", "--fresh-env", "--fail-on-warning"
KERNEL_TESTS = "tests", "--ignore=tests/widgets"
VIEWER_TESTS = "tests/widgets", "src", "README.md", "docs"
FILE_TESTS = "tests/io", "tests/test_installed.py"


def kernel_statuses(folder):
    """Test the library and the commands, with bounds checks in the kernels."""
    # numba does not notice when bounds checks are turned on, so each run has a cache of its own.
    bounds = {"NUMBA_CACHE_DIR": str(folder / "checked"), "NUMBA_BOUNDSCHECK": "1"}
    return {"tests": status_of(PYTHON, *PYTEST, *KERNEL_TESTS, **bounds)}


def other_statuses(folder):
    """Check the code, the widgets, the docs' examples and the installed package."""
    screen, variables = (), {"NUMBA_CACHE_DIR": str(folder / "plain")}
    if sys.platform == "linux":
        screen = "xvfb-run", "--auto-servernum", "--server-args=-screen 0 1600x1000x24"
        variables |= {"LIBGL_ALWAYS_SOFTWARE": "1", "QT_QPA_PLATFORM": "xcb"}
    return {
        "lint": status_of(PYTHON, "-m", "ruff", "check", "."),
        "format": status_of(PYTHON, "-m", "ruff", "format", "--check", "."),
        "types": status_of(PYTHON, "-m", "mypy"),
        "site": status_of(PYTHON, *SPHINX, "docs", "site"),
        "widgets and examples": status_of(*screen, PYTHON, *PYTEST, *VIEWER_TESTS, **variables),
        "installed": status_of(PYTHON, *PYTEST, "-m", "installed", "tests/test_installed.py"),
        "platforms": status_of(PYTHON, "scripts/platforms.py"),
        "newest": newest_status(folder / "newest"),
    }


def newest_status(folder):
    """Run the file and install tests where new releases of Python and the libraries break them."""
    folder.mkdir()
    if not (python := install_newest(folder)):
        return 1
    chosen = "-m", "installed or not installed", *FILE_TESTS
    return status_of(python, *PYTEST, *chosen, NUMBA_CACHE_DIR=str(folder))


def main():
    install("dev")
    install_graphics({"Xvfb": "xvfb", "xauth": "xauth", "git": "git"})
    with TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        kernels = pool.submit(kernel_statuses, Path(folder))
        statuses = other_statuses(Path(folder)) | kernels.result()
    if failed := [name for name, status in statuses.items() if status]:
        sys.exit(f"Failed: {', '.join(failed)}.")
    print("Every check passed.")


if __name__ == "__main__":
    main()
