"""Figures from samples. What was not measured has no value, and never the value zero."""

import statistics
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import get_args

from msgspec.structs import replace

from skfiy.verify.attempts import PhaseName
from skfiy.verify.measurements import Figure, Role, Sample
from skfiy.verify.plan import CYCLES

Spell = tuple[int, PhaseName]
Whole = Mapping[Spell, Sequence[Sample] | None]
"""The samples of each phase, or None if they do not cover it."""
CPU_UNIT, MEMORY_UNIT = "percent of one core", "bytes"
SOURCES = {
    "linux": ("user and system time in /proc/PID/stat", "resident pages in /proc/PID/statm"),
    "darwin": (
        "user and system time from proc_pidinfo, of processes alive at a sample",
        "resident size from proc_pidinfo",
    ),
}


def cpu_seconds(before: Sample, after: Sample) -> dict[Role, float]:
    """By role. A process that came and went between the two shows in its parent's account."""
    was = {each.process: each for each in before.readings}
    used: dict[Role, float] = dict.fromkeys(get_args(Role), 0)
    waited = 0.0
    for now in after.readings:
        then = was.pop(now.process, None)
        used[now.role] += now.cpu_seconds - (then.cpu_seconds if then else 0)
        waited += now.children_seconds - (then.children_seconds if then else 0)
    # Those that have ended were counted up to the last sample already.
    used["other"] += max(waited - sum(e.cpu_seconds + e.children_seconds for e in was.values()), 0)
    return used


def cpu_percent(spells: Sequence[Sequence[Sample]], role: Role | None = None) -> float:
    used = [cpu_seconds(*pair) for samples in spells for pair in pairwise(samples)]
    seconds = sum(samples[-1].clock - samples[0].clock for samples in spells)
    return 100 * sum(each[role] if role else sum(each.values()) for each in used) / seconds


def resident(sample: Sample) -> int:
    return sum(each.resident_bytes for each in sample.readings)


def figures(whole: Whole, can_name: Sequence[str], platform: str) -> Iterator[Figure]:
    """`can_name` has the roles of the helpers that the subject's hooks know."""
    cpu_source, memory_source = SOURCES[platform]
    memory_source += ", summed over the processes, so shared pages count in each"

    def figure(name: str, value: float | None, spell: Spell | None = None, per: str = "") -> Figure:
        is_cpu = name.startswith("cpu")
        return Figure(
            name=name,
            state="not-run" if value is None else "measured",
            value=None if value is None else round(value, 3),
            unit=CPU_UNIT if is_cpu else MEMORY_UNIT + per,
            source=cpu_source if is_cpu else memory_source,
            cycle=spell[0] if spell else None,
            phase=spell[1] if spell else None,
        )

    cycles = range(1, CYCLES + 1)
    opens = [samples for cycle in cycles if (samples := whole[cycle, "open"])]
    yield figure("cpu.open", cpu_percent(opens) if len(opens) == CYCLES else None)
    for role in get_args(Role):
        is_seen = any(r.role == role for samples in opens for s in samples for r in s.readings)
        has_value = len(opens) == CYCLES and (is_seen or role == "other")
        made = figure(f"cpu.open.{role}", cpu_percent(opens, role) if has_value else None)
        if role not in ("app", "other", *can_name) and opens and not is_seen:
            made.state = "unsupported"
        yield made
    if platform == "darwin":  # psutil gives no time of ended children there.
        yield replace(figure("cpu.open.between-samples", None), state="unsupported")
    for spell, samples in whole.items():
        yield figure("cpu", cpu_percent([samples]) if samples else None, spell)
        yield figure("memory", resident(samples[-1]) if samples else None, spell)
    cold, after = whole[1, "baseline"], [whole[cycle, "post-close"] for cycle in cycles]
    for cycle, samples in zip(cycles, after, strict=True):
        growth = resident(samples[-1]) - resident(cold[-1]) if samples and cold else None
        yield figure("memory.above-cold-baseline", growth, (cycle, "post-close"))
    sizes = [resident(samples[-1]) for samples in after if samples]
    slope = statistics.linear_regression(cycles, sizes).slope if len(sizes) == CYCLES else None
    yield figure("memory.trend", slope, per=" a cycle")
