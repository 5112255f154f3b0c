"""Started by `skfiy dashboard`, with a listening socket."""

import asyncio
import os
import socket
import sys
from pathlib import Path

import uvicorn

from skfiy.companion.dashboard.door import Door
from skfiy.companion.dashboard.routes import application
from skfiy.host.dashboard import DashboardFiles
from skfiy.host.home import Home
from skfiy.model.caller import Caller

LOOK_SECONDS = 2
FAREWELL_SECONDS = 1


async def main(listener: socket.socket) -> None:
    home, caller = Home.of(os.environ), Caller(Path.cwd(), dict(os.environ), "dashboard-")
    files = DashboardFiles(home.root)
    token = files.token.read_text()
    config = uvicorn.Config(
        Door(application(home, caller), listener.getsockname()[1], token),
        lifespan="off",
        ws="none",
        log_level="critical",
        server_header=False,
        proxy_headers=False,
        timeout_graceful_shutdown=FAREWELL_SECONDS,
    )
    server = uvicorn.Server(config)
    serving = asyncio.create_task(server.serve([listener]))
    while not (await asyncio.wait([serving], timeout=LOOK_SECONDS))[0]:
        # With its files gone, nobody could find or stop this server again.
        if not (running := files.running()) or running.pid != os.getpid():
            server.should_exit = True
    serving.result()


asyncio.run(main(socket.socket(fileno=int(sys.argv[1]))))
