"""Looks at a desktop outside a step. It sends no input, and shows no app that is denied."""

import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from PIL import Image, ImageDraw

from skfiy.core.runs import RunManager
from skfiy.host.cleanup import Cleanup
from skfiy.host.desktop.preflight import require_ready
from skfiy.host.desktop.private import private_desktop_of
from skfiy.model.caller import Caller
from skfiy.model.desktop import ListedApp, ListedWindow
from skfiy.model.elements import Box, Point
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
from skfiy.surfaces.native.ocr import picture_of
from skfiy.surfaces.native.worker import start_backend

MAX_NODES = 2500
PAINT = (128, 128, 128)


@dataclass
class Sight:
    picture: Image.Image
    box: Box
    windows: list[Window]
    """Those that it may show."""
    covered: list[str]

    @property
    def scale(self) -> float:
        return self.picture.width / self.box.width

    def on_screen(self, box: Box) -> Box:
        x, y, width, height = (round(side / self.scale) for side in box)
        return Box(self.box.x + x, self.box.y + y, width, height)

    def paint_over(self, box: Box) -> None:
        corners = Point(box.x, box.y), Point(box.x + box.width, box.y + box.height)
        pixels = [
            ((x - self.box.x) * self.scale, (y - self.box.y) * self.scale) for x, y in corners
        ]
        ImageDraw.Draw(self.picture).rectangle(pixels, PAINT)


@asynccontextmanager
async def onlooker(run: str | None, runs: RunManager, caller: Caller) -> AsyncIterator["Onlooker"]:
    variables = _private_desktop(run, runs, caller)
    env = {**caller.env, **variables}
    if not variables:
        await require_ready(env)
    with tempfile.TemporaryDirectory(prefix="skfiy-") as folder:
        cleanup = Cleanup(Path(folder))
        try:
            yield Onlooker(start_backend(env, cleanup), Policy(runs.home, caller))
        except AppNotResponding as error:
            raise Fault("driver_failed", f"The look failed: {error}.", "Try again.") from None
        finally:
            await cleanup.run()


def _private_desktop(run: str | None, runs: RunManager, caller: Caller) -> Mapping[str, str]:
    """That of the run which a step would go to, if it has one."""
    is_named = run or (caller.front == "cli" and caller.env.get("SKFIY_RUN"))
    if is_named or any(private_desktop_of(r.directory) for r in runs.begun_here(caller).values()):
        return private_desktop_of(runs.find(run, caller).directory)
    return {}


class Onlooker:
    def __init__(self, backend: Backend, policy: Policy) -> None:
        self._backend, self._policy = backend, policy

    async def apps(self) -> list[ListedApp]:
        backend, listed = self._backend, []
        windows, front = await backend.windows(), (await backend.desktop_state()).front
        for app in await backend.apps():
            decision = self._judge(app).decision
            own = [
                ListedWindow(None if decision == "deny" else window.title, window.kind, window.box)
                for window in windows
                if window.pid == app.pid
            ]
            is_front = front is not None and front.pid == app.pid
            listed.append(ListedApp(app.name, app.id, app.pid, decision, is_front, own))
        return listed

    async def see(self, name: str | None) -> Sight:
        return await (self._screen() if name is None else self._window_of(name))

    async def texts(self, sight: Sight) -> list[str]:
        """What its apps themselves say they show. Unlike OCR, that is exact."""
        texts = [window.title for window in sight.windows]
        for pid in {window.pid for window in sight.windows}:
            with suppress(AppNotResponding):
                nodes = (await self._backend.tree(pid, MAX_NODES, False)).nodes
                texts += [text for node in nodes for text in (node.name, node.value) if text]
        return texts

    async def _window_of(self, name: str) -> Sight:
        app = find_app(await self._backend.apps(), name)
        raise_if_denied(self._judge(app))
        for window in await self._backend.windows():
            if window.pid == app.pid and window.kind in ("window", "dialog"):
                with suppress(UnsupportedOperation):
                    picture = picture_of(await self._backend.capture(window))
                    return Sight(picture, window.box, [window], [])
        raise Fault("capture_failed", "Its window has just closed.", "Look again.")

    async def _screen(self) -> Sight:
        backend = self._backend
        # Before and after, as a window may come, go or move meanwhile.
        windows = await backend.windows()
        picture = picture_of(await backend.capture(None))
        windows = list(dict.fromkeys(windows + await backend.windows()))
        apps = {app.pid: app for app in await backend.apps()}
        sight = Sight(picture, (await backend.desktop_state()).screen, [], [])
        for window in windows:
            app = apps.get(window.pid) or _from_process(window.pid)
            if app and self._judge(app).decision != "deny":
                sight.windows.append(window)
            else:
                # All of it, because a window above may be translucent.
                sight.paint_over(window.frame or window.box)
                sight.covered.append(app.name if app else "an unknown app")
        sight.covered = list(dict.fromkeys(sight.covered))
        return sight

    def _judge(self, app: DesktopApp) -> PolicyDecision:
        return self._policy.app([name for name in (app.name, app.id, app.program) if name] or [""])


def _from_process(pid: int) -> DesktopApp | None:
    """For one that shows only a menu or a pop-up."""
    with suppress(psutil.Error):
        return DesktopApp(pid, psutil.Process(pid).name()) if pid else None
    return None
