"""How skfiy itself is doing, and its daemon."""

import os

from skfiy import __version__
from skfiy.core.operation import Service, Topic
from skfiy.health.models import Diagnosis, Doctor, Overview
from skfiy.health.smokes.models import RunSmoke, Smoked
from skfiy.model.answers import DaemonStatus, DaemonStopped
from skfiy.model.caller import Caller
from skfiy.model.commands import NoArguments

topic = Topic("Set up and check skfiy")


@topic.operation(
    "status", "Show what is ready, the approval mode and the open runs", read_only=True, tool=True
)
async def status(_command: NoArguments, service: Service, caller: Caller) -> Overview:
    from skfiy.health.status import overview

    return await overview(service, caller)


@topic.operation("doctor", "Check everything, and say what to fix", read_only=True, reads_disk=True)
async def doctor(command: Doctor, service: Service, caller: Caller) -> Diagnosis:
    from skfiy.health.doctor import diagnose

    return await diagnose(command, service.runs.home, caller, service.agent.readiness(caller))


@topic.operation(
    "smoke",
    "Prove one route through the installed product, or all",
    positional=("name",),
    is_local=True,
)
async def smoke(command: RunSmoke, caller: Caller) -> Smoked:
    from skfiy.health.smokes.runner import run_smokes

    return await run_smokes(command, caller)


@topic.operation("daemon status", "Show the daemon's pid", read_only=True)
async def daemon_status(_command: NoArguments, service: Service, _caller: Caller) -> DaemonStatus:
    runs = service.runs
    return DaemonStatus(os.getpid(), __version__, str(runs.home.root), runs.open_ids)


@topic.operation("daemon stop", "End the open runs, then the daemon")
async def daemon_stop(_command: NoArguments, service: Service, _caller: Caller) -> DaemonStopped:
    service.agent.stop()
    try:
        return DaemonStopped(stopped=True, runs=await service.runs.close())
    finally:
        service.shut_down()
