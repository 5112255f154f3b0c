"""Splits a shell's raw output into commands, and limits how much of it is kept."""

import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Phase = Literal["between", "prompt", "continued", "running"]
"""What a shell is doing. It is `between` from the end of a command to the next prompt."""

MAX_OUTPUT = 16 << 20
MAX_COMPRESSED, MAX_SEARCHED = 32 << 20, 256 << 20
"""How much omitted output stays searchable: in compressed bytes, and in original bytes."""
OVERLAP = 1 << 16
"""The bytes by which parts of an output overlap, so that a search finds text across them."""
MAX_MARK = 1 << 20
MAX_PROMPT_OUTPUT = 1 << 18
GAP_NOTICE = (
    f"[skfiy keeps at most {MAX_OUTPUT >> 20} MB of a command's output, and left some out here]\n"
)
BRACKETED_PASTE_OFF = b"\x1b[?2004l"


class CompressedPart(NamedTuple):
    """A part of a long output's omitted middle. It stays in memory, as it is not redacted."""

    compressed: bytes
    size: int
    echoes: list[tuple[int, str]]


@dataclass(eq=False)
class ShellJob:
    """One command line and its output, from its Enter to the next prompt."""

    command: str
    raw: bytearray = field(default_factory=bytearray)
    first_row: int = 0
    """The row of the screen at which the output starts."""
    has_started: bool = False
    code: int | None = None
    dropped_keys: bool = False
    echoes: list[tuple[int, str]] = field(default_factory=list)
    """The lines that were typed at the command, each with the output's length at that time."""
    gap: int | None = None
    """The offset in `raw` at which the middle of a very long output was omitted."""
    middle: list[CompressedPart] = field(default_factory=list)
    has_lost_output: bool = False
    """Some of the omitted middle could not be kept for searching."""
    overlap: bytes = b""
    """The last bytes that were omitted before the text that follows the gap."""

    def add(self, data: bytes) -> None:
        self.raw += data
        if len(self.raw) > MAX_OUTPUT:
            self._omit_middle()

    def _omit_middle(self) -> None:
        """Compresses the middle of the output, in whole lines so that no secret is cut in two."""
        if self.gap is None:
            start = self.gap = self.raw.rfind(b"\n", 0, MAX_OUTPUT // 2) + 1
            self.overlap = bytes(self.raw[max(start - OVERLAP, 0) : start])
        else:
            start = self.gap + len(GAP_NOTICE)
        end = self.raw.find(b"\n", len(self.raw) - MAX_OUTPUT // 4) + 1 or len(self.raw)
        text, offset = self.overlap + self.raw[start:end], len(self.overlap) - start
        compressed = sum(len(part.compressed) for part in self.middle)
        size = sum(part.size for part in self.middle)
        self.has_lost_output = compressed >= MAX_COMPRESSED or size >= MAX_SEARCHED
        if not self.has_lost_output:
            echoes = [(at + offset, keys) for at, keys in self.echoes if start <= at < end]
            self.middle.append(CompressedPart(zlib.compress(text, 1), len(text), echoes))
        self.overlap, shift = text[-OVERLAP:], self.gap + len(GAP_NOTICE) - end
        self.raw[self.gap : end] = GAP_NOTICE.encode()
        kept = [each for each in self.echoes if each[0] < self.gap]
        self.echoes = kept + [(at + shift, keys) for at, keys in self.echoes if at >= end]


class ShellTranscript:
    """Splits a shell's output into commands, by the marks that its start-up file prints."""

    def __init__(self, nonce: str, acknowledge: Callable[[str], None]) -> None:
        self._opening, self._acknowledge = f"\x1b]7777;{nonce};".encode(), acknowledge
        self._unread = b""
        self._code, self._continuation = 0, ""
        self.phase: Phase = "between"
        self.phase_count = 0
        """Increases whenever a phase is entered, even the same one again."""
        self.bytes_received, self.last_output_at = 0, time.monotonic()
        self.job: ShellJob | None = None
        self.prompt_output = bytearray()
        """The output since the prompt: the echo of the line, and what background jobs print."""
        self.has_lost_prompt_output = False
        self.directory = ""
        self.cursor_row = 0
        """The cursor's row, when the screen was last read."""
        self.reported: tuple[str, int] | None = None
        """The line editor's text and cursor, as it last reported them."""

    @property
    def open_job(self) -> ShellJob | None:
        """The command that has not ended yet, if there is one."""
        return self.job if self.job and self.job.code is None else None

    def expect_command(self, command: str) -> None:
        """Notes that a command line is about to be submitted."""
        self.job = self.open_job or ShellJob(command)
        self.job.command = command
        self.job.first_row = self.cursor_row + command.count("\n") + 1

    def feed(self, data: bytes) -> None:
        self.bytes_received, self.last_output_at = self.bytes_received + len(data), time.monotonic()
        rest = self._unread + data
        while True:
            before, opening, after = rest.partition(self._opening)
            mark, bell, beyond = after.partition(b"\a")
            if not bell:
                break
            self._append_output(before)
            self._on_mark(*mark.decode(errors="replace").replace("\r", "").split(";", 1))
            rest = beyond
        # A mark may be cut anywhere.
        start = len(before) if opening else rest.rfind(b"\x1b")
        is_cut = len(after) < MAX_MARK if opening else self._opening.startswith(rest[start:])
        end = start if is_cut and start >= 0 else len(rest)
        self._append_output(rest[:end])
        self._unread = rest[end:]

    def _append_output(self, data: bytes) -> None:
        if self.phase == "running" and self.job:
            self.job.add(data)
            return
        self.prompt_output += data
        if len(self.prompt_output) > MAX_PROMPT_OUTPUT:
            self.has_lost_prompt_output = True
            line_end = self.prompt_output.find(b"\n", -MAX_PROMPT_OUTPUT // 2)
            del self.prompt_output[: line_end + 1 or None]

    def _on_mark(self, kind: str, data: str = "") -> None:
        match kind, data.split(";", 2 if kind == "done" else 1):
            case "start", _:
                self.job = self.open_job or ShellJob("")
                self.job.has_started = True
                self._enter_phase("running")
            case "done", [code, token, directory] if code.isdecimal() and token.isdecimal():
                self._on_command_done(int(code))
                self.directory = directory
                self._acknowledge(token)
            case "dropped", _ if self.job:
                self.job.dropped_keys = True
            # The line editor repeats a prompt whenever it redraws.
            case "prompt", _ if self.phase == "between":
                if job := self.open_job:
                    job.code = self._code
                self._enter_phase("prompt")
            case "more", _ if data != self._continuation:
                self._continuation = data
                self._enter_phase("continued")
            case "line", [cursor, text] if cursor.isdecimal():
                self.reported = text, int(cursor)

    def _on_command_done(self, code: int) -> None:
        if (job := self.open_job) and not job.has_started:
            # The shell refused the line, or found nothing to run in it and kept its last code.
            job.add(bytes(self.prompt_output.rpartition(BRACKETED_PASTE_OFF)[2].lstrip()))
            code = code if job.raw or self.phase == "continued" else 0
        self._code = code
        self._enter_phase("between")

    def _enter_phase(self, phase: Phase) -> None:
        self.phase, self.phase_count = phase, self.phase_count + 1
        self.prompt_output.clear()
        self.has_lost_prompt_output = False
