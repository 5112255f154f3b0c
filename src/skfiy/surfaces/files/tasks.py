"""The tasks that a change to files consists of, and the disk as those tasks will leave it."""

from functools import cache
from pathlib import Path, PurePath
from unicodedata import normalize

from skfiy.model.data import Sparse
from skfiy.model.file_plans import FileMove, MoveKind, MoveState, escape_path
from skfiy.surfaces.files.root import FileStat, RootFolder
from skfiy.surfaces.files.trash import TrashEntry


class FileTask(Sparse):
    """One operation on one path. Undo records store it, so no field may be renamed or removed."""

    kind: MoveKind
    path: PurePath
    """The path to act on. It is relative to the root, and so is `to`."""
    to: PurePath | None = None
    item: FileStat | None = None
    """The file to move, as it was when the plan was made."""
    outline: str = ""
    """The `outline_digest` of what a copy will make, or of the copy that an undo trashes."""
    trash: Path | None = None
    is_half: bool = False
    """The first half of a move to another volume. The next task trashes the original."""
    tag: str = ""
    """An id that only this task and its undo share. It is set when the plan is recorded."""
    refusal: str = ""
    """Why an undo skips this task, or empty if it does not."""

    @property
    def trash_entry(self) -> TrashEntry:
        assert self.trash
        return TrashEntry.of(self.trash, self.path, self.tag)

    @property
    def partial(self) -> PurePath:
        """The temporary path at which a copy is written until it is complete."""
        assert self.to
        return self.to.with_name(f".skfiy-{self.tag}.part")

    @property
    def vacates(self) -> PurePath | None:
        """The path at which nothing is left after the task."""
        return self.path if self.kind in ("move", "trash", "rmdir", "discard") else None

    @property
    def fills(self) -> PurePath | None:
        """The path at which the task puts something."""
        return self.path if self.kind in ("mkdir", "restore") else self.to

    def as_move(self) -> FileMove:
        to = escape_path(self.to) if self.to else None
        state: MoveState = "refused" if self.refusal else "planned"
        return FileMove(self.kind, escape_path(self.path), state, to, self.refusal)


class PlannedDisk:
    """A view of the root as if the tasks planned so far were done. It only reads the disk."""

    def __init__(self, root: RootFolder) -> None:
        self.root = root
        self.tasks: list[FileTask] = []
        self.names_now = cache(lambda folder: frozenset(root.names(folder)))
        self.lookalikes = cache(self._lookalikes)
        self._planned: dict[PurePath, FileStat | None] = {}
        self._gone: set[tuple[PurePath, int]] = set()

    def add(self, task: FileTask) -> None:
        self.tasks.append(task)
        if task.refusal:
            return
        if path := task.vacates:
            self._planned[path] = None
            self._gone.add((path.parent, task.item.inode if task.item else 0))
        if path := task.fills:
            self._planned[path] = task.item or FileStat("folder")

    def stat(self, path: PurePath) -> FileStat | None:
        """Describes what will be at a path once the tasks are done."""
        if path in self._planned:
            return self._planned[path]
        item = self.root.stat(path)
        if item and (path.parent, item.inode) in self._gone and self.is_alias(path):
            return None
        return item

    def is_alias(self, path: PurePath) -> bool:
        """Tells whether an existing path is stored in another case or Unicode form."""
        return path.name not in self.names_now(path.parent)

    def is_empty(self, folder: PurePath) -> bool:
        return not any(self.stat(folder / name) for name in self.names_now(folder))

    def _lookalikes(self, folder: PurePath) -> dict[str, list[str]]:
        """Groups a folder's names by their `fold_name`."""
        groups: dict[str, list[str]] = {}
        for name in sorted(self.names_now(folder)):
            groups.setdefault(fold_name(name), []).append(name)
        return groups


def fold_name(name: str) -> str:
    """Returns a name without differences of case and Unicode form."""
    return normalize("NFC", name).casefold()
