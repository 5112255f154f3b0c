"""The commands that check skfiy and control its daemon, their results, and their operations."""

import os
from collections.abc import Iterator
from os.path import dirname
from typing import Annotated, Literal

from skfiy import __version__
from skfiy.core.operation import Service, Topic
from skfiy.health.smoke_artifacts import SMOKE_FOLDER, SmokeName, SmokeSummary
from skfiy.model.activity import CurrentTurn, SnapshotState
from skfiy.model.answers import DaemonStatus, DaemonStopped, Readiness, StatusSummary
from skfiy.model.caller import Caller
from skfiy.model.commands import Command, NoArguments, ShortText, about
from skfiy.model.data import SCHEMA_VERSION, Data
from skfiy.model.elements import quote
from skfiy.surfaces.chrome.commands import ExtensionIds, PageControl

AlertBand = Literal[
    "Desktop session",
    "Permissions",
    "Chrome bridge",
    "Smoke evidence",
    "Release drift",
    "Runtime snapshot",
]
CheckState = Literal["ok", "failed", "unproven", "off", "not-applicable"]
"""`off` means that the part is not set up, which is not a failure."""


class InstallInfo(Data):
    """Which build of skfiy is running, and where it is installed."""

    version: str
    commit: str
    package: str
    python: str


class StatusEvidence(Data):
    """The details behind the readiness that `status` reports."""

    install: InstallInfo
    page_control: PageControl
    current_turn: CurrentTurn | None
    runtime_snapshot: SnapshotState
    dashboard_smoke: SmokeSummary | None


class StatusResult(StatusSummary):
    evidence: StatusEvidence

    def __str__(self) -> str:
        lines = [
            f"skfiy {self.version}, daemon {self.pid}, home {self.home}",
            f"approval mode {self.approval_mode}",
        ]
        for name, part in self.readiness.items():
            lines.append(f"{name} {'ready' if part.ready else 'not ready'}: {part.detail}")
            if part.fix:
                lines.append(f"  {part.fix}")
        if turn := self.evidence.current_turn:
            lines.append(f"latest {turn.kind} {turn.id}: {turn.state}")
        runs = [f"open run {r.run_id} {quote(r.url)} in {r.mode} mode" for r in self.open_runs]
        return "\n".join([*lines, *(runs or ["no open run"])])


class Doctor(Command, kw_only=True):
    extension_id: ExtensionIds = ()
    dashboard_url: Annotated[ShortText | None, about("Default this home's dashboard")] = None


class DoctorCheck(Data):
    """The result of one of `doctor`'s checks."""

    state: CheckState
    detail: str
    fix: str = ""

    @classmethod
    def of(cls, readiness: Readiness, otherwise: CheckState = "failed") -> "DoctorCheck":
        return cls("ok" if readiness.ready else otherwise, readiness.detail, readiness.fix)


class DashboardChecks(Data):
    server: DoctorCheck
    policy_route: DoctorCheck


class ChromeChecks(Data):
    bridge: DoctorCheck
    page_control: DoctorCheck
    page_safety: DoctorCheck


class FinderChecks(Data):
    latest_smoke: DoctorCheck
    automation: DoctorCheck


class DoctorChecks(Data):
    """All of `doctor`'s checks."""

    paths: DoctorCheck
    code_signature: DoctorCheck
    browser: DoctorCheck
    ocr: DoctorCheck
    tmux: DoctorCheck
    providers: DoctorCheck
    permissions: DoctorCheck
    desktop_session: DoctorCheck
    dashboard: DashboardChecks
    chrome: ChromeChecks
    finder: FinderChecks

    def flat(self) -> dict[str, DoctorCheck]:
        """Returns every check by its dotted JSON path, such as `chrome.bridge`."""
        return dict(_flatten_checks(self, ""))


class Alert(Data):
    """Something that needs the user's attention. Its code is stable across releases."""

    code: str
    band: AlertBand
    message: str
    fix: str


class Diagnosis(Data):
    ok: bool
    install: InstallInfo
    preflight: DoctorChecks
    alerts: list[Alert]

    @property
    def exit_code(self) -> int:
        return 0 if self.ok else 1

    def __str__(self) -> str:
        lines = [f"skfiy {self.install.version}, commit {self.install.commit[:12]}"]
        for name, check in self.preflight.flat().items():
            state = check.state.upper() if check.state == "failed" else check.state
            lines.append(f"{state:15}{name}: {check.detail}")
            if check.fix:
                lines.append(f"{'':17}{check.fix}")
        for alert in self.alerts:
            lines += [f"{'alert':15}{alert.code}: {alert.message}", f"{'':17}{alert.fix}"]
        return "\n".join(lines)


def _flatten_checks(group: Data, prefix: str) -> Iterator[tuple[str, DoctorCheck]]:
    for field, key in zip(group.__struct_fields__, group.__struct_encode_fields__, strict=True):
        if isinstance(value := getattr(group, field), DoctorCheck):
            yield f"{prefix}{key}", value
        else:
            yield from _flatten_checks(value, f"{prefix}{key}.")


