"""The sureness analysis of a bootstrap's outputs."""

from dataclasses import dataclass
from itertools import combinations

from sureness.evaluation.bootstrap import Bootstrap
from sureness.evaluation.measures.comparison import ClassifierPair, auc_lead
from sureness.evaluation.measures.held_out import rank_test_sets
from sureness.evaluation.measures.performance import Performance, measure_auc, measure_performance
from sureness.evaluation.measures.subgroups import Breakdown, break_down
from sureness.settings import EvaluationSettings
from sureness.stats.intervals import Interval


@dataclass(frozen=True, eq=False)
class Baseline:
    """What lesion size alone achieves on the same resamples."""

    auc: Interval
    wilcoxon: Interval
    gains: dict[str, Interval]
    """Each classifier's 0.632+ AUC minus the baseline's."""
    wilcoxon_gains: dict[str, Interval]

    @property
    def beaten_by(self) -> list[str]:
        return self._with_lead(1)

    @property
    def beats(self) -> list[str]:
        return self._with_lead(-1)

    def _with_lead(self, sign: int) -> list[str]:
        gains = self.gains.items()
        return [name for name, gain in gains if auc_lead(gain, self.wilcoxon_gains[name]) == sign]


@dataclass(frozen=True, eq=False)
class Analysis:
    bootstrap: Bootstrap
    settings: EvaluationSettings
    classifiers: dict[str, Performance]
    comparisons: list[ClassifierPair]
    baseline: Baseline | None
    subgroups: Breakdown | None
    conditions: Breakdown | None


def analyse(bootstrap: Bootstrap, settings: EvaluationSettings, n_jobs: int) -> Analysis:
    seed = settings.random_seed
    classifiers = {
        name: measure_performance(bootstrap, outputs, settings.threshold_from, seed, n_jobs)
        for name, outputs in bootstrap.outputs.items()
    }
    comparisons = [
        ClassifierPair(first, second, classifiers[first], classifiers[second])
        for first, second in combinations(classifiers, 2)
    ]
    subgroups, conditions = (
        break_down(bootstrap, column, classifiers, seed, n_jobs) if column else None
        for column in (settings.subgroup, settings.condition)
    )
    baseline = _measure_baseline(bootstrap, classifiers, n_jobs)
    return Analysis(bootstrap, settings, classifiers, comparisons, baseline, subgroups, conditions)


def _measure_baseline(
    bootstrap: Bootstrap, classifiers: dict[str, Performance], n_jobs: int
) -> Baseline | None:
    if bootstrap.baseline is None:
        return None
    logits, tested, positive = bootstrap.baseline.logits, bootstrap.tested, bootstrap.positive
    auc = measure_auc(logits, tested, positive, n_jobs)
    wilcoxon = rank_test_sets(logits[:-1], tested, positive, n_jobs).wilcoxon
    return Baseline(
        Interval.of(auc.corrected),
        Interval.of(wilcoxon),
        {name: Interval.of(one.auc.corrected - auc.corrected) for name, one in classifiers.items()},
        {name: Interval.of(one.wilcoxon - wilcoxon) for name, one in classifiers.items()},
    )
