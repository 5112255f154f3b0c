import pytest

from skfiy.health.smoke_artifacts import RELEASE_FILE
from skfiy.host.desktop.blockers import asleep
from skfiy.model.errors import BadInput
from tools.programme.store import GATE, read_gate

SECTIONS = ("App bundle", "Desktop session", "Permissions", "Evidence preview")


def codes(status):
    return [each["code"] for each in status["nextActions"]]


def test_each_page_has_its_marker_its_sections_and_portable_commands(published):
    published.ok("dogfood assignments")
    assert published.ok("dogfood handoff --tester-id tester-3")["workflows"] == ["finder-file"]
    pages = {"tracking-issue": "plan", "assignments": "packet", "handoff-tester-3": "handoff"}
    for name, kind in pages.items():
        page = published.page(name)
        assert f"\n<!-- skfiy-dogfood:{kind}:1 -->\n" in page
        assert all(f"\n## {each}\n" in page for each in SECTIONS)
        assert "\nscripts/dogfood tester --tester-id tester-3 --workflows finder-file " in page
        assert str(published.root) not in page
    assert published("dogfood handoff --tester-id tester-4").refusal == (2, "no_assignment")


def test_a_new_alpha_gets_unused_ids_and_leaves_all_else_stale(tested):
    tested.ok("dogfood assignments --execute")
    body = tested.page("report-tester-1", by="account-1")
    tested.open_issue(body.replace("tester-1", "tester-5"), "account-2")
    assert {*tested.ok("dogfood status")["freshness"].values()} == {"current"}
    tested.commit_file("new")
    assert codes(tested.ok("dogfood status"))[:2] == ["manifest-not-at-head", "review"]

    tested.build()
    tested.ok("alpha artifact")
    assert tested("dogfood assignments --execute").refusal == (3, "stale_tracking_issue")
    status = tested.ok("dogfood status")
    stale = ["release-missing", "release-evidence-stale", "tracking-issue-stale", "packet-stale"]
    assert codes(status) == [*stale, *["hand-off"] * 3]
    assert not status["readiness"]["canRunPassedCohort"]
    plan = [tested.ok(each["command"]) for each in status["nextActions"][1:4]][-1]
    assert list(plan["assignments"]) == ["tester-4", "tester-6", "tester-7"]
    assert codes(tested.ok("dogfood status")) == ["hand-off"] * 3
    assert tested.ok("dogfood assignments --execute")["github"]["commands"] == []


def test_a_workflow_that_a_tester_left_out_goes_to_a_new_one(tested):
    line = "dogfood tester --tester-id tester-1 --workflows coding-terminal --file-issue"
    tested.ok(line, by="account-1")
    tested.ok("dogfood review 2 --execute")
    assert tested.ok("dogfood tracking-issue")["assignments"]["tester-4"] == ["browser-fallback"]
    assert "tester-1 --workflows" not in tested.page("tracking-issue")


def test_only_the_labelled_issue_is_the_tracking_issue(published):
    forged = published.page("tracking-issue").replace("tester-1", "tester-9")
    published.open_issue(forged, "account-9")
    assert published.ok("dogfood tracking-issue")["github"]["commands"] == []
    published.open_issue(forged, "maintainer", labels=["dogfood:tracking"])
    assert published("dogfood status").refusal == (2, "several_tracking_issues")


def test_status_reads_the_desktop_session_and_survives_broken_evidence(published):
    def status(name="desktop-session", *result, **facts):
        path = published.smoke(name, *result, **facts)
        return published(f"dogfood status --desktop-session-artifact '{path}'")

    (published.checkout / RELEASE_FILE).write_text("{")
    fit = status()
    assert (fit["readiness"]["canTestHere"], fit["freshness"]["releaseEvidence"]) == (True, "stale")
    blocked = status("desktop-session", "blocked", blocker=asleep(), finished_at=0)
    assert codes(blocked)[:2] == ["desktop-session-stale", "desktop-session-blocked"]
    assert blocked["readiness"]["canTestHere"] is False
    assert asleep().fix in published.page("status")
    assert status("ui").refusal == (2, "bad_file")


def test_the_gate_is_a_setting(published):
    text = GATE.read_text().replace("testers = 3", "testers = 6").replace("\n", "\r\n")
    (published.checkout / "six.toml").write_text(text, encoding="utf-8-sig")
    assignments = published.ok("dogfood tracking-issue --gate six.toml")["assignments"]
    assert len(assignments) == 6
    assert all(assignments.values())


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("testers = 3", "testers = 0", "testers"),
        ("testers = 3", "testers = 3\ntester = 1", "unknown field `tester`"),
        ('"finder"', '"thunar"', "thunar"),
        ("[workflows]", "[workflows", "line"),
        ("schemaVersion = 1", "schemaVersion = 2", "newer"),
    ],
)
def test_a_bad_gate_is_reported_with_its_cause(tmp_path, old, new, cause):
    (path := tmp_path / "gate.toml").write_text(GATE.read_text().replace(old, new))
    with pytest.raises(BadInput) as caught:
        read_gate(path)
    assert cause in caught.value.message.removeprefix(str(path))
