"""A shell's output: split into commands, turned into plain text, redacted, searched and saved."""

import asyncio
import re
import time
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Literal, NamedTuple
from weakref import WeakKeyDictionary

from skfiy.evidence.redaction import Secrets
from skfiy.evidence.secret_matching import MAX_SCANNED_WORDS
from skfiy.evidence.secret_patterns import ELLIPSIS
from skfiy.host.environment import looks_sensitive
from skfiy.host.storage import atomic_write

MIN_SECRET_LENGTH = 8

_FULL_SCREEN = re.compile(
    r"\x1b\[\?(?:1049|1047|47)h.*?(?:\x1b\[\?(?:1049|1047|47)l|\Z)", re.DOTALL
)
_ESCAPES = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*(?:[@-~]|\Z)|[\]P_^k][^\a\x1b\n]*(?:\a|\x1b\\)?|[ -/]*[0-~]?)"
)
_LINE_START = re.compile(r"\x1b\[[01]?G")
_CONTROLS = re.compile(r"[\x00-\x07\x0b\x0c\x0e-\x1f\x7f]")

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

OUTPUT_FOLDER = "output"
HEAD_LENGTH, TAIL_LENGTH = 2000, 6000
"""How many characters of a long output's start and end an answer includes."""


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


class OutputStore:
    """Tracks how much of each command's output was reported, and saves long outputs to files."""

    def __init__(self, run_dir: Path, secrets: Secrets) -> None:
        self._folder, self._secrets = run_dir / OUTPUT_FOLDER, secrets
        self._lines_reported: WeakKeyDictionary[ShellJob, int] = WeakKeyDictionary()
        self._files: WeakKeyDictionary[ShellJob, Path] = WeakKeyDictionary()
        self._searched: WeakKeyDictionary[ShellJob, dict[str, int]] = WeakKeyDictionary()
        """For each command and text, how many omitted parts were searched without a match."""
        self._saved: list[Path] = []
        self._known_secrets = len(secrets.search_words)

    def take_new_output(self, job: ShellJob) -> tuple[str, Path | None]:
        """Returns a command's unreported output and, if it is long, the file with all of it.

        Output is redacted as a whole and returned in whole lines, so no secret is ever split.
        """
        self.redact_saved()
        whole = redact(plain_text(job.raw), self._secrets, is_open=job.code is None)
        line_count = self._lines_reported.get(job, 0) if job.gap is None else 0
        *reported, fresh = whole.split("\n", line_count)
        if len(fresh) > HEAD_LENGTH + TAIL_LENGTH or job in self._files:
            self._save_output(job, whole)
        self._lines_reported[job] = len(reported) + fresh.count("\n")
        return _cut_middle(fresh).removesuffix("\n"), self._files.get(job)

    async def has_printed(self, job: ShellJob, text: str, after: str = "") -> bool:
        """Searches a command's output, including an omitted middle, followed by `after`."""
        if job.gap is None:
            return contains_text(printed_text(job) + after, text)
        start = job.gap + len(GAP_NOTICE)
        head = ShellJob("", job.raw[: job.gap], echoes=[e for e in job.echoes if e[0] < job.gap])
        echoes = [(at - start + len(job.overlap), keys) for at, keys in job.echoes if at >= start]
        tail = ShellJob("", bytearray(job.overlap) + job.raw[start:], echoes=echoes)
        if contains_text(printed_text(tail) + after, text):
            return True
        if contains_text(printed_text(head), text):
            return True
        searched = self._searched.setdefault(job, {})
        for number in range(searched.get(text, 0), len(job.middle)):
            if await asyncio.to_thread(_part_contains, job.middle[number], text):
                return True
            searched[text] = number + 1
        return False

    def redact_saved(self) -> None:
        """Redacts the saved files again, for the secrets that have become known since."""
        anchors = self._secrets.search_words[self._known_secrets :]
        self._known_secrets += len(anchors)
        if not anchors:
            return
        for path in self._saved:
            text = path.read_text(encoding="utf-8")
            if len(anchors) > MAX_SCANNED_WORDS or any(word in text for word in anchors):
                self._write_file(path, self._secrets.redact_known(text))

    def _save_output(self, job: ShellJob, text: str) -> None:
        path = self._files.get(job) or self._folder / f"{len(self._saved) + 1}.txt"
        self._folder.mkdir(0o700, exist_ok=True)
        self._write_file(path, text)
        if job not in self._files:
            self._files[job] = path
            self._saved.append(path)

    def _write_file(self, path: Path, text: str) -> None:
        with atomic_write(path) as file:
            file.write(text.encode())


