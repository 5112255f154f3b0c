"""The debugging pipe of a launched app, which no other user can reach as they could a port.

It is two named pipes in a private folder, so that it can be opened anew behind a wrapper.
"""

import asyncio
import json
import os
import shlex
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import psutil

from skfiy.host.cleanup import Cleanup
from skfiy.host.processes import ProcessIdentity
from skfiy.surfaces.electron.port import app_closed, require_recent
from skfiy.surfaces.web.cdp import Connection
from skfiy.surfaces.web.chromium.launch import MAX_MESSAGE, messages_of
from skfiy.surfaces.web.fallback import Fallback

PRELOAD = Path(__file__).with_name("pass_pipe.cjs")
LOOK_SECONDS = 0.1


class DebuggingPipe:
    def __init__(self, folder: Path, cleanup: Cleanup) -> None:
        self._folder = folder
        # Open both ways, so that neither side waits for the other to open its end.
        self._commands, self._answers = _make(folder / "commands"), _make(folder / "answers")
        self._unsent = bytearray()
        self._loop = asyncio.get_running_loop()
        self._reader = asyncio.StreamReader(MAX_MESSAGE)
        self._following: asyncio.Task[None] | None = None
        self._loop.add_reader(self._answers, self._read)
        cleanup.add("the debugging pipe", self._close)
        messages, fallback = messages_of(self._reader), Fallback(self._commands, cleanup)
        self.connection = Connection(messages, self._send, app_closed, fallback.add)
        self._version = self.connection.browser.ask("Browser.getVersion")
        self._processes = self.connection.browser.ask("SystemInfo.getProcessInfo")

    def redirections(self) -> str:
        """For a shell, to make it the files 3 and 4 on which Chromium expects it."""
        folder = shlex.quote(str(self._folder))
        return f"3<{folder}/commands 4>{folder}/answers"

    def variables(self, env: Mapping[str, str]) -> dict[str, str]:
        """For Node, to do the same."""
        preload = f"--require {json.dumps(str(PRELOAD), ensure_ascii=False)}"
        return {
            "NODE_OPTIONS": f"{env.get('NODE_OPTIONS', '')} {preload}".lstrip(),
            "REMOTE_DEBUGGING_PIPE": str(self._folder),
        }

    def owners(self, pids: set[int]) -> set[int]:
        """The one of these processes that has answered on it, if one has."""
        if not (self._version.done() and self._processes.done()):
            return set()
        require_recent(self._version.result()["product"])
        listed = self._processes.result()["processInfo"]
        return pids & {each["id"] for each in listed if each["type"] == "browser"}

    def end_with(self, pid: int) -> None:
        """A wrapper may hold the pipe open for longer than the app lives."""

        async def follow() -> None:
            with suppress(psutil.Error):
                app = ProcessIdentity.of(psutil.Process(pid))
                while app.find():
                    await asyncio.sleep(LOOK_SECONDS)
            self._hang_up()

        self._following = asyncio.create_task(follow())

    def _read(self) -> None:
        with suppress(BlockingIOError):
            self._reader.feed_data(os.read(self._answers, 1 << 20))

    def _send(self, message: bytes) -> None:
        self._unsent += message + b"\0"
        self._write()

    def _write(self) -> None:
        with suppress(BlockingIOError):
            del self._unsent[: os.write(self._commands, self._unsent)]
        if self._unsent:
            self._loop.add_writer(self._commands, self._write)
        else:
            self._loop.remove_writer(self._commands)

    def _hang_up(self) -> None:
        self._loop.remove_reader(self._answers)
        self._reader.feed_eof()

    async def _close(self) -> None:
        if self._following:
            self._following.cancel()
        self._hang_up()
        await self.connection.closed()
        self._loop.remove_writer(self._commands)
        os.close(self._commands)
        os.close(self._answers)


def _make(path: Path) -> int:
    os.mkfifo(path, 0o600)
    return os.open(path, os.O_RDWR | os.O_NONBLOCK)
