"""Reads a session's panes, with the four tmux commands that change nothing."""

import asyncio
import os
import subprocess
import time
from dataclasses import dataclass
from typing import Literal

from skfiy.model.caller import Caller
from skfiy.model.elements import quote
from skfiy.model.errors import BadInput, Fault
from skfiy.surfaces.terminal.shell import find_program

Reading = Literal["has-session", "list-windows", "list-panes", "capture-pane"]

SECONDS = 10
MAX_PANES = 200
ABOVE = 20
"""Rows of history that are read too: a dead pane's last words may have scrolled away."""
TTY_CLOCK_STEP = 8
"""Linux moves a terminal's time of last write in steps of so many seconds."""
_WINDOW = "#{session_id} #{window_id} #{window_activity} #{session_name}:#{window_name}"
_PANE = (
    "#{window_id}|#{pane_id}|#{window_index}.#{pane_index}|#{pane_dead}|#{pane_dead_status}"
    "|#{pane_width}|#{pane_tty}|#{pane_current_command}"
)


@dataclass(frozen=True)
class Pane:
    id: str
    place: str
    window: str
    command: str
    is_dead: bool
    code: int | None
    width: int
    quiet_seconds: float
    rows: list[str]


class Reader:
    def __init__(self, session: str, caller: Caller) -> None:
        self._session, self._tmux = session, find_program("tmux", caller.env)
        # In any other locale, tmux replaces what is not ASCII in names.
        self._env = {**caller.env, "LC_ALL": "C.UTF-8"}
        self._directory = caller.directory

    async def read(self) -> list[Pane]:
        """Empty if there is no such session."""
        # Without the =, tmux would take any session whose name starts like this one.
        target = f"={self._session}:"
        if await self._call("has-session", "-t", target) is None:
            return []
        windows, session_id = {}, ""
        for line in await self._call("list-windows", "-t", target, "-F", _WINDOW) or ():
            if len(fields := line.split(" ", 3)) == 4:
                name, _, window = fields[3].partition(":")
                if name == self._session:  # tmux also takes an id, such as $0, for a name.
                    session_id, windows[fields[1]] = fields[0], (window, int(fields[2]))
        if not windows:
            return []
        listed = await self._call("list-panes", "-s", "-t", session_id, "-F", _PANE) or []
        if len(listed) > MAX_PANES:
            message = f"The session has {len(listed)} panes, and the limit is {MAX_PANES}."
            raise BadInput("too_many_panes", message, "Split it into several sessions.")
        panes = [await self._pane(line.split("|", 7), windows) for line in listed]
        return [pane for pane in panes if pane]

    def missing(self) -> Fault:
        fix = "Give its exact name, as `tmux list-sessions` shows it."
        return Fault("session_missing", f"tmux has no session {quote(self._session)}.", fix)

    async def _pane(self, fields: list[str], windows: dict[str, tuple[str, int]]) -> Pane | None:
        """None if it came or went while the session was being read."""
        if len(fields) != 8 or fields[0] not in windows:
            return None
        window_id, id, place, dead, code, width, tty, command = fields
        rows = await self._call("capture-pane", "-p", "-J", "-S", f"-{ABOVE}", "-t", id)
        if rows is None:
            return None
        window, active_at = windows[window_id]
        # tmux knows only when the window last had output, which a busy neighbour keeps fresh.
        quiet = max(time.time() - min(active_at + 1, _written_at(tty)), 0)
        status = int(code) if code else None
        return Pane(id, place, window, command, dead == "1", status, int(width), quiet, rows)

    async def _call(self, command: Reading, *words: str) -> list[str] | None:
        try:
            done = await asyncio.to_thread(
                subprocess.run,
                [self._tmux, command, *words],
                env=self._env,
                cwd=self._directory if self._directory.is_dir() else "/",
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=SECONDS,
            )
        except subprocess.TimeoutExpired:
            fix = "See whether its server is stopped or overloaded."
            raise Fault("tmux_unresponsive", f"tmux gave no answer in {SECONDS} s.", fix) from None
        said = done.stderr.decode(errors="replace").strip()
        is_absent = any(words in said for words in ("can't find", "no server", "No such file"))
        if done.returncode and not (is_absent or "server exited" in said or "no current" in said):
            raise Fault(
                "tmux_failed", f"tmux {command} failed: {said}", "Try `tmux list-sessions`."
            )
        return None if done.returncode else done.stdout.decode(errors="replace").split("\n")[:-1]


def _written_at(tty: str) -> float:
    try:
        return os.stat(tty).st_mtime + TTY_CLOCK_STEP
    except OSError:
        return time.time()
