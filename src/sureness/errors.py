"""Faults in the input. Any other exception is a bug of ours, and keeps its traceback."""


class InputError(ValueError):
    """The input cannot be used. The message says what came, what is needed and what to do."""


class LesionError(InputError):
    """No lesion can be outlined or measured at this place, though the study itself is sound."""
