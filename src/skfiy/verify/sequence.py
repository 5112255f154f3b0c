"""`verify run`: every step in turn. Whatever goes wrong, it cleans up and writes the evidence."""

import asyncio
import subprocess
import sys
import time
from pathlib import Path

from skfiy.host.environment import without_secrets
from skfiy.model.caller import Caller
from skfiy.model.errors import BadInput, Fault, Refused, SkfiyError
from skfiy.verify.booking import desk
from skfiy.verify.booking.admission import HOST_VARIABLE, Attempt, vet_release
from skfiy.verify.booking.ledger import VARIABLE, Ledger
from skfiy.verify.booking.models import FinishBooking, RequestBooking, StartBooking, WithdrawBooking
from skfiy.verify.closing import clean_up
from skfiy.verify.guardian import BEAT_SECONDS, require_desktop
from skfiy.verify.models import ReleaseRun, RunAll, Verified
from skfiy.verify.plan import Plan
from skfiy.verify.results.batch import write_batch
from skfiy.verify.watch.controller import controlling, stages_of
from skfiy.verify.watch.launching import require_allowed, validate

GUARDIAN_SECONDS = 45
STARTING_SECONDS = 5


async def run_all(command: RunAll, caller: Caller) -> Verified:
    attempt = await _released(command, caller)
    files, guardian = attempt.files, _start_guardian(attempt)
    folder, is_ours = batch_folder(command.output, attempt), True
    try:
        if not (is_ours := await _has_own_guardian(attempt, guardian)):
            fix = "Go on with the single steps, or `skfiy verify cleanup`."
            raise Refused("guardian_exists", "This attempt has begun already.", fix)
        stages = stages_of(attempt)
        async with controlling(attempt, stages[0]) as controller:
            for stage in stages:
                await controller.take(stage)
    except SkfiyError as error:
        if not is_ours:
            raise
        files.stop(error.code, error.message)
    finally:
        if is_ours:
            if cleaned := (await clean_up(files)).closure.confirmed:
                _finish(attempt)
            manifest = write_batch(attempt, folder)
    return Verified(result=manifest.outcomes, batch=str(folder), cleaned=cleaned)


def batch_folder(given: str | None, attempt: Attempt) -> Path:
    name = f"{time.strftime('%Y%m%d-%H%M%S')}-{attempt.files.lease.id}"
    return attempt.caller.path(given or f".skfiy-verify/{name}")


async def _released(command: RunAll, caller: Caller) -> Attempt:
    """A mistake is found before the booking, so that it uses up no epoch."""
    validate(plan := Plan.read(caller.path(command.config)))
    if command.output and caller.path(command.output).exists():
        message = f"{command.output} exists, and a batch is never written over."
        raise BadInput("file_exists", message, "Give a new folder.")
    if command.seconds < plan.seconds_needed + STARTING_SECONDS:
        fix = f"Give at least {plan.seconds_needed + STARTING_SECONDS}."
        raise BadInput("usage", "--seconds is too short for this run.", fix)
    given = {name: getattr(command, name) for name in ("approval", "coordinator_go", "seconds")}
    release, ledger, id = ReleaseRun(config=command.config, **given), Ledger.of(caller), None
    if command.epoch is not None:
        vet_release(release, plan, ledger, caller)
        require_allowed(plan, caller)
        await require_desktop(caller.env)
        id = _book(command, command.epoch, plan, ledger)
    attempt = Attempt.of(command.config, caller, id)
    try:
        if command.approval or command.coordinator_go:
            attempt.release(release)
        attempt.check_inputs()
    except BaseException:
        if id:
            _finish(attempt)
        raise
    return attempt


def _book(command: RunAll, epoch: int, plan: Plan, ledger: Ledger) -> str:
    config, lane = plan.config, plan.config.lane
    minutes = -(-command.seconds // 60)
    asked = RequestBooking(lane=lane, unit=config.unit, scenario=config.scenario, minutes=minutes)
    id, run_id = desk.request(asked, ledger).id, command.run_id or time.strftime("%Y%m%d-%H%M%S")
    try:
        return desk.start(StartBooking(id=id, lane=lane, run_id=run_id, epoch=epoch), ledger).id
    except SkfiyError as error:
        desk.withdraw(WithdrawBooking(id=id, lane=lane, reason=error.message), ledger)
        raise


def _finish(attempt: Attempt) -> None:
    lease = attempt.files.lease
    desk.finish(FinishBooking(id=lease.id, lane=lease.lane, cleaned=True), attempt.files.ledger)


def _start_guardian(attempt: Attempt) -> "subprocess.Popen[bytes]":
    """In a session of its own, so that what ends this process does not end it too."""
    env = attempt.caller.env
    words = ["verify", "guardian", "--config", str(attempt.plan.path)]
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "skfiy", *words],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        cwd=attempt.caller.directory,
        env=without_secrets(env) | {name: env[name] for name in (VARIABLE, HOST_VARIABLE)},
        start_new_session=True,
    )


async def _has_own_guardian(attempt: Attempt, guardian: "subprocess.Popen[bytes]") -> bool:
    """If another was first, the attempt is someone else's, and not ours to end."""
    deadline = time.monotonic() + GUARDIAN_SECONDS
    while not (attempt.files.state().heartbeat or guardian.poll() is not None):
        if time.monotonic() > deadline:
            guardian.kill()
        await asyncio.sleep(0.02)
    # The winner takes the desktop's lock a moment before it puts itself on record.
    await asyncio.sleep(BEAT_SECONDS * (guardian.poll() is not None))
    state = attempt.files.state()
    if state.guardian and state.guardian[0] != guardian.pid:
        return False
    if not state.heartbeat:
        said = " ".join(guardian.communicate()[1].decode(errors="replace").split())[-400:]
        raise Fault("guardian_failed", f"The guardian did not start. {said}", "Mend that first.")
    return True
