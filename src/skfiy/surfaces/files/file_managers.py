"""`--via finder`: runs file tasks in Finder on macOS, or in Thunar on Linux."""

import asyncio
import errno
import os
import re
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE
from threading import Event

from msgspec.structs import replace

from skfiy.core.plan import RunPlan
from skfiy.core.surface import Screenshot, SharesDesktop, StepRefused
from skfiy.host.environment import find_program, without_secrets
from skfiy.host.home import Home
from skfiy.host.processes import Cleanup
from skfiy.model.caller import Caller
from skfiy.model.elements import Point, quote
from skfiy.model.errors import Fault
from skfiy.model.file_plans import MoveMethod
from skfiy.model.fixes import Fix, Flag
from skfiy.model.intents import Chord
from skfiy.surfaces.files.executor import SystemCallRunner
from skfiy.surfaces.files.planner import FileTask
from skfiy.surfaces.files.root import RootFolder, content_digest, outline_digest
from skfiy.surfaces.native.backend import (
    InputEvent,
    MouseClick,
    MouseDrag,
    MouseWheel,
    PressKey,
    TypeText,
    centre,
)
from skfiy.surfaces.native.desktop import HostWindow, WindowLauncher
from skfiy.surfaces.native.snapshot import AppSnapshot, UiElement

WAIT_SECONDS = 10
"""How long to wait for a window to respond, or for the disk to show progress."""
POLL_SECONDS = 0.05

FINDER_BUNDLE_ID = "com.apple.finder"
APPLE_EVENT_SECONDS = 130
"""A little over an Apple event's own two minutes, in which macOS may be asking the user."""
NOT_PERMITTED, WOULD_ASK, TIMED_OUT = -1743, -1744, -1712
# Finder would take `POSIX file` for a term of its own, so these come before the `tell`.
PREAMBLE = (
    "set one to POSIX file (item 1 of argv) as alias",
    "set two to item 2 of argv",
    'if two starts with "/" then set two to POSIX file two as alias',
    "set own to (item 3 of argv) as integer",
)

# Without a session bus, it can neither defer to the user's Thunar nor change their settings.
THUNAR_COMMAND = ("env", "DBUS_SESSION_BUS_ADDRESS=disabled:", "thunar")
SCROLL_SECONDS = 0.5


class FileManager(SharesDesktop, ABC):
    """A `FileTaskRunner` that works in a file manager's window where it can."""

    def __init__(self, window: HostWindow, root: RootFolder, umask: int) -> None:
        self._window, self._root, self._direct = window, root, SystemCallRunner(root, umask)

    async def run(self, task: FileTask, halt: Event) -> MoveMethod | None:
        if not _suits_file_manager(task):
            return await self._direct.run(task, halt)
        assert task.filled_path
        # A file manager follows links, and offers to overwrite.
        for path in (task.path, task.filled_path):
            with self._root.open(path.parent):
                pass
        if self._root.stat(task.filled_path):
            raise OSError(errno.EEXIST, "the name is taken")
        try:
            method = await self._start_task(task)
        except StepRefused as refusal:
            raise _manager_error(refusal.reason) from None
        await self._wait_for_the_disk(task, halt)
        return method

    async def resume_after_approval(self) -> None:
        await self._window.resume_after_approval()

    async def picture(self, is_secret: Callable[[str], bool]) -> Screenshot:
        return await self._window.picture(is_secret)

    @abstractmethod
    async def make_folder(self, path: Path) -> None: ...

    @abstractmethod
    async def rename(self, path: Path, name: str) -> None: ...

    @abstractmethod
    async def move_or_copy(self, path: Path, folder: Path, is_copy: bool) -> None: ...

    @abstractmethod
    async def scroll_to_item(self, path: Path) -> None:
        """Scrolls an item into view, in a list of its folder."""

    @abstractmethod
    def visible_items(self, snapshot: AppSnapshot) -> dict[str, UiElement]:
        """Maps the name of each visible item to the element that shows it."""

    async def _start_task(self, task: FileTask) -> MoveMethod:
        path, to = self._root.path / task.path, self._root.path / (task.to or "")
        if task.kind == "mkdir":
            await self.make_folder(path)
        elif to.parent == path.parent:
            await self.rename(path, to.name)
        elif task.kind == "move" and await self._drag_to_folder(path, to.parent):
            return "drag"
        else:
            await self.move_or_copy(path, to.parent, is_copy=task.kind == "copy")
        return "manager"

    async def _drag_to_folder(self, path: Path, folder: Path) -> bool:
        """Drags an item onto a visible folder beside it. Returns False if that is not possible."""
        if folder.parent != path.parent or not self._window.has_consent:
            return False
        await self.scroll_to_item(path)
        visible_items = await self._window.until(self.visible_items, WAIT_SECONDS)
        start, end = visible_items.get(path.name), visible_items.get(folder.name)
        if not (start and start.box and end and end.box):
            return False
        await self._window.send_inputs(MouseDrag(centre(start.box), centre(end.box)))
        return True

    async def _wait_for_the_disk(self, task: FileTask, halt: Event) -> None:
        """Waits for a task's result to appear on disk. The executor reports it if it does not."""
        deadline, last = time.monotonic() + WAIT_SECONDS, None
        while time.monotonic() < deadline and not halt.is_set():
            with suppress(OSError):
                if task.kind != "copy":
                    if task.filled_path and self._root.stat(task.filled_path):
                        return
                elif (now := await asyncio.to_thread(self._digest_of_copy, task)) != last:
                    deadline, last = time.monotonic() + WAIT_SECONDS, now
                elif await asyncio.to_thread(self._is_copy_complete, task, halt):
                    return
            await asyncio.sleep(POLL_SECONDS)

    def _digest_of_copy(self, task: FileTask) -> str:
        assert task.to
        return outline_digest(self._root, task.to)

    def _is_copy_complete(self, task: FileTask, halt: Event) -> bool:
        assert task.to
        return len({content_digest(self._root, path, halt) for path in (task.path, task.to)}) == 1


