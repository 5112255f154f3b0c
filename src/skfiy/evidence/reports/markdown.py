"""report.md. All text from an app or a caller is in code spans, where nothing is markup."""

import re
from collections.abc import Iterator

from skfiy.evidence.reports import wording
from skfiy.model.records import FindingRecord, GoalRecord, RunRecord, StepRecord, pass_caveats
from skfiy.model.steps import Step
from skfiy.model.sweeps import SweepSummary

LISTED_STEPS = 20


def render_markdown(record: RunRecord) -> Iterator[str]:
    for block in _blocks(record):
        yield f"{block}\n\n"
    yield f"Journal head: {code(record.journal_head)}\n"


def code(text: str) -> str:
    """Escaping is not enough: some renderers make links of bare URLs, mentions and numbers."""
    text = " ".join(wording.literal(text).split())
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text or not text else f"`{text}`"


def _blocks(record: RunRecord) -> Iterator[str]:
    yield f"# {wording.headline(record)}"
    facts = {"App": record.url, **wording.facts(record)}
    yield "\n".join(f"- {name}: {code(value)}" for name, value in facts.items() if value)
    for warning in wording.warnings(record):
        yield f"> **Warning:** {code(warning)}"
    if record.goals:
        yield "## Goals"
        for goal in record.goals:
            yield from _goal(goal)
    if record.sweep:
        yield from _sweep(record.sweep)
    if others := wording.other_findings(record):
        yield "## Findings outside the goals" if record.goals else "## Findings"
        yield "\n".join(map(_finding, others))
    if gated := wording.gated(record):
        yield "## Gates"
        yield "\n".join(f"- Step {s.step}, {_deed(s)}: {_gate(s)}" for s in gated)
    yield "## Steps"
    for step in record.steps:
        yield f"### {step.step}. {step.status}: {_deed(step)}"
        yield "\n".join(f"- {line}" for line in _details(step, record))
        if step.answer and step.answer.terminal and step.answer.terminal.output:
            yield _block(step.answer.terminal.output)


def _block(text: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}text\n{wording.literal(text)}\n{fence}"


def _goal(goal: GoalRecord) -> Iterator[str]:
    yield f"### {wording.verdict(goal)}: {code(goal.title)}"
    lines = [f"- Goal {code(goal.id)}, {_steps(goal.steps) or 'no steps'}"]
    if goal.void:
        lines.append(f"- The caller's pass does not stand: {code(goal.void)}")
    lines += [f"- {remark}" for remark in pass_caveats(goal)]
    if goal.summary:
        lines.append(f"- The caller's summary: {code(goal.summary)}")
    lines += [f"- Done when {code(condition)}" for condition in goal.done_when]
    yield "\n".join([*lines, *map(_finding, goal.findings)])


def _sweep(survey: SweepSummary) -> Iterator[str]:
    for flaw in survey.findings:
        known = " (in the baseline)" * flaw.is_known
        yield f"## {wording.KINDS[flaw.kind]}{known}: {code(flaw.summary)}"
        yield "\n".join(f"{n}. {code(str(deed))}" for n, deed in enumerate(flaw.steps, 1))
        yield f"Confirmed by step {flaw.step}."
    if survey.fixed:
        yield "## In the baseline, and not found again"
        yield "\n".join(f"- {code(id)}" for id in survey.fixed)
    if survey.withheld:
        yield "## Withheld: neither dead nor sound"
        yield "\n".join(
            f"- {code(each.control)} on {code(each.url)}, as {code(each.reason)}"
            for each in survey.withheld
        )
    if survey.other_withheld:
        yield "## Withheld from the pages themselves"
        yield "\n".join(f"- {code(request)}" for request in survey.other_withheld)
    for reason, skips in survey.skips_by_reason():
        yield f"## Skipped, as {code(reason)}"
        yield "\n".join(f"- {code(skip.control)} on {code(skip.url)}" for skip in skips)


def _finding(finding: FindingRecord) -> str:
    source = "noted by the caller" if finding.by == "caller" else _steps(finding.steps)
    line = f"- **{wording.KINDS[finding.kind]}:** {code(finding.summary)}"
    return f"{line} ({source})" if source else line


def _steps(numbers: list[int]) -> str:
    listed = ", ".join(map(str, numbers[:LISTED_STEPS]))
    if len(numbers) > LISTED_STEPS:
        listed += f" and {len(numbers) - LISTED_STEPS} more"
    return listed and f"{'steps' if numbers[1:] else 'step'} {listed}"


def _deed(step: StepRecord) -> str:
    deed = code(f"{step.action} {step.target}")
    return f"{deed} {code(step.given)}" if step.given else deed


def _gate(step: StepRecord) -> str:
    passage = step.passage
    if passage and passage.opened_by == "person":
        return f"A person approved it (approval {code(passage.approval_id or '')})."
    denial = wording.denial(step)
    return f"{wording.gate(step)} {code(denial)}" if denial else wording.gate(step)


def _details(step: StepRecord, record: RunRecord) -> Iterator[str]:
    if step.goal:
        yield f"Goal: {code(step.goal)}"
    if (answer := step.answer) is None:
        yield wording.UNKNOWN
        return
    if answer.reason:
        yield f"Reason: {code(answer.reason)}"
    if answer.failure:
        yield f"{wording.failure_label(step)}: {code(answer.failure)}"
    if step.proved_by:
        yield f"Proved later, by step {step.proved_by}"
    if wording.is_claimed_slip(step, record):
        yield wording.SLIP
    if step.passage:
        yield f"Gated, as {code(step.passage.reason)}. {_gate(step)}"
    if answer.rung:
        yield f"Sent {wording.RUNGS[answer.rung]}"
    if answer.allowed_by:
        yield f"Allowed by the rule {code(answer.allowed_by)}"
    yield from _seen(step, answer)


def _seen(step: StepRecord, answer: Step) -> Iterator[str]:
    for result in answer.conditions:
        found = f", found {code(result.found)}" if result.found else ""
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
            yield f"Withdrawn, as the control worked in step {step.worked_in}: {code(str(finding))}"
        else:
            yield f"Finding: {code(str(finding))}"
    if (picture := step.after) and (picture.file or not answer.terminal):
        yield f"Screenshot: {code(picture.file or f'none; {picture.withheld}')}"
    yield f"Took {wording.duration(answer.elapsed_ms / 1000)}"
