"""`sureness resamples`."""

import sys
from pathlib import Path
from typing import Annotated

from sureness.cli.options import FLAT
from sureness.settings import Columns, EvaluationSettings


def resamples(
    table: Path,
    /,
    *,
    columns: Annotated[Columns, FLAT],
    out: Path,
    resamples: int = EvaluationSettings.resamples,
    random_seed: int = EvaluationSettings.random_seed,
) -> int:
    """Write the resamples that evaluate would draw, to train a model elsewhere.

    Parameters
    ----------
    table
        Identifiers and labels, with a row a lesion. It needs no features.
    out
        CSV file with a row for each lesion in each resample. Its count is the times drawn, 0 for
        a test case, and resample -1 is all the lesions.
    resamples
        Number of bootstrap resamples.
    random_seed
        Seed of the resamples.
    """
    from sureness.api.single_file import write_result
    from sureness.cli.printing import print_dataset, print_lines
    from sureness.evaluation.stored.long_table import resample_table
    from sureness.tables.loading import load_dataset
    from sureness.tables.writing import csv_bytes

    settings = EvaluationSettings(resamples=resamples, random_seed=random_seed)
    dataset = load_dataset(table, columns, need_features=False)
    print_dataset(dataset)
    rows = resample_table(dataset, settings.resamples, settings.random_seed)
    write_result(out, csv_bytes(rows), rf"{','.join(rows)}\s", dataset.sources)
    print_lines(
        [f"Wrote {resamples:,} resamples of {len(dataset.ids):,} lesions: {out}"], sys.stdout
    )
    return 0
