"""Connects to the daemon. Every command waits for this module, so it imports almost nothing."""

import _socket
import os

from skfiy import __version__
from skfiy.host import wire
from skfiy.host.address import UnsafeFolder, check_folder, home_path, socket_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

ANSWER_SECONDS = 30


class BlockingConnection:
    """A blocking connection to the daemon. It raises OSError once the daemon has closed it."""

    def __init__(self) -> None:
        self.socket = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
        self.daemon_version = ""

    def send(self, *frame: object) -> None:
        self.socket.sendall(wire.pack(*frame))

    def receive(self) -> "wire.Frame":
        return wire.unpack(self._read(wire.body_size(self._read(wire.HEADER_SIZE))))

    def wait_for_hang_up(self) -> None:
        self.socket.settimeout(ANSWER_SECONDS)
        try:  # noqa: SIM105 - contextlib is slow to import
            self.socket.recv(1)
        except OSError:
            pass

    def _read(self, size: int) -> bytes:
        data = bytearray()
        while len(data) < size:
            if not (chunk := self.socket.recv(size - len(data))):
                raise ConnectionResetError
            data += chunk
        return bytes(data)


def own_context(front: str = "cli") -> "dict[str, Any]":
    """Describes this process to the daemon: its directory, environment, umask and streams."""
    umask = os.umask(0o077)
    os.umask(umask)
    try:
        directory = os.getcwd()
    except OSError as error:
        from skfiy.model.errors import Fault

        message = "The working directory no longer exists."
        raise Fault("no_directory", message, "Change to one that does.") from error
    return {
        "directory": directory,
        "env": dict(os.environ),
        "umask": umask,
        "terminals": tuple(os.isatty(stream) for stream in range(3)),
        "front": front,
    }


def dial(home: str, context: "dict[str, object]") -> BlockingConnection | None:
    """Connects to a state folder's daemon. Returns None if there is none, or it is stopping."""
    path = socket_path(home)
    connection = BlockingConnection()
    try:
        # The environment is about to be sent, so the socket must be in a folder of our own.
        check_folder(home)
        check_folder(os.path.dirname(path))
        connection.socket.settimeout(ANSWER_SECONDS)
        connection.socket.connect(path)
        if os.lstat(path).st_uid != os.geteuid():
            raise UnsafeFolder(f"{path} belongs to another user")
        connection.send(wire.HELLO, __version__, context)
        connection.daemon_version = connection.receive()[1]
        connection.socket.settimeout(None)
    except (OSError, UnsafeFolder) as error:
        connection.socket.close()
        if isinstance(error, ConnectionError | FileNotFoundError | BlockingIOError):
            return None
        from skfiy.host.starter import connection_fault

        raise connection_fault(home, error) from error
    return connection


def connect(context: "dict[str, Any]", *, start: bool = True) -> BlockingConnection | None:
    """Connects to the daemon, and starts it first if it is not running and `start` is set."""
    home = home_path(context["env"])
    if (connection := dial(home, context)) or not start:
        return connection
    from skfiy.host.starter import start_daemon

    return start_daemon(home, context)
