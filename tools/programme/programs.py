"""Runs another program with a timeout, and reports its failure as a `Fault`."""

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
    """Run a program with `text` as its standard input and `env` added to the environment."""
    name = Path(argv[0]).name
    try:
        process = subprocess.run(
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
    if check and process.returncode:
        raise Fault("program_failed", f"{name} failed: {output_tail(process)}", fix)
    return process


def output_tail(process: subprocess.CompletedProcess[str]) -> str:
    return (process.stderr.strip() or process.stdout.strip())[
        -600:
    ] or f"exit code {process.returncode}"
