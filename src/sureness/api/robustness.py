"""From a table of features to those that survive a change of condition."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd
from numpy.typing import ArrayLike

from sureness.api.arguments import Category, Rng, announce, named_values, seed_from
from sureness.api.saving import save_results
from sureness.files import OutputFolder
from sureness.plots import PlotMethod
from sureness.report.robustness.findings import findings
from sureness.report.robustness.methods import methods_paragraph
from sureness.robustness.analysis import RobustnessAnalysis, analyse
from sureness.robustness.cases import check_voxel_size, count_cases
from sureness.robustness.verdicts import count_outcomes
from sureness.settings.robustness import RobustnessSettings
from sureness.settings.tables import Columns
from sureness.tables.choosing import Choice
from sureness.tables.dataset import Dataset
from sureness.tables.feature_lists import feature_list_bytes
from sureness.tables.loading import dataset_from_arrays, load_dataset
from sureness.tables.writing import csv_bytes

if TYPE_CHECKING:
    from sureness.report.page import Section

FILES = ("robustness.csv", "cases.csv", "equivalent.txt", "no-difference-found.txt")
TESTED_BY_DEFAULT = "non-size"
DEFAULTS = RobustnessSettings()


@dataclass(frozen=True, eq=False, repr=False)
class Robustness:
    """How each feature fares between conditions."""

    analysis: RobustnessAnalysis

    kind: ClassVar = "robustness"
    own_files: ClassVar[tuple[str, ...]] = (*FILES, "figures/robustness-*")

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
        save_results(OutputFolder(Path(out), self.analysis.dataset.sources), [self], report=report)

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
        return dict(zip(FILES, contents, strict=True))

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
            "settings": asdict(analysis.settings) | used,
            "dataset": analysis.dataset.summary(),
            "features": list(analysis.dataset.features),
            "comparisons": comparisons,
            "equivalent": self.equivalent,
            "no_difference_found": self.no_difference_found,
            "voxel_size": self.voxel_size.to_dict("records"),
            "notes": self.notes,
        }
        return {"robustness": summary}

    def section(self) -> "Section":
        from sureness.report.robustness.section import robustness_section

        return robustness_section(self.analysis)

    def __repr__(self) -> str:
        return self.overview().to_string(index=False)

    def _repr_html_(self) -> str:
        items = "".join(f"<li>{escape(text)}</li>" for text in (*self.findings, *self.notes))
        return f"<ul>{items}</ul>{self.overview().to_html(index=False)}"


def load_conditions(
    table: Path | pd.DataFrame, columns: Columns, condition: str, settings: RobustnessSettings
) -> Dataset:
    """The dataset that `assess_dataset` needs. Size features are shown only, unless chosen."""
    return load_dataset(
        table,
        columns,
        categories=(condition, *settings.categories),
        default_preset=TESTED_BY_DEFAULT,
        repeats_allowed_by=settings.pair,
    )


def assess_dataset(
    dataset: Dataset, condition: str, settings: RobustnessSettings = DEFAULTS, n_jobs: int = -1
) -> Robustness:
    """Test all the dataset's features. Its categories hold `condition` and the settings' own."""
    return Robustness(analyse(dataset, condition, settings, n_jobs))


def assess_robustness(
    X: pd.DataFrame | ArrayLike,
    y: ArrayLike,
    condition: Category,
    n_resamples: int | None = None,
    rng: Rng = DEFAULTS.random_seed,
    n_jobs: int = -1,
    *,
    by: Category | None = None,
    reference: object = None,
    margin: float = DEFAULTS.margin,
    groups: Category | None = None,
    pair: Category | None = None,
    breakdown: Category | Sequence[str] | Mapping[str, ArrayLike] | pd.DataFrame | None = None,
    ids: Category | None = None,
    features: Choice = None,
    exclude: Choice = None,
) -> Robustness:
    """Find which features keep their distribution, and their AUC, between conditions.

    `condition`, `by`, `groups`, `pair` and `ids` each take a value for each lesion, or the name of
    a column of `X`.

    Parameters
    ----------
    X
        A row for each lesion and a column for each feature. NaN is a missing value.
    y
        Each lesion's class, boolean or 0/1.
    condition
        How each lesion was imaged: before or after biopsy, field strength, scanner, site.
    n_resamples
        Bootstrap resamples. By default 400 for each feature, and at least 2000.
    rng
        A seed, or a generator from which one is drawn.
    n_jobs
        Cores to use; -1 is all. The numbers do not depend on it.
    by
        Strata. The analysis is repeated within each.
    reference
        The condition that each of the others is compared with. By default the first in order.
    margin
        The largest difference in AUC that counts as equivalent.
    groups
        The patient, where one can have several lesions.
    pair
        What identifies the same lesion under different conditions.
    breakdown
        Categories to count by class and condition: one as above, a list of column names, or a
        mapping of names to values.
    ids
        Each lesion's identifier.
    features, exclude
        Names, globs, a preset or a file of names. By default all features but S1 to S4.
    """
    categories: dict[str, Any] = {}

    def add(name: str, values: Any) -> str:
        name = name.replace(",", ";")  # which would part the names of breakdowns
        while name in categories and not pd.Index(values).equals(pd.Index(categories[name])):
            name += " (2)"
        categories[name] = values
        return name

    condition_name = add(*named_values(X, condition, "condition"))
    by_name = None if by is None else add(*named_values(X, by, "stratum"))
    pair_name = None if pair is None else add(*named_values(X, pair, "pair"))
    breakdowns = [add(*named) for named in _breakdowns(X, breakdown)]
    settings = RobustnessSettings(
        by=by_name,
        reference=None if reference is None else str(reference),
        margin=margin,
        pair=pair_name,
        breakdown=",".join(breakdowns) or None,
        resamples=n_resamples,
        random_seed=seed_from(rng),
    )
    dataset = dataset_from_arrays(
        X,
        y,
        groups=None if groups is None else named_values(X, groups, "")[1],
        ids=None if ids is None else named_values(X, ids, "")[1],
        categories=categories,
        features=features,
        exclude=exclude,
        default_preset=TESTED_BY_DEFAULT,
        repeats_allowed_by=pair_name,
    )
    announce(dataset)
    return assess_dataset(dataset, condition_name, settings, n_jobs)


def _breakdowns(X: Any, given: Any) -> list[tuple[str, Any]]:
    if isinstance(given, Mapping | pd.DataFrame):
        return [(str(name), values) for name, values in given.items()]
    several = isinstance(given, list | tuple) and len(given) != len(X)
    return [
        named_values(X, one, "category")
        for one in (given if several else [given])
        if one is not None
    ]
