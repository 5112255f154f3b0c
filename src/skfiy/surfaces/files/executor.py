"""Carries out a plan. Each task is marked as begun, run, verified on disk, and marked as done."""

import asyncio
import errno
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import PurePath
from stat import S_ISGID
from threading import Event
from typing import Protocol, assert_never

from skfiy.core.surface import Screenshot, ScreenshotWithheld, SideEffects, StepProgress
from skfiy.model.file_plans import FileMove, FilePlan, MoveMethod
from skfiy.model.steps import Change
from skfiy.surfaces.files.planner import FileTask
from skfiy.surfaces.files.root import (
    FileStat,
    RootFolder,
    content_digest,
    copy_tree,
    discard_tree,
    open_folder,
    outline_digest,
    remove_empty_folder,
    rename_no_replace,
)
from skfiy.surfaces.files.undo import UndoRecord

HALT_SECONDS = 10
"""How long a halted plan waits for its current task, so that it can report how that ended."""


class FileTaskRunner(Protocol):
    """Runs one file task at a time. The `PlanExecutor` records and verifies it."""

    async def run(self, task: FileTask, halt: Event) -> MoveMethod | None:
        """Runs a task, or raises `OSError`. A long one gives up once `halt` is set."""

    async def picture(self, is_secret: Callable[[str], bool]) -> Screenshot: ...


class PlanExecutor:
    """Runs a plan's file tasks in order, and reports their progress as the step's watcher."""

    def __init__(
        self,
        root: RootFolder,
        record: UndoRecord,
        tasks: list[FileTask],
        plan: FilePlan,
        is_undo: bool,
    ) -> None:
        self._root, self._record, self._plan, self._is_undo = root, record, plan, is_undo
        self._work = list(zip(tasks, plan.moves, strict=True))
        self._halt = Event()

    async def run(self, runner: FileTaskRunner) -> None:
        working = asyncio.create_task(self._run_tasks(runner))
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
        share = self._plan.describe_progress()
        if wrong := [move for move in moves if move.state in ("failed", "unconfirmed")]:
            progress.failure = f"{share}; {wrong[0]}"
        elif any(move.state == "refused" for move in moves):
            progress.failure = f"{share}; what has changed since is left as it is"
        return progress

    def side_effects(self) -> SideEffects:
        return SideEffects([], [], [], [])

    def close(self) -> None:
        self._record.close()

    async def _run_tasks(self, runner: FileTaskRunner) -> None:
        for task, move in self._work:
            if self._halt.is_set():
                return
            if task.refusal:
                continue
            try:
                await self._run_task(task, move, runner)
            except OSError as error:
                move.why = _describe_error(error)
                if move.state == "planned":
                    move.state = "failed"
                return
        await asyncio.to_thread(self._recheck_results)
        if self._is_undo:
            await asyncio.to_thread(self._close_remaining_tasks)

    async def _run_task(self, task: FileTask, move: FileMove, runner: FileTaskRunner) -> None:
        await asyncio.to_thread(self._begin_task, task)
        undo_id, move.state = self._plan.undo_id, "unconfirmed"
        self._plan.undo_id = None if self._is_undo else self._record.id
        try:
            move.via = await runner.run(task, self._halt)
        except OSError:
            move.state, self._plan.undo_id = "failed", undo_id
            with suppress(OSError):
                has_partial_copy = task.kind == "copy" and self._root.stat(task.partial)
                if not self._is_undo and not has_partial_copy:
                    self._record.mark(task, "undone")  # So that an undo leaves that path alone.
            raise
        await asyncio.to_thread(self._verify_task, task)
        move.state = "done"

    def _begin_task(self, task: FileTask) -> None:
        """Checks that a task's source is still as planned, and marks the task as begun."""
        if task.item:
            is_in_trash = task.kind == "restore"
            item = task.trash_entry.stat() if is_in_trash else self._root.stat(task.path)
            if not task.item.is_same(item):
                raise _mismatch_error("it was replaced or removed after the plan was made")
        if self._is_undo and task.outline and outline_digest(self._root, task.path) != task.outline:
            raise _mismatch_error("it has changed since")
        if not self._is_undo:
            self._record.mark(task, "begun")

    def _verify_task(self, task: FileTask) -> None:
        """Verifies a task's result on disk, and records that it was carried out or reverted."""
        root, made = self._root, ""
        if task.vacated_path and root.stat(task.vacated_path):
            raise _mismatch_error("it is still in its old place")
        if task.kind not in ("rmdir", "discard"):
            item = root.stat(task.filled_path) if task.filled_path else task.trash_entry.stat()
            if not item or (task.kind == "mkdir" and item.kind != "folder"):
                raise _mismatch_error("it is not in its new place")
            made = self._identify_result(task, item)
        self._record.mark(task, "undone" if self._is_undo else "done", made)

    def _identify_result(self, task: FileTask, item: FileStat) -> str:
        """Checks a task's result, and returns a new folder's inode or a copy's digest, if any."""
        if task.kind == "mkdir":
            return str(item.inode)
        if task.kind != "copy":
            if not item.is_same(task.item):
                raise _mismatch_error("something else is in its new place")
            return ""
        assert task.to
        made = outline_digest(self._root, task.to)
        original, copy = (content_digest(self._root, p, self._halt) for p in (task.path, task.to))
        if original != copy:
            self._record.mark(task, "done", made)
            reason = "the copy differs from its original, which may have changed meanwhile"
            raise _mismatch_error(reason)
        return made

    def _recheck_results(self) -> None:
        """Checks that each task's result still exists, as another program may have removed it."""
        filled: dict[PurePath, FileMove] = {}
        for task, move in self._work:
            if move.state == "done":
                filled.pop(task.vacated_path or PurePath(), None)
                if task.filled_path:
                    filled[task.filled_path] = move
        for path, move in filled.items():
            with suppress(OSError):
                if self._root.stat(path):
                    continue
            move.state, move.why = "unconfirmed", "it was done, but is no longer there"

    def _close_remaining_tasks(self) -> None:
        """Marks as undone the tasks that left nothing to undo, and removes their .trashinfo."""
        planned = {task.tag for task, _ in self._work}
        for task in self._record.undoable_tasks():
            if task.tag not in planned:
                with suppress(OSError):
                    self._record.mark(task, "undone")
                    if task.trash:
                        task.trash_entry.remove_info()


