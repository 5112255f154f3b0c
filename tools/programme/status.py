"""`dogfood status`, which shows the programme's progress and the next commands to run."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, TypeVar

from skfiy.health.smoke_artifacts import FRESH_SECONDS, RELEASE_FILE, ReleaseEvidence, SmokeArtifact
from skfiy.host.storage import load_json
from skfiy.model.data import Data
from skfiy.model.errors import BadInput
from tools.programme import planning, releasing
from tools.programme.github import GitHub
from tools.programme.model import Alpha, Cohort, Gate, Plan, Versioned
from tools.programme.pages import Page, dogfood_command, render
from tools.programme.reviewing import filed_reports, review_problems
from tools.programme.rules import evaluate_cohort, why_not_accepted
from tools.programme.store import DOGFOOD, load_required

T = TypeVar("T")
Freshness = Literal["current", "stale", "missing"]


class NextAction(Data):
    code: str
    reason: str
    command: str


class Readiness(Data):
    can_run_passed_cohort: bool
    can_test_here: bool | None
    """Whether this desktop can run the smokes, or None if no artifact was given."""


class Status(Versioned, kw_only=True):
    cohort: Cohort
    freshness: dict[str, Freshness]
    readiness: Readiness
    next_actions: list[NextAction]


def status(github: GitHub, alpha: Alpha, gate: Gate, desktop_session_artifact: Path | None) -> Page:
    desktop = (
        list(_desktop_actions(desktop_session_artifact, alpha)) if desktop_session_artifact else []
    )
    cohort = evaluate_cohort(filed_reports(github), alpha, gate)
    plan = planning.current_plan(github, cohort)
    freshness = _freshness(github, plan)
    actions = [*desktop, *_refresh_actions(freshness, plan), *_cohort_actions(cohort, plan)]
    can_test = not desktop if desktop_session_artifact else None
    readiness = Readiness(cohort.result == "passed", can_test)
    data = Status(cohort=cohort, freshness=freshness, readiness=readiness, next_actions=actions)
    return Page(DOGFOOD / "status", render("status", status=data), data)


def _freshness(github: GitHub, plan: Plan) -> dict[str, Freshness]:
    def state(found: object, is_current: object) -> Freshness:
        if is_current:
            return "current"
        return "stale" if found else "missing"

    alpha, packet_file = plan.alpha, planning.PACKET.with_suffix(".json")
    published, recorded = (
        github.release(alpha.tag),
        _load_if_valid(Path(RELEASE_FILE), ReleaseEvidence),
    )
    is_published = (
        published and not published.is_draft and published.target_commitish == alpha.commit
    )
    is_recorded = (
        recorded
        and recorded.commit == alpha.commit
        and alpha.archive_sha256 in recorded.checksums.values()
    )
    issue, posted = planning.open_tracking_issue(github), planning.posted_packet(github)
    packets = [posted, _load_if_valid(packet_file, Plan)] if packet_file.exists() else [posted]
    return {
        "manifest": state(alpha, releasing.is_at_head(alpha.commit)),
        "release": state(published, is_published),
        "releaseEvidence": state(Path(RELEASE_FILE).exists(), is_recorded),
        "trackingIssue": state(issue, planning.tracked_plan(github) == plan),
        "packet": state(
            any(each and each != plan for each in packets), all(each == plan for each in packets)
        ),
    }


def _load_if_valid(path: Path, kind: type[T]) -> T | None:
    try:
        return load_json(path, kind)
    except BadInput:
        return None


def _refresh_actions(freshness: dict[str, Freshness], plan: Plan) -> Iterator[NextAction]:
    if freshness["manifest"] != "current":
        rebuild = "scripts/build && dist/skfiy smoke all && scripts/alpha artifact"
        yield NextAction("manifest-not-at-head", f"{plan.alpha.tag} is not at HEAD.", rebuild)
    remedies = {
        "release": ("release", "scripts/alpha github-release"),
        "releaseEvidence": ("release evidence", "scripts/alpha github-release"),
        "trackingIssue": ("tracking issue", "scripts/dogfood tracking-issue"),
        "packet": ("packet", "scripts/dogfood assignments"),
    }
    for key, (noun, command) in remedies.items():
        if (state := freshness[key]) != "current":
            code = f"{noun} {state}".replace(" ", "-")
            yield NextAction(
                code, f"The {noun} is {state}.", f"{command} --repo {plan.repo} --execute"
            )


def _cohort_actions(cohort: Cohort, plan: Plan) -> Iterator[NextAction]:
    repo, waiting = ("--repo", plan.repo), set()
    for filing in cohort.filings:
        is_due = filing.is_open and why_not_accepted(filing)
        if is_due and not review_problems(filing, cohort.filings, cohort.alpha, cohort.gate):
            waiting.add(filing.report and filing.report.tester_id)
            command = dogfood_command("review", str(filing.issue), *repo)
            yield NextAction("review", f"Issue {filing.issue} waits for review.", command)
    if cohort.result == "passed":
        command = f"{dogfood_command('collect', *repo)} && scripts/dogfood cohort --require-passed"
        yield NextAction("close-gate", "The reports meet the gate.", command)
        return
    for id, workflows in plan.open_assignments.items():
        if id not in waiting:
            reason = f"{id} has yet to pass {', '.join(workflows)}."
            yield NextAction(
                "hand-off", reason, dogfood_command("handoff", "--tester-id", id, *repo)
            )


def _desktop_actions(path: Path, alpha: Alpha) -> Iterator[NextAction]:
    again = "dist/skfiy smoke desktop-session"
    smoke = load_required(path, SmokeArtifact, f"Run `{again}`.")
    if smoke.name != "desktop-session":
        raise BadInput("bad_file", f"{path} is of the smoke {smoke.name!r}.", f"Run `{again}`.")
    if smoke.commit != alpha.commit or time.time() - smoke.finished_at > FRESH_SECONDS:
        reason = "The desktop session's artifact is old, or from another commit."
        yield NextAction("desktop-session-stale", reason, again)
    if smoke.result != "passed":
        why = f"{smoke.blocker.message} {smoke.blocker.fix}" if smoke.blocker else smoke.failure
        yield NextAction(f"desktop-session-{smoke.result}", why, again)
