"""Policy files, and what their rules do to commands, apps, hosts, paths and the mode."""

import pytest

from skfiy.host.home import Home
from skfiy.model.caller import Caller
from skfiy.model.errors import BadInput, Refused
from skfiy.policy.file import with_setting
from skfiy.policy.rules import Policy


@pytest.fixture
def policy(tmp_path):
    def make(user="", project=None, variable=""):
        (tmp_path / "home").mkdir(exist_ok=True)
        (tmp_path / "app/src").mkdir(parents=True, exist_ok=True)
        data = user if isinstance(user, bytes) else f"version = 1\n{user}".encode()
        (tmp_path / "home/policy.toml").write_bytes(data)
        if project is not None:
            (tmp_path / "app/skfiy-policy.toml").write_text(f"version = 1\n{project}")
        env = {"HOME": "/home/ada", "SKFIY_BYPASS_APPROVAL": variable}
        return Policy(Home(tmp_path / "home"), Caller(tmp_path / "app/src", env))

    return make


def decisions(policy, lines):
    return {line: policy.command(line, None).decision for line in lines}


def test_a_rule_covers_its_own_command_and_nothing_beside_it(policy):
    rules = """[shell]
    "npm test *" = "allow"
    "rm -rf build/*" = "allow"
    "timeout *" = "allow"
    "cat *" = "allow"
    "sudo rm -rf /var/cache/app" = "allow"
    "git push *" = "deny"
    "git push origin draft" = "allow"
    "ls /srv" = "ask"
    """
    wanted = {
        "npm test": "allow",
        "npm test -- --watch | tail": "allow",
        "env LANG=C npm test": "allow",
        "npm testing": "ask",
        "./npm test": "ask",
        "npm test > out": "ask",
        "NODE_OPTIONS=a npm test": "ask",
        "npm test && rm -rf src": "deny",
        "npm test $(sudo id)": "deny",
        "rm -rf build/a": "allow",
        "rm -rf build/../src": "deny",
        "rm -rf build/$x": "deny",
        "rm -rf build/a src": "deny",
        "timeout 5 rm -rf src": "deny",
        "cat ~/.ssh/id_rsa": "ask",
        "sudo rm -rf /var/cache/app": "allow",
        "git push": "deny",
        "/usr/bin/git -C a push": "deny",
        "sh -c 'git push'": "deny",
        "git push origin draft": "allow",
        "ls /srv": "ask",
    }
    assert decisions(policy(rules), wanted) == wanted
    allowed = policy(rules).command("ls; rm -rf build/a", None)
    assert (allowed.risk, allowed.rule) == ("high", "shell:rm -rf build/*")


@pytest.mark.parametrize(
    ("pattern", "covered", "others"),
    [
        (
            "git push",
            ["git push origin main", "/usr/bin/git -C a --no-pager push -u", "uv run git push a"],
            ["git stash push", "git commit -m push", "git -C push status", "echo git push"],
        ),
        (
            "git push origin main",
            ["git push -u origin main --tags", "git push origin HEAD:main"],
            ["git push origin draft", "git push"],
        ),
        (
            "kubectl apply *",
            ["kubectl -n prod apply -f a", "env A=1 nice kubectl --context=b apply"],
            ["kubectl get apply", "kubectl -n=a logs apply"],
        ),
        ("cp -rf", ["cp -f -R a b", "cp a b --recursive --force", "cp -vfr a b"], ["cp -r a b"]),
        ("pip install", ["pip3 -q install a", "python3 -m pip install a"], ["pip show install"]),
        ("./ship.sh --env=prod", ["bash ./ship.sh -v --env prod"], ["./ship.sh --env=test"]),
        ("/usr/bin/make deploy", ["make -j4 build deploy"], ["make deploy-docs"]),
        ("cat ~/diary", ["cat -n a ~/diary/2026.txt", "cat /home/ada/./diary"], ["cat ~/diary2"]),
    ],
)
def test_a_rule_that_tightens_covers_what_its_author_means(policy, pattern, covered, others):
    wide = f'[shell]\n"*" = "allow"\n"{pattern}" = '
    for decision in ("ask", "deny"):
        wanted = dict.fromkeys(covered, decision) | dict.fromkeys(others, "allow")
        assert decisions(policy(f'{wide}"{decision}"'), wanted) == wanted
    of_project = policy(project=f'[shell]\n"{pattern}" = "deny"')
    assert set(decisions(of_project, covered).values()) == {"deny"}


