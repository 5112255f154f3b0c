"""A run's goals: the steps that served each, the proof of UNPROVEN steps, and verdicts."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import unquote

from msgspec.structs import replace

from skfiy.core.conditions import ConditionContext, evaluate, unmet_conditions
from skfiy.core.observer import READ_SECONDS, Observer, app_timeout
from skfiy.core.probes import Probes
from skfiy.core.stop import Stopped
from skfiy.core.surface import HasHistory, StepRefused, Surface, View, interception_of
from skfiy.evidence.proof import (
    GoalEvidence,
    WorkingControls,
    compact_step,
    has_reached_server,
    is_input,
    is_noop,
    is_script,
)
from skfiy.model.answers import GoalResult
from skfiy.model.commands import Act, Check, Condition, Inspect, Verdict
from skfiy.model.elements import Element
from skfiy.model.entries import Goal, StepEntry, VerdictEntry
from skfiy.model.errors import BadInput, Fault, Refused, suggest
from skfiy.model.fixes import Call, Fix, Flag
from skfiy.model.steps import Change, Finding, Request, Status, Step

EVENTS = ("request", "download", "dialog")
"""The conditions that are about the latest input, and not about what the app shows."""


class PassRefused(Refused):
    """The verdict `pass` was refused, because the goal lacks evidence."""

    reason = ""
    """What is missing, as a clause that does not name the goal."""

    @classmethod
    def of(cls, goal: Goal, reason: str, fix: Fix) -> "PassRefused":
        refusal = cls("pass_without_effect", f"Goal {goal.id} cannot pass: {reason}.", fix)
        refusal.reason = reason
        return refusal


@dataclass
class GoalState:
    """What is known about one goal while its run is open."""

    goal: Goal
    findings: list[tuple[Finding, StepEntry | None]] = field(default_factory=list)
    """Each finding with the step that reported it. A caller's note has no step."""
    context: ConditionContext | None = None
    false_at_start: list[str] = field(default_factory=list)
    false_now: list[str] = field(default_factory=list)
    """The conditions that were false just before the current step."""
    false_before: dict[str, int] = field(default_factory=dict)
    """For each condition, the last input before which it did not hold."""
    has_verdict: bool = False

    @property
    def conditions(self) -> list[Condition]:
        return [Condition.parse(source) for source in self.goal.done_when]

    async def start(self, surface: Surface, probes: Probes) -> None:
        async with app_timeout(READ_SECONDS + probes.extra_seconds(self.conditions)):
            context = await ConditionContext.start(surface, self.conditions, probes)
            context.is_about_page = True
            self.false_at_start = self.false_now = await self._unmet_conditions(context, surface)
        self.context = context

    async def refresh(self, surface: Surface) -> None:
        if self.context and self.goal.done_when:
            # An app that hangs must still get the reload that frees it.
            with suppress(Fault):
                async with app_timeout(READ_SECONDS + self.context.extra_seconds(self.conditions)):
                    self.false_now = await self._unmet_conditions(self.context, surface)

    async def _unmet_conditions(self, context: ConditionContext, surface: Surface) -> list[str]:
        # A condition that cannot be read yet does not count as false.
        readable = [c for c in self.conditions if not (c.is_about_target or surface.dialog)]
        readable = [c for c in readable if c.kind != "exit"]
        return await unmet_conditions(readable, context, surface)


