"""Reads, renames, copies and trashes the files below a root folder, and follows no link.

Each folder on a path is opened from its parent and never through a link, and every call is made
on that descriptor. So a link that is swapped in after a check is not followed.

The trash is FreeDesktop's on Linux and Finder's on macOS. No library is used for it, since an undo
needs an item's name in the trash beforehand, and the move there must not overwrite.
"""

import ctypes
import errno
import os
import re
import shutil
import stat
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path, PurePath
from threading import Event
from typing import BinaryIO, Literal, NamedTuple
from urllib.parse import quote

from skfiy.host.home import private_opener
from skfiy.model.file_plans import escape_path, quote_whole

TOP = PurePath()
"""The root itself, as a path relative to the root."""
# The call that renames unless the name is taken, and its flag: RENAME_EXCL, or RENAME_NOREPLACE.
_RENAME, _NO_REPLACE = ("renameatx_np", 4) if sys.platform == "darwin" else ("renameat2", 1)

FileKind = Literal["file", "folder", "link", "special"]
_FILE_KINDS: dict[int, FileKind] = {
    stat.S_IFREG: "file",
    stat.S_IFDIR: "folder",
    stat.S_IFLNK: "link",
}

MAX_ITEMS = 100_000
MAX_DEPTH = 100
CHUNK_BYTES = 1 << 20
COPYFILE_XATTR = 1 << 2
IS_MAC = sys.platform == "darwin"
FINDER_FILE = ".DS_Store"


class FileStat(NamedTuple):
    """The identity, size and time of a file. Undo records store the fields in this order."""

    kind: FileKind
    inode: int = 0
    size: int = 0
    modified_ns: int = 0

    @classmethod
    def of(cls, status: os.stat_result) -> "FileStat":
        kind = _FILE_KINDS.get(stat.S_IFMT(status.st_mode), "special")
        return cls(kind, status.st_ino, status.st_size, status.st_mtime_ns)

    def is_same(self, other: "FileStat | None") -> bool:
        """Tells whether both are one file, even if edited. Device numbers are not stable."""
        return other is not None and (self.kind, self.inode) == (other.kind, other.inode)


class RootFolder:
    """The folder that a run may not leave. Its methods take paths relative to it."""

    def __init__(self, path: Path) -> None:
        """`path` must contain no links."""
        self.path, self._status = path, os.lstat(path)

    @contextmanager
    def open(self, folder: PurePath) -> Iterator[int]:
        """Opens a folder below the root, and yields its descriptor."""
        if folder.is_absolute() or ".." in folder.parts:
            raise OSError(errno.ELOOP, f"{quote_path(folder)} leads out of the root")
        descriptor = _open_folder(str(self.path), None)
        try:
            if not os.path.samestat(os.fstat(descriptor), self._status):
                raise OSError(errno.ELOOP, "the root has been replaced")
            for name in folder.parts:
                parent, descriptor = descriptor, _open_folder(name, descriptor)
                os.close(parent)
            yield descriptor
        finally:
            os.close(descriptor)

    def stat(self, path: PurePath) -> FileStat | None:
        try:
            with self.open(path.parent) as folder:
                return lstat(path.name or ".", folder)
        except FileNotFoundError:
            return None

    def names(self, folder: PurePath) -> list[str]:
        with self.open(folder) as descriptor:
            return sorted(os.listdir(descriptor))

    def has_exact_name(self, path: PurePath) -> bool:
        """Tells whether a path exists in this exact spelling, even on a disk that ignores case."""
        return self.stat(path) is not None and path.name in self.names(path.parent)


def is_finder_file(name: str, item: FileStat | None) -> bool:
    """Detects the file of view settings that Finder leaves in any folder that it shows."""
    return IS_MAC and name == FINDER_FILE and item is not None and item.kind == "file"


