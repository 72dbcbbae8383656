"""The permutation test of a compiled classifier, which is trained again on each shuffle."""

from dataclasses import replace

import numpy as np

from sureness.classifiers.compiled import Stepwise, Svm
from sureness.classifiers.preparation import Table
from sureness.jit import Flags, Indices
from sureness.parallel import spread
from sureness.stats.permutation import ChanceTest, shuffle_labels
from sureness.stats.resampling import classes_of_units, draw_folds
from sureness.wilcoxon import wilcoxon_area

SHUFFLES = 99
"""With the true labels they make 100, of which 5% is a whole number. 199 gave no more power."""
SMALL_COHORT, REPEATS = 150, 3
"""Up to so many patients, the luck of the folds costs power, and cross-validation is repeated."""


def chance_by_refitting(
    method: Stepwise | Svm, table: Table, units: Indices, seed: int, n_jobs: int
) -> ChanceTest:
    """The statistic is the Wilcoxon AUC of five-fold cross-validation, selection included."""
    n_units = int(units.max()) + 1
    repeats = REPEATS if n_units <= SMALL_COHORT else 1
    everyone = np.ones((repeats, len(units)))
    preparation = table.prepare(everyone)
    rng, positive = np.random.default_rng(seed), table.positive > 0
    labellings = [positive, *shuffle_labels(positive, units, SHUFFLES, rng)]

    def area(task: tuple[Flags, np.random.Generator]) -> float:
        labels, own_rng = task
        drawn = np.ones((repeats, n_units), np.uint8)
        folds = draw_folds(drawn, classes_of_units(labels, units), own_rng).take(units, axis=1)
        relabelled = replace(table, positive=labels.astype(float))
        scores = method.fit(relabelled, everyone, folds, preparation).out_of_fold
        return sum(wilcoxon_area(row[~labels], row[labels]) for row in scores) / repeats

    tasks = list(zip(labellings, rng.spawn(len(labellings)), strict=True))
    observed, *shuffled = spread(area, tasks, n_jobs=n_jobs)
    return ChanceTest.of(observed, np.array(shuffled), refitted=True)
