"""The state of a benchmark run, and the timed click that most measurements repeat."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from benchmarks import pages
from benchmarks.client import MeasurementError
from benchmarks.results import Results
from benchmarks.sandbox import Sandbox
from benchmarks.tools import HEIGHT, WIDTH, Group, Tool
from benchmarks.witness import DesktopApp, ServedPage, Witness


@dataclass(frozen=True)
class Sizes:
    rounds: int | None = None
    """The number of rounds. If it is None, each part uses its own default."""
    steps: int = 5
    rows: int = 5000
    long_steps: int = 2000
    runs: int = 8
    pause: int = 1


@dataclass
class Bench:
    browser: str
    witness: Witness
    tools: Group
    sizes: Sizes
    results: Results = field(default_factory=Results)

    def chosen(self, group: Group) -> list[type[Tool]]:
        return [tool_class for tool_class in self.tools if tool_class in group]

    @contextmanager
    def sandbox(self) -> Iterator[Sandbox]:
        sandbox = Sandbox(self.browser)
        try:
            yield sandbox
        finally:
            sandbox.remove()

    @contextmanager
    def running(self, tool_class: type[Tool]) -> Iterator[Tool]:
        with self.sandbox() as sandbox:
            tool = tool_class(sandbox)
            try:
                yield tool
            finally:
                with self.recording_errors(tool_class):
                    tool.stop()

    @contextmanager
    def recording_errors(self, tool_class: type[Tool]) -> Iterator[None]:
        """Record a tool's error, which fails the run, and go on measuring the other tools."""
        try:
            yield
        except MeasurementError as error:
            self.results.problems.append(f"{tool_class.title}: {error}")
            log(self.results.problems[-1])


class StepSample(NamedTuple):
    seconds: float
    size: int


class ClickCounter:
    """Drives one tool on an app that counts clicks, and raises if the tool's answer is false."""

    def __init__(self, tool: Tool, page: ServedPage | DesktopApp) -> None:
        self.tool, self._page = tool, page
        self.clicks = 0
        started = time.perf_counter()
        observation = tool.open(page.url)
        self.opening_seconds = time.perf_counter() - started
        self._ref = tool.ref_of(pages.BUTTON, observation)

    def step(self) -> StepSample:
        started = time.perf_counter()
        answer = self.tool.click(self._ref)
        seconds = time.perf_counter() - started
        self.clicks += 1
        if answer.failed or pages.count_text(self.clicks) not in answer.text:
            raise MeasurementError(
                f"Answer {self.clicks} fails or lacks the count: {answer.text[:400]!r}"
            )
        return StepSample(seconds, len(answer.text.encode()))

    def confirm(self) -> None:
        seen = self._page.read_state()
        if seen.clicks != self.clicks:
            raise MeasurementError(
                f"It reported {self.clicks} clicks, and the page counted {seen.clicks}."
            )
        if isinstance(self._page, ServedPage) and seen.viewport != (WIDTH, HEIGHT):
            raise MeasurementError(f"Its viewport is {seen.viewport}.")


def log(progress: str) -> None:
    print(progress, file=sys.stderr, flush=True)
