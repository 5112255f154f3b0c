"""The queue of controls to try, and the results so far. All of a sweep's runs share it."""

import asyncio
from dataclasses import dataclass

from skfiy.model.elements import quote
from skfiy.model.steps import listed_requests
from skfiy.model.sweeps import SkippedControl, SweepFindingKind, UntriedControl
from skfiy.testing.sweep.navigator import (
    AppState,
    Interaction,
    Navigator,
    form_fills_for,
    interaction_for,
)
from skfiy.testing.sweep.safety import (
    DELETES,
    DISABLED,
    MAY_WRITE,
    SIGNS_OUT,
    SafetyRules,
    is_destructive,
)
from skfiy.testing.sweep.screens import (
    CONTROL_ROLES,
    TOGGLE_ROLES,
    ControlKey,
    SweepControl,
    SweepScreen,
)
from skfiy.testing.sweep.sign_in import is_sign_in_page
from skfiy.testing.sweep.twins import Twins

MAX_DEPTH = 40
"""The most interactions that may lead from a URL to a control, counting each filled field."""


@dataclass(frozen=True)
class PendingControl:
    """A control that has yet to be tried, and the state in which it was found."""

    control: SweepControl
    state: AppState

    @property
    def is_independent(self) -> bool:
        """Whether the control is a field or link, which cannot submit what was typed earlier."""
        return self.control.is_field or bool(self.control.hints.link)


@dataclass(frozen=True)
class SuspectedFinding:
    """A problem that was seen once, and that a second attempt must confirm."""

    id: str
    kind: SweepFindingKind
    state: AppState
    control: SweepControl | None
    """None for a problem that occurs as the page loads."""


