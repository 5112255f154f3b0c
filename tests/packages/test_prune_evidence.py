import json
import os
import subprocess
from pathlib import Path

import pytest

from skfiy.health.smoke_artifacts import RELEASE_FILE
from tools.prune_evidence import FOLDERS, main

ALPHA, OLD = "a1" * 20, "0d" * 20
ROOT = Path(__file__).parents[2]


def git(*words):
    author = ("-c", "user.name=A", "-c", "user.email=a@example.test", "-c", "commit.gpgsign=false")
    return subprocess.check_output(["git", *author, *words], text=True).strip()


@pytest.fixture
def head(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    git("init", "--quiet")
    git("commit", "--quiet", "--allow-empty", "-m", "Begin")
    write(RELEASE_FILE, tag="alpha-1", commit=ALPHA)
    return git("rev-parse", "HEAD")


def write(name, **facts):
    """Write a JSON file, and make it and its folders years old."""
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"schemaVersion": 1, **facts}))
    for each in (path, *path.parents):
        os.utime(each, (0, 0))
    return path


def test_only_stale_evidence_is_removed(head, capsys):
    kept = [
        write(f".skfiy-smoke/cli-{head}.json"),
        write(f".skfiy-alpha/skfiy-{ALPHA[:7]}.tar.gz"),
        write(".skfiy-alpha/SHA256SUMS", lists=f"skfiy-alpha-{ALPHA[:12]}-linux.tar.gz"),
        write(".skfiy-dogfood/report-ann.md", commit=ALPHA),
        write(".skfiy-dogfood/build/skfiy/COMMIT", commit=ALPHA),
        write(".skfiy-verify/monday/manifest.json", skfiy=f"0.1.0 {head}"),
        write(".skfiy-dogfood/reports/ann.json", commit=ALPHA),
        write(f"notes/cli-{OLD}.json"),
    ]
    recent = write(".skfiy-verify/under-way/facts.jsonl")
    recent.touch()
    stale = [
        write(f".skfiy-smoke/cli-{OLD}.json"),
        write(".skfiy-verify/sunday/manifest.json", skfiy=f"0.1.0 {OLD}").parent,
        write(f".skfiy-alpha/{OLD}/manifest.json").parent,
        write(".skfiy-dogfood/bob.md"),
    ]
    assert main(["--dry-run"]) == 0
    assert "Would remove 4." in capsys.readouterr().out
    assert all(path.exists() for path in stale)

    assert main([]) == 0
    assert [path for path in (*kept, recent, *stale) if path.exists()] == [*kept, recent]
    assert main(["--keep-days", "0"]) == 0
    assert [path for path in (*kept, recent) if path.exists()] == kept


def test_no_link_is_followed(head):
    mine = write("mine/notes.json", commit=OLD)
    batch = write(".skfiy-verify/old/manifest.json").parent
    links = [Path(".skfiy-smoke"), batch.with_name("linked")]
    for link in (*links, batch / "inside"):
        link.symlink_to(mine.parent.absolute())
    (batch / "head.json").symlink_to(write("head.json", commit=head).absolute())
    assert main(["--keep-days", "0"]) == 0
    assert not batch.exists()
    assert mine.exists()
    assert all(link.is_symlink() for link in links)


@pytest.mark.parametrize("facts", [{}, {"tag": "alpha-1", "commit": ""}])
def test_nothing_is_removed_while_the_latest_alpha_is_unknown(head, capsys, facts):
    write(RELEASE_FILE, **facts)
    old = write(f".skfiy-smoke/cli-{OLD}.json")
    assert main([]) == 2
    assert RELEASE_FILE in capsys.readouterr().err
    assert old.exists()


def test_git_ignores_the_evidence(head):
    Path(".gitignore").write_text((ROOT / ".gitignore").read_text())
    for folder in FOLDERS:
        write(f"{folder}/evidence.json")
    assert git("status", "--porcelain").splitlines() == ["?? .gitignore", "?? docs/"]
