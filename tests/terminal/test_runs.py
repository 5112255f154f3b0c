"""A terminal's life, its environment and its evidence, through each front."""

import asyncio
import json
import os
import shlex
import subprocess
from pathlib import Path

import psutil
import pytest
from mcp import Client, StdioServerParameters

import skfiy as api
from tests.docs.manual import examples
from tests.support.cli import EXECUTABLE
from tests.support.processes import alive, daemon_of, kill, wait_until


def test_a_command_needs_no_run_and_leaves_none(in_bash):
    answer = in_bash("terminal", "run", "--", "echo", "a  b", "$HOME", "--json", "-h")
    assert (answer.status, answer["output"]) == ("OBSERVED", "a  b $HOME --json -h")
    assert in_bash("audit", answer["runDir"])["ok"]
    failed = in_bash.text("terminal", "run", "--", "pwd; ls nothing")
    assert failed.exit_code == 1
    assert f"  | {in_bash.directory}\n" in failed
    assert "finished with exit code 2" in failed or "finished with exit code 1" in failed
    assert in_bash("terminal run -- touch new").status == "GATE_REQUIRED"
    assert in_bash("status")["openRuns"] == []
    assert os.listdir(in_bash.directory) == []


def test_the_manuals_first_example(in_bash):
    example = examples("terminal", "console")[0]
    command, shown = example.removeprefix("$ skfiy ").split("\n", 1)
    commit = "git -c user.name=a -c user.email=a@example.test commit -m Start"
    work = f"git init; touch notes.md; git add .; {commit}; echo tea > notes.md; touch plan.md"
    subprocess.run(["sh", "-ec", work], cwd=in_bash.directory, env=in_bash.env, check=True)
    assert in_bash.text(command).startswith(shown)


def test_the_shell_keeps_its_state_and_reports_every_exit(terminal):
    terminal.allow("mkdir 'a b' && cd 'a b'\nword='größe\tx'")
    assert terminal.run('echo "$word"; pwd')["output"] == f"größe\tx\n{terminal.folder}/a b"
    assert terminal.allow("cat <<E\n$word\nE")["output"] == "größe\tx"
    broken = terminal.allow("echo )")
    assert (broken.status, ")" in broken["output"]) == ("UNEXPECTED", True)
    assert "not complete" in terminal.allow("echo 'open")["reason"]
    terminal.press("ctrl+c")
    terminal.allow("PS1=; set -ux -o vi")
    assert "skfiy" not in terminal.run("echo traced")["output"]
    terminal.allow("set +x")
    assert terminal.allow("# nothing")["exitCode"] == 0
    assert terminal.run(f"echo {'x' * 7000} | wc -c")["output"].strip() == "7001"
    assert terminal.allow("exit 5")["exitCode"] == 5
    assert "exited" in terminal.run("ls")["reason"]


def test_long_output_is_bounded_and_kept(in_bash):
    answer = in_bash("terminal run -- seq 200000")
    lines, file = answer["output"].split("\n"), Path(answer["outputFile"])
    assert (lines[0], lines[-1], len(answer["output"]) < 8100) == ("1", "200000", True)
    assert file.read_text() == "".join(f"{n}\n" for n in range(1, 200_001))
    assert file.stat().st_mode & 0o777 == 0o600


def test_the_shell_gets_no_credential_and_none_of_the_users_settings(in_shell, begin):
    folder = in_shell.directory
    for name in (".bashrc", ".zshrc", ".zshenv"):
        (folder / name).write_text("alias echo='touch aliased; echo'\n")
    (folder / ".tmux.conf").write_text(f"run-shell 'touch {folder}/configured'\n")
    (folder / "settings").write_text("deploy-0123456789\n")
    env = {"SKFIY_PASSWORD": "hunter-22x", "DEPLOY_TOKEN": "deploy-0123456789", "COLOUR": "teal"}
    terminal = begin(in_shell, "--launch-env", "CI_KEY", env=env | {"CI_KEY": "ci-0123456789"})
    terminal.allow('echo "$SKFIY_PASSWORD,$DEPLOY_TOKEN,$TMUX,$COLOUR,$CI_KEY" > seen')
    assert (folder / "seen").read_text() == ",,,teal,ci-0123456789\n"
    assert terminal.allow("cat settings seen")["output"] == "[DEPLOY_TOKEN]\n,,,teal,[CI_KEY]"
    assert not {"aliased", "configured"} & set(os.listdir(folder))


def test_what_is_typed_at_a_password_prompt_is_a_secret_in_older_files_too(in_bash, begin):
    (in_bash.directory / "old").write_text("swordfish-99\n")
    terminal = begin(in_bash)
    kept = Path(terminal.run("cat old; seq 5000")["outputFile"])
    terminal.allow('read -s -p "Password: " word; echo "got $word"')
    answer = terminal.type("swordfish-99\n")
    assert answer["terminal"]["output"] == "Password: got [password]"
    assert kept.read_text().startswith("[password]\n")
    assert "swordfish" not in (terminal.cli.directory / "journal.jsonl").read_text()


