"""What no command may replace, even when it is told to overwrite."""

from collections.abc import Iterable
from pathlib import Path

from napari_gestalt.errors import InputError
from napari_gestalt.io.images import is_zarr


class Protection:
    """The inputs of a run, known by their identity on disk, whatever link or case names them."""

    def __init__(self, inputs: Iterable[Path] = ()) -> None:
        paths = {path.resolve() for path in inputs if path.exists()}
        self._inputs = _identities(paths)
        self._holders = _identities({parent for path in paths for parent in path.parents})

    def covers(self, target: Path) -> bool:
        """Whether a path is an input, lies inside one, or holds one."""
        target = target.resolve()
        is_inside = self._inputs & _identities([target, *target.parents])
        return bool(is_inside or self._holders & _identities([target]))

    def check(self, target: Path) -> None:
        """Raise if writing here would harm an input, or take the place of an ordinary folder."""
        if self.covers(target):
            raise InputError(f"{target} is an input, and is never overwritten. Choose another -o.")
        if target.is_dir() and not (target.suffix.lower() == ".zarr" and is_zarr(target)):
            raise InputError(f"{target} is a folder, and is never overwritten. Choose another -o.")


def _identities(paths: Iterable[Path]) -> set[tuple[int, int]]:
    found = (path.stat() for path in paths if path.exists())
    return {(facts.st_dev, facts.st_ino) for facts in found}
