"""A running shell: what it is doing, what it shows, and the keys that go to it."""

import asyncio
import os
import re
import shlex
import shutil
import socket
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from signal import SIGHUP
from typing import NamedTuple

import psutil

from skfiy.evidence.redaction import Secrets
from skfiy.host.cleanup import Cleanup
from skfiy.host.environment import find_program
from skfiy.host.processes import ManagedProgram
from skfiy.model.caller import Caller
from skfiy.model.errors import Fault
from skfiy.surfaces.terminal import foreground
from skfiy.surfaces.terminal.foreground import Foreground
from skfiy.surfaces.terminal.output import ShellTranscript, join_wrapped_secrets, plain_text, redact

SHELLS = ("zsh", "bash") if sys.platform == "darwin" else ("bash", "zsh")
# With these, a command could mean something other than what was judged.
_REWRITING = re.compile(r"BASH_FUNC_.*|BASH_ENV|ENV|BASHOPTS|SHELLOPTS|PROMPT_COMMAND|PS\d|TMUX.*")
# A pager would hold up every long output, and less can start a shell.
_OVERRIDES = {
    **dict.fromkeys(("PAGER", "GIT_PAGER", "MANPAGER", "SYSTEMD_PAGER"), "cat"),
    "LESSSECURE": "1",
    "INPUTRC": os.devnull,
}


def find_shell(env: Mapping[str, str]) -> str:
    """The caller's own, if skfiy can follow it."""
    own = env.get("SHELL", "")
    for name in (own, *SHELLS) if Path(own).name in SHELLS else SHELLS:
        if found := shutil.which(name, path=env.get("PATH")):
            return found
    return find_program(SHELLS[0], env)


def shell_environment(env: Mapping[str, str]) -> dict[str, str]:
    kept = {name: value for name, value in env.items() if not _REWRITING.fullmatch(name)}
    if not any(map(env.get, ("LC_ALL", "LC_CTYPE", "LANG"))):
        kept["LC_CTYPE"] = "UTF-8" if sys.platform == "darwin" else "C.UTF-8"
    return kept | _OVERRIDES


def write_rc_file(shell: str, folder: Path, nonce: str) -> list[str]:
    """Writes the start-up file, and gives the command that starts the shell with no other."""
    name = f"{Path(shell).name}rc"
    file = folder / f".{name}"
    file.write_text(Path(__file__).with_name(name).read_text().replace("@NONCE@", nonce))
    if name == "zshrc":
        return ["env", f"SHELL={shell}", f"ZDOTDIR={folder}", shell, "--no-globalrcs", "-i"]
    return ["env", f"SHELL={shell}", shell, "--rcfile", str(file), "-i"]


COLUMNS, ROWS = 120, 36
PANE = "%0"
KEYS_A_COMMAND = 500
LONGEST_LINE = 1 << 24
GRACE_SECONDS = 0.5
TMUX_CONFIG = """
set -g default-terminal screen-256color
set -g history-limit 10000
set -g remain-on-exit on
set -g status off
set -s escape-time 0
set -s set-clipboard off
"""
# With -D the server stays a child of its keeper. It then takes no command, so a client brings it.
START_SCRIPT = f"""
tmux=$1 socket=$2/socket settings=$2/tmux.conf; shift 2
"$tmux" -D -S "$socket" -f "$settings" 3<&- 4>&- &
until "$tmux" -N -S "$socket" list-sessions >/dev/null 2>&1; do kill -0 $! || exit; sleep 0.01; done
exec "$tmux" -N -u -S "$socket" -C new-session -s skfiy -x {COLUMNS} -y {ROWS} "$@" <&3 >&4
"""


