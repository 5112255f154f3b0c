"""Operates an app's controls for one run of a sweep. Every input is an ordinary, gated step."""

import re
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit

from skfiy.core.run import Run
from skfiy.core.surface import BlockedWrite
from skfiy.model.actions import Action
from skfiy.model.caller import Caller
from skfiy.model.commands import Act, Inspect
from skfiy.model.elements import Element
from skfiy.model.errors import Refused
from skfiy.model.steps import Status, Step
from skfiy.model.sweeps import ReproStep
from skfiy.testing.sweep.safety import SafetyRules, is_destructive
from skfiy.testing.sweep.screens import (
    TEXT_FIELD_ROLES,
    ControlKey,
    SweepControl,
    SweepScreen,
    is_control,
    read_screen,
)

STEP_SECONDS = 10
VALUE_SECONDS = 2
"""How long to wait for a field that does not keep the value that it was given."""
MAX_DIALOGS = 5
REMEMBERED_STATES = ("checked", "pressed", "selected", "expanded")
# Each kind has a second value, for a field that contains the first already.
SAMPLE_VALUES = {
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
SAMPLE_TEXTS = ("Sample", "Example")
FIELD_KIND_PATTERNS = {
    "email": r"e-?mail",
    "url": r"\b(url|website|homepage)\b",
    "tel": r"phone|mobile|\btel\b",
    "date": r"\bdate\b|birth|^\d{4}-\d\d-\d\d$",
    "time": r"\btime\b|^\d\d:\d\d(:\d\d)?$",
    "number": r"\b(amount|quantity|qty|price|age|count|number)\b|^[\d.,]+$",
}


@dataclass(frozen=True)
class Interaction:
    """One action on one control."""

    control: SweepControl
    """The control as it was before the action."""
    action: Action = "click"
    given: str | None = None
    """The text, option or key."""

    @property
    def repro_step(self) -> ReproStep:
        element = self.control.element
        return ReproStep(self.action, element.role, element.name, self.control.nth, self.given)


@dataclass(frozen=True)
class AppState:
    """A state that can be reached again: a URL, and the interactions that follow loading it."""

    url: str
    interactions: tuple[Interaction, ...] = ()
    fallback: "AppState | None" = field(default=None, compare=False)
    """The longer way by which the state was first reached, in case the short way fails."""

    def after(self, *interactions: Interaction) -> "AppState":
        fallback = self.fallback and self.fallback.after(*interactions)
        return AppState(self.url, (*self.interactions, *interactions), fallback)


class Navigator:
    """Moves one run through the app, and keeps track of where it is."""

    def __init__(self, run: Run, caller: Caller, safety: SafetyRules) -> None:
        self.run, self.caller, self.safety = run, caller, safety
        self.screen = SweepScreen("", {}, [])
        self.state: AppState | None = None
        """The app's current state, or None if that is not known."""
        self.repro_steps: list[ReproStep] = []
        """Every interaction since the last load, for a person to repeat."""
        self.has_other_tabs = False
        self.restore_sign_in: Callable[[], Awaitable[None]] | None = None
        """Signs in again if the session was lost."""
        self.withheld: list[BlockedWrite] = []
        """The last step's own writes, which did not leave the browser."""
        self.other_withheld: set[str] = set()
        """The blocked writes that no control caused."""
        self._initial_tabs: dict[ControlKey, None] = {}

    @contextmanager
    def allowing_writes(self) -> Iterator[None]:
        """Lets writes through, for a sign-in. Afterwards the sweep's own setting applies."""
        interception = self.run.interception
        if interception:
            interception.withhold(None)
        try:
            yield
        finally:
            if interception:
                interception.withhold(self.safety.reads)

    async def step(self, command: Act) -> Step:
        """Takes a step, dismisses the browser dialogs and held requests it causes, and rescans.

        A dialog that only asks about leaving the page is accepted.
        """
        step = last = await self._act(command)
        held: list[BlockedWrite] = []
        for _ in range(MAX_DIALOGS):
            waiting = [each for each in last.requests if each.held == "waiting"]
            held += [BlockedWrite("DELETE", each.url, is_own=True) for each in waiting]
            dialog = _browser_dialog(last)
            if not (dialog or waiting):
                break
            is_leaving = not waiting and dialog and "beforeunload" in dialog.states
            last = await self._act(Act(action="accept" if is_leaving else "dismiss"))
        self._record_withheld(held, is_by_control=command.action not in ("navigate", "reload"))
        await self.scan()
        return step

    async def scan(self) -> None:
        view, hints = await self.run.scan(is_control)
        self.screen = read_screen(view, hints, self.safety.site, self.run.secrets.redact_data)
        self.safety.track_passwords(self.screen)
        if len(self.repro_steps) <= 1:
            for key, control in self.screen.controls.items():
                if control.element.role == "tab" and control.has("selected"):
                    self._initial_tabs[key] = None

    async def interact(self, interaction: Interaction) -> Step | None:
        """Operates a control. Returns None if it is gone or has become unsafe to touch."""
        action, control = interaction.action, self.screen.controls.get(interaction.control.key)
        if not control or (action != "hover" and self.safety.skip_reason(control)):
            return None
        state, self.state = self.state, None
        seconds = VALUE_SECONDS if action in ("fill", "select") else STEP_SECONDS
        command = Act(action=action, ref=control.element.ref, timeout=seconds)
        if action == "press":
            command.key = interaction.given
        else:
            command.text = interaction.given
        self.repro_steps.append(replace(interaction, control=control).repro_step)
        before = self.screen
        step = await self.step(command)
        if step.status is Status.UNPROVEN and not self.withheld:
            self.safety.unproven.add(control.key)
        had_no_effect = not was_input_sent(step) or step.status is Status.NO_EFFECT
        if had_no_effect and self.screen.control_states() == before.control_states():
            self.state = state
        elif state:
            self.state = state.after(interaction)
        return step

    async def reach(self, state: AppState, key: ControlKey) -> SweepControl | None:
        """Brings the app into the state from a fresh load, and returns the control there."""
        for way in filter(None, (state, state.fallback)):
            await self.load(way.url)
            first = way.interactions[0].control.key if way.interactions else key
            if self.screen.password and self.restore_sign_in and first not in self.screen.controls:
                await self.restore_sign_in()
                await self.load(way.url)
            await self._restore_initial_tabs(first)
            for interaction in way.interactions:
                if not self._is_already_applied(interaction):
                    await self.interact(interaction)
            if control := self.screen.controls.get(key):
                self.state = state
                return control
        return None

    async def load(self, url: str) -> Step | None:
        """Loads the URL. In a desktop app, closes the open dialogs and menus instead."""
        self.state = step = None
        if self.safety.site.has_addresses:
            await self._close_other_tabs()
            self.repro_steps = [ReproStep("navigate", given=url)]
            is_same_document = url.partition("#")[0] == self.screen.url.partition("#")[0]
            if url != self.screen.url or "#" not in url:
                step = await self.step(Act(action="navigate", url=url, timeout=STEP_SECONDS))
            if is_same_document and "#" in url:
                step = await self.step(Act(action="reload", timeout=STEP_SECONDS))
        else:
            for _ in range(MAX_DIALOGS):
                if self.screen.popups:
                    await self.step(Act(action="press", key="Escape", timeout=STEP_SECONDS))
            self.repro_steps = []
        self.state = AppState(url)
        return step

    def describe(self, write: BlockedWrite) -> str:
        """Returns the write as `METHOD route`, redacted."""
        route = self.safety.site.route(re.sub("^ws", "http", write.url))
        if route and write.method == "GET" and (query := urlsplit(write.url).query):
            route = f"{route}?{query}"
        return self.run.secrets.redact(f"{write.method} {route or write.url.partition('?')[0]}")

    async def _act(self, command: Act) -> Step:
        if self.run.stops:
            raise stopped_error()
        # That a target is out of reach is a result too, and waiting would only cost time.
        step = await self.run.act(command, self.caller, is_patient=False)
        if self.run.stops:
            raise stopped_error()
        if step.status in (Status.DRIFT, Status.DESKTOP_BUSY):
            raise Refused(step.status.lower(), step.reason, step.fix)
        if any(change.kind == "tab" for change in step.changes):
            self.has_other_tabs = True
        return step

    def _record_withheld(self, held: list[BlockedWrite], is_by_control: bool) -> None:
        interception = self.run.interception
        writes = [*held, *(interception.take_withheld() if interception else ())]
        self.withheld = [each for each in writes if each.is_own and is_by_control]
        self.other_withheld |= {self.describe(each) for each in writes if each not in self.withheld}

    def _is_already_applied(self, interaction: Interaction) -> bool:
        """Tells whether the app kept an interaction's effect, which a second click would undo."""
        before = interaction.control
        now = self.screen.controls.get(before.key)
        return bool(now and any(now.has(each) != before.has(each) for each in REMEMBERED_STATES))

    async def _restore_initial_tabs(self, wanted: ControlKey) -> None:
        """Selects the tabs that were selected at first, until the `wanted` control is shown."""
        for key in list(self._initial_tabs):
            tab = self.screen.controls.get(key)
            if wanted not in self.screen.controls and tab and not tab.has("selected"):
                await self.interact(Interaction(tab))

    async def _close_other_tabs(self) -> None:
        if self.has_other_tabs:
            tabs = (await self.run.inspect(Inspect(what="tabs"))).tabs or []
            for tab in tabs[1:]:
                await self.step(Act(action="close", tab=tab.id))
            self.has_other_tabs = False


def stopped_error() -> Refused:
    return Refused("stopped", "It was stopped.", "Run it again.")


def was_input_sent(step: Step) -> bool:
    return step.exit_code != 3


def interaction_for(control: SweepControl) -> Interaction | None:
    """Returns the way to try a control, or None for a list that has no other option."""
    role, hints, value = control.element.role, control.hints, control.element.value or ""
    if hints.kind.startswith("select"):
        options = (each for each in hints.options if each not in value and not is_destructive(each))
        return next((Interaction(control, "select", option) for option in options), None)
    if role == "slider":
        return Interaction(control, "press", "ArrowRight")
    if role in TEXT_FIELD_ROLES:
        return Interaction(control, "fill", _sample_value(control))
    return Interaction(control)


def alternative_to(interaction: Interaction) -> Interaction | None:
    """Returns a second input to try, for a slider at its end or a field that takes only digits."""
    given = {"press": "ArrowLeft", "fill": "7"}.get(interaction.action)
    return replace(interaction, given=given) if given else None


def form_fills_for(control: SweepControl, safety: SafetyRules) -> list[Interaction]:
    """Returns the interactions that fill the empty fields of the control's form."""
    empty = [
        each
        for each in control.fields
        if _needs_value(each) and not (each.has("disabled", "readonly") or safety.skip_reason(each))
    ]
    # One radio button is enough for its group.
    groups = {each.hints.id if each.element.role == "radio" else each.key: each for each in empty}
    answered = {each.hints.id for each in control.fields if each.has("checked")}
    fills = (interaction_for(each) for id, each in groups.items() if id not in answered)
    return list(filter(None, fills))


def _needs_value(control: SweepControl) -> bool:
    element, hints = control.element, control.hints
    if element.role in TEXT_FIELD_ROLES:
        return not element.value and not control.is_repeat
    is_blank = element.value not in hints.options if hints.options else not control.has("checked")
    return hints.is_required and is_blank and hints.kind != "text"


def _sample_value(control: SweepControl) -> str:
    """Returns a value that the field is likely to accept, and that differs from its current one."""
    element, hints = control.element, control.hints
    kind = "number" if element.role == "spinbutton" else hints.kind
    if kind not in SAMPLE_VALUES:
        clues = f"{element.name}\n{hints.id.replace('_', ' ')}\n{element.value or ''}"
        patterns = FIELD_KIND_PATTERNS.items()
        kind = next((name for name, words in patterns if re.search(f"(?im){words}", clues)), "")
    values = [hints.least, *SAMPLE_VALUES.get(kind, SAMPLE_TEXTS)]
    fitting = (value[: hints.longest or None] for value in values if value not in ("", "0"))
    return next((value for value in fitting if value != element.value), "7")


def _browser_dialog(step: Step) -> Element | None:
    """Returns the browser's own dialog, which has no ref, unlike a dialog of the page."""
    dialogs = (change.element for change in step.changes if change.kind == "dialog")
    return next((dialog for dialog in dialogs if dialog and not dialog.ref), None)
