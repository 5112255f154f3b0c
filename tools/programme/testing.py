"""A tester's commands: `dogfood prepare-alpha` and `dogfood tester`."""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from skfiy.health.smoke_artifacts import SmokeName, SmokeResult
from skfiy.model.data import Data
from skfiy.model.errors import BadInput, Refused, SkfiyError
from tools.programme import identity
from tools.programme.archive import MAX_BYTES, contents_checksum, unpack
from tools.programme.github import GitHub
from tools.programme.identity import check_installed_app, identify
from tools.programme.model import (
    SYNTHETIC_PREFIXES,
    Gate,
    Manifest,
    Plan,
    PreparedAlpha,
    Report,
    Scorecard,
    SmokeSummary,
    Versioned,
)
from tools.programme.pages import Page, commands_after_prepare, read_embedded, render
from tools.programme.planning import open_tracking_issue
from tools.programme.programs import output_tail, run
from tools.programme.releasing import verified_checksums
from tools.programme.reviewing import find_issue_url
from tools.programme.rules import check_tester, report_problems, smokes_for
from tools.programme.smokes import publishable, smoke_path, summarize_smoke
from tools.programme.store import BUILD, CHECKSUMS, DOGFOOD, MANIFEST, load_required, read_manifest

PREPARED = DOGFOOD / "prepared"
RETRY_FIX = "Try once more, and then tell the maintainers."
SMOKE_SECONDS = 900
PREPARE_FIX = "Run `scripts/dogfood prepare-alpha`."


class Eligibility(Data):
    eligible: bool
    blockers: list[str]


class TesterResult(Versioned, kw_only=True):
    result: SmokeResult
    report: Report
    report_preview_eligibility: Eligibility
    issue_url: str | None = None


def prepare_alpha(
    github: GitHub,
    gate: Gate,
    tester_id: str,
    tag: str | None,
    workflows: list[str] | None,
    allow_synthetic_tester_id: bool,
) -> Page:
    """Download, verify and unpack a release, without running any of it."""
    check_tester(tester_id, allow_synthetic_tester_id)
    issue = open_tracking_issue(github)
    plan = read_embedded(issue.body, "plan", Plan) if issue else None
    if not (tag := tag or (plan.alpha.tag if plan else None)):
        raise BadInput("usage", f"{github.repo} has no tracking issue.", "Give --tag TAG.")
    plan = plan if plan and plan.alpha.tag == tag else None
    gate = plan.gate if plan else gate
    workflows = workflows or _assigned_workflows(tester_id, tag, plan, gate)
    smokes_for(workflows, gate)
    DOGFOOD.mkdir(exist_ok=True)
    with TemporaryDirectory(dir=DOGFOOD, prefix=".download-") as folder:
        manifest = _download(github, tag, Path(folder))
        if plan and plan.alpha != manifest.alpha:
            message = f"The release {tag} is not the build that the tracking issue names."
            raise Refused("checksum_mismatch", message, RETRY_FIX)
        unpack(Path(folder, manifest.archive), BUILD)
    check_contents(manifest)
    prepared = PreparedAlpha(
        repo=github.repo,
        manifest=manifest,
        gate=gate,
        tester_id=tester_id,
        workflows=workflows,
        next_commands=commands_after_prepare(manifest.alpha, tester_id, workflows),
    )
    return Page(PREPARED, render("prepared", prepared=prepared), prepared)


def check_contents(manifest: Manifest) -> None:
    if contents_checksum(BUILD) != manifest.contents_sha256:
        message = f"{BUILD} does not contain the files of {manifest.alpha.tag}."
        raise Refused("wrong_build", message, "Run `scripts/dogfood prepare-alpha` again.")


def _assigned_workflows(tester_id: str, tag: str, plan: Plan | None, gate: Gate) -> list[str]:
    if tester_id.startswith(SYNTHETIC_PREFIXES):
        return list(gate.workflows)
    if plan and plan.assignments.get(tester_id):
        return plan.assignments[tester_id]
    message = f"No tracking issue gives {tester_id} a workflow for {tag}."
    fix = f"Check the id and the tag, or give --workflows from {','.join(gate.workflows)}."
    raise BadInput("no_assignment", message, fix)


