"""Corrected sureness: an estimate of how far an output would move between independent cohorts.

Copies in a bootstrap resample make noise look significant, so the paper's sureness misjudges a
classifier that selects features or calibrates itself. These models are trained without copies.
"""

import numpy as np

from sureness.evaluation.measures.held_out import chunks, pack, probability
from sureness.evaluation.measures.repeatability import FEWEST_TESTS
from sureness.jit import Flags, Floats
from sureness.stats.intervals import sorted_percentiles

WIDENING = 1.12
SATURATED = 7.0
"""A logit within 0.001 of certainty. A forest's 0 or 1 has an endless one, which cannot widen."""


def corrected_sureness(logits: Floats, tested: Flags | None = None) -> Floats:
    """From the (resample, lesion) logits of models trained on distinct lesions.

    `tested` is None for new lesions, on which no model was trained.
    """
    tested = np.ones(logits.shape, bool) if tested is None else tested
    parts = []
    for lesions in chunks(*tested.T.shape):
        packed, _, sizes = pack(logits[:, lesions].T, tested[:, lesions].T)
        packed.sort()
        middle, *limits = sorted_percentiles(packed.clip(-SATURATED, SATURATED), sizes)
        low, high = probability(middle + WIDENING * (limits - middle))
        parts.append(np.where(sizes >= FEWEST_TESTS, 1 - (high - low), np.nan))
    return np.concatenate(parts)
