"""Models trained elsewhere: the resamples go out, and their outputs come back."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sureness.api.arguments import Rng, seed_from
from sureness.api.evaluation import DEFAULTS
from sureness.api.evaluation_result import Evaluation
from sureness.errors import InputError
from sureness.evaluation.measures.analysis import analyse
from sureness.evaluation.stored.external import restate
from sureness.evaluation.stored.long_table import read_long_table, resample_table
from sureness.evaluation.stored.outputs import read_outputs
from sureness.settings import OutputPrevalence, ThresholdRule, name_prevalences
from sureness.tables.loading import dataset_from_arrays


def resamples(
    y: ArrayLike,
    n_resamples: int = DEFAULTS.resamples,
    groups: ArrayLike | None = None,
    rng: Rng = DEFAULTS.random_seed,
    *,
    ids: ArrayLike | None = None,
) -> pd.DataFrame:
    """The resamples that `evaluate` would draw, with a row for each lesion in each.

    `count` is the times drawn, 0 for a test case. `fold` keeps copies together in any inner
    cross-validation. Resample -1 is all the lesions, for the full-data model.
    """
    no_features = np.zeros((np.size(y), 1))
    dataset = dataset_from_arrays(no_features, y, groups=groups, ids=ids)
    return resample_table(dataset, n_resamples, seed_from(rng))


def summarize(
    outputs: pd.DataFrame | Path | str,
    *,
    positive: str | None = None,
    negative: str | None = None,
    target_sensitivity: float | None = None,
    threshold_from: ThresholdRule | None = None,
    prevalence: float | None = None,
    output_prevalence: OutputPrevalence = None,
    subgroup: str | None = None,
    condition: str | None = None,
    n_jobs: int = -1,
) -> Evaluation:
    """The analysis of `evaluate`, from outputs that were computed elsewhere.

    Parameters
    ----------
    outputs
        An outputs.npz, or a long table with the columns classifier, resample, id, label, output,
        count and optionally threshold.
    positive, negative
        The labels' values for the classes, unless they are 1 and 0, or true and false.
    target_sensitivity, threshold_from, prevalence
        As in `evaluate`. An outputs.npz of ours brings its own. A new target sets thresholds anew
        on the training outputs.
    output_prevalence
        Prevalence built into the outputs, for all classifiers or by name, such as 0.5 after
        balanced training. By default the cohort's.
    subgroup, condition
        Columns of the table by which AUC and sureness are broken down.
    n_jobs
        Cores to use; -1 is all.
    """
    source = outputs if isinstance(outputs, pd.DataFrame) else Path(outputs)
    columns = list(dict.fromkeys(filter(None, (subgroup, condition))))
    if isinstance(source, Path) and source.suffix.lower() == ".npz":
        bootstrap, saved = read_outputs(source, positive, negative)
    else:
        bootstrap, saved = read_long_table(source, positive, negative, columns), None
    if absent := [column for column in columns if column not in bootstrap.categories]:
        raise InputError(f"{source} has no values of {absent[0]!r}. Give them in a long table.")
    asked: dict[str, Any] = {
        "target_sensitivity": target_sensitivity,
        "threshold_from": threshold_from,
        "prevalence": prevalence,
        "subgroup": subgroup,
        "condition": condition,
    }
    settings = replace(
        saved or DEFAULTS,
        classifiers=tuple(bootstrap.outputs),
        resamples=len(bootstrap.counts),
        save_outputs=False,
        **{name: value for name, value in asked.items() if value is not None},
    )
    new_target = target_sensitivity not in (None, saved and saved.target_sensitivity)
    bootstrap = restate(
        bootstrap,
        settings,
        name_prevalences(output_prevalence, list(bootstrap.outputs)),
        training_rule_only=new_target or (threshold_from == "training" and not saved),
    )
    sources = (source,) if isinstance(source, Path) else ()
    return Evaluation(analyse(bootstrap, settings, n_jobs), sources=sources)