class Frontier:
    def __init__(self, safety: SafetyRules, budget: int) -> None:
        self._safety, self._budget = safety, budget
        self.pending: dict[ControlKey, PendingControl] = {}
        self.tried: dict[ControlKey, SweepControl] = {}
        self.withheld: dict[ControlKey, UntriedControl] = {}
        self.skipped: dict[object, SkippedControl] = {}
        self.suspects: dict[str, SuspectedFinding] = {}
        self.pages: set[str] = set()
        self.sign_in_page = ""
        """The URL of the first sign-in page that the sweep saw."""
        self.has_seen_sign_out = False
        self.harmless: set[ControlKey] = set()
        """The controls that changed the screen, stayed on the page and wrote nothing."""
        self.dismissals: dict[str, list[Interaction]] = {}
        """By URL, the interactions that removed their own control, as a banner's button does."""
        self._claimed: set[ControlKey] = set()
        self._twins = Twins(safety.site)
        self._in_progress: dict[Navigator, PendingControl] = {}
        self._changed = asyncio.Event()

    def discover(self, screen: SweepScreen, state: AppState) -> None:
        """Queues the screen's new controls, with those of a popup first."""
        site = self._safety.site
        if not self.sign_in_page and is_sign_in_page(screen, self._safety):
            self.sign_in_page = screen.url.partition("?")[0]
        if not site.contains(screen.url):
            return
        page = site.route(screen.url)
        self.pages.add(page)
        if screen.left_out:
            rest = SkippedControl("the rest of the page", screen.url, "it is too long")
            self.skipped[page] = rest
        new = [each for key, each in screen.controls.items() if key not in self._claimed]
        for control in sorted(new, key=lambda each: (not each.is_in_popup, _queue_priority(each))):
            self._queue_or_skip(control, screen, state)
        self._changed.set()

    def add(self, pending: PendingControl) -> None:
        self.skipped.pop(pending.control.key, None)
        self.pending[pending.control.key] = pending

    def skip(self, control: SweepControl, url: str, reason: str) -> None:
        if reason == SIGNS_OUT:
            self.has_seen_sign_out = True
        if reason == MAY_WRITE:
            self.withheld[control.key] = UntriedControl(str(control), url, reason, [])
        else:
            self.skipped[control.key] = SkippedControl(str(control), url, reason)

    def withhold(self, control: SweepControl, url: str, requests: list[str]) -> None:
        """Records that the control could not be judged, because its writes were blocked."""
        requests = list(dict.fromkeys(requests))
        reason = f"it sends {listed_requests(requests)}"
        self.withheld[control.key] = UntriedControl(str(control), url, reason, requests)

    def suspect(self, kind: SweepFindingKind, state: AppState, control: SweepControl) -> None:
        id = control_finding_id(kind, control)
        self.suspects.setdefault(id, SuspectedFinding(id, kind, state, control))

    def skip_suspect(self, suspect: SuspectedFinding, reason: str) -> None:
        self.skipped[suspect.id] = SkippedControl(suspect.id, suspect.state.url, reason)

    def release(self, control: SweepControl) -> None:
        """Lets the control be queued again when it is seen in another state."""
        self._claimed.discard(control.key)

    async def take(self, navigator: Navigator) -> PendingControl | None:
        """Returns this run's next control. Waits while another run may still discover one."""
        self._in_progress.pop(navigator, None)
        self._changed.set()
        while not (self.pending and self._has_budget):
            if not self._in_progress:
                return None
            await self._wait_for_change()
        pending = self._in_progress[navigator] = self._nearest_control(navigator)
        del self.pending[pending.control.key]
        return pending

    def requeue(self, navigator: Navigator) -> None:
        """Puts back the control that a run was trying when it failed."""
        if pending := self._in_progress.pop(navigator, None):
            self.add(pending)
        self._changed.set()

    async def wait_for_size(self, size: int) -> None:
        while len(self.pending) < size:
            await self._wait_for_change()

    async def _wait_for_change(self) -> None:
        self._changed.clear()
        await self._changed.wait()

    def _queue_or_skip(self, control: SweepControl, screen: SweepScreen, state: AppState) -> None:
        url = screen.url
        if control.is_repeat:
            self.skip(control, url, "other rows stand for it")
            return
        is_own = self._safety.site.contains(control.hints.frame or url)
        if is_own and control.element.role in CONTROL_ROLES and not control.element.name:
            self.suspect("unnamed", state, control)
        for option in filter(is_destructive, control.hints.options):
            name = f"option {quote(option, 80)}"
            self.skipped[control.key, option] = SkippedControl(name, url, DELETES)
        if reason := self._skip_reason(control, state):
            # It stays unclaimed, since it may be possible to try it in another state.
            self.skip(control, url, reason)
            return
        self._claimed.add(control.key)
        if self._twins.claim(control, screen):
            self.add(PendingControl(control, state))
        else:
            self.skip(control, url, "the same control on another page stands for it")

    def _skip_reason(self, control: SweepControl, state: AppState) -> str | None:
        if reason := self._safety.skip_reason(control):
            return reason
        if control.has("disabled", "readonly"):
            # Filling in its form may enable it.
            is_worth_trying = control.key not in self.skipped and form_fills_for(
                control, self._safety
            )
            return None if is_worth_trying else DISABLED
        if not interaction_for(control):
            return "it has no other option to choose"
        return "it lies too deep" if len(state.interactions) > MAX_DEPTH else None

    @property
    def _has_budget(self) -> bool:
        pressed = [each for each in self.withheld.values() if each.requests]
        return len(self.tried) + len(pressed) + len(self._in_progress) < self._budget

    def _nearest_control(self, navigator: Navigator) -> PendingControl:
        """Picks the next control: one that needs no reload, or else one on a page with no run."""
        busy_urls = {each.state.url for each in self._in_progress.values()}
        queue = self.pending.values()
        on_screen = (each for each in queue if can_try_in_place(each, navigator))
        on_free_page = (each for each in queue if each.state.url not in busy_urls)
        return next(on_screen, None) or next(on_free_page, None) or next(reversed(queue))


def can_try_in_place(pending: PendingControl, navigator: Navigator) -> bool:
    """Tells whether the control can be tried on the current screen, without a reload."""
    here, screen = navigator.state, navigator.screen
    if not here or not (control := screen.controls.get(pending.control.key)):
        return False
    if here == pending.state:
        return True
    is_reachable = control.is_in_popup or not screen.popups
    needed = pending.state.interactions
    is_prepared = here.interactions[: len(needed)] == needed
    return is_reachable and is_prepared and (not here.interactions or pending.is_independent)


def control_finding_id(kind: SweepFindingKind, control: SweepControl) -> str:
    """Returns the id that a baseline stores. The same control in another row has the same id."""
    page, area, role, label, nth = control.key
    number = f"#{nth + 1}" if nth > 0 and not control.is_in_row else ""
    return " ".join(filter(None, (kind, page, area and quote(area), role, quote(label), number)))


def _queue_priority(control: SweepControl) -> int:
    """Ranks toggles and fields first, since they leave the page usable for the next attempt."""
    if control.element.role in TOGGLE_ROLES:
        return 0
    return 1 if control.is_field else 2
