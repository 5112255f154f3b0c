"""What all of a sweep's runs share: the controls that are known, and those yet to be tried."""

import asyncio
from dataclasses import dataclass

from skfiy.model.elements import quote
from skfiy.model.steps import listed_requests
from skfiy.model.sweeps import SkippedControl, SweepFindingKind, UntriedControl
from skfiy.testing.sweep.navigator import Move, Place, Walker, fills_for, move_for
from skfiy.testing.sweep.safety import DELETES, DISABLED, MAY_WRITE, SIGNS_OUT, Caution, deletes
from skfiy.testing.sweep.screens import CONTROLS, TOGGLES, Control, Key, Screen
from skfiy.testing.sweep.sign_in import is_sign_in_page

DEEPEST = 40
"""The most moves from an address to a control, each filled field among them."""


@dataclass(frozen=True)
class Task:
    control: Control
    place: Place

    @property
    def is_independent(self) -> bool:
        """What earlier tries typed or ticked cannot be sent off by it."""
        return self.control.is_field or bool(self.control.hints.link)


@dataclass(frozen=True)
class Suspect:
    """What one try has shown."""

    id: str
    kind: SweepFindingKind
    place: Place
    control: Control | None
    """None for what happens as the page loads."""


class Agenda:
    def __init__(self, caution: Caution, budget: int) -> None:
        self._caution, self._budget = caution, budget
        self.tasks: dict[Key, Task] = {}
        self.tried: dict[Key, Control] = {}
        self.withheld: dict[Key, UntriedControl] = {}
        self.sign_in_page = ""
        """The first that was met."""
        self.has_met_sign_out = False
        self.pages: set[str] = set()
        self.skipped: dict[object, SkippedControl] = {}
        self.suspects: dict[str, Suspect] = {}
        self.harmless: set[Key] = set()
        """Those that changed the screen, stayed on the page and wrote nothing."""
        self.closers: dict[str, list[Move]] = {}
        """For each page, the moves that took their own control away, as a banner's button does."""
        self._claimed: set[Key] = set()
        self._under_way: dict[Walker, Task] = {}
        self._change = asyncio.Event()

    def skip(self, control: Control, url: str, reason: str) -> None:
        self.has_met_sign_out |= reason == SIGNS_OUT
        if reason == MAY_WRITE:
            self.withheld[control.key] = UntriedControl(str(control), url, reason, [])
        else:
            self.skipped[control.key] = SkippedControl(str(control), url, reason)

    def withhold(self, control: Control, url: str, requests: list[str]) -> None:
        requests = list(dict.fromkeys(requests))
        reason = f"it sends {listed_requests(requests)}"
        self.withheld[control.key] = UntriedControl(str(control), url, reason, requests)

    def suspect(self, kind: SweepFindingKind, place: Place, control: Control) -> None:
        id = control_id(kind, control)
        self.suspects.setdefault(id, Suspect(id, kind, place, control))

    def drop(self, suspect: Suspect, reason: str) -> None:
        self.skipped[suspect.id] = SkippedControl(suspect.id, suspect.place.url, reason)

    def learn(self, screen: Screen, place: Place) -> None:
        """Adds the controls that nobody has met yet: fields first, and a popup's before all."""
        site = self._caution.site
        if not self.sign_in_page and is_sign_in_page(screen, self._caution):
            self.sign_in_page = screen.url.partition("?")[0]
        if not site.holds(screen.url):
            return
        self.pages.add(page := site.route(screen.url))
        if screen.left_out:
            self.skipped[page] = SkippedControl(
                "the rest of the page", screen.url, "it is too long"
            )
        fresh = [each for key, each in screen.controls.items() if key not in self._claimed]
        for control in sorted(fresh, key=lambda each: (not each.is_in_popup, _turn(each))):
            self._consider(control, screen.url, place)
        self._change.set()

    def _consider(self, control: Control, url: str, place: Place) -> None:
        if control.is_repeat:
            self.skip(control, url, "other rows stand for it")
            return
        is_own = self._caution.site.holds(control.hints.frame or url)
        if is_own and control.element.role in CONTROLS and not control.element.name:
            self.suspect("unnamed", place, control)
        for option in filter(deletes, control.hints.options):
            self.skipped[control.key, option] = SkippedControl(
                f"option {quote(option, 80)}", url, DELETES
            )
        if reason := self._why_not(control, place):
            self.skip(control, url, reason)
        else:
            self._claimed.add(control.key)
            self.add(Task(control, place))

    def _why_not(self, control: Control, place: Place) -> str | None:
        """Such a control is not claimed, as it may be fit to try in another state."""
        if reason := self._caution.against(control):
            return reason
        if control.has("disabled", "readonly"):
            may_wake = control.key not in self.skipped and fills_for(control, self._caution)
            return None if may_wake else DISABLED
        if not move_for(control):
            return "it has no other option to choose"
        return "it lies too deep" if len(place.moves) > DEEPEST else None

    def add(self, task: Task) -> None:
        self.skipped.pop(task.control.key, None)
        self.tasks[task.control.key] = task

    def release(self, control: Control) -> None:
        self._claimed.discard(control.key)

    async def take(self, walker: Walker) -> Task | None:
        """The next for this run. It waits while another run may yet find more."""
        self._under_way.pop(walker, None)
        self._change.set()
        while not (self.tasks and self._has_room):
            if not self._under_way:
                return None
            self._change.clear()
            await self._change.wait()
        task = self._under_way[walker] = self._nearest(walker)
        del self.tasks[task.control.key]
        return task

    def hand_back(self, walker: Walker) -> None:
        """What a run was at when it failed goes to another."""
        if task := self._under_way.pop(walker, None):
            self.add(task)
        self._change.set()

    async def grown_to(self, size: int) -> None:
        while len(self.tasks) < size:
            self._change.clear()
            await self._change.wait()

    @property
    def _has_room(self) -> bool:
        pressed = sum(bool(each.requests) for each in self.withheld.values())
        return len(self.tried) + pressed + len(self._under_way) < self._budget

    def _nearest(self, walker: Walker) -> Task:
        """One that needs no loading, or else one on a page that no other run is on."""
        busy = {task.place.url for task in self._under_way.values()}
        tasks = self.tasks.values()
        at_hand = (task for task in tasks if is_at_hand(task, walker))
        apart = (task for task in tasks if task.place.url not in busy)
        return next(at_hand, None) or next(apart, None) or next(reversed(tasks))


def is_at_hand(task: Task, walker: Walker) -> bool:
    here, screen = walker.place, walker.screen
    if not here or not (control := screen.controls.get(task.control.key)):
        return False
    if here == task.place:
        return True
    is_free = control.is_in_popup or not screen.popups
    is_same_start = not task.place.moves or here.moves[: len(task.place.moves)] == task.place.moves
    return is_free and is_same_start and (not here.moves or task.is_independent)


def control_id(kind: SweepFindingKind, control: Control) -> str:
    """The same control in another row is the same finding."""
    page, area, role, label, nth = control.key
    place = f"#{nth + 1}" if nth > 0 and not control.is_in_row else ""
    return " ".join(filter(None, (kind, page, area and quote(area), role, quote(label), place)))


def _turn(control: Control) -> int:
    """What is tried early leaves the page fit for the next try."""
    return 0 if control.element.role in TOGGLES else 1 if control.is_field else 2
