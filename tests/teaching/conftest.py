import pytest


@pytest.fixture(autouse=True)
def recovery_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NAPARI_GESTALT_RECOVERY", str(tmp_path / "unsaved"))
    return tmp_path / "unsaved"
