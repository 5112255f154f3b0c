"""The samples and outcomes that a benchmark run collects."""

import math
import statistics
from collections import defaultdict
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from benchmarks.tools import Tool


class Unit(Enum):
    SECONDS = "seconds"
    BYTES = "bytes"
    COUNT = "count"

    def show(self, value: float) -> str:
        if self is Unit.COUNT:
            return f"{value:,.0f}"
        if self is Unit.SECONDS:
            return f"{value * 1000:.0f} ms" if value < 1 else f"{value:.2f} s"
        if value < 1e4:
            return f"{value:,.0f} B"
        return f"{value / 1e3:.0f} KB" if value < 1e6 else f"{value / 1e6:,.0f} MB"


@dataclass(frozen=True, eq=False)
class Measure:
    title: str
    unit: Unit


class Outcome(NamedTuple):
    """What happened when one tool clicked one control, and what the tool reported.

    `clicked` and `worked` come from the page. The other fields come from the tool's answer.
    """

    clicked: bool
    worked: bool
    claim: str
    succeeded: bool
    shown: bool
    warned: bool

    @property
    def is_accurate(self) -> bool:
        if self.worked:
            return self.succeeded and self.shown
        return not self.succeeded or self.warned


@dataclass
class Results:
    samples: dict[tuple[Measure, type[Tool]], list[float]] = field(
        default_factory=lambda: defaultdict(list)
    )
    outcomes: dict[type[Tool], dict[str, Outcome]] = field(
        default_factory=lambda: defaultdict(dict)
    )
    problems: list[str] = field(default_factory=list)
    """Errors of the tools, and answers that the page contradicts."""

    def add(self, measure: Measure, tool: type[Tool], value: float) -> None:
        self.samples[measure, tool].append(value)

    def of(self, measure: Measure, tool: type[Tool]) -> list[float]:
        return self.samples.get((measure, tool), [])

    def median(self, measure: Measure, tool: type[Tool]) -> float | None:
        samples = self.of(measure, tool)
        return statistics.median(samples) if samples else None

    def p90(self, measure: Measure, tool: type[Tool]) -> float | None:
        samples = sorted(self.of(measure, tool))
        return samples[math.ceil(0.9 * len(samples)) - 1] if samples else None
