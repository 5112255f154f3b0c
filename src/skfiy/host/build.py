"""Identifies this build of skfiy."""

import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
UNKNOWN = "unknown"


@cache
def build_commit() -> str:
    """Returns the commit of a git checkout, or the one that a package was stamped with."""
    with suppress(OSError, subprocess.SubprocessError):
        if (git := PACKAGE.parents[1] / ".git").exists() and PACKAGE.parent.name == "src":
            argv = ["git", f"--git-dir={git}", "rev-parse", "HEAD"]
            return subprocess.check_output(argv, text=True, timeout=10).strip()
        return (PACKAGE / "COMMIT").read_text().strip()
    return UNKNOWN


def shipped_app() -> Path | None:
    """Returns the skfiy.app of a standalone build, which lies beside its bundled Python."""
    runtime = Path(sys.executable).parent.parent
    app = runtime.with_name("skfiy.app") if runtime.name == "skfiy-runtime" else None
    return app if app and app.is_dir() else None
