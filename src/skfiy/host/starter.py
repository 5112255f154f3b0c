"""Starts the daemon. The client that locks the state folder does it, and passes the lock on."""

import fcntl
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

from skfiy.host.address import UnsafeFolder
from skfiy.host.client import BlockingConnection, dial
from skfiy.host.handover import app_path, start_through_app
from skfiy.host.home import Home, private_opener, unsafe_home_fault
from skfiy.model.errors import Fault, disk_fault
from skfiy.model.fixes import Call, Fix

USES_APP = sys.platform == "darwin"
LOCK_FILE = "daemon.lock"
# A daemon that is stopping keeps the lock until its runs have their reports.
WAIT_SECONDS = 60
DAEMON_VARIABLES = (
    "HOME",
    "PATH",
    "TZ",
    "PYTHONHOME",
    "PYTHONPATH",
    "PYTHONUSERBASE",
    "LD_LIBRARY_PATH",
)


def start_daemon(root: str, context: dict[str, object]) -> BlockingConnection:
    """Starts a daemon, or waits for the one that another client is starting, and connects."""
    home = Home(Path(root)).prepare()
    deadline = time.monotonic() + WAIT_SECONDS
    while time.monotonic() < deadline:
        try:
            started = _start_unless_locked(home)
        except OSError as error:
            raise disk_fault(error) from error
        if connection := dial(root, context):
            return connection
        if started:
            raise Fault("daemon_failed", "The daemon did not start.", f"See why in {home.log}.")
        time.sleep(0.01)
    raise connection_fault(root, TimeoutError())


def connection_fault(root: str, error: OSError | UnsafeFolder) -> Fault:
    """Returns the error to report for a failure to connect to the daemon."""
    if isinstance(error, UnsafeFolder):
        return unsafe_home_fault(error)
    if isinstance(error, TimeoutError):
        fix = f"End the process whose id is in {Path(root, LOCK_FILE)}, then try again."
        return Fault("daemon_failed", "The daemon does not answer.", fix)
    return disk_fault(OSError(error.errno, error.strerror, error.filename or root))


def daemon_gone_fault() -> Fault:
    """Returns the error for a daemon that exited in the middle of a request."""
    message = "The daemon ended before it answered. An action's input may have been sent."
    fix = "Do not repeat it blindly. {} writes the run's reports; then begin again."
    return Fault("daemon_gone", message, Fix(fix, Call("end")))


def _start_unless_locked(home: Home) -> bool:
    with open(home.root / LOCK_FILE, "ab", opener=private_opener) as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        # The socket listens already, so that clients can connect while the daemon is still loading.
        with (
            socket.socket(socket.AF_UNIX) as listener,
            open(home.log, "ab", opener=private_opener) as log,
        ):
            home.socket.unlink(missing_ok=True)
            listener.bind(str(home.socket))
            home.socket.chmod(0o600)
            listener.listen(socket.SOMAXCONN)
            files = (listener.fileno(), lock.fileno())
            daemon = [sys.executable, "-P", "-X", "utf8", "-m", "skfiy.daemon", str(home.root)]
            env = {name: os.environ[name] for name in DAEMON_VARIABLES if name in os.environ}
            if USES_APP and (app := app_path()).exists():
                address = home.socket.with_suffix(".app")
                start_through_app(app, address, daemon, env, (log.fileno(), *files))
                return True
            # The shell exits at once, so the daemon is not a child of this client.
            subprocess.run(
                ["/bin/sh", "-c", '"$@" &', "skfiy", *daemon, *map(str, files)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd="/",
                env=env,
                umask=0o077,
                pass_fds=files,
                start_new_session=True,
            )
    return True
