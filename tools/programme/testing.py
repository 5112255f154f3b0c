"""`dogfood tester`: runs a prepared alpha's smokes, previews the report, and files it if asked."""

import sys
import time
from pathlib import Path

from skfiy.health.smoke_artifacts import SmokeName, SmokeResult
from skfiy.model.data import Data
from skfiy.model.errors import BadInput, Refused, SkfiyError
from tools.programme.binding import bind, publishable, smoke_path
from tools.programme.github import GitHub
from tools.programme.identity import check_installed_app, identify
from tools.programme.model import (
    SYNTHETIC,
    BoundSmoke,
    Prepared,
    Report,
    Scorecard,
    Stored,
)
from tools.programme.pages import Page, render
from tools.programme.preparing import PREPARED, check_contents
from tools.programme.programs import last_words, run
from tools.programme.reviewing import filed_at
from tools.programme.rules import check_tester, flaws, smokes_for
from tools.programme.store import BUILD, DOGFOOD, need

SMOKE_SECONDS = 900
PREPARE = "Run `scripts/dogfood prepare-alpha`."


class Eligibility(Data):
    eligible: bool
    blockers: list[str]


class Tested(Stored, kw_only=True):
    result: SmokeResult
    report: Report
    report_preview_eligibility: Eligibility
    issue_url: str | None = None


def tester(
    tester_id: str,
    workflows: list[str] | None,
    allow_synthetic_tester_id: bool,
    require_passed: bool,
    from_preview: bool,
    file_issue: bool,
) -> Page:
    if file_issue and tester_id.startswith(SYNTHETIC):
        message = f"{tester_id} is a synthetic tester, who cannot file a report."
        raise Refused("synthetic_tester", message, "Leave out --file-issue.")
    if from_preview and workflows:
        raise BadInput("usage", "The preview has its own workflows.", "Leave out one of the flags.")
    check_tester(tester_id, allow_synthetic_tester_id)
    prepared = need(PREPARED.with_suffix(".json"), Prepared, PREPARE)
    path = DOGFOOD / f"report-{tester_id}"
    if from_preview:
        report = need(path.with_suffix(".json"), Tested, "Leave out --from-preview.").report
    elif workflows or tester_id == prepared.tester_id:
        report = _test(prepared, tester_id, workflows or prepared.workflows, require_passed)
    else:
        message = f"The alpha was prepared for {prepared.tester_id}, not for {tester_id}."
        raise BadInput("no_assignment", message, f"{PREPARE} Or give --workflows.")
    blockers = list(flaws(report, prepared.manifest.alpha, prepared.gate))
    eligibility = Eligibility(not blockers, blockers)
    tested = Tested(result=report.result, report=report, report_preview_eligibility=eligibility)
    page = Page(path, render("report", report=report, blockers=blockers), tested)
    falls_short = require_passed and report.result != "passed"
    if file_issue and (blockers or falls_short):
        print("The report was not filed.", file=sys.stderr)
        return page._replace(exit_code=3)
    if file_issue:
        # So that the smokes need not run again if GitHub cannot be reached.
        page.save()
        tested.issue_url = _file(GitHub(prepared.repo, execute=True), report, page.text)
        print(f"The report is at {tested.issue_url}", file=sys.stderr)
    return page._replace(exit_code=int(falls_short or report.result == "failed"))


def _test(prepared: Prepared, tester_id: str, workflows: list[str], require_passed: bool) -> Report:
    alpha, names = prepared.manifest.alpha, smokes_for(workflows, prepared.gate)
    check_contents(prepared.manifest)
    if alpha.is_for_mac:
        check_installed_app()
    install, signed_as = identify(BUILD, alpha.is_for_mac)
    if install.commit != alpha.commit:
        message = f"The build is of commit {install.commit[:12]}, not that of {alpha.tag}."
        raise Refused("wrong_build", message, "Tell the maintainers.")
    folder = DOGFOOD / f"smokes-{tester_id}"
    folder.mkdir(exist_ok=True)
    smokes: list[BoundSmoke] = []
    for name in names:
        print(f"Running the smoke {name}", file=sys.stderr)
        smokes.append(smoke := _smoke(name, alpha.commit, folder))
        if require_passed and name == "desktop-session" and smoke.result != "passed":
            break
    return Report(
        tester_id=tester_id,
        alpha=alpha,
        signed_as=signed_as,
        finished_at=time.time(),
        workflows=workflows,
        smokes=smokes,
        scorecard=Scorecard.of(smokes),
    )


def _smoke(name: SmokeName, commit: str, folder: Path) -> BoundSmoke:
    """One that crashes or hangs has failed, whatever an earlier run left behind."""
    artifact = smoke_path(folder, name, commit)
    artifact.unlink(missing_ok=True)
    argv = (BUILD.absolute() / "skfiy", "smoke", name, "--json")
    try:
        done = run(*argv, fix="", seconds=SMOKE_SECONDS, cwd=folder, check=False)
        failure = f"It did not end in good order: {last_words(done)}"
        if artifact.exists():
            smoke = bind(folder, name, commit)
            if not done.returncode or smoke.result == "failed":
                return smoke
    except SkfiyError as error:
        failure = error.message
    return BoundSmoke(name=name, result="failed", commit=commit, failure=publishable(failure))


def _file(github: GitHub, report: Report, body: str) -> str | None:
    title = f"Dogfood report: {report.tester_id}, {report.alpha.tag}, {report.result}"
    create = ("issue", "create", "--title", title, "--body-file", "-")
    return filed_at(github, report) or github.change(*create, body=body)
