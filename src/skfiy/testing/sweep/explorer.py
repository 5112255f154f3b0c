"""The first try of each control: what it reveals, and what it makes suspect."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from skfiy.core.surface import BlockedWrite
from skfiy.model.commands import Act
from skfiy.model.errors import Fault
from skfiy.model.steps import Finding, Status, Step
from skfiy.model.sweeps import ConfirmedFinding
from skfiy.testing.sweep.frontier import Agenda, Suspect, Task, is_at_hand
from skfiy.testing.sweep.navigator import Move, Place, Walker, another_way, fills_for, move_for
from skfiy.testing.sweep.safety import DISABLED, UNPROVEN
from skfiy.testing.sweep.screens import CONTROLS, TYPED, Control, Screen, Site

CHOSEN = {"tab", "radio", "menuitemradio", "option", "treeitem"}
_REJECTED_INPUT = re.compile(r"^(POST|PUT|PATCH) .* failed: status (400|409|422)$")
_NOT_THE_APPS = re.compile(r"^And \d+ more;|blocked, as its origin is not allowed$")


def is_covered(step: Step) -> bool:
    return step.status is Status.NOT_VISIBLE and step.reason.startswith("It is covered")


def is_dead(step: Step, control: Control) -> bool:
    """What is merely focusable, or has a handler for its children, promises nothing."""
    promises = control.element.role in CONTROLS or "dead_control" in {f.kind for f in step.findings}
    return step.status is Status.NO_EFFECT and promises


def writes(step: Step) -> bool:
    return any(request.is_write for request in step.requests)


def why_rightly_idle(step: Step, control: Control, before: Screen, walker: Walker) -> str | None:
    is_chosen = control.element.role in CHOSEN and control.has("selected", "checked")
    if is_chosen or control.has("current") or control.hints.link == before.url:
        return "it is the current choice already"
    if any(walker.caution.site.holds(request.url) for request in step.requests):
        return "it sent a request, and showed nothing new"
    keys = list(walker.screen.controls)
    following = keys[keys.index(control.key) + 1 :][:1] if control.key in keys else []
    if any(key not in before.controls and key.role in ("link", "menuitem") for key in following):
        return "it opens on hover"
    return None


def findings_of(step: Step) -> list[Finding]:
    """A step that failed is a finding, though neither the console nor the network told of it."""
    if step.failure and not any(each.kind in ("console", "network") for each in step.findings):
        is_request = any(request.failed for request in step.requests)
        return [*step.findings, Finding("network" if is_request else "console", step.failure)]
    return step.findings


def fault_id(finding: Finding, site: Site) -> str | None:
    """None for what is no fault of the app. A server may rightly reject a made-up value."""
    is_excused = _REJECTED_INPUT.search(finding.summary) or _NOT_THE_APPS.search(finding.summary)
    if finding.kind not in ("console", "network") or is_excused:
        return None
    return f"{finding.kind} {site.portable(finding.summary)}"


def faults_of(
    findings: list[Finding], site: Site, place: Place, control: Control | None
) -> Iterator[Suspect]:
    for finding in findings:
        if id := fault_id(finding, site):
            yield Suspect(id, "console" if finding.kind == "console" else "network", place, control)


PASSING_FAULTS = ("app_unresponsive", "page_crashed")
MISSED = (Status.STALE, Status.NOT_FOUND, Status.NOT_VISIBLE, Status.NOT_ENABLED)
GATED = "a gate holds it back"
UNJUDGED = {
    Status.NOT_ENABLED: DISABLED,
    Status.GATE_REQUIRED: GATED,
    Status.DENIED: "a rule denies it",
    Status.FOREGROUND_REQUIRED: "it needs --allow-foreground",
    Status.UNPROVEN: UNPROVEN,
    Status.UNSETTLED: "its work did not end in time",
}
GONE = "it could not be reached again"


@dataclass
class Try:
    step: Step
    moves: list[Move]
    """The fills that prepared it, then its own."""
    before: Screen
    """After the fills."""
    start: Place | None
    withheld: list[BlockedWrite]
    """Its own writes. If nothing came of it, also those of the fills, which it may have needed."""


async def attempt(walker: Walker, control: Control) -> Try | None:
    start, fills = walker.place, fills_for(control, walker.caution)
    of_fills: list[BlockedWrite] = []
    for fill in fills:
        if await walker.make(fill):
            of_fills += walker.withheld
    # A click that took the focus from a field would get the credit for the field's answer.
    if fills and (last := walker.screen.controls.get(fills[-1].control.key)):
        await walker.make(Move(last, "press", "Tab"))
        of_fills += walker.withheld
    before, move = walker.screen, move_for(control)
    step = move and await walker.make(move)
    if not (move and step):
        return None
    is_idle = step.status in (Status.NO_EFFECT, Status.NOT_ENABLED)
    needed = [each for each in of_fills if is_idle and not each.is_beacon]
    return Try(step, [*fills, move], before, start, walker.withheld or needed)


@dataclass
class Explorer:
    walker: Walker
    agenda: Agenda

    async def explore(self, task: Task) -> None:
        try:
            await self._explore(task)
        except Fault as fault:
            if fault.code not in PASSING_FAULTS:
                raise
            self.agenda.skip(task.control, task.place.url, "the page hung or crashed")
            self.walker.place = None

    async def _explore(self, task: Task) -> None:
        walker, key, done = self.walker, task.control.key, None
        if is_at_hand(task, walker) and (here := walker.place):
            done = await attempt(walker, walker.screen.controls[key])
            place = task.place if here.moves else here
            if here != place:
                place = Place(here.url, place.moves, detour=here)
        # What earlier tries left on the screen may be in the way.
        if not done or done.step.status in MISSED:
            control, place = await walker.reach(task.place, key), task.place
            done = await attempt(walker, control) if control else None
        if not done:
            self.agenda.skip(task.control, task.place.url, GONE)
        elif done.withheld:
            await self._leave_untried(done, place)
        else:
            self._weigh(done, place)
            if done.step.exit_code != 3:
                await self._go_on(done, place)

    async def _leave_untried(self, done: Try, place: Place) -> None:
        """What a page shows after a lost write is not what a user would get, so it is left."""
        walker = self.walker
        requests = [walker.describe(each) for each in done.withheld]
        self.agenda.withhold(done.moves[-1].control, place.url, requests)
        has_left = walker.screen.url != done.before.url
        if has_left or all(each.is_beacon for each in done.withheld):
            await self._go_on(done, place)
        else:
            walker.place = None

    def _weigh(self, done: Try, place: Place) -> None:
        agenda, step, control = self.agenda, done.step, done.moves[-1].control
        for suspect in faults_of(findings_of(step), self.walker.caution.site, place, control):
            agenda.suspects.setdefault(suspect.id, suspect)
        if is_covered(step):
            agenda.suspect("covered", place, control)
        elif step.status in UNJUDGED or step.exit_code == 3:
            agenda.skip(control, place.url, UNJUDGED.get(step.status, "it is out of reach"))
            if step.status is Status.NOT_ENABLED:
                agenda.release(control)
        elif is_dead(step, control):
            if reason := why_rightly_idle(step, control, done.before, self.walker):
                agenda.skip(control, place.url, reason)
            else:
                agenda.suspect("dead_control", place, control)
        if control.key not in agenda.skipped:
            agenda.tried[control.key] = control

    async def _go_on(self, done: Try, place: Place) -> None:
        walker, agenda, move = self.walker, self.agenda, done.moves[-1]
        screen, after = walker.screen, place.then(*done.moves)
        has_left = screen.url != done.before.url
        # A pop-up may need its opener, so it is never loaded by its address.
        if has_left and not walker.has_other_tabs and walker.caution.site.has_addresses:
            after = walker.place = Place(screen.url, detour=Place(after.url, after.moves))
        elif done.start == place and walker.place != place:
            walker.place = after
        agenda.learn(screen, after)
        if has_left or done.step.status is not Status.OBSERVED:
            return
        if not (now := screen.controls.get(move.control.key)):
            agenda.closers.setdefault(place.url, []).append(move)
        elif not writes(done.step) and len(screen.popups) <= len(done.before.popups):
            agenda.harmless.add(move.control.key)
        if now and (undoing := _undoing(done, now, screen)):
            await walker.make(undoing)
        if walker.screen.facts() == done.before.facts() and not done.moves[1:]:
            walker.place = done.start


def _undoing(done: Try, now: Control, screen: Screen) -> Move | None:
    """An app may store a change at once, and then no reload takes it back."""
    move = done.moves[-1]
    was = move.control
    if move.action in ("fill", "select"):
        is_known = move.action == "fill" or was.element.value in was.hints.options
        return Move(now, move.action, was.element.value or "") if is_known else None
    if move.action == "press":
        return Move(now, "press", "ArrowLeft")
    if was.element.role in ("radio", "menuitemradio", "tab"):
        peers = (c for c in done.before.controls.values() if c.element.role == was.element.role)
        chosen = (c for c in peers if c.has("checked") and c.key in screen.controls)
        return next((Move(c) for c in chosen if not screen.controls[c.key].has("checked")), None)
    is_flipped = any(now.has(state) != was.has(state) for state in ("checked", "pressed"))
    has_hidden = screen.controls.keys() < done.before.controls.keys() and not writes(done.step)
    is_folder = has_hidden and was.element.role == "button" and not done.moves[1:]
    return Move(now) if is_flipped or is_folder else None


MOST_CLOSERS = 3
REACH = 2
"""How many controls to each side count as neighbours."""
UNCONFIRMED = "a second try did not confirm the first"


@dataclass
class Reviewer:
    walker: Walker
    agenda: Agenda

    async def uncover(self, suspect: Suspect) -> bool:
        """If a banner or a dialog can be closed, the control is tried anew behind it."""
        assert suspect.control
        key, walker = suspect.control.key, self.walker
        for closer in self.agenda.closers.get(suspect.place.url, [])[:MOST_CLOSERS]:
            place = suspect.place.then(closer)
            if control := await walker.reach(place, key):
                step = await walker.make(Move(control, "hover"))
                if step and step.exit_code != 3:
                    self._retry_all_behind(suspect.place, place)
                    return True
        return False

    def _retry_all_behind(self, covered: Place, place: Place) -> None:
        for id, each in list(self.agenda.suspects.items()):
            if each.kind == "covered" and each.place.url == covered.url and each.control:
                del self.agenda.suspects[id]
                self.agenda.tried.pop(each.control.key, None)
                self.agenda.add(Task(each.control, each.place.then(place.moves[-1])))

    async def confirm(self, suspect: Suspect) -> ConfirmedFinding | None:
        walker, control = self.walker, suspect.control
        if not control:
            step = await walker.load(suspect.place.url)
        elif not (control := await walker.reach(suspect.place, control.key)):
            self.agenda.drop(suspect, GONE)
            return None
        elif suspect.kind == "unnamed":
            step = await walker.make(Move(control, "hover"))
        else:
            done = await attempt(walker, control)
            step = done.step if done else None
        if control and step and walker.withheld and suspect.kind != "unnamed":
            self._withhold(suspect, control)
            return None
        if not step or not (summary := self._summary(suspect, control, step)):
            self.agenda.drop(suspect, UNPROVEN if self._is_unproven(suspect) else UNCONFIRMED)
            return None
        flaw = ConfirmedFinding(
            id=suspect.id,
            kind=suspect.kind,
            summary=summary,
            url=suspect.place.url,
            steps=list(walker.deeds),
            step=step.step,
        )
        if control and suspect.kind == "covered" and _is_behind_dialog(control, walker.screen):
            self.agenda.drop(suspect, "a dialog is in front of it")
            return None
        if (
            control
            and suspect.kind == "dead_control"
            and await self._works_in_another_state(suspect)
        ):
            if walker.withheld:
                self._withhold(suspect, control)
            elif self._is_unproven(suspect):
                self.agenda.drop(suspect, UNPROVEN)
            return None
        return flaw

    def _withhold(self, suspect: Suspect, control: Control) -> None:
        requests = [self.walker.describe(each) for each in self.walker.withheld]
        self.agenda.tried.pop(control.key, None)
        self.agenda.withhold(control, suspect.place.url, requests)

    def _is_unproven(self, suspect: Suspect) -> bool:
        return bool(suspect.control and suspect.control.key in self.walker.caution.unproven)

    def _summary(self, suspect: Suspect, control: Control | None, step: Step) -> str | None:
        """None unless the step shows what the first try did."""
        if control and suspect.kind == "unnamed":
            return f"{control} has no accessible name"
        if control and suspect.kind == "dead_control":
            return f"{control} ignores {step.action}" if is_dead(step, control) else None
        site = self.walker.caution.site
        for finding in findings_of(step):
            is_cover = suspect.kind == "covered" and finding.kind == "visibility"
            if (is_cover and is_covered(step)) or fault_id(finding, site) == suspect.id:
                return finding.summary
        return None

    async def _works_in_another_state(self, suspect: Suspect) -> bool:
        """Clear has nothing to clear, Back is at the start, a tab is the current one: so change
        what is around the control, and try it again.
        """
        assert suspect.control
        walker, key = self.walker, suspect.control.key
        move = move_for(suspect.control)
        assert move
        if other := another_way(move):
            return _worked(await walker.make(other))
        for stir in self._stirs(suspect.control):
            if walker.place != suspect.place and not await walker.reach(suspect.place, key):
                continue
            for each in stir:
                await walker.make(each)
            if _worked(await walker.make(move)):
                return True
        return await self._scrolls_back(move)

    def _stirs(self, control: Control) -> list[list[Move]]:
        walker = self.walker
        controls = list(walker.screen.controls.values())
        at = next((i for i, each in enumerate(controls) if each.key == control.key), 0)
        near = controls[max(0, at - REACH) : at + REACH + 1]
        fields = [each for each in near if each.element.role in TYPED and not each.element.value]
        fills = [move for each in fields if (move := move_for(each))]
        neighbours = [
            [Move(each)]
            for each in near
            if each.key in self.agenda.harmless and each.element.role not in TYPED
            if each.key != control.key and move_for(each) == Move(each)
        ]
        return [[*fills, Move(fields[-1], "press", "Tab")], *neighbours] if fills else neighbours

    async def _scrolls_back(self, move: Move) -> bool:
        """A "To the top" button that floats over the page."""
        if not self.walker.caution.site.has_addresses:
            return False
        scrolled = await self.walker.step(Act(action="scroll", timeout=1))
        return _worked(scrolled) and _worked(await self.walker.make(move))


def _worked(step: Step | None) -> bool:
    """It is not dead. A server may rightly reject a made-up value."""
    if step is None:
        return False
    is_rejected = step.status is Status.UNEXPECTED and bool(step.failure)
    return is_rejected or step.status in (Status.OBSERVED, Status.UNPROVEN)


def _is_behind_dialog(control: Control, screen: Screen) -> bool:
    return screen.has_dialog and not control.is_in_popup