class FinderScripting:
    """Sends AppleScript to Finder. Paths and names are arguments, and never part of a script."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self._env, self._window = without_secrets(env), "0"

    async def open_window(self, root: Path) -> None:
        try:
            self._window = await self.tell(root, "", "return id of (make new Finder window to one)")
        except OSError as error:
            raise _finder_fault(error) from None

    async def close_window(self) -> None:
        if self._window != "0":
            line = "if exists Finder window id own then close Finder window id own"
            await self.tell(Path("/"), "", line)

    async def tell(self, one: Path, two: Path | str, *lines: str) -> str:
        """Runs AppleScript lines in Finder. They can use `one`, `two` and the window id `own`."""
        block = ('tell application "Finder"', *lines, "end tell")
        script = ("on run argv", *PREAMBLE, *block, "end run")
        flags = [word for line in script for word in ("-e", line)]
        process = await asyncio.create_subprocess_exec(
            *("osascript", *flags, one, two, self._window),
            stdin=DEVNULL,
            stdout=PIPE,
            stderr=PIPE,
            env=self._env,
        )
        try:
            output, errors = await asyncio.wait_for(process.communicate(), APPLE_EVENT_SECONDS)
        except TimeoutError:
            raise _manager_error(f"Finder does not answer ({TIMED_OUT})") from None
        finally:
            if process.returncode is None:
                process.kill()
        if process.returncode:
            reason = errors.decode(errors="replace").strip().rpartition("execution error: ")[2]
            raise _manager_error(reason or "osascript failed")
        return output.decode().strip()


class MacFinder(FileManager):
    """Finder, operated through Apple events."""

    def __init__(
        self, window: HostWindow, root: RootFolder, umask: int, events: FinderScripting
    ) -> None:
        super().__init__(window, root, umask)
        self._events = events

    async def make_folder(self, path: Path) -> None:
        line = "make new folder at one with properties {name:two}"
        await self._run_change_script(path.parent, path.name, line)

    async def rename(self, path: Path, name: str) -> None:
        await self._run_change_script(path, name, "set name of one to two")

    async def move_or_copy(self, path: Path, folder: Path, is_copy: bool) -> None:
        """Moves or copies an item. Without `with replacing`, Finder fails if the name is taken."""
        verb = "duplicate" if is_copy else "move"
        await self._run_change_script(path, folder, f"{verb} one to two")

    async def scroll_to_item(self, path: Path) -> None:
        await self._events.tell(
            path,
            path.parent,
            "set target of Finder window id own to two",
            "set current view of Finder window id own to list view",
            "set index of Finder window id own to 1",
            "select one",
        )

    def visible_items(self, snapshot: AppSnapshot) -> dict[str, UiElement]:
        """Finds each row's first text field, which has its name. Sidebar rows have no fields."""
        elements = snapshot.front.descendants() if snapshot.front else ()
        rows = [each for each in elements if each.role == "row"]
        firsts = (next((t for t in row.descendants() if t.role == "textbox"), None) for row in rows)
        return {field.node.value or "": field for field in firsts if field and field.box}

    async def _run_change_script(self, one: Path, two: Path | str, line: str) -> None:
        try:
            await self._events.tell(one, two, line)
        except OSError as error:
            # After a timeout, Finder keeps working.
            if _applescript_error_number(error) != TIMED_OUT:
                raise


