"""The facts of an attempt, one JSON line each, and the lines that its subject writes."""

import time
from pathlib import Path

import msgspec

from skfiy.host.home import private_opener
from skfiy.model.errors import Fault
from skfiy.verify.measurements import AnyFact, SubjectEvent

FILE_NAME = "facts.jsonl"
MAX_LINE = 8 * 1024
MAX_EVENTS = 100_000


def append_fact(records: Path, fact: AnyFact) -> None:
    with open(records / FILE_NAME, "ab", opener=private_opener) as file:
        file.write(msgspec.json.encode(fact) + b"\n")


def read_facts(folder: Path) -> list[AnyFact]:
    """Less a last line that its writer did not live to finish."""
    path, decoder = folder / FILE_NAME, msgspec.json.Decoder(AnyFact)
    lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
    try:
        return [decoder.decode(line) for line in lines]
    except ValueError as error:
        raise Fault("journal_damaged", f"{path}: {error}.", "Measure again.") from error


class Feed:
    def __init__(self, records: Path, purpose: str) -> None:
        self._path, self._purpose = records / f"{purpose}.events", purpose
        self._offset = self._count = 0

    def news(self) -> list[SubjectEvent]:
        if not self._path.exists():
            return []
        events = []
        with self._path.open("rb") as file:
            file.seek(self._offset)
            while (line := file.readline(MAX_LINE)).endswith(b"\n") or len(line) == MAX_LINE:
                self._offset, self._count = self._offset + len(line), self._count + 1
                events += [self._event(line)] if line.strip() else []
        return events

    def _event(self, line: bytes) -> SubjectEvent:
        try:
            if self._count > MAX_EVENTS or not line.endswith(b"\n"):
                raise ValueError(f"The limits are {MAX_EVENTS:,} lines of {MAX_LINE:,} bytes")
            event: SubjectEvent = msgspec.json.decode(line, type=SubjectEvent)
        except ValueError as error:
            message = f"Line {self._count} of the subject's events is not valid: {error}."
            raise Fault("bad_event", message, "See the hooks: skfiy verify hooks") from error
        event.at, event.purpose = time.time(), self._purpose
        return event
