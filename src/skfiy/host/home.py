"""The state folder, in which skfiy keeps its runs, profiles and settings."""

import os
import stat
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from skfiy.host.address import UnsafeFolder, check_folder, home_path, socket_path
from skfiy.model.errors import Fault, disk_fault


@dataclass(frozen=True)
class Home:
    """The paths in a state folder (SKFIY_HOME)."""

    root: Path

    @classmethod
    def of(cls, env: Mapping[str, str]) -> "Home":
        return cls(Path(home_path(dict(env))))

    @property
    def runs(self) -> Path:
        return self.root / "runs"

    @property
    def heads(self) -> Path:
        return self.root / "heads"

    @property
    def profiles(self) -> Path:
        return self.root / "profiles"

    @property
    def skins(self) -> Path:
        return self.root / "skins"

    @property
    def socket(self) -> Path:
        return Path(socket_path(str(self.root)))

    @property
    def log(self) -> Path:
        return self.root / "daemon.log"

    @property
    def last_stop(self) -> Path:
        return self.root / "last-stop"

    @property
    def is_owned_by_root(self) -> bool:
        """Whether only root can write the state folder, so that other users may trust it."""
        if not self.root.exists():
            return False
        found = self.root.lstat()
        is_foreign = found.st_uid == 0 and os.geteuid() != 0
        return is_foreign and not found.st_mode & 0o022 and stat.S_ISDIR(found.st_mode)

    def prepare(self) -> "Home":
        """Creates the state folders and makes them private, or raises if any one is unsafe."""
        folders = [self.root, self.runs, self.heads, self.profiles, self.socket.parent]
        try:
            for folder in folders:
                check_folder(str(folder))
            self._refuse_if_in_other_use()
            for folder in folders:
                # A folder that its owner has made read-only stays so.
                mode = folder.stat().st_mode & 0o700 if folder.exists() else 0o700
                folder.mkdir(0o700, parents=True, exist_ok=True)
                folder.chmod(mode)
            self._hide_from_git()
        except UnsafeFolder as error:
            raise unsafe_home_fault(error) from error
        except OSError as error:
            raise disk_fault(error) from error
        return self

    def _refuse_if_in_other_use(self) -> None:
        """Refuses a folder that must not be made private or hidden from git."""
        if os.path.lexists(self.root / ".git"):
            raise UnsafeFolder(f"{self.root} is the top of a git work tree")
        if self.root == self.root.parent or self.root == Path.home():
            raise UnsafeFolder(f"{self.root} holds more than skfiy's state")

    def _hide_from_git(self) -> None:
        ignore = self.root / ".gitignore"
        # A full disk leaves it empty, and must not keep `runs prune` from working.
        with suppress(OSError), open(ignore, "a+b", opener=private_opener) as file:
            file.seek(0)
            if b"*" not in (rules := file.read()).splitlines():
                file.write(b"\n*\n" if rules else b"*\n")


def private_opener(path: str, flags: int) -> int:
    """An `opener` for `open` that makes the file private, and does not follow a link."""
    file = os.open(path, flags | os.O_NOFOLLOW, 0o600)
    os.fchmod(file, 0o600)
    return file


def unsafe_home_fault(error: UnsafeFolder) -> Fault:
    fix = "Set SKFIY_HOME to a real folder of your own that only skfiy uses."
    return Fault("unsafe_home", f"{error}, so skfiy keeps no state there.", fix)
