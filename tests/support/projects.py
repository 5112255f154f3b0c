"""pytest, as it runs in the project of someone who has installed skfiy."""

import subprocess
import sys

from tests.support.cli import TIME_LIMIT, Printed

# These plugins of the development environment are not needed, and slow the start.
_UNWANTED = ("-p", "no:hypothesispytest", "-p", "no:anyio", "-p", "no:cacheprovider")


def run_pytest(skfiy, *arguments, env=None):
    """Run pytest in the directory and environment of the `skfiy` fixture."""
    variables = {name: v for name, v in skfiy.env.items() if not name.startswith("PYTEST_")}
    process = subprocess.run(
        [sys.executable, "-m", "pytest", *_UNWANTED, "-W", "error", *map(str, arguments)],
        cwd=skfiy.directory,
        env={name: str(value) for name, value in (variables | (env or {})).items()},
        capture_output=True,
        encoding="utf-8",
        timeout=TIME_LIMIT,
    )
    return Printed(process)
