"""From the way a caller points at an element to that element."""

import re
from collections.abc import Iterable
from contextlib import suppress
from difflib import get_close_matches

from skfiy.core.surface import BeforeMoving, StepRefused
from skfiy.model.elements import Box, Point
from skfiy.model.errors import BadInput
from skfiy.model.intents import Chord, Intent, TargetQuery
from skfiy.model.steps import Status
from skfiy.policy.hazards import is_confirmation
from skfiy.surfaces.native.backend import UnsupportedOperation, Window
from skfiy.surfaces.native.geometry import centre, contains
from skfiy.surfaces.native.monitor import AppMonitor
from skfiy.surfaces.native.sending import KEYED, Errand
from skfiy.surfaces.native.snapshot import (
    CHOICES,
    CONTROLS,
    MENU_ITEMS,
    AppSnapshot,
    UiElement,
    is_main_window,
)
from skfiy.surfaces.native.view import Refs, is_worth_a_line, squeeze

MAX_CANDIDATES = 8
WHOLE = 2
"""Matches up to this grade are of the whole name."""


class Finder:
    def __init__(self, eye: AppMonitor, refs: Refs) -> None:
        self._eye, self._refs = eye, refs

    async def find(
        self, query: TargetQuery, scene: AppSnapshot, prefer: Iterable[str] = CONTROLS
    ) -> UiElement:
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

    async def by_ref(self, ref: str, scene: AppSnapshot) -> UiElement:
        id = self._refs.id_of(ref)
        if id and id not in scene.elements and not scene.bare:
            scene = await self._eye.with_menus()
        return self._refs.resolve(ref, scene)

    async def _by_name(
        self, query: TargetQuery, scene: AppSnapshot, prefer: tuple[str, ...]
    ) -> tuple[int, list[UiElement]]:
        elements: Iterable[UiElement] = scene.elements.values()
        if query.within:
            elements = (await self.by_ref(query.within, scene)).descendants()
        ranked = [
            (
                (grade > WHOLE, bool(scene.blocker(t)), t.role not in prefer, t.has("hidden")),
                (t.role not in CONTROLS, not t.parent, grade, row_grade, t.has("disabled")),
                t,
            )
            for t in elements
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

    def _at(self, point: Point, scene: AppSnapshot) -> UiElement:
        window = next((w for w in scene.windows if contains(w.box, point)), None)
        if not window:
            reason = f"the point {point.x:g},{point.y:g} is in no window of the app"
            raise StepRefused(
                Status.NOT_FOUND, reason, "Take a screenshot, and choose a point in it."
            )
        is_popup = window.kind == "popup"
        under = [
            thing
            for thing in scene.elements.values()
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

    def _not_found(self, query: TargetQuery, scene: AppSnapshot) -> StepRefused:
        if not scene.roots:
            return no_window()
        named = {
            normalize_name(t.name): t
            for t in scene.elements.values()
            if t.name and is_worth_a_line(t)
        }
        near = get_close_matches(normalize_name(query.name or ""), named, MAX_CANDIDATES // 2, 0.5)
        fix = "Run `skfiy observe` to see what is there."
        if scene.left_out:
            fix += " A long list has only the rows in sight: scroll it."
        candidates = [self._refs.element(named[name]) for name in near]
        reason = f"nothing fits {query}"
        return StepRefused(Status.NOT_FOUND, reason, fix, candidates=candidates, may_pass=True)


def no_window() -> StepRefused:
    reason, fix = "the app has no window on screen", "If it has quit, end the run."
    return StepRefused(Status.NOT_FOUND, reason, fix, may_pass=True)


def normalize_name(name: str) -> str:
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
    if not (part := normalize_name(wanted)):
        return None
    if part == normalize_name(name):
        return WHOLE
    if re.search(rf"(?<!\w){re.escape(part)}(?!\w)", normalize_name(name)):
        return WHOLE + 1
    # Words of many scripts have no spaces around them.
    return WHOLE + 2 if not part.isascii() and part in normalize_name(name) else None


def point_of(thing: UiElement, query: TargetQuery | None) -> Point | None:
    """Where the pointer would go. In a line that was read from pixels, to the words named."""
    if query and query.at:
        return query.at
    wanted = normalize_name(query.name or "").split() if query else []
    for word in thing.words if wanted else ():
        if word.box and grade_of(wanted[0], word.name) is not None:
            return centre(word.box)
    return centre(thing.box) if thing.box else None


def _is_in_menu(thing: UiElement) -> bool:
    return any(above.role in ("menubar", "menu", "combobox") for above in thing.ancestors())


def _area(box: Box | None) -> float:
    return box.width * box.height if box else 0


LOOKING = ("hover", "scroll", "right-click")
TYPED_IN = ("textbox", "searchbox", "spinbutton", "slider")
PREFERRED = {"type": TYPED_IN, "fill": TYPED_IN, "select": ("combobox", "listbox", "tablist")}
"""The roles that an action means, of several elements with one name."""
MAX_CHOICES = 20


class Errands:
    def __init__(self, eye: AppMonitor, refs: Refs, finder: Finder) -> None:
        self._eye, self._refs, self._finder = eye, refs, finder
        self.has_scrolled = False
        self.destination: UiElement | None = None
        self.focus: int | None = None
        """What had the focus when the app was last in front. From behind, it does not say."""

    async def make(self, intent: Intent, scene: AppSnapshot, before_moving: BeforeMoving) -> Errand:
        self.has_scrolled, self.destination = False, None
        if not (front := scene.front) or not front.window:
            raise no_window()
        if intent.action in ("switch", "close"):
            root = self._window(intent.tab, scene) if intent.tab else front
            return Errand(intent, root, root.window)
        if intent.action in ("accept", "dismiss"):
            return self._answer(intent, scene, front)
        if intent.target:
            return await self._aimed(intent, intent.target, scene, before_moving)
        if intent.action == "scroll":
            areas = [
                t for t in front.descendants() if t.role in ("scrollarea", "listbox") and t.box
            ]
            area = max(
                areas, key=lambda t: t.box.width * t.box.height if t.box else 0, default=front
            )
            return Errand(intent, area, front.window, point_of(area, None))
        return self._unaimed(intent, scene, front)

    def _unaimed(self, intent: Intent, scene: AppSnapshot, front: UiElement) -> Errand:
        thing = scene.focused or scene.elements.get(self.focus or 0)
        if thing and thing.root is not front:
            thing = None
        # Keys for a focus that nobody can name could be a password, or press any button.
        chord = intent.chord
        is_for_window = chord and (chord.key == "Escape" or set(chord.modifiers) - {"Shift"})
        is_known = bool(thing or is_for_window or front.has("active") or front in scene.bare)
        return Errand(intent, thing, front.window, has_focus=is_known or bool(scene.menu))

    async def _aimed(
        self, intent: Intent, query: TargetQuery, scene: AppSnapshot, pause: BeforeMoving
    ) -> Errand:
        prefer = PREFERRED.get(intent.action, CONTROLS)
        thing = await self._reach(await self._finder.find(query, scene, prefer), pause)
        scene = self._eye.latest
        point = point_of(thing, query)
        self._check(thing, intent, scene)
        errand = Errand(intent, thing, thing.window, point)
        if point and (top := _window_at(point, scene)) and top.kind == "popup":
            if not _is_in(top, thing):
                fix = "Close it first: skfiy act press --key Escape"
                raise self._refusal(Status.NOT_VISIBLE, thing, "an open menu covers it", fix)
            errand.window = top
        if intent.action in KEYED:
            focused = scene.focused or scene.elements.get(self.focus or 0)
            errand.has_focus = not thing.parent or (focused is not None and focused.id == thing.id)
            errand.window = thing.window
        if intent.action == "select":
            errand.option = await self._option(thing, intent.text or "")
            errand.point = point if errand.option.has("hidden") else point_of(errand.option, None)
        if intent.destination:
            self.destination = end = await self._finder.find(intent.destination, scene)
            if not (to := point_of(end, intent.destination)):
                raise self._refusal(Status.NOT_VISIBLE, end, "it is not on screen", "Scroll to it.")
            errand.to = to
        return errand

    async def _reach(self, thing: UiElement, before_moving: BeforeMoving) -> UiElement:
        """Scrolls to it, where that can be done without input."""
        eye = self._eye
        if thing.has("offscreen") and "reveal" in thing.node.verbs:
            await before_moving()
            with suppress(UnsupportedOperation):
                await eye.backend.perform(eye.pid, thing.node.key, "reveal", "")
                self.has_scrolled, eye.is_in_step = True, True
                try:
                    scene = await eye.look()
                finally:
                    eye.is_in_step = False
                eye.reshaped_at = scene.at
                return scene.elements.get(thing.id, thing)
        return thing

    def _check(self, thing: UiElement, intent: Intent, scene: AppSnapshot) -> None:
        root = scene.elements.get(thing.root.id)
        if root and (dialog := scene.blocker(root)):
            refusal = self._refusal(Status.NOT_VISIBLE, thing, "it is covered", "Answer it first.")
            refusal.cover = self._refs.element(dialog)
            raise refusal
        menus = [above for above in thing.ancestors() if above.role in MENU_ITEMS]
        is_disabled = any(each.has("disabled") for each in (thing, *menus))
        if is_disabled and intent.action not in LOOKING:
            fix = "Find out what the app needs first."
            raise self._refusal(Status.NOT_ENABLED, thing, "it is disabled", fix)
        if intent.action in ("fill", "type") and thing.has("readonly"):
            raise self._refusal(Status.NOT_ENABLED, thing, "it is read-only", "Choose another.")
        if intent.action == "fill" and not (thing.takes_text or thing.role == "slider"):
            fix = "Name a text field. For a list use select, and where the app has no tree, type."
            refusal = self._refusal(Status.NOT_ENABLED, thing, "it takes no text", fix)
            refusal.may_pass = False
            raise refusal
        opens_more = thing.role in MENU_ITEMS and thing.children
        if thing.has("hidden") and (
            intent.action != "click" or opens_more or thing.role == "option"
        ):
            opener = next((a for a in thing.ancestors() if a.box and a.role in CONTROLS), thing)
            fix = f"Open it first: skfiy act click --ref {self._refs.element(opener).ref}"
            refusal = self._refusal(Status.NOT_VISIBLE, thing, "it is in a closed menu", fix)
            refusal.may_pass = False
            raise refusal

    async def _option(self, field: UiElement, text: str) -> UiElement:
        full = (await self._eye.with_menus()).elements.get(field.id, field)
        options = [
            t for t in full.descendants() if t.role in (*CHOICES, *MENU_ITEMS, "tab") and t.name
        ]
        grades = {t: grade for t in options if (grade := grade_of(text, t.name)) is not None}
        found = [t for t in grades if grades[t] == min(grades.values())]
        if len(found) != 1:
            status = Status.AMBIGUOUS if found else Status.NOT_FOUND
            reason = f"{len(found) or 'none'} of its options fit that text"
            refusal = self._refusal(status, field, reason, "Give the whole name of one.")
            shown = (found or options)[:MAX_CHOICES]
            refusal.candidates = [self._refs.element(each, has_ref=False) for each in shown]
            refusal.may_pass = not options
            raise refusal
        if found[0].has("disabled"):
            raise self._refusal(Status.NOT_ENABLED, found[0], "it is disabled", "Choose another.")
        return found[0]

    def _answer(self, intent: Intent, scene: AppSnapshot, front: UiElement) -> Errand:
        if intent.text is not None:
            fix = "Fill the dialog's field first, then accept."
            raise BadInput("usage", "In a desktop app, accept takes no text.", fix)
        if not front.is_dialog:
            fix = "Run `skfiy observe` to see what is there."
            raise StepRefused(Status.NOT_FOUND, "no dialog is open", fix, may_pass=True)
        if intent.action == "dismiss":
            escape = Intent("press", chord=Chord("Escape"), foreground=intent.foreground)
            return Errand(escape, front, front.window)
        buttons = front.buttons
        # The default button of a dangerous question is often Cancel.
        agreeing = [button for button in buttons if is_confirmation(button.name)]
        button = agreeing[0] if len(agreeing) == 1 else None
        if not button and (default := front.default_button) and default is _last(buttons):
            button = default
        if not button:
            candidates = [self._refs.element(each) for each in buttons[-MAX_CHOICES:]]
            reason = "no one button of the dialog accepts it"
            raise StepRefused(Status.AMBIGUOUS, reason, "Click one.", candidates=candidates)
        return Errand(intent, button, front.window, point_of(button, None))

    def _window(self, tab: str, scene: AppSnapshot) -> UiElement:
        roots = [root for root in scene.roots if is_main_window(root.window)]
        if found := next((root for root in roots if self._refs.element(root).ref == tab), None):
            return found
        candidates = [self._refs.element(root) for root in roots]
        reason, fix = f"the app has no window {tab}", "Give a window's ref as --tab."
        raise StepRefused(Status.NOT_FOUND, reason, fix, candidates=candidates)

    def _refusal(self, status: Status, thing: UiElement, reason: str, fix: str) -> StepRefused:
        element = self._refs.element(thing)
        return StepRefused(status, reason, fix, element, may_pass=True, box=thing.box)


def _window_at(point: Point, scene: AppSnapshot) -> Window | None:
    return next((w for w in scene.windows if w.kind != "tooltip" and contains(w.box, point)), None)


def _is_in(popup: Window, thing: UiElement) -> bool:
    is_item = any(above.role in ("menu", "combobox", *MENU_ITEMS) for above in thing.ancestors())
    return thing.window == popup or is_item


def _last(buttons: list[UiElement]) -> UiElement:
    """The one furthest to the right, where GTK and macOS put the button that goes ahead."""
    return max(buttons, key=lambda button: centre(button.box).x if button.box else 0)
