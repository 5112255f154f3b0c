"""A command's output: as answers give it, as its file keeps it, and as conditions see it."""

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

SHORTEST_VARIABLE = 8

_FULL_SCREEN = re.compile(
    r"\x1b\[\?(?:1049|1047|47)h.*?(?:\x1b\[\?(?:1049|1047|47)l|\Z)", re.DOTALL
)
_ESCAPES = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*(?:[@-~]|\Z)|[\]P_^k][^\a\x1b\n]*(?:\a|\x1b\\)?|[ -/]*[0-~]?)"
)
_LINE_START = re.compile(r"\x1b\[[01]?G")
_CONTROLS = re.compile(r"[\x00-\x07\x0b\x0c\x0e-\x1f\x7f]")


def plain_text(raw: bytes | bytearray) -> str:
    """As a person would have read it, less what a full-screen program drew and took away."""
    text = _FULL_SCREEN.sub("", raw.decode(errors="replace"))
    text = _CONTROLS.sub("", _ESCAPES.sub("", _LINE_START.sub("\r", text))).replace("\r\n", "\n")
    if "\r" in text or "\b" in text:
        text = "\n".join(map(_overwritten, text.split("\n")))
    return text


def _overwritten(line: str) -> str:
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


def add_environment_secrets(env: Mapping[str, str], secrets: Secrets) -> None:
    """The shell does not get these variables, but may well print the file that sets them."""
    for name, value in env.items():
        is_word = value.isalpha() and len(value) < 2 * SHORTEST_VARIABLE
        is_telling = len(value) >= SHORTEST_VARIABLE and not is_word and value[0] not in "/~"
        if is_telling and looks_sensitive(name, value):
            secrets.add(value, name)


def redact(text: str, secrets: Secrets, is_open: bool = False) -> str:
    """If more may follow, the text may end in the first part of a secret, which goes too."""
    text = secrets.redact(text + ELLIPSIS * is_open)
    return text.removesuffix(ELLIPSIS) if is_open else text


def join_wrapped_secrets(lines: list[str], width: int, secrets: Secrets) -> list[str]:
    """Joins the rows that a program broke at the screen's edge, where a secret lies across them."""
    runs: list[list[str]] = []
    for line in lines:
        if runs and runs[-1][-1] and len(runs[-1][-1]) % width == 0:
            runs[-1].append(line)
        else:
            runs.append([line])
    mended = []
    for run in runs:
        joined, apart = "".join(run), (secrets.mask(row) for row in run)
        is_across = len(run) > 1 and secrets.mask(joined) != "".join(apart)
        mended += [joined] if is_across else run
    return mended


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


class CompressedPart(NamedTuple):
    """Of the middle that was left out. It stays in memory, as it is not redacted."""

    packed: bytes
    size: int
    echoes: list[tuple[int, str]]


@dataclass(eq=False)
class ShellCommand:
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
    middle: list[CompressedPart] = field(default_factory=list)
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
            self.middle.append(CompressedPart(zlib.compress(text, 1), len(text), echoes))
        self.seam, shift = text[-SEAM:], self.gap + len(GAP) - end
        self.raw[self.gap : end] = GAP.encode()
        kept = [each for each in self.echoes if each[0] < self.gap]
        self.echoes = kept + [(at + shift, keys) for at, keys in self.echoes if at >= end]


class ShellTranscript:
    def __init__(self, nonce: str, acknowledge: Callable[[str], None]) -> None:
        self._opening, self._acknowledge = f"\x1b]7777;{nonce};".encode(), acknowledge
        self._unread = b""
        self._code, self._continuation = 0, ""
        self.phase: Phase = "between"
        self.turns = 0
        """Goes up whenever the phase is entered anew."""
        self.volume, self.heard_at = 0, time.monotonic()
        self.job: ShellCommand | None = None
        self.chatter = bytearray()
        """All since the prompt: the echo of the line, and the output of background jobs."""
        self.has_lost_chatter = False
        self.directory = ""
        self.reported: tuple[str, int] | None = None
        """The line editor's text and cursor, once it has been asked."""

    @property
    def open_job(self) -> ShellCommand | None:
        return self.job if self.job and self.job.code is None else None

    def expect(self, command: str) -> None:
        self.job = self.open_job or ShellCommand(command)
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
                self.job = self.open_job or ShellCommand("")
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


