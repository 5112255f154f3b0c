"""What the `skfiy` fixture gives: the module's names, with the runs tied to one test."""

import os
import shutil
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from tempfile import mkdtemp
from typing import Any, Unpack

import msgspec

from skfiy.evidence.record import load_record
from skfiy.fronts import api
from skfiy.fronts.api import BeginOptions, File, Strings
from skfiy.host.connection import CallResult
from skfiy.host.home import Home, private_opener
from skfiy.model.errors import SkfiyError


class Skfiy:
    def __init__(self, folders: list[str]) -> None:
        self.endings = ExitStack()
        self._folders = folders
        self._with_goals: list[api.Run] = []

    def __repr__(self) -> str:
        return "<the skfiy fixture>"

    def __getattr__(self, name: str) -> Any:
        """Inside a test, the fixture hides the module of the same name."""
        return getattr(api, name)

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
        self._with_goals += [run] if goals else []
        return self.endings.enter_context(run)

    def Files(self, root: File) -> api.Files:
        return _Files(root, self._folders)

    def unproved(self) -> list[str]:
        """A test that names a goal has not passed until the goal has."""
        return [
            f"The goal {goal.id} has not passed: "
            + (goal.void or (f"{goal.verdict}, {goal.summary}" if goal.verdict else "no verdict"))
            for run in self._with_goals
            for goal in load_record(run.directory).goals
            if goal.verdict != "pass"
        ]


class _Files(api.Files):
    def __init__(self, root: File, folders: list[str]) -> None:
        super().__init__(root)
        self._folders = folders

    def _call(self, operation: str, options: Mapping[str, Any]) -> CallResult:
        result = super()._call(operation, options)
        if folder := msgspec.json.decode(result.json).get("runDir"):
            self._folders.append(folder)
        return result


REPORT = "report.html"
MAX_BYTES = 100_000_000
"""Of one test's runs, which cross in a single message."""

Files = dict[str, bytes]


def attach(report: Any, folders: list[str], is_remote: bool) -> None:
    report.skfiy_runs, report.skfiy_is_remote = list(folders), is_remote
    # Only now have the runs ended, and got their reports.
    if is_remote and report.when == "teardown":
        report.skfiy_files = _pack([Path(folder) for folder in folders])


def receive(report: Any) -> None:
    """Takes the attributes off again, as other plugins write a report as JSON."""
    folders = [Path(folder) for folder in vars(report).pop("skfiy_runs")]
    if vars(report).pop("skfiy_is_remote"):
        home = Home.of(os.environ)
        for folder, files in vars(report).pop("skfiy_files", {}).items():
            if trouble := _unpack(home, Path(folder).name, files):
                message = f"The run {folder} stays on its worker: {trouble}"
                report.node.config.get_terminal_writer().line(f"\n{message}", yellow=True)
        folders = [home.runs / folder.name for folder in folders]
    if report.failed:
        text = "\n".join(f"Report: {folder / REPORT}" for folder in folders)
        if hasattr(report.longrepr, "addsection"):
            report.longrepr.addsection("skfiy", text)
        else:
            report.longrepr = f"{report.longrepr}\n{text}"


def _pack(folders: list[Path]) -> dict[str, Files | str]:
    """Each run's files, or why they are not sent."""
    packed: dict[str, Files | str] = {}
    room = MAX_BYTES
    for folder in folders:
        try:
            paths = [path for path in folder.rglob("*") if path.is_file() and not path.is_symlink()]
            if (size := sum(path.stat().st_size for path in paths)) > room:
                packed[str(folder)] = f"its test's runs have over {MAX_BYTES // 10**6} MB."
                continue
            room -= size
            packed[str(folder)] = {str(p.relative_to(folder)): p.read_bytes() for p in paths}
        except OSError as error:
            packed[str(folder)] = str(error)
    return packed


def _unpack(home: Home, id: str, files: Files | str) -> str | None:
    """Says what went wrong, if anything. A run appears whole or not at all."""
    if isinstance(files, str):
        return files
    names = [PurePosixPath(name) for name in (id, *files)]
    if any(name.is_absolute() or ".." in name.parts or not name.parts for name in names):
        return "a name in it leads out of its folder."
    # A worker on this machine may share the state folder.
    if (home.runs / id).exists():
        return None
    draft = None
    try:
        draft = Path(mkdtemp(dir=home.prepare().root))
        for name, content in files.items():
            for folder in reversed(Path(name).parents):
                (draft / folder).mkdir(0o700, exist_ok=True)
            with open(draft / name, "xb", opener=private_opener) as file:
                file.write(content)
        draft.rename(home.runs / id)
    except (OSError, SkfiyError) as error:
        if draft:
            shutil.rmtree(draft, ignore_errors=True)
        return str(error)
    return None
