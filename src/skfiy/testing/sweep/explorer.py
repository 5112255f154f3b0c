"""Tries each control, and then tries each suspected problem again to confirm it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from skfiy.core.surface import BlockedWrite
from skfiy.model.commands import Act
from skfiy.model.errors import Fault
from skfiy.model.steps import Finding, Status, Step
from skfiy.model.sweeps import ConfirmedFinding, SweepFindingKind
from skfiy.testing.sweep.frontier import (
    Frontier,
    PendingControl,
    SuspectedFinding,
    can_try_in_place,
)
from skfiy.testing.sweep.navigator import (
    AppState,
    Interaction,
    Navigator,
    alternative_to,
    form_fills_for,
    interaction_for,
    was_input_sent,
)
from skfiy.testing.sweep.safety import DISABLED, MAY_HAVE_WORKED
from skfiy.testing.sweep.screens import (
    CONTROL_ROLES,
    TEXT_FIELD_ROLES,
    AppSite,
    SweepControl,
    SweepScreen,
)

RECOVERABLE_FAULTS = ("app_unresponsive", "page_crashed")
MISSED_STATUSES = (Status.STALE, Status.NOT_FOUND, Status.NOT_VISIBLE, Status.NOT_ENABLED)
CHOICE_ROLES = {"tab", "radio", "menuitemradio", "option", "treeitem"}
MAX_DISMISSALS = 3
NEIGHBOURS = 2
"""How many controls on each side of a control count as its neighbours."""

GATED = "a gate holds it back"
UNREACHABLE = "it could not be reached again"
CRASHED = "the page hung or crashed"
UNCONFIRMED = "a second try did not confirm the first"
SKIP_REASONS = {
    Status.NOT_ENABLED: DISABLED,
    Status.GATE_REQUIRED: GATED,
    Status.DENIED: "a rule denies it",
    Status.FOREGROUND_REQUIRED: "it needs --allow-foreground",
    Status.UNPROVEN: MAY_HAVE_WORKED,
    Status.UNSETTLED: "its work did not end in time",
}
"""A step with one of these statuses says nothing about whether its control works."""


@dataclass
class ControlAttempt:
    """The result of filling in a control's form and then operating the control."""

    step: Step
    interactions: list[Interaction]
    """The interactions that filled in the form, followed by the one on the control."""
    before: SweepScreen
    """The screen after the form was filled in."""
    start: AppState | None
    withheld: list[BlockedWrite]
    """The control's blocked writes, or those of its fields if the control then did nothing."""

    @property
    def interaction(self) -> Interaction:
        return self.interactions[-1]

    @property
    def has_fills(self) -> bool:
        return len(self.interactions) > 1


