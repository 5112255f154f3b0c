"""The alpha programme's records. They are read back from issues, so names are validated."""

from hashlib import sha256
from typing import Annotated, Literal, get_args

import msgspec
from msgspec import Meta, field

from skfiy.health.smoke_artifacts import SmokeName, SmokeResult
from skfiy.model.data import SCHEMA_VERSION, Data
from skfiy.model.desktop import Blocker

# These values go into paths and commands, so none may begin with a dash or a dot.
Name = Annotated[str, Meta(pattern=r"^[a-z0-9][a-z0-9-]{0,38}\Z")]
FileName = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,99}\Z")]
Repo = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,38}/[A-Za-z0-9_.-]{1,100}\Z")]
Commit = Annotated[str, Meta(pattern=r"^[0-9a-f]{40}\Z")]
Digest = Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")]
Count = Annotated[int, Meta(ge=0, le=1_000_000)]

SMOKES: tuple[SmokeName, ...] = get_args(SmokeName)
REQUIRED_SMOKES: tuple[SmokeName, ...] = ("desktop-session", "ui")
SYNTHETIC_PREFIXES = ("local-", "prepare-", "preflight-", "synthetic-")
PERMISSION_CODES = ("accessibility_denied", "screen_recording_denied", "automation_denied")


class Versioned(Data, kw_only=True):
    schema_version: int = SCHEMA_VERSION


class Gate(Versioned, kw_only=True, forbid_unknown_fields=True):
    """The release criteria: how many testers must pass, and each workflow's smoke test."""

    testers: Annotated[int, Meta(ge=1, le=50)]
    workflows: Annotated[dict[Name, SmokeName], Meta(min_length=1, max_length=20)]


class SmokeCounts(Data):
    runs: Count = 0
    steps: Count = 0
    interventions: Count = 0
    unsafe_actions_blocked: Count = 0


class SmokeSummary(Data, kw_only=True):
    """The publishable part of a smoke test's artifact, with the artifact's checksum."""

    name: SmokeName
    result: SmokeResult
    commit: Commit
    sha256: Digest | None = None
    """The artifact's checksum, or None if the smoke test wrote no artifact."""
    stand_in: str = ""
    blocker: Blocker | None = None
    failure: str = ""
    lacked: list[str] = field(default_factory=list)
    """The codes of the permissions that the desktop lacked."""
    shown: list[str] = field(default_factory=list)
    """The keys of the artifact's evidence whose value is true."""
    tally: SmokeCounts = field(default_factory=SmokeCounts)


class Alpha(Data, kw_only=True):
    """Identifies one alpha build."""

    tag: FileName
    commit: Commit
    platform: FileName
    archive_sha256: Digest

    @property
    def is_for_mac(self) -> bool:
        return self.platform.startswith("darwin")


class Manifest(Versioned, kw_only=True):
    alpha: Alpha
    version: FileName
    archive: FileName
    contents_sha256: Digest
    smokes: list[SmokeSummary]
    missing_smokes: list[SmokeName]


class Scorecard(Data):
    runs: int
    success_rate: float
    interventions: int
    average_steps: float
    unsafe_actions_blocked: int
    permission_failures: int

    @classmethod
    def of(cls, smokes: list[SmokeSummary]) -> "Scorecard":
        runs = sum(each.tally.runs for each in smokes)
        return cls(
            runs,
            round(sum(each.result == "passed" for each in smokes) / (len(smokes) or 1), 2),
            sum(each.tally.interventions for each in smokes),
            round(sum(each.tally.steps for each in smokes) / (runs or 1), 1),
            sum(each.tally.unsafe_actions_blocked for each in smokes),
            sum(each.blocker.code in PERMISSION_CODES for each in smokes if each.blocker),
        )


class Report(Versioned, kw_only=True):
    tester_id: Name
    alpha: Alpha
    signed_as: FileName | None
    """The identifier in the app's signature. Only macOS has an app."""
    finished_at: float
    workflows: Annotated[list[Name], Meta(max_length=20)]
    smokes: Annotated[list[SmokeSummary], Meta(max_length=len(SMOKES))]
    scorecard: Scorecard

    @property
    def result(self) -> SmokeResult:
        results = {each.result for each in self.smokes}
        if not results or "failed" in results:
            return "failed"
        return "blocked" if "blocked" in results else "passed"

    @property
    def digest(self) -> str:
        return sha256(msgspec.json.encode(self)).hexdigest()

    def smoke(self, name: str) -> SmokeSummary | None:
        return next((each for each in self.smokes if each.name == name), None)


class FiledReport(Data, kw_only=True):
    """A GitHub issue that contains a tester's report."""

    issue: int
    author: str
    """The author's login, or empty for a bot or a deleted account."""
    is_open: bool
    report: Report | None
    unreadable: str = ""
    labelled: bool = False
    reviewed: list[Digest] = field(default_factory=list)
    """The digests of the reports that a maintainer accepted in this issue."""
    problems: list[str] = field(default_factory=list)
    """Why the report does not count. `evaluate_cohort` recomputes this each time."""


class Coverage(Data):
    smoke: SmokeName
    reported_by: list[Name]
    passed_by: list[Name]


class Cohort(Versioned, kw_only=True):
    """All filed reports for one alpha, and whether they meet the release criteria."""

    alpha: Alpha
    gate: Gate
    result: SmokeResult | Literal["incomplete"]
    testers: list[Name]
    passed_testers: list[Name]
    coverage: dict[Name, Coverage]
    scorecard: Scorecard
    filings: list[FiledReport]


class Plan(Versioned, kw_only=True):
    """Which tester covers which workflows. It is embedded in the tracking issue and the packet."""

    repo: Repo
    alpha: Alpha
    gate: Gate
    assignments: dict[Name, list[Name]]
    passed_testers: list[Name]
    passed_workflows: list[Name]
    retired_ids: list[Name]
    """Tester ids from earlier plans. They are not reused, as someone may still have one."""

    @property
    def open_assignments(self) -> dict[str, list[str]]:
        return {id: work for id, work in self.assignments.items() if id not in self.passed_testers}


class PreparedAlpha(Versioned, kw_only=True):
    repo: Repo
    manifest: Manifest
    gate: Gate
    tester_id: Name
    workflows: list[Name]
    next_commands: list[str]
