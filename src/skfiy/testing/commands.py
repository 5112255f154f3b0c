"""Scenarios, the sweep, and tests that are made from runs."""

import asyncio

from skfiy.core.operation import Service, Topic
from skfiy.model.caller import Caller
from skfiy.testing.export.models import Export, Exported, Replay, Replayed
from skfiy.testing.grade_models import Grade, Graded
from skfiy.testing.scenario_models import Demo, Demonstrated, Play, Played
from skfiy.testing.sweep.models import Sweep, Swept

topic = Topic("Test an app")


@topic.operation("run", "Play scenario files", positional=("files",), destructive=True)
async def play(command: Play, service: Service, caller: Caller) -> Played:
    from skfiy.testing.play import play_files

    return await play_files(command, service.runs, caller)


@topic.operation(
    "sweep",
    "Try every control of your app, and report the broken ones",
    positional=("target",),
    destructive=True,
)
async def sweep(command: Sweep, service: Service, caller: Caller) -> Swept:
    from skfiy.testing.sweep.command import sweep

    return await sweep(command, service.runs, caller)


@topic.operation("export", "Turn a run into a scenario or a pytest file", positional=("run",))
async def export(command: Export, service: Service, caller: Caller) -> Exported:
    from skfiy.testing.export.command import export

    return await asyncio.to_thread(export, command, service.runs.home, caller)


@topic.operation(
    "replay",
    "Play a run again, and show the first step that differs",
    positional=("run",),
    destructive=True,
)
async def replay(command: Replay, service: Service, caller: Caller) -> Replayed:
    from skfiy.testing.replay import replay

    return await replay(command, service.runs, caller)


@topic.operation("demo", "Try skfiy on a bundled app with planted bugs")
async def demo(command: Demo, service: Service, caller: Caller) -> Demonstrated:
    from skfiy.testing.demo.tour import demo

    return await demo(command, service.runs, caller)


@topic.operation(
    "grade",
    "Check a run's claims against an evaluation's true state",
    positional=("run",),
    read_only=True,
    reads_disk=True,
)
async def grade(command: Grade, service: Service, caller: Caller) -> Graded:
    from skfiy.testing.grade import grade_run

    return await asyncio.to_thread(grade_run, command, service.runs.home.runs, caller)
