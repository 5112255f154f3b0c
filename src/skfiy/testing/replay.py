"""`skfiy replay`: takes a stored run's steps again, up to the first whose result differs."""

import asyncio
from dataclasses import replace
from functools import partial

import msgspec

from skfiy.core.player import PlayEnding, StepPlayer
from skfiy.core.run import Run
from skfiy.core.runs import RunManager
from skfiy.model.caller import Caller
from skfiy.model.commands import AnyStepCommand, End, Mock, Verdict
from skfiy.model.errors import Refused, SkfiyError
from skfiy.model.steps import Status, Step
from skfiy.testing.commands import ComparedStep, Replay, ReplayDifference, ReplayResult
from skfiy.testing.export.asides import add_asides
from skfiy.testing.export.script import ScriptGoal, group_by_goal
from skfiy.testing.export.steps import ScriptStep, build_script_steps
from skfiy.testing.export.stored_run import StoredRun, not_repeatable_error
from skfiy.testing.export.timeouts import allow_time
from skfiy.testing.play import explain, progress_line

SHOWN_CHANGES = 5
GATE_HINT = "A replay opens no gate; a file from `skfiy export --open-gates` does."


async def replay(command: Replay, runs: RunManager, caller: Caller) -> ReplayResult:
    stored = await asyncio.to_thread(StoredRun.load, command.run, runs.home.runs, caller)
    if stored.folder.resolve().parent != runs.home.runs.resolve():
        # A journal can come from anyone, and may name a command to launch.
        message = f"{stored.folder} is not in this state folder, so it is not played unread."
        fix = "Export it, read the file, and give that to `skfiy run`."
        raise not_repeatable_error(message, fix)
    if not stored.directory.is_dir():
        message = f"The run's directory, {stored.directory}, is gone."
        raise not_repeatable_error(message, "Export it, and correct the paths in the file.")
    begin = stored.begin_command(command.target, caller, stored.directory)
    steps = build_script_steps(stored, stored.directory)
    allow_time(begin, steps)
    for step in steps:
        step.command.goal = step.entry.goal
    add_asides(steps, stored, stored.directory)
    goals = group_by_goal(steps, stored)
    begin.goal = tuple(f"{goal.id}={goal.title}" for goal in goals if goal.is_original)
    begin.done_when = tuple(f"{goal.id}:{when}" for goal in goals for when in goal.done_when)
    caller = replace(caller, directory=stored.directory, front="scenario")
    begun = await runs.begin(begin, caller)
    try:
        replayer = _Replayer(runs.find(begun.run_id, caller), stored, caller)
        await replayer.play(goals)
    finally:
        finished = await runs.end(End(run=begun.run_id), caller)
    return ReplayResult(
        same=replayer.difference is None,
        replay_of=stored.record.run_id,
        steps=len(replayer.matching),
        difference=replayer.difference,
        run_id=finished.run_id,
        run_dir=finished.run_dir,
        report=finished.report,
    )


class _Replayer:
    """Takes a stored run's steps in a new run, and compares each result with the original."""

    def __init__(self, run: Run, stored: StoredRun, caller: Caller) -> None:
        self._run, self._stored, self._caller = run, stored, caller
        self.difference: ReplayDifference | None = None
        self.matching: set[int] = set()
        """The numbers of the original steps that had the same result again."""
        self._new_numbers: dict[int, int] = {}
        """Maps a step's number in the original run to its number in the replay."""
        self._records = {step.step: step for step in stored.record.steps}

    async def play(self, goals: list[ScriptGoal]) -> None:
        player = StepPlayer(self._run, self._caller, owns_run=True)
        player.validate(step.command for goal in goals for step in goal.steps)
        passed = {goal.id for goal in self._stored.record.goals if goal.verdict == "pass"}
        for goal in goals:
            commands: list[AnyStepCommand] = []
            steps: dict[int, ScriptStep] = {}
            for step in goal.steps:
                commands += [each for each in step.before if isinstance(each, Mock)]
                steps[len(commands)] = step
                commands.append(step.command)
            ending = await player.play(commands, partial(self._compare_step, steps))
            if ending is PlayEnding.STOPPED:
                raise Refused("stopped", "The replay was stopped.", "Run it again.")
            if ending is PlayEnding.COMPLETED and goal.id in passed:
                await self._pass_goal(goal)
            if self.difference:
                await self._fail_goal_of_step(self.difference.step)
                return

    def _compare_step(
        self, steps: dict[int, ScriptStep], index: int, answer: Step | SkfiyError
    ) -> bool:
        """Records and returns whether a replayed step had the same result as the original."""
        if not (step := steps.get(index)):  # It is a mock, without which the replay cannot go on.
            if isinstance(answer, SkfiyError):
                raise answer
            return True
        if isinstance(answer, SkfiyError):
            now, is_same = ComparedStep(None, self._run.secrets.redact(str(answer))), False
        else:
            self._new_numbers[step.number] = answer.step
            now, is_same = _summarize_without_refs(answer), self._has_same_result(step, answer)
        record = self._records[step.number]
        title = " ".join(filter(None, (record.action, record.target, record.given)))
        self._caller.progress(f"  {progress_line(is_same, now.status, title)}")
        if is_same:
            self.matching.add(step.number)
            return True
        # One original step may have become two, of which the first matched.
        self.matching.discard(step.number)
        if now.status is Status.GATE_REQUIRED or (
            now.status is Status.UNSETTLED and step.entry.passage
        ):
            now.reason += f" {GATE_HINT}"
        then = _summarize_without_refs(step.entry.answer)
        self.difference = ReplayDifference(step.number, title, then, now)
        return False

    def _has_same_result(self, step: ScriptStep, now: Step) -> bool:
        then = step.entry.answer
        if now.status is not step.wanted and now.status not in step.allowed:
            return False
        # A held request and a slow one have the same status.
        if bool(then.approval_id) != bool(now.approval_id):
            return False
        # So have a button that throws and a dead one. The first journal format has no failures.
        if step.wanted is not Status.OBSERVED and self._stored.record.journal_format > 1:
            return bool(then.failure) == bool(now.failure)
        return True

    async def _pass_goal(self, goal: ScriptGoal) -> None:
        """Gives the goal the verdict pass. A refused pass is recorded as a difference."""
        original = next(each for each in self._stored.record.goals if each.id == goal.id)
        numbers = self._new_numbers
        set_aside = tuple(numbers[each] for each in original.set_aside if each in numbers)
        try:
            await self._run.verdict(Verdict(goal=goal.id, outcome="pass", set_aside=set_aside))
        except Refused as refusal:
            self.difference = ReplayDifference(
                step=goal.steps[-1].number,
                title=f"the goal {goal.id}",
                then=ComparedStep(Status.OBSERVED, "The goal passed."),
                now=ComparedStep(Status.UNEXPECTED, refusal.message),
            )

    async def _fail_goal_of_step(self, number: int) -> None:
        if goal := self._records[number].goal:
            summary = f"Step {number} of {self._stored.record.run_id} had a different result."
            await self._run.verdict(Verdict(goal=goal, outcome="fail", summary=summary))


def _summarize_without_refs(answer: Step) -> ComparedStep:
    """Summarizes a step without its refs, which mean nothing once their run has ended."""
    changes = []
    for change in answer.changes[:SHOWN_CHANGES]:
        element = change.element and msgspec.structs.replace(change.element, ref=None)
        changes.append(msgspec.structs.replace(change, element=element))
    return ComparedStep(answer.status, explain(answer), changes)
