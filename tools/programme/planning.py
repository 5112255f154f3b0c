"""`dogfood tracking-issue`, `assignments` and `handoff`, which assign workflows to testers."""

from contextlib import suppress
from itertools import count, islice

from skfiy.model.errors import BadInput, Refused, suggest
from tools.programme.github import TRACKING_LABEL, GitHub, Issue
from tools.programme.model import Alpha, Cohort, Gate, Plan, Versioned
from tools.programme.pages import Page, read_embedded, render, tester_commands
from tools.programme.reviewing import filed_reports
from tools.programme.rules import evaluate_cohort
from tools.programme.store import DOGFOOD

PACKET = DOGFOOD / "assignments"
UPDATE_FIX = "Run `scripts/dogfood tracking-issue --execute`."


class Handoff(Versioned, kw_only=True):
    alpha: Alpha
    tester_id: str
    workflows: list[str]
    commands: list[str]


def tracking_issue(github: GitHub, alpha: Alpha, gate: Gate) -> Page:
    plan = current_plan(github, evaluate_cohort(filed_reports(github), alpha, gate))
    body = render("tracking-issue", plan=plan)
    flags = ("--title", f"Dogfood: {alpha.tag}", "--body-file", "-")
    if not (issue := open_tracking_issue(github)):
        github.ensure_label(TRACKING_LABEL)
        github.change("issue", "create", *flags, "--label", TRACKING_LABEL, body=body)
    elif tracked_plan(github) != plan:
        github.change("issue", "edit", str(issue.number), *flags, body=body)
    return Page(DOGFOOD / "tracking-issue", body, plan)


def assignments(github: GitHub, alpha: Alpha, gate: Gate) -> Page:
    plan = current_plan(github, evaluate_cohort(filed_reports(github), alpha, gate))
    packet, issue = render("assignments", plan=plan), open_tracking_issue(github)
    if github.execute and tracked_plan(github) != plan:
        message = "The tracking issue, where testers look up their workflows, lacks this plan."
        raise Refused("stale_tracking_issue", message, UPDATE_FIX)
    if issue and posted_packet(github) != plan:
        github.comment(issue.number, packet)
    return Page(PACKET, packet, plan)


def handoff(github: GitHub, alpha: Alpha, gate: Gate, tester_id: str | None) -> Page:
    plan = current_plan(github, evaluate_cohort(filed_reports(github), alpha, gate))
    if not (tester_id := tester_id or next(iter(plan.open_assignments), None)):
        raise BadInput("no_assignment", "No assignment is open.", "Run `scripts/dogfood status`.")
    if tester_id not in plan.assignments:
        fix = suggest(tester_id, plan.assignments)
        raise BadInput("no_assignment", f"{tester_id} has no assignment.", fix)
    data = Handoff(
        alpha=alpha,
        tester_id=tester_id,
        workflows=plan.assignments[tester_id],
        commands=tester_commands(plan, tester_id),
    )
    text = render("handoff", plan=plan, id=tester_id, handoff=data)
    return Page(DOGFOOD / f"handoff-{tester_id}", text, data)


def current_plan(github: GitHub, cohort: Cohort) -> Plan:
    """Keep the tracking issue's assignments, and add new ones until the gate is covered."""
    tracked, gate = tracked_plan(github), cohort.gate
    is_current = tracked and (tracked.alpha, tracked.gate.workflows) == (
        cohort.alpha,
        gate.workflows,
    )
    kept = tracked.assignments if tracked and is_current else {}
    earlier = filter(
        None, (_plan_in(each.body) for each in github.issues if each.has_label(TRACKING_LABEL))
    )
    issued_ids = {id for each in earlier for id in (*each.assignments, *each.retired_ids)}
    plan = Plan(
        repo=github.repo,
        alpha=cohort.alpha,
        gate=gate,
        assignments=dict(kept),
        passed_testers=cohort.passed_testers,
        passed_workflows=[name for name, each in cohort.coverage.items() if each.passed_by],
        retired_ids=sorted(issued_ids - {*kept}),
    )
    assigned = {name for workflows in plan.open_assignments.values() for name in workflows}
    uncovered = [name for name in gate.workflows if name not in {*assigned, *plan.passed_workflows}]
    minimum = 1 if uncovered else 0
    new_testers = max(gate.testers - len({*kept, *plan.passed_testers}), minimum)
    used = issued_ids | {each.report.tester_id for each in cohort.filings if each.report}
    unused = (id for number in count(1) if (id := f"tester-{number}") not in used)
    work = uncovered or list(gate.workflows)
    for index, id in enumerate(islice(unused, new_testers)):
        plan.assignments[id] = work[index::new_testers] or [work[index % len(work)]]
    return plan


def open_tracking_issue(github: GitHub) -> Issue | None:
    """Find the open tracking issue by its label, which only a maintainer can apply."""
    found = [
        each for each in github.issues if each.has_label(TRACKING_LABEL) and each.state == "OPEN"
    ]
    if len(found) > 1:
        message = (
            f"Issues {', '.join(str(each.number) for each in found)} all have {TRACKING_LABEL}."
        )
        raise BadInput("several_tracking_issues", message, "Close all but one.")
    return found[0] if found else None


def tracked_plan(github: GitHub) -> Plan | None:
    issue = open_tracking_issue(github)
    return _plan_in(issue.body) if issue else None


def posted_packet(github: GitHub) -> Plan | None:
    issue = open_tracking_issue(github)
    comments = github.maintainers_comments(issue.number) if issue else []
    return next(filter(None, (_plan_in(each, "packet") for each in reversed(comments))), None)


def _plan_in(body: str, kind: str = "plan") -> Plan | None:
    with suppress(BadInput):
        return read_embedded(body, kind, Plan)
    return None
