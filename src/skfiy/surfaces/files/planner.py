"""Turns a file action into tasks, and models the disk as they leave it. It changes nothing."""

import errno
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from functools import cache
from itertools import count, islice
from pathlib import Path, PurePath
from typing import ClassVar
from unicodedata import normalize

from skfiy.core.surface import StepRefused
from skfiy.model.data import Sparse
from skfiy.model.elements import Element
from skfiy.model.errors import BadInput, disk_fault, suggest
from skfiy.model.file_plans import FileMove, MoveKind, MoveState, escape_path, unescape_path
from skfiy.model.steps import Status
from skfiy.surfaces.files.root import (
    TOP,
    FileStat,
    RootFolder,
    TrashEntry,
    is_finder_file,
    link_error,
    outline_digest,
    quote_path,
    trash_for,
    volume_of,
)

MAX_NAME = 255
MAX_COMPARED = 2000
STAY_INSIDE_FIX = "Name a path inside the root, with no `..` and no link on the way."

OTHER_FOLDER = "Other"
_EXTENSIONS = {
    "Archives": "7z bz2 gz rar tar tgz xz zip zst",
    "Audio": "aac aif aiff flac m4a mp3 ogg opus wav",
    "Code": "c cpp css go h html ipynb java js json py rb rs sh sql swift toml ts xml yaml yml",
    "Documents": "csv doc docx epub key md numbers odp ods odt pages pdf ppt pptx rtf tsv txt "
    "xls xlsx",
    "Images": "avif bmp gif heic ico jpeg jpg png psd svg tif tiff webp",
    "Installers": "apk appimage deb dmg exe iso msi pkg rpm",
    "Video": "avi m4v mkv mov mp4 mpeg mpg webm",
}
_FOLDER_BY_EXTENSION = {
    each: folder for folder, known in _EXTENSIONS.items() for each in known.split()
}
# What browsers, download managers, torrent clients and yt-dlp add to a name until it is complete.
_UNFINISHED = re.compile(
    r"(.+)\.(crdownload|crswap|opdownload|download|part(-frag\d+)?|partial|filepart|fdmdownload"
    r"|aria2|ytdl|!qb|!ut|tmp)",
    re.IGNORECASE | re.DOTALL,
)

