"""Each command as a whole process. Usage: python -m benchmarks.commands [word of a row ...]

Peak memory is that of the largest process, and needs Linux or macOS.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator

import nibabel
import numpy as np
import pandas as pd

import sureness
from benchmarks.cohorts import Population, class_sizes
from benchmarks.timing import SHARED_DATA
from validation.real_cancers import SLABS, slabs

LABEL = "--label label --positive 1"
DUKE = "--label ER --positive 1"
# A child's peak memory starts at its parent's, so a small process starts the command.
LAUNCHER = (
    "import resource, subprocess, sys, time; start = time.perf_counter();"
    "status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL);"
    "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss);"
    "sys.exit(status)"
)


def write_table(n_lesions: int, n_features: int) -> str:
    rng = np.random.default_rng(11)
    features, positive = Population(n_features, seed=11).draw(*class_sizes(n_lesions), rng)
    table = pd.DataFrame(features).add_prefix("feature_")
    name = f"table-{n_lesions}-{n_features}.csv"
    table.assign(label=1 * positive, site=rng.choice(["a", "b"], n_lesions)).to_csv(
        name, index=False
    )
    return name


def write_slabs() -> str:
    cases = pd.read_csv(SLABS / "cases.csv")[
        ["id", "seed_i", "seed_j", "seed_k", "cohort", "subtype"]
    ]
    for name, study, *_ in slabs():
        nibabel.Nifti1Image(np.moveaxis(study.signal, 0, -1), study.affine).to_filename(
            f"{name}.nii"
        )
    cases.assign(study=cases.id + ".nii").to_csv("slabs.csv", index=False)
    return "slabs.csv"


def rows() -> Iterator[tuple[str, str]]:
    """Each row's words and arguments. Inputs are written just before their row."""
    yield "`--help`", "--help"
    yield "`demo`", "demo --out OUT"
    for n_lesions, n_features in ((100, 38), (1052, 32), (10520, 32), (1052, 1000)):
        size, table = f"{n_lesions:,} × {n_features:,}", write_table(n_lesions, n_features)
        yield f"`evaluate`, {size}", f"evaluate {table} {LABEL} --out OUT"
        yield f"`robustness`, {size}", f"robustness {table} {LABEL} --condition site --out OUT"
    usual, many = f"{write_table(1052, 32)} {LABEL}", write_table(10520, 32)
    yield (
        "`evaluate --resamples 20000`, 1,052 × 32",
        f"evaluate {usual} --resamples 20000 --out OUT",
    )
    numbers = "--no-report --save-outputs"
    yield f"`evaluate {numbers}`, 1,052 × 32", f"evaluate {usual} {numbers} --out kept"
    yield "`summarize` of those outputs", "summarize kept/outputs.npz --out OUT"
    yield "`predict` from that model, 10,520 lesions", f"predict kept/model.npz {many} --out OUT"
    yield "`resamples`, 1,052 lesions", f"resamples {usual} --out OUT"
    duke = f"{shutil.copy(SHARED_DATA / 'tables/duke-tumours.csv', 'duke.csv')} {DUKE} --out OUT"
    yield "`evaluate`, Duke's 922 × 192", f"evaluate {duke}"
    yield "`robustness`, Duke's 922 × 192", f"robustness {duke} --condition manufacturer"
    subtypes = "--label subtype --positive TripleNeg --negative HRposHER2neg --condition cohort"
    yield "`run`, 268 real cancers", f"run {write_slabs()} {subtypes} --out OUT"
    phantoms = pd.read_csv(sureness.write_phantoms(".", 100, rng=11))
    for n in (1, 100, 1000):
        studies = phantoms.iloc[np.arange(n) % len(phantoms)]
        copies = [shutil.copy(path, f"study-{i}.nii.gz") for i, path in enumerate(studies.study)]
        studies.assign(id=range(n), study=copies).to_csv("studies.csv", index=False)
        yield f"`extract`, phantom studies: {n:,}", "extract studies.csv --out OUT"


def measure(arguments: str) -> tuple[float, float]:
    """Seconds, and gigabytes."""
    command = [sys.executable, "-c", LAUNCHER, sys.executable, "-m", "sureness", *arguments.split()]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode in (0, 1) and "Traceback" not in done.stderr, done.stderr
    seconds, peak = map(float, done.stdout.split())
    return seconds, peak / (1e9 if sys.platform == "darwin" else 1e6)


if __name__ == "__main__":
    print("| Command | Time | Peak memory |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for number, (words, arguments) in enumerate(rows()):
            if any(word in words for word in sys.argv[1:] or [""]):
                seconds, gigabytes = measure(arguments.replace("OUT", f"out-{number}"))
                print(f"| {words} | {seconds:.3g} s | {gigabytes:.2f} GB |", flush=True)
