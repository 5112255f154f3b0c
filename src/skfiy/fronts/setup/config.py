"""What all clients share: the server that they start, and the answer of a setup."""

import os
import stat
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Protocol

from skfiy.host.storage import atomic_write
from skfiy.model.data import Data
from skfiy.model.errors import BadInput, Fault

NAME = "skfiy"
SERVE = ["mcp", "serve", "--stdio"]

ServerEntry = dict[str, Any]
SetupOutcome = Literal["printed", "installed", "replaced", "unchanged"]


class SetupResult(Data):
    outcome: SetupOutcome
    path: str | None
    """The client's file, or the folder of the installed plugin."""
    config: str
    """What a person would paste to do it by hand."""
    notes: list[str]

    def __str__(self) -> str:
        return self.config if self.outcome == "printed" else "\n".join(self.notes)


class McpClient(Protocol):
    def show(self) -> SetupResult:
        """Changes nothing."""

    def install(self, replace: bool) -> SetupResult: ...


def server_entry() -> ServerEntry:
    """Starts this very skfiy by its full path, since a client's PATH is seldom the shell's."""
    program = Path(sys.argv[0])
    if program.name == "__main__.py":
        return {"command": sys.executable, "args": ["-P", "-m", "skfiy", *SERVE]}
    # A link such as ~/.local/bin/skfiy outlasts the folder that it points into.
    return {"command": os.path.abspath(program), "args": SERVE}


def folder_in(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).absolute()


MAX_BYTES = 1_000_000


def read_config(path: Path) -> str:
    """With its BOM and line ends. A missing file is empty."""
    try:
        found = path.stat()
    except FileNotFoundError:
        return ""
    if not stat.S_ISREG(found.st_mode):
        raise bad_config(path, "is not a regular file", "Name the client's JSON file with --file.")
    if found.st_size > MAX_BYTES:
        raise bad_config(path, "is larger than the limit of 1 MB", "Add the entry by hand.")
    try:
        return path.read_bytes().decode()
    except UnicodeDecodeError as error:
        raise bad_config(path, "is not UTF-8", "Save it as UTF-8, then try again.") from error


def write_config(path: Path, content: bytes) -> None:
    """All or nothing. A link stays a link, and the file keeps its mode and its owner."""
    real = Path(os.path.realpath(path))
    before = real.stat() if real.exists() else None
    if before and not (before.st_mode & stat.S_IWUSR and os.access(real, os.W_OK)):
        fix = "Make it writable, or add the entry where that file comes from."
        raise Fault("file_error", f"{real} is read-only.", fix)
    real.parent.mkdir(parents=True, exist_ok=True)
    mode = stat.S_IMODE(before.st_mode) if before else None
    with atomic_write(real, mode=mode, durable=True) as file:
        file.write(content)
        if before:
            with suppress(PermissionError):  # Only root can give a file away.
                os.fchown(file.fileno(), before.st_uid, before.st_gid)


def bad_config(path: Path, problem: str, fix: str) -> BadInput:
    return BadInput("bad_config", f"{path} {problem}. It was left as it is.", fix)
