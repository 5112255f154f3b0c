"""Keeps an app in view: reads it on demand, and between steps, to learn what moves by itself."""

import asyncio
import re
import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Literal, NamedTuple, TypeVar

from skfiy.model.elements import Box
from skfiy.model.errors import SkfiyError
from skfiy.surfaces.native.backend import AppNotResponding, Backend
from skfiy.surfaces.native.pixels import Film, changed_tiles, shoot
from skfiy.surfaces.native.reading import Reader
from skfiy.surfaces.native.snapshot import AppSnapshot, IdentityTracker, build_snapshot, differences

PERIOD = 1.3
"""Long enough for a clock that counts seconds to tick."""
PROMPT = 0.2
"""A change that comes sooner after the input is taken for its answer."""
LONGEST_DOUBT = 4.0
MEMORY = 4
MAX_PLACES = 50_000
_TIME = re.compile(r"(?<![\d:])(\d{1,2})[:.](\d\d)(?!\d)")

Verdict = Literal["effect", "ambient", "doubt"]


class Beat(NamedTuple):
    at: float
    is_numeric: bool
    is_late: bool = False
    """Of a change in a step: it is known not to have come promptly."""


class Habits:
    def __init__(self) -> None:
        self._beats: dict[Hashable, list[Beat]] = {}

    def note(self, place: Hashable, beat: Beat) -> None:
        """A change that no step caused."""
        if len(self._beats) > MAX_PLACES:
            self._beats.clear()
        self._beats[place] = [*self._beats.get(place, [])[1 - MEMORY :], beat]

    def forget(self, place: Hashable) -> None:
        """It has turned out to answer input."""
        self._beats.pop(place, None)

    def is_restless(self, place: Hashable, is_numeric: bool = True) -> bool:
        """Whether it keeps changing in this way. One that has missed three turns has stopped."""
        beats = self._beats.get(place, [])
        ticks = [beat for beat in beats if beat.is_numeric]
        if is_numeric and len(ticks) >= 2:
            beats = ticks
        elif len(beats) - len(ticks) < 3:
            return False
        period = (beats[-1].at - beats[0].at) / (len(beats) - 1)
        return time.monotonic() - beats[-1].at < 3 * max(period, PERIOD)

    def judge(self, place: Hashable, seen: Sequence[Beat], watched: float, now: float) -> Verdict:
        """Of the changes `seen` in a step, at a place that was `watched` for so long before it.

        Where it may be a clock, it gets one more period. If it recurs, it is one.
        """
        first, is_numeric = seen[0], all(beat.is_numeric for beat in seen)
        if self.is_restless(place, is_numeric):
            return "ambient"
        earlier = [b for b in self._beats.get(place, []) if b.is_numeric == is_numeric]
        gap = first.at - earlier[-1].at if earlier else None
        if gap is not None and gap < LONGEST_DOUBT:
            period = max(PERIOD, gap * 1.25)
        elif watched < PERIOD or (is_numeric and (first.is_late or earlier)):
            period = PERIOD
        else:
            return "effect"
        # Stages that follow each other at once are one change.
        turns = 1 + sum(b.at - a.at > PROMPT / 2 for a, b in pairwise(seen))
        if turns >= (2 if is_numeric else 3) or len(seen) > 8:
            return "ambient"
        return "doubt" if now < first.at + period * min(turns, 2) else "effect"


def tells_the_time(was: str, text: str) -> bool:
    """Whether it went from the last minute to this one, as a clock without seconds does."""

    def shows(words: str, moment: datetime) -> bool:
        found = _TIME.findall(words)
        return any((int(h) % 12, int(m)) == (moment.hour % 12, moment.minute) for h, m in found)

    now = datetime.now()
    return now.second < 10 and shows(text, now) and shows(was, now - timedelta(minutes=1))


T = TypeVar("T")

MAX_NODES = 2500
EAGER_SECONDS, EAGER_PAUSE, IDLE_PAUSE = 5, 0.3, 1.7
"""The idle pause is no multiple of a caret's blink or a clock's tick."""
RETRY_SECONDS = 0.05
PAINT_SECONDS = 0.7


