"""Compares the parser with real shells, using random syntax and a program that leaves a mark.

python -m tests.policy.test_real_shells 200000     # a longer search, with a new seed
"""

import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from skfiy.host.home import Home
from skfiy.model.caller import Caller
from skfiy.policy.rules import Policy

# With -i they read as at a prompt: history is expanded, and zsh has no comments.
SHELLS = {"bash": ["--norc", "--noediting", "-i"], "zsh": ["-f", "+Z", "-i"]}
PAIRS = (
    *("'{}'", '"{}"', "`{}`", "\\`{}\\`", "$({})", "$'{}'", "${{a:-{}}}", "${{a#{}}}", "({})"),
    *("{{ {}; }}", "<({})", "[[ {} ]]", "[ {} ]", "$(({}))", "echo {}", "#{}\n", "{{{},a}}"),
    *("<<E\n{}\nE\n", "<<'E'\n{}\nE\n", "<<-E {}\n\tE\n", "case a in a) {};; esac"),
)
FRAGMENTS = (
    *("mark", " mark ", ";mark;", "\nmark\n", "$(mark)", "`mark`", " >f ", "echo ", "a", "E"),
    *" \n\\\\''\"\"`$#!;&|(){}<=*",
    *("\\\n", " 2>&1", ">/dev/null ", "$a", "a="),
)


def soup(chance, depth=3):
    return "".join(
        chance.choice(PAIRS).format(soup(chance, depth - 1))
        if depth and chance.random() < 0.4
        else chance.choice(FRAGMENTS)
        for _ in range(chance.randint(1, 3))
    )


def allowed_lines(seed, tries, folder):
    chance, policy = random.Random(seed), Policy(Home(folder / "home"), Caller(folder, {}))
    for _ in range(tries):
        line = chance.choice(("echo ", "echo ", "")) + soup(chance)
        if ("mark" in line or ">f" in line) and policy.command(line, folder).decision == "allow":
            yield line


def leaves_a_trace(shell, line, folder):
    with tempfile.TemporaryDirectory(dir=folder) as place:
        subprocess.run(
            [shutil.which(shell), *SHELLS[shell]],
            input=f"mark() {{ : >marked; }}; unset HISTFILE\n{line}\nwait\n".encode(),
            cwd=place,
            env={"PATH": "/nonexistent", "HOME": place},
            capture_output=True,
            start_new_session=True,
            timeout=60,
        )
        return any(Path(place).iterdir())


@pytest.mark.parametrize("shell", SHELLS)
def test_an_allowed_line_runs_and_writes_nothing_else(shell, tmp_path):
    assert leaves_a_trace(shell, 'echo "`mark`"', tmp_path)
    lines = list(allowed_lines(seed=1, tries=1500, folder=tmp_path))
    assert len(lines) > 30
    assert [line for line in lines if leaves_a_trace(shell, line, tmp_path)] == []


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        lines = set(allowed_lines(None, int(sys.argv[1]), Path(scratch)))
        wrong = [(s, line) for line in lines for s in SHELLS if leaves_a_trace(s, line, scratch)]
    print(*wrong, f"{len(lines)} allowed lines were run; {len(wrong)} left a trace", sep="\n")
    sys.exit(bool(wrong))
