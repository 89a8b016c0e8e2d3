"""`python -m napari_gestalt` is the `napari-gestalt` command."""

import sys

from napari_gestalt.cli import main

if __name__ == "__main__":
    sys.exit(main())
