"""A command's output as a person reads it: rendered, redacted, searched and saved."""

import asyncio
import re
import zlib
from collections.abc import Awaitable, Callable, Mapping
from itertools import pairwise, takewhile
from pathlib import Path
from weakref import WeakKeyDictionary

from skfiy.evidence.redaction import Secrets
from skfiy.evidence.secret_matching import MAX_SCANNED_WORDS
from skfiy.evidence.secret_patterns import ELLIPSIS
from skfiy.host.environment import looks_sensitive
from skfiy.host.storage import atomic_write
from skfiy.surfaces.terminal.transcript import GAP_NOTICE, MAX_OUTPUT, CompressedPart, ShellJob

MIN_SECRET_LENGTH = 8

_FULL_SCREEN = re.compile(
    r"\x1b\[\?(?:1049|1047|47)h.*?(?:\x1b\[\?(?:1049|1047|47)l|\Z)", re.DOTALL
)
_ESCAPES = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*(?:[@-~]|\Z)|[\]P_^k][^\a\x1b\n]*(?:\a|\x1b\\)?|[ -/]*[0-~]?)"
)
_LINE_START = re.compile(r"\x1b\[[01]?G")
# A return, a backspace, or a sequence that moves the cursor or erases what is behind it.
_REDRAW = re.compile(r"\r[^\r\n]|\x08|\x1b(?:[78M]|\[[\d;]*[@A-HJLMPSTX`dfru]|\[[12]K)")
_TITLE_OR_BELL = re.compile(r"\x1b[\]P_^k][^\a\x1b\n]*(?:\a|\x1b\\)?|\a")
_BARE_LINE_FEED = re.compile(r"(?<!\r)\n")
_LAST_RETURNS = re.compile(r"(?<!\r)\r+$", re.MULTILINE)
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")

MAX_RENDERED = 2 << 20
"""How many bytes are rendered at once. A display leaves one frame in each such part."""
MAX_PARTS = 256
"""How many rendered parts are remembered, since conditions are evaluated again and again."""

OUTPUT_FOLDER = "output"
HEAD_LENGTH, TAIL_LENGTH = 2000, 6000
"""How many characters of a long output's start and end an answer includes."""


class OutputStore:
    """Tracks how much of each command's output was reported, and saves long outputs to files."""

    def __init__(
        self, run_dir: Path, secrets: Secrets, emulate: Callable[[bytes], Awaitable[str]]
    ) -> None:
        self._folder, self._secrets, self._emulate = run_dir / OUTPUT_FOLDER, secrets, emulate
        self._reported: WeakKeyDictionary[ShellJob, str] = WeakKeyDictionary()
        """For each command, the complete lines that answers have given."""
        self._files: WeakKeyDictionary[ShellJob, Path] = WeakKeyDictionary()
        self._searched: WeakKeyDictionary[ShellJob, dict[str, int]] = WeakKeyDictionary()
        """For each command and text, how many omitted parts were searched without a match."""
        self._rendered: dict[int, str] = {}
        """The latest rendered parts, by the hash of what the emulator was given."""
        self._saved: list[Path] = []
        self._known_secrets = len(secrets.search_words)

    async def take_new_output(self, job: ShellJob) -> tuple[str, Path | None]:
        """Returns a command's unreported output and, if it is long, the file with all of it.

        Output is redacted as a whole and returned in whole lines, so no secret is ever split.
        """
        self.redact_saved()
        is_open = job.code is None
        shown = await self._render(job.raw, job.first_row, hides_secrets=True)
        whole = redact(shown, self._secrets, is_open)
        fresh = _lines_after(self._reported.get(job, "") if job.gap is None else "", whole)
        if len(fresh) > HEAD_LENGTH + TAIL_LENGTH or job in self._files:
            self._save_output(job, whole)
        self._reported[job] = whole[: whole.rfind("\n") + 1]
        return _cut_middle(fresh).removesuffix("\n"), self._files.get(job)

    async def printed_text(self, job: ShellJob, since: int = 0) -> str:
        """Returns what a command printed, without the echo of what was typed at it."""
        pieces = [
            _without_echo(await self._render(raw, job.first_row), typed)
            for raw, typed in _split_at_echoes(job, since)
        ]
        return "".join(pieces)

    async def has_printed(self, job: ShellJob, text: str, after: str = "") -> bool:
        """Searches a command's output, including an omitted middle, followed by `after`."""
        if job.gap is None:
            return contains_text(await self.printed_text(job) + after, text)
        start = job.gap + len(GAP_NOTICE)
        head = ShellJob("", job.raw[: job.gap], echoes=[e for e in job.echoes if e[0] < job.gap])
        echoes = [(at - start + len(job.overlap), keys) for at, keys in job.echoes if at >= start]
        tail = ShellJob("", bytearray(job.overlap) + job.raw[start:], echoes=echoes)
        if contains_text(await self.printed_text(tail) + after, text):
            return True
        if contains_text(await self.printed_text(head), text):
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

    async def _render(self, raw: bytearray, first_row: int, hides_secrets: bool = False) -> str:
        """Returns the text that output leaves on a screen, and above it."""
        text = _FULL_SCREEN.sub("", raw.decode(errors="replace"))
        if not _REDRAW.search(text):
            return _strip_escapes(text)
        if hides_secrets:
            # The remains of an overwritten secret would not be recognised afterwards.
            self._secrets.redact(_strip_escapes(text.replace("\r", "\n")))
            text = self._secrets.redact_known(text)
        parts, start = [], 0
        while start < len(text):
            end = text.find("\n", start + MAX_RENDERED) + 1 or len(text)
            parts.append(await self._render_part(text[start:end], first_row))
            start = end
        return "".join(parts)

    async def _render_part(self, text: str, first_row: int) -> str:
        if not _REDRAW.search(text):
            return _strip_escapes(text)
        # The emulator's empty pane would take a bare line feed as a return too.
        drawing = _BARE_LINE_FEED.sub("\x1bD", _TITLE_OR_BELL.sub("", text))
        data = ("\n" * first_row + drawing).encode()
        if (shown := self._rendered.pop(hash(data), None)) is None:
            rows = (await self._emulate(data)).split("\n")
            shown = "\n".join(map(str.rstrip, rows)).strip("\n")
        self._rendered[hash(data)] = shown
        while (
            sum(map(len, self._rendered.values())) > MAX_OUTPUT or len(self._rendered) > MAX_PARTS
        ):
            del self._rendered[next(iter(self._rendered))]
        is_line_ended = _strip_escapes(text[-200:]).endswith("\n")
        return f"{shown}\n" if is_line_ended else shown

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