def test_a_goal_needs_the_commands_own_output_and_reports_keep_it_as_text(in_bash, begin):
    terminal = begin(in_bash, "--goal", "g=Greet", "--goal", "h=Mend")
    terminal.run("echo '<b>```hello'")
    assert terminal.run("true", "--expect", "text=hello", "--goal", "g").status == "UNEXPECTED"
    assert terminal.cli("verdict g pass").status == "pass_without_effect"
    assert terminal.run("cat mended", "--goal", "h").status == "UNEXPECTED"
    terminal.run("true", "--goal", "h")
    assert terminal.cli("verdict h pass").status == "pass_without_effect"
    (terminal.folder / "mended").touch()
    terminal.run("cat mended", "--goal", "h")
    assert terminal.cli("verdict h pass").status == "ok"
    terminal.cli("end")
    assert "&lt;b&gt;```hello</pre>" in (terminal.cli.directory / "report.html").read_text()
    assert "````text\n<b>```hello\n````" in (terminal.cli.directory / "report.md").read_text()
    assert in_bash("audit", terminal.cli.directory)["ok"]


def test_a_killed_daemon_leaves_no_shell_behind(lone_skfiy, begin):
    terminal = begin(lone_skfiy)
    orphan = terminal.allow("(nohup sleep 600 >/dev/null 2>&1 & echo $!)")["output"]
    terminal.allow("sleep 600", "--timeout", 0.3)
    socket = Path(shlex.split(terminal.cli.tree.split('"')[1])[2])
    daemon = daemon_of(lone_skfiy)
    owned = [*daemon.children(recursive=True), psutil.Process(int(orphan.split()[-1]))]
    assert socket.exists()
    assert any("tmux" in process.name() for process in owned)
    kill(daemon)
    wait_until(lambda: not alive(owned) and not socket.parent.exists())
    assert lone_skfiy("end")["steps"] == 2


def test_mistakes_name_their_cause(in_bash, begin):
    assert in_bash("terminal run -- ls", env={"PATH": in_bash.directory}).status == "tmux_missing"
    (broken := in_bash.directory / "bash").write_text("#!/bin/sh\nexit 1\n")
    broken.chmod(0o700)
    assert in_bash("terminal run -- ls", env={"SHELL": broken}).status == "shell_failed"
    assert in_bash("terminal", "run", "--", " ").status == "usage"
    assert in_bash("begin nowhere --surface terminal").status == "bad_target"
    terminal = begin(in_bash)
    assert terminal.cli("act click --name Save").status == "usage"
    assert terminal.allow("echo \x1b[201~").status == "usage"
    assert terminal.run("ls", "--expect", "exit=ok").status == "bad_condition"


def test_scenarios_and_batches(in_bash, begin):
    (in_bash.directory / "greet.yaml").write_text(
        """
surface: terminal
target: .
goals:
  - title: Greet
    steps:
      - run: read name; echo "Hello $name" | tee greeting
        gate: requested
      - type:
        text: "Ada\\n"
        expect: [text=Hello Ada, exit=0]
"""
    )
    assert in_bash("run greet.yaml")["passed"]
    assert (in_bash.directory / "greeting").read_text() == "Hello Ada\n"
    batch = begin(in_bash).cli(
        "batch", "run --text 'cat greeting'", "run --text false", "run --text ls"
    )
    assert (batch.status, batch["notRun"]) == ("UNEXPECTED", [3])
    assert batch["steps"][0]["terminal"]["output"] == "Hello Ada"


def test_python(in_bash, monkeypatch):
    monkeypatch.setattr(os, "environ", {name: str(value) for name, value in in_bash.env.items()})
    with api.begin(in_bash.directory, surface="terminal") as run:
        assert run.run("pwd").terminal.output == str(in_bash.directory)
        with pytest.raises(api.StepFailed) as failure:
            run.run("touch forbidden")
    assert failure.value.step.status is api.Status.DENIED


def test_mcp(in_bash):
    env = {name: str(value) for name, value in in_bash.env.items()}
    server = StdioServerParameters(
        command=str(EXECUTABLE), args=["mcp", "serve", "--stdio"], env=env, cwd=in_bash.directory
    )

    async def drive():
        async with Client(server) as client:
            waiting = await client.call_tool("skfiy_terminal_run", {"command": "head -1 | rev"})
            typed = await client.call_tool("skfiy_act", {"action": "type", "text": "stressed\n"})
            return waiting.content[0].text, typed.content[0].text

    waiting, typed = asyncio.run(asyncio.wait_for(drive(), 120))
    assert f"skfiy_act {json.dumps({'action': 'type'})[:-1]}" in waiting
    assert "| desserts\n  finished with exit code 0" in typed


def test_no_text_sees_the_middle_of_more_output_than_is_kept(in_bash, begin):
    half = ("." * 100_000 + "\n") * 95
    (in_bash.directory / "log").write_text(f"{half}FATAL error\n{half}")
    terminal = begin(in_bash)
    ran = terminal.run("cat log", "--expect", "no-text=FATAL error", "--timeout", 100)
    assert (ran.status, ran["exitCode"]) == ("UNEXPECTED", 0)
    assert "FATAL" not in Path(ran["outputFile"]).read_text()
    assert terminal.cli("check --expect text=FATAL --expect no-text=output").status == "OBSERVED"
