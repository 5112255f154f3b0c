import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.cli import Skfiy
from tests.support.desktop import private_desktop
from tests.verify.machine import Machine


@pytest.fixture
def machine(skfiy):
    return Machine(skfiy)


@pytest.fixture(scope="session")
def lab():
    """A desktop with a status area, which would change how other tests' apps behave."""
    watcher = Path(__file__).with_name("status_area.py")
    with private_desktop() as lab, lab.app(sys.executable, watcher, stdout=subprocess.PIPE) as area:
        assert area.stdout.readline() == b"up\n"
        yield lab


@pytest.fixture
def bench(lab, shared_home, tmp_path):
    """A test machine whose desktop has a status area."""
    # One test moves its release back in time, to before another test's `skfiy stop`.
    (shared_home / "last-stop").unlink(missing_ok=True)
    yield (machine := Machine(Skfiy(shared_home, tmp_path, lab.variables)))
    machine.verify("cleanup")
