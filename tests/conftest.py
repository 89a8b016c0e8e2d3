"""Lets the widget tests run without a display. Only those of a real viewer need one."""

import os
import sys

import pytest

FEW_STEPS = "napari_gestalt.training.trainer.STEPS", 100
HEADLESS = sys.platform == "linux" and not (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY"))
if HEADLESS:
    os.environ["QT_QPA_PLATFORM"] = "offscreen"


def pytest_runtest_setup(item):
    if HEADLESS and "make_napari_viewer" in getattr(item, "fixturenames", ()):
        pytest.skip("a real viewer needs a display: use xvfb-run")


@pytest.fixture
def few_steps(monkeypatch):
    """Make `learn` train its networks only briefly, for tests of what surrounds the training."""
    monkeypatch.setattr(*FEW_STEPS)


@pytest.fixture(scope="session")
def learned_model():
    """A model of the nuclei sample, briefly trained. Learning takes seconds, so tests share it."""
    import napari_gestalt as ng

    image, labels = ng.load_sample("nuclei")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(*FEW_STEPS)
        return ng.learn(labels, image, effort=0.1)
