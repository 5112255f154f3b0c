"""The first try of each control: what it reveals, and what it makes suspect."""

from dataclasses import dataclass

from skfiy.core.surface import BlockedWrite
from skfiy.model.errors import Fault
from skfiy.model.steps import Status, Step
from skfiy.testing.sweep.agenda import Agenda, Task, is_at_hand
from skfiy.testing.sweep.caution import DISABLED, UNPROVEN
from skfiy.testing.sweep.moves import Move, fills_for, move_for
from skfiy.testing.sweep.screens import Control, Screen
from skfiy.testing.sweep.signs import (
    faults_of,
    findings_of,
    is_covered,
    is_dead,
    why_rightly_idle,
    writes,
)
from skfiy.testing.sweep.walker import Place, Walker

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
