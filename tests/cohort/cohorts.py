"""Small cohorts on disk, and ways to stop a run at a known point."""

import os
import time
from contextlib import suppress
from functools import cache

import pandas as pd
import pytest

from sureness.image import LPS_TO_RAS
from sureness.parallel import as_finished
from sureness.phantoms.lesions import make_phantom
from sureness.phantoms.models import Breast, Mass, Scan
from tests.readers.writers import write_nifti

TIMES = "0 60 150 240 330"
PATIENCE_S = 120


@cache
def phantom(n):
    scan = Scan(margin_mm=(16.0, 16.0, 14.0))
    return make_phantom(Mass(diameter_mm=11.0 + n), Breast(vessels=0), scan, rng=n)


def seed_cells(n):
    return dict(zip(("seed_l", "seed_p", "seed_s"), phantom(n).seed_ras * LPS_TO_RAS, strict=True))


def write_studies(folder, n_studies):
    """A manifest row for each."""
    names = [write_nifti(phantom(n).study, folder / f"s{n}.nii").name for n in range(n_studies)]
    return [
        {"id": f"c{n}", "study": name, "times": TIMES, **seed_cells(n)}
        for n, name in enumerate(names)
    ]


def write_manifest(folder, rows):
    pd.DataFrame(rows, dtype=object).to_csv(folder / "manifest.csv", index=False)
    return folder / "manifest.csv"


def write_seed_file(path, seed_ras):
    path.write_text("# CoordinateSystem = RAS\n1,{},{},{}\n".format(*seed_ras))
    return path


def contents(folder):
    """Every result in an output folder, by name."""
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*")}
    return {
        name: path.read_bytes()
        for name, path in files.items()
        if path.is_file() and not name.startswith(".sureness")
    }


def until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


class Gate:
    """A cohort whose last seed file is a named pipe, at which a worker waits for ever."""

    def __init__(self, folder, n_studies):
        if not hasattr(os, "mkfifo"):
            pytest.skip("this system has no named pipes")
        *rows, last = write_studies(folder, n_studies)
        last |= dict.fromkeys(seed_cells(0), "") | {"seed_file": "gate.fcsv"}
        self.manifest = write_manifest(folder, [*rows, last])
        self._pipe = folder / "gate.fcsv"
        self._seeds = write_seed_file(folder / "seed.fcsv", phantom(n_studies - 1).seed_ras)
        os.mkfifo(self._pipe)

    def hold_one_worker(self):
        """Wait until one is stuck, and then let all later ones pass. Close the result when done."""
        held = until(self._open)
        self._seeds.replace(self._pipe)
        return held

    def _open(self):
        with suppress(OSError):  # no reader yet
            return os.fdopen(os.open(self._pipe, os.O_WRONLY | os.O_NONBLOCK), "wb")


def work_in_this_process(monkeypatch):
    """Spare a test the workers' start. The list fills with the ids of the lesions worked on."""
    ids = []

    def here(function, studies, **options):
        ids.extend(case.id for _, cases in studies for case in cases)
        return as_finished(function, studies, n_jobs=1)

    monkeypatch.setattr("sureness.cohort.batch.as_finished", here)
    return ids
