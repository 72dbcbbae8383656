"""From a table of features to those that survive a change of condition."""

from __future__ import annotations  # which keeps the signatures in help() short

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd
from numpy.typing import ArrayLike

from sureness.api.arguments import Category, Rng, announce, name_categories, values_of
from sureness.api.saving import ROBUSTNESS_FILES, reserve, save
from sureness.plots import PlotMethod
from sureness.report.robustness.findings import findings
from sureness.report.robustness.methods import methods_paragraph
from sureness.robustness.analysis import RobustnessAnalysis, analyse
from sureness.robustness.cases import check_voxel_size, count_cases
from sureness.robustness.verdicts import count_outcomes
from sureness.settings import Columns, RobustnessSettings, Workers
from sureness.settings.keywords import settings_from, takes
from sureness.tables.choosing import Choice
from sureness.tables.feature_lists import feature_list_bytes
from sureness.tables.loading import dataset_from_arrays, load_dataset
from sureness.tables.writing import csv_bytes

if TYPE_CHECKING:
    from sureness.report.page import Section

TESTED_BY_DEFAULT = "non-size"


@dataclass(frozen=True, eq=False, repr=False)
class Robustness:
    """How each feature fares between conditions: the result of `assess_robustness`.

    Attributes
    ----------
    features, cases, voxel_size : pandas.DataFrame
        Each feature's tests and verdict, the counts of lesions, and a check of voxel sizes.
    equivalent, no_difference_found : list of str
        The features that held up.
    findings, notes, methods
        The results in words.

    Examples
    --------
    >>> import numpy as np
    >>> y, site = np.tile([0, 1], 60), np.repeat(["A", "B"], 60)
    >>> X = np.random.default_rng(0).normal(y[:, None], size=(120, 2))
    >>> result = sureness.assess_robustness(X, y, site, n_resamples=200)
    >>> result.features[["feature", "condition_a", "condition_b"]].values.tolist()
    [['x0', 'A', 'B'], ['x1', 'A', 'B']]
    >>> result.save("robustness", report=False)
    """

    analysis: RobustnessAnalysis

    kind: ClassVar = "robustness"

    plot_cases = PlotMethod("robustness_distributions")
    plot_distribution = PlotMethod("robustness_distributions")
    plot_boxes = PlotMethod("robustness_distributions")
    plot_ks_tests = PlotMethod("robustness_distributions")
    plot_auc = PlotMethod("robustness_areas")
    plot_differences = PlotMethod("robustness_areas")
    plot_summary = PlotMethod("robustness_areas")
    plot_precision = PlotMethod("robustness_areas")

    @property
    def features(self) -> pd.DataFrame:
        """As robustness.csv: a row for each feature, stratum and pair of conditions."""
        return self.analysis.features

    @cached_property
    def cases(self) -> pd.DataFrame:
        """As cases.csv: the paper's Table 1, a row for each count."""
        return count_cases(self.analysis)

    @cached_property
    def voxel_size(self) -> pd.DataFrame:
        """Voxel volume compared between the classes in each condition; empty if it is unknown."""
        return check_voxel_size(self.analysis)

    @property
    def equivalent(self) -> list[str]:
        """Features shown to classify equally well, with no difference found in distribution."""
        return self.analysis.held_up(equivalent=True)

    @property
    def no_difference_found(self) -> list[str]:
        """Informative features in which no test found a difference, which proves no likeness."""
        return self.analysis.held_up(equivalent=False)

    @property
    def notes(self) -> tuple[str, ...]:
        """What was left out of the comparisons, and why."""
        return self.analysis.notes

    @property
    def findings(self) -> list[str]:
        """The results in plain words, as the report begins."""
        return findings(self.analysis)

    @property
    def methods(self) -> str:
        """A paragraph for a paper, from the settings used."""
        return methods_paragraph(self.analysis)

    def overview(self) -> pd.DataFrame:
        """How many features had each outcome, in each comparison."""
        tables = self.analysis.tables
        return pd.DataFrame(
            {"comparison": found.title} | count_outcomes(table) for found, table in tables.items()
        )

    def save(self, out: Path | str, report: bool = True) -> None:
        """Write the tables, the lists of features and, if asked, the report with its figures."""
        save(out, self, self.analysis.dataset.sources, report=report)

    def files(self) -> dict[str, bytes]:
        dataset, condition = self.analysis.dataset, self.analysis.condition
        shown = (
            f"AUC shown to be equivalent within {self.analysis.settings.margin:g} across "
            f"{condition}, and no difference found in distribution."
        )
        unrefuted = (
            f"Informative, and no difference found across {condition} in AUC or distribution.\n"
            "That does not show that these features are robust."
        )
        contents = (
            csv_bytes(self.features),
            csv_bytes(self.cases),
            feature_list_bytes(self.equivalent, dataset, shown),
            feature_list_bytes(self.no_difference_found, dataset, unrefuted),
        )
        return dict(zip(ROBUSTNESS_FILES, contents, strict=True))

    def summary(self) -> dict[str, Any]:
        analysis = self.analysis
        used = {"condition": analysis.condition, "resamples": analysis.n_resamples}
        comparisons = [
            {"stratum": found.stratum}
            | dict(zip(("condition_a", "condition_b"), found.conditions, strict=True))
            | count_outcomes(table)
            for found, table in analysis.tables.items()
        ]
        summary = {
            "settings": analysis.settings.record() | used,
            "dataset": analysis.dataset.summary(),
            "features": list(analysis.dataset.features),
            "comparisons": comparisons,
            "equivalent": self.equivalent,
            "no_difference_found": self.no_difference_found,
            "voxel_size": self.voxel_size.to_dict("records"),
            "notes": self.notes,
        }
        return {"robustness": summary}

    def section(self) -> Section:
        from sureness.report.robustness.section import robustness_section

        return robustness_section(self.analysis)

    def __repr__(self) -> str:
        return self.overview().to_string(index=False)

    def _repr_html_(self) -> str:
        items = "".join(f"<li>{escape(text)}</li>" for text in (*self.findings, *self.notes))
        return f"<ul>{items}</ul>{self.overview().to_html(index=False)}"


