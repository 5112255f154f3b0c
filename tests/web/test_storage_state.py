"""A storage state passes between skfiy and Playwright, and its values stay secret."""

import json
import subprocess
import sys

import pytest

from skfiy.evidence.redaction import Secrets
from skfiy.model.caller import Caller
from skfiy.model.errors import BadInput
from skfiy.surfaces.web.chromium.launch import find_browser
from skfiy.surfaces.web.storage_state import Cookie, StorageState, read_state
from skfiy.surfaces.web.surroundings import Surroundings
from tests.support.site import Reply

SESSION, DRAFT = "s3ss10n-4f9a-plum", "dr4ft-77aa-pear"
SIGN_IN = f"""<!doctype html><script>
  localStorage.draft = '{DRAFT}'; localStorage.theme = 'dark';
  const opening = indexedDB.open('app', 1);
  opening.onupgradeneeded = () => opening.result.createObjectStore('users')
    .add({{name: 'Ada', since: new Date(86400000), pins: new Uint8Array([7])}}, 'me');
  opening.onsuccess = () => document.write('Signed in');
</script>"""
HOME = """<!doctype html><p>Session %s</p><p id=o></p><p id=d></p><script>
  o.textContent = `Draft ${localStorage.draft} in the ${localStorage.theme}`;
  indexedDB.open('app').onsuccess = ({target: {result}}) => {
    if (result.objectStoreNames.length)
      result.transaction('users').objectStore('users').get('me').onsuccess = ({target: {result}}) =>
        d.textContent = `${result.name} ${result.since.getTime()} ${result.pins[0]}`;
  };
</script>"""
PLAYWRIGHT = """
import sys
from playwright.sync_api import sync_playwright

browser_path, url, mode, file = sys.argv[1:]
with sync_playwright() as playwright:
    flags = ["--disable-background-networking"]
    browser = playwright.chromium.launch(executable_path=browser_path, args=flags)
    context = browser.new_context(storage_state=file if mode == "read" else None)
    page = context.new_page()
    page.goto(url)
    if mode == "write":
        page.get_by_text("Signed in").wait_for()
        context.storage_state(path=file, indexed_db=True)
    print(page.inner_text("body"))
"""


def playwright(skfiy, *arguments):
    browser = find_browser(Caller(skfiy.directory, skfiy.env))
    argv = [sys.executable, "-c", PLAYWRIGHT, browser, *map(str, arguments)]
    return subprocess.run(argv, check=True, stdout=subprocess.PIPE, text=True, timeout=120).stdout


@pytest.fixture
def app(site):
    site.route("/sign-in", SIGN_IN, headers={"Set-Cookie": f"id={SESSION}; HttpOnly"})
    site.routes["/"] = lambda request: Reply(HOME % request.headers.get("cookie", "none"))
    return site


def test_playwright_signs_skfiy_in_and_the_reverse(skfiy, app, tmp_path):
    playwright(skfiy, f"{app.url}/sign-in", "write", tmp_path / "theirs.json")
    app.requests.clear()
    with skfiy.begin(app.url, "--storage-state", "theirs.json") as run:
        assert app.requests[0].headers["cookie"] == f"id={SESSION}"
        assert len(app.asked("/")) == 1
        assert "Draft [secret-2] in the dark" in run.tree
        assert run("check --expect 'text=Ada 86400000 7'").status == "OBSERVED"
        assert len(run("inspect tabs")["tabs"]) == 1

        # The storage of an origin that the run has left is saved too.
        run("act", "navigate", "--url", f"{app.other}/hit")
        saved = run("state save auth/ours.json")
        assert saved.status == "OBSERVED", saved
        run("end")
    assert (tmp_path / "auth/ours.json").stat().st_mode & 0o777 == 0o600
    stored = "".join(path.read_text() for path in run.directory.glob("*.*"))
    assert SESSION not in stored
    assert DRAFT not in stored
    shown = playwright(skfiy, app.url, "read", tmp_path / "auth/ours.json")
    assert f"Session id={SESSION}" in shown
    assert f"Draft {DRAFT} in the dark" in shown

    (tmp_path / "auth/ours.json").unlink()
    assert skfiy("replay", run.id)["same"]
    assert (tmp_path / "auth/ours.json").exists()


def test_saving_is_gated_for_a_third_party_and_replaces_no_other_file(skfiy, app, tmp_path):
    (tmp_path / "package.json").write_text('{"name": "mine"}')
    with skfiy.begin(f"{app.url}/sign-in", "--owner", "third-party") as run:
        assert run("state save state.json").status == "GATE_REQUIRED"
        assert not (tmp_path / "state.json").exists()
        assert run("state save package.json --gate requested").status == "bad_path"
        assert run("state save / --gate requested").status == "bad_path"
        inside = run("state", "save", skfiy.home / "new.json", "--gate", "requested")
        assert inside.status == "DENIED"
        assert run("state save state.json --gate requested").status == "OBSERVED"
        assert SESSION not in run("act navigate --url /")
    assert [each.value for each in read_state(tmp_path / "state.json").cookies] == [SESSION]


def test_only_cookies_that_the_target_gets_are_the_users_own():
    domains = ("app.example.test", ".example.test", "localhost", "example.test", ".sso.test")
    state = StorageState([Cookie(name="a", value="b", domain=each) for each in domains])
    mine = Surroundings(url="https://app.example.test/")
    assert state.third_parties(mine) == ["example.test", "sso.test"]


def test_secret_values_are_hidden_and_ordinary_ones_are_not(tmp_path):
    hidden = {
        "sid": "opensesame",
        "x": "a1b2c3d4",
        "y": "s%3Aabcdefghijklmnop.qrs",
        "user": json.dumps({"name": "Ada Lovelace", "auth": {"refreshToken": "tangerine"}}),
    }
    ordinary = {
        "theme": "dark",
        "session_count": "1",
        "cookie_consent": "accepted",
        "zone": "America/Los_Angeles",
        "last": "http://localhost:3000/dashboard",
        "seen": "2031-03-09T17:45:00Z",
        "author": "Lovelace",
    }
    items = [{"name": name, "value": value} for name, value in (hidden | ordinary).items()]
    state = {"origins": [{"origin": "http://localhost:3000", "localStorage": items}]}
    (tmp_path / "state.json").write_text(json.dumps(state), encoding="utf-16")
    read_state(tmp_path / "state.json").hide_values(secrets := Secrets())
    for value in ("opensesame", "a1b2c3d4", "s:abcdefghijklmnop.qrs", "tangerine"):
        assert value not in secrets.redact(f"I saw {value} there")
    text = f"Ada Lovelace, {', '.join(ordinary.values())}"
    assert secrets.redact(text) == text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "truncated"),
        (f'{{"cookies": [{{"value": "{SESSION}"', "truncated"),
        ("[]", "Expected `object`"),
        ('{"name": "mine"}', "neither `cookies` nor `origins`"),
        (f'{{"cookies": [{{"name": "a", "value": "{SESSION}"}}]}}', "has no `domain`"),
        ('{"cookies": [{"name": "a", "value": 1}]}', "$.cookies[0].value"),
        ('{"origins": [{"origin": "file:///", "localStorage": []}]}', "no http or https origin"),
        ('{"a":' * 100_000, "is not a storage state"),
    ],
    ids=range(8),
)
def test_a_malformed_file_gets_its_cause(tmp_path, content, cause):
    (tmp_path / "state.json").write_text(content)
    with pytest.raises(BadInput) as raised:
        read_state(tmp_path / "state.json")
    assert cause in raised.value.message
    assert SESSION not in str(raised.value)
