"""The findings of the robustness analysis in plain words.

A failure to find a difference is never given as a sign that there is none.
"""

from collections.abc import Iterable, Iterator

import pandas as pd

from sureness.robustness.analysis import RobustnessAnalysis
from sureness.robustness.cases import check_voxel_size
from sureness.robustness.design import Comparison
from sureness.robustness.measuring import CLASSES, SIDES
from sureness.robustness.verdicts import (
    beats_chance,
    count_outcomes,
    has_changed,
    in_one_condition,
    is_reversed,
    is_shifted,
    smaller_ks_p,
)
from sureness.stats.holm import ALPHA
from sureness.wording import class_words, count, listing

MOST_NAMED = 5
LONGEST_LIST = 110
MOST_IN_FULL = 2
MOST_IN_BRIEF = 8


def findings(analysis: RobustnessAnalysis) -> list[str]:
    whole = [comparison for comparison in analysis.tables if comparison.whole]
    in_full = whole if len(whole) <= MOST_IN_FULL else []
    others = list(analysis.tables)[len(in_full) :]
    sentences = [_headline(analysis)]
    sentences += [text for comparison in in_full for text in _in_full(analysis, comparison)]
    sentences += [_in_brief(analysis, comparison) for comparison in others[:MOST_IN_BRIEF]]
    if untold := others[MOST_IN_BRIEF:]:
        sentences.append(f"The table of outcomes has {count(len(untold), 'more comparison')}.")
    return sentences


def cautions(analysis: RobustnessAnalysis) -> list[str]:
    voxels = check_voxel_size(analysis)
    warnings = (
        f"Voxel size differs between the classes in {level}, so a feature may classify there "
        "because of how the lesions were scanned."
        for level in voxels.loc[voxels["ks_p"] < ALPHA, "condition"]
    )
    return [*warnings, *analysis.notes]


def _headline(analysis: RobustnessAnalysis) -> str:
    held, unrefuted = (analysis.held_up(equivalent=kind) for kind in (True, False))
    total = count(analysis.dataset.features.shape[1], "feature")
    lead = (
        f"Of {total} tested, {len(held) or 'none'} {'were' if len(held) > 1 else 'was'} shown to "
        f"hold up across {analysis.condition}{_some(held)}. That takes an AUC equivalent within "
        f"{analysis.settings.margin:g}, and no shift found in distribution."
    )
    whole = [table for comparison, table in analysis.tables.items() if comparison.whole]
    others = set(unrefuted).intersection(*(t["feature"][beats_chance(t)] for t in whole)) - set(
        held
    )
    if not others:
        return lead
    return (
        f"{lead} In {count(len(others), 'other feature' if held else 'feature')} better than "
        "chance, no difference was found, but that is not evidence of robustness."
    )


def _in_full(analysis: RobustnessAnalysis, comparison: Comparison) -> Iterator[str]:
    table, margin = analysis.tables[comparison].sort_values("auc_p"), analysis.settings.margin
    words, (a, b) = class_words(analysis.dataset.class_names), comparison.conditions
    yield _shifts(table[is_shifted(table)], comparison, words)
    yield _verdicts(table, comparison, margin)
    unjudged = has_changed(table) & ~table["informative"] & ~in_one_condition(table)
    if len(different := table[(table["verdict"] == "different") | unjudged]):
        yield _changes(different, comparison)
    if len(turned := different[is_reversed(different)]):
        yield (
            f"The direction reverses for {count(len(turned), 'feature')}, so that values which "
            f"mean {words[1]} in {a} mean {words[0]} in {b}{_some(turned['feature'])}."
        )
    if len(unsettled := table[beats_chance(table) & (table["verdict"] == "inconclusive")]):
        yield _needed(unsettled, len(comparison.lesions), margin)
    if len(lone := table[in_one_condition(table)]):
        yield _one_condition(lone, comparison)


def _shifts(shifted: pd.DataFrame, comparison: Comparison, words: tuple[str, str]) -> str:
    between = f"between {listing(comparison.conditions)}"
    if shifted.empty:
        return f"No shift in distribution was found {between}, which does not rule one out."
    numbers = (shifted[f"ks_differs_{name}"].sum() for name in CLASSES)
    by_class = listing(f"{n} among {word}" for n, word in zip(numbers, words, strict=True))
    names = shifted["feature"].iloc[smaller_ks_p(shifted).argsort()]
    return (
        f"The distribution shifts {between} for {count(len(shifted), 'feature')} "
        f"({by_class} lesions){_some(names)}."
    )


