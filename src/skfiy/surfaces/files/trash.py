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
from skfiy.surfaces.files.root import named, rename, volume_of

IS_MAC = sys.platform == "darwin"


def trash_for(folder: Path, env: Mapping[str, str]) -> Path:
    """The one on the folder's own volume, so that trashing is a rename."""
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
class Spot:
    """One item's place in a trash."""

    trash: Path
    name: str

    @classmethod
    def of(cls, trash: Path, original: PurePath, tag: str) -> "Spot":
        """The tag makes the name unique. It is cut so that its note's name fits too."""
        stem, suffix = (
            os.fsencode(part)[:most].decode(errors="ignore")
            for part, most in ((original.stem, 150), (original.suffix, 30))
        )
        return cls(trash, f"{stem} {tag}{suffix}")

    @property
    def path(self) -> Path:
        return self.trash / ("" if IS_MAC else "files") / self.name

    def put(self, folder: int, original: Path) -> None:
        self._prepare()
        try:
            if not IS_MAC:
                self._write_note(original)
            rename(folder, original.name, folder, self.path)
        except OSError:
            self.forget()
            raise

    def take(self, folder: int, name: str) -> None:
        rename(folder, self.path, folder, name)
        self.forget()

    def forget(self) -> None:
        """Removes the note on an item that is not in the trash."""
        if not IS_MAC and not os.path.lexists(self.path):
            self._note.unlink(missing_ok=True)

    @property
    def _note(self) -> Path:
        return self.trash / "info" / f"{self.name}.trashinfo"

    def _prepare(self) -> None:
        for folder in (self.trash, *(() if IS_MAC else (self.path.parent, self._note.parent))):
            folder.mkdir(0o700, parents=True, exist_ok=True)
            # On a shared volume, anyone may have put something there under that name.
            if folder.resolve() != folder or folder.stat().st_uid != os.getuid():
                raise OSError(errno.EPERM, f"the trash {named(folder)} is a link, or not yours")

    def _write_note(self, original: Path) -> None:
        """With it, the file manager shows the item's old name, and can put it back."""
        with open(self._note, "w", opener=private_opener) as note:
            when = time.strftime("%Y-%m-%dT%H:%M:%S")
            note.write(f"[Trash Info]\nPath={quote(bytes(original))}\nDeletionDate={when}\n")