class Thunar(FileManager):
    """Thunar, operated through its keys. Fields and selections are read back before use."""

    _shows_hidden = False

    async def make_folder(self, path: Path) -> None:
        await self._go_to_folder(path.parent)
        await self._enter_name("ctrl+shift+n", path.name)

    async def rename(self, path: Path, name: str) -> None:
        await self._select_item(path)
        await self._enter_name("F2", name)

    async def move_or_copy(self, path: Path, folder: Path, is_copy: bool) -> None:
        await self._select_item(path)
        await self._window.send_inputs(_key_press("ctrl+c" if is_copy else "ctrl+x"))
        await self._go_to_folder(folder)
        await self._window.send_inputs(_key_press("ctrl+v"))

    async def scroll_to_item(self, path: Path) -> None:
        window = self._window
        await self._go_to_folder(path.parent)
        if path.name.startswith(".") and not self._shows_hidden:
            self._shows_hidden = True
            await window.send_inputs(_key_press("ctrl+h"))
        # Scroll to the top first, and then down until the list stops changing.
        seen, distance = None, -1e5
        while not await window.until(lambda s: path.name in self.visible_items(s), SCROLL_SECONDS):
            items, table = await window.until(lambda s: (self.visible_items(s), _file_table(s)), 0)
            if items.keys() == seen or not table or not table.box:
                raise _manager_error(f"the file manager does not show {quote(path.name)}")
            await window.send_inputs(MouseWheel(centre(table.box), Point(0, distance)))
            seen = items.keys() if distance > 0 else None
            distance = table.box.height / 2

    def visible_items(self, snapshot: AppSnapshot) -> dict[str, UiElement]:
        rows = table.children if (table := _file_table(snapshot)) else []
        cells = [each for each in rows if each.role == "cell" and each.box]
        left = min((cell.box.x for cell in cells if cell.box), default=0)
        return {cell.name: cell for cell in cells if cell.box and cell.box.x == left}

    async def _go_to_folder(self, folder: Path) -> None:
        window = self._window

        def is_there(snapshot: AppSnapshot) -> bool:
            fields = [each for each in snapshot.elements.values() if each.takes_text]
            is_shown = any(Path(each.node.value or "") == folder for each in fields)
            return is_shown and not any(each.has("focused") for each in fields)

        if not await window.until(is_there, 0):
            # Thunar would complete the path to a file's, and open that. Backspace prevents that.
            await window.send_inputs(_key_press("ctrl+l"))
            await self._enter_text(f"{folder}/", TypeText("?"), _key_press("Backspace"))
            if not await window.until(is_there, WAIT_SECONDS):
                raise _manager_error(f"the file manager does not open {quote(folder.name)}")
        if not await window.until(_file_table, 0):
            await window.send_inputs(_key_press("ctrl+2"))
            await window.until(_file_table, WAIT_SECONDS)

    async def _select_item(self, path: Path) -> None:
        def is_chosen(snapshot: AppSnapshot) -> bool:
            cells = self.visible_items(snapshot)
            return [name for name, cell in cells.items() if cell.has("selected")] == [path.name]

        await self.scroll_to_item(path)
        cell = (await self._window.until(self.visible_items, 0)).get(path.name)
        if cell and cell.box and not await self._window.until(is_chosen, 0):
            await self._window.send_inputs(MouseClick(centre(cell.box)))
        if not await self._window.until(is_chosen, WAIT_SECONDS):
            raise _manager_error(f"the file manager does not select {quote(path.name)}")

    async def _enter_name(self, keys: str, name: str) -> None:
        """Presses the keys that open a dialog for a name, and enters the name."""
        window = self._window
        await window.send_inputs(_key_press(keys))
        if not await window.until(lambda s: s.modal and s.modal.window and s.focused, WAIT_SECONDS):
            raise _manager_error("the file manager does not ask for the name")
        await self._enter_text(name)
        await self._window.until(lambda snapshot: not snapshot.modal, WAIT_SECONDS)

    async def _enter_text(self, text: str, *then: InputEvent) -> None:
        """Replaces the focused field's text, checks it, and presses Enter."""
        window = self._window
        await window.send_inputs(_key_press("ctrl+a"), TypeText(text), *then)
        if not await window.until(
            lambda s: s.focused and s.focused.node.value == text, WAIT_SECONDS
        ):
            await window.send_inputs(_key_press("Escape"))
            raise _manager_error(f"the file manager does not take {quote(text)} as it is typed")
        await window.send_inputs(_key_press("Enter"))


