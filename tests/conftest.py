r"""A test is a tiny inline page and the real command line:

def test_saves(page):
    run = page("<button onclick=\"fetch('/hit'); o.append('Done')\">Save</button><p id=o>")
    answer = run("act click --name Save")
    assert answer.status == "OBSERVED" and "Done" in answer and run.site.hits == 1
"""

import contextlib
import signal

import pytest

from tests.support.cli import Skfiy, temporary_home
from tests.support.desktop import private_desktop
from tests.support.site import Site

# A shell's background job ignores Ctrl-C, and so would every program that a test starts.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def site():
    with Site() as site:
        yield site


@pytest.fixture(scope="session")
def shared_home():
    """A SKFIY_HOME that all tests of one pytest worker share."""
    with temporary_home() as home:
        yield home


@pytest.fixture
def skfiy(shared_home, tmp_path):
    """The command line, in the test's own directory, with one daemon for each pytest worker."""
    return Skfiy(shared_home, tmp_path)


@pytest.fixture
def lone_skfiy(tmp_path):
    """The command line, with a home and a daemon that no other test uses."""
    with temporary_home() as home:
        yield Skfiy(home, tmp_path)


@pytest.fixture(scope="session")
def desktop():
    """A display, its buses and a window manager, one for each pytest worker."""
    with private_desktop() as desktop:
        yield desktop


@pytest.fixture
def page(skfiy, site):
    """Begins a run on inline HTML, in which `{other}` stands for a second origin."""
    with contextlib.ExitStack() as runs:

        def begin(html, *flags, pages=None, env=None):
            site.pages |= {"/": html, **(pages or {})}
            if len(flags) == 1:
                run = skfiy.begin(f"{site.url}/ {flags[0]}", env=env)
            else:
                run = skfiy.begin(f"{site.url}/", *flags, env=env)
            run.site = site
            return runs.enter_context(run)

        yield begin
