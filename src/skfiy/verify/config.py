"""The TOML files that users write: the run config, the feature map and `hosts.toml`."""

import os
import re
import tomllib
from dataclasses import dataclass
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Annotated, Literal, TypeVar, get_args

import msgspec
from msgspec import Meta, Struct, field

from skfiy.host.environment import looks_sensitive
from skfiy.model.errors import BadInput, suggest
from skfiy.verify.facts import HelperRole, PhaseName
from skfiy.verify.models import MAX_ATTEMPT_SECONDS, Label, Stage

CYCLES = 3
PHASES: tuple[PhaseName, ...] = get_args(PhaseName)
STAGES: tuple[Stage, ...] = get_args(Stage)
STAGE_OVERHEAD: dict[Stage, float] = {"qualify": 30, "preflight": 15, "launch": 5, "drive": 10}
"""The seconds that each stage is allowed for starting the subject and using its menus."""
RESERVED_VARIABLES = ("HOME", "TMPDIR", "CFFIXED_USER_HOME", "XDG_", "SKFIY_")
MAX_TOML_BYTES = 256 * 1024
MAX_PROFILE_FILES = 10_000

T = TypeVar("T")
PhaseSeconds = Annotated[float, Meta(ge=0.1, le=MAX_ATTEMPT_SECONDS)]
Sha256 = Annotated[str, Meta(pattern=r"^[0-9a-fA-F]{64}\Z")]


