"""What is in a folder, level by level, so that a limit cuts the deepest part first."""

import os
import time
from collections import deque
from collections.abc import Generator, Iterator
from pathlib import PurePath

from skfiy.model.file_plans import escape_path
from skfiy.surfaces.files.commands import FileEntry
from skfiy.surfaces.files.root import Root, look, named


def entries(
    root: Root, top: PurePath, depth: int, hidden: bool
) -> Generator[FileEntry, None, None]:
    """A folder that cannot be read gets its note after it was given out."""
    waiting: deque[tuple[PurePath, FileEntry | None]] = deque([(top, None)])
    while waiting:
        folder, own = waiting.popleft()
        try:
            for path, entry in _level(root, folder, hidden):
                yield entry
                if entry.kind == "folder" and len(path.parts) - len(top.parts) < depth:
                    waiting.append((path, entry))
        except OSError as error:
            if not own:
                raise
            own.note = f"(not read: {error.strerror})"


def in_tree_order(found: list[FileEntry]) -> list[FileEntry]:
    return sorted(found, key=lambda entry: entry.name.split("/"))


def _level(root: Root, folder: PurePath, hidden: bool) -> Iterator[tuple[PurePath, FileEntry]]:
    with root.open(folder) as descriptor:
        for name in sorted(os.listdir(descriptor)):
            if (name.startswith(".") and not hidden) or not (item := look(name, descriptor)):
                continue
            when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(item.modified_ns // 10**9))
            entry = FileEntry(escape_path(folder / name), item.sort, when)
            if item.sort == "file":
                entry.size = item.size
            elif item.sort == "link":
                entry.note = f"to {named(os.readlink(name, dir_fd=descriptor))}"
            yield folder / name, entry