@dataclass
class Explorer:
    """Makes the first attempt at each control, and records what it reveals."""

    navigator: Navigator
    frontier: Frontier

    async def explore(self, pending: PendingControl) -> None:
        try:
            await self._explore(pending)
        except Fault as fault:
            if fault.code not in RECOVERABLE_FAULTS:
                raise
            self.frontier.skip(pending.control, pending.state.url, CRASHED)
            self.navigator.state = None

    async def _explore(self, pending: PendingControl) -> None:
        navigator, key, attempt = self.navigator, pending.control.key, None
        if can_try_in_place(pending, navigator) and (here := navigator.state):
            attempt = await _try_control(navigator, navigator.screen.controls[key])
            state = pending.state if here.interactions else here
            if here != state:
                state = AppState(here.url, state.interactions, fallback=here)
        # Something that an earlier attempt left on the screen may be in the way.
        if not attempt or attempt.step.status in MISSED_STATUSES:
            state = pending.state
            control = await navigator.reach(state, key)
            attempt = await _try_control(navigator, control) if control else None
        if not attempt:
            self.frontier.skip(pending.control, pending.state.url, UNREACHABLE)
        elif attempt.withheld:
            await self._record_withheld(attempt, state)
        else:
            self._record_outcome(attempt, state)
            if was_input_sent(attempt.step):
                await self._discover_and_undo(attempt, state)

    async def _record_withheld(self, attempt: ControlAttempt, state: AppState) -> None:
        """Records a control's blocked writes, and leaves the page if they made it unrealistic."""
        navigator = self.navigator
        requests = [navigator.describe(each) for each in attempt.withheld]
        self.frontier.withhold(attempt.interaction.control, state.url, requests)
        has_navigated = navigator.screen.url != attempt.before.url
        if has_navigated or all(each.is_beacon for each in attempt.withheld):
            await self._discover_and_undo(attempt, state)
        else:
            navigator.state = None

    def _record_outcome(self, attempt: ControlAttempt, state: AppState) -> None:
        frontier, step, control = self.frontier, attempt.step, attempt.interaction.control
        site = self.navigator.safety.site
        for suspect in suspected_errors(_findings_of(step), site, state, control):
            frontier.suspects.setdefault(suspect.id, suspect)
        if _is_target_covered(step):
            frontier.suspect("covered", state, control)
        elif step.status in SKIP_REASONS or not was_input_sent(step):
            frontier.skip(control, state.url, SKIP_REASONS.get(step.status, "it is out of reach"))
            if step.status is Status.NOT_ENABLED:
                frontier.release(control)
        elif _is_dead_control(step, control):
            if reason := self._explain_no_effect(attempt):
                frontier.skip(control, state.url, reason)
            else:
                frontier.suspect("dead_control", state, control)
        if control.key not in frontier.skipped:
            frontier.tried[control.key] = control

    def _explain_no_effect(self, attempt: ControlAttempt) -> str | None:
        control, before = attempt.interaction.control, attempt.before
        site = self.navigator.safety.site
        is_chosen = control.element.role in CHOICE_ROLES and control.has("selected", "checked")
        if is_chosen or control.has("current") or control.hints.link == before.url:
            return "it is the current choice already"
        if any(site.contains(request.url) for request in attempt.step.requests):
            return "it sent a request, and showed nothing new"
        following = dict(pairwise(self.navigator.screen.controls)).get(control.key)
        if (
            following
            and following not in before.controls
            and following.role in ("link", "menuitem")
        ):
            return "it opens on hover"
        return None

    async def _discover_and_undo(self, attempt: ControlAttempt, state: AppState) -> None:
        """Queues the controls that the attempt revealed, and undoes its change if possible."""
        navigator, frontier, interaction = self.navigator, self.frontier, attempt.interaction
        screen, after = navigator.screen, state.after(*attempt.interactions)
        has_navigated = screen.url != attempt.before.url
        # A pop-up window may need its opener, so it is never loaded by its address.
        if has_navigated and not navigator.has_other_tabs and navigator.safety.site.has_addresses:
            after = AppState(screen.url, fallback=AppState(after.url, after.interactions))
            navigator.state = after
        elif attempt.start == state and navigator.state != state:
            navigator.state = after
        frontier.discover(screen, after)
        if has_navigated or attempt.step.status is not Status.OBSERVED:
            return
        if not (control := screen.controls.get(interaction.control.key)):
            frontier.dismissals.setdefault(state.url, []).append(interaction)
        elif not _sent_write(attempt.step) and len(screen.popups) <= len(attempt.before.popups):
            frontier.harmless.add(control.key)
        if control and (undo := _undo_interaction(attempt, control, screen)):
            await navigator.interact(undo)
        is_restored = navigator.screen.control_states() == attempt.before.control_states()
        if is_restored and not attempt.has_fills:
            navigator.state = attempt.start


