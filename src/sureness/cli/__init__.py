"""The command line: read arguments, call, print."""

import atexit
import gc
import sys
from collections.abc import Sequence
from dataclasses import is_dataclass, replace
from typing import Any

from cyclopts import App, CycloptsError, Parameter

from sureness.cli import commands
from sureness.errors import InputError
from sureness.settings import split_names

BAD_INPUT = 2
INTERRUPTED = 130

app = App(
    name="sureness",
    help="Breast DCE-MRI radiomics, each lesion's classifier sureness, and feature robustness.",
    default_parameter=Parameter(negative_bool=(), negative_iterable=()),
    result_action="return_value",
)
for _command in commands.ALL:
    app.command(_command)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return 0 if all is done, 1 if some lesions failed, 2 for bad input."""
    if arguments is None:
        # The process is ours. Searching the libraries' objects for garbage would take a second.
        gc.set_threshold(20_000)
        atexit.register(gc.freeze)
    try:
        command, bound, _ = app.parse_args(arguments, exit_on_error=False, print_error=False)
        options = {name: _with_lists(value) for name, value in bound.kwargs.items()}
        return command(*bound.args, **options) or 0
    except (InputError, CycloptsError) as error:
        print(f"sureness: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("sureness: interrupted.", file=sys.stderr)
        return INTERRUPTED


def _with_lists(option: Any) -> Any:
    """On the command line, commas part the names of a list."""
    if not is_dataclass(option) or isinstance(option, type):
        return option
    lists = {name: value for name, value in vars(option).items() if isinstance(value, tuple)}
    return replace(option, **{name: split_names(",".join(lists[name])) for name in lists})
