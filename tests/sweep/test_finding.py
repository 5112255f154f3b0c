"""What a sweep finds, and what it must not take for a finding."""

import re
import shlex
from pathlib import Path

import msgspec
import pytest

from skfiy.core.text import text_of
from skfiy.testing.commands import SweepResult
from skfiy.testing.demo import serve
from tests.apps.planted import GTK, Witness
from tests.docs.manual import examples
from tests.docs.reader import ADDRESS, assert_shown
from tests.support.site import Reply

HIDDEN = """
<script>const show = (id) => { document.getElementById(id).hidden = false }</script>
<div role=tablist>
  <button role=tab aria-selected=true id=a onclick="pick(0)">First</button>
  <button role=tab id=b onclick="pick(1)">Second</button>
</div>
<p id=p hidden><button onclick="d.showModal()">Options</button></p>
<dialog id=d aria-label=Options>
  <input type=email required aria-label=Address form=f>
  <form id=f onsubmit="show('last'); this.hidden = true; return false"><button>Next</button></form>
  <button id=last hidden>Finish</button>
</dialog>
<a href=/more>More</a>
<script>function pick(n) { a.ariaSelected = !n; b.ariaSelected = !!n; p.hidden = !n }</script>
"""
MORE = """
<button onclick="nothing.here()">Throw</button>
<button onclick="this.after('!')"><svg width=9 height=9></svg></button>
<a href=/missing>Manual</a>
"""


@pytest.mark.long
def test_a_desktop_app_has_its_dead_controls_and_nothing_else(skfiy, tmp_path):
    seen = Witness(tmp_path / "witness")
    launch = shlex.join(GTK.argv(seen))
    answer = skfiy("sweep", "--launch", launch, "--private-desktop", "--writes", "--skip", "Freeze")
    dead = ['button "Dead" ignores click', 'menuitem "Unwired" ignores click']
    assert [each["summary"] for each in answer["findings"]] == dead
    assert {"count", "sort", "far", "paint", "stored Sample"} < set(seen())
    assert not {"deleted", "delete all", "erased"} & set(seen())


@pytest.mark.long
def test_the_demo_has_its_planted_bugs_and_nothing_else(skfiy):
    with serve() as app:
        answer = skfiy("sweep", app.url, "--writes")
    assert [(each["kind"], each["summary"]) for each in answer["findings"]] == [
        ("dead_control", 'button "Export" in "Plants" ignores click'),
        ("covered", 'button "Water now": it is covered by note "Spring sale"'),
        ("network", f"POST {app.url}api/name failed: status 500"),
    ]
    assert (answer.exit_code, answer["tried"], answer["isComplete"]) == (1, 8, True)
    garden = app.garden
    assert garden.plants == ["Basil", "Cherry tomato", "Mint", "Tomatillo", "Sample"]
    assert (garden.failed_saves, garden.reminders) == (2, False)
    command, _, shown = examples("sweep", "console")[1].partition("\n")
    assert command == f"$ skfiy sweep {ADDRESS} --writes"
    assert_shown(shown, text_of(msgspec.json.decode(answer.stdout, type=SweepResult)))
    assert skfiy("audit", answer["runDir"]).exit_code == 0
    cards = re.findall(
        r'(?s)<article class="card flaw">.*?</article>', Path(answer["report"]).read_text()
    )
    assert [('<rect class="target"' in card, "<b>click</b>" in card) for card in cards] == [
        (True, True)
    ] * 3


def test_by_default_the_demos_data_stays_as_it_was(skfiy):
    with serve() as app:
        plants, reminders = list(app.garden.plants), app.garden.reminders
        printed = skfiy.text("sweep", app.url)
    garden = app.garden
    assert (garden.plants, garden.reminders, garden.failed_saves) == (plants, reminders, 0)
    assert_shown(examples("sweep", "console")[0].partition("\n")[2], printed)


