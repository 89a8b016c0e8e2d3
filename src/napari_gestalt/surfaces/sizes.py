"""The sizes and proportions that a model's examples allow a candidate."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Elongation:
    """The width and length of long objects, as shares of their diameter."""

    half_width: float
    shortest: float
    longest: float

    def __post_init__(self) -> None:
        if not (0.005 < self.half_width < 1 and 0 < self.shortest <= self.longest < 1000):
            raise ValueError("the width or the length of its ridge_paths is out of range")


@dataclass(frozen=True)
class SizeStatistics:
    """What the examples allow.

    Attributes
    ----------
    largest
        The largest area, in squared diameters.
    strand
        Their width and length, if they are long.
    pinhole
        The share of an object's area up to which a hole in it is filled.
    seen
        The smallest and largest typical diameter among the example images, in pixels.
    """

    largest: float
    strand: Elongation | None
    pinhole: float
    seen: tuple[float, float]

    def __post_init__(self) -> None:
        if not (self.largest > 0 and 0 <= self.pinhole <= 1 and 0 < self.seen[0] <= self.seen[1]):
            raise ValueError("its sizes are out of range")
