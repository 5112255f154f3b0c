"""`skfiy verify`: what is asked, and what comes of it."""

from typing import Annotated, Literal

from msgspec import Meta

from skfiy.model.commands import Command, ShortText, about
from skfiy.model.data import Data
from skfiy.model.elements import count
from skfiy.verify.attempts import MAX_SECONDS, Closure, Launch, Stop
from skfiy.verify.booking.models import Epoch, Label
from skfiy.verify.measurements import Gate, Result


class OnConfig(Command, kw_only=True):
    config: Annotated[ShortText, about("The run config, a TOML file")]


class _Approved(OnConfig, kw_only=True):
    approval: Annotated[ShortText | None, about("The https URL of the approval")] = None
    coordinator_go: Annotated[ShortText | None, about("On a CI host, a GitHub comment's URL")] = (
        None
    )
    seconds: Annotated[int, Meta(ge=1, le=MAX_SECONDS), about("Until the deadline")] = MAX_SECONDS


class ReleaseRun(_Approved, kw_only=True):
    lane: Annotated[Label | None, about("Who releases; default the config's lane")] = None


class RunAll(_Approved, kw_only=True):
    epoch: Annotated[Epoch | None, about("Book and start too, as this attempt")] = None
    run_id: Annotated[Label | None, about("With --epoch; default the time")] = None
    output: Annotated[ShortText | None, about("A new folder for the batch")] = None


class LaunchSubject(OnConfig, kw_only=True):
    execute: Annotated[bool, about("Start it; without this, only validate")] = False


class OnAttempt(OnConfig, kw_only=True):
    id: Annotated[Label | None, about("A booking; default the config's latest")] = None


class WriteEvidence(OnAttempt, kw_only=True):
    output: Annotated[ShortText | None, about("A new folder for the batch")] = None


class CheckBatch(Command, kw_only=True):
    batch: Annotated[ShortText, about("The batch's folder")]


class CheckInputs(Command, kw_only=True):
    root: Annotated[ShortText, about("The folder that holds all of the app's modules")]
    entry: Annotated[ShortText, about("Its first file, inside that folder")]


class CheckFeatures(Command, kw_only=True):
    map: Annotated[ShortText, about("The feature map, a TOML file")]


class Launched(Data):
    executed: bool
    executable: str
    mode: str
    seconds_needed: int
    launch: Launch | None = None

    def __str__(self) -> str:
        if self.launch and self.launch.subject:
            return f"started {self.executable}: process {self.launch.subject[0]}, {self.mode}"
        return (
            f"valid: {self.executable}, {self.mode}, {self.seconds_needed} s. Nothing was started."
        )


class Gates(Data):
    gates: list[Gate]
    activation: str = "not-invoked"

    @property
    def exit_code(self) -> int:
        return int(any(gate.result != "pass" for gate in self.gates))

    def __str__(self) -> str:
        return "\n".join([*map(str, self.gates), f"{'':12}activation: {self.activation}"])


class Cleaned(Data):
    closure: Closure
    stop: Stop | None
    launches: list[Launch]

    @property
    def exit_code(self) -> int:
        return int(not self.closure.confirmed)

    def __str__(self) -> str:
        lines = [f"stopped: {self.stop.reason}"] if self.stop else []
        lines += [f"{launch.purpose}: {launch.state}" for launch in self.launches]
        lines += [f"left: {thing}" for thing in self.closure.left]
        return "\n".join([*lines, "closure is " + "not " * self.exit_code + "confirmed"])


class Verified(Data, kw_only=True):
    result: Result
    batch: str | None = None
    cleaned: bool | None = None
    """None while the attempt is still open."""

    @property
    def exit_code(self) -> int:
        return int(self.result.outcome != "pass" or self.cleaned is False)

    def __str__(self) -> str:
        lines = [f"{self.result.outcome.upper()} ({self.result.attempt})"]
        lines += [f"  {reason}" for reason in self.result.reasons]
        lines += ["  Closure is not confirmed: run `skfiy verify cleanup`."] * (
            self.cleaned is False
        )
        return "\n".join([*lines, f"report {self.batch}/report.html"] if self.batch else lines)


class Checked(Data):
    ok: bool
    problems: list[str]
    summary: str

    @property
    def exit_code(self) -> int:
        return int(not self.ok)

    def __str__(self) -> str:
        return "\n".join([self.summary, *(f"  {problem}" for problem in self.problems)])


class Route(Data):
    name: str
    state: Literal["bound", "unbound"]
    scenarios: list[str]


class FeatureMap(Data):
    routes: list[Route]

    def __str__(self) -> str:
        lines = [f"{r.state:9}{r.name} {' '.join(r.scenarios)}".rstrip() for r in self.routes]
        unbound = sum(route.state == "unbound" for route in self.routes)
        return "\n".join([*lines, f"{count(unbound, 'route')} unbound"])


class Hooks(Data):
    folder: str
    files: list[str]

    def __str__(self) -> str:
        return "\n".join([self.folder, *(f"  {name}" for name in self.files)])
