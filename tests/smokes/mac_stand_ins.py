"""Stand-ins for the checks of `skfiy mac check`. They test nothing about macOS."""

import os
import signal
import socket
import time
from pathlib import Path

from skfiy.health.macos.assumptions import expect
from skfiy.host.processes import ManagedProgram
from skfiy.model.errors import Fault


async def passes(_lab):
    return "fine"


async def tells_too_much(_lab):
    expect(False, "it holds", f"{Path.home()}/a {socket.gethostname()} ada correct-horse-42")


async def is_blocked(_lab):
    raise Fault("session_locked", "The screen is locked.", "Unlock it.")


async def crashes(_lab):
    os.kill(os.getpid(), signal.SIGKILL)


async def hangs(lab):
    argv = ["sh", "-c", 'echo $$ >"$HOME/left"; exec sleep 300']
    ManagedProgram("it", argv, env=os.environ, directory="/", cleanup=lab.cleanup, grace=0)
    time.sleep(300)
