"""A private desktop for tests, so that none of them touches the developer's own."""

import asyncio
import contextlib
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from skfiy.host.desktop.private import start_private_desktop
from skfiy.host.processes import Cleanup
from skfiy.model.caller import Caller
from tests.support.cli import clean_environment


class Desktop:
    """A private desktop. Pass `variables` to `skfiy(…, env=)`. `env` is a full environment."""

    def __init__(self, variables, home):
        # Apps keep their settings and recent files here, not among the developer's.
        folders = ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME")
        self.variables = variables | {name: str(home / name.lower()) for name in folders}
        self.variables |= {"GSETTINGS_BACKEND": "memory", "LC_ALL": "C.UTF-8"}
        self.env = clean_environment() | self.variables

    @contextlib.contextmanager
    def app(self, *argv, env=None, cwd=None, stdout=None):
        """Run a program on this desktop, independently of skfiy, and yield its Popen."""
        with subprocess.Popen(
            argv,
            env=self.env | (env or {}),
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=subprocess.DEVNULL,
        ) as process:
            try:
                yield process
            finally:
                process.kill()


@contextlib.contextmanager
def private_desktop():
    if sys.platform != "linux":
        pytest.skip("A private desktop needs Linux")
    # This loop is not installed as the thread's loop, because tests run their own meanwhile.
    with (
        tempfile.TemporaryDirectory(prefix="skfiy-", ignore_cleanup_errors=True) as folder,
        contextlib.closing(asyncio.new_event_loop()) as loop,
    ):
        cleanup = Cleanup(Path(folder))
        caller = Caller(Path(folder), clean_environment())
        try:
            variables = loop.run_until_complete(start_private_desktop(caller, cleanup))
            yield Desktop(variables, Path(folder))
        finally:
            assert loop.run_until_complete(cleanup.run()) == []
