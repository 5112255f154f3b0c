import asyncio
import json
import os
import shutil
import socket

import psutil
import pytest

from skfiy.core.runs import RunManager
from skfiy.daemon import server
from skfiy.host import client
from skfiy.host.connection import DaemonConnection
from skfiy.host.home import Home
from tests.support.processes import alive, daemon_of, kill, wait_until


def race(skfiy):
    commands = [skfiy.start("daemon status --json") for _ in range(8)]
    return {json.loads(command.communicate()[0])["pid"] for command in commands}


def test_racing_commands_get_one_daemon_also_after_a_kill(lone_skfiy):
    [first] = race(lone_skfiy)
    kill(psutil.Process(first))
    [second] = race(lone_skfiy)
    assert first != second


def test_stop_returns_once_the_socket_is_removed(lone_skfiy):
    daemon = daemon_of(lone_skfiy)
    assert lone_skfiy("daemon stop")["stopped"] is True
    assert not Home(lone_skfiy.home).socket.exists()
    wait_until(lambda: not alive([daemon]))
    assert daemon_of(lone_skfiy) != daemon


def test_the_daemon_inherits_nothing_from_the_command_that_starts_it(lone_skfiy):
    pid = lone_skfiy("daemon status", env={"SKFIY_PASSWORD": "hunter22", "X": "hunter22"})["pid"]
    daemon = psutil.Process(pid)
    assert "hunter22" not in daemon.environ().values()
    assert daemon.cwd() == "/"
    assert os.getsid(pid) != os.getsid(0)


def test_a_daemon_whose_home_is_removed_exits(lone_skfiy):
    daemon = daemon_of(lone_skfiy)
    shutil.rmtree(lone_skfiy.home)
    successor = daemon_of(lone_skfiy)
    wait_until(lambda: not alive([daemon]))
    assert daemon_of(lone_skfiy) == successor


def test_only_a_newer_version_replaces_the_daemon(lone_skfiy, monkeypatch):
    def welcomed_as(version):
        monkeypatch.setattr(client, "__version__", version)
        line = client.dial(str(lone_skfiy.home), client.own_context())
        if line:
            line.socket.close()
        return bool(line)

    daemon = daemon_of(lone_skfiy)
    assert welcomed_as("0.0.1")
    (lone_skfiy.directory / "a.html").write_text("<h1>A</h1>")
    with lone_skfiy.begin("a.html"):
        assert welcomed_as("99.0.0")
    assert not welcomed_as("99.0.0")
    wait_until(lambda: not alive([daemon]))


def test_a_daemon_that_cannot_start_says_where_to_look(lone_skfiy, tmp_path):
    (tmp_path / "psutil.py").write_text("raise ImportError('a broken install')")
    answer = lone_skfiy("daemon status", env={"PYTHONPATH": tmp_path})
    assert (answer.status, answer.exit_code) == ("daemon_failed", 4)
    assert str(Home(lone_skfiy.home).log) in answer
    assert "a broken install" in Home(lone_skfiy.home).log.read_text()


@pytest.fixture
def serve_here(lone_skfiy):
    """Runs a daemon in this process, where its constants can be changed."""

    async def serve():
        home = Home(lone_skfiy.home).prepare()
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(home.socket))
            listener.listen()
            await asyncio.wait_for(server.Daemon(home).serve(listener), 30)

    return serve


def test_an_idle_daemon_exits(lone_skfiy, serve_here, monkeypatch):
    monkeypatch.setattr(server, "IDLE_SECONDS", 0.05)
    monkeypatch.setattr(server, "TICK_SECONDS", 0.01)
    asyncio.run(serve_here())
    assert not Home(lone_skfiy.home).socket.exists()


def test_a_bug_gives_an_error_and_a_redacted_bounded_log(lone_skfiy, serve_here, monkeypatch):
    def bug(*_):
        raise ValueError(env["SKFIY_PASSWORD"])

    async def main():
        serving = asyncio.create_task(serve_here())
        answer = await asyncio.to_thread(lone_skfiy, "stop", env=env)
        monkeypatch.setattr(server, "IDLE_SECONDS", 0)
        await serving
        return answer

    env = {"SKFIY_PASSWORD": "hunter22"}
    monkeypatch.setattr(RunManager, "stop", bug)
    monkeypatch.setattr(server, "TICK_SECONDS", 0.01)
    path = Home(lone_skfiy.home).prepare().log
    path.write_text("old\n" * server.MAX_LOG_BYTES)
    answer = asyncio.run(main())
    assert (answer.status, answer.exit_code, answer.stderr) == ("internal_error", 4, "")
    assert "ValueError: [password]" in path.read_text()
    assert path.stat().st_size < server.MAX_LOG_BYTES


def test_operations_can_be_called_by_name(skfiy, monkeypatch):
    async def main():
        link = DaemonConnection("test")
        try:
            return await asyncio.gather(
                link.call("daemon status", {}),
                link.call("act", {"action": "click", "nmae": "Save"}),
                link.call("approve", {"id": "a1"}),
            )
        finally:
            await link.close()

    monkeypatch.setenv("SKFIY_HOME", str(skfiy.home))
    status, misspelt, approve = asyncio.run(main())
    assert json.loads(status.json)["pid"] == daemon_of(skfiy).pid
    assert (misspelt.exit_code, "nmae" in misspelt.text) == (2, True)
    assert (approve.exit_code, "no operation" in approve.text) == (2, True)
