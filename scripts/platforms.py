"""Check that every supported platform and Python installs from wheels alone.

Run it in `.venv`. The Python versions are those of the classifiers in `pyproject.toml`.
"""

import subprocess
import sys

from environment import ROOT, supported_pythons

PLATFORMS = (
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_28",
    "aarch64-apple-darwin",
    "x86_64-pc-windows-msvc",
)
"""In uv's words. The README lists the same ones."""

EXTRAS = "qt", "cluster", "nd2", "lif"
"""Not `czi`, whose reader has wheels for only some of the platforms."""


def resolves(platform, python):
    """Whether the package and its extras do. If not, uv says why."""
    target = "--python-platform", platform, "--python-version", python, "--python", sys.executable
    extras = [f"--extra={extra}" for extra in EXTRAS]
    compile_ = "pip", "compile", "--quiet", "--only-binary", ":all:", "pyproject.toml"
    command = sys.executable, "-m", "uv", *compile_, *target, *extras
    return subprocess.call(command, cwd=ROOT, stdout=subprocess.DEVNULL) == 0


def main():
    pairs = [(platform, python) for platform in PLATFORMS for python in supported_pythons()]
    if failed := [" on Python ".join(pair) for pair in pairs if not resolves(*pair)]:
        sys.exit(f"No wheels for {', '.join(failed)}.")
    print(f"All {len(pairs)} pairs of platform and Python resolve to wheels.")


if __name__ == "__main__":
    main()
