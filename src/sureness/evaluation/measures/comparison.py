"""Two classifiers on the same resamples: their AUCs, and each lesion's sureness and tier."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from sureness.evaluation.measures.performance import Performance
from sureness.jit import Flags, Floats, Indices
from sureness.stats.intervals import Interval, Z, known_mean, median

ROUNDING = 1e-12
"""Differences in sureness under this are arithmetic, and count as equal."""
MARGIN, WIDEST_MARGIN = 0.25, 0.2
"""Times the root of the typical interval's width, up to a cap. This held 95% of gaps' errors."""
COHORT_MARGIN = 1.6
"""Over the root of the number of patients: a small cohort's luck, even in narrow intervals."""
NOTABLE_GAIN = 0.01
NOTABLE_RANK_GAIN = 0.005
COMPRESSED = 0.9
"""The ratio of the spreads of two classifiers' outputs under which one counts as compressed."""

Cause = Literal[
    "none", "uncorrected", "steadier", "steadier and compressed", "compressed", "scale", "ties"
]


def auc_lead(delta_auc: Interval, delta_wilcoxon: Interval) -> int:
    """The rule of every comparison of AUCs: the sign of a difference that is shown, or 0.

    The intervals of both kinds of AUC must exclude 0, since the 0.632+ weights narrow theirs.
    Alone, it calls up to 9% of equally good classifiers different.
    """
    sign = _sign(delta_wilcoxon)
    return sign if sign == _sign(delta_auc) or not delta_auc.known else 0


def _sign(delta: Interval) -> int:
    return (delta.low > 0) - (delta.high < 0)


