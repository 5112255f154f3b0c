"""Turns what a caller asks for into tasks. It changes nothing."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import count
from pathlib import Path, PurePath

from skfiy.core.surface import StepRefused
from skfiy.model.errors import BadInput
from skfiy.model.steps import Status
from skfiy.surfaces.files.paths import MAX_NAME, as_on_disk, find, relative
from skfiy.surfaces.files.root import TOP, Item, Root, link_in_the_way, named, volume_of
from skfiy.surfaces.files.sorting import RULES, unfinished_downloads
from skfiy.surfaces.files.tasks import Sketch, Task
from skfiy.surfaces.files.trash import trash_for
from skfiy.surfaces.files.trees import outline

MAX_TASKS = 5000


class Planner:
    def __init__(self, root: Root, env: Mapping[str, str]) -> None:
        self._root, self._sketch = root, Sketch(root)
        self._volume = cache(lambda folder: volume_of(root.path / folder))
        self._trash = cache(lambda folder: trash_for(root.path / folder, env))

    def plan(self, action: str, paths: Sequence[str], operand: str) -> list[Task]:
        """`operand` is the destination, the new name, or the rule to organize by."""
        if action == "mkdir":
            for given in paths:
                self._make_folder(as_on_disk(relative(given, self._root.path), self._sketch))
        elif action == "organize":
            for folder in dict(find(given, self._sketch) for given in paths or ["."]):
                self._organize(folder, operand or "type")
        elif action == "trash":
            for path, item in self._sources(paths).items():
                self._add_trash(path, item)
        elif action == "rename":
            self._rename(paths, operand)
        else:
            self._transfer(action, self._sources(paths), operand)
        if not self._sketch.tasks:
            reason = "no loose file is there" if action == "organize" else "it is there already"
            raise StepRefused(Status.NOT_FOUND, f"there is nothing to do: {reason}", "")
        return self._sketch.tasks

    def _sources(self, paths: Sequence[str]) -> dict[PurePath, Item]:
        sources = dict(find(given, self._sketch) for given in paths)
        if TOP in sources:
            fix = "Name things in it, or take its parent as the root."
            raise StepRefused(Status.DENIED, "the root itself stays as it is", fix)
        for path in sources:
            if outer := next((each for each in path.parents if each in sources), None):
                raise _usage(f"{named(path)} is inside {named(outer)}.", "Name only one of them.")
        return sources

    def _rename(self, paths: Sequence[str], name: str) -> None:
        if len(paths) != 1 or "/" in name or name == ".":
            fix = "To put something in another folder, use move."
            raise _usage("rename takes one path, and a new name with no slash.", fix)
        [(path, item)] = self._sources(paths).items()
        self._move(path, item, path.parent / relative(name, self._root.path))

    def _transfer(self, action: str, sources: dict[PurePath, Item], given: str) -> None:
        literal = relative(given, self._root.path)
        to = as_on_disk(literal, self._sketch)
        there = self._sketch.at(to)
        is_folder = there and there.sort in ("folder", "link") and to not in sources
        is_into = is_folder or len(sources) > 1 or given.endswith("/")
        for path, item in sources.items():
            destination = to / path.name if is_into else to.parent / literal.name
            if path in destination.parents:
                raise _usage(f"{named(path)} cannot go into itself.", "Choose another folder.")
            self._make_folder(destination.parent)
            if action == "copy":
                self._copy(path, item, destination)
            else:
                self._move(path, item, destination)

    def _organize(self, folder: PurePath, rule: str) -> None:
        shelf_for, names = cache(self._make_shelf), self._root.names(folder)
        unfinished = unfinished_downloads(names)
        for name in names:
            path = folder / name
            is_left = name.startswith(".") or name in unfinished
            if is_left or not (item := self._sketch.at(path)) or item.sort != "file":
                continue
            shelf = shelf_for(folder / RULES[rule](path, item))
            free = next(each for each in _numbered(shelf / name) if not self._sketch.at(each))
            self._move(path, item, free)

    def _make_shelf(self, wanted: PurePath) -> PurePath:
        """A file may have the very name of the folder that it belongs in."""
        at = self._root.at
        shelf = next(p for p in _numbered(wanted) if not (item := at(p)) or item.sort == "folder")
        self._make_folder(shelf := as_on_disk(shelf, self._sketch))
        return shelf

    def _make_folder(self, folder: PurePath) -> None:
        for each in (*reversed(folder.parents), folder):
            if not (there := self._sketch.at(each)):
                self._add(Task("mkdir", each))
            elif there.sort == "link":
                raise link_in_the_way(each)
            elif there.sort != "folder":
                raise _taken(each)

    def _move(self, path: PurePath, item: Item, to: PurePath) -> None:
        if to == path:
            return
        if self._volume(path.parent) != self._volume(to.parent):
            self._copy(path, item, to, is_half=True)
            self._add_trash(path, item)
            return
        if to.parent == path.parent and self._sketch.at(to) == item and self._sketch.is_alias(to):
            # The disk takes both names for one, so the new one is free only once the old has gone.
            self._put(Task("move", path, aside := path.with_name(f".skfiy-{item.inode}"), item))
            path = aside
        self._put(Task("move", path, to, item))

    def _copy(self, path: PurePath, item: Item, to: PurePath, is_half: bool = False) -> None:
        self._put(Task("copy", path, to, item, outline(self._root, path), is_half=is_half))

    def _add_trash(self, path: PurePath, item: Item) -> None:
        trash: Path = self._trash(path.parent)
        if trash.is_relative_to(full := self._root.path / path) or full.is_relative_to(trash):
            raise StepRefused(
                Status.DENIED, f"{named(path)} holds the trash, or is in it", "Leave it."
            )
        self._add(Task("trash", path, item=item, trash=trash))

    def _put(self, task: Task) -> None:
        assert task.to
        if self._sketch.at(task.to):
            raise _taken(task.to)
        self._add(task)

    def _add(self, task: Task) -> None:
        if len(self._sketch.tasks) >= MAX_TASKS:
            message = f"A plan has at most {MAX_TASKS:,} moves. Nothing was changed."
            raise BadInput("plan_too_large", message, "Do it in parts.")
        self._sketch.add(task)


def _numbered(path: PurePath) -> Iterator[PurePath]:
    yield path
    stem, suffix = (path.stem, path.suffix) if len(path.suffix) <= 30 else (path.name, "")
    for number in count(2):
        while len(os.fsencode(name := f"{stem} ({number}){suffix}")) > MAX_NAME:
            stem = stem[:-1]
        yield path.with_name(name)


def _taken(path: PurePath) -> StepRefused:
    reason = f"the name {named(path)} is taken, and skfiy never overwrites"
    return StepRefused(Status.DENIED, reason, "Choose another name.")


def _usage(message: str, fix: str) -> BadInput:
    return BadInput("usage", message, fix)
