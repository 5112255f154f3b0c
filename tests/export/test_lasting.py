"""An exported test finds its targets again, and does not depend on the machine's speed."""

import time

import yaml

from tests.evidence.runs import Run
from tests.support.projects import run_pytest
from tests.support.site import Reply

PAGE = """
<button onclick="hit('first')">Add</button><button data-testid=more onclick="hit('id')">Add</button>
<button onclick="hit('third')">Add</button>
<a href=# onclick="hit('badge'); return false">Inbox <b id=badge></b></a>
<ul ondragover="return false" ondrop="hit(`${from}>${event.target.closest('li').firstChild.data}`)"
  ondragstart="from = event.target.parentNode.firstChild.data">
  <li>Tea<b role=button draggable=true>Drag</b><li>Jam<b role=button draggable=true>Drag</b></ul>
<div class=editor contenteditable style="height:40px" oninput="hit(textContent)"></div>
<button onclick="fetch('/slow').then(() => this.after('Done'))">Build</button><p id=o></p>
<button onclick="help.hidden = false">Help</button>
<h2 id=help hidden><span style="position:absolute;width:1px;height:1px;overflow:hidden">Section:
  </span>Questions</h2>
<script>
  badge.textContent = Date.now() % 1000
  function hit(what) { fetch(`/hit?what=${what}`); o.textContent = what }
</script>
"""


def test_twins_a_drag_an_editor_and_a_slow_step(skfiy, page, site):
    delays = [2]
    site.routes["/slow"] = lambda _: Reply(time.sleep(delays.pop() if delays else 0) or "")
    run = page(PAGE)

    def refs(part):
        lines = [line for line in run.tree.splitlines() if part in line]
        return [line.partition("ref=")[2].partition("]")[0] for line in lines]

    steps = (
        f"click --ref {refs('Add')[1]}",
        f"click --ref {refs('Add')[2]}",
        f"click --ref {refs('Inbox')[0]}",
        f"drag --ref {refs('Drag')[0]} --to-ref {refs('Drag')[1]}",
        f"fill --ref {refs('textbox')[0]} --text Hello",
        "click --name Help",
    )
    assert run("batch", *steps).status == "OBSERVED"
    run("act click --name Build --timeout 0.05")
    (skfiy.directory / "tests").mkdir()
    assert run("check --expect text=Done --expect 'command=test -d tests'").status == "OBSERVED"
    recorded = [each.query["what"] for each in site.asked("/hit")]

    skfiy("export", run.id, "--output", "tests/test_it.py")
    skfiy("export", run.id, "--output", "tests/test_it.yaml")
    text = (skfiy.directory / "tests/test_it.yaml").read_text()
    exported = yaml.safe_load(text)["goals"][0]["steps"]
    assert [
        {k: v for k, v in s.items() if k not in ("expect", "timeout")} for s in exported[:5]
    ] == [
        {"click": None, "test-id": "more"},
        {"click": "Add", "role": "button", "nth": 3},
        {"click": "Inbox", "role": "link"},
        {"drag": "Drag", "role": "button", "row": "Tea", "to-name": "Drag", "to-row": "Jam"},
        {"fill": None, "selector": "div.editor", "text": "Hello"},
    ]
    assert "2 passed" in run_pytest(skfiy)
    assert [each.query["what"] for each in site.asked("/hit")] == recorded * 3


def test_a_slow_step_may_settle_or_not_and_gets_more_time(skfiy, tmp_path):
    run = Run(tmp_path / "r1").step("UNSETTLED").check().judge()
    slow, check = yaml.safe_load(skfiy("export", run.end().folder)["text"])["goals"][0]["steps"]
    assert ("status" in slow, "UNSETTLED" in slow["allow"]) == (False, True)
    assert (slow["timeout"], check["timeout"]) == (30, 30)