@pytest.mark.long
def test_it_looks_behind_tabs_dialogs_forms_and_links(sweep, page, site):
    answer = sweep(HIDDEN, pages={"/more": MORE})
    found = {each["kind"]: each for each in answer["findings"] if "Throw" not in each["summary"]}
    assert answer.found == {
        'dead_control: button "Finish" in "Options" ignores click',
        'dead_control: button "Throw" ignores click',
        "unnamed: button has no accessible name",
        f"console: Uncaught ReferenceError: nothing is not defined ({site.url}/more:2)",
        f"network: GET {site.url}/missing failed: status 404",
    }
    run = page(HIDDEN)
    for repro in found["dead_control"]["steps"]:
        flag = {"navigate": "--url", "press": "--key"}.get(repro["action"], "--text")
        target = ("--role", repro["role"], "--name", repro["name"]) if "role" in repro else ()
        step = run(
            "act", repro["action"], *target, *([flag, repro["given"]] if "given" in repro else [])
        )
    assert (step.status, step["target"]["name"]) == ("NO_EFFECT", "Finish")


@pytest.mark.long
def test_a_control_that_rightly_does_nothing_is_not_reported(sweep):
    answer = sweep("""
        <button role=tab aria-selected=true>Inbox</button>
        <button onclick="fetch('/hit')">Refresh</button>
        <button onclick="o.textContent = 'Day'">Day</button>
        <button onclick="o.textContent = 'Week'">Week</button> <p id=o>Day</p>
        <input aria-label=Filter id=f> <button onclick="f.value = ''">Clear</button>
        <form><input aria-label=Note><button type=reset>Reset</button></form>
        <input type=range aria-label=Volume value=100>
        <style>nav div { display: none } nav:hover div { display: block }</style>
        <nav><a href=#>Help</a><div><a href=/>Home</a></div></nav>""")
    assert (answer.found, answer.exit_code, answer["tried"]) == (set(), 0, 8), answer
    assert answer.skipped == {
        'tab "Inbox"': "it is the current choice already",
        'button "Refresh"': "it sent a request, and showed nothing new",
        'link "Help"': "it opens on hover",
    }


def test_a_problem_that_occurs_only_once_is_not_reported(sweep):
    answer = sweep("""<button onclick="if (localStorage.seen) this.after('!'); else {
        localStorage.seen = 1; console.error('Cold start') }">Flaky</button>""")
    assert answer.found == set()
    assert list(answer.skipped.values()) == ["a second try did not confirm the first"] * 2


@pytest.mark.long
def test_rejected_input_a_blocked_origin_and_a_count_of_errors_are_not_reported(sweep, site):
    site.routes["/reject"] = lambda _request: Reply(status=422)
    answer = sweep(
        f"""<button onclick="fetch('/reject', {{method: 'POST'}}); this.after('!')">Save</button>
        <button onclick="new Image().src = '{site.other}/hit'; this.after('!')">Picture</button>
        <button onclick="for (const c of 'abcdefghijkl') console.error(c); this.after('!')">
        Noise</button>""",
        *("--writes", "--allow-origin", "localhost:1"),
    )
    assert (bool(site.asked("/reject")), site.hits) == (True, 0)
    errors = [finding["id"] for finding in answer["findings"]]
    assert errors == [f"console {letter}" for letter in "abcdefghij"]


@pytest.mark.long
def test_it_goes_behind_a_banner_and_into_a_pop_up(sweep):
    answer = sweep(
        """<button>Dead</button> <button onclick="open('/popup', 'p', 'width=400')">Pick</button>
        <div style="position: fixed; inset: 0; background: #fff8; padding: 99px">
        <button onclick="this.parentNode.remove()">Got it</button></div>""",
        pages={"/popup": '<button onclick="window.close()">Take</button>'},
    )
    assert answer.found == {'dead_control: button "Dead" ignores click'}, answer
    assert (answer["tried"], answer.skipped) == (4, {})
