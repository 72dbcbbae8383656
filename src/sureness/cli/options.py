"""Options that several commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

FLAT = Parameter(name="*")
"""Shows each field of a settings class as an option of its own."""

Out = Annotated[Path, Parameter(help="Folder for the results.")]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Workers:
    """Where the work is done.

    Parameters
    ----------
    jobs
        Number of cores to use. -1 is all that are usable.
    scheduler
        Address of a Dask scheduler, to spread extraction and slow classifiers over a cluster.
    """

    jobs: int = -1
    scheduler: str | None = None


Jobs = Annotated[int, Parameter(help="Number of cores to use. -1 is all that are usable.")]
NoReport = Annotated[bool, Parameter(help="Write the numbers only, with no report or figures.")]
