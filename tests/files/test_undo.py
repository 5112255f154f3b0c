import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from skfiy.core.surface import StepRefused
from skfiy.model.errors import BadInput, Fault, Refused
from skfiy.surfaces.files import undo
from tests.files.disk import states


def apart(case, folder, *wrapper):
    """Runs one of the cases that kill processes or mount disks."""
    command = [*wrapper, sys.executable, "-m", "tests.files.apart", case, folder]
    done = subprocess.run(
        command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr


def test_changes_are_undone_latest_first_and_once(disk):
    before = disk.write("a")
    first = disk.do("rename", "a", to="b")
    disk.do("move", "b", to="x/y/")
    with pytest.raises(StepRefused, match="no longer there"):
        disk.do("undo", ref=first.undo_id)
    disk.do("undo")
    assert disk.files() == {"b": "a"}
    disk.do("undo")
    assert disk.tree() == before
    with pytest.raises(StepRefused, match="nothing to undo"):
        disk.do("undo", ref=first.undo_id)


def test_undo_leaves_what_has_changed_and_takes_it_up_later(disk):
    disk.write("a.txt", "b.txt", "c.png")
    disk.do("organize")
    (disk.root / "Documents/a.txt").write_text("edited")
    (disk.root / "b.txt").write_text("newer")
    disk.write("Images/added.png")
    plan = disk.do("undo")
    assert states(plan) == "move:done rmdir:refused move:refused move:done rmdir:refused"
    assert "left as it is" in disk.failure
    assert disk.files() == {
        "a.txt": "edited",
        "b.txt": "newer",
        "c.png": "c.png",
        "Documents/b.txt": "b.txt",
        "Images/added.png": "Images/added.png",
    }
    (disk.root / "b.txt").unlink()
    assert states(disk.do("undo")) == "rmdir:refused move:done rmdir:done"


@pytest.mark.parametrize("change", ["e/a", "e/deep/new"])
def test_a_copy_that_has_changed_stays(disk, change):
    disk.write("d/a", "d/deep/b")
    disk.do("copy", "d", to="e")
    plan = disk.do("undo", meanwhile=lambda: (disk.root / change).write_text("my work"))
    assert states(plan) == "trash:failed"
    with pytest.raises(StepRefused, match="changed since") as raised:
        disk.do("undo")
    assert (raised.value.status, disk.files()[change]) == ("STALE", "my work")


def test_an_undone_copy_goes_to_the_trash(disk):
    disk.write("a")
    disk.do("copy", "a", to="b")
    disk.do("undo")
    assert disk.trashed() == [b"a"]


def test_nothing_is_restored_over_a_newer_file_or_from_an_emptied_trash(disk):
    disk.write("a")
    disk.do("trash", "a")
    plan = disk.do("undo", meanwhile=lambda: (disk.root / "a").write_text("newer"))
    assert (states(plan), disk.files(), disk.trashed()) == (
        "restore:failed",
        {"a": "newer"},
        [b"a"],
    )
    shutil.rmtree(disk.trash)
    with pytest.raises(StepRefused, match="no longer in the trash"):
        disk.do("undo")


def test_undo_follows_no_link_either(disk):
    disk.write("d/a")
    disk.do("trash", "d/a")
    (disk.root / "d").rmdir()
    (disk.root / "d").symlink_to(disk.outside)
    with pytest.raises(StepRefused, match="is a link"):
        disk.do("undo")
    assert not any(disk.outside.iterdir())


def test_a_change_under_way_is_not_undone(disk):
    disk.write("a")
    held = undo.UndoStore(disk.home).get(disk.do("rename", "a", to="b").undo_id)
    held.open()
    with pytest.raises(Refused, match="right now"):
        disk.do("undo")
    held.close()
    assert states(disk.do("undo")) == "move:done"


def test_a_record_that_is_cut_short_newer_or_damaged(disk):
    before = disk.write("a")
    disk.do("rename", "a", to="b")
    [file] = (disk.home / "undo").iterdir()
    whole = file.read_bytes()
    assert file.stat().st_mode & 0o777 == 0o600
    for spoiled, cause in (
        (whole.replace(b'"version":1', b'"version":2'), "has version 2"),
        (whole.replace(b'"kind":"move"', b'"kind":"mo'), "is damaged"),
    ):
        file.write_bytes(spoiled)
        with pytest.raises(Fault, match=cause):
            disk.do("undo")
    file.write_bytes(whole[:-5])
    disk.do("undo")
    assert disk.tree() == before


def test_a_record_of_version_1_is_read(disk):
    before = disk.write("a")
    inode = (disk.root / "a").stat().st_ino
    (disk.root / "a").rename(disk.root / "b")
    (disk.home / "undo").mkdir()
    (disk.home / "undo/f1.jsonl").write_text(
        f'\n{{"version":1,"root":"{disk.root}","action":"rename"}}'
        f'\n[{{"kind":"move","path":"a","to":"b","item":["file",{inode},1,0],"tag":"f1-0"}}]'
        '\n{"tag":"f1-0","stage":"begun"}'
    )
    disk.do("undo")
    assert disk.tree() == before


def test_only_the_latest_records_are_kept(disk, monkeypatch):
    monkeypatch.setattr(undo, "MAX_RECORDS", 2)
    ids = [disk.do("mkdir", name).undo_id for name in "abc"]
    for id in (ids[0], "../undo/" + ids[1]):
        with pytest.raises(BadInput, match="no change"):
            disk.do("undo", ref=id)
    assert states(disk.do("undo", ref=ids[1])) == "rmdir:done"


@pytest.mark.parametrize("action", ["organize", "copy", "trash"])
def test_sigkill_at_every_write_of_a_change_and_of_its_undo(tmp_path, action):
    apart(action, tmp_path)


def test_across_volumes_and_on_a_full_one(tmp_path):
    probe = ["unshare", "-rm", "mount", "-t", "tmpfs", "tmpfs", tmp_path]
    if not shutil.which("unshare") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("no mount namespace can be made here")
    apart("volumes", tmp_path, "unshare", "-rm")
