"""Long batches: faults, resumption, and what is never overwritten."""

import errno
import gc
import os
import shutil
import tracemalloc
from itertools import count

import pytest

from sureness import InputError, extract_cohort, recipe
from sureness.cohort.batch import measure_cohort
from sureness.cohort.manifest import read_manifest
from sureness.cohort.measuring import DEFAULTS
from sureness.cohort.store import LesionStore
from sureness.files import OutputFolder
from sureness.parallel import as_finished
from sureness.readers import volume_source
from tests.cohort.cohorts import (
    contents,
    phantom,
    seed_cells,
    write_manifest,
    write_seed_file,
    write_studies,
)
from tests.readers.writers import write_nifti


@pytest.fixture
def rows(tmp_path):
    return write_studies(tmp_path, 3)


@pytest.fixture
def run(tmp_path, rows, worked_on):
    """Extract the rows as they now are, and return the ids of those that needed work."""

    def run(out="out", **options):
        worked_on.clear()
        extract_cohort(write_manifest(tmp_path, rows), tmp_path / out, report=False, **options)
        return worked_on

    return run


def test_bad_files_fail_their_own_lesions(tmp_path, rows, worked_on):
    (tmp_path / "s0.nii").write_bytes((tmp_path / "s0.nii").read_bytes()[:5000])
    rows += [rows[1] | {"id": "lost", "study": "lost"}, rows[1] | {"id": "far", "seed_l": 900}]
    table = extract_cohort(write_manifest(tmp_path, rows)).set_index("id")
    assert table["status"].tolist() == ["failed", "ok", "ok", "failed", "failed"]
    assert table["notes"]["c0"].startswith("[study] is cut short")
    assert "outside the image" in table["notes"]["far"]


def test_a_study_that_crashes_its_worker_fails_alone(tmp_path, rows):
    manifest, fatal = read_manifest(write_manifest(tmp_path, rows)), phantom(2).study.grid.shape

    def draw(study, lesion):
        return os._exit(1) if study.grid.shape == fatal else b"picture"

    store = LesionStore(OutputFolder(tmp_path / "out"), ["c0", "c1", "c2"])
    records = measure_cohort(manifest, store, DEFAULTS, draw, 1)
    assert [record.status for record in records.values()] == ["ok", "ok", "failed"]
    assert "died" in records["c2"].notes[0]


def test_only_what_is_missing_or_changed_is_done_again(tmp_path, rows, run):
    out = tmp_path / "out"
    assert run() == ["c0", "c1", "c2"]
    first = contents(out)
    assert run() == []
    (out / "overlays/c1.png").unlink()
    assert run() == ["c1"]
    assert contents(out) == first

    rows[0]["diagnosis"] = "benign"
    assert run(random_seed=5) == []
    rows[0]["seed_l"] += 1
    rows[1]["times"] = "0 50 100 150 200"
    assert run() == ["c0", "c1"]
    study, before = phantom(2).study, (tmp_path / "s2.nii").stat()
    write_nifti(type(study)(study.signal[[0, 1, 2, 4, 3]], study.grid), tmp_path / "s2.nii")
    os.utime(
        tmp_path / "s2.nii", ns=(before.st_atime_ns, before.st_mtime_ns + (os.name == "nt") * 1000)
    )
    assert run() == ["c2"]
    del rows[1]
    assert run() == []
    run("unbroken")
    current = {name: data for name, data in contents(out).items() if "stale/" not in name}
    assert current == contents(tmp_path / "unbroken")
    assert run(grey_levels=16) == ["c0", "c2"]


def test_a_failure_is_tried_again(tmp_path, run):
    (tmp_path / "s1.nii").rename(tmp_path / "away")
    run()
    assert run() == ["c1"]
    (tmp_path / "away").rename(tmp_path / "s1.nii")
    assert run() == ["c1"]
    assert run() == []


def test_another_recipe_is_measured_again(run, monkeypatch):
    run()
    monkeypatch.setattr(recipe, "DEFINITIONS", recipe.DEFINITIONS + 1)
    assert run() == ["c0", "c1", "c2"]


@pytest.mark.parametrize("options", [{}, {"grey_levels": 8}], ids=["same", "other settings"])
@pytest.mark.parametrize("absent", [["s1.nii"], ["s0.nii", "s1.nii", "s2.nii"], ["seed.fcsv"]])
def test_files_that_are_away_cost_no_result(tmp_path, rows, run, absent, options):
    write_seed_file(tmp_path / "seed.fcsv", phantom(0).seed_ras)
    rows[0] |= dict.fromkeys(seed_cells(0), "") | {"seed_file": "seed.fcsv"}
    run()
    before = contents(tmp_path / "out")
    for name in absent:
        (tmp_path / name).rename(tmp_path / f"{name}.away")
    with pytest.raises(InputError, match=f"{absent[0]} cannot be found"):
        run(**options)
    assert contents(tmp_path / "out") == before


