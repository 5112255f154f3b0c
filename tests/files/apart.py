"""Cases that need a process of their own: `python -m tests.files.apart CASE FOLDER`."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import traceback
from contextlib import suppress
from itertools import count
from pathlib import Path

from skfiy.core.surface import StepRefused
from skfiy.surfaces.files.root import rename_no_replace
from tests.files.disk import NFD, Disk, states, tree

WRITES = {"mkdir", "rmdir", "unlink", "symlink", "write", "fchmod", "flush"}
NAMES = ("-a b.txt", "-A b.txt", f"new\n{NFD}", f"d/{NFD}")
CHANGES = {
    "organize": lambda disk: disk.do("organize"),
    "copy": lambda disk: disk.do("copy", "d", to="e/"),
    "trash": lambda disk: disk.do("trash", "d", NAMES[0]),
}


def is_killed(work, point):
    """Does the work in a child, which gets SIGKILL just before its write number `point`."""
    if pid := os.fork():
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        assert code in (0, -signal.SIGKILL)
        return bool(code)
    writes = count()

    def watch(frame, event, function):
        is_write = event == "c_call" and function.__name__ in WRITES
        is_rename = event == "call" and frame.f_code is rename_no_replace.__code__
        if (is_write or is_rename) and next(writes) == point:
            os.kill(os.getpid(), signal.SIGKILL)

    threading.setprofile(watch)
    sys.setprofile(watch)
    try:
        work()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def kill_at_every_write(disk, change, look):
    before, seen = look(), set()
    for is_in_undo in (False, True):
        for point in count():
            if is_in_undo:
                change(disk)
            was_killed = is_killed(lambda: disk.do("undo") if is_in_undo else change(disk), point)  # noqa: B023
            seen.add(frozenset(look()))
            with suppress(StepRefused):
                disk.do("undo")
            assert look() == before, (is_in_undo, point, look())
            shutil.rmtree(disk.home / "undo", ignore_errors=True)
            if not was_killed:
                break
    assert len(seen) >= 3, "no kill came halfway"


def volumes(disk):
    small = disk.root / "small"
    small.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=256k", "tmpfs", small], check=True)

    def look():
        return {name: facts for name, facts in disk.tree().items() if ".Trash" not in name}

    before = disk.write("d/a", "small/b")
    plan = disk.do("move", "d", to="small")
    assert states(plan) == "copy:done trash:done"
    assert (disk.files(), disk.trashed()) == ({"small/b": "small/b", "small/d/a": "d/a"}, [b"d/a"])
    disk.do("undo")
    assert look() == before
    assert len(list(small.glob(".Trash-0/files/*/a"))) == 1, "a volume has a trash of its own"
    [info] = small.glob(".Trash-0/info/*.trashinfo")
    assert "\nPath=d\n" in info.read_text(), "its paths still hold when it is mounted elsewhere"

    plan = disk.do("move", "d/a", to="small", meanwhile=lambda: disk.write("small/a"))
    assert states(plan) == "copy:failed trash:planned"
    assert disk.files()["small/a"] == "small/a"
    (small / "a").unlink()

    (disk.root / "big").write_bytes(bytes(300_000))
    full = look()
    assert states(disk.do("move", "big", to="small")) == "copy:failed trash:planned"
    assert ("no space left" in disk.failure, look()) == (True, full)
    (disk.root / "big").unlink()

    disk.do("move", "d", to="small")
    shutil.rmtree(disk.trash)
    with suppress(StepRefused):
        disk.do("undo")
    assert disk.files()["small/d/a"] == "d/a", "the only copy stays"
    shutil.rmtree(disk.home / "undo")

    kill_at_every_write(disk, lambda disk: disk.do("move", "small/b", to="."), look)

    shutil.rmtree(small / ".Trash-0")
    (small / ".Trash-0").symlink_to(disk.outside)
    assert (states(disk.do("trash", "small/b")), tree(disk.outside)) == ("trash:failed", {})

    (disk.root / "bound").mkdir()
    subprocess.run(["mount", "--bind", disk.outside, disk.root / "bound"], check=True)
    disk.write("c")
    assert states(disk.do("move", "c", to="bound")) == "copy:done trash:done"


if __name__ == "__main__":
    case, disk = sys.argv[1], Disk(Path(sys.argv[2]))
    if case == "volumes":
        volumes(disk)
    else:
        disk.write(*NAMES)
        kill_at_every_write(disk, CHANGES[case], disk.tree)
