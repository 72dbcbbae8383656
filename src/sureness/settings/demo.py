"""Defaults of the demo."""

from pathlib import Path

OUT = Path("sureness-demo")
N_PHANTOMS = 120
