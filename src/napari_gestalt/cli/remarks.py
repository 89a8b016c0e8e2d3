"""What a batch says about its results as a whole: how images were read, and which are in doubt."""

from typing import TYPE_CHECKING, Any

from napari_gestalt.cli.batch import Batch
from napari_gestalt.cli.inputs import Input
from napari_gestalt.tables import Table
from napari_gestalt.wording import counted

if TYPE_CHECKING:
    from napari_gestalt.surfaces.reading import Reading


def summary_of(table: Table, reading: "Reading | None", warning: str) -> dict[str, Any]:
    """What the record keeps about one result."""
    summary: dict[str, Any] = {"objects": len(table["label"])}
    if reading is None:
        return summary
    mean = round(float(table["confidence"].mean()), 3) if summary["objects"] else None
    return summary | {"reading": str(reading), "mean_confidence": mean, "warning": warning}


class Remarks:
    """Collects the readings and warnings of a batch, from any of its threads."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self._readings: list[tuple[str, Reading]] = []
        self._doubted: list[Input] = []
        self._way_out = ""

    def add(self, given: Input, reading: "Reading | None") -> None:
        """Note how an image was read."""
        if reading is not None:
            self._readings.append((given.name, reading))

    def warn(self, given: Input, warning: str) -> None:
        """Give a warning's first sentence, which is its cause. The way out follows the batch."""
        if warning:
            self._doubted.append(given)
            cause, _, self._way_out = warning.partition(". ")
            self._batch.warn(f"{given}: {cause}.")

    def conclude(self) -> None:
        """A line for each channel and polarity that was taken, and the way out of any warning."""
        alike: dict[tuple[str, bool, bool], list[tuple[str, Reading]]] = {}
        for name, reading in sorted(self._readings, key=lambda pair: pair[0]):
            kind = reading.source, reading.inverted, reading.score > 0
            alike.setdefault(kind, []).append((name, reading))
        for (name, first), *others in sorted(alike.values(), key=len, reverse=True):
            sizes = [round(one.diameter) for _, one in [(name, first), *others]]
            words = str(first)
            if min(sizes) < max(sizes):
                words = words.replace(f" {sizes[0]} px", f" {min(sizes)} to {max(sizes)} px")
            more = f" and {len(others):,} more" * bool(others)
            self._batch.note(f"Read {name}{more} as: {words}.")
        if self._doubted and getattr(self._batch.options, "seeds", None):
            self._batch.warn(self._way_out)
        else:
            give_way_out(len(self._doubted), self._batch)


def give_way_out(doubted: int, batch: Batch) -> None:
    """Say what to do about so many images that the model does not know, if there are any."""
    if doubted:
        from napari_gestalt.surfaces.familiarity import WAY_OUT

        batch.warn(f"Check the results for {counted(doubted, 'image')}. {WAY_OUT}")
