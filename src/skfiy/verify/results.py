"""Computes an attempt's outcome and figures. Only a complete measurement can pass or fail.

`verify check` compares a stored result with a new computation, so the wording here is fixed.
"""

import statistics
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise, product
from typing import get_args

from msgspec.structs import replace

from skfiy.verify.config import CYCLES, PHASES, BudgetConfig, RunConfig
from skfiy.verify.facts import (
    AnyFact,
    AttemptResult,
    ClosedEvent,
    Figure,
    FramesEvent,
    GateResult,
    HelperAttribution,
    OpenedEvent,
    Outcome,
    PhaseDone,
    PhaseName,
    ProcessRole,
    ReadyEvent,
    Sample,
)
from skfiy.verify.models import Launch, StopReason

MEASURED_LAUNCH = "measured"
"""The `Launch.purpose` of the launch whose figures count."""
CONTROL_PAGES = {"moving": True, "frozen": False, "one-frame": False}
"""The pages on which the hooks are tested, each with whether it keeps moving."""
CYCLE_GATES = (
    *("open", "opened", "running", "active", "key", "visible", "webEngine", "disk", "lease"),
    *("close", "closed"),
)
"""The checks that must be recorded in every cycle."""
STALL_SECONDS = 2
MIN_ADVANCES = 2
FIGURE_SOURCES = {
    "linux": ("user and system time in /proc/PID/stat", "resident pages in /proc/PID/statm"),
    "darwin": (
        "user and system time from proc_pidinfo, of processes alive at a sample",
        "resident size from proc_pidinfo",
    ),
}
"""Where each platform's CPU and memory figures come from."""

CyclePhase = tuple[int, PhaseName]
Gap = tuple[Outcome, str]
"""Something that a measurement lacks: the outcome that follows from it, and a description."""


def compute_result(
    config: RunConfig,
    facts: Sequence[AnyFact],
    launches: Sequence[Launch],
    stop: StopReason | None,
    platform: str,
) -> AttemptResult:
    measured = [fact for fact in facts if fact.purpose == MEASURED_LAUNCH]
    known_roles = next((fact.roles for fact in measured if isinstance(fact, ReadyEvent)), [])
    gaps = list(_gaps_in_gates(config, facts))
    samples_by_phase: dict[CyclePhase, list[Sample]] = {}
    for cycle, phase in product(range(1, CYCLES + 1), PHASES):
        samples = _complete_samples(config, measured, cycle, phase)
        if not samples:
            gaps.append(("not-run", f"The samples do not cover {phase} in cycle {cycle}."))
        elif phase == "open":
            missing = list(_gaps_while_open(config, measured, samples, known_roles))
            gaps += [(outcome, f"In cycle {cycle}, {clause}.") for outcome, clause in missing]
            if missing:
                samples = []
        samples_by_phase[cycle, phase] = samples
    result = AttemptResult(
        outcome="not-run",
        attempt="interrupted",
        reasons=[f"It ended early: {stop.reason}" if stop else "It has not come to its end."],
        figures=list(_figures(samples_by_phase, known_roles, platform)),
    )
    if not any(each.subject or each.state == "unregistered-stopped" for each in launches):
        result.attempt, result.reasons = "never-launched", ["The subject was never launched."]
        if stop:
            result.reasons.append(stop.reason)
    elif any(isinstance(fact, GateResult) and fact.name == "completed" for fact in measured):
        result.attempt = "completed"
        _apply_budget(result, gaps, config.budget.cpu_percent)
    return result


def _apply_budget(result: AttemptResult, gaps: Sequence[Gap], budget: float) -> None:
    used = result.figure("cpu.open").value
    if gaps or used is None:
        is_unsupported = {outcome for outcome, _ in gaps} == {"unsupported"}
        result.outcome = "unsupported" if is_unsupported else "not-run"
        result.reasons = [reason for _, reason in gaps]
    else:
        result.outcome = "pass" if used <= budget else "fail"
        average = f"With the window open, app and helpers averaged {used:.1f}% of one core."
        result.reasons = [f"{average} The budget is {budget:g}%."]


