"""A plan under way: each task is marked, carried out, verified on disk and marked again."""

import asyncio
import errno
from contextlib import suppress
from pathlib import PurePath
from threading import Event

from skfiy.core.surface import SideEffects, StepProgress
from skfiy.model.file_plans import FileMove, FilePlan
from skfiy.model.steps import Change
from skfiy.surfaces.files import trees
from skfiy.surfaces.files.hands import Hands
from skfiy.surfaces.files.record import Record
from skfiy.surfaces.files.root import Item, Root, look
from skfiy.surfaces.files.tasks import Task

HALT_SECONDS = 10
"""How long a halted job waits for the task in hand, so that it can say how that ended."""


class Job:
    """It is its step's `Watch`, and keeps the states of the plan's moves current."""

    def __init__(
        self, root: Root, record: Record, tasks: list[Task], plan: FilePlan, is_undo: bool
    ) -> None:
        self._root, self._record, self._plan, self._is_undo = root, record, plan, is_undo
        self._work = list(zip(tasks, plan.moves, strict=True))
        self._halt = Event()

    async def run(self, hands: Hands) -> None:
        working = asyncio.create_task(self._run(hands))
        try:
            await asyncio.shield(working)
        except asyncio.CancelledError:
            self._halt.set()
            await asyncio.wait([working], timeout=HALT_SECONDS)
            working.cancel()
            raise

    async def progress(self, patience: float) -> StepProgress:
        done, moves = self._plan.tally("done"), self._plan.moves
        progress = StepProgress([Change("changed", text=done)] if done else [])
        share = self._plan.share_done()
        if wrong := [move for move in moves if move.state in ("failed", "unconfirmed")]:
            progress.failure = f"{share}; {wrong[0]}"
        elif any(move.state == "refused" for move in moves):
            progress.failure = f"{share}; what has changed since is left as it is"
        return progress

    def traces(self) -> SideEffects:
        return SideEffects([], [], [], [])

    def close(self) -> None:
        self._record.close()

    async def _run(self, hands: Hands) -> None:
        for task, move in self._work:
            if self._halt.is_set():
                return
            if task.refusal:
                continue
            try:
                await self._carry_out(task, move, hands)
            except OSError as error:
                move.why = _plainly(error)
                move.state = "failed" if move.state == "planned" else move.state
                return
        await asyncio.to_thread(self._look_again)
        if self._is_undo:
            await asyncio.to_thread(self._close_the_rest)

    async def _carry_out(self, task: Task, move: FileMove, hands: Hands) -> None:
        await asyncio.to_thread(self._begin, task)
        undo_id, move.state = self._plan.undo_id, "unconfirmed"
        self._plan.undo_id = None if self._is_undo else self._record.id
        try:
            move.via = await hands.carry_out(task, self._halt)
        except OSError:
            move.state, self._plan.undo_id = "failed", undo_id
            with suppress(OSError):
                if not self._is_undo and not (task.kind == "copy" and self._root.at(task.draft)):
                    self._record.mark(task, "undone")  # What has its name is someone else's.
            raise
        await asyncio.to_thread(self._confirm, task)
        move.state = "done"

    def _begin(self, task: Task) -> None:
        if task.item:
            item = look(task.spot.path) if task.kind == "restore" else self._root.at(task.path)
            if not task.item.is_same(item):
                raise _amiss("it was replaced or removed after the plan was made")
        if self._is_undo and task.outline and trees.outline(self._root, task.path) != task.outline:
            raise _amiss("it has changed since")
        if not self._is_undo:
            self._record.mark(task, "begun")

    def _confirm(self, task: Task) -> None:
        root, made = self._root, ""
        if task.vacates and root.at(task.vacates):
            raise _amiss("it is still in its old place")
        if task.kind not in ("rmdir", "discard"):
            item = root.at(task.fills) if task.fills else look(task.spot.path)
            if not item or (task.kind == "mkdir" and item.sort != "folder"):
                raise _amiss("it is not in its new place")
            made = self._identify(task, item)
        self._record.mark(task, "undone" if self._is_undo else "done", made)

    def _identify(self, task: Task, item: Item) -> str:
        if task.kind == "mkdir":
            return str(item.inode)
        if task.kind != "copy":
            if not item.is_same(task.item):
                raise _amiss("something else is in its new place")
            return ""
        assert task.to
        made = trees.outline(self._root, task.to)
        original, copy = (trees.contents(self._root, p, self._halt) for p in (task.path, task.to))
        if original != copy:
            self._record.mark(task, "done", made)
            raise _amiss("the copy differs from its original, which may have changed meanwhile")
        return made

    def _look_again(self) -> None:
        """Something else may have been at work in the root since the first tasks were verified."""
        filled: dict[PurePath, FileMove] = {}
        for task, move in self._work:
            if move.state == "done":
                filled.pop(task.vacates or PurePath(), None)
                filled |= {task.fills: move} if task.fills else {}
        for path, move in filled.items():
            with suppress(OSError):
                if self._root.at(path):
                    continue
            move.state, move.why = "unconfirmed", "it was done, but is no longer there"

    def _close_the_rest(self) -> None:
        """The tasks that left nothing to undo, but perhaps a note in the trash."""
        planned = {task.tag for task, _ in self._work}
        for task in self._record.open_tasks():
            if task.tag not in planned:
                with suppress(OSError):
                    self._record.mark(task, "undone")
                    if task.trash:
                        task.spot.forget()


def _amiss(reason: str) -> OSError:
    return OSError(errno.ESTALE, reason)


def _plainly(error: OSError) -> str:
    if error.errno == errno.EEXIST:
        return "the name was taken after the plan was made, and skfiy never overwrites"
    reason = error.strerror or str(error)
    return reason[0].lower() + reason[1:]
