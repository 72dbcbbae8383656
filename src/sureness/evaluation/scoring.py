"""Likelihood and sureness for new lesions."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from sureness.classifiers.linear import LinearModels
from sureness.evaluation.intervals import Floats
from sureness.evaluation.model import StoredModel
from sureness.evaluation.packing import chunks, probability
from sureness.evaluation.repeatability import FEWEST_TESTS
from sureness.stats.percentiles import sorted_percentiles

DISCLAIMER = "This is research software, not a medical device. Do not base patient care on it."


def score_lesions(
    model: StoredModel, ids: Sequence[str], features: Floats, fitted: Mapping[str, Floats]
) -> tuple[pd.DataFrame, dict[str, Floats]]:
    """The table of predictions, and each full-data model's logits.

    Output and decision are the full-data model's, and the interval is over all resampled models.
    `fitted` holds the (model, lesion) logits of classifiers that were applied as they were fitted.
    """
    columns: dict[str, object] = {"id": ids}
    full_logits = {}
    for name, classifier in model.classifiers.items():
        if name in fitted:
            full, low, high = _summarise(fitted[name])
        elif classifier.models:
            full, low, high = _apply(classifier.models, features)
        else:
            continue
        full_logits[name] = full
        has_spread = len(classifier.thresholds) > FEWEST_TESTS
        columns |= {
            f"{name}_output": probability(full),
            f"{name}_low": low,
            f"{name}_high": high,
            f"{name}_sureness": 1 - (high - low) if has_spread else np.nan,
            f"{name}_positive": full >= classifier.thresholds[-1],
        }
    return pd.DataFrame(columns | {"notes": model.notes(ids, features)}), full_logits


def _apply(models: LinearModels, features: Floats) -> Floats:
    parts = chunks(len(features), len(models.weights))
    return np.hstack([_summarise(models.logits(features[lesions])) for lesions in parts])


def _summarise(logits: Floats) -> Floats:
    """(3, lesion): the full-data model's logit, and the limits of the others' outputs."""
    outputs = np.ascontiguousarray(probability(logits[:-1].T))
    outputs.sort()
    _, low, high = sorted_percentiles(outputs, np.full(len(outputs), outputs.shape[1]))
    return np.array([logits[-1], low, high])
