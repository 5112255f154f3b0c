import json

from tests.support.person import as_a_person
from tests.support.waiting import eventually

PAGE = """<button onclick="fetch('/hit'); this.remove()">Delete draft</button>"""
CLICK = "act click --name 'Delete draft'"


def at_a_terminal(run, approval_id, reply, typed_ahead=b""):
    return as_a_person(run, f"approve {approval_id}", reply, typed_ahead)


def test_a_person_opens_a_strict_gate_once(page):
    run = page(PAGE, "--strict")
    approval_id = run(CLICK)["approvalId"]
    piped = run("approve", approval_id, stdin="y\n")
    assert (piped.status, piped.exit_code) == ("needs_terminal", 3)
    code, seen = at_a_terminal(run, approval_id, b"y\n")
    assert code == 0
    assert "Delete draft" in seen
    assert run.site.hits == 0
    assert run(f"{CLICK} --approval {approval_id}").status == "OBSERVED"
    assert run.site.hits == 1
    assert at_a_terminal(run, approval_id, b"y\n")[0] == 3
    assert at_a_terminal(run, "a404", b"y\n")[0] == 2


def test_a_step_waits_for_the_person_and_no_claim_opens_the_gate(page):
    run = page(PAGE, "--strict")
    claimed = run(f"{CLICK} --gate approved")
    assert claimed.status == "GATE_REQUIRED"
    assert run(f"{CLICK} --wait-approval 0.1").status == "GATE_REQUIRED"
    waiting = run.start(f"{CLICK} --wait-approval 100 --json")
    [asked] = eventually(lambda: run("approvals")["approvals"], 100)
    assert run.site.hits == 0
    assert at_a_terminal(run, asked["approvalId"], b"yes\n")[0] == 0
    assert json.loads(waiting.communicate()[0])["status"] == "OBSERVED"
    assert run.site.hits == 1
    run("end")
    assert "A person approved it" in (run.directory / "report.html").read_text()


def test_only_a_yes_to_the_question_approves(page):
    run = page(PAGE, "--strict")
    approval_id = run(CLICK)["approvalId"]
    assert at_a_terminal(run, approval_id, b"\n", typed_ahead=b"y\n")[0] == 1
    assert run(f"{CLICK} --approval {approval_id}").exit_code == 3
    assert run.site.hits == 0


def test_no_claim_overrules_a_persons_refusal(page):
    run = page(PAGE)
    assert at_a_terminal(run, run(CLICK)["approvalId"], b"n\n")[0] == 1
    claimed = run(f"{CLICK} --gate approved")
    assert (claimed.status, run.site.hits) == ("GATE_REQUIRED", 0)
    assert "a person has just declined it" in claimed["reason"]
    assert at_a_terminal(run, claimed["approvalId"], b"y\n")[0] == 0
    assert run(f"{CLICK} --approval {claimed['approvalId']}").status == "OBSERVED"
    assert run.site.hits == 1


def test_a_refusal_carries_over_to_the_next_one_command_run(lone_skfiy):
    (file := lone_skfiy.directory / "keep.txt").touch()
    rename = "files rename keep.txt --to other.txt --root ."
    held = lone_skfiy(rename)
    assert "--gate created" not in held["fix"]
    assert at_a_terminal(lone_skfiy, held["approvalId"], b"n\n")[0] == 1
    assert (lone_skfiy(f"{rename} --gate requested").status, file.exists()) == (
        "GATE_REQUIRED",
        True,
    )
    assert "GATE_REQUIRED rename" in lone_skfiy.text("runs")


def test_a_refusal_carries_over_from_a_command_that_waited_for_it(lone_skfiy):
    (file := lone_skfiy.directory / "keep.txt").touch()
    rename = "files rename keep.txt --to other.txt --root ."
    with lone_skfiy.start(f"{rename} --wait-approval 100 --json") as waiting:
        [asked] = eventually(lambda: lone_skfiy("approvals")["approvals"], 100)
        assert at_a_terminal(lone_skfiy, asked["approvalId"], b"n\n")[0] == 1
        assert json.loads(waiting.communicate()[0])["status"] == "DENIED"
    assert lone_skfiy(f"{rename} --gate requested").status == "GATE_REQUIRED"
    assert file.exists()
