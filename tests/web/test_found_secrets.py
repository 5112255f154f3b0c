"""Secrets that nobody named, secrets that are learned late, and credentials that are words."""

import json
import random
import shlex
import shutil
import string
import sys

import pytest

from tests.support.projects import run_pytest
from tests.support.site import Reply, free_port

PASSWORD = "Plum-tree-4471"
FIELD = "<input id=p type=password aria-label=Password>"


def places_of(secrets, home, answers):
    """Finds where each secret appears, in any answer or any file of the state folder."""
    places = {each.command: (each.stdout + each.stderr).encode() for each in answers}
    places |= {str(path): path.read_bytes() for path in home.rglob("*") if path.is_file()}
    return [(x, place) for x in secrets for place, data in places.items() if x.encode() in data]


def pictures_of(run):
    return sorted(path.name[5:-4] for path in run.directory.rglob("*.jpg"))


class Planter:
    """Makes secrets of every kind, each in one of the contexts in which apps write them."""

    def __init__(self, seed):
        self.dice, self.planted = random.Random(seed), []

    def value(self, length=24, prefix=""):
        alphabet = string.ascii_letters + string.digits * 2
        self.planted.append("".join(self.dice.choices(alphabet, k=length)))
        return prefix + self.planted[-1]

    def card(self):
        digits = [4, *self.dice.choices(range(10), k=14)]
        total = sum(sum(divmod(2 * d, 10)) for d in digits[::2]) + sum(digits[1::2])
        self.planted.append("".join(map(str, [*digits, -total % 10])))
        return self.planted[-1]

    def query(self):
        name = self.dice.choice(["token", "access_token", "api_key", "code", "sig", "password"])
        return f"{name}={self.value()}"

    def lines(self):
        lines = [
            self.value(36, "ghp_"),
            self.value(24, "sk_live_"),
            self.value(35, "AIza"),
            f"eyJhbGciOiJIUzI1NiJ9.{self.value(40, 'eyJ')}.{self.value(43)}",
            f"Authorization: Bearer {self.value()}",
            f"PGPASSWORD={self.value(12)} psql",
            f"mysql --password={self.value(12)}",
            f"postgres://app:{self.value(12)}@db/shop",
            f"https://example.com/cb?{self.query()}#{self.query()}",
            json.dumps({"client_secret": self.value()}),
            f"Card {self.card()}",
        ]
        self.dice.shuffle(lines)
        return "\n".join(lines)


@pytest.mark.parametrize("seed", [1, 2])
def test_planted_tokens_are_in_no_answer_and_no_file(lone_skfiy, site, seed):
    plant, folder, port = Planter(seed), lone_skfiy.directory, free_port()
    headers = {"Authorization": f"Bearer {plant.value()}", "X-Trace": plant.value(36, "ghp_")}
    options = json.dumps({"method": "POST", "headers": headers, "body": plant.lines()})
    site.routes["/api"] = Reply(plant.lines(), 500, {"Link": f"</next?{plant.query()}>"})
    site.pages["/"] = f"""<button onclick=spill()>Spill</button><pre id=o></pre><script>
        async function spill() {{
          console.error({json.dumps(plant.lines())});
          await fetch("/api?{plant.query()}", {options});
          o.textContent = {json.dumps(plant.lines())};
          location.hash = "{plant.query()}";
        }}</script>"""
    (folder / "log.txt").write_text(plant.lines())
    (folder / "long.txt").write_text(f"{plant.lines()}\n{'filler ' * 2000}\n{plant.lines()}\n")
    (folder / ".env").write_text(f"DB_PASSWORD={plant.value(10)}\nPASSWORD='{plant.value(10)}'\n")
    server = f"cat log.txt; exec {sys.executable} -m http.server -b 127.0.0.1 {port}"

    web = lone_skfiy.begin(f"localhost:{port}/?{plant.query()}", "--launch", server)
    commands = [f"act navigate --url {site.url}/?{plant.query()}", "act click --name Spill"]
    commands += ["observe --screenshot", "inspect console", "inspect requests", "inspect tabs"]
    answers = [web.begun, *map(web, commands)]
    sent = next(each["id"] for each in answers[2]["requests"] if "/api" in each["url"])
    answers += [exchange := web("inspect --request " + sent), web("end")]
    shell = lone_skfiy.begin("--surface", "terminal", env={"SHELL": shutil.which("bash")})
    for line in ("grep -r PASSWORD .", "cat long.txt", f"echo {shlex.quote(plant.query())}"):
        answers.append(shell("terminal", "run", "--gate", "requested", "--", line))
    answers += [shell("observe"), shell("end")]
    answers += [lone_skfiy("export", run.id) for run in (web, shell)]

    assert places_of(plant.planted, lone_skfiy.home, answers) == []
    # Each source did reach the evidence.
    assert "PGPASSWORD=[secret" in exchange
    assert "PGPASSWORD=[secret" in (web.directory / "launch.log").read_text()
    assert "PGPASSWORD=[secret" in (shell.directory / "output/1.txt").read_text()
    assert any(".env:DB_PASSWORD=[secret" in answer for answer in answers)
    # The launched server's page has its address in its heading.
    assert pictures_of(web) == ["step1-after"]
    assert [answer.status for answer in answers[-2:]] == ["ok", "ok"]


