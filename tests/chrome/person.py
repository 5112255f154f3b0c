"""Plays the user of a real Chromium, and checks what they see over the browser's own pipe."""

import asyncio
import contextlib
import json
import tempfile
import threading
from pathlib import Path

from skfiy.host.home import Home
from skfiy.host.processes import Cleanup
from skfiy.model.caller import Caller
from skfiy.surfaces.chrome.disposable import DisposableChrome
from skfiy.surfaces.chrome.registration import OWN_ID
from skfiy.surfaces.web.chromium.launch import RemoteTab
from tests.support.cli import clean_environment

ORIGIN = f"chrome-extension://{OWN_ID}/"
POPUP = f"{ORIGIN}popup.html"


@contextlib.contextmanager
def person_at_chrome(home, display=None):
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()

    def wait(work):
        return asyncio.run_coroutine_threadsafe(work, loop).result(90)

    with tempfile.TemporaryDirectory() as folder:
        cleanup, caller = (
            Cleanup(Path(folder)),
            Caller(Path(folder), clean_environment() | (display or {})),
        )
        try:
            yield Person(
                wait(DisposableChrome.start(Home(home), caller, cleanup, bool(display))), wait
            )
        finally:
            wait(cleanup.run())
            wait(loop.shutdown_asyncgens())
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            loop.close()


class Person:
    def __init__(self, browser, wait):
        self._browser, self._wait = browser, wait
        self.downloads = browser.downloads

    def ask(self, method, session="", **params):
        async def asking():
            return await self._browser.remote.connection.session(session).call(method, **params)

        return self._wait(asking())

    def targets(self, kind="page"):
        return self.ask("Target.getTargets", filter=[{"type": kind}])["targetInfos"]

    def urls(self):
        return sorted(target["url"] for target in self.targets())

    def in_front(self):
        """The address of each window's active tab."""
        return [tab["url"] for tab in self.targets("tab") if tab["embedderData"]["tabActive"]]

    def grant(self, *patterns):
        self._wait(self._browser.grant(*patterns))

    @contextlib.contextmanager
    def tab(self, url, in_front=True):
        target = self.ask("Target.createTarget", url=url, background=not in_front)
        try:
            tab = Tab(self, self.ask("Target.attachToTarget", **target, flatten=True)["sessionId"])
            tab.until("location.href != 'about:blank' && document.readyState == 'complete'")
            yield tab
        finally:
            with contextlib.suppress(Exception):
                self.ask("Target.closeTarget", **target)

    @contextlib.contextmanager
    def popup(self, in_front=False):
        with self.tab(POPUP, in_front) as tab:
            tab.until("facts.childElementCount")
            yield tab

    def close(self, url):
        [target] = [each for each in self.targets() if each["url"] == url]
        self.ask("Target.closeTarget", targetId=target["targetId"])

    def granted(self):
        with self.popup() as popup:
            return popup("chrome.permissions.getAll()")["origins"]

    def revoke(self, pattern):
        with self.popup() as popup:
            assert popup(f"chrome.permissions.remove({json.dumps({'origins': [pattern]})})")

    def preapprove(self, pattern):
        self._in_settings(f"addHostPermission('{OWN_ID}', '{pattern}')")

    def configure(self, **switches):
        self._in_settings(f"updateExtensionConfiguration({json.dumps(switches)})")

    def _in_settings(self, call):
        with self.tab("chrome://extensions/", in_front=False) as settings:
            settings(f"chrome.developerPrivate.{call}")


class Tab:
    def __init__(self, person, session):
        self._person, self.id = person, session
        self._remote = RemoteTab(person._browser.remote.connection.session(session))

    def __call__(self, expression):
        return self._person._wait(self._remote.evaluate(expression))

    def until(self, expression):
        return self._person._wait(self._remote.wait_for(expression))

    def ask(self, method, **params):
        return self._person.ask(method, self.id, **params)
