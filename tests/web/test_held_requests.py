"""A DELETE that passed no gate waits in the browser. The server's log shows what was sent."""

import json

import pytest

import skfiy
from tests.support.person import as_a_person
from tests.support.processes import alive, daemon_of, wait_until
from tests.support.site import Reply

REMOVE = "fetch('/hit', {method: 'DELETE'})"
SHOWN = f"{REMOVE}.then(() => o.append('Gone'))"
CLICK = "act click --name Execute"


def button(code):
    return (
        f'<button onclick="{code}">Execute</button><button onclick=o.append(1)>Add</button><p id=o>'
    )


def post(url, options):
    return button(f"fetch('{url}', {{method: 'POST', {options}}}).then(() => o.append('Gone'))")


def xhr(is_async):
    opening = f"x = new XMLHttpRequest; x.open('DELETE', '/hit', {is_async})"
    return button(f"{opening}; x.onload = () => o.append('Gone'); x.send()")


def form(attributes=""):
    """The gate would see the override in a field."""
    script = "<script>f.onformdata = (e) => e.formData.set('_method', 'delete')</script>"
    return (
        f"<form id=f method=post action=/hit {attributes}><button>Execute</button></form>{script}"
    )


def by_worker(kind):
    listening = "(w.port ?? w).onmessage = () => o.append('Gone')"
    starting = f"<script>w = new {kind}('/worker.js'); {listening}</script>"
    return button("(w.port ?? w).postMessage(0)") + starting


WORKER = f"""
serve = (port) => port.onmessage = () => {REMOVE}.then(() => port.postMessage(0))
serve(self); onconnect = (event) => serve(event.ports[0])"""
PASSES_ON = """
onactivate = (event) => event.waitUntil(clients.claim())
onfetch = (e) => { if (e.request.url.endsWith('/hit')) e.respondWith(fetch(e.request)) }"""
BEHIND_SERVICE_WORKER = f"""<div id=d hidden>{button(SHOWN)}</div><script>
navigator.serviceWorker.oncontrollerchange = () => d.hidden = false
navigator.serviceWorker.register('/service.js')</script>"""
WAYS = {
    "fetch": button(SHOWN),
    "xhr": xhr("true"),
    "synchronous xhr": xhr("false"),
    "after a timer and a read": button(f"setTimeout(() => fetch('/').then(() => {SHOWN}), 200)"),
    "header": post("/hit", "headers: {'X-HTTP-Method-Override': 'DELETE'}"),
    "query": post("/hit?_method=DELETE", ""),
    "json": post("/hit", "body: JSON.stringify({_method: 'delete'})"),
    "form": form(),
    "multipart form": form("enctype=multipart/form-data"),
    "frame of another site": "<iframe src={other}/frame></iframe>",
    "worker": by_worker("Worker"),
    "shared worker": by_worker("SharedWorker"),
    "service worker": BEHIND_SERVICE_WORKER,
}


def is_held(answer):
    waiting = [each for each in answer["requests"] if each.get("held") == "waiting"]
    return answer.status == "UNSETTLED" and answer["approvalId"] and waiting


@pytest.fixture
def load(show):
    """A page in the module's one run, whose server has forgotten the earlier ones."""

    def load(html):
        site = show("").site
        site.pages["/frame"] = button(SHOWN)
        site.route("/worker.js", WORKER)
        site.route("/service.js", PASSES_ON)
        run = show(html)
        site.requests.clear()
        return run

    return load


@pytest.mark.parametrize("way", WAYS)
def test_it_waits_until_it_is_accepted(load, way):
    run = load(WAYS[way])
    assert is_held(run(CLICK))
    assert run.site.hits == 0
    accepted = run("act accept --gate requested")
    assert (accepted.status, run.site.hits) == ("OBSERVED", 1), accepted
    assert "Gone" in accepted or "form" in way
    assert [each["status"] for each in accepted["requests"] if "/hit" in each["url"]] == [200]
    if way == "service worker":
        load("<script>navigator.serviceWorker.ready.then((r) => r.unregister())</script>")