FOLDER = "output"
HEAD, TAIL = 2000, 6000
"""Characters that an answer gives of a long output."""


class OutputStore:
    def __init__(self, run_dir: Path, secrets: Secrets) -> None:
        self._folder, self._secrets = run_dir / FOLDER, secrets
        self._told: WeakKeyDictionary[ShellCommand, int] = WeakKeyDictionary()
        self._files: WeakKeyDictionary[ShellCommand, Path] = WeakKeyDictionary()
        self._searched: WeakKeyDictionary[ShellCommand, dict[str, int]] = WeakKeyDictionary()
        """How many parts of its middle are known to lack each text."""
        self._kept: list[Path] = []
        self._known = len(secrets.search_words)

    def news(self, job: ShellCommand) -> tuple[str, Path | None]:
        """What no answer has given yet, and the file that has it all, if it is long.

        It is redacted as a whole and given in whole lines, so that no secret is ever in two parts.
        """
        self.catch_up()
        whole = redact(plain_text(job.raw), self._secrets, is_open=job.code is None)
        *told, fresh = whole.split("\n", self._told.get(job, 0) if job.gap is None else 0)
        if len(fresh) > HEAD + TAIL or job in self._files:
            self._keep(job, whole)
        self._told[job] = len(told) + fresh.count("\n")
        return _bounded(fresh).removesuffix("\n"), self._files.get(job)

    async def has_printed(self, job: ShellCommand, text: str, after: str = "") -> bool:
        """Also where the output is too long to be kept whole. `after` followed it on the screen."""
        if job.gap is None:
            return contains_text(printed(job) + after, text)
        start = job.gap + len(GAP)
        head = ShellCommand(
            "", job.raw[: job.gap], echoes=[e for e in job.echoes if e[0] < job.gap]
        )
        echoes = [(at - start + len(job.seam), keys) for at, keys in job.echoes if at >= start]
        tail = ShellCommand("", bytearray(job.seam) + job.raw[start:], echoes=echoes)
        if contains_text(printed(tail) + after, text) or contains_text(printed(head), text):
            return True
        searched = self._searched.setdefault(job, {})
        for number in range(searched.get(text, 0), len(job.middle)):
            if await asyncio.to_thread(_is_in, job.middle[number], text):
                return True
            searched[text] = number + 1
        return False

    def catch_up(self) -> None:
        """A file may hold what has only since become known as a secret."""
        anchors = self._secrets.search_words[self._known :]
        self._known += len(anchors)
        for path in self._kept if anchors else ():
            text = path.read_text(encoding="utf-8")
            if len(anchors) > MAX_SCANNED_WORDS or any(word in text for word in anchors):
                self._write(path, self._secrets.redact_known(text))

    def _keep(self, job: ShellCommand, text: str) -> None:
        path = self._files.get(job) or self._folder / f"{len(self._kept) + 1}.txt"
        self._folder.mkdir(0o700, exist_ok=True)
        self._write(path, text)
        if job not in self._files:
            self._files[job] = path
            self._kept.append(path)

    def _write(self, path: Path, text: str) -> None:
        with atomic_write(path) as file:
            file.write(text.encode())


def printed(job: ShellCommand, since: int = 0) -> str:
    """What the command itself printed: the echo of what was typed at it proves nothing."""
    marks = [(since, ""), *(each for each in job.echoes if each[0] >= since), (len(job.raw), "")]
    pieces = []
    for (start, typed), (end, _) in pairwise(marks):
        piece = plain_text(job.raw[start:end])
        for line in typed.split("\r"):
            piece = piece.replace(line, "", 1)
        pieces.append(piece)
    return "".join(pieces)


def contains_text(shown: str, text: str) -> bool:
    """However either is spaced or wrapped."""
    words = text.split()
    return all(word in shown for word in words) and " ".join(words) in " ".join(shown.split())


def _is_in(part: CompressedPart, text: str) -> bool:
    return contains_text(
        printed(ShellCommand("", bytearray(zlib.decompress(part.packed)), echoes=part.echoes)), text
    )


def _bounded(text: str) -> str:
    if len(text) <= HEAD + TAIL:
        return text
    head, tail = text[:HEAD], text[-TAIL:]
    head, tail = head.rpartition("\n")[0] or head, tail.partition("\n")[2] or tail
    return f"{head}\n[{len(text) - len(head) - len(tail):,} characters left out]\n{tail}"
