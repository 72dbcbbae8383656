"""The result of the sureness analysis: its tables, plots, model and files."""

from dataclasses import dataclass, replace
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from sureness.api.prediction import Lesions, Model, Predictions
from sureness.api.saving import save
from sureness.errors import InputError
from sureness.evaluation.measures.analysis import Analysis
from sureness.evaluation.measures.validation import Validation
from sureness.evaluation.stored.model import StoredModel, model_bytes
from sureness.evaluation.stored.outputs import outputs_bytes
from sureness.plots import PlotMethod
from sureness.report.evaluation import tables as tabulation
from sureness.report.evaluation.answer import answer
from sureness.report.evaluation.cautions import cautions
from sureness.report.evaluation.findings import evidence
from sureness.report.evaluation.methods import methods_paragraph, references
from sureness.tables.dataset import Dataset, NewLesions
from sureness.tables.writing import csv_bytes

if TYPE_CHECKING:
    from sureness.report.page import Section


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """How well each classifier does, and how sure it is of each lesion.

    `evaluate` and `summarize` return one. Its tables are `lesions`, `tiers`, `instability`,
    `subgroups`, `conditions` and `predictions`. Each `plot_` method draws on the axes given, or on
    new ones.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, benign = load_breast_cancer(return_X_y=True)
    >>> result = sureness.evaluate(X, benign == 0, "lda", n_resamples=50)
    >>> result.lesions[["id", "lda_output", "lda_sureness"]].shape
    (569, 3)
    >>> print(result.findings[0])
    LDA separates the classes, ...
    """

    analysis: Analysis
    dataset: Dataset | None = None
    """None for outputs that were computed elsewhere."""
    new_lesions: NewLesions | None = None
    sources: tuple[Path, ...] = ()

    kind: ClassVar = "evaluation"

    plot_overview = PlotMethod("evaluation")
    plot_roc = PlotMethod("evaluation")
    plot_metric_curves = PlotMethod("evaluation")
    plot_sureness = PlotMethod("evaluation")
    plot_profile = PlotMethod("evaluation")
    plot_tiers = PlotMethod("evaluation")
    plot_calibration = PlotMethod("evaluation")
    plot_instability = PlotMethod("evaluation")
    plot_selection = PlotMethod("evaluation")
    plot_subgroups = PlotMethod("evaluation")
    plot_conditions = PlotMethod("evaluation")

    @cached_property
    def lesions(self) -> pd.DataFrame:
        """Each lesion's output, interval, sureness and fraction correct, as in lesions.csv."""
        return tabulation.lesion_table(self.analysis)

    @cached_property
    def instability(self) -> pd.DataFrame:
        """Riley and Collins' measures for each lesion, and whether it is surely wrong."""
        return tabulation.instability_table(self.analysis)

    @cached_property
    def tiers(self) -> pd.DataFrame:
        """For each lesion and pair of classifiers: the differences, the surer one, and the tier."""
        return tabulation.tier_table(self.analysis)

    @cached_property
    def subgroups(self) -> pd.DataFrame:
        """AUC and sureness at each level of `subgroup`."""
        return tabulation.breakdown_table(self.analysis.subgroups)

    @cached_property
    def conditions(self) -> pd.DataFrame:
        """AUC and sureness at each level of `condition`."""
        return tabulation.breakdown_table(self.analysis.conditions)

    @property
    def answer(self) -> list[str]:
        """Three sentences: whether a classifier works, which to use, and how sure it is."""
        return answer(self.analysis, self.validation)

    @property
    def findings(self) -> list[str]:
        """The results in plain words: the answer, and then its evidence."""
        return [*self.answer, *evidence(self.analysis)]

    @property
    def notes(self) -> list[str]:
        """What should temper the findings: in the table, the new lesions and the classifiers."""
        table = self.dataset.notes if self.dataset else ()
        new = self._predictions.notes if self._predictions else []
        return [*table, *new, *cautions(self.analysis)]

    @property
    def methods(self) -> str:
        """A methods paragraph for a manuscript, and its references."""
        paragraph = methods_paragraph(self.analysis, self.dataset)
        return "\n\n".join([paragraph, *references(paragraph)])

    @property
    def model(self) -> Model:
        """The linear classifiers, as in model.npz."""
        if self._stored is None:
            raise InputError("Outputs that were computed elsewhere hold no model to predict with.")
        linear = {name: self._stored.classifiers[name] for name in self._stored.linear}
        return Model(replace(self._stored, classifiers=linear))

    def predict(self, X: Lesions, *, id: str | None = None) -> pd.DataFrame:
        """Likelihood and sureness of new lesions, from the linear classifiers."""
        return self.model.predict(X, id=id)

    @property
    def predictions(self) -> pd.DataFrame | None:
        """Of the lesions given as `predict`, from every classifier."""
        return self._predictions.table if self._predictions else None

    @property
    def validation(self) -> Validation | None:
        return self._predictions.validation if self._predictions else None

    def overview(self) -> pd.DataFrame:
        """The main results as text, a column a classifier."""
        return tabulation.overview_table(self.analysis)

    def summary(self) -> dict[str, Any]:
        """As in summary.json."""
        return tabulation.summary_entries(self.analysis) | {
            "findings": self.findings,
            "notes": self.notes,
            "dataset": self.dataset and self.dataset.summary(),
            "validation": self.validation and self.validation.record(),
        }

    def save(self, out: Path | str, *, report: bool = True, save_outputs: bool = False) -> None:
        """Write the folder that `sureness evaluate` writes."""
        settings = self.analysis.settings
        settings = replace(settings, save_outputs=save_outputs or settings.save_outputs)
        result = replace(self, analysis=replace(self.analysis, settings=settings))
        save(out, result, self.sources, report=report)

    def files(self) -> dict[str, bytes]:
        names = ("lesions", "instability", "tiers", "subgroups", "conditions", "predictions")
        tables = {f"{name}.csv": getattr(self, name) for name in names}
        files = {name: csv_bytes(t) for name, t in tables.items() if t is not None and len(t)}
        if self._stored and self._stored.linear:
            files["model.npz"] = model_bytes(self._stored)
        if self.analysis.settings.save_outputs:
            files["outputs.npz"] = outputs_bytes(self.analysis)
        return files

    def section(self) -> "Section":
        from sureness.report.evaluation.section import evaluation_section

        return evaluation_section(
            self.analysis, self.dataset, self.predictions, self.validation, self.notes
        )

    @cached_property
    def _stored(self) -> StoredModel | None:
        return StoredModel.of(self.analysis, self.dataset) if self.dataset else None

    @cached_property
    def _predictions(self) -> Predictions | None:
        if self._stored is None or self.new_lesions is None:
            return None
        return Predictions.of(self._stored, self.new_lesions, self.analysis.bootstrap.outputs)

    def __repr__(self) -> str:
        return "\n".join([*self.answer, self.overview().to_string(index=False), *self.notes])

    def _repr_html_(self) -> str:
        items = "".join(f"<li>{escape(text)}</li>" for text in self.findings + self.notes)
        return f"<ul>{items}</ul>{self.overview().to_html(index=False)}"
