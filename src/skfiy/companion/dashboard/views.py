"""Renders the dashboard. A page is a shell without data, which fetches its panels."""

import asyncio
import math
import time
from base64 import b64encode
from collections.abc import Awaitable, Callable, Collection, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, get_args

from skfiy.companion.agent.providers import provider_readiness
from skfiy.core.policy_changes import show_hosts
from skfiy.evidence.commands import RunSummary
from skfiy.evidence.journal import file_in_run
from skfiy.evidence.reports.html import Gallery, run_environment, template_environment
from skfiy.evidence.snapshots import read_snapshot
from skfiy.evidence.store import (
    last_active_time,
    load_record_or_damaged,
    run_folder_by_id,
    run_folders,
    summarize_run,
)
from skfiy.health.commands import AlertBand, Diagnosis, Doctor
from skfiy.health.doctor import diagnose
from skfiy.health.smoke_artifacts import RELEASE_FILE, ReleaseEvidence, latest_smokes
from skfiy.host.build import build_commit
from skfiy.host.home import Home
from skfiy.host.storage import load_json
from skfiy.model.caller import Caller
from skfiy.model.dashboard import DASHBOARD_TITLE
from skfiy.model.elements import printable
from skfiy.model.errors import BadInput, SkfiyError, suggest
from skfiy.model.records import FindingRecord
from skfiy.surfaces.chrome.bridge import chrome_status
from skfiy.surfaces.terminal.commands import Supervise
from skfiy.surfaces.terminal.supervision import supervise

Query = Mapping[str, str]
Context = dict[str, Any]

TEMPLATES = Path(__file__).with_name("templates")
RUNS_PER_PAGE = 25
LATEST_RUNS = 5
MAX_FINDINGS_PER_RUN = 20
DIAGNOSIS_SECONDS = 10
"""How long a diagnosis is reused, because each one starts a process and reads the screen."""


class DashboardPage(NamedTuple):
    title: str
    panels: dict[str, int]
    """The seconds between refreshes of each panel. With 0, it refreshes on each event."""


PAGES = {
    "/": DashboardPage("Now", {"turn": 0, "alerts": 30, "latest": 0}),
    "/runs": DashboardPage("Runs", {"runs": 0}),
    "/findings": DashboardPage("Findings", {"findings": 0}),
    "/health": DashboardPage("Health", {"health": 30}),
    "/chrome": DashboardPage("Chrome", {"extension": 3, "hosts": 3}),
    "/smokes": DashboardPage("Smokes", {"smokes": 5}),
    "/supervision": DashboardPage("Supervision", {"supervision": 3}),
}
REPLAY_PAGE = DashboardPage("Replay", {"replay": 0})


class RunRow(NamedTuple):
    """One run in the dashboard's list of runs."""

    run: RunSummary
    failed_goals: int
    findings: list[FindingRecord]


class RunListPage(NamedTuple):
    """One page of the list of runs."""

    rows: list[RunRow]
    number: int
    page_count: int
    run_count: int


