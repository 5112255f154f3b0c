"""How each kind of control is tried, and with what values."""

import re
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from skfiy.core.run import Run
from skfiy.core.surface import BlockedWrite
from skfiy.model.actions import Action
from skfiy.model.caller import Caller
from skfiy.model.commands import Act, Inspect
from skfiy.model.elements import Element
from skfiy.model.errors import Refused
from skfiy.model.steps import Status, Step
from skfiy.model.sweeps import ReproStep
from skfiy.testing.sweep.safety import Caution, deletes
from skfiy.testing.sweep.screens import TYPED, Control, Key, Screen, is_control, read_screen

# Each has a second value, for a field that holds the first already.
_BY_KIND = {
    "date": ("2031-03-09", "2031-04-10"),
    "time": ("17:45", "09:30"),
    "datetime-local": ("2031-03-09T17:45", "2031-04-10T09:30"),
    "month": ("2031-03", "2031-04"),
    "week": ("2031-W10", "2031-W11"),
    "color": ("#ff8800", "#0088ff"),
    "email": ("ada@example.test", "bo@example.test"),
    "url": ("https://example.test/", "https://example.test/more"),
    "tel": ("2025550143", "2025550178"),
    "number": ("2", "3"),
}
_KIND_BY_WORDS = {
    "email": r"e-?mail",
    "url": r"\b(url|website|homepage)\b",
    "tel": r"phone|mobile|\btel\b",
    "date": r"\bdate\b|birth|^\d{4}-\d\d-\d\d$",
    "time": r"\btime\b|^\d\d:\d\d(:\d\d)?$",
    "number": r"\b(amount|quantity|qty|price|age|count|number)\b|^[\d.,]+$",
}
_TEXT = ("Sample", "Example")


@dataclass(frozen=True)
class Move:
    control: Control
    """As it was before the move."""
    action: Action = "click"
    given: str | None = None

    @property
    def deed(self) -> ReproStep:
        element = self.control.element
        return ReproStep(self.action, element.role, element.name, self.control.nth, self.given)


def move_for(control: Control) -> Move | None:
    """None for a list that offers no other choice."""
    role, hints, value = control.element.role, control.hints, control.element.value or ""
    if hints.kind.startswith("select"):
        choices = (each for each in hints.options if each not in value and not deletes(each))
        return next((Move(control, "select", choice) for choice in choices), None)
    if role == "slider":
        return Move(control, "press", "ArrowRight")
    if role in TYPED:
        return Move(control, "fill", _plausible(control))
    return Move(control)


def another_way(move: Move) -> Move | None:
    """For a slider at its end, and a field that takes only digits."""
    given = {"press": "ArrowLeft", "fill": "7"}.get(move.action)
    return replace(move, given=given) if given else None


def fills_for(control: Control, caution: Caution) -> list[Move]:
    """Only what is empty is filled in, so that a save leaves stored values as they are."""
    wanted = [
        each
        for each in control.fields
        if _wants_value(each) and not (each.has("disabled", "readonly") or caution.against(each))
    ]
    # One radio button answers for its group.
    groups = {each.hints.id if each.element.role == "radio" else each.key: each for each in wanted}
    taken = {each.hints.id for each in control.fields if each.has("checked")}
    return [move for id, each in groups.items() if id not in taken and (move := move_for(each))]


def _wants_value(field: Control) -> bool:
    element, hints = field.element, field.hints
    if element.role in TYPED:
        return not element.value and not field.is_repeat
    is_blank = element.value not in hints.options if hints.options else not field.has("checked")
    return hints.is_required and is_blank and hints.kind != "text"


