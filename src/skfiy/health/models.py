"""`status` and `doctor`: how this installation is, and what to do about it."""

from collections.abc import Iterator
from typing import Annotated, Literal

from skfiy.health.smokes.models import SmokeSummary
from skfiy.model.activity import CurrentTurn, SnapshotState
from skfiy.model.answers import Readiness, StatusSummary
from skfiy.model.commands import Command, ShortText, about
from skfiy.model.data import Data
from skfiy.model.elements import quote
from skfiy.surfaces.chrome.models import ExtensionIds, PageControl

Band = Literal[
    "Desktop session",
    "Permissions",
    "Chrome bridge",
    "Smoke evidence",
    "Release drift",
    "Runtime snapshot",
]
CheckState = Literal["ok", "failed", "unproven", "off", "not-applicable"]
"""`off` is a part that is not set up, which is no fault."""


class Install(Data):
    version: str
    commit: str
    package: str
    python: str


class Evidence(Data):
    install: Install
    page_control: PageControl
    current_turn: CurrentTurn | None
    runtime_snapshot: SnapshotState
    dashboard_smoke: SmokeSummary | None


class Overview(StatusSummary):
    evidence: Evidence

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


class Probe(Data):
    state: CheckState
    detail: str
    fix: str = ""

    @classmethod
    def of(cls, readiness: Readiness, otherwise: CheckState = "failed") -> "Probe":
        return cls("ok" if readiness.ready else otherwise, readiness.detail, readiness.fix)


class DashboardProbes(Data):
    server: Probe
    policy_route: Probe


class ChromeProbes(Data):
    bridge: Probe
    page_control: Probe
    page_safety: Probe


class FinderProbes(Data):
    latest_smoke: Probe
    automation: Probe


class Preflight(Data):
    paths: Probe
    code_signature: Probe
    browser: Probe
    ocr: Probe
    tmux: Probe
    providers: Probe
    permissions: Probe
    desktop_session: Probe
    dashboard: DashboardProbes
    chrome: ChromeProbes
    finder: FinderProbes

    def flat(self) -> dict[str, Probe]:
        return dict(_flatten(self, ""))


class Alert(Data):
    code: str
    band: Band
    message: str
    fix: str


class Diagnosis(Data):
    ok: bool
    install: Install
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


def _flatten(group: Data, prefix: str) -> Iterator[tuple[str, Probe]]:
    for field, key in zip(group.__struct_fields__, group.__struct_encode_fields__, strict=True):
        if isinstance(value := getattr(group, field), Probe):
            yield f"{prefix}{key}", value
        else:
            yield from _flatten(value, f"{prefix}{key}.")
