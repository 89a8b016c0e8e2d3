"""Lets the widget tests run without a display. Only those of a real viewer need one."""

import os
import sys

import pytest

HEADLESS = sys.platform == "linux" and not (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY"))
if HEADLESS:
    os.environ["QT_QPA_PLATFORM"] = "offscreen"


def pytest_runtest_setup(item):
    if HEADLESS and "make_napari_viewer" in getattr(item, "fixturenames", ()):
        pytest.skip("a real viewer needs a display: use xvfb-run")


@pytest.fixture(scope="session")
def learned_model():
    """A model of the nuclei sample. Learning takes seconds, so all tests share this one."""
    import napari_gestalt as ng

    image, labels = ng.load_sample("nuclei")
    return ng.learn(labels, image, effort=0.1)
