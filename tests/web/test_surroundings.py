"""A run's surroundings: headers, a proxy, emulation, ignored requests, and the size of the page."""

import base64

import pytest
from PIL import Image

from skfiy.core.plan import make_plan
from skfiy.model.caller import Caller
from skfiy.model.commands import Begin
from skfiy.model.errors import BadInput
from tests.support.site import Reply, Site
from tests.support.waiting import eventually

KEY = "k3y-0f-the-staging-site"
REPORT = """fetch(`/seen/?who=${WHO}&what=` + [navigator.language, (1.5).toLocaleString(),
  Intl.DateTimeFormat().resolvedOptions().timeZone])"""
IN_DOCUMENT = f"""<script>const WHO = name || 'page'; {REPORT};
  navigator.geolocation.getCurrentPosition(({{coords}}) => fetch(`/place?who=${{WHO}}&what=` +
    [coords.latitude, matchMedia('(prefers-color-scheme: dark)').matches]))</script>"""
PAGE = f"""{IN_DOCUMENT}
<iframe name=frame src={{other}}/inner allow=geolocation></iframe><a href=/inner target=tab>More</a>
<img src="/redirect?to={{other}}/image">
<script>new Worker('/worker.js'); new SharedWorker('/shared.js');
  navigator.serviceWorker.register('/service.js')</script>"""


def test_the_surroundings_hold_in_tabs_frames_and_workers(skfiy, site):
    site.pages |= {"/": PAGE, "/inner": IN_DOCUMENT, "/seen/": "", "/place": "", "/image": ""}
    site.routes["/echo"] = lambda request: Reply(f"{request.headers['x-api-key']} on staging")
    for who in ("worker", "shared", "service"):
        site.route(f"/{who}.js", f"const WHO = '{who}'; {REPORT}")

    def seen(path):
        return {each.query["who"]: each.query["what"] for each in site.asked(path)}

    flags = "--locale de_de --timezone asia/tokyo --color-scheme dark --geolocation 59.9,10.7"
    headers = f"--header 'X-Api-Key: {KEY}' --header 'X-Stage: staging'"
    with skfiy.begin(f"{site.url} {flags} --grant geolocation {headers}") as run:
        run("act click --name More")
        eventually(lambda: (len(seen("/seen/")), len(seen("/place"))) == (6, 3))
        documents = ["page", "frame", "tab"]
        everyone = [*documents, "worker", "shared", "service"]
        assert seen("/seen/") == dict.fromkeys(everyone, "de-DE,1,5,Asia/Tokyo")
        assert seen("/place") == dict.fromkeys(documents, "59.9,true")
        assert site.asked("/image")
        for request in site.requests:
            wanted = KEY if site.url.endswith(request.host) else None
            assert request.headers.get("x-api-key") == wanted, request
            assert request.headers["accept-language"].startswith("de-DE,de;"), request

        assert "[token] on staging" in run("act navigate --url /echo").tree
        run("end")
    assert not any(KEY in path.read_text() for path in run.directory.glob("*.*"))
    exported = skfiy.text("export", run.id)
    assert '"X-Api-Key: [token]"' in exported
    assert "SKFIY_TOKEN" in exported


def test_a_proxy_gets_every_request_and_its_own_password(skfiy, site):
    account = "Basic " + base64.b64encode(b"ada:fig@3-leaf").decode()

    def through(request):
        if request.headers.get("proxy-authorization") != account:
            return Reply("Who?", 407, {"Proxy-Authenticate": 'Basic realm="proxy"'})
        socket = "new WebSocket('ws://other.test/').onerror = () => document.body.append('Closed')"
        return Reply(f"<p>Proxied {request.host}</p><script>{socket}</script>")

    with Site() as proxy:
        proxy.routes["/"] = through
        address = proxy.url.replace("//", "//ada:fig%403-leaf@")
        with skfiy.begin(f"{site.url}/ --proxy {address} --allow-origin http://app.test") as run:
            assert "Proxied 127.0.0.1" in run.tree
            loaded = run("act navigate --url http://app.test/ --expect text=Closed")
            assert "Proxied app.test" in loaded.tree
            run("end")
    assert site.requests == []
    assert not any("3-leaf" in path.read_text() for path in run.directory.glob("*.*"))


