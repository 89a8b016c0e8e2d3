"""Set up `.venv` and run every check: python3 scripts/check.py"""

import sys
from tempfile import TemporaryDirectory

from environment import PYTHON, install, install_graphics, run

KERNEL_TESTS = ("tests/contours", "tests/prior", "tests/surfaces", "tests/io", "tests/workflows")


def main():
    install("dev")
    install_graphics({"Xvfb": "xvfb", "xauth": "xauth", "git": "git"})
    run(PYTHON, "-m", "ruff", "check", ".")
    run(PYTHON, "-m", "ruff", "format", "--check", ".")
    run(PYTHON, "-m", "mypy")

    # numba does not notice when a kernel's callee changes, or when bounds checks are turned on,
    # so each run compiles into a cache of its own.
    with TemporaryDirectory() as plain, TemporaryDirectory() as checked:
        pytest = PYTHON, "-m", "pytest", "-q"
        screen = "xvfb-run", "--auto-servernum", "--server-args=-screen 0 1600x1000x24"
        if sys.platform == "linux":
            software_gl = {"LIBGL_ALWAYS_SOFTWARE": "1", "QT_QPA_PLATFORM": "xcb"}
            run(*screen, *pytest, NUMBA_CACHE_DIR=plain, **software_gl)
        else:
            run(*pytest, NUMBA_CACHE_DIR=plain)
        run(*pytest, *KERNEL_TESTS, NUMBA_CACHE_DIR=checked, NUMBA_BOUNDSCHECK="1")
        run(*pytest, "-m", "installed", "tests/test_installed.py")
    print("Every check passed.")


if __name__ == "__main__":
    main()