class TomlTable(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """The base class for a table of a TOML file.

    Defaults are omitted when it is encoded, so that adding a key changes no stored fingerprint.
    """


class BundleConfig(TomlTable, kw_only=True):
    """How to build the macOS `.app` around the executable, in `launchservices` mode."""

    id: Annotated[str, Meta(pattern=r"^[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)+\Z")] | None = None
    ui_element: bool = False
    resources: list[str] = []
    sign: bool = False


class SubjectConfig(TomlTable, kw_only=True):
    executable: str
    sha256: Sha256
    source_commit: Label
    args: list[str] = []
    env: dict[Annotated[str, Meta(pattern=r"^[A-Za-z_]\w*\Z")], str] = {}
    mode: Literal["direct", "launchservices"] = "direct"
    profile: str | None = None
    """A folder of test data, which is copied into the subject's new HOME."""
    bundle: BundleConfig = field(default_factory=BundleConfig)


class MenuItemConfig(TomlTable, kw_only=True):
    item: Annotated[str, Meta(min_length=1)]
    via: Literal["menu", "status-menu"] = "menu"


class PhaseDurations(TomlTable, kw_only=True):
    baseline: PhaseSeconds = 60
    open: Annotated[float, Meta(ge=1, le=MAX_ATTEMPT_SECONDS)] = 60
    """The budget applies to this phase, which must be long enough to show that frames advance."""
    close: PhaseSeconds = 60
    post_close: PhaseSeconds = 60
    interval: Annotated[float, Meta(ge=0.1, le=10)] = 1
    """The seconds between two samples."""

    def seconds(self, phase: PhaseName) -> float:
        return float(getattr(self, phase.replace("-", "_")))


class BudgetConfig(TomlTable, kw_only=True):
    cpu_percent: Annotated[float, Meta(gt=0, le=100_000)]
    roles: list[HelperRole] = field(default_factory=lambda: ["web-content"])
    """The helper processes that must be measured for the CPU figure to count."""
    regions: list[Label] = []
    """The `data-skfiy-region` elements that must keep moving."""
    static: bool = False
    """Nothing on the page is meant to move, so it needs no region."""


class RunConfig(TomlTable, kw_only=True):
    """The contents of a run config, which docs/verify.md describes."""

    version: Literal[1]
    lane: Label
    unit: Label
    scenario: Label
    host: Label
    subject: SubjectConfig
    open: MenuItemConfig
    close: MenuItemConfig
    budget: BudgetConfig
    phases: PhaseDurations = field(default_factory=PhaseDurations)
    inputs: dict[str, Sha256] = {}
    routes: list[Label] = []
    qualify: bool = True
    stop_margin: Annotated[float, Meta(ge=25, le=300)] = 30
    approval: str = ""
    """A note with no effect. Only a receipt approves an attempt."""


class FeatureMapConfig(TomlTable, kw_only=True):
    version: Literal[1]
    configs: list[str]
    routes: dict[Label, str]
    """The name of each user flow, with a description of it."""


class HostConfig(TomlTable, kw_only=True):
    ci: bool = False
    releaser: Label | None = None
    """The lane that may release an attempt on this host. The default is the lane that booked."""


class HostsFile(TomlTable, kw_only=True):
    """The contents of `hosts.toml`: which lane coordinates, and who may release on each host."""

    version: Literal[1]
    coordinator: Label = "coordinator"
    hosts: dict[str, HostConfig] = field(default_factory=dict)

    @classmethod
    def beside(cls, ledger_path: Path) -> "HostsFile":
        """Reads the file in the ledger's folder. Returns the defaults if there is none."""
        path = ledger_path.with_name("hosts.toml")
        return read_toml(path, cls) if os.path.lexists(path) else cls(version=1)


@dataclass(frozen=True)
class RunConfigFile:
    """A run config with its path, from which the files that it names are found."""

    path: Path
    config: RunConfig

    @classmethod
    def read(cls, path: Path) -> "RunConfigFile":
        file = cls(path, read_toml(path, RunConfig))
        if b"\\u0000" in msgspec.json.encode(file.config):
            raise BadInput("bad_config", f"{path} has a NUL character in a string.", "Remove it.")
        for name, value in file.config.subject.env.items():
            if name.startswith(RESERVED_VARIABLES) or looks_sensitive(name, value):
                fix = "skfiy sets the folders, and a config goes into the evidence. Remove it."
                raise BadInput("bad_config", f"{path}: subject.env may not set {name}.", fix)
        if (needed := file.seconds_needed) > MAX_ATTEMPT_SECONDS:
            message = f"{path} needs {needed} s, and a run has at most {MAX_ATTEMPT_SECONDS}."
            raise BadInput("bad_config", message, "Shorten its phases.")
        return file

    @property
    def executable(self) -> Path:
        return self.resolve(self.config.subject.executable)

    @property
    def arguments(self) -> list[str]:
        here = os.path.abspath(self.path.parent)
        return [word.replace("{here}", here) for word in self.config.subject.args]

    @property
    def app_names(self) -> tuple[str, ...]:
        """The names by which the policy's rules for apps can match the subject."""
        names = self.executable.name, str(self.executable), self.config.subject.bundle.id
        return tuple(filter(None, names))

    @property
    def stages(self) -> list[Stage]:
        return [stage for stage in STAGES if stage != "qualify" or self.config.qualify]

    @property
    def seconds_needed(self) -> int:
        return round(self.seconds_from("qualify") + self.config.stop_margin)

    def seconds_from(self, stage: Stage) -> float:
        """Returns the time that this stage and the later ones need."""
        remaining = [each for each in STAGES[STAGES.index(stage) :] if each in self.stages]
        measuring = CYCLES * sum(map(self.config.phases.seconds, PHASES))
        return measuring + sum(STAGE_OVERHEAD[each] for each in remaining)

    def resolve(self, name: str) -> Path:
        """Makes an absolute path of one that the config gives relative to its own folder."""
        return Path(os.path.abspath(self.path.parent / os.path.expanduser(name)))

    def check_files(self) -> None:
        """Raises if a file that the config names is missing, or differs from its pinned hash."""
        subject = self.config.subject
        check_hash(self.executable, subject.sha256)
        if not os.access(self.executable, os.X_OK):
            message = f"{self.executable} is not executable."
            raise BadInput("bad_config", message, "Give the app's program, or chmod +x it.")
        for name, pinned in self.config.inputs.items():
            check_hash(self.resolve(name), pinned)
        for resource in map(self.resolve, subject.bundle.resources):
            if not resource.exists():
                message = f"The resource {resource} is missing."
                raise BadInput("bad_config", message, "Correct subject.bundle.resources.")

    def profile_hashes(self) -> dict[str, str]:
        """Returns the SHA-256 of each file in the subject's profile, by its relative path."""
        if not self.config.subject.profile:
            return {}
        folder = self.resolve(self.config.subject.profile)
        if not folder.is_dir():
            message = f"The profile {folder} is not a folder."
            raise BadInput("bad_config", message, "Check the path.")
        hashes: dict[str, str] = {}
        for path in folder.rglob("*"):
            if path.is_symlink() or len(hashes) >= MAX_PROFILE_FILES:
                message = f"The profile has a link, or over {MAX_PROFILE_FILES:,} files: {path}."
                raise BadInput("bad_config", message, "A profile is a few files of made-up data.")
            if not path.is_dir():
                hashes[str(path.relative_to(folder))] = _hash_file(path)
        return dict(sorted(hashes.items()))

    def fingerprint(self) -> str:
        return fingerprint(self.config, self.profile_hashes())


def fingerprint(config: RunConfig, profile_hashes: dict[str, str]) -> str:
    """Hashes a config together with its profile. A receipt pins this hash."""
    return sha256(msgspec.json.encode([config, profile_hashes])).hexdigest()


def check_hash(path: Path, pinned: str) -> None:
    if (found := _hash_file(path)) != pinned.lower():
        message = f"{path} has the SHA-256 {found}, and the config pins {pinned}."
        raise BadInput("hash_mismatch", message, "Use the pinned build, or pin this one.")


def scenarios_by_route(map_path: Path) -> dict[str, list[str]]:
    """Reads a feature map, and returns the scenarios whose run configs cover each route."""
    feature_map = read_toml(map_path, FeatureMapConfig)
    scenarios: dict[str, list[str]] = {route: [] for route in feature_map.routes}
    for name in feature_map.configs:
        file = RunConfigFile.read(map_path.parent / name)
        for route in file.config.routes:
            if route not in scenarios:
                message = f"{file.path} covers the route {route}, which {map_path.name} lacks."
                raise BadInput("bad_config", message, suggest(route, scenarios))
            scenarios[route].append(file.config.scenario)
    return scenarios


def read_toml(path: Path, kind: type[T]) -> T:
    try:
        if not path.is_file() or path.stat().st_size > MAX_TOML_BYTES:
            message = f"{path} is not a file of at most {MAX_TOML_BYTES:,} bytes."
            raise BadInput("bad_config", message, "Check the path.")
        return msgspec.convert(tomllib.loads(path.read_text(encoding="utf-8-sig")), kind)
    except UnicodeDecodeError as error:
        raise BadInput("bad_config", f"{path} is not UTF-8.", "Save it as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        # msgspec's message quotes a regular expression, which would not help a user.
        cause = re.sub(r" matching regex .*'", " in its usual form", str(error).replace("`$.", "`"))
        fix = "docs/verify.md describes the file."
        raise BadInput("bad_config", f"{path}: {cause}.", fix) from error


def _hash_file(path: Path) -> str:
    if not path.is_file():
        raise BadInput("no_file", f"{path} is not a file.", "Paths start at the config's folder.")
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()
