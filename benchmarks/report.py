"""Renders the results as Markdown tables and an SVG chart, and writes them into the manual."""

import json
import os
import platform
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path

import psutil

from benchmarks.bench import Sizes
from benchmarks.goals import Ratio, Verdict
from benchmarks.parts import COLD_START, CONCURRENT, FORM, LARGE, LONG, NATIVE, SMALL, TABLE, Series
from benchmarks.results import Measure, Outcome, Results
from benchmarks.tools import (
    ALL,
    CUA_DRIVER,
    CUA_OFFLINE_ENV,
    NODE,
    NODE_MODULES,
    OURS,
    SkfiyMcp,
    Tool,
)
from skfiy import __version__

Row = Sequence[str]
MET = {True: "met", False: "MISSED", None: "not judged"}
STEP_HEAD = ("Steps", "Median", "p90", "After a pause", "Answer", "Memory", "Browser's memory")
MARGIN, NAME_WIDTH, COLUMN_WIDTH, BAR_WIDTH, TOP, ROW_HEIGHT = 16, 230, 170, 96, 48, 26
CHART_CAPTION = "Medians of one run; shorter is better. Each column has a linear scale of its own."
# The chart has its own background, because a page's theme may differ from the system's.
CHART_STYLE = """<style>
  svg { --paper: #ffffff; --ink: #1f2328; --peer: #8c959f; --ours: #0969da }
  @media (prefers-color-scheme: dark) {
    svg { --paper: #0d1117; --ink: #e6edf3; --peer: #6e7681; --ours: #58a6ff }
  }
  text { font: 13px Helvetica, Arial, sans-serif; fill: var(--ink) }
  text.ours, text.head { font-weight: bold }
  rect { fill: var(--peer) }
  rect.ours { fill: var(--ours) }
  rect.paper { fill: var(--paper) }
</style>"""
DOCS = Path(__file__).parents[1] / "docs"
PAGE, CHART = "measurements.md", "benchmark.svg"
START, END = "<!-- results: written by scripts/benchmark --write -->", "<!-- end of results -->"
PEER_PACKAGES = ("@playwright/mcp", "chrome-devtools-mcp", "agent-browser")


def render(results: Results, verdicts: list[Verdict]) -> str:
    goal_head = ("Work", "Goal", "skfiy", "Compared with", "Ratio", "Result")
    sections = {
        "Goals": table(goal_head, list(map(_goal_row, verdicts))),
        **{series.title: _steps(results, series) for series in (FORM, TABLE, NATIVE)},
        "Cold start": table(("Tool", "Starts", "Median", "p90"), list(_cold_rows(results))),
        "What each tool reported": _controls(results),
        "Scale": _scale(results),
        "Problems": "\n".join(f"- {' '.join(problem.split())}" for problem in results.problems),
    }
    return "\n\n".join(f"### {title}\n\n{body}" for title, body in sections.items() if body)


def table(head: Row, rows: Sequence[Row]) -> str:
    """Format a Markdown table, padded so that it also reads well in a terminal."""
    if not rows:
        return ""
    widths = [max(map(len, column)) for column in zip(head, *rows, strict=True)]
    rule = ["-" * width for width in widths]
    lines = (" | ".join(map(str.ljust, row, widths)) for row in (head, rule, *rows))
    return "\n".join(f"| {line} |" for line in lines)


def _goal_row(verdict: Verdict) -> Row:
    goal, ours, base, met = verdict
    show = goal.measure.unit.show
    wanted = goal.limit.label if isinstance(goal.limit, Ratio) else f"≤ {show(goal.limit)}"
    front = f" ({ours.tool.title.removeprefix('skfiy ')})" if len(goal.ours) > 1 else ""
    other = ratio = ""
    if base:
        other = show(base.value) + ("" if base.tool in OURS else f" ({base.tool.title})")
        ratio = f"{ours.value / base.value:.3g}" if base.value else ""
    return goal.work, wanted, show(ours.value) + front, other, ratio, MET[met]


def _cell(measure: Measure, value: float | None) -> str:
    return "" if value is None else measure.unit.show(value)


def _distribution_cells(results: Results, measure: Measure, tool: type[Tool]) -> Row:
    figures = (results.median(measure, tool), results.p90(measure, tool))
    return str(len(results.of(measure, tool))), *(_cell(measure, figure) for figure in figures)


def _step_cells(results: Results, series: Series, tool: type[Tool]) -> Row:
    others = (series.paused, series.size, series.memory, series.browser_memory)
    medians = (_cell(measure, results.median(measure, tool)) for measure in others)
    return *_distribution_cells(results, series.step, tool), *medians


def _steps(results: Results, series: Series) -> str:
    tools = [tool for tool in ALL if results.of(series.step, tool)]
    rows = [(tool.title, *_step_cells(results, series, tool)) for tool in tools]
    return table(("Tool", *STEP_HEAD), rows)


def _cold_rows(results: Results) -> Iterator[Row]:
    for tool in ALL:
        if results.of(COLD_START, tool):
            yield tool.title, *_distribution_cells(results, COLD_START, tool)


def _scale(results: Results) -> str:
    rows = [
        (series.title, *_step_cells(results, series, SkfiyMcp))
        for series in (SMALL, LARGE, LONG.early, LONG.late, CONCURRENT.early, CONCURRENT.late)
        if results.of(series.step, SkfiyMcp)
    ]
    notes = [
        f"{load_test.title}: all {count:,.0f} answers were right, by the pages' count."
        for load_test in (LONG, CONCURRENT)
        for count in results.of(load_test.confirmed, SkfiyMcp)
    ]
    return "\n\n".join(filter(None, [table((SkfiyMcp.title, *STEP_HEAD), rows), *notes]))


