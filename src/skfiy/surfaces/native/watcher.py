"""Follows one step in a desktop app, until the app has come to rest."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from skfiy.core.surface import SideEffects, StepProgress
from skfiy.model.elements import Element
from skfiy.model.errors import Fault
from skfiy.model.steps import Change
from skfiy.surfaces.native.backend import AppNotResponding
from skfiy.surfaces.native.classifier import ChangeClassifier, Echoes, Sorted
from skfiy.surfaces.native.monitor import AppMonitor
from skfiy.surfaces.native.pixels import box_of
from skfiy.surfaces.native.sending import KEYED
from skfiy.surfaces.native.session import DesktopSession
from skfiy.surfaces.native.snapshot import (
    MENU_ITEMS,
    AppSnapshot,
    Difference,
    UiElement,
    id_of,
    is_main_window,
    moved,
    states_of,
    words_of,
)
from skfiy.surfaces.native.view import Refs, is_worth_a_line, squeeze

COMING = ("appeared", "disappeared")
MAX_GREYED = 8


def tell(effects: list[Difference], refs: Refs) -> Iterator[Change]:
    """A window that comes or goes, or a menu that closes, stands for all that is in it."""
    whole = {e.thing.id for e in effects if e.kind in COMING and is_main_window(e.thing.window)}
    if is_scrolled := any(each.thing.role == "scrollbar" for each in effects):
        yield Change("scroll")
    gone = [each.thing for each in effects if each.kind == "disappeared"]
    menus = {_opener(thing) for thing in gone if thing.role in MENU_ITEMS} - {None}
    yield from (Change("disappeared", Element("menu", menu.name)) for menu in menus if menu)
    greyed = [each for each in effects if _is_greying(each)]
    if len(greyed) > MAX_GREYED:  # A toolbar's buttons would crowd out what matters.
        effects = [each for each in effects if not _is_greying(each)]
        ways = Counter("disabled" if each.thing.has("disabled") else "enabled" for each in greyed)
        for way, number in ways.items():
            yield Change("look", text=f"controls {way}: {number}")
    for kind, thing, was in effects:
        is_part = thing.parent and thing.root.id in whole and kind in COMING
        is_told = kind == "disappeared" and (is_scrolled or _opener(thing) in menus)
        if is_part or is_told or thing.role == "scrollbar":
            continue
        if was:
            yield _change(thing, was, refs)
        elif kind == "order":
            yield Change(kind, refs.element(thing))
        elif kind == "appeared" and thing.is_dialog:
            yield Change("dialog", replace(refs.element(thing), role="dialog"))
        elif kind == "appeared" and is_worth_a_line(thing):
            yield Change(kind, refs.element(thing, has_ref=thing.role != "text"))
        elif is_worth_a_line(thing):
            yield Change(kind, replace(refs.element(thing, has_ref=False), states=()))


def _is_greying(effect: Difference) -> bool:
    """Whether it has only become disabled, or enabled."""
    _, thing, was = effect
    if not was or words_of(was) != words_of(thing):
        return False
    return states_of(was) ^ states_of(thing) == {"disabled"}


def _opener(item: UiElement) -> UiElement | None:
    """The item whose menu it is in, or else that menu."""
    above = list(item.ancestors())
    return next(
        (each for role in (MENU_ITEMS, ("menu",)) for each in above if each.role in role), None
    )


def focus_change(base: AppSnapshot, scene: AppSnapshot, by_keys: bool, refs: Refs) -> Change | None:
    """The caret entering a field counts, and so does whatever a key does to the focus."""
    was, now = base.focused, scene.focused
    if not now:
        return None
    if not was or was.id != now.id:
        return Change("focus", refs.element(now)) if by_keys or now.takes_text else None
    if now.node.selection and now.node.selection != was.node.selection:
        start, end = sorted(now.node.selection)
        text = "" if now.has("password") else (now.node.value or "")[start:end]
        return Change("selection", replace(refs.element(now), value=None), text)
    return None


def _change(thing: UiElement, was: UiElement, refs: Refs) -> Change:
    if not thing.parent and thing.name != was.name:
        return Change("title", text=thing.name, was=was.name)
    element = refs.element(thing, has_ref=thing.role != "text")
    if thing.node.name != was.node.name:
        return Change("changed", element, was=was.name)
    if thing.node.value != was.node.value:
        return Change("changed", element, was=None if thing.has("password") else was.node.value)
    lost = sorted(states_of(was) - states_of(thing))
    return Change("changed", element, was=", ".join(lost) or None)


REST, WINDOW_REST, PIXEL_REST = 0.03, 0.2, 0.1
"""How long nothing must change: as a rule, after a window came or went, and for pixels."""
TIMER_SECONDS = 2.2
"""An app's timers cannot be seen. An effect may take this long with no sign of work."""
RESTLESS_SECONDS = 1.5
POLL_SECONDS = 0.1
SILENT_SECONDS = 0.5
OCR_SECONDS = 10


