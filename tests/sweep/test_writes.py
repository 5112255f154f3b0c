"""No write leaves the browser without --writes, and no sweep passes behind a closed sign-in."""

import json
import shlex
import threading
from contextlib import suppress
from pathlib import Path

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from tests.apps.planted import GTK, Witness
from tests.support.site import Reply
from tests.sweep.test_safety import CREDENTIALS, LOGIN, guard

POST = "fetch('/hit', {method: 'POST'})"
WRITERS = {
    "Fetch": f"{POST}.then((answer) => answer.json()).then(() => this.after('Saved'))",
    "Put": "fetch('/hit', {method: 'PUT'}).catch(() => alert('It failed'))",
    "Execute": "fetch('/hit', {method: 'DELETE'})",
    "Request": "x = new XMLHttpRequest; x.open('PATCH', '/hit'); x.send(); this.after('Saved')",
    "Beacon": "navigator.sendBeacon('/hit')",
    "Blind": "fetch('{other}/hit', {method: 'POST', mode: 'no-cors'})",
    "Worker": "worker.postMessage(0)",
    "Shared": "shared.port.postMessage(0)",
    "Mutation": "ask('mutation { add }')",
}
SHARES = "onconnect = (e) => e.ports[0].onmessage = onmessage"
SCRIPTS = """<script>
worker = new Worker('/worker.js'); shared = new SharedWorker('/worker.js')
ask = (query) => fetch('/graphql', {method: 'POST', body: JSON.stringify({query})})
onpagehide = () => navigator.sendBeacon('/hit?leaving')
</script>"""


def buttons(codes):
    return "".join(f'<button onclick="{code}">{name}</button>' for name, code in codes.items())


def withheld(answer):
    return {each["control"]: each["requests"] for each in answer["withheld"]}


def writes(site):
    return [each for each in site.requests if each.method not in ("GET", "OPTIONS")]


def test_writes_are_blocked_and_their_controls_are_not_judged(sweep, site, skfiy):
    site.route(
        "/worker.js",
        f"onmessage = () => {POST}; {SHARES}",
    )
    site.route("/graphql", "{}")
    reader = {"Query": "ask('{ mutation }').then(() => this.after('Read'))", "Dead": ""}
    answer = sweep(
        f"""{buttons(WRITERS | reader)}{SCRIPTS}<a href=/read>Letter</a>
        <form method=post action=/hit><button>Form</button></form>
        <form method=post action=/hit target=_blank><button>Tab</button></form>""",
        "--profile",
        "writes",
        pages={"/read": "Dear all<script>fetch('/seen', {method: 'POST'})</script>"},
    )
    assert [(each.query, each.body) for each in writes(site)] == [({}, '{"query":"{ mutation }"}')]
    assert answer.found == {'dead_control: button "Dead" ignores click'}, answer
    assert set(withheld(answer)) == {f'button "{name}"' for name in (*WRITERS, "Form", "Tab")}
    assert withheld(answer)['button "Put"'] == ["PUT /hit"]
    assert (answer["tried"], "POST /seen" in answer["otherWithheld"]) == (3, True)
    for name in ("report.html", "report.md"):
        assert "11 controls were kept from writing" in Path(answer["runDir"], name).read_text()
    assert skfiy("audit", answer["runDir"]).exit_code == 0


def test_with_writes_all_but_a_delete_is_sent(sweep, site):
    shown = f"{POST}.then(() => this.after('Saved'))"
    answer = sweep(buttons({"Save": shown, "Execute": WRITERS["Execute"]}), "--writes")
    assert [each.method for each in writes(site)] == ["POST"]
    assert (answer.exit_code, withheld(answer)) == (0, {'button "Execute"': ["DELETE /hit"]})


def test_start_up_requests_and_named_reads_are_sent(sweep, site):
    site.route("/rows", "Rows")
    site.route("/table", "More")
    load = "fetch('/rows', {method: 'POST'}).then(() => d.hidden = false)"
    more = "fetch('/table', {method: 'POST'}).then(() => this.after('More'))"
    codes = {"Save": POST, "Again": load, "More": more}
    answer = sweep(f"<p id=d hidden>{buttons(codes)}<script>{load}</script>", "--reads", "/table")
    assert (answer.exit_code, answer["tried"], site.hits) == (0, 1, 0), answer
    assert set(withheld(answer)) == {'button "Save"', 'button "Again"'}


