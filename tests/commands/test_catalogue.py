import subprocess

import pytest

from skfiy.__main__ import LOCAL_COMMANDS
from skfiy.fronts.cli import catalogue
from skfiy.fronts.operations import OPERATIONS
from skfiy.model.actions import ACTIONS


def test_commands_lists_every_command_and_each_has_help(lone_skfiy):
    listed = {each["name"]: each for each in lone_skfiy("commands")["commands"]}
    assert listed.keys() > OPERATIONS.keys()
    assert (listed["act"]["tool"], listed["doctor"]["readOnly"]) == ("skfiy_act", True)
    for name in listed.keys() - OPERATIONS.keys():
        usage = lone_skfiy.text(f"{name} --help")
        assert usage.startswith(f"usage: skfiy {name}")
        flags = [each["name"] for each in listed[name]["arguments"]]
        assert [flag for flag in flags if flag not in usage] == []
    assert not lone_skfiy.home.exists()


def test_the_help_of_act_lists_each_action_with_its_operands(lone_skfiy):
    text = " ".join(lone_skfiy.text("act --help").split())
    assert [name for name, spec in ACTIONS.items() if spec.summary not in text] == []
    assert "press --key [TARGET] Press a key" in text
    assert "TARGET is --ref or --name or --at or --test-id or --selector." in text


def test_the_thin_client_keeps_every_local_command_from_the_daemon():
    local = [
        *catalogue.LOCAL_COMMANDS,
        *(name for name, operation in OPERATIONS.items() if operation.is_local),
    ]
    assert set(LOCAL_COMMANDS) == {name.split()[0] for name in local}


@pytest.mark.parametrize(("group", "member"), [("runs", "prune"), ("chrome policy", "reset")])
def test_the_help_of_a_group_lists_its_own_commands(lone_skfiy, group, member):
    text = lone_skfiy.text(f"{group} --help")
    assert (f"{group} {member}" in text, "begin" in text) == (True, False)


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_completion(skfiy, shell):
    cases = {
        "d": "daemon dashboard demo doctor",
        "chrome policy ''": "reset set show",
        "--json act do": "double-click",
        "act click --to-r": "--to-ref --to-row",
        "begin x --owner ''": "third-party yours",
        "dashboard s": "stop",
    }
    attempt = "COMP_WORDS=(skfiy {}); COMP_CWORD={}; _skfiy; echo ${{COMPREPLY[@]}}"
    tries = (attempt.format(typed, len(typed.split())) for typed in cases)
    # bashcompinit calls a function with these options.
    as_called = "setopt ksh_arrays sh_word_split" * (shell == "zsh")
    script = "\n".join([skfiy.text("completion", shell), as_called, *tries])
    env = {"PATH": skfiy.env["PATH"], "HOME": str(skfiy.directory)}
    lines = subprocess.check_output([shell, "-c", script], env=env, text=True).splitlines()
    for typed, line in zip(cases, lines, strict=True):
        # zsh leaves it to its own completion to drop what does not fit.
        begun = typed.split()[-1].strip("'")
        assert sorted(w for w in line.split() if w.startswith(begun)) == cases[typed].split()
