"""The biopsy paper's figures, as methods of the result."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sureness.api.axes import axes_or_new
from sureness.catalogue import find_feature
from sureness.errors import InputError
from sureness.robustness.analysis import Analysis
from sureness.robustness.cases import categories_of
from sureness.tables.names import require_column
from sureness.wording import name_some

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Names = Sequence[str] | None


@dataclass(frozen=True, eq=False, repr=False)
class RobustnessPlots:
    """Each method draws on the caller's axes, or on new ones, and returns them.

    `condition` chooses what is compared with the reference (by default the first), and `stratum`
    where (by default in everyone). `features` chooses the rows (by default all).
    """

    analysis: Analysis

    def plot_cases(
        self,
        ax: "Axes | None" = None,
        column: str | None = None,
        *,
        condition: object = None,
        stratum: object = None,
    ) -> "Axes":
        """Figure 1: each class in each condition, by a `breakdown` column, stratum or size."""
        from sureness.plots.robustness_distributions import plot_cases

        known = {category.name: category for category in categories_of(self.analysis)}
        chosen = known.get(column or next(iter(known), ""))
        if chosen is None:
            raise InputError(
                f"The lesions were not counted by {column or 'any column'}. Give it as `breakdown`."
                + (f" They were counted by: {name_some(known)}." if known else "")
            )
        return plot_cases(
            self.analysis, self.analysis.find(condition, stratum), chosen, axes_or_new(ax)
        )

    def plot_distribution(
        self,
        ax: "Axes | None" = None,
        feature: str | None = None,
        *,
        cumulative: bool = False,
        condition: object = None,
        stratum: object = None,
    ) -> "Axes":
        """Figure 4: one feature in each class and condition; by default the most shifted."""
        from sureness.plots.robustness_distributions import plot_distribution

        found = self.analysis.find(condition, stratum)
        name = self.analysis.examples(found)[0] if feature is None else self._names([feature])[0]
        return plot_distribution(self.analysis, found, name, axes_or_new(ax), cumulative=cumulative)

    def plot_boxes(
        self,
        ax: "Axes | None" = None,
        features: Names = None,
        *,
        condition: object = None,
        stratum: object = None,
    ) -> "Axes":
        """Figure 5: box plots of normalised values. Allow 0.2 inches of height for each feature."""
        from sureness.plots.robustness_distributions import plot_boxes

        found = self.analysis.find(condition, stratum)
        return plot_boxes(self.analysis, found, self._names(features), axes_or_new(ax))

    def plot_ks_tests(
        self,
        ax: "Axes | None" = None,
        features: Names = None,
        *,
        condition: object = None,
        stratum: object = None,
    ) -> "Axes":
        """Figure 6: Kolmogorov-Smirnov p-values against their adjusted levels."""
        from sureness.plots.robustness_distributions import plot_ks_tests

        found = self.analysis.find(condition, stratum)
        return plot_ks_tests(self.analysis, found, self._names(features), axes_or_new(ax))

    def plot_auc(
        self, ax: "Axes | None" = None, *, condition: object = None, stratum: object = None
    ) -> "Axes":
        """Figure 7: the AUC in one condition against that in the reference."""
        from sureness.plots.robustness_areas import plot_auc

        return plot_auc(self.analysis, self.analysis.find(condition, stratum), axes_or_new(ax))

    def plot_differences(
        self,
        ax: "Axes | None" = None,
        features: Names = None,
        *,
        condition: object = None,
        stratum: object = None,
    ) -> "Axes":
        """Differences in AUC against the margin; by default, of the informative or changed."""
        from sureness.plots.robustness_areas import plot_differences

        found = self.analysis.find(condition, stratum)
        names = self.analysis.judged(found) if features is None else self._names(features)
        return plot_differences(self.analysis, found, names, axes_or_new(ax))

    def plot_summary(self, ax: "Axes | None" = None, features: Names = None) -> "Axes":
        """Figure 8: the outcome of every test in every comparison."""
        from sureness.plots.robustness_areas import plot_summary

        return plot_summary(
            self.analysis, list(self.analysis.tables), self._names(features), axes_or_new(ax)
        )

    def plot_precision(
        self,
        ax: "Axes | None" = None,
        *,
        matched: bool = False,
        condition: object = None,
        stratum: object = None,
    ) -> "Axes":
        """Figure 9: average precision against AUC; if `matched`, with classes of one size."""
        from sureness.plots.robustness_areas import plot_precision

        found = self.analysis.find(condition, stratum)
        return plot_precision(self.analysis, found, axes_or_new(ax), matched=matched)

    def _names(self, features: Names) -> list[str]:
        values = self.analysis.values
        if features is None:
            return list(values)
        by_code = {ours.code: name for name in values if (ours := find_feature(name))}
        asked = [features] if isinstance(features, str) else features
        return [require_column(values, by_code.get(name, name), "The analysis") for name in asked]
