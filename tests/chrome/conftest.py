"""One real Chromium for all these tests, with the extension loaded and the real native host.

Chrome has granted 127.0.0.1, and the policy allows it. `site.other`, on localhost, has neither.
"""

import contextlib
import sys

import pytest

from tests.chrome.person import person_at_chrome
from tests.support.cli import Skfiy, temporary_home
from tests.support.desktop import private_desktop


@pytest.fixture(scope="session")
def chrome_home():
    with temporary_home() as home:
        yield home


@pytest.fixture(scope="session")
def chrome_desktop():
    """A private display, since the browser's window would be in other tests' way."""
    with private_desktop() as desktop:
        yield desktop


@pytest.fixture(scope="session")
def person(chrome_home, request):
    # Real windows are used where possible, since focus and dialogs differ without them.
    display = (
        request.getfixturevalue("chrome_desktop").variables if sys.platform == "linux" else None
    )
    with person_at_chrome(chrome_home, display) as person:
        person.grant("http://127.0.0.1/*")
        yield person


@pytest.fixture
def set_hosts(chrome_home):
    def write(rules):
        lines = "".join(f'"{host}" = "{word}"\n' for host, word in rules.items())
        draft = chrome_home / "policy.draft"
        draft.write_text(f"version = 1\n[hosts]\n{lines}")
        draft.replace(chrome_home / "policy.toml")

    return write


@pytest.fixture
def skfiy(chrome_home, person, set_hosts, tmp_path):
    set_hosts({"127.0.0.1": "allow"})
    return Skfiy(chrome_home, tmp_path, {"HOME": tmp_path, "XDG_CONFIG_HOME": None})


@pytest.fixture
def page(skfiy, site):
    with contextlib.ExitStack() as runs:

        def begin(html, *flags, path="/", env=None):
            site.pages[path] = html
            return runs.enter_context(
                skfiy.begin(site.url + path, "--surface", "chrome", *flags, env=env)
            )

        yield begin


@pytest.fixture
def other_site_granted(person):
    person.grant("http://localhost/*")
    yield
    person.revoke("http://localhost/*")
