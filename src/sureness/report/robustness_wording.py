"""The robustness analysis in plain words: what was found, and how."""

from collections.abc import Iterable, Iterator
from importlib.metadata import version

import pandas as pd

from sureness.evaluation.wording import class_words, count, listing
from sureness.robustness.analysis import Analysis
from sureness.robustness.cases import check_voxel_size, compared_levels
from sureness.robustness.design import Comparison
from sureness.robustness.draws import MOST_FOR_PRECISION
from sureness.robustness.measuring import CLASSES
from sureness.robustness.verdicts import count_outcomes, in_one_condition, is_reversed, is_shifted
from sureness.stats.areas_difference import POWER
from sureness.stats.holm import ALPHA

MOST_NAMED = 5
LONGEST_LIST = 110
MOST_TOLD = 3
"""Comparisons told in full. The others get a sentence each, up to three times as many."""


def findings(analysis: Analysis) -> list[str]:
    """A failure to find a difference is never given as a sign that there is none."""
    sentences = [_headline(analysis)]
    for index, comparison in enumerate(list(analysis.tables)[: 3 * MOST_TOLD]):
        in_full = comparison.whole and index < MOST_TOLD
        sentences += (
            _in_full(analysis, comparison) if in_full else [_in_brief(analysis, comparison)]
        )
    if (untold := len(analysis.tables) - 3 * MOST_TOLD) > 0:
        sentences.append(f"The table of outcomes has {count(untold, 'more comparison')}.")
    return sentences


def cautions(analysis: Analysis) -> list[str]:
    voxels = check_voxel_size(analysis)
    confounded = voxels.loc[voxels["ks_p"] < ALPHA, "condition"]
    warning = (
        f"Voxel size differs between the classes in {level}, so a feature may classify there "
        "because of how the lesions were scanned."
        for level in confounded
    )
    return [*warning, *analysis.notes]


def _headline(analysis: Analysis) -> str:
    held, unrefuted = (analysis.held_up(equivalent=kind) for kind in (True, False))
    total, margin = analysis.dataset.features.shape[1], analysis.settings.margin
    tested = f"Of {count(total, 'feature')} tested across {analysis.condition}"
    claim = (
        f"both an AUC shown to be equivalent within {margin:g} and no shift found in distribution"
    )
    lead = f"{tested}, {_have(len(held))} {claim}{_some(held)}."
    if not (others := [name for name in unrefuted if name not in held]):
        return lead
    return (
        f"{lead} In {count(len(others), 'other feature' if held else 'feature')} better than chance, no "
        "difference was found, but that is not evidence of robustness."
    )


def _in_full(analysis: Analysis, comparison: Comparison) -> Iterator[str]:
    table, (a, b) = analysis.tables[comparison], comparison.conditions
    words = class_words(analysis.dataset.class_names)
    shifted = table[is_shifted(table)]
    if shifted.empty:
        yield f"No shift in distribution was found between {a} and {b}. Smaller shifts are not ruled out."
    else:
        shifted = shifted.iloc[shifted[["ks_p_negative", "ks_p_positive"]].min(axis=1).argsort()]
        by_class = (
            f"{shifted[f'ks_differs_{c}'].sum()} among {w}"
            for c, w in zip(CLASSES, words, strict=True)
        )
        yield (
            f"The distribution shifts between {a} and {b} for {count(len(shifted), 'feature')} "
            f"({listing(by_class)} lesions){_some(shifted['feature'])}."
        )
    yield _verdicts(table, comparison, analysis.settings.margin)
    if len(different := table[table["verdict"] == "different"].sort_values("auc_p")):
        yield f"From {a} to {b}, the AUC changes for {_changes(different)}."
    if len(turned := table[is_reversed(table)]):
        yield (
            f"The direction reverses for {count(len(turned), 'feature')}, so that values which mean "
            f"{words[1]} in {a} mean {words[0]} in {b}{_some(turned['feature'])}."
        )
    if len(unsettled := table[table["verdict"] == "inconclusive"]):
        yield _needed(unsettled, len(comparison.lesions), analysis.settings.margin)
    if len(lone := table[in_one_condition(table)].sort_values("auc_p")):
        yield _one_condition(lone, comparison)


def _verdicts(table: pd.DataFrame, comparison: Comparison, margin: float) -> str:
    found, both = count_outcomes(table), "in both {} and {}".format(*comparison.conditions)
    if not found["informative"]:
        return f"No feature was shown to classify better than chance {both}, so none has a verdict."
    return (
        f"Better than chance {both}: {count(found['informative'], 'feature')}. The AUC is "
        f"equivalent within {margin:g} for {found['equivalent'] or 'none'}, different for "
        f"{found['different'] or 'none'}, and inconclusive for {found['inconclusive'] or 'none'}."
    )


def _needed(unsettled: pd.DataFrame, n_lesions: int, margin: float) -> str:
    low, high = (f"{v:.2f}" for v in unsettled["smallest_margin"].agg(["min", "max"]))
    supported = f"a margin of {low}" if low == high else f"margins of {low} to {high}"
    needed = unsettled["lesions_needed"].median()
    sentence = (
        "Inconclusive means that the data show neither a difference nor equivalence. "
        f"They support {supported}."
    )
    if needed <= n_lesions:
        return f"{sentence} The cohort is large enough for equal AUCs, so these may lie near the margin."
    return (
        f"{sentence} If the true AUCs are equal, showing that within {margin:g} would typically "
        f"take about {float(f'{needed:.2g}'):,.0f} lesions, against {n_lesions:,} here."
    )


