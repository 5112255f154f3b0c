"""A provider that is a program on this machine. It runs under a keeper, and so ends with skfiy."""

import asyncio
import shutil
import socket
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import ClassVar, TypeVar

import msgspec

from skfiy.companion.agent.providers.provider import VARIABLE, WITHOUT_MODEL, Provider
from skfiy.host.cleanup import Cleanup
from skfiy.host.processes import ManagedProgram
from skfiy.model.caller import Caller
from skfiy.model.errors import BadInput, Fault

E = TypeVar("E")

DIRECTORY = f"{VARIABLE}_CWD"
ON_CHANNEL = ("/bin/sh", "-c", 'exec "$@" <&3 >&4 3<&- 4>&-', "skfiy")


class ProgramProvider(Provider):
    program: ClassVar[str]
    variable: ClassVar[str]
    extra_env: ClassVar[Mapping[str, str]] = {}

    def __init__(self, caller: Caller) -> None:
        super().__init__(caller)
        given = self._setting(self.variable) or self.program
        name = str(caller.path(given)) if "/" in given else given
        if not (found := shutil.which(name, path=caller.env.get("PATH"))):
            fix = f"Install it, set {self.variable}, or choose another with {VARIABLE}."
            message = f"{self.name} is not installed: there is no program {given!r}."
            raise Fault("provider_missing", message, f"{fix} {WITHOUT_MODEL}")
        self._path = str(caller.path(found))
        self._directory = caller.path(given) if (given := self._setting(DIRECTORY)) else None
        if self._directory and not self._directory.is_dir():
            message = f"{DIRECTORY} is {given!r}, which is no folder."
            raise BadInput("bad_setting", message, "Name one that exists, or unset it.")

    async def _run(
        self,
        words: Sequence[str],
        given: str,
        scratch: Path,
        heed: Callable[[bytes], None] = lambda _line: None,
    ) -> tuple[list[bytes], str]:
        """Gives its lines, each of which `heed` saw as it came, and its complaint if it failed."""
        env = {key: text for key, text in self._caller.env.items() if not key.startswith("SKFIY_")}
        # In an empty folder it finds no project's instructions to send along.
        (empty := scratch / "empty").mkdir(exist_ok=True)
        cleanup, (near, far) = Cleanup(scratch), socket.socketpair()
        try:
            with far:
                program = ManagedProgram(
                    self.name,
                    [*ON_CHANNEL, self._path, *words],
                    env={**env, **self.extra_env},
                    directory=self._directory or empty,
                    cleanup=cleanup,
                    grace=0,
                    channel=far,
                )
            lines = await self._exchange(near, given, heed)
            code = await program.exited
            return lines, (program.output() or f"exit code {code}") if code != 0 else ""
        finally:
            near.close()
            await cleanup.run()

    async def _exchange(
        self, channel: socket.socket, given: str, heed: Callable[[bytes], None]
    ) -> list[bytes]:
        loop, said, lines = asyncio.get_running_loop(), b"", []
        channel.setblocking(False)
        with suppress(OSError):  # It may fail before it reads.
            await loop.sock_sendall(channel, given.encode(errors="replace"))
            channel.shutdown(socket.SHUT_WR)
        size = 0
        with suppress(ConnectionResetError):
            while chunk := await loop.sock_recv(channel, 65536):
                self._check_size(size := size + len(chunk))
                *whole, said = (said + chunk).split(b"\n")
                for line in whole:
                    heed(line)
                lines += whole
        return [*lines, said] if said else lines


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="skfiy-agent-") as folder:
        yield Path(folder)


def event_in(line: bytes, kind: type[E]) -> E:
    """A line that is no such event gives a blank one."""
    try:
        return msgspec.json.decode(line, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return kind()