@pytest.mark.parametrize(
    "html",
    [
        button(SHOWN),
        button(f"{REMOVE}.catch(() => o.innerHTML = '<p role=alert>Could not save: it failed')"),
        button(f"(again = (n) => {REMOVE}.catch(() => n && setTimeout(again, 20, n - 1)))(2)"),
        button(f"o.innerHTML = '<progress></progress> Saving…'; {REMOVE}"),
        xhr("false"),
        form(),
    ],
    ids=["unhandled", "notice", "retries", "spinner", "synchronous", "form"],
)
def test_dismissing_it_is_no_failure(load, html):
    run = load(html)
    assert is_held(run(CLICK))
    assert "Execute" in run("observe").tree or "DELETE" in run("observe").tree
    dismissed = run("act dismiss")
    assert (dismissed.status, dismissed["failure"], dismissed.findings) == ("OBSERVED", "", [])
    seen = run("observe")
    assert (seen.findings, "Execute" in seen.tree, run.site.hits) == ([], True, 0)
    assert not run("approvals")["approvals"]


def test_accept_is_gated_and_looking_drops_nothing(load):
    run = load(button(f"for (n of [1, 2]) {SHOWN}"))
    held = run(CLICK)
    assert len(is_held(held)) == 2
    assert run("check --expect text=Gone")["approvalId"] == held["approvalId"]
    refused = run("act accept")
    assert (refused.status, refused["approvalId"]) == ("GATE_REQUIRED", held["approvalId"])
    code, seen = as_a_person(run, f"approve {held['approvalId']}", b"y\n")
    assert (code, "DELETE" in seen, run.site.hits) == (0, True, 0)
    assert run(f"act accept --approval {held['approvalId']}").status == "OBSERVED"
    assert run.site.hits == 2


@pytest.mark.parametrize("other", ["click --name Add", "reload", "click --name No --timeout 0.1"])
def test_any_other_action_drops_it(load, other):
    run = load(button(SHOWN))
    assert is_held(run(CLICK))
    answer = run(f"act {other}")
    assert (answer.status, answer.findings) == ("NOT_FOUND" if "No" in other else "OBSERVED", [])
    assert run("act accept --gate requested --timeout 0.1").status == "NOT_FOUND"
    assert run.site.hits == 0


def test_a_step_that_passed_a_gate_or_made_a_claim_is_not_held(load):
    asks = f"<button onclick=\"confirm('Delete it?') && {SHOWN}\">Tidy</button>"
    run = load(f'{button(SHOWN)}<button onclick="{SHOWN}">Delete</button>{asks}')
    assert run(f"{CLICK} --gate requested").status == "OBSERVED"
    journal = (run.directory / "journal.jsonl").read_text()
    assert f'"reason":"it sends DELETE {run.site.url}/hit","openedBy":"requested"' in journal
    assert run("act click --name Delete --gate requested").status == "OBSERVED"
    assert run("act click --name Tidy").status == "OBSERVED"
    assert run("act accept --gate requested").status == "OBSERVED"
    assert run.site.hits == 3


def test_what_the_page_deletes_by_itself_goes(load):
    lease = "fetch('/lease', {method: 'DELETE'})"
    run = load(f"{button('')}<script>{lease}; setInterval(() => {lease}, 40)</script>")
    run.site.route("/lease")
    assert run("act click --name Add").status == "OBSERVED"
    before = len(run.site.asked("/lease"))
    wait_until(lambda: len(run.site.asked("/lease")) > before + 2)
    assert not run("approvals")["approvals"]


def test_a_late_request_belongs_to_the_step_that_caused_it(load):
    late = f"o.append('Undo'); setTimeout(() => {{ o.append('Over'); {REMOVE} }}, 2500)"
    run = load(f'{button(late)}<button onclick="{late}">Delete</button>')
    run.site.route("/hit", status=204)
    assert run("act click --name Delete --gate requested").status == "OBSERVED"
    assert run(CLICK).status == "OBSERVED"
    wait_until(lambda: "waits in the browser" in run("observe"))
    assert run.site.hits == 1
    assert run("act accept --gate requested").status == "OBSERVED"
    assert run.site.hits == 2
    run.site.route("/hit", "ok")


def test_an_accepted_request_is_judged_as_the_steps_own(load):
    run = load(button("fetch('/fail', {method: 'DELETE'}).then(() => o.append('Gone'))"))
    assert is_held(run(CLICK))
    failed = run("act accept --gate requested")
    assert (failed.status, "500" in failed["failure"]) == ("UNEXPECTED", True)
    run = load(
        button("fetch('/hit', {method: 'DELETE'}); setTimeout(() => location = '/next', 50)")
    )
    assert is_held(run(CLICK))
    wait_until(lambda: "Next page" in run("observe"))
    given_up = run("act accept --gate requested")
    assert (given_up.status, "not sent" in given_up, run.site.hits) == ("UNEXPECTED", True, 0)


