"""The wording that the Markdown and HTML reports share."""

import re
import time

from skfiy.model.elements import count
from skfiy.model.entries import GateOverride
from skfiy.model.records import FindingRecord, GoalRecord, RunRecord, StepRecord
from skfiy.model.steps import Finding, SetAside, Step, listed_steps

UNKNOWN_OUTCOME = "The input may have been sent, but no outcome was recorded."
SET_ASIDE_CLAIM = "The caller set this step aside as its own mistake. skfiy did not verify this."
KINDS = {
    "dead_control": "Dead control",
    "console": "Console",
    "network": "Network",
    "visibility": "Visibility",
    "injection": "Injection",
    "other": "Other",
    "covered": "Covered",
    "unnamed": "Unnamed",
}
MOVE_TONES = {"done": "good", "planned": ""}
_CLAIMS = {
    "requested": "the user asked for this action",
    "approved": "the user said to go ahead",
    "created": "this run created the data",
}
_END_REASONS = {
    "idle": "The run was left idle, and skfiy ended it.",
    "interrupted": "The run was interrupted, and was ended later.",
    "failed_to_begin": "The run failed to begin.",
    "caller_left": "The run ended because its caller disconnected.",
    "shutdown": "The run ended because the daemon stopped.",
}
# Control characters, and those that reorder or hide the text around them.
_MISLEADING = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff"
    "\U000e0000-\U000e007f]"
)
INPUT_METHODS = {
    "accessibility": "as an accessibility action",
    "process": "to the app's process",
    "foreground": "through the real pointer and keyboard",
}


def escape_invisible(text: str) -> str:
    """Replaces control and invisible characters with visible escapes."""
    return _MISLEADING.sub(lambda found: ascii(found[0])[1:-1], text)


def headline(record: RunRecord) -> str:
    if record.damage:
        return "The journal is damaged"
    if record.sweep:
        withheld = len(record.sweep.withheld)
        summary = record.sweep.headline()
        return f"{summary}, and {withheld} more withheld" if withheld else summary
    total, passed = len(record.goals), sum(goal.verdict == "pass" for goal in record.goals)
    if not total:
        result = f"{count(len(record.steps), 'step')}, no goals"
    elif total == 1:
        result = "The goal passed" if passed else "The goal did not pass"
        if record.goals[0].only_looked:
            result += ", but was only looked at"
    elif passed == total:
        result = f"All {total} goals passed"
    else:
        result = f"{passed} of {total} goals passed"
    return f"{result}, with {count(len(record.findings), 'finding')}" if record.findings else result


def run_warnings(record: RunRecord) -> list[str]:
    notes = [f"The clean-up left behind: {item}" for item in record.left]
    if record.damage:
        notes.append(
            f"The journal is damaged: {record.damage}. "
            "Only the steps before the damage are shown, and every pass is void."
        )
    elif record.state == "open":
        notes.append("The run had not ended when this report was written.")
    if record.sweep:
        notes += filter(None, (record.sweep.shortfall(), record.sweep.untried()))
    if record.end_reason in _END_REASONS:
        notes.append(_END_REASONS[record.end_reason])
    return notes


def run_facts(record: RunRecord) -> dict[str, str]:
    if record.began_at is None:
        return {"Run": record.run_id}
    last = record.ended_at or max((step.at for step in record.steps), default=record.began_at)
    ignored = ", ".join(record.ignored_requests)
    return {
        "Began": time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(record.began_at)),
        "Took": duration(last - record.began_at),
        "Steps": f"{len(record.steps):,}",
        "Owner": str(record.owner),
        "Mode": str(record.mode),
        **({"Ignored requests": ignored} if ignored else {}),
        "Run": record.run_id,
    }


def verdict_label(goal: GoalRecord) -> str:
    if goal.void:
        return "Pass void"
    if goal.verdict != "pass":
        return (goal.verdict or "no verdict").capitalize()
    caveats = (
        goal.only_looked and "only looked at",
        goal.set_aside and f"{count(len(goal.set_aside), 'step')} set aside",
        goal.mocks and "with a mock",
        goal.scripts and "after a script",
        goal.findings and count(len(goal.findings), "finding"),
    )
    return ", ".join(["Pass", *(caveat for caveat in caveats if caveat)])


def is_withdrawn(finding: Finding, step: StepRecord) -> bool:
    return step.worked_in is not None and finding.kind in ("dead_control", "visibility")


def is_set_aside(step: StepRecord, record: RunRecord) -> bool:
    return any(goal.verdict == "pass" and step.step in goal.set_aside for goal in record.goals)


def failure_label(step: StepRecord) -> str:
    return "Expected failure" if step.status == "OBSERVED" else "Failure"


def group_by_rule(items: list[SetAside]) -> list[list[SetAside]]:
    groups: dict[tuple[str, str], list[SetAside]] = {}
    for item in items:
        groups.setdefault((item.rule, item.reason), []).append(item)
    return list(groups.values())


def gate_override(passage: GateOverride) -> str:
    if passage.opened_by == "person":
        return f"A person approved it (approval {passage.approval_id})."
    if passage.opened_by == "bypass":
        return "It was bypassed, because the run's mode skips approvals."
    return f"The caller claims that {_CLAIMS[passage.opened_by]}. skfiy did not verify this."


def gated_steps(record: RunRecord) -> list[StepRecord]:
    return [s for s in record.steps if s.passage or s.status in ("GATE_REQUIRED", "DENIED")]


def gate_kind(step: StepRecord) -> str:
    if step.passage:
        return {"person": "Approved", "bypass": "Bypassed"}.get(step.passage.opened_by, "Claimed")
    return "Denied" if step.status == "DENIED" else "Stopped"


def gate_outcome(step: StepRecord) -> str:
    if step.passage:
        return gate_override(step.passage)
    outcome = "It was denied" if step.status == "DENIED" else "The gate stopped it"
    return f"{outcome}, and no input was sent."


def denial_reason(step: StepRecord) -> str:
    """Returns who or what denied the step and why, or an empty string."""
    return step.answer.reason if step.answer and step.status == "DENIED" else ""


def met_mocks(answer: Step) -> str:
    return f"It met the mock of {listed_steps(answer.mocks)}."


def sent_no_input(step: StepRecord) -> bool:
    is_aside = step.action == "mock" or (step.action == "eval" and not step.passage)
    return (
        (is_aside and step.answer is not None)
        or step.action == "check"
        or (step.answer is not None and step.answer.exit_code == 3)
    )


def relative_url(url: str, page: str) -> str:
    """Returns only the URL's path, if it has the same origin as the page."""
    origin = re.match(r"https?://[^/]+(?=/)", page)
    return url.removeprefix(origin[0]) if origin and url.startswith(f"{origin[0]}/") else url


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{max(seconds, 0) * 1000:.0f} ms"
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def other_findings(record: RunRecord) -> list[FindingRecord]:
    """Returns the findings that are not shown in full beside a goal's verdict."""
    # A sweep lists its confirmed findings itself, and the others appear with their steps.
    if record.sweep:
        return [finding for finding in record.findings if finding.kind in ("injection", "other")]
    shown: dict[tuple[str, str], set[int]] = {}
    for goal in record.goals:
        for finding in goal.findings:
            shown.setdefault((str(finding), finding.by), set()).update(finding.steps)
    return [
        finding
        for finding in record.findings
        if (steps := shown.get((str(finding), finding.by))) is None or set(finding.steps) - steps
    ]
