"""`skfiy files`: a listing, a dry run, or one change in a run of its own."""

import asyncio
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import islice
from pathlib import Path

from msgspec.structs import asdict

from skfiy.core import consent
from skfiy.core.journal import injections_in
from skfiy.core.runs import RunManager
from skfiy.core.single_step import run_single_step
from skfiy.core.surface import StepRefused
from skfiy.evidence.redaction import Secrets
from skfiy.host.home import Home
from skfiy.model.caller import Caller
from skfiy.model.commands import Act, Begin
from skfiy.model.errors import BadInput, Fault, Refused
from skfiy.model.file_plans import escape_path
from skfiy.policy.rules import Policy, raise_if_denied
from skfiy.surfaces.files import paths
from skfiy.surfaces.files.commands import (
    ChangeFiles,
    DryRun,
    FileList,
    FilesChanged,
    ListFiles,
    Undoable,
)
from skfiy.surfaces.files.descriptor import file_intent, from_home, root_of
from skfiy.surfaces.files.listing import entries, in_tree_order
from skfiy.surfaces.files.record import Records
from skfiy.surfaces.files.root import Root
from skfiy.surfaces.files.surface import FileSurface
from skfiy.surfaces.files.tasks import Sketch

MAX_UNDOABLE = 5
# For each action, what it needs and what else it may have.
SHAPES = {
    **dict.fromkeys(("mkdir", "trash"), (("paths",), ())),
    **dict.fromkeys(("move", "rename", "copy"), (("paths", "to"), ())),
    "organize": ((), ("paths", "by")),
    "undo": ((), ("id",)),
}


async def change(command: ChangeFiles, runs: RunManager, caller: Caller) -> FilesChanged | DryRun:
    act = _as_act(command)
    if command.id and not command.root:
        root = escape_path(Records(runs.home.root).get(command.id).root)
    else:
        root = escape_path(root_of(command.root, caller))
    if command.dry_run:
        return await _dry_run(act, root_of(root, caller), runs.home, caller)
    begin = Begin(target=root, surface="files", via=command.via)
    begin.allow_foreground = command.allow_foreground
    await consent.confirm_begin(begin, runs.home, caller)
    done = await run_single_step(begin, act, runs, caller)
    return FilesChanged(
        **asdict(done.step), run_id=done.run_id, run_dir=done.run_dir, report=done.report
    )


async def list_files(command: ListFiles, home: Home, caller: Caller) -> FileList:
    root, secrets = Root(root_of(command.root, caller)), Secrets.of_caller(caller)

    def read() -> FileList:
        folder, _ = paths.find(from_home(command.path, caller), Sketch(root))
        with closing(entries(root, folder, command.depth, command.hidden)) as every:
            found = [*islice(every, command.limit + 1)]
        shown = in_tree_order(found[: command.limit])
        undoable = [*islice(_undoable(root, home), MAX_UNDOABLE)]
        return FileList(escape_path(root.path), shown, len(found) > len(shown), undoable, [])

    with _as_errors(), paths.refusing():
        listed = secrets.redact_data(await asyncio.to_thread(read))
    listed.findings = injections_in([entry.name for entry in listed.entries])
    return listed


async def _dry_run(act: Act, root: Path, home: Home, caller: Caller) -> DryRun:
    secrets = Secrets.of_caller(caller)
    with _as_errors():
        aim = await FileSurface(root, caller, home, secrets).aim(file_intent(act, caller))
    for denial in Policy(home, caller).changes(aim.triggers.paths):
        raise_if_denied(denial)
    assert aim.plan
    return DryRun(secrets.redact_data(aim.plan))


def _as_act(command: ChangeFiles) -> Act:
    action, (needed, optional) = command.action, SHAPES[command.action]
    for field, flag in (("paths", "path"), ("to", "--to"), ("by", "--by"), ("id", "--id")):
        if field in needed and not getattr(command, field):
            lack = "a path" if field == "paths" else flag
            raise BadInput("usage", f"{action} needs {lack}.", "See `skfiy files --help`.")
        if getattr(command, field) and field not in needed + optional:
            fix = "Name the change with --id." if action == "undo" else "Leave it out."
            raise BadInput("usage", f"{action} takes no {flag}.", fix)
    return Act(
        action=action,
        file=command.paths,
        to=command.to,
        by=command.by,
        ref=command.id,
        gate=command.gate,
        approval=command.approval,
        wait_approval=command.wait_approval,
        timeout=command.timeout,
    )


def _undoable(root: Root, home: Home) -> Iterator[Undoable]:
    with suppress(Fault):  # A damaged record is for undo to report.
        for record in Records(home.root).of_root(root.path):
            if tasks := record.open_tasks():
                yield Undoable(record.id, record.action, len(tasks))


@contextmanager
def _as_errors() -> Iterator[None]:
    """Only a step has a status. Elsewhere it becomes the code of an error."""
    try:
        yield
    except StepRefused as refusal:
        near = "".join(f" Did you mean {each}?" for each in refusal.candidates[:1])
        message = f"{refusal.reason[0].upper()}{refusal.reason[1:]}."
        raise Refused(refusal.status.lower(), message, f"{refusal.fix}{near}") from None
