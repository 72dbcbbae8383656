"""From one comparison's measurements to its table: Holm's corrections, and the verdicts."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sureness.robustness.design import Comparison
from sureness.robustness.draws import draw
from sureness.robustness.measuring import (
    CLASSES,
    ROUNDING,
    SIDES,
    Fields,
    difference_limits,
    measure_features,
)
from sureness.settings import RobustnessSettings
from sureness.stats.areas_difference import Difference
from sureness.stats.holm import ALPHA, holm_adjust, holm_divisors
from sureness.stats.resampling import FEWEST_IN_CLASS

VERDICTS = ("equivalent", "different", "inconclusive", "not tested")


def _with_limits(*names: str) -> list[str]:
    return [name + end for name in names for end in ("", "_low", "_high")]


# fmt: off
COLUMNS = (
    "feature", "stratum", "condition_a", "condition_b",
    "n_negative_a", "n_positive_a", "n_negative_b", "n_positive_b", "tested",
    *(f"ks_{part}_{name}" for name in CLASSES
      for part in ("d", "p", "p_adjusted", "level", "differs")),
    "direction", *_with_limits("auc_a", "auc_b", "delta_auc"), "classifies_in", "informative",
    "auc_p", "auc_p_adjusted", "auc_differs", "equivalence_p", "equivalence_p_adjusted",
    "smallest_margin", "lesions_needed",
    "bootstrap_p", "bootstrap_p_adjusted", "bootstrap_equivalence_p",
    "paper_level", "paper_delta_low", "paper_delta_high",
    *_with_limits("delong_auc_a", "delong_auc_b"), "delong_p", "delong_p_adjusted",
    "prevalence_a", "prevalence_b",
    *_with_limits("average_precision_a", "average_precision_b"),
    *_with_limits("matched_average_precision_a", "matched_average_precision_b"),
    "paper_verdict", "verdict", "notes",
)
# fmt: on


def judge_features(
    features: pd.DataFrame,
    tested: NDArray[np.bool_],
    comparison: Comparison,
    settings: RobustnessSettings,
    n_resamples: int,
    n_jobs: int,
) -> pd.DataFrame:
    """A row for each feature. Those not `tested` are described, but join no family of tests."""
    values, margin = features.to_numpy()[comparison.lesions].T, settings.margin
    draws = draw(comparison, n_resamples, settings.random_seed)
    fields, difference = measure_features(values, comparison, draws, margin, n_jobs)
    fields["tested"] = tested
    fields |= _distributions(fields) | _screen(fields)
    fields |= _verdicts(fields, difference, margin)

    informative = fields["informative"]
    bootstrap_p = np.where(informative, fields["bootstrap_p"], np.nan)
    levels = ALPHA / holm_divisors(bootstrap_p)
    low, high = difference_limits(fields, levels, n_resamples)
    adjusted = holm_adjust(bootstrap_p)
    differs, inside = adjusted <= ALPHA, np.maximum(-low, high) < margin - ROUNDING
    columns: dict[str, Any] = fields | {
        "feature": features.columns,
        "stratum": comparison.stratum,
        "condition_a": comparison.conditions[0],
        "condition_b": comparison.conditions[1],
        "bootstrap_p_adjusted": adjusted,
        "paper_level": levels,
        "paper_delta_low": low,
        "paper_delta_high": high,
        "paper_verdict": _name_verdicts(informative, inside & ~differs, differs),
        "notes": _notes(fields, comparison),
    }
    return pd.DataFrame({name: columns[name] for name in COLUMNS})


def count_outcomes(table: pd.DataFrame) -> dict[str, int]:
    """How many of one comparison's features had each outcome."""
    outcomes = {
        "tested": table["tested"],
        "shifted": is_shifted(table),
        "informative": table["informative"],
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


def in_one_condition(table: pd.DataFrame) -> pd.Series:
    """Whether each feature was shown to classify in one condition, and not in the other."""
    return table["tested"] & table["classifies_in"].isin(SIDES)


def is_reversed(table: pd.DataFrame | Fields) -> Any:
    """Whether each feature classifies in both conditions, but in opposite directions."""
    return table["informative"] & ((table["auc_a"] > 0.5) != (table["auc_b"] > 0.5))


def _distributions(fields: Fields) -> Fields:
    found: Fields = {}
    for name in CLASSES:
        p = np.where(fields["tested"], fields[f"ks_p_{name}"], np.nan)
        found[f"ks_p_adjusted_{name}"] = adjusted = holm_adjust(p)
        found[f"ks_level_{name}"] = ALPHA / holm_divisors(p)
        found[f"ks_differs_{name}"] = adjusted <= ALPHA
    return found


def _screen(fields: Fields) -> Fields:
    a, b = ((fields[f"auc_{s}_low"] > 0.5) | (fields[f"auc_{s}_high"] < 0.5) for s in SIDES)
    where = np.array(["neither", "a", "b", "both"])[a + 2 * b]
    return {
        "classifies_in": np.where(fields["measurable"], where, ""),
        "informative": a & b & fields["tested"],
    }


def _verdicts(fields: Fields, difference: Difference, margin: float) -> Fields:
    # The family is every feature tested. The screen favours AUCs that came out high by chance,
    # so a correction over the informative features alone does not hold its level.
    family, informative = fields["tested"] & fields["measurable"], fields["informative"]
    difference = difference.among(family)
    p = _placed(difference.p_of_none(), family)
    equivalence_p = _placed(difference.p_of_margin(margin), family)
    adjusted, equivalence_adjusted = holm_adjust(p), holm_adjust(equivalence_p)
    differs = informative & (adjusted <= ALPHA)
    lesions = sum(fields[f"n_{name}_{side}"] for name in CLASSES for side in SIDES)
    needed = np.ceil(lesions * _placed(difference.growth_needed(margin), family))
    smallest = _placed(difference.smallest_margins(), family)
    verdicts = _name_verdicts(informative, equivalence_adjusted <= ALPHA, differs)
    return {
        "auc_p": p,
        "auc_p_adjusted": adjusted,
        "auc_differs": differs,
        "equivalence_p": equivalence_p,
        "equivalence_p_adjusted": equivalence_adjusted,
        "smallest_margin": np.where(informative, smallest, np.nan),
        "lesions_needed": np.where(informative & (verdicts != "different"), needed, np.nan),
        "delong_p_adjusted": holm_adjust(np.where(family, fields["delong_p"], np.nan)),
        "verdict": verdicts,
    }


def _name_verdicts(
    informative: NDArray[np.bool_], equivalent: NDArray[np.bool_], differs: NDArray[np.bool_]
) -> NDArray[np.str_]:
    return np.array(VERDICTS)[np.select([~informative, equivalent, differs], [3, 0, 1], 2)]


def _notes(fields: Fields, comparison: Comparison) -> NDArray[np.str_]:
    a, b = comparison.conditions
    reasons = {
        "size feature: shown but not tested": ~fields["tested"],
        f"fewer than {FEWEST_IN_CLASS} with a value in some class": ~fields["measurable"],
        "constant": fields["constant"],
        "classifies in opposite directions": is_reversed(fields),
        f"classifies in {a} only": fields["classifies_in"] == "a",
        f"classifies in {b} only": fields["classifies_in"] == "b",
    }
    return np.select(list(reasons.values()), list(reasons), "")


def _placed(values: NDArray[np.float64], places: NDArray[np.bool_]) -> NDArray[np.float64]:
    whole = np.full(len(places), np.nan)
    whole[places] = values
    return whole
