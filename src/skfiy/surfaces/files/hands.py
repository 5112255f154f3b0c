"""Carrying out one task. Planning, recording and verifying are not the hands' business."""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress
from threading import Event
from typing import Protocol

from skfiy.core.surface import Screenshot, ScreenshotWithheld
from skfiy.model.file_plans import MoveMethod
from skfiy.surfaces.files import trees
from skfiy.surfaces.files.root import Root, entered, rename
from skfiy.surfaces.files.tasks import Task


class Hands(Protocol):
    async def carry_out(self, task: Task, halt: Event) -> MoveMethod | None:
        """Raises `OSError` if it did not happen. Long work gives up once `halt` is set."""

    async def picture(self, is_secret: Callable[[str], bool]) -> Screenshot: ...


class SystemCalls:
    def __init__(self, root: Root, umask: int) -> None:
        self._root, self._umask = root, umask

    async def carry_out(self, task: Task, halt: Event) -> MoveMethod | None:
        await asyncio.to_thread(self._carry_out, task, halt)
        return None

    async def picture(self, is_secret: Callable[[str], bool]) -> Screenshot:
        raise ScreenshotWithheld("files are verified on disk")

    def _carry_out(self, task: Task, halt: Event) -> None:
        name = task.path.name
        with self._root.open(task.path.parent) as folder:
            match task.kind:
                case "mkdir":
                    self._make_folder(folder, name)
                case "rmdir":
                    os.rmdir(name, dir_fd=folder)
                case "discard":
                    trees.discard(folder, name)
                case "trash":
                    task.spot.put(folder, self._root.path / task.path)
                case "restore":
                    task.spot.take(folder, name)
                case _:
                    self._transfer(task, folder, halt)

    def _make_folder(self, parent: int, name: str) -> None:
        os.mkdir(name, dir_fd=parent)
        with suppress(OSError), entered(name, parent) as folder:  # Not every disk has permissions.
            # The caller's umask counts, not the daemon's. An inherited group bit stays.
            os.fchmod(folder, os.fstat(folder).st_mode & 0o2000 | 0o777 & ~self._umask)

    def _transfer(self, task: Task, folder: int, halt: Event) -> None:
        assert task.to
        with self._root.open(task.to.parent) as new_folder:
            if task.kind == "move":
                rename(folder, task.path.name, new_folder, task.to.name)
                return
            try:
                trees.copy(folder, task.path.name, new_folder, task.draft.name, halt)
                rename(new_folder, task.draft.name, new_folder, task.to.name)
            finally:
                trees.discard(new_folder, task.draft.name)
