"""The assumptions about macOS that `skfiy mac check` tests, and what each check is given."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from skfiy.host.processes import Cleanup
from skfiy.model.caller import Caller

T = TypeVar("T")
WAIT_SECONDS = 15
SAMPLE_TITLE = "skfiy check"


class NotSo(Exception):
    """An assumption does not hold. The message must tell nothing of the user's apps or files."""


@dataclass(frozen=True)
class Lab:
    """A check's empty folder and environment, and the cleanup that follows it."""

    caller: Caller
    cleanup: Cleanup


def expect(condition: object, claim: str, seen: object = "") -> None:
    if not condition:
        raise NotSo(f"Not so: {claim}. {seen}")


async def eventually(poll: Callable[[], Awaitable[T | None]], claim: str) -> T:
    deadline = time.monotonic() + WAIT_SECONDS
    while not (seen := await poll()) and time.monotonic() < deadline:
        await asyncio.sleep(0.1)
    expect(seen, claim)
    assert seen
    return seen


class Assumption(NamedTuple):
    """One thing that skfiy assumes, and the check that tests it."""

    name: str
    claim: str
    function: str
    """The check, as `module:name`. It is imported only in its own process."""
    needs: str = ""
    """An earlier assumption, without which this one cannot be tested."""
    seconds: float = 60
    uses_foreground: bool = False


def _assume(name: str, module: str, claim: str, needs: str = "") -> Assumption:
    function = f"skfiy.health.macos.{module}:check_{name.replace('-', '_')}"
    return Assumption(name, claim, function, needs, uses_foreground=name == "real-input")


ASSUMPTIONS = (
    _assume("own-app", "system", "skfiy.app starts a program, and holds its permissions"),
    _assume("processes", "system", "A program's processes are found and ended, even detached ones"),
    _assume("terminal", "system", "A shell runs a command, and a waiting program is seen to wait"),
    _assume("browser", "system", "A browser starts, and takes the Mac's editing keys"),
    _assume("files", "system", "A rename never overwrites, and a copy keeps its attributes"),
    _assume("trash", "system", "A file comes back from the Trash"),
    _assume("preferences", "system", "A domain of preferences can be seen to be empty"),
    _assume("pasteboard", "pasteboard", "A pasteboard's items can be saved and put back"),
    _assume("ocr", "system", "Vision reads text, and tells where it is"),
    _assume("desktop", "system", "The session is awake and unlocked, and skfiy has its grants"),
    _assume("windows", "desktop", "An app and its window are listed", "desktop"),
    _assume("status-panel", "desktop", "A panel at the menu bar's level is a window", "windows"),
    _assume("tree", "desktop", "Fields, switches and default buttons are read right", "windows"),
    _assume("actions", "desktop", "An app in the background takes a value and a press", "windows"),
    _assume("posted-keys", "desktop", "An app in the background takes keys", "windows"),
    _assume("capture", "desktop", "A window's picture matches its box", "windows"),
    _assume("second-capture", "desktop", "Two processes can capture side by side", "windows"),
    _assume("real-input", "desktop", "A click and keys arrive, and count as skfiy's", "windows"),
    _assume(
        "system-app", "system", "Calculator starts, is found, and ends with its run", "desktop"
    ),
)
NOT_CHECKED = (
    "Finder and its Automation prompt: skfiy smoke finder",
    "Ghostty: skfiy smoke ghostty",
    "The Chrome extension: skfiy smoke chrome",
    "The pet and its hotkey: skfiy smoke ui",
    "Menus, sheets, Electron apps, `skfiy verify`, and the prompts for Bluetooth and the network",
)
