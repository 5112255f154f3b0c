"""What the setup of every client shares: the server's entry, the result, and config files."""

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
SERVE_ARGS = ["mcp", "serve", "--stdio"]
MAX_CONFIG_BYTES = 1_000_000

ServerEntry = dict[str, Any]
SetupOutcome = Literal["printed", "installed", "replaced", "unchanged"]


class SetupResult(Data):
    """The answer of `skfiy setup`."""

    outcome: SetupOutcome
    path: str | None
    """The client's config file, or the folder of the installed plugin."""
    config: str
    """The text to paste, for setting the client up by hand."""
    notes: list[str]

    def __str__(self) -> str:
        return self.config if self.outcome == "printed" else "\n".join(self.notes)


class McpClient(Protocol):
    """A program, such as Codex or Cursor, that can be set up to start skfiy's MCP server."""

    def show(self) -> SetupResult:
        """Returns the configuration, and changes nothing."""

    def install(self, replace: bool) -> SetupResult:
        """Registers skfiy. A different skfiy entry is an error, unless `replace` is set."""


def server_entry() -> ServerEntry:
    """Returns the command that starts this skfiy, by full path: a client has its own PATH."""
    program = Path(sys.argv[0])
    if program.name == "__main__.py":
        return {"command": sys.executable, "args": ["-P", "-m", "skfiy", *SERVE_ARGS]}
    # Symlinks are not resolved, since ~/.local/bin/skfiy outlasts the folder that it points into.
    return {"command": os.path.abspath(program), "args": SERVE_ARGS}


def folder_from_env(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).absolute()


def read_config(path: Path) -> str:
    """Returns a file's text with its BOM and line endings, or "" if the file is missing."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return ""
    if not stat.S_ISREG(status.st_mode):
        raise bad_config(path, "is not a regular file", "Name the client's JSON file with --file.")
    if status.st_size > MAX_CONFIG_BYTES:
        raise bad_config(path, "is larger than the limit of 1 MB", "Add the entry by hand.")
    try:
        return path.read_bytes().decode()
    except UnicodeDecodeError as error:
        raise bad_config(path, "is not UTF-8", "Save it as UTF-8, then try again.") from error


def write_config(path: Path, content: bytes) -> None:
    """Replaces a file atomically. A symlink stays a symlink, and the mode and owner are kept."""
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
