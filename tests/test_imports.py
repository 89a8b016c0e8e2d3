"""Each package imports only from those below it, and no modules import each other."""

import ast
import subprocess
import sys
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import napari_gestalt as ng

SOURCE = Path(ng.__file__).parent
LAYERS = [
    "errors arrays tables wording",
    "compute",
    "perceptron image",
    "contours",
    "prior stimuli measuring",
    "evidence",
    "surfaces",
    "training io tiling",
    "comparison",
    "workflows",
    "editing teaching",
    "widgets cli",
]
LEVELS = {name: level for level, names in enumerate(LAYERS) for name in names.split()}
GRAPHICAL = {"napari", "magicgui", "qtpy", "superqt", "PyQt5", "PyQt6", "PySide6"}


def imported(text, package):
    """The dotted names that a module of this package imports, also inside functions."""
    names = []
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names += [f"{module}.{alias.name}" for alias in node.names]
    return names


def wrong_imports(text, package):
    """What a module of this package, such as "napari_gestalt.io", must not import."""
    own, names = package.split(".")[1], imported(text, package)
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


def check_for_cycles(folder):
    """Raise `CycleError`, which names the modules, if some of a package's import each other."""
    imports = {}
    for path in folder.rglob("*.py"):
        parts = path.relative_to(folder.parent).with_suffix("").parts
        names = imported(path.read_text(encoding="utf-8"), ".".join(parts[:-1]))
        imports[".".join(parts).removesuffix(".__init__")] = names
    modules = {
        module: {name if name in imports else name.rpartition(".")[0] for name in names}
        for module, names in imports.items()
    }
    TopologicalSorter(modules).prepare()


def test_no_modules_import_each_other():
    check_for_cycles(SOURCE)


def test_a_cycle_through_a_function_is_seen(tmp_path):
    (tmp_path / "a.py").write_text("from .b import f")
    (tmp_path / "b.py").write_text("def f():\n    from . import a")
    with pytest.raises(CycleError):
        check_for_cycles(tmp_path)


def loaded_by(code):
    script = f"import atexit, sys; atexit.register(lambda: print(*sys.modules)); {code}"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_the_public_names_load_no_viewer():
    assert not loaded_by("from napari_gestalt import *") & GRAPHICAL


def test_help_loads_nothing_heavy():
    assert "numpy" not in loaded_by("from napari_gestalt.cli import main; main(['segment', '-h'])")
