"""The `book` and `verify` commands, with their arguments and answers.

They run in the caller's process and not in the daemon, because the guardian watches that process.
"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta

from skfiy.core.operation import Topic
from skfiy.model.caller import Caller
from skfiy.model.commands import Command, NoArguments, ShortText, about
from skfiy.model.data import Data
from skfiy.model.elements import count
from skfiy.verify.facts import AttemptResult, GateResult, read_facts
from skfiy.verify.models import (
    MAX_ATTEMPT_SECONDS,
    Booking,
    CleanupRecord,
    Label,
    Launch,
    Lease,
    LeaseState,
    Receipt,
    RequestBooking,
    Stage,
    StopReason,
)

if TYPE_CHECKING:
    from skfiy.verify.attempt import Attempt
    from skfiy.verify.bookings import BookingService

HOOKS_FOLDER = Path(__file__).with_name("hooks")

Epoch = Annotated[int, Meta(ge=0, lt=2**53)]
AttemptSeconds = Annotated[int, Meta(ge=1, le=MAX_ATTEMPT_SECONDS)]
OptionalText = ShortText | None


class BookingCommand(Command, kw_only=True):
    id: Annotated[Label, about("The id that `book request` gave")]
    lane: Annotated[Label, about("Who asks, in one word")]


class StartBooking(BookingCommand, kw_only=True):
    run_id: Annotated[Label, about("Your name for this attempt, in one word")]
    epoch: Annotated[Epoch, about("The coordinator's number for this attempt")]


class FinishBooking(BookingCommand, kw_only=True):
    run_id: Annotated[Label | None, about("Refuse unless it is the lease's")] = None
    epoch: Annotated[Epoch | None, about("Refuse unless it is the lease's")] = None
    cleaned: Annotated[bool, about("Everything is closed; skfiy checks that")] = False


class WithdrawBooking(BookingCommand, kw_only=True):
    reason: Annotated[ShortText, about("The reason, which the ledger records")]


class ListBookings(Command, kw_only=True):
    all: Annotated[bool, about("Include past bookings, and each one's history")] = False


class RunConfigCommand(Command, kw_only=True):
    config: Annotated[ShortText, about("The run config, a TOML file")]


class ApprovedCommand(RunConfigCommand, kw_only=True):
    """The arguments from which a receipt is written."""

    approval: Annotated[OptionalText, about("The https URL of the approval")] = None
    coordinator_go: Annotated[OptionalText, about("On a CI host, a GitHub comment's URL")] = None
    seconds: Annotated[AttemptSeconds, about("The time until the deadline")] = MAX_ATTEMPT_SECONDS


class ReleaseAttempt(ApprovedCommand, kw_only=True):
    lane: Annotated[Label | None, about("Who releases; default the config's lane")] = None


class RunVerification(ApprovedCommand, kw_only=True):
    epoch: Annotated[Epoch | None, about("Also book the machine, under this epoch")] = None
    run_id: Annotated[Label | None, about("With --epoch; default the time")] = None
    output: Annotated[OptionalText, about("A new folder for the batch")] = None


class LaunchSubject(RunConfigCommand, kw_only=True):
    execute: Annotated[bool, about("Start the subject; without this, only validate")] = False


class CleanUpAttempt(RunConfigCommand, kw_only=True):
    id: Annotated[Label | None, about("A booking; default the config's latest")] = None


class WriteEvidence(CleanUpAttempt, kw_only=True):
    output: Annotated[OptionalText, about("A new folder for the batch")] = None


class CheckBatch(Command, kw_only=True):
    batch: Annotated[ShortText, about("The batch's folder")]


class CheckImports(Command, kw_only=True):
    root: Annotated[ShortText, about("The folder that contains all of the app's modules")]
    entry: Annotated[ShortText, about("The app's entry file, inside that folder")]


class CheckFeatures(Command, kw_only=True):
    map: Annotated[ShortText, about("The feature map, a TOML file")]


class BookingList(Data):
    bookings: list[Booking]

    def __str__(self) -> str:
        return "\n".join(map(str, self.bookings)) or "Nobody holds the machine or waits for it."


class LaunchAnswer(Data):
    executed: bool
    executable: str
    mode: str
    seconds_needed: int
    launch: Launch | None = None

    def __str__(self) -> str:
        if self.launch and self.launch.subject:
            return f"started {self.executable}: process {self.launch.subject[0]}, {self.mode}"
        details = f"{self.executable}, {self.mode}, {self.seconds_needed} s"
        return f"valid: {details}. Nothing was started."


class GateList(Data):
    """The checks that a stage or `verify doctor` has made."""

    gates: list[GateResult]
    activation: str = "not-invoked"
    """The system call that brought the latest launch to the front, if one was needed."""

    @classmethod
    def of(cls, gates: list[GateResult], state: LeaseState) -> "GateList":
        purpose = state.launches[-1].purpose if state.launches else ""
        return cls(gates, state.activations.get(purpose, "not-invoked"))

    @property
    def exit_code(self) -> int:
        return 0 if all(gate.result == "pass" for gate in self.gates) else 1

    def __str__(self) -> str:
        return "\n".join([*map(str, self.gates), f"{'':12}activation: {self.activation}"])


class CleanupAnswer(Data):
    closure: CleanupRecord
    stop: StopReason | None
    launches: list[Launch]

    @property
    def exit_code(self) -> int:
        return 0 if self.closure.confirmed else 1

    def __str__(self) -> str:
        lines = [f"stopped: {self.stop.reason}"] if self.stop else []
        lines += [f"{launch.purpose}: {launch.state}" for launch in self.launches]
        lines += [f"left: {leftover}" for leftover in self.closure.left]
        state = "confirmed" if self.closure.confirmed else "not confirmed"
        return "\n".join([*lines, f"closure is {state}"])


class VerificationAnswer(Data, kw_only=True):
    result: AttemptResult
    batch: str | None = None
    cleaned: bool | None = None
    """Whether the cleanup was confirmed, or None if the attempt is still open."""

    @property
    def exit_code(self) -> int:
        return 0 if self.result.outcome == "pass" and self.cleaned is not False else 1

    def __str__(self) -> str:
        lines = [f"{self.result.outcome.upper()} ({self.result.attempt})"]
        lines += [f"  {reason}" for reason in self.result.reasons]
        if self.cleaned is False:
            lines.append("  Closure is not confirmed: run `skfiy verify cleanup`.")
        if self.batch:
            lines.append(f"report {self.batch}/report.html")
        return "\n".join(lines)


class ProblemReport(Data):
    """The problems that a check of a batch, or of an app's imports, has found."""

    ok: bool
    problems: list[str]
    summary: str

    @property
    def exit_code(self) -> int:
        return 0 if self.ok else 1

    def __str__(self) -> str:
        return "\n".join([self.summary, *(f"  {problem}" for problem in self.problems)])


