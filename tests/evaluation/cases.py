import numpy as np
import pandas as pd


def cohort(n_negative=40, n_positive=60, n_features=5, shift=0.8, seed=0):
    """Features of which the first three carry signal, and the classes, in shuffled order."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(n_negative + n_positive) >= n_negative
    values = rng.normal(size=(len(y), n_features))
    values[:, :3] += shift * y[:, np.newaxis]
    return pd.DataFrame(values, columns=[f"f{i}" for i in range(n_features)]), y


def labelled_table(**options):
    X, y = cohort(**options)
    return X.assign(id=[f"L{i:03d}" for i in range(len(y))], dx=np.where(y, "malignant", "benign"))
