"""A credential is in no answer and no file, and one failed sign-in is the limit."""

from base64 import b64encode
from urllib.parse import quote, quote_plus

import pytest

PASSWORD = 'p@ss "w0rd"&/=9'
ACCOUNT = {"SKFIY_USERNAME": "tester", "SKFIY_PASSWORD": PASSWORD, "SKFIY_OTP": "otp481516"}
ENTER_PASSWORD = "act fill --name Password --secret password"
FIELD = "<input id=p type=password aria-label=Password>"


def traces_of(secret, run, answers):
    """Finds where the secret appears, once the run has ended."""
    places = {answer.command: answer.stdout.encode() for answer in [*answers, run("end")]}
    places |= {path.name: path.read_bytes() for path in run.directory.rglob("*") if path.is_file()}
    forms = [
        secret,
        quote(secret, safe=""),
        quote_plus(secret),
        b64encode(secret.encode()).decode(),
    ]
    return [place for place, data in places.items() if any(f.encode() in data for f in forms)]


def test_a_password_that_the_page_spills_everywhere(page):
    run = page(
        f"""{FIELD}<button onclick=spill()>Spill</button>
        <button onclick="alert(p.value)">Say</button><p id=o></p>
        <script>
        function spill() {{
          const {{ value }} = p;
          o.textContent = `${{value}} ${{btoa(value)}} Hello tester`;
          document.title = location.hash = value;
          console.error(JSON.stringify({{ value }}));
          fetch(`/fail?${{new URLSearchParams({{ value }})}}`, {{ method: "POST", body: value }});
          const href = URL.createObjectURL(new Blob([value]));
          Object.assign(document.createElement("a"), {{ href, download: "dump.txt" }}).click();
        }}
        </script>""",
        env=ACCOUNT,
    )
    commands = [ENTER_PASSWORD, "act click --name Spill", "observe --screenshot", "inspect console"]
    commands += ["inspect --request r2", "inspect tabs", "act click --name Say", "act accept"]
    answers = [run(command) for command in commands]
    assert "[password] [password] Hello [username]" in answers[1]
    assert answers[2]["observation"]["screenshot"] is None
    assert traces_of(PASSWORD, run, answers) == traces_of("w0rd", run, answers) == []
    assert [path.name for path in run.directory.rglob("*.jpg")] == ["0001-step0-after.jpg"]


def test_no_screenshot_while_a_password_is_revealed(page):
    toggle = "p.type = p.type == 'text' ? 'password' : 'text'"
    run = page(f'{FIELD}<button onclick="{toggle}">Show</button>', env=ACCOUNT)
    run(ENTER_PASSWORD)
    run("act click --name Show")
    assert run("observe --screenshot")["observation"]["screenshot"] is None
    run("act click --name Show")
    assert run("observe --screenshot")["observation"]["screenshot"]


def test_whatever_is_meant_for_a_password_field_is_a_secret(page):
    run = page(f"""{FIELD}<input id=pin type=password aria-label=Pin>
        <input type=password aria-label=Locked disabled><input id=old type=password value=pr3filled>
        <button onclick="this.after(`${{p.value}} ${{pin.value}} ${{old.value}}`)">Echo</button>""")
    answers = [
        run("act fill --name Password --text hunt3r2 --expect value=hunt3r2"),
        *(run(f"act press --name Pin --key {key}") for key in "q%z!"),
        run("act fill --name Locked --text n3ver-sent --timeout 0.1"),
        run("act click --name Echo"),
    ]
    assert "[password] [password] [password]" in answers[-1]
    for secret in ("hunt3r2", "q%z!", "n3ver-sent", "pr3filled"):
        assert traces_of(secret, run, answers) == []


@pytest.mark.parametrize(
    ("html", "submit"),
    [
        (f"<form method=post>{FIELD}<button>Anmelden</button></form>", ["press --key Enter"]),
        (
            f"{FIELD}<p onclick=\"setTimeout(() => append('!'), 200)\">Log in",
            ["click --name 'Log in'"],
        ),
        (f"{FIELD}<button onclick=alert(0)>Sign in</button>", ["click --name 'Sign in'", "accept"]),
    ],
    ids=["form", "no form", "alert"],
)
def test_one_failed_sign_in_is_the_limit(page, html, submit):
    run = page(html, env=ACCOUNT)
    assert run(ENTER_PASSWORD).status == run(ENTER_PASSWORD).status == "OBSERVED"
    for command in submit:
        run(f"act {command}")
    refused = run(ENTER_PASSWORD)
    assert (refused.status, refused.exit_code) == ("login_attempt_limit", 3)


def test_a_failure_with_another_password_counts_too(page):
    run = page(f"<form method=post>{FIELD}</form>", env=ACCOUNT)
    run("act type --name Password --text 'a guess\n'")
    assert run(ENTER_PASSWORD).status == "login_attempt_limit"


def test_a_second_step_and_a_sign_out_are_no_failure(page):
    run = page(
        f"""<form id=form onsubmit="advance(); return false">{FIELD}
        <label id=user>User <input></label><label id=code hidden>Code <input></label>
        <button>Sign in</button></form>
        <button id=out hidden onclick="location.reload()">Sign out</button>
        <script>
        function advance() {{
          if (code.hidden) [user.hidden, code.hidden] = [true, false];
          else [form.hidden, out.hidden] = [true, false];
        }}
        </script>""",
        env=ACCOUNT,
    )
    commands = [ENTER_PASSWORD, "act press --key Enter", "act fill --name Code --secret otp"]
    commands += ["act press --key Enter", "act click --name 'Sign out'", ENTER_PASSWORD]
    answers = [run(command) for command in commands]
    assert {answer.status for answer in answers} == {"OBSERVED"}
    assert run("act fill --name User --secret missing").exit_code == 5
    assert traces_of("otp481516", run, answers) == []
