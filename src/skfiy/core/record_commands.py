"""What is done with a run that is on disk."""

import asyncio
import os

from skfiy.core.operation import Service, Topic
from skfiy.evidence import pruning, shelf
from skfiy.evidence.shelf_models import (
    Audit,
    AuditRun,
    ListRuns,
    Pruned,
    PruneRuns,
    RunList,
    RunShown,
    ShowRun,
)
from skfiy.model.caller import Caller

topic = Topic("Stored runs")


@topic.operation("runs list", "List the stored runs", read_only=True, reads_disk=True)
async def list_runs(command: ListRuns, service: Service, _caller: Caller) -> RunList:
    runs = service.runs
    return await asyncio.to_thread(shelf.list_runs, runs.home.runs, command.limit, runs.ids_in_use)


@topic.operation(
    "runs show", "Show a stored run", positional=("id",), read_only=True, reads_disk=True
)
async def show_run(command: ShowRun, service: Service, _caller: Caller) -> RunShown:
    runs = service.runs
    return await asyncio.to_thread(shelf.show_run, runs.home.runs, command.id, runs.ids_in_use)


@topic.operation("runs prune", "Remove stored runs", positional=("ids",), destructive=True)
async def prune_runs(command: PruneRuns, service: Service, _caller: Caller) -> Pruned:
    runs = service.runs
    return await asyncio.to_thread(pruning.prune_runs, runs.home.runs, command, runs.ids_to_end)


@topic.operation(
    "audit",
    "Check that a run's evidence is whole",
    positional=("run_dir",),
    read_only=True,
    reads_disk=True,
)
async def audit(command: AuditRun, service: Service, caller: Caller) -> Audit:
    from skfiy.evidence.audit import audit

    given, by_id = caller.path(command.run_dir), service.runs.home.runs / command.run_dir
    is_id = "/" not in command.run_dir and not os.path.exists(given) and os.path.isdir(by_id)
    return await asyncio.to_thread(audit, by_id if is_id else given)
