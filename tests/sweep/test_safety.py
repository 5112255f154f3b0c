"""What a sweep leaves alone, and how it keeps the sign-in. The server records each request."""

from pathlib import Path

import pytest

from tests.support.site import Reply

PASSWORD = "c0rrect horse"
CREDENTIALS = {"SKFIY_USERNAME": "keeper", "SKFIY_PASSWORD": PASSWORD}
LOGIN = """<form method=post action=/login><input aria-label=User name=user>
<input type=password aria-label=Password name=password><button>Sign in</button></form>"""


def counters(number):
    return "".join(
        f"<button onclick=\"fetch('/hit?n={n}'); this.after('!')\">{chr(65 + n)}</button>"
        for n in range(number)
    )


def guard(site, html):
    """Puts / behind a sign-in, which /leave ends for every browser."""
    sessions = set()

    def log_in(request):
        if request.body != "user=keeper&password=c0rrect+horse":
            return Reply(LOGIN)
        sessions.add(cookie := f"s={len(site.requests)}")
        return Reply(status=302, headers={"Location": "/", "Set-Cookie": cookie})

    site.routes["/"] = lambda r: Reply(html if r.headers.get("cookie") in sessions else LOGIN)
    site.routes["/login"] = log_in
    site.routes["/leave"] = lambda _: sessions.clear() or Reply(LOGIN)


def test_it_deletes_nothing_and_stays_on_the_origin(sweep, site):
    rows = "".join(
        f"<tr><td>No. {n}<td><button onclick=\"fetch('/row?n={n}'); this.after('!')\">Open</button>"
        for n in range(30)
    )
    site.route("/row", "ok")
    answer = sweep(
        f"""<button onclick="fetch('/hit')">Delete all</button> <a href=/hit/7/delete>Tidy</a>
        <button onclick="confirm('Sure?') && fetch('/hit')">Start over</button>
        <button onclick="fetch('/hit')">Log out</button> <a href=/logout>Bye</a>
        <a href={{other}}/hit>Partner</a> <button onclick="fetch('/hit')">Send invoices</button>
        <form method=post action=/bulk><select name=do aria-label=Action required><option>
          <option>Delete selected<option>Archive</select>
          <input type=checkbox name=row-1-DELETE aria-label=Nut required>
          <button formnovalidate>Go</button></form>
        <form method=post action=/hit><select aria-label=Task><option>Erase</select>
          <button>Run</button></form>
        <form method=post action=/hit><input type=password aria-label=New>
          <button>Set</button></form>
        <table>{rows}</table>""",
        "--writes",
        "--skip",
        "invoices",
        pages={"/bulk": "Done"},
    )
    assert answer.found == set(), answer
    assert {each.path for each in site.requests} - {"/favicon.ico"} == {"/", "/row", "/bulk"}
    assert [each.body for each in site.asked("/bulk")] == ["do=Archive"]
    assert sorted(each.query["n"] for each in site.asked("/row")) == ["0", "1", "29"]
    assert answer.skipped == {
        'button "Delete all"': "it deletes",
        'link "Tidy"': "it deletes",
        'option "Delete selected"': "it deletes",
        'option "Erase"': "it deletes",
        'checkbox "Nut"': "it deletes",
        'button "Log out"': "it signs out",
        'link "Bye"': "it signs out",
        'link "Partner"': "it belongs to another origin",
        'button "Send invoices"': "--skip names it",
        'combobox "Task"': "it has no other option to choose",
        'button "Run"': "it submits a choice that deletes",
        'textbox "New"': "it takes a password",
        'button "Set"': "it submits a password",
        'button "Open"': "other rows stand for it",
    }


def test_it_signs_in_again_after_a_control_has_signed_it_out(skfiy, site):
    guard(site, f"<a href=/leave>Leave</a> Hello, keeper {counters(1)}")
    answer = skfiy("sweep", site.url, "--pages", "1", env=CREDENTIALS)
    assert (answer.exit_code, site.hits, len(site.asked("/login"))) == (0, 1, 2), answer
    stored = [file.read_bytes() for file in Path(answer["runDir"]).rglob("*") if file.is_file()]
    assert stored
    assert not any(PASSWORD.encode() in content for content in stored)


def test_a_wrong_password_is_tried_once(skfiy, site):
    guard(site, counters(1))
    answer = skfiy("sweep", site.url, env=CREDENTIALS | {"SKFIY_PASSWORD": "a wrong one"})
    assert (answer.status, answer.exit_code) == ("ok", 1), answer
    assert answer["cutShort"]["code"] == "sign_in_failed"
    assert len(site.asked("/login")) == 1


@pytest.mark.parametrize("way", ["scenario", "profile"])
def test_pages_that_work_at_once_are_all_signed_in(skfiy, site, way):
    # Slow answers keep the first page busy until the second has started.
    guard(site, counters(12).replace("/hit?", "/hit?ms=200&"))
    profile = "profile: kept" if way == "profile" else ""
    (skfiy.directory / "in.yaml").write_text(
        f"target: {site.url}\n{profile}\ngoals:\n- steps:\n"
        "  - {fill: User, secret: username}\n  - {fill: Password, secret: password}\n"
        "  - click: Sign in\n"
    )
    if way == "profile":
        assert skfiy("run in.yaml", env=CREDENTIALS).exit_code == 0
        answer = skfiy("sweep", site.url, "--pages", "2", "--profile", "kept")
        assert not list((skfiy.home / "profiles").glob("sweep-*"))
    else:
        answer = skfiy("sweep", site.url, "--pages", "2", "--sign-in", "in.yaml", env=CREDENTIALS)
    assert (answer.exit_code, answer["tried"], len(answer["otherRuns"])) == (0, 12, 1), answer
    assert sorted(int(each.query["n"]) for each in site.asked("/hit")) == list(range(12))
    assert all("cookie" in each.headers for each in site.asked("/hit"))
    assert skfiy("audit", answer["otherRuns"][0]).exit_code == 0


def test_a_third_partys_app_is_refused(sweep, site):
    answer = sweep(counters(1), "--owner", "third-party")
    assert (answer.status, answer.exit_code, site.requests) == ("third_party", 3, [])


def test_the_budget_ends_it_and_says_what_was_left(sweep, site):
    answer = sweep(counters(3), "--budget", "2")
    assert (answer["tried"], site.hits, answer["isComplete"]) == (2, 2, False)
    assert answer.skipped == {'button "C"': "the budget ran out"}


def test_stop_ends_it_with_a_report(skfiy, site):
    stopped = []
    site.routes["/hit"] = lambda _: stopped.append(skfiy("stop")) or Reply("ok")
    site.pages["/"] = counters(3)
    answer = skfiy("sweep", site.url)
    assert (answer.exit_code, answer["cutShort"]["code"], len(stopped)) == (1, "stopped", 1)
    assert "did not finish" in Path(answer["report"]).read_text()
