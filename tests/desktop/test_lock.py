import asyncio
import os
import subprocess
import sys
from pathlib import Path

import pytest

from skfiy.host.desktop.lock import DisplayBusy, DisplayLock, display_name

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="A Mac has only the user's display")

HOLDER = """
import pathlib, sys, time
from skfiy.host.desktop.lock import DisplayLock
lock = DisplayLock({"DISPLAY": sys.argv[1]}, "first", pathlib.Path("/another/home"))
lock.take()
print("held", flush=True)
time.sleep(600)
"""


@pytest.fixture
def display():
    """A display number that nothing else uses."""
    number = 10**7 + os.getpid()
    yield f":{number}"
    lock_file(f":{number}").unlink(missing_ok=True)


@pytest.fixture
def lock(display):
    made = []

    def make(run_id):
        made.append(DisplayLock({"DISPLAY": f"unix{display}.0"}, run_id, Path("/home")))
        return made[-1]

    yield make
    for each in made:
        asyncio.run(each.release())


def lock_file(display):
    return Path(f"/tmp/skfiy-{os.geteuid()}/display-{display[1:]}.lock")


def test_names_a_holder_from_another_home_and_outlives_it(display, lock):
    second = lock("second")
    with subprocess.Popen([sys.executable, "-c", HOLDER, display], stdout=-1) as holder:
        try:
            holder.stdout.readline()
            with pytest.raises(DisplayBusy, match=rf"run first .*/another/home.* {holder.pid}\)"):
                second.take()
            assert not second.held
        finally:
            holder.kill()
    second.take()
    assert second.held


def test_two_runs_of_one_daemon_take_turns(lock):
    first, second = lock("first"), lock("second")
    first.take()
    first.take()
    with pytest.raises(DisplayBusy, match="run first"):
        second.take()
    asyncio.run(second.release())
    assert first.held
    asyncio.run(first.release())
    second.take()
    with pytest.raises(DisplayBusy, match="run second"):
        first.take()


def test_is_lost_with_its_file(display, lock):
    first, second = lock("first"), lock("second")
    first.take()
    lock_file(display).unlink()
    second.take()
    assert not first.held
    with pytest.raises(DisplayBusy, match="run second"):
        first.take()


def test_each_display_has_one_plain_name():
    spellings = (":0", ":0.1", "unix:00", ":10", "localhost:10.0", "../x:1")
    names = [display_name({"DISPLAY": spelling}) for spelling in spellings]
    assert names == ["0", "0", "0", "10", "localhost_10", "___x_1"]
