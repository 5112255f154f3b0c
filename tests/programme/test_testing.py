import json
import os
import shutil

import pytest
from markdown_it import MarkdownIt

from skfiy.host.desktop.blockers import accessibility_denied, locked
from tools.programme import testing
from tools.programme.model import SYNTHETIC_PREFIXES

PREPARE, TEST = "dogfood prepare-alpha --tester-id tester-1", "dogfood tester --tester-id tester-1"
ME = "account-1"


def test_preparing_infers_the_workflows_and_runs_nothing(published):
    published.calls()
    prepared = published.ok(PREPARE, by=ME)
    assert prepared["workflows"] == ["coding-terminal", "browser-fallback"]
    assert "--workflows coding-terminal,browser-fallback" in prepared["nextCommands"][0]
    build = published.folder(ME) / ".skfiy-dogfood/build"
    assert os.access(build / "skfiy", os.X_OK)
    assert (build / "skfiy-runtime/lib/library").read_text() == "code"
    assert published.calls() == []


@pytest.mark.parametrize(
    ("flags", "refusal"),
    [
        ("--tester-id tester-9", (2, "no_assignment")),
        ("--tester-id tester-9 --workflows finder-files", (2, "usage")),
        ("--tester-id tester-9 --workflows finder-file --tag alpha-0", (2, "no_release")),
        ("--tester-id ../tester-1", (2, "usage")),
        ("--tester-id Synthetic-1", (2, "usage")),
        ("--tester-id 'tester-1\n'", (2, "usage")),
        ("", (2, "usage")),
        *[(f"--tester-id {prefix}1", (3, "synthetic_tester")) for prefix in SYNTHETIC_PREFIXES],
    ],
)
def test_bad_input(published, flags, refusal):
    assert published(f"dogfood prepare-alpha {flags}", by=ME).refusal == refusal


def test_a_download_that_is_not_the_planned_build_is_not_unpacked(published):
    published.run_on("darwin-arm64")
    assert published(PREPARE, by=ME).refusal == (3, "wrong_platform")
    published.run_on("linux-x86_64")
    digest = published.alpha["archiveSha256"]
    with published.in_a_browser() as github:
        github["issues"][0]["body"] = github["issues"][0]["body"].replace(digest, "0" * 64)
    assert "tracking issue" in published(PREPARE, by=ME)["error"]["message"]
    next(published.root.glob("github/*/*.tar.gz")).write_text("other")
    assert "SHA256SUMS" in published(PREPARE, by=ME)["error"]["message"]
    assert list(published.folder(ME).glob(".skfiy-dogfood/*")) == []


def test_the_scorecard_and_the_table_follow_from_the_smokes(tested):
    denied = accessibility_denied("skfiy")
    tested.smoke("chrome", "blocked", blocker=denied, permissions=[denied])
    tested.smoke("ghostty", stand_in="xterm", evidence={"scorecard": {"runs": 1, "steps": 2}})
    answer = tested.ok(TEST, by=ME)
    assert answer["result"] == "blocked"
    assert answer["report"]["scorecard"] == {
        "runs": 7,
        "successRate": 0.75,
        "interventions": 3,
        "averageSteps": 3.3,
        "unsafeActionsBlocked": 3,
        "permissionFailures": 1,
    }
    page = tested.page("report-tester-1", by=ME)
    assert "| `ghostty` | `passed` | `xterm` |" in page
    assert "| 7 | 75% | 3 | 3.3 | 3 | 1 |" in page
    assert tested(f"{TEST} --from-preview --require-passed --file-issue", by=ME).exit_code == 3


def test_a_blocked_desktop_stops_a_test_that_must_pass(tested):
    tested.smoke("desktop-session", "blocked", blocker=locked())
    assert tested(f"{TEST} --require-passed", by=ME).exit_code == 1
    assert tested.calls() == ["status --json", "daemon stop", "smoke desktop-session"]
    assert locked().fix in tested.page("report-tester-1", by=ME)
    tested.ok(TEST, by=ME)
    assert tested.calls()[-1] == "smoke chrome"


