import hashlib
import io
import json
import os
import tarfile
from pathlib import Path

import pytest

from skfiy.health.smoke_artifacts import RELEASE_FILE, ReleaseEvidence
from skfiy.host.storage import load_json
from skfiy.model.desktop import Blocker
from skfiy.model.errors import Refused
from tools.programme import archive

RELEASE = "alpha github-release --repo OWNER/REPO --execute"


def sha256(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def test_the_artifact_has_the_build_and_lists_the_commits_smokes(built):
    finder = built.smoke("finder", "blocked", here=True, blocker=Blocker("macos_only", "No.", ""))
    os.rename(cli := built.smoke("cli", here=True), str(cli)[:-10] + "other.json")
    manifest, folder = built.ok("alpha artifact"), built.checkout / ".skfiy-alpha"
    assert manifest["alpha"]["commit"] == built.git("rev-parse", "HEAD")
    assert manifest["missingSmokes"] == ["cli"]
    bound = next(each for each in manifest["smokes"] if each["name"] == "finder")
    assert (bound["result"], bound["sha256"]) == ("blocked", sha256(finder))
    names = (manifest["archive"], "manifest.json")
    sums = "".join(f"{sha256(folder / name)}  {name}\n" for name in names)
    assert (folder / "SHA256SUMS").read_text() == sums
    with tarfile.open(folder / manifest["archive"]) as tar:
        assert {name.split("/")[0] for name in tar.getnames()} == {*archive.BUILD_ENTRIES}
        assert tar.getmember("skfiy-runtime/lib/library").issym()
        assert {each.uname for each in tar} == {""}
    assert built.calls() == ["status --json", "daemon stop"]
    assert "finder, cli" in built("alpha artifact --require-passed")["error"]["message"]


def test_a_build_or_a_smoke_that_is_not_what_it_seems_is_refused(built):
    built.smoke("ui", here=True, commit="0" * 40)
    assert built("alpha artifact").refusal == (2, "bad_file")
    program = built.checkout / "dist/skfiy"
    program.write_text(program.read_text().replace(built.git("rev-parse", "HEAD"), "unknown"))
    assert built("alpha artifact").refusal == (3, "wrong_build")
    assert built("alpha artifact --dist nowhere").refusal == (2, "missing_file")


def test_a_release_is_recorded_only_once_it_is_published(built):
    built.ok("alpha artifact")
    built.ok("alpha github-release --require-current-head")
    assert not (built.checkout / RELEASE_FILE).exists()
    built.ok(RELEASE)
    release = load_json(built.checkout / RELEASE_FILE, ReleaseEvidence)
    on_github = built.github["releases"][release.tag]
    assert (release.url, release.commit) == (on_github["url"], on_github["targetCommitish"])
    assert on_github["isPrerelease"]
    assert release.published_at == 1767225600
    files = (built.root / "github" / release.tag).iterdir()
    assert release.checksums == {each.name: sha256(each) for each in files}


def test_a_release_is_never_overwritten(published):
    (published.checkout / RELEASE_FILE).unlink()
    assert published.ok(RELEASE)["github"]["commands"] == []
    assert (published.checkout / RELEASE_FILE).exists()
    published.smoke("cli", here=True, version="changes only a checksum")
    assert published(RELEASE).refusal == (3, "smoke_changed")
    published.ok("alpha artifact")
    assert published(RELEASE).refusal == (3, "release_differs")


def test_only_the_releases_own_evidence_may_follow_its_commit(published):
    line = "alpha github-release --repo OWNER/REPO --require-current-head"
    published.commit_file(RELEASE_FILE)
    published.ok(line)
    published.commit_file("new")
    assert published(line).refusal == (3, "not_at_head")


def test_a_failed_smoke_or_a_changed_archive_is_not_published(built):
    built.smoke("chrome", "failed", here=True)
    manifest = built.ok("alpha artifact")
    assert built(RELEASE).refusal == (3, "smokes_not_passed")
    (built.checkout / ".skfiy-alpha" / manifest["archive"]).write_text("other")
    assert built(RELEASE).refusal == (3, "checksum_mismatch")
    assert built.github["releases"] == {}


def test_a_failure_of_gh_is_not_taken_for_a_missing_release(published, monkeypatch):
    answer = published("alpha github-release --repo OWNER/OTHER")
    assert answer.refusal == (4, "program_failed")
    assert "Could not resolve" in answer["error"]["message"]
    monkeypatch.setenv("PATH", "/nowhere")
    assert "gh did not start" in json.dumps(published("dogfood collect"))


FILE, LINK = tarfile.REGTYPE, tarfile.SYMTYPE


@pytest.mark.parametrize(
    "members",
    [
        [("../outside", FILE, "")],
        [("skfiy-runtime/../../../outside", FILE, "")],
        [("{here}/outside", FILE, "")],
        [("other", FILE, "")],
        [("skfiy", LINK, "{here}")],
        [("skfiy", LINK, "nothing")],
        [("skfiy-runtime", LINK, "../.."), ("skfiy-runtime/outside", FILE, "")],
        [("skfiy", LINK, "../../outside"), ("skfiy", FILE, "")],
        [("skfiy", LINK, "skfiy-runtime/up/.."), ("skfiy-runtime/up", LINK, "..")],
        [("skfiy", tarfile.LNKTYPE, "../../alpha.tar.gz")],
        [("skfiy", tarfile.FIFOTYPE, "")],
        [(f"skfiy-runtime/{number}", FILE, "") for number in range(4)],
    ],
)
def test_an_unsafe_archive_leaves_nothing_behind(members, tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "MAX_MEMBERS", 3)
    with tarfile.open(path := tmp_path / "alpha.tar.gz", "w:gz") as tar:
        for name, kind, target in members:
            member = tarfile.TarInfo(name.format(here=tmp_path))
            member.type, member.linkname = kind, target.format(here=tmp_path)
            tar.addfile(member, io.BytesIO())
    with pytest.raises(Refused, match="Do not use this build"):
        archive.unpack(path, tmp_path / "build")
    assert list(tmp_path.iterdir()) == [path]


def test_an_archive_that_is_too_large_or_cut_short_is_refused(built, tmp_path, monkeypatch):
    archive.pack(built.checkout / "dist", path := tmp_path / "alpha.tar.gz")
    monkeypatch.setattr(archive, "MAX_BYTES", 100)
    with pytest.raises(Refused, match="over 100 bytes"):
        archive.unpack(path, tmp_path / "build")
    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(Refused, match="cannot be read"):
        archive.unpack(path, tmp_path / "build")
