"""Copying and comparing a file or a whole folder. A link counts as a link, and is not followed."""

import ctypes
import errno
import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import PurePath
from threading import Event
from typing import BinaryIO

from skfiy.surfaces.files.root import Item, Root, entered, look, named

MAX_ITEMS = 100_000
MAX_DEPTH = 100
CHUNK = 1 << 20
COPYFILE_XATTR = 1 << 2


def outline(root: Root, path: PurePath) -> str:
    """A digest of the names, sizes and times in it. A faithful copy has the same one."""
    digest = sha256()
    with root.open(path.parent) as top:
        for place, folder, name, item in _walk(top, path.name):
            facts = (item.size, item.modified_ns) if item.sort == "file" else ()
            digest.update(ascii((place, item.sort, facts, _target(folder, name, item))).encode())
    return digest.hexdigest()


def contents(root: Root, path: PurePath, halt: Event) -> str:
    """A digest of the names and bytes in it."""
    digest = sha256()
    with root.open(path.parent) as top:
        for place, folder, name, item in _walk(top, path.name):
            size = item.size if item.sort == "file" else 0
            digest.update(ascii((place, item.sort, size, _target(folder, name, item))).encode())
            if item.sort == "file":
                with _reading(folder, name) as file:
                    for chunk in _chunks(file, halt):
                        digest.update(chunk)
    return digest.hexdigest()


def copy(folder: int, name: str, new_folder: int, new_name: str, halt: Event) -> None:
    """Everything that it writes is new. Permissions, times and attributes are kept."""
    _heed(halt)
    status = os.lstat(name, dir_fd=folder)
    if stat.S_ISLNK(status.st_mode):
        os.symlink(os.readlink(name, dir_fd=folder), new_name, dir_fd=new_folder)
    elif stat.S_ISDIR(status.st_mode):
        os.mkdir(new_name, 0o700, dir_fd=new_folder)
        with entered(name, folder) as old, entered(new_name, new_folder) as new:
            for child in os.listdir(old):
                copy(old, child, new, child, halt)
            _copy_attributes(old, new)
            _finish(new, status)
    else:
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        with (
            _reading(folder, name) as source,
            open(os.open(new_name, flags, 0o600, dir_fd=new_folder), "wb") as target,
        ):
            target.writelines(_chunks(source, halt))
            target.flush()
            _copy_attributes(source.fileno(), target.fileno())
            _finish(target.fileno(), status)


def discard(folder: int, name: str) -> None:
    """Only for an unfinished copy of skfiy's own."""
    if not (item := look(name, folder)):
        return
    if item.sort != "folder":
        os.unlink(name, dir_fd=folder)
        return
    for _, _, _, inner in os.fwalk(name, dir_fd=folder):
        os.fchmod(inner, 0o700)  # The copy of a read-only folder is read-only too.
    shutil.rmtree(name, dir_fd=folder)


def _walk(top: int, name: str) -> Iterator[tuple[tuple[str, ...], int, str, Item]]:
    def below(
        folder: int, name: str, place: tuple[str, ...]
    ) -> Iterator[tuple[tuple[str, ...], int, str, Item]]:
        item = Item.of(os.lstat(name, dir_fd=folder))
        if item.sort == "special":
            raise _special(name)
        if len(place) > MAX_DEPTH:
            raise OSError(errno.E2BIG, f"a copy is at most {MAX_DEPTH} folders deep")
        yield place, folder, name, item
        if item.sort == "folder":
            with entered(name, folder) as inner:
                for child in sorted(os.listdir(inner)):
                    yield from below(inner, child, (*place, child))

    for number, found in enumerate(below(top, name, ())):
        if number > MAX_ITEMS:
            raise OSError(errno.E2BIG, f"a copied folder holds at most {MAX_ITEMS:,} items")
        yield found


def _target(folder: int, name: str, item: Item) -> str:
    return os.readlink(name, dir_fd=folder) if item.sort == "link" else ""


@contextmanager
def _reading(folder: int, name: str) -> Iterator[BinaryIO]:
    # Without O_NONBLOCK, a pipe that was swapped in would hold it up for ever.
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
    with open(os.open(name, flags, dir_fd=folder), "rb") as file:
        if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            raise _special(name)
        yield file


def _chunks(file: BinaryIO, halt: Event) -> Iterator[bytes]:
    while chunk := file.read(CHUNK):
        _heed(halt)
        yield chunk


def _copy_attributes(original: int, new: int) -> None:
    """Such as tags and the mark of a download. On Linux also the ACL, which may keep others out."""
    try:
        if sys.platform == "darwin":
            if ctypes.CDLL(None, use_errno=True).fcopyfile(original, new, None, COPYFILE_XATTR):
                raise OSError(code := ctypes.get_errno(), os.strerror(code))
        else:
            # The ACL last, as it may take away the right to set the others.
            for name in sorted(os.listxattr(original), reverse=True):
                if name.startswith(("user.", "system.posix_acl_")):
                    os.setxattr(new, name, os.getxattr(original, name))
    except OSError as error:
        if error.errno != errno.ENOTSUP:  # As on FAT, which has none.
            raise


def _finish(descriptor: int, original: os.stat_result) -> None:
    with suppress(PermissionError):  # As on FAT, which has no permissions.
        os.fchmod(descriptor, original.st_mode & 0o777)  # No set-id bits: the owner may differ.
    os.utime(descriptor, ns=(original.st_atime_ns, original.st_mtime_ns))
    os.fsync(descriptor)


def _heed(halt: Event) -> None:
    if halt.is_set():
        raise OSError(errno.ECANCELED, "it was halted")


def _special(name: str) -> OSError:
    return OSError(errno.ENOTSUP, f"{named(name)} is a pipe, socket or device, which has no copy")
