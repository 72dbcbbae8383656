"""`sureness evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from sureness.cli.options import FLAT, NoReport, Out, Workers
from sureness.settings import Columns, EvaluationSettings

if TYPE_CHECKING:
    from sureness.api.evaluation_result import Evaluation

DEFAULTS = EvaluationSettings()
LOCAL = Workers()


def evaluate(
    table: Path,
    /,
    *,
    columns: Annotated[Columns, FLAT],
    out: Out,
    settings: Annotated[EvaluationSettings, FLAT] = DEFAULTS,
    predict: Path | None = None,
    workers: Workers = LOCAL,
    no_report: NoReport = False,
) -> int:
    """Measure classifiers' AUC, and how sure each is of each lesion.

    Parameters
    ----------
    table
        Features and labels, with a row a lesion: CSV, xlsx or Parquet.
    predict
        A table of new lesions, which every classifier scores as it is fitted. If it has the label
        column, the classifiers are also validated on it.
    """
    from sureness.api.evaluation import evaluate_dataset, load_for_prediction
    from sureness.api.saving import save_results
    from sureness.cli.printing import print_dataset, print_left_out, print_written
    from sureness.files import OutputFolder
    from sureness.parallel import cluster
    from sureness.tables.loading import load_dataset

    dataset = load_dataset(table, columns, categories=settings.categories)
    print_dataset(dataset)
    new = load_for_prediction(predict, dataset, columns) if predict else None
    if new:
        print_left_out((), new.notes)
    folder = OutputFolder(out, [*dataset.sources, *(new.sources if new else ())])
    folder.check("lesions.csv", "summary.json", *([] if no_report else ["report.html"]))
    with cluster(workers.scheduler):
        result = evaluate_dataset(dataset, settings, new_lesions=new, n_jobs=workers.jobs)
    save_results(folder, [result], report=not no_report)
    print_evaluation(result)
    print_written(out, report=not no_report)
    return 0


def print_evaluation(result: "Evaluation") -> None:
    from sureness.cli.predict import print_predictions
    from sureness.cli.printing import print_left_out, print_table

    print_table(result.overview(), "Classification and sureness")
    print_left_out((), result.notes)
    if result.predictions is not None:
        print_predictions(result.predictions, result.validation)
