"""Sorts what a shell prints into commands and their output, by the marks of its start-up file."""

import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Phase = Literal["between", "prompt", "continued", "running"]

MAX_OUTPUT = 16 << 20
MAX_PACKED, MAX_SEARCHED = 32 << 20, 256 << 20
"""Of what is left out, conditions see so much: in bytes of memory, and in bytes of output."""
SEAM = 1 << 16
"""Parts that are searched apart overlap by so much."""
MAX_MARK = 1 << 20
MAX_CHATTER = 1 << 18
GAP = f"[skfiy keeps at most {MAX_OUTPUT >> 20} MB of a command's output, and left some out here]\n"
EDITOR_LEFT = b"\x1b[?2004l"


class Part(NamedTuple):
    """Of the middle that was left out. It stays in memory, as it is not redacted."""

    packed: bytes
    size: int
    echoes: list[tuple[int, str]]


@dataclass(eq=False)
class Job:
    """One command line, from its Enter to the next prompt."""

    command: str
    raw: bytearray = field(default_factory=bytearray)
    has_started: bool = False
    code: int | None = None
    dropped_keys: bool = False
    echoes: list[tuple[int, str]] = field(default_factory=list)
    """What was typed at it, and how long its output was then."""
    gap: int | None = None
    """Where the middle of an overlong output was left out."""
    middle: list[Part] = field(default_factory=list)
    has_lost: bool = False
    """Some of the middle is gone altogether."""
    seam: bytes = b""
    """What came just before the text that follows the gap."""

    def add(self, data: bytes) -> None:
        self.raw += data
        if len(self.raw) > MAX_OUTPUT:
            self._leave_out()

    def _leave_out(self) -> None:
        """In whole lines, so that no secret is cut in two."""
        if self.gap is None:
            start = self.gap = self.raw.rfind(b"\n", 0, MAX_OUTPUT // 2) + 1
            self.seam = bytes(self.raw[max(start - SEAM, 0) : start])
        else:
            start = self.gap + len(GAP)
        end = self.raw.find(b"\n", len(self.raw) - MAX_OUTPUT // 4) + 1 or len(self.raw)
        text, offset = self.seam + self.raw[start:end], len(self.seam) - start
        packed, size = sum(len(p.packed) for p in self.middle), sum(p.size for p in self.middle)
        self.has_lost = packed >= MAX_PACKED or size >= MAX_SEARCHED
        if not self.has_lost:
            echoes = [(at + offset, keys) for at, keys in self.echoes if start <= at < end]
            self.middle.append(Part(zlib.compress(text, 1), len(text), echoes))
        self.seam, shift = text[-SEAM:], self.gap + len(GAP) - end
        self.raw[self.gap : end] = GAP.encode()
        kept = [each for each in self.echoes if each[0] < self.gap]
        self.echoes = kept + [(at + shift, keys) for at, keys in self.echoes if at >= end]


class Transcript:
    def __init__(self, nonce: str, acknowledge: Callable[[str], None]) -> None:
        self._opening, self._acknowledge = f"\x1b]7777;{nonce};".encode(), acknowledge
        self._unread = b""
        self._code, self._continuation = 0, ""
        self.phase: Phase = "between"
        self.turns = 0
        """Goes up whenever the phase is entered anew."""
        self.volume, self.heard_at = 0, time.monotonic()
        self.job: Job | None = None
        self.chatter = bytearray()
        """All since the prompt: the echo of the line, and the output of background jobs."""
        self.has_lost_chatter = False
        self.directory = ""
        self.reported: tuple[str, int] | None = None
        """The line editor's text and cursor, once it has been asked."""

    @property
    def open_job(self) -> Job | None:
        return self.job if self.job and self.job.code is None else None

    def expect(self, command: str) -> None:
        self.job = self.open_job or Job(command)
        self.job.command = command

    def feed(self, data: bytes) -> None:
        self.volume, self.heard_at = self.volume + len(data), time.monotonic()
        rest = self._unread + data
        while True:
            before, opening, after = rest.partition(self._opening)
            mark, bell, beyond = after.partition(b"\a")
            if not bell:
                break
            self._take(before)
            self._mark(*mark.decode(errors="replace").replace("\r", "").split(";", 1))
            rest = beyond
        # A mark may be cut anywhere.
        start = len(before) if opening else rest.rfind(b"\x1b")
        is_cut = len(after) < MAX_MARK if opening else self._opening.startswith(rest[start:])
        end = start if is_cut and start >= 0 else len(rest)
        self._take(rest[:end])
        self._unread = rest[end:]

    def _take(self, data: bytes) -> None:
        if self.phase == "running" and self.job:
            self.job.add(data)
            return
        self.chatter += data
        if len(self.chatter) > MAX_CHATTER:
            self.has_lost_chatter = True
            del self.chatter[: self.chatter.find(b"\n", -MAX_CHATTER // 2) + 1 or None]

    def _mark(self, kind: str, data: str = "") -> None:
        match kind, data.split(";", 2 if kind == "done" else 1):
            case "start", _:
                self.job = self.open_job or Job("")
                self.job.has_started = True
                self._enter("running")
            case "done", [code, token, directory] if code.isdecimal() and token.isdecimal():
                self._done(int(code))
                self.directory = directory
                self._acknowledge(token)
            case "dropped", _ if self.job:
                self.job.dropped_keys = True
            # The line editor repeats a prompt whenever it redraws.
            case "prompt", _ if self.phase == "between":
                if job := self.open_job:
                    job.code = self._code
                self._enter("prompt")
            case "more", _ if data != self._continuation:
                self._continuation = data
                self._enter("continued")
            case "line", [cursor, text] if cursor.isdecimal():
                self.reported = text, int(cursor)

    def _done(self, code: int) -> None:
        if (job := self.open_job) and not job.has_started:
            # The shell refused the line, or found nothing to run in it and kept its last code.
            job.add(bytes(self.chatter.rpartition(EDITOR_LEFT)[2].lstrip()))
            code = code if job.raw or self.phase == "continued" else 0
        self._code = code
        self._enter("between")

    def _enter(self, phase: Phase) -> None:
        self.phase, self.turns = phase, self.turns + 1
        self.chatter.clear()
        self.has_lost_chatter = False