def test_a_get_that_may_store_is_blocked_and_twin_pages_share_their_controls(sweep, site):
    links = "<a href=/hit/star>Star</a> <a href=?style=split>Split</a> <a href=?page=2>More</a>"
    language = buttons({"Deutsch": "fetch('/?lang=de').then(() => location.reload())"})
    toolbar = buttons({name: f"fetch('/{name}'); this.after('Done')" for name in "ABC"})
    for name in "ABC":
        site.route(f"/{name}", "")
    pages = {f"/{name}": f"{toolbar}<a href=/help>Help</a>" for name in ("ada", "bo", "cy")}
    index = "".join(f"<a href={path}>{path}</a> " for path in pages)
    answer = sweep(f"{links}{language}{index}", pages=pages | {"/help": "Help"})
    assert withheld(answer) == {
        'link "Star"': ["GET /hit/star"],
        'link "Split"': ["GET /?style=split"],
        'button "Deutsch"': ["GET /?lang=de"],
    }
    assert {name for each in site.requests for name in each.query} == {"page"}
    counts = [len(site.asked(path)) for path in ("/hit/star", "/A", "/help")]
    assert (counts, answer.found, answer["isComplete"]) == ([0, 2, 1], set(), True)


def test_messages_on_a_socket_stay_in_the_page(sweep, site):
    heard = []

    def listen(socket):
        with suppress(ConnectionClosed):
            for message in socket:
                heard.append(message)
                socket.send("ready")

    with serve(listen, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        opening = f"socket = new WebSocket('ws://127.0.0.1:{server.socket.getsockname()[1]}/live')"
        relays = f"onmessage = (e) => socket.send(e.data); {SHARES}"
        site.route("/worker.js", f"{opening}; {relays}")
        codes = {
            "Save": "socket.send('save'); socket.send('ping')",
            "Worker": "worker.postMessage('worker')",
            "Shared": "shared.port.postMessage('shared')",
        }
        answer = sweep(
            f"""<p id=d hidden>{buttons(codes)}</p><script>{opening}
            worker = new Worker('/worker.js'); shared = new SharedWorker('/worker.js')
            socket.onopen = () => socket.send('join'); socket.onmessage = () => d.hidden = false
            </script>"""
        )
    assert set(heard) == {"join", "ping"}
    assert (answer.found, set(withheld(answer))) == (set(), {f'button "{n}"' for n in codes})


def test_in_a_desktop_app_nothing_that_may_write_is_pressed(skfiy, tmp_path):
    seen = Witness(tmp_path / "witness")
    answer = skfiy("sweep", "--launch", shlex.join(GTK.argv(seen)), "--private-desktop")
    assert (answer.exit_code, seen()) == (0, []), answer
    assert withheld(answer)['button "Dead"'] == []


def test_a_known_finding_behind_a_write_is_not_called_fixed(sweep, skfiy):
    known = ['dead_control / button "More"', "network POST /hit failed: status 500"]
    file = skfiy.directory / "known.json"
    file.write_text(json.dumps({"version": 1, "findings": known}))
    page = buttons({"Save": POST, "More": "this.after('!')"})
    answer = sweep(page, "--baseline", file.name, "--update-baseline")
    assert (answer["fixed"], json.loads(file.read_text())["findings"]) == (known[:1], known[1:])


SHOW = (
    "<button type=button onclick=\"p.type = p.type == 'text' ? 'password' : 'text'\">Show</button>"
)
FIELDS = f"<input aria-label=User name=user><input id=p type=password aria-label=Key name=k>{SHOW}"
BY_SCRIPT = "fetch('/hit?k=' + p.value); this.after('Wrong')"


@pytest.mark.parametrize(
    "html",
    [
        f"<form method=post action=/hit>{FIELDS}<button>Sign in</button></form>",
        f'{FIELDS}<button onclick="{BY_SCRIPT}">Log in</button>',
        "<a href=/inside>Projects</a>",
    ],
    ids=["form", "script", "behind a link"],
)
def test_without_credentials_it_submits_no_password_and_does_not_pass(sweep, site, html):
    answer = sweep(html, "--writes", pages={"/inside": LOGIN})
    assert (answer.exit_code, answer["cutShort"]["code"]) == (1, "not_signed_in"), answer
    assert (site.hits, writes(site)) == (0, [])
    assert "never got past the sign-in" in Path(answer["report"]).read_text()


def test_its_own_sign_in_goes_through_from_a_public_page(skfiy, site):
    guard(site, buttons({"Save": POST}))
    site.routes["/welcome"] = lambda request: (
        site.routes["/"](request) if "cookie" in request.headers else Reply("<a href=/>Sign in</a>")
    )
    printed = skfiy.text("sweep", f"{site.url}/welcome", "--pages", "1", env=CREDENTIALS)
    assert (printed.exit_code, [each.path for each in writes(site)]) == (0, ["/login"]), printed
    assert 'withheld: button "Save", as it sends POST /hit' in printed
    assert "it is not known whether it works" in printed
