"""Moving a posterior from one prevalence to another (Horsch, Giger and Metz, 2008)."""

import math


def logit_shift(source: float, target: float) -> float:
    """What to add to a logit at the prevalence `source`, to state it at `target`."""
    return math.log(target / (1 - target)) - math.log(source / (1 - source))
