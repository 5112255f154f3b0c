"""A run in the user's own Chrome: the same judge, and none of the user's tabs."""

import io
import json
import subprocess
from pathlib import Path

import pytest
from PIL import Image

from tests.chrome.person import ORIGIN
from tests.support.site import DOWNLOAD
from tests.support.waiting import eventually

SAVE = """<button onclick="fetch('/hit').then(() => o.append('Saved'))">Save</button><p id=o></p>"""


def test_a_run_is_signed_in_as_the_user_and_leaves_the_browser_as_it_was(person, page, site):
    site.route("/sign-in", "Welcome", headers={"Set-Cookie": "user=ada"})
    with person.tab(f"{site.url}/sign-in"):
        before = person.urls()
        html = f"<body bgcolor=#00ff00>{SAVE}<button>Dead</button>"
        run = page(html, "--goal", "g=Save", "--done-when", "g:text=Saved")

        assert run("act click --name Dead").status == "NO_EFFECT"
        assert run("act click --name Save --goal g").status == "OBSERVED"
        assert [hit.headers["cookie"] for hit in site.asked("/hit")] == ["user=ada"]
        with Image.open(run("observe --screenshot")["observation"]["screenshot"]) as picture:
            red, green, _ = picture.getpixel((400, 300))
        assert red < 20 < 235 < green
        assert run("verdict g pass").status == "ok"
        assert run("end").exit_code == 0

        assert eventually(lambda: person.urls() == before)
    beat = json.loads((run.home / "chrome-extension-connection.json").read_text())
    assert beat["launchOrigin"] == ORIGIN
    assert [worker["url"] for worker in person.targets("service_worker")].count(
        f"{ORIGIN}worker.js"
    ) == 1


def test_two_runs_keep_their_tabs_while_the_user_has_a_third_in_front(person, page, site):
    field = """<input aria-label=Note oninput="fetch('/hit?in=' + location.pathname + value)">"""
    one, two = page(field, path="/one"), page(field, path="/two")
    site.pages["/mine"] = field
    with person.tab(f"{site.url}/mine") as mine:
        assert one("act fill --name Note --text A").status == "OBSERVED"
        assert two("act fill --name Note --text B").status == "OBSERVED"
        assert [tab["url"] for tab in one("inspect tabs")["tabs"]] == [f"{site.url}/one"]
        assert person.in_front() == [f"{site.url}/mine"]

        person.close(f"{site.url}/one")
        assert eventually(lambda: one("observe").status == "no_page")
        assert one("act fill --name Note --text C").status == "no_page"
        assert f"{site.url}/one" not in person.urls()
        assert mine("document.querySelector('input').value") == ""
    assert [hit.query["in"] for hit in site.asked("/hit")] == ["/oneA", "/twoB"]


@pytest.mark.parametrize(
    "opener",
    [
        "<a href=/next target=_blank>More</a>",
        """<button onclick="window.open('/next', '', 'width=400,height=300')">More</button>""",
    ],
)
def test_what_the_run_opens_is_its_own_and_stays_behind(person, page, site, opener):
    site.pages |= {"/next": SAVE, "/mine": "Mine"}
    with person.tab(f"{site.url}/mine"):
        run = page(opener)

        assert 'button "Save"' in run("act click --name More").tree
        assert eventually(lambda: person.in_front() == [f"{site.url}/mine"])
        assert run("act click --name Save --expect text=Saved").status == "OBSERVED"
        assert run("observe --screenshot")["observation"]["screenshot"]
        assert run("act switch --tab t1").status == "OBSERVED"
        assert person.in_front() == [f"{site.url}/mine"]

        run.close()
        assert eventually(lambda: person.urls() == ["about:blank", f"{site.url}/mine"])
    assert site.hits == 1


def test_dialogs_and_going_back_leave_the_users_tab_in_front(person, page, site):
    site.pages["/next"] = "Next"
    ask = "o.append(prompt('Who?')); onbeforeunload = event => event.preventDefault()"
    run = page(f'{SAVE}<a href=/next>Away</a><button onclick="{ask}">Ask</button>')
    in_front = person.in_front()

    assert run("act click --name Ask --expect dialog").status == "OBSERVED"
    assert run("act accept --text Ada --expect text=Ada").status == "OBSERVED"
    assert person.in_front() == in_front
    assert run("act click --name Away --expect dialog").status == "OBSERVED"
    assert run("act accept --expect url=/next").status == "OBSERVED"
    assert 'button "Save"' in run("act back").tree
    assert run("act click --name Save --expect text=Saved").status == "OBSERVED"
    assert eventually(lambda: person.in_front() == in_front)
    assert site.hits == 1


