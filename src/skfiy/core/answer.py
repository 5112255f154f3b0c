"""Builds a step's answer: its status, reason and fix, and its size limits."""

import time
from dataclasses import dataclass, field

from msgspec.structs import replace

from skfiy.core.conditions import ConditionContext
from skfiy.core.gate import GateClosed
from skfiy.core.probes import Probes
from skfiy.core.settling import Settlement
from skfiy.core.stop import PendingStep
from skfiy.core.surface import StepRefused, Target
from skfiy.model.commands import Act, Check, Eval, Mock
from skfiy.model.elements import Box, Element, quote, shorten
from skfiy.model.entries import GateOverride
from skfiy.model.fixes import Call, Fix, Flag
from skfiy.model.intents import Intent, Locator
from skfiy.model.steps import Change, ConditionResult, Finding, Status, Step

MAX_CHANGES = 30
MAX_REQUESTS = 10
MAX_TEXT = 1000
MAX_FAILURES = 3
TO_PROVE = Fix(
    "Do not repeat it. To prove it, {} for what it should have changed, after a reload "
    "if need be. Next time, add {} request=PART or {} text=T.",
    Call("check"),
    Flag("expect"),
    Flag("expect"),
)
AFTER_STOP = "Go on only if the user wants that."


@dataclass
class StepDraft:
    """A step in progress, with the data needed to journal it even if it is interrupted."""

    command: Act | Check
    answer: Step
    pending: PendingStep
    probes: Probes
    started: float = field(default_factory=time.monotonic)
    is_sent: bool = False
    was_already_so: bool = False
    is_silent: bool = False
    context: ConditionContext | None = None
    override: GateOverride | None = None
    destination: Element | None = None
    locators: list[Locator] = field(default_factory=list)
    destination_locators: list[Locator] = field(default_factory=list)
    target_box: Box | None = None
    change_boxes: list[Box] = field(default_factory=list)
    script_value: str | None = None
    """The value of a script that may write, as JSON that is not yet redacted."""
    aside: Eval | Mock | None = None
    """The step's real command, if it is neither an action nor a check."""

    def conclude(self, status: Status, reason: str = "", fix: str | Fix = "") -> None:
        self.answer.status, self.answer.fix = status, str(fix)
        self.answer.reason = reason and f"{reason[0].upper()}{reason[1:]}."

    def refuse(self, refusal: StepRefused) -> None:
        """Answers with a refusal, which must be redacted first because its text is shortened."""
        answer, reason = self.answer, refusal.reason
        answer.target = refusal.target or answer.target
        answer.candidates = list(refusal.candidates)
        if refusal.cover:
            reason += f" by {refusal.cover.line(80)}"
        if refusal.status is Status.NOT_VISIBLE and refusal.target:
            answer.findings.append(_visibility_finding(refusal.target, refusal))
            self.target_box = refusal.box
        if isinstance(refusal, GateClosed):
            answer.approval_id = refusal.approval_id
        self.conclude(refusal.status, reason, refusal.fix)
        self._drop_unsent_text()

    def _drop_unsent_text(self) -> None:
        """Drops text that was not sent, since it may have been meant for a password field."""
        command = self.command
        if isinstance(command, Act) and command.action in ("fill", "type") and command.text:
            self.command = replace(command, text="[not sent]")

    def settle(self, settlement: Settlement) -> None:
        answer, progress = self.answer, settlement.progress
        answer.changes, answer.conditions = list(progress.changes), settlement.conditions
        self.change_boxes = progress.boxes[:MAX_CHANGES]
        self.is_silent = progress.is_silent and settlement.status is Status.UNSETTLED
        # A reader would take the target's state before the input for its current state.
        answer.target = answer.target and replace(answer.target, value=None, states=())
        answer.set_aside = list(progress.set_aside)
        answer.failure = "; ".join(each.text for each in progress.failures[:MAX_FAILURES])
        if settlement.status is Status.UNSETTLED:
            work = ", ".join(list(dict.fromkeys(progress.work or progress.late_work))[:3])
            self._mark_unsettled(f"still under way: {work}" if work else "the app does not answer")
        elif settlement.status is Status.UNEXPECTED:
            self.conclude(settlement.status, *_why_unexpected(settlement))
        elif settlement.status is Status.UNPROVEN and progress.is_withheld:
            self.conclude(settlement.status, progress.unproven, "To try it, sweep with --writes.")
        elif settlement.status is Status.UNPROVEN:
            self.conclude(settlement.status, f"it may have worked: {progress.unproven}", TO_PROVE)
        elif settlement.status is Status.NO_EFFECT:
            reason = "nothing that a person could perceive came of it"
            if answer.failure:
                reason = "its code threw an error, and had no result"
            elif any(each.change.kind != "look" for each in answer.set_aside):
                reason = "nothing that counts as its result came of it"
            self.conclude(
                settlement.status, reason, "Report that, or find out what the app needs first."
            )
        else:
            self.conclude(settlement.status)

    def halt(self, reason: str) -> None:
        if self.is_sent:
            self._mark_unsettled(reason.removesuffix("."))
        else:
            self.conclude(Status.STOPPED, reason, AFTER_STOP)

    def stop(self) -> None:
        self.halt("it was stopped")
        if self.is_sent and not self.answer.plan:
            self.answer.fix = f"Its input was sent, so do not repeat it. {AFTER_STOP}"
        elif not self.is_sent:
            self._drop_unsent_text()

    def _mark_unsettled(self, reason: str) -> None:
        fix = Fix(
            "Do not repeat it: its input was sent. Wait for its outcome with {}.", Call("check")
        )
        if plan := self.answer.plan:
            reason = f"it was halted; {plan.describe_progress()}"
            fix = Fix(
                "Nothing more will happen. Undo it, or ask for the rest with a longer {}.",
                Flag("timeout"),
            )
        self.conclude(Status.UNSETTLED, reason, fix)


