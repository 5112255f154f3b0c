import pytest

from tests.apps.planted import Planted
from tests.apps.tally import Tally

LONG = "--timeout 30"


@pytest.mark.parametrize("toolkit", ["gtk", "qt"])
@pytest.mark.long
def test_planted_bugs_get_the_right_answers(skfiy, desktop, toolkit):
    """The app updates the model behind its Name field only on real key presses."""
    tally = Tally()
    run = Planted(toolkit).flow(skfiy, desktop, tally)
    assert not tally.faults, "\n\n".join(map(repr, tally.faults))
    assert skfiy("audit", run.directory).exit_code == 0
    for report in ("report.md", "report.html"):
        text = (run.directory / report).read_text()
        assert "as an accessibility action" in text
        assert "through the real pointer and keyboard" in text


@pytest.mark.parametrize("toolkit", ["gtk", "qt"])
def test_each_action_uses_the_least_intrusive_input(planted, seen, person, toolkit):
    run, place = planted(toolkit), person("where")
    assert run(f"act click --name Sort {LONG}")["rung"] == "accessibility"
    assert run(f"act hotkey --key ctrl+t {LONG}")["rung"] == "process"
    assert run(f"act click --name 'Far below' {LONG}").status == "OBSERVED"
    assert run("act hotkey --key ctrl+d").status == "GATE_REQUIRED"
    refused = run("act double-click --name 'Person 2'")
    assert (refused.status, refused.exit_code) == ("FOREGROUND_REQUIRED", 3)
    assert (seen(), person("where")) == (["sort", "sort", "far"], place)

    opened = run(f"act double-click --name 'Person 2' --foreground {LONG}")
    assert (opened.status, opened["rung"]) == ("OBSERVED", "foreground")
    assert run(f"act drag --name Card --to-name Basket --foreground {LONG}").status == "OBSERVED"
    assert seen()[3:] == ["opened Person 2", "dropped card"]

    row = run.ref("Person 1")
    assert run(f"act click --name Add {LONG}").status == "OBSERVED"
    assert run(f"act double-click --ref {row} --foreground {LONG}").status == "OBSERVED"
    assert seen()[-1] == "opened Person 1"
    assert "scroll" in run(f"act scroll --ref {row} --by 0,900 --foreground {LONG}")
    assert run(f"act click --ref {row}").status == "STALE"
    assert person("where") != place
    run.close()
    assert person("where") == place


def test_in_strict_mode_only_a_person_gives_the_real_pointer(planted, seen):
    held = planted("gtk", "--strict")("act click --name Count --foreground --gate requested")
    assert (held.status, "real pointer" in held, seen()) == ("GATE_REQUIRED", True, [])


def test_an_item_of_an_open_menu_closes_it(planted, seen):
    run = planted("qt")
    assert "Sort" in run(f"act click --name Tools {LONG}")
    assert "disappeared" in run(f"act click --name Sort {LONG}")
    assert run(f"act click --name Count {LONG}").status == "OBSERVED"
    assert seen() == ["sort", "count"]


@pytest.mark.parametrize("toolkit", ["gtk", "qt"])
def test_a_menu_that_only_closes_is_no_effect(planted, toolkit):
    run = planted(toolkit)
    ticks = {"Wrap": "OBSERVED"} if toolkit == "gtk" else {}
    for item, status in ({"Unwired": "NO_EFFECT", "Sort": "OBSERVED"} | ticks).items():
        assert run(f"act click --name Tools {LONG}").status == "OBSERVED"
        answer = run(f"act click --name {item} {LONG}")
        assert answer.status == status, answer


def test_a_dialog_is_gated_by_its_question(planted, seen):
    run = planted("qt")
    opened = run(f"act click --name Tidy --expect dialog {LONG}")
    assert 'button "OK"' in opened.tree
    covered = run("act click --name Count --timeout 0.1")
    assert (covered.status, 'by dialog "Notes"' in covered["reason"]) == ("NOT_VISIBLE", True)
    for action in ("accept", "click --name OK", "press --key Space", "type --text ' '"):
        assert run(f"act {action}").status == "GATE_REQUIRED"
    assert seen() == []
    assert run(f"act accept --gate requested {LONG}").status == "OBSERVED"
    assert seen() == ["erased"]
    # Qt now gives the dialog's addresses to other elements.
    assert run(f"act click --name 'Delete all' --gate requested {LONG}").status == "OBSERVED"


def test_a_password_shows_nowhere(planted, seen):
    secret = "tr0ub4dor-and-3"
    run = planted("gtk", env={"SKFIY_PASSWORD": secret})
    assert run(f"act fill --name Password --secret password {LONG}").status == "OBSERVED"
    assert "[password] [filled]" in run("observe").tree
    assert run(f"act press --key Enter {LONG}").status == "OBSERVED"
    assert seen() == [f"{len(secret)} characters"]
    assert run("observe --screenshot")["observation"]["screenshot"]

    assert secret not in run(f"act fill --name Name --text {secret} {LONG}")
    assert "secret" in run("observe --screenshot")["observation"]["withheld"]
    run.close()
    stored = [file.read_bytes() for file in run.directory.rglob("*") if file.is_file()]
    assert not any(secret.encode() in content for content in stored)


def test_a_secret_that_is_typed_into_no_field_ends_the_screenshots(planted):
    run = planted("qt", env={"SKFIY_PASSWORD": "tr0ub4dor-and-3"})
    assert run(f"act type --name Agree --secret password {LONG}")["rung"] == "process"
    assert "secret" in run("observe --screenshot")["observation"]["withheld"]


def test_a_frozen_app_is_unsettled_and_blocks_no_other_run(planted, launch, seen):
    other = launch("galculator", "--private-desktop")
    run = planted("gtk")
    frozen = run("act click --name Freeze --timeout 0.3")
    assert (frozen.status, frozen["reason"]) == ("UNSETTLED", "The app does not answer.")
    assert other(f"act click --name 7 {LONG}").status == "OBSERVED"
    assert seen() == []
    seen.path.with_suffix(".thaw").touch()
    assert run(f"check --expect text=thawed {LONG}").status == "OBSERVED"
    assert seen() == ["thawed"]
