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
def runs_dir(tmp_path):
    """Each run is ten days older than the one before."""
    for index, name in enumerate(ALL):
        run = Run(tmp_path / "runs" / name).step().judge(summary="Fine\n\x1b[2J")
        if name != "open":
            run.add(EndEntry(reason="asked", left=["a server"] if name == "unclean" else []))
        if name == "damaged":
            run.path.write_text(run.path.read_text().replace("asked", "idle"))
        os.utime(run.path, (0, time.time() - index * 10 * 86400))
    return tmp_path / "runs"


def test_a_damaged_run_does_not_break_the_listing(runs_dir):
    (runs_dir / "empty").mkdir()
    (runs_dir / ".DS_Store").touch()
    runs = list_runs(runs_dir).runs
    assert [run.run_id for run in runs] == [*ALL, "empty"]
    assert [(run.state, run.passed) for run in runs[2:]] == [
        ("ended", 1),
        ("interrupted", 1),
        ("unclean", 1),
        ("damaged", 0),
        ("damaged", 0),
    ]
    assert list_runs(runs_dir, open_ids={"open"}).runs[3].state == "open"
    assert "5 older runs not listed" in str(list_runs(runs_dir, 2))
    assert list_runs(runs_dir / "missing").runs == []


def test_a_run_is_shown_as_plain_text(runs_dir):
    shown = str(show_run(runs_dir, "old"))
    assert "pass: Fine\\n\\u001b[2J" in shown
    assert 'OBSERVED click button "Save"' in shown
    with pytest.raises(BadInput, match="Did you mean middle"):
        show_run(runs_dir, "midle")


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
def test_prune(runs_dir, rules, removed):
    assert prune_runs(runs_dir, PruneRuns(**rules, dry_run=True)).removed == removed
    assert set(os.listdir(runs_dir)) == set(ALL)
    assert prune_runs(runs_dir, PruneRuns(**rules)).removed == removed
    assert set(os.listdir(runs_dir)) == set(ALL) - set(removed)


@pytest.mark.parametrize("id", ["open", "unclean", "damaged"])
def test_an_open_run_is_never_pruned(runs_dir, id):
    with pytest.raises(Refused):
        prune_runs(runs_dir, PruneRuns(ids=("old", id)), open_ids={"damaged"})
    assert set(os.listdir(runs_dir)) == set(ALL)


@pytest.mark.parametrize("rules", [{}, {"ids": ("old",), "keep": 1}, {"older_than": "30"}])
def test_unclear_rules_remove_nothing(runs_dir, rules):
    with pytest.raises(BadInput):
        prune_runs(runs_dir, PruneRuns(**rules))
    assert set(os.listdir(runs_dir)) == set(ALL)


def test_prune_stays_inside_its_folder(runs_dir, tmp_path):
    outside = Run(tmp_path / "outside").add(EndEntry(reason="asked"))
    (runs_dir / "link").symlink_to(outside.folder)
    (runs_dir / "old" / "link").symlink_to(outside.folder)
    for id in ("link", "../outside", str(outside.folder), ".", ".."):
        with pytest.raises(BadInput):
            prune_runs(runs_dir, PruneRuns(ids=(id,)))
    assert "old" in prune_runs(runs_dir, PruneRuns(keep=0)).removed
    assert outside.path.exists()
