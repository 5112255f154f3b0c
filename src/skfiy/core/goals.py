"""A run's goals: the steps that served each, and its verdict."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec.structs import replace

from skfiy.core.conditions import Episode, evaluate
from skfiy.core.observer import answering
from skfiy.core.surface import Surface, interception_of
from skfiy.evidence.history import Working, essence, is_input
from skfiy.evidence.proof import Evidence
from skfiy.model.answers import GoalResult
from skfiy.model.commands import Act, Check, Inspect, Verdict
from skfiy.model.conditions import Condition
from skfiy.model.entries import Goal, Judged, Stepped
from skfiy.model.errors import BadInput, Fault, Refused, suggest
from skfiy.model.steps import Finding, Request, Status


@dataclass
class Pursuit:
    goal: Goal
    findings: list[tuple[Finding, Stepped | None]] = field(default_factory=list)
    """Each with its step. A caller's note has none."""
    episode: Episode | None = None
    false_at_start: list[str] = field(default_factory=list)
    false_now: list[str] = field(default_factory=list)
    """Before the step that is under way."""
    false_before: dict[str, int] = field(default_factory=dict)
    """For each condition, the last input before which it did not hold."""
    has_verdict: bool = False

    @property
    def conditions(self) -> list[Condition]:
        return [Condition.parse(source) for source in self.goal.done_when]

    async def start(self, surface: Surface) -> None:
        async with answering():
            episode = await Episode.start(surface, self.conditions)
            self.false_at_start = self.false_now = await self._unmet(episode, surface)
        self.episode = episode

    async def look_again(self, surface: Surface) -> None:
        if self.episode and self.goal.done_when:
            # An app that hangs must still get the reload that frees it.
            with suppress(Fault):
                async with answering():
                    self.false_now = await self._unmet(self.episode, surface)

    async def _unmet(self, episode: Episode, surface: Surface) -> list[str]:
        # What cannot be read yet is not thereby false.
        readable = [c for c in self.conditions if not (c.is_about_target or surface.dialog)]
        readable = [c for c in readable if c.kind != "exit"]
        results = await evaluate(readable, episode, surface)
        return [result.condition for result in results if not result.holds]


class Goals:
    def __init__(self, goals: list[Goal], surface: Surface, is_strict: bool) -> None:
        self._all = {goal.id: Pursuit(goal) for goal in goals}
        self._surface, self._is_strict = surface, is_strict
        self._steps: list[Stepped] = []
        self._working = Working()

    def __getitem__(self, id: str) -> Pursuit:
        if id not in self._all:
            fix = suggest(id, self._all) if self._all else "Set goals at begin: --goal ID=TITLE."
            raise BadInput("unknown_goal", f"This run has no goal {id!r}.", fix)
        return self._all[id]

    @property
    def steps(self) -> Sequence[Stepped]:
        return self._steps

    async def before(self, command: Act | Check) -> None:
        """Any input may be the one that brings a goal's condition about, whatever goal it names."""
        for id, pursuit in self._all.items():
            pursuit.false_now = []
            if id == command.goal and not pursuit.episode:
                await pursuit.start(self._surface)
            elif isinstance(command, Act) and (id == command.goal or not pursuit.has_verdict):
                await pursuit.look_again(self._surface)

    def add(self, entry: Stepped, episode: Episode | None) -> None:
        if not self._all:
            return
        self._steps.append(step := essence(entry))
        self._working.add(step)
        if is_input(step):
            for each in self._all.values():
                each.false_before |= dict.fromkeys(each.false_now, step.answer.step)
        if step.goal:
            pursuit = self._all[step.goal]
            pursuit.findings += [(finding, step) for finding in step.answer.findings]
            pursuit.has_verdict = False
            if pursuit.episode and episode and pursuit.goal.done_when:
                pursuit.episode.absorb(episode)

    async def judge(self, command: Verdict) -> Judged:
        """A pass that lacks its evidence is refused."""
        pursuit = self[command.goal]
        verdict = Judged(goal=command.goal, outcome=command.outcome, summary=command.summary)
        self._vet(command)
        if command.outcome == "pass":
            self._refuse_while_held(pursuit.goal)
            verdict.set_aside = sorted(set(command.set_aside))
            await self._gather(pursuit, verdict)
            self._refuse_without_proof(pursuit.goal, verdict)
        return verdict

    def conclude(self, verdict: Judged) -> GoalResult:
        pursuit = self._all[verdict.goal]
        goal, pursuit.has_verdict = pursuit.goal, True
        findings: list[Finding] = []
        for finding, step in pursuit.findings:
            if finding not in findings and not (step and self._working.refutes(step, finding)):
                findings.append(finding)
        is_look = verdict.outcome == "pass" and Evidence(goal, self._steps, verdict).is_look
        return GoalResult(
            goal.id,
            goal.title,
            verdict.outcome,
            verdict.summary,
            findings,
            verdict.set_aside,
            is_look,
        )

    def _vet(self, command: Verdict) -> None:
        if command.outcome != "pass" and not command.summary.strip():
            message = f"The verdict {command.outcome} needs a summary."
            raise BadInput("usage", message, "Say what happened, with --summary TEXT.")
        if command.outcome != "pass" and command.set_aside:
            raise BadInput("usage", "Only a pass sets steps aside.", "Leave --set-aside out.")
        if unknown := set(command.set_aside) - {step.answer.step for step in self._steps}:
            message = f"This run has no step {min(unknown)}."
            raise BadInput("usage", message, "A refused pass names the step that is in its way.")

    async def _gather(self, pursuit: Pursuit, verdict: Judged) -> None:
        if not pursuit.episode:
            return
        async with answering():
            results = await evaluate(pursuit.conditions, pursuit.episode, self._surface)
            verdict.late_requests = await self._late_requests()
        verdict.false_at_start = pursuit.false_at_start
        verdict.done_when = [
            replace(each, false_before=pursuit.false_before.get(each.condition)) for each in results
        ]

    async def _late_requests(self) -> list[Request]:
        ids = {
            request.id
            for step in self._steps
            if step.answer.status is Status.UNSETTLED
            for request in step.answer.requests
            if request.is_under_way
        }
        known = (await self._surface.inspect(Inspect())).requests if ids else None
        return [request for request in known or () if request.id in ids]

    def _refuse_while_held(self, goal: Goal) -> None:
        if (interception := interception_of(self._surface)) and interception.held:
            message = f"Goal {goal.id} cannot pass: a DELETE still waits in the browser."
            raise Refused("pass_without_effect", message, "`skfiy act accept` it, or `dismiss` it.")

    def _refuse_without_proof(self, goal: Goal, verdict: Judged) -> None:
        evidence = Evidence(goal, self._steps, verdict, self._is_strict)
        if not (gap := evidence.gap()):
            return
        fix = f"Prove it by a step with --goal {goal.id}, or give the verdict fail."
        if gap.step and not evidence.why_it_counts(gap.step):
            fix += f" If step {gap.step} was a slip of your own, add --set-aside {gap.step}."
        raise Refused("pass_without_effect", f"Goal {goal.id} cannot pass: {gap.reason}.", fix)
