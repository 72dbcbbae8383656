"""Time each job beside its peer. Usage: python -m benchmarks [name ...]"""

import sys
from importlib import import_module

NAMES = ("experiment", "binormal", "robustness", "study", "features", "workstation")


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


if __name__ == "__main__":
    print("| Work | sureness | Beside | Its time | Ratio | Agreement |\n|---|--:|---|--:|--:|---|")
    for name in sys.argv[1:] or NAMES:
        for row in import_module(f"benchmarks.{name}").measure():
            ours, theirs = duration(row.seconds), duration(row.peer_seconds)
            ratio = f"{row.peer_seconds / row.seconds:,.1f}"
            cells = (row.work, ours, row.peer, theirs, ratio, row.agreement)
            print("|", " | ".join(cells), "|", flush=True)
