import errno
import os
import shutil
import sys
from urllib.parse import unquote_to_bytes

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skfiy.core.surface import StepRefused
from skfiy.model.errors import BadInput, Refused
from skfiy.model.file_plans import escape_path, unescape_path
from skfiy.surfaces.files import executor, planner, root
from tests.files.disk import NFC, NFD, ODD_NAMES, states, tree

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="about Linux's disks and trash")


def refusal(disk, *arguments, **operands):
    before = tree(disk.root), tree(disk.outside)
    with pytest.raises(StepRefused) as raised:
        disk.do(*arguments, **operands)
    assert (tree(disk.root), tree(disk.outside)) == before
    return raised.value


@pytest.mark.parametrize(
    ("action", "names", "to", "after"),
    [
        ("move", ["a"], "d", {"d/a": "a", "b": "b", "d/c": "d/c"}),
        ("move", ["a"], "x/y", {"x/y": "a", "b": "b", "d/c": "d/c"}),
        ("move", ["a"], "x/", {"x/a": "a", "b": "b", "d/c": "d/c"}),
        ("move", ["a", "./a", "d"], "x", {"x/a": "a", "b": "b", "x/d/c": "d/c"}),
        ("move", ["d/c"], ".", {"a": "a", "b": "b", "c": "d/c"}),
        ("rename", ["d/c"], "C", {"a": "a", "b": "b", "d/C": "d/c"}),
        ("copy", ["d"], "e", {"a": "a", "b": "b", "d/c": "d/c", "e/c": "d/c"}),
        ("trash", ["a", "d"], None, {"b": "b"}),
    ],
)
def test_a_change_and_its_undo(disk, action, names, to, after):
    before = disk.write("a", "b", "d/c")
    assert disk.do(action, *names, to=to).undo_id
    assert (disk.files(), disk.failure) == (after, "")
    disk.do("undo")
    assert (disk.tree(), disk.failure) == (before, "")


@pytest.mark.parametrize("action", ["type", "extension", "month", "move", "copy", "trash"])
def test_odd_names_come_back_the_same(disk, action):
    before = disk.write(*ODD_NAMES)
    held = sorted(disk.files().values())
    if action in ("move", "copy", "trash"):
        disk.do(action, *map(escape_path, before), to=None if action == "trash" else "-new\nplace/")
    else:
        disk.do("organize", by=action)
    assert disk.failure == ""
    if action == "trash":
        assert disk.tree() == {}
    else:
        assert sorted(text for name, text in disk.files().items() if "/" in name) == held
    disk.do("undo")
    assert disk.tree() == before


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from([b"\\", b"x", b"e9", b"5c", b"\xe9", b"\xc3", b"\xa9", b"\\x"])))
def test_every_name_has_one_spelling_in_text(pieces):
    name = os.fsdecode(b"".join(pieces))
    assert unescape_path(escape_path(name).encode().decode()) == name


@on_linux
def test_either_unicode_form_finds_a_name_and_the_exact_one_wins(disk):
    disk.write(NFD)
    disk.do("rename", NFC, to=NFC)
    assert disk.files() == {NFC: NFD}
    disk.write(NFD)
    disk.do("rename", NFD, to="decomposed")
    assert sorted(disk.files()) == [NFC, "decomposed"]
    missed = refusal(disk, "trash", NFC.upper())
    assert (missed.status, missed.candidates[0].name) == ("NOT_FOUND", NFC)


@on_linux
def test_a_change_of_case_on_a_simulated_disk_that_ignores_case(disk, monkeypatch):
    look, rename = root.lstat, root.rename_no_replace

    def any_case(name, folder):
        twins = (each for each in os.listdir(folder) if each.lower() == name.lower())
        return look(next(twins, name), folder)

    def rename_unless_taken(folder, name, new_folder, new_name):
        if any_case(new_name, new_folder):
            raise OSError(errno.EEXIST, "File exists")
        rename(folder, name, new_folder, new_name)

    monkeypatch.setattr(root, "lstat", any_case)
    monkeypatch.setattr(executor, "rename_no_replace", rename_unless_taken)
    before = disk.write("notes.txt", "other.txt")
    assert refusal(disk, "rename", "notes.txt", to="OTHER.txt").status == "DENIED"
    assert states(disk.do("rename", "NOTES.TXT", to="Notes.txt")) == "move:done move:done"
    assert sorted(disk.files()) == ["Notes.txt", "other.txt"]
    disk.do("undo")
    assert (disk.tree(), disk.failure) == (before, "")


