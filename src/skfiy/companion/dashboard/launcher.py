"""Starts and stops the dashboard's server, which is a process that outlives the daemon."""

import asyncio
import secrets
import socket
import subprocess
import sys
import threading

import psutil

from skfiy import __version__
from skfiy.host.dashboard import DashboardFiles, dashboard_process
from skfiy.host.desktop.notify import open_on_desktop
from skfiy.host.home import Home, private_opener
from skfiy.host.processes import terminate_all
from skfiy.host.storage import atomic_write, write_json
from skfiy.model.caller import Caller
from skfiy.model.dashboard import (
    DASHBOARD_MODULE,
    ENTRY_ROUTE,
    TOKEN_PREFIX,
    DashboardAuth,
    DashboardDescriptor,
    DashboardOpened,
    DashboardStopped,
    EventStream,
    OpenDashboard,
)
from skfiy.model.errors import BadInput, Fault

GRACE_SECONDS = 3
# The browser opens this private file, which posts the token. A token in an argument would show in
# the process list, and one in a URL would stay in the browser's history.
ENTRY_PAGE = f"""<!doctype html><meta charset=utf-8>
<form method=post action="http://127.0.0.1:{{}}{ENTRY_ROUTE}">
<input type=hidden name=token value="{{}}"></form>
<script>document.forms[0].submit()</script>
"""


async def open_dashboard(command: OpenDashboard, home: Home, caller: Caller) -> DashboardOpened:
    """Starts the server unless this version of it is running, and shows it in a browser."""
    files = DashboardFiles(home.root)
    if (running := files.running()) and running.version != __version__:
        await stop_dashboard(home)
        running = files.running()
    if running and command.port not in (0, running.port):
        message = f"The dashboard is running already, at {running.url}."
        raise BadInput("dashboard_running", message, "Drop --port, or `skfiy dashboard stop`.")
    descriptor = running or _start_server(command.port, home, caller)
    opened = not command.no_open and await asyncio.to_thread(
        open_on_desktop, str(files.entry), caller
    )
    return DashboardOpened(
        url=descriptor.url,
        pid=descriptor.pid,
        started=not running,
        opened=opened,
        descriptor_path=str(files.descriptor),
        descriptor=descriptor,
        auth=DashboardAuth(token_file=str(files.token), entry_file=str(files.entry)),
        event_stream=EventStream(f"{descriptor.url}events"),
    )


async def stop_dashboard(home: Home) -> DashboardStopped:
    files = DashboardFiles(home.root)
    running = files.running()
    files.remove()
    if running:
        await terminate_all([dashboard_process(running)], GRACE_SECONDS)
    return DashboardStopped(bool(running))


def _start_server(port: int, home: Home, caller: Caller) -> DashboardDescriptor:
    """Opens the socket here, so that a browser can connect while the server is still loading."""
    files, token = DashboardFiles(home.root), TOKEN_PREFIX + secrets.token_hex(32).upper()
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        message = f"Port {port} cannot be used: {error.strerror}."
        raise Fault("port_in_use", message, "Give another, or drop --port.") from error
    with listener, open(home.log, "ab", opener=private_opener) as log:
        port = listener.getsockname()[1]
        url = f"http://127.0.0.1:{port}/"
        for path, text in ((files.token, token), (files.entry, ENTRY_PAGE.format(port, token))):
            with atomic_write(path) as file:
                file.write(text.encode())
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", DASHBOARD_MODULE, str(listener.fileno())],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd=caller.directory,
            env={**caller.env, "SKFIY_HOME": str(home.root)},
            pass_fds=[listener.fileno()],
            start_new_session=True,
        )
    started_at = psutil.Process(server.pid).create_time()
    threading.Thread(target=server.wait, daemon=True).start()
    descriptor = DashboardDescriptor(
        url=url, port=port, pid=server.pid, started_at=started_at, version=__version__
    )
    write_json(files.descriptor, descriptor)
    return descriptor