class PageRenderer:
    """Renders the shell of a page, and each panel from the template of the same name."""

    def __init__(self, home: Home, caller: Caller) -> None:
        self._home, self._caller = home, caller
        self._templates = template_environment(TEMPLATES)
        self._templates.globals |= {"format_time": _format_time, "data_url": self._data_url}
        self._diagnosis: tuple[float, asyncio.Task[Diagnosis]] | None = None
        self._panels: dict[str, Callable[[Query], Awaitable[Context]]] = {
            "waiting": self._snapshot,
            "turn": self._snapshot,
            "alerts": self._health,
            "health": self._health,
            "latest": self._latest,
            "runs": self._runs,
            "findings": self._runs,
            "extension": self._extension,
            "hosts": self._hosts,
            "smokes": self._smokes,
            "supervision": self._supervision,
        }

    def shell(self, path: str) -> str:
        page = PAGES.get(path, REPLAY_PAGE)
        return self._render("shell", name=DASHBOARD_TITLE, pages=PAGES, page=page)

    async def panel(self, name: str, query: Query) -> str:
        if name not in (*self._panels, "replay"):
            raise BadInput("usage", f"There is no panel {name!r}.", suggest(name, self._panels))
        try:
            if name == "replay":
                return await asyncio.to_thread(self._replay, query)
            return self._render(name, **await self._panels[name](query))
        except SkfiyError as error:
            return self._render("error", error=error)

    def _render(self, template: str, /, **context: object) -> str:
        return self._templates.get_template(f"{template}.html.jinja").render(context)

    async def _snapshot(self, _query: Query) -> Context:
        snapshot, state = read_snapshot(self._home)
        return {"snapshot": snapshot, "state": state}

    async def _health(self, _query: Query) -> Context:
        if not self._diagnosis or time.monotonic() - self._diagnosis[0] > DIAGNOSIS_SECONDS:
            work = diagnose(Doctor(), self._home, self._caller, provider_readiness(self._caller))
            self._diagnosis = time.monotonic(), asyncio.create_task(work)
        return {"diagnosis": await asyncio.shield(self._diagnosis[1]), "bands": get_args(AlertBand)}

    async def _latest(self, _query: Query) -> Context:
        return await self._runs({}, LATEST_RUNS)

    async def _runs(self, query: Query, size: int = RUNS_PER_PAGE) -> Context:
        snapshot, _ = read_snapshot(self._home)
        number, open_ids = _number(query, "page"), snapshot.open_runs
        page = await asyncio.to_thread(_run_list_page, self._home.runs, number, size, open_ids)
        return {"page": page}

    async def _extension(self, _query: Query) -> Context:
        return {"chrome": chrome_status(self._home, self._caller)}

    async def _hosts(self, _query: Query) -> Context:
        return {"policy": show_hosts(self._home, self._caller)}

    async def _smokes(self, _query: Query) -> Context:
        directory = self._caller.directory
        try:
            release, release_error = load_json(directory / RELEASE_FILE, ReleaseEvidence), ""
        except SkfiyError as error:
            release, release_error = None, str(error)
        return {
            "smokes": latest_smokes(directory),
            "release": release,
            "release_error": release_error,
            "directory": directory,
            "commit": build_commit(),
        }

    async def _supervision(self, query: Query) -> Context:
        session = printable(query.get("session", "").strip())[:200]
        command = Supervise(session=session) if session else Supervise()
        return {"report": await supervise(command, self._caller)}

    def _replay(self, query: Query) -> str:
        folder = run_folder_by_id(run_folders(self._home.runs), query.get("run", ""))
        record = load_record_or_damaged(folder)
        numbers, wanted = [step.step for step in record.steps], _number(query, "step")
        index = numbers.index(wanted) if wanted in numbers else 0
        step = record.steps[index] if record.steps else None
        templates = run_environment(record, Gallery(record, folder, step), TEMPLATES)
        return templates.get_template("replay.html.jinja").render(step=step, index=index)

    def _data_url(self, path: str) -> str:
        """Embeds a run's screenshot, because the browser would request it without the token."""
        file = file_in_run(self._home.runs, path)
        return f"data:image/jpeg;base64,{b64encode(file.read_bytes()).decode()}" if file else ""


def _run_list_page(
    runs_dir: Path, number: int, size: int, open_ids: Collection[str]
) -> RunListPage:
    """Reads one page of the stored runs. A number out of range gives the first or last page."""
    folders = list(run_folders(runs_dir).values())
    page_count = max(math.ceil(len(folders) / size), 1)
    number = min(max(number, 1), page_count)
    shown = folders[(number - 1) * size : number * size]
    rows = [_run_row(folder, last_active_time(folder), folder.name in open_ids) for folder in shown]
    return RunListPage(rows, number, page_count, len(folders))


@lru_cache(maxsize=1000)
def _run_row(folder: Path, _changed_at: float, is_open: bool) -> RunRow:
    """Reads a run's journal. The time of its last change is an argument only for the cache."""
    record = load_record_or_damaged(folder)
    failed = [goal for goal in record.goals if goal.verdict == "fail"]
    summary = summarize_run(folder, record, [folder.name] if is_open else [])
    return RunRow(summary, len(failed), record.findings[:MAX_FINDINGS_PER_RUN])


def _number(query: Query, name: str) -> int:
    """Returns a query parameter as a number, or 1 if it is not one."""
    value = query.get(name, "")
    return int(value) if value.isdecimal() and len(value) < 10 else 1


def _format_time(at: float | None) -> str:
    """Formats a timestamp, with its date unless that is today."""
    if not at:
        return ""
    is_today = time.localtime(at)[:3] == time.localtime()[:3]
    return time.strftime("%H:%M:%S" if is_today else "%Y-%m-%d %H:%M", time.localtime(at))
