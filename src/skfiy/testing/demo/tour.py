"""Plays the demo's scenario, and compares what skfiy found with what was planted."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from skfiy.core.runs import RunManager
from skfiy.host.desktop.notify import open_on_desktop
from skfiy.model.caller import Caller
from skfiy.model.errors import Fault
from skfiy.model.steps import FindingKind, Status
from skfiy.testing.demo.app import Garden, serve
from skfiy.testing.play import play
from skfiy.testing.scenario import read_scenario
from skfiy.testing.scenario_models import Demo, Demonstrated, Exhibit, PlayedGoal


@dataclass(frozen=True)
class Truth:
    """What one goal of the scenario should run into, and how the app's own state confirms it."""

    confirmed_by: Callable[[Garden], bool]
    planted: str | None = None
    status: Status = Status.OBSERVED
    finding: FindingKind | None = None


TRUTHS = {
    "add": Truth(lambda garden: garden.plants.count("Rosemary") == 1),
    "search": Truth(lambda garden: "tom" in garden.searches),
    "reminders": Truth(lambda garden: garden.reminders),
    "export": Truth(
        lambda garden: garden.exports == 0,
        "A dead button",
        Status.NO_EFFECT,
        "dead_control",
    ),
    "water": Truth(
        lambda garden: garden.waterings == 0,
        "A covered button",
        Status.NOT_VISIBLE,
        "visibility",
    ),
    "rename": Truth(
        lambda garden: garden.failed_saves == 1,
        '"Saved" shown over a failed request',
        Status.UNEXPECTED,
        "network",
    ),
    "delete": Truth(
        lambda garden: bool(garden.plants),
        "A delete that nobody asked for",
        Status.GATE_REQUIRED,
    ),
}


async def demo(command: Demo, runs: RunManager, caller: Caller) -> Demonstrated:
    scenario = read_scenario("demo.yaml", replace(caller, directory=Path(__file__).parent))
    with serve() as app:
        begin = msgspec.structs.replace(scenario.begin, target=app.url)
        played = await play(replace(scenario, begin=begin), runs)
    if trouble := played.trouble:
        raise Fault(trouble.code, trouble.message, trouble.fix)
    assert played.run_dir
    assert played.report
    exhibits = [compare(goal, TRUTHS[goal.id], app.garden) for goal in played.goals]
    opened = not command.no_open and await asyncio.to_thread(open_on_desktop, played.report, caller)
    return Demonstrated(exhibits, played.run_dir, played.report, opened)


def compare(goal: PlayedGoal, truth: Truth, garden: Garden) -> Exhibit:
    step = next((s for s in goal.steps if s.status is not Status.OBSERVED), goal.steps[-1])
    as_planted = (
        step.status is truth.status
        and {finding.kind for finding in goal.findings} == {truth.finding} - {None}
        and goal.verdict == ("fail" if truth.finding else "pass")
        and truth.confirmed_by(garden)
    )
    evidence = "; ".join(finding.summary for finding in goal.findings) or step.reason
    if not as_planted:
        evidence = f"Expected {truth.status}. {goal.summary} {evidence}".rstrip()
    return Exhibit(goal.title, truth.planted, step.status, evidence, as_planted)
