import pytest

from tests.cohort.cohorts import work_in_this_process


@pytest.fixture
def worked_on(monkeypatch):
    return work_in_this_process(monkeypatch)
