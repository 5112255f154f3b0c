"""Truncating, copying or ending a run again never turns a void pass into a pass."""

import json
import shutil
from hashlib import sha256

import pytest

from skfiy.evidence.journal import Journal, read_journal
from tests.evidence.runs import FORMAT_1
from tests.support.processes import daemon_of, kill

REPORTS = ("report.json", "report.md", "report.html")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def keep_lines(folder, count):
    path = folder / "journal.jsonl"
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:count]))


def void_pass(skfiy, copy=None):
    """Returns the open run, and the length of its journal before the pass became void."""
    run = skfiy.begin("--surface terminal --goal g=Count")
    run("terminal run --goal g -- 'seq 5000'")
    assert run("verdict g pass").status == "ok"
    count = len(read_journal(run.directory).entries)
    if copy:
        shutil.copytree(run.directory, copy)
    assert run("check --goal g --expect text=absent --timeout 0.1").status == "UNEXPECTED"
    return run, count


def is_unproved(skfiy, id):
    return skfiy("audit", id).exit_code == 1 and not skfiy("runs", "show", id)["run"]["passed"]


def test_an_ended_run_that_loses_lines_is_not_ended_again(skfiy):
    run, count = void_pass(skfiy)
    assert run("end").exit_code == 1
    written = {name: (run.directory / name).stat().st_ino for name in REPORTS}
    assert run("end").exit_code == 1
    assert written == {name: (run.directory / name).stat().st_ino for name in REPORTS}

    def remove_reports():
        for name in REPORTS:
            (run.directory / name).unlink()

    for spoil in (lambda: keep_lines(run.directory, count), remove_reports):
        spoil()
        before, refused = contents(run.directory), run("end")
        assert (refused.status, refused.exit_code) == ("evidence_changed", 3)
        assert contents(run.directory) == before
        assert is_unproved(skfiy, run.id)
    assert skfiy("runs", "prune", run.id)["removed"] == [run.id]
    assert not (skfiy.home / "heads" / run.id).exists()


def test_an_interrupted_run_that_loses_lines_has_no_pass(lone_skfiy):
    run, count = void_pass(lone_skfiy)
    kill(daemon_of(lone_skfiy))
    keep_lines(run.directory, count)
    for _ in range(2):
        ended = run("end")
        assert (ended.exit_code, ended["goals"][0]["verdict"]) == (1, None)
    assert f"only {count} of the" in (run.directory / "report.md").read_text()
    assert is_unproved(lone_skfiy, run.id)


@pytest.mark.parametrize("suffix", ["", "-again"])
def test_an_earlier_copy_of_the_folder_has_no_pass(skfiy, tmp_path, suffix):
    run, _ = void_pass(skfiy, tmp_path / "copy")
    run("end")
    shutil.rmtree(run.directory)
    id = shutil.copytree(tmp_path / "copy", f"{run.directory}{suffix}").rpartition("/")[2]
    assert skfiy("end", "--run", id)["goals"][0]["verdict"] is None
    assert is_unproved(skfiy, id)


def test_a_journal_that_is_rehashed_and_edited_files_are_found(skfiy, tmp_path):
    run, count = void_pass(skfiy)
    run("end")
    copy = shutil.copytree(run.directory, tmp_path / "copy")
    assert skfiy("audit", copy).exit_code == 0

    report = json.loads((copy / "report.json").read_text())
    (copy / "report.md").write_text("All passed.")
    report["reportHashes"]["report.md"] = sha256(b"All passed.").hexdigest()
    (copy / "report.json").write_text(json.dumps(report))
    (copy / "output/1.txt").write_text("0 errors")
    assert skfiy("audit", copy)["problems"] == [
        '"report.md" does not say what the journal says.',
        '"output" was changed.',
    ]

    entries = read_journal(run.directory).entries
    (tmp_path / "forged").mkdir()
    forged = Journal(tmp_path / "forged")
    for entry in [*entries[:count], *[entries[-1]] * len(entries)]:
        forged.append(entry)
    shutil.copy(tmp_path / "forged/journal.jsonl", run.directory)
    (run.directory / "report.json").unlink()
    assert run("end").status == "evidence_changed"
    assert is_unproved(skfiy, run.id)


@pytest.mark.parametrize("also", ["", "remove the reports", "mark it unfinished"])
def test_a_run_of_the_first_release_is_protected_without_a_saved_head(lone_skfiy, also):
    lone_skfiy("runs")
    folder = shutil.copytree(FORMAT_1, lone_skfiy.home / "runs" / FORMAT_1.name)
    keep_lines(folder, -3)
    for name in REPORTS * (also == "remove the reports"):
        (folder / name).unlink()
    before = contents(folder)
    if also == "mark it unfinished":
        (folder / "unfinished.v1").touch()
    assert lone_skfiy("end", "--run", folder.name).exit_code in (1, 3)
    assert contents(folder) == before
    assert lone_skfiy("audit", folder.name).exit_code == 1
