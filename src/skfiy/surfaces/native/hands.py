"""Carries out a way: all that comes before the baseline, and then the input, once."""

import asyncio
import math
import time
from contextlib import suppress

from skfiy.core.surface import InputNotSent, StepRefused
from skfiy.model.steps import Status
from skfiy.surfaces.native.backend import Input, Move, Unsupported, Verb
from skfiy.surfaces.native.eye import Eye
from skfiy.surfaces.native.ladder import Ladder, Way
from skfiy.surfaces.native.scene import Scene, Thing
from skfiy.surfaces.native.seat import Seat

FOCUS_SECONDS = 2.0
FADE_SECONDS = 0.4
"""Themes fade from one look to the next for about half of that."""
FRAME_SECONDS = 0.05


class Hands:
    def __init__(self, eye: Eye, seat: Seat, ladder: Ladder) -> None:
        self._eye, self._seat, self._ladder, self._backend = eye, seat, ladder, eye.backend

    async def get_ready(self, way: Way, hovers: bool) -> Scene:
        """Raises, focuses and hovers, so that none of that is taken for the step's effect."""
        eye, seat = self._eye, self._seat
        await seat.before_input(moves_pointer=way.point is not None)
        is_touched = way.focus is not None
        if way.rung == "foreground" and way.window and not way.on_window:
            is_touched |= await seat.come_forward(way.window, way.point)
            if way.point and hovers and way.point != seat.desk.pointer:
                await self._backend.send(way.window, [Move(way.point)])
                is_touched = True
        eye.is_in_step = True
        try:
            if way.focus:
                await self._focus(way.focus)
            if is_touched:
                eye.reshaped_at = time.monotonic()
            # Keys change the tree, so the fading of a focus ring is no reason to wait.
            is_fading = time.monotonic() < eye.reshaped_at + FADE_SECONDS
            if is_fading and not way.focus:
                await self._let_fade()
            if is_touched or is_fading or await self._backend.wait(eye.pid, 0):
                eye.is_in_step = is_touched
                await eye.look()
            await eye.shoot(await eye.look(max_age=FRAME_SECONDS))
        finally:
            eye.is_in_step = False
        return eye.latest

    async def deliver(self, way: Way) -> None:
        window = way.window
        try:
            if way.call:
                await self._perform(*way.call)
            elif way.on_window == "close" and window:
                await self._backend.close(window)
        except Unsupported as reason:
            if way.call:
                self._ladder.spent.add((way.call[0].id, way.call[1]))
            fix = "Use the app's own controls."
            raise InputNotSent(
                Status.NOT_ENABLED, str(reason), fix, may_pass=bool(way.call)
            ) from None
        self._ladder.spent.clear()
        if way.on_window == "switch" and window:
            await self._seat.come_forward(window, None)
        inputs = way.inputs
        if way.option:
            # Keys for a list must not reach the window instead. The guard limits the wait.
            await self._seat.await_windows(
                lambda own: any(w.kind == "popup" for w in own), math.inf
            )
            await self._give(way, inputs[:-1])
            await self._await_mark(way.option)
            inputs = inputs[-1:]
        await self._give(way, inputs)

    async def _perform(self, thing: Thing, verb: Verb, value: str) -> None:
        key = self._eye.latest.things.get(thing.id, thing).node.key
        await self._backend.perform(self._eye.pid, key, verb, value)

    async def _give(self, way: Way, inputs: list[Input]) -> None:
        if inputs and way.rung == "foreground":
            await self._backend.send(way.window, inputs)
        elif inputs and way.window:
            await self._backend.post(way.window, inputs)

    async def _await_mark(self, option: Thing) -> None:
        """Qt shows each key to the accessibility bus first, so Enter could overtake the arrows."""

        def is_marked(scene: Scene) -> bool:
            return any(t.name == option.name and t.has("selected") for t in scene.things.values())

        await self._eye.until(is_marked, FOCUS_SECONDS)

    async def _focus(self, thing: Thing) -> None:
        def has_focus(scene: Scene) -> bool:
            return thing.id in scene.things and scene.things[thing.id].has("focused")

        with suppress(Unsupported):
            await self._perform(thing, "focus", "")
            if await self._eye.until(has_focus, FOCUS_SECONDS):
                return
        self._ladder.spent.add((thing.id, "focus"))
        fix = "Click it, then type without a target."
        raise StepRefused(Status.NOT_ENABLED, "it does not take the focus", fix, may_pass=True)

    async def _let_fade(self) -> None:
        eye = self._eye
        film = await eye.shoot(eye.latest)
        while time.monotonic() < eye.reshaped_at + FADE_SECONDS:
            await asyncio.sleep(FRAME_SECONDS)
            before, film = film, await eye.shoot(eye.latest)
            if all(id in before and before[id].image == take.image for id, take in film.items()):
                return
