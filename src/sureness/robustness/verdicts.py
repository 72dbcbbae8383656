"""From one comparison's measurements to its table: Holm's corrections, and the verdicts."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sureness.jit import Flags, Floats
from sureness.robustness.design import Comparison
from sureness.robustness.draws import draw
from sureness.robustness.measuring import (
    CLASSES,
    ROUNDING,
    SIDES,
    Measurements,
    difference_limits,
    measure_features,
)
from sureness.settings import RobustnessSettings
from sureness.stats.delong import Difference
from sureness.stats.holm import ALPHA, holm_adjust, holm_divisors
from sureness.stats.resampling import FEWEST_IN_CLASS

VERDICTS = ("equivalent", "different", "inconclusive", "not tested")

CsvColumns = dict[str, Any]
"""Of robustness.csv, in their order."""


def judge_features(
    features: pd.DataFrame,
    tested: Flags,
    comparison: Comparison,
    settings: RobustnessSettings,
    n_resamples: int,
    n_jobs: int,
) -> pd.DataFrame:
    """A row for each feature. Those not `tested` are described, but join no family of tests."""
    values, margin = features.to_numpy()[comparison.lesions].T, settings.margin
    draws = draw(comparison, n_resamples, settings.random_seed)
    found, difference = measure_features(values, comparison, draws, margin, n_jobs)
    in_a, in_b = (found.auc[:, 1] > 0.5) | (found.auc[:, 2] < 0.5)
    informative = in_a & in_b & tested
    # Holm's family is every feature tested. The screen favours AUCs that came out high by chance,
    # so a correction over the informative features alone does not hold its level.
    family = tested & found.measurable
    ours, verdict = _our_tests(found, difference.among(family), family, informative, margin)
    papers, paper_verdict = _paper_tests(found, informative, margin, n_resamples)
    table = pd.DataFrame(
        {
            "feature": features.columns,
            "stratum": comparison.stratum,
            **_by_condition("condition", comparison.conditions),
            **{
                f"n_{name}_{side}": count
                for side, counts in zip(SIDES, found.lesions, strict=True)
                for name, count in zip(CLASSES, counts, strict=True)
            },
            "tested": tested,
            **_ks_tests(found, tested),
            "direction": found.direction,
            **_with_limits(_by_condition("auc", found.auc) | {"delta_auc": found.delta_auc}),
            "classifies_in": _name_conditions(found, in_a, in_b),
            "informative": informative,
            **_chance_tests(found, family),
            **ours,
            **papers,
            **_with_limits(_by_condition("delong_auc", found.delong_auc)),
            "delong_p": found.delong_p,
            "delong_p_adjusted": holm_adjust(np.where(family, found.delong_p, np.nan)),
            **_precisions(found),
            "paper_verdict": paper_verdict,
            "verdict": verdict,
        }
    )
    return table.assign(notes=_notes(table, found, comparison))


def count_outcomes(table: pd.DataFrame) -> dict[str, int]:
    """How many of one comparison's features had each outcome."""
    outcomes = {
        "tested": table["tested"],
        "shifted": is_shifted(table),
        "informative": table["informative"],
        "better_than_chance": beats_chance(table),
        **{verdict: table["verdict"] == verdict for verdict in VERDICTS[:3]},
        "one_condition": in_one_condition(table),
    }
    return {name: int(found.sum()) for name, found in outcomes.items()}


def is_shifted(table: pd.DataFrame) -> pd.Series:
    """Whether each feature's distribution differs between the conditions in either class."""
    return table["ks_differs_negative"] | table["ks_differs_positive"]


def smaller_ks_p(table: pd.DataFrame) -> pd.Series:
    return table[[f"ks_p_{name}" for name in CLASSES]].min(axis=1).fillna(1)


def has_changed(table: pd.DataFrame) -> pd.Series:
    """Whether each AUC differs. Unlike `auc_differs`, also where it falls to chance."""
    return table["auc_p_adjusted"] <= ALPHA


def beats_chance(table: pd.DataFrame) -> pd.Series:
    """Whether each feature classifies in both conditions, after Holm's correction."""
    return table["tested"] & (table["better_than_chance"] == "both")


def in_one_condition(table: pd.DataFrame) -> pd.Series:
    """Whether each feature was shown to classify in one condition, and not in the other."""
    return table["tested"] & table["better_than_chance"].isin(SIDES)


def is_reversed(table: pd.DataFrame) -> pd.Series:
    """Whether each feature classifies in both conditions, but in opposite directions."""
    return table["informative"] & ((table["auc_a"] > 0.5) != (table["auc_b"] > 0.5))


def _by_condition(name: str, values: Iterable[Any]) -> CsvColumns:
    return {f"{name}_{side}": value for side, value in zip(SIDES, values, strict=True)}


