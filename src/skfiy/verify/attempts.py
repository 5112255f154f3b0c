"""One attempt at a verification: its config, and what its lease file says. Both are stored."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from skfiy.model.data import SCHEMA_VERSION, Data
from skfiy.verify.booking.models import Label, Lease

MAX_SECONDS = 1200
Span = Annotated[float, Meta(ge=0.1, le=MAX_SECONDS)]
Digest = Annotated[str, Meta(pattern=r"^[0-9a-fA-F]{64}\Z")]
ProcessId = tuple[int, float]
"""A process id and its start time."""
PhaseName = Literal["baseline", "open", "close", "post-close"]
LaunchState = Literal[
    "launching", "running", "closing", "closed", "never-started", "unregistered-stopped"
]
Stage = Literal["qualify", "preflight", "launch", "drive"]


class Setting(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A table of a TOML file, whose keys are written with underscores.

    Defaults are left out, so that a key that is added later changes no stored fingerprint.
    """


class Bundle(Setting, kw_only=True):
    id: Annotated[str, Meta(pattern=r"^[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)+\Z")] | None = None
    ui_element: bool = False
    resources: list[str] = []
    sign: bool = False


class Subject(Setting, kw_only=True):
    executable: str
    sha256: Digest
    source_commit: Label
    args: list[str] = []
    env: dict[Annotated[str, Meta(pattern=r"^[A-Za-z_]\w*\Z")], str] = {}
    mode: Literal["direct", "launchservices"] = "direct"
    profile: str | None = None
    bundle: Bundle = field(default_factory=Bundle)


class MenuAction(Setting, kw_only=True):
    item: Annotated[str, Meta(min_length=1)]
    via: Literal["menu", "status-menu"] = "menu"


class Phases(Setting, kw_only=True):
    baseline: Span = 60
    open: Annotated[float, Meta(ge=1, le=MAX_SECONDS)] = 60
    """The one that is judged. It must be long enough to show that frames advance."""
    close: Span = 60
    post_close: Span = 60
    interval: Annotated[float, Meta(ge=0.1, le=10)] = 1

    def seconds(self, phase: PhaseName) -> float:
        return float(getattr(self, phase.replace("-", "_")))


class Budget(Setting, kw_only=True):
    cpu_percent: Annotated[float, Meta(gt=0, le=100_000)]
    roles: list[Literal["web-content", "gpu"]] = field(default_factory=lambda: ["web-content"])
    """The helpers without which the figure is not whole."""
    regions: list[Label] = []
    static: bool = False
    """Nothing on the page is meant to move, so it needs no region."""


class RunConfig(Setting, kw_only=True):
    version: Literal[1]
    lane: Label
    unit: Label
    scenario: Label
    host: Label
    subject: Subject
    open: MenuAction
    close: MenuAction
    budget: Budget
    phases: Phases = field(default_factory=Phases)
    inputs: dict[str, Digest] = {}
    routes: list[Label] = []
    qualify: bool = True
    stop_margin: Annotated[float, Meta(ge=25, le=300)] = 30
    approval: str = ""
    """A note. Only a receipt grants anything."""


class Launch(Data, kw_only=True):
    purpose: str
    executable: str
    home: str
    launcher: ProcessId
    state: LaunchState = "launching"
    subject: ProcessId | None = None
    family: list[ProcessId] = []
    """Every other process that was seen to be its own."""


class Closure(Data):
    at: float
    confirmed: bool
    left: list[str]


class Stop(Data):
    code: str
    reason: str
    at: float = 0
    schema_version: int = SCHEMA_VERSION

    def __str__(self) -> str:
        return f"stopped ({self.code}): {self.reason}"


class LeaseState(Data, kw_only=True):
    schema_version: int = SCHEMA_VERSION
    lease: Lease
    guardian: ProcessId | None = None
    heartbeat: float = 0
    controller: ProcessId | None = None
    stages: list[Stage] = []
    """Those that were begun. None is begun twice."""
    scratch: str | None = None
    launches: list[Launch] = []
    activations: dict[str, str] = {}
    """By a launch's purpose, the one call that was made to bring it forward."""
    closure: Closure | None = None
