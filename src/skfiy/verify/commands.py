"""What each `skfiy book` and `skfiy verify` command does."""

from collections.abc import Awaitable, Callable
from typing import Any

from skfiy.host.cleanup import Cleanup
from skfiy.model.caller import Caller
from skfiy.model.commands import NoArguments
from skfiy.surfaces.native.worker import start_backend
from skfiy.verify.attempts import Stage, Stop
from skfiy.verify.booking import desk
from skfiy.verify.booking.admission import Attempt
from skfiy.verify.booking.ledger import Ledger
from skfiy.verify.booking.models import Receipt
from skfiy.verify.closing import clean_up
from skfiy.verify.features import feature_map
from skfiy.verify.guardian import guard
from skfiy.verify.measurements import Gate, Ready
from skfiy.verify.models import (
    CheckBatch,
    Checked,
    CheckFeatures,
    CheckInputs,
    Cleaned,
    FeatureMap,
    Gates,
    Hooks,
    Launched,
    LaunchSubject,
    OnAttempt,
    OnConfig,
    ReleaseRun,
    Verified,
    WriteEvidence,
)
from skfiy.verify.modules import check_inputs
from skfiy.verify.plan import Plan
from skfiy.verify.results.batch import check_batch, result_of, write_batch
from skfiy.verify.sequence import batch_folder, run_all
from skfiy.verify.watch.controller import HOOKS, controlling
from skfiy.verify.watch.doctor import Doctor
from skfiy.verify.watch.facts import Feed, read_facts
from skfiy.verify.watch.launching import validate

Handler = Callable[[Any, Caller], Awaitable[object]]


def _on_ledger(move: Callable[[Any, Ledger], object]) -> Handler:
    async def handler(command: object, caller: Caller) -> object:
        return move(command, Ledger.of(caller))

    return handler


def _gates_of(stage: Stage) -> Handler:
    async def handler(command: OnConfig, caller: Caller) -> Gates:
        attempt = Attempt.of(command.config, caller)
        known = len(read_facts(attempt.files.records))
        await _take(attempt, stage)
        gates = [f for f in read_facts(attempt.files.records)[known:] if isinstance(f, Gate)]
        return Gates(gates, _activation(attempt))

    return handler


async def _take(attempt: Attempt, stage: Stage) -> None:
    async with controlling(attempt, stage) as controller:
        await controller.take(stage)


def _activation(attempt: Attempt) -> str:
    state = attempt.files.state()
    return state.activations.get(
        state.launches[-1].purpose if state.launches else "", "not-invoked"
    )


async def _release(command: ReleaseRun, caller: Caller) -> Receipt:
    return Attempt.of(command.config, caller).release(command)


async def _guardian(command: OnConfig, caller: Caller) -> Stop:
    return await guard(Attempt.of(command.config, caller))


async def _launch(command: LaunchSubject, caller: Caller) -> Launched:
    validate(plan := Plan.read(caller.path(command.config)))
    mode = plan.config.subject.mode
    answer = Launched(command.execute, str(plan.executable), mode, plan.seconds_needed)
    if command.execute:
        await _take(attempt := Attempt.of(command.config, caller), "launch")
        answer.launch = attempt.files.state().launches[-1]
    return answer


async def _doctor(command: OnConfig, caller: Caller) -> Gates:
    attempt = Attempt.of(command.config, caller)
    launch = next(reversed(attempt.files.state().launches), None)
    events = Feed(attempt.files.records, launch.purpose).news() if launch else []
    ready = next((event for event in events if isinstance(event, Ready)), None)
    cleanup = Cleanup(attempt.files.records)
    try:
        gates = await Doctor(attempt, launch, start_backend(caller.env, cleanup)).examine(ready)
    finally:
        await cleanup.run()
    return Gates(gates, _activation(attempt))


async def _drive(command: OnConfig, caller: Caller) -> Verified:
    await _take(attempt := Attempt.of(command.config, caller), "drive")
    return Verified(result=result_of(attempt))


async def _cleanup(command: OnAttempt, caller: Caller) -> Cleaned:
    return await clean_up(Attempt.of(command.config, caller, command.id).files)


async def _evidence(command: WriteEvidence, caller: Caller) -> Verified:
    attempt = Attempt.of(command.config, caller, command.id)
    manifest = write_batch(attempt, folder := batch_folder(command.output, attempt))
    cleaned = bool(manifest.cleanup.closure and manifest.cleanup.closure.confirmed)
    return Verified(result=manifest.outcomes, batch=str(folder), cleaned=cleaned)


async def _check(command: CheckBatch, caller: Caller) -> Checked:
    return check_batch(caller.path(command.batch))


async def _check_inputs(command: CheckInputs, caller: Caller) -> Checked:
    root, here = caller.path(command.root), caller.path(command.entry)
    inside = root / command.entry
    return check_inputs(root, here if here.is_file() and not inside.is_file() else inside)


async def _features(command: CheckFeatures, caller: Caller) -> FeatureMap:
    return feature_map(caller.path(command.map))


async def _hooks(_command: NoArguments, _caller: Caller) -> Hooks:
    return Hooks(str(HOOKS), sorted(path.name for path in HOOKS.iterdir() if path.is_file()))


HANDLERS: dict[str, Handler] = {
    "book request": _on_ledger(desk.request),
    "book start": _on_ledger(desk.start),
    "book finish": _on_ledger(desk.finish),
    "book withdraw": _on_ledger(desk.withdraw),
    "book recover": _on_ledger(desk.recover),
    "book list": _on_ledger(desk.listing),
    "verify run": run_all,
    "verify release": _release,
    "verify guardian": _guardian,
    "verify qualify": _gates_of("qualify"),
    "verify preflight": _gates_of("preflight"),
    "verify launch": _launch,
    "verify doctor": _doctor,
    "verify drive": _drive,
    "verify cleanup": _cleanup,
    "verify evidence": _evidence,
    "verify check": _check,
    "verify check-inputs": _check_inputs,
    "verify features": _features,
    "verify hooks": _hooks,
}
