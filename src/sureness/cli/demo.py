"""`sureness demo`."""

from typing import Literal

from sureness.cli.options import Jobs, NoReport, Out
from sureness.cli.run import print_run
from sureness.settings import PipelineSettings
from sureness.settings.demo import N_PHANTOMS, OUT


def demo(
    *,
    out: Out = OUT,
    data: Literal["phantoms", "wisconsin"] = "phantoms",
    lesions: int = N_PHANTOMS,
    resamples: int | None = None,
    random_seed: int = PipelineSettings.random_seed,
    jobs: Jobs = -1,
    no_report: NoReport = False,
) -> int:
    """Run the whole pipeline on a generated cohort of phantoms.

    Parameters
    ----------
    data
        "wisconsin" evaluates scikit-learn's real breast cytology table instead.
    lesions
        Number of phantoms.
    resamples
        Number of bootstrap resamples. By default 2000, and 400 a feature for robustness.
    random_seed
        Seed of the phantoms and the resamples.
    """
    from sureness.api.demo import demo

    result = demo(
        out,
        data=data,
        n_lesions=lesions,
        n_resamples=resamples,
        rng=random_seed,
        report=not no_report,
        n_jobs=jobs,
    )
    return print_run(result, out, report=not no_report)