@dataclass(frozen=True, eq=False)
class ClassifierPair:
    """Every difference is the second classifier's value minus the first's."""

    first: str
    second: str
    a: Performance
    b: Performance

    @cached_property
    def delta_auc(self) -> Interval:
        return Interval.of(self.b.auc.corrected - self.a.auc.corrected)

    @cached_property
    def delta_wilcoxon(self) -> Interval:
        return Interval.of(self.b.wilcoxon - self.a.wilcoxon)

    @property
    def paper_higher_auc(self) -> str | None:
        """The paper's rule: the interval of the difference in 0.632+ AUC excludes 0."""
        return self._favoured(_sign(self.delta_auc))

    @property
    def higher_auc(self) -> str | None:
        return self._favoured(auc_lead(self.delta_auc, self.delta_wilcoxon))

    def _favoured(self, sign: int) -> str | None:
        return (None, self.second, self.first)[sign]

    @cached_property
    def delta_corrected(self) -> Floats | None:
        a, b = self.a.corrected_sureness, self.b.corrected_sureness
        return None if a is None or b is None else b - a

    @property
    def corrected_gap(self) -> float:
        """The median lesion's difference in corrected sureness."""
        return np.nan if self.delta_corrected is None else median(self.delta_corrected)

    @property
    def margin(self) -> float:
        """How far the gap may be from that between independent cohorts."""
        if self.delta_corrected is None:
            return np.nan
        width = 1 - (median(self.a.best_sureness) + median(self.b.best_sureness)) / 2
        # Where most outputs saturate the median is a poor guide, and the mean must agree with it.
        dissent = abs(self.corrected_gap) * (
            self.corrected_gap * known_mean(self.delta_corrected) < 0
        )
        luck = COHORT_MARGIN / np.sqrt(self.a.bootstrap.n_patients or len(self.delta_corrected))
        usual = np.clip(MARGIN * np.sqrt(width), luck, WIDEST_MARGIN)
        return max(float(usual), dissent)

    @cached_property
    def delta_sureness(self) -> Floats:
        delta = self.b.lesions.sureness - self.a.lesions.sureness
        return np.where(np.abs(delta) < ROUNDING, 0, delta)

    @cached_property
    def delta_sureness_se(self) -> Floats:
        return (self.b.lesions.halves - self.a.lesions.halves).std(axis=1, ddof=1)

    @property
    def delta_rank_sureness(self) -> Floats:
        return self.b.lesions.rank_sureness - self.a.lesions.rank_sureness

    @property
    def delta_correct(self) -> Floats:
        return self.b.point.correct - self.a.point.correct

    @property
    def beyond_error(self) -> Flags:
        return np.abs(self.delta_sureness) > Z * self.delta_sureness_se

    @property
    def has_tiers(self) -> bool:
        return self.a.rule is not None and self.b.rule is not None

    @cached_property
    def tier(self) -> Indices:
        """1, 2 or 3 as the surer classifier is right more, as or less often; 0 for no tier."""
        tier = 2 - np.sign(self.delta_sureness * self.delta_correct)
        return np.where(np.isnan(tier) | (self.delta_sureness == 0), 0, tier).astype(np.intp)

    @property
    def surer(self) -> dict[str, Flags]:
        """The lesions about which each classifier is the surer."""
        return {self.first: self.delta_sureness < 0, self.second: self.delta_sureness > 0}

    @property
    def classes(self) -> dict[str, Flags]:
        positive = self.a.bootstrap.positive
        return {"negative": ~positive, "positive": positive}

    def tiers(self, *, beyond_error: bool = False) -> dict[str, dict[str, dict[str, int]]]:
        """Counts by surer classifier, class and tier."""
        tier = np.where(self.beyond_error, self.tier, 0) if beyond_error else self.tier
        return {
            name: {
                side: {str(t): int(np.sum(surer & members & (tier == t))) for t in (1, 2, 3)}
                for side, members in self.classes.items()
            }
            for name, surer in self.surer.items()
        }

    def net_gain(
        self, tiers: str = "2", *, beyond_error: bool = False, paper: bool = False
    ) -> dict[str, int]:
        """By class, the second classifier's count in these tiers minus the first's.

        To be surer of a lesion that is always called wrongly is no gain, except to the `paper`.
        """
        counted = np.isin(self.tier, [int(tier) for tier in tiers])
        if beyond_error:
            counted &= self.beyond_error
        if not paper:
            counted &= ~(self.a.always_wrong & self.b.always_wrong)
        signs = np.sign(self.delta_sureness)
        return {side: int(signs[counted & members].sum()) for side, members in self.classes.items()}

    def tier_2_split(self) -> dict[str, dict[str, dict[str, int]]]:
        """Equal performance is nearly always that of lesions always right, or always wrong."""
        correct = self.a.point.correct
        kinds = {
            "always_right": correct == 1,
            "always_wrong": correct == 0,
            "other": (correct > 0) & (correct < 1),
        }
        return {
            name: {
                side: {
                    kind: int(np.sum(surer & members & (self.tier == 2) & lesions))
                    for kind, lesions in kinds.items()
                }
                for side, members in self.classes.items()
            }
            for name, surer in self.surer.items()
        }

    @cached_property
    def advantage(self) -> tuple[str | None, Cause]:
        """The classifier that is surer of the median lesion, beyond the margin, and why."""
        if self.delta_corrected is None:
            return None, "uncorrected"
        return self._explain(self.corrected_gap, self.margin)

    @cached_property
    def paper_advantage(self) -> tuple[str | None, Cause]:
        """As `advantage`, by the paper's sureness. Copies bias it, so it is no verdict."""
        return self._explain(median(self.delta_sureness), NOTABLE_GAIN)

    def _explain(self, gain: float, margin: float) -> tuple[str | None, Cause]:
        if not abs(gain) > margin:
            return None, "none"
        name, surer, other = (
            (self.second, self.b, self.a) if gain > 0 else (self.first, self.a, self.b)
        )
        compressed = np.nanstd(surer.lesions.output) < COMPRESSED * np.nanstd(other.lesions.output)
        if surer.nearly_constant and compressed:
            return name, "compressed"
        if not (surer.ranks_comparable and other.ranks_comparable):
            return name, "ties"
        if np.sign(gain) * median(self.delta_rank_sureness) >= NOTABLE_RANK_GAIN:
            return name, "steadier and compressed" if compressed else "steadier"
        return name, "compressed" if compressed else "scale"

    def record(self) -> dict[str, Any]:
        """Its entry in summary.json."""
        corrected = self.delta_corrected
        tiers = {
            "tiers": self.tiers(),
            "tiers_beyond_error": self.tiers(beyond_error=True),
            "tier_2": self.tier_2_split(),
            "net_gain": self.net_gain(),
            "paper_net_gain": self.net_gain(paper=True),
            "net_gain_beyond_error": self.net_gain(beyond_error=True),
            "net_gain_tiers_1_and_2": self.net_gain("12"),
        }
        return {
            "first": self.first,
            "second": self.second,
            "delta_auc": self.delta_auc.record(),
            "delta_oob_wilcoxon_auc": self.delta_wilcoxon.record(),
            "higher_auc": self.higher_auc,
            "paper_higher_auc": self.paper_higher_auc,
            "delta_sureness": Interval.of(self.delta_sureness).record(),
            "delta_corrected_sureness": None
            if corrected is None
            else Interval.of(corrected).record(),
            "surer_margin": None if corrected is None else self.margin,
            "delta_rank_sureness": Interval.of(self.delta_rank_sureness).record(),
            "surer": self.advantage[0],
            "surer_because": self.advantage[1],
            "paper_surer": self.paper_advantage[0],
            "paper_surer_because": self.paper_advantage[1],
            "equal_sureness": int(np.sum(self.delta_sureness == 0)),
            **(tiers if self.has_tiers else dict.fromkeys(tiers)),
        }
