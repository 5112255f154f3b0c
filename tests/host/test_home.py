import os
import stat
import subprocess
import sys

import pytest

from skfiy.host.home import Home
from tests.support.cli import Skfiy


def mode(path):
    return stat.S_IMODE(path.lstat().st_mode)


@pytest.mark.parametrize("suffix", ["", "/", "/."])
def test_a_symbolic_link_is_refused_untouched(tmp_path, suffix):
    real = tmp_path / "real"
    real.mkdir()
    real.chmod(0o755)
    (tmp_path / "link").symlink_to(real)
    answer = Skfiy(real, tmp_path, {"SKFIY_HOME": f"{tmp_path}/link{suffix}"})("daemon status")
    assert (answer.status, answer.exit_code) == ("unsafe_home", 4)
    assert "symbolic link" in answer
    assert (mode(real), list(real.iterdir())) == (0o755, [])


@pytest.mark.skipif(os.geteuid() != 0, reason="Only root can give a folder away")
def test_another_users_folder_is_refused_untouched(tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    home.chmod(0o777)
    os.chown(home, 65534, 65534)
    assert "another user" in Skfiy(home, tmp_path)("daemon status")
    assert (mode(home), list(home.iterdir())) == (0o777, [])


@pytest.mark.parametrize(
    ("prepare", "cause"),
    [
        (lambda home: (home / "runs").symlink_to(home.parent), "symbolic link"),
        (lambda home: (home / "profiles").touch(), "not a folder"),
        (lambda home: (home / ".git").mkdir(), "git work tree"),
        (lambda home: home.chmod(0o1777), "shared between users"),
    ],
)
def test_other_unsafe_homes_are_refused_untouched(tmp_path, prepare, cause):
    home = tmp_path / "home"
    home.mkdir()
    home.chmod(0o755)
    prepare(home)
    before = mode(home), list(home.iterdir())
    answer = Skfiy(home, tmp_path)("daemon status")
    assert answer.status == "unsafe_home"
    assert cause in answer
    assert (mode(home), list(home.iterdir())) == before


def test_all_is_private_whatever_the_umask(lone_skfiy, site):
    site.pages["/"] = "<a href=/download>Get</a>"
    lone_skfiy.home.mkdir()
    lone_skfiy.home.chmod(0o777)
    for words in (f"begin {site.url} --profile work", "act click --name Get", "end"):
        assert lone_skfiy(words, umask=0).exit_code == 0
    paths = [lone_skfiy.home, *lone_skfiy.home.rglob("*")]
    assert {".csv", ".jpg", ".html"} <= {path.suffix for path in paths}
    assert {path: mode(path) for path in paths} == {
        path: 0o700 if path.is_dir() else 0o600 for path in paths
    }


@pytest.mark.parametrize("rules", [None, "", "*.log"])
def test_a_home_in_a_work_tree_ignores_itself(tmp_path, rules):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    if rules is not None:
        (tmp_path / ".skfiy").mkdir()
        (tmp_path / ".skfiy" / ".gitignore").write_text(rules)
    skfiy = Skfiy(".skfiy", tmp_path)
    try:
        assert skfiy("daemon status")["home"] == str(tmp_path / ".skfiy")
    finally:
        skfiy("daemon stop")
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=tmp_path) == b""


def test_a_home_too_deep_for_a_socket_works(tmp_path):
    skfiy = Skfiy(tmp_path / ("deep " * 30) / "é", tmp_path)
    try:
        assert skfiy("daemon status")["pid"] == skfiy("daemon status")["pid"]
        assert mode(Home(skfiy.home).socket.parent) == 0o700
    finally:
        skfiy("daemon stop")
    assert not Home(skfiy.home).socket.exists()


@pytest.mark.parametrize(
    ("platform", "env", "expected"),
    [
        ("darwin", {}, "/u/Library/Application Support/skfiy"),
        ("linux", {}, "/u/.local/share/skfiy"),
        ("linux", {"XDG_DATA_HOME": "/data"}, "/data/skfiy"),
        ("linux", {"XDG_DATA_HOME": "relative"}, "/u/.local/share/skfiy"),
        ("linux", {"SKFIY_HOME": "~/state"}, "/u/state"),
    ],
)
def test_default_places(monkeypatch, platform, env, expected):
    monkeypatch.setattr(sys, "platform", platform)
    assert str(Home.of({"HOME": "/u", **env}).root) == expected
