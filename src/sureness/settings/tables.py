"""Which columns of a table play which part."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class Columns:
    """The part that each column plays.

    Parameters
    ----------
    label
        Column that holds the diagnosis.
    positive
        Value of the label that marks the positive class, such as "malignant".
    negative
        Value that marks the negative class. Needed where the label has more than two values.
    id
        Column that identifies each lesion. By default a column named "id", else the row number.
    group
        Column that identifies the patient, where a patient can have several lesions.
    labels
        A second table with the labels and conditions, joined by identifier.
    features
        Features to use, separated by commas: names, globs, a preset (all, non-size, size,
        sureness-32), feature codes or a file of names. "all,age" adds a column to the default.
    exclude
        Columns not to use as features, given in the same way.
    """

    label: str
    positive: str
    negative: str | None = None
    id: str | None = None
    group: str | None = None
    labels: Path | None = None
    features: str | None = None
    exclude: str | None = None
