"""A real scheduler and two workers, on loopback."""

import json
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import dask
import pytest
from distributed import Client
from numpy.testing import assert_array_equal
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

from sureness import InputError, extract_cohort
from sureness.cli import main
from sureness.evaluation.fitting.batches import fit_classifier
from sureness.parallel import spread
from sureness.stats.resampling import draw_resamples
from tests.classifiers.cases import cohort
from tests.cohort.cohorts import PATIENCE_S, Gate, contents, until, write_manifest, write_studies

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    def __init__(self, folder):
        self.folder, self.processes = folder, {}
        self.start("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")

    def start(self, *arguments):
        settings = {"PYTHONPATH": str(Path(__file__).parents[1]), "OPENBLAS_NUM_THREADS": "1"}
        with (self.folder / "log").open("ab") as log:
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *arguments, *LOOPBACK],
                cwd=self.folder,
                env=os.environ | settings | {"DASK_TEMPORARY_DIRECTORY": str(self.folder)},
                stderr=log,
            )
        self.processes[process.pid] = process

    def address(self):
        with suppress(FileNotFoundError, ValueError):
            return json.loads((self.folder / "scheduler.json").read_bytes())["address"]

    def n_workers(self):
        return sum(process.poll() is None for process in self.processes.values()) - 1


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("dask"))
    yield cluster
    for process in reversed(cluster.processes.values()):
        process.kill()
        process.wait()


@pytest.fixture
def cluster(started):
    """With two workers again, if a test has killed one."""
    address = until(started.address)
    for _ in range(2 - started.n_workers()):
        started.start("worker", address, "--nthreads", "1", "--no-nanny")
    with Client(address, set_as_default=False) as client:
        client.wait_for_workers(2, PATIENCE_S)
    return started


def test_the_command_writes_the_same_files_on_a_cluster_as_here(cluster, tmp_path, monkeypatch):
    rows = write_studies(tmp_path, 4)
    manifest = write_manifest(tmp_path, [*rows, rows[0] | {"id": "lost", "study": "lost"}])
    command = ["extract", str(manifest), "--seed-repeats=1", "--no-report", "--out"]
    assert main([*command, str(tmp_path / "here"), "--jobs=2"]) == 1
    monkeypatch.delattr("sureness.parallel._Processes")
    assert main([*command, str(tmp_path / "there"), "--scheduler", cluster.address()]) == 1
    assert contents(tmp_path / "there") == contents(tmp_path / "here")


def test_an_active_client_takes_the_work_for_processes_and_returns_errors(cluster):
    def refuse(item):
        raise InputError(item)

    with Client(cluster.address()):
        pids = set(spread(lambda _: os.getpid(), range(600), n_jobs=1, on="processes"))
        assert len(pids & cluster.processes.keys()) == len(pids) == 2
        assert set(spread(lambda _: os.getpid(), range(4), n_jobs=2)) == {os.getpid()}
        with pytest.raises(InputError, match="bad"):
            list(spread(refuse, ["bad"], n_jobs=1, on="processes"))


def test_workers_of_another_version_are_refused(cluster, monkeypatch):
    monkeypatch.setattr("sureness.parallel._own_version", lambda: "0.0")
    with Client(cluster.address()), pytest.raises(InputError, match="same version"):
        list(spread(abs, [1], n_jobs=1, on="processes"))


def test_extraction_survives_a_worker_that_is_killed_midway(cluster, tmp_path):
    gate = Gate(tmp_path, 4)
    with Client(cluster.address()) as client, ThreadPoolExecutor(1) as background:
        pids = client.run(os.getpid)
        run = background.submit(extract_cohort, gate.manifest, tmp_path / "there")
        with gate.hold_one_worker():
            stacks = client.call_stack()
            (stuck,) = (worker for worker in stacks if "read_markup" in str(stacks[worker]))
            cluster.processes[pids[stuck]].kill()
            cluster.processes[pids[stuck]].wait()
        assert set(run.result(PATIENCE_S)["status"]) == {"ok"}
    extract_cohort(gate.manifest, tmp_path / "here", n_jobs=1)
    assert contents(tmp_path / "there") == contents(tmp_path / "here")


def test_a_slow_estimator_gives_the_same_outputs_though_a_worker_dies(cluster, tmp_path):
    features, positive = cohort(30, 40, 4)
    resamples, here = draw_resamples(positive, None, 30, 0), os.getpid()

    def die_midway(table):
        if os.getpid() != here:
            with (tmp_path / "calls").open("ab") as calls:
                n_calls = calls.write(b".") and calls.tell()
            with suppress(FileExistsError):
                if n_calls > 100:
                    (tmp_path / "died").mkdir()
                    os._exit(1)
        return table

    def fit():
        tree = DecisionTreeClassifier(max_features=1, min_samples_leaf=8)
        estimator = make_pipeline(FunctionTransformer(die_midway), tree)
        return fit_classifier(
            estimator, features, positive, resamples, target_sensitivity=0.95, n_jobs=1
        )

    local = fit()
    with Client(cluster.address()):
        remote = fit()
    assert until(lambda: cluster.n_workers() == 1)
    assert_array_equal(remote.logits, local.logits)
    assert_array_equal(remote.thresholds["out-of-fold"], local.thresholds["out-of-fold"])


def test_a_scheduler_that_does_not_answer_is_bad_input(tmp_path, capsys):
    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "0.3s"}):
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        assert main(["extract", "m.csv", "--out", str(tmp_path), "--scheduler", address]) == 2
    assert "Cannot reach a Dask scheduler" in capsys.readouterr().err