def test_what_showed_a_secret_goes_once_it_is_known(page, skfiy):
    save = f"<a download=a.txt href='data:text/plain,{PASSWORD}'>Save</a>"
    run = page(f"<input aria-label=User>{FIELD}{save}")
    run(f"act fill --name User --text {PASSWORD}")
    run("act fill --name User --text ada")
    run("act click --name Save")
    assert run("observe --screenshot")["observation"]["screenshot"]
    assert "step1-after" in pictures_of(run)
    assert list(run.directory.glob("downloads/*"))
    answers = [run(f"act fill --name Password --text {PASSWORD}"), run("end")]
    assert "step1-after" not in pictures_of(run)
    assert {"step0-after", "step2-after", "step4-after"} <= set(pictures_of(run))
    assert places_of([PASSWORD], run.directory, answers) == []
    assert skfiy("audit", run.id)["ok"]


def test_text_that_a_later_request_shows_to_be_a_token(page, skfiy):
    run = page("""<p id=t>Zk81mQ0vTq55xLw2</p>
        <button onclick="t.after(t.innerText + '!')">Copy</button>
        <button onclick="fetch('/hit?token=' + t.innerText); this.after('Sent')">Use</button>""")
    run("act click --name Copy")
    answers = [run("act click --name Use"), run("end")]
    assert pictures_of(run) == []
    assert places_of(["Zk81mQ0vTq55xLw2"], run.directory, answers) == []
    assert skfiy("audit", run.id)["ok"]


def test_no_picture_of_a_placeholder_or_of_generated_content(page):
    pages = {
        "/hint": f"<input aria-label=Name placeholder={PASSWORD}>",
        "/after": f"<style>p::after {{ content: attr(title) }}</style><p title={PASSWORD}>Try ",
        "/split": "<p style='display: flex'><b>Plum-tree</b><b>-4471</b>",
    }
    run = page("<h1>Start</h1>", pages=pages, env={"SKFIY_PASSWORD": PASSWORD})
    for path in pages:
        assert run("act navigate --url " + path).status == "OBSERVED"
    run("end")
    assert pictures_of(run) == ["step0-after"]


def test_fields_for_cards_and_codes_and_fields_masked_by_style(page):
    run = page("""<input aria-label=Phrase style="-webkit-text-security: disc">
        <input aria-label=Old style="-webkit-text-security: disc" value=pr3filled>
        <input aria-label=Number autocomplete=cc-number><input aria-label=Back autocomplete=cc-csc>
        <input aria-label=Digits autocomplete=one-time-code>""")
    typed = {"Phrase": PASSWORD, "Number": "1234567812345678", "Back": "737", "Digits": "90817263"}
    answers = [run(f"act fill --name {k} --text {v} --expect value={v}") for k, v in typed.items()]
    assert {answer.status for answer in answers} == {"OBSERVED"}
    answers += [run("observe"), run("end")]
    secrets = [PASSWORD, "pr3filled", "1234567812345678", "90817263", '"737', "=737"]
    assert places_of(secrets, run.directory, answers) == []
    assert pictures_of(run) == ["step0-after", "step1-after"]


