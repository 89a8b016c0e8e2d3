"""Set up `.venv` and run every check: python3 scripts/check.py"""

import sys
from tempfile import TemporaryDirectory

from environment import PYTHON, install, install_graphics, install_newest, status_of

KERNEL_TESTS = "tests", "--ignore=tests/widgets"
FILE_TESTS = "tests/io", "tests/test_installed.py"


def newest_status():
    """Run the file and install tests where new releases of Python and the libraries break them."""
    with TemporaryDirectory() as folder:
        if not (python := install_newest(folder)):
            return 1
        options = "-q", "-m", "installed or not installed"
        return status_of(python, "-m", "pytest", *options, *FILE_TESTS, NUMBA_CACHE_DIR=folder)


def main():
    install("dev")
    install_graphics({"Xvfb": "xvfb", "xauth": "xauth", "git": "git"})
    pytest = PYTHON, "-m", "pytest", "-q"
    screen, graphics = (), {}
    if sys.platform == "linux":
        screen = "xvfb-run", "--auto-servernum", "--server-args=-screen 0 1600x1000x24"
        graphics = {"LIBGL_ALWAYS_SOFTWARE": "1", "QT_QPA_PLATFORM": "xcb"}
    # numba does not notice when bounds checks are turned on, so each run has a cache of its own.
    with TemporaryDirectory() as plain, TemporaryDirectory() as checked:
        bounds = {"NUMBA_CACHE_DIR": checked, "NUMBA_BOUNDSCHECK": "1"}
        statuses = {
            "lint": status_of(PYTHON, "-m", "ruff", "check", "."),
            "format": status_of(PYTHON, "-m", "ruff", "format", "--check", "."),
            "types": status_of(PYTHON, "-m", "mypy"),
            "tests": status_of(*screen, *pytest, NUMBA_CACHE_DIR=plain, **graphics),
            "bounds": status_of(*pytest, *KERNEL_TESTS, **bounds),
            "installed": status_of(*pytest, "-m", "installed", "tests/test_installed.py"),
            "platforms": status_of(PYTHON, "scripts/platforms.py"),
            "newest": newest_status(),
        }
    if failed := [name for name, status in statuses.items() if status]:
        sys.exit(f"Failed: {', '.join(failed)}.")
    print("Every check passed.")


if __name__ == "__main__":
    main()
