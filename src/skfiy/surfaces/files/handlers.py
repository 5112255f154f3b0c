"""Carries out `skfiy files`: a listing, a dry run, or one change in a run of its own."""

import asyncio
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import islice
from pathlib import Path

from msgspec.structs import asdict

from skfiy.core import consent
from skfiy.core.journal import injection_findings
from skfiy.core.runs import RunManager
from skfiy.core.single_step import run_single_step
from skfiy.core.surface import StepRefused
from skfiy.evidence.redaction import Secrets
from skfiy.host.home import Home
from skfiy.model.actions import Operand, spec_of
from skfiy.model.caller import Caller
from skfiy.model.commands import Act, Begin
from skfiy.model.errors import BadInput, Fault, Refused
from skfiy.model.file_plans import escape_path
from skfiy.model.fixes import Call, Fix, Flag
from skfiy.policy.rules import Policy, raise_if_denied
from skfiy.surfaces.files.commands import (
    ChangeFiles,
    DryRun,
    FileList,
    FilesChanged,
    ListFiles,
    UndoableChange,
)
from skfiy.surfaces.files.descriptor import file_intent, root_of
from skfiy.surfaces.files.planner import PlannedDisk, disk_errors_as_refusals, find_existing
from skfiy.surfaces.files.root import RootFolder
from skfiy.surfaces.files.surface import FileSurface, in_tree_order, walk_entries
from skfiy.surfaces.files.undo import UndoStore

MAX_UNDOABLE = 5
OPERAND_FIELDS = {Operand.FILE: "paths", Operand.TO: "to", Operand.BY: "by", Operand.TARGET: "id"}
"""The field of `ChangeFiles` that gives each operand of a file action."""


async def change(command: ChangeFiles, runs: RunManager, caller: Caller) -> FilesChanged | DryRun:
    _check_operands(command)
    act = _to_act_command(command)
    if command.id and not command.root:
        root = escape_path(UndoStore(runs.home.root).get(command.id).root)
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
    root, secrets = RootFolder(root_of(command.root, caller)), Secrets.of_caller(caller)

    def read() -> FileList:
        folder, _ = find_existing(caller.expand_home(command.path), PlannedDisk(root))
        with closing(walk_entries(root, folder, command.depth, command.hidden)) as every:
            found = [*islice(every, command.limit + 1)]
        shown = in_tree_order(found[: command.limit])
        undoable = [*islice(_undoable_changes(root, home), MAX_UNDOABLE)]
        return FileList(escape_path(root.path), shown, len(found) > len(shown), undoable, [])

    with _refusals_as_errors(), disk_errors_as_refusals():
        listed = secrets.redact_data(await asyncio.to_thread(read))
    listed.findings = injection_findings([entry.name for entry in listed.entries])
    return listed


async def _dry_run(act: Act, root: Path, home: Home, caller: Caller) -> DryRun:
    secrets = Secrets.of_caller(caller)
    with _refusals_as_errors():
        aim = await FileSurface(root, caller, home, secrets).aim(file_intent(act, caller))
    for denial in Policy(home, caller).changes(aim.triggers.paths):
        raise_if_denied(denial)
    assert aim.plan
    return DryRun(secrets.redact_data(aim.plan))


def _check_operands(command: ChangeFiles) -> None:
    action, spec = command.action, spec_of(command.action)
    for operand, field in OPERAND_FIELDS.items():
        is_given, is_path = bool(getattr(command, field)), operand is Operand.FILE
        if operand in spec.required and not is_given:
            message = Fix("{} needs {}.", action, "a path" if is_path else Flag(field))
            raise BadInput("usage", message, Fix("See {}.", Call("files", help=True)))
        if is_given and operand not in spec.operands:
            message = Fix("{} takes no {}.", action, "path" if is_path else Flag(field))
            if action == "undo":
                raise BadInput("usage", message, Fix("Name the change with {}.", Flag("id")))
            raise BadInput("usage", message, "Leave it out.")


def _to_act_command(command: ChangeFiles) -> Act:
    return Act(
        action=command.action,
        file=command.paths,
        to=command.to,
        by=command.by,
        ref=command.id,
        gate=command.gate,
        approval=command.approval,
        wait_approval=command.wait_approval,
        timeout=command.timeout,
    )


def _undoable_changes(root: RootFolder, home: Home) -> Iterator[UndoableChange]:
    with suppress(Fault):  # A damaged record is reported by undo, and not by a listing.
        for record in UndoStore(home.root).of_root(root.path):
            if tasks := record.undoable_tasks():
                yield UndoableChange(record.id, record.action, len(tasks))


@contextmanager
def _refusals_as_errors() -> Iterator[None]:
    """Turns a refusal outside a step into an error, with the status as its code."""
    try:
        yield
    except StepRefused as refusal:
        fix = str(refusal.fix)
        if refusal.candidates:
            fix += f" Did you mean {refusal.candidates[0]}?"
        message = f"{refusal.reason[0].upper()}{refusal.reason[1:]}."
        raise Refused(refusal.status.lower(), message, fix) from None
