"""Lists and captures a desktop's apps outside a step. It sends no input, and hides denied apps."""

import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from PIL import Image, ImageDraw

from skfiy.core.runs import RunManager
from skfiy.host.desktop.preflight import require_ready
from skfiy.host.desktop.private import private_desktop_of
from skfiy.host.processes import PROCESS_ERRORS, Cleanup
from skfiy.model.caller import Caller
from skfiy.model.desktop import ListedApp, ListedWindow
from skfiy.model.elements import Box
from skfiy.model.errors import Fault
from skfiy.policy.decisions import PolicyDecision
from skfiy.policy.rules import Policy, raise_if_denied
from skfiy.surfaces.native.backend import (
    AppNotResponding,
    Backend,
    DesktopApp,
    UnsupportedOperation,
    Window,
    find_app,
)
from skfiy.surfaces.native.monitor import MAX_NODES
from skfiy.surfaces.native.pixels import decode_image
from skfiy.surfaces.native.snapshot import is_main_window
from skfiy.surfaces.native.worker import start_backend

MASK_COLOUR = (128, 128, 128)


@dataclass
class ScreenCapture:
    """An image of one window or of the whole screen."""

    image: Image.Image
    box: Box
    windows: list[Window]
    """The windows that may be visible in the image."""
    covered: list[str]
    """The names of the apps whose windows were masked."""

    @property
    def scale(self) -> float:
        return self.image.width / self.box.width

    def to_screen(self, box: Box) -> Box:
        """Converts a box in the image's pixels to screen units."""
        x, y, width, height = (round(side / self.scale) for side in box)
        return Box(self.box.x + x, self.box.y + y, width, height)

    def mask(self, box: Box) -> None:
        left, top = box.x - self.box.x, box.y - self.box.y
        edges = (left, top, left + box.width, top + box.height)
        ImageDraw.Draw(self.image).rectangle([edge * self.scale for edge in edges], MASK_COLOUR)


@asynccontextmanager
async def open_viewer(
    run: str | None, runs: RunManager, caller: Caller
) -> AsyncIterator["ScreenViewer"]:
    """Starts a backend on the run's private desktop, or else on the caller's desktop."""
    variables = _private_desktop_env(run, runs, caller)
    env = {**caller.env, **variables}
    if not variables:
        await require_ready(env)
    with tempfile.TemporaryDirectory(prefix="skfiy-") as folder:
        cleanup = Cleanup(Path(folder))
        try:
            yield ScreenViewer(start_backend(env, cleanup), Policy(runs.home, caller))
        except AppNotResponding as error:
            message = f"The desktop could not be read: {error}."
            raise Fault("driver_failed", message, "Try again.") from None
        finally:
            await cleanup.run()


def _private_desktop_env(run: str | None, runs: RunManager, caller: Caller) -> Mapping[str, str]:
    """Returns the variables of the current run's private desktop, or none if it has none."""
    is_named = run or (caller.front == "cli" and caller.env.get("SKFIY_RUN"))
    if is_named or any(
        private_desktop_of(r.directory) for r in runs.runs_begun_here(caller).values()
    ):
        return private_desktop_of(runs.find(run, caller).directory)
    return {}


class ScreenViewer:
    """Lists and captures a desktop's apps, and hides those that the policy denies."""

    def __init__(self, backend: Backend, policy: Policy) -> None:
        self._backend, self._policy = backend, policy

    async def apps(self) -> list[ListedApp]:
        backend, listed = self._backend, []
        windows, front = await backend.windows(), (await backend.desktop_state()).front
        for app in await backend.apps():
            decision = self._policy_decision(app).decision
            app_windows = [
                ListedWindow(None if decision == "deny" else window.title, window.kind, window.box)
                for window in windows
                if window.pid == app.pid
            ]
            is_front = front is not None and front.pid == app.pid
            listed.append(ListedApp(app.name, app.id, app.pid, decision, is_front, app_windows))
        return listed

    async def capture(self, name: str | None) -> ScreenCapture:
        """Captures the named app's topmost window, or the whole screen."""
        return await (self._capture_screen() if name is None else self._capture_app(name))

    async def accessible_texts(self, capture: ScreenCapture) -> list[str]:
        """Returns the text in the trees of the captured apps, which is more exact than OCR."""
        texts = [window.title for window in capture.windows]
        for pid in {window.pid for window in capture.windows}:
            with suppress(AppNotResponding):
                nodes = (await self._backend.tree(pid, MAX_NODES, False)).nodes
                texts += [text for node in nodes for text in (node.name, node.value) if text]
        return texts

    async def _capture_app(self, name: str) -> ScreenCapture:
        app = find_app(await self._backend.apps(), name)
        raise_if_denied(self._policy_decision(app))
        for window in await self._backend.windows():
            if window.pid == app.pid and is_main_window(window):
                with suppress(UnsupportedOperation):
                    image = decode_image(await self._backend.capture(window))
                    return ScreenCapture(image, window.box, [window], [])
        raise Fault("capture_failed", "The app's window has just closed.", "Try again.")

    async def _capture_screen(self) -> ScreenCapture:
        backend = self._backend
        # A window may open, close or move during the capture, so the list is read twice.
        windows = await backend.windows()
        image = decode_image(await backend.capture(None))
        windows = list(dict.fromkeys(windows + await backend.windows()))
        apps = {app.pid: app for app in await backend.apps()}
        capture = ScreenCapture(image, (await backend.desktop_state()).screen, [], [])
        for window in windows:
            app = apps.get(window.pid) or _app_from_process(window.pid)
            if app and self._policy_decision(app).decision != "deny":
                capture.windows.append(window)
            else:
                # The whole window is masked, because one above it may be translucent.
                capture.mask(window.frame or window.box)
                capture.covered.append(app.name if app else "an unknown app")
        capture.covered = list(dict.fromkeys(capture.covered))
        return capture

    def _policy_decision(self, app: DesktopApp) -> PolicyDecision:
        return self._policy.app(list(app.names) or [""])


def _app_from_process(pid: int) -> DesktopApp | None:
    """Describes an app that the backend does not list, because it shows only a pop-up."""
    with suppress(*PROCESS_ERRORS):
        return DesktopApp(pid, psutil.Process(pid).name()) if pid else None
    return None