def _controls(results: Results) -> str:
    rows = []
    for control in next(iter(results.outcomes.values()), {}):
        outcomes = [by_control[control] for by_control in results.outcomes.values()]
        facts = list(map(_actual_outcome, outcomes))
        claims = list(map(_reported_outcome, outcomes))
        if len(set(facts)) == 1:
            rows.append((control, facts[0], *claims))
        else:
            rows.append((control, "differs", *map("{} ({})".format, claims, facts)))
    return table(("Control", "The page saw", *(tool.title for tool in results.outcomes)), rows)


def _actual_outcome(outcome: Outcome) -> str:
    if outcome.worked:
        return "an effect"
    return "a click, no effect" if outcome.clicked else "no click"


def _reported_outcome(outcome: Outcome) -> str:
    words = [outcome.claim]
    if outcome.worked and not outcome.shown:
        words.append("effect not shown")
    if outcome.warned:
        words.append("with a warning")
    return f"{'✓' if outcome.is_accurate else '✗'} {', '.join(words)}"


def chart(results: Results, sizes: Sizes) -> str:
    """Draw the medians as an SVG, with a row for each tool and a column for each measure."""
    columns = {
        "Step on a form": FORM.step,
        f"Step on {sizes.rows:,} rows": TABLE.step,
        "Cold start": COLD_START,
        "Memory after the table": TABLE.memory,
    }
    tools = [tool for tool in ALL if any(results.of(each, tool) for each in columns.values())]
    width, height = (
        MARGIN + NAME_WIDTH + COLUMN_WIDTH * len(columns),
        TOP + ROW_HEIGHT * (len(tools) + 1) + MARGIN,
    )
    shapes = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}">',
        "<title>skfiy beside its peers</title>",
        CHART_STYLE,
        f'<rect class="paper" width="{width}" height="{height}" rx="8"/>',
    ]
    for row, tool in enumerate(tools):
        shapes.append(_svg_text(MARGIN, TOP + ROW_HEIGHT * row, tool.title, _css_class(tool)))
    for column, (title, measure) in enumerate(columns.items()):
        left = MARGIN + NAME_WIDTH + COLUMN_WIDTH * column
        shapes.append(_svg_text(left, MARGIN, title, "head"))
        shapes += _bars(results, measure, tools, left)
    shapes += [
        _svg_text(MARGIN, TOP + ROW_HEIGHT * len(tools) + 8, CHART_CAPTION, "caption"),
        "</svg>\n",
    ]
    return "\n".join(shapes)


def _bars(results: Results, measure: Measure, tools: list[type[Tool]], left: int) -> Iterator[str]:
    medians = [results.median(measure, tool) for tool in tools]
    for row, (tool, median) in enumerate(zip(tools, medians, strict=True)):
        top, css_class = TOP + ROW_HEIGHT * row, _css_class(tool)
        if median:
            length = max(1, round(BAR_WIDTH * median / max(filter(None, medians))))
            yield f'<rect class="{css_class}" x="{left}" y="{top}" width="{length}" height="16"/>'
            yield _svg_text(left + length + 6, top, measure.unit.show(median), css_class)


def _css_class(tool: type[Tool]) -> str:
    return "ours" if tool in OURS else "peer"


def _svg_text(left: int, top: int, words: str, style: str) -> str:
    return f'<text class="{style}" x="{left}" y="{top + 13}">{escape(words)}</text>'


def publish(folder: Path, environment: str, tables: str, chart: str) -> None:
    before, rest = (DOCS / PAGE).read_text(encoding="utf-8").split(START)
    _, after = rest.split(END)
    picture = f"![Bars for each tool's step times, cold start and memory]({CHART})"
    body = "\n\n".join((START, environment, picture, tables, END))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / PAGE).write_text(before + body + after, encoding="utf-8")
    (folder / CHART).write_text(chart, encoding="utf-8")


def describe_environment(command: str, browser: str) -> str:
    versions = [
        f"skfiy {__version__}",
        *(f"{name} {_package_version(name)}" for name in PEER_PACKAGES),
        *([_output(str(CUA_DRIVER), "--version")] if CUA_DRIVER.exists() else []),
        _output(browser, "--version"),
        f"Node {_output(str(NODE), '--version').removeprefix('v')}",
        f"Python {platform.python_version()}",
    ]
    memory = f"{psutil.virtual_memory().total / 2**30:.0f} GiB"
    machine = f"{_processor()}, {psutil.cpu_count()} cores, {memory}, {platform.system()}"
    return f"- Command: `{command}`\n- Machine: {machine}\n- Versions: {', '.join(versions)}"


def _package_version(name: str) -> str:
    return str(json.loads((NODE_MODULES / name / "package.json").read_bytes())["version"])


def _processor() -> str:
    if sys.platform == "darwin":
        return _output("sysctl", "-n", "machdep.cpu.brand_string")
    model = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    return model[1] if model else platform.machine()


def _output(*argv: str) -> str:
    env = {**os.environ, **CUA_OFFLINE_ENV}
    return subprocess.run(argv, env=env, capture_output=True, text=True, timeout=30).stdout.strip()
