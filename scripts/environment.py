"""What `demo.py` and `check.py` set up. This needs nothing but the standard library."""

import ctypes.util
import os
import re
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")

LIBRARIES = {
    "GL": "libgl1",
    "EGL": "libegl1",
    "GLX_mesa": "libglx-mesa0 libgl1-mesa-dri",
    "dbus-1": "libdbus-1-3",
    "fontconfig": "libfontconfig1",
    "glib-2.0": "libglib2.0-0",
    "xkbcommon-x11": "libxkbcommon-x11-0",
    "xcb-cursor": "libxcb-cursor0",
    "xcb-icccm": "libxcb-icccm4",
    "xcb-image": "libxcb-image0",
    "xcb-keysyms": "libxcb-keysyms1",
    "xcb-randr": "libxcb-randr0",
    "xcb-render-util": "libxcb-render-util0",
    "xcb-shape": "libxcb-shape0",
    "xcb-xinerama": "libxcb-xinerama0",
}
"""What Qt and OpenGL load on Linux, and the Debian packages that have it."""


def status_of(*command, **variables):
    """Run a command in the checkout, with further environment variables."""
    command = [str(part) for part in command]
    print("+", *command, flush=True)
    return subprocess.call(command, cwd=ROOT, env=os.environ | variables)


def run(*command):
    """Run a command, and stop with its status if it fails."""
    if status := status_of(*command):
        sys.exit(status)


def install(extra, *options):
    """Make `.venv` if it is missing, and install the checkout in it with one of its extras."""
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(
            f"napari-gestalt needs Python 3.11 or later, and this is {sys.version.split()[0]}."
        )
    if not PYTHON.exists() or _lacks("uv"):
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
        run(PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "uv")
    options = "--quiet", "--python", PYTHON, *options
    run(PYTHON, "-m", "uv", "pip", "install", *options, "-e", f".[{extra}]")


def supported_pythons():
    """The versions that the package's classifiers name, such as "3.11", the oldest first."""
    return re.findall(r"Python :: (3\.\d+)", (ROOT / "pyproject.toml").read_text(encoding="utf-8"))


def install_newest(folder):
    """Install the checkout in `folder`, on the newest supported Python and dependencies.

    It returns that environment's interpreter, or None if it could not be set up.
    """
    uv, place = (PYTHON, "-m", "uv", "--quiet"), Path(folder, "venv")
    python = _interpreter(supported_pythons()[-1], Path(folder, "python"))
    if status_of(*uv, "venv", "--python", python, place):
        return None
    if status_of(*uv, "pip", "install", "--python", place, "-e", ".[test]"):
        return None
    return place / PYTHON.relative_to(VENV)


def _interpreter(version, folder):
    """A Python from conda-forge where a conda is at hand. Else uv finds or fetches the version."""
    conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    options = "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"
    if conda and not status_of(conda, "create", *options, "--prefix", folder, f"python={version}"):
        return folder
    return version


def _lacks(module):
    return subprocess.run([PYTHON, "-c", f"import {module}"], capture_output=True).returncode != 0


def has_display():
    """Whether a window can open."""
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


def install_graphics(programs):
    """On Linux, get the missing libraries, and the packages of any missing `programs`."""
    if sys.platform != "linux":
        return
    missing = [names for name, names in LIBRARIES.items() if not ctypes.util.find_library(name)]
    missing += [package for name, package in programs.items() if not shutil.which(name)]
    packages = " ".join(missing).split()
    if packages and shutil.which("apt-get"):
        apt = [*["sudo"] * (os.geteuid() != 0), "env", "DEBIAN_FRONTEND=noninteractive", "apt-get"]
        run(*apt, "update", "-qq")
        run(*apt, "install", "-qq", "--yes", "--no-install-recommends", *packages)
    elif packages:
        print("If Qt does not start, install your system's equivalents of:", *packages)
