"""A shell in a private tmux server: how it starts, what it shows, and how keys reach it."""

import asyncio
import os
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from signal import SIGHUP
from typing import NamedTuple

import psutil

from skfiy.evidence.redaction import Secrets
from skfiy.host.environment import find_program
from skfiy.host.processes import Cleanup
from skfiy.model.caller import Caller
from skfiy.model.errors import Fault
from skfiy.surfaces.terminal.foreground import Foreground, foreground_of, has_unread_input
from skfiy.surfaces.terminal.output import join_wrapped_secrets, plain_text, redact
from skfiy.surfaces.terminal.screen import mark_highlights
from skfiy.surfaces.terminal.tmux import TmuxServer
from skfiy.surfaces.terminal.transcript import ShellTranscript

SHELLS = ("zsh", "bash") if sys.platform == "darwin" else ("bash", "zsh")
# With these, a command could mean something other than what was judged.
_UNSAFE_VARIABLES = re.compile(
    r"BASH_FUNC_.*|BASH_ENV|ENV|BASHOPTS|SHELLOPTS|PROMPT_COMMAND|PS\d|TMUX.*"
)
# A pager would hold up every long output, and less can start a shell.
_OVERRIDES = {
    **dict.fromkeys(("PAGER", "GIT_PAGER", "MANPAGER", "SYSTEMD_PAGER"), "cat"),
    "LESSSECURE": "1",
    "INPUTRC": os.devnull,
}

START_SECONDS = 30
REPLY_SECONDS = 3
REPORT_LINE = "\x1b[7777~"
MARGIN_ROWS = 100
"""How many rows above the screen are read too, since a secret may start there."""
# How long a program must be silent to count as waiting. Weaker evidence needs longer.
READ_QUIET, RAW_QUIET, PROMPT_QUIET = 0.03, 0.12, 0.4
KEY_PAUSE = 0.15
"""Chat programs take an Enter that follows text sooner than this as part of a paste."""
MAX_PROMPT, SHOWN_PROMPT = 10_000, 200
_PASSWORD = re.compile(r"(?i)\bpass(?:word|phrase)\b[^:]*: *\**\Z")
_PROMPT_END = re.compile(r"[:?>\])$#] ?\Z")


class PaneStatus(NamedTuple):
    """What tmux reports about the shell's pane."""

    is_full_screen: bool
    has_application_arrows: bool
    width: int
    row: int
    """The cursor's row, counted from 1."""
    column: int


