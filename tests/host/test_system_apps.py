"""Launching one of Apple's own apps. A script stands in for `open`, and another for the app."""

import asyncio
import os
import shlex
import sys

import psutil
import pytest

from skfiy.core.launch import LaunchedProgram
from skfiy.evidence.redaction import Secrets
from skfiy.host import processes, system_apps
from skfiy.model.caller import Caller
from skfiy.model.commands import Begin

APP = "/System/Applications/TextEdit.app"
PROGRAM = f"{APP}/Contents/MacOS/TextEdit"
# As macOS does, it starts the app as nobody's child, with an environment that tells nothing.
OPEN_STAND_IN = """#!/bin/sh
printf '%s\\n' "$@" >asked
while [ "$1" != --args ]; do shift; done
env -i setsid -f /bin/sh -c 'echo $$ >app.new; mv app.new app; sleep 300; :' app "$@"
sleep 300
"""


@pytest.mark.parametrize(
    ("command", "count"),
    [
        (PROGRAM, 1),
        (f"cd x && exec '{APP}' a; {PROGRAM}", 2),
        (f"ls {APP}", 0),
        ("/Applications/Mine.app/Contents/MacOS/Mine", 0),
    ],
)
def test_only_the_commands_of_apples_apps_are_rewritten(command, count):
    assert system_apps.through_launch_services(command).count("skfiy.host.system_apps") == count


def test_a_tool_inside_an_app_runs_directly():
    tool = f"{APP}/Contents/Resources/tool"
    assert system_apps.open_command(tool, ["a"], "mark") == [tool, "a"]


@pytest.mark.skipif(sys.platform != "linux", reason="`skfiy mac check` tries the real program")
def test_the_app_gets_its_files_and_ends_with_the_run(tmp_path, monkeypatch):
    (opener := tmp_path / "open").write_text(OPEN_STAND_IN)
    opener.chmod(0o700)
    (tmp_path / "sitecustomize.py").write_text(
        f"from skfiy.host import handover\nhandover.OPEN = {str(opener)!r}\n"
    )
    for name in ("a note.txt", "0"):
        (tmp_path / name).touch()
    monkeypatch.setattr(processes, "HAS_LAUNCH_SERVICES", True)
    monkeypatch.setattr("skfiy.core.launch.HAS_LAUNCH_SERVICES", True)
    env = {**os.environ, "PYTHONPATH": str(tmp_path)}

    async def find_app(pids):
        pid = (tmp_path / "app").exists() and int((tmp_path / "app").read_text())
        return pid in pids and processes.ProcessIdentity.of(psutil.Process(pid))

    async def launch():
        cleanup, caller = processes.Cleanup(tmp_path), Caller(tmp_path, env)
        launched = LaunchedProgram(Secrets(), cleanup)
        command = shlex.join([PROGRAM, "a note.txt", "-RichText", "0"])
        launched.run("the app", Begin(launch=command), env, caller)
        try:
            return await launched.wait_for("a window", find_app, caller)
        finally:
            assert await cleanup.run() == []

    assert not asyncio.run(launch()).find()
    assert (tmp_path / "asked").read_text().splitlines()[:-1] == [
        *("-n", "-W", "-a", APP, str(tmp_path / "a note.txt")),
        *("--args", "-RichText", "0", "-LAUNCH_MARK"),
    ]
