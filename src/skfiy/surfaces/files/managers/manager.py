"""What Finder and Thunar share: which tasks are theirs, dragging, and waiting for the disk."""

import asyncio
import errno
import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Event

from skfiy.core.surface import Screenshot, SharesDesktop, StepRefused
from skfiy.model.file_plans import MoveMethod
from skfiy.surfaces.files import trees
from skfiy.surfaces.files.hands import SystemCalls
from skfiy.surfaces.files.root import Root
from skfiy.surfaces.files.tasks import Task
from skfiy.surfaces.native.backend import MouseDrag
from skfiy.surfaces.native.desktop import HostWindow
from skfiy.surfaces.native.geometry import centre
from skfiy.surfaces.native.snapshot import AppSnapshot, UiElement

SECONDS = 10
"""For a window to answer, and for the disk to show that work has begun or goes on."""
POLL_SECONDS = 0.05


class FileManager(SharesDesktop, ABC):
    def __init__(self, window: HostWindow, root: Root, umask: int) -> None:
        self._window, self._root, self._direct = window, root, SystemCalls(root, umask)

    async def carry_out(self, task: Task, halt: Event) -> MoveMethod | None:
        if not _is_for_a_manager(task):
            return await self._direct.carry_out(task, halt)
        assert task.fills
        # A file manager follows links, and offers to overwrite.
        for path in (task.path, task.fills):
            with self._root.open(path.parent):
                pass
        if self._root.at(task.fills):
            raise OSError(errno.EEXIST, "the name is taken")
        try:
            way = await self._start(task)
        except StepRefused as refusal:
            raise not_done(refusal.reason) from None
        await self._wait_for_the_disk(task, halt)
        return way

    async def resume_after_approval(self) -> None:
        await self._window.resume_after_approval()

    async def picture(self, is_secret: Callable[[str], bool]) -> Screenshot:
        return await self._window.picture(is_secret)

    @abstractmethod
    async def make_folder(self, path: Path) -> None: ...

    @abstractmethod
    async def rename(self, path: Path, name: str) -> None: ...

    @abstractmethod
    async def transfer(self, path: Path, folder: Path, is_copy: bool) -> None: ...

    @abstractmethod
    async def show(self, path: Path) -> None:
        """Brings the item into sight, in a list of its folder."""

    @abstractmethod
    def names(self, scene: AppSnapshot) -> dict[str, UiElement]:
        """The items in sight, each by the element that shows its name."""

    async def _start(self, task: Task) -> MoveMethod:
        path, to = self._root.path / task.path, self._root.path / (task.to or "")
        if task.kind == "mkdir":
            await self.make_folder(path)
        elif to.parent == path.parent:
            await self.rename(path, to.name)
        elif task.kind == "move" and await self._drag(path, to.parent):
            return "drag"
        else:
            await self.transfer(path, to.parent, is_copy=task.kind == "copy")
        return "manager"

    async def _drag(self, path: Path, folder: Path) -> bool:
        """Only onto a folder that is in sight beside it. False if nothing was dragged."""
        if folder.parent != path.parent or not self._window.has_consent:
            return False
        await self.show(path)
        names = await self._window.until(self.names, SECONDS)
        start, end = (
            each.box if each else None for each in map(names.get, (path.name, folder.name))
        )
        if start and end:
            await self._window.send_inputs(MouseDrag(centre(start), centre(end)))
        return bool(start and end)

    async def _wait_for_the_disk(self, task: Task, halt: Event) -> None:
        """Gives up in silence: the input has gone, and verifying says what came of it."""
        deadline, last = time.monotonic() + SECONDS, None
        while time.monotonic() < deadline and not halt.is_set():
            with suppress(OSError):
                if task.kind != "copy":
                    if task.fills and self._root.at(task.fills):
                        return
                elif (now := await asyncio.to_thread(self._copied, task)) != last:
                    deadline, last = time.monotonic() + SECONDS, now
                elif await asyncio.to_thread(self._is_whole, task, halt):
                    return
            await asyncio.sleep(POLL_SECONDS)

    def _copied(self, task: Task) -> str:
        assert task.to
        return trees.outline(self._root, task.to)

    def _is_whole(self, task: Task, halt: Event) -> bool:
        assert task.to
        return len({trees.contents(self._root, path, halt) for path in (task.path, task.to)}) == 1


def not_done(reason: str) -> OSError:
    return OSError(errno.EIO, reason)


def _is_for_a_manager(task: Task) -> bool:
    """Not the trash, where an undo must know the name, nor what one gesture cannot do."""
    if task.kind not in ("mkdir", "move", "copy") or (task.item and task.item.sort == "link"):
        return False
    to = task.to or task.path
    is_renamed, is_moved = to.name != task.path.name, to.parent != task.path.parent
    is_plain = all(os.fspath(each).isprintable() for each in (task.path, to))
    return is_plain and not (is_renamed and (is_moved or task.kind == "copy"))
