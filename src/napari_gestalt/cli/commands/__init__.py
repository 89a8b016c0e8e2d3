"""Each command's options and help, in a module of its name that imports nothing heavy."""

NAMES = (
    "segment",
    "learn",
    "sample",
    "synthesize",
    "contours",
    "split",
    "measure",
    "audit",
    "compare",
    "figure",
    "complete",
)
"""The commands, in the order in which --help lists them."""
