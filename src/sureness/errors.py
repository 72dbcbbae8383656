"""Faults in the input. Any other exception is a bug of ours, and keeps its traceback."""


class InputError(ValueError):
    """The input cannot be used. The message says what came, what is needed and what to do.

    Examples
    --------
    >>> try:
    ...     sureness.read_study("nowhere")
    ... except sureness.InputError as error:
    ...     print(error)
    nowhere does not exist...
    """


class LesionError(InputError):
    """No lesion can be outlined or measured at this place, though the study itself is sound.

    Examples
    --------
    >>> import numpy as np
    >>> signal = np.random.default_rng(0).normal(100, 1, (3, 20, 20, 20))  # nothing enhances
    >>> study = sureness.Study(signal, sureness.Grid((20, 20, 20), np.eye(4)))
    >>> try:
    ...     sureness.segment(study, seed_voxel=(10, 10, 10))
    ... except sureness.LesionError:
    ...     print("Try another seed.")
    Try another seed.
    """