@takes(RobustnessSettings)
def assess_robustness(
    X: pd.DataFrame | ArrayLike,
    y: ArrayLike,
    condition: Category,
    n_resamples: int | None = RobustnessSettings.resamples,
    rng: Rng = RobustnessSettings.random_seed,
    n_jobs: int = Workers.jobs,
    *,
    by: Category | None = None,
    groups: Category | None = None,
    pair: Category | None = None,
    breakdown: Category | Sequence[str] | Mapping[str, ArrayLike] | pd.DataFrame | None = (),
    ids: Category | None = None,
    features: Choice = None,
    exclude: Choice = None,
    **options: Any,
) -> Robustness:
    """Find which features keep their distribution, and their AUC, between conditions.

    `condition`, `by`, `groups`, `pair` and `ids` each take a value for each lesion, or the name of
    a column of `X`. The size features S1 to S4 are tested only if `features` chooses them.

    Parameters
    ----------
    X
        A row for each lesion and a column for each feature. NaN is a missing value.
    y
        Each lesion's class, boolean or 0/1.
    condition
        How each lesion was imaged: before or after biopsy, field strength, scanner, site.
    groups
        The patient, where one can have several lesions.
    breakdown
        Categories to count by class and condition: one as above, a list of column names, or a
        mapping of names to values.
    ids
        Each lesion's identifier.

    Returns
    -------
    Robustness
        Each feature's tests and verdict, with plots and `save`.

    Examples
    --------
    The second feature reads 3 higher at site B, which the Kolmogorov-Smirnov test finds.

    >>> import numpy as np
    >>> y, site = np.tile([0, 1], 60), np.repeat(["A", "B"], 60)
    >>> X = np.random.default_rng(0).normal(y[:, None], size=(120, 2))
    >>> X[site == "B", 1] += 3
    >>> result = sureness.assess_robustness(X, y, site, n_resamples=200)
    >>> result.features["ks_differs_positive"].tolist()
    [False, True]
    """
    given = [("condition", condition), ("stratum", by), ("pair", pair), *_breakdowns(X, breakdown)]
    categories, (name, by, pair, *breakdown) = name_categories(X, given)
    options |= {"by": by, "pair": pair, "breakdown": breakdown}
    settings = settings_from(RobustnessSettings, options | {"n_resamples": n_resamples, "rng": rng})
    dataset = dataset_from_arrays(
        X,
        y,
        groups=values_of(X, groups),
        ids=values_of(X, ids),
        categories=categories,
        features=features,
        exclude=exclude,
        default_preset=TESTED_BY_DEFAULT,
        repeats_allowed_by=settings.pair,
    )
    announce(dataset)
    return Robustness(analyse(dataset, str(name), settings, n_jobs))


def assess_table(
    table: Path,
    out: Path,
    columns: Columns,
    condition: str,
    settings: RobustnessSettings,
    *,
    report: bool,
    n_jobs: int,
) -> Robustness:
    """As `sureness robustness`: from a table to a folder of results."""
    dataset = load_dataset(
        table,
        columns,
        categories=(condition, *settings.categories),
        default_preset=TESTED_BY_DEFAULT,
        repeats_allowed_by=settings.pair,
    )
    announce(dataset, in_full=True)
    with reserve(
        out, dataset.sources, {Robustness.kind: ROBUSTNESS_FILES}, report=report
    ) as folder:
        result = Robustness(analyse(dataset, condition, settings, n_jobs))
        folder.save([result])
    return result


def _breakdowns(X: Any, given: Any) -> list[tuple[str, Any]]:
    if isinstance(given, Mapping | pd.DataFrame):
        return [("", pd.Series(values, name=str(name))) for name, values in given.items()]
    several = isinstance(given, list | tuple) and len(given) != len(X)
    return [("category", one) for one in (given if several else [given]) if one is not None]
