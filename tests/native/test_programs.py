"""Steps in real programs, checked against the files that those programs write."""

import contextlib
import os
import shutil
import subprocess

import pytest
from PIL import Image

from tests.apps.planted import FOLDER, PYTHON
from tests.support.waiting import eventually

LONG = ("--timeout", "30")
CJK = "".join(chr(0x4E00 + 37 * number) for number in range(500))
MIXED = f"Grüße, zyZY :#@ {{[|]}} ^`~€ Привет مرحبا 😀👩‍💻 e\u0301\n{CJK}\tend"


def act(run, *words):
    answer = run("act", *words, *LONG)
    assert answer.status == "OBSERVED", repr(answer)
    return answer


@pytest.fixture
def layout(desktop, request):
    subprocess.run(["setxkbmap", request.param], env=desktop.env, check=True)
    yield
    subprocess.run(["setxkbmap", "us"], env=desktop.env, check=True)


@pytest.mark.parametrize(
    ("layout", "flags"), [("us", ()), ("de", ("--foreground",))], indirect=["layout"]
)
def test_mousepad_saves_mixed_scripts_through_its_dialog(launch, person, tmp_path, layout, flags):
    run, note = launch("mousepad --disable-server"), tmp_path / "nöte 1.txt"
    keymap = person("keymap")
    act(run, "type", "--text", MIXED, "--expect", f"value={MIXED}", *flags)
    assert (
        'button "Save"' in act(run, "hotkey", "--key", "ctrl+s", "--expect", "dialog", *flags).tree
    )
    act(run, "type", "--text", "to be typed over", *flags)
    act(run, "hotkey", "--key", "mod+a", *flags)
    act(run, "type", "--text", note, "--expect", "value", *flags)
    act(run, "press", "--key", "Enter", "--expect", "title=nöte 1.txt", *flags)
    assert eventually(lambda: note.exists() and note.read_text()) == MIXED
    assert person("keymap") == keymap


@pytest.mark.long
def test_a_calculator(launch):
    run = launch("galculator")
    for key in ("7", "*", "6"):
        # An operator shows nothing in this calculator.
        run("act", "click", "--name", key, "--timeout", "0.1" if key == "*" else "30")
    assert "42" in act(run, "click", "--name", "=", "--expect", "text=42")
    assert run("check --expect text=43 --timeout 0.1").status == "UNEXPECTED"
    missing = run("act click --name sqrtt --timeout 0.1")
    assert missing.status == "NOT_FOUND"
    assert "sqrt" in [each["name"] for each in missing["candidates"]]


@pytest.mark.long
def test_a_qt_editor(launch, tmp_path):
    note = tmp_path / "note.txt"
    note.write_text("old")
    run = launch(f"featherpad --standalone {note}")
    act(run, "hotkey", "--key", "ctrl+a")
    act(run, "type", "--text", "Zoë 你好 :#@", "--expect", "value")
    act(run, "click", "--name", "Save", "--role", "menuitem")
    assert eventually(lambda: note.read_text() == "Zoë 你好 :#@\n")


@pytest.mark.long
def test_gtk_4_at_twice_the_size(launch, seen):
    run = launch(f"{PYTHON} {FOLDER}/gtk4_app.py {seen.path}", env={"GDK_SCALE": "2"})
    assert run("act fill --name Name --text Zoë").status == "FOREGROUND_REQUIRED"
    act(run, "fill", "--name", "Name", "--text", "Zoë", "--foreground")
    assert "edited field" in run("act click --name Greet")["reason"]
    act(run, "click", "--name", "Greet", "--foreground")
    assert act(run, "click", "--name", "Greet")["rung"] == "accessibility"
    assert seen() == ["Hello Zoë", "Hello Zoë"]


@pytest.mark.long
def test_a_spreadsheet(launch, seen):
    run = launch(f"{PYTHON} {FOLDER}/sheet_app.py {seen.path}", env={"SKFIY_PASSWORD": "tr0ub4dor"})
    duplicates = run("act click --name Rename")["candidates"]
    assert [each["row"] for each in duplicates] == ["Edit > Sheet", "Format > Sheet"]
    locked = act(run, "click", "--name", "Rename", "--row", "Format")
    assert {"kind": "look", "text": "controls disabled: 12"} in locked["changes"]
    assert ("Tool" in locked, "Format" in seen()) == (False, True)

    assert run("act fill --name Rows --text nan").status == "usage"
    act(run, "fill", "--name", "Rows", "--text", "1048575", "--expect", "value=1048575")

    act(run, "fill", "--name", "Formula", "--text", "Total 4233")
    drawn = act(run, "press", "--key", "Enter", "--expect", "text=Total 4233")
    assert drawn["conditions"][0]["byOcr"]

    act(run, "fill", "--name", "Formula", "--secret", "password")
    act(run, "press", "--key", "Enter")
    looked = run("observe --screenshot")
    assert "[password]" not in looked.tree, "only the grid shows it"
    assert "secret" in looked["observation"]["withheld"]


def test_an_app_with_no_tree_says_so_and_is_read_by_ocr(launch, tmp_path):
    run = launch("xterm -fa Mono -fs 12 -geometry 50x6 -e 'echo first words; exec cat > typed'")
    assert "offers no accessibility tree" in run.begun
    assert "--force-renderer-accessibility" in run.begun
    assert 'text "first words"' in run.tree
    assert run("act type --text hello").status == "FOREGROUND_REQUIRED"
    flags = ("--expect", "text=plain lines", "--foreground", "--gate", "requested")
    typed = act(run, "type", "--text", "plain lines\n", *flags)
    assert any(
        "plain lines" in change.get("element", {}).get("name", "") for change in typed["changes"]
    )
    assert (tmp_path / "typed").read_text() == "plain lines\n"

    # A double click selects the word, which only pixels show.
    act(run, "double-click", "--name", "words", "--foreground")
    pasted = subprocess.run(["xclip", "-o"], env=run.env, capture_output=True, check=True)
    assert pasted.stdout == b"words"
    with Image.open(run("observe --screenshot")["observation"]["screenshot"]) as picture:
        assert picture.size == (1280, 800)


def test_a_terminal_with_an_unknown_name_is_detected_on_a_new_tty(launch, tmp_path):
    shutil.copy(shutil.which("xterm"), tmp_path / "slate")
    (tmp_path / "skfiy-policy.toml").write_text('version = 1\n[shell]\n"touch *" = "deny"')
    with contextlib.ExitStack() as held:
        for _ in range(2):
            run = launch("./slate -class Slate -name slate -T slate -e sh")
            typed = run("act", "type", "--text", "touch forbidden\n", "--foreground")
            assert typed.status == "DENIED", repr(typed)
            run.close()
            # With these taken, the next app gets a device that did not exist at the first look.
            for file in [file for _ in range(20) for file in os.openpty()]:
                held.callback(os.close, file)
