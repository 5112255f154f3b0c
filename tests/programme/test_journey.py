import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from skfiy.model.desktop import Blocker
from tests.docs.manual import examples
from tools.programme import cli
from tools.programme.model import SYNTHETIC_PREFIXES

ROOT = Path(__file__).parents[2]


@pytest.mark.long
def test_from_artifact_to_cohort_by_the_manual_and_the_commands_that_testers_are_given(built):
    world = built
    maintainers, first_testers = (
        [line.partition("#")[0] for line in each.splitlines()]
        for each in examples("development/alpha", "sh")
    )
    *planning, first_review, collect, close = maintainers
    for line in planning:
        world.ok(line)
    packet = world.github["issues"][0]["comments"][0]["body"]
    blocks = re.findall(r"```sh\n(.*?)\n```", packet, re.DOTALL)
    assert len(blocks) == 6
    for line in first_testers:
        world.ok(line, by="account-1")
    assert not world.ok(first_review)["accepted"]
    assert world.ok(f"{first_review} --execute")["accepted"]
    for number, block, filing in zip((2, 3), blocks[2::2], blocks[3::2], strict=True):
        clone, _, *commands = *block.splitlines(), filing
        assert clone.endswith(f"-- --branch {world.alpha['tag']}")
        filed = [world.ok(each, by=f"account-{number}") for each in commands][-1]
        if number == 3:
            world.ok(collect)
            unreviewed = world(close)
            assert (unreviewed.exit_code, unreviewed["result"]) == (1, "incomplete")
        assert world.ok(f"dogfood review {filed['issueUrl']} --execute")["accepted"]

    status = world.ok("dogfood status")
    assert status["readiness"]["canRunPassedCohort"]
    cohort = [world.ok(each) for each in status["nextActions"][-1]["command"].split(" && ")][-1]
    assert cohort["result"] == "passed"
    assert cohort["passedTesters"] == ["tester-1", "tester-2", "tester-3"]
    assert {name: each["passedBy"] for name, each in cohort["coverage"].items()} == {
        "coding-terminal": ["tester-1"],
        "screenshot-inspection": ["tester-2"],
        "finder-file": ["tester-3"],
        "browser-fallback": ["tester-1"],
    }
    assert "# Cohort: `passed`" in world.page("cohort")
    assert world.ok("dogfood tracking-issue").get("passedWorkflows") == [*cohort["coverage"]]
    assert world.page("tracking-issue").count("- [x]") == 4
    assert str(world.root) not in json.dumps(world.github)


def test_a_synthetic_tester_cannot_close_the_gate(published):
    world, rehearsal = published, "--tester-id synthetic-1 --allow-synthetic-tester-id"
    (world.root / "one.toml").write_text('testers = 1\n[workflows]\nfinder-file = "finder"')
    gate = "--gate ../one.toml"
    prepared = world.ok(f"dogfood prepare-alpha {rehearsal}", by="account-1")
    [command] = prepared["nextCommands"]
    tested = world.ok(command, by="account-1")
    assert tested["result"] == "passed"
    assert tested["reportPreviewEligibility"] == {
        "eligible": False,
        "blockers": ["synthetic-1 is a synthetic tester."],
    }
    filing = world(f"dogfood tester {rehearsal} --file-issue", by="account-1")
    assert (filing.refusal, len(world.github["issues"])) == ((3, "synthetic_tester"), 1)

    # Pasted into an issue and labelled by hand, it still does not count.
    body = world.page("report-synthetic-1", by="account-1")
    number = world.open_issue(body, "account-1", labels=["dogfood:accepted"])
    review = world(f"dogfood review {number} --execute {gate}")
    assert (review.exit_code, review["github"]["commands"]) == (1, [])
    assert world.ok(f"dogfood collect {gate}")["testers"] == []
    assert world(f"dogfood cohort {gate}").exit_code == 1

    # Nor is a conclusion taken from the collected file.
    path = world.checkout / ".skfiy-dogfood/collected.json"
    path.write_text(path.read_text().replace('"incomplete"', '"passed"'))
    assert world(f"dogfood cohort {gate}")["result"] == "incomplete"

    # The same report from a real tester closes that gate.
    number = world.open_issue(body.replace("synthetic-1", "tester-1"), "account-2")
    world.ok(f"dogfood review {number} --execute {gate}")
    world.ok(f"dogfood collect {gate}")
    assert world.ok(f"dogfood cohort --require-passed {gate}")["testers"] == ["tester-1"]


def test_a_blocked_report_covers_its_workflow_but_does_not_pass(tested):
    world, gate = tested, "--gate ../one.toml"
    (world.root / "one.toml").write_text('testers = 1\n[workflows]\ncoding-terminal = "ghostty"')
    world.smoke("ghostty", "blocked", blocker=Blocker("no_ghostty", "It is missing.", "Get it."))
    world.ok("dogfood tester --tester-id tester-1 --file-issue", by="account-1")
    world.ok("dogfood review 2 --execute")
    world.ok("dogfood collect")
    assert world.ok(f"dogfood cohort {gate}")["result"] == "blocked"
    assert world(f"dogfood cohort --require-passed {gate}").exit_code == 1


def test_nothing_changes_on_github_unasked(tested):
    tested.open_issue(tested.page("report-tester-1", by="account-1"), "account-1")
    with tested.in_a_browser() as github:
        github["releases"].clear()
        github["issues"][0]["body"] = "Emptied by mistake"
    before = tested.github
    for line in (
        "alpha github-release",
        "dogfood tracking-issue",
        "dogfood assignments",
        "dogfood review 2",
    ):
        changes = tested.ok(line)["github"]
        assert changes["commands"]
        assert not changes["executed"]
    assert tested("dogfood review 2 --exec").refusal == (2, "usage")
    for name in ("handoff", "collect", "status"):
        tested.ok(f"dogfood {name}")
    assert tested.github == before
    written = {path.name for path in tested.checkout.glob(".skfiy-*/*.md")}
    assert len(written) == 8
    assert all(path.with_suffix(".json").exists() for path in tested.checkout.glob(".sk*/*.md"))


def test_an_error_is_plain_text_with_its_fix(tmp_path):
    argv = [sys.executable, "-m", "tools.programme", "dogfood", "cohort"]
    env = {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("error: There is no .skfiy-alpha/manifest.json. Run `scripts/")


def test_the_manual_has_every_command_and_flag_and_no_other():
    manual = (ROOT / "docs/development/alpha.md").read_text()
    for script, commands in cli.COMMANDS.items():
        assert all(f"`{script} {name}" in manual for name in commands)
    assert {*re.findall(r"--[a-z-]{3,}(?<!-)", manual)} - {"--help"} == {*cli.FLAGS} - {"issue"}
    assert all(f"`{prefix}`" in manual for prefix in SYNTHETIC_PREFIXES)