class AppMonitor:
    def __init__(self, backend: Backend, pid: int, env: Mapping[str, str], is_frame: bool) -> None:
        """With `is_frame`, another surface reads the app's pages, and they are left out here."""
        self.backend, self.pid, self.is_frame = backend, pid, is_frame
        self.habits, self.reader = Habits(), Reader(env)
        self.latest = AppSnapshot([], [], [], 0)
        self.film: Film = {}
        self.since: dict[int, float] = {}
        """When each thing that is there was first seen."""
        self.stirred: dict[Hashable, float] = {}
        """When each place lately changed, unless that was found to be a step's effect."""
        self.wet: dict[tuple[int, Box], float] = {}
        """Where the tree has just changed, by window. The pixels there may not have followed."""
        self.is_in_step = False
        self.used_at = self.reshaped_at = time.monotonic()
        """When a step last ended, and when a window last came, went or was brought forward."""
        self._identities = IdentityTracker()
        self._with_menus: AppSnapshot | None = None
        self._lock = asyncio.Lock()

    async def look(self, max_age: float = 0) -> AppSnapshot:
        """Waits for an app that does not answer. The guard limits that."""
        asked = time.monotonic()
        while True:
            try:
                return await self.read(asked - max_age)
            except AppNotResponding:
                await asyncio.sleep(RETRY_SECONDS)

    async def until(self, find: Callable[[AppSnapshot], T], seconds: float) -> T:
        """What `find` last gave: something true, unless the time ran out."""
        deadline = time.monotonic() + seconds
        while not (found := find(await self.look())) and time.monotonic() < deadline:
            await self.backend.wait(self.pid, RETRY_SECONDS)
        return found

    async def read(self, since: float | None = None) -> AppSnapshot:
        """A reading that began at `since` or later. Raises `Silent`."""
        since = time.monotonic() if since is None else since
        async with self._lock:
            if self.latest.at >= since:
                return self.latest
            before, scene = self.latest, await self._scene(menus=False)
            now = time.monotonic()
            self.since = {id: self.since.get(id, now) for id in scene.elements}
            if [w.id for w in scene.windows] != [w.id for w in before.windows]:
                self.reshaped_at = now
            found = list(differences(before, scene)) if before.roots else []
            self.stirred = {place: at for place, at in self.stirred.items() if at > now - PERIOD}
            self.stirred |= {each.place: now for each in found if each.is_numeric}
            if not self.is_in_step:
                for place, is_numeric in {each.place: each.is_numeric for each in found}.items():
                    self.habits.note(place, Beat(now, is_numeric))
                self.wet = {spot: at for spot, at in self.wet.items() if at > now - PAINT_SECONDS}
            for each in found:
                for thing in (each.thing, each.was) if each.kind != "order" else ():
                    if thing and thing.parent and thing.window and thing.box:
                        self.wet[thing.window.id, thing.box] = now
            self.latest = scene
            return scene

    async def with_menus(self) -> AppSnapshot:
        """Has the items of closed menus and lists too."""
        async with self._lock:
            while True:
                with suppress(AppNotResponding):
                    self._with_menus = await self._scene(menus=True)
                    return self._with_menus
                await asyncio.sleep(RETRY_SECONDS)

    async def with_words(self, scene: AppSnapshot) -> AppSnapshot:
        """Has the text of bare windows too, as it is read from their pixels."""
        if not scene.bare:
            return scene
        return await self.reader.add_words(scene, await self.shoot(scene))

    async def shoot(self, scene: AppSnapshot) -> Film:
        was_in_step = self.is_in_step
        hosts = [root.window for root in scene.hosts]
        film = await shoot(self.backend, [each for each in scene.windows if each not in hosts])
        if not (was_in_step or self.is_in_step):
            beat = Beat(time.monotonic(), is_numeric=False)
            for tile in changed_tiles(self.film, film):
                self.habits.note(tile, beat)
        self.film = film
        return film

    async def keep_watch(self) -> None:
        """For as long as the run is open."""
        while True:
            is_eager = time.monotonic() < self.used_at + EAGER_SECONDS
            await asyncio.sleep(EAGER_PAUSE if is_eager else IDLE_PAUSE)
            started = time.monotonic()
            if not self.is_in_step and started > self.latest.at + EAGER_PAUSE / 2:
                with suppress(AppNotResponding, SkfiyError):
                    await self.shoot(await self.read())
                # A large app gets most of its time to itself.
                await asyncio.sleep(min(2 * (time.monotonic() - started), IDLE_PAUSE))

    async def _scene(self, menus: bool) -> AppSnapshot:
        started = time.monotonic()
        tree = await self.backend.tree(self.pid, MAX_NODES, menus, not self.is_frame)
        scene = build_snapshot(tree, await self.backend.windows(), self.pid, started)
        if self.is_frame:
            scene.leave_out_pages()
        self._identities.assign(scene, self._with_menus, self.latest)
        return scene
