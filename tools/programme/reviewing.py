"""`dogfood review`, `collect` and `cohort`, which accept and count the testers' reports."""

import re
from contextlib import suppress

from skfiy.model.data import SCHEMA_VERSION
from skfiy.model.errors import BadInput
from tools.programme.github import ACCEPTED_LABEL, GitHub, Issue
from tools.programme.model import Alpha, Cohort, FiledReport, Gate, Report, Versioned
from tools.programme.pages import Page, has_embedded, read_embedded, render
from tools.programme.rules import evaluate_cohort, filing_problems, why_not_accepted
from tools.programme.store import DOGFOOD, load_required

ACCEPTANCE_MARKER = f"<!-- skfiy-dogfood:accepted:{SCHEMA_VERSION} {{}} -->"
COLLECTED = DOGFOOD / "collected"


class ReviewResult(Versioned, kw_only=True):
    filing: FiledReport
    acceptable: bool
    accepted: bool


def filed_reports(github: GitHub) -> list[FiledReport]:
    marked = (
        each
        for each in github.issues
        if each.has_label(ACCEPTED_LABEL) or has_embedded(each.body, "report")
    )
    return [_read_report(github, each) for each in marked]


def review(github: GitHub, alpha: Alpha, gate: Gate, issue: str) -> Page:
    found = filed_reports(github)
    wanted = issue.strip().removeprefix("#").partition("#")[0].rstrip("/").lower()
    numbers = [i.number for i in github.issues if wanted in (str(i.number), i.url.lower())]
    if not (filing := next((each for each in found if each.issue in numbers), None)):
        fix = "`scripts/dogfood status` lists those that wait for review."
        raise BadInput("no_report", f"{github.repo} has no report in an issue {issue!r}.", fix)
    filing.problems = review_problems(filing, found, alpha, gate)
    accepted = not filing.problems and not why_not_accepted(filing)
    if filing.report and not filing.problems and not accepted:
        github.ensure_label(ACCEPTED_LABEL)
        note = f"Accepted for `{alpha.tag}`. An edit to the report's data needs a new review."
        github.comment(filing.issue, f"{ACCEPTANCE_MARKER.format(filing.report.digest)}\n{note}\n")
        github.change("issue", "edit", str(filing.issue), "--add-label", ACCEPTED_LABEL)
        accepted = github.execute
    data = ReviewResult(filing=filing, acceptable=not filing.problems, accepted=accepted)
    text = render("review", review=data)
    return Page(DOGFOOD / f"review-{filing.issue}", text, data, 0 if data.acceptable else 1)


def review_problems(
    filing: FiledReport, others: list[FiledReport], alpha: Alpha, gate: Gate
) -> list[str]:
    """List why a report cannot be accepted, including use of another account's tester id."""
    tester_id = filing.report and filing.report.tester_id
    return filing_problems(filing, alpha, gate) + [
        f"Another account has an accepted report as {tester_id}, in issue {other.issue}."
        for other in others
        if other.report
        and (other.report.tester_id, other.report.alpha) == (tester_id, alpha)
        and other.author.lower() != filing.author.lower()
        and not why_not_accepted(other)
    ]


def collect(github: GitHub, alpha: Alpha, gate: Gate) -> Page:
    evaluated = evaluate_cohort(filed_reports(github), alpha, gate)
    return Page(COLLECTED, render("cohort", cohort=evaluated), evaluated)


def cohort(alpha: Alpha, gate: Gate, require_passed: bool) -> Page:
    """Evaluate the collected reports again, ignoring the result that was stored with them."""
    collected = load_required(
        COLLECTED.with_suffix(".json"), Cohort, "Run `scripts/dogfood collect`."
    )
    evaluated = evaluate_cohort(collected.filings, alpha, gate)
    allowed = ("passed",) if require_passed else ("passed", "blocked")
    exit_code = 0 if evaluated.result in allowed else 1
    return Page(DOGFOOD / "cohort", render("cohort", cohort=evaluated), evaluated, exit_code)


def find_issue_url(github: GitHub, report: Report) -> str | None:
    """Return the URL of the issue that already contains this exact report."""
    for issue in github.issues:
        with suppress(BadInput):
            if read_embedded(issue.body, "report", Report) == report:
                return issue.url
    return None


def _read_report(github: GitHub, issue: Issue) -> FiledReport:
    filing = FiledReport(
        issue=issue.number,
        author="" if issue.author.is_bot else issue.author.login,
        is_open=issue.state == "OPEN",
        report=None,
        labelled=issue.has_label(ACCEPTED_LABEL),
    )
    try:
        filing.report = read_embedded(issue.body, "report", Report)
    except BadInput as error:
        filing.unreadable = error.message[:300]
    if filing.labelled:
        # The marker must start the comment, so that quoting a tester's text accepts nothing.
        pattern = re.compile(ACCEPTANCE_MARKER.format("([0-9a-f]{64})"))
        matches = map(pattern.match, github.maintainers_comments(issue.number))
        filing.reviewed = [match[1] for match in matches if match]
    return filing
