"""Comes to a desktop, finds an app there, and opens a surface on it."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from skfiy.host.cleanup import Cleanup
from skfiy.host.desktop.lock import DisplayBusy, DisplayLock
from skfiy.host.desktop.preflight import environment_blocker, require_ready
from skfiy.host.desktop.private import UNSET, start_private_desktop
from skfiy.host.home import Home
from skfiy.model.caller import Caller
from skfiy.model.commands import Begin
from skfiy.model.errors import BadInput, Refused
from skfiy.model.steps import Finding
from skfiy.policy.rules import Policy
from skfiy.surfaces.native.backend import App, Backend, Silent
from skfiy.surfaces.native.eye import Eye
from skfiy.surfaces.native.naming import find_app, is_called
from skfiy.surfaces.native.proxy import start_backend
from skfiy.surfaces.native.seat import Seat
from skfiy.surfaces.native.surface import NativeSurface

S = TypeVar("S", bound=NativeSurface)

OFFER_TREES = {
    "QT_LINUX_ACCESSIBILITY_ALWAYS_ON": "1",
    "ACCESSIBILITY_ENABLED": "1",
    "GNOME_ACCESSIBILITY": "1",
    "NO_AT_BRIDGE": "0",
}
"""Qt, Chromium, Firefox and GTK then join the accessibility bus, whatever the desktop's setting."""


@dataclass
class Desktop:
    backend: Backend
    _variables: Mapping[str, str]
    _seat: Seat
    _caller: Caller
    _policy: Policy
    _cleanup: Cleanup
    _findings: list[Finding]
    _command: Begin

    @classmethod
    async def reach(
        cls, command: Begin, run_id: str, caller: Caller, home: Home, cleanup: Cleanup
    ) -> "Desktop":
        """A run that launches nothing may look while another holds the display."""
        is_private = command.private_desktop
        if not (command.surface or command.launch) and (blocker := environment_blocker(caller.env)):
            message = (
                f"{command.target!r} is neither a URL nor a file. As an app: {blocker.message}"
            )
            raise BadInput("bad_target", message, f"For a host, add http://. {blocker.fix}")
        variables = await start_private_desktop(caller, cleanup) if is_private else {}
        env = {**caller.env, **variables}
        blockers = [] if is_private else await require_ready(env)
        findings = [Finding("other", f"{each.message} {each.fix}") for each in blockers]
        lock = DisplayLock(env, run_id, home.root)
        cleanup.add("the desktop's lock", lock.release)
        try:
            lock.take()
        except DisplayBusy as busy:
            if command.launch or command.via:
                fix = "Wait for that run to end, or add --private-desktop."
                raise Refused("desktop_busy", str(busy), fix) from None
        backend = start_backend(env, cleanup)
        seat = Seat(
            backend, lock, await backend.desktop_state(), is_private or command.allow_foreground
        )
        policy, variables = Policy(home, caller), OFFER_TREES | variables
        return cls(backend, variables, seat, caller, policy, cleanup, findings, command)

    def environment(self, env: Mapping[str, str]) -> dict[str, str]:
        """That of a program which is to open here."""
        unset = set(UNSET) - set(self._command.launch_env)
        merged = {**env, **self._variables}
        return {name: value for name, value in merged.items() if value or name not in unset}

    async def find(self, target: str) -> App:
        """A running app, by its name, id, program or process id."""
        return find_app(await self.backend.apps(), target)

    async def among(self, pids: set[int], target: str | None = None) -> App | None:
        """The one of these processes that has a window, and that name if one is given."""
        apps = [app for app in await self.backend.apps() if app.pid in pids]
        return next((app for app in apps if not target or is_called(app, target)), None)

    async def open(self, kind: type[S], app: App, is_launched: bool) -> S:
        self._policy.require_readable(app.names)
        await self._seat.sit_down(app.pid, is_launched)
        eye = Eye(self.backend, app.pid, self._caller.env, kind.is_frame)
        watching = asyncio.create_task(eye.keep_watch())

        async def leave() -> None:
            watching.cancel()
            await eye.reader.close()
            if not self._command.private_desktop:
                with suppress(Silent):
                    await self._seat.leave(is_launched)

        self._cleanup.add("the focus, pointer and clipboard", leave)
        return kind(app, eye, self._seat, self._findings, is_launched)