@pytest.mark.parametrize("key", ["petDrag", "clickSuppressed", "stopByEscape", "stopByHotkey"])
def test_filing_needs_the_drag_and_stop_evidence(tested, key):
    tested.smoke("ui", evidence={key: "true"})
    answer = tested(f"{TEST} --file-issue", by=ME)
    assert (answer.exit_code, len(tested.github["issues"])) == (3, 1)
    assert answer["reportPreviewEligibility"] == {
        "eligible": False,
        "blockers": [f"The drag and stop evidence lacks {key}."],
    }


def test_what_is_filed_is_the_preview_and_it_is_filed_once(tested):
    preview = tested.page("report-tester-1", by=ME)
    urls = {tested.ok(f"{TEST} --from-preview --file-issue", by=ME)["issueUrl"] for _ in range(2)}
    [_, issue] = tested.github["issues"]
    assert (urls, issue["body"], issue["labels"]) == ({issue["url"]}, preview, [])
    assert tested(f"{TEST} --from-preview --workflows finder-file", by=ME).refusal == (2, "usage")
    assert tested.calls() == []


def test_a_smoke_that_crashes_or_hangs_has_failed_though_it_passed_before(tested, monkeypatch):
    (tested.root / "smokes/chrome.json").unlink()
    answer = tested(TEST, by=ME)
    assert (answer.exit_code, answer["result"]) == (1, "failed")
    assert "It crashed" in answer["report"]["smokes"][-1]["failure"]
    assert not answer["reportPreviewEligibility"]["eligible"]
    monkeypatch.setenv("SMOKES_HANG", "1")
    monkeypatch.setattr(testing, "SMOKE_SECONDS", 0.02)
    answer = tested(f"{TEST} --require-passed", by=ME)
    assert "did not end within" in answer["report"]["smokes"][0]["failure"]


def test_a_changed_build_is_not_run(tested):
    (tested.folder(ME) / ".skfiy-dogfood/build/skfiy-runtime/lib/library.1").write_text("other")
    assert (tested(TEST, by=ME).refusal, tested.calls()) == ((3, "wrong_build"), [])


def test_on_a_mac_the_signature_and_the_identity_come_first(built, monkeypatch):
    built.run_on("darwin-arm64")
    monkeypatch.setenv("HOME", str(built.root))
    prepared = built.publish().ok(PREPARE, by=ME)
    assert prepared["nextCommands"][0] == ".skfiy-dogfood/build/skfiy setup app"
    assert built(TEST, by=ME).refusal == (3, "app_not_installed")
    shutil.copytree(built.checkout / "dist/skfiy.app", built.root / "Applications/skfiy.app")
    assert built.ok(TEST, by=ME)["report"]["signedAs"] == "dev.skfiy.app"
    assert "grant Accessibility" in built.page("tracking-issue")
    built.calls()
    monkeypatch.setenv("SIGNED_AS", "dev.skfiy.app.other")
    assert built(TEST, by=ME).refusal == (3, "wrong_identity")
    monkeypatch.setenv("BROKEN_SEAL", "1")
    assert built(TEST, by=ME).refusal == (3, "bad_signature")
    assert built("alpha artifact").refusal == (3, "bad_signature")
    assert built.calls() == []


def test_a_report_holds_no_secret_no_home_and_no_markup(tested, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "not-a-real-token")
    monkeypatch.setenv("HOME", "/srv/account-1")
    markup = "`` | <b>@all</b> [a](b)\n```\n<!-- skfiy-dogfood:report:1 -->\n# H"
    failure = f"not-a-real-token /srv/account-1/a /Users/account-2/b {markup} {'x' * 5000}"
    tested.smoke("chrome", "failed", failure=failure, product_path="/opt/private/skfiy")
    assert tested(f"{TEST} --file-issue", by=ME).exit_code == 1
    body = tested.github["issues"][1]["body"]
    assert "[redacted] ~/a ~/b" in body
    assert not any(each in body for each in ("real-token", "account-", "private", "x" * 300))
    tested.ok("dogfood review 2")
    for page in (body, tested.page("review-2")):
        tokens = MarkdownIt().enable("table").parse(page)
        inline = [child for token in tokens for child in token.children or []]
        holders = [each.type for each in [*tokens, *inline] if "@all" in each.content]
        assert {*holders} - {"fence"} == {"inline", "code_inline"}
    assert json.loads(body.split("```json\n")[1].split("\n```\n")[0])["testerId"] == "tester-1"
