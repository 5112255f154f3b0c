"""A batch's report.html: one page with no script, and its two plots."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from math import ceil, floor, log10
from pathlib import Path

from skfiy.evidence.reports.html import STYLE, style_context, template_environment
from skfiy.verify.measurements import AnyFact, Attributed, Gate, Manifest, Sample
from skfiy.verify.plan import CYCLES, PHASES
from skfiy.verify.results.usage import cpu_percent, resident

WIDTH, HEIGHT = 1000, 200
Points = list[tuple[float, float]]


@dataclass(frozen=True)
class Plot:
    top: float
    lines: list[str]
    """One for each phase, so that no line crosses time that was not sampled."""

    def height_of(self, value: float) -> float:
        return round(HEIGHT - HEIGHT * value / self.top, 1)


def render_report(manifest: Manifest, facts: Sequence[AnyFact]) -> str:
    samples = [fact for fact in facts if isinstance(fact, Sample)]
    spells = [list(each) for _, each in groupby(samples, lambda s: (s.cycle, s.phase))]
    seconds = samples[-1].clock - samples[0].clock if len(samples) > 1 else 0

    def x(sample: Sample) -> float:
        return round(WIDTH * (sample.clock - samples[0].clock) / (seconds or 1), 1)

    cpu = [
        [(x(end), cpu_percent([pair])) for pair in pairwise(spell) for end in pair]
        for spell in spells
    ]
    memory = [[(x(each), resident(each) / 1e6) for each in spell] for spell in spells]
    here = Path(__file__).parent
    return (
        template_environment(here)
        .get_template("batch.html.jinja")
        .render(
            style_context(STYLE, here / "batch.css"),
            batch=manifest,
            result=manifest.outcomes,
            cycles=range(1, CYCLES + 1),
            phases=PHASES,
            seconds=seconds,
            opens=[(x(each[0]), x(each[-1])) for each in spells if each[0].phase == "open"],
            cpu=_plot(cpu, manifest.config.budget.cpu_percent),
            memory=_plot(memory, 1),
            gates=[fact for fact in facts if isinstance(fact, Gate)],
            helpers=[fact for fact in facts if isinstance(fact, Attributed)],
        )
    )


def _plot(series: list[Points], least: float) -> Plot:
    most = 1.05 * max([least, *(y for points in series for _, y in points)])
    step = 10 ** floor(log10(most)) / 2
    plot = Plot(ceil(most / step) * step, [])
    plot.lines.extend(" ".join(f"{x},{plot.height_of(y)}" for x, y in each) for each in series)
    return plot
