import asyncio
import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from skfiy.host.desktop.private import start_private_desktop
from skfiy.host.processes import Cleanup
from skfiy.model.caller import Caller
from skfiy.model.errors import Fault
from tests.support.cli import clean_environment
from tests.support.desktop import private_desktop
from tests.support.processes import alive, wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="A private desktop needs Linux")

OWNER = """
import asyncio, os, pathlib, sys
from skfiy.host.processes import Cleanup
from skfiy.host.desktop.private import start_private_desktop
from skfiy.model.caller import Caller

async def main(folder):
    variables = await start_private_desktop(Caller(folder, os.environ), Cleanup(folder))
    print(variables["XDG_RUNTIME_DIR"], flush=True)
    await asyncio.sleep(600)

asyncio.run(main(pathlib.Path(sys.argv[1])))
"""


def processes_of(folder):
    found = psutil.process_iter(["environ"])
    return [p for p in found if (p.info["environ"] or {}).get("XDG_RUNTIME_DIR") == folder]


def connects(env):
    program = [sys.executable, "-c", "import Xlib.display; Xlib.display.Display()"]
    return subprocess.run(program, env=env, capture_output=True).returncode == 0


def failure_with(path, folder):
    async def start():
        cleanup = Cleanup(folder)
        try:
            await start_private_desktop(Caller(folder, {"PATH": path}), cleanup)
        finally:
            assert await cleanup.run() == []

    with pytest.raises(Fault) as raised:
        asyncio.run(start())
    return raised.value


def test_is_closed_to_others_and_leaves_nothing(desktop):
    with private_desktop() as second:
        folder = second.variables["XDG_RUNTIME_DIR"]
        started = processes_of(folder)
        assert {"Xvfb", "dbus-daemon", "openbox"} <= {process.name() for process in started}
        assert second.variables["DISPLAY"] != desktop.variables["DISPLAY"]
        assert connects(second.env)
        assert not connects(second.env | {"XAUTHORITY": desktop.variables["XAUTHORITY"]})
        assert [c for process in started for c in process.net_connections("inet")] == []
        assert Path(folder).stat().st_mode & 0o777 == 0o700
    assert alive(started) == []
    assert not os.path.exists(folder)


def test_ends_when_its_owner_is_killed(tmp_path):
    argv = [sys.executable, "-c", OWNER, tmp_path]
    with subprocess.Popen(argv, env=clean_environment(), stdout=-1, text=True) as owner:
        folder = owner.stdout.readline().strip()
        started = processes_of(folder)
        owner.kill()
    assert len(started) >= 5
    wait_until(lambda: not alive(started) and not os.path.exists(folder))


def test_names_the_packages_that_are_missing(tmp_path):
    error = failure_with(str(tmp_path), tmp_path)
    assert error.code == "program_missing"
    assert "Xvfb" in error.message
    assert error.fix.endswith("install xvfb dbus-daemon openbox")


def test_reports_the_output_of_a_failing_display(tmp_path):
    (tmp_path / "Xvfb").write_text("#!/bin/sh\necho no fonts >&2; exit 1")
    (tmp_path / "Xvfb").chmod(0o700)
    error = failure_with(f"{tmp_path}:{os.environ['PATH']}", tmp_path)
    assert error.code == "desktop_failed"
    assert "no fonts" in error.message
