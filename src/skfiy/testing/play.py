"""Plays scenarios through the guard, which alone decides what passes."""

import asyncio
import time
from dataclasses import dataclass, field

from skfiy.core.run import Run
from skfiy.core.runs import RunManager
from skfiy.model.answers import GoalResult
from skfiy.model.caller import Caller
from skfiy.model.commands import End, Verdict
from skfiy.model.elements import quote
from skfiy.model.errors import BadInput, ErrorInfo, Refused, SkfiyError
from skfiy.model.steps import Status, Step
from skfiy.testing.commands import Play, PlayedGoal, PlayedScenario, PlayedStep, PlayResult
from skfiy.testing.outputs import JunitFile
from skfiy.testing.scenario import PlannedGoal, PlannedStep, Scenario, read_scenario

NOT_PLAYED = ErrorInfo("not_played", "The command ended before this scenario did.", "Run it again.")


async def play_files(command: Play, runs: RunManager, caller: Caller) -> PlayResult:
    if not command.files:
        raise BadInput("usage", "No scenario file was named.", "Try: skfiy run FILE.yaml")
    scenarios = [await asyncio.to_thread(read_scenario, name, caller) for name in command.files]
    results = [PlayedScenario(file=each.name, goals=[], trouble=NOT_PLAYED) for each in scenarios]
    junit = JunitFile(command.junit, caller) if command.junit else None
    if junit:
        # Now, so that an interruption cannot leave an older file's passes standing.
        junit.write(results)
    for index, scenario in enumerate(scenarios):
        try:
            result = await play(scenario, runs)
        except SkfiyError as error:
            result = PlayedScenario(file=scenario.name, goals=[], trouble=ErrorInfo.of(error))
        results[index] = result
        if junit:
            junit.write(results)
        if result.trouble and result.trouble.code == "stopped":
            break
    passed = all(result.passed for result in results)
    return PlayResult(passed, results, str(junit.path) if junit else None)


async def play(scenario: Scenario, runs: RunManager) -> PlayedScenario:
    """Raises only if the run could not begin or end."""
    caller, trouble = scenario.caller, None
    caller.progress(f"Playing {scenario.name}")
    begun = await runs.begin(scenario.begin, caller)
    records = [_Record() for _ in scenario.goals]
    try:
        player = _Player(runs.find(begun.run_id, caller), scenario)
        for goal, record in zip(scenario.goals, records, strict=True):
            await player.pursue(goal, record)
    except SkfiyError as error:
        trouble = ErrorInfo.of(error)
    finally:
        finished = await runs.end(End(run=begun.run_id), caller)
    return PlayedScenario(
        file=scenario.name,
        goals=[record.beside(goal) for goal, record in zip(finished.goals, records, strict=True)],
        run_id=finished.run_id,
        run_dir=finished.run_dir,
        report=finished.report,
        trouble=trouble,
    )


@dataclass
class _Record:
    steps: list[PlayedStep] = field(default_factory=list)
    seconds: float = 0

    def beside(self, result: GoalResult) -> PlayedGoal:
        return PlayedGoal(
            id=result.id,
            title=result.title,
            verdict=result.verdict,
            summary=result.summary,
            steps=self.steps,
            findings=result.findings,
            elapsed_ms=round(self.seconds * 1000),
        )


@dataclass
class _Player:
    run: Run
    scenario: Scenario

    async def pursue(self, goal: PlannedGoal, record: _Record) -> None:
        progress, started = self.scenario.caller.progress, time.monotonic()
        progress(f"  {self._quoted(goal.title)}")
        for planned in goal.steps:
            step = await self._take(planned)
            record.steps.append(step)
            record.seconds = time.monotonic() - started
            progress(f"    {'✓' if step.passed else '✗'} {step.status or 'ERROR':14} {step.title}")
            if self.run.stops:
                raise Refused("stopped", "The scenario was stopped.", "Run it again.")
            if not step.passed:
                summary = f"Line {step.line}: {step}"
                await self.run.verdict(Verdict(goal=goal.id, outcome="fail", summary=summary))
                return
        try:
            await self.run.verdict(Verdict(goal=goal.id, outcome="pass"))
        except Refused as refusal:
            await self.run.verdict(Verdict(goal=goal.id, outcome="fail", summary=refusal.message))

    async def _take(self, planned: PlannedStep) -> PlayedStep:
        command, answer = planned.command, None
        try:
            answer = await self.run.take(command, self.scenario.caller)
            reason = explain(answer)
        except (BadInput, Refused) as error:
            reason = self.run.secrets.redact(str(error))
        operand = planned.operand and self._quoted(planned.operand)
        return PlayedStep(
            line=planned.line,
            title=f"{planned.verb} {operand}".rstrip(),
            wanted=planned.wanted,
            status=answer.status if answer else None,
            reason=reason,
        )

    def _quoted(self, text: str) -> str:
        # Redacted first: quoting may cut a secret short, and then it would not be recognised.
        return quote(self.run.secrets.redact(text))


def explain(answer: Step) -> str:
    reason = answer.reason
    if failure := answer.extra_failure:
        reason = f"{reason} Failure: {quote(failure)}.".strip()
    if answer.status is Status.OBSERVED or not answer.candidates:
        return reason
    return f"{reason} Nearest: {', '.join(map(str, answer.candidates[:3]))}"
