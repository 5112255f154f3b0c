"""The user's trash: the FreeDesktop one on Linux, and Finder's folder on macOS.

Libraries choose an item's name in the trash as they move it, and check that it is free before a
plain rename. An undo needs that name beforehand, and a rename here must not overwrite.
"""

import errno
import os
import stat
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePath
from urllib.parse import quote

from skfiy.host.home import private_opener
from skfiy.surfaces.files.root import quote_path, rename_no_replace, volume_of

IS_MAC = sys.platform == "darwin"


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
        """Names an entry. The tag makes it unique, and it is cut so that its .trashinfo fits."""
        stem, suffix = (
            os.fsencode(part)[:limit].decode(errors="ignore")
            for part, limit in ((original.stem, 150), (original.suffix, 30))
        )
        return cls(trash, f"{stem} {tag}{suffix}")

    @property
    def path(self) -> Path:
        return self.trash / self.name if IS_MAC else self.trash / "files" / self.name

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
        """Restores the item under `name` in the folder with that descriptor."""
        rename_no_replace(folder, self.path, folder, name)
        self.remove_info()

    def remove_info(self) -> None:
        """Removes the .trashinfo file, if the item is not in the trash."""
        if not IS_MAC and not os.path.lexists(self.path):
            self._info_file.unlink(missing_ok=True)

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
                raise OSError(
                    errno.EPERM, f"the trash {quote_path(folder)} is a link, or not yours"
                )

    def _write_info(self, original: Path) -> None:
        """Writes the .trashinfo file, with which a file manager can show and restore the item."""
        with open(self._info_file, "w", opener=private_opener) as info:
            when = time.strftime("%Y-%m-%dT%H:%M:%S")
            info.write(f"[Trash Info]\nPath={quote(bytes(original))}\nDeletionDate={when}\n")
