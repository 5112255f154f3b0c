import asyncio
import sys
from dataclasses import replace

import psutil
import pytest

from skfiy.host.desktop import preflight
from skfiy.host.desktop.grants import MacSessionState, app_bundle_of
from tests.support.desktop import private_desktop

linux = pytest.mark.skipif(sys.platform != "linux", reason="These are Linux's blockers")

DARKEN = """
import sys, time
from Xlib import X, display
server = display.Display()
screen = server.screen()
if sys.argv[1] == "saver":
    server.force_screen_saver(X.ScreenSaverActive)
else:
    size = screen.width_in_pixels, screen.height_in_pixels
    screen.root.create_window(0, 0, *size, 0, 0, background_pixel=0, override_redirect=1).map()
if sys.argv[1] == "lock":
    screen.root.grab_keyboard(False, X.GrabModeAsync, X.GrabModeAsync, X.CurrentTime)
server.sync()
print("dark", flush=True)
time.sleep(600)
"""


@pytest.fixture
def own_desktop():
    with private_desktop() as desktop:
        yield desktop


def codes(answer):
    assert all(blocker["fix"] for blocker in answer["blockers"])
    return [blocker["code"] for blocker in answer["blockers"]]


async def codes_while_locked(env):
    from dbus_fast import Message

    from skfiy.host.desktop.dbus import connect_bus

    def answer(call):
        return call.member == "GetActive" and Message.new_method_return(call, "b", [True])

    async with connect_bus(env["DBUS_SESSION_BUS_ADDRESS"]) as locker:
        locker.add_message_handler(answer)
        await locker.request_name("org.gnome.ScreenSaver")
        return [blocker.code for blocker in await preflight.preflight(env)]


@linux
def test_a_working_desktop_is_ready(skfiy, desktop):
    answer = skfiy("permissions", env=desktop.variables)
    assert (answer.exit_code, answer["ready"], codes(answer)) == (0, True, [])
    parts = skfiy("status", env=desktop.variables)["readiness"]
    assert parts["desktop"]["ready"]
    assert parts["privateDesktop"]["ready"]


@linux
@pytest.mark.parametrize(
    ("env", "code"),
    [
        ({"DISPLAY": None}, "no_display"),
        ({"DISPLAY": "nonsense", "WAYLAND_DISPLAY": "wayland-0"}, "wayland_session"),
    ],
)
def test_the_environment_alone_reveals_a_blocker(skfiy, env, code):
    answer = skfiy("permissions", env=env)
    assert (answer.exit_code, codes(answer)) == (1, [code])
    assert "--private-desktop" in answer
    assert not skfiy("status", env=env)["readiness"]["desktop"]["ready"]
    refused = skfiy("apps", env=env)
    assert (refused.exit_code, refused.status) == (4, code)


@linux
def test_a_display_that_refuses_says_why(skfiy, desktop):
    answer = skfiy("permissions", env=desktop.variables | {"XAUTHORITY": "/dev/null"})
    assert codes(answer) == ["no_display"]
    assert "Authorization required" in answer


@linux
def test_a_run_can_go_on_without_the_accessibility_bus(skfiy, desktop, tmp_path):
    gone = {"AT_SPI_BUS_ADDRESS": f"unix:path={tmp_path}/gone"}
    answer = skfiy("permissions", env=desktop.variables | gone)
    assert (answer["ready"], codes(answer)) == (True, ["no_accessibility_bus"])


@linux
def test_a_dark_screen_is_reported_by_its_cause(skfiy, own_desktop):
    desktop = own_desktop
    with desktop.app(sys.executable, "-c", DARKEN, "cover", stdout=-1) as cover:
        cover.stdout.readline()
        assert codes(skfiy("permissions", env=desktop.variables)) == ["black_screen"]
        with desktop.app(sys.executable, "-c", DARKEN, "saver", stdout=-1) as saver:
            saver.stdout.readline()
            assert codes(skfiy("permissions", env=desktop.variables)) == ["display_asleep"]
            assert asyncio.run(codes_while_locked(desktop.env)) == ["session_locked"]


@linux
def test_a_locker_without_dbus_is_detected(skfiy, own_desktop):
    with own_desktop.app(sys.executable, "-c", DARKEN, "lock", stdout=-1) as locker:
        locker.stdout.readline()
        assert codes(skfiy("permissions", env=own_desktop.variables)) == ["session_locked"]


@linux
def test_a_frozen_display_is_given_up_on(own_desktop, monkeypatch):
    monkeypatch.setattr(preflight, "PROBE_SECONDS", 1)
    cookies = own_desktop.variables["XAUTHORITY"]
    family = psutil.Process().children(recursive=True)
    [server] = [p for p in family if p.name() == "Xvfb" and cookies in p.cmdline()]
    server.suspend()
    try:
        [blocker] = asyncio.run(preflight.preflight(own_desktop.env))
    finally:
        server.resume()
    assert blocker.code == "display_frozen"


UNGRANTED = MacSessionState(
    {"kCGSSessionOnConsoleKey": True}, "com.apple.finder", False, False, False
)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, ["accessibility_denied", "screen_recording_denied"]),
        ({"accessibility": True}, ["screen_recording_denied"]),
        ({"accessibility": True, "screen_recording": True}, []),
        ({"asleep": True}, ["display_asleep"]),
        ({"front": "com.apple.loginwindow", "asleep": True}, ["session_locked"]),
        ({"session": {**UNGRANTED.session, "CGSSessionScreenIsLocked": 1}}, ["session_locked"]),
        ({"session": {"kCGSSessionOnConsoleKey": False}}, ["session_locked"]),
    ],
)
def test_a_locked_mac_is_never_a_missing_permission(change, expected):
    found = replace(UNGRANTED, **change).blockers("Ghostty.app")
    assert [blocker.code for blocker in found] == expected
    assert all("Ghostty.app" in each.fix for each in found if each.code.endswith("_denied"))


def test_a_helper_is_named_by_its_app():
    assert (
        app_bundle_of("/Applications/Code.app/Contents/Helper.app/Contents/MacOS/Helper")
        == "Code.app"
    )
    assert app_bundle_of("/usr/libexec/sshd-keygen-wrapper") == "/usr/libexec/sshd-keygen-wrapper"
