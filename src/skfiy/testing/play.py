"""`skfiy run`: plays scenario files. The run's own evidence decides which goals pass."""

import asyncio
import time

from skfiy.core.player import PlayEnding, StepPlayer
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
SHOWN_CANDIDATES = 3


async def play_files(command: Play, runs: RunManager, caller: Caller) -> PlayResult:
    if not command.files:
        raise BadInput("usage", "No scenario file was named.", "Try: skfiy run FILE.yaml")
    scenarios = [await asyncio.to_thread(read_scenario, name, caller) for name in command.files]
    results = [PlayedScenario(file=each.name, goals=[], trouble=NOT_PLAYED) for each in scenarios]
    junit = JunitFile(command.junit, caller) if command.junit else None
    if junit:
        # Written first, so that an interruption cannot leave an older file's passes in place.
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
    """Plays one scenario in a new run. Raises only if that run could not begin or end."""
    caller, trouble = scenario.caller, None
    caller.progress(f"Playing {scenario.name}")
    begun = await runs.begin(scenario.begin, caller)
    players = [_GoalPlayer(goal, caller) for goal in scenario.goals]
    try:
        run = runs.find(begun.run_id, caller)
        for player in players:
            await player.play(run)
    except SkfiyError as error:
        trouble = ErrorInfo.of(error)
    finally:
        finished = await runs.end(End(run=begun.run_id), caller)
    return PlayedScenario(
        file=scenario.name,
        goals=[player.result(goal) for player, goal in zip(players, finished.goals, strict=True)],
        run_id=finished.run_id,
        run_dir=finished.run_dir,
        report=finished.report,
        trouble=trouble,
    )


class _GoalPlayer:
    """Plays one goal's steps, records their results, and gives the goal its verdict."""

    def __init__(self, goal: PlannedGoal, caller: Caller) -> None:
        self._goal, self._caller = goal, caller
        self._steps: list[PlayedStep] = []
        self._seconds = 0.0

    async def play(self, run: Run) -> None:
        goal, started = self._goal, time.monotonic()

        def on_step(index: int, answer: Step | SkfiyError) -> bool:
            step = _played_step(goal.steps[index], answer, run)
            self._steps.append(step)
            self._seconds = time.monotonic() - started
            self._caller.progress(f"    {progress_line(step.passed, step.status, step.title)}")
            return step.passed

        self._caller.progress(f"  {_quote_redacted(goal.title, run)}")
        player = StepPlayer(run, self._caller, owns_run=True)
        ending = await player.play([step.command for step in goal.steps], on_step)
        if ending is PlayEnding.STOPPED:
            raise Refused("stopped", "The scenario was stopped.", "Run it again.")
        if ending is PlayEnding.FAILED:
            summary = f"Line {self._steps[-1].line}: {self._steps[-1]}"
            await run.verdict(Verdict(goal=goal.id, outcome="fail", summary=summary))
            return
        try:
            await run.verdict(Verdict(goal=goal.id, outcome="pass"))
        except Refused as refusal:
            await run.verdict(Verdict(goal=goal.id, outcome="fail", summary=refusal.message))

    def result(self, goal: GoalResult) -> PlayedGoal:
        return PlayedGoal(
            id=goal.id,
            title=goal.title,
            verdict=goal.verdict,
            summary=goal.summary,
            steps=self._steps,
            findings=goal.findings,
            elapsed_ms=round(self._seconds * 1000),
        )


def explain(answer: Step) -> str:
    """Returns a step's reason, together with its failure and the nearest matching elements."""
    reason = answer.reason
    if failure := answer.extra_failure:
        reason = f"{reason} Failure: {quote(failure)}.".strip()
    if answer.status is Status.OBSERVED or not answer.candidates:
        return reason
    return f"{reason} Nearest: {', '.join(map(str, answer.candidates[:SHOWN_CANDIDATES]))}"


def progress_line(has_passed: bool, status: Status | None, title: str) -> str:
    return f"{'✓' if has_passed else '✗'} {status or 'ERROR':14} {title}"


def _played_step(planned: PlannedStep, answer: Step | SkfiyError, run: Run) -> PlayedStep:
    title = planned.verb
    if planned.operand:
        title += f" {_quote_redacted(planned.operand, run)}"
    if isinstance(answer, SkfiyError):
        return PlayedStep(
            planned.line, title, planned.wanted, None, run.secrets.redact(str(answer))
        )
    wanted = answer.status if answer.status in planned.allowed else planned.wanted
    return PlayedStep(planned.line, title, wanted, answer.status, explain(answer))


def _quote_redacted(text: str, run: Run) -> str:
    # Quoting may cut a secret short, after which redaction would not recognize it.
    return quote(run.secrets.redact(text))
