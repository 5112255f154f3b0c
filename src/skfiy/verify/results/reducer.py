"""The one reducer. Only a whole measurement is held against the budget."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, product

from skfiy.verify.attempts import Launch, RunConfig, Stop
from skfiy.verify.measurements import (
    AnyFact,
    Attributed,
    Closed,
    Frames,
    Gate,
    Opened,
    Outcome,
    PhaseDone,
    Ready,
    Result,
    Sample,
)
from skfiy.verify.plan import CYCLES, PHASES
from skfiy.verify.results.motion import STALL_SECONDS, stalls
from skfiy.verify.results.usage import Spell, figures

MEASURED = "measured"
"""The purpose of the launch whose figures count."""
CONTROL_PAGES = {"moving": True, "frozen": False, "one-frame": False}
CYCLE_GATES = (
    *("open", "opened", "running", "active", "key", "visible", "webEngine", "disk", "lease"),
    *("close", "closed"),
)
Gap = tuple[Outcome, str]


def reduce(
    config: RunConfig,
    facts: Sequence[AnyFact],
    launches: Sequence[Launch],
    stop: Stop | None,
    platform: str,
) -> Result:
    own = [fact for fact in facts if fact.purpose == MEASURED]
    can_name = next((fact.roles for fact in own if isinstance(fact, Ready)), [])
    spells: list[Spell] = list(product(range(1, CYCLES + 1), PHASES))
    whole = {spell: _samples(config, own, spell) for spell in spells}
    gaps = [*_missing_gates(config, facts)]
    for (cycle, phase), samples in whole.items():
        if not samples:
            gaps.append(("not-run", f"The samples do not cover {phase} in cycle {cycle}."))
        elif phase == "open" and (lacks := list(_lacks(config, own, samples, can_name))):
            gaps += [(outcome, f"In cycle {cycle}, {what}.") for outcome, what in lacks]
            whole[cycle, phase] = None
    result = Result(
        outcome="not-run",
        attempt="interrupted",
        reasons=[f"It ended early: {stop.reason}" if stop else "It has not come to its end."],
        figures=list(figures(whole, can_name, platform)),
    )
    if not any(each.subject or each.state == "unregistered-stopped" for each in launches):
        result.attempt = "never-launched"
        result.reasons = ["The subject was never launched.", *([stop.reason] if stop else [])]
    elif any(isinstance(fact, Gate) and fact.name == "completed" for fact in own):
        result.attempt = "completed"
        _judge(result, gaps, config.budget.cpu_percent)
    return result


def _judge(result: Result, gaps: Sequence[Gap], budget: float) -> None:
    if gaps or (used := result.figure("cpu.open").value) is None:
        result.outcome = (
            "unsupported" if {kind for kind, _ in gaps} == {"unsupported"} else "not-run"
        )
        result.reasons = [reason for _, reason in gaps]
        return
    result.outcome = "pass" if used <= budget else "fail"
    told = f"With the window open, app and helpers averaged {used:.1f}% of one core."
    result.reasons = [f"{told} The budget is {budget:g}%."]


def _samples(config: RunConfig, facts: Sequence[AnyFact], spell: Spell) -> list[Sample] | None:
    """None unless they cover the phase, with the app in each of them."""
    of_spell = [
        f for f in facts if isinstance(f, Sample | PhaseDone) and (f.cycle, f.phase) == spell
    ]
    samples = [fact for fact in of_spell if isinstance(fact, Sample)]
    if len(samples) < 2 or not isinstance(of_spell[-1], PhaseDone):
        return None
    steps = [later.clock - earlier.clock for earlier, later in pairwise(samples)]
    # The first step of `close` lasts as long as its action.
    longest = max(steps[spell[1] == "close" :], default=0)
    is_long_enough = sum(steps) >= config.phases.seconds(spell[1]) - 1e-3
    is_dense = longest <= config.phases.interval + STALL_SECONDS
    has_app = all(any(each.role == "app" for each in sample.readings) for sample in samples)
    return samples if is_long_enough and is_dense and has_app else None


def _missing_gates(config: RunConfig, facts: Sequence[AnyFact]) -> Iterator[Gap]:
    needed = [
        *((name, f"control {name}", 0) for name in CONTROL_PAGES if config.qualify),
        *(("preflight", name, 0) for name in ("frames", "preflight")),
        *product([MEASURED], CYCLE_GATES, range(1, CYCLES + 1)),
    ]
    gates = [fact for fact in facts if isinstance(fact, Gate)]
    seen = {(gate.purpose, gate.name, gate.cycle) for gate in gates}
    for _, name, cycle in (each for each in needed if each not in seen):
        yield "not-run", f"The gate {name} is missing" + f" in cycle {cycle}" * bool(cycle) + "."
    for gate in gates:
        if gate.result != "pass":
            kind: Outcome = "unsupported" if gate.result == "unsupported" else "not-run"
            yield kind, f"The gate {gate.name} is {gate.result}: {gate.detail}."
    for fact in facts:
        if isinstance(fact, Attributed) and fact.state == "refused":
            yield "not-run", f"Process {fact.process[0]} was refused, as {fact.why}."


def _lacks(
    config: RunConfig, facts: Sequence[AnyFact], samples: Sequence[Sample], can_name: Sequence[str]
) -> Iterator[Gap]:
    start, end, views = samples[0].at, samples[-1].at, {}
    for fact in (fact for fact in facts if fact.at <= start):
        if isinstance(fact, Opened):
            views[fact.view] = fact.generation
        elif isinstance(fact, Closed) and views.get(fact.view) == fact.generation:
            del views[fact.view]
    frames = [fact for fact in facts if isinstance(fact, Frames)]
    yield from (("not-run", why) for why in stalls(frames, views, config.budget, start, end))
    for role in config.budget.roles:
        if role not in can_name:
            yield "unsupported", f"the subject's hooks cannot name a {role} helper"
        elif not all(any(each.role == role for each in sample.readings) for sample in samples):
            yield "not-run", f"no {role} helper was attributed throughout"
