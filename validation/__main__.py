"""Simulations whose truth is known. Usage: python -m validation [name ...]"""

import sys
from importlib import import_module

NAMES = (
    "repeatability",
    "verdicts",
    "areas",
    "sureness_paper",
    "robustness",
    "segmentation",
    "real_cancers",
)

if __name__ == "__main__":
    for name in sys.argv[1:] or NAMES:
        for table in import_module(f"validation.{name}").study():
            print(table.markdown(), end="\n\n", flush=True)
