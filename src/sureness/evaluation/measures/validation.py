"""A stored model's performance on new lesions whose classes are known."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sureness.evaluation.measures.calibration import Calibration, calibrate
from sureness.jit import Flags, Floats
from sureness.stats.areas import Ranking
from sureness.stats.binormal.fit import fit_proper_binormal
from sureness.stats.delong import delong_areas
from sureness.stats.intervals import Interval, share, wilson_limits
from sureness.wording import count

ROWS = {
    "wilcoxon_auc": "Wilcoxon AUC",
    "binormal_auc": "Proper binormal AUC",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "brier": "Brier score",
    "calibration_slope": "Calibration slope",
    "mean_output": "Mean output",
    "prevalence": "Share of positives",
}


class Estimate(NamedTuple):
    """With 95% confidence limits, where there are any."""

    value: float
    low: float = np.nan
    high: float = np.nan

    def text(self) -> str:
        has_limits = not np.isnan(self.low) or np.isnan(self.value)
        return Interval(*self).text() if has_limits else f"{self.value:z.3f}"


@dataclass(frozen=True, eq=False, repr=False)
class Validation:
    """Of the full-data models at their stored thresholds. Lesions count as independent."""

    n_negative: int
    n_positive: int
    external: bool
    """False if the lesions are the training ones."""
    notes: list[str]
    measures: dict[str, dict[str, Estimate]]
    calibrations: dict[str, Calibration]

    @property
    def title(self) -> str:
        lesions = f"{self.n_positive:,} positive and {self.n_negative:,} negative lesions"
        return f"External validation on {lesions}" if self.external else f"Fit to {lesions}"

    def __repr__(self) -> str:
        return "\n".join([self.title, self.overview().to_string(index=False), *self.notes])

    def overview(self) -> pd.DataFrame:
        cells = [
            [words, *(measures[key].text() for measures in self.measures.values())]
            for key, words in ROWS.items()
        ]
        return pd.DataFrame(cells, columns=["Estimate [95% CI]", *self.measures])

    def record(self) -> dict[str, Any]:
        classifiers = {
            name: {key: estimate._asdict() for key, estimate in measures.items()}
            | {"calibration": self.calibrations[name]._asdict()}
            for name, measures in self.measures.items()
        }
        counts = {key: getattr(self, key) for key in ("n_negative", "n_positive", "external")}
        return counts | {"notes": self.notes, "classifiers": classifiers}


def validate(
    full_logits: dict[str, Floats],
    predictions: pd.DataFrame,
    positive: Flags,
    labelled: Flags,
    in_training: Flags,
) -> Validation:
    """Training lesions are left out, unless there are no others."""
    used, notes = labelled & ~in_training, []
    external = bool(used.any())
    if not labelled.all():
        lacking = count(int(np.sum(~labelled)), "lesion")
        notes.append(f"Validation leaves out {lacking} without a label or without features.")
    if not external:
        used = labelled
        notes.append("These are the training lesions: this is no validation, and is optimistic.")
    elif seen := int(np.sum(labelled & in_training)):
        notes.append(f"Validation leaves out {count(seen, 'lesion')} of the training data.")
    positive, measures, calibrations = positive[used], {}, {}
    for name, logits in full_logits.items():
        output = predictions[f"{name}_output"].to_numpy()[used]
        right = predictions[f"{name}_positive"].to_numpy()[used] == positive
        calibrations[name] = calibrate(output, positive)
        measures[name] = _areas(logits[used], positive) | {
            "sensitivity": _proportion(right[positive]),
            "specificity": _proportion(right[~positive]),
            "brier": Estimate(float(np.mean((output - positive) ** 2))),
            "calibration_slope": Estimate(calibrations[name].slope),
            "mean_output": Estimate(calibrations[name].mean_output),
            "prevalence": _proportion(positive),
        }
    n_negative, n_positive = np.bincount(positive, minlength=2).tolist()
    return Validation(n_negative, n_positive, external, notes, measures, calibrations)


def _areas(logits: Floats, positive: Flags) -> dict[str, Estimate]:
    if positive.all() or not positive.any():
        return dict.fromkeys(("wilcoxon_auc", "binormal_auc"), Estimate(np.nan))
    areas = delong_areas(Ranking.of(logits[np.newaxis]), positive, np.arange(len(positive)))
    return {
        "wilcoxon_auc": Estimate(float(areas.auc[0]), *areas.interval()[:, 0].tolist()),
        "binormal_auc": Estimate(fit_proper_binormal(positive, logits).auc),
    }


def _proportion(outcomes: Flags) -> Estimate:
    tally = outcomes.sum(), len(outcomes)
    return Estimate(float(share(*tally)), *map(float, wilson_limits(*tally)))
