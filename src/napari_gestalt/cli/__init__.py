"""The `napari-gestalt` command. Nothing heavy is imported until the arguments are parsed."""

import atexit
import gc
import sys
from collections.abc import Sequence
from importlib import import_module

from napari_gestalt.cli.parser import parse

INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. The status is 0 if every file went well, 1 if not, and 2 for bad usage."""
    options = parse(argv)
    if argv is None:
        # Imports and outlines make many small objects that live long. Sweeping them again and
        # again, and once more on the way out, would take a third of a short command's time.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
        if options.command == "learn":
            from napari_gestalt.cli.jax_cache import keep_compiled_networks

            keep_compiled_networks()
    try:
        from napari_gestalt.cli.batch import Batch

        batch = Batch(options)
        with batch.guarded():
            getattr(import_module(f"{__name__}.{options.module}"), options.command)(options, batch)
    except KeyboardInterrupt:
        resumes = " What was finished is saved, and a rerun resumes."
        print(
            "Interrupted." + resumes * (options.module in ("to_folder", "scenes")),
            file=sys.stderr,
        )
        return INTERRUPTED
    return int(batch.failures > 0)
