"""What a copy keeps beside its bytes, and what is on disk before a move."""

import os
import struct
import sys

import pytest

# As the kernel stores it: the owner and user 4321 may read, and the owning group may not.
ENTRIES = [(1, 5, -1), (2, 5, 4321), (4, 0, -1), (0x10, 5, -1), (0x20, 0, -1)]
ACL = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in ENTRIES)


@pytest.mark.skipif(sys.platform != "linux", reason="Python has these calls only on Linux")
def test_a_copy_keeps_its_attributes_and_acl(disk):
    disk.write("d/a")
    kept = {"user.xdg.tags": b"tax,2026", "system.posix_acl_access": ACL}
    for path in ("d/a", "d"):
        for name, value in kept.items():
            os.setxattr(disk.root / path, name, value)
    disk.do("copy", "d", to="e")
    assert disk.failure == ""
    for path in ("e/a", "e"):
        assert {name: os.getxattr(disk.root / path, name) for name in kept} == kept


def test_undo_needs_only_what_was_synced_before_a_power_cut(disk, monkeypatch):
    before, synced = disk.write("a", "b", "c"), {}

    def note(descriptor):
        status = os.fstat(descriptor)
        synced[status.st_ino] = status.st_size

    monkeypatch.setattr(os, "fsync", note)
    undo_id = disk.do("move", "a", "b", "c", to="new/").undo_id
    [record] = disk.root.parent.rglob(f"{undo_id}.jsonl")
    os.truncate(record, synced[record.stat().st_ino])
    disk.do("undo")
    assert (disk.tree(), disk.failure) == (before, "")
