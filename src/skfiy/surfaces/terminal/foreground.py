"""Asks the operating system which program has a terminal, and whether it waits for input."""

import array
import fcntl
import os
import re
import subprocess
import sys
import termios
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import psutil

from skfiy.host.processes import PROCESS_ERRORS

ReaderKind = Literal["shell", "relay", "interpreter", "program"]
"""How a program treats typed lines: as commands, as input to pass on, as code, or as data."""

PS_SECONDS = 2
_SHELLS = re.compile(r"(r?ba|z|da|a|m?k|t?c|fi|ya)?sh|busybox|nu|elvish|xonsh|pwsh")
# These pass keys on to what may be a shell that cannot be seen from here.
_RELAYS = re.compile(
    r"ssh|mosh.*|telnet|su|sudo|doas|tmux.*|screen|zellij|script|docker|podman|kubectl|adb|nc|socat"
)
_INTERPRETERS = re.compile(r"i?python[\d.]*|node|deno|bun|irb|ruby|perl|php|lua[\d.]*|R|julia")
_CONSOLES = re.compile(r"psql|mysql|mariadb|sqlite3|redis-cli|mongosh|gdb|lldb")
_FLAGS_WITH_VALUE = ("--rcfile", "--init-file", "-o", "+o", "-O", "+O")
HAS_PROC = sys.platform == "linux"
_AWAKE_STATES = (b"R", b"D", b"U")
"""The first letter of a running process's state, or of one that waits for a disk."""


@dataclass(frozen=True)
class Foreground:
    """The foreground process group of a terminal, and the terminal's input mode."""

    group: int
    name: str
    reader: ReaderKind
    is_asleep: bool
    """The program is idle, and has read all the input that was sent."""
    is_reading: bool
    """The program is known to be blocked in a read of the terminal."""
    may_poll: bool
    """The program may be waiting for the terminal in `poll` or `select`."""
    is_raw: bool
    """The terminal delivers single keys, and not whole lines."""
    is_echo_off: bool
    """The terminal delivers whole lines without echo, as at a password prompt."""


def foreground_of(shell: psutil.Process, own_argv: list[str], tty: str) -> Foreground | None:
    """Inspects a shell's terminal. Returns None if the shell is gone.

    `own_argv` is the command line that the shell was started with, before any `exec`.
    """
    try:
        modes, unread, is_reading = _read_tty_input_state(tty)
        group = _foreground_group(shell.pid)
        jobs = _processes_by_job(shell)
        job_processes = next((job for job in jobs if group in map(_process_group, job)), [])
        is_raw = not modes & termios.ICANON
        readers = {
            _reader_kind_of(p) for p in (shell, *job_processes) if _argv_of(p) not in (own_argv, [])
        }
        members = [p for p in (shell, *job_processes) if _process_group(p) == group]
        # A shell that takes single keys may be at a prompt that it did not report.
        if is_raw and any(_argv_of(p) == own_argv for p in members if p.pid == group):
            readers.add("shell")
        asleep = [p for p in members if _is_asleep(p)]
        kinds: tuple[ReaderKind, ...] = ("shell", "relay", "interpreter")
        return Foreground(
            group,
            members[-1].name() if members else "",
            next((kind for kind in kinds if kind in readers), "program"),
            bool(members) and not unread and asleep == members,
            is_reading,
            any(map(_may_be_polling, asleep)),
            is_raw,
            not is_raw and not modes & termios.ECHO,
        )
    except (*PROCESS_ERRORS, ValueError, termios.error, subprocess.TimeoutExpired):
        return None


def has_unread_input(tty: str) -> bool:
    try:
        return _read_tty_input_state(tty)[1] > 0
    except (OSError, termios.error):
        return False


def _is_asleep(process: psutil.Process) -> bool:
    """Reads the state as `ps` does. On macOS, psutil calls every live process running."""
    return not _stat_field(process.pid, 0, "state").startswith(_AWAKE_STATES)


def _read_tty_input_state(tty: str) -> tuple[int, int, bool]:
    """Returns a terminal's termios flags, its count of unread bytes, and if a read is blocked."""
    file = os.open(tty, os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)
    try:
        unread = array.array("i", [0])
        fcntl.ioctl(file, termios.FIONREAD, unread)
        return termios.tcgetattr(file)[3], unread[0], _has_blocked_reader(file)
    finally:
        os.close(file)


def _has_blocked_reader(file: int) -> bool:
    """Tells whether a process is blocked in a read. Linux then refuses even an empty read."""
    try:
        os.read(file, 0)
    except BlockingIOError:
        return HAS_PROC
    return False


def terminal_of(pid: int) -> bytes | None:
    """Returns an id of a process's controlling terminal, or None if it has none."""
    # psutil lists the terminals only once, and misses those that open later.
    try:
        found = _stat_field(pid, 4, "tty")
    except OSError:
        return None
    return None if found in (b"", b"0", b"??") else found


def _foreground_group(pid: int) -> int:
    return int(_stat_field(pid, 5, "tpgid"))


def _stat_field(pid: int, index: int, keyword: str) -> bytes:
    """Reads a process's field, by its index after the name in /proc/PID/stat or its ps keyword."""
    if HAS_PROC:
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[index]
    argv = ["/bin/ps", "-o", f"{keyword}=", "-p", str(pid)]
    return subprocess.run(argv, capture_output=True, timeout=PS_SECONDS).stdout.strip()


def _processes_by_job(shell: psutil.Process) -> list[list[psutil.Process]]:
    """Returns the processes of each of the shell's jobs, including their descendants."""
    jobs: dict[int, list[psutil.Process]] = {}
    for child in shell.children():
        with suppress(psutil.Error):
            job = jobs.setdefault(_process_group(child), [])
            job += [child, *child.children(recursive=True)]
    return list(jobs.values())


def _process_group(process: psutil.Process) -> int:
    try:
        return os.getpgid(process.pid)
    except OSError:
        return 0


def _argv_of(process: psutil.Process) -> list[str]:
    try:
        return process.cmdline()
    except psutil.NoSuchProcess:
        return []
    except PROCESS_ERRORS:  # macOS hides the arguments of a program that runs as root.
        return [process.name()]


def _reader_kind_of(process: psutil.Process) -> ReaderKind:
    return reader_kind(_argv_of(process) or [""])


def reader_kind(argv: list[str]) -> ReaderKind:
    """Classifies a program by how it treats typed lines. One that runs a script reads data."""
    name, *words = argv
    name = os.path.basename(name).removeprefix("-")
    pairs = zip(["", *words], words, strict=False)
    operands = [w for before, w in pairs if w[:1] not in "-+" and before not in _FLAGS_WITH_VALUE]
    flags = "".join(word[1:] for word in words if re.fullmatch(r"-\w+", word))
    reads_code = not operands or "i" in flags or operands[0] in ("/dev/stdin", "/dev/tty", "sh")
    if _SHELLS.fullmatch(name) and (reads_code or "s" in flags):
        return "shell"
    if _CONSOLES.fullmatch(name) or (_INTERPRETERS.fullmatch(name) and reads_code):
        return "interpreter"
    return "relay" if _RELAYS.fullmatch(name) else "program"


def _may_be_polling(process: psutil.Process) -> bool:
    if not HAS_PROC:
        return True
    try:
        channel = Path(f"/proc/{process.pid}/wchan").read_text()
    except OSError:
        return True
    return channel == "0" or "poll" in channel or "select" in channel
