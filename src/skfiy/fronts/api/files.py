"""Files inside a root, as Python sees them. Each change is a run of its own."""

import os
from collections.abc import Mapping
from contextlib import closing
from typing import Any, Literal, TypedDict, Unpack

import msgspec

from skfiy.fronts.api.bridge import Bridge
from skfiy.fronts.api.options import File, as_arguments
from skfiy.fronts.api.results import StepFailed
from skfiy.host.connection import CallResult
from skfiy.model.actions import FileAction, OrganizeRule
from skfiy.model.commands import GateClaim
from skfiy.model.file_plans import FilePlan, escape_path
from skfiy.model.steps import Status
from skfiy.surfaces.files.commands import DryRun, FileList, FilesChanged


class ChangeOptions(TypedDict, total=False):
    via: Literal["finder"]
    allow_foreground: bool
    dry_run: bool
    gate: GateClaim
    approval: str
    wait_approval: float
    timeout: float


class Files:
    """A change gives its plan, with each move's state. If it is not OBSERVED, `StepFailed`.

    A `str` is a path as skfiy spells it in its answers; a `Path` is taken as it is.
    """

    def __init__(self, root: File) -> None:
        self._root = os.path.join(escape_path(os.getcwd()), os.path.expanduser(_spelled(root)))

    def __repr__(self) -> str:
        return f"skfiy.Files({self._root!r})"

    def list(
        self, path: File = ".", *, depth: int = 1, hidden: bool = False, limit: int = 200
    ) -> FileList:
        options = {"path": _spelled(path), "depth": depth, "hidden": hidden, "limit": limit}
        return msgspec.json.decode(self._call("files list", options).json, type=FileList)

    def mkdir(self, *paths: File, **options: Unpack[ChangeOptions]) -> FilePlan:
        return self._change("mkdir", paths, options)

    def move(self, *paths: File, to: File, **options: Unpack[ChangeOptions]) -> FilePlan:
        return self._change("move", paths, {**options, "to": _spelled(to)})

    def rename(self, path: File, to: File, **options: Unpack[ChangeOptions]) -> FilePlan:
        return self._change("rename", (path,), {**options, "to": _spelled(to)})

    def copy(self, *paths: File, to: File, **options: Unpack[ChangeOptions]) -> FilePlan:
        return self._change("copy", paths, {**options, "to": _spelled(to)})

    def trash(self, *paths: File, **options: Unpack[ChangeOptions]) -> FilePlan:
        return self._change("trash", paths, options)

    def organize(
        self, *folders: File, by: OrganizeRule = "type", **options: Unpack[ChangeOptions]
    ) -> FilePlan:
        return self._change("organize", folders, {**options, "by": by})

    def undo(self, id: str | None = None, **options: Unpack[ChangeOptions]) -> FilePlan:
        """Without an id, the latest change in the root that has not been undone."""
        return self._change("undo", (), {**options, "id": id})

    def _change(
        self, action: FileAction, paths: tuple[File, ...], options: Mapping[str, Any]
    ) -> FilePlan:
        result = self._call(
            "files", {**options, "action": action, "paths": [*map(_spelled, paths)]}
        )
        if options.get("dry_run"):
            return msgspec.json.decode(result.json, type=DryRun).plan
        step = msgspec.json.decode(result.json, type=FilesChanged)
        if step.status is not Status.OBSERVED or not step.plan:
            raise StepFailed(step, result.text)
        return step.plan

    def _call(self, operation: str, options: Mapping[str, Any]) -> CallResult:
        with closing(Bridge()) as bridge:
            return bridge.call(operation, as_arguments({**options, "root": self._root}))


def _spelled(path: File) -> str:
    return path if isinstance(path, str) else escape_path(path)
