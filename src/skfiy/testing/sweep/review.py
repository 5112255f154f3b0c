"""The second try, from a known state. Only what it confirms is a finding."""

from dataclasses import dataclass

from skfiy.model.commands import Act
from skfiy.model.steps import Status, Step
from skfiy.model.sweeps import ConfirmedFinding
from skfiy.testing.sweep.agenda import Agenda, Suspect, Task
from skfiy.testing.sweep.caution import UNPROVEN
from skfiy.testing.sweep.explorer import GONE, attempt
from skfiy.testing.sweep.moves import Move, another_way, move_for
from skfiy.testing.sweep.screens import TYPED, Control, Screen
from skfiy.testing.sweep.signs import fault_id, findings_of, is_covered, is_dead
from skfiy.testing.sweep.walker import Place, Walker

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
