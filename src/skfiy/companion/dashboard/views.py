"""The pages. Each is a shell without data, and panels that the browser fetches with the token."""

import asyncio
import time
from base64 import b64encode
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, get_args

from skfiy.companion.agent.providers import provider_readiness
from skfiy.companion.dashboard.archive import page_of
from skfiy.core.policy_changes import show_hosts
from skfiy.evidence.files import file_in_run
from skfiy.evidence.reports.html import Gallery, run_environment, template_environment
from skfiy.evidence.snapshots import read_snapshot
from skfiy.evidence.store import load_record_or_damaged, run_folder_by_id, run_folders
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
from skfiy.surfaces.chrome.bridge import chrome_status
from skfiy.surfaces.terminal.commands import Supervise
from skfiy.surfaces.terminal.supervision import supervise

Query = Mapping[str, str]
Facts = dict[str, Any]


class Page(NamedTuple):
    title: str
    panels: dict[str, int]
    """With the seconds between two looks. Those with 0 follow the event stream."""


PAGES = {
    "/": Page("Now", {"turn": 0, "alerts": 30, "latest": 0}),
    "/runs": Page("Runs", {"runs": 0}),
    "/findings": Page("Findings", {"findings": 0}),
    "/health": Page("Health", {"health": 30}),
    "/chrome": Page("Chrome", {"extension": 3, "hosts": 3}),
    "/smokes": Page("Smokes", {"smokes": 5}),
    "/supervision": Page("Supervision", {"supervision": 3}),
}
REPLAY = Page("Replay", {"replay": 0})
TEMPLATES = Path(__file__).with_name("pages")
RUNS_A_PAGE, LATEST_RUNS = 25, 5
DIAGNOSIS_SECONDS = 10
"""A diagnosis starts a process and looks at the screen, so one serves for this long."""


class Views:
    def __init__(self, home: Home, caller: Caller) -> None:
        self._home, self._caller = home, caller
        self._templates = template_environment(TEMPLATES)
        self._templates.globals |= {"clock": _clock, "picture": self._picture}
        self._diagnosis: tuple[float, asyncio.Task[Diagnosis]] | None = None
        self._panels: dict[str, Callable[[Query], Awaitable[Facts]]] = {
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
        page = PAGES.get(path, REPLAY)
        return self._render("shell", name=DASHBOARD_TITLE, pages=PAGES, page=page)

    async def panel(self, name: str, query: Query) -> str:
        if name not in (*self._panels, "replay"):
            raise BadInput("usage", f"There is no panel {name!r}.", suggest(name, self._panels))
        try:
            if name == "replay":
                return await asyncio.to_thread(self._replay, query)
            return self._render(name, **await self._panels[name](query))
        except SkfiyError as error:
            return self._render("trouble", error=error)

    def _render(self, template: str, /, **facts: object) -> str:
        return self._templates.get_template(f"{template}.html.jinja").render(facts)

    async def _snapshot(self, _query: Query) -> Facts:
        snapshot, state = read_snapshot(self._home)
        return {"now": snapshot, "state": state}

    async def _health(self, _query: Query) -> Facts:
        if not self._diagnosis or time.monotonic() - self._diagnosis[0] > DIAGNOSIS_SECONDS:
            work = diagnose(Doctor(), self._home, self._caller, provider_readiness(self._caller))
            self._diagnosis = time.monotonic(), asyncio.create_task(work)
        return {"diagnosis": await asyncio.shield(self._diagnosis[1]), "bands": get_args(AlertBand)}

    async def _latest(self, _query: Query) -> Facts:
        return await self._runs({}, LATEST_RUNS)

    async def _runs(self, query: Query, size: int = RUNS_A_PAGE) -> Facts:
        open_ids, number = read_snapshot(self._home)[0].open_runs, _number(query, "page")
        return {"page": await asyncio.to_thread(page_of, self._home.runs, number, size, open_ids)}

    async def _extension(self, _query: Query) -> Facts:
        return {"chrome": chrome_status(self._home, self._caller)}

    async def _hosts(self, _query: Query) -> Facts:
        return {"policy": show_hosts(self._home, self._caller)}

    async def _smokes(self, _query: Query) -> Facts:
        here = self._caller.directory
        try:
            release, trouble = load_json(here / RELEASE_FILE, ReleaseEvidence), ""
        except SkfiyError as error:
            release, trouble = None, str(error)
        return {
            "smokes": latest_smokes(here),
            "release": release,
            "trouble": trouble,
            "directory": here,
            "commit": build_commit(),
        }

    async def _supervision(self, query: Query) -> Facts:
        session = printable(query.get("session", "").strip())[:200]
        command = Supervise(session=session) if session else Supervise()
        return {"seen": await supervise(command, self._caller)}

    def _replay(self, query: Query) -> str:
        folder = run_folder_by_id(run_folders(self._home.runs), query.get("run", ""))
        record = load_record_or_damaged(folder)
        numbers, wanted = [step.step for step in record.steps], _number(query, "step")
        place = numbers.index(wanted) if wanted in numbers else 0
        step = record.steps[place] if record.steps else None
        templates = run_environment(record, Gallery(record, folder, step), TEMPLATES)
        return templates.get_template("replay.html.jinja").render(step=step, place=place)

    def _picture(self, path: str) -> str:
        """A screenshot of some run as a data URL, since an image's request carries no token."""
        file = file_in_run(self._home.runs, path)
        return f"data:image/jpeg;base64,{b64encode(file.read_bytes()).decode()}" if file else ""


def _number(query: Query, name: str) -> int:
    given = query.get(name, "")
    return int(given) if given.isdecimal() and len(given) < 10 else 1


def _clock(at: float | None) -> str:
    if not at:
        return ""
    is_today = time.localtime(at)[:3] == time.localtime()[:3]
    return time.strftime("%H:%M:%S" if is_today else "%Y-%m-%d %H:%M", time.localtime(at))
