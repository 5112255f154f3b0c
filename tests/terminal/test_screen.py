"""An answer says what the screen shows, and a program gets keys as a person types them."""

import shlex
import shutil
import sys
from pathlib import Path

import pytest

from skfiy.surfaces.terminal.screen import changed_rows, mark_highlights
from tests.support.cli import Skfiy, temporary_home

TOKEN = "ghp_" + "Zq81xK" * 6
PROGRESS = r"""
for n in range(301):
    warning = "\x1b[2KWARNING: checksum differs\n" if n == 150 else ""
    print(("\x1b[2A" if n else "") + f"{warning}\x1b[2Kfirst {n}/300\n\x1b[2Ksecond {n}/300")
"""
MENU = """
import curses
def main(screen):
    items, at = ["Resume", "Save game", "Give up"], 0
    screen.addstr(0, 0, "Choose one of these, and press Enter")
    while True:
        for n, item in enumerate(items):
            screen.addstr(n + 1, 2, item, curses.A_REVERSE if n == at else 0)
        screen.move(0, 0)
        if screen.getch() != curses.KEY_DOWN:
            return open("witness", "w").write(items[at])
        at += 1
curses.wrapper(main)
"""
# It takes an Enter that is read together with other keys for a pasted line break.
CHAT = r"""
import os, tty
tty.setraw(0)
os.write(1, b"> ")
text = b""
while (keys := os.read(0, 4096)) != b"\x04":
    if keys == b"\r":
        open("witness", "ab").write(text + b"|")
        text = b""
        os.write(1, b"\r\nsent\r\n> ")
    else:
        text += keys
        os.write(1, keys)
"""
# On macOS there is no /proc, and psutil calls every live process running.
AS_ON_MACOS = """
import sys
if "skfiy.daemon" in sys.orig_argv:
    import psutil
    from skfiy.surfaces.terminal import foreground
    status = psutil.Process.status
    psutil.Process.status = lambda p: "zombie" if status(p) == "zombie" else "running"
    foreground.HAS_PROC = False
    open(__file__ + ".loaded", "w").close()
"""


def run_python(terminal, source, *flags):
    (terminal.folder / "program.py").write_text(source)
    return terminal.allow(f"{shlex.quote(sys.executable)} program.py", *flags)


@pytest.fixture(params=["linux", "macos"])
def reported_as(request, in_bash, tmp_path):
    """The command line, with a daemon that learns of processes as it would on that system."""
    if request.param == "linux":
        yield in_bash
        return
    (tmp_path / "sitecustomize.py").write_text(AS_ON_MACOS)
    with temporary_home() as home:
        yield Skfiy(home, tmp_path, {"SHELL": shutil.which("bash"), "PYTHONPATH": tmp_path})
    assert Path(tmp_path, "sitecustomize.py.loaded").exists()


def test_output_is_what_stays_on_the_screen(terminal):
    answer = run_python(terminal, PROGRESS, "--expect", "no-text=299/300")
    assert answer.status == "OBSERVED"
    assert answer["output"] == "WARNING: checksum differs\nfirst 300/300\nsecond 300/300"
    long_line = "x" * 300
    for printed, shown in {
        r"disk is nearly full\rDISK\n": "DISK is nearly full",
        r"b\bbold \e[3Cgap\n": "bold    gap",
        rf"{long_line}\n1%%\r99%%": f"{long_line}\n99%",
        r"kept\n\e7\e[1;1Htitle\e8end\n": "kept\nend",
        r"\e[H\e[2Jone\n\e[H\e[2Jtwo\n": "two",
    }.items():
        assert terminal.allow(f"printf '{printed}'")["output"].endswith(shown)
    scrolled = terminal.allow(r"seq 100; printf '1%%\r2%%\n'")["output"]
    assert scrolled.split("\n") == [*map(str, range(1, 101)), "2%"]
    (terminal.folder / "token").write_text(f"{TOKEN}\rDone\n")
    assert TOKEN[-12:] not in terminal.allow("cat token")


def test_interactive_programs_settle_and_get_their_keys(reported_as, begin):
    terminal = begin(reported_as)
    witness = terminal.folder / "witness"
    assert "  Resume  ← reverse\n  Save game\n" in run_python(terminal, MENU)["output"]
    moved = terminal.press("Down")["terminal"]
    assert moved["output"] == "2:   Resume\n3:   Save game  ← reverse"
    assert (moved["onlyChangedRows"], moved["cursor"]) == (True, [1, 1])
    assert "Save game  ← reverse" in terminal.cli("observe").tree
    assert terminal.press("Enter")["terminal"]["exitCode"] == 0
    assert witness.read_text() == "Save game"

    assert terminal.allow("read -p 'Name: ' name; echo $name > witness")["state"] == "waiting"
    assert terminal.type("Ada\n").status == "OBSERVED"
    assert witness.read_text() == "Ada\n"

    witness.unlink()
    assert run_python(terminal, CHAT)["state"] == "waiting"
    assert terminal.type("hello there\nagain\n").status == "OBSERVED"
    assert terminal.press("ctrl+d")["terminal"]["exitCode"] == 0
    assert witness.read_text() == "hello there|again|"


def test_a_rare_style_is_noted_and_decoration_is_not():
    rows = [
        "Go on?  \x1b[1m\x1b[32mYes\x1b[0m  No",
        "\x1b[48;5;4mone",
        "two\x1b[49m",
        *["\x1b[34mfolder\x1b[39m"] * 5,
        "key: \x1b[7mghp_abc\x1b[0mdef",
    ]
    lines = ["Go on?  Yes  No", "one", "two", *["folder"] * 5, "key: [token]"]
    assert mark_highlights(lines, rows) == [
        'Go on?  Yes  No  ← bold green "Yes"',
        "one  ← on colour 4",
        "two  ← on colour 4",
        *["folder"] * 5,
        "key: [token]  ← reverse",
    ]


def test_rows_that_only_scrolled_are_not_repeated():
    assert changed_rows(["a", "b", "c", ":"], ["b", "c", "d", ":"]) == "1: (1 removed here)\n3: d"