def _complete_samples(
    config: RunConfig, facts: Sequence[AnyFact], cycle: int, phase: PhaseName
) -> list[Sample]:
    """Returns a phase's samples if they cover all of it and each has the app, or else none."""
    sampling = [fact for fact in facts if isinstance(fact, Sample | PhaseDone)]
    in_phase = [fact for fact in sampling if (fact.cycle, fact.phase) == (cycle, phase)]
    samples = [fact for fact in in_phase if isinstance(fact, Sample)]
    if len(samples) < 2 or not isinstance(in_phase[-1], PhaseDone):
        return []
    intervals = [later.clock - earlier.clock for earlier, later in pairwise(samples)]
    is_long_enough = sum(intervals) >= config.phases.seconds(phase) - 1e-3
    if phase == "close":  # Its first interval lasts as long as the window takes to close.
        del intervals[0]
    is_dense = max(intervals, default=0) <= config.phases.interval + STALL_SECONDS
    return samples if is_long_enough and is_dense and _is_in_all("app", samples) else []


def _is_in_all(role: ProcessRole, samples: Sequence[Sample]) -> bool:
    return all(any(each.role == role for each in sample.readings) for sample in samples)


def _gaps_in_gates(config: RunConfig, facts: Sequence[AnyFact]) -> Iterator[Gap]:
    """Yields a gap for each check that is missing or did not pass, and each refused helper."""
    required = [
        *((name, f"control {name}", 0) for name in CONTROL_PAGES if config.qualify),
        *(("preflight", name, 0) for name in ("frames", "preflight")),
        *product([MEASURED_LAUNCH], CYCLE_GATES, range(1, CYCLES + 1)),
    ]
    gates = [fact for fact in facts if isinstance(fact, GateResult)]
    recorded = {(gate.purpose, gate.name, gate.cycle) for gate in gates}
    for purpose, name, cycle in required:
        if (purpose, name, cycle) not in recorded:
            place = f" in cycle {cycle}" if cycle else ""
            yield "not-run", f"The gate {name} is missing{place}."
    for gate in gates:
        if gate.result != "pass":
            outcome: Outcome = "unsupported" if gate.result == "unsupported" else "not-run"
            yield outcome, f"The gate {gate.name} is {gate.result}: {gate.detail}."
    for fact in facts:
        if isinstance(fact, HelperAttribution) and fact.state == "refused":
            yield "not-run", f"Process {fact.process[0]} was refused, as {fact.why}."


def _gaps_while_open(
    config: RunConfig,
    facts: Sequence[AnyFact],
    samples: Sequence[Sample],
    known_roles: Sequence[str],
) -> Iterator[Gap]:
    """Yields a gap if a view stalled in an `open` phase, or a required helper was not measured."""
    start, end, open_views = samples[0].at, samples[-1].at, {}
    for fact in (fact for fact in facts if fact.at <= start):
        if isinstance(fact, OpenedEvent):
            open_views[fact.view] = fact.generation
        elif isinstance(fact, ClosedEvent) and open_views.get(fact.view) == fact.generation:
            del open_views[fact.view]
    frames = [fact for fact in facts if isinstance(fact, FramesEvent)]
    for stall in find_stalls(frames, open_views, config.budget, start, end):
        yield "not-run", stall
    for role in config.budget.roles:
        if role not in known_roles:
            yield "unsupported", f"the subject's hooks cannot name a {role} helper"
        elif not _is_in_all(role, samples):
            yield "not-run", f"no {role} helper was attributed throughout"


def find_stalls(
    frames: Sequence[FramesEvent],
    open_views: Mapping[str, int],
    budget: BudgetConfig,
    start: float,
    end: float,
) -> Iterator[str]:
    """Describes each view or region that stopped moving, since a frozen page uses little CPU."""
    frames = [f for f in frames if start <= f.at <= end and open_views.get(f.view) == f.generation]
    if not open_views:
        yield "no view was open"
    for view in open_views:
        own = [each for each in frames if each.view == view]
        if not _keeps_rising([(each.at, each.frames) for each in own], start, end):
            yield f"the frames of view {view} did not keep advancing"
        for region in dict.fromkeys(name for each in own for name in each.regions):
            counts = [(each.at, each.regions[region]) for each in own if region in each.regions]
            if not _keeps_rising(counts, start, end):
                yield f"region {region} of view {view} did not keep moving"
    if not (budget.static or budget.regions or any(each.regions for each in frames)):
        yield "no data-skfiy-region shows that the page moves, and the budget does not say static"
    for region in budget.regions:
        if not any(region in each.regions for each in frames):
            yield f"region {region} was never reported"


