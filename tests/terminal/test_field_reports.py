"""Faults that users have reported of other tools' terminals."""

import os
import re
import shutil
from pathlib import Path

import psutil

from tests.support.processes import alive, wait_until

SECRET = "correct-horse-battery-7"
TOKEN = "ghp_" + "Zq81xK" * 6


def test_a_denied_part_keeps_the_whole_line_from_running(terminal):
    for joint in (" && ", "; ", " | ", "\n"):
        answer = terminal.allow(f"touch first{joint}touch forbidden")
        assert (answer.status, answer.exit_code, answer["state"]) == ("DENIED", 3, None)
        assert "touch forbidden" in answer["reason"]
        assert "touch first" not in answer["reason"]
    assert os.listdir(terminal.folder) == []


def test_reading_needs_no_pause(terminal):
    (source := terminal.folder / "src").mkdir()
    (source / "a.txt").write_text("old\n")
    assert terminal.allow("git init -q && git add .").status == "OBSERVED"
    (source / "a.txt").write_text("".join(f"needle {n}\n" for n in range(99)))
    diff = terminal.run("cd src && git diff")
    assert (diff.status, diff["state"]) == ("OBSERVED", "finished")
    assert "-old\n+needle 0\n" in diff["output"]
    found = terminal.run("grep -rh needle . 2>/dev/null | head -2")
    assert (found.status, found["output"]) == ("OBSERVED", "needle 0\nneedle 1")


def test_find_does_not_delete_and_the_users_rule_allows(in_shell):
    (scratch := in_shell.directory / "scratch").mkdir()
    held = in_shell("terminal run -- find . -delete")
    assert held.exit_code == 3
    assert re.search(r"find \. -delete.*\(rule \S+\)", held["reason"])
    assert scratch.exists()
    allowed = in_shell("terminal run -- rmdir scratch")
    assert allowed.status == "OBSERVED"
    assert not scratch.exists()
    assert "rmdir scratch" in allowed["allowedBy"]


def test_a_token_printed_in_two_pieces_is_nowhere(in_shell, begin):
    folder = in_shell.directory
    for name, value in (("secret", SECRET), ("token", TOKEN)):
        (folder / f"{name}1").write_text(value[:12])
        (folder / f"{name}2").write_text(f"{value[12:]}\n")
    terminal = begin(in_shell, env={"SKFIY_PASSWORD": SECRET})
    answers = []
    for name in ("secret", "token"):
        # It waits between the pieces, so an answer falls between them too.
        answers += [
            terminal.allow(f"seq 3000; cat {name}1; read -s -r _; cat {name}2"),
            terminal.cli("observe"),
            terminal.press("Enter"),
        ]
    answers += [
        terminal.allow("printf '%110s' ''; cat secret1 secret2; printf '%110s' ''; cat token[12]"),
        terminal.allow(r"cat secret1; printf '\e[31m'; cat secret2"),
        terminal.cli("observe --full"),
        terminal.cli("end"),
    ]
    assert {answer.status for answer in answers} == {"OBSERVED", "ok"}
    assert answers[2]["terminal"]["output"] == "[password]"
    assert answers[5]["terminal"]["output"] == "[token]"
    assert Path(answers[0]["outputFile"]).read_text().endswith("3000\n[password]\n")
    files = [path for path in terminal.cli.home.rglob("*") if path.is_file()]
    for text in (*(answer.stdout for answer in answers), *map(Path.read_text, files)):
        for piece in (SECRET[:10], SECRET[-8:], TOKEN[:10], TOKEN[-8:]):
            assert piece not in text


def test_a_slow_shell_that_drops_early_keys_runs_the_command_once(in_shell, shell):
    slow = in_shell.directory / shell
    slow.write_text(
        "#!/bin/sh\nstty -icanon min 0 time 5; cat >/dev/null; stty sane\n"
        f'exec {shutil.which(shell)} "$@"\n'
    )
    slow.chmod(0o700)
    words = ("terminal", "run", "--gate", "requested", "--expect", "text=counted", "--")
    answer = in_shell(*words, "echo counted >> runs", env={"SHELL": slow})
    assert (in_shell.directory / "runs").read_text() == "counted\n"
    # The word was on the screen, but only as the command's echo.
    assert (answer.status, answer["exitCode"], answer["output"]) == ("UNEXPECTED", 0, "")


def test_bare_cat_waits_and_stays_reachable(in_shell):
    answer = in_shell("terminal run -- cat")
    assert (answer["state"], answer["exitCode"], answer["leftOpen"]) == ("waiting", None, True)
    typed = in_shell("act", "type", "--text", "hi\n", "--expect", "text=hi", "--timeout", 30)
    assert typed.status == "OBSERVED"
    ended = in_shell("act press --key ctrl+d --timeout 30")["terminal"]
    assert (ended["state"], ended["exitCode"]) == ("finished", 0)
    # That run has finished, so the next command ends it.
    assert in_shell("terminal run -- true")["report"]
    assert in_shell("status")["openRuns"] == []


def test_a_prompt_for_a_name_is_answered(terminal):
    asked = terminal.allow("printf 'Name: '; read name; echo \"Hello $name\"; (exit 7)")
    assert (asked.status, asked["state"], asked["output"]) == ("OBSERVED", "waiting", "Name: ")
    answer = terminal.type("Ada\n", "--expect", "exit=7", "--expect", "text=Hello Ada")
    assert (answer.status, answer["terminal"]["output"]) == ("OBSERVED", "Name: Ada\nHello Ada")


def test_a_background_job_lets_the_command_finish_and_ends_with_the_run(in_shell):
    answer = in_shell("terminal", "run", "--gate", "requested", "--", "sleep 60 & echo $!")
    assert (answer["state"], answer["exitCode"], answer["jobs"]) == ("finished", 0, 1)
    job = psutil.Process(int(answer["output"].split()[-1]))
    assert alive([job])
    assert in_shell("end").status == "ok"
    wait_until(lambda: not alive([job]))


def test_a_long_command_is_running_and_later_gives_its_code(terminal):
    slow = "printf 'Loading: '; until [ -e go ]; do sleep 0.7; done; (exit 3)"
    answer = terminal.allow(slow, "--timeout", 0.6)
    assert (answer.status, answer["state"], answer["exitCode"]) == ("UNSETTLED", "running", None)
    assert terminal.run("ls", "--timeout", 0.1).status == "NOT_ENABLED"
    (terminal.folder / "go").touch()
    later = terminal.cli("check --expect exit --timeout 30")
    assert (later["terminal"]["exitCode"], later.findings) == (3, ["console"])
