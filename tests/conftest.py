import os
import tarfile
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"

# The first example compiles, so no deadline; derandomised, so that every run is the same.
settings.register_profile("seeded", deadline=None, derandomize=True, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The path of a reference file that is kept outside the project."""

    def find(name):
        path = SHARED_DATA / name
        if not path.exists():
            reason = f"the reference data are not beside the project: {name}"
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
        return path

    return find


@pytest.fixture(scope="session")
def unpacked(shared, tmp_path_factory):
    """The folder into which a reference archive is unpacked, once a run."""

    @cache
    def unpack(name):
        folder = tmp_path_factory.mktemp("archive")
        with tarfile.open(shared(name)) as archive:
            archive.extractall(folder, filter="data")
        return folder

    return unpack
