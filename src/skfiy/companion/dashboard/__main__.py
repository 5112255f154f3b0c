"""The dashboard's process. Its one argument is the descriptor of a listening socket."""

import asyncio
import os
import socket
import sys
from pathlib import Path

import uvicorn

from skfiy.companion.dashboard.server import AuthMiddleware, create_app
from skfiy.host.dashboard import DashboardFiles
from skfiy.host.home import Home
from skfiy.model.caller import Caller

CHECK_SECONDS = 2
SHUTDOWN_SECONDS = 1


async def main(listener: socket.socket) -> None:
    home, caller = Home.of(os.environ), Caller(Path.cwd(), dict(os.environ), "dashboard-")
    files = DashboardFiles(home.root)
    token = files.token.read_text()
    config = uvicorn.Config(
        AuthMiddleware(create_app(home, caller), listener.getsockname()[1], token),
        lifespan="off",
        ws="none",
        log_level="critical",
        server_header=False,
        proxy_headers=False,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
    )
    server = uvicorn.Server(config)
    serving = asyncio.create_task(server.serve([listener]))
    while not serving.done():
        await asyncio.wait([serving], timeout=CHECK_SECONDS)
        # Once its files are gone, nothing could find this server to stop it.
        if not (running := files.running()) or running.pid != os.getpid():
            server.should_exit = True
    serving.result()


asyncio.run(main(socket.socket(fileno=int(sys.argv[1]))))