@dataclass
class FindingVerifier:
    """Tries a suspected problem again from a known state, and reports it only if it recurs."""

    navigator: Navigator
    frontier: Frontier

    async def uncover(self, suspect: SuspectedFinding) -> bool:
        """Tries to close what covers a control. If that works, the control is queued again."""
        assert suspect.control
        navigator = self.navigator
        for dismissal in self.frontier.dismissals.get(suspect.state.url, [])[:MAX_DISMISSALS]:
            if control := await navigator.reach(
                suspect.state.after(dismissal), suspect.control.key
            ):
                step = await navigator.interact(Interaction(control, "hover"))
                if step and was_input_sent(step):
                    self._requeue_covered(suspect.state.url, dismissal)
                    return True
        return False

    async def confirm(self, suspect: SuspectedFinding) -> ConfirmedFinding | None:
        navigator, control = self.navigator, suspect.control
        if not control:
            step = await navigator.load(suspect.state.url)
        elif not (control := await navigator.reach(suspect.state, control.key)):
            self.frontier.skip_suspect(suspect, UNREACHABLE)
            return None
        elif suspect.kind == "unnamed":
            step = await navigator.interact(Interaction(control, "hover"))
        else:
            attempt = await _try_control(navigator, control)
            step = attempt.step if attempt else None
        if control and step and navigator.withheld and suspect.kind != "unnamed":
            self._record_blocked_control(suspect, control)
            return None
        if not step or not (summary := self._describe_problem(suspect, control, step)):
            reason = MAY_HAVE_WORKED if self._is_unproven(suspect) else UNCONFIRMED
            self.frontier.skip_suspect(suspect, reason)
            return None
        finding = ConfirmedFinding(
            id=suspect.id,
            kind=suspect.kind,
            summary=summary,
            url=suspect.state.url,
            steps=list(navigator.repro_steps),
            step=step.step,
        )
        return None if control and await self._is_normal_behaviour(suspect, control) else finding

    async def _is_normal_behaviour(self, suspect: SuspectedFinding, control: SweepControl) -> bool:
        """Tells whether a confirmed problem is normal behaviour, and records why."""
        if suspect.kind == "covered" and self.navigator.screen.has_dialog:
            if not control.is_in_popup:
                self.frontier.skip_suspect(suspect, "a dialog is in front of it")
                return True
        elif suspect.kind == "dead_control" and await self._works_in_another_state(suspect):
            if self.navigator.withheld:
                self._record_blocked_control(suspect, control)
            elif self._is_unproven(suspect):
                self.frontier.skip_suspect(suspect, MAY_HAVE_WORKED)
            return True
        return False

    def _requeue_covered(self, url: str, dismissal: Interaction) -> None:
        for id, each in list(self.frontier.suspects.items()):
            if each.kind == "covered" and each.state.url == url and each.control:
                del self.frontier.suspects[id]
                self.frontier.tried.pop(each.control.key, None)
                self.frontier.add(PendingControl(each.control, each.state.after(dismissal)))

    def _record_blocked_control(self, suspect: SuspectedFinding, control: SweepControl) -> None:
        requests = [self.navigator.describe(each) for each in self.navigator.withheld]
        self.frontier.tried.pop(control.key, None)
        self.frontier.withhold(control, suspect.state.url, requests)

    def _is_unproven(self, suspect: SuspectedFinding) -> bool:
        return bool(suspect.control and suspect.control.key in self.navigator.safety.unproven)

    def _describe_problem(
        self, suspect: SuspectedFinding, control: SweepControl | None, step: Step
    ) -> str | None:
        """Describes the problem, or returns None if this step did not show it again."""
        if control and suspect.kind == "unnamed":
            return f"{control} has no accessible name"
        if control and suspect.kind == "dead_control":
            return f"{control} ignores {step.action}" if _is_dead_control(step, control) else None
        site = self.navigator.safety.site
        for finding in _findings_of(step):
            is_cover = suspect.kind == "covered" and finding.kind == "visibility"
            if (is_cover and _is_target_covered(step)) or _error_id(finding, site) == suspect.id:
                return finding.summary
        return None

    async def _works_in_another_state(self, suspect: SuspectedFinding) -> bool:
        """Changes what is around the control, and tries it again.

        A Clear button may have had nothing to clear, or a Back button may have been at the start.
        """
        assert suspect.control
        navigator, state, key = self.navigator, suspect.state, suspect.control.key
        interaction = interaction_for(suspect.control)
        assert interaction
        if alternative := alternative_to(interaction):
            return _has_reacted(await navigator.interact(alternative))
        for setup in self._nearby_setups(suspect.control):
            if navigator.state != state and not await navigator.reach(state, key):
                continue
            for each in setup:
                await navigator.interact(each)
            if _has_reacted(await navigator.interact(interaction)):
                return True
        return await self._works_after_scrolling(interaction)

    def _nearby_setups(self, control: SweepControl) -> list[list[Interaction]]:
        """Returns the ways to change the state nearby: filling fields, or clicking a neighbour."""
        controls = list(self.navigator.screen.controls.values())
        index = next((i for i, each in enumerate(controls) if each.key == control.key), 0)
        near = controls[max(0, index - NEIGHBOURS) : index + NEIGHBOURS + 1]
        fields = [
            each
            for each in near
            if each.element.role in TEXT_FIELD_ROLES and not each.element.value
        ]
        setups = []
        if fills := list(filter(None, map(interaction_for, fields))):
            setups.append([*fills, Interaction(fields[-1], "press", "Tab")])
        for each in near:
            is_harmless = each.key in self.frontier.harmless and each.key != control.key
            if is_harmless and interaction_for(each) == Interaction(each):
                setups.append([Interaction(each)])
        return setups

    async def _works_after_scrolling(self, interaction: Interaction) -> bool:
        """Scrolls and tries the control again, since "Back to top" does nothing at the top."""
        if not self.navigator.safety.site.has_addresses:
            return False
        scrolled = await self.navigator.step(Act(action="scroll", timeout=1))
        return _has_reacted(scrolled) and _has_reacted(await self.navigator.interact(interaction))


