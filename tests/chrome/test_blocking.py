"""What the debugger does not see is blocked too. The other server's log shows what got out."""

import pytest

from tests.support.processes import wait_until
from tests.support.site import Site

WORKER = """onmessage = ({data, source}) => fetch(data).then(() => 'Reached', () => 'Refused')
    .then(word => source.postMessage(word))"""
PAGE = """<p id=o></p>
<button onclick="new WebSocket(`ws${far.slice(4)}/socket`).onclose = () => say('Closed')">
  Socket</button>
<button onclick="worker.ready.then(({active}) => active.postMessage(far + '/worker'))">Work</button>
<a href="FAR/tab" target=_blank rel=noreferrer>Tab</a>
<script>
  const far = 'FAR', worker = navigator.serviceWorker, say = word => o.append(word);
  worker.onmessage = ({data}) => say(data);
  worker.register('/worker.js');
  new WebSocket(`ws://${location.host}/own-socket`);
</script>"""


@pytest.fixture
def far(site):
    site.route("/worker.js", WORKER)
    with Site() as far:
        yield far


def reach_out(run, word):
    for step in ("Socket --expect text=Closed", f"Work --expect text={word}", "Tab"):
        answer = run(f"act click --name {step} --timeout 20")
        assert "does not hold" not in answer, answer


def paths(far):
    return {request.path for request in far.requests} - {"/favicon.ico"}


@pytest.mark.parametrize("by", ["origin", "policy"])
@pytest.mark.long
def test_no_socket_service_worker_or_new_tab_gets_out(person, page, site, far, set_hosts, by):
    run = page(PAGE.replace("FAR", far.url), *["--allow-origin", site.url] * (by == "origin"))
    if by == "policy":
        set_hosts({"127.0.0.1": "allow", f"127.0.0.1:{far.port}": "block"})

    reach_out(run, "Refused")
    assert f"{far.url}/tab" in person.urls()
    assert (paths(far), len(site.asked("/own-socket"))) == (set(), 1)

    with person.tab(site.url) as own:
        own.ask("Runtime.evaluate", expression="open(far + '/persons')", userGesture=True)
        wait_until(lambda: far.asked("/persons"))
        person.close(f"{far.url}/persons")
        run.close()
        own("worker.ready.then(({active}) => active.postMessage(far + '/afterwards'))")
        wait_until(lambda: far.asked("/afterwards"))
    assert (paths(far), len(far.asked("/persons"))) == ({"/persons", "/afterwards"}, 1)


def test_an_allowed_origin_is_reached_in_each_way(page, far):
    reach_out(page(PAGE.replace("FAR", far.url), "--allow-origin", far.url), "Reached")
    assert paths(far) == {"/socket", "/worker", "/tab"}


def test_chromes_rules_agree_with_the_policy(person, page, site, set_hosts):
    blocked = ["ws://bank.test", "wss://a.bank.test:7", "ws://x.wild.test", "wss://tls.test"]
    blocked += [
        "ws://me@bank.test.",
        "ws://a.db.test:5432",
        "ws://[::1]:9",
        "ws://bad.ok.bank.test",
    ]
    allowed = ["ws://ok.bank.test", "ws://wild.test", "ws://tls.test", "ws://db.test", "ws://[::1]"]
    allowed += ["ws://notbank.test", "wss://tls.test:7"]
    blocks = ["bank.test", "bad.ok.bank.test", "*.wild.test", "tls.test:443", "db.test:5432"]
    allows = ["127.0.0.1", "ok.bank.test"]
    set_hosts(dict.fromkeys([*blocks, "[::1]:9"], "block") | dict.fromkeys(allows, "allow"))
    page("<p>Hello")

    def is_blocked(url):
        """Chrome only says which rule would match. No request is made."""
        request = {"url": url, "type": "websocket", "initiator": site.url}
        return popup(f"""Promise.all([api.testMatchOutcome({request}), api.getSessionRules()]).then(
            ([{{matchedRules: [match]}}, rules]) =>
                rules.find(rule => rule.id == match?.ruleId)?.action.type == 'block')""")

    with person.popup() as popup:
        popup("void (api = chrome.declarativeNetRequest)")
        assert [url for url in blocked + allowed if is_blocked(url)] == blocked