def _download(github: GitHub, tag: str, folder: Path) -> Manifest:
    if not (published := github.release(tag)):
        raise BadInput("no_release", f"{github.repo} has no release {tag}.", "Check the tag.")
    if any(each.size > MAX_BYTES for each in published.assets):
        raise Refused("unsafe_archive", f"{tag} has a file of over {MAX_BYTES:,} bytes.", RETRY_FIX)
    github.download(tag, folder, MANIFEST, CHECKSUMS)
    manifest = read_manifest(folder / MANIFEST)
    alpha = manifest.alpha
    if (alpha.tag, alpha.commit) != (tag, published.target_commitish):
        raise Refused("wrong_build", f"The manifest in {tag} is of another release.", RETRY_FIX)
    if alpha.platform != (here := identity.this_platform()):
        message = f"{tag} is for {alpha.platform}, and this machine is {here}."
        raise Refused("wrong_platform", message, "Test it on such a machine.")
    github.download(tag, folder, manifest.archive)
    verified_checksums(folder, manifest, RETRY_FIX)
    return manifest


def tester(
    tester_id: str,
    workflows: list[str] | None,
    allow_synthetic_tester_id: bool,
    require_passed: bool,
    from_preview: bool,
    file_issue: bool,
) -> Page:
    """Run the prepared alpha's smokes, write the report's preview, and file it if asked."""
    if file_issue and tester_id.startswith(SYNTHETIC_PREFIXES):
        message = f"{tester_id} is a synthetic tester, who cannot file a report."
        raise Refused("synthetic_tester", message, "Leave out --file-issue.")
    if from_preview and workflows:
        raise BadInput("usage", "The preview has its own workflows.", "Leave out one of the flags.")
    check_tester(tester_id, allow_synthetic_tester_id)
    prepared = load_required(PREPARED.with_suffix(".json"), PreparedAlpha, PREPARE_FIX)
    path = DOGFOOD / f"report-{tester_id}"
    if from_preview:
        report = load_required(
            path.with_suffix(".json"), TesterResult, "Leave out --from-preview."
        ).report
    elif workflows or tester_id == prepared.tester_id:
        report = _run_smokes(prepared, tester_id, workflows or prepared.workflows, require_passed)
    else:
        message = f"The alpha was prepared for {prepared.tester_id}, not for {tester_id}."
        raise BadInput("no_assignment", message, f"{PREPARE_FIX} Or give --workflows.")
    blockers = list(report_problems(report, prepared.manifest.alpha, prepared.gate))
    eligibility = Eligibility(not blockers, blockers)
    tested = TesterResult(
        result=report.result, report=report, report_preview_eligibility=eligibility
    )
    page = Page(path, render("report", report=report, blockers=blockers), tested)
    missed_required_pass = require_passed and report.result != "passed"
    if file_issue and (blockers or missed_required_pass):
        print("The report was not filed.", file=sys.stderr)
        return page._replace(exit_code=3)
    if file_issue:
        # Saved first, so that the smokes need not run again if GitHub cannot be reached.
        page.save()
        tested.issue_url = _file_report(GitHub(prepared.repo, execute=True), report, page.text)
        print(f"The report is at {tested.issue_url}", file=sys.stderr)
    return page._replace(exit_code=1 if missed_required_pass or report.result == "failed" else 0)


def _run_smokes(
    prepared: PreparedAlpha, tester_id: str, workflows: list[str], require_passed: bool
) -> Report:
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
    smokes: list[SmokeSummary] = []
    for name in names:
        print(f"Running the smoke {name}", file=sys.stderr)
        smokes.append(smoke := _run_smoke(name, alpha.commit, folder))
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


def _run_smoke(name: SmokeName, commit: str, folder: Path) -> SmokeSummary:
    """Run one smoke test. A crash or a hang is a failure, whatever an earlier run wrote."""
    artifact = smoke_path(folder, name, commit)
    artifact.unlink(missing_ok=True)
    argv = (BUILD.absolute() / "skfiy", "smoke", name, "--json")
    try:
        process = run(*argv, fix="", seconds=SMOKE_SECONDS, cwd=folder, check=False)
        failure = f"The smoke test ended abnormally: {output_tail(process)}"
        if artifact.exists():
            smoke = summarize_smoke(folder, name, commit)
            if not process.returncode or smoke.result == "failed":
                return smoke
    except SkfiyError as error:
        failure = error.message
    return SmokeSummary(name=name, result="failed", commit=commit, failure=publishable(failure))


def _file_report(github: GitHub, report: Report, body: str) -> str | None:
    title = f"Dogfood report: {report.tester_id}, {report.alpha.tag}, {report.result}"
    create = ("issue", "create", "--title", title, "--body-file", "-")
    return find_issue_url(github, report) or github.change(*create, body=body)