class SystemCallRunner:
    """Runs tasks directly through system calls, without a file manager."""

    def __init__(self, root: RootFolder, umask: int) -> None:
        self._root, self._umask = root, umask

    async def run(self, task: FileTask, halt: Event) -> MoveMethod | None:
        await asyncio.to_thread(self._run_task, task, halt)
        return None

    async def picture(self, is_secret: Callable[[str], bool]) -> Screenshot:
        raise ScreenshotWithheld("files are verified on disk")

    def _run_task(self, task: FileTask, halt: Event) -> None:
        name = task.path.name
        with self._root.open(task.path.parent) as folder:
            match task.kind:
                case "mkdir":
                    self._make_folder(folder, name)
                case "rmdir":
                    remove_empty_folder(folder, name)
                case "discard":
                    discard_tree(folder, name)
                case "trash":
                    task.trash_entry.put(folder, self._root.path / task.path)
                case "restore":
                    task.trash_entry.restore(folder, name)
                case "move" | "copy":
                    self._move_or_copy(task, folder, halt)
                case _:
                    assert_never(task.kind)

    def _make_folder(self, parent: int, name: str) -> None:
        os.mkdir(name, dir_fd=parent)
        # Not every disk has permissions.
        with suppress(OSError), open_folder(name, parent) as folder:
            # The caller's umask counts, not the daemon's. An inherited group bit stays.
            group_bit = os.fstat(folder).st_mode & S_ISGID
            os.fchmod(folder, group_bit | (0o777 & ~self._umask))

    def _move_or_copy(self, task: FileTask, folder: int, halt: Event) -> None:
        assert task.to
        with self._root.open(task.to.parent) as new_folder:
            if task.kind == "move":
                rename_no_replace(folder, task.path.name, new_folder, task.to.name)
                return
            try:
                copy_tree(folder, task.path.name, new_folder, task.partial.name, halt)
                rename_no_replace(new_folder, task.partial.name, new_folder, task.to.name)
            finally:
                discard_tree(new_folder, task.partial.name)


def _mismatch_error(reason: str) -> OSError:
    return OSError(errno.ESTALE, reason)


def _describe_error(error: OSError) -> str:
    if error.errno == errno.EEXIST:
        return "the name was taken after the plan was made, and skfiy never overwrites"
    reason = error.strerror or str(error)
    return reason[0].lower() + reason[1:]
