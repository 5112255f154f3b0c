"""Every kind of file that skfiy 0.1.0 (commit d24ba1f) stored still opens whole.

That commit wrote the files in `0.1.0/`. Never edit them or write them again.
"""

import shutil
from pathlib import Path

import pytest

STORED = Path(__file__).with_name("0.1.0")
RUN, SWEEP, UNDO = "20261231-041543-397dc2", "20261231-041545-9aa748", "f663e647708f49"


@pytest.fixture
def skfiy(lone_skfiy):
    lone_skfiy("runs")
    for name in ("runs", "skins", "undo"):
        shutil.copytree(STORED / "home" / name, lone_skfiy.home / name, dirs_exist_ok=True)
    shutil.copy(STORED / "home/policy.toml", lone_skfiy.home)
    shutil.copytree(STORED / "project", lone_skfiy.directory, dirs_exist_ok=True)
    return lone_skfiy


def test_a_run_keeps_its_steps_verdict_and_screenshots(skfiy):
    shown = skfiy.text("runs", "show", RUN)
    assert 'OBSERVED fill textbox "Item"' in shown
    assert 'OBSERVED click button "Add"' in shown
    assert "1 of 1 passed" in skfiy.text("runs")
    assert skfiy("audit", RUN)["ok"]


def test_a_sweeps_journal_keeps_its_finding(skfiy):
    assert 'button "Sort" ignores click' in skfiy("runs", "show", SWEEP)


def test_a_scenario_plays(skfiy):
    played = skfiy("run list.yaml")
    assert played.exit_code == 0, played
    assert "Add an item" in played


def test_a_baseline_still_knows_its_finding(skfiy):
    swept = skfiy.text("sweep list.html --baseline sweep.json")
    assert 'known dead_control: button "Sort" ignores click' in swept
    assert swept.exit_code == 0


def test_a_policy_keeps_its_rules(skfiy):
    subjects = ("--command 'git push origin'", "--host www.bank.example", "--app Mousepad")
    assert [skfiy(f"policy check {each}")["decision"] for each in subjects] == ["deny"] * 3


def test_a_skin_is_valid_and_still_chosen(skfiy):
    checked = skfiy("skin check")
    assert (checked.exit_code, checked["slug"], checked["problem"]) == (0, "dot", "")


def test_an_undo_record_takes_its_change_back(skfiy):
    root = skfiy.directory / "inbox"
    (folder := root / "read").mkdir(parents=True)
    (note := folder / "note.txt").write_text("hi\n")
    # A record knows its files by their inodes, which no checkout can keep.
    record = skfiy.home / "undo" / f"{UNDO}.jsonl"
    text = record.read_text().replace("/tmp/released/work/inbox", str(root))
    text = text.replace("2154635", str(note.stat().st_ino))
    record.write_text(text.replace("2154644", str(folder.stat().st_ino)))

    assert skfiy("files list --root inbox")["undoable"] == [
        {"id": UNDO, "action": "move", "moves": 2}
    ]
    assert skfiy("files undo --root inbox --gate requested").status == "OBSERVED"
    assert [(each.name, each.read_text()) for each in root.iterdir()] == [("note.txt", "hi\n")]


def test_a_ledger_keeps_its_bookings_and_takes_more(skfiy):
    env = {"SKFIY_BOOKING_LEDGER": str(skfiy.directory / "ledger.jsonl")}
    skfiy("book request --lane third --unit memory --scenario idle --minutes 5", env=env)
    bookings = skfiy("book list", env=env)["bookings"]
    assert [(each["lane"], each["unit"], each["minutes"]) for each in bookings] == [
        ("editor", "idle-cpu", 30),
        ("viewer", "scroll-cpu", 15),
        ("third", "memory", 5),
    ]
