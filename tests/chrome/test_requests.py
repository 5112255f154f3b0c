"""Held and withheld requests in the user's own Chrome, which sends whatever is left paused."""

from tests.sweep.test_writes import POST, buttons, withheld, writes
from tests.web.test_held_requests import BEHIND_SERVICE_WORKER, CLICK, PASSES_ON, button, is_held

KEPT_ALIVE = "fetch('/hit', {method: 'DELETE', keepalive: true}).then(() => o.append('Gone'))"


def test_a_delete_waits_and_goes_only_when_accepted(page, site):
    run = page(button(KEPT_ALIVE))
    assert is_held(run(CLICK))
    assert site.hits == 0
    assert (run("act accept --gate requested").status, site.hits) == ("OBSERVED", 1)
    assert is_held(run(CLICK))
    run.close()
    page("Later")
    assert site.hits == 1


def test_a_delete_that_a_service_worker_forwards_is_held(page, site):
    site.route("/service.js", PASSES_ON)
    run = page(BEHIND_SERVICE_WORKER)
    assert run("check --expect text=Execute --timeout 30").status == "OBSERVED"
    assert is_held(run(CLICK))
    assert site.hits == 0
    assert (run("act accept --gate requested").status, site.hits) == ("OBSERVED", 1)
    assert is_held(run(CLICK))
    run.close()
    page("<script>navigator.serviceWorker.ready.then((r) => r.unregister())</script>")
    assert site.hits == 1


def test_it_is_held_in_a_tab_that_an_earlier_run_had_too(person, skfiy, site):
    site.pages["/"] = button(KEPT_ALIVE)
    with person.tab(f"{site.url}/"):
        for _ in range(2):
            with skfiy.begin("--surface chrome --owner yours") as run:
                assert is_held(run(CLICK))
                assert run("act click --name Add").status == "OBSERVED"
        assert site.hits == 0


def test_a_sweep_lets_no_write_go(skfiy, site):
    site.route("/worker.js", f"onconnect = (e) => e.ports[0].onmessage = () => {POST}")
    codes = {"Save": POST, "Shared": "shared.port.postMessage(0)"}
    site.pages["/"] = f"""{buttons(codes)}
        <form method=post action=/hit target=_blank><button>Tab</button></form><script>
        shared = new SharedWorker('/worker.js'); onpagehide = () => navigator.sendBeacon('/hit')
        </script>"""
    answer = skfiy("sweep", site.url, "--surface", "chrome")
    assert set(withheld(answer)) == {'button "Save"', 'button "Shared"', 'button "Tab"'}, answer
    assert (answer.exit_code, writes(site)) == (0, [])
