import numpy as np

from sureness.stats.resampling import draw_resamples


def cohort(n_negative, n_positive, n_features, shift=0.6, seed=0):
    """Correlated features in assorted units, the first four of which differ between the classes."""
    rng = np.random.default_rng(seed)
    positive = np.arange(n_negative + n_positive) >= n_negative
    features = rng.normal(size=(len(positive), n_features)) + rng.normal(size=(len(positive), 1))
    features[:, :4] += shift * positive[:, None]
    return (features + 3) * 10.0 ** rng.integers(-3, 4, n_features), positive


def training_sets(positive, n_resamples=3, seed=0):
    resamples = draw_resamples(positive, None, n_resamples, seed)
    return resamples.weights.astype(float), resamples.folds
