"""The undo record of one change: its whole plan first, then a mark before and after each task.

Only the plan is synced. So in a change that never ended, each task without a mark is in doubt,
and the disk tells what became of it.
"""

import fcntl
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any, BinaryIO, Literal

import msgspec

from skfiy.host.home import private_opener
from skfiy.model.data import Data, Sparse
from skfiy.model.errors import BadInput, Fault, Refused
from skfiy.model.file_plans import escape_path, unescape_path
from skfiy.surfaces.files.tasks import Task

VERSION = 1
MAX_RECORDS = 500
WHOLE = "change"
"""The tag of the marks at the start and the end of the change itself."""

Stage = Literal["begun", "done", "undone"]


class _Versioned(Data):
    version: int


class _Header(_Versioned):
    root: Path
    action: str


class Mark(Sparse):
    tag: str
    stage: Stage
    made: str = ""
    """What tells a new folder or copy from a later one: its inode, or its outline."""


@dataclass
class Record:
    file: Path
    root: Path
    action: str
    tasks: list[Task]
    marks: dict[str, Mark] = field(default_factory=dict)
    size: int = 0
    """Of the file, when it was read."""
    _writer: BinaryIO | None = None
    _is_under_way: bool = False

    @property
    def id(self) -> str:
        return self.file.stem

    def open_tasks(self) -> list[Task]:
        """Those that were begun and not undone, when it was read."""
        marks = self.marks
        return [t for t in self.tasks if t.tag in marks and marks[t.tag].stage != "undone"]

    def open(self) -> None:
        """For marking. Whoever changes or undoes holds it alone."""
        self._writer = open(self.file, "ab", buffering=0, opener=private_opener)  # noqa: SIM115
        with suppress(BlockingIOError):
            fcntl.flock(self._writer, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if os.fstat(self._writer.fileno()).st_size == self.size:
                return
        self.close()
        message = f"The change {self.id} is being made or undone right now."
        raise Refused("change_under_way", message, "Wait for it, or `skfiy stop`.")

    def mark(self, task: Task, stage: Stage, made: str = "") -> None:
        self._append(Mark(task.tag, stage, made))

    def close(self) -> None:
        if self._is_under_way:
            self._is_under_way = False
            with suppress(OSError):
                self._append(Mark(WHOLE, "done"))
        if self._writer:
            self._writer.close()

    def write_plan(self) -> None:
        self._append(_Header(VERSION, self.root, self.action))
        self._append(self.tasks)
        self._append(Mark(WHOLE, "begun"))
        self._is_under_way = True
        assert self._writer
        os.fsync(self._writer.fileno())

    def _append(self, line: object) -> None:
        assert self._writer
        # The line break comes first, so that a line which was cut short spoils no later one.
        data = b"\n" + msgspec.json.encode(line, enc_hook=escape_path)
        while data:
            data = data[self._writer.write(data) :]


class Records:
    def __init__(self, home: Path) -> None:
        self._folder = home / "undo"

    def create(self, root: Path, action: str, tasks: list[Task]) -> Record:
        """Gives the tasks their tags. The record is open."""
        self._folder.mkdir(0o700, exist_ok=True)
        for old in self._files()[MAX_RECORDS - 1 :]:
            old.unlink(missing_ok=True)
        id = f"f{time.time_ns() // 1000:013x}"
        for number, task in enumerate(tasks):
            task.tag = f"{id}-{number}"
        record = Record(self._folder / f"{id}.jsonl", root, action, tasks)
        record.open()
        try:
            record.write_plan()
        except OSError:
            record.close()
            record.file.unlink()
            raise
        return record

    def get(self, id: str) -> Record:
        file = self._folder / f"{id}.jsonl"
        if not re.fullmatch(r"f[0-9a-f]+", id) or not file.is_file():
            fix = "`skfiy files list` shows the latest changes in a root."
            raise BadInput("unknown_change", f"There is no change {id!r} to undo.", fix)
        return _read(file)

    def of_root(self, root: Path) -> Iterator[Record]:
        """The latest first. A record that cannot be read is an error, not one to pass over."""
        for file in self._files():
            with file.open("rb") as lines:
                if (
                    msgspec.json.encode(escape_path(root))
                    not in lines.readline() + lines.readline()
                ):
                    continue
            if (record := _read(file)).root == root:
                yield record

    def _files(self) -> list[Path]:
        return sorted(self._folder.glob("f*.jsonl"), reverse=True)


def _read(file: Path) -> Record:
    data = file.read_bytes()
    head, plan, *marks = [*data.split(b"\n")[1:], b"", b""]
    try:
        if (version := msgspec.json.decode(head, type=_Versioned).version) != VERSION:
            message = f"{file} has version {version}, and this skfiy reads {VERSION}."
            raise Fault("undo_record_unreadable", message, "Upgrade skfiy.")
        header = msgspec.json.decode(head, type=_Header, dec_hook=_path)
        # With no mark, nothing was begun, even if the plan was cut short.
        tasks = msgspec.json.decode(plan, type=list[Task], dec_hook=_path) if any(marks) else []
    except ValueError as error:
        fix = "Put its files back by hand, and remove it."
        raise Fault("undo_record_unreadable", f"{file} is damaged: {error}.", fix) from None
    record = Record(file, header.root, header.action, tasks, size=len(data))
    for line in marks:
        with suppress(ValueError):
            mark = msgspec.json.decode(line, type=Mark)
            record.marks[mark.tag] = mark
    if record.marks.get(WHOLE) == Mark(WHOLE, "begun"):
        record.marks = {task.tag: Mark(task.tag, "begun") for task in tasks} | record.marks
    return record


def _path(kind: type[PurePath], text: Any) -> PurePath:
    return kind(unescape_path(text))
