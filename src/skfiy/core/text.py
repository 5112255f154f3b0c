"""Renders answers as compact text or as JSON. The text is short because a model reads it."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import singledispatch

import msgspec
from msgspec.structs import replace

from skfiy.model.activity import STOPPED
from skfiy.model.answers import (
    ApprovalQuestion,
    BatchResult,
    BeginResult,
    DaemonStatus,
    DaemonStopped,
    EndAllResult,
    Finished,
    GoalResult,
    HttpExchange,
    InspectResult,
    ObserveResult,
    Ran,
    StopResult,
)
from skfiy.model.data import SCHEMA_VERSION
from skfiy.model.elements import Observation, count, printable, quote, shorten
from skfiy.model.errors import SkfiyError
from skfiy.model.fixes import Call, Flag, spell
from skfiy.model.policies import PendingApprovals, PolicyShown
from skfiy.model.records import pass_caveats
from skfiy.model.steps import (
    Change,
    Finding,
    SetAside,
    Status,
    Step,
    TerminalOutcome,
    json_text,
    listed_steps,
)

SHOWN_MOVES = 40
BRIEF = 60


# JSON allows these characters unescaped, but a terminal would act on them.
_CONTROLS = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def text_of(answer: object) -> str:
    """Renders an answer. Control characters are escaped, so they cannot forge a line."""
    return "\n".join(map(printable, lines_of(answer)))


def _indented(items: Iterable[object], label: str = "") -> Iterator[str]:
    return (f"  {label}{item}" for item in items if item)


@singledispatch
def lines_of(answer: object) -> Iterator[str]:
    """Yields the lines of an answer. A type registers its own, or else has its `__str__` used."""
    yield from str(answer).split("\n")


@lines_of.register
def _(error: SkfiyError) -> Iterator[str]:
    cause, *quoted_output = error.message.split("\n")
    yield f"error {error.code}: {cause}"
    yield from _indented(quoted_output, "| ")
    yield from _indented([error.fix])


@lines_of.register
def _(step: Step) -> Iterator[str]:
    rung = f" (via {step.rung})" if step.rung else ""
    yield f"{step.status} {step.action} {step.target or ''}".rstrip() + rung
    failure = step.extra_failure and f"failure {quote(step.extra_failure)}"
    yield from _indented([step.reason, failure, step.fix])
    if step.approval_id and step.approval_id not in step.fix:
        yield f"  approval {step.approval_id}"
    if step.plan:
        yield from _indented(step.plan.excerpt(SHOWN_MOVES))
    if step.has_value:
        yield f"  value {json_text(step.value)}"
    if step.mocks:
        yield f"  met the mock of {listed_steps(step.mocks)}"
    yield from _indented([step.allowed_by], "allowed by rule ")
    yield from lines_of(step.terminal) if step.terminal else _indented(step.changes)
    if step.status is not Status.OBSERVED:
        yield from _indented(_set_aside_lines(step.set_aside), "set aside: ")
    if step.plan and step.plan.undo_id:
        yield f"(to take it back: {spell(Call('files', 'undo', id=step.plan.undo_id))})"
    yield from _indented(f"request {request.id} {request}" for request in step.requests)
    yield from _indented(step.findings, "finding ")
    for result in step.conditions:
        if not result.holds:
            found = f", found {quote(result.found)}" if result.found else ""
            yield f"  failed {quote(result.condition)}{found}"
        if result.by_ocr:
            yield f"  {quote(result.condition)} was read by OCR, which can misread"
    yield from _indented(step.candidates, "candidate ")
    if step.observation:
        yield from lines_of(step.observation)


@lines_of.register
def _(ran: Ran) -> Iterator[str]:
    has_value = ran.value is not msgspec.UNSET
    yield f"value {json_text(ran.value)}" if has_value else f"done, as step {ran.step}"
    yield from _indented([ran.note, *ran.changes])
    yield from _indented(f"request {request.id} {request}" for request in ran.requests)
    yield from _indented(ran.findings, "finding ")
    if ran.observation:
        yield from lines_of(ran.observation)


def _set_aside_lines(items: list[SetAside]) -> Iterator[str]:
    """Summarises the changes that were set aside, in one line for each rule."""
    by_rule: dict[str, list[SetAside]] = {}
    for item in items:
        by_rule.setdefault(item.rule, []).append(item)
    for rule, (first, *rest) in by_rule.items():
        more = f", and {len(rest)} more" if rest else ""
        yield f"{_shorten_change(first.change)}{more} ({rule}: {first.reason})"


def _shorten_change(change: Change) -> Change:
    element = change.element and replace(
        change.element, name=shorten(change.element.name, BRIEF), row=""
    )
    return replace(change, element=element, text=shorten(change.text, BRIEF))


@lines_of.register
def _(terminal: TerminalOutcome) -> Iterator[str]:
    # Each line is marked, so that a program's output cannot pass for skfiy's own.
    lines = terminal.output.expandtabs().split("\n") if terminal.output else []
    yield from (f"  | {line}".rstrip() for line in lines)
    details = [str(terminal)]
    if terminal.only_changed_rows:
        details.append("the other rows are as before" if lines else "no row changed")
    if terminal.cursor:
        details.append("cursor at row {}, column {}".format(*terminal.cursor))
    yield f"  {'; '.join(details)}"
    if terminal.file:
        yield f"  all of the output: {terminal.file}"


@lines_of.register
def _(batch: BatchResult) -> Iterator[str]:
    total = len(batch.steps) + len(batch.not_run) + (1 if batch.trouble else 0)
    passed = sum(step.status is Status.OBSERVED for step in batch.steps)
    yield f"{batch.status or 'ERROR'} batch: {passed} of {count(total, 'step')} observed"
    # The observation of a page that a later step has left is omitted.
    shown = max((step.step for step in batch.steps if _shows_new_page(step)), default=0)
    for place, step in enumerate(batch.steps, 1):
        first, *rest = lines_of(step if step.step >= shown else replace(step, observation=None))
        yield from (f"{place}. {first}", *rest)
    if trouble := batch.trouble:
        first, *rest = lines_of(SkfiyError(trouble.code, trouble.message, trouble.fix))
        yield from (f"{len(batch.steps) + 1}. {first}", *rest)
    if len(batch.not_run) > 1:
        yield f"not run: steps {batch.not_run[0]} to {total}"
    elif batch.not_run:
        yield f"not run: step {total}"


def _shows_new_page(step: Step) -> bool:
    return bool(step.observation) and any(c.kind in ("page", "tab") for c in step.changes)


@lines_of.register
def _(observation: Observation) -> Iterator[str]:
    kind = "window" if observation.url.startswith("app:") else "page"
    yield f"{kind} {quote(observation.title)} {quote(observation.url)}"
    if observation.screenshot:
        scale = f" (scale {observation.scale:g})" if observation.scale not in (None, 1) else ""
        yield f"screenshot {observation.screenshot}{scale}"
    elif observation.withheld:
        yield f"no screenshot: {observation.withheld}"
    if observation.tree:
        yield from observation.tree.rstrip("\n").split("\n")


@lines_of.register
def _(answer: BeginResult | ObserveResult) -> Iterator[str]:
    if isinstance(answer, BeginResult):
        yield f"run {answer.run_id}"
    yield from lines_of(answer.observation)
    for finding in answer.findings:
        yield from lines_of(finding)


@lines_of.register
def _(finding: Finding) -> Iterator[str]:
    yield f"finding {finding}"


@lines_of.register
def _(answer: InspectResult) -> Iterator[str]:
    if answer.left_out:
        yield f"({answer.left_out} older left out)"
    for message in answer.console or ():
        source = f" at {quote(message.source)}" if message.source else ""
        yield f"{message.level} {quote(message.text)}{source}"
    for request in answer.requests or ():
        yield f"{request.id} {request}"
    for tab in answer.tabs or ():
        yield f"{tab.id} {quote(tab.title)} {quote(tab.url)}{' [current]' if tab.current else ''}"
    for each in answer.violations or ():
        rest = each.count - len(each.elements)
        yield f"{each.impact} {each.rule}: {each.help}"
        yield f"  {', '.join(map(str, each.elements))}{f', and {rest} more' if rest else ''}"
    yield from (f"not checked: the frame {quote(url)}" for url in answer.unchecked_frames)
    if answer.exchange:
        yield from lines_of(answer.exchange)
    elif not (answer.console or answer.requests or answer.tabs or answer.violations):
        yield "none"


@lines_of.register
def _(exchange: HttpExchange) -> Iterator[str]:
    yield f"{exchange.request.id} {exchange.request}"
    for mark, headers, body in (
        (">", exchange.request_headers, exchange.request_body),
        ("<", exchange.response_headers, exchange.response_body),
    ):
        head = "\n".join(f"{name}: {value}" for name, value in headers.items())
        whole = f"{head}\n\n{body}" if body else head
        yield from (f"{mark} {line}".rstrip() for line in whole.splitlines())


@lines_of.register
def _(goal: GoalResult) -> Iterator[str]:
    yield f"{(goal.verdict or 'no verdict').upper()} {goal.id} {quote(goal.title)}"
    yield from _indented([goal.summary, *pass_caveats(goal)])
    yield from _indented(goal.findings, "finding ")


@lines_of.register
def _(run: Finished) -> Iterator[str]:
    yield f"ended {run.run_id} after {count(run.steps, 'step')}"
    for goal in run.goals:
        yield from lines_of(goal)
    for finding in run.findings:
        if not any(finding in goal.findings for goal in run.goals):
            yield from lines_of(finding)
    yield f"report {run.report}"


@lines_of.register
def _(answer: EndAllResult | DaemonStopped) -> Iterator[str]:
    for run in answer.runs:
        yield from lines_of(run)
    if isinstance(answer, DaemonStopped):
        yield "The daemon has stopped." if answer.stopped else "No daemon is running."
    elif not answer.runs:
        yield "No run is open."


@lines_of.register
def _(answer: StopResult) -> Iterator[str]:
    yield from (f"halted a step of {run_id}" for run_id in answer.halted)
    if answer.task_stopped:
        yield STOPPED
    elif answer.held:
        yield from (f"the next action of {run_id} will be STOPPED" for run_id in answer.held)
    else:
        yield "No run is open."


@lines_of.register
def _(status: DaemonStatus) -> Iterator[str]:
    yield from (f"pid {status.pid}", f"version {status.version}", f"home {status.home}")
    yield f"open runs {' '.join(status.open_runs) or 'none'}"


@lines_of.register
def _(policy: PolicyShown) -> Iterator[str]:
    yield f"mode {policy.mode}"
    for file in policy.files:
        yield f"{file.scope} {file.path}"
        rules = [
            f"{kind} {quote(pattern, len(pattern))} {decision}"
            for kind, table in (("command", file.shell), ("app", file.apps), ("host", file.hosts))
            for pattern, decision in table.items()
        ]
        rules += [f"words {quote(each)} {name}" for name in file.words for each in file.words[name]]
        yield from _indented([file.mode and f"mode {file.mode}", *(rules or ["no rules"])])


@lines_of.register
def _(waiting: PendingApprovals) -> Iterator[str]:
    for each in waiting.approvals:
        yield f"{each.approval_id} {each.risk} risk, run {each.run_id}, {each.seconds_left} s left"
        yield from _indented([*each.action.split("\n"), f"as {each.reason}"])
    yield "Decide with `skfiy approve ID`." if waiting.approvals else "Nothing is waiting."


@lines_of.register
def _(question: ApprovalQuestion) -> Iterator[str]:
    if question.approved is None:
        yield f"Run {question.run_id} asks to:"
        yield from ("", *_indented(question.action.split("\n")), "", question.reason)
    elif question.approved:
        flag = spell(Flag("approval"))
        yield f"Approved, once: the action goes ahead with {flag} {question.approval_id}"
    else:
        yield "Declined."


@dataclass(frozen=True)
class Reply:
    """An answer or an error, which a front can show as text or as JSON."""

    answer: object

    @property
    def failed(self) -> bool:
        return isinstance(self.answer, SkfiyError)

    @property
    def exit_code(self) -> int:
        return getattr(self.answer, "exit_code", 0)

    def text(self) -> str:
        return text_of(self.answer)

    def json(self) -> str:
        if isinstance(error := self.answer, SkfiyError):
            fields = {"error": {"code": error.code, "message": error.message, "fix": error.fix}}
        else:
            fields = msgspec.to_builtins(self.answer)
        whole = {"schemaVersion": SCHEMA_VERSION, **fields}
        text = json.dumps(whole, ensure_ascii=False, separators=(",", ":"))
        return _CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
