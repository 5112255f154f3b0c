"""A step in the making, and the words of its answer."""

import time
from dataclasses import dataclass, field

from msgspec.structs import replace

from skfiy.core.conditions import ConditionContext
from skfiy.core.gate import GateClosed
from skfiy.core.settling import Settlement
from skfiy.core.stop import PendingStep
from skfiy.core.surface import StepRefused, Target
from skfiy.model.commands import Act, Check
from skfiy.model.elements import Box, Element, quote, shorten
from skfiy.model.entries import GateOverride
from skfiy.model.fixes import Fix
from skfiy.model.intents import Intent
from skfiy.model.steps import Change, ConditionResult, Finding, Status, Step

MAX_CHANGES = 30
MAX_REQUESTS = 10
MAX_TEXT = 1000
MAX_FAILURES = 3
TO_PROVE = (
    "Do not repeat it. To prove it, `skfiy check` for what it should have changed, after a reload "
    "if need be. Next time, add --expect request=PART or --expect text=T."
)
AFTER_STOP = "Go on only if the user wants that."


@dataclass
class StepDraft:
    """All that is known of a step, so that it can be recorded however it ends."""

    command: Act | Check
    answer: Step
    pending: PendingStep
    started: float = field(default_factory=time.monotonic)
    is_sent: bool = False
    is_silent: bool = False
    context: ConditionContext | None = None
    override: GateOverride | None = None
    destination: Element | None = None
    target_box: Box | None = None
    change_boxes: list[Box] = field(default_factory=list)

    def conclude(self, status: Status, reason: str = "", fix: str | Fix = "") -> None:
        self.answer.status, self.answer.fix = status, str(fix)
        self.answer.reason = reason and f"{reason[0].upper()}{reason[1:]}."

    def refuse(self, refusal: StepRefused) -> None:
        """`refusal` must be redacted, since its elements are quoted here."""
        answer, reason = self.answer, refusal.reason
        answer.target = refusal.target or answer.target
        answer.candidates = list(refusal.candidates)
        if refusal.cover:
            reason += f" by {refusal.cover.line(80)}"
        if refusal.status is Status.NOT_VISIBLE and refusal.target:
            answer.findings.append(_out_of_reach(refusal.target, refusal))
            self.target_box = refusal.box
        if isinstance(refusal, GateClosed):
            answer.approval_id = refusal.approval_id
        self.conclude(refusal.status, reason, refusal.fix)
        self._forget_text()

    def _forget_text(self) -> None:
        is_typing = isinstance(self.command, Act) and self.command.action in ("fill", "type")
        if isinstance(self.command, Act) and is_typing and self.command.text:
            # It may have been meant for a password field.
            self.command = replace(self.command, text="[not sent]")

    def settle(self, settlement: Settlement) -> None:
        answer, progress = self.answer, settlement.progress
        answer.changes, answer.conditions = list(progress.changes), settlement.conditions
        self.change_boxes = progress.boxes[:MAX_CHANGES]
        self.is_silent = progress.is_silent and settlement.status is Status.UNSETTLED
        # Its state before the input would be read as its state now.
        answer.target = answer.target and replace(answer.target, value=None, states=())
        answer.set_aside = list(progress.set_aside)
        answer.failure = "; ".join(each.text for each in progress.failures[:MAX_FAILURES])
        if settlement.status is Status.UNSETTLED:
            work = ", ".join(list(dict.fromkeys(progress.work or progress.late_work))[:3])
            self._unsettle(f"still under way: {work}" if work else "the app does not answer")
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
            self._unsettle(reason.removesuffix("."))
        else:
            self.conclude(Status.STOPPED, reason, AFTER_STOP)

    def stop(self) -> None:
        self.halt("it was stopped")
        if self.is_sent and not self.answer.plan:
            self.answer.fix = f"Its input was sent, so do not repeat it. {AFTER_STOP}"
        elif not self.is_sent:
            self._forget_text()

    def _unsettle(self, reason: str) -> None:
        fix = "Do not repeat it: its input was sent. Wait for its outcome with `skfiy check`."
        if plan := self.answer.plan:
            reason = f"it was halted; {plan.share_done()}"
            fix = "Nothing more will happen. Undo it, or ask for the rest with a longer --timeout."
        self.conclude(Status.UNSETTLED, reason, fix)


def _why_unexpected(settlement: Settlement) -> tuple[str, str]:
    progress, fix = settlement.progress, "Do not simply repeat it; see what it did."
    if progress.failure:
        return progress.failure, fix
    if (
        progress.has_complaint
        and not progress.failures
        and all(c.holds for c in settlement.conditions)
    ):
        return "the app says that it failed", f"{fix} If that is meant, add --expect text=T."
    is_wanted = any(c.holds and c.condition.startswith("failure") for c in settlement.conditions)
    if progress.failures and not (is_wanted and not all(c.holds for c in settlement.conditions)):
        what = (
            "its request failed" if progress.failures[0].is_request else "its code threw an error"
        )
        return what, f"{fix} If the failure is meant, add --expect failure."
    return f"it had an effect, but {unmet(settlement.conditions)}", fix


def _out_of_reach(target: Element, refusal: StepRefused) -> Finding:
    """A finding outlives the page, so it has no refs."""
    cover = f" by {replace(refusal.cover, ref=None).line(80)}" if refusal.cover else ""
    return Finding("visibility", f"{replace(target, ref=None)}: {refusal.reason}{cover}")


def unmet(results: list[ConditionResult]) -> str:
    failed = [result.condition for result in results if not result.holds]
    if len(failed) == 1:
        return f"the condition {failed[0]} does not hold"
    return f"the conditions {' and '.join(failed)} do not hold"


def is_dead_control(intent: Intent, target: Target | None) -> bool:
    """For a step without effect. Few controls answer a hover or an arrow key."""
    is_pressed = intent.chord is not None and str(intent.chord) in ("Enter", "Space")
    return bool(target and target.is_control and (intent.spec.activates or is_pressed))


def dead_control(action: str, redacted: Element) -> Finding:
    place = f" in {quote(redacted.row, 80)}" if redacted.row else ""
    return Finding(
        "dead_control", f"{redacted.role} {quote(redacted.name)}{place} ignores {action}"
    )


def trim(answer: Step) -> None:
    """Only after redaction: a secret that is cut short would not be recognised."""
    if len(answer.changes) > MAX_CHANGES:
        rest = Change("more", text=str(len(answer.changes) - MAX_CHANGES))
        answer.changes = [*answer.changes[:MAX_CHANGES], rest]
    answer.changes = [_short_change(change) for change in answer.changes]
    answer.set_aside = [replace(e, change=_short_change(e.change)) for e in answer.set_aside]
    answer.failure = _cut(answer.failure)
    telling = sorted(answer.requests, key=lambda request: not request.failed)[:MAX_REQUESTS]
    answer.requests = [replace(r, url=_cut(r.url)) for r in answer.requests if r in telling]
    answer.conditions = [replace(c, found=_cut(c.found)) for c in answer.conditions]
    answer.candidates = [_short(candidate) for candidate in answer.candidates]
    answer.target, answer.reason = answer.target and _short(answer.target), _cut(answer.reason)


def _short_change(change: Change) -> Change:
    element, was = change.element and _short(change.element), change.was and _cut(change.was)
    return replace(change, element=element, text=_cut(change.text), was=was)


def _short(element: Element) -> Element:
    value = element.value and _cut(element.value)
    return replace(element, name=_cut(element.name), value=value, row=shorten(element.row))


def _cut(text: str) -> str:
    return shorten(text, MAX_TEXT)
