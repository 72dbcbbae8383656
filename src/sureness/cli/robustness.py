"""`sureness robustness`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from sureness.cli.options import FLAT, Jobs, NoReport, Out
from sureness.settings import Columns, RobustnessSettings

if TYPE_CHECKING:
    from sureness.api.robustness import Robustness


def robustness(
    table: Path,
    /,
    *,
    columns: Annotated[Columns, FLAT],
    condition: str,
    out: Out,
    settings: Annotated[RobustnessSettings | None, FLAT] = None,
    jobs: Jobs = -1,
    no_report: NoReport = False,
) -> int:
    """Find which features keep their distribution and their AUC between conditions.

    The size features S1 to S4 are shown but not tested, unless --features chooses them.

    Parameters
    ----------
    table
        A table with one row a lesion: its features, its label and its condition.
    condition
        Column that says how each lesion was imaged, such as biopsy status, scanner or site.
    """
    from sureness.api.robustness import FILES, assess_dataset, load_conditions
    from sureness.api.saving import save_results
    from sureness.cli.printing import print_dataset, print_written
    from sureness.files import OutputFolder

    settings = settings or RobustnessSettings()
    dataset = load_conditions(table, columns, condition, settings)
    print_dataset(dataset)
    folder = OutputFolder(out, dataset.sources)
    with folder.reserved():
        folder.check(*FILES, "summary.json", *([] if no_report else ["report.html"]))
        result = assess_dataset(dataset, condition, settings, jobs)
        save_results(folder, [result], report=not no_report)
    print_robustness(result)
    print_written(out, report=not no_report)
    return 0


def print_robustness(result: "Robustness") -> None:
    """The notes on standard error, and the counts on standard output."""
    from sureness.cli.printing import print_left_out, print_table

    print_left_out((), result.notes)
    print_table(result.overview(), f"Features by outcome, across {result.analysis.condition}")
