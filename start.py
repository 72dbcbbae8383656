"""Set up .venv beside this file if need be, then run the demo, the tests or the linters in it.

Usage: python start.py demo|test|lint [further arguments]
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")

# Each job's extras, and its commands.
JOBS = {
    "demo": ("", ["sureness demo"]),
    "test": ("[test]", ["pytest -n auto --maxprocesses 4"]),
    "lint": ("[lint]", ["ruff check", "ruff format --check", "mypy", "lint-imports"]),
}


def run(program: str, *arguments: str) -> None:
    if status := subprocess.call([PROGRAMS / program, *arguments], cwd=ROOT):
        sys.exit(status)


def install(extras: str) -> None:
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + extras.encode()).hexdigest()
    done = ENVIRONMENT / f"installed-{wanted[:12]}"
    if done.exists():
        return
    print(f"Installing into {ENVIRONMENT}. This happens once.", file=sys.stderr, flush=True)
    venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    run("python", "-m", "pip", "install", "--quiet", "--only-binary=:all:", "-e", f".{extras}")
    done.touch()


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036 (this file runs before pip can check)
        sys.exit("sureness needs Python 3.11 or later.")
    if len(sys.argv) < 2 or sys.argv[1] not in JOBS:
        sys.exit(__doc__)
    extras, commands = JOBS[sys.argv[1]]
    install(extras)
    for command in commands:
        run(*command.split(), *sys.argv[2:])
