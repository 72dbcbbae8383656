"""Corrected sureness: an estimate of how far an output would move between independent cohorts.

Copies in a bootstrap resample make noise look significant, so the paper's sureness misjudges a
classifier that selects features or calibrates itself. These models are trained without copies.
They share more lesions than independent models would, so their spread is then widened.
"""

import numpy as np

from sureness.evaluation.measures.held_out import chunks, pack, probability
from sureness.evaluation.measures.repeatability import FEWEST_TESTS
from sureness.jit import Flags, Floats, Indices
from sureness.stats.intervals import sorted_percentiles

ADDITIVE_WIDENING = 0.31
"""A sum over lesions varies sqrt(0.632 / 0.368) = 1.31 times as much between cohorts as between
samples of 63.2% of one. What is not a sum, such as a choice of features, varies about as much."""
SHARPENING = 0.6
"""Where features outnumber lesions, a calibrated model's logits grow with its training set.

Fitted on 64 populations, of which docs/validation.md reports none.
"""
SATURATED = 7.0
"""A logit within 0.001 of certainty. A forest's 0 or 1 has an endless one, which cannot widen."""
MOST_PROBES = 128
"""Lesions enough for a share that all of them have in common."""


def corrected_sureness(logits: Floats, widening: float, tested: Flags | None = None) -> Floats:
    """From the (resample, lesion) logits of models trained on distinct lesions.

    `tested` is None for new lesions, on which no model was trained.
    """
    tested = np.ones(logits.shape, bool) if tested is None else tested
    parts = []
    for lesions in chunks(*tested.T.shape):
        packed, _, sizes = pack(logits[:, lesions].T, tested[:, lesions].T)
        packed.sort()
        middle, *limits = sorted_percentiles(packed.clip(-SATURATED, SATURATED), sizes)
        low, high = probability(middle + widening * (limits - middle))
        parts.append(np.where(sizes >= FEWEST_TESTS, 1 - (high - low), np.nan))
    return np.concatenate(parts)


def find_widening(additive: float, features_a_lesion: float, *, calibrated: bool) -> float:
    """By how much logits are spread about their median. `calibrated` is by Platt's sigmoid."""
    return 1 + additive * (ADDITIVE_WIDENING + calibrated * SHARPENING * min(features_a_lesion, 1))


def additive_share(logits: Floats, tested: Flags, units: Indices) -> float:
    """The share of the test outputs' variance that is a sum of each training patient's effect.

    An effect is the covariance of an output with whether the patient was drawn. Its square is
    taken over pairs of different resamples, which leaves out the noise of the estimate.
    """
    probes = np.arange(0, len(units), -(-len(units) // MOST_PROBES))
    probes = probes[tested[:, probes].sum(axis=0) >= FEWEST_TESTS]
    held_out = tested[:, probes]
    times = held_out.sum(axis=0)
    outputs = probability(logits[:, probes]) * held_out
    deviations = (outputs - outputs.sum(axis=0) / times) * held_out
    squares = deviations**2
    patients, explained = np.unique(units, return_index=True)[1], 0.0
    for some in chunks(len(patients), len(tested)):
        absent = tested[:, patients[some]]
        signs = (absent - absent.mean(axis=0)) / np.maximum(absent.std(axis=0), 1e-9)
        effects = (signs.T @ deviations) ** 2 - (signs**2).T @ squares
        effects[units[patients[some], np.newaxis] == units[probes]] = 0  # never drawn when tested
        explained += np.sum(effects / (times * (times - 1)))
    variance = np.sum(squares / times)
    return float(np.clip(explained / variance, 0, 1)) if variance > 0 else 0.0
