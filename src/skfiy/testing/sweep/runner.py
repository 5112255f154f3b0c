"""`skfiy sweep`: begins the runs, shares the work between them, and summarizes the result."""

import asyncio
import dataclasses
import os
import shutil
import time
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from typing import get_args

from msgspec.structs import asdict, replace

from skfiy.core.descriptor import SurfaceDescriptor, descriptor_of
from skfiy.core.plan import make_plan
from skfiy.core.run import Run
from skfiy.core.runs import RunManager
from skfiy.host.profiles import Profile
from skfiy.model.caller import Caller
from skfiy.model.commands import Act, Begin, End, OpenOptions
from skfiy.model.elements import count
from skfiy.model.entries import BeginEntry
from skfiy.model.errors import BadInput, ErrorInfo, Fault, Refused, SkfiyError
from skfiy.model.steps import Finding
from skfiy.model.sweeps import ConfirmedFinding, SweepFindingKind, SweepSummary
from skfiy.testing.commands import Sweep, SweepResult
from skfiy.testing.outputs import BaselineFile
from skfiy.testing.scenario import Scenario, read_scenario
from skfiy.testing.sweep.explorer import (
    CRASHED,
    GATED,
    RECOVERABLE_FAULTS,
    Explorer,
    FindingVerifier,
    suspected_errors,
)
from skfiy.testing.sweep.frontier import Frontier, SuspectedFinding, control_finding_id
from skfiy.testing.sweep.navigator import AppState, Navigator
from skfiy.testing.sweep.safety import SafetyRules
from skfiy.testing.sweep.screens import AppSite
from skfiy.testing.sweep.sign_in import SweepSignIn

DEFAULT_PAGES = 4
CONTROLS_PER_WORKER = 8
"""How many controls must be waiting before it is worth starting another browser."""
PROGRESS_SECONDS = 2
FINDING_KINDS = get_args(SweepFindingKind)
INTERRUPTED = ErrorInfo("interrupted", "It was interrupted.", "Run it again.")


async def sweep(command: Sweep, runs: RunManager, caller: Caller) -> SweepResult:
    # Its own front keeps the sweep's runs from being mistaken for one that the user began.
    caller = dataclasses.replace(caller, front="sweep")
    begin = Begin(**{name: getattr(command, name) for name in OpenOptions.__struct_fields__})
    plan = make_plan(begin, caller)
    descriptor = descriptor_of(plan.began.surface)
    _require_sweepable(plan.began, descriptor)
    baseline, scenario = _read_baseline(command, caller), _read_sign_in(command, caller)
    reads = None if command.writes else command.reads
    safety = SafetyRules(AppSite(plan.began.url), command.skip, reads, descriptor.is_desktop_app)
    frontier = Frontier(safety, command.budget)
    has_password = "password" in plan.credentials.values()
    pool = WorkerPool(runs, caller, safety, frontier, scenario, has_password)
    pages = 1
    if descriptor.is_own_browser:
        pages = command.pages or min(DEFAULT_PAGES, os.cpu_count() or 1)
    started = time.monotonic()
    problem: ErrorInfo | None = INTERRUPTED
    async with AsyncExitStack() as stack:
        extra_begins = await _prepare_extra_begins(begin, pages - 1, runs, stack)
        begun = await runs.begin(begin, caller)
        run = runs.find(begun.run_id, caller)
        try:
            await pool.sweep(run, begun.findings, extra_begins)
            problem = _not_signed_in_error(pool) or _nothing_tried_error(frontier)
        except SkfiyError as error:
            problem = ErrorInfo.of(error)
        finally:
            try:
                summary = run.secrets.redact_data(
                    pool.summarize(problem, time.monotonic() - started)
                )
                if baseline:
                    baseline.apply(summary, _tested_finding_ids(frontier))
                run.record_sweep(summary)
            finally:
                finished = await runs.end(End(run=begun.run_id), caller)
    return SweepResult(
        **asdict(summary),
        controls_per_minute=round(60 * summary.tried / summary.seconds),
        run_id=finished.run_id,
        run_dir=finished.run_dir,
        report=finished.report,
    )