def _verdicts(table: pd.DataFrame, comparison: Comparison, margin: float) -> str:
    shown, both = beats_chance(table), f"in both {listing(comparison.conditions)}"
    found, screened = count_outcomes(table[shown]), int((table["informative"] & ~shown).sum())
    if shown.any():
        text = (
            f"Better than chance {both}, after Holm's correction: {count(shown.sum(), 'feature')}. "
            f"The AUC is equivalent within {margin:g} for {found['equivalent'] or 'none'}, "
            f"different for {found['different'] or 'none'}, and inconclusive for "
            f"{found['inconclusive'] or 'none'}."
        )
    else:
        text = f"After Holm's correction, no feature was shown to be better than chance {both}"
        text += "." if screened else ", so none has a verdict."
    if not screened:
        return text
    return (
        f"{text} The table also gives a verdict for {count(screened, 'feature')} that passed only "
        "the uncorrected screen, as some do by luck."
    )


def _needed(unsettled: pd.DataFrame, n_lesions: int, margin: float) -> str:
    low, high = (f"{v:.2f}" for v in unsettled["smallest_margin"].agg(["min", "max"]))
    supported = f"a margin of {low}" if low == high else f"margins of {low} to {high}"
    lead = (
        "Inconclusive means that the data show neither a difference nor equivalence within "
        f"{margin:g}. They support {supported}."
    )
    if (needed := unsettled["lesions_needed"].median()) <= n_lesions:
        return f"{lead} A cohort of this size would usually show equal AUCs to be equivalent."
    return (
        f"{lead} If the true AUCs are equal, showing it would typically take about "
        f"{float(f'{needed:.2g}'):,.0f} lesions, against {n_lesions:,} here."
    )


def _one_condition(lone: pd.DataFrame, comparison: Comparison) -> str:
    sides = lone["better_than_chance"].map(dict(zip(SIDES, comparison.conditions, strict=True)))
    where = listing(f"{n} in {level}" for level, n in sides.value_counts().items())
    lead = f"Better than chance in one condition only: {count(len(lone), 'feature')} ({where})"
    doubt = "the two AUCs were not shown to differ, so the cause may be too few lesions"
    if (lost := lone[has_changed(lone)]).empty:
        return f"{lead}, namely {_first_few(list(lone['feature']))}. But {doubt}."
    rest = f" For the rest, {doubt}." if len(lost) < len(lone) else ""
    return f"{lead}. {_changes(lost, comparison)}{rest}"


def _in_brief(analysis: RobustnessAnalysis, comparison: Comparison) -> str:
    table = analysis.tables[comparison]
    found, changed = count_outcomes(table), table[has_changed(table)].sort_values("auc_p")
    shown = count_outcomes(table[beats_chance(table)])
    return (
        f"For {comparison.title} ({len(comparison.lesions):,} lesions), a shift was found in "
        f"{count(found['shifted'], 'feature')}. Better than chance in both conditions: "
        f"{shown['tested']} ({shown['equivalent']} equivalent, {shown['different']} "
        f"different, {shown['inconclusive']} inconclusive); in one only: {found['one_condition']}."
    ) + (f" {_changes(changed, comparison)}" if len(changed) else "")


def _changes(table: pd.DataFrame, comparison: Comparison) -> str:
    rows = zip(table["feature"], table["auc_a"], table["auc_b"], strict=True)
    changes = _first_few([f"{name} ({a:.2f} to {b:.2f})" for name, a, b in rows])
    return f"From {' to '.join(comparison.conditions)}, the AUC changes for {changes}."


def _some(names: Iterable[str]) -> str:
    listed = list(names)
    return f": {_first_few(listed)}" if listed else ""


def _first_few(items: list[str]) -> str:
    shown = items[:MOST_NAMED]
    while len(shown) > 1 and sum(map(len, shown)) > LONGEST_LIST:
        shown.pop()
    return listing([*shown, f"{len(items) - len(shown)} more"] if shown != items else shown)
