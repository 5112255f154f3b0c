"""Things as the caller sees them. A ref means one element under one name, and is never reused."""

from collections.abc import Iterator
from typing import NamedTuple

from skfiy.core.surface import StepRefused, Target, ViewLine
from skfiy.model.elements import Element
from skfiy.model.steps import Status
from skfiy.surfaces.native.geometry import is_level_with
from skfiy.surfaces.native.monitor import Habits
from skfiy.surfaces.native.snapshot import (
    CHOICES,
    CONTROLS,
    FIELDS,
    MENU_ITEMS,
    AppSnapshot,
    UiElement,
    is_telling,
)

STATES = (
    *("disabled", "readonly", "checked", "mixed", "pressed", "selected", "expanded", "collapsed"),
    *("busy", "modal", "default", "focused", "password", "offscreen"),
)
ROW_LENGTH = 200


class _Meaning(NamedTuple):
    id: int
    role: str
    name: str
    row: str


class Refs:
    def __init__(self, habits: Habits, prefix: str) -> None:
        self._habits, self._prefix = habits, prefix
        self._meanings: dict[str, _Meaning] = {}
        self._latest: dict[int, str] = {}

    def element(self, thing: UiElement, has_ref: bool = True) -> Element:
        states = tuple(state for state in STATES if thing.has(state))
        value = None if thing.has("password") else thing.node.value
        if thing.has("password") and thing.node.value:
            states += ("filled",)
        ref = self._ref(thing) if has_ref else None
        row = self._meanings[ref].row if ref else ""
        return Element(thing.role, thing.name, value, states, ref, row)

    def target(self, thing: UiElement) -> Target:
        # A click on the field that has the caret, or on what is chosen, has nothing to do.
        is_done = thing.has("focused") if thing.takes_text else thing.has("selected")
        is_control = thing.role in CONTROLS and not is_done
        return Target(self.element(thing), is_control, thing.has("password"), thing.takes_text)

    def id_of(self, ref: str | None) -> int | None:
        return self._meanings[ref].id if ref in self._meanings else None

    def resolve(self, ref: str, scene: AppSnapshot) -> UiElement:
        fix = "Run `skfiy observe` for new refs."
        if not (meaning := self._meanings.get(ref)):
            raise StepRefused(Status.STALE, f"{ref} is no ref of this run", fix)
        if not (thing := scene.elements.get(meaning.id)):
            raise StepRefused(Status.STALE, f"{ref} is gone", fix)
        if not self._still_means(meaning, thing):
            reason, fix = (
                f"{ref} has changed since it was given",
                "If it is the one, use its new ref.",
            )
            raise StepRefused(Status.STALE, reason, fix, candidates=[self.element(thing)])
        return thing

    def _ref(self, thing: UiElement) -> str:
        ref = self._latest.get(thing.id)
        if not ref or not self._still_means(self._meanings[ref], thing):
            ref = self._latest[thing.id] = f"{self._prefix}{len(self._meanings) + 1}"
            row = self.row(thing) if _has_twin(thing) else ""
            self._meanings[ref] = _Meaning(thing.id, thing.role, thing.name, row)
        return ref

    def _still_means(self, meaning: _Meaning, thing: UiElement) -> bool:
        # A window's title follows its document, and a text's name is what it shows.
        may_change = not thing.parent or thing.role in ("text", "status")
        is_named_alike = meaning.name == thing.name or self._habits.is_restless(thing.id)
        is_in_row = not meaning.row or not thing.box or meaning.row == self.row(thing)
        return meaning.role == thing.role and (may_change or is_named_alike) and is_in_row

    def row(self, thing: UiElement) -> str:
        """The text on its line, from the nearest container that has any; or an item's menus."""
        menus = [above.name for above in thing.ancestors() if above.role in MENU_ITEMS]
        if menus:
            return " > ".join(reversed(menus))[:ROW_LENGTH]
        for above in thing.ancestors() if (box := thing.box) else ():
            texts = [
                other.node.name
                for other in above.descendants()
                if other.role in ("text", *CHOICES) and other.node.name not in ("", thing.name)
                if box and other.box and is_level_with(other.box, box)
                if not self._habits.is_restless(other.id)
            ]
            if texts:
                return " ".join(texts)[:ROW_LENGTH]
        return ""


def _has_twin(thing: UiElement) -> bool:
    if thing.role not in CONTROLS:
        return False
    return thing.root.namesakes[thing.role, thing.name] > 1


HOLDERS = ("scrollarea", "listbox")
"""They are worth a ref for scrolling, though they have no name."""


def squeeze(text: str) -> str:
    return " ".join(text.split())


def outline(
    scene: AppSnapshot, refs: Refs, find: str | None, scope: UiElement | None
) -> list[ViewLine]:
    wanted = squeeze(find or "").casefold()
    lines = []
    for place, root in enumerate([scope] if scope else scene.roots):
        for thing, depth in _shown(root, 0, wanted):
            is_far = not any(each.box for each in (thing, *thing.descendants()))
            rank = 0 if thing is root else 2 * place + is_far + 1
            element = refs.element(thing, has_ref=thing.role != "text")
            if thing.has("hidden"):
                element.states += ("in closed menu",)
            if thing is root and scene.blocker(thing):
                element.states += ("behind dialog",)
            if thing is root and any(child.words for child in thing.children):
                element.states += ("read by OCR",)
            lines.append(ViewLine(element, depth, rank))
    return lines


def is_worth_a_line(thing: UiElement) -> bool:
    if thing.role in ("text", "img"):
        return bool(thing.name) and not _is_repeat(thing)
    if thing.role in HOLDERS:
        return bool(thing.box)
    is_idle_spinner = thing.role == "progressbar" and not (thing.node.value or thing.has("busy"))
    is_empty_cell = (
        thing.role == "cell" and not (thing.name or thing.node.value) and not thing.has("selected")
    )
    is_part = thing.role == "cell" and thing.parent is not None and thing.parent.role == "cell"
    is_title = thing.role == "group" and any(c.name == thing.name for c in thing.children)
    return is_telling(thing) and not (is_idle_spinner or is_empty_cell or is_part or is_title)


def _shown(thing: UiElement, depth: int, wanted: str) -> Iterator[tuple[UiElement, int]]:
    """With `wanted`, what holds it, what is in that, and the way there."""
    has_line = is_worth_a_line(thing)
    text = f"{thing.name} {'' if thing.has('password') else thing.node.value or ''}"
    is_match = has_line and wanted in squeeze(text).casefold()
    rest = "" if is_match and thing.parent else wanted
    below = [line for child in thing.children for line in _shown(child, depth + has_line, rest)]
    if has_line and (is_match or below):
        yield thing, depth
    yield from below


def _is_repeat(text: UiElement) -> bool:
    """Whether it is only the name of the control around it, or of a field."""
    if any(above.role in CONTROLS and text.name in above.name for above in text.ancestors()):
        return True
    return any(text.root.namesakes[role, text.name] for role in FIELDS)