def remove_empty_folder(parent: int, name: str) -> None:
    """Removes a folder that holds nothing, or only Finder's view settings."""
    if IS_MAC:
        with open_folder(name, parent) as folder:
            is_alone = os.listdir(folder) == [FINDER_FILE]
            if is_alone and is_finder_file(FINDER_FILE, lstat(FINDER_FILE, folder)):
                os.unlink(FINDER_FILE, dir_fd=folder)
    os.rmdir(name, dir_fd=parent)


def quote_path(path: PurePath | str) -> str:
    """Escapes and quotes a path for a message."""
    return quote_whole(escape_path(path))


def lstat(name: str | Path, folder: int | None = None) -> FileStat | None:
    """Describes a file without following a link. Returns None if it does not exist."""
    try:
        return FileStat.of(os.lstat(name, dir_fd=folder))
    except FileNotFoundError:
        return None


@contextmanager
def open_folder(name: str, parent: int) -> Iterator[int]:
    """Opens a subfolder without following a link, and yields its descriptor."""
    descriptor = _open_folder(name, parent)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _open_folder(name: str, parent: int | None) -> int:
    try:
        return os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
    except OSError as error:
        if error.errno not in (errno.ELOOP, errno.ENOTDIR):
            raise
    if (item := lstat(name, parent)) and item.kind == "link":
        raise link_error(name)
    raise OSError(errno.ENOTDIR, f"{quote_path(name)} is not a folder")


def link_error(path: PurePath | str) -> OSError:
    return OSError(errno.ELOOP, f"{quote_path(path)} is a link, and skfiy follows none")


def volume_of(folder: Path) -> tuple[int, str]:
    """Identifies the mount of a folder, or of its nearest parent. A rename cannot leave a mount."""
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


def rename_no_replace(folder: int, name: str | Path, new_folder: int, new_name: str | Path) -> None:
    """Renames atomically, and fails if the new name is taken."""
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


def outline_digest(root: RootFolder, path: PurePath) -> str:
    """Hashes the names, sizes and times in a file or folder. A faithful copy has the same hash."""
    digest = sha256()
    with root.open(path.parent) as top:
        for place, folder, name, item in _walk_tree(top, path.name):
            if place and is_finder_file(name, item):
                continue
            facts = (item.size, item.modified_ns) if item.kind == "file" else ()
            link = _link_target(folder, name, item)
            digest.update(ascii((place, item.kind, facts, link)).encode())
    return digest.hexdigest()


def content_digest(root: RootFolder, path: PurePath, halt: Event) -> str:
    """Hashes the names and bytes in a file or folder."""
    digest = sha256()
    with root.open(path.parent) as top:
        for place, folder, name, item in _walk_tree(top, path.name):
            size = item.size if item.kind == "file" else 0
            link = _link_target(folder, name, item)
            digest.update(ascii((place, item.kind, size, link)).encode())
            if item.kind == "file":
                with _open_regular_file(folder, name) as file:
                    for chunk in _read_chunks(file, halt):
                        digest.update(chunk)
    return digest.hexdigest()


def copy_tree(folder: int, name: str, new_folder: int, new_name: str, halt: Event) -> None:
    """Copies a file, link or folder with its permissions, times and attributes to a new name."""
    _raise_if_halted(halt)
    status = os.lstat(name, dir_fd=folder)
    if stat.S_ISLNK(status.st_mode):
        os.symlink(os.readlink(name, dir_fd=folder), new_name, dir_fd=new_folder)
    elif stat.S_ISDIR(status.st_mode):
        os.mkdir(new_name, 0o700, dir_fd=new_folder)
        with open_folder(name, folder) as old, open_folder(new_name, new_folder) as new:
            for child in os.listdir(old):
                copy_tree(old, child, new, child, halt)
            _copy_attributes(old, new)
            _copy_mode_and_times(new, status)
    else:
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        with (
            _open_regular_file(folder, name) as source,
            open(os.open(new_name, flags, 0o600, dir_fd=new_folder), "wb") as target,
        ):
            target.writelines(_read_chunks(source, halt))
            target.flush()
            _copy_attributes(source.fileno(), target.fileno())
            _copy_mode_and_times(target.fileno(), status)


