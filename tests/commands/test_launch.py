import asyncio
import contextlib
import socket
import stat
import sys

import psutil
import pytest

from skfiy.core import launch
from skfiy.core.runs import RunManager
from skfiy.host.home import Home
from skfiy.model.caller import Caller
from skfiy.model.commands import Begin
from skfiy.model.errors import Fault
from tests.support.cli import clean_environment
from tests.support.processes import alive, daemon_of, kill, wait_until
from tests.support.site import free_port

ACCOUNT = {"SKFIY_USERNAME": "tester", "SKFIY_PASSWORD": "hunter22"}


def serving(folder, before=""):
    """The words of a begin that launches a real server, which writes its pid to a file."""
    port = free_port()
    (folder / "index.html").write_text("<h1>Launched</h1>")
    server = f"{sys.executable} -m http.server -b 127.0.0.1 {port}"
    return [f"localhost:{port}", "--launch", f"{before}\n{server} & echo $! >pid; wait $!"]


def server_in(folder):
    return psutil.Process(int((folder / "pid").read_text()))


def test_the_server_lives_as_long_as_the_run_and_gets_no_secret(skfiy, tmp_path):
    (tmp_path / "config").write_text("password hunter22\n")
    env = ACCOUNT | {
        "API_TOKEN": "t0k3n-value",
        "GH_TOKEN": "g",
        "COPY": "hunter22",
        "COLOUR": "red",
    }
    words = serving(tmp_path, "env >env; cat config; echo token $API_TOKEN")
    begun = skfiy("begin", *words, "--launch-env", "API_TOKEN", env=env, umask=0o027)
    assert "Launched" in begun.tree
    server = server_in(tmp_path)
    names = {line.partition("=")[0] for line in (tmp_path / "env").read_text().splitlines()}
    assert names & set(env) == {"API_TOKEN", "COLOUR"}
    assert "BROWSER=true" in (tmp_path / "env").read_text().splitlines()
    assert stat.S_IMODE((tmp_path / "env").stat().st_mode) == 0o640
    assert skfiy("end").status == "ok"
    assert not alive([server])
    log = (skfiy.home / "runs" / begun["runId"] / "launch.log").read_text()
    assert "password [password]\ntoken [API_TOKEN]" in log


@pytest.mark.parametrize("name", ["SKFIY_PASSWORD", "APP_USERNAME", "DATABASE_URL", "UNSET", "A=b"])
def test_a_credential_is_never_passed_back(skfiy, tmp_path, name):
    env = ACCOUNT | {"APP_USERNAME": "ada", "DATABASE_URL": "postgres://u:hunter22@db"}
    words = [*serving(tmp_path), "--credentials-env", "APP", "--launch-env", name]
    assert skfiy("begin", *words, env=env).status == "bad_launch_env"
    assert not (tmp_path / "pid").exists()


def test_a_taken_port_is_refused(skfiy, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as other:
        answer = skfiy(f"begin localhost:{other.getsockname()[1]} --launch 'touch ran'")
    assert answer.status == "port_in_use"
    assert not (tmp_path / "ran").exists()


def test_a_server_that_dies_at_once_is_quoted_without_secrets(skfiy, tmp_path):
    (tmp_path / "config").write_text("cannot sign in with hunter22\n")
    answer = skfiy(f"begin localhost:{free_port()} --launch 'cat config; exit 3'", env=ACCOUNT)
    assert (answer.status, answer.exit_code) == ("launch_failed", 4)
    assert "code 3" in answer
    assert "cannot sign in with [password]" in answer


def test_a_server_that_dies_later_is_a_finding(skfiy, tmp_path):
    with skfiy.begin(*serving(tmp_path)) as run:
        kill(server_in(tmp_path))
        wait_until(lambda: "during the run" in (run.directory / "journal.jsonl").read_text())
        assert "The launched command exited" in run("end")


def test_a_killed_daemon_takes_the_server_along(lone_skfiy, tmp_path):
    lone_skfiy.begin(*serving(tmp_path))
    server = server_in(tmp_path)
    kill(daemon_of(lone_skfiy))
    wait_until(lambda: not alive([server]))


def test_the_wait_for_the_port_has_a_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(launch, "OPEN_SECONDS", 0.2)
    begin = Begin(target=f"localhost:{free_port()}", launch="echo $$ >pid; exec sleep 300")
    with pytest.raises(Fault, match="did not open port"):
        asyncio.run(
            RunManager(Home(tmp_path / "home")).begin(begin, Caller(tmp_path, clean_environment()))
        )
    with contextlib.suppress(psutil.NoSuchProcess):
        assert not alive([server_in(tmp_path)])
