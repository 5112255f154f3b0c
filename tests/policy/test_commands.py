"""`skfiy policy` and `skfiy approvals`, and host rules in a real browser."""

from skfiy.fronts.mcp_tools import TOOLS
from tests.docs.manual import examples
from tests.support.person import as_a_person
from tests.support.site import Site


def test_anyone_tightens_and_only_a_person_loosens(lone_skfiy):
    skfiy, path = lone_skfiy, lone_skfiy.home / "policy.toml"
    check, allow = "policy check --command 'make all'", "policy set allow --command 'make *'"
    assert skfiy("policy set deny --command 'make *'")["files"][0]["shell"] == {"make *": "deny"}
    assert skfiy("policy set --mode strict")["mode"] == "strict"
    assert path.stat().st_mode & 0o777 == 0o600
    path.write_text(before := f"# Mine\n{path.read_text()}")
    for command in (allow, "policy set ask --app a", "policy set --mode default", "policy reset"):
        refused = skfiy(command, stdin="y\n")
        assert (refused.status, refused.exit_code) == ("needs_terminal", 3)
    assert as_a_person(skfiy, allow, b"\n")[0] == 3
    assert (path.read_text(), skfiy(check)["decision"]) == (before, "deny")

    code, seen = as_a_person(skfiy, allow, b"y\n")
    assert (code, '"make *" in [shell] to allow' in seen) == (0, True)
    assert path.read_text() == before.replace("deny", "allow")
    assert skfiy.text(check).startswith('allow, medium risk: "make all" is allowed by')
    assert as_a_person(skfiy, "policy reset --command 'make *'", b"y\n")[0] == 0
    assert skfiy(check)["rule"] == "unknown-program"

    path.write_text("version = 1\nmode = strict\n")
    for command in (check, "policy set deny --app a", "begin localhost:1"):
        broken = skfiy(command)
        assert (broken.status, "line 2" in broken) == ("bad_policy", True)
    assert as_a_person(skfiy, "policy reset", b"y\n")[0] == 0
    assert skfiy("policy show")["mode"] == "default"
    assert [kept.read_text() for kept in skfiy.home.glob("policy.*.toml")] == [
        "version = 1\nmode = strict\n"
    ]


def test_the_manuals_example(lone_skfiy):
    [example] = examples("policy", "console")
    check, shown, allow = (line.removeprefix("$ skfiy ") for line in example.splitlines())
    assert lone_skfiy.text(check) == f"{shown}\n"
    assert as_a_person(lone_skfiy, allow.partition("#")[0], b"y\n")[0] == 0
    assert lone_skfiy(check)["decision"] == "allow"


def test_no_tool_changes_the_policy():
    assert not [name for name in TOOLS if name.endswith(("policy_set", "policy_reset"))]


def test_a_check_runs_nothing_and_shows_no_secret(skfiy, tmp_path):
    line = "touch correct-horse"
    answer = skfiy("policy", "check", "--command", line, env={"SKFIY_PASSWORD": "correct-horse"})
    assert (answer["risk"], answer["decision"], answer["rule"]) == ("medium", "ask", "change")
    assert "correct-horse" not in answer
    assert not list(tmp_path.iterdir())
    assert skfiy("policy check").status == skfiy("policy set allow").status == "usage"


def test_launch_cannot_bypass_a_denial(skfiy, tmp_path):
    (tmp_path / "skfiy-policy.toml").write_text('version = 1\n[shell]\n"touch *" = "deny"')
    assert skfiy("begin localhost:1 --launch 'touch a'").status == "denied"
    assert not (tmp_path / "a").exists()


def test_host_rules_and_pending_approvals(skfiy, page, site, tmp_path):
    with Site() as blocked:
        asked, barred = (url.removeprefix("http://") for url in (site.url, blocked.url))
        rules = f'version = 1\n[hosts]\n"{asked}" = "ask"\n"{barred}" = "block"'
        (tmp_path / "skfiy-policy.toml").write_text(rules)
        assert skfiy("begin", blocked.url).status == "denied"
        run = page(
            f"""<button onclick="fetch('{blocked.url}/hit'); o.append(1)">Go</button><p id=o>"""
        )

        held = run("act click --name Go")
        [waiting] = [each for each in run("approvals")["approvals"] if each["runId"] == run.id]
        assert (held.status, held["approvalId"]) == ("GATE_REQUIRED", waiting["approvalId"])
        assert 'click button "Go"' in waiting["action"]
        assert f"{held['approvalId']} medium risk" in run.text("approvals")

        assert "blocked" in run("act click --name Go --gate approved")
        assert run("act click --name Go --expect failure=blocked").status == "OBSERVED"
        assert run(f"act navigate --url {blocked.url}/hit --gate approved").status == "DENIED"
        assert blocked.hits == 0
