"""Asks an app for its pages as it is launched, and takes hold of them."""

import asyncio
import re
from collections.abc import Mapping
from pathlib import Path

from skfiy.host.cleanup import Cleanup
from skfiy.model.errors import Fault
from skfiy.surfaces.electron.pipe import DebuggingPipe
from skfiy.surfaces.electron.port import SECONDS, VARIABLE, DebuggingPort
from skfiy.surfaces.web.cdp import CdpError
from skfiy.surfaces.web.downloads import Downloads
from skfiy.surfaces.web.fence import Fence
from skfiy.surfaces.web.surface import WebSurface
from skfiy.surfaces.web.tabs import Tabs


class Debugging:
    """Offers a pipe and a port. Electron takes the pipe, and then opens no port; Qt has no pipe."""

    def __init__(self, folder: Path, cleanup: Cleanup) -> None:
        self._cleanup = cleanup
        self._port, self._pipe = DebuggingPort(), DebuggingPipe(folder, cleanup)
        self._is_piped = False

    def ask_for(self, command: str, env: Mapping[str, str]) -> tuple[str, dict[str, str]]:
        """The command with the flags. One that names the variable passes the port on by itself."""
        env = {**env, VARIABLE: str(self._port.number)}
        if VARIABLE in command:
            return command, env
        flags = f"--remote-debugging-pipe --remote-debugging-port={self._port.number}"
        line = f"{with_flags(command, flags)} {self._pipe.redirections()}"
        return line, env | self._pipe.variables(env)

    async def owners(self, pids: set[int]) -> set[int]:
        """Those of these processes that have the pages."""
        if not (found := self._pipe.owners(pids)):
            return await self._port.owners(pids)
        self._is_piped = True
        self._pipe.end_with(*found)
        return found

    async def attach(self, fence: Fence) -> WebSurface:
        """The app keeps its own size, and its own way with downloads."""
        connection = (
            self._pipe.connection if self._is_piped else await self._port.connect(self._cleanup)
        )
        tabs = Tabs(connection, None)
        tabs.on_session = fence.offline.add
        tabs.page_fence = fence  # The browser's own does not reach a page that has loaded.
        try:
            async with asyncio.timeout(SECONDS):
                await fence.put_up(connection.browser, tabs.interceptor)
                await tabs.start()
        except (TimeoutError, CdpError) as error:
            cause = str(error) or f"none came in {SECONDS} s"
            message = f"The app's page cannot be reached: {cause}."
            raise Fault("launch_failed", message, "Use --surface native for this app.") from None
        return WebSurface(tabs, Downloads(connection.browser, None), fence)


def with_flags(command: str, flags: str) -> str:
    # npm keeps the flags before a `--` for itself.
    npm = re.search(r"\bnpm\s[^;&|]*$", command)
    separator = " --" if npm and "--" not in npm[0].split() else ""
    return f"{command.rstrip()}{separator} {flags}"