class StepWatch:
    def __init__(
        self,
        eye: AppMonitor,
        seat: DesktopSession,
        refs: Refs,
        echoes: Echoes,
        target: UiElement | None,
        action: str,
    ) -> None:
        self._eye, self._seat, self._refs = eye, seat, refs
        self._target, self._action, self._start = target, action, seat.desk
        self._trial = ChangeClassifier(eye, echoes, target, action)
        self._effects: list[Difference] = []
        self._looking: asyncio.Task[StepProgress] | None = None
        self._latest = StepProgress()
        self._changed_at = self._shown_at = 0.0
        self._is_disturbed = False
        eye.is_in_step = True

    def sent(self, is_handled: bool = False) -> None:
        """An accessibility action may be carried out only after a button's little animation."""
        if is_handled:
            self._trial.prompt = REST
        self._trial.sent_at = self._changed_at = time.monotonic()

    async def progress(self, patience: float) -> StepProgress:
        looking = self._looking = self._looking or asyncio.create_task(self._look(patience))
        await asyncio.wait([looking], timeout=patience + SILENT_SECONDS)
        if looking.done():
            self._looking = None
            with suppress(AppNotResponding):
                self._latest = looking.result()
                return self._latest
        return StepProgress(self._latest.changes, self._latest.boxes, is_silent=True)

    def traces(self) -> SideEffects:
        return SideEffects([], [], [], [])

    def close(self) -> None:
        if self._looking:
            self._looking.cancel()
        self._trial.conclude(self._effects)
        self._eye.is_in_step, self._eye.used_at = False, time.monotonic()
        # The next baseline must not take this step's last pixels for a habit.
        self._eye.film = {}

    async def _look(self, patience: float) -> StepProgress:
        eye, trial = self._eye, self._trial
        if patience and self._latest.is_lingering:
            await asyncio.sleep(max(0.01, self._changed_at + self._rest() - time.monotonic()))
        elif patience:
            await asyncio.sleep(0.01)
            await eye.backend.wait(eye.pid, POLL_SECONDS)
        scene = await eye.read()
        is_new = trial.see(scene)
        found = trial.sort()
        has_spinner = any(t.role == "progressbar" and t.box for t in scene.elements.values())
        if has_spinner or scene.bare or not found.effects:
            is_repainted = trial.see_pixels(await eye.shoot(scene))
            is_new |= is_repainted and bool(scene.bare or not found.effects)
        if is_new:
            self._changed_at = time.monotonic()
        self._is_disturbed |= not await self._seat.during_step(scene.stack, self._start)
        self._effects = found.effects
        return await self._progress(found)

    def _rest(self) -> float:
        base, scene = self._trial.base, self._trial.scene
        if [w.id for w in base.windows] != [w.id for w in scene.windows]:
            return WINDOW_REST
        # Some buttons stay down for a moment, to show that they were pressed.
        if any(each.was and each.thing.has("pressed") for each in self._effects):
            return WINDOW_REST
        return REST if self._effects and not scene.bare else PIXEL_REST

    async def _progress(self, found: Sorted) -> StepProgress:
        trial, progress = self._trial, StepProgress(is_doubtful=found.is_doubtful)
        base, scene, now = trial.base, trial.scene, time.monotonic()
        # What may yet turn out to be a clock decides nothing, but is worth telling.
        told = found.effects + (found.likely + found.closing) * bool(found.effects)
        progress.changes = [*tell(told, self._refs), *self._other_changes(found)]
        progress.boxes = [e.thing.box for e in found.effects if e.thing.box and e.kind != "order"]
        progress.glimpsed = [
            squeeze(words_of(thing))
            for thing in found.transients
            if not (after := scene.elements.get(thing.id)) or not words_of(after)
        ]
        is_resting = scene.at >= self._changed_at + self._rest() - 0.002 and not scene.is_busy
        if scene.bare or not progress.changes:
            await self._add_pixels(progress, is_resting)
        has_effect = bool(progress.changes)
        self._shown_at = (self._shown_at or now) if has_effect else 0
        is_early = now < trial.sent_at + TIMER_SECONDS
        # What a step has set going, such as a stopwatch or a film, need not end.
        may_move = not has_effect or now < self._shown_at + RESTLESS_SECONDS
        progress.is_lingering = (has_effect and may_move and not is_resting) or (
            has_effect and is_early and self._promises_more(found.effects)
        )
        progress.is_doubtful |= is_early
        progress.work = [f"{thing.role} {thing.name}".strip() for thing in trial.spinners()]
        progress.has_focus_moved = id_of(base.focused) != id_of(scene.focused)
        came = [e.thing for e in found.effects if e.kind == "appeared" and not e.thing.parent]
        progress.is_new_view = self._action == "switch" or any(
            is_main_window(root.window) and not root.is_dialog for root in came
        )
        if any(root.is_dialog for root in came):
            progress.work = []
        if self._is_disturbed:
            progress.failure = "a person used the keyboard or the pointer while it was under way"
        return progress

    def _other_changes(self, found: Sorted) -> list[Change]:
        base, scene, desk = self._trial.base, self._trial.scene, self._seat.desk
        changes = [Change("transient", Element(t.role, words_of(t))) for t in found.transients[:5]]
        focus = focus_change(base, scene, self._action in KEYED, self._refs)
        if focus and not found.effects and not self._trial.closing_menus:
            changes.append(focus)
        is_alone = desk.user_input_count == self._start.user_input_count
        if desk.clipboard != self._start.clipboard and is_alone:
            changes.append(Change("clipboard"))
        if self._action == "switch" and scene.front and desk.front == scene.front.window:
            changes.append(Change("tab", self._refs.element(scene.front)))
        if (
            self._action == "scroll"
            and found.effects
            and not any(e.thing.role == "scrollbar" for e in found.effects)
        ):
            changes.append(Change("scroll"))
        before = {window.id: window for window in base.stack}
        kinds = {"window", "dialog", "popup", *["tooltip"] * (self._action == "hover")}
        for window in scene.windows if not (changes or found.effects) else ():
            was = before.get(window.id)
            if window.kind in kinds and (not was or was.box != window.box):
                what = "moved or changed its size" if was else "opened"
                changes.append(Change("look", text=f"a {window.kind} {what}"))
        return changes

    async def _add_pixels(self, progress: StepProgress, is_resting: bool) -> None:
        trial = self._trial
        found = trial.sort_pixels()
        progress.is_doubtful |= found.is_doubtful
        if not found.tiles:
            return
        progress.boxes += box_of(found.tiles, trial.film)
        is_scroll = self._action == "scroll" or any(
            thing.has("offscreen") != was.has("offscreen")
            for thing, was in moved(trial.base, trial.scene)
        )
        progress.changes.append(Change("scroll" if is_scroll else "look"))
        if is_resting and trial.scene.bare:
            with suppress(TimeoutError, Fault):
                progress.changes += await asyncio.wait_for(self._new_text(), OCR_SECONDS)

    async def _new_text(self) -> list[Change]:
        trial, add_words = self._trial, self._eye.reader.add_words
        before, after = await asyncio.gather(
            add_words(trial.base, trial.base_film), add_words(trial.scene, trial.film)
        )
        known = {thing.name for thing in before.elements.values()}
        fresh = [t for t in after.elements.values() if t.words and t.name not in known]
        return [Change("appeared", Element("text", thing.name)) for thing in fresh]

    def _promises_more(self, effects: list[Difference]) -> bool:
        """A window is not yet whole, a text says "Saving…", or the button has only gone grey."""
        base, scene = self._trial.base, self._trial.scene
        is_unplaced = any(not root.window and root.id not in base.elements for root in scene.roots)
        if is_unplaced or (scene.bare and not base.bare):
            return True
        shown = [e.thing for e in effects if e.kind in ("appeared", "changed")]
        shown = [thing for thing in shown if thing.root.id in base.elements]
        if any(t.role in ("text", "status") and t.name.endswith(("…", "...")) for t in shown):
            return True
        if any(t.role == "progressbar" and t.node.value for t in shown):
            return time.monotonic() < self._changed_at + RESTLESS_SECONDS / 2
        return len(shown) == len(effects) == 1 and shown[0].has("disabled")


class StartWatch:
    """Follows an app until its first window is filled in."""

    def __init__(self, eye: AppMonitor, tree_seconds: float) -> None:
        self._eye, self._deadline = eye, time.monotonic() + tree_seconds

    async def progress(self, patience: float) -> StepProgress:
        await asyncio.sleep(patience)
        eye, before = self._eye, self._eye.latest
        eye.is_in_step = True
        try:
            scene = await eye.read()
        except AppNotResponding:
            return StepProgress(is_silent=True)
        is_growing = scene.elements.keys() != before.elements.keys() or bool(moved(before, scene))
        is_waiting = bool(scene.bare or scene.is_busy) and time.monotonic() < self._deadline
        return StepProgress(is_lingering=is_growing or is_waiting)

    def traces(self) -> SideEffects:
        return SideEffects([], [], [], [])

    def close(self) -> None:
        self._eye.is_in_step, self._eye.used_at = False, time.monotonic()
