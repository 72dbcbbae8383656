"""`sureness predict`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

    from sureness.evaluation.measures.validation import Validation

MOST_SHOWN = 10


def predict(
    model: Path,
    table: Path,
    /,
    *,
    out: Path,
    id: str | None = None,
    label: str | None = None,
    positive: str | None = None,
    negative: str | None = None,
    labels: Path | None = None,
) -> int:
    """Give the likelihood and sureness of new lesions, from a stored model.

    Parameters
    ----------
    model
        The model.npz that evaluate wrote.
    table
        Features of the new lesions. Columns are matched by name.
    out
        CSV file for the predictions.
    id
        Column that identifies each lesion. By default a column named "id", else the row number.
    label
        Column with the diagnosis, to validate the model. The results go beside the predictions,
        in NAME.validation.json.
    positive
        Value of the label that marks the positive class.
    negative
        Value that marks the negative class. Needed where the label has more than two values.
    labels
        A second table with the labels, joined by identifier.
    """
    from sureness.api.prediction import load_model
    from sureness.cli.printing import print_left_out
    from sureness.tables.loading import load_new_lesions

    trained = load_model(model)
    new = load_new_lesions(
        table,
        trained.features,
        id=id,
        label=label,
        positive=positive,
        negative=negative,
        labels=labels,
    )
    print_left_out((), new.notes)
    predictions = trained.score(new)
    predictions.save(out, [model, *new.sources])
    print_predictions(predictions.table, predictions.validation)
    return int(any(why and not why.startswith("rejected") for why in new.unmeasured))


def print_predictions(table: "pd.DataFrame", validation: "Validation | None") -> None:
    from sureness.cli.printing import print_left_out, print_lines, print_table
    from sureness.evaluation.stored.model import DISCLAIMER
    from sureness.wording import count

    shown = table.filter(regex=r"^id$|_(output|sureness|positive)$").head(MOST_SHOWN)
    title = f"Predictions for {count(len(table), 'lesion')}"
    print_table(shown, title + (f": the first {MOST_SHOWN}" if len(table) > MOST_SHOWN else ""))
    if noted := int((table.notes != "").sum()):
        print_left_out(
            (), [f"Read the column of notes, which has one for {count(noted, 'lesion')}."]
        )
    if validation:
        print_table(validation.overview(), validation.title)
        print_left_out((), validation.notes)
    print_lines([DISCLAIMER], sys.stdout)
