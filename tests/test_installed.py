"""The package works away from the checkout, with only the dependencies that it declares."""

import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

import napari_gestalt as ng

pytestmark = pytest.mark.installed

ROOT = Path(__file__).parent.parent
UV = sys.executable, "-m", "uv", "--quiet"
FIND_EVERYTHING = """
import sys, npe2, napari_gestalt as ng
assert ng.__file__.startswith(sys.prefix)
manager = npe2.PluginManager.instance()
manager.discover()
offered = manager.get_manifest("napari-gestalt").contributions
assert offered.widgets and offered.sample_data
assert offered.sample_data[0].open()[0][0].ndim == 2
assert all(getattr(ng, name) for name in ng.__all__)
assert ng.load("nuclei").diameter > 0
"""


def run(*command, **options):
    subprocess.run([str(part) for part in command], check=True, **options)


def install(requirement, folder):
    """The folder of programs of a new environment."""
    programs = folder / ("Scripts" if os.name == "nt" else "bin")
    run(*UV, "venv", "--python", sys.executable, folder)
    run(*UV, "pip", "install", "--python", folder, requirement, cwd=folder)
    run(programs / "python", "-c", FIND_EVERYTHING, cwd=folder)
    return programs


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A folder with the sdist, and the wheel that is built from it."""
    folder = tmp_path_factory.mktemp("dist")
    run(*UV, "build", "--out-dir", folder, ROOT)
    return folder


def test_from_a_git_url(built, tmp_path):
    with tarfile.open(next(built.glob("*.tar.gz"))) as archive:
        archive.extractall(tmp_path, filter="data")
    (repository,) = tmp_path.iterdir()
    git = "git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for command in (["init", "-q"], ["add", "."], ["commit", "-q", "--no-gpg-sign", "-m", "All"]):
        run(*git, *command)
    programs = install(f"git+{repository.as_uri()}", tmp_path / "environment")
    run(programs / "napari-gestalt", "--version")


def test_from_a_wheel_that_is_read_only(built, tmp_path):
    programs = install(next(built.glob("*.whl")), tmp_path / "environment")
    package = next((tmp_path / "environment").rglob("site-packages")) / "napari_gestalt"
    folders = [path.parent for path in package.rglob("__init__.py")]
    for folder in folders:
        # Permissions do not stop root, but a file in the place of the cache's folder does.
        shutil.rmtree(folder / "__pycache__", ignore_errors=True)
        (folder / "__pycache__").touch()
        folder.chmod(0o555)
    before = sorted(package.rglob("*"))
    home = {"HOME": str(tmp_path / "home"), "XDG_CACHE_HOME": str(tmp_path / "home" / "cache")}
    variables = {k: v for k, v in os.environ.items() if not k.startswith("NUMBA")} | home
    image = package.with_name("napari_gestalt_data") / "sample_data" / "images" / "nuclei.png"
    run(programs / "napari-gestalt", "segment", image, "-o", "out", cwd=tmp_path, env=variables)
    assert 100 < ng.read_labels(tmp_path / "out" / "nuclei.tif").pixels.max() < 150
    assert sorted(package.rglob("*")) == before
