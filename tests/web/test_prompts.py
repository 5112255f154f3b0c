"""The browser's own prompts are dialogs: permissions, choosers, printing and HTTP sign-in."""

import base64
from pathlib import Path

import pytest

from skfiy.surfaces.web.pdf_text import extract
from tests.support.site import Reply

PAGE = """
<p id=o></p><p id=n></p>
<script>
  const show = (text) => o.textContent = text;
  const fail = (error) => show(`No: ${error.name ?? error.code}`);
  Notification.requestPermission().then((answer) => n.textContent = `Notices ${answer}`);
  onbeforeprint = () => fetch('/hit');
</script>
<button onclick="show('Locating…'); navigator.geolocation.watchPosition(
  (place) => show(`At ${place.coords.latitude}`), fail)">Locate</button>
<button onclick="navigator.mediaDevices.getUserMedia({video: true}).then(
  (stream) => show(`Seeing ${stream.getTracks()[0].label}`), fail)">Camera</button>
<button onclick="navigator.mediaDevices.getUserMedia({audio: true}).catch(fail)">Record</button>
<button onclick="navigator.mediaDevices.getDisplayMedia().catch(fail)">Screen</button>
<button onclick="queryLocalFonts().then(() => show('Got them'), fail)">Fonts</button>
<button onclick="print()">Print</button>
<button>Dead</button>
"""
PASSWORD = "plum-7-tree"
CREDENTIALS = {"SKFIY_USERNAME": "tester", "SKFIY_PASSWORD": PASSWORD}
RIGHT = "Basic " + base64.b64encode(f"tester:{PASSWORD}".encode()).decode()
STAFF = """<!doctype html><h1>Inside</h1><p id=o></p>
<button onclick="fetch('staff').then((r) => o.textContent = `Status ${r.status}`)">Load</button>"""


def test_each_prompt_is_a_dialog_that_leaves_the_page_usable(skfiy, site):
    site.pages["/"] = PAGE
    with skfiy.begin(site.url, "--geolocation", "59.9,10.7") as run:
        assert 'wants to use notifications" [permission]' in run("observe").tree
        assert run("act click --name Dead").status == "NO_EFFECT"

        asked = run("act click --name Locate --expect dialog")
        assert (asked.status, asked.findings) == ("OBSERVED", []), asked
        assert "wants to use geolocation" in asked
        assert run("act accept --text yes").status == "usage"
        assert "At 59.9" in run("act accept")

        assert "wants to use camera" in run("act click --name Camera")
        assert "Seeing fake_device" in run("act accept")
        run("act click --name Record")
        assert "No: NotAllowedError" in run("act dismiss")
        assert "Seeing fake_device" in run("act click --name Camera")

        assert "wants to choose a screen" in run("act click --name Screen")
        assert run("act accept").status == "NOT_ENABLED"
        assert "No: NotAllowedError" in run("act dismiss")
        run("act click --name Fonts")
        assert run("act accept").status == "GATE_REQUIRED"
        assert run("act dismiss").status == "OBSERVED"

        assert "wants to print" in run("act click --name Print")
        printed = run("act accept --expect download")
        [file] = [each["download"]["path"] for each in printed["changes"] if "download" in each]
        assert "Locate" in extract(Path(file).read_bytes())[0][0]
        assert site.hits == 1

        # Another action closes the print dialog, and the first prompt is still there behind it.
        run("act click --name Print")
        run("act hover --name Dead")
        assert "Notices granted" in run("act accept")
        assert run("act accept --timeout 0.1").status == "NOT_FOUND"


def test_a_third_party_gets_a_permission_only_through_a_gate(skfiy, site):
    site.pages["/"] = PAGE
    with skfiy.begin(site.url, "--owner", "third-party", "--grant", "notifications") as run:
        assert run("check --expect 'text=Notices granted'").status == "OBSERVED"
        run("act click --name Locate")
        assert run("act accept").status == "GATE_REQUIRED"
        allowed = run("act accept --gate requested")
        assert "No: 2" in allowed, "Without --geolocation, the position must be unavailable"
        assert "--geolocation" in allowed


@pytest.fixture
def guarded(site):
    """Protects /staff, and returns a function that lists the credentials that each host got."""

    def staff(request):
        if request.headers.get("authorization") == RIGHT:
            return Reply(STAFF)
        return Reply("<h1>No entry</h1>", 401, {"WWW-Authenticate": 'Basic realm="staff"'})

    site.routes["/staff"] = staff
    site.pages["/"] = """<a href={other}/staff>Elsewhere</a><input type=password aria-label=Word>
    <button onclick="for (const n of [1, 2, 3]) fetch(`/staff?${n}`)">Three</button>"""
    return lambda origin: [
        each.headers["authorization"]
        for each in site.requests
        if "authorization" in each.headers and origin.endswith(each.host)
    ]


def stored_text(run):
    run("end")
    return "".join(path.read_text() for path in run.directory.glob("*.*"))


def test_the_runs_credentials_answer_only_the_targets_origin(skfiy, site, guarded):
    site.pages["/gallery"] = "<img src=/staff onerror=\"o.append('Answered')\"><p id=o>"
    with skfiy.begin(f"{site.url}/gallery", env=CREDENTIALS) as run:
        assert run("check --expect text=Answered").status == "OBSERVED"
        assert set(guarded(site.url)) == {RIGHT}
        assert "Inside" in run("act navigate --url /staff").tree
        run("act navigate --url /")
        asked = run("act click --name Elsewhere")
        assert asked.status == "OBSERVED"
        assert f"Sign in to {site.other} (staff)" in asked
        assert run("act accept").status == "usage"
        assert run("act accept --secret password").status == "GATE_REQUIRED"
        assert "No entry" in run("act dismiss")
        assert guarded(site.other) == []


def test_a_sign_in_is_answered_with_text_or_from_a_url(skfiy, site, guarded):
    with skfiy.begin(f"{site.url}/staff") as run:
        assert "[sign-in]" in run.tree
        skfiy("stop")
        assert run("act accept --text tester:fig-3-vine").status == "STOPPED"
        wrong = run("act accept --text tester:pear-9-bush")
        assert wrong.status == "UNEXPECTED", wrong
        assert "refused the username and password" in wrong
        assert "[sign-in]" in run("act reload").tree
        assert "Inside" in run("act", "accept", "--text", f"tester:{PASSWORD}")

        address = site.other.replace("//", f"//tester:{PASSWORD}@")
        assert "Inside" in run("act", "navigate", "--url", f"{address}/staff")
        assert "Status 200" in run("act click --name Load")
        stored = stored_text(run)
        assert PASSWORD not in stored
        assert "pear-9-bush" not in stored
        assert "fig-3-vine" not in stored


def test_a_wrong_password_is_sent_once_and_counts_for_forms_too(skfiy, site, guarded):
    with skfiy.begin(site.url, env=CREDENTIALS | {"SKFIY_PASSWORD": "pear-9-bush"}) as run:
        assert "refused the username and password" in run("act click --name Three")
        assert run("act fill --name Word --secret password").status == "login_attempt_limit"
        assert "[sign-in]" in run("act navigate --url /staff").tree
        both = "--text [username]:[password] --secret username,password"
        for answer in ("", "--secret password", both):
            assert run(f"act accept {answer}").status == "login_attempt_limit"
        assert len(guarded(site.url)) == 1
