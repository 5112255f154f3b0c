import shlex
import sys
from pathlib import Path

APP = Path(__file__).with_name("apps") / "tracker_app.py"


def test_a_control_is_judged_by_its_role_and_place(launch, seen):
    run = launch(shlex.join([sys.executable, str(APP), str(seen.path)]))

    def status(command):
        return run(f"act {command} --foreground").status

    assert status("press --key Delete --timeout 0.5") != "GATE_REQUIRED"
    for name in ("Remove the old logo", "Erase", "Seven"):
        assert status(f"click --name '{name}' --timeout 20") == "OBSERVED"
    for command in ("press --key Delete", "click --name 'Delete all'", "click --name Reset"):
        assert status(command) == "GATE_REQUIRED"

    for name in ("Export", "Delete originals"):
        assert status(f"click --name '{name}' --timeout 20") == "OBSERVED"
    assert status("click --name OK") == status("accept") == "GATE_REQUIRED"
    assert seen() == ["key in column 0"]
