"""Targets by test id, selector and place."""

import pytest

from skfiy.model.errors import BadInput
from skfiy.model.selectors import check_selector

PAGE = """
<button data-testid='a "b"' onclick="hit('id')">Add</button>
<x-card class=outer><template shadowrootmode=open>
  <p><button class=in onclick="hit('shadow')">Add</button></p></template></x-card>
<button onclick="hit('third')">Add</button>
<iframe id=pay srcdoc="<button onclick='parent.hit(`frame`)'>Add</button>"></iframe>
<div data-cy=town><label>Town <input oninput="hit(value)"></label></div>
<button id=erase onclick="hit('erase')"><b>Delete account</b></button>
<button id=off disabled>Off</button>
<p id=secret hidden>kept-back</p>
<a href="/reset?token=q7Zp4kLm9Xw2Rt5Vb8Nc">Reset</a>
<ul>ROWS</ul><p id=o></p>
<script>function hit(what) { fetch(`/hit?what=${what}`); o.append(what) }</script>
""".replace("ROWS", "".join(f"<li><button onclick='hit({n})'>Pick</button>" for n in range(1, 451)))


def test_targets_cross_shadow_roots_and_frames_and_keep_reach_and_gates(page):
    run = page(PAGE)
    steps = (
        """click --test-id 'a "b"'""",
        "click --selector 'x-card.outer p > .in'",
        "click --selector '#pay button'",
        "click --name Add --nth 2",
        "click --name Add --nth 4",
        "fill --test-id town --text Oslo",
        "click --name Pick --nth 430",
        "check --role listitem --expect count=450",
        "check --selector 'a[href^=\"/reset?token=\"]' --expect count=1",
        "check --selector 'a[href^=\"/reset?token=q\"]' --expect count=0",
        "check --selector '#secret' --expect count=0",
    )
    assert run("batch", *steps).status == "OBSERVED"
    refused = {
        "--name Add --nth 5": "NOT_FOUND",
        "--selector 'body > button'": "AMBIGUOUS",
        "--selector '#erase b'": "GATE_REQUIRED",
        "--selector '#off'": "NOT_ENABLED",
        "--selector '#secret'": "NOT_VISIBLE",
        "--selector 'button:has-text(Add)'": "bad_selector",
        "--ref e1 --nth 1": "usage",
        "--selector b --name Add": "usage",
    }
    answers = {flags: run(f"act click {flags} --timeout 0.1") for flags in refused}
    assert {flags: answer.status for flags, answer in answers.items()} == refused
    assert not any("kept-back" in answer for answer in answers.values())
    hits = [each.query["what"] for each in run.site.asked("/hit")]
    assert hits == ["id", "shadow", "frame", "shadow", "frame", "Oslo", "430"]


def test_a_twin_behind_a_modal_does_not_count_even_out_of_view(page):
    run = page(
        "<div style='height:2000px'></div><label>Name <input></label>"
        "<div style='position:fixed;inset:0;background:#0008'><div style='background:#fff'>"
        "<label>Name <input oninput=\"fetch('/hit')\"></label></div></div>"
    )
    assert run("act fill --name Name --text Ada").status == "OBSERVED"
    assert run.site.hits == 1


@pytest.mark.parametrize(
    "selector",
    [
        "input[value^=a]",
        "html:has(meta[CONTENT*='a' i]) button",
        "[data-token$=a]",
        r"[\76 alue^=a]",
        "[*|value^=a]",
        "[value/**/^=a]",
        "[value^=a",
        r"[href^=\61]",
        "button[",
        " ",
    ],
)
def test_a_selector_that_could_spell_out_a_hidden_value_is_refused(selector):
    with pytest.raises(BadInput, match="selector"):
        check_selector(selector)


def test_common_selectors_are_taken():
    check_selector(r"""form:has([value=update]) a[href$='/issues'], [class*="btn" i] .w-1\/2""")


def test_a_drawn_switch_and_slider_have_their_role_and_name(page):
    unseen = "position:absolute;width:1px;height:1px;overflow:hidden;clip-path:inset(50%)"
    run = page(
        "<div style='display:inline-flex' onclick=\"s.checked ^= 1; fetch('/hit');"
        " lastChild.style.background = s.checked ? 'blue' : 'grey'\">"
        "<input id=s type=checkbox role=switch aria-label=Alerts"
        " style='position:absolute;width:0;height:0;opacity:0;margin:0'>"
        "<span style='width:40px;height:20px;background:grey;cursor:pointer'></span></div>"
        f"<div style='width:20px'><div style='{unseen}'><input type=range aria-label=Humidity"
        " value=5 oninput=\"n.textContent = value; fetch('/hit')\"></div><b id=n>5</b></div>"
    )
    assert 'switch "Alerts"' in run.tree
    assert 'slider "Humidity"' in run.tree
    assert "generic" not in run.tree
    steps = "tick --name Alerts", "press --name Humidity --key Right --expect value=6"
    assert run("batch", *steps).status == "OBSERVED"
    assert run.site.hits == 2