def discard_tree(folder: int, name: str) -> None:
    """Deletes a file or folder for good. Use it only for skfiy's own unfinished copies."""
    if not (item := lstat(name, folder)):
        return
    if item.kind != "folder":
        os.unlink(name, dir_fd=folder)
        return
    for _, _, _, inner in os.fwalk(name, dir_fd=folder):
        os.fchmod(inner, 0o700)  # The copy of a read-only folder is read-only too.
    shutil.rmtree(name, dir_fd=folder)


def _walk_tree(top: int, name: str) -> Iterator[tuple[tuple[str, ...], int, str, FileStat]]:
    """Yields each item of a tree as its relative path, its parent's descriptor, name and status."""

    def below(
        folder: int, name: str, place: tuple[str, ...]
    ) -> Iterator[tuple[tuple[str, ...], int, str, FileStat]]:
        item = FileStat.of(os.lstat(name, dir_fd=folder))
        if item.kind == "special":
            raise _special_file_error(name)
        if len(place) > MAX_DEPTH:
            raise OSError(errno.E2BIG, f"a copy is at most {MAX_DEPTH} folders deep")
        yield place, folder, name, item
        if item.kind == "folder":
            with open_folder(name, folder) as inner:
                for child in sorted(os.listdir(inner)):
                    yield from below(inner, child, (*place, child))

    for number, found in enumerate(below(top, name, ())):
        if number > MAX_ITEMS:
            raise OSError(errno.E2BIG, f"a copied folder holds at most {MAX_ITEMS:,} items")
        yield found


def _link_target(folder: int, name: str, item: FileStat) -> str:
    return os.readlink(name, dir_fd=folder) if item.kind == "link" else ""


@contextmanager
def _open_regular_file(folder: int, name: str) -> Iterator[BinaryIO]:
    # Without O_NONBLOCK, a pipe that was swapped in would block for ever.
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
    with open(os.open(name, flags, dir_fd=folder), "rb") as file:
        if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            raise _special_file_error(name)
        yield file


def _read_chunks(file: BinaryIO, halt: Event) -> Iterator[bytes]:
    while chunk := file.read(CHUNK_BYTES):
        _raise_if_halted(halt)
        yield chunk


def _copy_attributes(original: int, new: int) -> None:
    """Copies extended attributes, such as tags and the download mark, and on Linux the ACL."""
    try:
        if sys.platform == "darwin":
            if _libc().fcopyfile(original, new, None, COPYFILE_XATTR):
                raise OSError(code := ctypes.get_errno(), os.strerror(code))
        else:
            # The ACL is set last, as it may take away the right to set the others.
            for name in sorted(os.listxattr(original), reverse=True):
                if name.startswith(("user.", "system.posix_acl_")):
                    os.setxattr(new, name, os.getxattr(original, name))
    except OSError as error:
        if error.errno != errno.ENOTSUP:  # Some file systems, such as FAT, have none.
            raise


def _copy_mode_and_times(descriptor: int, original: os.stat_result) -> None:
    """Sets a copy's permissions and times, and syncs it to disk."""
    with suppress(PermissionError):  # FAT has no permissions.
        os.fchmod(descriptor, original.st_mode & 0o777)  # No set-id bits: the owner may differ.
    os.utime(descriptor, ns=(original.st_atime_ns, original.st_mtime_ns))
    os.fsync(descriptor)


def _raise_if_halted(halt: Event) -> None:
    if halt.is_set():
        raise OSError(errno.ECANCELED, "it was halted")


def _special_file_error(name: str) -> OSError:
    reason = f"{quote_path(name)} is a pipe, socket or device, which has no copy"
    return OSError(errno.ENOTSUP, reason)