def contains_text(shown: str, text: str) -> bool:
    """Tells whether `shown` contains `text`, ignoring differences in white space."""
    words = text.split()
    return all(word in shown for word in words) and " ".join(words) in " ".join(shown.split())


def plain_text(raw: bytes | bytearray) -> str:
    """Returns output without escapes, and each line from its last return, with no emulator."""
    text = _FULL_SCREEN.sub("", raw.decode(errors="replace"))
    lines = _strip_escapes(_LINE_START.sub("\r", text)).split("\n")
    return "\n".join(line.rpartition("\r")[2] for line in lines)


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


def _strip_escapes(text: str) -> str:
    text = _CONTROLS.sub("", _ESCAPES.sub("", text)).replace("\r\n", "\n")
    return _LAST_RETURNS.sub("", text) if "\r" in text else text


def _split_at_echoes(job: ShellJob, since: int = 0) -> list[tuple[bytearray, str]]:
    """Splits output wherever keys were typed. Each piece comes with the keys that precede it."""
    marks = [(since, ""), *(each for each in job.echoes if each[0] >= since), (len(job.raw), "")]
    return [(job.raw[start:end], typed) for (start, typed), (end, _) in pairwise(marks)]


def _without_echo(text: str, typed: str) -> str:
    for line in typed.split("\r"):
        text = text.replace(line, "", 1)
    return text


def _lines_after(reported: str, whole: str) -> str:
    """Returns `whole` from its first line that is new, or that a program has redrawn."""
    if whole.startswith(reported):
        return whole[len(reported) :]
    lines = whole.split("\n")
    pairs = zip(reported.split("\n"), lines, strict=False)
    same = list(takewhile(lambda pair: pair[0] == pair[1], pairs))
    return "\n".join(lines[len(same) :])


def _part_contains(part: CompressedPart, text: str) -> bool:
    job = ShellJob("", bytearray(zlib.decompress(part.compressed)), echoes=part.echoes)
    pieces = [_without_echo(plain_text(raw), typed) for raw, typed in _split_at_echoes(job)]
    return contains_text("".join(pieces), text)


def _cut_middle(text: str) -> str:
    """Cuts the middle out of a text that is too long for an answer."""
    if len(text) <= HEAD_LENGTH + TAIL_LENGTH:
        return text
    head, tail = text[:HEAD_LENGTH], text[-TAIL_LENGTH:]
    head, tail = head.rpartition("\n")[0] or head, tail.partition("\n")[2] or tail
    return f"{head}\n[{len(text) - len(head) - len(tail):,} characters left out]\n{tail}"
