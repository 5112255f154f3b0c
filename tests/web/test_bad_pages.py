"""A page that misbehaves gets a clear answer, and the run's evidence stays whole."""

from tests.support.processes import daemon_of, kill
from tests.support.waiting import eventually

GO = "<button onclick=\"this.after('Went')\">Go</button>"


def assert_whole(run):
    assert run("end").status == "ok"
    assert run("audit", run.directory).exit_code == 0


def test_a_page_that_hangs(page):
    run = page(f"<button onclick='for (;;);'>Spin</button>{GO}")
    assert run("act click --name Spin --timeout 0.5").status == "UNSETTLED"
    unheard = run("act click --name Go --timeout 0.1")
    assert (unheard.status, unheard.exit_code) == ("app_unresponsive", 4)
    assert run("act reload").status == "OBSERVED"
    assert "Went" in run("act click --name Go")
    run("act click --name Spin --timeout 0.5")
    assert_whole(run)


def test_a_frame_whose_sandbox_forbids_scripts(page):
    mail = "<button>Dead</button><details><summary>More</summary>Due in May</details>"
    mail += "<input title=Note>"
    run = page(f'{GO}<iframe sandbox=allow-same-origin srcdoc="{mail}"></iframe>')
    assert 'button "Dead"' in run.tree
    assert "Went" in run("act click --name Go")
    assert run("act click --name Dead").status == "NO_EFFECT"
    assert "Due in May" in run("act click --name More")
    assert run("act fill --name Note --text Paid").status == "OBSERVED"
    assert run("inspect console")["console"] == []
    assert_whole(run)


def test_a_page_that_floods_its_console(page):
    flood = "setInterval(() => { for (let n = 0; n < 2000; n++) console.error(n) })"
    run = page(f"{GO}<script>{flood}</script>")
    assert len(run.begun.findings) <= 12
    assert "Went" in run("act click --name Go")
    assert len(run("inspect console")["console"]) <= 150
    assert_whole(run)


def test_a_page_that_opens_tabs_without_end(page):
    flood = "setInterval(() => window.open('about:blank', '', 'noopener'), 30)"
    run = page(f'<button onclick="{flood}">Open</button>')
    assert run("act click --name Open --timeout 1").exit_code in (0, 1)
    assert eventually(lambda: len(run("inspect tabs")["tabs"]) == 30)
    assert_whole(run)


def test_a_page_of_200_000_nodes(page):
    rows = "".join(f"<div><b>{n}</b><i>x</i><a href=#{n}>Link {n}</a></div>" for n in range(50_000))
    run = page(f"<p>{GO}</p><main>{rows}</main>")
    assert len(run.tree.encode()) <= 8192
    assert "Went" in run("act click --name Go --timeout 30")
    assert 'link "Link 49999"' in run("observe --find 'Link 49999'").tree


def test_a_page_that_crashes(lone_skfiy, site):
    site.pages["/"] = GO
    with lone_skfiy.begin(site.url) as run:
        # Chromium itself may die with a page that is killed in the middle of a screenshot.
        run("observe")
        for process in daemon_of(lone_skfiy).children(recursive=True):
            if "--type=renderer" in " ".join(process.cmdline()):
                kill(process)
        assert run("observe").status == "page_crashed"
        assert run("act reload").status == "OBSERVED"
        assert "Went" in run("act click --name Go")
        assert_whole(run)
