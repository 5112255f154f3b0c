"""The controller, which runs an attempt's stages, and `verify run`, which does the rest too."""

import asyncio
import math
import subprocess
import sys
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import psutil
from msgspec.structs import replace

from skfiy.host.environment import without_secrets
from skfiy.host.home import Home
from skfiy.host.processes import Cleanup, ProcessIdentity
from skfiy.model.caller import Caller
from skfiy.model.errors import BadInput, Fault, Refused, SkfiyError
from skfiy.surfaces.native.backend import Backend
from skfiy.surfaces.native.worker import start_backend
from skfiy.verify.attempt import HOST_VARIABLE, START_OVER_FIX, Attempt, check_release
from skfiy.verify.batch import batch_folder, write_batch
from skfiy.verify.bookings import BookingService
from skfiy.verify.commands import (
    HOOKS_FOLDER,
    FinishBooking,
    ReleaseAttempt,
    RunVerification,
    StartBooking,
    VerificationAnswer,
    WithdrawBooking,
)
from skfiy.verify.config import CYCLES, BudgetConfig, RunConfig, RunConfigFile
from skfiy.verify.facts import FramesEvent, PhaseDone, PhaseName, Sample
from skfiy.verify.guardian import (
    HEARTBEAT_SECONDS,
    clean_up,
    close_launch,
    find_dead_process,
    require_desktop,
    stop_attempt,
)
from skfiy.verify.launch import launch_subject, require_allowed, validate_subject
from skfiy.verify.ledger import LEDGER_VARIABLE, Ledger
from skfiy.verify.models import RequestBooking, Stage, StopReason
from skfiy.verify.results import CONTROL_PAGES, MEASURED_LAUNCH, STALL_SECONDS, find_stalls
from skfiy.verify.subject import RunningSubject

GUARDIAN_START_SECONDS = 45
SETUP_SECONDS = 5
"""The time that `verify run` allows between the release and the first stage."""


async def run_verification(command: RunVerification, caller: Caller) -> VerificationAnswer:
    """Books, releases and measures. Whatever goes wrong, it cleans up and writes the evidence."""
    attempt = await _book_and_release(command, caller)
    guardian = _start_guardian(attempt)
    folder, owns_attempt = batch_folder(command.output, attempt), True
    try:
        owns_attempt = await _wait_for_guardian(attempt, guardian)
        if not owns_attempt:
            fix = "Continue with the commands for single stages, or `skfiy verify cleanup`."
            raise Refused("guardian_exists", "This attempt has begun already.", fix)
        await run_stages(attempt, attempt.config_file.stages)
    except SkfiyError as error:
        if not owns_attempt:
            raise
        attempt.files.stop(error.code, error.message)
    finally:
        if owns_attempt:
            cleaned = (await clean_up(attempt.files)).closure.confirmed
            if cleaned:
                _finish_booking(attempt)
            manifest = write_batch(attempt, folder)
    return VerificationAnswer(result=manifest.outcomes, batch=str(folder), cleaned=cleaned)


async def run_stages(attempt: Attempt, stages: list[Stage]) -> None:
    """Runs stages as the attempt's only controller. Once they start, a failure ends the attempt."""
    files = attempt.files
    _become_controller(attempt, stages[0])
    cleanup = Cleanup(files.records)
    try:
        runner = StageRunner(attempt, start_backend(attempt.caller.env, cleanup))
        for stage in stages:
            await runner.run(stage)
    except SkfiyError as error:
        # A death or a takeover also fails a check, so the guardian gets time to record the cause.
        await asyncio.sleep(2 * HEARTBEAT_SECONDS)
        stop = find_dead_process(files.state()) or StopReason(error.code, error.message)
        await stop_attempt(files, stop.code, stop.reason)
        raise
    except BaseException as error:
        await stop_attempt(files, "interrupted", f"The controller got {type(error).__name__}.")
        raise
    finally:
        await cleanup.run()
        with files.update() as state:
            state.controller = None


