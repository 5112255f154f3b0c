"""The `skfiy` fixture's object, and the link from a test's report to its runs.

A test's runs travel as attributes of pytest's own reports, which xdist sends to the controller.
That is also how the files of a run come back from a worker on another machine.
"""

import os
import shutil
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from tempfile import mkdtemp
from typing import Any, Unpack

import msgspec

import skfiy
from skfiy.evidence.record import load_record
from skfiy.fronts import api
from skfiy.fronts.api import BeginOptions, File, Strings
from skfiy.host.connection import CallResult
from skfiy.host.home import Home, private_opener
from skfiy.model.errors import SkfiyError

REPORT_FILE = "report.html"
MAX_TRANSFER_BYTES = 100_000_000
"""The size limit for one test's runs, which a worker sends in a single message."""

RunFiles = dict[str, bytes]


class SkfiyFixture:
    """Offers the names of the `skfiy` module, and ties each run to the current test."""

    def __init__(self, folders: list[str]) -> None:
        self.exit_stack = ExitStack()
        self._folders = folders
        self._runs_with_goals: list[api.Run] = []

    def __repr__(self) -> str:
        return "<the skfiy fixture>"

    def __getattr__(self, name: str) -> Any:
        """Forwards to the `skfiy` module, which the fixture's name hides inside a test."""
        return getattr(skfiy, name)

    def begin(
        self,
        target: File | None = None,
        *,
        goals: Mapping[str, str] | None = None,
        done_when: Mapping[str, Strings] | None = None,
        **options: Unpack[BeginOptions],
    ) -> api.Run:
        __tracebackhide__ = True
        run = api.begin(target, goals=goals, done_when=done_when, **options)
        self._folders.append(str(run.directory))
        if goals:
            self._runs_with_goals.append(run)
        return self.exit_stack.enter_context(run)

    def Files(self, root: File) -> api.Files:
        return _TrackedFiles(root, self._folders)

    def unpassed_goals(self) -> list[str]:
        """Returns a message for each goal that has not passed. Any such goal fails the test."""
        failures = []
        for run in self._runs_with_goals:
            for goal in load_record(run.directory).goals:
                if goal.verdict != "pass":
                    verdict = f"{goal.verdict}, {goal.summary}" if goal.verdict else "no verdict"
                    failures.append(f"The goal {goal.id} has not passed: {goal.void or verdict}")
        return failures


class _TrackedFiles(api.Files):
    """Records the folder of the run that each change makes."""

    def __init__(self, root: File, folders: list[str]) -> None:
        super().__init__(root)
        self._folders = folders

    def _call(self, operation: str, options: Mapping[str, Any]) -> CallResult:
        result = super()._call(operation, options)
        if folder := msgspec.json.decode(result.json).get("runDir"):
            self._folders.append(folder)
        return result


def attach_runs(report: Any, folders: list[str], is_remote: bool) -> None:
    """Adds a test's run folders to its report, and on a remote worker their files too."""
    report.skfiy_runs, report.skfiy_is_remote = list(folders), is_remote
    # The runs end, and get their reports, only at teardown.
    if is_remote and report.when == "teardown":
        report.skfiy_files = _pack_runs([Path(folder) for folder in folders])


def receive_runs(report: Any) -> None:
    """Saves a remote worker's runs, and adds the paths of their reports to a failure.

    It removes the attributes that `attach_runs` set, since other plugins write reports as JSON.
    """
    folders = [Path(folder) for folder in vars(report).pop("skfiy_runs")]
    if vars(report).pop("skfiy_is_remote"):
        home = Home.of(os.environ)
        for folder, files in vars(report).pop("skfiy_files", {}).items():
            if problem := _unpack_run(home, Path(folder).name, files):
                message = f"The run {folder} stays on its worker: {problem}"
                report.node.config.get_terminal_writer().line(f"\n{message}", yellow=True)
        folders = [home.runs / folder.name for folder in folders]
    if report.failed:
        text = "\n".join(f"Report: {folder / REPORT_FILE}" for folder in folders)
        if hasattr(report.longrepr, "addsection"):
            report.longrepr.addsection("skfiy", text)
        else:
            report.longrepr = f"{report.longrepr}\n{text}"


def _pack_runs(folders: list[Path]) -> dict[str, RunFiles | str]:
    """Returns each run's files, or the reason why they cannot be sent."""
    packed: dict[str, RunFiles | str] = {}
    bytes_left = MAX_TRANSFER_BYTES
    for folder in folders:
        try:
            paths = [path for path in folder.rglob("*") if path.is_file() and not path.is_symlink()]
            if (size := sum(path.stat().st_size for path in paths)) > bytes_left:
                packed[str(folder)] = f"its test's runs have over {MAX_TRANSFER_BYTES // 10**6} MB."
                continue
            bytes_left -= size
            packed[str(folder)] = {str(p.relative_to(folder)): p.read_bytes() for p in paths}
        except OSError as error:
            packed[str(folder)] = str(error)
    return packed


def _unpack_run(home: Home, id: str, files: RunFiles | str) -> str | None:
    """Saves a run's files, all or none. Returns the reason if that fails."""
    if isinstance(files, str):
        return files
    names = [PurePosixPath(name) for name in (id, *files)]
    if any(name.is_absolute() or ".." in name.parts or not name.parts for name in names):
        return "a name in it leads out of its folder."
    # A worker on this machine may share the state folder.
    if (home.runs / id).exists():
        return None
    staging = None
    try:
        staging = Path(mkdtemp(dir=home.prepare().root))
        for name, content in files.items():
            for folder in reversed(Path(name).parents):
                (staging / folder).mkdir(0o700, exist_ok=True)
            with open(staging / name, "xb", opener=private_opener) as file:
                file.write(content)
        staging.rename(home.runs / id)
    except (OSError, SkfiyError) as error:
        if staging:
            shutil.rmtree(staging, ignore_errors=True)
        return str(error)
    return None
