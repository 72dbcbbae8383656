"""A checked table of lesions: what every analysis starts from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset:
    """One row a lesion, in input order, in every field."""

    ids: NDArray[np.str_]
    features: pd.DataFrame
    """Floats under text names. A missing value is NaN, and none is infinite."""
    positive: NDArray[np.bool_]
    class_names: tuple[str, str] = ("negative", "positive")
    groups: NDArray[np.str_] | None = None
    """The patient of each lesion, where a patient can have several."""
    categories: Mapping[str, NDArray[np.str_]] = field(default_factory=dict)
    """Conditions, strata and subgroups as text, under the names asked for; "" is missing."""
    context: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Numbers to show but not to analyse: voxel volume, and size features that were not chosen."""
    roles: Mapping[str, str] = field(default_factory=dict)
    """What each column of the input was used as, or why it was not used."""
    left_out: tuple[tuple[str, str], ...] = ()
    """The identifier of each input row that is not here, and the reason."""
    notes: tuple[str, ...] = ()
    sources: tuple[Path, ...] = ()
    """The files that were read."""
