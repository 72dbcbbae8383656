"""The analysis as tables of numbers."""

from typing import Any

import numpy as np
import pandas as pd

from sureness.evaluation.measures.analysis import Analysis
from sureness.evaluation.measures.subgroups import Breakdown
from sureness.stats.intervals import Interval


def lesion_table(analysis: Analysis) -> pd.DataFrame:
    columns = _identify(analysis) | {"times_tested": analysis.bootstrap.times_tested}
    for name, one in analysis.classifiers.items():
        for measure in ("output", "low", "high", "sureness", "sureness_se", "rank_sureness"):
            columns[f"{name}_{measure}"] = getattr(one.lesions, measure)
        columns[f"{name}_correct"] = one.point.correct
        if one.corrected_sureness is not None:
            columns[f"{name}_corrected_sureness"] = one.corrected_sureness
    return pd.DataFrame(columns)


def instability_table(analysis: Analysis) -> pd.DataFrame:
    columns = _identify(analysis)
    for name, one in analysis.classifiers.items():
        columns[f"{name}_mape"] = one.errors.mape
        columns[f"{name}_instability"] = one.errors.instability
        columns[f"{name}_surely_wrong"] = one.surely_wrong
    return pd.DataFrame(columns)


def tier_table(analysis: Analysis) -> pd.DataFrame:
    """A row for each lesion and pair of classifiers."""
    parts = [
        pd.DataFrame(
            _identify(analysis)
            | {
                "first": pair.first,
                "second": pair.second,
                "delta_sureness": pair.delta_sureness,
                "delta_sureness_se": pair.delta_sureness_se,
                "delta_rank_sureness": pair.delta_rank_sureness,
                "delta_correct": pair.delta_correct,
                "surer": np.select(list(pair.surer.values()), list(pair.surer), ""),
                "tier": pair.tier,
                "beyond_error": pair.beyond_error,
                "delta_corrected_sureness": np.nan
                if pair.delta_corrected is None
                else pair.delta_corrected,
            }
        )
        for pair in analysis.comparisons
    ]
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


def breakdown_table(breakdown: Breakdown | None) -> pd.DataFrame:
    """A row for each level and classifier."""
    return pd.DataFrame(
        {
            "level": level.name,
            "n_negative": level.n_negative,
            "n_positive": level.n_positive,
            "classifier": name,
            **_spread("oob_wilcoxon_auc", within.oob_wilcoxon_auc),
            **_spread("sureness", within.sureness),
            "rank_sureness": within.rank_sureness,
            "correct": within.correct,
            **_spread("corrected_sureness", within.corrected_sureness),
        }
        for level in (breakdown.levels if breakdown else [])
        for name, within in level.classifiers.items()
    )


def overview_table(analysis: Analysis) -> pd.DataFrame:
    """A few results as text, a column a classifier."""
    rows = {
        "oob_wilcoxon_auc": "Wilcoxon AUC (test)",
        "auc": "AUC (0.632+)",
        "threshold": "Threshold",
        "sensitivity": "Sensitivity (test)",
        "specificity": "Specificity (test)",
        "corrected_sureness": "Corrected sureness",
        "sureness": "Published sureness",
        "rank_sureness": "Rank sureness",
    }
    cells = [
        [words, *(one.intervals[key].text() for one in analysis.classifiers.values())]
        for key, words in rows.items()
    ]
    tests = (f"{one.chance.p:.3f}" for one in analysis.classifiers.values())
    cells.insert(1, ["p against chance", *tests])
    return pd.DataFrame(cells, columns=["Median [95% range]", *analysis.classifiers])


def summary_entries(analysis: Analysis) -> dict[str, Any]:
    bootstrap, baseline = analysis.bootstrap, analysis.baseline
    return {
        "settings": analysis.settings.record(),
        "n_lesions": len(bootstrap.ids),
        "n_positive": int(bootstrap.positive.sum()),
        "n_patients": bootstrap.n_patients,
        "classes": dict(zip(("negative", "positive"), bootstrap.class_names, strict=True)),
        "prevalence": bootstrap.prevalence,
        "redrawn_resamples": bootstrap.redrawn,
        "features": list(bootstrap.features),
        "classifiers": {name: one.record() for name, one in analysis.classifiers.items()},
        "estimators": dict(bootstrap.methods),
        "comparisons": [pair.record() for pair in analysis.comparisons],
        "size_baseline": baseline
        and {
            "features": list(bootstrap.size_features),
            "auc": baseline.auc.record(),
            "oob_wilcoxon_auc": baseline.wilcoxon.record(),
            "delta_auc": {name: gain.record() for name, gain in baseline.gains.items()},
            "delta_oob_wilcoxon_auc": {
                name: gain.record() for name, gain in baseline.wilcoxon_gains.items()
            },
            "beaten_by": baseline.beaten_by,
            "beats": baseline.beats,
        },
        "subgroups": analysis.subgroups and analysis.subgroups.record(),
        "conditions": analysis.conditions and analysis.conditions.record(),
    }


def _identify(analysis: Analysis) -> dict[str, Any]:
    return {"id": analysis.bootstrap.ids, "label": analysis.bootstrap.labels}


def _spread(name: str, interval: Interval) -> dict[str, float]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), interval, strict=True))
