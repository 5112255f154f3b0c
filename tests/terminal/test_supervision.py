import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from skfiy.surfaces.terminal.supervision import diagnose
from tests.docs.manual import examples
from tests.support.processes import wait_until

READING = {"has-session", "list-windows", "list-panes", "capture-pane"}


class Server:
    """A tmux server of the test's own. skfiy finds a `tmux` that logs each call to it."""

    def __init__(self, skfiy, folder):
        self.skfiy, self.log, self.notices = skfiy, folder / "calls", folder / "notices"
        self._real = shutil.which("tmux")
        for name, script in (
            ("tmux", f'echo "$*" >> {self.log}; exec {self._real} "$@"'),
            ("notify-send", f'echo "$*" >> {self.notices}'),
            ("osascript", f'echo "$*" >> {self.notices}'),
        ):
            (folder / name).write_text(f"#!/bin/sh\n{script}\n")
            (folder / name).chmod(0o700)
        self._env = {"PATH": skfiy.env["PATH"], "TMUX_TMPDIR": str(folder), "SHELL": "/bin/sh"}
        skfiy.env |= {"PATH": f"{folder}:{skfiy.env['PATH']}", "TMUX_TMPDIR": folder, "TMUX": None}

    def __call__(self, *words):
        argv = [self._real, "-f", "/dev/null", *words]
        return subprocess.run(argv, env=self._env, cwd=self.skfiy.directory, capture_output=True)

    def states(self, *flags):
        panes = self.skfiy("supervise", *flags)["panes"]
        return {pane["window"]: pane["state"] for pane in panes}


@pytest.fixture
def tmux(in_bash):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        server = Server(in_bash, Path(folder))
        yield server
        server("kill-server")


def test_each_pane_gets_its_state_by_four_reading_calls(tmux):
    programs = {
        "working": "while :; do date; sleep 0.1; done",
        "waiting_input": "printf 'Project name: '; read x",
        "waiting_approval": "echo key=hunter-22x; printf 'Deploy to staging? [y/N] '; read x",
        "failed": "echo 'ValueError: no such plant'; sleep 600",
        "dead": "echo goodbye; read x; exit 3",
    }
    tmux("new-session", "-d", "-s", "money-run", "-n", "working", programs["working"])
    tmux("set", "-g", "remain-on-exit", "on")
    for name, program in list(programs.items())[1:]:
        tmux("new-window", "-n", name, program)
    # tmux can drop what a program prints as it ends, so this one ends only once tmux has it.
    wait_until(lambda: b"goodbye" in tmux("capture-pane", "-p", "-t", ":dead").stdout)
    tmux("send-keys", "-t", ":dead", "Enter")
    wait_until(lambda: tmux.states() == {name: name for name in programs})
    tmux("run-shell", "true")  # tmux can miss a child's end, until another child ends.
    answer = tmux.skfiy("supervise", env={"SKFIY_PASSWORD": "hunter-22x"})
    assert (answer["mutatesSession"], answer["state"]) == (False, "waiting_approval")
    _, _, asking, failed, dead = answer["panes"]
    assert asking["lines"] == ["key=[password]", "Deploy to staging? [y/N]"]
    assert (failed["lines"], dead["exitCode"]) == (["ValueError: no such plant"], 3)
    assert "goodbye" in dead["lines"]
    assert 'FAILED pane 3.0 "' in tmux.skfiy.text("supervise")
    calls = [line.split() for line in tmux.log.read_text().splitlines()]
    assert {call[0] for call in calls} == READING
    assert all("-p" in call for call in calls if call[0] == "capture-pane")
    assert not any(";" in call for call in calls)


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere tmux ignores a program's argv[0]")
def test_the_manuals_example(tmux):
    [example] = examples("terminal", "console", "Watching a tmux session")
    command, shown = example.removeprefix("$ skfiy ").split("\n", 1)
    named = ("bash", "-c", 'exec -a "$0" bash -c "$1"')
    compiling = r"while :; do printf '\rcc -c parser.c'; sleep 0.2; done"
    tmux("new-session", "-d", "-s", "build", *named, "make", compiling)
    tmux("new-window", *named, "apt-get", "read -p 'Do you want to continue? [Y/n] '")
    wait_until(lambda: tmux.skfiy.text(command) == shown)


