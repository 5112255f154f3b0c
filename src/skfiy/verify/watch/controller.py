"""The one controller of an attempt, and the stages that it takes. None is ever taken twice."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import psutil
from msgspec.structs import replace

from skfiy.host.cleanup import Cleanup
from skfiy.host.processes import ProcessIdentity
from skfiy.model.errors import Refused, SkfiyError
from skfiy.surfaces.native.backend import Backend
from skfiy.surfaces.native.worker import start_backend
from skfiy.verify.attempts import Budget, PhaseName, Stage, Stop
from skfiy.verify.booking.admission import AGAIN, Attempt
from skfiy.verify.closing import close_launch, close_subjects
from skfiy.verify.guardian import BEAT_SECONDS, death_in
from skfiy.verify.measurements import Frames, PhaseDone, Sample
from skfiy.verify.plan import CYCLES, STAGES
from skfiy.verify.results.motion import STALL_SECONDS, stalls
from skfiy.verify.results.reducer import CONTROL_PAGES, MEASURED
from skfiy.verify.watch.launching import launch
from skfiy.verify.watch.subject import Subject

HOOKS = Path(__file__).parents[1] / "hooks"


@asynccontextmanager
async def controlling(attempt: Attempt, stage: Stage) -> AsyncIterator["Controller"]:
    """From that stage on. A refusal at the door stops nothing; a later failure ends the run."""
    files = attempt.files
    attempt.check_inputs()
    with files.update() as state:
        attempt.admit(attempt.plan.seconds_from(stage))
        if state.controller:
            message = f"Process {state.controller[0]} is this run's controller."
            raise Refused("controller_exists", message, "Wait for it, or `skfiy verify cleanup`.")
        due = [each for each in stages_of(attempt) if each not in state.stages]
        if due[:1] != [stage]:
            fix = f"The next stage is {due[0]}." if due else "Run `skfiy verify cleanup`."
            raise Refused("wrong_stage", f"This run is not at the stage {stage}.", fix)
        state.controller = ProcessIdentity.of(psutil.Process())
    cleanup = Cleanup(files.records)
    try:
        yield Controller(attempt, start_backend(attempt.caller.env, cleanup))
    except SkfiyError as error:
        # A death or a takeover fails some gate too, and the true cause should be on record.
        await asyncio.sleep(2 * BEAT_SECONDS)
        stop = death_in(files.state()) or Stop(error.code, error.message)
        await close_subjects(files, stop.code, stop.reason)
        raise
    except BaseException as error:
        await close_subjects(files, "interrupted", f"The controller got {type(error).__name__}.")
        raise
    finally:
        await cleanup.run()
        with files.update() as state:
            state.controller = None


def stages_of(attempt: Attempt) -> list[Stage]:
    return [stage for stage in STAGES if stage != "qualify" or attempt.plan.config.qualify]


class Controller:
    def __init__(self, attempt: Attempt, backend: Backend) -> None:
        self._attempt, self._backend, self._config = attempt, backend, attempt.plan.config

    async def take(self, stage: Stage) -> None:
        attempt = self._attempt
        attempt.check_inputs()
        with attempt.files.update() as state:
            attempt.admit(attempt.plan.seconds_from(stage))
            state.stages.append(stage)
        attempt.caller.progress(f"Stage {stage}")
        stages = {"qualify": self._qualify, "preflight": self._preflight, "drive": self._drive}
        await (launch(attempt, MEASURED) if stage == "launch" else stages[stage]())

    async def _qualify(self) -> None:
        """The hooks must tell a page that moves from those that do not."""
        for name, moves in CONTROL_PAGES.items():
            async with self._briefly(name, HOOKS / f"{name}.html") as subject:
                frames, stalled = await self._look(
                    subject, replace(self._config.budget, regions=["control"])
                )
                is_right = len(frames) > 1 and bool(stalled) != moves
                subject.require(f"control {name}", is_right, stalled or "it was seen to move")

    async def _preflight(self) -> None:
        async with self._briefly("preflight") as subject:
            _, stalled = await self._look(subject, self._config.budget)
            subject.require("frames", "not-run" if stalled else True, stalled or "they advance")
            first = dict(subject.views)
            await subject.close()
            await subject.open()
            is_new = all(first.get(view) != number for view, number in subject.views.items())
            subject.require("preflight", is_new, "the window has to reopen as a new generation")

    @asynccontextmanager
    async def _briefly(self, purpose: str, page: Path | None = None) -> AsyncIterator[Subject]:
        """A process of its own, with its window open. It is gone afterwards."""
        subject = Subject(self._attempt, await launch(self._attempt, purpose, page), self._backend)
        await subject.wait_until_ready()
        await subject.open()
        yield subject
        with (files := self._attempt.files).update() as state:
            self._attempt.admit()
            state.launches[-1].state = "closing"
        await close_launch(files, purpose)
        if files.state().launches[-1].state != "closed":
            raise Refused("not_cleaned", f"The {purpose} process would not end.", AGAIN)

    async def _look(self, subject: Subject, budget: Budget) -> tuple[list[Frames], str]:
        began = time.time()
        await subject.wait(STALL_SECONDS)
        frames = [each for each in subject.events if isinstance(each, Frames) and each.at >= began]
        return frames, "; ".join(stalls(frames, subject.views, budget, began, time.time()))

    async def _drive(self) -> None:
        subject = Subject(self._attempt, self._attempt.files.state().launches[-1], self._backend)
        await subject.wait_until_ready()
        for cycle in range(1, CYCLES + 1):
            self._attempt.check_inputs()
            subject.cycle = cycle
            await self._measure(subject, "baseline")
            await subject.open()
            await self._measure(subject, "open")
            await self._measure(subject, "close")
            await self._measure(subject, "post-close")
        # So that the guardian has had its look at the very last moment.
        await subject.wait(2 * BEAT_SECONDS)
        subject.cycle = 0
        subject.require("completed", True, "every phase was measured")

    async def _measure(self, subject: Subject, phase: PhaseName) -> None:
        def sample() -> float:
            readings, clock = subject.attribution.read(), time.monotonic()
            subject.record(Sample(cycle=cycle, phase=phase, clock=clock, readings=readings))
            return clock

        cycle, phases = subject.cycle, self._config.phases
        self._attempt.caller.progress(f"Cycle {cycle}: {phase}")
        end = (last := sample()) + phases.seconds(phase)
        if phase == "close":
            await subject.close()
        views = dict(subject.views) if phase == "open" else {}
        while last < end:
            await subject.wait(min(last + phases.interval, end) - time.monotonic())
            last = sample()
            if subject.views != views:
                subject.require("views", False, f"a view opened or closed unasked, in {phase}")
        subject.record(PhaseDone(cycle=cycle, phase=phase))
