"""Installing the host, and the status when no browser is connected."""

import asyncio
import base64
import hashlib
import json
import os
import shlex
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path

import pytest

from skfiy import __version__
from skfiy.host.home import Home
from skfiy.model.caller import Caller
from skfiy.model.errors import Fault
from skfiy.surfaces.chrome.bridge import bridge_socket, chrome_status
from skfiy.surfaces.chrome.disposable import find_extension_browser
from skfiy.surfaces.chrome.registration import OWN_ID
from skfiy.surfaces.chrome.surface import pattern_covers
from tests.chrome.person import ORIGIN
from tests.docs.manual import examples
from tests.support.cli import Skfiy

OTHER_ID = "abcdefghijklmnop" * 2
CHROMIUM = (
    "Library/Application Support/Chromium" if sys.platform == "darwin" else ".config/chromium"
)


@pytest.fixture
def skfiy(shared_home, tmp_path):
    unset = dict.fromkeys(("XDG_CONFIG_HOME", "CHROME_CONFIG_HOME"))
    skfiy = Skfiy(shared_home, tmp_path, {"HOME": tmp_path, **unset})
    yield skfiy
    skfiy("chrome uninstall-host")


def test_the_manuals_setup_installs_the_host_and_gives_the_folder_that_ships(skfiy, tmp_path):
    (tmp_path / CHROMIUM).mkdir(parents=True)
    [script] = examples("chrome", "sh")
    host, info = (skfiy(*shlex.split(line, comments=True)[1:]) for line in script.splitlines())

    assert json.loads(Path(*host["installed"]).read_text())["allowed_origins"] == [ORIGIN]
    manifest = json.loads(Path(info["path"], "manifest.json").read_text())
    digest = hashlib.sha256(base64.b64decode(manifest["key"])).hexdigest()[:32]
    assert info["extensionId"] == "".join(chr(ord("a") + int(digit, 16)) for digit in digest)
    assert info["manifest"]["version"] == manifest["version"] == __version__
    assert not {"host_permissions", "content_scripts", "externally_connectable"} & set(manifest)
    assert f"skfiy chrome install-host --extension-id {OWN_ID}" in skfiy.text(
        "chrome extension-info"
    )


def test_the_host_is_installed_compared_and_removed(skfiy, tmp_path):
    assert skfiy("chrome install-host").status == "no_browser"
    (tmp_path / CHROMIUM).mkdir(parents=True)
    assert skfiy("chrome status")["nativeHost"]["state"] == "missing"

    [path] = map(Path, skfiy("chrome install-host", umask=0)["installed"])
    manifest = json.loads(path.read_text())
    script = Path(manifest["path"])
    assert path == tmp_path / CHROMIUM / "NativeMessagingHosts" / "skfiy.bridge.json"
    assert manifest["allowed_origins"] == [ORIGIN]
    assert [each.stat().st_mode & 0o777 for each in (path, path.parent, script)] == [
        0o600,
        0o700,
        0o700,
    ]
    assert skfiy("chrome status")["nativeHost"]["state"] == "installed"

    status = skfiy(f"chrome status --extension-id {OTHER_ID}")
    host = status["nativeHost"]
    assert (host["state"], host["missingExtensionIds"]) == ("mismatched", [OTHER_ID])
    assert host["expectedOrigins"] == [f"chrome-extension://{OTHER_ID}/"]
    assert host["installedOrigins"] == [ORIGIN]
    assert status["readiness"]["fix"].endswith(f"install-host --extension-id {OTHER_ID}")

    script.chmod(0o600)
    path.write_text(json.dumps(manifest | {"type": "pipe"}))
    kind, program = skfiy("chrome status")["nativeHost"]["mismatches"]
    assert "pipe" in kind
    assert "cannot be run" in program
    path.write_text("{")
    assert skfiy("chrome status")["nativeHost"]["state"] == "invalid"

    assert skfiy("chrome uninstall-host")["removed"] == [str(path)]
    assert not path.exists()
    assert not script.exists()


def test_the_host_of_another_home_is_removed_only_by_name(skfiy, tmp_path):
    path = tmp_path / CHROMIUM / "NativeMessagingHosts" / "skfiy.bridge.json"
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps({"path": "/elsewhere/chrome-native-host"}))

    assert skfiy("chrome uninstall-host")["removed"] == []
    assert skfiy("chrome uninstall-host --browser chromium")["removed"] == [str(path)]


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("chrome install-host --browser chromium --extension-id '*'", "bad_extension_id"),
        ("chrome install-host --browser chromium --user-data-dir x", "usage"),
        ("chrome reload-extension", "chrome_not_connected"),
        ("begin localhost:1 --surface chrome", "chrome_not_connected"),
        ("begin localhost:1 --surface chrome --viewport 800x600", "usage"),
        ("begin file:///page.html --surface chrome", "bad_target"),
        ("begin tab:first --surface chrome", "bad_target"),
        ("sweep tab:active --surface chrome --owner yours", "usage"),
    ],
)
def test_a_mistake_is_named(skfiy, command, code):
    assert skfiy(command).status == code


