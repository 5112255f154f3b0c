import shlex

import yaml

from tests.apps.planted import PYTHON, Witness
from tests.support.cli import Skfiy

APP = """
import sys, gi
gi.require_version("Gtk", "3.0")
from gi.repository import Gtk

def greet(_, who):
    print(who, file=open(sys.argv[1], "a"), flush=True)
    status.set_text(f"Hello, {who}")

window, page, status = Gtk.Window(title="Guests"), Gtk.VBox(), Gtk.Label(label="Ready")
for who in ("Ada", "Eve"):
    row, button = Gtk.HBox(), Gtk.Button(label="Greet")
    button.connect("clicked", greet, who)
    row.add(Gtk.Label(label=who))
    row.add(button)
    page.add(row)
page.add(status)
window.add(page)
window.show_all()
Gtk.main()
"""


def test_a_desktop_app(shared_home, tmp_path, desktop):
    skfiy, seen = Skfiy(shared_home, tmp_path, desktop.variables), Witness(tmp_path / "seen")
    (tmp_path / "app.py").write_text(APP)
    (tmp_path / "tests").mkdir()
    with skfiy.begin("--launch", shlex.join([PYTHON, "app.py", "seen"])) as run:
        second = run("act click --name Greet")["candidates"][1]["ref"]
        assert run("act", "click", "--ref", second).status == "OBSERVED"

    skfiy("export", run.id, "--output", "tests/it.yaml")
    [step] = yaml.safe_load((tmp_path / "tests/it.yaml").read_text())["goals"][0]["steps"]
    assert step == {"click": "Greet", "role": "button", "row": "Eve", "expect": "text=Hello, Eve"}
    assert skfiy("run tests/it.yaml")["passed"]
    assert seen() == ["Eve", "Eve"]


def test_places_counts_and_text_in_a_desktop_app(shared_home, tmp_path, desktop):
    skfiy, seen = Skfiy(shared_home, tmp_path, desktop.variables), Witness(tmp_path / "seen")
    (tmp_path / "app.py").write_text(APP)
    with skfiy.begin("--launch", shlex.join([PYTHON, "app.py", "seen"])) as run:
        steps = (
            "click --name Greet --nth 2 --expect count=2 --expect 'matches=^Greet$'",
            "check --expect 'contains=Hello, Eve'",
        )
        assert run("batch", *steps).status == "OBSERVED"
        assert "--test-id" in run("act click --test-id greet")
    assert seen() == ["Eve"]
