"""The way to the daemon. Its start-up time is part of every step, so it imports next to nothing."""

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
    """A blocking connection. Raises OSError once the daemon has hung up."""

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
    """Connects to the home's daemon, if one is running and staying."""
    path = socket_path(home)
    line = BlockingConnection()
    try:
        # The environment is about to be sent, so the socket must be in a folder of our own.
        check_folder(home)
        check_folder(os.path.dirname(path))
        line.socket.settimeout(ANSWER_SECONDS)
        line.socket.connect(path)
        if os.lstat(path).st_uid != os.geteuid():
            raise UnsafeFolder(f"{path} belongs to another user")
        line.send(wire.HELLO, __version__, context)
        line.daemon_version = line.receive()[1]
        line.socket.settimeout(None)
    except (OSError, UnsafeFolder) as error:
        line.socket.close()
        if isinstance(error, ConnectionError | FileNotFoundError | BlockingIOError):
            return None
        from skfiy.host.starter import unreachable

        raise unreachable(home, error) from error
    return line


def connect(context: "dict[str, Any]", *, start: bool = True) -> BlockingConnection | None:
    home = home_path(context["env"])
    if (line := dial(home, context)) or not start:
        return line
    from skfiy.host.starter import start_daemon

    return start_daemon(home, context)
