"""Finder's view settings and the protected Trash of a Mac, imitated on this system's disk."""

import errno
from pathlib import Path

import pytest

from skfiy.core.surface import StepRefused
from skfiy.surfaces.files import root
from tests.files.disk import states


@pytest.fixture(autouse=True)
def as_on_a_mac(monkeypatch):
    monkeypatch.setattr(root, "IS_MAC", True)


def test_showing_a_folder_in_finder_blocks_no_undo(disk):
    before = disk.write("d/a")
    disk.do("copy", "d", to="new/")
    disk.write("new/.DS_Store", "new/d/.DS_Store")
    assert states(disk.do("undo")) == "trash:done rmdir:done"
    assert disk.tree() == before


def test_a_folder_of_that_name_is_not_finders(disk):
    disk.do("mkdir", "new")
    disk.write("new/.DS_Store/mine")
    with pytest.raises(StepRefused, match="not empty"):
        disk.do("undo")


def test_a_protected_trash_is_named_and_the_undo_stays_possible(disk, monkeypatch):
    before, lstat = disk.write("a"), root.lstat
    disk.do("trash", "a")

    def without_full_disk_access(name, folder=None):
        if ".Trash" in Path(name).parts:
            raise OSError(errno.EPERM, "Operation not permitted")
        return lstat(name, folder)

    monkeypatch.setattr(root, "lstat", without_full_disk_access)
    with pytest.raises(StepRefused, match=r"Drag \"a f\w+-0\" out of it, or .* Full Disk Access"):
        disk.do("undo")
    monkeypatch.setattr(root, "lstat", lstat)
    disk.do("undo")
    assert disk.tree() == before
