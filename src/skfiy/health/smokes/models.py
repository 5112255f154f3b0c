"""The evidence of a smoke and of a release. Both are stored, so no field is ever renamed."""

from os.path import dirname
from typing import Annotated, Any, Literal

from skfiy.model.commands import Command, ShortText, about
from skfiy.model.data import SCHEMA_VERSION, Data
from skfiy.model.desktop import Blocker

SMOKE_FOLDER = ".skfiy-smoke"
RELEASE_FILE = "docs/release-evidence/latest-alpha.json"
SmokeName = Literal[
    "desktop-session",
    "ui",
    "ghostty",
    "chrome",
    "finder",
    "cli",
    "dashboard",
    "codex-plugin",
    "money-run",
]
SmokeResult = Literal["passed", "blocked", "failed"]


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


class SmokeEvent(Data):
    at: float
    text: str


class Smoke(Data, kw_only=True):
    schema_version: int = SCHEMA_VERSION
    name: str
    result: SmokeResult
    commit: str
    version: str = ""
    platform: str = ""
    finished_at: float
    product_path: str = ""
    """The `skfiy` that was run."""
    blocker: Blocker | None = None
    failure: str = ""
    stand_in: str = ""
    """The program that took the place of the one that the smoke is named for."""
    permissions: list[Blocker] = []
    """What the desktop lacked at the time."""
    events: list[SmokeEvent] = []
    evidence: dict[str, Any] = {}
    """What is particular to this smoke."""


class SmokeSummary(Data, kw_only=True):
    name: str
    path: str
    result: SmokeResult | Literal["invalid"]
    commit: str = ""
    age_seconds: int = 0
    stale: bool = False
    """It is of another commit than the running build, or too old."""
    blocker: Blocker | None = None
    detail: str = ""
    stand_in: str = ""

    def __str__(self) -> str:
        facts = (self.result, self.stand_in and f"on {self.stand_in}", "but stale" * self.stale)
        detail = f" ({self.detail})" if self.detail else ""
        return f"{' '.join(filter(None, facts))}{detail}: {self.path}"


class Smoked(Data):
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


class Release(Data, kw_only=True):
    schema_version: int = SCHEMA_VERSION
    tag: str
    commit: str
    url: str = ""
    published_at: float = 0
    checksums: dict[str, str] = {}
    """The SHA-256 of each published file."""
