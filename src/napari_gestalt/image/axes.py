"""The letters of an image's axes, and the one guess that is made where they are not given."""

from napari_gestalt.errors import InputError

Frames = tuple[tuple[str, int], ...]
"""The axes that make up a stack's frames, slowest first, such as (("T", 5), ("Z", 3))."""

LETTERS = "TZCYXSQ"
"""Time, depth, channels, rows, columns, the samples of RGB(A), and planes with no name."""

UNKNOWN = "?"
"""Stands for an axis that a file does not name, and so leaves to `guess_axes`."""


def is_colour(shape: tuple[int, ...]) -> bool:
    """Whether a bare array's last axis holds red, green, blue and perhaps alpha."""
    return len(shape) > 2 and shape[-1] in (3, 4) and max(shape[-3:-1]) > 4


def has_channels_last(shape: tuple[int, ...]) -> bool:
    """Whether a bare array's last axis is too short, beside the two before it, to be columns.

    Examples
    --------
    >>> [has_channels_last(shape) for shape in [(64, 64, 5), (512, 512, 40), (500, 256, 32)]]
    [True, True, False]
    """
    if len(shape) < 3:
        return False
    count, side = shape[-1], min(shape[-3:-1])
    return is_colour(shape) or (side > 4 and (count <= 4 or 2 * count**1.5 <= side))


def guess_axes(shape: tuple[int, ...], given: str | None = None) -> str:
    """A letter for each axis: as given, and from the shape for those that are not.

    Examples
    --------
    >>> [guess_axes(shape) for shape in [(9, 64, 64), (64, 64, 3), (64, 64, 6), (9, 2, 64, 64)]]
    ['QYX', 'YXS', 'YXC', 'QCYX']
    """
    axes = UNKNOWN * len(shape) if given is None else str(given)
    if len(axes) == len(shape) and UNKNOWN in axes:
        if axes.endswith(UNKNOWN * 3) and "C" not in axes and has_channels_last(shape):
            axes = axes[:-3] + ("YXS" if is_colour(shape) else "YXC")
        elif axes.endswith(UNKNOWN * 2):
            axes = "QCYX" if given is None and len(shape) == 4 else axes[:-2] + "YX"
        axes = axes.replace(UNKNOWN, "Q")
    if len(shape) < 2 or (given is None and len(shape) > 4):
        raise InputError(
            f"An image must be a plane (H, W) or a stack (T, H, W), not of shape {shape}. "
            "For further axes, name them all, such as axes='TCZYX'."
        )
    return checked_axes(axes, shape)


def checked_axes(axes: str, shape: tuple[int, ...]) -> str:
    """The letters in capitals, if they can name the axes of this shape."""
    letters = str(axes).upper()
    repeated = any(letters.count(letter) > 1 for letter in LETTERS if letter != "Q")
    if repeated or not {"Y", "X"} <= set(letters) <= set(LETTERS):
        raise InputError(
            f"The axes {axes!r} must be Y and X with any of T (time), Z (depth), C (channels) "
            "and S (RGB), each once, and Q for other planes."
        )
    if len(letters) != len(shape):
        raise InputError(f"The axes {axes!r} do not fit an image of shape {shape}.")
    return letters