class Goals:
    """Follows the goals of a run, and refuses a pass that lacks evidence."""

    def __init__(self, goals: list[Goal], surface: Surface, is_strict: bool) -> None:
        self._all = {goal.id: GoalState(goal) for goal in goals}
        self._surface, self._is_strict = surface, is_strict
        self._steps: list[StepEntry] = []
        self._working = WorkingControls()

    def __getitem__(self, id: str) -> GoalState:
        if id not in self._all:
            set_goals = Fix("Set goals at begin: {} ID=TITLE.", Flag("goal"))
            fix = suggest(id, self._all) if self._all else set_goals
            raise BadInput("unknown_goal", f"This run has no goal {id!r}.", fix)
        return self._all[id]

    def require(self, id: str | None) -> GoalState | None:
        """Returns the goal that a command names, if any. Raises if the run does not have it."""
        return self[id] if id else None

    @property
    def steps(self) -> Sequence[StepEntry]:
        return self._steps

    def started_by(self, command: Act | Check) -> list[GoalState]:
        """Returns the step's own goal. For a script it is all goals, as it may affect any."""
        may_write = isinstance(command, Act) and command.action == "eval"
        return [each for id, each in self._all.items() if may_write or id == command.goal]

    async def before(self, command: Act | Check, probes: Probes) -> None:
        """Records which goal conditions are false before a step, which may make them true."""
        started = self.started_by(command)
        for id, goal_state in self._all.items():
            goal_state.false_now = []
            if not goal_state.context and goal_state in started:
                await goal_state.start(self._surface, probes)
            elif isinstance(command, Act) and (id == command.goal or not goal_state.has_verdict):
                await goal_state.refresh(self._surface)

    def add(self, entry: StepEntry, context: ConditionContext | None) -> None:
        if not self._all:
            return
        self._steps.append(step := compact_step(entry))
        self._working.add(step)
        if is_input(step):
            for each in self._all.values():
                each.false_before |= dict.fromkeys(each.false_now, step.answer.step)
        if step.goal:
            goal_state = self._all[step.goal]
            goal_state.findings += [(finding, step) for finding in step.answer.findings]
            goal_state.has_verdict = False
            if goal_state.context and context and goal_state.goal.done_when:
                goal_state.context.absorb(context)

    async def judge(self, command: Verdict) -> VerdictEntry:
        """Builds the verdict's journal entry. Refuses a pass that lacks evidence."""
        goal_state = self[command.goal]
        verdict = VerdictEntry(goal=command.goal, outcome=command.outcome, summary=command.summary)
        self._validate(command)
        if interception := interception_of(self._surface):
            verdict.mocks = interception.mocks.met
        if command.outcome == "pass":
            self._refuse_if_request_held(goal_state.goal)
            verdict.set_aside = sorted(set(command.set_aside))
            await self._gather_evidence(goal_state, verdict)
            self._refuse_without_proof(goal_state.goal, verdict)
        return verdict

    def conclude(self, verdict: VerdictEntry) -> GoalResult:
        goal_state = self._all[verdict.goal]
        goal, goal_state.has_verdict = goal_state.goal, True
        findings: list[Finding] = []
        for finding, step in goal_state.findings:
            if finding not in findings and not (step and self._working.refutes(step, finding)):
                findings.append(finding)
        evidence = GoalEvidence(goal, self._steps, verdict)
        return GoalResult(
            goal.id,
            goal.title,
            verdict.outcome,
            verdict.summary,
            findings,
            verdict.set_aside,
            verdict.outcome == "pass" and evidence.is_look,
            evidence.mocks,
            evidence.scripts,
        )

    def _validate(self, command: Verdict) -> None:
        if command.outcome != "pass" and not command.summary.strip():
            message = f"The verdict {command.outcome} needs a summary."
            fix = Fix("Say what happened, with {} TEXT.", Flag("summary"))
            raise BadInput("usage", message, fix)
        if command.outcome != "pass" and command.set_aside:
            fix = Fix("Leave {} out.", Flag("set_aside"))
            raise BadInput("usage", "Only a pass sets steps aside.", fix)
        if unknown := set(command.set_aside) - {step.answer.step for step in self._steps}:
            message = f"This run has no step {min(unknown)}."
            raise BadInput("usage", message, "A refused pass names the step that is in its way.")

    async def _gather_evidence(self, goal_state: GoalState, verdict: VerdictEntry) -> None:
        if not goal_state.context:
            return
        conditions, context = goal_state.conditions, goal_state.context
        async with app_timeout(READ_SECONDS + context.extra_seconds(conditions)):
            try:
                results = await evaluate(conditions, context, self._surface)
            except Stopped:
                message = "The run was stopped, so the goal's command does not run."
                raise Refused("stopped", message, "Go on only if the user wants that.") from None
            verdict.late_requests = await self._late_requests()
        verdict.false_at_start = goal_state.false_at_start
        verdict.done_when = [
            replace(each, false_before=goal_state.false_before.get(each.condition))
            for each in results
        ]

    async def _late_requests(self) -> list[Request]:
        ids = {
            request.id
            for step in self._steps
            if step.answer.status is Status.UNSETTLED
            for request in step.answer.requests
            if request.is_under_way
        }
        if not (ids and isinstance(self._surface, HasHistory)):
            return []
        known = (await self._surface.inspect(Inspect())).requests
        return [request for request in known or () if request.id in ids]

    def _refuse_if_request_held(self, goal: Goal) -> None:
        if (interception := interception_of(self._surface)) and interception.held:
            accept, dismiss = Call("act", "accept"), Call("act", "dismiss")
            fix = Fix("Send it with {}, or drop it with {}.", accept, dismiss)
            raise PassRefused.of(goal, "a DELETE still waits in the browser", fix)

    def _refuse_without_proof(self, goal: Goal, verdict: VerdictEntry) -> None:
        evidence = GoalEvidence(goal, self._steps, verdict, self._is_strict)
        if not (gap := evidence.gap()):
            return
        fix = Fix("Prove it by a step with {} {}, or give the verdict fail.", Flag("goal"), goal.id)
        if gap.step and not evidence.why_not_set_aside(gap.step):
            text = "{0} If step {1} was a slip of your own, add {2} {1}."
            fix = Fix(text, fix, gap.step, Flag("set_aside"))
        raise PassRefused.of(goal, gap.reason, fix)


