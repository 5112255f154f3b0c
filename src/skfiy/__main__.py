"""The `skfiy` command: a thin client that sends its words to the daemon and prints the answer."""

import os
import sys

from skfiy import __version__
from skfiy.host import wire
from skfiy.host.client import BlockingConnection, connect, own_context

HELP_WORDS = ("help", "--help", "-h", "--version")
LOCAL_COMMANDS = (
    "approve",
    "book",
    "commands",
    "completion",
    "mcp",
    "pet",
    "setup",
    "smoke",
    "mac",
    "verify",
)
"""A test checks this list against the table of operations, which is too slow to import here."""
EXIT_INTERRUPTED = 130


def main() -> int:
    words = sys.argv[1:]
    try:
        return _run(words)
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except Exception as error:
        from skfiy.fronts.cli.local import report_error

        return report_error(error, words)


def _run(words: list[str]) -> int:
    command = [word for word in words if word != "--json"]
    if not command or command[0] in LOCAL_COMMANDS or any(word in command for word in HELP_WORDS):
        from skfiy.fronts.cli.local import run_locally

        if (code := run_locally(words)) is not None:
            return code
    stopping = command == ["daemon", "stop"]
    try:
        connection = connect(own_context(), start=not stopping)
    except Exception as error:
        from skfiy.fronts.cli.local import run_without_daemon

        return run_without_daemon(words, error)
    if connection is None:
        from skfiy.fronts.cli.local import report_no_daemon

        return report_no_daemon(words)
    if connection.daemon_version != __version__:
        _write(
            2, f"The daemon is skfiy {connection.daemon_version}; `skfiy daemon stop` ends it.\n"
        )
    try:
        code = _relay(connection, words)
        if stopping:
            connection.wait_for_hang_up()
        return code
    except ConnectionError as error:
        from skfiy.host.starter import daemon_gone_fault

        raise daemon_gone_fault() from error
    finally:
        connection.socket.close()


def _relay(connection: BlockingConnection, words: list[str]) -> int:
    """Sends the command line, serves the daemon's requests, and returns the exit code."""
    connection.send(wire.ARGV, 0, words)
    while True:
        kind, request, value = connection.receive()
        if kind == wire.EXIT:
            return int(value)
        if kind == wire.STDIN:
            connection.send(wire.STDIN, request, sys.stdin.buffer.read(value) if sys.stdin else b"")
        elif kind == wire.QUESTION:
            from skfiy.fronts.cli.approve import confirm

            connection.send(wire.ANSWER, request, os.isatty(2) and confirm(value, connection))
        else:
            _write(1 if kind == wire.STDOUT else 2, value)


def _write(stream: int, text: str) -> None:
    data = text.encode(errors="replace")
    try:
        while data:
            data = data[os.write(stream, data) :]
    except BrokenPipeError:  # As with `| head`: the reader has all that it wants.
        pass


if __name__ == "__main__":
    sys.exit(main())
