"""A person who runs a command at a terminal, and answers its question."""

import os
import select
import shlex
import subprocess

from tests.support.cli import EXECUTABLE


def as_a_person(skfiy, command, reply, typed_ahead=b""):
    """Run a command in a terminal and reply to its prompt. Return the exit code and the prompt."""
    person, terminal = os.openpty()
    os.write(person, typed_ahead)
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    words = [EXECUTABLE, *shlex.split(command)]
    with subprocess.Popen(words, env=skfiy.env, cwd=skfiy.directory, **streams) as process:
        seen = b""
        while b"[y/N]" not in seen and b"error" not in seen:
            assert select.select([person], [], [], 60)[0], seen
            seen += os.read(person, 4096)
        os.write(person, reply)
    os.close(person)
    os.close(terminal)
    return process.returncode, seen.decode()
