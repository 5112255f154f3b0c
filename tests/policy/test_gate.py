"""The gate, given what a terminal, a file surface or a desktop app would trigger."""

import pytest

from skfiy.core.gate import Gate
from skfiy.core.request import StepRequest
from skfiy.core.surface import Aim, StepRefused, Triggers
from skfiy.evidence.redaction import Secrets
from skfiy.evidence.reports import wording
from skfiy.host.home import Home
from skfiy.model.caller import Caller
from skfiy.model.commands import Act, Begin
from skfiy.model.entries import BeginEntry
from skfiy.model.errors import BadInput
from skfiy.model.intents import Intent
from skfiy.policy.approvals import Approvals
from skfiy.policy.rules import Policy


class GateHarness:
    def __init__(self, folder, mode="default", launch=None):
        began = BeginEntry(
            **dict.fromkeys(("run_id", "version", "directory", "front"), ""),
            url=folder.as_uri(),
            owner="yours",
            mode=mode,
            goals=[],
            command=Begin(launch=launch),
            has_credentials=False,
            surface="terminal",
        )
        self.approvals, self.secrets = Approvals(), Secrets()
        policy = Policy(Home(folder / "home"), Caller(folder, {}))
        self.gate = Gate(began, self.approvals, self.secrets, policy)

    def __call__(self, action="type", gate=None, approval=None, **triggers):
        """Returns who opened the gate, None if nothing was gated, or the refusal's status."""
        wish = StepRequest(Act(action=action, gate=gate, approval=approval), Intent(action), [])
        try:
            self.last = self.gate.admit(wish, Aim(Triggers(**triggers)))
        except StepRefused as refusal:
            self.last = refusal
            return refusal.status
        if self.last:
            self.gate.use_override(self.last)
        return self.last and self.last.opened_by


@pytest.mark.parametrize(
    ("mode", "unclaimed", "claimed"),
    [
        ("default", "GATE_REQUIRED", "requested"),
        ("strict", "GATE_REQUIRED", "GATE_REQUIRED"),
        ("bypass", "bypass", "bypass"),
    ],
)
def test_each_decision_in_each_mode(tmp_path, mode, unclaimed, claimed):
    harness = GateHarness(tmp_path, mode)
    assert harness(command="ls") is None
    for asks in ({"command": "touch a"}, {"concern": "it changes files"}):
        assert (harness(**asks), harness(gate="requested", **asks)) == (unclaimed, claimed)
    for denied in (
        {"command": "ls; sudo ls"},
        {"command": "touch a", "url": (tmp_path / "home").as_uri()},
        {"app": ("Bitwarden",)},
        {"paths": (tmp_path / "home/policy.toml",)},
    ):
        assert harness("right-click", gate="approved", **denied) == "DENIED"
    assert harness("click", labels=("Delete",), concern="it changes files") == "GATE_REQUIRED"


def test_a_bypass_is_reported_as_one(tmp_path):
    harness = GateHarness(tmp_path, "bypass")
    harness(command="ls && touch a")
    assert harness.last.reason == '"touch a" makes changes (rule change)'
    assert "bypassed" in wording.gate_override(harness.last)


def test_a_person_sees_the_whole_command_and_approves_only_that(tmp_path):
    harness, line = (
        GateHarness(tmp_path, "strict"),
        f"touch {'a' * 280} correct-horse-battery {'b' * 99} end",
    )
    harness.secrets.add("correct-horse-battery", "password")
    harness(command=line)
    [waiting] = harness.approvals.pending()
    assert (waiting.risk, " end" in waiting.action) == ("medium", True)
    assert "correct" not in waiting.action + waiting.reason
    harness.approvals.decide(waiting.id, approve=True)
    assert harness(approval=waiting.id, command="touch b") == "GATE_REQUIRED"
    assert harness(approval=waiting.id, command=line) == "person"
    assert harness(approval=waiting.id, command=line) == "GATE_REQUIRED"


def test_an_unlisted_app_asks_once_and_a_launched_one_never(tmp_path):
    harness = GateHarness(tmp_path, launch="editor")
    assert harness(app=("Editor",)) is None
    assert harness(app=("Mail",)) == harness("hover", app=("Mail",)) == "GATE_REQUIRED"
    assert harness(app=("Mail",), gate="approved") == "approved"
    assert harness(app=("Mail",)) is None
    assert harness(app=("Chat",)) == "GATE_REQUIRED"
    (tmp_path / "skfiy-policy.toml").write_text('version = 1\n[apps]\nMail = "deny"')
    assert harness(app=("Mail",)) == "DENIED"


def test_a_policy_adds_words_and_only_the_users_file_exempts_any(tmp_path):
    harness, own = GateHarness(tmp_path), tmp_path / "home/policy.toml"
    assert harness("click", labels=("Ta bort kontot",)) is None
    (tmp_path / "skfiy-policy.toml").write_text(
        'version = 1\n[words]\ndeletes = ["ta bort", "a.*"]\nsends = ["Ping"]\n'
        'harmless = ["Delete"]'
    )
    own.parent.mkdir()
    own.write_text('version = 1\n[words]\nharmless = ["Remove background", "Ta bort"]')
    for label in ("Delete", "Remove background jobs", "TA BORT", "Ta bort kontot"):
        assert harness("click", labels=(label,)) == "GATE_REQUIRED"
    assert harness.last.reason == 'it deletes ("ta bort")'
    for label in ("Remove Background…", "Ping", "Abc"):
        assert harness("click", labels=(label,)) is None


def test_a_part_of_an_options_name_cannot_hide_a_gated_word(tmp_path):
    gate, own = GateHarness(tmp_path).gate, tmp_path / "home/policy.toml"
    assert gate.may_choose("old", "Tidy up old rows")
    assert not gate.may_choose("old", "Delete old rows")
    assert not gate.may_choose("draft", "Publish draft")
    own.parent.mkdir(exist_ok=True)
    own.write_text(
        'version = 1\n[words]\nsends = ["Ping"]\ndeletes = ["Tidy up"]\n'
        'harmless = ["Remove background"]'
    )
    assert not gate.may_choose("old", "Tidy up old rows")
    assert not gate.may_choose("Ping", "Ping and tidy up")
    assert not gate.may_choose("Remove background", "Remove background jobs")
    assert gate.may_choose("Tidy up", "Tidy up old rows")
    assert gate.may_choose("background", "Remove background")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('delete = ["a"]', "is not a word list"),
        ('deletes = "a"', "is not a list of strings"),
        ('deletes = ["?"]', "has no words"),
        (f'deletes = ["{"a" * 101}"]', "too long"),
    ],
)
def test_broken_words_stop_the_input_and_name_their_line(tmp_path, line, cause):
    (tmp_path / "skfiy-policy.toml").write_text(f"version = 1\n[words]\n{line}")
    with pytest.raises(BadInput, match=f"line 3: .*{cause}"):
        GateHarness(tmp_path)("click", labels=("Go",))
