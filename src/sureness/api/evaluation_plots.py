"""The evaluation's figures, a panel at a time, on the caller's axes or on new ones."""

from typing import TYPE_CHECKING, Literal

from sureness.api.axes import axes_or_new
from sureness.errors import InputError
from sureness.evaluation.measures.analysis import Analysis
from sureness.evaluation.measures.comparison import Comparison
from sureness.evaluation.measures.performance import Performance

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Measure = Literal["sureness", "oob_wilcoxon_auc"]


class EvaluationPlots:
    """`classifier` is by default the first, and `pair` the first two."""

    analysis: Analysis

    def plot_roc(self, ax: "Axes | None" = None) -> "Axes":
        """Proper binormal ROC curves with their bands (the paper's Figure 2)."""
        from sureness.plots.performance import plot_roc

        return plot_roc(self.analysis, axes_or_new(ax))

    def plot_metric_curves(
        self,
        ax: "Axes | None" = None,
        *,
        classifier: str | None = None,
        on: Literal["training", "test"] = "test",
    ) -> "Axes":
        """Sensitivity, specificity and predictive values against the threshold (Figure 3)."""
        from sureness.plots.performance import plot_metric_curves

        return plot_metric_curves(*self._one(classifier), axes_or_new(ax), on)

    def plot_sureness(
        self,
        ax: "Axes | None" = None,
        *,
        pair: tuple[str, str] | None = None,
        positive: bool | None = None,
        rank: bool = False,
    ) -> "Axes":
        """Sureness, or rank sureness, under one classifier against the other (Figure 4)."""
        from sureness.plots.repeatability import plot_sureness

        return plot_sureness(self._pair(pair), axes_or_new(ax), positive, rank=rank)

    def plot_profile(self, ax: "Axes | None" = None, *, classifier: str | None = None) -> "Axes":
        """The repeatability profile (Figure 5)."""
        from sureness.plots.repeatability import plot_profile

        return plot_profile(*self._one(classifier), axes_or_new(ax))

    def plot_tiers(
        self,
        ax: "Axes | None" = None,
        *,
        pair: tuple[str, str] | None = None,
        positive: bool = True,
    ) -> "Axes":
        """Difference in performance against difference in sureness, in one class (Figure 6)."""
        from sureness.plots.repeatability import plot_tiers

        return plot_tiers(self._pair(pair), axes_or_new(ax), positive)

    def plot_calibration(self, ax: "Axes | None" = None) -> "Axes":
        """The observed share of positives against the mean test output."""
        from sureness.plots.performance import plot_calibration

        curves = {name: one.calibration for name, one in self.analysis.classifiers.items()}
        return plot_calibration(curves, axes_or_new(ax))

    def plot_instability(
        self, ax: "Axes | None" = None, *, classifier: str | None = None
    ) -> "Axes":
        """How often each lesion's decision differs from the full-data model's."""
        from sureness.plots.repeatability import plot_instability

        return plot_instability(*self._one(classifier), axes_or_new(ax))

    def plot_selection(self, ax: "Axes | None" = None, *, classifier: str | None = None) -> "Axes":
        """How often stepwise selection chose each feature."""
        from sureness.plots.breakdowns import plot_selection

        name, one = self._one(classifier)
        if one.selection is None:
            raise InputError(f"{name!r} selects no features. Name a stepwise classifier.")
        return plot_selection(name, one.selection, axes_or_new(ax))

    def plot_subgroups(self, ax: "Axes | None" = None, *, measure: Measure = "sureness") -> "Axes":
        """Sureness or AUC at each level of `subgroup`."""
        return self._plot_breakdown("subgroup", ax, measure)

    def plot_conditions(
        self, ax: "Axes | None" = None, *, measure: Measure = "oob_wilcoxon_auc"
    ) -> "Axes":
        """AUC or sureness at each level of `condition`."""
        return self._plot_breakdown("condition", ax, measure)

    def _plot_breakdown(self, option: str, ax: "Axes | None", measure: Measure) -> "Axes":
        from sureness.plots.breakdowns import plot_breakdown

        if (breakdown := getattr(self.analysis, f"{option}s")) is None:
            raise InputError(f"This evaluation has no {option}. Pass one as {option}=.")
        return plot_breakdown(breakdown, axes_or_new(ax), measure)

    def _one(self, name: str | None) -> tuple[str, Performance]:
        classifiers = self.analysis.classifiers
        name = next(iter(classifiers)) if name is None else name
        if name not in classifiers:
            raise InputError(f"No classifier is named {name!r}. There are {list(classifiers)}.")
        return name, classifiers[name]

    def _pair(self, names: tuple[str, str] | None) -> Comparison:
        if not self.analysis.comparisons:
            raise InputError("This figure compares two classifiers, and there is only one.")
        if names is None:
            return self.analysis.comparisons[0]
        (first, a), (second, b) = map(self._one, names)
        return Comparison(first, second, a, b)