def _with_limits(intervals: CsvColumns) -> CsvColumns:
    return {
        name + end: values
        for name, interval in intervals.items()
        for end, values in zip(("", "_low", "_high"), interval, strict=True)
    }


def _ks_tests(found: Measurements, tested: Flags) -> CsvColumns:
    columns: CsvColumns = {}
    for name, (distance, p) in zip(CLASSES, found.ks, strict=True):
        in_family = np.where(tested, p, np.nan)
        adjusted = holm_adjust(in_family)
        columns |= {
            f"ks_d_{name}": distance,
            f"ks_p_{name}": p,
            f"ks_p_adjusted_{name}": adjusted,
            f"ks_level_{name}": ALPHA / holm_divisors(in_family),
            f"ks_differs_{name}": adjusted <= ALPHA,
        }
    return columns


def _name_conditions(found: Measurements, in_a: Flags, in_b: Flags) -> NDArray[np.str_]:
    return np.where(found.measurable, np.array(["neither", *SIDES, "both"])[in_a + 2 * in_b], "")


def _chance_tests(found: Measurements, family: Flags) -> CsvColumns:
    """One family for both conditions. A feature outside it is held to its strictest level."""
    p = found.chance_p
    adjusted = holm_adjust(np.where(family, p, np.nan).ravel()).reshape(p.shape)
    adjusted = np.where(family, adjusted, np.minimum(p * 2 * max(family.sum(), 1), 1))
    return _by_condition("chance_p_adjusted", adjusted) | {
        "better_than_chance": _name_conditions(found, *(adjusted <= ALPHA))
    }


def _our_tests(
    found: Measurements, difference: Difference, family: Flags, informative: Flags, margin: float
) -> tuple[CsvColumns, NDArray[np.str_]]:
    p = _placed(difference.p_of_none(), family)
    equivalence_p = _placed(difference.p_of_margin(margin), family)
    adjusted, equivalence_adjusted = holm_adjust(p), holm_adjust(equivalence_p)
    differs, equivalent = informative & (adjusted <= ALPHA), equivalence_adjusted <= ALPHA
    growth = _placed(difference.growth_needed(margin), family)
    needed = np.ceil(found.lesions.sum(axis=(0, 1)) * growth)
    smallest = _placed(difference.smallest_margins(), family)
    return {
        "auc_p": p,
        "auc_p_adjusted": adjusted,
        "auc_differs": differs,
        "equivalence_p": equivalence_p,
        "equivalence_p_adjusted": equivalence_adjusted,
        "smallest_margin": np.where(informative, smallest, np.nan),
        "lesions_needed": np.where(informative & (equivalent | ~differs), needed, np.nan),
    }, _name_verdicts(informative, equivalent, differs)


def _paper_tests(
    found: Measurements, informative: Flags, margin: float, n_resamples: int
) -> tuple[CsvColumns, NDArray[np.str_]]:
    p = np.where(informative, found.bootstrap_p, np.nan)
    levels, adjusted = ALPHA / holm_divisors(p), holm_adjust(p)
    low, high = difference_limits(found, levels, n_resamples)
    differs, inside = adjusted <= ALPHA, np.maximum(-low, high) < margin - ROUNDING
    return {
        "bootstrap_p": found.bootstrap_p,
        "bootstrap_p_adjusted": adjusted,
        "bootstrap_equivalence_p": found.bootstrap_equivalence_p,
        "paper_level": levels,
        "paper_delta_low": low,
        "paper_delta_high": high,
    }, _name_verdicts(informative, inside & ~differs, differs)


def _precisions(found: Measurements) -> CsvColumns:
    shares = found.lesions[:, 1] / found.lesions.sum(axis=1).clip(1)
    return _by_condition("prevalence", np.where(found.measurable, shares, np.nan)) | _with_limits(
        _by_condition("average_precision", found.average_precision)
        | _by_condition("matched_average_precision", found.matched_average_precision)
    )


def _name_verdicts(informative: Flags, equivalent: Flags, differs: Flags) -> NDArray[np.str_]:
    return np.array(VERDICTS)[np.select([~informative, equivalent, differs], [3, 0, 1], 2)]


def _notes(table: pd.DataFrame, found: Measurements, comparison: Comparison) -> NDArray[np.str_]:
    a, b = comparison.conditions
    reasons = {
        "size feature: shown but not tested": ~table["tested"],
        f"fewer than {FEWEST_IN_CLASS} with a value in some class": ~found.measurable,
        "constant": found.constant,
        "classifies in opposite directions": is_reversed(table),
        f"classifies in {a} only": table["better_than_chance"] == "a",
        f"classifies in {b} only": table["better_than_chance"] == "b",
    }
    return np.select(list(reasons.values()), list(reasons), "")


def _placed(values: Floats, places: Flags) -> Floats:
    whole = np.full(len(places), np.nan)
    whole[places] = values
    return whole