def _why_unexpected(settlement: Settlement) -> tuple[str, str | Fix]:
    progress, fix = settlement.progress, "Do not simply repeat it; see what it did."
    if progress.failure:
        return progress.failure, fix
    if (
        progress.has_complaint
        and not progress.failures
        and all(c.holds for c in settlement.conditions)
    ):
        return "the app says that it failed", Fix(
            "{} If that is meant, add {} text=T.", fix, Flag("expect")
        )
    is_wanted = any(c.holds and c.condition.startswith("failure") for c in settlement.conditions)
    if progress.failures and not (is_wanted and not all(c.holds for c in settlement.conditions)):
        what = (
            "its request failed" if progress.failures[0].is_request else "its code threw an error"
        )
        return what, Fix("{} If the failure is meant, add {} failure.", fix, Flag("expect"))
    return f"it had an effect, but {describe_unmet_conditions(settlement.conditions)}", fix


def _visibility_finding(target: Element, refusal: StepRefused) -> Finding:
    """Reports a target that is not visible. Refs are dropped, as they expire with the page."""
    cover = f" by {replace(refusal.cover, ref=None).line(80)}" if refusal.cover else ""
    summary = f"{replace(target, ref=None)}: {refusal.reason}{cover}"
    return Finding("visibility", summary, "covered" if cover else None)


def describe_unmet_conditions(results: list[ConditionResult]) -> str:
    failed = [result.condition for result in results if not result.holds]
    if len(failed) == 1:
        return f"the condition {failed[0]} does not hold"
    return f"the conditions {' and '.join(failed)} do not hold"


def is_dead_control(intent: Intent, target: Target | None) -> bool:
    """Tells whether a step with no effect was a click or key that its control should obey."""
    is_pressed = intent.chord is not None and str(intent.chord) in ("Enter", "Space")
    return bool(target and target.is_control and (intent.spec.activates or is_pressed))


def dead_control_finding(action: str, redacted: Element) -> Finding:
    place = f" in {quote(redacted.row, 80)}" if redacted.row else ""
    return Finding(
        "dead_control", f"{redacted.role} {quote(redacted.name)}{place} ignores {action}"
    )


def trim_answer(answer: Step) -> None:
    """Shortens an answer's lists and texts. Redact first, as a cut secret is not recognised."""
    if len(answer.changes) > MAX_CHANGES:
        rest = Change("more", text=str(len(answer.changes) - MAX_CHANGES))
        answer.changes = [*answer.changes[:MAX_CHANGES], rest]
    answer.changes = [_cut_change(change) for change in answer.changes]
    answer.set_aside = [replace(e, change=_cut_change(e.change)) for e in answer.set_aside]
    answer.failure = _cut_text(answer.failure)
    notable = sorted(answer.requests, key=lambda request: not request.failed)[:MAX_REQUESTS]
    answer.requests = [replace(r, url=_cut_text(r.url)) for r in answer.requests if r in notable]
    answer.conditions = [replace(c, found=_cut_text(c.found)) for c in answer.conditions]
    answer.candidates = [_cut_element(candidate) for candidate in answer.candidates]
    answer.target = answer.target and _cut_element(answer.target)
    answer.reason = _cut_text(answer.reason)


def _cut_change(change: Change) -> Change:
    element = change.element and _cut_element(change.element)
    was = change.was and _cut_text(change.was)
    return replace(change, element=element, text=_cut_text(change.text), was=was)


def _cut_element(element: Element) -> Element:
    value = element.value and _cut_text(element.value)
    return replace(element, name=_cut_text(element.name), value=value, row=shorten(element.row))


def _cut_text(text: str) -> str:
    return shorten(text, MAX_TEXT)