def _keeps_rising(counts: Sequence[tuple[float, int]], start: float, end: float) -> bool:
    """Tells whether a counter, given as (time, value) pairs, rose with no long pause."""
    rises = [at for (_, before), (at, count) in pairwise(counts) if count > before]
    longest_pause = max(later - earlier for earlier, later in pairwise([start, *rises, end]))
    return len(rises) >= MIN_ADVANCES and longest_pause <= STALL_SECONDS


def cpu_seconds(before: Sample, after: Sample) -> dict[ProcessRole, float]:
    """Returns the CPU time that each role used between two samples.

    A process that exited in between is counted as `other`, from its parent's time for children.
    """
    earlier = {each.process: each for each in before.readings}
    used: dict[ProcessRole, float] = dict.fromkeys(get_args(ProcessRole), 0)
    reaped = 0.0
    for now in after.readings:
        then = earlier.pop(now.process, None)
        used[now.role] += now.cpu_seconds - (then.cpu_seconds if then else 0)
        reaped += now.children_seconds - (then.children_seconds if then else 0)
    already_counted = sum(each.cpu_seconds + each.children_seconds for each in earlier.values())
    used["other"] += max(reaped - already_counted, 0)
    return used


def cpu_percent(phases: Sequence[Sequence[Sample]], role: ProcessRole | None = None) -> float:
    """Returns the mean CPU use over these phases, of one role or of all, in percent of a core."""
    used = [cpu_seconds(*pair) for samples in phases for pair in pairwise(samples)]
    seconds = sum(samples[-1].clock - samples[0].clock for samples in phases)
    return 100 * sum(each[role] if role else sum(each.values()) for each in used) / seconds


def resident_bytes(sample: Sample) -> int:
    return sum(each.resident_bytes for each in sample.readings)


def _figures(
    by_phase: Mapping[CyclePhase, Sequence[Sample]], known_roles: Sequence[str], platform: str
) -> Iterator[Figure]:
    """Yields every figure. `known_roles` are the helpers that the subject's hooks can identify."""
    cpu_source, memory_source = FIGURE_SOURCES[platform]
    memory_source += ", summed over the processes, so shared pages count in each"

    def figure(name: str, value: float | None, when: CyclePhase | None = None) -> Figure:
        is_cpu = name.startswith("cpu")
        return Figure(
            name=name,
            state="not-run" if value is None else "measured",
            value=None if value is None else round(value, 3),
            unit="percent of one core" if is_cpu else "bytes",
            source=cpu_source if is_cpu else memory_source,
            cycle=when[0] if when else None,
            phase=when[1] if when else None,
        )

    cycles = range(1, CYCLES + 1)
    open_phases = [samples for cycle in cycles if (samples := by_phase[cycle, "open"])]
    is_complete = len(open_phases) == CYCLES
    seen_roles = {each.role for samples in open_phases for s in samples for each in s.readings}
    yield figure("cpu.open", cpu_percent(open_phases) if is_complete else None)
    for role in get_args(ProcessRole):
        has_value = is_complete and role in ("other", *seen_roles)
        share = figure(f"cpu.open.{role}", cpu_percent(open_phases, role) if has_value else None)
        if open_phases and role not in ("app", "other", *known_roles, *seen_roles):
            share.state = "unsupported"
        yield share
    if platform == "darwin":  # psutil does not report the CPU time of exited children there.
        yield replace(figure("cpu.open.between-samples", None), state="unsupported")
    memory = {when: resident_bytes(samples[-1]) for when, samples in by_phase.items() if samples}
    for when, samples in by_phase.items():
        yield figure("cpu", cpu_percent([samples]) if samples else None, when)
        yield figure("memory", memory.get(when), when)
    cold = memory.get((1, "baseline"))
    after_close = [memory.get((cycle, "post-close")) for cycle in cycles]
    for cycle, size in zip(cycles, after_close, strict=True):
        growth = None if size is None or cold is None else size - cold
        yield figure("memory.above-cold-baseline", growth, (cycle, "post-close"))
    sizes = [size for size in after_close if size is not None]
    slope = statistics.linear_regression(cycles, sizes).slope if len(sizes) == CYCLES else None
    yield replace(figure("memory.trend", slope), unit="bytes a cycle")