class ShellSession:
    """The running shell of a terminal run."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets, self._nonce = secrets, os.urandom(8).hex()
        self.transcript = ShellTranscript(self._nonce, self._acknowledge_mark)
        self.has_exited = False
        self._changed = asyncio.Event()
        self._sent_at = 0.0
        self.reported_screen: list[str] = []
        """The rows of the running program's screen, as the caller last got them."""

    async def start(self, env: Mapping[str, str], caller: Caller, cleanup: Cleanup) -> None:
        """Starts the shell and waits for its first prompt, before which a key might be lost."""
        path, shell = find_program("tmux", env), find_shell(env)
        # Not TMPDIR: the path of a socket must be short.
        folder = Path(tempfile.mkdtemp(prefix="skfiy-tmux-", dir="/tmp"))
        self.name, self.tmux = Path(shell).name, TmuxServer(path, folder)
        argv = write_rc_file(shell, folder, self._nonce)
        try:
            async with asyncio.timeout(START_SECONDS):
                shell_env = shell_environment(env)
                await self.tmux.start(argv, shell_env, caller, cleanup, self._on_output)
                pid, self._tty = await self.tmux.values("pane_pid", "pane_tty")
                self.tmux.program.track()
                while self.transcript.phase != "prompt":
                    await self.pane()
                    if self.has_exited:
                        raise self._no_prompt_error(shell, "ended before its first prompt")
                    await self.wait(0.1)
        except TimeoutError:
            raise self._no_prompt_error(shell, f"gave no prompt in {START_SECONDS} s") from None
        self._shell = psutil.Process(int(pid))
        self._argv = self._shell.cmdline()
        cleanup.add("the shell", self._hang_up)

    @property
    def is_at_prompt(self) -> bool:
        return self.transcript.phase in ("prompt", "continued") and not self.has_exited

    async def wait(self, seconds: float) -> None:
        """Waits up to `seconds` for the shell to enter another phase or report its line."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._changed.wait()
        self._changed.clear()

    async def wait_until(self, condition: Callable[[], object], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not condition() and (left := deadline - time.monotonic()) > 0:
            await self.wait(left)
        return bool(condition())

    async def send(self, keys: str) -> None:
        await self.tmux.send(keys)
        self._sent_at = time.monotonic()

    async def pause_between_keys(self) -> None:
        """Waits until the program has read the last keys, and as long again as a person would."""
        deadline = time.monotonic() + REPLY_SECONDS
        while has_unread_input(self._tty) and time.monotonic() < deadline:
            await asyncio.sleep(READ_QUIET)
            self._sent_at = time.monotonic()
        await asyncio.sleep(self._sent_at + KEY_PAUSE - time.monotonic())

    async def read_line(self) -> tuple[str, int] | None:
        """Asks the line editor for its text and cursor. Returns None if it does not answer."""
        transcript, phase_count = self.transcript, self.transcript.phase_count
        transcript.reported = None
        await self.send(REPORT_LINE)
        await self.wait_until(
            lambda: transcript.reported or transcript.phase_count != phase_count, REPLY_SECONDS
        )
        return transcript.reported

    async def pane(self) -> PaneStatus:
        """Reads the pane's status, and sets `has_exited` if the shell has exited."""
        names = "pane_dead pane_dead_status pane_dead_signal alternate_on keypad_cursor_flag"
        found = await self.tmux.values(*names.split(), "pane_width", "cursor_x", "cursor_y")
        dead, code, signal, alternate, arrows, width, column, row = found
        self.transcript.cursor_row = int(row)
        if dead == "1" and not (code or signal):
            # tmux can miss the signal of its child's end. Another child's makes it check again.
            await self.tmux.command("run-shell -b true")
        elif dead == "1":
            self.has_exited = True
            if job := self.transcript.open_job:
                job.code = int(code) if code else 128 + (int(signal) if signal.isdecimal() else 0)
        return PaneStatus(
            alternate == "1", arrows == "1", int(width), int(row) + 1, int(column) + 1
        )

    def foreground(self) -> Foreground | None:
        return foreground_of(self._shell, self._argv, self._tty)

    def count_jobs(self) -> int:
        """Counts the shell's background and stopped jobs."""
        with suppress(psutil.Error):
            return sum(child.status() != psutil.STATUS_ZOMBIE for child in self._shell.children())
        return 0

    async def is_waiting_for_input(self) -> bool:
        """Tells whether the foreground program has read all its input, and is waiting for more."""
        transcript = self.transcript
        quiet = time.monotonic() - max(transcript.last_output_at, self._sent_at)
        bytes_received = transcript.bytes_received
        if quiet < READ_QUIET or not (foreground := self.foreground()) or not foreground.is_asleep:
            return False
        is_ready = foreground.is_reading or self.is_at_prompt
        if not is_ready and foreground.may_poll:
            is_prompting = quiet >= PROMPT_QUIET and bool(_PROMPT_END.search(self.last_line()))
            is_ready = is_prompting or (foreground.is_raw and quiet >= RAW_QUIET)
        await self.pane()  # Once tmux answers, it has passed on the output that it had buffered.
        is_silent = transcript.bytes_received == bytes_received
        return is_ready and is_silent and transcript.phase != "between"

    def scan_for_secrets(self, text: str) -> None:
        """Scans typed text, so that a secret in it is redacted wherever the screen echoes it."""
        self._secrets.redact(text)

    def last_line(self) -> str:
        """Returns the redacted last line of the running command, which may be its prompt."""
        job = self.transcript.open_job
        line = plain_text(job.raw[-MAX_PROMPT:].rpartition(b"\n")[2]) if job else ""
        return redact(line, self._secrets, is_open=True)[-SHOWN_PROMPT:]

    def asks_for_password(self, foreground: Foreground) -> bool:
        """Tells whether the foreground program is prompting for a password."""
        # A shell's hidden lines are still commands, unless its prompt says otherwise.
        is_hidden = foreground.is_echo_off and foreground.reader != "shell"
        return is_hidden or bool(_PASSWORD.search(self.last_line()))

    async def screen(self, history: bool = False) -> list[str]:
        """Returns the redacted rows of the screen, without the empty ones at its end."""
        pane = await self.pane()
        is_open = self.transcript.phase == "running"
        above = ""
        if not pane.is_full_screen:
            above = "-S -" if history else f"-S -{MARGIN_ROWS}"
        rows, shown = await asyncio.gather(self.tmux.capture(above), self.tmux.capture())
        rows = join_wrapped_secrets(rows, pane.width, self._secrets)
        text = "\n".join(map(str.rstrip, rows)).rstrip()
        lines = redact(text, self._secrets, is_open).split("\n")
        height = "\n".join(shown).rstrip().count("\n") + 1
        return lines if history else lines[-height:]

    async def with_highlights(self, lines: list[str]) -> list[str]:
        """Notes what the running program marks only by colour or reverse video in these lines."""
        if not self.transcript.open_job:
            return lines
        return mark_highlights(lines, await self.tmux.capture("-e"))

    async def shows_a_secret(self, is_secret: Callable[[str], bool]) -> bool:
        """Tells whether the real screen, which is not redacted, may show a secret."""
        pane, rows = await self.pane(), await self.tmux.capture(f"-S -{MARGIN_ROWS}")
        text = "\n".join(join_wrapped_secrets(rows, pane.width, self._secrets))
        return is_secret(text) or redact(text, self._secrets, is_open=True) != text

    def _on_output(self, data: bytes) -> None:
        transcript = self.transcript
        before = transcript.phase_count, transcript.reported
        transcript.feed(data)
        if (transcript.phase_count, transcript.reported) != before:
            self._changed.set()

    def _acknowledge_mark(self, token: str) -> None:
        self.tmux.send(f"{token}\x1f")

    def _no_prompt_error(self, shell: str, what: str) -> Fault:
        output = self._secrets.redact(plain_text(self.transcript.prompt_output)).strip()[-500:]
        message = f"{shell} {what}."
        if output:
            message += f" It said:\n{output}"
        return Fault("shell_failed", message, "Set SHELL to a zsh, or to a bash of 4.4 or later.")

    async def _hang_up(self) -> None:
        """Sends SIGHUP as a closing window does, since an interactive shell ignores SIGTERM."""
        self.tmux.program.track()
        with suppress(psutil.Error):
            self._shell.send_signal(SIGHUP)