class RouteCoverage(Data):
    """A user flow of a feature map. It is bound if some scenario's run config covers it."""

    name: str
    state: Literal["bound", "unbound"]
    scenarios: list[str]


class FeatureCoverage(Data):
    routes: list[RouteCoverage]

    def __str__(self) -> str:
        lines = [f"{r.state:9}{r.name} {' '.join(r.scenarios)}".rstrip() for r in self.routes]
        unbound = [route for route in self.routes if route.state == "unbound"]
        return "\n".join([*lines, f"{count(len(unbound), 'route')} unbound"])


class HookFiles(Data):
    folder: str
    files: list[str]

    def __str__(self) -> str:
        return "\n".join([self.folder, *(f"  {name}" for name in self.files)])


topic = Topic("Verify a native app")
operation = partial(topic.operation, is_local=True)
read_only_operation = partial(operation, read_only=True)


@operation("book request", "Ask for time on a shared test machine")
async def request_booking(command: RequestBooking, caller: Caller) -> Booking:
    return _bookings(caller).request(command)


@operation("book start", "Take the machine, and print the lease")
async def start_booking(command: StartBooking, caller: Caller) -> Lease:
    return _bookings(caller).start(command)


@operation("book finish", "Give the machine back, once everything is closed")
async def finish_booking(command: FinishBooking, caller: Caller) -> Booking:
    return _bookings(caller).finish(command)


@operation("book withdraw", "Cancel a booking that has not started")
async def withdraw_booking(command: WithdrawBooking, caller: Caller) -> Booking:
    return _bookings(caller).withdraw(command)


@operation("book recover", "Free the machine from an expired booking")
async def recover_booking(command: WithdrawBooking, caller: Caller) -> Booking:
    return _bookings(caller).recover(command)


@read_only_operation("book list", "List the machine's bookings")
async def list_bookings(command: ListBookings, caller: Caller) -> BookingList:
    return BookingList(_bookings(caller).listed(command))


@operation("verify run", "Measure an app against its budget, start to end")
async def run(command: RunVerification, caller: Caller) -> VerificationAnswer:
    from skfiy.verify.controller import run_verification

    return await run_verification(command, caller)


@operation("verify release", "Write the receipt for the started lease")
async def release(command: ReleaseAttempt, caller: Caller) -> Receipt:
    return _attempt(command, caller).release(command)


@operation("verify guardian", "Watch over the attempt until it ends")
async def guardian(command: RunConfigCommand, caller: Caller) -> StopReason:
    from skfiy.verify.guardian import run_guardian

    return await run_guardian(_attempt(command, caller))


