import pytest

from skfiy.companion.pet.moods import Mood, mood_after
from skfiy.core.activity import ActivityBoard
from skfiy.evidence.journal import read_journal
from skfiy.model.activity import Activity, AgentTask, LiveRun
from skfiy.policy.approvals import Approvals
from tests.evidence.runs import DEAD, ESCAPE, Run


@pytest.mark.parametrize(
    ("outcomes", "status"),
    [
        (["pass", "pass"], "done"),
        (["pass", None], "idle"),
        (["pass", "partial"], "idle"),
        ([], "idle"),
        (["pass", "blocked"], "blocked"),
        (["fail", "blocked"], "failed"),
    ],
)
def test_another_agents_run_is_done_only_if_every_goal_has_passed(outcomes, status):
    run = LiveRun(
        run_id="r",
        url="",
        front="cli",
        verdicts=dict(zip("ab", outcomes, strict=False)),
        report="r.html",
        has_input=True,
    )
    assert mood_after(Activity(), Activity(runs=[run])) == Mood(status)


@pytest.mark.parametrize(
    ("play", "status"),
    [
        (lambda run: run.step().judge(), "done"),
        (lambda run: run.step().judge().step("NO_EFFECT", act=ESCAPE), "done"),
        (lambda run: run.step("NO_EFFECT", findings=[DEAD]).step().judge(), "done"),
        (lambda run: run.check().judge(), "answered"),
        (lambda run: run.step().judge().step("UNPROVEN"), "idle"),
        (
            lambda run: run.step().judge().step("NO_EFFECT", "Sort", goal=None, findings=[DEAD]),
            "idle",
        ),
        (
            lambda run: run.step("UNEXPECTED", "Send", goal=None, failure="500").step().judge(),
            "idle",
        ),
    ],
)
def test_it_is_never_done_after_a_dead_or_failed_step_or_with_no_input(tmp_path, play, status):
    run, board = play(Run(tmp_path / "r1")).end(), ActivityBoard(Approvals())
    for entry in read_journal(run.folder).entries:
        board.on_entry(run.folder, entry)
    assert board.run("r1").status == status


def test_an_outcome_is_shown_only_once():
    done = Activity([AgentTask(id="t", request="", status="done")])
    assert mood_after(Activity([AgentTask(id="t", request="")]), done) == Mood(
        "done", is_lasting=False
    )
    assert mood_after(done, done) is None
