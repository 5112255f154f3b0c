"""How skfiy itself is doing, and its daemon."""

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
from skfiy.model.data import Data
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
"""`off` is a part that is not set up, which is no fault."""


class InstallInfo(Data):
    version: str
    commit: str
    package: str
    python: str


class StatusEvidence(Data):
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
            lines += [f"  {part.fix}"] * bool(part.fix)
        if turn := self.evidence.current_turn:
            lines.append(f"latest {turn.kind} {turn.id}: {turn.state}")
        runs = [f"open run {r.run_id} {quote(r.url)} in {r.mode} mode" for r in self.open_runs]
        return "\n".join([*lines, *(runs or ["no open run"])])


class Doctor(Command, kw_only=True):
    extension_id: ExtensionIds = ()
    dashboard_url: Annotated[ShortText | None, about("Default this home's dashboard")] = None


class DoctorCheck(Data):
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


class Preflight(Data):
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
        return dict(_flatten(self, ""))


class Alert(Data):
    code: str
    band: AlertBand
    message: str
    fix: str


class Diagnosis(Data):
    ok: bool
    install: InstallInfo
    preflight: Preflight
    alerts: list[Alert]

    @property
    def exit_code(self) -> int:
        return int(not self.ok)

    def __str__(self) -> str:
        lines = [f"skfiy {self.install.version}, commit {self.install.commit[:12]}"]
        for name, probe in self.preflight.flat().items():
            state = probe.state.upper() if probe.state == "failed" else probe.state
            lines.append(f"{state:15}{name}: {probe.detail}")
            lines += [f"{'':17}{probe.fix}"] * bool(probe.fix)
        for alert in self.alerts:
            lines += [f"{'alert':15}{alert.code}: {alert.message}", f"{'':17}{alert.fix}"]
        return "\n".join(lines)


def _flatten(group: Data, prefix: str) -> Iterator[tuple[str, DoctorCheck]]:
    for field, key in zip(group.__struct_fields__, group.__struct_encode_fields__, strict=True):
        if isinstance(value := getattr(group, field), DoctorCheck):
            yield f"{prefix}{key}", value
        else:
            yield from _flatten(value, f"{prefix}{key}.")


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
        return int(not self.ok)

    def __str__(self) -> str:
        lines = []
        for smoke in self.smokes:
            told = f"on {smoke.stand_in}" * bool(smoke.stand_in)
            lines.append(f"{smoke.result.upper():9}{smoke.name:17}{smoke.detail or told}".rstrip())
            lines += [f"{'':26}{smoke.blocker.fix}"] if smoke.blocker else []
        first = self.smokes[0].path
        return "\n".join([*lines, f"evidence {dirname(first) if self.smokes[1:] else first}"])


topic = Topic("Set up and check skfiy")


@topic.operation(
    "status", "Show what is ready, the approval mode and the open runs", read_only=True, tool=True
)
async def status(_command: NoArguments, service: Service, caller: Caller) -> StatusResult:
    from skfiy.health.status import overview

    return await overview(service, caller)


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
    from skfiy.health.smokes.runner import run_smokes

    return await run_smokes(command, caller)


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