@dataclass
class Baseline:
    """A view of the app, kept to tell later whether a condition was false when it was read."""

    view: View
    since: list[Change] = field(default_factory=list)
    """The changes between the baseline's moment and the reading of `view`."""

    def __post_init__(self) -> None:
        self._text = _without_spaces(_element_text(line.element) for line in self.view.lines)
        arrived = [change for change in self.since if change.kind != "disappeared"]
        gone = [change for change in self.since if change.kind == "disappeared"]
        self._new = _without_spaces(map(_change_text, arrived))
        replaced = [change.was or "" for change in arrived]
        self._old = _without_spaces([*map(_change_text, gone), *replaced])
        self._arrived = ""

    def note(self, changes: list[Change]) -> None:
        """Records text that appeared. If the view was partial, only such text counts as new."""
        self._arrived += _without_spaces(
            _change_text(each) for each in changes if each.kind != "disappeared"
        )

    def newly_true(self, step: Step, is_of_next_input: bool) -> list[Condition]:
        """Returns the step's conditions that hold now and were false at the baseline."""
        held = (Condition.parse(each.condition) for each in step.conditions if each.holds)
        return [each for each in held if self.was_false(each, step.target, is_of_next_input)]

    def was_false(
        self, condition: Condition, target: Element | None, is_of_next_input: bool
    ) -> bool:
        """Tells whether the condition was false at the baseline. An event is new for one input."""
        if condition.kind in EVENTS:
            return is_of_next_input
        if condition.kind == "count":  # A view does not tell what a search would have matched.
            return False
        if condition.is_about_target:
            return target is not None and self._field_was_false(condition, target)
        return bool(condition.operand) and self._page_was_false(
            condition.kind, condition.operand or ""
        )

    def _field_was_false(self, condition: Condition, target: Element) -> bool:
        elements = (line.element for line in self.view.lines)
        namesakes = [
            each for each in elements if (each.role, each.name) == (target.role, target.name)
        ]
        if not namesakes:
            return not self.view.left_out
        if condition.kind == "value":
            return condition.operand is not None and all(
                each.value != condition.operand for each in namesakes
            )
        return any(
            ("checked" in each.states) != (condition.kind == "checked") for each in namesakes
        )

    def _page_was_false(self, kind: str, operand: str) -> bool:
        view, text = self.view, _without_spaces([operand])
        match kind:
            case "text" | "contains" | "stored":
                is_absent = text not in self._text and (not view.left_out or text in self._arrived)
                return text not in self._old and (is_absent or text in self._new)
            case "no-text":
                return text in self._text or text in self._old
            case "url":
                return operand not in view.url and operand not in unquote(view.url)
            case "title":
                return operand not in view.title
        return False


def _element_text(element: Element) -> str:
    return f"{element.name}{element.value or ''}"


def _change_text(change: Change) -> str:
    return f"{_element_text(change.element) if change.element else ''}{change.text}"


def _without_spaces(texts: Iterable[str]) -> str:
    """Joins texts without whitespace, so that a phrase is found across several elements."""
    return "".join("".join(texts).split())


@dataclass
class _UnprovenStep:
    """An UNPROVEN step, with the state of the app before its effect could show."""

    step: StepEntry
    baseline: Baseline
    is_latest: bool = True
    """No input has been sent since the step."""
    is_reread: bool = False
    """The app has read from its server since the step, so it may show what the step wrote."""


class UnprovenSteps:
    """Tracks the UNPROVEN steps of a run's goals until later conditions prove them."""

    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self._open: list[_UnprovenStep] = []

    def proved_by(self, step: StepEntry) -> list[int]:
        """Returns the numbers of the UNPROVEN steps that this step's conditions prove."""
        answer, proved = step.answer, []
        if is_script(step):  # From now on, the page may show whatever the script put there.
            self._open.clear()
        if is_input(step) and not is_noop(step):
            for unproven in self._open:
                unproven.is_latest = False
                unproven.baseline.note(answer.changes)
                unproven.is_reread |= has_reached_server(step)
        if answer.status is not Status.OBSERVED or answer.failure:
            return []
        for unproven in [each for each in self._open if each.step.goal == step.goal]:
            # What another input shows without asking the server is that input's own result.
            can_prove = unproven.is_reread or not is_input(step)
            if can_prove and unproven.baseline.newly_true(answer, unproven.is_latest):
                self._open.remove(unproven)
                proved.append(unproven.step.answer.step)
        return proved

    async def update(self, step: StepEntry) -> None:
        answer = step.answer
        is_new = answer.status is Status.UNPROVEN and step.goal
        outdated = [each for each in self._open if is_input(step) and not each.is_reread]
        if not (is_new or outdated):
            return
        # If the app cannot be read, no text is known to have been absent.
        view = View(step.url, "", [], left_out=1)
        with suppress(Fault, StepRefused):
            view = await self._observer.read()
        for unproven in outdated:
            unproven.baseline = Baseline(view, unproven.baseline.since)
        if is_new:
            since = [*answer.changes, *(each.change for each in answer.set_aside)]
            self._open.append(_UnprovenStep(step, Baseline(view, since)))
