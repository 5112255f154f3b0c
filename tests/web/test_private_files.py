"""Keys and skfiy's own state reach a page only through a gate."""

from skfiy.host.home import Home
from skfiy.model.caller import Caller
from skfiy.policy.rules import Policy

FORM = """<input type=file aria-label=File multiple
  onchange="fetch('/hit'); o.append('Sent')"><p id=o>"""


def test_a_key_is_uploaded_only_through_a_gate(skfiy, site, tmp_path):
    (tmp_path / ".ssh").mkdir()
    for name in (".env", ".ssh/work", ".ssh/work.pub"):
        (tmp_path / name).write_text("x")
    (tmp_path / "cat.png").symlink_to(".ssh/work")
    own = skfiy.home / "anything.json"
    site.pages["/"] = FORM
    with skfiy.begin(site.url) as run:
        for files in (".env", "cat.png", ".ssh/work.pub --file .ssh/work"):
            held = run(f"act upload --name File --file {files}")
            assert (held.status, "rule secret" in held) == ("GATE_REQUIRED", True)
        own.touch()
        assert run(f"act upload --name File --file {own} --gate approved").status == "DENIED"
        own.unlink()
        assert site.hits == 0
        for words in (".ssh/work.pub", ".env --gate requested", run.directory / "journal.jsonl"):
            assert run(f"act upload --name File --file {words}").status == "OBSERVED"
        assert site.hits == 3


def test_a_run_on_a_file_opens_no_key_unasked(skfiy, tmp_path):
    (tmp_path / "page.html").write_text("<p>Hello")
    (tmp_path / ".env").write_text("x")
    lock = (skfiy.home / "daemon.lock").as_uri()
    with skfiy.begin("page.html") as run:
        assert run("act navigate --url ./.env").status == "GATE_REQUIRED"
        assert run(f"act navigate --url {lock} --gate approved").status == "DENIED"
    assert skfiy("begin", lock).status == "denied"


def test_a_terminal_asks_before_it_reads_a_named_profile(tmp_path):
    (tmp_path / "state/profiles/work").mkdir(parents=True)
    policy = Policy(Home(tmp_path / "state"), Caller(tmp_path, {"HOME": "/nonexistent"}))
    for line in (
        "cat state/profiles/work/skfiy-cookies.json",
        "cat state/prof*/*/*.json",
        "grep -r session state",
    ):
        assert policy.command(line, tmp_path).rule == "secret", line
    assert policy.command("grep -r Saved state/runs", tmp_path).decision == "allow"