@dataclass
class WorkerPool:
    """The runs of one sweep. The first run launches the app, and confirms all the findings."""

    runs: RunManager
    caller: Caller
    safety: SafetyRules
    frontier: Frontier
    sign_in_scenario: Scenario | None
    has_password: bool
    has_signed_in: bool = False
    _findings: list[ConfirmedFinding] = field(default_factory=list)
    _extra_run_ids: list[str] = field(default_factory=list)
    _navigators: list[Navigator] = field(default_factory=list)
    _verified_ids: set[str] = field(default_factory=set)
    _last_progress: float = 0

    async def sweep(
        self, first: Run, load_findings: list[Finding], extra_begins: list[Begin]
    ) -> None:
        navigator = await self._signed_in_navigator(first)
        start = AppState(first.began.url)
        for suspect in suspected_errors(load_findings, self.safety.site, start, None):
            self.frontier.suspects[suspect.id] = suspect
        self.frontier.discover(navigator.screen, AppState(navigator.screen.url))
        await self._explore_in_parallel(navigator, extra_begins)
        await self._verify_suspects(navigator)

    def summarize(self, problem: ErrorInfo | None, seconds: float) -> SweepSummary:
        frontier = self.frontier
        reason = "the sweep ended first" if problem else "the budget ran out"
        for pending in frontier.pending.values():
            frontier.skip(pending.control, pending.state.url, reason)
        for suspect in self._unverified_suspects():
            frontier.skip_suspect(suspect, "the sweep ended before its second try")
        other_withheld = {write for each in self._navigators for write in each.other_withheld}
        return SweepSummary(
            findings=sorted(self._findings, key=lambda f: (FINDING_KINDS.index(f.kind), f.id)),
            skipped=list(frontier.skipped.values()),
            withheld=list(frontier.withheld.values()),
            other_withheld=sorted(other_withheld),
            tried=len(frontier.tried),
            pages=len(frontier.pages),
            seconds=round(seconds, 2),
            is_complete=not (problem or frontier.pending),
            cut_short=problem,
            other_runs=self._extra_run_ids,
        )

    async def _signed_in_navigator(self, run: Run) -> Navigator:
        navigator = Navigator(run, self.caller, self.safety)
        self._navigators.append(navigator)
        sign_in = SweepSignIn(navigator, self.sign_in_scenario, self.has_password)
        await sign_in.start()
        if sign_in.has_signed_in:
            self.has_signed_in = True
        return navigator

    async def _explore_in_parallel(self, first: Navigator, extra_begins: list[Begin]) -> None:
        workers = [
            asyncio.create_task(self._run_extra_worker(begin, CONTROLS_PER_WORKER * number))
            for number, begin in enumerate(extra_begins, 1)
        ]
        try:
            await self._explore(first)
        finally:
            for worker in workers:
                worker.cancel()
            outcomes = await asyncio.gather(*workers, return_exceptions=True)
            await asyncio.gather(
                *(self.runs.end(End(run=id), self.caller) for id in self._extra_run_ids)
            )
        for outcome in outcomes:
            if isinstance(outcome, Exception):
                raise outcome

    async def _run_extra_worker(self, begin: Begin, min_pending: int) -> None:
        await self.frontier.wait_for_size(min_pending)
        try:
            begun = await self.runs.begin(begin, self.caller)
            self._extra_run_ids.append(begun.run_id)
            run = self.runs.find(begun.run_id, self.caller)
            await self._explore(await self._signed_in_navigator(run))
        except SkfiyError as error:
            self.caller.progress(f"Going on with one page fewer: {error.message}")

    async def _explore(self, navigator: Navigator) -> None:
        frontier, explorer = self.frontier, Explorer(navigator, self.frontier)
        try:
            while pending := await frontier.take(navigator):
                await explorer.explore(pending)
                tried = count(len(frontier.tried), "control")
                pages = count(len(frontier.pages), "page")
                self._report_progress(f"Tried {tried} on {pages}; {len(frontier.pending)} waiting")
        finally:
            frontier.requeue(navigator)

    async def _verify_suspects(self, navigator: Navigator) -> None:
        verifier, uncover_attempts = FindingVerifier(navigator, self.frontier), set()
        while suspects := self._unverified_suspects():
            self._report_progress(f"Trying {count(len(suspects), 'suspect')} again")
            # Covered controls go first, since uncovering them may reveal more to try.
            suspect = next((each for each in suspects if each.kind == "covered"), suspects[0])
            try:
                if suspect.kind == "covered" and suspect.id not in uncover_attempts:
                    uncover_attempts.add(suspect.id)
                    if await verifier.uncover(suspect):
                        await self._explore(navigator)
                        continue
                if finding := await verifier.confirm(suspect):
                    self._findings.append(finding)
            except Fault as fault:
                if fault.code not in RECOVERABLE_FAULTS:
                    raise
                self.frontier.skip_suspect(suspect, CRASHED)
            self._verified_ids.add(suspect.id)

    def _unverified_suspects(self) -> list[SuspectedFinding]:
        suspects = self.frontier.suspects.values()
        return [each for each in suspects if each.id not in self._verified_ids]

    def _report_progress(self, message: str) -> None:
        if time.monotonic() > self._last_progress + PROGRESS_SECONDS:
            self._last_progress = time.monotonic()
            self.caller.progress(message)


