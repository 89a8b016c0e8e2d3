"""The command keeps what JAX compiles, and does without where it cannot."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from napari_gestalt.cli.jax_cache import FOLDER, keep_compiled_networks

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME moves the folder")


@pytest.fixture
def environment(monkeypatch, tmp_path):
    own = {name: value for name, value in os.environ.items() if not name.startswith("JAX_")}
    monkeypatch.setattr(os, "environ", own | {"XDG_CACHE_HOME": str(tmp_path / "cache")})
    return os.environ


def test_a_second_process_compiles_nothing_and_says_nothing(environment, tmp_path):
    keep_compiled_networks()
    line, kept = [sys.executable, "-c", "import jax; jax.jit(lambda x: x + 1)(1.0)"], []
    for _ in range(2):
        done = subprocess.run(line, env=environment, capture_output=True, text=True, check=True)
        assert not done.stderr
        kept.append({path: path.stat().st_mtime_ns for path in tmp_path.glob("cache/**/*-cache")})
    assert kept[0] == kept[1] != {}


@pytest.mark.parametrize("name", [FOLDER, "JAX_ENABLE_COMPILATION_CACHE"])
def test_the_users_own_setting_stays(environment, tmp_path, name):
    environment[name] = "0"
    before = dict(environment)
    keep_compiled_networks()
    assert environment == before and not (tmp_path / "cache").exists()


def test_a_home_that_cannot_be_written_gets_no_cache(environment, tmp_path):
    (tmp_path / "cache").write_text("a file, where the folder would be")
    keep_compiled_networks()
    assert FOLDER not in environment


def test_a_folder_that_others_may_write_to_is_not_used(environment):
    keep_compiled_networks()
    Path(environment.pop(FOLDER)).chmod(0o777)
    keep_compiled_networks()
    assert FOLDER not in environment