def _plausible(control: Control) -> str:
    element, hints = control.element, control.hints
    kind = "number" if element.role == "spinbutton" else hints.kind
    if kind not in _BY_KIND:
        clues = f"{element.name}\n{hints.id.replace('_', ' ')}\n{element.value or ''}"
        kinds = (k for k, words in _KIND_BY_WORDS.items() if re.search(f"(?im){words}", clues))
        kind = next(kinds, "")
    values = [hints.least, *_BY_KIND.get(kind, _TEXT)]
    fitting = (value[: hints.longest or None] for value in values if value not in ("", "0"))
    return next((value for value in fitting if value != element.value), "7")


SECONDS = 10
VALUE_SECONDS = 2
"""A field that keeps another value than it was given is waited for this long."""
MOST_DIALOGS = 5
LASTING = ("checked", "pressed", "selected", "expanded")


@dataclass(frozen=True)
class Place:
    """A known state: an address, and the moves that lead on from it."""

    url: str
    moves: tuple[Move, ...] = ()
    detour: "Place | None" = field(default=None, compare=False)
    """The way by which it was really reached, in case the short one does not lead there."""

    def then(self, *moves: Move) -> "Place":
        return Place(self.url, (*self.moves, *moves), self.detour and self.detour.then(*moves))


class Walker:
    def __init__(self, run: Run, caller: Caller, caution: Caution) -> None:
        self.run, self.caller, self.caution = run, caller, caution
        self.screen = Screen("", {}, [])
        self.place: Place | None = None
        """What has been done since the last load, if that is known."""
        self.deeds: list[ReproStep] = []
        """The same, as it really went, for a person to repeat."""
        self.has_other_tabs = False
        self.recover: Callable[[], Awaitable[None]] | None = None
        """Signs in again if the sign-in is lost."""
        self.withheld: list[BlockedWrite] = []
        """The last step's own writes, which did not leave the browser."""
        self.other_withheld: dict[str, None] = {}
        self._chosen_tabs: dict[Key, None] = {}

    @contextmanager
    def signing_in(self) -> Iterator[None]:
        """Its writes go through. Afterwards none does, unless the sweep may write."""
        interception = self.run.interception
        if interception:
            interception.withhold(None)
        try:
            yield
        finally:
            if interception:
                interception.withhold(self.caution.reads)

    async def step(self, command: Act) -> Step:
        """A browser's question is answered with no, unless it only asks about leaving.

        So is a held request.
        """
        step = last = await self._act(command)
        held: list[BlockedWrite] = []
        for _ in range(MOST_DIALOGS):
            waiting = [each for each in last.requests if each.held == "waiting"]
            held += [BlockedWrite("DELETE", each.url, is_own=True) for each in waiting]
            if not ((dialog := _browser_dialog(last)) or waiting):
                break
            is_leaving = not waiting and dialog and "beforeunload" in dialog.states
            last = await self._act(Act(action="accept" if is_leaving else "dismiss"))
        self._note_withheld(held, is_control=command.action not in ("navigate", "reload"))
        await self.look()
        return step

    def _note_withheld(self, held: list[BlockedWrite], is_control: bool) -> None:
        interception = self.run.interception
        writes = [*held, *(interception.take_withheld() if interception else ())]
        self.withheld = [each for each in writes if each.is_own and is_control]
        others = (each for each in writes if each not in self.withheld)
        self.other_withheld |= dict.fromkeys(map(self.describe, others))

    def describe(self, write: BlockedWrite) -> str:
        site = self.caution.site
        place = site.route(write.url.replace("ws", "http", write.url.startswith("ws")))
        return self.run.secrets.redact(f"{write.method} {place or write.url.partition('?')[0]}")

    async def _act(self, command: Act) -> Step:
        if not self.run.stops:
            # A target that is out of reach is an answer too, and waiting would only cost time.
            step = await self.run.act(command, self.caller, is_patient=False)
        if self.run.stops:
            raise Refused("stopped", "It was stopped.", "Run it again.")
        if step.status in (Status.DRIFT, Status.DESKTOP_BUSY):
            raise Refused(step.status.lower(), step.reason, step.fix)
        self.has_other_tabs |= any(change.kind == "tab" for change in step.changes)
        return step

    async def look(self) -> None:
        view, hints = await self.run.scan(is_control)
        self.screen = read_screen(view, hints, self.caution.site, self.run.secrets.redact_data)
        self.caution.note(self.screen)
        tabs = [c for c in self.screen.controls.values() if c.element.role == "tab"]
        if any(tab.has("selected") for tab in tabs) and not self.deeds[1:]:
            self._chosen_tabs |= {tab.key: None for tab in tabs if tab.has("selected")}

    async def make(self, move: Move) -> Step | None:
        """None if its control is not on the screen, or has become one to leave alone."""
        control = self.screen.controls.get(move.control.key)
        if not control or (move.action != "hover" and self.caution.against(control)):
            return None
        place, self.place = self.place, None
        seconds = VALUE_SECONDS if move.action in ("fill", "select") else SECONDS
        command = Act(action=move.action, ref=control.element.ref, timeout=seconds)
        command.key, command.text = (
            (move.given, None) if move.action == "press" else (None, move.given)
        )
        self.deeds.append(replace(move, control=control).deed)
        before = self.screen
        step = await self.step(command)
        if step.status is Status.UNPROVEN and not self.withheld:
            self.caution.unproven.add(control.key)
        is_idle = step.exit_code == 3 or step.status is Status.NO_EFFECT
        is_idle &= self.screen.facts() == before.facts()
        self.place = place if is_idle else place and place.then(move)
        return step

    async def reach(self, place: Place, key: Key) -> Control | None:
        """Goes to the place afresh, and gives the control that has this key there."""
        for way in filter(None, (place, place.detour)):
            await self.load(way.url)
            first = way.moves[0].control.key if way.moves else key
            if self.screen.password and self.recover and first not in self.screen.controls:
                await self.recover()
                await self.load(way.url)
            await self._choose_first_tabs(first)
            for move in way.moves:
                if not self._is_made(move):
                    await self.make(move)
            if control := self.screen.controls.get(key):
                self.place = place
                return control
        return None

    async def load(self, url: str) -> Step | None:
        self.place = step = None
        if self.caution.site.has_addresses:
            await self._close_other_tabs()
            self.deeds = [ReproStep("navigate", given=url)]
            is_same_document = url.partition("#")[0] == self.screen.url.partition("#")[0]
            if url != self.screen.url or "#" not in url:
                step = await self.step(Act(action="navigate", url=url, timeout=SECONDS))
            if is_same_document and "#" in url:
                step = await self.step(Act(action="reload", timeout=SECONDS))
        else:
            for _ in range(MOST_DIALOGS):
                if self.screen.popups:
                    await self.step(Act(action="press", key="Escape", timeout=SECONDS))
            self.deeds = []
        self.place = Place(url)
        return step

    def _is_made(self, move: Move) -> bool:
        """An app may remember a section as open, and the move would then close it."""
        now = self.screen.controls.get(move.control.key)
        return bool(now and any(now.has(each) != move.control.has(each) for each in LASTING))

    async def _choose_first_tabs(self, wanted: Key) -> None:
        """An app may also remember its tab, and a native one always does."""
        for key in list(self._chosen_tabs):
            tab = self.screen.controls.get(key)
            if wanted not in self.screen.controls and tab and not tab.has("selected"):
                await self.make(Move(tab))

    async def _close_other_tabs(self) -> None:
        if self.has_other_tabs:
            for tab in ((await self.run.inspect(Inspect(what="tabs"))).tabs or [])[1:]:
                await self.step(Act(action="close", tab=tab.id))
            self.has_other_tabs = False


def _browser_dialog(step: Step) -> Element | None:
    """Unlike a dialog of the page, it has no ref."""
    dialogs = (change.element for change in step.changes if change.kind == "dialog")
    return next((dialog for dialog in dialogs if dialog and not dialog.ref), None)
