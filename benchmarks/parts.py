"""The parts of the benchmark. Each one measures something and adds samples to the results."""

import re
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from benchmarks import pages
from benchmarks.bench import Bench, ClickCounter, log
from benchmarks.results import Measure, Outcome, Unit
from benchmarks.tools import COLD_START_TOOLS, DESKTOP_PEERS, OUTCOME_TOOLS, WEB, SkfiyMcp, Tool
from benchmarks.witness import ServedPage, running_app

# A tool that needs seconds for a step gets fewer steps in a turn.
TURN_SECONDS = 2
COLD_START = Measure("Cold start", Unit.SECONDS)
MISREPORTED = Measure("Misreported outcomes", Unit.COUNT)
# Matches a page error in an answer of Playwright MCP or skfiy. The other tools never report one.
WARNING = re.compile(r"Console: [1-9]\d* errors|finding (console|network)")
ROW_FACTOR = 10


class Series:
    """The measures that are taken on one page or app."""

    def __init__(self, title: str) -> None:
        self.title = title
        self.opening = Measure("Start to first observation", Unit.SECONDS)
        self.step = Measure("Step", Unit.SECONDS)
        self.paused = Measure("After a pause", Unit.SECONDS)
        self.size = Measure("Answer", Unit.BYTES)
        self.memory = Measure("Memory", Unit.BYTES)
        self.browser_memory = Measure("Browser's memory", Unit.BYTES)


FORM, TABLE = Series("Small form"), Series("Table")


def measure_form(bench: Bench) -> None:
    take_turns(bench, FORM, pages.form(), bench.sizes.rounds or 6)


def measure_table(bench: Bench) -> None:
    take_turns(bench, TABLE, pages.table(bench.sizes.rows), bench.sizes.rounds or 3)


def take_turns(bench: Bench, series: Series, html: str, rounds: int) -> None:
    with ExitStack() as stack:
        counters: list[ClickCounter] = []
        for tool_class in bench.chosen(WEB):
            tool = stack.enter_context(bench.running(tool_class))
            with bench.recording_errors(tool_class):
                counters.append(ClickCounter(tool, bench.witness.add_page(html)))
                bench.results.add(series.opening, tool_class, counters[-1].opening_seconds)
                tool.sandbox.wait_until_quiet()
        play_rounds(bench, series, counters, rounds)


def play_rounds(bench: Bench, series: Series, counters: list[ClickCounter], rounds: int) -> None:
    for number in range(1, rounds + 1):
        log(f"{series.title}: round {number} of {rounds}")
        time.sleep(bench.sizes.pause)
        working = []
        for counter in counters:
            with bench.recording_errors(type(counter.tool)):
                _take_turn(bench, series, counter)
                working.append(counter)
        counters = working


def _take_turn(bench: Bench, series: Series, counter: ClickCounter) -> None:
    """Time one step after a pause, and then several steps back to back."""
    paused = counter.step()
    deadline = time.monotonic() + TURN_SECONDS
    steps = [counter.step()]
    while len(steps) < bench.sizes.steps and time.monotonic() < deadline:
        steps.append(counter.step())
    counter.confirm()
    counter.tool.sandbox.wait_until_quiet()
    memory = counter.tool.sandbox.memory()

    tool_class, add = type(counter.tool), bench.results.add
    add(series.paused, tool_class, paused.seconds)
    for step in steps:
        add(series.step, tool_class, step.seconds)
        add(series.size, tool_class, step.size)
    add(series.memory, tool_class, memory.own)
    if memory.browser:
        add(series.browser_memory, tool_class, memory.browser)


def measure_cold_start(bench: Bench) -> None:
    """Time each tool from having no process to its first observation of the form."""
    rounds = bench.sizes.rounds or 5
    with ExitStack() as stack:
        sandboxes = {
            tool_class: stack.enter_context(bench.sandbox())
            for tool_class in bench.chosen(COLD_START_TOOLS)
        }
        # Round 0 is not counted. It fills the caches that any earlier use would have filled.
        for number in range(rounds + 1):
            log(f"Cold start: round {number} of {rounds}")
            for tool_class, sandbox in sandboxes.items():
                tool = tool_class(sandbox)
                with bench.recording_errors(tool_class):
                    try:
                        counter = ClickCounter(tool, bench.witness.add_page(pages.form()))
                        counter.confirm()
                    finally:
                        tool.stop()
                    if number:
                        bench.results.add(COLD_START, tool_class, counter.opening_seconds)