def test_the_default_timeout_and_ignored_requests(skfiy, site):
    site.pages["/"] = """<p id=o></p>
    <button onclick="fetch('fail?log', {method: 'POST'}); fetch('hit?ms=600000&log');
      o.textContent = 'Saved'">Save</button>
    <button onclick="fetch('fail?log', {method: 'POST'})">Dead</button>
    <button onclick="fetch('/hit?ms=5300').then(() => o.textContent = 'Late')">Slow</button>
    <button onclick="fetch('/hit?log', {method: 'DELETE'})">Tidy</button>"""
    ignored = "--ignore-request /fail?log --ignore-request &log --ignore-request /hit?log"
    with skfiy.begin(f"{site.url} --timeout 15 {ignored}") as run:
        saved = run("act click --name Save --expect clean")
        assert (saved.status, saved.findings) == ("OBSERVED", []), saved
        assert run("act click --name Dead").findings == ["dead_control"]
        assert run("act click --name Tidy").get("approvalId")
        assert not any(each.method == "DELETE" for each in site.requests)
        assert "/fail?log" in run("inspect requests")
        assert run("act click --name Slow").status == "OBSERVED"
    assert "Ignored requests" in (run.directory / "report.html").read_text()


def test_resizing_and_full_page_screenshots(skfiy, site):
    site.pages["/"] = """<style>body { margin: 0 } nav { display: none }
      @media (max-width: 600px) { nav { display: block } }</style>
    <nav>Menu</nav><a href=/ target=_blank>Again</a>
    <button onclick="foot.textContent = 'plum-7' + '-tree'">Reveal</button>
    <div style="height: 3000px"></div><div id=foot style="height: 99px; background: blue"></div>"""
    with skfiy.begin(site.url, env={"SKFIY_PASSWORD": "plum-7-tree"}) as run:
        assert run("act resize --viewport wide").status == "bad_viewport"
        assert run("act resize --viewport 500x400 --expect text=Menu").status == "OBSERVED"
        assert "Menu" in run("act click --name Again").tree

        with Image.open(
            run("observe --screenshot --full-page")["observation"]["screenshot"]
        ) as whole:
            red, _, blue = whole.getpixel((200, whole.height - 50))
            assert (whole.height > 3099, red < 20, blue > 235) == (True, True, True)
        run("act click --name Reveal")
        with Image.open(run("observe --screenshot")["observation"]["screenshot"]) as viewport:
            assert viewport.size == (500, 400)
        assert "secret" in run("observe --screenshot --full-page")["observation"]["withheld"]


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        ({"header": (KEY,)}, "bad_header"),
        ({"header": (f"X-Key: {KEY}\r\nHost: b",)}, "bad_header"),
        ({"header": (f"A:{' ' * 9000}\x01",)}, "bad_header"),
        ({"header": ("Host: b",)}, "bad_header"),
        ({"header": ("A: 1", "a: 2")}, "bad_header"),
        ({"proxy": f"ftp://ada:{KEY}@localhost"}, "bad_proxy"),
        ({"proxy": f"socks5://ada:{KEY}@localhost"}, "bad_proxy"),
        ({"proxy": "localhost:99999"}, "bad_proxy"),
        ({"locale": "German"}, "bad_locale"),
        ({"timezone": "Tokyo"}, "bad_timezone"),
        ({"geolocation": "91,0"}, "bad_geolocation"),
        ({"geolocation": "nan,0"}, "bad_geolocation"),
        ({"grant": ("location",)}, "unknown_permission"),
        ({"ignore_request": (" ",)}, "usage"),
        ({"surface": "chrome", "locale": "de"}, "usage"),
        ({"surface": "electron", "launch": "electron .", "header": ("A: 1",)}, "usage"),
    ],
)
def test_a_bad_flag_is_refused_before_anything_starts(tmp_path, flags, code):
    with pytest.raises(BadInput) as raised:
        make_plan(Begin(target="localhost:1", **flags), Caller(tmp_path, {}))
    assert raised.value.code == code
    assert KEY not in str(raised.value)


def test_a_marker_in_a_header_or_a_proxy_is_filled_from_the_environment(tmp_path):
    begin = Begin(
        target="localhost:1",
        header=("Authorization: Bearer [token]", "X-Key: [api-key]", "X-List: [1]"),
        proxy="http://ada:[secret]@localhost:2",
    )
    env = {"SKFIY_TOKEN": KEY, "SKFIY_API_KEY": "an0ther-key", "SKFIY_SECRET": "fig@3-leaf"}
    plan = make_plan(begin, Caller(tmp_path, env))
    filled = plan.began.command
    assert filled.header == (f"Authorization: Bearer {KEY}", "X-Key: an0ther-key", "X-List: [1]")
    assert filled.proxy == "http://ada:fig%403-leaf@localhost:2"
    assert plan.secrets.redact_data(filled) == begin
