"""A run's screenshots. Each step's is finished after its answer, and before the next input."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from skfiy.core.scribe import Scribe
from skfiy.core.surface import Picture, Surface, Withheld
from skfiy.evidence.found import FEW
from skfiy.host.home import private
from skfiy.model.entries import AnyEntry, Moment, Pictured
from skfiy.model.errors import Fault, SkfiyError, disk_fault

FOLDER = "screenshots"
SECONDS = 4
NO_ANSWER = "the app did not answer"
LEARNED_LATER = "it showed what turned out to be a secret"


class Shot(NamedTuple):
    path: Path | None
    scale: float = 1
    withheld: str = ""


class Take(NamedTuple):
    picture: Picture
    texts: frozenset[str]
    """What was on screen. It stays in memory, to be searched for secrets that are learned later."""


class Camera:
    def __init__(self, directory: Path, surface: Surface, scribe: Scribe) -> None:
        self._directory, self._surface, self._scribe = directory, surface, scribe
        self._pending: asyncio.Task[None] | None = None
        self._early: asyncio.Task[Take | None] | None = None
        self._count = 0
        self._files: dict[frozenset[str], list[str]] = {}
        """The files that are kept, by the text that they show."""
        scribe.on_learning = self._remove_revealing

    def start_early(self) -> None:
        """Called once an input is sent. A quick step then shares its frame with its picture."""

        async def attempt() -> Take | None:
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
            taken = await early if early and is_timely and not withheld else None
            with suppress(Fault):  # The journal keeps what a full disk refuses.
                steady = taken if taken and taken.picture.is_steady else None
                await self.take(step, "after", withheld, steady)

        self._pending = asyncio.create_task(take())

    async def finish(self) -> None:
        if self._pending:
            await asyncio.shield(self._pending)

    async def take(
        self, step: int, moment: Moment, withheld: str = "", taken: Take | None = None
    ) -> Shot:
        entry = Pictured(step=step, moment=moment, withheld=withheld)
        shot = Shot(None, withheld=withheld) if withheld else await self._shoot(entry, taken)
        entry.withheld = shot.withheld
        self._scribe.write(entry)
        return shot

    async def _picture(self) -> Take:
        texts = set()

        def is_secret(text: str) -> bool:
            texts.add(text)
            return self._scribe.is_on_screen(text)

        async with asyncio.timeout(SECONDS):
            return Take(await self._surface.picture(is_secret), frozenset(texts))

    def _remove_revealing(self, anchors: Sequence[str]) -> None:
        def reveals(text: str) -> bool:
            may_hold = len(anchors) > FEW or any(word in text for word in anchors)
            return may_hold and self._scribe.secrets.is_on_screen(text)

        revealing = [texts for texts in self._files if any(map(reveals, texts))]
        names = {name for texts in revealing for name in self._files.pop(texts)}

        def withdraw(entry: AnyEntry) -> AnyEntry:
            if isinstance(entry, Pictured) and entry.file in names:
                return replace(entry, file=None, sha256="", withheld=LEARNED_LATER)
            return entry

        for name in names:
            (self._directory / name).unlink(missing_ok=True)
        if names:
            self._scribe.amend(withdraw)

    async def _shoot(self, entry: Pictured, taken: Take | None) -> Shot:
        self._count += 1
        name = f"{FOLDER}/{self._count:04}-step{entry.step}-{entry.moment}.jpg"
        path = self._directory / name
        try:
            known = len(self._scribe.secrets)
            picture, texts = taken or await self._picture()
            self._scribe.catch_up()
            is_news = taken or len(self._scribe.secrets) != known
            if is_news and any(map(self._scribe.secrets.is_on_screen, texts)):
                raise Withheld(LEARNED_LATER)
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
        self._files.setdefault(texts, []).append(name)
        entry.file, entry.viewport = name, picture.viewport
        entry.sha256 = sha256(picture.jpeg).hexdigest()
        return Shot(path, picture.scale)
