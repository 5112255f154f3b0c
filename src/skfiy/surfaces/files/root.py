"""The folder that a run may not leave, and the only way to the things in it.

Each folder on a path is opened from its parent and never through a link, and every call is made
on that descriptor. So a link that is swapped in after a check leads nowhere.
"""

import ctypes
import errno
import os
import re
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path, PurePath
from typing import Literal, NamedTuple

from skfiy.model.file_plans import escape_path, quote_whole

TOP = PurePath()
# The call that renames unless the name is taken, and its flag: RENAME_EXCL, or RENAME_NOREPLACE.
_RENAME, _NO_REPLACE = ("renameatx_np", 4) if sys.platform == "darwin" else ("renameat2", 1)

Sort = Literal["file", "folder", "link", "special"]
_SORTS: dict[int, Sort] = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}


class Item(NamedTuple):
    sort: Sort
    inode: int = 0
    size: int = 0
    modified_ns: int = 0

    @classmethod
    def of(cls, status: os.stat_result) -> "Item":
        sort = _SORTS.get(stat.S_IFMT(status.st_mode), "special")
        return cls(sort, status.st_ino, status.st_size, status.st_mtime_ns)

    def is_same(self, other: "Item | None") -> bool:
        """Edited or not. Device numbers are left out, as a restart may change them."""
        return other is not None and (self.sort, self.inode) == (other.sort, other.inode)


def named(path: PurePath | str) -> str:
    return quote_whole(escape_path(path))


def look(name: str | Path, folder: int | None = None) -> Item | None:
    try:
        return Item.of(os.lstat(name, dir_fd=folder))
    except FileNotFoundError:
        return None


class Root:
    def __init__(self, path: Path) -> None:
        """`path` has no links in it."""
        self.path, self._status = path, os.lstat(path)

    @contextmanager
    def open(self, folder: PurePath) -> Iterator[int]:
        if folder.is_absolute() or ".." in folder.parts:
            raise OSError(errno.ELOOP, f"{named(folder)} leads out of the root")
        descriptor = _enter(str(self.path), None)
        try:
            if not os.path.samestat(os.fstat(descriptor), self._status):
                raise OSError(errno.ELOOP, "the root has been replaced")
            for name in folder.parts:
                parent, descriptor = descriptor, _enter(name, descriptor)
                os.close(parent)
            yield descriptor
        finally:
            os.close(descriptor)

    def at(self, path: PurePath) -> Item | None:
        try:
            with self.open(path.parent) as folder:
                return look(path.name or ".", folder)
        except FileNotFoundError:
            return None

    def names(self, folder: PurePath) -> list[str]:
        with self.open(folder) as descriptor:
            return sorted(os.listdir(descriptor))

    def has(self, path: PurePath) -> bool:
        """Under this very spelling, even on a disk that ignores case."""
        return self.at(path) is not None and path.name in self.names(path.parent)


@contextmanager
def entered(name: str, parent: int) -> Iterator[int]:
    descriptor = _enter(name, parent)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _enter(name: str, parent: int | None) -> int:
    try:
        return os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
    except OSError as error:
        if error.errno not in (errno.ELOOP, errno.ENOTDIR):
            raise
    if (item := look(name, parent)) and item.sort == "link":
        raise link_in_the_way(name)
    raise OSError(errno.ENOTDIR, f"{named(name)} is not a folder")


def link_in_the_way(path: PurePath | str) -> OSError:
    return OSError(errno.ELOOP, f"{named(path)} is a link, and skfiy follows none")


def volume_of(folder: Path) -> tuple[int, str]:
    """What a rename cannot leave. For a folder that is yet to be made, that of its parent."""
    nearest = next(each for each in (folder, *folder.parents) if each.is_dir())
    if sys.platform != "linux":
        return nearest.stat().st_dev, ""
    descriptor = os.open(nearest, os.O_PATH)
    try:
        # Two bind mounts of one disk have the same device number.
        facts = Path(f"/proc/self/fdinfo/{descriptor}").read_text()
        return os.fstat(descriptor).st_dev, "".join(re.findall(r"mnt_id:\s*(\d+)", facts))
    finally:
        os.close(descriptor)


def rename(folder: int, name: str | Path, new_folder: int, new_name: str | Path) -> None:
    """Fails if the new name is taken; the kernel checks and renames in one step."""
    call = getattr(_libc(), _RENAME, None)
    if call and not call(folder, os.fsencode(name), new_folder, os.fsencode(new_name), _NO_REPLACE):
        return
    code = ctypes.get_errno() if call else errno.ENOSYS
    if code in (errno.ENOSYS, errno.ENOTSUP, errno.EINVAL):
        raise OSError(code, "this file system cannot rename it without the risk of overwriting")
    raise OSError(code, os.strerror(code))


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)
