"""The undo record of a change to files, and the planning of its undo.

A record has the whole plan first, and then a mark before and after each task. Only the plan is
synced to disk. So if a change never ended, a task without a mark may or may not have happened, and
the undo finds out from the disk.
"""

import fcntl
import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any, BinaryIO, Literal

import msgspec

from skfiy.core.surface import StepRefused
from skfiy.host.home import private_opener
from skfiy.model.data import Data, Sparse
from skfiy.model.errors import BadInput, Fault, Refused
from skfiy.model.file_plans import escape_path, unescape_path
from skfiy.model.fixes import Call, Fix, Flag
from skfiy.model.steps import Status
from skfiy.surfaces.files.planner import FileTask, PlannedDisk
from skfiy.surfaces.files.root import (
    FileStat,
    RootFolder,
    outline_digest,
    quote_path,
    trash_for,
)

VERSION = 1
MAX_RECORDS = 500
CHANGE_TAG = "change"
"""The tag of the marks at the start and the end of the change itself."""

TaskStage = Literal["begun", "done", "undone"]


class _RecordVersion(Data):
    version: int


class _RecordHeader(_RecordVersion):
    root: Path
    action: str


class TaskMark(Sparse):
    """A line of an undo record, which says how far one task has come."""

    tag: str
    stage: TaskStage
    made: str = ""
    """Identifies what the task made: a new folder's inode, or a copy's `outline_digest`."""


