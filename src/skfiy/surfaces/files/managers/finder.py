"""Finder, through Apple events. Paths and names are arguments, and never part of a script."""

import asyncio
import re
from collections.abc import Mapping
from pathlib import Path
from subprocess import DEVNULL, PIPE

from skfiy.host.environment import without_secrets
from skfiy.model.errors import Fault
from skfiy.surfaces.files.managers.manager import FileManager, not_done
from skfiy.surfaces.files.root import Root
from skfiy.surfaces.native.desktop import HostWindow
from skfiy.surfaces.native.snapshot import AppSnapshot, UiElement

BUNDLE_ID = "com.apple.finder"
SECONDS = 130
"""A little over the two minutes that an Apple event waits, as for the user to answer macOS."""
NOT_PERMITTED, WOULD_ASK, TIMED_OUT = -1743, -1744, -1712
# Finder would take `POSIX file` for a term of its own, so these come before the `tell`.
PREAMBLE = (
    "set one to POSIX file (item 1 of argv) as alias",
    "set two to item 2 of argv",
    'if two starts with "/" then set two to POSIX file two as alias',
    "set own to (item 3 of argv) as integer",
)


class Events:
    """Talks to Finder about one window of skfiy's own."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self._env, self._window = without_secrets(env), "0"

    async def open_window(self, root: Path) -> None:
        try:
            self._window = await self.tell(root, "", "return id of (make new Finder window to one)")
        except OSError as error:
            raise _blocker(error) from None

    async def close_window(self) -> None:
        if self._window != "0":
            line = "if exists Finder window id own then close Finder window id own"
            await self.tell(Path("/"), "", line)

    async def tell(self, one: Path, two: Path | str, *lines: str) -> str:
        """The lines may speak of `one`, `two` and the window's id `own`."""
        script = (
            "on run argv",
            *PREAMBLE,
            'tell application "Finder"',
            *lines,
            "end tell",
            "end run",
        )
        flags = [word for line in script for word in ("-e", line)]
        process = await asyncio.create_subprocess_exec(
            *("osascript", *flags, one, two, self._window),
            stdin=DEVNULL,
            stdout=PIPE,
            stderr=PIPE,
            env=self._env,
        )
        try:
            said, complaint = await asyncio.wait_for(process.communicate(), SECONDS)
        except TimeoutError:
            raise not_done(f"Finder does not answer ({TIMED_OUT})") from None
        finally:
            if process.returncode is None:
                process.kill()
        if process.returncode:
            reason = complaint.decode(errors="replace").strip().rpartition("execution error: ")[2]
            raise not_done(reason or "osascript failed")
        return said.decode().strip()


class Finder(FileManager):
    def __init__(self, window: HostWindow, root: Root, umask: int, events: Events) -> None:
        super().__init__(window, root, umask)
        self._events = events

    async def make_folder(self, path: Path) -> None:
        await self._change(
            path.parent, path.name, "make new folder at one with properties {name:two}"
        )

    async def rename(self, path: Path, name: str) -> None:
        await self._change(path, name, "set name of one to two")

    async def transfer(self, path: Path, folder: Path, is_copy: bool) -> None:
        """Without `replacing`, both fail where the name is taken."""
        await self._change(path, folder, f"{'duplicate' if is_copy else 'move'} one to two")

    async def show(self, path: Path) -> None:
        await self._events.tell(
            path,
            path.parent,
            "set target of Finder window id own to two",
            "set current view of Finder window id own to list view",
            "set index of Finder window id own to 1",
            "select one",
        )

    def names(self, scene: AppSnapshot) -> dict[str, UiElement]:
        """A row's first field holds its name. The sidebar's rows have labels, and no fields."""
        rows = [t for t in scene.front.descendants() if t.role == "row"] if scene.front else []
        firsts = (next((t for t in row.descendants() if t.role == "textbox"), None) for row in rows)
        return {field.node.value or "": field for field in firsts if field and field.box}

    async def _change(self, one: Path, two: Path | str, line: str) -> None:
        try:
            await self._events.tell(one, two, line)
        except OSError as error:
            if _number(error) != TIMED_OUT:  # Finder then goes on, and the disk will tell.
                raise


def _number(error: OSError) -> int:
    found = re.search(r"\((-?\d+)\)$", error.strerror or "")
    return int(found[1]) if found else 0


def _blocker(error: OSError) -> Fault:
    if _number(error) in (NOT_PERMITTED, WOULD_ASK):
        return Fault(
            "automation_denied",
            "macOS has not granted Automation of Finder to the app that skfiy runs under.",
            "Switch Finder on in System Settings > Privacy & Security > Automation, or drop --via.",
        )
    fix = "Answer the question that macOS may be showing, or drop --via."
    return Fault("driver_failed", f"Finder opened no window: {error.strerror}", fix)
