"""A process that leaves its session and its parent at once still ends with its run."""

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


def test_of_a_launched_server(skfiy, tmp_path, detach):
    port = free_port()
    serve = shlex.join([sys.executable, "-m", "http.server", "--bind", "127.0.0.1", str(port)])
    with skfiy.begin(f"127.0.0.1:{port}", "--launch", f"{detach}; {serve}"):
        process = detached(tmp_path)
    assert not alive([process])


def test_of_a_terminal_whose_daemon_is_killed(lone_skfiy, tmp_path, detach):
    run = lone_skfiy.begin("--surface", "terminal")
    assert run("terminal", "run", "--gate", "requested", "--", detach).status == "OBSERVED"
    process = detached(tmp_path)
    kill(daemon_of(lone_skfiy))
    wait_until(lambda: not alive([process]))
