"""The error and the warning that users are meant to see."""


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and, where it can, the fix."""


class LearningWarning(UserWarning):
    """Something that `learn` found out about its examples, and acted on."""