def _one_condition(lone: pd.DataFrame, comparison: Comparison) -> str:
    sides = lone["classifies_in"].map(dict(zip("ab", comparison.conditions, strict=True)))
    where = listing(f"{n} in {level}" for level, n in sides.value_counts().items())
    lead = f"Better than chance in one condition only: {count(len(lone), 'feature')} ({where})."
    lost = lone[lone["auc_p_adjusted"] <= ALPHA]
    doubt = "the two AUCs were not shown to differ, so the cause may be too few lesions"
    if lost.empty:
        return f"{lead[:-1]}{_some(lone['feature'])}. But {doubt}."
    rest = f" For the rest, {doubt}." if len(lost) < len(lone) else ""
    a, b = comparison.conditions
    return f"{lead} From {a} to {b}, the AUC changes for {_changes(lost)}.{rest}"


def _in_brief(analysis: Analysis, comparison: Comparison) -> str:
    found = count_outcomes(analysis.tables[comparison])
    return (
        f"{comparison.title} ({len(comparison.lesions):,} lesions): "
        f"{count(found['shifted'], 'feature')} shifted; {found['informative']} better than chance in "
        f"both conditions ({found['equivalent']} equivalent, {found['different']} different, "
        f"{found['inconclusive']} inconclusive), and {found['one_condition']} in one only."
    )


def _changes(table: pd.DataFrame) -> str:
    rows = zip(table["feature"], table["auc_a"], table["auc_b"], strict=True)
    return _first_few([f"{name} ({a:.2f} to {b:.2f})" for name, a, b in rows])


def _have(number: int) -> str:
    return f"{number or 'none'} {'have' if number > 1 else 'has'}"


def _some(names: Iterable[str]) -> str:
    listed = list(names)
    return f": {_first_few(listed)}" if listed else ""


def _first_few(items: list[str]) -> str:
    shown = items[:MOST_NAMED]
    while len(shown) > 1 and sum(map(len, shown)) > LONGEST_LIST:
        shown.pop()
    return listing([*shown, f"{len(items) - len(shown)} more"] if shown != items else shown)


def methods_paragraph(analysis: Analysis) -> str:
    return " ".join((*_design(analysis), *_tests(analysis)))


def _design(analysis: Analysis) -> Iterator[str]:
    dataset, settings = analysis.dataset, analysis.settings
    reference, *others = compared_levels(analysis)
    yield (
        f"We compared {count(dataset.features.shape[1], 'feature')} between conditions of "
        f"{analysis.condition} ({listing(others)} against {reference}) with sureness "
        f"{version('sureness')}, following Whitney et al. (J Med Imaging 2019;6:031408)."
    )
    if analysis.values.shape[1] > dataset.features.shape[1]:
        untested = analysis.values.columns.difference(dataset.features.columns)
        yield f"Size features ({listing(untested)}) were described but not tested."
    if dataset.features.isna().any(axis=None):
        yield "Each feature was analysed in the lesions that had a value for it."
    if settings.by:
        yield f"The analysis was repeated within each level of {settings.by}, as a separate family of tests."


def _tests(analysis: Analysis) -> Iterator[str]:
    settings, n_resamples = analysis.settings, analysis.n_resamples
    clustered = any(found.clustered for found in analysis.tables)
    unit = (
        "patients" if analysis.dataset.groups is not None else "pairs" if clustered else "lesions"
    )
    yield (
        "Within each class, distributions were compared by the two-sample Kolmogorov–Smirnov test, "
        "exact given ties."
    )
    if clustered:
        yield (
            f"Where a class had several rows for some {unit}, its p-value was instead the larger "
            f"of those from {n_resamples:,} permutations and {n_resamples:,} sign flips of whole {unit}."
        )
    together = any(found.n_paired for found in analysis.tables)
    yield (
        f"Each feature's Wilcoxon AUC was estimated in each condition from {n_resamples:,} bootstrap "
        f"resamples of {unit}, stratified by class and condition (random seed {settings.random_seed}), "
        "in one direction for both conditions."
    )
    if together:
        yield f"The {unit} seen under both conditions were resampled together, and the tests allowed for that."
    yield (
        "A feature was informative if its 95% percentile interval excluded 0.5 in both conditions. "
        f"An informative feature was called equivalent if two one-sided tests placed its difference "
        f"in AUC within ±{settings.margin:g}; otherwise different if a two-sided test rejected no "
        "difference; and otherwise inconclusive. These tests joined a Wilson score interval for each "
        "AUC by Newcombe's method, at the effective sample size given by DeLong's variance"
        f"{' for clustered data' if clustered else ''}, with Student's t on one degree of freedom "
        "fewer than the size of the smallest class. Holm's correction over all the features tested "
        f"held each family of tests at {ALPHA}. The sample size needed assumed equal AUCs, the "
        f"present mix of classes and conditions, Holm's strictest level and {POWER:.0%} power. Average "
        f"precision was computed on {'the same' if n_resamples <= MOST_FOR_PRECISION else f'the first {MOST_FOR_PRECISION:,}'} "
        "resamples, as drawn and with the larger class thinned to the size of the smaller."
    )
