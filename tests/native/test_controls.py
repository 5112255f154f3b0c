"""Controls that an accessibility action only half operates, checked by what the app got."""

import pytest

from tests.apps.planted import FOLDER, PYTHON

LONG = "--timeout 30"


@pytest.fixture
def controls(launch, seen):
    def begin(toolkit, *flags):
        return launch(
            f"{PYTHON} {FOLDER}/{toolkit[:-1]}_controls.py {seen.path} {toolkit[-1]}", *flags
        )

    return begin


def long(toolkit):
    return pytest.param(toolkit, marks=pytest.mark.long)


def rules(answer):
    return {each["rule"] for each in answer["setAside"]}


@pytest.mark.parametrize("toolkit", [long("gtk3"), "gtk4", long("qt5"), "qt6"])
def test_the_app_gets_what_a_person_s_input_gives(controls, seen, toolkit):
    run = controls(toolkit, "--allow-foreground")

    def act(words, *got, status="OBSERVED"):
        before = len(seen())
        answer = run(f"act {words} {LONG if status == 'OBSERVED' else ''}")
        assert answer.status == status, answer
        assert not got or seen()[before:][-len(got) :] == list(got), answer
        return answer

    act("fill --name Amount --text 4")
    act("fill --name Note --text urgent")
    assert "leaving-field" in rules(act("click --name Apply", "apply 4 urgent"))
    act("fill --name Amount --text 99 --timeout 0.2", status="UNEXPECTED")
    act("fill --name Volume --text 30", "volume 30")
    act("select --name Supplier --text 'Firm 25'", "supplier Firm 25")
    act("fill --name Note --text later")
    act("select --name Supplier --text Birch", "supplier Birch")
    missing = act("select --name Supplier --text Zinc --timeout 0.2", status="NOT_FOUND")
    assert missing["candidates"][0]["name"] == "Acme"
    act("click --name 'Shelf 28'", "shelf 28")
    act("click --name 'Shelf 1'", "shelf 1")
    if toolkit != "gtk4":
        act("click --name 'Depot 350'", "row Depot 350")
        for action in ("tick", "tick", "untick"):
            act(f"{action} --name 'Depot 20'")
        assert [each for each in seen() if "tick" in each] == [
            "ticked Depot 20 True",
            "ticked Depot 20 False",
        ]
    if toolkit.startswith("qt"):
        act("click --name 'Bin 50-9'", "bin 50 9")
        act("click --name 'Bin 2-0'", "bin 2 0")
        act("click --name More")
        act("click --name Archive", "archive")
    act("tick --name Rush", "rush")
    assert "ValueError: no such depot" in act("click --name Crash", status="UNEXPECTED")["failure"]


@pytest.mark.parametrize("toolkit", ["gtk3", long("gtk4"), long("qt5")])
def test_leaving_a_field_and_closing_a_menu_are_no_results(controls, seen, toolkit):
    run = controls(toolkit, "--allow-foreground")
    assert run(f"act fill --name Note --text urgent {LONG}").status == "OBSERVED"
    dead = run("act click --name Dead")
    assert (dead.status, rules(dead)) == ("NO_EFFECT", {"leaving-field"}), dead
    assert run(f"act click --name View {LONG}").status == "OBSERVED"
    dead = run("act click --name Unwired")
    assert (dead.status, rules(dead)) == ("NO_EFFECT", {"widget-mechanics"}), dead
    assert run(f"act click --name View {LONG}").status == "OBSERVED"
    # GTK 3 only draws this tick, and its popover may have gone before a capture shows it.
    allowed = ("OBSERVED", "UNPROVEN") if toolkit == "gtk3" else ("OBSERVED",)
    assert run("act click --name Wrap").status in allowed
    assert seen() == ["wrap True"]


def test_without_consent_a_field_commits_and_a_row_is_refused(controls, seen):
    run = controls("qt5")
    for words in ("fill --name Note --text urgent", "click --name Apply", "click --name Rush"):
        assert run(f"act {words} {LONG}").status == "OBSERVED"
    assert run("act click --name 'Shelf 1'").status == "FOREGROUND_REQUIRED"
    assert run(f"act click --name Wrap {LONG}")["changes"][0]["element"]["states"] == ["checked"]
    assert run(f"act untick --name Wrap {LONG}").status == "OBSERVED"
    assert seen() == ["apply 0 urgent", "rush", "wrap True", "wrap False"]


def test_a_dialog_is_accepted_but_its_closing_proves_nothing(controls, seen, tmp_path):
    run = controls("qt6", "--allow-foreground")
    fill = f"fill --name 'File name' --text {tmp_path}/sums.csv"
    # Going up enables a Back button, which does not answer the dialog.
    for words in ("click --name Export", "click --name 'Parent Directory'", fill):
        assert run(f"act {words} {LONG}").status == "OBSERVED"
    assert run(f"act accept --expect 'text=Saved sums.csv' {LONG}").status == "OBSERVED"
    assert seen() == [str(tmp_path / "sums.csv")]
    assert run(f"act click --name Rename {LONG}").status == "OBSERVED"
    closed = run("act accept")
    assert (closed.status, rules(closed)) == ("UNPROVEN", {"widget-mechanics"}), closed
    assert run("act click --name Pin").status in ("NO_EFFECT", "UNPROVEN")
    assert "says that it failed" in run(f"act click --name Print {LONG}")["reason"]
    assert run(f"act accept {LONG}").status == "OBSERVED"
    assert "says that it failed" in run(f"act click --name Mail {LONG}")["reason"]
    assert run(f"act click --name View {LONG}").status == "OBSERVED"
    assert run("act click --name 'Go Back'").status in ("NO_EFFECT", "UNPROVEN")
