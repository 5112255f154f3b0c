import os
import time

import pytest

from skfiy.evidence.commands import PruneRuns
from skfiy.evidence.store import list_runs, prune_runs, show_run
from skfiy.model.entries import EndEntry
from skfiy.model.errors import BadInput, Refused
from tests.evidence.runs import Run

ALL = ["new", "middle", "old", "open", "unclean", "damaged"]


@pytest.fixture
def shelf(tmp_path):
    """Each run is ten days older than the one before."""
    for index, name in enumerate(ALL):
        run = Run(tmp_path / "runs" / name).step().judge(summary="Fine\n\x1b[2J")
        if name != "open":
            run.add(EndEntry(reason="asked", left=["a server"] if name == "unclean" else []))
        if name == "damaged":
            run.path.write_text(run.path.read_text().replace("asked", "idle"))
        os.utime(run.path, (0, time.time() - index * 10 * 86400))
    return tmp_path / "runs"


def test_a_damaged_run_does_not_break_the_listing(shelf):
    (shelf / "empty").mkdir()
    (shelf / ".DS_Store").touch()
    runs = list_runs(shelf).runs
    assert [run.run_id for run in runs] == [*ALL, "empty"]
    assert [(run.state, run.passed) for run in runs[2:]] == [
        ("ended", 1),
        ("interrupted", 1),
        ("unclean", 1),
        ("damaged", 0),
        ("damaged", 0),
    ]
    assert list_runs(shelf, open_ids={"open"}).runs[3].state == "open"
    assert "5 older runs not listed" in str(list_runs(shelf, 2))
    assert list_runs(shelf / "missing").runs == []


def test_a_run_is_shown_as_plain_text(shelf):
    shown = str(show_run(shelf, "old"))
    assert "pass: Fine\\n\\u001b[2J" in shown
    assert 'OBSERVED click button "Save"' in shown
    with pytest.raises(BadInput, match="Did you mean middle"):
        show_run(shelf, "midle")


@pytest.mark.parametrize(
    ("rules", "removed"),
    [
        ({"keep": 1}, ["middle", "old"]),
        ({"keep": 0}, ["new", "middle", "old"]),
        ({"older_than": "15d"}, ["old"]),
        ({"older_than": "1h", "keep": 2}, ["old"]),
        ({"ids": ("old", "damaged", "old")}, ["old", "damaged"]),
    ],
)
def test_prune(shelf, rules, removed):
    assert prune_runs(shelf, PruneRuns(**rules, dry_run=True)).removed == removed
    assert set(os.listdir(shelf)) == set(ALL)
    assert prune_runs(shelf, PruneRuns(**rules)).removed == removed
    assert set(os.listdir(shelf)) == set(ALL) - set(removed)


@pytest.mark.parametrize("id", ["open", "unclean", "damaged"])
def test_an_open_run_is_never_pruned(shelf, id):
    with pytest.raises(Refused):
        prune_runs(shelf, PruneRuns(ids=("old", id)), open_ids={"damaged"})
    assert set(os.listdir(shelf)) == set(ALL)


@pytest.mark.parametrize("rules", [{}, {"ids": ("old",), "keep": 1}, {"older_than": "30"}])
def test_unclear_rules_remove_nothing(shelf, rules):
    with pytest.raises(BadInput):
        prune_runs(shelf, PruneRuns(**rules))
    assert set(os.listdir(shelf)) == set(ALL)


def test_prune_stays_inside_its_folder(shelf, tmp_path):
    outside = Run(tmp_path / "outside").add(EndEntry(reason="asked"))
    (shelf / "link").symlink_to(outside.folder)
    (shelf / "old" / "link").symlink_to(outside.folder)
    for id in ("link", "../outside", str(outside.folder), ".", ".."):
        with pytest.raises(BadInput):
            prune_runs(shelf, PruneRuns(ids=(id,)))
    assert "old" in prune_runs(shelf, PruneRuns(keep=0)).removed
    assert outside.path.exists()
