"""The goals, and whether a run's medians meet them."""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from benchmarks.bench import Sizes
from benchmarks.parts import (
    COLD_START,
    CONCURRENT,
    FORM,
    LARGE,
    LONG,
    MISREPORTED,
    NATIVE,
    ROW_FACTOR,
    SMALL,
    TABLE,
)
from benchmarks.results import Measure, Results
from benchmarks.tools import (
    BATCHED,
    MCP_DEFAULTS,
    OURS,
    PEERS,
    Cua,
    Group,
    PlaywrightNoWait,
    SkfiyCli,
    SkfiyMcp,
    Tool,
)

OUR_MCP: Group = (SkfiyMcp,)
MAX_MEMORY_GROWTH = Fraction(11, 10)


class Figure(NamedTuple):
    value: float
    tool: type[Tool]


class Ratio(NamedTuple):
    """A limit of `factor` times the lowest median among `tools`."""

    factor: Fraction
    tools: Group
    label: str
    measure: Measure | None = None
    """The measure to compare with. If it is None, the goal's measure is used."""
    strictly: bool = False


class Goal(NamedTuple):
    work: str
    measure: Measure
    ours: Group
    """The skfiy fronts that the goal covers. The one with the highest median is judged."""
    limit: Ratio | int


class Verdict(NamedTuple):
    goal: Goal
    ours: Figure
    base: Figure | None
    met: bool | None
    """Whether the goal is met, or None if there is no measurement to compare with."""


def goals(sizes: Sizes) -> Iterator[Goal]:
    work = "Step on a small form, through MCP"
    yield Goal(
        work, FORM.step, OUR_MCP, Ratio(Fraction(1, 4), MCP_DEFAULTS, "≤ 1/4 of best default")
    )
    no_wait = Ratio(Fraction(1), (PlaywrightNoWait,), "< no waiting", strictly=True)
    yield Goal(work, FORM.step, OUR_MCP, no_wait)
    batched = Ratio(Fraction(1, 2), BATCHED, "≤ 1/2 of batched")
    yield Goal("The same from the command line", FORM.step, (SkfiyCli,), batched)
    work = f"Step on a {sizes.rows:,}-row table"
    yield Goal(work, TABLE.step, OURS, Ratio(Fraction(1, 30), PEERS, "≤ 1/30 of best"))
    yield Goal("Size of that step's answer", TABLE.size, OURS, 600)
    work = "Cold start to first observation"
    yield Goal(work, COLD_START, OURS, Ratio(Fraction(1), PEERS, "≤ best"))
    work = "Memory without the browser, after the table"
    yield Goal(work, TABLE.memory, OURS, Ratio(Fraction(4, 5), PEERS, "≤ 0.8 of best"))
    quarter = Ratio(Fraction(1, 4), (Cua,), "≤ 1/4 of look, act, look")
    yield Goal("Step in a desktop app, through MCP", NATIVE.step, OUR_MCP, quarter)
    yield Goal("Controls with a misreported result", MISREPORTED, OUR_MCP, 0)
    yield from _scale_goals(sizes)


def _scale_goals(sizes: Sizes) -> Iterator[Goal]:
    for what, large, small in (
        ("First observation", LARGE.opening, SMALL.opening),
        ("Step", LARGE.step, SMALL.step),
        ("Memory", LARGE.memory, SMALL.memory),
        ("Browser's memory", LARGE.browser_memory, SMALL.browser_memory),
    ):
        linear = Ratio(Fraction(ROW_FACTOR), OUR_MCP, f"≤ {ROW_FACTOR} × at {sizes.rows:,}", small)
        yield Goal(f"{what} at {sizes.rows * ROW_FACTOR:,} rows", large, OUR_MCP, linear)
    for work, load_test in (
        (f"Memory after {sizes.long_steps:,} steps", LONG),
        (f"Memory with {sizes.runs} runs at once", CONCURRENT),
    ):
        flat = Ratio(
            MAX_MEMORY_GROWTH,
            OUR_MCP,
            f"≤ {float(MAX_MEMORY_GROWTH)} × first quarter",
            load_test.early.memory,
        )
        yield Goal(work, load_test.late.memory, OUR_MCP, flat)


def evaluate(results: Results, sizes: Sizes) -> list[Verdict]:
    """Return a verdict for each goal for which skfiy was measured."""
    verdicts = (_verdict(goal, results) for goal in goals(sizes))
    return [verdict for verdict in verdicts if verdict]


def passed(results: Results, verdicts: list[Verdict]) -> bool:
    return not results.problems and all(verdict.met is not False for verdict in verdicts)


def _verdict(goal: Goal, results: Results) -> Verdict | None:
    if not (figures := _ranked(results, goal.measure, goal.ours)):
        return None
    ours, limit = figures[-1], goal.limit
    if isinstance(limit, int):
        best = next(iter(_ranked(results, goal.measure, PEERS)), None)
        return Verdict(goal, ours, best, ours.value <= limit)
    if not (bases := _ranked(results, limit.measure or goal.measure, limit.tools)):
        return Verdict(goal, ours, None, None)
    maximum = limit.factor * Fraction(bases[0].value)
    return Verdict(
        goal, ours, bases[0], ours.value < maximum if limit.strictly else ours.value <= maximum
    )


def _ranked(results: Results, measure: Measure, tools: Group) -> list[Figure]:
    medians = {tool: results.median(measure, tool) for tool in tools}
    figures = [Figure(value, tool) for tool, value in medians.items() if value is not None]
    return sorted(figures, key=lambda figure: figure.value)