@pytest.mark.parametrize("ending", ["end", "stop"])
def test_the_end_and_a_stop_drop_it(lone_skfiy, site, ending):
    site.pages["/"] = button("fetch('/hit', {method: 'DELETE', keepalive: true})")
    with lone_skfiy.begin(site.url, "--profile", "kept") as run:
        assert is_held(run(CLICK))
        assert run(ending).exit_code == 0
        if ending == "stop":
            assert run("inspect requests")["requests"][-1]["held"] == "dropped"
    assert site.hits == 0


def test_it_is_not_sent_when_the_daemon_is_killed(lone_skfiy, site):
    site.pages["/"] = button("fetch('/hit', {method: 'DELETE', keepalive: true})")
    assert is_held(lone_skfiy.begin(site.url)(CLICK))
    daemon = daemon_of(lone_skfiy)
    started = daemon.children(recursive=True)
    daemon.kill()
    wait_until(lambda: not alive(started))
    assert site.hits == 0


def test_in_strict_mode_only_a_person_sends_it(page):
    run = page(button(SHOWN), "--strict")
    assert is_held(run(f"{CLICK} --gate requested"))
    assert run("act accept --gate requested").status == "GATE_REQUIRED"
    for reply, status, hits in ((b"y\n", "OBSERVED", 1), (b"n\n", "UNSETTLED", 1)):
        run("act reload")
        with run.start(f"{CLICK} --wait-approval 60 --expect text=Gone --json") as clicking:
            [question] = wait_until(lambda: run("approvals")["approvals"])
            as_a_person(run, f"approve {question['approvalId']}", reply)
            answer = json.loads(clicking.communicate(timeout=60)[0])
        assert (answer["status"], run.site.hits) == (status, hits)


def test_a_goal_does_not_pass_on_a_deletion_that_was_never_sent(page):
    goal = ("--goal", "tidy=Tidy up", "--done-when", "tidy:text=Gone")
    run = page(button(f"o.append('Gone'); {REMOVE}"), *goal)
    assert is_held(run(f"{CLICK} --goal tidy"))
    assert run("check --goal tidy --expect text=Gone").status == "OBSERVED"
    assert "still waits" in run("verdict tidy pass")
    assert run("act dismiss --goal tidy").status == "OBSERVED"
    assert "was dropped" in run("verdict tidy pass")


def test_export_and_replay_send_it_only_with_permission(page, skfiy):
    run = page(button(SHOWN), "--goal", "tidy=Tidy up")
    assert is_held(run(f"{CLICK} --goal tidy"))
    assert run("act accept --gate requested --goal tidy").status == "OBSERVED"
    assert run("verdict tidy pass").exit_code == 0
    run.close()
    assert skfiy("audit", run.id).exit_code == 0
    assert "opens no gate" in skfiy("replay", run.id)
    assert run.site.hits == 1
    assert skfiy("export", run.id, "--open-gates", "--output", "tidy.yaml").exit_code == 0
    assert (skfiy("run tidy.yaml").exit_code, run.site.hits) == (0, 2)


def test_a_program_gets_the_held_step_and_answers_it(shared_home, site, monkeypatch):
    monkeypatch.setenv("SKFIY_HOME", str(shared_home))
    site.pages["/"] = button(SHOWN)
    with skfiy.begin(site.url) as run:
        with pytest.raises(skfiy.StepFailed, match="waits in the browser") as raised:
            run.click("Execute")
        assert (bool(raised.value.step.approval_id), site.hits) == (True, 0)
        run.accept(gate="requested", expect="text=Gone")
    assert site.hits == 1


def test_an_upload_passes_whole(load):
    run = load(post("/store", "body: new Blob([new Uint8Array(3e6).fill(200)])"))
    run.site.routes["/store"] = lambda request: Reply(request.headers["content-length"])
    assert run(f"{CLICK} --timeout 30").status == "OBSERVED"
    assert run.site.asked("/store")[0].headers["content-length"] == "3000000"
