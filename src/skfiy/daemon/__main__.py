"""The daemon's entry point.

`skfiy.host.starter` passes the state folder, and the descriptors of its socket and its lock file.
"""

import asyncio
import os
import socket
import sys
from contextlib import suppress
from pathlib import Path

from skfiy.daemon.server import Daemon
from skfiy.host.home import Home


async def main(home: str, listener: str, lock: str) -> None:
    with suppress(OSError):  # A full disk must not keep `runs prune` from working.
        os.ftruncate(int(lock), 0)
        os.write(int(lock), f"{os.getpid()}\n".encode())
    await Daemon(Home(Path(home))).serve(socket.socket(fileno=int(listener)))
    # `daemon stop` waits for its socket to close. Only the exit may close it.
    os._exit(0)


asyncio.run(main(*sys.argv[1:]))
