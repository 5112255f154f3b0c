"""Connects to a desktop, finds or launches an app there, and opens a surface on it."""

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
from skfiy.core.surface import Screenshot
from skfiy.host.desktop.blockers import or_private_desktop
from skfiy.host.desktop.lock import DisplayBusy, DisplayLock
from skfiy.host.desktop.preflight import environment_blocker, require_ready
from skfiy.host.desktop.private import REMOVED_VARIABLES, start_private_desktop
from skfiy.host.home import Home
from skfiy.host.processes import PROCESS_ERRORS, Cleanup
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
)
from skfiy.surfaces.native.monitor import AppMonitor
from skfiy.surfaces.native.pixels import compose_screenshot
from skfiy.surfaces.native.session import DesktopSession
from skfiy.surfaces.native.snapshot import AppSnapshot
from skfiy.surfaces.native.surface import NativeSurface
from skfiy.surfaces.native.targets import no_window_refusal
from skfiy.surfaces.native.worker import start_backend

S = TypeVar("S", bound=NativeSurface)
T = TypeVar("T")

ACCESSIBILITY_ENV = {
    "QT_LINUX_ACCESSIBILITY_ALWAYS_ON": "1",
    "ACCESSIBILITY_ENABLED": "1",
    "GNOME_ACCESSIBILITY": "1",
    "NO_AT_BRIDGE": "0",
}
"""These make Qt, Chromium, Firefox and GTK expose their trees, whatever the desktop's setting."""


@dataclass
class DesktopConnection:
    """A run's connection to the user's desktop, or to a private one."""

    backend: Backend
    _variables: Mapping[str, str]
    _session: DesktopSession
    _caller: Caller
    _policy: Policy
    _cleanup: Cleanup
    _findings: list[Finding]
    _command: Begin

    @classmethod
    async def connect(
        cls, command: Begin, run_id: str, caller: Caller, home: Home, cleanup: Cleanup
    ) -> "DesktopConnection":
        """Connects to the desktop and locks it. A held lock refuses only a run that launches."""
        is_private = command.private_desktop
        if not (command.surface or command.launch) and (blocker := environment_blocker(caller.env)):
            problem = f"{command.target!r} is neither a URL nor a file."
            message = f"{problem} As an app: {blocker.message}"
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
                fix = or_private_desktop("Wait for that run to end")
                raise Refused("desktop_busy", str(busy), fix) from None
        backend = start_backend(env, cleanup)
        has_consent = is_private or command.allow_foreground
        session = DesktopSession(backend, lock, await backend.desktop_state(), has_consent)
        policy, variables = Policy(home, caller), ACCESSIBILITY_ENV | variables
        return cls(backend, variables, session, caller, policy, cleanup, findings, command)

    def environment(self, env: Mapping[str, str]) -> dict[str, str]:
        """Returns the environment for a program that is to open its windows on this desktop."""
        unset = set(REMOVED_VARIABLES) - set(self._command.launch_env)
        merged = {**env, **self._variables}
        return {name: value for name, value in merged.items() if value or name not in unset}

    async def find(self, target: str) -> DesktopApp:
        """Finds a running app by its name, id, program or process id."""
        return find_app(await self.backend.apps(), target)

    async def find_by_pids(self, pids: set[int], target: str | None = None) -> DesktopApp | None:
        """Finds an app with a window whose process is in `pids`, and that matches `target`."""
        apps = [app for app in await self.backend.apps() if app.pid in pids]
        return next((app for app in apps if not target or app.matches(target)), None)

    async def open(self, surface_class: type[S], app: DesktopApp, is_launched: bool) -> S:
        """Opens a surface on the app. The desktop is restored when the run ends."""
        self._policy.require_readable(app.names)
        await self._session.attach(app.pid, is_launched)
        monitor = AppMonitor(self.backend, app.pid, self._caller.env, surface_class.is_frame)
        polling = asyncio.create_task(monitor.poll_between_steps())

        async def restore_desktop() -> None:
            polling.cancel()
            await monitor.ocr.close()
            if not self._command.private_desktop:
                with suppress(AppNotResponding):
                    await self._session.restore(is_launched)

        self._cleanup.add("the focus, pointer and clipboard", restore_desktop)
        return surface_class(app, monitor, self._session, self._findings, is_launched)


class HostWindow(NativeSurface):
    """A terminal's or file manager's window, through which another surface sends its input.

    That surface gates and judges the input, so this class does neither.
    """

    @property
    def has_consent(self) -> bool:
        """Whether the run may use the real pointer and keyboard."""
        return self._session.has_consent

    async def send_inputs(self, *events: InputEvent) -> None:
        """Raises the app's front window and sends the events. `StepRefused` means none was sent."""
        session, backend = self._session, self._monitor.backend
        await session.check_available()
        front = (await self._monitor.snapshot()).front
        if not front or not front.window:
            raise no_window_refusal()
        points = [event.point for event in events if not isinstance(event, PressKey | TypeText)]
        await session.before_input(moves_pointer=bool(points))
        await session.bring_to_front(front.window, next(iter(points), None))
        start = session.state
        await backend.send(front.window, list(events))
        await session.after_input(await backend.windows(), start)

    async def unchecked_screenshot(self) -> Screenshot:
        """Takes a screenshot, which the caller must check for secrets."""
        captures = await self._capture_windows(await self._recent_snapshot())
        return await asyncio.to_thread(compose_screenshot, captures, self._session.state.screen)

    async def until(self, condition: Callable[[AppSnapshot], T], seconds: float) -> T:
        """Polls until the condition's result is true or the time is up, and returns that result."""
        return await self._monitor.wait_until(condition, seconds)


class WindowLauncher:
    """Launches the `HostWindow` of a run on files or in a terminal that was begun with `--via`."""

    def __init__(self, plan: RunPlan, caller: Caller, home: Home, cleanup: Cleanup) -> None:
        self._plan, self._caller, self._home, self._cleanup = plan, caller, home, cleanup
        self.begin = plan.began.command

    async def desktop(self) -> DesktopConnection:
        run_id = self._plan.began.run_id
        return await DesktopConnection.connect(
            self.begin, run_id, self._caller, self._home, self._cleanup
        )

    async def launch(self, argv: list[str], env: Mapping[str, str], mark: str = "") -> HostWindow:
        """Runs the command, and waits for its window.

        If macOS starts the app on the command's behalf, it is found by `mark` in its arguments.
        """
        desktop = await self.desktop()
        launched = LaunchedProgram(self._plan.secrets, self._cleanup)
        command = replace(self.begin, launch=f"exec {shlex.join(argv)}", launch_env=())
        launched.run("the window", command, desktop.environment(env), self._caller)

        async def find(pids: set[int]) -> DesktopApp | None:
            apps = await desktop.backend.apps()
            found = (app for app in apps if app.pid in pids or _has_process_argument(app, mark))
            return next(found, None)

        app = await launched.wait_for("a window", find, self._caller)
        return await desktop.open(HostWindow, app, is_launched=True)


def _has_process_argument(app: DesktopApp, text: str) -> bool:
    with suppress(*PROCESS_ERRORS):
        return bool(text) and any(text in word for word in psutil.Process(app.pid).cmdline())
    return False
