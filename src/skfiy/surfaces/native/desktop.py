"""Comes to a desktop, finds an app there, and opens a surface on it."""

import asyncio
import shlex
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

import psutil
from msgspec.structs import replace

from skfiy.core.launch import LaunchedProgram
from skfiy.core.plan import RunPlan
from skfiy.core.surface import Screenshot, ScreenshotWithheld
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
from skfiy.surfaces.native.backend import (
    AppNotResponding,
    Backend,
    DesktopApp,
    InputEvent,
    PressKey,
    TypeText,
    find_app,
    is_called,
)
from skfiy.surfaces.native.monitor import AppMonitor
from skfiy.surfaces.native.pixels import develop
from skfiy.surfaces.native.session import DesktopSession
from skfiy.surfaces.native.snapshot import AppSnapshot
from skfiy.surfaces.native.surface import NativeSurface
from skfiy.surfaces.native.targets import no_window
from skfiy.surfaces.native.worker import start_backend

S = TypeVar("S", bound=NativeSurface)

ACCESSIBILITY_ENV = {
    "QT_LINUX_ACCESSIBILITY_ALWAYS_ON": "1",
    "ACCESSIBILITY_ENABLED": "1",
    "GNOME_ACCESSIBILITY": "1",
    "NO_AT_BRIDGE": "0",
}
"""Qt, Chromium, Firefox and GTK then join the accessibility bus, whatever the desktop's setting."""


@dataclass
class DesktopConnection:
    backend: Backend
    _variables: Mapping[str, str]
    _seat: DesktopSession
    _caller: Caller
    _policy: Policy
    _cleanup: Cleanup
    _findings: list[Finding]
    _command: Begin

    @classmethod
    async def connect(
        cls, command: Begin, run_id: str, caller: Caller, home: Home, cleanup: Cleanup
    ) -> "DesktopConnection":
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
        seat = DesktopSession(
            backend, lock, await backend.desktop_state(), is_private or command.allow_foreground
        )
        policy, variables = Policy(home, caller), ACCESSIBILITY_ENV | variables
        return cls(backend, variables, seat, caller, policy, cleanup, findings, command)

    def environment(self, env: Mapping[str, str]) -> dict[str, str]:
        """That of a program which is to open here."""
        unset = set(UNSET) - set(self._command.launch_env)
        merged = {**env, **self._variables}
        return {name: value for name, value in merged.items() if value or name not in unset}

    async def find(self, target: str) -> DesktopApp:
        """A running app, by its name, id, program or process id."""
        return find_app(await self.backend.apps(), target)

    async def find_by_pids(self, pids: set[int], target: str | None = None) -> DesktopApp | None:
        """The one of these processes that has a window, and that name if one is given."""
        apps = [app for app in await self.backend.apps() if app.pid in pids]
        return next((app for app in apps if not target or is_called(app, target)), None)

    async def open(self, kind: type[S], app: DesktopApp, is_launched: bool) -> S:
        self._policy.require_readable(app.names)
        await self._seat.sit_down(app.pid, is_launched)
        eye = AppMonitor(self.backend, app.pid, self._caller.env, kind.is_frame)
        watching = asyncio.create_task(eye.keep_watch())

        async def leave() -> None:
            watching.cancel()
            await eye.reader.close()
            if not self._command.private_desktop:
                with suppress(AppNotResponding):
                    await self._seat.leave(is_launched)

        self._cleanup.add("the focus, pointer and clipboard", leave)
        return kind(app, eye, self._seat, self._findings, is_launched)


T = TypeVar("T")


class HostWindow(NativeSurface):
    @property
    def has_consent(self) -> bool:
        """To the real pointer and keyboard."""
        return self._seat.has_consent

    async def send_inputs(self, *inputs: InputEvent) -> None:
        """Brings its front window forward, and sends them once. Raises `Refusal` before any."""
        seat, backend = self._seat, self._eye.backend
        await seat.check()
        front = (await self._eye.look()).front
        if not front or not front.window:
            raise no_window()
        points = [each.point for each in inputs if not isinstance(each, PressKey | TypeText)]
        await seat.before_input(moves_pointer=bool(points))
        await seat.come_forward(front.window, next(iter(points), None))
        start = seat.desk
        await backend.send(front.window, list(inputs))
        await seat.during_step(await backend.windows(), start)

    async def unchecked_screenshot(self) -> Screenshot:
        """With no check for secrets, which is then the caller's to make."""
        if not (film := await self._eye.shoot(await self._look())):
            raise ScreenshotWithheld("the app has no window on screen")
        return await asyncio.to_thread(develop, film, self._seat.desk.screen)

    async def until(self, find: Callable[[AppSnapshot], T], seconds: float) -> T:
        return await self._eye.until(find, seconds)


class WindowLauncher:
    def __init__(self, plan: RunPlan, caller: Caller, home: Home, cleanup: Cleanup) -> None:
        self._plan, self._caller, self._home, self._cleanup = plan, caller, home, cleanup
        self.begin = plan.began.command

    async def desktop(self) -> DesktopConnection:
        run_id = self._plan.began.run_id
        return await DesktopConnection.connect(
            self.begin, run_id, self._caller, self._home, self._cleanup
        )

    async def launch(self, argv: list[str], env: Mapping[str, str], mark: str = "") -> HostWindow:
        """`mark` is in the arguments of an app that macOS starts on the command's behalf."""
        desktop, launched = await self.desktop(), LaunchedProgram(self._plan.secrets, self._cleanup)
        command = replace(self.begin, launch=f"exec {shlex.join(argv)}", launch_env=())
        launched.run("the window", command, desktop.environment(env), self._caller)

        async def find(pids: set[int]) -> DesktopApp | None:
            apps = await desktop.backend.apps()
            return next((app for app in apps if app.pid in pids or _is_marked(app, mark)), None)

        app = await launched.wait_for("a window", find, self._caller)
        return await desktop.open(HostWindow, app, is_launched=True)


def _is_marked(app: DesktopApp, mark: str) -> bool:
    with suppress(psutil.Error):
        return bool(mark) and any(mark in word for word in psutil.Process(app.pid).cmdline())
    return False