async def open_file_manager(
    root: RootFolder, plan: RunPlan, caller: Caller, home: Home, cleanup: Cleanup
) -> FileManager:
    """Opens a window of the platform's file manager on the root."""
    launcher, env = WindowLauncher(plan, caller, home, cleanup), plan.launch_env
    if sys.platform != "darwin":
        find_program("thunar", env)
        # Thunar takes only the real pointer and keys.
        is_private = not launcher.begin.allow_foreground
        launcher.begin = replace(launcher.begin, private_desktop=is_private)
        window = await launcher.launch([*THUNAR_COMMAND, str(root.path)], env)
        return Thunar(window, root, caller.umask)
    # The preflight comes first, so that a locked desktop is never taken for a missing grant.
    desktop, events = await launcher.desktop(), FinderScripting(env)
    cleanup.add("Finder's window", events.close_window)
    await events.open_window(root.path)
    window = await desktop.open(HostWindow, await desktop.find(FINDER_BUNDLE_ID), is_launched=True)
    return MacFinder(window, root, caller.umask, events)


def _manager_error(reason: str) -> OSError:
    return OSError(errno.EIO, reason)


def _suits_file_manager(task: FileTask) -> bool:
    """Tells whether a file manager can do a task in one gesture.

    It never trashes, because an undo must know the item's name in the trash.
    """
    if task.kind not in ("mkdir", "move", "copy") or (task.item and task.item.kind == "link"):
        return False
    to = task.to or task.path
    is_renamed, is_moved = to.name != task.path.name, to.parent != task.path.parent
    is_plain = all(os.fspath(each).isprintable() for each in (task.path, to))
    return is_plain and not (is_renamed and (is_moved or task.kind == "copy"))


def _applescript_error_number(error: OSError) -> int:
    found = re.search(r"\((-?\d+)\)$", error.strerror or "")
    return int(found[1]) if found else 0


def _finder_fault(error: OSError) -> Fault:
    if _applescript_error_number(error) in (NOT_PERMITTED, WOULD_ASK):
        message = "macOS has not granted Automation of Finder to the app that skfiy runs under."
        pane = "System Settings > Privacy & Security > Automation"
        fix = Fix("Switch Finder on in {}, or drop {}.", pane, Flag("via"))
        return Fault("automation_denied", message, fix)
    fix = Fix("Answer the question that macOS may be showing, or drop {}.", Flag("via"))
    return Fault("driver_failed", f"Finder opened no window: {error.strerror}", fix)


def _file_table(snapshot: AppSnapshot) -> UiElement | None:
    """Returns the table of files in Thunar's tab, as opposed to the sidebar's table of places."""
    tables = (each for each in snapshot.elements.values() if each.role == "table")
    return next((table for table in tables if table.is_inside("tab")), None)


def _key_press(keys: str) -> PressKey:
    return PressKey(Chord.parse(keys))
