"""A run on a desktop that a person, other apps and other runs use too."""

import contextlib
import shlex
import subprocess

import psutil
import pytest
from PIL import Image

from tests.apps.planted import GTK, PYTHON, QT, Witness
from tests.support.cli import Skfiy, temporary_home
from tests.support.processes import alive, daemon_of, kill, wait_until

LONG = "--timeout 30"
SHIFT, ESCAPE = 50, 9


@pytest.fixture
def running(desktop, person):
    """Starts a program as a person would, and waits until it is in front."""
    with contextlib.ExitStack() as programs:

        def start(title, *argv):
            process = programs.enter_context(desktop.app(*argv))
            wait_until(lambda: person("front") == title)
            return process

        yield start


def red_cover(running, tmp_path):
    """Opens a red, maximized window that writes all its input, including clicks, to a file."""
    script = f"printf '\\033[?1000h'; stty raw; exec cat > {tmp_path}/cover"
    return running("cover", "xterm", "-T", "cover", "-bg", "red", "-maximized", "-e", script)


@pytest.mark.parametrize("takeover", ["move 3 3", f"key {SHIFT}"])
def test_a_takeover_refuses_all_later_steps(planted, person, seen, takeover):
    run = planted("gtk")
    person(takeover)
    for action in ("click --name Delete", "click --name Nothing", "click --name Count"):
        answer = run(f"act {action}")
        assert (answer.status, answer.exit_code) == ("DRIFT", 3)
    assert seen() == []
    assert run("check --expect text=Ready").status == "OBSERVED"


def test_an_app_that_covers_the_target_is_named_and_gets_no_input(planted, running, seen, tmp_path):
    run = planted("qt", "--allow-foreground")
    ref = run.ref("Count")
    red_cover(running, tmp_path)
    for flag in ("--foreground", ""):
        answer = run(f"act click --ref {ref} {flag}")
        assert (answer.status, answer["reason"]) == (
            "DRIFT",
            'Another app, "XTerm", covers the target.',
        )
    assert (seen(), (tmp_path / "cover").read_text()) == ([], "")


def test_a_running_app_is_used_in_the_background_and_left_as_it_was(
    skfiy, running, person, seen, tmp_path
):
    app = running("Planted GTK", *GTK.argv(seen))
    red_cover(running, tmp_path)
    assert skfiy("begin planted-gkt")["error"]["fix"].startswith("Did you mean planted-gtk?")
    with skfiy.begin("planted-gtk") as run:
        assert "policy does not list" in run("act click --name Count")
        assert run(f"act click --name Count --gate requested {LONG}").status == "OBSERVED"
        person("move 2 2")
        assert run(f"act hotkey --key ctrl+t {LONG}").status == "OBSERVED"
        assert run(f"act click --name Paint {LONG}").status == "OBSERVED"
        for action in ("fill --name Name --text Ada", "press --key Enter"):
            assert run(f"act {action}").status == "FOREGROUND_REQUIRED"
        assert (seen(), person("front")) == (["count", "sort", "paint"], "cover")
        with Image.open(run("observe --screenshot")["observation"]["screenshot"]) as picture:
            red = sum(n for n, (r, g, _) in picture.getcolors(1 << 20) if r > 200 and g < 60)
        assert 1000 < red < 3000, "the painted swatch, and nothing of the cover"

        assert run(f"act fill --name Name --text Ada --foreground {LONG}").status == "OBSERVED"
        assert run(f"act click --name Tidy {LONG}").status == "OBSERVED"
    wait_until(lambda: seen()[-1] == "kept" and person("front") == "cover")
    assert app.poll() is None
    assert (tmp_path / "cover").read_text() == ""


def test_a_dialog_that_a_person_took_over_still_works_after_the_end(skfiy, running, person, seen):
    running("Planted GTK", *GTK.argv(seen))
    with skfiy.begin("planted-gtk") as run:
        assert run(f"act click --name Tidy --gate requested {LONG}").status == "OBSERVED"
        person("move 2 2")
    assert seen() == []
    person(f"key {ESCAPE}")
    wait_until(lambda: seen() == ["kept"])


def test_the_tree_is_found_without_a_session_bus(skfiy, running, seen, tmp_path):
    running("Planted GTK", *GTK.argv(seen))
    gone = {"DBUS_SESSION_BUS_ADDRESS": f"unix:path={tmp_path}/gone"}
    with skfiy.begin("planted-gtk", env=gone) as run:
        assert 'button "Count"' in run.tree


def test_the_clipboard_is_put_back(planted, desktop):
    def pasted():
        argv = ["xclip", "-o", "-selection", "clipboard"]
        return subprocess.run(argv, env=desktop.env, capture_output=True, timeout=30).stdout

    mine = "the person's own ✂ ".encode() * 100_000
    subprocess.run(["xclip", "-selection", "clipboard"], input=mine, env=desktop.env, check=True)
    wait_until(lambda: pasted() == mine)
    with planted("gtk") as run:
        for action in ("fill --name Name --text copied", "hotkey --key ctrl+a"):
            assert run(f"act {action} {LONG}").status == "OBSERVED"
        assert run(f"act hotkey --key ctrl+c {LONG}")["changes"] == [{"kind": "clipboard"}]
        assert pasted() == b"copied"
    assert pasted() == mine
    stored = [file.read_bytes() for file in run.directory.rglob("*") if file.is_file()]
    assert not any(b"person's own" in content for content in stored)


def test_one_run_locks_a_display_and_quits_only_its_own_app(
    skfiy, desktop, running, seen, tmp_path
):
    theirs = running("Planted Qt", *QT.argv(seen))
    with temporary_home() as home:
        other = Skfiy(home, tmp_path, desktop.variables)
        holder = other.begin("--launch", " ".join(QT.argv(Witness(tmp_path / "other"))))
        family = daemon_of(other).children(recursive=True)
        refused = skfiy("begin --launch galculator")
        assert (refused.status, refused.exit_code, holder.id in refused) == (
            "desktop_busy",
            3,
            True,
        )
        assert "2 running apps" in skfiy("begin planted-qt")
        with skfiy.begin(str(theirs.pid)) as run:
            busy = run("act click --name Count --gate requested")
            assert (busy.status, holder.id in busy["reason"]) == ("DESKTOP_BUSY", True)
            kill(daemon_of(other))
            wait_until(lambda: not alive(family))
            assert run(f"act click --name Count --gate requested {LONG}").status == "OBSERVED"
    assert seen() == ["count"]
    assert alive([psutil.Process(theirs.pid)])


def test_a_stop_cuts_typing_short_and_leaves_no_key_down(launch, person, tmp_path):
    (typed := tmp_path / "typed").touch()
    script = f"""
import gi, time
gi.require_version("Gtk", "3.0")
from gi.repository import Gtk
def note(entry):
    open("{typed}", "w").write(entry.get_text())
    time.sleep(0.005)
window, entry = Gtk.Window(title="Slow"), Gtk.Entry()
entry.connect("changed", note)
window.add(entry)
window.show_all()
Gtk.main()
"""
    run = launch(shlex.join([PYTHON, "-c", script]), "--allow-foreground")
    with run.start("act", "type", "--text", "Ab" * 2000, "--foreground", "--timeout", 60) as typing:
        wait_until(typed.read_text)
        run("stop")
        assert typing.communicate(timeout=60)[0].startswith("UNSETTLED")
    assert person("held") == "0"
    for status in ("STOPPED", "OBSERVED"):
        assert run("act type --text ! --foreground --timeout 30").status == status
    assert len(wait_until(lambda: (text := typed.read_text()).endswith("!") and text)) < 4000
