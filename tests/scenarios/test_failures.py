"""Each front handles a write with no visible result, and a "Saved" shown after a 500."""

import pytest

from tests.agent.mock_model import MockModel, act, finish, plan
from tests.support.projects import run_pytest
from tests.support.site import Reply

PAGE = """<h1>Notes</h1><button onclick="fetch('/hit', {method: 'POST'})">Keep</button>
<button onclick="fetch('/fail', {method: 'POST'}).then(() => o.textContent = 'Saved')">Save</button>
<button onclick="h.textContent = 'Some help'">Help</button><p id=o><p id=h></p>"""
QUICK = "--timeout 1"


@pytest.fixture(autouse=True)
def notes(site):
    """Serves a page that shows how often Keep has worked, but only after a reload."""
    site.routes["/notes"] = lambda _: Reply(f"<!doctype html>{PAGE}<p>Kept {site.hits}")
    return f"{site.url}/notes"


def test_only_a_condition_that_was_false_proves_a_silent_write(skfiy, notes, site):
    with skfiy.begin(notes, "--goal", "g1=Keep") as run:
        printed = run.text(f"act click --name Keep --goal g1 {QUICK}")
        assert (printed.split()[0], printed.exit_code) == ("UNPROVEN", 1)
        for step in (
            "check --expect text=Notes",
            "act click --name Help --expect 'text=Some help'",
            "check --expect 'text=Some help'",
            "act reload",
            "check --expect text=Notes --expect request=/notes",
        ):
            assert run(f"{step} --goal g1").status == "OBSERVED"
            assert "no condition has proved it" in run("verdict g1 pass")
        assert run("verdict g1 pass --set-aside 1").status == "pass_without_effect"
        run("check --expect 'text=Kept 1' --goal g1")
        assert run("verdict g1 pass")["verdict"] == "pass"
    assert "Proved later, by step 7" in (run.directory / "report.md").read_text()
    assert (skfiy("audit", run.id).exit_code, site.hits) == (0, 1)


@pytest.mark.parametrize("goal", ["--goal g1", "--goal g2", ""])
def test_saved_over_a_500_passes_no_goal(skfiy, notes, goal):
    with skfiy.begin(f"{notes} --goal g1=Save --done-when g1:text=Saved --goal g2=Other") as run:
        run("act click --name Help --goal g1")
        saved = run(f"act click --name Save {goal}")
        assert (saved.status, "500" in saved["failure"]) == ("UNEXPECTED", True)
        assert run("check --expect text=Saved --goal g1").status == "OBSERVED"
        for claim in ("", "--set-aside 2"):
            assert run(f"verdict g1 pass {claim}").status == "pass_without_effect"


@pytest.mark.long
def test_a_wanted_failure_and_a_proved_write_are_played_exported_and_replayed(
    skfiy, notes, site, tmp_path
):
    (tmp_path / "s.yaml").write_text(f"""
target: {notes}
goals:
  - title: Save fails
    steps:
      - click: Save
        expect: failure=500
  - title: Keep
    steps:
      - click: Keep
        status: UNPROVEN
        timeout: 1
      - check: request=/hit
""")
    played = skfiy("run s.yaml")
    assert played.exit_code == 0, played
    id = played["scenarios"][0]["runId"]
    for name in ("again.yaml", "test_again.py"):
        skfiy("export", id, "--output", name)
    assert skfiy("run again.yaml").exit_code == 0
    assert run_pytest(skfiy).exit_code == 0
    assert (skfiy("replay", id)["same"], site.hits) == (True, 4)
    site.route("/fail", "Mended")
    assert skfiy("replay", id)["difference"]["step"] == 1


def test_pytest_names_the_failure(skfiy, notes, tmp_path):
    test = f"def test_save(skfiy):\n    skfiy.begin({notes!r}).click('Save')\n"
    (tmp_path / "test_save.py").write_text(test)
    printed = run_pytest(skfiy)
    assert (printed.exit_code, "StepFailed: UNEXPECTED" in printed) == (1, True)
    assert "/fail" in printed


def test_a_sweep_presses_a_silent_write_once_and_finds_the_failure(skfiy, notes, site):
    swept = skfiy("sweep", notes, "--pages", "1", "--writes")
    assert [(each["kind"], "500" in each["summary"]) for each in swept["findings"]] == [
        ("network", True)
    ]
    [skip] = swept["skipped"]
    assert ("Keep" in skip["control"], "may have worked" in skip["reason"]) == (True, True)
    assert site.hits == 1


@pytest.mark.parametrize(
    ("moves", "status"),
    [
        ([act("click", name="Keep"), act("reload"), finish(expect=["text=Kept 1"])], "done"),
        ([act("click", name="Keep"), finish(expect=["text=Notes"])], "failed"),
        ([act("click", name="Save"), finish(expect=["text=Saved"])], "failed"),
        ([act("click", name="Save", expect=["failure", "text=Saved"]), finish()], "failed"),
    ],
)
def test_the_agent_is_done_only_with_proof(skfiy, notes, site, moves, status):
    model = MockModel(site, plan("web", notes), *moves)
    assert skfiy("ask", "Keep my note", "--new", env=model.env).status == status