@pytest.mark.parametrize(("username", "password"), [("admin", "admin"), ("user", "pass")])
def test_common_credentials_leave_the_evidence_usable(page, skfiy, username, password):
    env = {"SKFIY_USERNAME": username, "SKFIY_PASSWORD": password}
    run = page(
        """<h1>Site admin</h1><form method=post action=/admin/user/><input name=u aria-label=Name>
        <input name=p type=password aria-label=Password><button>Log in</button></form>""",
        pages={"/admin/user/": "<h1>Add user</h1>All checks pass. <a href=/hit>admin</a>"},
        env=env,
    )
    entered = run("act fill --name Name --secret username")
    run(f"act fill --name Password --text {password} --expect value={password}")
    tree = run("act click --name 'Log in'").tree
    assert run("act click --name admin").status == "OBSERVED"
    run("end")
    assert "[username]" in entered
    assert "Add user" in tree
    assert "All checks pass" in tree
    journal = (run.directory / "journal.jsonl").read_text()
    assert f'"text":"{password}"' not in journal
    assert f"value={password}" not in journal
    assert "[password]word" not in journal
    assert pictures_of(run) == ["step0-after", "step2-after", "step3-after", "step4-after"]
    assert skfiy("replay", run.id, env=env)["same"]
    assert [x.body for x in run.site.asked("/admin/user/")] == [f"u={username}&p={password}"] * 2


def test_an_address_from_an_answer_opens_and_an_export_asks_for_its_secrets(skfiy, site):
    token, env = "Zk81mQ0vTq55xLw2", {"SKFIY_USERNAME": "ada"}
    site.pages["/"] = f"<a href='/ada/demo?token={token}'>Demo</a>"
    site.pages["/ada/demo"] = "<h1>Shown</h1><input aria-label=Note><a href=/hit>ada</a>"
    with skfiy.begin(f"{site.url}/?api_key=k3y-of-the-start", env=env) as run:
        url = run("act click --name Demo")["observation"]["url"]
        assert url == f"{site.url}/[username]/demo?token=[token-2]"
        run("act back")
        assert run("act", "navigate", "--url", url).status == "OBSERVED"
        stray = run("act", "navigate", "--url", url.replace(site.url, site.other))
        assert stray.status == "unknown_marker"
        assert (
            run("act", "fill", "--name", "Note", "--text", f"Bearer {token}").status == "OBSERVED"
        )
        assert run("act click --name [username]").status == "OBSERVED"
    assert [each.query for each in site.asked("/ada/demo")] == [{"token": token}] * 2

    for name in ("test_it.yaml", "test_it.py"):
        assert "SKFIY_TOKEN_2" in skfiy("export", run.id, "--output", name)
        assert token not in (skfiy.directory / name).read_text()
    missing = skfiy("replay", run.id, env=env)
    assert (missing.status, "SKFIY_TOKEN" in missing) == ("credentials_unavailable", True)
    site.requests.clear()
    assert "2 passed" in run_pytest(skfiy, env=env | {"SKFIY_TOKEN": "a&1", "SKFIY_TOKEN_2": token})
    assert {"api_key": "a&1"} in [each.query for each in site.asked("/")]
    assert [each.query for each in site.asked("/ada/demo")] == [{"token": token}] * 4


def test_a_found_secret_can_be_typed_by_its_label(page):
    run = page("""<p>Your verification code is 481516.</p>
        <input aria-label=Answer oninput="fetch('/hit?typed=' + value)">""")
    assert "code is [code]" in run.tree
    assert run("act fill --name Answer --secret code").status == "OBSERVED"
    assert run.site.asked("/hit")[-1].query == {"typed": "481516"}


def test_a_secret_goes_to_another_origin_only_through_a_gate(page):
    pages = {"/frame": "<input type=password aria-label=Password oninput=\"fetch('/hit')\">"}
    html, env = "<iframe src={other}/frame></iframe>", {"SKFIY_PASSWORD": "pass"}
    enter = "act fill --name Password --secret password"
    run = page(html, pages=pages, env=env)
    assert run(enter).status == "GATE_REQUIRED"
    assert '\\"pass\\"' not in run("approvals").stdout
    leave = run(f"act navigate --url {run.site.other}/hit?p=[password] --secret password")
    assert (leave.status, run.site.hits) == ("GATE_REQUIRED", 0)
    assert run(f"{enter} --gate requested").status == "OBSERVED"
    allowing = page(html, f"--allow-origin {run.site.other}", pages=pages, env=env)
    assert allowing(enter).status == "OBSERVED"
