"""Atomic writes."""

import os

import pytest

from skfiy.host.storage import atomic_write


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "a"
    path.write_bytes(b"old")
    with pytest.raises(TypeError), atomic_write(path) as file:
        file.writelines([b"new", "text is not bytes"])
    assert (path.read_bytes(), os.listdir(tmp_path)) == (b"old", ["a"])


@pytest.mark.parametrize(("mode", "expected"), [(None, 0o600), (0o755, 0o755)])
def test_a_link_is_replaced_by_a_file_of_the_given_mode(tmp_path, mode, expected):
    path, target = tmp_path / "a", tmp_path / "target"
    target.write_bytes(b"old")
    path.symlink_to(target)
    with atomic_write(path, mode=mode) as file:
        file.write(b"new")
    assert (path.read_bytes(), target.read_bytes()) == (b"new", b"old")
    assert path.lstat().st_mode & 0o777 == expected


def test_a_durable_write_is_synced_in_full_before_the_rename(tmp_path, monkeypatch):
    path, synced = tmp_path / "a", []
    monkeypatch.setattr(
        os, "fsync", lambda fd: synced.append((os.fstat(fd).st_size, path.exists()))
    )
    with atomic_write(path, durable=True) as file:
        file.write(b"new")
    assert synced == [(3, False)]
