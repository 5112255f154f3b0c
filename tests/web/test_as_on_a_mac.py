"""What a launched browser does differently on a Mac, switched on for this system's browser."""

import asyncio

from skfiy.health.macos import system
from skfiy.health.macos.assumptions import Lab, eventually
from skfiy.host.processes import Cleanup
from skfiy.model.caller import Caller
from skfiy.model.commands import Act, Begin
from skfiy.surfaces.web.chromium import browser, launch
from tests.support.cli import clean_environment

PAGE = "<a href=/own>Own</a><input aria-label=Note>"


def test_editing_keys_work_and_the_users_links_stay_out_of_the_run(site, tmp_path, monkeypatch):
    delegates, site.pages["/"], site.pages["/own"] = [], PAGE, "Own"

    def record(*arguments, **options):
        delegates.append(browser.ChromiumBrowser(*arguments, **options))
        return delegates[0]

    monkeypatch.setattr(launch, "ChromiumBrowser", record)
    monkeypatch.setattr(launch, "IS_MAC", True)
    monkeypatch.setattr("skfiy.surfaces.web.chromium.input.IS_MAC", True)
    monkeypatch.setattr(browser, "OPENING_SECONDS", 600)
    lab = Lab(Caller(tmp_path, clean_environment()), Cleanup(tmp_path))

    async def steps():
        run = await system._begin(lab, Begin(target=site.url))
        [delegate] = delegates

        async def open_ids():
            targets = (await delegate._root.call("Target.getTargets"))["targetInfos"]
            return {each["targetId"] for each in targets if each["type"] == "page"}

        async def has_tabs(count):
            return len(await open_ids()) == len(delegate._pages) == count

        # This stands in for a link that macOS hands to the browser.
        await delegate._root.call("Target.createTarget", url=f"{site.url}/private")
        await eventually(lambda: has_tabs(1), "that tab is closed")
        assert delegate._browser.opened_count == 1
        for fields in (
            {"action": "fill", "name": "Note", "text": "one two"},
            {"action": "press", "key": "meta+Backspace"},
            {"action": "click", "name": "Own", "modifier": ("mod",)},
        ):
            assert (await run.act(Act(timeout=60, **fields), lab.caller)).status == "OBSERVED"
        await eventually(lambda: has_tabs(2), "a tab that a click opens is kept")
        read = {"expression": "document.querySelector('input').value"}
        return await delegate._pages[0].session.call("Runtime.evaluate", **read)

    async def run_and_clean_up():
        try:
            return await steps()
        finally:
            await lab.cleanup.run()

    assert asyncio.run(run_and_clean_up())["result"]["value"] == ""
