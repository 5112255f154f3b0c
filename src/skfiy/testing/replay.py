"""`skfiy replay`: takes a stored run's steps again, up to the first that goes otherwise."""

import asyncio
from dataclasses import dataclass, replace

import msgspec

from skfiy.core.run import Run
from skfiy.core.runs import RunManager
from skfiy.model.caller import Caller
from skfiy.model.commands import End, Verdict
from skfiy.model.errors import BadInput, Refused
from skfiy.model.steps import Status, Step
from skfiy.testing.commands import ComparedStep, Replay, ReplayDifference, ReplayResult
from skfiy.testing.export.script import Chapter, chapters_of
from skfiy.testing.export.steps import Retake, retakes_of
from skfiy.testing.export.stored_run import Source, cannot_repeat
from skfiy.testing.play import explain

MOST_CHANGES = 5
NO_GATES = "A replay opens no gate; a file from `skfiy export --open-gates` does."


async def replay(command: Replay, runs: RunManager, caller: Caller) -> ReplayResult:
    source = await asyncio.to_thread(Source.load, command.run, runs.home.runs, caller)
    if source.folder.resolve().parent != runs.home.runs.resolve():
        # A journal can come from anyone, and may name a command to launch.
        message = f"{source.folder} is not in this state folder, so it is not played unread."
        raise cannot_repeat(message, "Export it, read the file, and give that to `skfiy run`.")
    if not source.directory.is_dir():
        message = f"The run's directory, {source.directory}, is gone."
        raise cannot_repeat(message, "Export it, and mend the paths in the file.")
    base = source.directory
    begin, chapters = source.begin(command.target, caller, base), _chapters(source)
    begin.goal = tuple(f"{each.id}={each.title}" for each in chapters if each.is_goal)
    begin.done_when = tuple(f"{each.id}:{when}" for each in chapters for when in each.done_when)
    caller = replace(caller, directory=base, front="scenario")
    begun = await runs.begin(begin, caller)
    try:
        player = _Player(runs.find(begun.run_id, caller), source, caller)
        difference = await player.play(chapters)
    finally:
        finished = await runs.end(End(run=begun.run_id), caller)
    return ReplayResult(
        same=difference is None,
        replay_of=source.record.run_id,
        steps=len(player.alike),
        difference=difference,
        run_id=finished.run_id,
        run_dir=finished.run_dir,
        report=finished.report,
    )


def _chapters(source: Source) -> list[Chapter]:
    chapters = chapters_of(retakes_of(source, source.directory), source)
    for chapter in chapters:
        for retake in chapter.retakes:
            retake.command.goal = retake.entry.goal
    return chapters


@dataclass
class _Player:
    run: Run
    source: Source
    caller: Caller

    def __post_init__(self) -> None:
        self.alike: set[int] = set()
        self._numbers: dict[int, int] = {}
        """Each step's number in the replay, by that in the first run."""
        self._records = {step.step: step for step in self.source.record.steps}

    async def play(self, chapters: list[Chapter]) -> ReplayDifference | None:
        # A secret or a file that is missing must show before the first input.
        for retake in (retake for chapter in chapters for retake in chapter.retakes):
            self.run.validate(retake.command, self.caller)
        passed = {goal.id for goal in self.source.record.goals if goal.verdict == "pass"}
        for chapter in chapters:
            for retake in chapter.retakes:
                if difference := await self._take(retake):
                    self.alike.discard(retake.number)
                    await self._fail(retake, difference)
                    return difference
                self.alike.add(retake.number)
            if chapter.id in passed and (difference := await self._pass(chapter)):
                await self._fail(chapter.retakes[-1], difference)
                return difference
        return None

    async def _take(self, retake: Retake) -> ReplayDifference | None:
        command, record = retake.command, self._records[retake.number]
        try:
            answer = await self.run.take(command, self.caller)
            self._numbers[retake.number] = answer.step
            now, is_alike = _outcome(answer), self._is_alike(retake, answer)
        except (BadInput, Refused) as error:
            now, is_alike = ComparedStep(None, self.run.secrets.redact(str(error))), False
        title = " ".join(filter(None, (record.action, record.target, record.given)))
        self.caller.progress(f"  {'✓' if is_alike else '✗'} {now.status or 'ERROR':14} {title}")
        if self.run.stops:
            raise Refused("stopped", "The replay was stopped.", "Run it again.")
        if now.status is Status.GATE_REQUIRED or (
            now.status is Status.UNSETTLED and retake.entry.passage
        ):
            now.reason += f" {NO_GATES}"
        then = _outcome(retake.entry.answer)
        return None if is_alike else ReplayDifference(retake.number, title, then, now)

    def _is_alike(self, retake: Retake, now: Step) -> bool:
        """A button that threw and one that is merely dead share a status."""
        then = retake.entry.answer
        knows_failures = (
            self.source.record.journal_format > 1 and retake.wanted is not Status.OBSERVED
        )
        is_other = knows_failures and bool(then.failure) != bool(now.failure)
        is_other |= bool(then.approval_id) != bool(now.approval_id)  # Held, or only slow.
        return now.status is retake.wanted and not is_other

    async def _pass(self, chapter: Chapter) -> ReplayDifference | None:
        goal = next(goal for goal in self.source.record.goals if goal.id == chapter.id)
        slips = tuple(self._numbers[each] for each in goal.set_aside if each in self._numbers)
        try:
            await self.run.verdict(Verdict(goal=chapter.id, outcome="pass", set_aside=slips))
        except Refused as refusal:
            then = ComparedStep(Status.OBSERVED, "The goal passed.")
            now = ComparedStep(Status.UNEXPECTED, refusal.message)
            return ReplayDifference(chapter.retakes[-1].number, f"the goal {chapter.id}", then, now)
        return None

    async def _fail(self, retake: Retake, difference: ReplayDifference) -> None:
        if goal := retake.entry.goal:
            summary = f"Step {difference.step} of {self.source.record.run_id} went otherwise."
            await self.run.verdict(Verdict(goal=goal, outcome="fail", summary=summary))


def _outcome(answer: Step) -> ComparedStep:
    """Without refs, which mean nothing once their run has ended."""
    changes = [
        msgspec.structs.replace(each, element=msgspec.structs.replace(each.element, ref=None))
        if each.element
        else each
        for each in answer.changes[:MOST_CHANGES]
    ]
    return ComparedStep(answer.status, explain(answer), changes)