def test_studies_that_go_away_during_the_work_cost_no_result(tmp_path, run, monkeypatch):
    def unmount(function, studies, **options):
        (tmp_path / "s2.nii").unlink()
        return as_finished(function, studies, n_jobs=1)

    run()
    before = contents(tmp_path / "out")
    monkeypatch.setattr("sureness.cohort.batch.as_finished", unmount)
    with pytest.raises(InputError, match="cannot be found"):
        run(grey_levels=8)
    after = contents(tmp_path / "out")
    assert b"features.csv" in after.pop("STALE.txt")
    assert after == before


def test_the_mask_of_a_lesion_that_fails_or_leaves_is_set_aside(tmp_path, rows, run):
    run()
    before, whole = contents(tmp_path / "out"), list(rows)
    rows[:] = [rows[0], rows[1] | {"seed_l": 900}]
    run()
    after = contents(tmp_path / "out")
    for name in ("masks/c1.nii.gz", "masks/c2.nii.gz", "overlays/c2.png", "features.csv"):
        assert after[f"stale/{name}"] == before[name] != after.get(name)
    rows[:] = whole
    run()
    assert contents(tmp_path / "out") == before | {"stale/features.csv": before["features.csv"]}


@pytest.mark.parametrize("n_writes", range(7))
def test_wherever_the_disk_fills_files_are_whole_and_the_run_resumes(
    tmp_path, run, monkeypatch, n_writes
):
    run("unbroken")
    unbroken, writes = contents(tmp_path / "unbroken"), count()

    def fill(descriptor):
        if next(writes) >= n_writes:
            os.ftruncate(descriptor, os.fstat(descriptor).st_size - 9)
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fill)
        with pytest.raises(InputError, match="No space left"):
            run()
    assert contents(tmp_path / "out").items() < unbroken.items()
    assert len(run()) == max(0, 3 - n_writes)
    assert contents(tmp_path / "out") == unbroken


@pytest.mark.parametrize("name", ["features.csv", "summary.json", "report.html", "masks/c2.nii.gz"])
def test_a_foreign_file_stops_the_run_before_any_work(tmp_path, rows, worked_on, name):
    (tmp_path / "out/masks").mkdir(parents=True)
    (tmp_path / "out" / name).write_text("mine")
    with pytest.raises(InputError, match="did not write it"):
        extract_cohort(write_manifest(tmp_path, rows), tmp_path / "out")
    assert (worked_on, contents(tmp_path / "out")) == ([], {name: b"mine"})


def test_inputs_are_never_written_over_or_among(tmp_path, rows, run):
    run()
    before = contents(tmp_path / "out")
    rows[0]["mask"] = "out/masks/c0.nii.gz"
    with pytest.raises(InputError, match="is an input"):
        run()
    assert contents(tmp_path / "out") == before

    manifest = shutil.copy(tmp_path / "manifest.csv", tmp_path / "features.csv")
    with pytest.raises(InputError, match="is an input"):
        extract_cohort(manifest, tmp_path)
    rows[0]["study"] = "scans"
    with pytest.raises(InputError, match="within the study"):
        run("scans/out")


def test_a_study_is_read_once_for_all_its_lesions(rows, run, monkeypatch):
    opened, read = [], volume_source.read_volumes

    def counted(path, *others, **options):
        opened.append(path.name)
        return read(path, *others, **options)

    monkeypatch.setattr(volume_source, "read_volumes", counted)
    rows += [row | {"id": row["id"] + "b"} for row in rows]
    assert len(run()) == 6
    assert opened == ["s0.nii", "s1.nii", "s2.nii"]


def test_no_image_outlives_its_study(tmp_path, rows, run):
    def peak_bytes(n_studies):
        names = [shutil.copy(tmp_path / "s0.nii", tmp_path / f"{n}.nii") for n in range(n_studies)]
        rows[:] = [rows[0] | {"id": name.stem, "study": name} for name in names]
        gc.collect()
        tracemalloc.start()
        try:
            run(f"out{n_studies}")
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    run()  # imports and compiled code are loaded now
    growth_per_study = (peak_bytes(16) - peak_bytes(4)) / 12
    assert growth_per_study < (tmp_path / "s0.nii").stat().st_size / 10