def test_organize_numbers_a_taken_name_and_leaves_all_but_loose_files(disk):
    disk.write("a.png", "Images/a.png", "b.PNG", ".hidden.png", "Audio", "c.mp3")
    (disk.root / "link.png").symlink_to("a.png")
    disk.do("organize")
    assert disk.files() == {
        ".hidden.png": ".hidden.png",
        "Audio (2)/c.mp3": "c.mp3",
        "Images/a (2).png": "a.png",
        "Images/a.png": "Images/a.png",
        "Images/b.PNG": "b.PNG",
        "Other/Audio": "Audio",
    }
    assert refusal(disk, "organize").status == "NOT_FOUND"


def test_a_copy_keeps_times_permissions_and_links(disk):
    disk.write("d/run", "d/deep/b")
    (disk.root / "d/run").chmod(0o751)
    (disk.root / "d/out").symlink_to(disk.outside)
    (disk.outside / "private").touch()
    disk.do("copy", "d", to="e")
    assert tree(disk.root / "e") == tree(disk.root / "d")
    assert (disk.root / "e/out").is_symlink()


@on_linux
def test_the_trash_has_a_note_that_a_file_manager_can_read(disk):
    disk.write("d/50% \n.txt")
    disk.do("trash", "d/50% \n.txt")
    [item], [note] = (disk.trash / "files").iterdir(), (disk.trash / "info").iterdir()
    head, path, date = note.read_text().splitlines()
    assert (note.name, head) == (f"{item.name}.trashinfo", "[Trash Info]")
    assert unquote_to_bytes(path.removeprefix("Path=")) == bytes(disk.root / "d/50% \n.txt")
    assert date.startswith("DeletionDate=20")
    disk.do("undo")
    assert sorted(tree(disk.trash)) == ["files", "info"]


@pytest.mark.parametrize(
    ("action", "name", "to"),
    [
        ("move", "a", "../outside/"),
        ("move", "a", "d/../../outside"),
        ("move", "a", "{outside}/a"),
        ("move", "a", "out"),
        ("move", "a", "out/a"),
        ("copy", "out/kept", "stolen"),
        ("copy", "{root}/out/kept", "stolen"),
        ("rename", "a", ".."),
        ("trash", "out/kept", None),
        ("trash", "../outside", None),
        ("trash", "{root}", None),
        ("mkdir", "out/new", None),
        ("organize", "out", None),
    ],
)
def test_the_root_cannot_be_left(disk, action, name, to):
    disk.write("a", "d/b")
    (disk.outside / "kept").touch()
    (disk.root / "out").symlink_to(disk.outside)
    name, to = (text and text.format(root=disk.root, outside=disk.outside) for text in (name, to))
    assert refusal(disk, action, name, to=to).status == "DENIED"


def test_a_link_is_moved_as_itself_and_an_absolute_path_inside_will_do(disk):
    (disk.outside / "kept").touch()
    (disk.root / "out").symlink_to(disk.outside)
    (disk.folder / "alias").symlink_to(disk.root)
    disk.do("trash", f"{disk.folder}/alias/out/")
    assert (disk.tree(), [*tree(disk.outside)]) == ({}, ["kept"])


@pytest.mark.parametrize(
    ("action", "name", "to"),
    [("move", "a", "d/"), ("copy", "a", "d/"), ("trash", "d/b", None), ("mkdir", "d/e", None)],
)
@pytest.mark.parametrize("swapped", ["root/d", "root"])
def test_a_link_that_is_swapped_in_leads_nowhere(disk, action, name, to, swapped):
    disk.write("a", "d/b")

    def swap():
        (disk.folder / swapped).rename(disk.outside / "moved")
        (disk.folder / swapped).symlink_to(disk.outside / "moved")
        seen.update(tree(disk.outside))

    seen = {}
    plan = disk.do(action, name, to=to, meanwhile=swap)
    assert (states(plan), plan.undo_id) == (f"{action}:failed", None)
    assert "is a link" in disk.failure
    assert tree(disk.outside) == seen


@pytest.mark.parametrize("action", ["move", "copy", "rename"])
@pytest.mark.parametrize("kind", ["file", "dangling link"])
def test_a_name_that_is_taken_before_or_after_the_plan_is_never_overwritten(disk, action, kind):
    def take():
        if kind == "file":
            disk.write("b")
        else:
            (disk.root / "b").symlink_to(disk.outside / "new")
        taken.update(disk.tree())

    taken = disk.write("a")
    assert states(disk.do(action, "a", to="b", meanwhile=take)).endswith(":failed")
    assert "never overwrites" in disk.failure
    assert (disk.tree(), tree(disk.outside)) == (taken, {})
    assert refusal(disk, action, "a", to="b").status == "DENIED"
    assert refusal(disk, "undo").status == "NOT_FOUND"


