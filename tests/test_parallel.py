import os
import threading
from multiprocessing import active_children

import pytest
from threadpoolctl import threadpool_info

from sureness import InputError
from sureness.parallel import as_finished, count_jobs, jobs_for_each, spread


@pytest.mark.parametrize(("on", "n_jobs"), [("threads", 1), ("threads", 3), ("processes", 2)])
def test_results_are_in_order_and_libraries_keep_to_one_thread(on, n_jobs):
    def work(n):
        import numpy  # noqa: F401

        return n * n, {pool["num_threads"] for pool in threadpool_info()} - {1}

    results = spread(work, range(20), n_jobs=n_jobs, on=on)
    assert list(results) == [(n * n, set()) for n in range(20)]


def test_an_early_item_that_finishes_last_still_comes_first():
    last_done = threading.Event()

    def work(n):
        if n == 0:
            last_done.wait(30)
        if n == 9:
            last_done.set()
        return n

    assert list(spread(work, range(10), n_jobs=2)) == list(range(10))


def test_work_keeps_pace_with_its_reader_so_that_results_do_not_pile_up():
    started = []
    for n_read, _ in enumerate(as_finished(started.append, range(1000), n_jobs=2)):
        assert len(started) <= n_read + 8
    assert len(started) == 1000


def test_only_the_item_that_kills_its_worker_is_given_up(tmp_path):
    def work(n):
        if n == 6 or (n == 0 and not (tmp_path / "once").exists()):
            (tmp_path / "once").touch()
            os._exit(1)
        return n

    results = as_finished(work, range(8), n_jobs=2, on="processes", if_crashed=lambda n: "crash")
    assert sorted(results) == list(enumerate([0, 1, 2, 3, 4, 5, "crash", 7]))


def test_without_a_stand_in_a_crash_is_an_error():
    with pytest.raises(InputError, match="died twice"):
        list(spread(os._exit, [1, 1], n_jobs=2, on="processes"))


def test_an_error_reaches_the_caller_and_stops_the_workers():
    def work(n):
        if n == 0:
            raise InputError("bad")
        threading.Event().wait(60)

    before = set(active_children())
    with pytest.raises(InputError, match="bad"):
        list(spread(work, range(4), n_jobs=2, on="processes"))
    assert set(active_children()) <= before


def test_cores_are_shared_out():
    assert [jobs_for_each(n_items, 8) for n_items in (0, 1, 3, 100)] == [8, 8, 2, 1]
    assert count_jobs(-2) == max(1, count_jobs(-1) - 1)
    with pytest.raises(InputError, match="jobs is 0"):
        count_jobs(0)
