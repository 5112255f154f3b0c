"""Shells in the windows of a terminal app. xterm stands in for Ghostty."""

import shutil
import subprocess
from pathlib import Path

import pytest

from skfiy.surfaces.terminal.window import window_command
from tests.support.cli import Skfiy
from tests.support.waiting import eventually

LONG = ("--timeout", "30")
XTERM = "xterm -fa Mono -fs 12 -geometry 60x8 -e bash --norc"


@pytest.fixture
def at_desk(in_bash, desktop):
    return Skfiy(in_bash.home, in_bash.directory, in_bash.env | desktop.variables)


def words_in(picture):
    argv = ["tesseract", picture, "-", "--dpi", "100", "--psm", "6"]
    return subprocess.run(argv, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize(
    "app",
    [
        "xterm",
        pytest.param(
            "ghostty", marks=pytest.mark.skipif(not shutil.which("ghostty"), reason="no Ghostty")
        ),
    ],
)
def test_a_turn_in_a_window_of_its_own(at_desk, desktop, tmp_path, app):
    with desktop.app("xterm", "-e", f"stty raw; exec cat > {tmp_path}/users") as users:
        assert eventually((tmp_path / "users").exists)
        ran = at_desk("terminal", "run", "--via", app, "--", "echo MARMALADE | tr M B")
        assert (ran.status, ran["output"], ran["exitCode"]) == ("OBSERVED", "BARBALADE", 0)
        after = max(Path(ran["runDir"], "screenshots").glob("*step1-after.jpg"))
        assert "BARBALADE" in words_in(after)
        report = Path(ran["report"]).read_text()
        assert (report.count("<use "), ">BARBALADE</pre>" in report) == (2, True)
        assert [each["pid"] for each in at_desk("apps")["apps"]] == [users.pid]
    assert (tmp_path / "users").read_text() == ""


def test_the_agent_runs_a_command_in_a_window_with_no_model(at_desk, tmp_path):
    done = at_desk("ask", "run pwd in xterm")
    assert (done.status, done["message"]) == ("done", str(tmp_path))


def test_with_consent_the_command_is_typed_on_the_real_keyboard(in_bash, begin, tmp_path):
    terminal = begin(in_bash, "--via", "xterm", "--private-desktop")
    ran = terminal.allow("echo 'Zoë :#@' > made")
    assert (ran.status, ran["rung"]) == ("OBSERVED", "foreground")
    assert (tmp_path / "made").read_text() == "Zoë :#@\n"
    assert terminal.allow("touch forbidden").status == "DENIED"
    assert terminal.cli("observe --screenshot")["observation"]["screenshot"]

    (tmp_path / "token").write_text(f"ghp_{'a1' * 18}\n")
    assert terminal.run("head token")["output"] == "[token]"
    assert "secret" in terminal.cli("observe --screenshot")["observation"]["withheld"]


def test_a_missing_app_or_the_wrong_surface_is_named(at_desk, tmp_path):
    for name in ("tmux", "bash", "env", "sleep", "rm"):
        (tmp_path / name).symlink_to(shutil.which(name))
    missing = at_desk("terminal run --via ghostty -- true", env={"PATH": tmp_path})
    assert (missing.status, "--via xterm" in missing) == ("ghostty_missing", True)
    assert "surface files" in at_desk("begin --surface terminal --via finder")
    assert "Add --via" in at_desk("begin --surface terminal --private-desktop")


def test_ghostty_gets_a_process_of_its_own(tmp_path):
    (tmp_path / "ghostty").touch(0o700)
    argv = window_command("ghostty", ["/my tools/tmux", "attach"], {"PATH": str(tmp_path)})
    assert {"--gtk-single-instance=false", "--initial-command='/my tools/tmux' attach"} < {*argv}


def test_what_is_typed_into_a_terminal_app_is_judged_as_a_command(at_desk, tmp_path):
    with at_desk.begin("--launch", XTERM, "--allow-foreground") as run:

        def act(*words):
            return run("act", *words, *LONG)

        assert act("type", "--text", "touch for").status == "OBSERVED"
        assert act("type", "--text", "bidden\n", "--gate", "requested").status == "DENIED"
        assert act("type", "--text", "bidden").status == "OBSERVED"
        for key in ("Enter", "ctrl+j", "ctrl+o"):
            denied = act("press", "--key", key, "--gate", "requested")
            assert (denied.status, "touch forbidden" in denied) == ("DENIED", True)
        for key in ("shift+Insert", "ctrl+shift+v"):
            assert "may paste" in act("hotkey", "--key", key)["reason"]

        assert act("press", "--key", "ctrl+u").status == "OBSERVED"
        assert act("type", "--text", "pwd\n").status == "OBSERVED"
        assert act("type", "--text", "touch made\n").status == "GATE_REQUIRED"
        assert act("type", "--text", "touch made\n", "--gate", "requested").status == "OBSERVED"
        assert act("press", "--key", "ArrowUp").status == "OBSERVED"
        assert "not known for certain" in act("press", "--key", "Enter")["reason"]
    assert [path.name for path in tmp_path.iterdir() if path.name[0] != "."] == ["made"]