@operation("verify qualify", "Try the test build's hooks on the control pages")
async def qualify(command: RunConfigCommand, caller: Caller) -> GateList:
    return await _run_checking_stage("qualify", _attempt(command, caller))


@operation("verify preflight", "Check that the app draws, closes and reopens")
async def preflight(command: RunConfigCommand, caller: Caller) -> GateList:
    return await _run_checking_stage("preflight", _attempt(command, caller))


@operation("verify launch", "Validate the subject, or start it")
async def launch(command: LaunchSubject, caller: Caller) -> LaunchAnswer:
    from skfiy.verify.config import RunConfigFile
    from skfiy.verify.controller import run_stages
    from skfiy.verify.launch import validate_subject

    file = RunConfigFile.read(caller.path(command.config))
    validate_subject(file)
    mode = file.config.subject.mode
    answer = LaunchAnswer(command.execute, str(file.executable), mode, file.seconds_needed)
    if command.execute:
        attempt = _attempt(command, caller)
        await run_stages(attempt, ["launch"])
        answer.launch = attempt.files.state().launches[-1]
    return answer


@read_only_operation("verify doctor", "Check the subject's state now")
async def doctor(command: RunConfigCommand, caller: Caller) -> GateList:
    from skfiy.verify.subject import check_latest_launch

    attempt = _attempt(command, caller)
    return GateList.of(await check_latest_launch(attempt), attempt.files.state())


@operation("verify drive", "Measure three cycles of opening and closing")
async def drive(command: RunConfigCommand, caller: Caller) -> VerificationAnswer:
    from skfiy.verify.batch import current_result
    from skfiy.verify.controller import run_stages

    attempt = _attempt(command, caller)
    await run_stages(attempt, ["drive"])
    return VerificationAnswer(result=current_result(attempt))


@operation("verify cleanup", "Close the attempt's processes, and confirm it")
async def cleanup(command: CleanUpAttempt, caller: Caller) -> CleanupAnswer:
    from skfiy.verify.guardian import clean_up

    return await clean_up(_attempt(command, caller, command.id).files)


@operation("verify evidence", "Write a new batch of evidence")
async def evidence(command: WriteEvidence, caller: Caller) -> VerificationAnswer:
    from skfiy.verify.batch import batch_folder, write_batch

    attempt = _attempt(command, caller, command.id)
    folder = batch_folder(command.output, attempt)
    manifest = write_batch(attempt, folder)
    cleaned = manifest.cleanup.is_cleaned
    return VerificationAnswer(result=manifest.outcomes, batch=str(folder), cleaned=cleaned)


@read_only_operation("verify check", "Check a batch offline", positional=("batch",))
async def check(command: CheckBatch, caller: Caller) -> ProblemReport:
    from skfiy.verify.batch import check_batch

    return check_batch(caller.path(command.batch))


@read_only_operation(
    "verify check-inputs", "Find an app's missing relative modules", positional=("root", "entry")
)
async def check_inputs(command: CheckImports, caller: Caller) -> ProblemReport:
    from skfiy.verify.imports import check_imports

    root = caller.path(command.root)
    entry = root / command.entry
    if not entry.is_file() and caller.path(command.entry).is_file():
        entry = caller.path(command.entry)
    return check_imports(root, entry)


@read_only_operation("verify features", "Show which routes no scenario covers", positional=("map",))
async def features(command: CheckFeatures, caller: Caller) -> FeatureCoverage:
    from skfiy.verify.config import scenarios_by_route

    routes = [
        RouteCoverage(name, "bound" if scenarios else "unbound", scenarios)
        for name, scenarios in scenarios_by_route(caller.path(command.map)).items()
    ]
    return FeatureCoverage(routes)


@read_only_operation("verify hooks", "Show where the hooks for a test build are")
async def hooks(_command: NoArguments, _caller: Caller) -> HookFiles:
    names = sorted(path.name for path in HOOKS_FOLDER.iterdir() if path.is_file())
    return HookFiles(str(HOOKS_FOLDER), names)


async def _run_checking_stage(stage: Stage, attempt: "Attempt") -> GateList:
    from skfiy.verify.controller import run_stages

    earlier = len(read_facts(attempt.files.records))
    await run_stages(attempt, [stage])
    facts = read_facts(attempt.files.records)[earlier:]
    return GateList.of([f for f in facts if isinstance(f, GateResult)], attempt.files.state())


def _bookings(caller: Caller) -> "BookingService":
    from skfiy.verify.bookings import BookingService
    from skfiy.verify.ledger import Ledger

    return BookingService(Ledger.of(caller))


def _attempt(command: RunConfigCommand, caller: Caller, booking_id: str | None = None) -> "Attempt":
    from skfiy.verify.attempt import Attempt

    return Attempt.load(command.config, caller, booking_id)
