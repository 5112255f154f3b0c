"""Decides which reports may be filed, which count, and whether a cohort has passed."""

from collections.abc import Iterator

from msgspec.structs import replace

from skfiy.fronts.setup.mac_app import BUNDLE_ID
from skfiy.health.smoke_artifacts import SmokeName
from skfiy.model.errors import BadInput, Refused, suggest
from tools.programme.github import ACCEPTED_LABEL
from tools.programme.model import (
    REQUIRED_SMOKES,
    SYNTHETIC_PREFIXES,
    Alpha,
    Cohort,
    Coverage,
    FiledReport,
    Gate,
    Report,
    Scorecard,
)

UI_EVIDENCE = ("petDrag", "clickSuppressed", "stopByEscape", "stopByHotkey")


def check_tester(tester_id: str, allow_synthetic: bool) -> None:
    if tester_id.startswith(SYNTHETIC_PREFIXES) and not allow_synthetic:
        fix = "Use the id that you were given, or add --allow-synthetic-tester-id to rehearse."
        raise Refused("synthetic_tester", f"{tester_id} is a synthetic tester id.", fix)


def smokes_for(workflows: list[str], gate: Gate) -> list[SmokeName]:
    for name in workflows:
        if name not in gate.workflows:
            raise BadInput("usage", f"{name} is not a workflow.", suggest(name, gate.workflows))
    return list(dict.fromkeys([*REQUIRED_SMOKES, *(gate.workflows[n] for n in workflows)]))


def report_problems(report: Report, alpha: Alpha, gate: Gate) -> Iterator[str]:
    """Yield why a report cannot be filed or accepted. Blocked and failed smokes are allowed."""
    if report.tester_id.startswith(SYNTHETIC_PREFIXES):
        yield f"{report.tester_id} is a synthetic tester."
    if commits := {report.alpha.commit, *(each.commit for each in report.smokes)} - {alpha.commit}:
        yield f"It is of commit {min(commits)[:12]}, and the manifest of {alpha.commit[:12]}."
    elif report.alpha != alpha:
        yield "It is of another archive than the manifest's."
    if alpha.is_for_mac and report.signed_as != BUNDLE_ID:
        yield f"Its app is not signed as {BUNDLE_ID}."
    known = [name for name in report.workflows if name in gate.workflows]
    if not known:
        yield "It covers no workflow of the gate."
    yield from _smoke_problems(report, smokes_for(known, gate))


def _smoke_problems(report: Report, needed: list[SmokeName]) -> Iterator[str]:
    for name in needed:
        if not ((smoke := report.smoke(name)) and smoke.sha256):
            yield f"It has no artifact of the smoke {name}."
    if len({each.name for each in report.smokes}) < len(report.smokes):
        yield "It lists a smoke twice."
    ui = report.smoke("ui")
    if lacking := [key for key in UI_EVIDENCE if not ui or key not in ui.shown]:
        yield f"The drag and stop evidence lacks {', '.join(lacking)}."
    if report.scorecard != Scorecard.of(report.smokes):
        yield "Its scorecard does not follow from its smokes."


def filing_problems(filing: FiledReport, alpha: Alpha, gate: Gate) -> list[str]:
    found = (
        list(report_problems(filing.report, alpha, gate)) if filing.report else [filing.unreadable]
    )
    return found if filing.author else [*found, "A bot or a deleted account filed it."]


def why_not_accepted(filing: FiledReport) -> str | None:
    if not filing.labelled:
        return f"It lacks the label {ACCEPTED_LABEL}."
    # The author can still edit the issue after it is labelled.
    if not filing.report or filing.report.digest not in filing.reviewed:
        return "It has the label, but no maintainer has reviewed it as it now stands."
    return None


def evaluate_cohort(filings: list[FiledReport], alpha: Alpha, gate: Gate) -> Cohort:
    """Check reports against the gate, counting each tester's or account's newest accepted one."""
    counted: dict[int, tuple[str, Report]] = {}
    judged: list[FiledReport] = []
    for filing in sorted(filings, key=lambda each: -each.issue):
        problems = filing_problems(filing, alpha, gate)
        problems += filter(None, [why_not_accepted(filing)])
        if (report := filing.report) and not problems:
            problems = [
                f"Issue {issue} is a later report of the same tester or account."
                for issue, (author, other) in counted.items()
                if author == filing.author.lower() or other.tester_id == report.tester_id
            ]
            if not problems:
                counted[filing.issue] = filing.author.lower(), report
        judged.insert(0, replace(filing, problems=problems))
    reports = sorted((report for _, report in counted.values()), key=lambda each: each.tester_id)
    coverage = {name: _coverage(name, smoke, reports) for name, smoke in gate.workflows.items()}
    cohort = Cohort(
        alpha=alpha,
        gate=gate,
        result="incomplete",
        testers=[each.tester_id for each in reports],
        passed_testers=[each.tester_id for each in reports if _has_passed(each)],
        coverage=coverage,
        scorecard=Scorecard.of([smoke for each in reports for smoke in each.smokes]),
        filings=judged,
    )
    if len(cohort.passed_testers) >= gate.testers and all(c.passed_by for c in coverage.values()):
        cohort.result = "passed"
    elif len(reports) >= gate.testers and all(each.reported_by for each in coverage.values()):
        cohort.result = "failed" if any(each.result == "failed" for each in reports) else "blocked"
    return cohort


def _coverage(workflow: str, smoke: SmokeName, reports: list[Report]) -> Coverage:
    reported = [each for each in reports if workflow in each.workflows]
    passed = [each.tester_id for each in reported if _smoke_passed(each, smoke)]
    return Coverage(smoke, [each.tester_id for each in reported], passed)


def _has_passed(report: Report) -> bool:
    return all(_smoke_passed(report, each.name) for each in report.smokes)


def _smoke_passed(report: Report, name: SmokeName) -> bool:
    """Return whether the smoke passed. On a Mac, a pass with a stand-in program does not count."""
    smoke = report.smoke(name)
    if not smoke or (smoke.stand_in and report.alpha.is_for_mac):
        return False
    return smoke.result == "passed"
