from pathlib import Path

import pytest

import napari_gestalt as ng
from napari_gestalt.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command line in an empty folder, check its status, and return what it said."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more, status=0):
        found = main([*line.split(), *more])
        said = capsys.readouterr().err
        assert found == status, said
        assert "unexpected" not in said and "Traceback" not in said, said
        assert not list(tmp_path.rglob("*.part")) and not list(tmp_path.rglob("*.work"))
        return said

    return run


@pytest.fixture
def learned_from(monkeypatch):
    """Make `learn` give a built-in model at once, and list the (labels, images) that it got."""
    calls = []

    def learn(labels, images, valid, **options):
        calls.append((labels, images))
        return ng.load("rods")

    monkeypatch.setattr("napari_gestalt.workflows.learn.learn", learn)
    return calls


@pytest.fixture
def crops(run):
    """Put a.png and b.png in images/ and labels/, and return the (image, labels) of each."""
    image, labels = ng.load_sample("nuclei")
    crops = {"a": (slice(0, 160), slice(0, 200)), "b": (slice(250, 410), slice(100, 300))}
    for name, crop in crops.items():
        ng.write_image(Path("images", f"{name}.png"), image[crop])
        ng.write_image(Path("labels", f"{name}.png"), labels[crop])
    return {name: (image[crop], labels[crop]) for name, crop in crops.items()}
