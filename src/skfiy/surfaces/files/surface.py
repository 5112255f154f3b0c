"""A root as a surface. An action's whole plan is one input: it is gated and judged as one."""

import asyncio
import os
from collections.abc import Callable
from contextlib import closing, suppress
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from skfiy.core import surface
from skfiy.core.surface import (
    Aim,
    SharesDesktop,
    Surface,
    Triggers,
    View,
    ViewLine,
)
from skfiy.evidence.redaction import Secrets
from skfiy.host.home import Home
from skfiy.model.actions import FILE_ACTIONS
from skfiy.model.caller import Caller
from skfiy.model.elements import Element
from skfiy.model.errors import BadInput, Refused
from skfiy.model.file_plans import FilePlan, escape_path
from skfiy.model.intents import Intent
from skfiy.surfaces.files import paths
from skfiy.surfaces.files.commands import MAX_LEVELS, MAX_LISTED
from skfiy.surfaces.files.hands import Hands, SystemCalls
from skfiy.surfaces.files.job import Job
from skfiy.surfaces.files.listing import entries, in_tree_order
from skfiy.surfaces.files.planner import Planner
from skfiy.surfaces.files.record import Record, Records
from skfiy.surfaces.files.root import TOP, Root
from skfiy.surfaces.files.tasks import Task
from skfiy.surfaces.files.undoing import plan_undo

SHORTEST_LINE = 20


class _Planned(NamedTuple):
    tasks: list[Task]
    undone: Record | None
    """The change that the tasks take back."""


class FileSurface(Surface, SharesDesktop):
    actions = FILE_ACTIONS

    def __init__(
        self, root: Path, caller: Caller, home: Home, secrets: Secrets, hands: Hands | None = None
    ) -> None:
        self._root, self._records = Root(root), Records(home.root)
        self._env, self._secrets = caller.env, secrets
        self._hands = hands or SystemCalls(self._root, caller.umask)

    @property
    def url(self) -> str:
        return self._root.path.as_uri()

    async def aim(self, intent: Intent, before_moving: surface.BeforeMoving | None = None) -> Aim:
        with paths.refusing():
            self._planned = planned = await asyncio.to_thread(self._plan, intent)
        root, tasks = self._root.path, [task for task in planned.tasks if not task.refusal]
        plan = FilePlan(escape_path(root), [task.as_move() for task in planned.tasks])
        places = (each for task in tasks for each in (task.path, task.to, task.trash) if each)
        triggers = Triggers(
            self.url,
            labels=("Move to trash",) if any(task.kind == "trash" for task in tasks) else (),
            paths=tuple(root / place for place in dict.fromkeys(places)),
            concern=f"it changes files: {plan.tally('planned')}",
            state=sha256(ascii(tasks).encode()).hexdigest(),
        )
        return Aim(triggers, plan=plan)

    async def arm(self, intent: Intent, aim: Aim) -> surface.StepWatcher:
        assert aim.plan
        tasks, record = self._planned
        if record:
            record.open()
        else:
            record = self._records.create(self._root.path, intent.action, tasks)
        self._job = Job(self._root, record, tasks, aim.plan, is_undo=intent.action == "undo")
        return self._job

    async def send(self, intent: Intent, aim: Aim) -> None:
        await self._job.run(self._hands)

    async def view(self, size: int, find: str | None = None, within: str | None = None) -> View:
        if within:
            raise BadInput("usage", "Files have no refs.", "Use --find with a part of the path.")
        with paths.refusing():
            return await asyncio.to_thread(self._view, size, find)

    async def shows(self, text: str) -> bool:
        """Whether there is something at exactly this path."""
        with paths.refusing(), suppress(BadInput, NotADirectoryError):
            return await asyncio.to_thread(self._root.has, paths.relative(text, self._root.path))
        return False

    async def title(self) -> str:
        return escape_path(self._root.path.name)

    async def resume_after_approval(self) -> None:
        await surface.resume_after_approval(self._hands)

    async def picture(self, is_secret: Callable[[str], bool]) -> surface.Screenshot:
        return await self._hands.picture(is_secret)

    def _plan(self, intent: Intent) -> _Planned:
        if intent.action == "undo":
            id = intent.target.ref if intent.target else None
            record, tasks = plan_undo(id, self._root, self._records, self._env)
            return _Planned(tasks, record)
        names = [os.fspath(file) for file in intent.files]
        tasks = Planner(self._root, self._env).plan(intent.action, names, intent.text or "")
        stored = [self._root.path, *(each for t in tasks for each in (t.path, t.to) if each)]
        if self._secrets.contains_secret("\n".join(map(escape_path, stored))):
            message = "A path holds a credential, which its undo record would have to store."
            raise Refused("credential_in_path", message, "Move or rename that one by hand.")
        return _Planned(tasks, None)

    def _view(self, size: int, find: str | None) -> View:
        depth = MAX_LEVELS if find else 2
        with closing(entries(self._root, TOP, depth, hidden=bool(find))) as every:
            found = [*islice(every, MAX_LISTED)]
        wanted = [each for each in found if (find or "").casefold() in each.name.casefold()]
        shown = wanted[: size // SHORTEST_LINE]
        lines = [
            ViewLine(Element(each.kind, each.name), 0, each.name.count("/"))
            for each in in_tree_order(shown)
        ]
        return View(self.url, escape_path(self._root.path.name), lines, len(wanted) - len(shown))
