"""How much the outlines and features depend on where the click fell."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from sureness.catalogue import BY_COLUMN
from sureness.cohort.manifest import SEEDS
from sureness.cohort.records import Record
from sureness.stats.agreement import intraclass_correlation

GOOD_ICC = 0.9


class SeedAgreement(NamedTuple):
    repeats: pd.DataFrame
    """A row for each lesion and other seed: the seed, its Dice with the first outline, features."""
    features: pd.DataFrame
    """A row for each feature: its intraclass correlation over the first and the other seeds."""

    @property
    def median_dice(self) -> float:
        return float(self.repeats["dice"].median())


def seed_agreement(records: Mapping[str, Record]) -> SeedAgreement | None:
    """None if no lesion was repeated."""
    repeated = {case_id: record for case_id, record in records.items() if record.repeats}
    if not repeated:
        return None
    rows = [
        [case_id, n, *repeat.seed_lps, repeat.dice, *_values(repeat.features)]
        for case_id, record in repeated.items()
        for n, repeat in enumerate(record.repeats, 1)
    ]
    ratings = np.array(
        [
            [_values(record.features), *(_values(repeat.features) for repeat in record.repeats)]
            for record in repeated.values()
        ]
    )
    correlations = [
        (name, *intraclass_correlation(ratings[:, :, n])) for n, name in enumerate(BY_COLUMN)
    ]
    return SeedAgreement(
        pd.DataFrame(rows, columns=["id", "repeat", *SEEDS["lps"], "dice", *BY_COLUMN]),
        pd.DataFrame(correlations, columns=["feature", "icc", "icc_low", "icc_high", "lesions"]),
    )


def _values(features: Mapping[str, float]) -> list[float]:
    return [features.get(name, np.nan) for name in BY_COLUMN]
