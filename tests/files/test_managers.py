"""`--via finder`: real Thunar, and a stand-in for osascript. Results are read from disk."""

import asyncio
import json
import sys
from pathlib import Path

import pytest

from skfiy.model.errors import Fault
from skfiy.surfaces.files.file_managers import FinderScripting
from tests.files.disk import tree

VIA = ("--via", "finder", "--gate", "requested")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="It would take your own desktop")


def ways(answer):
    assert answer.status == "OBSERVED", repr(answer)
    return [(move["kind"], move.get("via")) for move in answer["plan"]["moves"]]


@on_linux
def test_a_file_is_dragged_into_a_folder(cli, disk, desktop):
    (disk.root / "Tax").mkdir()
    for name in ("march.pdf", "March.pdf"):
        (disk.root / name).write_text(name)
    words = ("files", "move", "march.pdf", "--to", "Tax", "--root", disk.root, *VIA)
    moved = cli(*words, "--allow-foreground", env=desktop.variables)
    assert ways(moved) == [("move", "drag")]
    assert sorted(tree(disk.root)) == ["March.pdf", "Tax", "Tax/march.pdf"]
    assert (disk.root / "Tax/march.pdf").read_text() == "march.pdf"
    assert Path(moved["report"]).read_text().count("<use ") == 2, "before and after are shown"
    assert cli("apps", env=desktop.variables)["apps"] == []


@on_linux
@pytest.mark.long
def test_each_kind_of_change_and_its_undo(cli, disk):
    for name in ("-a b.txt", ".hidden", "new\nline", *(f"n{number:02}" for number in range(40))):
        (disk.root / name).write_text(name)
    before = tree(disk.root)
    with cli.begin(disk.root, "--surface", "files", "--via", "finder") as run:

        def act(*words):
            return ways(run("act", *words, "--gate", "requested", "--timeout", "100"))

        assert act("mkdir", "--file", "Größe/写真") == [("mkdir", "manager")] * 2
        assert act("move", "--file", "n39", "--to", "Größe/写真") == [("move", "manager")]
        assert act("rename", "--file", "-a b.txt", "--to", "c d.md") == [("move", "manager")]
        assert act("copy", "--file", ".hidden", "--to", "Größe") == [("copy", "manager")]
        assert act("move", "--file", "new\nline", "--to", "Größe") == [("move", None)]
        assert act("trash", "--file", "n00") == [("trash", None)]
        made = {
            "Größe",
            "Größe/写真",
            "Größe/写真/n39",
            "c d.md",
            "Größe/.hidden",
            "Größe/new\nline",
        }
        assert tree(disk.root).keys() - before.keys() == made
    for _ in range(6):
        assert cli("files", "undo", "--root", disk.root, "--gate", "requested").status == "OBSERVED"
    assert tree(disk.root) == before


@pytest.fixture
def osascript(tmp_path):
    """Records its arguments, prints what it is given to, and exits so."""

    def stand_in(out="", error="", code=0):
        program = tmp_path / "osascript"
        program.write_text(
            f"#!{sys.executable}\nimport json, sys\n"
            f"json.dump(sys.argv[1:], open({str(tmp_path / 'argv')!r}, 'w'))\n"
            f"print({out!r}); print({error!r}, file=sys.stderr); sys.exit({code})"
        )
        program.chmod(0o700)
        return FinderScripting({"PATH": str(tmp_path)})

    return stand_in


def test_a_refused_automation_grant_is_a_blocker_of_its_own(osascript, tmp_path):
    refusal = "0:4: execution error: Not authorized to send Apple events to Finder. (-1743)"
    for said, code in (
        (refusal, "automation_denied"),
        ("Finder is busy. (-15260)", "driver_failed"),
    ):
        with pytest.raises(Fault) as raised:
            asyncio.run(osascript(error=said, code=1).open_window(tmp_path))
        assert raised.value.code == code


def test_a_name_is_an_argument_and_never_script(osascript, tmp_path):
    events, name = osascript(out="42"), '-e" & (say "hello") & "'
    asyncio.run(events.open_window(tmp_path))
    asyncio.run(events.tell(tmp_path / name, name, "set name of one to two"))
    *script, path, new_name, window = json.loads((tmp_path / "argv").read_text())
    assert (path, new_name, window) == (str(tmp_path / name), name, "42")
    assert not any("hello" in line for line in script)