def test_a_pdf_stays_in_the_run_though_chrome_ends_the_debugging_of_its_tab(person, page, site):
    def shows_the_viewer():
        return any(each["url"].startswith("chrome-extension:") for each in person.targets("iframe"))

    Image.new("RGB", (200, 200)).save(pdf := io.BytesIO(), "PDF")
    site.route("/bill", pdf.getvalue(), headers={"Content-Type": "application/pdf"})
    run = page(f"{SAVE}<a href=/bill>Bill</a><a href=/bill target=_blank>Apart</a>")

    assert run("act click --name Bill --expect url=/bill").status == "OBSERVED"
    assert eventually(shows_the_viewer)
    assert run("observe")["observation"]["url"] == f"{site.url}/bill"
    assert run("act back").status == "OBSERVED"
    assert run("act click --name Save --expect text=Saved").status == "OBSERVED"
    assert run("act click --name Apart --expect url=/bill").status == "OBSERVED"
    assert eventually(shows_the_viewer)

    run.close()
    assert eventually(lambda: person.urls() == ["about:blank"])


def test_cancel_in_chromes_bar_takes_the_tab_back(person, page, site, chrome_desktop):
    def press_cancel():
        keys = ["xdotool", "key", "--delay", "150", "alt+shift+a", "space"]
        subprocess.run(keys, env=chrome_desktop.env, check=True)
        return run("observe").status == "no_page"

    run = page(SAVE)
    assert eventually(press_cancel)

    assert run("act click --name Save").status == "DRIFT"
    run.close()
    person.close(f"{site.url}/")
    assert site.hits == 0


def test_a_tab_that_is_open_is_borrowed_as_it_is_and_stays_open(person, skfiy, site):
    site.pages |= {"/": "<input aria-label=Draft><iframe src=/frame></iframe>", "/frame": SAVE}
    with person.tab(f"{site.url}/") as tab:
        tab("document.querySelector('input').value = 'half done'")
        id = skfiy("chrome status")["pageControl"]["activeTab"]["id"]
        for count, target in enumerate(("", f"tab:{id}"), 1):
            with skfiy.begin(f"{target} --surface chrome --owner yours") as run:
                assert "half done" in run.tree
                assert skfiy("begin --surface chrome").status == "tab_in_use"
                assert run("act click --name Save").status == "OBSERVED"
                assert site.hits == count
                assert "the user's own" in run("act close --tab t1")
        assert tab("document.querySelector('input').value") == "half done"
        assert skfiy("replay", run.id).status == "not_repeatable"
    assert len(site.asked("/")) == 1
    assert skfiy(f"begin tab:{id} --surface chrome").status == "unknown_tab"


def test_a_download_is_copied_to_the_run_and_the_users_own_is_left_alone(person, page, site):
    run = page("<a href=/download>Export</a><a href=/download?again target=_blank>Apart</a>")
    site.pages["/mine"] = "<a id=a href=/download?mine>Export</a>"
    with person.tab(f"{site.url}/mine") as mine:
        mine("a.click()")
        assert eventually(lambda: list(person.downloads.glob("*.csv")))

    for name in ("Export", "Apart"):
        answer = run(f"act click --name {name} --expect download")
        assert answer.status == "OBSERVED"
        [kept] = [Path(c["download"]["path"]) for c in answer["changes"] if "download" in c]
        assert (kept.read_bytes(), kept.stat().st_mode & 0o777) == (DOWNLOAD, 0o600)

    assert len(list((run.directory / "downloads").iterdir())) == 2
    assert [file.read_bytes() for file in person.downloads.iterdir()] == [DOWNLOAD] * 3


def test_an_upload_reaches_the_page(page, site, tmp_path):
    (tmp_path / "note.txt").write_text("From the disk")
    send = "fetch('/hit', {method: 'POST', body: files[0]})"
    run = page(f'<input type=file aria-label=File onchange="{send}">')

    assert run("act upload --name File --file note.txt --expect request=/hit").status == "OBSERVED"
    assert [hit.body for hit in site.asked("/hit")] == ["From the disk"]
