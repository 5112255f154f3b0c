import json
import shutil

import pytest

from tests.agent.mock_model import MockModel
from tests.support.cli import Skfiy
from tests.support.processes import wait_until


class AgentCli(Skfiy):
    """The command line, with shortcuts for `skfiy ask`."""

    def ask(self, request, *flags, **options):
        return self("ask", request, "--new", *flags, **options)

    def ask_in_background(self, request):
        return self.start("ask", request, "--new", "--json")

    def next_approval(self):
        return wait_until(lambda: self("approvals")["approvals"])[0]

    def outcome_of(self, process):
        return json.loads(process.communicate(timeout=60)[0])


@pytest.fixture
def skfiy(shared_home, tmp_path):
    """A command line that cannot find any real provider."""
    missing = dict.fromkeys(("SKFIY_CODEX_BIN", "SKFIY_CLAUDE_CODE_BIN"), "/no/such/program")
    skfiy = AgentCli(
        shared_home, tmp_path, missing | {"SHELL": shutil.which("bash"), "HOME": tmp_path}
    )
    yield skfiy
    skfiy("stop")


@pytest.fixture
def model(skfiy, site):
    def script(*proposals):
        mock = MockModel(site, *proposals)
        skfiy.env |= mock.env
        return mock

    return script
