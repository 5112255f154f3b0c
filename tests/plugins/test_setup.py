"""`skfiy setup` for clients with a JSON file, and its usage."""

import json
import shlex
import subprocess
import sys
import tomllib

import pytest

from skfiy.fronts.setup.json_client import load_jsonc
from tests.support.cli import EXECUTABLE, Skfiy

SERVE = ["mcp", "serve", "--stdio"]
ENTRY = {"command": str(EXECUTABLE), "args": SERVE}
APPS = "Library/Application Support" if sys.platform == "darwin" else ".config"
INSTALL = "setup json --install --file mcp.json"


@pytest.fixture
def skfiy(tmp_path):
    """Its environment has nothing that could lead to the developer's own clients."""
    skfiy = Skfiy(tmp_path / "state", tmp_path)
    skfiy.env = {"HOME": tmp_path, "PATH": tmp_path}
    return skfiy


@pytest.fixture
def file(tmp_path):
    return tmp_path / "mcp.json"


@pytest.mark.parametrize(
    ("client", "path", "section", "extra"),
    [
        ("claude-desktop", f"{APPS}/Claude/claude_desktop_config.json", "mcpServers", {}),
        ("cursor", ".cursor/mcp.json", "mcpServers", {"type": "stdio"}),
        ("gemini", ".gemini/settings.json", "mcpServers", {}),
        ("vscode", f"{APPS}/Code/User/mcp.json", "servers", {"type": "stdio"}),
    ],
)
def test_it_installs_what_it_prints(skfiy, tmp_path, client, path, section, extra):
    printed = skfiy.text("setup", client)
    assert json.loads(printed) == {section: {"skfiy": ENTRY | extra}}
    assert str(tmp_path / path) in printed.stderr
    assert list(tmp_path.iterdir()) == []

    assert skfiy("setup", client, "--install")["outcome"] == "installed"
    assert (tmp_path / path).read_text() == printed
    assert [each for each in tmp_path.rglob("*") if not each.is_dir()] == [tmp_path / path]


def test_an_odd_path_stays_text(skfiy, tmp_path):
    program = tmp_path / 'Zoë\'s "bin" $x \\ 😀' / "skfiy"
    program.parent.mkdir()
    program.symlink_to(EXECUTABLE)

    def printed(client):
        return subprocess.check_output([program, "setup", client], env=skfiy.env, text=True)

    assert tomllib.loads(printed("codex"))["mcp_servers"]["skfiy"]["command"] == str(program)
    assert shlex.split(printed("claude-code"))[-4:] == [str(program), *SERVE]


def test_it_keeps_the_file_as_it_was_saved(skfiy, file, tmp_path):
    head = '\ufeff// Mine\r\n{\r\n\t"mcpServers": {\r\n\t\t"é": {"url": "http://x"}, // Keep'
    tail = '\r\n\t},\r\n\t"size": 1.50\r\n}'
    real = tmp_path / "dotfile"
    real.write_bytes((head + tail).encode())
    real.chmod(0o640)
    file.symlink_to(real)

    assert skfiy(INSTALL)["outcome"] == "installed"

    text = real.read_bytes().decode()
    assert text.startswith(head + '\r\n\t\t"skfiy": {\r\n\t\t\t"command"')
    assert text.endswith(tail)
    assert load_jsonc(text)["mcpServers"]["skfiy"] == ENTRY
    assert file.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o640

    inode = real.stat().st_ino
    assert skfiy(INSTALL)["outcome"] == "unchanged"
    assert real.stat().st_ino == inode


@pytest.mark.parametrize(
    ("own", "kept"),
    [
        ({"command": "old", "env": {"KEY": "hunter2"}}, {"env": {"KEY": "hunter2"}}),
        ({"url": "http://localhost/hunter2"}, {}),
        (None, {}),
    ],
)
def test_a_different_entry_is_replaced_only_on_request(skfiy, file, own, kept):
    file.write_text(before := json.dumps({"mcpServers": {"skfiy": own}}))

    refused = skfiy(INSTALL)
    assert (refused.status, refused.exit_code) == ("entry_differs", 2)
    assert "hunter2" not in refused
    assert file.read_text() == before

    assert skfiy(f"{INSTALL} --replace")["outcome"] == "replaced"
    assert json.loads(file.read_text())["mcpServers"]["skfiy"] == ENTRY | kept


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{\n  "a": 1\n  "b": 2\n}', "line 3, column 3"),
        ("{“a”: 1}".encode(), "“"),
        ("{}".encode("utf-16"), "not UTF-8"),
        (b"[]", "no JSON object"),
        (b'{"mcpServers": []}', '"mcpServers" that is not an object'),
        (b"[" * 500_000, "nests too deeply"),
        (b" " * 1_000_001, "1 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_file_is_left_alone(skfiy, file, content, cause):
    file.write_bytes(content)
    answer = skfiy(INSTALL)
    assert (answer.status, answer.exit_code) == ("bad_config", 2)
    assert cause in answer
    assert file.read_bytes() == content


def test_a_read_only_file_is_left_alone(skfiy, file):
    file.touch(0o444)
    assert skfiy(INSTALL).status == "file_error"
    assert file.read_text() == ""


def test_it_names_settings_that_a_client_may_not_inherit(skfiy):
    assert "SKFIY_BYPASS_APPROVAL" in skfiy("setup cursor", env={"SKFIY_BYPASS_APPROVAL": "0"})


@pytest.mark.parametrize(
    ("words", "code", "hint"),
    [
        ("setup", "usage", "claude-code"),
        ("setup cursr", "usage", "Did you mean cursor?"),
        ("setup cursor --instal", "usage", "--instal"),
        ("setup cursor --replace", "usage", "--install"),
        ("setup json --install", "usage", "--file"),
        ("setup json --install --file .", "bad_config", "not a regular file"),
        ("setup codex --file x", "usage", "no --file"),
        ("setup codex --install", "no_client", "no codex on the PATH"),
    ],
)
def test_a_mistake_changes_nothing(skfiy, tmp_path, words, code, hint):
    answer = skfiy(words)
    assert answer.status == code
    assert hint in answer
    assert list(tmp_path.iterdir()) == []
