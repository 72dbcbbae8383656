"""The biopsy paper's whole analysis, beside SciPy ranking for the bootstrap AUCs alone."""

from collections.abc import Iterator

import numpy as np
from scipy.stats import rankdata

import sureness
from benchmarks.cohorts import Population
from benchmarks.timing import Row, best_time
from sureness.robustness.draws import draw

N_RESAMPLES = 2000
SIZES = {"a": (80, 34), "b": (46, 178)}


def peer(features, positive, picks):
    """(resample, feature): Wilcoxon areas, given each resample's lesions, negatives first."""
    ranks = rankdata(features.T[:, picks], axis=-1)
    n_positive = positive[picks[0]].sum()
    wins = ranks[..., -n_positive:].sum(axis=-1) - n_positive * (n_positive + 1) / 2
    return wins.T / (n_positive * (picks.shape[1] - n_positive))


def measure() -> Iterator[Row]:
    rng, population = np.random.default_rng(7), Population(34, auc=0.9, seed=7)
    parts = [population.draw(*sizes, rng) for sizes in SIZES.values()]
    features, positive = (np.concatenate(part) for part in zip(*parts, strict=True))
    condition = np.repeat(list(SIZES), [sum(sizes) for sizes in SIZES.values()])
    seconds, result = best_time(
        lambda: sureness.assess_robustness(features, positive, condition, N_RESAMPLES), repeats=10
    )

    # The peer is handed our resamples, outside its time.
    counts = np.hstack(draw(result.analysis.find(), N_RESAMPLES, 0).counts).T[:N_RESAMPLES]
    drawn = np.array([np.arange(len(positive)).repeat(row) for row in counts])
    picks = np.split(drawn, [sum(SIZES["a"])], axis=1)
    peer_seconds, areas = best_time(lambda: [peer(features, positive, part) for part in picks])
    table, gap = result.features, 0.0
    for side, found in zip(SIZES, areas, strict=True):
        turned = np.where(table.direction < 0, 1 - found, found)
        ours = table[[f"auc_{side}", f"auc_{side}_low", f"auc_{side}_high"]].to_numpy().T
        gap = max(gap, np.abs(ours - np.quantile(turned, [0.5, 0.025, 0.975], axis=0)).max())
    assert gap < 1e-12, gap
    yield Row(
        "`assess_robustness`: 80 + 34 and 46 + 178 lesions, 34 features, 2000 resamples",
        seconds,
        "`scipy.stats.rankdata`, for the bootstrap AUCs alone",
        peer_seconds,
        f"AUCs and their limits within {gap:.0e}",
    )