async def _prepare_extra_begins(
    begin: Begin, number: int, runs: RunManager, stack: AsyncExitStack
) -> list[Begin]:
    """Prepares the other runs. A profile serves one browser at a time, so each gets a copy."""
    extra = replace(begin, launch=None, launch_env=(), owner="yours")
    if not begin.profile:
        return [extra] * number
    original, begins = Profile(runs.home.prepare(), begin.profile), []
    await original.acquire()
    try:
        for _ in range(number):
            copy = Profile(runs.home, f"sweep-{os.urandom(6).hex()}")
            stack.callback(shutil.rmtree, copy.folder, ignore_errors=True)
            await asyncio.to_thread(shutil.copytree, original.folder, copy.folder, symlinks=True)
            begins.append(replace(extra, profile=copy.name))
    finally:
        await original.release()
    return begins


def _require_sweepable(began: BeginEntry, descriptor: SurfaceDescriptor) -> None:
    if descriptor.works_in_folder:
        message = f"The surface {began.surface} has no controls."
        raise BadInput("usage", message, "Name a web app or a native one.")
    if began.url.startswith("tab:"):
        message = "A sweep would load other pages over the one in your tab."
        raise BadInput("usage", message, "Give the app's URL, and it gets a tab of its own.")
    if began.owner != "yours":
        message = "A sweep presses every button and submits every form, so only in your own app."
        raise Refused("third_party", message, "If it is yours, add --owner yours.")


def _read_baseline(command: Sweep, caller: Caller) -> BaselineFile | None:
    if command.baseline:
        return BaselineFile(command.baseline, caller, command.update_baseline)
    if command.update_baseline:
        raise BadInput("usage", "--update-baseline needs a file.", "Add --baseline FILE.")
    return None


def _read_sign_in(command: Sweep, caller: Caller) -> Scenario | None:
    if not command.sign_in:
        return None
    scenario = read_scenario(command.sign_in, caller)
    for step in (step for goal in scenario.goals for step in goal.steps):
        if isinstance(step.command, Act) and (step.command.gate or step.command.wait_approval):
            message = f"{scenario.name}:{step.line}: A sweep opens no gate."
            raise BadInput("bad_scenario", message, "Keep only the steps that sign in.")
    return scenario


def _tested_finding_ids(frontier: Frontier) -> set[str]:
    """Returns every id that a finding about a tried control could have."""
    tried = frontier.tried.values()
    return {control_finding_id(kind, control) for kind in FINDING_KINDS for control in tried}


def _not_signed_in_error(pool: WorkerPool) -> ErrorInfo | None:
    """Returns an error if the sweep saw a sign-in page, and no sign of being signed in."""
    frontier = pool.frontier
    if not frontier.sign_in_page or pool.has_signed_in or frontier.has_seen_sign_out:
        return None
    if pool.has_password:
        fix = "Give --sign-in a scenario for it."
    else:
        fix = "Set SKFIY_USERNAME and SKFIY_PASSWORD, or give --sign-in or --profile."
    fix += " For the public pages alone, name its link or button with --skip."
    message = f"It never got past the sign-in at {frontier.sign_in_page}."
    return ErrorInfo("not_signed_in", message, fix)


def _nothing_tried_error(frontier: Frontier) -> ErrorInfo | None:
    if frontier.tried or frontier.withheld:
        return None
    if any(skip.reason == GATED for skip in frontier.skipped.values()):
        fix = "It opens no gate, so allow the app or its host with `skfiy policy set`."
    else:
        fix = "Check the target and the sign-in."
    return ErrorInfo("nothing_tried", "It found no control that it could try.", fix)
