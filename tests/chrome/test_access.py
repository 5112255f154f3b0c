"""What keeps a run from a page: the host policy, Chrome's site permission, and sensitive pages."""

import pytest

from tests.support.waiting import eventually

SAVE = """<button onclick="fetch('/hit').then(() => o.append('Done'))">Go on</button><p id=o></p>"""
MISSING = "chrome_host_permission_missing"


def test_an_unlisted_host_is_asked_about_once_and_a_blocked_one_is_denied(
    skfiy, page, site, set_hosts
):
    set_hosts({})
    run = page(SAVE)

    held = run("act click --name 'Go on'")
    assert (held.status, site.hits) == ("GATE_REQUIRED", 0)
    assert "unlisted-host" in held
    assert run("act click --name 'Go on' --gate approved").status == "OBSERVED"
    assert run("act click --name 'Go on'").status == "OBSERVED"

    set_hosts({"127.0.0.1": "block"})
    assert run("act click --name 'Go on' --gate approved").status == "DENIED"
    assert run("observe").status == "denied"
    assert skfiy(f"begin {site.url} --surface chrome").status == "denied"
    assert (site.hits, len(site.asked("/"))) == (2, 1)


def test_an_allowed_host_needs_chromes_permission_which_only_the_popup_asks_for(
    person, skfiy, site, set_hosts
):
    set_hosts({"localhost": "allow"})
    site.pages["/"] = SAVE
    # Chrome would now give it to any request, with no question that would hold one up.
    person.preapprove("http://localhost/*")

    refused = skfiy(f"begin {site.other} --surface chrome")
    assert (refused.status, refused.exit_code, site.requests) == (MISSING, 3, [])
    assert "Grant site access" in refused
    with person.tab(site.other):
        control = skfiy("chrome status")["pageControl"]
    assert (control["state"], control["blocker"]) == ("blocked_by_chrome_host_permission", MISSING)
    assert (control["hostPolicy"], control["scriptLoaded"]) == ("allow", False)
    assert person.granted() == ["http://127.0.0.1/*"]

    with person.popup() as popup:
        button = f"document.querySelector('[aria-description=\"{site.other}\"]')"
        assert popup.until(f"{button}.textContent") == "Grant site access"
        popup(f"{button}.click()")
        popup.until(f"!{button}")
    try:
        with skfiy.begin(f"{site.other} --surface chrome") as run:
            assert run("act click --name 'Go on'").status == "OBSERVED"
            person.revoke("http://localhost/*")
            assert eventually(lambda: run("observe").status == MISSING)
            assert run("act click --name 'Go on'").status == MISSING
    finally:
        person.revoke("http://localhost/*")
    assert site.hits == 1


def test_nothing_is_read_of_a_page_or_frame_that_chrome_has_not_granted(page, site):
    site.pages["/private"] = (
        f"<title>Hush</title>Hush {SAVE}<script>console.error('Hush'); fetch('/fail?Hush')</script>"
    )
    run = page(
        "<iframe src={other}/private style='position: fixed; inset: 0; border: 0'></iframe>"
        "<a href={other}/private style='position: fixed; top: 200px'>Away</a>"
    )
    assert run("act click --at 25,35 --target-name Text").status == MISSING
    assert run(f"act navigate --url {site.other}/hit").status == MISSING

    left = run("act click --name Away --expect no-text=Hush --timeout 0.5")
    assert left.status == "UNEXPECTED"
    assert MISSING in left
    assert run("observe --screenshot").status == MISSING
    answers = [run.begun, *(run(f"inspect {what}") for what in ("console", "requests", "tabs"))]
    assert eventually(lambda: len(site.asked("/fail")) == 2)
    assert not [answer for answer in answers if "Hush" in answer]
    assert run("act back").status == "OBSERVED"
    assert site.hits == 0


def test_the_dialog_of_a_site_with_no_grant_is_not_read_and_can_be_dismissed(page, site, set_hosts):
    set_hosts({"127.0.0.1": "allow", "localhost": "allow"})
    site.pages["/private"] = "<script>fetch('/hit?yes=' + confirm('Hush'))</script>"
    run = page("<a href={other}/private>Away</a>")

    left = run("act click --name Away --expect dialog")
    assert (left.status, "Hush" in left) == ("OBSERVED", False)
    assert run("act accept").status == MISSING
    dismissed = run("act dismiss")
    assert (dismissed.status, "Hush" in dismissed) == ("OBSERVED", False)
    assert eventually(lambda: [hit.query for hit in site.asked("/hit")] == [{"yes": "false"}])
    assert run("act back").status == "OBSERVED"


def test_a_blank_tab_that_a_site_with_no_grant_wrote_is_out_of_reach(person, skfiy, site):
    site.pages["/"] = ""
    with person.tab(site.url) as tab, skfiy.begin("--surface chrome") as run:
        tab.ask("Page.navigate", url=site.other)
        tab.until("location.hostname == 'localhost'")
        tab("window.made = window.open(); made.document.body.append('Hush')")
        try:
            assert eventually(lambda: skfiy("chrome")["pageControl"]["blocker"] == "no_web_page")
            assert skfiy("begin --surface chrome").status == "no_web_page"
            assert len(run("inspect tabs")["tabs"]) == 1
        finally:
            tab("made.close()")


@pytest.mark.usefixtures("other_site_granted")
def test_allow_origin_holds_for_the_run_and_not_for_the_user(person, page, site):
    html = (
        """<button onclick="fetch('{other}/hit').catch(() => o.append('No'))">Go</button><p id=o>"""
    )
    run = page(html, "--allow-origin", site.url)

    assert run("act click --name Go --expect text=No --expect failure=blocked").status == "OBSERVED"
    assert site.hits == 0
    with person.tab(f"{site.other}/hit"):
        assert site.hits == 1


@pytest.mark.parametrize(
    ("field", "hazard"),
    [
        ("<input type=password>", "password"),
        ("<iframe srcdoc='<label>Card number <input></label>'></iframe>", "payment"),
    ],
)
def test_a_sensitive_page_pauses_each_input_even_under_the_bypass(page, site, field, hazard):
    run = page(SAVE + field, env={"SKFIY_BYPASS_APPROVAL": "1"})

    held = run("act click --name 'Go on'")
    assert (held.status, site.hits) == ("GATE_REQUIRED", 0)
    assert f"asks for a {hazard}" in held
    assert run("act click --name 'Go on' --gate approved").status == "OBSERVED"
    assert run("act click --name 'Go on'").status == "GATE_REQUIRED"
    assert site.hits == 1


def test_a_password_that_passes_the_pause_reaches_no_file(page, site):
    send = "fetch('/hit?p=' + value); document.title = o.textContent = value"
    html = f'<input type=password aria-label=Password oninput="{send}"><p id=o>'
    run = page(html, env={"SKFIY_USERNAME": "ada", "SKFIY_PASSWORD": "tulip-4821"})

    filled = run("act fill --name Password --secret password --gate requested")
    assert (filled.status, site.asked("/hit")[0].query) == ("OBSERVED", {"p": "tulip-4821"})
    assert "tulip" not in filled
    assert run("observe --screenshot")["observation"]["screenshot"] is None
    run.close()
    assert not [f for f in run.home.rglob("*") if f.is_file() and b"tulip" in f.read_bytes()]
