"""The shell classifier. No command of this file is run."""

import random
import shlex
import tomllib
from pathlib import Path

import pytest

from skfiy.host.home import Home
from skfiy.model.caller import Caller
from skfiy.policy.decisions import DECISIONS, RISKS
from skfiy.policy.rules import Policy
from skfiy.policy.shell.syntax import MAX_DEPTH, MAX_LENGTH

CASES = tomllib.loads(Path(__file__).with_name("commands.toml").read_text())
PROJECT = Path("/home/ada/project")
POLICY = Policy(Home(Path("/home/ada/.local/share/skfiy")), Caller(PROJECT, {"HOME": "/home/ada"}))
CONNECTORS = ("; ", " && ", " || ", " | ", " & ", "\n")
WRAPPINGS = (
    "( {}\n)",
    "{{ {}\n}} 2>&1",
    'echo "$( {}\n)"',
    "cat <( {}\n)",
    "x=$( {}\n)",
    "if true; then {}\nfi",
    "for i in 1; do {}\ndone",
    "case a in a) {}\n;; esac",
    "bash -c {quoted}",
    "env LANG=C timeout 5 nice sh -c {quoted}",
    "xargs zsh -c {quoted}",
    "find . -exec bash -c {quoted} ';'",
    "eval {quoted}",
)


def check(line, directory=PROJECT):
    return POLICY.command(line, directory)


@pytest.mark.parametrize(("wanted", "kind"), [(w, kind) for w in CASES for kind in CASES[w]])
def test_default_decisions(wanted, kind):
    found = {line: check(line) for line in CASES[wanted][kind]}
    wrong = {
        line: decided.reason()
        for line, decided in found.items()
        if ("fixed" if decided.is_fixed else decided.decision) != wanted
    }
    assert not wrong


@pytest.mark.parametrize("joint", CONNECTORS)
def test_the_answer_names_the_riskiest_part_and_its_rule(joint):
    decided = check(joint.join(["ls -l", "touch a", "rm -rf build", "pwd"]))
    assert (decided.risk, decided.part, decided.rule) == ("high", "rm -rf build", "destructive")


def test_wrapping_or_joining_never_lowers_the_risk():
    chance = random.Random(5)
    lines = [line for kinds in CASES.values() for group in kinds.values() for line in group]
    # What follows an open quote or heredoc is text, and a `cd` changes what a path means.
    neighbours = [
        line
        for line in chance.sample(lines, 200)
        if line.strip()
        and not any(mark in line for mark in ("#", "<<", "cd", "\r", "&", "!"))
        and check(f"{line}\nskfiy approve a1").part == "skfiy approve a1"
        and check(line).rule != "not-understood"
    ]
    for line in lines:
        bigger, least = line, check(line)
        for _ in range(chance.randint(1, 3)):
            if chance.random() < 0.5:
                bigger = chance.choice(WRAPPINGS).format(bigger, quoted=shlex.quote(bigger))
            elif chance.random() < 0.5:
                bigger = chance.choice(neighbours) + chance.choice(CONNECTORS) + bigger
            else:
                bigger += "\ntrue" + chance.choice(CONNECTORS) + chance.choice(neighbours)
            if least.is_incomplete or least.why == "lacks a command" or not line.strip():
                break  # The addition may complete it.
            if least.rule == "not-understood" and line.count(")") > line.count("("):
                break  # Its stray bracket closes the wrapper, which makes the rest text.
            decided = check(bigger)
            assert RISKS.index(decided.risk) >= RISKS.index(least.risk), bigger
            assert DECISIONS.index(decided.decision) >= DECISIONS.index(least.decision), bigger
            assert decided.is_fixed >= least.is_fixed, bigger
            least = decided


def test_a_line_is_judged_up_to_the_size_limit_and_denied_past_it():
    line = "ls -l src && " * ((MAX_LENGTH - 10) // 13)
    assert check(f"{line}pwd".ljust(MAX_LENGTH)).decision == "allow"
    assert check(f"{line}rm -r a".ljust(MAX_LENGTH)).rule == "destructive"
    too_long = check("ls".ljust(MAX_LENGTH + 1))
    assert (too_long.decision, too_long.rule) == ("deny", "too-long")


@pytest.mark.parametrize("start", ["docker rm -", "docker compose down -", "gsutil rsync a -"])
def test_a_flag_as_long_as_a_line_is_judged(start):
    assert check(f"{start}{'vd' * 9000}").rule == "destructive"
    assert check(f"{start}{'vd' * 9000}%").decision == "ask"


@pytest.mark.parametrize(
    ("opener", "closer"), [("echo $(", ")"), ("( ", " )"), ("nice ", ""), ("echo ${a:-$(", ")}")]
)
def test_nesting_is_judged_up_to_its_limit_and_denied_past_it(opener, closer):
    def nested(depth):
        return check(f"{opener * depth}ls{closer * depth}")

    assert nested(MAX_DEPTH // 2 - 1).decision == "allow"
    for depth in (MAX_DEPTH, 1000):
        assert (nested(depth).decision, nested(depth).rule) == ("deny", "too-complex")


def test_a_link_is_followed_to_a_key_and_to_the_policy(tmp_path):
    (tmp_path / ".ssh").mkdir()
    (tmp_path / ".ssh/work").touch()
    (tmp_path / "notes").symlink_to(".ssh/work")
    (tmp_path / "state").mkdir()
    (tmp_path / "out").symlink_to("state")
    policy = Policy(Home(tmp_path / "state"), Caller(tmp_path, {"HOME": "/home/ada"}))
    assert policy.command("cat notes", tmp_path).rule == "secret"
    assert policy.command("echo a > out/policy.toml", tmp_path).rule == "own-state"
    assert policy.command("touch a", tmp_path / "out").rule == "own-state"
    default = shlex.quote(str(Home.of({"HOME": "/home/ada"}).root))
    assert policy.command(f"touch {default}/policy.toml", tmp_path).rule == "own-state"
    assert policy.command("touch a", tmp_path).rule == "change"
