"""The evaluation's part of the report."""

from typing import Any

import numpy as np
import pandas as pd

from sureness.evaluation.analysis import Analysis
from sureness.evaluation.findings import cautions, findings, leading_comparisons
from sureness.evaluation.intervals import known_mean, median
from sureness.evaluation.methods import methods_paragraph, references
from sureness.evaluation.performance import RARELY_CORRECT, SURE
from sureness.evaluation.scoring import DISCLAIMER
from sureness.evaluation.validation import Validation
from sureness.evaluation.wording import class_words, percent, title
from sureness.report.evaluation_figures import evaluation_figures, pair_name
from sureness.report.section import Section
from sureness.tables.dataset import Dataset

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
