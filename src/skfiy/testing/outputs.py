"""Files that a caller asks for. They get the caller's umask, and not the daemon's."""

import os
from pathlib import Path

from skfiy.evidence.files import replacing
from skfiy.model.errors import disk_fault


def write_output(path: Path, content: bytes, umask: int, may_replace: bool = True) -> None:
    """Whole or not at all. A file that it replaces keeps its mode."""
    is_claimed = False
    try:
        mode = path.stat().st_mode & 0o777 if path.is_file() else 0o666 & ~umask
        if not may_replace:
            path.touch(exist_ok=False)
            is_claimed = True
        with replacing(path.resolve()) as file:
            os.fchmod(file.fileno(), mode)
            file.write(content)
    except OSError as error:
        if is_claimed:
            path.unlink(missing_ok=True)
        raise disk_fault(error) from error
