"""Each package imports only from those below it."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

import napari_gestalt as ng

SOURCE = Path(ng.__file__).parent
LAYERS = [
    "errors arrays tables",
    "compute",
    "perceptron contours",
    "image prior",
    "evidence",
    "surfaces",
    "training io tiling",
    "workflows",
    "widgets cli",
]
LEVELS = {name: level for level, names in enumerate(LAYERS) for name in names.split()}
GRAPHICAL = {"napari", "magicgui", "qtpy", "superqt", "PyQt5", "PyQt6", "PySide6"}


def wrong_imports(text, package):
    """What a module of this package, such as "napari_gestalt.io", must not import."""
    own = package.split(".")[1]
    names = []
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names += [f"{module}.{alias.name}" for alias in node.names]
    wrong = []
    for name in names:
        top, other, *_ = [*name.split("."), ""]
        # The public names at the top are those of the workflows.
        upward = other != own and LEVELS.get(other, LEVELS["workflows"]) >= LEVELS[own]
        if (top == "napari_gestalt" and upward) or (top in GRAPHICAL and own != "widgets"):
            wrong.append(name)
    return wrong


@pytest.mark.parametrize("name", LEVELS)
def test_imports_point_down(name):
    for path in sorted((SOURCE / name).rglob("*.py")) or [SOURCE / f"{name}.py"]:
        folders = path.relative_to(SOURCE).parent.parts or [name]
        package = ".".join(["napari_gestalt", *folders])
        assert not wrong_imports(path.read_text(encoding="utf-8"), package), path


def test_every_package_has_a_level():
    assert {path.stem for path in SOURCE.glob("[!_]*") if path.name != "py.typed"} == set(LEVELS)


@pytest.mark.parametrize("line", ["from ..io import x", "import napari_gestalt", "import qtpy"])
def test_a_wrong_import_is_seen(line):
    assert wrong_imports(line, "napari_gestalt.prior")


def loaded_by(code):
    script = f"import atexit, sys; atexit.register(lambda: print(*sys.modules)); {code}"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_the_public_names_load_no_viewer():
    assert not loaded_by("from napari_gestalt import *") & GRAPHICAL


def test_help_loads_nothing_heavy():
    assert "numpy" not in loaded_by("from napari_gestalt.cli import main; main(['segment', '-h'])")