def find_shell(env: Mapping[str, str]) -> str:
    """Returns the path of the caller's SHELL if that is bash or zsh, or else of one of those."""
    own = env.get("SHELL", "")
    for name in (own, *SHELLS) if Path(own).name in SHELLS else SHELLS:
        if found := shutil.which(name, path=env.get("PATH")):
            return found
    return find_program(SHELLS[0], env)


def shell_environment(env: Mapping[str, str]) -> dict[str, str]:
    """Returns the shell's environment, without variables that could change a command's meaning."""
    kept = {name: value for name, value in env.items() if not _UNSAFE_VARIABLES.fullmatch(name)}
    if not any(map(env.get, ("LC_ALL", "LC_CTYPE", "LANG"))):
        kept["LC_CTYPE"] = "UTF-8" if sys.platform == "darwin" else "C.UTF-8"
    return kept | _OVERRIDES


def write_rc_file(shell: str, folder: Path, nonce: str) -> list[str]:
    """Writes skfiy's start-up file, and returns the command that starts the shell with only it."""
    name = f"{Path(shell).name}rc"
    file = folder / f".{name}"
    file.write_text(Path(__file__).with_name(name).read_text().replace("@NONCE@", nonce))
    if name == "zshrc":
        return ["env", f"SHELL={shell}", f"ZDOTDIR={folder}", shell, "--no-globalrcs", "-i"]
    return ["env", f"SHELL={shell}", shell, "--rcfile", str(file), "-i"]
