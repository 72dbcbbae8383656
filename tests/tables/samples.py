"""A small table of lesions, and ways to save and load it."""

import numpy as np
import pandas as pd

from sureness.catalogue import BY_COLUMN
from sureness.settings import Columns
from sureness.tables.loading import load_dataset

FEATURES = ["volume", "skew", "rate"]


def lesions(n=12):
    rng = np.random.default_rng(n)
    return pd.DataFrame(
        {
            "id": [f"{i:03d}" for i in range(1, n + 1)],
            "site": np.resize(["Zürich", "Malmö", "Orléans"], n),
            "diagnosis": np.resize(["benign", "malignant"], n),
            "volume": rng.uniform(200, 30_000, n).round(2),
            "skew": rng.normal(size=n),
            "rate": rng.normal(size=n) * 1e-7,
        }
    )


def our_table(n=12):
    """As `extract` writes it, with a carried column of numbers."""
    rng = np.random.default_rng(n)
    table = lesions(n)[["id", "diagnosis"]].assign(
        tumour_age=rng.uniform(30, 80, n),
        voxel_volume_mm3=rng.uniform(0.5, 2, n),
        field_strength=np.resize([1.0, 1.5, 3.0], n),
    )
    table[list(BY_COLUMN)] = rng.normal(size=(n, 38))
    return table.assign(seed_dice=rng.random(n), status="ok", notes="")


def save(content, path):
    """A DataFrame as plain CSV; text or bytes as they are."""
    text = content.to_csv(index=False) if isinstance(content, pd.DataFrame) else content
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def load(table, categories=(), **columns):
    named = {"label": "diagnosis", "positive": "malignant"} | columns
    return load_dataset(table, Columns(**named), categories=categories)


def with_cell(table, row, column, value):
    table = table.astype({column: object})
    table.loc[row, column] = value
    return table
