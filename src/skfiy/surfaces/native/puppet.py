"""An app that another surface uses as its hands. That surface's gate and judge cover its inputs."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from skfiy.core.surface import Screenshot, ScreenshotWithheld
from skfiy.surfaces.native.backend import Input, Press, Type
from skfiy.surfaces.native.film import develop
from skfiy.surfaces.native.finding import no_window
from skfiy.surfaces.native.scene import Scene
from skfiy.surfaces.native.surface import NativeSurface

T = TypeVar("T")


class Puppet(NativeSurface):
    @property
    def has_consent(self) -> bool:
        """To the real pointer and keyboard."""
        return self._seat.has_consent

    async def play(self, *inputs: Input) -> None:
        """Brings its front window forward, and sends them once. Raises `Refusal` before any."""
        seat, backend = self._seat, self._eye.backend
        await seat.check()
        front = (await self._eye.look()).front
        if not front or not front.window:
            raise no_window()
        points = [each.point for each in inputs if not isinstance(each, Press | Type)]
        await seat.before_input(moves_pointer=bool(points))
        await seat.come_forward(front.window, next(iter(points), None))
        start = seat.desk
        await backend.send(front.window, list(inputs))
        await seat.during_step(await backend.windows(), start)

    async def photograph(self) -> Screenshot:
        """With no check for secrets, which is then the caller's to make."""
        if not (film := await self._eye.shoot(await self._look())):
            raise ScreenshotWithheld("the app has no window on screen")
        return await asyncio.to_thread(develop, film, self._seat.desk.screen)

    async def until(self, find: Callable[[Scene], T], seconds: float) -> T:
        return await self._eye.until(find, seconds)