def test_a_rule_loosens_only_the_command_as_written(policy):
    rules = """[shell]
    "npm test" = "allow"
    "rm -rf build" = "allow"
    "git reset" = "ask"
    "git push" = "deny"
    "git push origin draft *" = "allow"
    "git push --tags" = "deny"
    """
    wanted = {
        "npm test": "allow",
        "npm test --update": "ask",
        "npm --prefix a test": "ask",
        "rm -rf build src": "deny",
        "git reset --hard": "deny",
        "git push origin draft -v": "allow",
        "git push origin draft --tags": "deny",
        "git push origin main": "deny",
    }
    assert decisions(policy(rules), wanted) == wanted


def test_no_rule_overrides_the_protection_of_skfiys_own_state(policy, tmp_path):
    lines = ["skfiy approve a1", "env skfiy approve a1", f"touch {tmp_path}/home/policy.toml"]
    rules = "".join(f'"{pattern}" = "allow"\n' for pattern in ["*", *lines])
    loose = policy(f'[shell]\n{rules}[apps]\n"*" = "allow"\n"skfiy pet" = "allow"')
    assert decisions(loose, lines) == dict.fromkeys(lines, "deny")
    assert loose.command("sudo ls", None).decision == "allow"
    assert loose.app(["skfiy pet"], is_launched=True).decision == "deny"


def test_a_projects_file_only_tightens(policy):
    both = policy(
        '[shell]\n"make *" = "allow"\n"ls /srv" = "deny"',
        'mode = "bypass"\n[apps]\nBitwarden = "allow"\n'
        '[hosts]\n"*" = "block"\nlocalhost = "allow"\n'
        '[shell]\n"*" = "allow"\n"make deploy" = "ask"\n"sudo *" = "ask"\n"pwd" = "deny"',
    )
    wanted = {"make": "allow", "make deploy": "ask", "touch a": "ask"}
    wanted |= {"sudo ls": "deny", "pwd": "deny", "ls /srv": "deny"}
    assert decisions(both, wanted) == wanted
    assert (both.mode(), both.app(["Bitwarden"]).decision) == ("default", "deny")
    assert both.host("http://localhost:3000").decision == "allow"
    assert both.host("https://example.test").decision == "deny"


@pytest.mark.parametrize(
    ("user", "project", "variable", "flag", "mode"),
    [
        (None, None, "1", False, "bypass"),
        ("bypass", None, "", False, "bypass"),
        ("bypass", None, "0", False, "strict"),
        ("bypass", None, "1", True, "strict"),
        ("default", None, "1", False, "default"),
        ("strict", "bypass", "1", False, "strict"),
        ("bypass", "strict", "1", False, "strict"),
    ],
)
def test_the_strictest_mode_wins(policy, user, project, variable, flag, mode):
    texts = (f'mode = "{each}"' if each else "" for each in (user, project))
    assert policy(*texts, variable).mode(flag) == mode


@pytest.mark.parametrize(
    "names",
    [
        ("1Password 7", "com.agilebits.onepassword7"),
        ("Tresor", "org.keepassxc.KeePassXC"),
        ("Schlüsselbundverwaltung", "com.apple.keychainaccess"),
        ("系统设置", "com.apple.systempreferences"),
        ("Keys", "/usr/bin/seahorse"),
        ("Authenticate", "polkit-gnome-authentication-agent-1"),
        ("skfiy dashboard",),
    ],
)
def test_some_apps_are_not_even_read(policy, names):
    assert policy().app(names, is_launched=True).decision == "deny"
    with pytest.raises(Refused, match=names[0]):
        policy().require_readable(names)


