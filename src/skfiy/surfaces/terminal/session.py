"""A running shell: what it is doing, what it shows, and the keys that go to it."""

import asyncio
import os
import re
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from signal import SIGHUP
from typing import NamedTuple

import psutil

from skfiy.evidence.redaction import Secrets
from skfiy.host.cleanup import Cleanup
from skfiy.model.caller import Caller
from skfiy.model.errors import Fault
from skfiy.surfaces.terminal import foreground
from skfiy.surfaces.terminal.foreground import Foreground
from skfiy.surfaces.terminal.shell import find_program, find_shell, shell_environment, start_up
from skfiy.surfaces.terminal.text import conceal, mend_wraps, plain
from skfiy.surfaces.terminal.tmux import Tmux
from skfiy.surfaces.terminal.transcript import Transcript

START_SECONDS = 30
ASK_SECONDS = 3
REPORT_LINE = "\x1b[7777~"
MARGIN = 100
"""Rows above the screen that are read too, as a secret may start there."""
# How long a program must be silent to count as waiting, by how sure the sign is.
READ_QUIET, RAW_QUIET, PROMPT_QUIET = 0.03, 0.12, 0.4
MAX_PROMPT, SHOWN_PROMPT = 10_000, 200
_PASSWORD = re.compile(r"(?i)\bpass(?:word|phrase)\b[^:]*: *\**\Z")
_ASKING = re.compile(r"[:?>\])$#] ?\Z")


class Pane(NamedTuple):
    is_full_screen: bool
    has_application_arrows: bool
    width: int
    cursor: str


