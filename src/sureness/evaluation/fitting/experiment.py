"""From a dataset to every classifier's outputs on shared resamples."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from sureness import limits
from sureness.catalogue import PRESETS, find_feature
from sureness.errors import InputError
from sureness.evaluation.bootstrap import Bootstrap
from sureness.evaluation.fitting.batches import examine_classifier, fit_classifier, method_of
from sureness.evaluation.measures.subgroups import find_levels
from sureness.jit import Floats
from sureness.settings import EvaluationSettings
from sureness.stats.resampling import check_resampling, draw_resamples
from sureness.tables.dataset import Dataset

WEIGHTS = limits.OUTPUTS._replace(what="weights (resamples times features)")


def check_evaluation(
    dataset: Dataset, classifiers: Mapping[str, Any], settings: EvaluationSettings
) -> None:
    """Every refusal that does not depend on the features' values."""
    for classifier in classifiers.values():
        method_of(classifier)
    for column in settings.categories:
        if column in dataset.categories:  # one from the images is absent before extraction
            find_levels(column, dataset.categories[column])
    _size_features(dataset, settings.size_features)
    check_resampling(dataset.positive, dataset.groups, settings.resamples)
    WEIGHTS.check(settings.resamples * dataset.features.shape[1], "This analysis")


def run_bootstrap(
    dataset: Dataset,
    classifiers: Mapping[str, Any],
    settings: EvaluationSettings,
    *,
    output_prevalence: Mapping[str, float],
    new_features: Floats | None,
    n_jobs: int,
) -> Bootstrap:
    check_evaluation(dataset, classifiers, settings)
    sizes = _size_features(dataset, settings.size_features)
    if new_features is not None:
        limits.OUTPUTS.check(settings.resamples * len(new_features), "The prediction")
    positive = dataset.positive
    resamples = draw_resamples(positive, dataset.groups, settings.resamples, settings.random_seed)
    shared: dict[str, Any] = {
        "positive": positive,
        "resamples": resamples,
        "target_sensitivity": settings.target_sensitivity,
        "prevalence": settings.prevalence,
        "n_jobs": n_jobs,
    }
    outputs = {
        name: examine_classifier(
            classifier,
            dataset.features,
            output_prevalence=output_prevalence.get(name),
            new_features=new_features,
            corrected=settings.corrected,
            label=f"Fitting {name}",
            **shared,
        )
        for name, classifier in classifiers.items()
    }
    return Bootstrap(
        ids=dataset.ids,
        positive=positive,
        class_names=dataset.class_names,
        counts=resamples.counts,
        outputs=outputs,
        prevalence=settings.prevalence or float(np.mean(positive)),
        baseline=None if sizes.empty else fit_classifier("lda", sizes, **shared),
        size_features=tuple(sizes.columns),
        features=tuple(dataset.features.columns),
        categories={name: dataset.categories[name] for name in settings.categories},
        methods={name: method_of(classifier) for name, classifier in classifiers.items()},
        n_patients=None if dataset.groups is None else int(resamples.units.max()) + 1,
        redrawn=resamples.redrawn,
        selection_used_labels=dataset.selection_used_labels,
    )


def _size_features(dataset: Dataset, named: Sequence[str] | None) -> pd.DataFrame:
    """The columns of the size-only baseline. Sizes are skewed, so positive ones are logged."""
    columns = {str(name): values for name, values in dataset.context.items()}
    columns |= {str(name): values for name, values in dataset.features.items()}
    ours = [name for name in columns if find_feature(name) in PRESETS["size"]]
    names = ours if named is None else named
    if unknown := [name for name in names if name not in columns]:
        raise InputError(
            f"The size feature {unknown[0]!r} is not among the features. "
            "Give exact column names, separated by commas."
        )
    sizes = {name: columns[name].to_numpy(float) for name in names if columns[name].nunique() > 1}
    return pd.DataFrame(
        {n: size if (size <= 0).any() else np.log(size) for n, size in sizes.items()}
    )
