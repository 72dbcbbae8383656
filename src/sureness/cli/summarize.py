"""`sureness summarize`."""

from pathlib import Path

from sureness.cli.evaluate import print_evaluation
from sureness.cli.options import Jobs, NoReport, Out
from sureness.settings import ThresholdRule


def summarize(
    outputs: Path,
    /,
    *,
    out: Out,
    positive: str | None = None,
    negative: str | None = None,
    target_sensitivity: float | None = None,
    threshold_from: ThresholdRule | None = None,
    prevalence: float | None = None,
    output_prevalence: float | None = None,
    subgroup: str | None = None,
    condition: str | None = None,
    jobs: Jobs = -1,
    no_report: NoReport = False,
) -> int:
    """Analyse outputs that were computed elsewhere, as evaluate does its own.

    Parameters
    ----------
    outputs
        An outputs.npz, or a long table with the columns classifier, resample, id, label, output,
        count and optionally threshold.
    positive
        Value of the label that marks the positive class, unless it is 1 or true.
    negative
        Value that marks the negative class.
    target_sensitivity
        Set thresholds anew, for this sensitivity on the training outputs. By default those given
        are used, and otherwise the target is 0.95.
    threshold_from
        For an outputs.npz of ours, the other rule.
    prevalence
        Prevalence at which outputs are stated. By default the cohort's.
    output_prevalence
        Prevalence built into the outputs, such as 0.5 after balanced training. By default the
        cohort's.
    subgroup
        Column by whose values sureness and AUC are broken down.
    condition
        Column of an acquisition condition, to show how much of the AUC it could explain.
    """
    from sureness.api import external_models
    from sureness.cli.printing import print_written

    result = external_models.summarize(
        outputs,
        positive=positive,
        negative=negative,
        target_sensitivity=target_sensitivity,
        threshold_from=threshold_from,
        prevalence=prevalence,
        output_prevalence=output_prevalence,
        subgroup=subgroup,
        condition=condition,
        n_jobs=jobs,
    )
    result.save(out, report=not no_report)
    print_evaluation(result)
    print_written(out, report=not no_report)
    return 0