class Session:
    def __init__(self, secrets: Secrets) -> None:
        self._secrets, self._nonce = secrets, os.urandom(8).hex()
        self.transcript = Transcript(self._nonce, self._acknowledge)
        self.has_exited = False
        self._news = asyncio.Event()
        self._sent_at = 0.0

    async def start(self, env: Mapping[str, str], caller: Caller, cleanup: Cleanup) -> None:
        """Returns at the first prompt. A key sent any sooner might be lost."""
        path, shell = find_program("tmux", env), find_shell(env)
        # Not TMPDIR: the path of a socket must be short.
        folder = Path(tempfile.mkdtemp(prefix="skfiy-tmux-", dir="/tmp"))
        self.name, self.tmux = Path(shell).name, Tmux(path, folder)
        argv = start_up(shell, folder, self._nonce)
        try:
            async with asyncio.timeout(START_SECONDS):
                await self.tmux.start(argv, shell_environment(env), caller, cleanup, self._hear)
                pid, self._tty = await self.tmux.values("pane_pid", "pane_tty")
                self.tmux.program.track()
                while self.transcript.phase != "prompt":
                    await self.pane()
                    if self.has_exited:
                        raise self._no_prompt(shell, "ended before its first prompt")
                    await self.wait(0.1)
        except TimeoutError:
            raise self._no_prompt(shell, f"gave no prompt in {START_SECONDS} s") from None
        self._shell = psutil.Process(int(pid))
        self._argv = self._shell.cmdline()
        cleanup.add("the shell", self._hang_up)

    @property
    def is_at_prompt(self) -> bool:
        return self.transcript.phase in ("prompt", "continued") and not self.has_exited

    async def wait(self, seconds: float) -> None:
        """Until the shell enters another phase or reports its line."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._news.wait()
        self._news.clear()

    async def until(self, condition: Callable[[], object], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not condition() and (left := deadline - time.monotonic()) > 0:
            await self.wait(left)
        return bool(condition())

    async def send(self, keys: str) -> None:
        await self.tmux.send(keys)
        self._sent_at = time.monotonic()

    async def read_line(self) -> tuple[str, int] | None:
        """Asks the line editor for its text and cursor. None if it does not answer."""
        transcript, turns = self.transcript, self.transcript.turns
        transcript.reported = None
        await self.send(REPORT_LINE)
        await self.until(lambda: transcript.reported or transcript.turns != turns, ASK_SECONDS)
        return transcript.reported

    async def pane(self) -> Pane:
        """Also finds out whether the shell has exited."""
        names = "pane_dead pane_dead_status pane_dead_signal alternate_on keypad_cursor_flag"
        found = await self.tmux.values(*names.split(), "pane_width", "cursor_x", "cursor_y")
        dead, code, signal, alternate, arrows, width, *cursor = found
        if dead == "1" and not (code or signal):
            # tmux can miss the signal of its child's end. That of another makes it look again.
            await self.tmux.ask("run-shell -b true")
        elif dead == "1":
            self.has_exited = True
            if job := self.transcript.open_job:
                job.code = int(code) if code else 128 + (int(signal) if signal.isdecimal() else 0)
        return Pane(alternate == "1", arrows == "1", int(width), ",".join(cursor))

    def front(self) -> Foreground | None:
        return foreground.look(self._shell, self._argv, self._tty)

    def count_jobs(self) -> int:
        """Those that run in the background, or are stopped."""
        with suppress(psutil.Error):
            return sum(child.status() != psutil.STATUS_ZOMBIE for child in self._shell.children())
        return 0

    async def is_waiting(self) -> bool:
        """Whether all that was sent has been dealt with, and only input can change anything."""
        transcript = self.transcript
        quiet = time.monotonic() - max(transcript.heard_at, self._sent_at)
        volume = transcript.volume
        if quiet < READ_QUIET or not (front := self.front()) or not front.is_asleep:
            return False
        is_waiting = (
            front.is_reading
            or self.is_at_prompt
            or (front.is_raw and front.may_poll and quiet >= RAW_QUIET)
            or (front.may_poll and quiet >= PROMPT_QUIET and _ASKING.search(self.last_line()))
        )
        await self.pane()  # By its answer, tmux has passed on what it was holding.
        return bool(is_waiting) and transcript.volume == volume and transcript.phase != "between"

    def note_typed(self, text: str) -> None:
        """A secret in it is then known wherever the screen echoes it."""
        self._secrets.redact(text)

    def last_line(self) -> str:
        job = self.transcript.open_job
        line = plain(job.raw[-MAX_PROMPT:].rpartition(b"\n")[2]) if job else ""
        return conceal(line, self._secrets, is_open=True)[-SHOWN_PROMPT:]

    def asks_for_password(self, front: Foreground) -> bool:
        """A shell's hidden lines are still commands, unless its prompt says otherwise."""
        is_hidden = front.is_hiding and front.reader != "shell"
        return is_hidden or bool(_PASSWORD.search(self.last_line()))

    async def screen(self, history: bool = False) -> list[str]:
        """Without secrets, and without the empty rows at its end."""
        pane = await self.pane()
        is_open = self.transcript.phase == "running"
        above = "" if pane.is_full_screen else "-S -" if history else f"-S -{MARGIN}"
        rows, shown = await asyncio.gather(self.tmux.capture(above), self.tmux.capture())
        text = "\n".join(map(str.rstrip, mend_wraps(rows, pane.width, self._secrets))).rstrip()
        lines = conceal(text, self._secrets, is_open).split("\n")
        height = "\n".join(shown).rstrip().count("\n") + 1
        return lines if history else lines[-height:]

    async def shows_a_secret(self, is_secret: Callable[[str], bool]) -> bool:
        """Of the screen as a person sees it, where nothing is concealed."""
        pane, rows = await self.pane(), await self.tmux.capture(f"-S -{MARGIN}")
        text = "\n".join(mend_wraps(rows, pane.width, self._secrets))
        return is_secret(text) or conceal(text, self._secrets, is_open=True) != text

    def _hear(self, data: bytes) -> None:
        transcript = self.transcript
        before = transcript.turns, transcript.reported
        transcript.feed(data)
        if (transcript.turns, transcript.reported) != before:
            self._news.set()

    def _acknowledge(self, token: str) -> None:
        self.tmux.send(f"{token}\x1f")

    def _no_prompt(self, shell: str, what: str) -> Fault:
        said = self._secrets.redact(plain(self.transcript.chatter)).strip()[-500:]
        message = f"{shell} {what}." + f" It said:\n{said}" * bool(said)
        return Fault("shell_failed", message, "Set SHELL to a zsh, or to a bash of 4.4 or later.")

    async def _hang_up(self) -> None:
        """As closing a window does. An interactive shell ignores a polite request to end."""
        self.tmux.program.track()
        with suppress(psutil.Error):
            self._shell.send_signal(SIGHUP)
