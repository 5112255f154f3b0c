"""skfiy.app. Its launcher is really compiled and run; scripts stand in for codesign and open."""

import plistlib
import sys

import psutil
import pytest

from skfiy.fronts.setup import mac_app
from skfiy.host import handover, starter
from skfiy.host.home import Home
from skfiy.model.errors import SkfiyError
from tests.support.processes import alive, daemon_of, wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="A Mac has the real programs")

CODESIGN = """#!/bin/sh
for app; do :; done
case "$*" in
  --verify*) test -f "$app/Contents/seal" ;;
  *"--sign unknown"*) echo 'unknown: no identity found' >&2; exit 1 ;;
  *) echo "$3 $5" >"$app/Contents/seal" ;;
esac
"""
# As LaunchServices does, it returns at once and passes on no open file.
OPEN = """#!/bin/sh
[ "$1 $2 $3 $5" = '-n -g -a --args' ] || exit 64
[ -x "$4/Contents/MacOS/skfiy" ] || { echo 'The application cannot be opened' >&2; exit 1; }
"$4/Contents/MacOS/skfiy" "$6" "$7" </dev/null >/dev/null 2>&1 &
"""


@pytest.fixture
def app(tmp_path, monkeypatch):
    for module, name, script in ((mac_app, "CODESIGN", CODESIGN), (handover, "OPEN", OPEN)):
        (tmp_path / name).write_text(script)
        (tmp_path / name).chmod(0o700)
        monkeypatch.setattr(module, name, str(tmp_path / name))
    monkeypatch.setattr(mac_app, "TARGET_FLAGS", ("-Wall", "-Werror"))
    monkeypatch.setattr(starter, "USES_APP", True)
    monkeypatch.setenv("HOME", str(tmp_path))
    return handover.app_path()


def set_up(app, bundle_id=None, identity=None, replace=False):
    try:
        return mac_app.set_up_app(app, bundle_id, identity, replace).outcome
    except SkfiyError as error:
        return error.code


def files_of(app):
    return {file: (file.stat().st_ino, file.stat().st_mtime_ns) for file in app.parent.rglob("*")}


def start(skfiy):
    assert starter._start_unless_locked(Home(skfiy.home).prepare())


def test_the_daemon_runs_under_the_app_and_takes_it_along(app, lone_skfiy):
    assert set_up(app) == "installed"
    start(lone_skfiy)
    daemon = daemon_of(lone_skfiy)
    launcher = daemon.parent()
    assert launcher.exe() == str(app / "Contents/MacOS/skfiy")
    assert launcher not in psutil.Process().children()
    assert (lone_skfiy.home / "daemon.lock").read_text() == f"{daemon.pid}\n"
    assert not starter._start_unless_locked(Home(lone_skfiy.home))
    assert "PYTEST_CURRENT_TEST" not in daemon.environ()
    assert lone_skfiy("daemon stop")["stopped"]
    wait_until(lambda: not alive([daemon, launcher]))


def test_a_broken_app_is_an_error_with_a_remedy(app, lone_skfiy):
    app.mkdir(parents=True)
    with pytest.raises(SkfiyError, match=r"cannot be opened.*setup app --replace"):
        start(lone_skfiy)
    assert lone_skfiy("daemon status").status == "ok"


def test_an_app_that_works_is_never_built_again_unasked(app):
    assert set_up(app, "test.example.skfiy") == "installed"
    before = files_of(app)
    assert set_up(app) == set_up(app, "test.example.skfiy") == "unchanged"
    assert set_up(app, "test.example.other") == set_up(app, identity="Mine") == "entry_differs"
    assert set_up(app, identity="unknown", replace=True) == "setup_failed"
    assert files_of(app) == before

    assert set_up(app, identity="Mine", replace=True) == "replaced"
    assert (app / "Contents/seal").read_text() == "Mine test.example.skfiy\n"
    facts = plistlib.loads((app / "Contents/Info.plist").read_bytes())
    assert facts["CFBundleIdentifier"] == "test.example.skfiy"


def test_an_app_from_before_the_usage_keys_is_kept_and_its_lack_is_named(app):
    set_up(app)
    facts = plistlib.loads((file := app / "Contents/Info.plist").read_bytes())
    assert facts["NSBluetoothAlwaysUsageDescription"]
    assert facts["NSLocalNetworkUsageDescription"]
    assert "--replace" not in str(mac_app.set_up_app(app, None, None, False))
    file.write_bytes(plistlib.dumps(facts | {"SkfiyLauncherVersion": 1}))
    result = mac_app.set_up_app(app, None, None, False)
    assert (result.outcome, "--replace" in str(result)) == ("unchanged", True)


def test_the_app_of_a_standalone_build_is_copied_with_no_compiler(app, tmp_path, monkeypatch):
    shipped = tmp_path / "dist/skfiy.app"
    mac_app.build_app(shipped, mac_app.BUNDLE_ID, "Maker")
    monkeypatch.setattr(sys, "executable", str(tmp_path / "dist/skfiy-runtime/bin/python3"))
    monkeypatch.setattr(mac_app, "COMPILER", str(tmp_path / "absent"))
    assert set_up(app, "test.example.other") == set_up(app, identity="Mine") == "setup_failed"
    assert set_up(app) == "installed"
    assert (app / "Contents/seal").read_text() == "Maker dev.skfiy.app\n"

    (shipped / "Contents/seal").unlink()
    assert set_up(app, replace=True) == "setup_failed"
    assert set_up(app) == "unchanged"


def test_another_app_of_that_name_is_left_alone(app):
    app.mkdir(parents=True)
    (app / "mine").write_text("mine")
    assert set_up(app, replace=True) == "entry_differs"
    assert (app / "mine").read_text() == "mine"


def test_bad_arguments_are_refused(app, skfiy):
    assert set_up(app, "--deep") == "usage"
    assert not app.exists()
    assert "is for macOS" in skfiy("setup app")
    assert skfiy("setup cursor --identity Mine").exit_code == 2
