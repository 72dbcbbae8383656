import errno
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from sureness import InputError, files
from sureness.files import OutputFolder, write_whole


@contextmanager
def room_for(n_bytes):
    """The system cuts writes short past this size, as on a full disk."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_full_disk_leaves_the_old_file_and_no_draft(tmp_path):
    write_whole(tmp_path / "a", b"old")
    with pytest.raises(InputError, match="Cannot write"), room_for(1000):
        write_whole(tmp_path / "a", bytes(5000))
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"a": b"old"}


@pytest.mark.parametrize("room", [120, 1000], ids=["in the ledger", "in the file"])
def test_a_folder_is_still_ours_after_the_disk_filled(tmp_path, room):
    OutputFolder(tmp_path).write("a", b"old")
    with pytest.raises(InputError, match="Cannot write"), room_for(room):
        OutputFolder(tmp_path).write("a", bytes(5000))
    assert (tmp_path / "a").read_bytes() == b"old"
    OutputFolder(tmp_path).write("a", b"new")
    assert OutputFolder(tmp_path).read("a") == b"new"


@pytest.mark.parametrize("once_ours", [False, True])
def test_a_foreign_or_edited_file_is_neither_replaced_nor_removed(tmp_path, once_ours):
    folder = OutputFolder(tmp_path)
    if once_ours:
        folder.write("a", b"ours")
    (tmp_path / "a").write_bytes(b"theirs")
    with pytest.raises(InputError, match="did not write it"):
        folder.write("a", b"new")
    folder.change({"a": None})
    assert (tmp_path / "a").read_bytes() == b"theirs"


def test_our_own_file_is_kept_once_it_is_an_input(tmp_path):
    OutputFolder(tmp_path).write("sub/a", b"ours")
    folder = OutputFolder(tmp_path, [tmp_path / "sub" / ".." / "sub" / "a"])
    with pytest.raises(InputError, match="is an input"):
        folder.write("sub/a", b"new")
    folder.change({"sub/a": None})
    assert (tmp_path / "sub/a").read_bytes() == b"ours"


def test_results_change_together_or_are_listed_as_stale(tmp_path, monkeypatch):
    def found():
        return {path.name: path.read_bytes() for path in tmp_path.glob("?")}

    old, new = dict.fromkeys("abc", b"old"), {"a": b"new", "b": bytes(5000), "c": None}
    OutputFolder(tmp_path).publish(old)
    with pytest.raises(InputError, match="Cannot write"), room_for(4000):
        OutputFolder(tmp_path).publish(new)
    assert (found(), OutputFolder(tmp_path).stale()) == (old, [])

    def held_open(draft, path, replace=Path.replace):
        if path.name == "b":
            raise PermissionError(errno.EACCES, "In use")
        replace(draft, path)

    with monkeypatch.context() as patch, pytest.raises(InputError, match="In use"):
        patch.setattr(Path, "replace", held_open)
        OutputFolder(tmp_path).publish(new)
    assert OutputFolder(tmp_path).stale() == ["a", "b", "c"]
    OutputFolder(tmp_path).publish(new)
    assert found() | {"c": None} == new and not (tmp_path / "STALE.txt").exists()


def test_a_file_that_a_power_cut_left_empty_is_replaced(tmp_path):
    OutputFolder(tmp_path).write("a", b"ours")
    (tmp_path / "a").write_bytes(b"")
    OutputFolder(tmp_path).write("a", b"ours")
    assert (tmp_path / "a").read_bytes() == b"ours"


def test_a_file_cannot_be_the_folder(tmp_path):
    (tmp_path / "a").touch()
    with pytest.raises(InputError, match="is a file"):
        OutputFolder(tmp_path / "a")
    with pytest.raises(InputError, match="Cannot write"):
        OutputFolder(tmp_path / "a" / "b").write("c", b"")


def test_a_second_run_is_refused_while_the_first_lasts(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "LOCK_PATIENCE_S", 0.1)
    with ThreadPoolExecutor(1) as other_run:
        with OutputFolder(tmp_path).reserved(), pytest.raises(InputError, match="Another run"):
            other_run.submit(OutputFolder(tmp_path).write, "a", b"").result()
        other_run.submit(OutputFolder(tmp_path).write, "a", b"later").result()
    assert (tmp_path / "a").read_bytes() == b"later"


def test_only_the_drafts_of_a_killed_run_are_cleared(tmp_path):
    OutputFolder(tmp_path).write("masks/a", b"")
    for name in (".0123456789ab.part", ".download.part"):
        (tmp_path / "masks" / name).touch()
    with OutputFolder(tmp_path).reserved():
        assert {path.name for path in (tmp_path / "masks").iterdir()} == {"a", ".download.part"}