@dataclass
class UndoRecord:
    """The stored plan and progress of one change to files, from which it can be undone."""

    file: Path
    root: Path
    action: str
    tasks: list[FileTask]
    marks: dict[str, TaskMark] = field(default_factory=dict)
    size: int = 0
    """The size of the file when it was read."""
    _writer: BinaryIO | None = None
    _is_in_progress: bool = False

    @property
    def id(self) -> str:
        return self.file.stem

    def undoable_tasks(self) -> list[FileTask]:
        """Returns the tasks that were begun and not undone, as of when the record was read."""
        marks = self.marks
        return [t for t in self.tasks if t.tag in marks and marks[t.tag].stage != "undone"]

    def open(self) -> None:
        """Opens and locks the record, so that only one change or undo writes marks to it."""
        self._writer = open(self.file, "ab", buffering=0, opener=private_opener)  # noqa: SIM115
        with suppress(BlockingIOError):
            fcntl.flock(self._writer, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if os.fstat(self._writer.fileno()).st_size == self.size:
                return
        self.close()
        message = f"The change {self.id} is being made or undone right now."
        raise Refused("change_under_way", message, Fix("Wait for it, or {}.", Call("stop")))

    def mark(self, task: FileTask, stage: TaskStage, made: str = "") -> None:
        self._append_line(TaskMark(task.tag, stage, made))

    def close(self) -> None:
        if self._is_in_progress:
            self._is_in_progress = False
            with suppress(OSError):
                self._append_line(TaskMark(CHANGE_TAG, "done"))
        if self._writer:
            self._writer.close()

    def write_plan(self) -> None:
        self._append_line(_RecordHeader(VERSION, self.root, self.action))
        self._append_line(self.tasks)
        self._append_line(TaskMark(CHANGE_TAG, "begun"))
        self._is_in_progress = True
        assert self._writer
        os.fsync(self._writer.fileno())

    def _append_line(self, line: object) -> None:
        assert self._writer
        # The line break comes first, so that a line which was cut short spoils no later one.
        data = b"\n" + msgspec.json.encode(line, enc_hook=escape_path)
        while data:
            data = data[self._writer.write(data) :]


class UndoStore:
    """The undo records in a state folder, of which the latest `MAX_RECORDS` are kept."""

    def __init__(self, home: Path) -> None:
        self._folder = home / "undo"

    def create(self, root: Path, action: str, tasks: list[FileTask]) -> UndoRecord:
        """Gives each task a unique tag, and stores the tasks in a new, open undo record."""
        self._folder.mkdir(0o700, exist_ok=True)
        for old in self._record_files()[MAX_RECORDS - 1 :]:
            old.unlink(missing_ok=True)
        id = f"f{time.time_ns() // 1000:013x}"
        for number, task in enumerate(tasks):
            task.tag = f"{id}-{number}"
        record = UndoRecord(self._folder / f"{id}.jsonl", root, action, tasks)
        record.open()
        try:
            record.write_plan()
        except OSError:
            record.close()
            record.file.unlink()
            raise
        return record

    def get(self, id: str) -> UndoRecord:
        file = self._folder / f"{id}.jsonl"
        if not re.fullmatch(r"f[0-9a-f]+", id) or not file.is_file():
            fix = Fix("{} shows the latest changes in a root.", Call("files list"))
            raise BadInput("unknown_change", f"There is no change {id!r} to undo.", fix)
        return _read_record(file)

    def of_root(self, root: Path) -> Iterator[UndoRecord]:
        """Yields a root's records, latest first. One that cannot be read raises an error."""
        for file in self._record_files():
            with file.open("rb") as lines:
                head = lines.readline() + lines.readline()
            if msgspec.json.encode(escape_path(root)) not in head:
                continue
            if (record := _read_record(file)).root == root:
                yield record

    def _record_files(self) -> list[Path]:
        return sorted(self._folder.glob("f*.jsonl"), reverse=True)


def _read_record(file: Path) -> UndoRecord:
    data = file.read_bytes()
    head, plan, *marks = [*data.split(b"\n")[1:], b"", b""]
    try:
        if (version := msgspec.json.decode(head, type=_RecordVersion).version) != VERSION:
            message = f"{file} has version {version}, and this skfiy reads {VERSION}."
            raise Fault("undo_record_unreadable", message, "Upgrade skfiy.")
        header = msgspec.json.decode(head, type=_RecordHeader, dec_hook=_decode_path)
        # With no mark, nothing was begun, even if the plan was cut short.
        tasks = []
        if any(marks):
            tasks = msgspec.json.decode(plan, type=list[FileTask], dec_hook=_decode_path)
    except ValueError as error:
        fix = "Put its files back by hand, and remove it."
        raise Fault("undo_record_unreadable", f"{file} is damaged: {error}.", fix) from None
    record = UndoRecord(file, header.root, header.action, tasks, size=len(data))
    for line in marks:
        with suppress(ValueError):
            mark = msgspec.json.decode(line, type=TaskMark)
            record.marks[mark.tag] = mark
    if record.marks.get(CHANGE_TAG) == TaskMark(CHANGE_TAG, "begun"):
        record.marks = {task.tag: TaskMark(task.tag, "begun") for task in tasks} | record.marks
    return record


def _decode_path(kind: type[PurePath], text: Any) -> PurePath:
    return kind(unescape_path(text))


def plan_undo(
    id: str | None, root: RootFolder, records: UndoStore, env: Mapping[str, str]
) -> tuple[UndoRecord, list[FileTask]]:
    """Plans the undo of a change, by default the root's latest that has not been undone."""
    for record in [records.get(id)] if id else records.of_root(root.path):
        if record.root != root.path:
            reason = f"the change {id} was made in {quote_path(record.root)}"
            raise StepRefused(Status.DENIED, reason, "Take that as the root.")
        if not (tasks := _UndoPlanner(root, env).plan(record)):
            continue
        if all(task.refusal for task in tasks):
            causes = "; ".join(f"{quote_path(task.path)}: {task.refusal}" for task in tasks[:5])
            advice = "Put that right and undo again, or name an earlier change with {}."
            fix = Fix(advice, Flag("id"))
            raise StepRefused(Status.STALE, f"none of {record.id} can be undone. {causes}", fix)
        return record, tasks
    raise StepRefused(Status.NOT_FOUND, "there is nothing to undo", "")


class _UndoPlanner:
    """Works out the tasks that undo a record, from the disk as it is now."""

    def __init__(self, root: RootFolder, env: Mapping[str, str]) -> None:
        self._root, self._env, self._disk = root, env, PlannedDisk(root)

    def plan(self, record: UndoRecord) -> list[FileTask]:
        later: FileTask | None = None
        for task in reversed(record.undoable_tasks()):
            reverse = self._plan_reverse_task(task, record.marks[task.tag])
            if reverse and task.is_half and later and later.path == task.path and later.refusal:
                reverse.refusal = "its original cannot be brought back"
            later = reverse
            if reverse:
                self._disk.add(reverse)
        return self._disk.tasks

    def _plan_reverse_task(self, task: FileTask, mark: TaskMark) -> FileTask | None:
        """Returns the task that undoes a task, or None if it left nothing to undo."""
        try:
            if task.kind == "mkdir":
                reverse = self._undo_mkdir(task, mark)
            elif task.kind == "copy":
                reverse = self._undo_copy(task, mark)
            elif task.kind in ("move", "trash"):
                reverse = self._undo_move(task, mark)
            else:
                raise OSError(f"skfiy cannot undo a task of the kind {task.kind}")
        except OSError as error:
            reverse = _inverse_task(task)
            reverse.refusal = error.strerror or str(error)
        return reverse

    def _undo_mkdir(self, task: FileTask, mark: TaskMark) -> FileTask | None:
        if not (item := self._disk.stat(task.path)):
            return None
        reverse = _inverse_task(task, item)
        if item.kind != "folder" or mark.made not in ("", str(item.inode)):
            reverse.refusal = "it has been replaced since"
        elif not self._disk.is_empty(task.path):
            reverse.refusal = "it is not empty"
        return reverse

    def _undo_copy(self, task: FileTask, mark: TaskMark) -> FileTask | None:
        assert task.to
        if partial := self._disk.stat(task.partial):
            return FileTask("discard", task.partial, item=partial, tag=task.tag)
        if not (item := self._disk.stat(task.to)):
            return None
        reverse = _inverse_task(task, item)
        reverse.outline = mark.made or task.outline
        reverse.trash = trash_for(self._root.path / task.to.parent, self._env)
        if outline_digest(self._root, task.to) != reverse.outline:
            reverse.refusal = "it has changed since"
        return reverse

    def _undo_move(self, task: FileTask, mark: TaskMark) -> FileTask | None:
        """Undoes a move or a trashing. An edited file goes back too, as that loses nothing."""
        assert task.item
        item = self._disk.stat(task.to) if task.to else task.trash_entry.stat()
        at_origin = self._disk.stat(task.path)
        is_there = task.item.is_same(item)
        if not is_there and (mark.stage == "begun" or task.item.is_same(at_origin)):
            return None
        reverse = _inverse_task(task, item)
        if not is_there:
            gone = "it is no longer there" if task.to else "it is no longer in the trash"
            reverse.refusal = "it has been replaced since" if item else gone
        elif at_origin:
            reverse.refusal = f"the name {quote_path(task.path)} is taken"
        elif not self._disk.stat(task.path.parent):
            reverse.refusal = f"the folder {quote_path(task.path.parent)} is gone"
        return reverse


def _inverse_task(task: FileTask, item: FileStat | None = None) -> FileTask:
    if task.kind == "mkdir":
        return FileTask("rmdir", task.path, item=item, tag=task.tag)
    if not task.to:
        return FileTask("restore", task.path, item=item, trash=task.trash, tag=task.tag)
    if task.kind == "copy":
        return FileTask("trash", task.to, item=item, tag=task.tag)
    return FileTask("move", task.to, task.path, item, tag=task.tag)
