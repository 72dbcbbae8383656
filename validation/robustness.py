"""The robustness analysis on simulated cohorts whose true AUCs and distributions are known.

Every run uses the paper's 2000 resamples. Features are independent unless a table says otherwise,
which is the hardest case for a correction over many tests.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri

import sureness
from sureness.parallel import spread
from sureness.stats.holm import ALPHA, holm_adjust
from validation.tables import Table

PAPER_SIZES = (80, 34, 46, 178)
"""Benign and malignant lesions before biopsy, and then after."""
N_FEATURES = 34
MARGIN = 0.1
RUNS = 400
PAPER_LIKE_AUCS = (*np.linspace(0.66, 0.78, 14), *np.linspace(0.5, 0.6, 20))


@dataclass(frozen=True)
class Scenario:
    """Normal features of unit variance, with the positive class moved to give each its AUC."""

    aucs: tuple[float, ...] = PAPER_LIKE_AUCS
    changes: tuple[float, ...] = ()
    """What the second condition adds to the AUC of the first features."""
    shifts: tuple[float, ...] = ()
    """What it adds to their values in both classes, in standard deviations."""
    sizes: tuple[int, ...] = PAPER_SIZES
    """Of patients."""
    n_values: int | None = None
    """Round every feature to so many values."""
    most_lesions: tuple[int, int] = (1, 1)
    """A patient has from one lesion to so many, in each condition."""
    paired: bool = False
    grouped: bool = True
    between_features: float = 0.0
    within_patient: float = 0.7

    def assess(self, rng: np.random.Generator) -> pd.DataFrame:
        cells = np.repeat(np.arange(4), self.sizes)
        patients = np.arange(len(cells)) % sum(self.sizes[: 2 if self.paired else 4])
        n_lesions = rng.integers(1, np.array(self.most_lesions)[cells // 2], endpoint=True)
        cells, patients = cells.repeat(n_lesions), patients.repeat(n_lesions)
        second, positive = cells[:, None] // 2, cells % 2 == 1
        values = np.sqrt(self.within_patient) * self._noise(len(cells), rng)[patients]
        values += np.sqrt(1 - self.within_patient) * self._noise(len(cells), rng)
        aucs = np.array(self.aucs) + second * self._padded(self.changes)
        values += positive[:, None] * np.sqrt(2) * ndtri(aucs) + second * self._padded(self.shifts)
        if self.n_values:
            values = np.digitize(values, np.linspace(-0.8, 1.6, self.n_values - 1))
        groups = patients if self.grouped else None
        return sureness.assess_robustness(
            values, positive, cells // 2, 2000, rng, 1, groups=groups, margin=MARGIN
        ).features

    def _noise(self, n_rows: int, rng: np.random.Generator) -> NDArray[np.float64]:
        own, shared = rng.normal(size=(n_rows, len(self.aucs))), rng.normal(size=(n_rows, 1))
        return np.sqrt(1 - self.between_features) * own + np.sqrt(self.between_features) * shared

    def _padded(self, first: tuple[float, ...]) -> NDArray[np.float64]:
        return np.pad(first, (0, len(self.aucs) - len(first)))


def times(factor: int) -> tuple[int, ...]:
    return tuple(factor * size for size in PAPER_SIZES)


def outcomes(
    scenario: Scenario, observe: Callable[[pd.DataFrame], list], runs: int
) -> NDArray[np.float64]:
    """(run, what is observed). Each run has a seed of its own."""
    one_run = partial(_observe, scenario, observe)
    return np.array(list(spread(one_run, range(runs), n_jobs=-1, on="processes")), float)


def _observe(scenario: Scenario, observe: Callable[[pd.DataFrame], list], seed: int) -> list:
    return observe(scenario.assess(np.random.default_rng(seed)))


def rates(
    scenarios: dict[str, Scenario], observe: Callable[[pd.DataFrame], list], runs: int
) -> list[tuple[str, ...]]:
    """A row for each scenario: mean percentages, each with its Monte Carlo standard error."""
    rows = []
    for name, scenario in scenarios.items():
        found = 100 * outcomes(scenario, observe, runs)
        errors = found.std(axis=0, ddof=1) / np.sqrt(runs)
        rows.append((name, *map("{:.1f} ± {:.1f}".format, found.mean(axis=0), errors)))
    return rows


def false_differences(runs: int) -> Table:
    def observe(table: pd.DataFrame) -> list:
        return [
            table.ks_differs_negative.any(),
            table.ks_differs_positive.any(),
            (table.auc_p_adjusted <= ALPHA).any(),
            (table.paper_verdict == "different").any(),
        ]

    several = Scenario(most_lesions=(4, 4))
    scenarios = {
        "The paper's sizes": Scenario(),
        "Four distinct values": Scenario(n_values=4),
        "1 to 4 lesions a patient": several,
        "The same, patients not declared": replace(several, grouped=False),
        "1 to 4 lesions in one condition, 1 in the other; four values": Scenario(
            most_lesions=(4, 1), n_values=4
        ),
        "40 + 40 lesions, paired": Scenario(sizes=(40,) * 4, paired=True),
        "The paper's 1.5 T stratum, AUC 0.85": Scenario(
            (0.85,) * N_FEATURES, sizes=(43, 13, 30, 111)
        ),
    }
    return Table(
        f"Robustness with no effect: % of {runs} cohorts with any false difference in 34 features",
        ("Cohort", "KS, negative", "KS, positive", "AUC", "AUC, `paper_verdict`"),
        rates(scenarios, observe, runs),
    )


def false_equivalence(runs: int) -> Table:
    def observe(table: pd.DataFrame) -> list:
        percentile = table.bootstrap_equivalence_p[table.informative].to_numpy()
        return [
            (table.verdict == "equivalent").any(),
            (holm_adjust(percentile) <= ALPHA).any(),
            (table.paper_verdict == "equivalent").any(),
        ]

    def at_margin(auc: float, n_features: int = 14, **design) -> Scenario:
        return Scenario((auc,) * n_features, (-MARGIN,) * n_features, **design)

    scenarios = {
        "14 features, AUC 0.80 to 0.70, the paper's sizes": at_margin(0.8),
        "The same, four times the sizes": at_margin(0.8, sizes=times(4)),
        "14 features, AUC 0.95 to 0.85, the paper's sizes": at_margin(0.95),
        "14 features, AUC 0.85 to 0.95, the paper's 1.5 T stratum": Scenario(
            (0.85,) * 14, (MARGIN,) * 14, sizes=(43, 13, 30, 111)
        ),
        "14 features, AUC 0.62 to 0.52, four times the sizes": at_margin(0.62, sizes=times(4)),
        "14 features, AUC 0.80 to 0.70, 60 + 60 paired": at_margin(
            0.8, sizes=(60,) * 4, paired=True
        ),
    }
    # One feature is quick, and its rate is the closest to the level, so it gets more runs.
    alone = f"1 feature, AUC 0.80 to 0.70, four times the sizes ({5 * runs} cohorts)"
    single = rates({alone: at_margin(0.8, 1, sizes=times(4))}, observe, 5 * runs)
    return Table(
        f"Robustness with every feature at the margin: % of {runs} cohorts with any equivalent",
        ("Cohort", "`verdict`", "Percentile tests over informative features", "`paper_verdict`"),
        rates(scenarios, observe, runs) + single,
    )


def power(runs: int) -> list[Table]:
    shifts, losses = (0.5, 0.75, 1.0), (0.1, 0.2, 0.3, 0.7)

    def shifted(table: pd.DataFrame) -> list:
        found = table[["ks_differs_negative", "ks_differs_positive"]]
        return list(found[: len(shifts)].to_numpy().ravel())

    def lost(table: pd.DataFrame) -> list:
        planted, same = table[: len(losses)], table[len(losses) : 14]
        return [*(planted.auc_p_adjusted <= ALPHA), (same.verdict == "equivalent").mean()]

    losing = Scenario((0.85,) * 4 + (0.75,) * 10 + PAPER_LIKE_AUCS[14:], tuple(-np.array(losses)))
    sizes = {"The paper's sizes": 1, "Four times": 4, "Eight times": 8}
    return [
        Table(
            f"Robustness: % of {runs} cohorts in which a shift is found, among 34 features",
            ("Cohort", *(f"{s} SD, {name}" for s in shifts for name in ("negative", "positive"))),
            rates({"The paper's sizes": Scenario(shifts=shifts)}, shifted, runs),
        ),
        Table(
            f"Robustness: % of {runs} cohorts in which a change in AUC is found, among 34 features",
            (
                "Cohort",
                *(f"0.85 to {0.85 - loss:.2f}" for loss in losses),
                "0.75 in both, shown equivalent",
            ),
            rates({name: replace(losing, sizes=times(k)) for name, k in sizes.items()}, lost, runs),
        ),
    ]


def like_the_paper(runs: int) -> Table:
    def observe(table: pd.DataFrame) -> list:
        informative = table[table.informative]
        return [
            table.ks_differs_negative.sum(),
            table.ks_differs_positive.sum(),
            len(informative),
            (table.paper_verdict == "different").sum(),
            (table.paper_verdict == "equivalent").sum(),
            (table.verdict == "different").sum(),
            (table.verdict == "equivalent").sum(),
            table.prevalence_a[0],
            table.prevalence_b[0],
            informative.smallest_margin.median(),
            informative.lesions_needed.median(),
        ]

    published = {
        "Features shifted in benign lesions": ("3", 0),
        "Features shifted in cancers": ("2", 0),
        "Informative features": ("14", 0),
        "Different, by the paper's rule": ("0", 0),
        "Equivalent, by the paper's rule": ("0", 0),
        "Different, by `verdict`": ("", 0),
        "Equivalent, by `verdict`": ("", 0),
        "Baseline precision before biopsy": ("0.3", 2),
        "Baseline precision after biopsy": ("0.7, a slip for 0.79", 2),
        "Median `smallest_margin`": ("", 2),
        "Median `lesions_needed`": ("", 0),
    }
    found = outcomes(Scenario(shifts=(0.9,) * 3, between_features=0.3), observe, runs)
    rows = []
    for (name, (theirs, digits)), column in zip(published.items(), found.T, strict=True):
        low, high = np.nanquantile(column, [0.025, 0.975])
        mean, error = np.nanmean(column), np.nanstd(column, ddof=1) / np.sqrt(runs)
        ours = f"{mean:,.{digits + 1}f} ± {error:.{digits + 1}f}"
        rows.append((name, theirs, ours, f"{low:,.{digits}f} to {high:,.{digits}f}"))
    return Table(
        f"Robustness in {runs} cohorts shaped like the biopsy paper's: 80 + 34 and 46 + 178 "
        "lesions; 34 features correlated at 0.3, 14 with AUCs of 0.66 to 0.78, 3 shifted by 0.9 SD",
        ("Result", "Published", "Our mean", "95% of cohorts"),
        rows,
    )


def study() -> list[Table]:
    return [
        false_differences(RUNS),
        false_equivalence(RUNS),
        *power(RUNS // 4),
        like_the_paper(RUNS // 4),
    ]
