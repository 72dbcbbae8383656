"""The evaluation's part of the report."""

from typing import Any

import numpy as np
import pandas as pd

from sureness.evaluation.measures.analysis import Analysis
from sureness.evaluation.measures.performance import RARELY_CORRECT, SURE
from sureness.evaluation.measures.validation import Validation
from sureness.evaluation.stored.model import DISCLAIMER
from sureness.report.evaluation.figures import evaluation_figures, pair_name
from sureness.report.evaluation.findings import cautions, findings, leading_comparisons
from sureness.report.evaluation.methods import methods_paragraph, references
from sureness.report.page import Section
from sureness.stats.intervals import known_mean, median
from sureness.tables.dataset import Dataset
from sureness.wording import class_words, percent, title

MOST_LISTED = 200


def evaluation_section(
    analysis: Analysis,
    dataset: Dataset | None,
    predictions: pd.DataFrame | None,
    validation: Validation | None,
) -> Section:
    paragraph = methods_paragraph(analysis, dataset)
    rules = [rule for one in analysis.classifiers.values() for rule in one.points]
    wrong = _surely_wrong(analysis)
    context = {
        "analysis": analysis,
        "classifiers": analysis.classifiers,
        "dataset": dataset,
        "sentences": findings(analysis),
        "cautions": cautions(analysis),
        "paragraph": paragraph,
        "references": references(paragraph),
        "classes": dict(
            zip(("negative", "positive"), class_words(analysis.bootstrap.class_names), strict=True)
        ),
        "rules": list(dict.fromkeys(rules)),
        "pictured": {pair: pair_name(analysis, pair) for pair in leading_comparisons(analysis)},
        "wrong": wrong[:MOST_LISTED],
        "n_wrong": len(wrong),
        "predictions": None if predictions is None else predictions.head(MOST_LISTED),
        "n_predicted": 0 if predictions is None else len(predictions),
        "validation": validation,
        "disclaimer": DISCLAIMER,
        "sure": SURE,
        "rarely": RARELY_CORRECT,
        "title": title,
        "percent": percent,
        "median": median,
        "mean": known_mean,
    }
    return Section(
        "Classification and sureness", "evaluation.html", context, evaluation_figures(analysis)
    )


def _surely_wrong(analysis: Analysis) -> list[dict[str, Any]]:
    """The surest first."""
    bootstrap = analysis.bootstrap
    words = class_words(bootstrap.class_names)
    rows: list[dict[str, Any]] = [
        {
            "id": bootstrap.ids[lesion],
            "label": words[int(bootstrap.positive[lesion])],
            "classifier": name,
            "output": one.lesions.output[lesion],
            "sureness": one.lesions.sureness[lesion],
            "correct": one.point.correct[lesion],
        }
        for name, one in analysis.classifiers.items()
        for lesion in np.flatnonzero(one.surely_wrong)
    ]
    return sorted(rows, key=lambda row: -row["sureness"])
