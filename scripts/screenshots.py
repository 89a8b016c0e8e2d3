"""Make the pictures of docs/tutorials, by the tests that do each tutorial in a real viewer.

xvfb-run -a -s "-screen 0 1600x1000x24" python scripts/screenshots.py [-k TUTORIAL]
"""

import os
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

if __name__ == "__main__":
    os.environ["GESTALT_PICTURES"] = str(ROOT / "docs" / "images")
    sys.exit(pytest.main([str(ROOT / "tests" / "widgets" / "test_tutorials.py"), *sys.argv[1:]]))
