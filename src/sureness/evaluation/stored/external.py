"""Outputs computed elsewhere: checking them, and putting them on one scale."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.special import logit

from sureness.classifiers import NAMES
from sureness.errors import InputError
from sureness.evaluation.bootstrap import Bootstrap, ClassifierOutputs
from sureness.evaluation.measures.held_out import chunks
from sureness.evaluation.measures.operating import knows_training
from sureness.jit import Counts, Flags, Floats
from sureness.settings import EvaluationSettings, check_classifier_names
from sureness.stats.decisions import logit_shift, sensitivity_thresholds

CERTAIN = 800.0
"""A finite logit whose probability is exactly 0 or 1."""


def to_logits(outputs: Floats, what: str) -> Floats:
    if (beyond := outputs[(outputs < 0) | (outputs > 1)]).size:
        raise InputError(
            f"{what} must be probabilities from 0 to 1, but one is {beyond[0]:g}. "
            "Apply a sigmoid to logits, or calibrate scores within each resample."
        )
    return logit(outputs).clip(-CERTAIN, CERTAIN)


def to_counts(values: np.ndarray, what: str) -> Counts:
    if (wrong := values[~((values >= 0) & (values <= 255) & (values % 1 == 0))]).size:
        raise InputError(
            f"{what} must be the times drawn, from 0 (a test case) to 255, but one is {wrong[0]:g}."
        )
    return values.astype(np.uint8)


def check_outputs(bootstrap: Bootstrap, resample_numbers: np.ndarray, source: object) -> None:
    """Every classifier has every test output, and every test set both classes."""
    check_classifier_names(list(bootstrap.outputs))
    if not len(bootstrap.counts):
        raise InputError(f"{source} has no resample, apart from the full-data model's (-1).")
    if (lacking := np.flatnonzero(bootstrap.test_sizes.min(axis=0) == 0)).size:
        raise InputError(
            f"{source}: the test set (count 0) of resample {resample_numbers[lacking[0]]} lacks a "
            f"class, as do {lacking.size - 1} more. Each needs both: leave those resamples out."
        )
    for name, outputs in bootstrap.outputs.items():
        absent = np.isnan(outputs.logits[:-1]) & bootstrap.tested
        if absent.any():
            row, lesion = np.unravel_index(absent.argmax(), absent.shape)
            raise InputError(
                f"{source}: {name!r} has no output for the test lesion "
                f"{str(bootstrap.ids[lesion])!r} in resample {resample_numbers[row]}. Classifiers "
                "must share their resamples: give every test output, or summarize each alone."
            )
        known = outputs.thresholds.values()
        if any(np.isnan(thresholds[:-1]).any() for thresholds in known):
            raise InputError(
                f"{source}: {name!r} has thresholds for some resamples only. Give all, or none."
            )


def restate(
    bootstrap: Bootstrap,
    settings: EvaluationSettings,
    output_prevalence: Mapping[str, float],
    *,
    training_rule_only: bool,
) -> Bootstrap:
    """Move outputs to the prevalence asked for, and set the thresholds that training rows allow."""
    prevalence = settings.prevalence or bootstrap.cohort_prevalence

    def moved(name: str, outputs: ClassifierOutputs) -> ClassifierOutputs:
        built_in = outputs.prevalence or bootstrap.prevalence
        if bootstrap.methods.get(name) not in NAMES:  # the scale of our own is known
            built_in = output_prevalence.get(name, built_in)
        shift = logit_shift(built_in, prevalence)
        logits = outputs.logits + shift if shift else outputs.logits
        kept = {} if training_rule_only else outputs.thresholds
        thresholds = {rule: values + shift for rule, values in kept.items()}
        if "training" not in thresholds and knows_training(logits[:-1]):
            thresholds["training"] = _training_thresholds(
                logits, bootstrap.counts, bootstrap.positive, settings.target_sensitivity
            )
        if distinct := outputs.distinct:
            outputs = replace(outputs, distinct=replace(distinct, logits=distinct.logits + shift))
        return replace(outputs, logits=logits, thresholds=thresholds, prevalence=None)

    return replace(
        bootstrap,
        prevalence=prevalence,
        outputs={name: moved(name, outputs) for name, outputs in bootstrap.outputs.items()},
    )


def _training_thresholds(logits: Floats, counts: Counts, positive: Flags, target: float) -> Floats:
    weights = np.vstack([counts, np.full_like(counts[0], knows_training(logits[-1]))])
    parts = [
        sensitivity_thresholds(logits[rows][:, positive], weights[rows][:, positive], target)
        for rows in chunks(*logits.shape)
    ]
    return np.vstack(parts)[:, 0]