@pytest.mark.parametrize(
    ("change", "state"),
    [
        ({}, "connected"),
        ({"observedAt": 1}, "stale"),
        ({"connected": False}, "stale"),
        ({"pid": 2**22 + 1}, "stale"),
        ({"schemaVersion": 2}, "invalid"),
        (None, "missing"),
    ],
)
def test_only_a_fresh_heartbeat_of_a_live_host_counts(tmp_path, change, state):
    beat = {"schemaVersion": 1, "observedAt": time.time(), "connected": True, "pid": os.getpid()}
    beat |= {"hostVersion": __version__, "launchOrigin": ORIGIN, "pageControl": {"state": "ready"}}
    if change is not None:
        (tmp_path / "chrome-extension-connection.json").write_text(json.dumps(beat | change))

    status = chrome_status(Home(tmp_path), Caller(tmp_path, {"HOME": str(tmp_path)}))

    assert status.heartbeat.state == state
    assert status.page_control.state == ("ready" if state == "connected" else "not_probed")


def test_the_host_splits_long_messages_survives_bad_ones_and_admits_no_second_browser(lone_skfiy):
    def start():
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        return subprocess.Popen([home / "chrome-native-host", ORIGIN], **pipes)

    def receive(host):
        [length] = struct.unpack("=I", host.stdout.read(4))
        assert length <= 1024 * 1024
        return json.loads(host.stdout.read(length))

    home, text = lone_skfiy.home, "\x01é" * 200_000
    lone_skfiy("chrome install-host --user-data-dir profile")
    with start() as host, socket.socket(socket.AF_UNIX) as caller:
        assert receive(host) == {"type": "skfiy.host.ready", "launchOrigin": ORIGIN}
        with start() as second:
            host.stdin.write(struct.pack("=I", 3) + b"{{{")
            host.stdin.flush()
            assert receive(host)["type"] == "skfiy.host.error"

            caller.connect(str(bridge_socket(Home(home))))
            caller.sendall(text.encode() + b"\0")
            parts = [receive(host)]
            while parts[-1]["hasMore"]:
                parts.append(receive(host))
            assert "".join(part["text"] for part in parts) == text
            assert not [path for path in home.iterdir() if path.stat().st_mode & 0o077]
            assert "Another browser" in receive(second)["message"]

    assert host.returncode == 0
    assert lone_skfiy("chrome status")["heartbeat"]["state"] == "stale"


@pytest.mark.parametrize(
    ("version", "loads"),
    [
        ("Google Chrome 150.0.7000.1", False),
        ("Google Chrome 136.0.7000.1", True),
        ("Google Chrome for Testing 150.0.7000.1", True),
    ],
)
def test_branded_chrome_cannot_load_the_extension_by_itself(tmp_path, version, loads):
    program = tmp_path / "browser"
    program.write_text(f"#!/bin/sh\necho '{version}'\n")
    program.chmod(0o700)
    finding = find_extension_browser(Caller(tmp_path, {"SKFIY_BROWSER": str(program)}))

    if loads:
        assert asyncio.run(finding) == str(program)
    else:
        with pytest.raises(Fault, match="Chromium or Chrome for Testing") as raised:
            asyncio.run(finding)
        assert raised.value.code == "branded_chrome_load_extension_removed"


@pytest.mark.parametrize(
    ("pattern", "origin", "is_covered"),
    [
        ("https://a.test/*", "https://a.test:8443", True),
        ("https://a.test/*", "http://a.test", False),
        ("https://a.test/*", "https://b.a.test", False),
        ("*://*.a.test/*", "http://b.a.test", True),
        ("*://*.a.test/*", "https://a.test", True),
        ("*://*.a.test/*", "https://ba.test", False),
        ("http://localhost:3000/*", "http://localhost:3001", False),
        ("http://[::1]/*", "http://[::1]:3000", True),
        ("https://*/*", "https://a.test", True),
        ("file:///*", "https://a.test", False),
    ],
)
def test_a_grant_covers_what_chromes_pattern_does(pattern, origin, is_covered):
    assert pattern_covers(pattern, origin) == is_covered
