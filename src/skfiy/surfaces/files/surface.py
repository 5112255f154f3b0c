"""The files surface. An action's whole plan is one input, which is gated and judged as one."""

import asyncio
import os
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from hashlib import sha256
from itertools import islice
from pathlib import Path, PurePath

from skfiy.core import surface
from skfiy.core.surface import Aim, HasHistory, SharesDesktop, Surface, Triggers, View, ViewLine
from skfiy.evidence.redaction import Secrets
from skfiy.host.home import Home
from skfiy.model.answers import InspectResult
from skfiy.model.caller import Caller
from skfiy.model.commands import Inspect
from skfiy.model.elements import Element
from skfiy.model.errors import BadInput, Refused
from skfiy.model.file_plans import FilePlan, escape_path
from skfiy.model.fixes import Fix, Flag
from skfiy.model.intents import Intent
from skfiy.model.steps import Finding
from skfiy.policy.hazards import Effect, Hazard
from skfiy.surfaces.files.commands import MAX_LEVELS, MAX_LISTED, FileEntry
from skfiy.surfaces.files.executor import FileTaskRunner, PlanExecutor, SystemCallRunner
from skfiy.surfaces.files.planner import (
    FilePlanner,
    FileTask,
    disk_errors_as_refusals,
    relative_to_root,
)
from skfiy.surfaces.files.root import TOP, RootFolder, lstat, quote_path
from skfiy.surfaces.files.undo import UndoRecord, UndoStore, plan_undo

MIN_LINE_BYTES = 20
TRASHING = Hazard(Effect.DELETES, "trash")


class FileSurface(Surface, HasHistory, SharesDesktop):
    """The files below one root folder, which no action can leave."""

    actions = (*FilePlanner.ACTIONS, "undo")

    def __init__(
        self,
        root: Path,
        caller: Caller,
        home: Home,
        secrets: Secrets,
        runner: FileTaskRunner | None = None,
    ) -> None:
        self._root, self._records = RootFolder(root), UndoStore(home.root)
        self._env, self._secrets = caller.env, secrets
        self._runner = runner or SystemCallRunner(self._root, caller.umask)

    @property
    def url(self) -> str:
        return self._root.path.as_uri()

    async def aim(self, intent: Intent, before_moving: surface.BeforeMoving | None = None) -> Aim:
        with disk_errors_as_refusals():
            self._tasks, self._undone = await asyncio.to_thread(self._plan_change, intent)
        root, tasks = self._root.path, [task for task in self._tasks if not task.refusal]
        plan = FilePlan(escape_path(root), [task.as_move() for task in self._tasks])
        places = (each for task in tasks for each in (task.path, task.to, task.trash) if each)
        triggers = Triggers(
            self.url,
            known_hazard=TRASHING if any(task.kind == "trash" for task in tasks) else None,
            paths=tuple(root / place for place in dict.fromkeys(places)),
            concern=f"it changes files: {plan.tally('planned')}",
            state=sha256(ascii(tasks).encode()).hexdigest(),
        )
        return Aim(triggers, plan=plan)

    async def arm(self, intent: Intent, aim: Aim) -> surface.StepWatcher:
        assert aim.plan
        tasks, record = self._tasks, self._undone
        if record:
            record.open()
        else:
            record = self._records.create(self._root.path, intent.action, tasks)
        is_undo = intent.action == "undo"
        self._executor = PlanExecutor(self._root, record, tasks, aim.plan, is_undo)
        return self._executor

    async def send(self, intent: Intent, aim: Aim) -> None:
        await self._executor.run(self._runner)

    async def view(self, size: int, find: str | None = None, within: str | None = None) -> View:
        if within:
            fix = Fix("Use {} with a part of the path.", Flag("find"))
            raise BadInput("usage", "Files have no refs.", fix)
        with disk_errors_as_refusals():
            return await asyncio.to_thread(self._build_view, size, find)

    async def shows(self, text: str) -> bool:
        """Tells whether something exists at exactly this path."""
        with disk_errors_as_refusals(), suppress(BadInput, NotADirectoryError):
            path = relative_to_root(text, self._root.path)
            return await asyncio.to_thread(self._root.has_exact_name, path)
        return False

    async def title(self) -> str:
        return escape_path(self._root.path.name)

    async def inspect(self, command: Inspect) -> InspectResult:
        return InspectResult()

    def take_findings(self) -> list[Finding]:
        return []

    async def resume_after_approval(self) -> None:
        await surface.resume_after_approval(self._runner)

    async def picture(self, is_secret: Callable[[str], bool]) -> surface.Screenshot:
        return await self._runner.picture(is_secret)

    def _plan_change(self, intent: Intent) -> tuple[list[FileTask], UndoRecord | None]:
        """Returns an action's tasks and, for an undo, the record of the change that it undoes."""
        if intent.action == "undo":
            id = intent.target.ref if intent.target else None
            record, tasks = plan_undo(id, self._root, self._records, self._env)
            return tasks, record
        names = [os.fspath(file) for file in intent.files]
        tasks = FilePlanner(self._root, self._env).plan(intent.action, names, intent.text or "")
        stored = [self._root.path, *(each for t in tasks for each in (t.path, t.to) if each)]
        if self._secrets.contains_secret("\n".join(map(escape_path, stored))):
            message = "A path holds a credential, which its undo record would have to store."
            raise Refused("credential_in_path", message, "Move or rename that one by hand.")
        return tasks, None

    def _build_view(self, size: int, find: str | None) -> View:
        depth = MAX_LEVELS if find else 2
        with closing(walk_entries(self._root, TOP, depth, hidden=bool(find))) as every:
            found = [*islice(every, MAX_LISTED)]
        wanted = [each for each in found if (find or "").casefold() in each.name.casefold()]
        shown = wanted[: size // MIN_LINE_BYTES]
        lines = [
            ViewLine(Element(each.kind, each.name), 0, each.name.count("/"))
            for each in in_tree_order(shown)
        ]
        return View(self.url, escape_path(self._root.path.name), lines, len(wanted) - len(shown))


def walk_entries(
    root: RootFolder, top: PurePath, depth: int, hidden: bool
) -> Generator[FileEntry, None, None]:
    """Lists a folder breadth first, so that a limit cuts the deepest part.

    The entry of a folder that cannot be read gets its note after it has been yielded.
    """
    waiting: deque[tuple[PurePath, FileEntry | None]] = deque([(top, None)])
    while waiting:
        folder, folder_entry = waiting.popleft()
        try:
            for path, entry in _folder_entries(root, folder, hidden):
                yield entry
                if entry.kind == "folder" and len(path.parts) - len(top.parts) < depth:
                    waiting.append((path, entry))
        except OSError as error:
            if not folder_entry:
                raise
            folder_entry.note = f"(not read: {error.strerror})"


def in_tree_order(found: list[FileEntry]) -> list[FileEntry]:
    return sorted(found, key=lambda entry: entry.name.split("/"))


def _folder_entries(
    root: RootFolder, folder: PurePath, hidden: bool
) -> Iterator[tuple[PurePath, FileEntry]]:
    with root.open(folder) as descriptor:
        for name in sorted(os.listdir(descriptor)):
            if (name.startswith(".") and not hidden) or not (item := lstat(name, descriptor)):
                continue
            when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(item.modified_ns // 10**9))
            entry = FileEntry(escape_path(folder / name), item.kind, when)
            if item.kind == "file":
                entry.size = item.size
            elif item.kind == "link":
                entry.note = f"to {quote_path(os.readlink(name, dir_fd=descriptor))}"
            yield folder / name, entry