def test_apps(policy):
    editor = ("Mousepad", "/home/ada/skfiy/bin/mousepad")
    assert policy().app(editor).decision == "ask"
    assert policy().app(editor, is_launched=True).decision == "allow"
    ruled = policy('[apps]\n"mousepad.app" = "deny"\n"org.keepassxc.*" = "allow"')
    assert ruled.app(editor, is_launched=True).decision == "deny"
    assert ruled.app(("KeePassXC", "org.keepassxc.KeePassXC")).decision == "allow"


def test_hosts(policy):
    rules = """[hosts]
    "bank.test" = "block"
    "help.bank.test" = "allow"
    "*.shop.test" = "ask"
    "localhost:5432" = "block"
    "Bücher.test" = "block"
    """
    wanted = {
        "https://BANK.test./a": "deny",
        "http://a.bank.test:8080": "deny",
        "https://help.bank.test@bank.test": "deny",
        "https://help.bank.test": "allow",
        "https://notbank.test": "allow",
        "https://shop.test": "allow",
        "https://a.shop.test": "ask",
        "http://localhost:5432": "deny",
        "http://localhost:3000": "allow",
        "https://xn--bcher-kva.test": "deny",
    }
    ruled = policy(rules)
    assert {url: ruled.host(url).decision for url in wanted} == wanted
    assert ruled.host("https://other.test", is_users_browser=True).decision == "ask"


def test_paths(policy, tmp_path):
    ruled = policy(project="")
    (tmp_path / "link").symlink_to("home")
    denied = ["home/runs/a", "HOME/policy.toml", "link/a", "app", "new/skfiy-policy.toml", "."]
    assert len(ruled.changes([tmp_path / name for name in denied])) == len(denied)
    assert ruled.changes([tmp_path / name for name in ("app/src", "homework", "policy.toml")]) == []


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("", 1, "no version"),
        ("# Mine\nversion = 2", 2, "version is 2"),
        ("version = 1\n\n[shell]\nnpm test = 'allow'", 4, "Expected '='"),
        ("version = 1\n# ls\n[shell]\npwd = 'ask'\nls = 'yes'\n", 5, "'yes'"),
        ("version = 1\n[shell]\nls = 'ask'\nls = 'deny'\n", 4, "overwrite"),
        ("version = 1\n[shell]\n'a && b' = 'allow'", 3, "one command"),
        ("version = 1\n[apps]\nSlack = 'ask'\n[host]\n", 4, "Did you mean hosts"),
        ("version = 1\n[hosts]\nexample.com = 'block'", 3, "in quotes"),
        ("version = 1\n[hosts]\n'https://a.test/b' = 'block'", 3, "not a host"),
        ("version = 1\nmode = ['strict']", 2, "not a mode"),
        ("version = 1\nshell = 'ask'", 2, "not a table"),
    ],
)
def test_a_broken_file_names_its_line(policy, saved, text, line, cause):
    with pytest.raises(BadInput, match=rf"policy\.toml, line {line}: .*{cause}"):
        policy(saved(text).encode()).command("ls", None)


@pytest.mark.parametrize(
    ("data", "cause"), [("version = 1".encode("utf-16"), "not UTF-8"), (b"#" * 70_000, "64,000")]
)
def test_a_file_that_cannot_be_read_is_not_treated_as_missing(policy, data, cause):
    with pytest.raises(BadInput, match=cause):
        policy(data).mode()


def test_a_bom_and_crlf_make_no_difference(policy):
    saved = b'\xef\xbb\xbfversion = 1\r\n[shell]\r\n"make *" = "allow"\r\n'
    assert policy(saved).command("make all", None).decision == "allow"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_change_keeps_comments_and_line_ends(newline):
    text = '# Mine\nversion = 1\n\n[shell]\n# Slow\nmake = "ask"  # for now\npwd = "deny"'
    text = text.replace("\n", newline)
    for change in (("shell", "make", "allow"), ("shell", "pwd", None), (None, "mode", "strict")):
        text = with_setting(text, *change)
    assert text.split(newline) == [
        *("# Mine", "version = 1", 'mode = "strict"', ""),
        *("[shell]", "# Slow", 'make = "allow"  # for now', ""),
    ]
