"""A command's output: as answers give it, as its file keeps it, and as conditions see it."""

import asyncio
import zlib
from itertools import pairwise
from pathlib import Path
from weakref import WeakKeyDictionary

from skfiy.evidence.redaction import Secrets
from skfiy.evidence.secret_matching import MAX_SCANNED_WORDS
from skfiy.host.storage import atomic_write
from skfiy.surfaces.terminal.text import conceal, plain
from skfiy.surfaces.terminal.transcript import GAP, Job, Part

FOLDER = "output"
HEAD, TAIL = 2000, 6000
"""Characters that an answer gives of a long output."""


class Outputs:
    def __init__(self, run_dir: Path, secrets: Secrets) -> None:
        self._folder, self._secrets = run_dir / FOLDER, secrets
        self._told: WeakKeyDictionary[Job, int] = WeakKeyDictionary()
        self._files: WeakKeyDictionary[Job, Path] = WeakKeyDictionary()
        self._searched: WeakKeyDictionary[Job, dict[str, int]] = WeakKeyDictionary()
        """How many parts of its middle are known to lack each text."""
        self._kept: list[Path] = []
        self._known = len(secrets.search_words)

    def news(self, job: Job) -> tuple[str, Path | None]:
        """What no answer has given yet, and the file that has it all, if it is long.

        It is redacted as a whole and given in whole lines, so that no secret is ever in two parts.
        """
        self.catch_up()
        whole = conceal(plain(job.raw), self._secrets, is_open=job.code is None)
        *told, fresh = whole.split("\n", self._told.get(job, 0) if job.gap is None else 0)
        if len(fresh) > HEAD + TAIL or job in self._files:
            self._keep(job, whole)
        self._told[job] = len(told) + fresh.count("\n")
        return _bounded(fresh).removesuffix("\n"), self._files.get(job)

    async def has_printed(self, job: Job, text: str, after: str = "") -> bool:
        """Also where the output is too long to be kept whole. `after` followed it on the screen."""
        if job.gap is None:
            return holds(printed(job) + after, text)
        start = job.gap + len(GAP)
        head = Job("", job.raw[: job.gap], echoes=[e for e in job.echoes if e[0] < job.gap])
        echoes = [(at - start + len(job.seam), keys) for at, keys in job.echoes if at >= start]
        tail = Job("", bytearray(job.seam) + job.raw[start:], echoes=echoes)
        if holds(printed(tail) + after, text) or holds(printed(head), text):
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

    def _keep(self, job: Job, text: str) -> None:
        path = self._files.get(job) or self._folder / f"{len(self._kept) + 1}.txt"
        self._folder.mkdir(0o700, exist_ok=True)
        self._write(path, text)
        if job not in self._files:
            self._files[job] = path
            self._kept.append(path)

    def _write(self, path: Path, text: str) -> None:
        with atomic_write(path) as file:
            file.write(text.encode())


def printed(job: Job, since: int = 0) -> str:
    """What the command itself printed: the echo of what was typed at it proves nothing."""
    marks = [(since, ""), *(each for each in job.echoes if each[0] >= since), (len(job.raw), "")]
    pieces = []
    for (start, typed), (end, _) in pairwise(marks):
        piece = plain(job.raw[start:end])
        for line in typed.split("\r"):
            piece = piece.replace(line, "", 1)
        pieces.append(piece)
    return "".join(pieces)


def holds(shown: str, text: str) -> bool:
    """However either is spaced or wrapped."""
    words = text.split()
    return all(word in shown for word in words) and " ".join(words) in " ".join(shown.split())


def _is_in(part: Part, text: str) -> bool:
    return holds(
        printed(Job("", bytearray(zlib.decompress(part.packed)), echoes=part.echoes)), text
    )


def _bounded(text: str) -> str:
    if len(text) <= HEAD + TAIL:
        return text
    head, tail = text[:HEAD], text[-TAIL:]
    head, tail = head.rpartition("\n")[0] or head, tail.partition("\n")[2] or tail
    return f"{head}\n[{len(text) - len(head) - len(tail):,} characters left out]\n{tail}"
