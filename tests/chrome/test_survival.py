"""The bridge outlives a daemon, a service worker, a native host and a reload."""

import os
import signal

from skfiy.surfaces.chrome.registration import OWN_ID
from tests.chrome.person import POPUP
from tests.support.waiting import eventually

SAVE = """<button onclick="fetch('/hit').then(() => o.append('Saved'))">Save</button><p id=o></p>"""


def host_of(skfiy):
    status = skfiy("chrome status")
    return status["readiness"]["ready"] and status["heartbeat"]["pid"]


def test_a_daemon_that_dies_leaves_no_tab_and_the_next_one_carries_on(person, skfiy, page, site):
    host = host_of(skfiy)
    page(SAVE)
    assert f"{site.url}/" in person.urls()

    os.kill(skfiy("daemon status")["pid"], signal.SIGKILL)

    assert eventually(lambda: f"{site.url}/" not in person.urls())
    assert page(SAVE)("act click --name Save").status == "OBSERVED"
    assert (site.hits, host_of(skfiy)) == (1, host)


def test_a_worker_that_was_stopped_connects_again_and_clears_up(person, skfiy, page, site):
    host, cut_off = host_of(skfiy), page(SAVE, path="/earlier")

    with person.tab(f"{site.url}/earlier?mine") as tab:
        tab.ask("ServiceWorker.enable")
        tab.ask("ServiceWorker.stopAllWorkers")
        assert eventually(lambda: cut_off("observe").status == "chrome_disconnected")

    assert page(SAVE)("act click --name Save").status == "OBSERVED"
    assert eventually(lambda: f"{site.url}/earlier" not in person.urls())
    assert host_of(skfiy) not in (host, False)
    assert site.hits == 1


def test_a_host_that_dies_is_started_again_and_its_end_is_reported(skfiy):
    host = host_of(skfiy)
    assert host
    os.kill(host, signal.SIGKILL)

    assert eventually(lambda: host_of(skfiy) not in (host, False))
    assert "exited" in skfiy("chrome status")["extension"]["lastHostError"]


def test_after_a_reload_the_heartbeat_describes_the_target_tab(person, skfiy, page, site):
    site.pages |= {"/target": "<input type=password>", "/front": ""}
    with page(SAVE):
        assert skfiy("chrome reload-extension").status == "chrome_in_use"
    assert (
        skfiy(f"chrome reload-extension --extension-id {'a' * 32}").status == "extension_mismatch"
    )
    assert skfiy("chrome reload-extension --target-tab-id 7").status == "unknown_tab"

    with person.tab(f"{site.url}/target"):
        before = skfiy("chrome status")
        tab = before["pageControl"]["activeTab"]
        with person.tab(f"{site.url}/front"), person.tab(POPUP):
            after = skfiy(
                f"chrome reload-extension --extension-id {OWN_ID} --target-tab-id {tab['id']}"
            )

    assert after["readiness"]["ready"]
    assert after["heartbeat"]["pid"] != before["heartbeat"]["pid"]
    assert after["pageControl"]["activeTab"] == tab
    assert after["pageSafety"]["reasons"] == ["password"]


def test_an_upload_that_chrome_forbids_names_the_setting(person, skfiy, page, site, tmp_path):
    def set_file_access(is_on):
        person.configure(extensionId=OWN_ID, fileAccess=is_on)
        assert eventually(
            lambda: host_of(skfiy) and skfiy("chrome")["extension"]["fileAccess"] == is_on
        )

    (tmp_path / "note.txt").write_text("From the disk")
    set_file_access(False)
    try:
        with page("""<input type=file aria-label=File onchange="fetch('/hit')">""") as run:
            refused = run("act upload --name File --file note.txt")
    finally:
        set_file_access(True)

    assert (refused.status, refused.exit_code, site.hits) == ("chrome_file_access_missing", 3, 0)
    assert "Allow access to file URLs" in refused