def measure_outcomes(bench: Bench) -> None:
    """Compare what each tool reports for live, dead and covered controls with what happened."""
    for tool_class in bench.chosen(OUTCOME_TOOLS):
        log(f"Controls: {tool_class.title}")
        with bench.running(tool_class) as tool, bench.recording_errors(tool_class):
            outcomes = {
                control.title: try_control(tool, bench.witness.add_page(control.page()))
                for control in pages.CONTROLS
            }
            bench.results.outcomes[tool_class] = outcomes
            bench.results.add(
                MISREPORTED, tool_class, sum(not each.is_accurate for each in outcomes.values())
            )


def try_control(tool: Tool, page: ServedPage) -> Outcome:
    answer = tool.click(tool.ref_of(pages.BUTTON, tool.open(page.url)))
    seen = page.read_state()
    return Outcome(
        clicked=seen.clicks > 0,
        worked=seen.result == pages.DONE,
        claim=tool.claim(answer),
        succeeded=not answer.failed,
        shown=pages.DONE in answer.text,
        warned=bool(WARNING.search(answer.text)),
    )


NATIVE = Series("Desktop app")


def measure_desktop_app(bench: Bench) -> None:
    """Time steps in a desktop app. Each tool has its own display and its own copy of the app."""
    if sys.platform != "linux":
        log("The part native needs a private desktop, and so Linux.")
        return
    with ExitStack() as stack:
        counters = []
        for tool_class in bench.chosen((SkfiyMcp, *DESKTOP_PEERS)):
            tool = stack.enter_context(bench.running(tool_class))
            # An app that skfiy did not launch would ask for consent to the first step.
            tool.sandbox.env["SKFIY_BYPASS_APPROVAL"] = "1"
            with bench.recording_errors(tool_class):
                counters.append(ClickCounter(tool, stack.enter_context(running_app(tool.sandbox))))
                stack.callback(tool.stop)
        play_rounds(bench, NATIVE, counters, bench.sizes.rounds or 6)


SMALL, LARGE = Series("Table, alone"), Series("Tenfold table")


class LoadTest:
    """The measures of a long sequence of steps, taken after its first quarter and at its end."""

    def __init__(self, title: str) -> None:
        self.title = title
        self.early, self.late = Series(f"{title}, first quarter"), Series(f"{title}, last quarter")
        self.confirmed = Measure("Confirmed steps", Unit.COUNT)


LONG, CONCURRENT = LoadTest("Long run"), LoadTest("Runs at once")


def measure_rows(bench: Bench) -> None:
    if SkfiyMcp not in bench.tools:
        return
    alone = replace(bench, tools=(SkfiyMcp,))
    for series, count in ((SMALL, bench.sizes.rows), (LARGE, bench.sizes.rows * ROW_FACTOR)):
        take_turns(alone, series, pages.table(count), bench.sizes.rounds or 3)


def measure_long_run(bench: Bench) -> None:
    _run_load_test(bench, LONG, runs=1, steps=bench.sizes.long_steps)


def measure_concurrent_runs(bench: Bench) -> None:
    _run_load_test(bench, CONCURRENT, runs=bench.sizes.runs, steps=bench.sizes.steps * 8)


def _run_load_test(bench: Bench, load_test: LoadTest, runs: int, steps: int) -> None:
    """Step through several runs at once. Each has its own client and browser, on one daemon."""
    if SkfiyMcp not in bench.tools:
        return
    with (
        ThreadPoolExecutor(runs) as pool,
        bench.running(SkfiyMcp) as first,
        bench.recording_errors(SkfiyMcp),
    ):
        sandbox = first.sandbox
        tools = [first, *(SkfiyMcp(sandbox) for _ in range(runs - 1))]
        served = [bench.witness.add_page(pages.form()) for _ in tools]
        counters = list(pool.map(ClickCounter, tools, served))
        for quarter, series in enumerate((load_test.early, None, None, load_test.late), 1):
            log(f"{load_test.title}: quarter {quarter}")
            times = list(pool.map(partial(_step_until, steps * quarter // 4), counters))
            if series:
                sandbox.wait_until_quiet()
                memory = sandbox.memory()
                bench.results.add(series.memory, SkfiyMcp, memory.own)
                bench.results.add(series.browser_memory, SkfiyMcp, memory.browser)
                for run_times in times:
                    bench.results.samples[series.step, SkfiyMcp] += run_times
        bench.results.add(load_test.confirmed, SkfiyMcp, sum(each.clicks for each in counters))


def _step_until(clicks: int, counter: ClickCounter) -> list[float]:
    times = [counter.step().seconds for _ in range(clicks - counter.clicks)]
    counter.confirm()
    return times


PARTS: dict[str, Callable[[Bench], None]] = {
    "form": measure_form,
    "table": measure_table,
    "cold": measure_cold_start,
    "truth": measure_outcomes,
    "native": measure_desktop_app,
    "rows": measure_rows,
    "long": measure_long_run,
    "crowd": measure_concurrent_runs,
}