class StageRunner:
    """Performs the stages of a measurement: qualify, preflight, launch and drive."""

    def __init__(self, attempt: Attempt, backend: Backend) -> None:
        self._attempt, self._backend, self._config = attempt, backend, attempt.config

    async def run(self, stage: Stage) -> None:
        attempt = self._attempt
        attempt.check_inputs()
        with attempt.files.update() as state:
            attempt.require_guarded(attempt.config_file.seconds_from(stage))
            state.stages.append(stage)
        attempt.caller.progress(f"Stage {stage}")
        match stage:
            case "qualify":
                await self._qualify()
            case "preflight":
                await self._preflight()
            case "launch":
                await launch_subject(attempt, MEASURED_LAUNCH)
            case "drive":
                launch = attempt.files.state().launches[-1]
                async with RunningSubject(attempt, launch, self._backend).connected() as subject:
                    await self._drive(subject)

    async def _qualify(self) -> None:
        """Checks that the hooks can tell a page that moves from pages that do not."""
        budget = replace(self._config.budget, regions=["control"])
        for name, should_move in CONTROL_PAGES.items():
            async with self._temporary_subject(name, HOOKS_FOLDER / f"{name}.html") as subject:
                frames, stalls = await _watch_frames(subject, budget)
                is_correct = len(frames) > 1 and bool(stalls) != should_move
                subject.require(f"control {name}", is_correct, stalls or "it was seen to move")

    async def _preflight(self) -> None:
        """Checks that the subject's page moves, and that its window closes and reopens."""
        async with self._temporary_subject("preflight") as subject:
            _, stalls = await _watch_frames(subject, self._config.budget)
            subject.require("frames", "not-run" if stalls else "pass", stalls or "they advance")
            first_views = set(subject.open_views.items())
            await subject.close_window()
            await subject.open_window()
            is_new = first_views.isdisjoint(subject.open_views.items())
            subject.require("preflight", is_new, "the window has to reopen as a new generation")

    async def _drive(self, subject: RunningSubject) -> None:
        for cycle in range(1, CYCLES + 1):
            self._attempt.check_inputs()
            subject.cycle = cycle
            await self._measure(subject, "baseline")
            await subject.open_window()
            await self._measure(subject, "open")
            await self._measure(subject, "close")
            await self._measure(subject, "post-close")
        # The guardian needs time to notice a takeover during the last sample.
        await subject.wait(2 * HEARTBEAT_SECONDS)
        subject.cycle = 0
        subject.require("completed", True, "every phase was measured")

    async def _measure(self, subject: RunningSubject, phase: PhaseName) -> None:
        def take_sample() -> float:
            readings, clock = subject.processes.sample(), time.monotonic()
            subject.record(Sample(cycle=cycle, phase=phase, clock=clock, readings=readings))
            return clock

        cycle, durations = subject.cycle, self._config.phases
        self._attempt.caller.progress(f"Cycle {cycle}: {phase}")
        sampled_at = take_sample()
        end = sampled_at + durations.seconds(phase)
        if phase == "close":
            await subject.close_window()
        expected_views = dict(subject.open_views) if phase == "open" else {}
        while sampled_at < end:
            await subject.wait(min(sampled_at + durations.interval, end) - time.monotonic())
            sampled_at = take_sample()
            if subject.open_views != expected_views:
                subject.require("views", False, f"a view opened or closed by itself, in {phase}")
        subject.record(PhaseDone(cycle=cycle, phase=phase))

    @asynccontextmanager
    async def _temporary_subject(
        self, purpose: str, page: Path | None = None
    ) -> AsyncIterator[RunningSubject]:
        """Launches a copy of the subject, opens its window, and ends the copy afterwards."""
        attempt, files = self._attempt, self._attempt.files
        launch = await launch_subject(attempt, purpose, page)
        async with RunningSubject(attempt, launch, self._backend).connected() as subject:
            await subject.open_window()
            yield subject
        with files.update() as state:
            attempt.require_guarded()
            state.launches[-1].state = "closing"
        await close_launch(files, purpose)
        if files.state().launches[-1].state != "closed":
            raise Refused("not_cleaned", f"The {purpose} process would not end.", START_OVER_FIX)


async def _watch_frames(
    subject: RunningSubject, budget: BudgetConfig
) -> tuple[list[FramesEvent], str]:
    """Watches the open views briefly. Returns their frames, and a description of any stalls."""
    start = time.time()
    await subject.wait(STALL_SECONDS)
    frames = [each for each in subject.events if isinstance(each, FramesEvent) and each.at >= start]
    return frames, "; ".join(find_stalls(frames, subject.open_views, budget, start, time.time()))


