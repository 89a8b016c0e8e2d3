"""The command that writes invented images beside their labels: synthesize."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path

import napari_gestalt as ng
from napari_gestalt.cli.batch import Batch
from napari_gestalt.cli.targets import check_folder
from napari_gestalt.compute import parallel_map
from napari_gestalt.contours.arguments import whole_number
from napari_gestalt.image import as_image
from napari_gestalt.io import write_image
from napari_gestalt.io.record import Origin, Record, hash_path, hash_values
from napari_gestalt.io.record.swap import check_inside
from napari_gestalt.wording import counted
from napari_gestalt.workflows.synthesize import MOST_SCENES, Scenes

SETTINGS = ("seed", "style", "side", "diameter", "overlaps")
STEM = "scene_{:05}"
QUEUED = 64  # scenes that wait for a thread, so that memory does not grow with their number


def synthesize(options: Namespace, batch: Batch) -> None:
    """Invent labelled images. Each of the two folders has a record of its own."""
    model, folder = ng.load(options.model), options.output
    number = whole_number(options.n, "The number of images", 1, MOST_SCENES)
    check_folder(folder)
    images, labels = (
        Record(folder / name, None, options.overwrite) for name in ("images", "labels")
    )
    for record in (images, labels):
        check_folder(record.folder)
        check_inside(folder, record.folder / STEM)
    settings = {name: getattr(options, name) for name in SETTINGS}
    scenes = Scenes.of(model, **settings)
    origin = Origin(
        command=options.command,
        name=Path(options.model).name,
        path_hash=hash_path(Path(options.model)),
        contents_hash=hash_values(model.to_dict()),
        channel=None,
        settings_hash=hash_values([settings, ng.__version__]),
    )

    def write(index: int) -> bool:
        stem = STEM.format(index)
        stale = [record.plan(stem, origin, {"tiff"}) for record in (images, labels)]
        if not any(stale):
            return False
        pixels, ids = scenes.invent(index)
        truth = replace(as_image(ids, axes="QYX"[-ids.ndim :]), is_labels=True)
        summary = {"style": scenes.style(index)}

        def write_both(draft: Path) -> None:
            # Neither file takes an old one's place before both are written.
            write_image(draft, pixels)
            labels.replace(stem, origin, {"tiff": lambda path: write_image(path, truth)}, summary)

        images.replace(stem, origin, {"tiff": write_both}, summary)
        return True

    def attempt(index: int) -> bool:
        with batch.guarded(STEM.format(index)):
            return write(index)
        return False

    written = 0
    with batch.bar() as progress:
        for first in range(0, number, QUEUED):
            progress(first / number, "Inventing scenes")
            written += sum(parallel_map(attempt, range(first, min(first + QUEUED, number))))
    skipped = number - written - batch.failures
    said = f"{counted(written, 'image')} in {images.folder}, with labels in {labels.folder}"
    said += f"; {skipped:,} skipped as up to date" * (skipped > 0)
    batch.note(said + f"; {batch.failures:,} failed" * (batch.failures > 0) + ".")
    if (images.folder / f"{STEM.format(number)}.tif").exists():
        batch.note(f"{STEM.format(number)} and those after it are left from an earlier run.")
