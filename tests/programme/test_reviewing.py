import json

import msgspec
import pytest
from msgspec.structs import replace

from tools.programme import github, rules
from tools.programme.model import FiledReport, Report, Scorecard
from tools.programme.store import GATE, read_gate

ACCEPTED = "dogfood:accepted"


@pytest.fixture
def body(tested):
    return tested.page("report-tester-1", by="account-1")


@pytest.fixture
def report(stages):
    path = stages / "tested/account-1/.skfiy-dogfood/report-tester-1.json"
    return msgspec.convert(json.loads(path.read_text())["report"], Report)


def problems(world):
    return [" ".join(each["problems"]) for each in world.ok("dogfood collect")["filings"]]


def evaluate(*reports, authors="abcd"):
    filings = [
        FiledReport(issue=n, author=by, is_open=True, report=r, labelled=True, reviewed=[r.digest])
        for n, (by, r) in enumerate(zip(authors, reports, strict=False), 1)
    ]
    return rules.evaluate_cohort(filings, reports[0].alpha, read_gate(GATE))


def full(report, tester_id, **finder):
    """A report of every workflow."""
    smokes = [*report.smokes, replace(report.smokes[-1], name="finder", **finder)]
    everything = {"workflows": list(read_gate(GATE).workflows), "scorecard": Scorecard.of(smokes)}
    return replace(report, tester_id=tester_id, smokes=smokes, **everything)


def test_an_edit_to_the_data_voids_the_acceptance_and_one_around_it_does_not(tested, body):
    tested.open_issue(body, "account-1")
    tested.ok("dogfood review 2 --execute")
    with tested.in_a_browser() as state:
        edited = f"\ufeffA note.\n\n{body}".replace("-->\n", "--> \n\n").replace("\n", "\r\n")
        state["issues"][1]["body"] = edited
    assert problems(tested) == [""]
    with tested.in_a_browser() as state:
        state["issues"][1]["body"] = body.replace('"coding-terminal"', '"screenshot-inspection"')
    assert "as it now stands" in problems(tested)[0]
    tested.ok("dogfood review 2 --execute")
    assert problems(tested) == [""]
    with tested.in_a_browser() as state:
        state["issues"][1]["labels"].clear()
    assert problems(tested) == [f"It lacks the label {ACCEPTED}."]


def test_only_a_maintainer_accepts(tested, body, report):
    marker = f"<!-- skfiy-dogfood:accepted:1 {report.digest} -->"
    for standing, text in (("NONE", marker), ("OWNER", f"> {marker}"), ("MEMBER", marker)):
        comment = {"authorAssociation": standing, "body": text}
        tested.open_issue(body, "account-1", [ACCEPTED], [comment])
    assert ["no maintainer" in each for each in problems(tested)] == [True, True, False]


def test_another_account_cannot_take_a_testers_id(tested, body):
    for account in ("account-1", "account-2"):
        tested.open_issue(body, account)
    tested.ok("dogfood review '#2' --execute")
    answer = tested("dogfood review 3 --execute")
    assert (answer.exit_code, answer["github"]["commands"]) == (1, [])
    assert "Another account" in tested.page("review-3")
    assert tested("dogfood review 1").refusal == (2, "no_report")


def test_a_bad_report_is_named_and_stops_nothing(tested, body):
    cases = {
        body + body: "2 markers",
        body.replace("```json", ""): "no JSON block",
        body.replace("report:1", "report:2"): "newer skfiy",
        body.replace('"schemaVersion": 1', '"schemaVersion": 2'): "newer skfiy",
        body.replace('"tester-1"', '"$(id)"'): "testerId",
        body.replace('"runs": 2', '"runs": -2'): "runs",
        body.replace('"runs": 8', '"runs": 80'): "scorecard does not follow",
        body.replace('"alpha": {', f'"deep": {"[" * 20000}'): "cannot be read",
        body.replace(tested.alpha["commit"], "0" * 40): "of commit 000000000000",
        body.replace(tested.alpha["archiveSha256"], "0" * 64): "another archive",
        body.replace('"coding-terminal"', '"finder-file"'): "no artifact of the smoke finder",
        body.replace('"name": "chrome"', '"name": "ui"'): "a smoke twice",
        body.replace('"petDrag",', ""): "lacks petDrag",
    }
    for each in cases:
        tested.open_issue(each, "account-1")
    tested.open_issue(body, "app/helper")
    tested.open_issue("An ordinary issue", "account-1")
    for found, wanted in zip(problems(tested), [*cases.values(), "A bot"], strict=True):
        assert wanted in found


def test_too_many_issues_are_an_error_and_not_a_short_list(tested, body, monkeypatch):
    tested.open_issue(body, "account-1")
    monkeypatch.setattr(github, "MAX_ISSUES", 1)
    assert tested("dogfood collect").refusal == (4, "too_many_issues")


@pytest.mark.parametrize(
    ("third", "result"),
    [
        ("tester-3", "passed"),
        ("tester-2", "incomplete"),
        *[(f"{each}-3", "incomplete") for each in ("local", "prepare", "preflight", "synthetic")],
    ],
)
def test_the_gate_needs_three_real_testers(report, third, result):
    assert evaluate(*(full(report, id) for id in ("tester-1", "tester-2", third))).result == result


def test_one_account_is_one_tester_and_three_testers_must_cover_every_workflow(report):
    ids = ("tester-1", "tester-2", "tester-3")
    cohort = evaluate(*(full(report, id) for id in ids), authors="abA")
    assert (cohort.result, cohort.testers) == ("incomplete", ["tester-2", "tester-3"])
    cohort = evaluate(*(replace(report, tester_id=id) for id in ids))
    assert (cohort.result, len(cohort.passed_testers)) == ("incomplete", 3)


@pytest.mark.parametrize("result", ["blocked", "failed"])
def test_a_testers_newest_report_is_the_one_that_counts(report, result):
    others = full(report, "tester-1"), full(report, "tester-2")
    good, bad = full(report, "tester-3"), full(report, "tester-3", result=result)
    assert evaluate(*others, good, bad, authors="abcc").result == result
    assert evaluate(*others, bad, good, authors="abcc").result == "passed"


def test_on_a_mac_neither_a_stand_in_nor_an_unsigned_app_passes(report):
    on_thunar = full(report, "tester-1", stand_in="Thunar")
    assert evaluate(on_thunar).coverage["finder-file"].passed_by == ["tester-1"]
    on_a_mac = replace(on_thunar, alpha=replace(report.alpha, platform="darwin-arm64"))
    assert evaluate(on_a_mac).testers == []
    cohort = evaluate(replace(on_a_mac, signed_as="dev.skfiy.app"))
    assert (cohort.testers, cohort.coverage["finder-file"].passed_by) == (["tester-1"], [])