def test_the_agent_supervises_with_no_model_once_tmux_is_admitted(tmux):
    tmux("new-session", "-d", "-s", "money-run", "sleep 600")
    assert tmux.skfiy("ask 'supervise money-run' --wait-approval 0.1").status == "blocked"
    assert not tmux.log.exists()
    told = tmux.skfiy("ask 'supervise money-run'", env={"SKFIY_BYPASS_APPROVAL": "1"})
    assert told.status == "answered"
    assert told["message"].startswith('session "money-run": working\nWORKING pane 0.0 ')


def test_the_name_is_matched_exactly_and_blockers_are_typed(tmux):
    assert tmux.skfiy("supervise").status == "session_missing"
    tmux("new-session", "-d", "-s", "money-run-old", "-n", "money-run", "sleep 600")
    for name in ("money-run", "money*", "$0", "money-run-old:", "money-run-old;"):
        answer = tmux.skfiy("supervise", name)
        assert (answer.status, answer.exit_code) == ("session_missing", 4), name
    wait_until(lambda: tmux.states("money-run-old", "--stall-after", 0.1)["money-run"] == "stalled")
    assert tmux.skfiy("supervise", env={"PATH": "/nowhere"}).status == "tmux_missing"


def test_a_watch_reports_each_change_once_and_ends_with_the_session(tmux):
    script = "until [ -e go ]; do sleep 0.1; done; printf 'Continue? (y/n) '; read x"
    tmux("new-session", "-d", "-s", "job", script)
    with tmux.skfiy.start("supervise job --watch --interval 0.05 --timeout 100") as watch:
        assert "WORKING" in watch.stderr.readline()
        (tmux.skfiy.directory / "go").touch()
        wait_until(tmux.notices.exists)
        tmux("send-keys", "-t", "job", "y", "Enter")
        told, report = watch.stderr.read(), watch.stdout.read()
    assert (told.count("WAITING_APPROVAL"), told.count("DEAD")) == (1, 1)
    assert report.startswith('session "job": dead')
    assert tmux.notices.read_text().count("job: WAITING_APPROVAL") == 1
    assert {line.split()[0] for line in tmux.log.read_text().splitlines()} == READING


@pytest.mark.parametrize(
    ("state", "command", "screen"),
    [
        ("working", "make", "error: flaky\ncompiling a\ncompiling b\ncompiling c"),
        ("working", "node", "12 passed, 0 failed\nerrors: 0"),
        ("working", "curl", "ERROR: timeout, retrying"),
        ("working", "bash", "Downloading 45%"),
        ("working", "apt", "Do you want to continue? [Y/n] y\nUnpacking tree"),
        ("working", "node", "Error: in the old file\n✻ Thinking (esc to interrupt)\n│ > │"),
        ("waiting_approval", "apt", "Do you want to continue? [Y/n] "),
        ("waiting_approval", "ssh", "Continue connecting (yes/no/[fingerprint])? "),
        ("waiting_approval", "node", "│ Do you want to proceed? │\n│ ❯ 1. Yes │\n│ 2. No │\n╰──╯"),
        ("waiting_input", "sudo", "[sudo] password for ada: "),
        ("waiting_input", "python3", "ZeroDivisionError: division by zero\n>>> "),
        ("waiting_input", "bash", "a@b:~$ make\nerror: x\na@b:~$ ls\nnotes\na@b:~$ "),
        ("failed", "zsh", "host% pytest\nFAILED test_a\n1 failed, 3 passed\nhost% "),
        ("failed", "bash", "$ mkae\nbash: mkae: command not found\n$ "),
        ("failed", "node", "npm ERR! code 1"),
    ],
)
def test_a_panes_state_is_inferred_from_its_last_lines(state, command, screen):
    assert diagnose(command, screen.split("\n"), quiet=1, stall_after=300).state == state
