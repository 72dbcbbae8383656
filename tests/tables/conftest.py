import pytest

from tests.tables.samples import load, save


@pytest.fixture
def from_file(tmp_path):
    """Save a table, and load it as a dataset."""
    return lambda content, **options: load(save(content, tmp_path / "table.csv"), **options)
