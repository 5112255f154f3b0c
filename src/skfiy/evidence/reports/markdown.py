"""Renders report.md. Text from an app or a caller goes in code spans, so it is never markup."""

import re
from collections.abc import Iterator

from skfiy.evidence.reports import wording
from skfiy.model.records import FindingRecord, GoalRecord, RunRecord, StepRecord, pass_caveats
from skfiy.model.steps import Step
from skfiy.model.sweeps import SweepSummary

MAX_LISTED_STEPS = 20


def render_markdown(record: RunRecord) -> Iterator[str]:
    for block in _report_blocks(record):
        yield f"{block}\n\n"
    yield f"Journal head: {code(record.journal_head)}\n"


def code(text: str) -> str:
    """Wraps text in a code span. Escaping is not enough, as some renderers link bare URLs."""
    text = " ".join(wording.escape_invisible(text).split())
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text or not text else f"`{text}`"


def _report_blocks(record: RunRecord) -> Iterator[str]:
    yield f"# {wording.headline(record)}"
    facts = {"App": record.url, **wording.run_facts(record)}
    yield "\n".join(f"- {name}: {code(value)}" for name, value in facts.items() if value)
    for warning in wording.run_warnings(record):
        yield f"> **Warning:** {code(warning)}"
    if record.goals:
        yield "## Goals"
        for goal in record.goals:
            yield from _goal_blocks(goal)
    if record.sweep:
        yield from _sweep_blocks(record.sweep)
    if others := wording.other_findings(record):
        yield "## Findings outside the goals" if record.goals else "## Findings"
        yield "\n".join(map(_format_finding, others))
    if gated := wording.gated_steps(record):
        yield "## Gates"
        yield "\n".join(f"- Step {s.step}, {_format_action(s)}: {_format_gate(s)}" for s in gated)
    yield "## Steps"
    for step in record.steps:
        yield f"### {step.step}. {step.status}: {_format_action(step)}"
        yield "\n".join(f"- {line}" for line in _step_detail_lines(step, record))
        if step.answer and step.answer.terminal and step.answer.terminal.output:
            yield _code_block(step.answer.terminal.output)


def _code_block(text: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}text\n{wording.escape_invisible(text)}\n{fence}"


def _goal_blocks(goal: GoalRecord) -> Iterator[str]:
    yield f"### {wording.verdict_label(goal)}: {code(goal.title)}"
    lines = [f"- Goal {code(goal.id)}, {_format_step_numbers(goal.steps) or 'no steps'}"]
    if goal.void:
        lines.append(f"- The caller's pass is void: {code(goal.void)}")
    lines += [f"- {remark}" for remark in pass_caveats(goal)]
    if goal.summary:
        lines.append(f"- The caller's summary: {code(goal.summary)}")
    lines += [f"- Done when {code(condition)}" for condition in goal.done_when]
    yield "\n".join([*lines, *map(_format_finding, goal.findings)])


def _sweep_blocks(sweep: SweepSummary) -> Iterator[str]:
    for finding in sweep.findings:
        known = " (in the baseline)" if finding.is_known else ""
        yield f"## {wording.KINDS[finding.kind]}{known}: {code(finding.summary)}"
        yield "\n".join(f"{n}. {code(str(action))}" for n, action in enumerate(finding.steps, 1))
        yield f"Confirmed by step {finding.step}."
    if sweep.fixed:
        yield "## In the baseline, and not found again"
        yield "\n".join(f"- {code(id)}" for id in sweep.fixed)
    if sweep.withheld:
        yield "## Not verified: their requests were withheld"
        yield "\n".join(
            f"- {code(each.control)} on {code(each.url)}, because {code(each.reason)}"
            for each in sweep.withheld
        )
    if sweep.other_withheld:
        yield "## Withheld requests that the pages sent on their own"
        yield "\n".join(f"- {code(request)}" for request in sweep.other_withheld)
    for reason, skips in sweep.skips_by_reason():
        yield f"## Skipped because {code(reason)}"
        yield "\n".join(f"- {code(skip.control)} on {code(skip.url)}" for skip in skips)


def _format_finding(finding: FindingRecord) -> str:
    source = (
        "noted by the caller" if finding.by == "caller" else _format_step_numbers(finding.steps)
    )
    line = f"- **{wording.KINDS[finding.kind]}:** {code(finding.summary)}"
    return f"{line} ({source})" if source else line


def _format_step_numbers(numbers: list[int]) -> str:
    listed = ", ".join(map(str, numbers[:MAX_LISTED_STEPS]))
    if len(numbers) > MAX_LISTED_STEPS:
        listed += f" and {len(numbers) - MAX_LISTED_STEPS} more"
    return listed and f"{'steps' if numbers[1:] else 'step'} {listed}"


def _format_action(step: StepRecord) -> str:
    action = code(f"{step.action} {step.target}")
    return f"{action} {code(step.given)}" if step.given else action


def _format_gate(step: StepRecord) -> str:
    override = step.passage
    if override and override.opened_by == "person":
        return f"A person approved it (approval {code(override.approval_id or '')})."
    denial = wording.denial_reason(step)
    return f"{wording.gate_outcome(step)} {code(denial)}" if denial else wording.gate_outcome(step)


def _step_detail_lines(step: StepRecord, record: RunRecord) -> Iterator[str]:
    if step.goal:
        yield f"Goal: {code(step.goal)}"
    if (answer := step.answer) is None:
        yield wording.UNKNOWN_OUTCOME
        return
    if answer.reason:
        yield f"Reason: {code(answer.reason)}"
    if answer.failure:
        yield f"{wording.failure_label(step)}: {code(answer.failure)}"
    if step.proved_by:
        yield f"Proved later, by step {step.proved_by}"
    if wording.is_set_aside(step, record):
        yield wording.SET_ASIDE_CLAIM
    if step.passage:
        yield f"Gated because {code(step.passage.reason)}. {_format_gate(step)}"
    if answer.rung:
        yield f"Sent {wording.INPUT_METHODS[answer.rung]}"
    if answer.has_value:
        yield f"Value: {code(answer.value)}"
    if answer.mocks:
        yield wording.met_mocks(answer)
    if answer.allowed_by:
        yield f"Allowed by the rule {code(answer.allowed_by)}"
    yield from _step_result_lines(step, answer)


def _step_result_lines(step: StepRecord, answer: Step) -> Iterator[str]:
    for result in answer.conditions:
        found = f", found {code(result.found)}" if result.found else ""
        found += ", read by OCR" if result.by_ocr else ""
        yield f"{'Held' if result.holds else 'Did not hold'}: {code(result.condition)}{found}"
    if answer.plan:
        yield from (f"Move: {code(str(move))}" for move in answer.plan.excerpt(200))
    yield from (f"Change: {code(str(change))}" for change in answer.changes)
    for item in answer.set_aside:
        rule = f"by the rule {code(item.rule)}: {code(item.reason)}"
        yield f"Not counted: {code(str(item.change))}, {rule}"
    yield from (f"Request: {code(str(request))}" for request in answer.requests)
    yield from (f"Candidate: {code(str(element))}" for element in answer.candidates)
    for finding in answer.findings:
        if wording.is_withdrawn(finding, step):
            cause = f"the control worked in step {step.worked_in}"
            yield f"Withdrawn because {cause}: {code(str(finding))}"
        else:
            yield f"Finding: {code(str(finding))}"
    if (picture := step.after) and (picture.file or not answer.terminal):
        yield f"Screenshot: {code(picture.file or f'none; {picture.withheld}')}"
    yield f"Took {wording.duration(answer.elapsed_ms / 1000)}"
