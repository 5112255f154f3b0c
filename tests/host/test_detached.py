"""A process that leaves its session and its parent at once still ends with its run."""

import os
import shlex
import subprocess
import sys

import psutil
import pytest

from tests.support.processes import alive, daemon_of, kill, wait_until
from tests.support.site import free_port

DETACH = """import subprocess
child = subprocess.Popen(["sleep", "300"], start_new_session=True, stdout=subprocess.DEVNULL)
open("pid", "w").write(str(child.pid))"""

# As an editor or a terminal that is already open makes a new window for its command line.
OPEN_APP = """import json, subprocess
with subprocess.Popen(["cat"], env=json.load(open("request"))) as window:
    print(window.pid, flush=True)"""


@pytest.fixture
def detach(tmp_path):
    (tmp_path / "detach.py").write_text(DETACH)
    with subprocess.Popen(["sleep", "300"], start_new_session=True) as bystander:
        yield shlex.join([sys.executable, "detach.py"])
        was_spared = bystander.poll() is None
        bystander.kill()
    assert was_spared


def detached(folder):
    [process] = alive([psutil.Process(int((folder / "pid").read_text()))])
    return process


def test_a_detached_child_of_a_launched_server_is_ended(skfiy, tmp_path, detach):
    port = free_port()
    serve = shlex.join([sys.executable, "-m", "http.server", "--bind", "127.0.0.1", str(port)])
    with skfiy.begin(f"127.0.0.1:{port}", "--launch", f"{detach}; {serve}"):
        process = detached(tmp_path)
    assert not alive([process])


def test_a_detached_child_of_a_terminal_ends_with_a_killed_daemon(lone_skfiy, tmp_path, detach):
    run = lone_skfiy.begin("--surface", "terminal")
    assert run("terminal", "run", "--gate", "requested", "--", detach).status == "OBSERVED"
    process = detached(tmp_path)
    kill(daemon_of(lone_skfiy))
    wait_until(lambda: not alive([process]))


def test_what_an_open_app_starts_with_the_commands_environment_is_spared(skfiy, tmp_path):
    os.mkfifo(tmp_path / "request")
    script = "import json, os; json.dump(dict(os.environ), open('request', 'w'))"
    ask, port = shlex.join([sys.executable, "-c", script]), free_port()
    serve = shlex.join([sys.executable, "-m", "http.server", "--bind", "127.0.0.1", str(port)])
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", OPEN_APP], cwd=tmp_path, **pipes) as app:
        try:
            with skfiy.begin(f"127.0.0.1:{port}", "--launch", f"{ask}; {serve}"):
                window = psutil.Process(int(app.stdout.readline()))
                assert "LAUNCH_MARK" in window.environ()
            assert alive([window])
        finally:
            app.kill()