def suspected_errors(
    findings: list[Finding], site: AppSite, state: AppState, control: SweepControl | None
) -> Iterator[SuspectedFinding]:
    """Yields the console and network errors among the findings that are the app's fault."""
    for finding in findings:
        if id := _error_id(finding, site):
            kind: SweepFindingKind = "console" if finding.kind == "console" else "network"
            yield SuspectedFinding(id, kind, state, control)


async def _try_control(navigator: Navigator, control: SweepControl) -> ControlAttempt | None:
    start, fills = navigator.state, form_fills_for(control, navigator.safety)
    fill_writes: list[BlockedWrite] = []
    for fill in fills:
        if await navigator.interact(fill):
            fill_writes += navigator.withheld
    # The field is left first, or the click would get the credit for its reaction to losing focus.
    if fills and (last := navigator.screen.controls.get(fills[-1].control.key)):
        await navigator.interact(Interaction(last, "press", "Tab"))
        fill_writes += navigator.withheld
    before, interaction = navigator.screen, interaction_for(control)
    if not interaction or not (step := await navigator.interact(interaction)):
        return None
    withheld = navigator.withheld
    if not withheld and step.status in (Status.NO_EFFECT, Status.NOT_ENABLED):
        withheld = [each for each in fill_writes if not each.is_beacon]
    return ControlAttempt(step, [*fills, interaction], before, start, withheld)


def _undo_interaction(
    attempt: ControlAttempt, now: SweepControl, screen: SweepScreen
) -> Interaction | None:
    """Returns the interaction that reverts an attempt, since a reload may not revert it."""
    action, was = attempt.interaction.action, attempt.interaction.control
    if action in ("fill", "select"):
        can_restore = action == "fill" or was.element.value in was.hints.options
        return Interaction(now, action, was.element.value or "") if can_restore else None
    if action == "press":
        return Interaction(now, "press", "ArrowLeft")
    if was.element.role in ("radio", "menuitemradio", "tab"):
        for key, peer in attempt.before.controls.items():
            was_chosen = peer.element.role == was.element.role and peer.has("checked")
            if was_chosen and key in screen.controls and not screen.controls[key].has("checked"):
                return Interaction(peer)
        return None
    is_toggled = any(now.has(state) != was.has(state) for state in ("checked", "pressed"))
    has_collapsed = (
        was.element.role == "button"
        and screen.controls.keys() < attempt.before.controls.keys()
        and not (attempt.has_fills or _sent_write(attempt.step))
    )
    return Interaction(now) if is_toggled or has_collapsed else None


def _findings_of(step: Step) -> list[Finding]:
    """Returns the step's findings, plus its failure if no console or network finding has it."""
    if step.failure and not any(each.kind in ("console", "network") for each in step.findings):
        is_request = any(request.failed for request in step.requests)
        return [*step.findings, Finding("network" if is_request else "console", step.failure)]
    return step.findings


def _error_id(finding: Finding, site: AppSite) -> str | None:
    """Returns the id of a console or network error, or None if the app is not at fault."""
    if finding.kind not in ("console", "network") or finding.cause:
        return None
    return f"{finding.kind} {site.normalize(finding.summary)}"


def _is_target_covered(step: Step) -> bool:
    return any(finding.cause == "covered" for finding in step.findings)


def _is_dead_control(step: Step, control: SweepControl) -> bool:
    """Tells whether a control ignored its input. A merely focusable element may do so."""
    is_reported = any(finding.kind == "dead_control" for finding in step.findings)
    return step.status is Status.NO_EFFECT and (
        control.element.role in CONTROL_ROLES or is_reported
    )


def _sent_write(step: Step) -> bool:
    return any(request.is_write for request in step.requests)


def _has_reacted(step: Step | None) -> bool:
    """Tells whether the control reacted. A server's rejection of a made-up value counts."""
    if step is None:
        return False
    is_rejected = step.status is Status.UNEXPECTED and bool(step.failure)
    return is_rejected or step.status in (Status.OBSERVED, Status.UNPROVEN)
