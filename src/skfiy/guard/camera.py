"""A run's screenshots. Each step's is finished after its answer, and before the next input."""

import asyncio
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from skfiy.guard.scribe import Scribe
from skfiy.host.home import private
from skfiy.model.entries import Moment, Pictured
from skfiy.model.errors import Fault, SkfiyError, disk_fault
from skfiy.surfaces.protocol import Picture, Surface, Withheld

FOLDER = "screenshots"
SECONDS = 4
NO_ANSWER = "the app did not answer"


class Shot(NamedTuple):
    path: Path | None
    scale: float = 1
    withheld: str = ""


class Camera:
    def __init__(self, directory: Path, surface: Surface, scribe: Scribe) -> None:
        self._directory, self._surface, self._scribe = directory, surface, scribe
        self._pending: asyncio.Task[None] | None = None
        self._early: asyncio.Task[Picture | None] | None = None
        self._count = 0

    def start_early(self) -> None:
        """Called once an input is sent. A quick step then shares its frame with its picture."""

        async def attempt() -> Picture | None:
            with suppress(Withheld, TimeoutError, SkfiyError):
                return await self._picture()
            return None

        self._early = asyncio.create_task(attempt())

    def take_soon(self, step: int, withheld: str = "") -> None:
        early, self._early = self._early, None
        # One that was finished before the step was may not show the outcome.
        is_timely, earlier = early and not early.done(), self._pending

        async def take() -> None:
            if earlier:
                await earlier
            picture = await early if early and is_timely and not withheld else None
            with suppress(Fault):  # The journal keeps what a full disk refuses.
                steady = picture if picture and picture.is_steady else None
                await self.take(step, "after", withheld, steady)

        self._pending = asyncio.create_task(take())

    async def finish(self) -> None:
        if self._pending:
            await asyncio.shield(self._pending)

    async def take(
        self, step: int, moment: Moment, withheld: str = "", picture: Picture | None = None
    ) -> Shot:
        entry = Pictured(step=step, moment=moment, withheld=withheld)
        shot = Shot(None, withheld=withheld) if withheld else await self._shoot(entry, picture)
        entry.withheld = shot.withheld
        self._scribe.write(entry)
        return shot

    async def _picture(self) -> Picture:
        async with asyncio.timeout(SECONDS):
            return await self._surface.picture(self._scribe.holds_secret)

    async def _shoot(self, entry: Pictured, picture: Picture | None) -> Shot:
        self._count += 1
        name = f"{FOLDER}/{self._count:04}-step{entry.step}-{entry.moment}.jpg"
        path = self._directory / name
        try:
            picture = picture or await self._picture()
            path.parent.mkdir(0o700, exist_ok=True)
            with open(path, "wb", opener=private) as file:
                file.write(picture.jpeg)
        except Withheld as reason:
            return Shot(None, withheld=str(reason))
        except TimeoutError:
            return Shot(None, withheld=NO_ANSWER)
        except SkfiyError as error:
            return Shot(None, withheld=error.message)
        except OSError as error:
            path.unlink(missing_ok=True)
            return Shot(None, withheld=disk_fault(error).message)
        entry.file, entry.viewport = name, picture.viewport
        entry.sha256 = sha256(picture.jpeg).hexdigest()
        return Shot(path, picture.scale)
