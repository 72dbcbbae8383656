"""The random seed, which every step takes."""

from sureness.errors import InputError


def check_random_seed(seed: int) -> None:
    if seed < 0:
        raise InputError(f"The random seed is {seed}. It must be 0 or more.")