def trash_for(folder: Path, env: Mapping[str, str]) -> Path:
    """Returns the trash on a folder's own volume, so that trashing is a rename."""
    home, volume, uid = Path(env.get("HOME") or Path.home()), volume_of(folder), os.getuid()
    data = Path(env.get("XDG_DATA_HOME", ""))
    data = data if data.is_absolute() else home / ".local/share"
    own = (home / ".Trash" if IS_MAC else data / "Trash").resolve()
    if volume_of(own) == volume:
        return own
    top = folder
    while top != top.parent and volume_of(top.parent) == volume:
        top = top.parent
    if IS_MAC:
        return top / ".Trashes" / str(uid)
    shared = top / ".Trash"
    if shared.is_dir() and shared.lstat().st_mode & stat.S_ISVTX:
        return shared / str(uid)
    return top / f".Trash-{uid}"


@dataclass(frozen=True)
class TrashEntry:
    """The name and path that one item has in a trash."""

    trash: Path
    name: str

    @classmethod
    def of(cls, trash: Path, original: PurePath, tag: str) -> "TrashEntry":
        """Chooses a file's name in the trash: unique by its tag, and cut to fit a .trashinfo."""
        stem, suffix = (
            os.fsencode(part)[:limit].decode(errors="ignore")
            for part, limit in ((original.stem, 150), (original.suffix, 30))
        )
        return cls(trash, f"{stem} {tag}{suffix}")

    @property
    def path(self) -> Path:
        return self.trash / self.name if IS_MAC else self.trash / "files" / self.name

    def stat(self) -> FileStat | None:
        with self._explaining_denial():
            return lstat(self.path)

    def put(self, folder: int, original: Path) -> None:
        """Moves an item into the trash. `folder` is the descriptor of its parent."""
        self._make_folders()
        try:
            if not IS_MAC:
                self._write_info(original)
            rename_no_replace(folder, original.name, folder, self.path)
        except OSError:
            self.remove_info()
            raise

    def restore(self, folder: int, name: str) -> None:
        """Moves the item out of the trash, to `name` in the folder whose descriptor is given."""
        with self._explaining_denial():
            rename_no_replace(folder, self.path, folder, name)
        self.remove_info()

    def remove_info(self) -> None:
        """Removes the .trashinfo file, if the item is not in the trash."""
        if not IS_MAC and not os.path.lexists(self.path):
            self._info_file.unlink(missing_ok=True)

    @contextmanager
    def _explaining_denial(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if not IS_MAC or error.errno != errno.EPERM:
                raise
            reason = (
                f"macOS keeps skfiy out of the Trash. Drag {quote_path(self.name)} out of it, "
                "or give skfiy Full Disk Access in System Settings"
            )
            raise OSError(errno.EPERM, reason) from error

    def _recorded_path(self, original: Path) -> Path:
        """Returns a path from the top of the volume in its own trash, as its mount may move."""
        uid, trash = os.getuid(), self.trash
        for ending in ((f".Trash-{uid}",), (".Trash", str(uid))):
            if trash.parts[-len(ending) :] == ending:
                top = trash.parents[len(ending) - 1]
                return original.relative_to(top) if original.is_relative_to(top) else original
        return original

    @property
    def _info_file(self) -> Path:
        return self.trash / "info" / f"{self.name}.trashinfo"

    def _make_folders(self) -> None:
        folders = [self.trash]
        if not IS_MAC:
            folders += [self.path.parent, self._info_file.parent]
        for folder in folders:
            folder.mkdir(0o700, parents=True, exist_ok=True)
            # On a shared volume, anyone may have put something there under that name.
            if folder.resolve() != folder or folder.stat().st_uid != os.getuid():
                reason = f"the trash {quote_path(folder)} is a link, or not yours"
                raise OSError(errno.EPERM, reason)

    def _write_info(self, original: Path) -> None:
        """Writes the .trashinfo file, with which a file manager can show and restore the item."""
        with open(self._info_file, "w", opener=private_opener) as info:
            when = time.strftime("%Y-%m-%dT%H:%M:%S")
            path = quote(bytes(self._recorded_path(original)))
            info.write(f"[Trash Info]\nPath={path}\nDeletionDate={when}\n")
