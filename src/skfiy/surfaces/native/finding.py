"""From the way a caller points at an element to that element."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

from skfiy.core.surface import StepRefused
from skfiy.model.elements import Box, Point
from skfiy.model.intents import TargetQuery
from skfiy.model.steps import Status
from skfiy.surfaces.native.eye import Eye
from skfiy.surfaces.native.geometry import centre, contains
from skfiy.surfaces.native.outline import is_worth_a_line, squeeze
from skfiy.surfaces.native.refs import Refs
from skfiy.surfaces.native.scene import CONTROLS, Scene, Thing

MAX_CANDIDATES = 8
WHOLE = 2
"""Matches up to this grade are of the whole name."""


class Finder:
    def __init__(self, eye: Eye, refs: Refs) -> None:
        self._eye, self._refs = eye, refs

    async def find(
        self, query: TargetQuery, scene: Scene, prefer: Iterable[str] = CONTROLS
    ) -> Thing:
        """Looks into closed menus only if nothing in sight has that whole name."""
        scene = await self._eye.with_words(scene)
        if query.at:
            return self._at(query.at, scene)
        if query.ref:
            return await self.by_ref(query.ref, scene)
        grade, found = await self._by_name(query, scene, tuple(prefer))
        if grade > WHOLE and not scene.bare:
            full = await self._eye.with_menus()
            hidden_grade, hidden = await self._by_name(query, full, tuple(prefer))
            found, scene = hidden if hidden_grade < grade else found, full
        if len(found) == 1:
            return found[0]
        if found:
            candidates = [self._refs.element(thing) for thing in found[:MAX_CANDIDATES]]
            reason, fix = f"{len(found)} elements fit {query}", "Choose one with --ref."
            raise StepRefused(Status.AMBIGUOUS, reason, fix, candidates=candidates)
        raise self._not_found(query, scene)

    async def by_ref(self, ref: str, scene: Scene) -> Thing:
        id = self._refs.id_of(ref)
        if id and id not in scene.things and not scene.bare:
            scene = await self._eye.with_menus()
        return self._refs.resolve(ref, scene)

    async def _by_name(
        self, query: TargetQuery, scene: Scene, prefer: tuple[str, ...]
    ) -> tuple[int, list[Thing]]:
        things: Iterable[Thing] = scene.things.values()
        if query.within:
            things = (await self.by_ref(query.within, scene)).descendants()
        ranked = [
            (
                (grade > WHOLE, bool(scene.blocker(t)), t.role not in prefer, t.has("hidden")),
                (t.role not in CONTROLS, not t.parent, grade, row_grade, t.has("disabled")),
                t,
            )
            for t in things
            if query.role in (None, t.role) and (t.role == "text" or is_worth_a_line(t))
            if (grade := grade_of(query.name, t.name) if query.name else 0) is not None
            if (row_grade := grade_of(query.row, self._refs.row(t)) if query.row else 0) is not None
        ]
        if not ranked:
            return WHOLE + 9, []
        best = min(ranked, key=lambda each: each[:2])[:2]
        found = [thing for *rank, thing in ranked if tuple(rank) == best]
        # A row and its only cell, or a button in a button, are one thing to a person.
        return best[1][2], [t for t in found if not any(above in found for above in t.ancestors())]

    def _at(self, point: Point, scene: Scene) -> Thing:
        window = next((w for w in scene.windows if contains(w.box, point)), None)
        if not window:
            reason = f"the point {point.x:g},{point.y:g} is in no window of the app"
            raise StepRefused(
                Status.NOT_FOUND, reason, "Take a screenshot, and choose a point in it."
            )
        is_popup = window.kind == "popup"
        under = [
            thing
            for thing in scene.things.values()
            if thing.box and contains(thing.box, point)
            if thing.window == window or (is_popup and contains(window.box, centre(thing.box)))
        ]
        if is_popup:  # What lies beneath it is not what would be hit.
            under = [t for t in under if t.window == window or _is_in_menu(t)] or under
        controls = [thing for thing in under if thing.role in CONTROLS]
        if not under:
            raise StepRefused(
                Status.NOT_FOUND, "the window there is still opening", "", may_pass=True
            )
        return min(reversed(controls or under), key=lambda thing: _area(thing.box))

    def _not_found(self, query: TargetQuery, scene: Scene) -> StepRefused:
        if not scene.roots:
            return no_window()
        named = {plain(t.name): t for t in scene.things.values() if t.name and is_worth_a_line(t)}
        near = get_close_matches(plain(query.name or ""), named, MAX_CANDIDATES // 2, 0.5)
        fix = "Run `skfiy observe` to see what is there."
        if scene.left_out:
            fix += " A long list has only the rows in sight: scroll it."
        candidates = [self._refs.element(named[name]) for name in near]
        reason = f"nothing fits {query}"
        return StepRefused(Status.NOT_FOUND, reason, fix, candidates=candidates, may_pass=True)


def no_window() -> StepRefused:
    reason, fix = "the app has no window on screen", "If it has quit, end the run."
    return StepRefused(Status.NOT_FOUND, reason, fix, may_pass=True)


def plain(name: str) -> str:
    """Without the dots and colons that menus and labels end in."""
    return squeeze(name).rstrip(".…:： ").casefold()


def grade_of(wanted: str, name: str) -> int | None:
    """How well a name fits, the best being 0."""
    if not name or not wanted.strip():
        return None
    if squeeze(wanted) == squeeze(name):
        return 0
    if squeeze(wanted).casefold() == squeeze(name).casefold():
        return 1
    if not (part := plain(wanted)):
        return None
    if part == plain(name):
        return WHOLE
    if re.search(rf"(?<!\w){re.escape(part)}(?!\w)", plain(name)):
        return WHOLE + 1
    # Words of many scripts have no spaces around them.
    return WHOLE + 2 if not part.isascii() and part in plain(name) else None


def point_of(thing: Thing, query: TargetQuery | None) -> Point | None:
    """Where the pointer would go. In a line that was read from pixels, to the words named."""
    if query and query.at:
        return query.at
    wanted = plain(query.name or "").split() if query else []
    for word in thing.words if wanted else ():
        if word.box and grade_of(wanted[0], word.name) is not None:
            return centre(word.box)
    return centre(thing.box) if thing.box else None


def _is_in_menu(thing: Thing) -> bool:
    return any(above.role in ("menubar", "menu", "combobox") for above in thing.ancestors())


def _area(box: Box | None) -> float:
    return box.width * box.height if box else 0
