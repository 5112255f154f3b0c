"""Keeps an app in view: reads it on demand, and between steps, to learn what moves by itself."""

import asyncio
import time
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from typing import TypeVar

from skfiy.model.elements import Box
from skfiy.model.errors import SkfiyError
from skfiy.surfaces.native.backend import Backend, Silent
from skfiy.surfaces.native.differences import differences
from skfiy.surfaces.native.film import Film, changed_tiles, shoot
from skfiy.surfaces.native.habits import PERIOD, Beat, Habits
from skfiy.surfaces.native.reading import Reader
from skfiy.surfaces.native.scene import Identities, Scene, build

T = TypeVar("T")

MAX_NODES = 2500
EAGER_SECONDS, EAGER_PAUSE, IDLE_PAUSE = 5, 0.3, 1.7
"""The idle pause is no multiple of a caret's blink or a clock's tick."""
RETRY_SECONDS = 0.05
PAINT_SECONDS = 0.7


class Eye:
    def __init__(self, backend: Backend, pid: int, env: Mapping[str, str], is_frame: bool) -> None:
        """With `is_frame`, another surface reads the app's pages, and they are left out here."""
        self.backend, self.pid, self.is_frame = backend, pid, is_frame
        self.habits, self.reader = Habits(), Reader(env)
        self.latest = Scene([], [], [], 0)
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
        self._identities = Identities()
        self._with_menus: Scene | None = None
        self._lock = asyncio.Lock()

    async def look(self, max_age: float = 0) -> Scene:
        """Waits for an app that does not answer. The guard limits that."""
        asked = time.monotonic()
        while True:
            try:
                return await self.read(asked - max_age)
            except Silent:
                await asyncio.sleep(RETRY_SECONDS)

    async def until(self, find: Callable[[Scene], T], seconds: float) -> T:
        """What `find` last gave: something true, unless the time ran out."""
        deadline = time.monotonic() + seconds
        while not (found := find(await self.look())) and time.monotonic() < deadline:
            await self.backend.wait(self.pid, RETRY_SECONDS)
        return found

    async def read(self, since: float | None = None) -> Scene:
        """A reading that began at `since` or later. Raises `Silent`."""
        since = time.monotonic() if since is None else since
        async with self._lock:
            if self.latest.at >= since:
                return self.latest
            before, scene = self.latest, await self._scene(menus=False)
            now = time.monotonic()
            self.since = {id: self.since.get(id, now) for id in scene.things}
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

    async def with_menus(self) -> Scene:
        """Has the items of closed menus and lists too."""
        async with self._lock:
            while True:
                with suppress(Silent):
                    self._with_menus = await self._scene(menus=True)
                    return self._with_menus
                await asyncio.sleep(RETRY_SECONDS)

    async def with_words(self, scene: Scene) -> Scene:
        """Has the text of bare windows too, as it is read from their pixels."""
        if not scene.bare:
            return scene
        return await self.reader.add_words(scene, await self.shoot(scene))

    async def shoot(self, scene: Scene) -> Film:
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
                with suppress(Silent, SkfiyError):
                    await self.shoot(await self.read())
                # A large app gets most of its time to itself.
                await asyncio.sleep(min(2 * (time.monotonic() - started), IDLE_PAUSE))

    async def _scene(self, menus: bool) -> Scene:
        started = time.monotonic()
        tree = await self.backend.tree(self.pid, MAX_NODES, menus, not self.is_frame)
        scene = build(tree, await self.backend.windows(), self.pid, started)
        if self.is_frame:
            scene.leave_out_pages()
        self._identities.assign(scene, self._with_menus, self.latest)
        return scene