ORGANIZE_RULES: dict[str, Callable[[PurePath, FileStat], str]] = {
    "type": lambda path, _: _FOLDER_BY_EXTENSION.get(_extension_of(path), OTHER_FOLDER),
    "extension": lambda path, _: _extension_of(path) or OTHER_FOLDER,
    "month": lambda _, item: time.strftime("%Y-%m", time.localtime(item.modified_ns // 10**9)),
}

MAX_TASKS = 5000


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
    def vacated_path(self) -> PurePath | None:
        """The path at which nothing is left after the task."""
        return self.path if self.kind in ("move", "trash", "rmdir", "discard") else None

    @property
    def filled_path(self) -> PurePath | None:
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
        self.current_names = cache(lambda folder: frozenset(root.names(folder)))
        self.similar_names = cache(self._group_similar_names)
        self._planned: dict[PurePath, FileStat | None] = {}
        self._gone: set[tuple[PurePath, int]] = set()

    def add(self, task: FileTask) -> None:
        self.tasks.append(task)
        if task.refusal:
            return
        if path := task.vacated_path:
            self._planned[path] = None
            self._gone.add((path.parent, task.item.inode if task.item else 0))
        if path := task.filled_path:
            self._planned[path] = task.item or FileStat("folder")

    def stat(self, path: PurePath) -> FileStat | None:
        """Describes what will be at a path once the tasks are done."""
        if path in self._planned:
            return self._planned[path]
        item = self.root.stat(path)
        if item and (path.parent, item.inode) in self._gone and self.is_spelled_differently(path):
            return None
        return item

    def is_spelled_differently(self, path: PurePath) -> bool:
        """Tells whether an existing path is stored in another case or Unicode form."""
        return path.name not in self.current_names(path.parent)

    def is_empty(self, folder: PurePath) -> bool:
        items = ((name, self.stat(folder / name)) for name in self.current_names(folder))
        return not any(item and not is_finder_file(name, item) for name, item in items)

    def _group_similar_names(self, folder: PurePath) -> dict[str, list[str]]:
        """Groups a folder's names by their `fold_name`."""
        groups: dict[str, list[str]] = {}
        for name in sorted(self.current_names(folder)):
            groups.setdefault(fold_name(name), []).append(name)
        return groups


def fold_name(name: str) -> str:
    """Returns a name without differences of case and Unicode form."""
    return normalize("NFC", name).casefold()


class FilePlanner:
    """Turns one file action into the list of tasks that carry it out."""

    def __init__(self, root: RootFolder, env: Mapping[str, str]) -> None:
        self._root, self._disk = root, PlannedDisk(root)
        self._volume = cache(lambda folder: volume_of(root.path / folder))
        self._trash = cache(lambda folder: trash_for(root.path / folder, env))

    def plan(self, action: str, paths: Sequence[str], operand: str) -> list[FileTask]:
        """Plans an action. `operand` is the destination, the new name, or the rule to sort by."""
        if action not in self.ACTIONS:
            message = f"{action} does not change files."
            raise BadInput("usage", message, suggest(action, self.ACTIONS))
        self.ACTIONS[action](self, paths, operand)
        if not self._disk.tasks:
            reason = "no loose file is there" if action == "organize" else "it is there already"
            raise StepRefused(Status.NOT_FOUND, f"there is nothing to do: {reason}", "")
        return self._disk.tasks

    def _plan_mkdir(self, paths: Sequence[str], _operand: str) -> None:
        for given in paths:
            path = relative_to_root(given, self._root.path)
            self._add_missing_folders(as_on_disk(path, self._disk))

    def _plan_move(self, paths: Sequence[str], to: str) -> None:
        self._plan_transfers(paths, to, self._add_move)

    def _plan_rename(self, paths: Sequence[str], name: str) -> None:
        if len(paths) != 1 or "/" in name or name == ".":
            fix = "To put something in another folder, use move."
            raise BadInput("usage", "rename takes one path, and a new name with no slash.", fix)
        [(path, item)] = self._find_sources(paths).items()
        self._add_move(path, item, path.parent / relative_to_root(name, self._root.path))

    def _plan_copy(self, paths: Sequence[str], to: str) -> None:
        self._plan_transfers(paths, to, self._add_copy)

    def _plan_trash(self, paths: Sequence[str], _operand: str) -> None:
        for path, item in self._find_sources(paths).items():
            self._add_trash(path, item)

    def _plan_organize(self, paths: Sequence[str], rule: str) -> None:
        for folder in dict(find_existing(given, self._disk) for given in paths or ["."]):
            self._organize_folder(folder, rule or "type")

    ACTIONS: ClassVar = {
        "mkdir": _plan_mkdir,
        "move": _plan_move,
        "rename": _plan_rename,
        "copy": _plan_copy,
        "trash": _plan_trash,
        "organize": _plan_organize,
    }

    def _find_sources(self, paths: Sequence[str]) -> dict[PurePath, FileStat]:
        sources = dict(find_existing(given, self._disk) for given in paths)
        if TOP in sources:
            fix = "Name things in it, or take its parent as the root."
            raise StepRefused(Status.DENIED, "the root itself stays as it is", fix)
        for path in sources:
            if outer := next((each for each in path.parents if each in sources), None):
                message = f"{quote_path(path)} is inside {quote_path(outer)}."
                raise BadInput("usage", message, "Name only one of them.")
        return sources

    def _plan_transfers(
        self, paths: Sequence[str], given: str, add: Callable[[PurePath, FileStat, PurePath], None]
    ) -> None:
        """Finds the destination of each source, and calls `add` to plan its move or copy."""
        sources = self._find_sources(paths)
        literal = relative_to_root(given, self._root.path)
        to = as_on_disk(literal, self._disk)
        there = self._disk.stat(to)
        is_folder = there and there.kind in ("folder", "link") and to not in sources
        is_into = is_folder or len(sources) > 1 or given.endswith("/")
        for path, item in sources.items():
            destination = to / path.name if is_into else to.parent / literal.name
            if path in destination.parents:
                message = f"{quote_path(path)} cannot go into itself."
                raise BadInput("usage", message, "Choose another folder.")
            self._add_missing_folders(destination.parent)
            add(path, item, destination)

    def _organize_folder(self, folder: PurePath, rule: str) -> None:
        category_for, names = cache(self._add_category_folder), self._root.names(folder)
        unfinished = unfinished_downloads(names)
        for name in names:
            path = folder / name
            is_skipped = name.startswith(".") or name in unfinished
            if is_skipped or not (item := self._disk.stat(path)) or item.kind != "file":
                continue
            category = category_for(folder / ORGANIZE_RULES[rule](path, item))
            free = next(p for p in _numbered_paths(category / name) if not self._disk.stat(p))
            self._add_move(path, item, free)

    def _add_category_folder(self, wanted: PurePath) -> PurePath:
        """Plans a folder for `organize`. It is numbered if a file already has that name."""
        stat = self._root.stat
        category = next(
            p for p in _numbered_paths(wanted) if not (item := stat(p)) or item.kind == "folder"
        )
        self._add_missing_folders(category := as_on_disk(category, self._disk))
        return category

    def _add_missing_folders(self, folder: PurePath) -> None:
        for each in (*reversed(folder.parents), folder):
            if not (there := self._disk.stat(each)):
                self._add_task(FileTask("mkdir", each))
            elif there.kind == "link":
                raise link_error(each)
            elif there.kind != "folder":
                raise _name_taken_refusal(each)

    def _add_move(self, path: PurePath, item: FileStat, to: PurePath) -> None:
        if to == path:
            return
        if self._volume(path.parent) != self._volume(to.parent):
            self._add_copy(path, item, to, is_half=True)
            self._add_trash(path, item)
            return
        is_same_file = to.parent == path.parent and self._disk.stat(to) == item
        if is_same_file and self._disk.is_spelled_differently(to):
            # The disk treats both names as one, so the file must first get a temporary name.
            aside = path.with_name(f".skfiy-{item.inode}")
            self._add_task_unless_taken(FileTask("move", path, aside, item))
            path = aside
        self._add_task_unless_taken(FileTask("move", path, to, item))

    def _add_copy(
        self, path: PurePath, item: FileStat, to: PurePath, is_half: bool = False
    ) -> None:
        outline = outline_digest(self._root, path)
        self._add_task_unless_taken(FileTask("copy", path, to, item, outline, is_half=is_half))

    def _add_trash(self, path: PurePath, item: FileStat) -> None:
        trash: Path = self._trash(path.parent)
        if trash.is_relative_to(full := self._root.path / path) or full.is_relative_to(trash):
            reason = f"{quote_path(path)} holds the trash, or is in it"
            raise StepRefused(Status.DENIED, reason, "Leave it.")
        self._add_task(FileTask("trash", path, item=item, trash=trash))

    def _add_task_unless_taken(self, task: FileTask) -> None:
        assert task.to
        if self._disk.stat(task.to):
            raise _name_taken_refusal(task.to)
        self._add_task(task)

    def _add_task(self, task: FileTask) -> None:
        if len(self._disk.tasks) >= MAX_TASKS:
            message = f"A plan has at most {MAX_TASKS:,} moves. Nothing was changed."
            raise BadInput("plan_too_large", message, "Do it in parts.")
        self._disk.add(task)


def relative_to_root(given: str, root: Path) -> PurePath:
    """Returns a path relative to the root, and refuses one that may lead out of it."""
    path = PurePath(unescape_path(given))
    if "\0" in given or any(len(os.fsencode(name)) > MAX_NAME for name in path.parts):
        message = f"{quote_path(path)} is no path: a name has at most {MAX_NAME} bytes, and no NUL."
        raise BadInput("bad_path", message, "Choose another name.")
    if ".." not in path.parts:
        if not path.is_absolute():
            return path
        # An absolute path may reach the root through links, as /tmp does on macOS.
        for start in (*reversed(path.parents), path):
            if os.path.realpath(start) == str(root):
                return path.relative_to(start)
    reason = f"{quote_path(path)} may lead out of the root"
    raise StepRefused(Status.DENIED, reason, STAY_INSIDE_FIX)


def as_on_disk(path: PurePath, disk: PlannedDisk) -> PurePath:
    """Respells a path as it is on disk, since a caller cannot see a name's Unicode form."""
    found = TOP
    for name in path.parts:
        if disk.root.stat(found) and name not in disk.current_names(found):
            matches = disk.similar_names(found).get(fold_name(name), [])
            if not disk.root.stat(found / name):  # The disk is case-sensitive.
                composed = normalize("NFC", name)
                matches = [each for each in matches if normalize("NFC", each) == composed]
            name = matches[0] if len(matches) == 1 else name
        found /= name
    return found


def find_existing(given: str, disk: PlannedDisk) -> tuple[PurePath, FileStat]:
    """Returns an existing path and its status. A missing one is refused, with similar paths."""
    path = as_on_disk(relative_to_root(given, disk.root.path), disk)
    if item := disk.root.stat(path):
        return path, item
    reason, fix = f"there is no {quote_path(path)} in the root", "Paths are relative to the root."
    raise StepRefused(Status.NOT_FOUND, reason, fix, candidates=_similar_paths(path, disk))


@contextmanager
def disk_errors_as_refusals() -> Iterator[None]:
    """Turns an `OSError` from reading the disk into a step's refusal or an error."""
    try:
        yield
    except OSError as error:
        reason = error.strerror or str(error)
        if error.errno == errno.ELOOP:
            raise StepRefused(Status.DENIED, reason, STAY_INSIDE_FIX) from None
        if error.errno in (errno.ENOTDIR, errno.ENOENT):
            raise StepRefused(Status.NOT_FOUND, reason, "List the folder, and try again.") from None
        if error.errno in (errno.E2BIG, errno.ENOTSUP):
            raise BadInput("cannot_copy", f"No copy was made: {reason}.", "Copy less.") from None
        error.filename = error.filename and escape_path(str(error.filename))
        raise disk_fault(error) from None


def _similar_paths(path: PurePath, disk: PlannedDisk) -> list[Element]:
    if not disk.root.stat(path.parent):
        return []
    groups = disk.similar_names(path.parent)
    close = get_close_matches(fold_name(path.name), islice(groups, MAX_COMPARED))
    paths = [path.parent / name for key in close for name in groups[key]]
    return [
        Element(item.kind, escape_path(each)) for each in paths if (item := disk.root.stat(each))
    ]


def unfinished_downloads(names: Iterable[str]) -> set[str]:
    """Returns the names of unfinished downloads, and the final names that are reserved for them."""
    found = set()
    for match in filter(None, map(_UNFINISHED.fullmatch, names)):
        # Firefox writes a.tar.gz as a.Xy3_k9Qw.tar.gz.part.
        found |= {match[0], match[1], re.sub(r"^([^.]*)\.[\w-]{8}(?=\.|$)", r"\1", match[1])}
    return found


def _extension_of(path: PurePath) -> str:
    extension = path.suffix[1:].lower()
    return extension if extension.isalnum() and len(extension) <= 10 else ""


def _numbered_paths(path: PurePath) -> Iterator[PurePath]:
    """Yields a path, and then the same path with " (2)", " (3)" and so on in its name."""
    yield path
    stem, suffix = (path.stem, path.suffix) if len(path.suffix) <= 30 else (path.name, "")
    for number in count(2):
        while len(os.fsencode(name := f"{stem} ({number}){suffix}")) > MAX_NAME:
            stem = stem[:-1]
        yield path.with_name(name)


def _name_taken_refusal(path: PurePath) -> StepRefused:
    reason = f"the name {quote_path(path)} is taken, and skfiy never overwrites"
    return StepRefused(Status.DENIED, reason, "Choose another name.")
