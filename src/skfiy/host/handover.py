"""Starts the daemon through skfiy.app, so that macOS gives its grants to that app.

LaunchServices passes no open files on. So the app runs this module, which fetches them from the
starter over a socket, and then becomes the daemon. Every skfiy.app ever built runs it by this name.
"""

import json
import os
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from skfiy.model.errors import Fault

OPEN, CODESIGN = "/usr/bin/open", "/usr/bin/codesign"
WAIT_SECONDS = 30


def app_path() -> Path:
    """Returns where `skfiy setup app` installs skfiy.app."""
    return Path.home() / "Applications" / "skfiy.app"


def start_through_app(
    app: Path, address: Path, argv: Sequence[str], env: Mapping[str, str], files: Sequence[int]
) -> None:
    """Launches the app, and sends it the daemon's command line, environment and open files.

    The first of `files` is the log. The numbers of the others are appended to `argv`.
    """
    with socket.socket(socket.AF_UNIX) as listener:
        address.unlink(missing_ok=True)
        listener.bind(str(address))
        try:
            listener.listen(1)
            listener.settimeout(WAIT_SECONDS)
            # A new instance, as each state folder has its own daemon, and in the background.
            command = [OPEN, "-n", "-g", "-a", str(app), "--args", sys.executable, str(address)]
            subprocess.run(command, env=env, check=True, capture_output=True, timeout=WAIT_SECONDS)
            with listener.accept()[0] as connection:
                connection.settimeout(WAIT_SECONDS)
                socket.send_fds(connection, [b"\n"], files)
                connection.sendall(json.dumps([argv, env]).encode() + b"\n")
                # macOS can lose a socket that its sender closes while it is on its way.
                connection.recv(1)
        except subprocess.CalledProcessError as error:
            raise _launch_fault(app, error.stderr.decode(errors="replace").strip()) from error
        except (subprocess.TimeoutExpired, TimeoutError, ConnectionError) as error:
            raise _launch_fault(app, "It did not answer.") from error
        finally:
            address.unlink(missing_ok=True)


def _launch_fault(app: Path, why: str) -> Fault:
    fix = "Build it again with `skfiy setup app --replace`, or remove it to start without it."
    return Fault("daemon_failed", f"{app} did not start the daemon. {why}".strip(), fix)


def _become_daemon(address: str) -> None:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(WAIT_SECONDS)
        connection.connect(address)
        _, (log, *files), _, _ = socket.recv_fds(connection, 1, 8)
        with connection.makefile("rb") as message:
            argv, env = json.loads(message.readline())
    os.dup2(log, 1)
    os.dup2(log, 2)
    os.close(log)
    for file in files:
        os.set_inheritable(file, True)
    os.setsid()
    os.chdir("/")
    os.umask(0o077)
    os.execve(argv[0], [*argv, *map(str, files)], env)


if __name__ == "__main__":
    _become_daemon(sys.argv[1])
