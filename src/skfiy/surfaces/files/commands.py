"""The commands `skfiy files` and `skfiy files list`, and their answers."""

from collections.abc import Iterator
from typing import Annotated, Literal

from msgspec import Meta

from skfiy.core.operation import Service, Topic
from skfiy.core.text import lines_of
from skfiy.model.actions import FileAction, OrganizeRule
from skfiy.model.caller import Caller
from skfiy.model.commands import MAX_TIMEOUT, Command, GateClaim, Seconds, ShortText, about
from skfiy.model.data import Data, Sparse
from skfiy.model.elements import count
from skfiy.model.errors import Refused
from skfiy.model.file_plans import FilePlan, quote_whole
from skfiy.model.fixes import Flag, spell
from skfiy.model.steps import Finding, Step

MAX_LISTED = 10_000
MAX_LEVELS = 20
MAX_SHOWN = 200


class ChangeFiles(Command, kw_only=True):
    """The arguments of `skfiy files`."""

    action: FileAction
    paths: Annotated[tuple[ShortText, ...], about("Relative to the root")] = ()
    root: Annotated[ShortText | None, about("The folder that nothing may leave")] = None
    to: Annotated[ShortText | None, about("A folder/ or a path; for rename, a name")] = None
    by: Annotated[OrganizeRule | None, about("For organize; default type")] = None
    id: Annotated[ShortText | None, about("For undo; default the root's latest change")] = None
    via: Annotated[Literal["finder"] | None, about("Do it in the file manager")] = None
    allow_foreground: Annotated[bool, about("The user lets it use the real pointer")] = False
    dry_run: Annotated[bool, about("Only show the plan")] = False
    gate: Annotated[GateClaim | None, about("Your claim, as in act")] = None
    approval: Annotated[ShortText | None, about("Id of a person's approval")] = None
    wait_approval: Annotated[Seconds | None, about("Seconds to wait for a person")] = None
    timeout: Annotated[Seconds, about("Seconds")] = MAX_TIMEOUT


class ListFiles(Command, kw_only=True):
    """The arguments of `skfiy files list`."""

    path: Annotated[ShortText, about("A folder in the root")] = "."
    root: Annotated[ShortText, about("The folder that nothing may leave")]
    depth: Annotated[Annotated[int, Meta(ge=1, le=MAX_LEVELS)], about("Levels")] = 1
    hidden: Annotated[bool, about("Include names that start with a dot")] = False
    limit: Annotated[Annotated[int, Meta(ge=1, le=MAX_LISTED)], about("Most entries")] = 200


class FileEntry(Sparse):
    """One file, folder or link in a listing."""

    name: str
    """The path, relative to the root."""
    kind: Literal["file", "folder", "link", "special"]
    modified: str
    size: int | None = None
    note: str = ""
    """Where a link points, or why a folder cannot be read."""

    def __str__(self) -> str:
        size = None if self.size is None else f"{self.size:,} B"
        parts = (self.kind, quote_whole(self.name), size, self.modified, self.note)
        return " ".join(filter(None, parts))


class UndoableChange(Data):
    """An earlier change that can still be undone, in whole or in part."""

    id: str
    action: str
    moves: int

    def __str__(self) -> str:
        return f"can undo {self.id}: {self.action}, {count(self.moves, 'move')}"


class FileList(Data):
    """The answer of `skfiy files list`."""

    root: str
    entries: list[FileEntry]
    truncated: bool
    undoable: list[UndoableChange]
    """The latest changes in the root that have not been undone in full."""
    findings: list[Finding]

    def __str__(self) -> str:
        lines = [f"root {quote_whole(self.root)}", *map(str, self.entries)]
        if not self.entries:
            lines.append("(empty)")
        if self.truncated:
            lines.append(f"(there is more: name a folder, or raise {spell(Flag('limit'))})")
        lines += map(str, self.undoable)
        return "\n".join([*lines, *(f"finding {finding}" for finding in self.findings)])


class FilesChanged(Step, kw_only=True):
    """The answer of `skfiy files`: the step that made the change, and its run."""

    run_id: str
    run_dir: str
    report: str | None


class DryRun(Data):
    """The answer of a dry run: the plan, of which nothing was carried out."""

    plan: FilePlan

    def __str__(self) -> str:
        head = f"Dry run in {quote_whole(self.plan.root)}; nothing was changed."
        return "\n".join([head, *(f"  {move}" for move in self.plan.excerpt(MAX_SHOWN))])


@lines_of.register
def _(answer: FilesChanged) -> Iterator[str]:
    yield from lines_of.dispatch(Step)(answer)
    if answer.report and answer.exit_code != Refused.exit_code:
        yield f"report {answer.report}"


topic = Topic("Files")


@topic.operation(
    "files list",
    "List a folder, and what can be undone",
    positional=("path",),
    read_only=True,
    tool=True,
)
async def list_files(command: ListFiles, service: Service, caller: Caller) -> FileList:
    from skfiy.surfaces.files.handlers import list_files

    return await list_files(command, service.runs.home, caller)


@topic.operation(
    "files",
    "Change files inside a root, or undo a change",
    positional=("action", "paths"),
    destructive=True,  # It trashes, and a trash can be emptied.
    tool=True,
    advice="Needs no run. Gated, and verified on disk. Never overwrites.",
)
async def files(command: ChangeFiles, service: Service, caller: Caller) -> FilesChanged | DryRun:
    from skfiy.surfaces.files.handlers import change

    return await change(command, service.runs, caller)
