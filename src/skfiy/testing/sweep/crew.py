"""The runs of a sweep. The first launches the app, and gives every second try."""

import asyncio
import os
import shutil
import time
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from typing import get_args

from msgspec.structs import replace

from skfiy.core.run import Run
from skfiy.core.runs import RunManager
from skfiy.host.profiles import Profile
from skfiy.model.caller import Caller
from skfiy.model.commands import Begin, End
from skfiy.model.elements import count
from skfiy.model.errors import ErrorInfo, Fault, SkfiyError
from skfiy.model.steps import Finding
from skfiy.model.sweeps import ConfirmedFinding, SweepFindingKind, SweepSummary
from skfiy.testing.scenario import Scenario
from skfiy.testing.sweep.explorer import PASSING_FAULTS, Explorer, Reviewer, faults_of
from skfiy.testing.sweep.frontier import Agenda
from skfiy.testing.sweep.navigator import Place, Walker
from skfiy.testing.sweep.safety import Caution
from skfiy.testing.sweep.sign_in import Entrance

TASKS_A_RUN = 8
"""So many must be waiting for each further browser to be worth its start."""
PROGRESS_SECONDS = 2
KINDS = get_args(SweepFindingKind)


@dataclass
class Crew:
    runs: RunManager
    caller: Caller
    caution: Caution
    agenda: Agenda
    scenario: Scenario | None
    has_password: bool
    findings: list[ConfirmedFinding] = field(default_factory=list)
    other_runs: list[str] = field(default_factory=list)
    has_signed_in: bool = False
    _walkers: list[Walker] = field(default_factory=list)
    _done: set[str] = field(default_factory=set)
    _told_at: float = 0

    async def work(self, first: Run, at_start: list[Finding], others: list[Begin]) -> None:
        walker, agenda = await self._enter(first), self.agenda
        start = Place(walker.screen.url)
        for suspect in faults_of(at_start, self.caution.site, Place(first.began.url), None):
            agenda.suspects[suspect.id] = suspect
        agenda.learn(walker.screen, start)
        await self._explore_together(walker, others)
        reviewer, looked_behind = Reviewer(walker, agenda), set()
        while suspects := [each for each in agenda.suspects.values() if each.id not in self._done]:
            self._tell(f"Trying {count(len(suspects), 'suspect')} again")
            suspect = min(suspects, key=lambda each: each.kind != "covered")
            try:
                if suspect.kind == "covered" and suspect.id not in looked_behind:
                    looked_behind.add(suspect.id)
                    if await reviewer.uncover(suspect):
                        await self._explore(walker)
                        continue
                if flaw := await reviewer.confirm(suspect):
                    self.findings.append(flaw)
            except Fault as fault:
                if fault.code not in PASSING_FAULTS:
                    raise
                agenda.drop(suspect, "the page hung or crashed")
            self._done.add(suspect.id)

    def survey(self, trouble: ErrorInfo | None, seconds: float) -> SweepSummary:
        agenda, reason = self.agenda, "the sweep ended first" if trouble else "the budget ran out"
        for task in agenda.tasks.values():
            agenda.skip(task.control, task.place.url, reason)
        for suspect in agenda.suspects.values():
            if suspect.id not in self._done:
                agenda.drop(suspect, "the sweep ended before its second try")
        return SweepSummary(
            findings=sorted(self.findings, key=lambda flaw: (KINDS.index(flaw.kind), flaw.id)),
            skipped=list(agenda.skipped.values()),
            withheld=list(agenda.withheld.values()),
            other_withheld=sorted({each for w in self._walkers for each in w.other_withheld}),
            tried=len(agenda.tried),
            pages=len(agenda.pages),
            seconds=round(seconds, 2),
            is_complete=not (trouble or agenda.tasks),
            cut_short=trouble,
            other_runs=self.other_runs,
        )

    async def _enter(self, run: Run) -> Walker:
        self._walkers.append(walker := Walker(run, self.caller, self.caution))
        await (entrance := Entrance(walker, self.scenario, self.has_password)).enter()
        self.has_signed_in |= entrance.has_signed_in
        return walker

    async def _explore_together(self, first: Walker, others: list[Begin]) -> None:
        helpers = [
            asyncio.create_task(self._help(begin, TASKS_A_RUN * number))
            for number, begin in enumerate(others, 1)
        ]
        try:
            await self._explore(first)
        finally:
            for helper in helpers:
                helper.cancel()
            outcomes = await asyncio.gather(*helpers, return_exceptions=True)
            await asyncio.gather(
                *(self.runs.end(End(run=id), self.caller) for id in self.other_runs)
            )
        for outcome in outcomes:
            if isinstance(outcome, Exception):
                raise outcome

    async def _help(self, begin: Begin, tasks: int) -> None:
        await self.agenda.grown_to(tasks)
        try:
            begun = await self.runs.begin(begin, self.caller)
            self.other_runs.append(begun.run_id)
            await self._explore(await self._enter(self.runs.find(begun.run_id, self.caller)))
        except SkfiyError as error:
            self.caller.progress(f"Going on with one page fewer: {error.message}")

    async def _explore(self, walker: Walker) -> None:
        agenda, explorer = self.agenda, Explorer(walker, self.agenda)
        try:
            while task := await agenda.take(walker):
                await explorer.explore(task)
                tried, pages = count(len(agenda.tried), "control"), count(len(agenda.pages), "page")
                self._tell(f"Tried {tried} on {pages}; {len(agenda.tasks)} waiting")
        finally:
            agenda.hand_back(walker)

    def _tell(self, message: str) -> None:
        if time.monotonic() > self._told_at + PROGRESS_SECONDS:
            self._told_at = time.monotonic()
            self.caller.progress(message)


async def further_begins(
    begin: Begin, number: int, runs: RunManager, stack: AsyncExitStack
) -> list[Begin]:
    """A profile serves one browser at a time, so each further one gets a copy for the sweep."""
    further = replace(begin, launch=None, launch_env=(), owner="yours")
    if not begin.profile:
        return [further] * number
    original, begins = Profile(runs.home.prepare(), begin.profile), []
    await original.acquire()
    try:
        for _ in range(number):
            copy = Profile(runs.home, f"sweep-{os.urandom(6).hex()}")
            stack.callback(shutil.rmtree, copy.folder, ignore_errors=True)
            await asyncio.to_thread(shutil.copytree, original.folder, copy.folder, symlinks=True)
            begins.append(replace(further, profile=copy.name))
    finally:
        await original.release()
    return begins