class TmuxServer:
    def __init__(self, path: str, folder: Path) -> None:
        self._path, self._folder = path, folder
        self._replies: deque[asyncio.Future[list[str]]] = deque()
        self._is_gone = False
        self.socket = folder / "socket"
        self.attach_argv = [path, "-u", "-S", str(self.socket), "attach"]
        self.attach = shlex.join(["tmux", "-S", str(self.socket), "attach"])
        """The command with which a person sees the terminal."""

    async def start(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        caller: Caller,
        cleanup: Cleanup,
        on_output: Callable[[bytes], None],
    ) -> None:
        """Runs `argv` in its one pane. The folder goes when the server does."""
        (self._folder / "tmux.conf").write_text(TMUX_CONFIG)
        near, far = socket.socketpair()
        with far:
            self.program = ManagedProgram(
                "the terminal",
                ["/bin/sh", "-c", START_SCRIPT, "skfiy", self._path, str(self._folder), *argv],
                env=env,
                directory=caller.directory,
                cleanup=cleanup,
                grace=GRACE_SECONDS,
                umask=caller.umask,
                folder=self._folder,
                channel=far,
                may_detach=True,
            )
        reader, self._writer = await asyncio.open_unix_connection(sock=near, limit=LONGEST_LINE)
        first = self._expect()
        self._reading = asyncio.create_task(self._read(reader, on_output))
        cleanup.add("the line to tmux", self._hang_up)
        await first

    def ask(self, command: str) -> asyncio.Future[list[str]]:
        """Commands take effect in the order in which they are asked, awaited or not."""
        if self._is_gone:
            raise self._gone()
        self._writer.write(f"{command}\n".encode())
        return self._expect()

    def send(self, keys: str) -> asyncio.Future[list[str]]:
        """As bytes, so that no text can be taken for a key's name or for a command."""
        data = keys.encode(errors="replace")
        # A person who scrolls back would otherwise get the keys.
        reply = self.ask(f"copy-mode -q -t {PANE}")
        for start in range(0, len(data), KEYS_A_COMMAND):
            piece = data[start : start + KEYS_A_COMMAND]
            reply = self.ask(f"send-keys -t {PANE} -H {piece.hex(' ')}")
        return reply

    async def values(self, *names: str) -> list[str]:
        template = "|".join(f"#{{{name}}}" for name in names)
        [line] = await self.ask(f"display-message -p -t {PANE} '{template}'")
        return line.split("|")

    async def capture(self, flags: str = "") -> list[str]:
        """The screen, with wrapped lines joined."""
        return await self.ask(f"capture-pane -p -J -t {PANE} {flags}")

    def _expect(self) -> asyncio.Future[list[str]]:
        reply: asyncio.Future[list[str]] = asyncio.Future()
        reply.add_done_callback(lambda done: done.cancelled() or done.exception())
        self._replies.append(reply)
        return reply

    async def _read(self, reader: asyncio.StreamReader, on_output: Callable[[bytes], None]) -> None:
        output, ends = f"%output {PANE} ".encode(), (b"", b"")
        lines: list[str] | None = None
        try:
            while line := await reader.readline():
                if lines is not None and line in ends:
                    self._answer(lines, is_error=line == ends[1])
                    lines = None
                elif lines is not None:
                    lines.append(line[:-1].decode(errors="replace"))
                elif line.startswith(b"%begin "):
                    lines, ends = [], (b"%end" + line[6:], b"%error" + line[6:])
                elif line.startswith(output):
                    on_output(line[len(output) : -1].decode("unicode_escape").encode("latin-1"))
                    await asyncio.sleep(0)  # A flood must not hold up the daemon.
                elif line.startswith(b"%exit"):
                    break
        except ConnectionError:
            pass
        finally:
            self._is_gone = True
            for reply in self._replies:
                if not reply.done():
                    reply.set_exception(self._gone())

    def _answer(self, lines: list[str], is_error: bool) -> None:
        if not self._replies or (reply := self._replies.popleft()).done():
            return
        if is_error:
            reply.set_exception(self._gone(" ".join(lines)))
        else:
            reply.set_result(lines)

    def _gone(self, said: str = "") -> Fault:
        said = said or self.program.output().strip()[-500:]
        message = f"The run's tmux is gone{f': {said}' if said else ''}."
        return Fault(
            "terminal_gone", message, "End the run, and begin another. skfiy needs tmux 3.2."
        )

    async def _hang_up(self) -> None:
        self._reading.cancel()
        self._writer.transport.abort()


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


class PaneStatus(NamedTuple):
    is_full_screen: bool
    has_application_arrows: bool
    width: int
    cursor: str


class ShellSession:
    def __init__(self, secrets: Secrets) -> None:
        self._secrets, self._nonce = secrets, os.urandom(8).hex()
        self.transcript = ShellTranscript(self._nonce, self._acknowledge)
        self.has_exited = False
        self._news = asyncio.Event()
        self._sent_at = 0.0

    async def start(self, env: Mapping[str, str], caller: Caller, cleanup: Cleanup) -> None:
        """Returns at the first prompt. A key sent any sooner might be lost."""
        path, shell = find_program("tmux", env), find_shell(env)
        # Not TMPDIR: the path of a socket must be short.
        folder = Path(tempfile.mkdtemp(prefix="skfiy-tmux-", dir="/tmp"))
        self.name, self.tmux = Path(shell).name, TmuxServer(path, folder)
        argv = write_rc_file(shell, folder, self._nonce)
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

    async def pane(self) -> PaneStatus:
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
        return PaneStatus(alternate == "1", arrows == "1", int(width), ",".join(cursor))

    def front(self) -> Foreground | None:
        return foreground.foreground_of(self._shell, self._argv, self._tty)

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
        line = plain_text(job.raw[-MAX_PROMPT:].rpartition(b"\n")[2]) if job else ""
        return redact(line, self._secrets, is_open=True)[-SHOWN_PROMPT:]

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
        text = "\n".join(
            map(str.rstrip, join_wrapped_secrets(rows, pane.width, self._secrets))
        ).rstrip()
        lines = redact(text, self._secrets, is_open).split("\n")
        height = "\n".join(shown).rstrip().count("\n") + 1
        return lines if history else lines[-height:]

    async def shows_a_secret(self, is_secret: Callable[[str], bool]) -> bool:
        """Of the screen as a person sees it, where nothing is concealed."""
        pane, rows = await self.pane(), await self.tmux.capture(f"-S -{MARGIN}")
        text = "\n".join(join_wrapped_secrets(rows, pane.width, self._secrets))
        return is_secret(text) or redact(text, self._secrets, is_open=True) != text

    def _hear(self, data: bytes) -> None:
        transcript = self.transcript
        before = transcript.turns, transcript.reported
        transcript.feed(data)
        if (transcript.turns, transcript.reported) != before:
            self._news.set()

    def _acknowledge(self, token: str) -> None:
        self.tmux.send(f"{token}\x1f")

    def _no_prompt(self, shell: str, what: str) -> Fault:
        said = self._secrets.redact(plain_text(self.transcript.chatter)).strip()[-500:]
        message = f"{shell} {what}." + f" It said:\n{said}" * bool(said)
        return Fault("shell_failed", message, "Set SHELL to a zsh, or to a bash of 4.4 or later.")

    async def _hang_up(self) -> None:
        """As closing a window does. An interactive shell ignores a polite request to end."""
        self.tmux.program.track()
        with suppress(psutil.Error):
            self._shell.send_signal(SIGHUP)