def _become_controller(attempt: Attempt, stage: Stage) -> None:
    """Records this process as the controller, if there is none and the stage is the next one."""
    attempt.check_inputs()
    with attempt.files.update() as state:
        attempt.require_guarded(attempt.config_file.seconds_from(stage))
        if state.controller:
            message = f"Process {state.controller[0]} is this run's controller."
            raise Refused("controller_exists", message, "Wait for it, or `skfiy verify cleanup`.")
        due = next((each for each in attempt.config_file.stages if each not in state.stages), None)
        if due != stage:
            fix = f"The next stage is {due}." if due else "Run `skfiy verify cleanup`."
            raise Refused("wrong_stage", f"This run is not at the stage {stage}.", fix)
        state.controller = ProcessIdentity.of(psutil.Process())


async def _book_and_release(command: RunVerification, caller: Caller) -> Attempt:
    """Checks all that it can before it books, so that a mistake uses up no epoch."""
    file = RunConfigFile.read(caller.path(command.config))
    validate_subject(file)
    if command.output and caller.path(command.output).exists():
        message = f"{command.output} exists, and a batch is never overwritten."
        raise BadInput("file_exists", message, "Give a new folder.")
    if command.seconds < (needed := file.seconds_needed + SETUP_SECONDS):
        raise BadInput("usage", "--seconds is too short for this run.", f"Give at least {needed}.")
    release = ReleaseAttempt(
        config=command.config,
        approval=command.approval,
        coordinator_go=command.coordinator_go,
        seconds=command.seconds,
    )
    ledger, booking_id = Ledger.of(caller), None
    if command.epoch is not None:
        check_release(release, file, ledger, caller)
        require_allowed(file, caller)
        await require_desktop(caller.env)
        booking_id = _start_booking(command, command.epoch, file.config, BookingService(ledger))
    attempt = Attempt.load(command.config, caller, booking_id)
    try:
        if command.approval or command.coordinator_go:
            attempt.release(release)
        attempt.check_inputs()
    except BaseException:
        if booking_id:
            _finish_booking(attempt)
        raise
    return attempt


def _start_booking(
    command: RunVerification, epoch: int, config: RunConfig, bookings: BookingService
) -> str:
    lane, minutes = config.lane, math.ceil(command.seconds / 60)
    request = RequestBooking(lane=lane, unit=config.unit, scenario=config.scenario, minutes=minutes)
    id, run_id = bookings.request(request).id, command.run_id or time.strftime("%Y%m%d-%H%M%S")
    try:
        return bookings.start(StartBooking(id=id, lane=lane, run_id=run_id, epoch=epoch)).id
    except SkfiyError as error:
        bookings.withdraw(WithdrawBooking(id=id, lane=lane, reason=error.message))
        raise


def _finish_booking(attempt: Attempt) -> None:
    lease, bookings = attempt.files.lease, BookingService(attempt.files.ledger)
    bookings.finish(FinishBooking(id=lease.id, lane=lease.lane, cleaned=True))


def _start_guardian(attempt: Attempt) -> "subprocess.Popen[bytes]":
    """Starts the guardian in its own session, so that it survives whatever ends this process."""
    env = attempt.caller.env
    own = {name: env[name] for name in (LEDGER_VARIABLE, HOST_VARIABLE)}
    arguments = ["verify", "guardian", "--config", str(attempt.config_file.path)]
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "skfiy", *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        cwd=attempt.caller.directory,
        env=without_secrets(env) | own | {"SKFIY_HOME": str(Home.of(env).root)},
        start_new_session=True,
    )


async def _wait_for_guardian(attempt: Attempt, guardian: "subprocess.Popen[bytes]") -> bool:
    """Waits for the first heartbeat. Returns False if another guardian has taken the attempt."""
    deadline = time.monotonic() + GUARDIAN_START_SECONDS
    while not attempt.files.state().heartbeat and guardian.poll() is None:
        if time.monotonic() > deadline:
            guardian.kill()
        await asyncio.sleep(0.02)
    if guardian.poll() is not None:
        # Another guardian may have taken the display's lock, and not yet have recorded itself.
        await asyncio.sleep(HEARTBEAT_SECONDS)
    state = attempt.files.state()
    if state.guardian and state.guardian[0] != guardian.pid:
        return False
    if not state.heartbeat:
        output = " ".join(guardian.communicate()[1].decode(errors="replace").split())[-400:]
        raise Fault("guardian_failed", f"The guardian did not start. {output}", "Fix that first.")
    return True
