"""A sweep: what is asked, and what comes of it."""

from collections.abc import Iterable
from typing import Annotated

from msgspec import Meta

from skfiy.model.commands import OpenOptions, ShortText, about
from skfiy.model.elements import count, printable
from skfiy.model.sweeps import SweepSummary

MAX_PAGES = 8
SHOWN_SKIPS = 3
SHOWN_WITHHELD = 10


class Sweep(OpenOptions, kw_only=True):
    sign_in: Annotated[ShortText | None, about("A scenario file whose steps sign in")] = None
    skip: Annotated[tuple[ShortText, ...], about("Leave alone a name or link with this text")] = ()
    writes: Annotated[bool, about("Let its writes reach the app; only on data you can lose")] = (
        False
    )
    reads: Annotated[tuple[ShortText, ...], about("Let a POST go if its URL has this text")] = ()
    budget: Annotated[int, Meta(ge=1), about("Most controls to try")] = 1000
    pages: Annotated[
        Annotated[int, Meta(ge=1, le=MAX_PAGES)] | None,
        about("Pages to work on at once; default one a core, up to 4"),
    ] = None
    baseline: Annotated[ShortText | None, about("A file of known findings, which do not fail")] = (
        None
    )
    update_baseline: Annotated[bool, about("Write this sweep's findings to that file")] = False


class Swept(SweepSummary, kw_only=True):
    controls_per_minute: int
    run_id: str
    run_dir: str
    report: str

    @property
    def exit_code(self) -> int:
        return int(self.has_failed)

    def __str__(self) -> str:
        lines = []
        for flaw in self.findings:
            lines.append(f"{'known ' * flaw.is_known}{flaw.kind}: {flaw.summary}")
            if not flaw.is_known:
                lines += [f"  {number}. {deed}" for number, deed in enumerate(flaw.steps, 1)]
        lines += [f"fixed: {summary}" for summary in self.fixed]
        for reason, skips in self.skips_by_reason():
            lines.append(f"skipped {len(skips)}, as {reason}: {_some(s.control for s in skips)}")
        lines += [f"withheld: {w.control}, as {w.reason}" for w in self.withheld[:SHOWN_WITHHELD]]
        if rest := self.withheld[SHOWN_WITHHELD:]:
            lines.append(f"withheld: {len(rest)} more, which the report lists")
        if self.other_withheld:
            lines.append(f"withheld from the pages themselves: {_some(self.other_withheld)}")
        pace = f"{self.seconds:.0f} s, {self.controls_per_minute} a minute"
        lines += [f"{self.headline()} on {count(self.pages, 'page')} ({pace})"]
        lines += [self.untried(), self.shortfall()]
        return "\n".join(printable(line) for line in [*lines, f"report {self.report}"] if line)


def _some(texts: Iterable[str]) -> str:
    names = list(dict.fromkeys(texts))
    return ", ".join(names[:SHOWN_SKIPS]) + ", …" * bool(names[SHOWN_SKIPS:])
