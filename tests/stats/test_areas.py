import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.metrics import average_precision_score, roc_auc_score

from sureness.stats.areas import LANES, Ranking, average_precisions, roc_areas, to_blocks

lesions = st.lists(
    st.tuples(st.sampled_from([-1, 0, 1, 2.5, np.nan]), st.booleans()), min_size=1, max_size=14
)


def naive_areas(values, positive, counts):
    """AUC and average precision of the lesions written out as often as they were drawn."""
    counts = counts * ~np.isnan(values)
    values, positive = values.repeat(counts), positive.repeat(counts)
    wins = [(p > n) + (p == n) / 2 for p in values[positive] for n in values[~positive]]
    precisions = [positive[values >= value].mean() for value in values[positive]]
    return [np.mean(found) if found else np.nan for found in (wins, precisions)]


@given(lesions, st.sampled_from([1, -1]))
def test_areas_match_their_definitions_with_ties_and_gaps(listed, direction):
    values, positive = np.array([v for v, _ in listed], float), np.array([p for _, p in listed])
    counts = np.random.default_rng(len(listed)).integers(4, size=(2 * LANES, len(listed)))
    ranking = Ranking.of(values[None]).times(np.array([direction]))
    blocks = to_blocks(counts.astype(np.uint8))
    ours = np.vstack([area(ranking, positive, blocks) for area in (roc_areas, average_precisions)])
    for resample in (0, 1, 77, LANES - 1, LANES, 2 * LANES - 1):
        expected = naive_areas(direction * values, positive, counts[resample])
        assert_allclose(ours[:, resample], expected, rtol=1e-6)


@pytest.mark.parametrize("n_lesions", [338, 12_000])
def test_areas_match_scikit_learn_in_single_precision(n_lesions):
    rng = np.random.default_rng(0)
    positive, chosen = rng.random((2, n_lesions)) < [[0.4], [0.9]]
    values = rng.normal(size=n_lesions) + positive
    features = np.array([values, values.round(1)])
    counts = rng.poisson(size=(LANES, n_lesions)).astype(np.uint8)
    ranking = Ranking.of(features).among(chosen)
    for ours, theirs in ((roc_areas, roc_auc_score), (average_precisions, average_precision_score)):
        expected = [
            theirs(positive, row, sample_weight=1.0 * counts[3] * chosen) for row in features
        ]
        assert_allclose(ours(ranking, positive, to_blocks(counts))[:, 3], expected, atol=1e-5)