class RunSmoke(Command, kw_only=True):
    name: Literal["all", SmokeName]
    output: Annotated[ShortText | None, about(f"The artifact; default one in {SMOKE_FOLDER}")] = (
        None
    )
    require_passed: Annotated[bool, about("Exit with 1 if it is blocked, too")] = False
    matrix: Annotated[bool, about("ghostty: more kinds of command")] = False
    extension_chrome_app: Annotated[
        ShortText | None, about("chrome: the browser to load it in")
    ] = None
    item_drag_drop: Annotated[bool, about("finder: drag with the real pointer")] = False
    basic: Annotated[bool, about("cli: only what needs no browser or tmux")] = False
    extension_id: Annotated[ShortText | None, about("codex-plugin: an extension to ask about")] = (
        None
    )
    direct_tmux: Annotated[bool, about("money-run: without the agent and its approval")] = False


class SmokeReport(Data):
    ok: bool
    smokes: list[SmokeSummary]

    @property
    def exit_code(self) -> int:
        return 0 if self.ok else 1

    def __str__(self) -> str:
        lines = []
        for smoke in self.smokes:
            stand_in = f"on {smoke.stand_in}" if smoke.stand_in else ""
            lines.append(
                f"{smoke.result.upper():9}{smoke.name:17}{smoke.detail or stand_in}".rstrip()
            )
            if smoke.blocker:
                lines.append(f"{'':26}{smoke.blocker.fix}")
        first = self.smokes[0].path
        lines.append(f"evidence {dirname(first) if len(self.smokes) > 1 else first}")
        return "\n".join(lines)


class CheckMac(Command, kw_only=True):
    output: Annotated[ShortText | None, about("The report; default a new file here")] = None
    allow_foreground: Annotated[bool, about("Also try the real pointer and keyboard")] = False


AssumptionState = Literal["passed", "failed", "timed-out", "blocked", "skipped"]
"""A check that is `blocked` or `skipped` has shown nothing."""


class AssumptionResult(Data):
    """What the check of one assumption about macOS found."""

    name: str
    claim: str
    result: AssumptionState
    detail: str
    seconds: float


class MacReport(Data, kw_only=True):
    """The result of `mac check`. It is a stored format, so no field is ever renamed."""

    schema_version: int = SCHEMA_VERSION
    version: str
    commit: str
    system: str
    machine: str
    python: str
    results: list[AssumptionResult]
    not_checked: list[str]
    finished: bool = False
    path: str = ""
    """Where the report is. The file itself leaves this empty, as it would name the user."""

    @property
    def exit_code(self) -> int:
        return 1 if any(each.result in ("failed", "timed-out") for each in self.results) else 0

    def __str__(self) -> str:
        lines = []
        for each in self.results:
            lines.append(f"{each.result.upper():11}{each.name:16}{each.claim}")
            if each.detail:
                lines.append(f"{'':27}{each.detail}")
        lines += [f"{'not checked':27}{each}" for each in self.not_checked]
        passed = sum(each.result == "passed" for each in self.results)
        return "\n".join([*lines, f"{passed} of {len(self.results)} passed; report {self.path}"])


topic = Topic("Set up and check skfiy")


@topic.operation(
    "status", "Show what is ready, the approval mode and the open runs", read_only=True, tool=True
)
async def status(_command: NoArguments, service: Service, caller: Caller) -> StatusResult:
    from skfiy.health.status import read_status

    return await read_status(service, caller)


@topic.operation("doctor", "Check everything, and say what to fix", read_only=True, reads_disk=True)
async def doctor(command: Doctor, service: Service, caller: Caller) -> Diagnosis:
    from skfiy.health.doctor import diagnose

    return await diagnose(command, service.runs.home, caller, service.agent.readiness(caller))


@topic.operation(
    "smoke",
    "Prove one route through the installed product, or all",
    positional=("name",),
    is_local=True,
)
async def smoke(command: RunSmoke, caller: Caller) -> SmokeReport:
    from skfiy.health.smokes import run_smokes

    return await run_smokes(command, caller)


@topic.operation("mac check", "Test what skfiy assumes of macOS, and save a report", is_local=True)
async def mac_check(command: CheckMac, caller: Caller) -> MacReport:
    from skfiy.health.macos.runner import check_mac

    return await check_mac(command, caller)


@topic.operation("daemon status", "Show the daemon's pid", read_only=True)
async def daemon_status(_command: NoArguments, service: Service, _caller: Caller) -> DaemonStatus:
    runs = service.runs
    return DaemonStatus(os.getpid(), __version__, str(runs.home.root), runs.open_ids)


@topic.operation("daemon stop", "End the open runs, then the daemon")
async def daemon_stop(_command: NoArguments, service: Service, _caller: Caller) -> DaemonStopped:
    service.agent.stop()
    try:
        return DaemonStopped(stopped=True, runs=await service.runs.close())
    finally:
        service.shut_down()
