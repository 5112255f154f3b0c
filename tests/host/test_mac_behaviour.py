"""Behaviour of macOS and its libraries that their sources describe, imitated with stand-ins."""

import asyncio
import os
import plistlib
import sys
from unittest.mock import Mock, patch

import psutil
import pytest
from PIL import Image

from skfiy.core.launch import launch_environment
from skfiy.host import processes
from skfiy.host.desktop import blockers, screencapture
from skfiy.model.caller import Caller
from skfiy.model.commands import Begin
from skfiy.model.elements import Box
from skfiy.model.entries import BeginEntry
from skfiy.model.errors import BadInput, Fault
from skfiy.policy.credentials import Credentials
from skfiy.surfaces.terminal import foreground
from skfiy.verify import preferences
from skfiy.verify.models import Launch
from skfiy.verify.processes import launch_processes, processes_with_home

DEFAULTS_STAND_IN = """#!/bin/sh
case $1 in
  export) cat "$0.$2" 2>/dev/null || cat "$0.empty" ;;
  delete) rm "$0.$2" ;;
esac
"""


def stand_in(path, script):
    path.write_text(script)
    path.chmod(0o700)
    return str(path)


def test_a_system_error_of_psutil_counts_as_denied_access():
    failure = SystemError("proc_cmdline returned a result with an exception set")
    launch = Launch(purpose="measured", executable="/x", home="/x", launcher=(0, 0))
    with (
        patch.object(psutil.Process, "cmdline", side_effect=failure),
        patch.object(psutil.Process, "environ", side_effect=failure),
        patch.object(psutil.Process, "name", return_value="sudo"),
    ):
        assert processes._marked_orphans("mark", since=0) == []
        assert launch_processes(launch) == processes_with_home(launch) == []
        assert foreground._argv_of(psutil.Process()) == ["sudo"]


def test_one_holder_at_a_time_has_screen_capture_kit(tmp_path):
    first, second = (screencapture.CaptureKitLock(str(tmp_path / "locks")) for _ in range(2))
    assert (first.take(), second.take(), first.take()) == (True, False, True)
    os.close(first._descriptor)  # As the end of its process does.
    assert second.take()
    os.close(second._descriptor)


def test_the_others_run_screencapture_and_keep_no_file(tmp_path, monkeypatch):
    Image.new("RGB", (200, 100), "red").save(tmp_path / "screen.png")
    script = f'#!/bin/sh\ncd {tmp_path}; echo "$@" >asked; for f; do :; done; cp screen.png "$f"\n'
    monkeypatch.setattr(screencapture, "PROGRAM", stand_in(tmp_path / "tool", script))

    def capture(window_id, box):
        image = asyncio.run(screencapture.run_screencapture(window_id, box))
        *words, file = (tmp_path / "asked").read_text().split()
        return image.size, words[2:], os.path.exists(file)

    assert capture(7, Box(0, 0, 100, 50)) == ((200, 100), ["-o", "-l7"], False)
    assert capture(None, Box(-200, 0, 200, 100)) == ((200, 100), ["-R-200,0,200,100"], False)
    with pytest.raises(Fault, match="attached"):
        capture(7, Box(0, 0, 100, 30))
    (tmp_path / "screen.png").write_text("")
    with pytest.raises(Fault, match="wrote none"):
        capture(7, Box(0, 0, 100, 50))


def test_a_subject_never_starts_with_the_users_preferences(tmp_path, monkeypatch):
    monkeypatch.setattr(preferences, "HAS_DEFAULTS", True)
    monkeypatch.setattr(preferences, "DEFAULTS", stand_in(tmp_path / "d", DEFAULTS_STAND_IN))
    (tmp_path / "d.empty").write_bytes(plistlib.dumps({}))
    (program := tmp_path / "Meter.app/Contents/MacOS/meter").parent.mkdir(parents=True)
    assert asyncio.run(preferences.unused_domain(program)) == "meter"
    info = plistlib.dumps({"CFBundleIdentifier": "test.meter"})
    (program.parents[1] / "Info.plist").write_bytes(info)
    (tmp_path / "d.test.meter").write_bytes(plistlib.dumps({"hotkey": 63}))
    with pytest.raises(BadInput, match=r"preferences under test\.meter"):
        asyncio.run(preferences.unused_domain(program))
    asyncio.run(preferences.remove_preferences("test.meter"))
    assert asyncio.run(preferences.unused_domain(program)) == "test.meter"


@pytest.mark.parametrize(("version", "pane"), [("26.5", "Accessibility"), ("27.0", "Device Co")])
def test_advice_on_a_mac_can_be_followed(monkeypatch, version, pane):
    monkeypatch.setattr("platform.mac_ver", lambda: (version, ("", "", ""), "arm64"))
    assert pane in blockers.accessibility_denied("skfiy.app").message
    with patch.object(sys, "platform", "darwin"):
        assert str(blockers.or_private_desktop("Wait")) == "Wait."
    with patch.object(sys, "platform", "linux"):
        assert "--private-desktop" in str(blockers.or_private_desktop("Wait"))


@pytest.mark.parametrize("kept", [(), ("ELECTRON_RUN_AS_NODE",)])
def test_an_editors_electron_setting_reaches_an_app_only_on_request(tmp_path, kept):
    caller = Caller(tmp_path, {"ELECTRON_RUN_AS_NODE": "1"})
    command = Begin(launch="electron .", launch_env=kept)
    began = Mock(spec=BeginEntry, command=command, url="app:electron")
    assert tuple(launch_environment(began, caller, Credentials.load(command, caller))) == kept
