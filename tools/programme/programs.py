"""Running another program, with a limit on the wait."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from skfiy.model.errors import Fault


def run(
    *argv: str | Path,
    fix: str,
    seconds: float = 120,
    text: str = "",
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    check: bool = True,
) -> subprocess.CompletedProcess[str]:
    """`text` is its standard input, and `env` adds to the environment."""
    name = Path(argv[0]).name
    try:
        done = subprocess.run(
            argv,
            input=text,
            cwd=cwd,
            env={**os.environ, **(env or {})},
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=seconds,
        )
    except subprocess.TimeoutExpired as error:
        raise Fault("program_failed", f"{name} did not end within {seconds:g} s.", fix) from error
    except OSError as error:
        raise Fault("program_failed", f"{name} did not start: {error.strerror}.", fix) from error
    if check and done.returncode:
        raise Fault("program_failed", f"{name} failed: {output_tail(done)}", fix)
    return done


def output_tail(done: subprocess.CompletedProcess[str]) -> str:
    return (done.stderr.strip() or done.stdout.strip())[-600:] or f"exit code {done.returncode}"
