import asyncio
import os
import subprocess
import sys

import psutil
import pytest

from skfiy.host.environment import without_secrets
from skfiy.host.processes import (
    Cleanup,
    ManagedProgram,
    ProcessIdentity,
    ProcessRecord,
    adopt_orphans,
)
from tests.support.processes import alive, kill, wait_until

# One child ignores SIGTERM, and one leaves the process group.
FAMILY = f"""
(trap '' TERM; exec sleep 300) & echo $! >stubborn
{sys.executable} -c '
import os, time
os.setsid()
print(os.getpid(), flush=True)
time.sleep(300)' >runaway &
wait
"""
OWNER = """
import asyncio, os, sys
from pathlib import Path
from skfiy.host.processes import Cleanup
from skfiy.host.processes import ManagedProgram

async def main():
    here = Path.cwd()
    program = ManagedProgram("it", ["sh", "-c", sys.argv[1]], env=os.environ, directory=here,
                             cleanup=Cleanup(here), grace=0.1, folder=here / "scratch")
    input()
    program.track()
    print("tracked", flush=True)
    input()

asyncio.run(main())
"""


def child(folder, name):
    path = folder / name
    return psutil.Process(int(wait_until(lambda: path.exists() and path.read_text())))


def start(script, folder, cleanup):
    argv = ["sh", "-c", script]
    return ManagedProgram("it", argv, env=os.environ, directory=folder, cleanup=cleanup, grace=0.1)


def test_clean_up_goes_newest_first_and_retries_only_what_failed(tmp_path):
    done, cleanup = [], Cleanup(tmp_path)

    def step(name):
        async def undo():
            done.append(name)
            if done == ["c", "b"]:
                raise OSError("busy")

        return undo

    for name in "abc":
        cleanup.add(name, step(name))
    assert asyncio.run(cleanup.run()) == ["b: busy"]
    assert asyncio.run(cleanup.run()) == []
    assert done == ["c", "b", "a", "b"]


def test_a_program_gives_its_exit_code_and_the_whole_lines_of_its_tail(tmp_path):
    async def main():
        cleanup = Cleanup(tmp_path)
        program = start(
            "yes abcdefghijkl | head -n 100000; echo last >&2; exit 7", tmp_path, cleanup
        )
        return await program.exited, program.output(), await cleanup.run()

    code, output, left = asyncio.run(main())
    assert (code, left) == (7, [])
    assert set(output.splitlines()) == {"abcdefghijkl", "last"}
    assert len(output) < 300_000


def test_clean_up_ends_the_whole_process_tree(tmp_path):
    async def main():
        cleanup = Cleanup(tmp_path)
        start(FAMILY, tmp_path, cleanup)
        family = [child(tmp_path, name) for name in ("stubborn", "runaway")]
        assert await cleanup.run() == []
        return family

    assert alive(asyncio.run(main())) == []
    assert list(tmp_path.glob("*.owned")) == []


@pytest.mark.parametrize("keeper_survives", [True, False])
def test_the_keeper_or_else_the_record_clears_up_after_a_killed_owner(tmp_path, keeper_survives):
    (tmp_path / "scratch").mkdir()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", OWNER, FAMILY], cwd=tmp_path, **pipes) as owner:
        family = [child(tmp_path, name) for name in ("stubborn", "runaway")]
        [keeper] = psutil.Process(owner.pid).children()
        print(file=owner.stdin, flush=True)
        assert owner.stdout.readline() == "tracked\n"
        if not keeper_survives:
            kill(keeper)
        owner.kill()
    wait_until(lambda: not alive([keeper]))
    if not keeper_survives:
        assert alive(family) == family
        adopt_orphans(cleanup := Cleanup(tmp_path))
        assert asyncio.run(cleanup.run()) == []
    assert alive(family) == []
    assert not (tmp_path / "scratch").exists()


def test_a_pid_that_has_passed_to_another_process_is_spared():
    with subprocess.Popen(["sleep", "300"], start_new_session=True) as other:
        process = psutil.Process(other.pid)
        earlier = ProcessIdentity(other.pid, process.create_time() - 60)
        asyncio.run(ProcessRecord(what="it", keeper=earlier, descendants=[earlier]).release(0.1))
        spared = alive([process])
        kill(process)
    assert spared


@pytest.mark.parametrize(
    "name",
    [
        "GITHUB_TOKEN",
        "AWS_SECRET_ACCESS_KEY",
        "AWS_ACCESS_KEY_ID",
        "PGPASSWORD",
        "MYSQL_PWD",
        "DB_PASS",
        "npm_config__authToken",
        "SSH_AUTH_SOCK",
        "SENTRY_DSN",
        "SKFIY_USERNAME",
        "APP_CODE",
    ],
)
def test_sensitive_names_are_stripped(name):
    assert without_secrets({name: "x"}, "APP") == {}


def test_ordinary_variables_stay_but_a_url_with_a_password_goes():
    names = "PATH PWD OLDPWD XAUTHORITY GIT_AUTHOR_NAME DBUS_SESSION_BUS_ADDRESS KEYMAP APPDATA"
    plain = dict.fromkeys(names.split(), "x") | {"API_URL": "http://localhost:3000/a@b"}
    assert without_secrets(plain | {"DATABASE_URL": "postgres://u:p@db/x"}, "APP") == plain
