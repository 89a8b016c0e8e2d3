"""Phrases that the commands and the widgets share."""


def counted(number: int, noun: str) -> str:
    """A number with its noun, such as "1 file" or "2,000 files"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"
