"""One move of a plan as it is stored and carried out, and the disk as a plan will leave it."""

from functools import cache
from pathlib import Path, PurePath
from unicodedata import normalize

from skfiy.model.data import Sparse
from skfiy.model.file_plans import FileMove, MoveKind, MoveState, escape_path
from skfiy.surfaces.files.root import Item, Root
from skfiy.surfaces.files.trash import Spot


class Task(Sparse):
    """Undo records hold these, so a field is never renamed or removed."""

    kind: MoveKind
    path: PurePath
    """Relative to the root, like `to`."""
    to: PurePath | None = None
    item: Item | None = None
    """What is moved, as the plan saw it."""
    outline: str = ""
    """Of what a copy will make, or of the copy that an undo trashes."""
    trash: Path | None = None
    is_half: bool = False
    """A copy whose original the next task trashes: a move to another volume."""
    tag: str = ""
    """Unique to it and to the task that undoes it. It is given once the plan is recorded."""
    refusal: str = ""
    """Why an undo leaves this as it is."""

    @property
    def spot(self) -> Spot:
        assert self.trash
        return Spot.of(self.trash, self.path, self.tag)

    @property
    def draft(self) -> PurePath:
        """Where a copy grows until it is whole."""
        assert self.to
        return self.to.with_name(f".skfiy-{self.tag}.part")

    @property
    def vacates(self) -> PurePath | None:
        return self.path if self.kind in ("move", "trash", "rmdir", "discard") else None

    @property
    def fills(self) -> PurePath | None:
        return self.path if self.kind in ("mkdir", "restore") else self.to

    def as_move(self) -> FileMove:
        to = escape_path(self.to) if self.to else None
        state: MoveState = "refused" if self.refusal else "planned"
        return FileMove(self.kind, escape_path(self.path), state, to, self.refusal)


class Sketch:
    """The tasks so far, and what will be where once they are done. It only reads the disk."""

    def __init__(self, root: Root) -> None:
        self.root = root
        self.tasks: list[Task] = []
        self.names_now = cache(lambda folder: frozenset(root.names(folder)))
        self.lookalikes = cache(self._lookalikes)
        self._planned: dict[PurePath, Item | None] = {}
        self._gone: set[tuple[PurePath, int]] = set()

    def add(self, task: Task) -> None:
        self.tasks.append(task)
        if task.refusal:
            return
        if path := task.vacates:
            self._planned[path] = None
            self._gone.add((path.parent, task.item.inode if task.item else 0))
        if path := task.fills:
            self._planned[path] = task.item or Item("folder")

    def at(self, path: PurePath) -> Item | None:
        if path in self._planned:
            return self._planned[path]
        item = self.root.at(path)
        if item and (path.parent, item.inode) in self._gone and self.is_alias(path):
            return None
        return item

    def is_alias(self, path: PurePath) -> bool:
        """For a path that exists: whether the disk has it in another case or Unicode form."""
        return path.name not in self.names_now(path.parent)

    def is_empty(self, folder: PurePath) -> bool:
        return not any(self.at(folder / name) for name in self.names_now(folder))

    def _lookalikes(self, folder: PurePath) -> dict[str, list[str]]:
        """The folder's names, by what is left of them without case and Unicode form."""
        groups: dict[str, list[str]] = {}
        for name in sorted(self.names_now(folder)):
            groups.setdefault(folded(name), []).append(name)
        return groups


def folded(name: str) -> str:
    return normalize("NFC", name).casefold()
