import shutil

import pytest

from tests.pet.desk import composited_desk
from tests.support.cli import Skfiy, temporary_home
from tests.support.processes import wait_until


@pytest.fixture(scope="session")
def desk():
    with composited_desk() as desk:
        yield desk


@pytest.fixture
def skfiy(tmp_path):
    """A command line with its own home, which cannot find any real provider."""
    env = {"SKFIY_CODEX_BIN": "/no/such/program", "SHELL": shutil.which("bash"), "HOME": tmp_path}
    with temporary_home() as home:
        yield Skfiy(home, tmp_path, env)


@pytest.fixture
def pet(desk, skfiy):
    with desk.pet(skfiy) as pet:
        yield pet


@pytest.fixture
def other_app(desk, tmp_path):
    """A full-screen app that has the focus. Calling it returns its input so far, with clicks."""
    file = tmp_path / "input"
    script = f"printf '\\033[?1000h'; stty raw; exec cat > {file}"
    with desk.desktop.app("xterm", "-T", "other", "-bg", "white", "-maximized", "-e", script):
        wait_until(lambda: file.exists() and desk.front() == "other")
        yield file.read_bytes