def printed_text(job: ShellJob, since: int = 0) -> str:
    """Returns what a command printed, without the echo of what was typed at it."""
    marks = [(since, ""), *(each for each in job.echoes if each[0] >= since), (len(job.raw), "")]
    pieces = []
    for (start, typed), (end, _) in pairwise(marks):
        piece = plain_text(job.raw[start:end])
        for line in typed.split("\r"):
            piece = piece.replace(line, "", 1)
        pieces.append(piece)
    return "".join(pieces)


def contains_text(shown: str, text: str) -> bool:
    """Tells whether `shown` contains `text`, ignoring differences in white space."""
    words = text.split()
    return all(word in shown for word in words) and " ".join(words) in " ".join(shown.split())


def plain_text(raw: bytes | bytearray) -> str:
    """Returns terminal output as a person would read it, without full-screen programs' drawing."""
    text = _FULL_SCREEN.sub("", raw.decode(errors="replace"))
    text = _CONTROLS.sub("", _ESCAPES.sub("", _LINE_START.sub("\r", text))).replace("\r\n", "\n")
    if "\r" in text or "\b" in text:
        text = "\n".join(map(_apply_overwrites, text.split("\n")))
    return text


def redact(text: str, secrets: Secrets, is_open: bool = False) -> str:
    """Redacts text. With `is_open`, more may follow, so a secret's start at the end counts too."""
    if is_open:
        return secrets.redact(text + ELLIPSIS).removesuffix(ELLIPSIS)
    return secrets.redact(text)


def join_wrapped_secrets(lines: list[str], width: int, secrets: Secrets) -> list[str]:
    """Joins rows that wrap at the screen's edge if a secret spans them, so it can be redacted."""
    runs: list[list[str]] = []
    for line in lines:
        if runs and runs[-1][-1] and len(runs[-1][-1]) % width == 0:
            runs[-1].append(line)
        else:
            runs.append([line])
    result = []
    for run in runs:
        joined, apart = "".join(run), (secrets.mask(row) for row in run)
        is_across = len(run) > 1 and secrets.mask(joined) != "".join(apart)
        result += [joined] if is_across else run
    return result


def add_environment_secrets(env: Mapping[str, str], secrets: Secrets) -> None:
    """Adds sensitive variables to the secrets, as the shell may print the file that sets them."""
    for name, value in env.items():
        is_word = value.isalpha() and len(value) < 2 * MIN_SECRET_LENGTH
        is_distinctive = len(value) >= MIN_SECRET_LENGTH and not is_word and value[0] not in "/~"
        if is_distinctive and looks_sensitive(name, value):
            secrets.add(value, name)


def _apply_overwrites(line: str) -> str:
    """Applies the carriage returns and backspaces in a line."""
    line = line.rstrip("\r").rpartition("\r")[2]
    if "\b" not in line:
        return line
    cells: list[str] = []
    cursor = 0
    for character in line:
        if character == "\b":
            cursor = max(cursor - 1, 0)
        else:
            cells[cursor : cursor + 1] = character
            cursor += 1
    return "".join(cells).rstrip()


def _part_contains(part: CompressedPart, text: str) -> bool:
    job = ShellJob("", bytearray(zlib.decompress(part.compressed)), echoes=part.echoes)
    return contains_text(printed_text(job), text)


def _cut_middle(text: str) -> str:
    """Cuts the middle out of a text that is too long for an answer."""
    if len(text) <= HEAD_LENGTH + TAIL_LENGTH:
        return text
    head, tail = text[:HEAD_LENGTH], text[-TAIL_LENGTH:]
    head, tail = head.rpartition("\n")[0] or head, tail.partition("\n")[2] or tail
    return f"{head}\n[{len(text) - len(head) - len(tail):,} characters left out]\n{tail}"