def test_not_even_an_empty_folder_or_a_twin_of_the_same_plan_is_overwritten(disk):
    disk.write("d/a", "e/a")
    plan = disk.do("rename", "d", to="x", meanwhile=(disk.root / "x").mkdir)
    assert states(plan) == "move:failed"
    assert refusal(disk, "move", "d/a", "e/a", to="x").status == "DENIED"


def test_a_failure_halfway_says_what_was_done_and_undo_takes_only_that(disk):
    disk.write("a", "b", "c", "d/old")
    plan = disk.do("move", "a", "b", "c", to="d", meanwhile=lambda: disk.write("d/b"))
    assert states(plan) == "move:done move:failed move:planned"
    assert disk.failure.startswith('1 of 3 moves are done; failed move "b" to "d/b"')
    assert sorted(disk.files()) == ["b", "c", "d/a", "d/b", "d/old"]
    disk.do("undo", ref=plan.undo_id)
    assert sorted(disk.files()) == ["a", "b", "c", "d/b", "d/old"]


def test_what_was_replaced_after_the_plan_is_not_trashed(disk):
    disk.write("a", "new")
    plan = disk.do("trash", "a", meanwhile=lambda: (disk.root / "new").rename(disk.root / "a"))
    assert (states(plan), disk.files()) == ("trash:failed", {"a": "new"})


@pytest.mark.parametrize("action", ["move", "copy", "trash", "mkdir"])
def test_a_runner_that_does_nothing_is_found_out(disk, action):
    class Idle:
        async def run(self, task, halt):
            pass

    disk.write("a")
    name, to = "x" if action == "mkdir" else "a", "b" if action in ("move", "copy") else None
    assert states(disk.do(action, name, to=to, runner=Idle())) == f"{action}:unconfirmed"
    assert disk.failure.startswith("0 of 1")


def test_a_copy_is_compared_byte_by_byte(disk):
    class Sloppy(executor.SystemCallRunner):
        async def run(self, task, halt):
            await super().run(task, halt)
            (disk.root / "b").write_text("z")
            shutil.copystat(disk.root / "a", disk.root / "b")

    disk.write("a")
    disk.do("copy", "a", to="b", runner=Sloppy(root.RootFolder(disk.root), 0o022))
    assert "differs from its original" in disk.failure


@pytest.mark.parametrize(
    ("arguments", "to", "code"),
    [
        (("move", "d"), "d/e/", "usage"),
        (("copy", "d"), "d/e", "usage"),
        (("trash", "d", "d/a"), None, "usage"),
        (("rename", "d/a"), "e/b", "usage"),
        (("mkdir", "é" * 128), None, "bad_path"),
        (("mkdir", "a\0b"), None, "bad_path"),
        (("mkdir", "1/2/3/4"), None, "plan_too_large"),
        (("copy", "d"), "e", "cannot_copy"),
        (("copy", "many"), "e", "cannot_copy"),
    ],
)
def test_bad_input_changes_nothing(disk, monkeypatch, arguments, to, code):
    monkeypatch.setattr(planner, "MAX_TASKS", 3)
    monkeypatch.setattr(root, "MAX_ITEMS", 2)
    disk.write("d/a", "many/1", "many/2", "many/3")
    os.mkfifo(disk.root / "d/pipe")
    before = disk.tree()
    with pytest.raises(BadInput) as raised:
        disk.do(*arguments, to=to)
    assert (raised.value.code, disk.tree()) == (code, before)


def test_a_password_in_a_name_is_kept_out_of_the_undo_record(disk):
    disk.write("tulip-staple-9.txt")
    disk.secrets.add("tulip-staple-9", "password")
    with pytest.raises(Refused, match="holds a credential"):
        disk.do("organize")
    assert tree(disk.home) == {}


@pytest.mark.parametrize("rule", ["type", "extension", "month"])
def test_organize_leaves_unfinished_downloads(disk, rule):
    staying = ["Unconfirmed 12.crdownload", "a.zip", "a.zip.part", "b.iso", "b.iso.aria2"]
    staying += ["c.tar.gz", "c.Xy3_k9Qw.tar.gz.part", "d.mkv.!qB", "E.PDF.PARTIAL"]
    disk.write(*staying, "part.png", "my.part.pdf", "a.pdf")
    disk.do("organize", by=rule)
    assert sorted(name for name in disk.files() if "/" not in name) == sorted(staying)


def test_an_action_without_a_planner_is_refused(disk):
    before = disk.write("a")
    with pytest.raises(BadInput, match="upload does not change files"):
        disk.do("upload", "a", to="b")
    assert disk.tree() == before
