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
