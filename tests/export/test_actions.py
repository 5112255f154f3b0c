"""Scenarios and exported tests take each action's operands from the table of actions."""

import inspect

import pytest

import skfiy
from skfiy.model.actions import ACTIONS, FILE_ACTIONS, ActionSpec, InputKind, Operand
from skfiy.model.commands import Act
from skfiy.testing.export.writer import api_call
from skfiy.testing.scenario import main_field

SAMPLES = {
    Operand.TARGET: {"name": "Save"},
    Operand.TEXT: {"text": "milk"},
    Operand.DESTINATION: {"to_name": "Done"},
    Operand.KEY: {"key": "Enter"},
    Operand.FILE: {"file": ("a.txt",)},
    Operand.BY: {"by": "0,100"},
    Operand.URL: {"url": "/next"},
    Operand.TAB: {"tab": "t2"},
    Operand.MODIFIER: {"modifier": ("shift",)},
    Operand.HOLD: {"hold": 300},
    Operand.SCALE: {"scale": 2},
    Operand.VIEWPORT: {"viewport": "390x844"},
    Operand.TO: {"to": "state.json"},
}


@pytest.mark.parametrize(
    ("field", "verbs"),
    [
        ("name", ["click", "fill", "type", "select", "scroll", "drag", "upload", "reload"]),
        ("key", ["press", "hotkey"]),
        ("url", ["navigate"]),
        ("tab", ["switch", "close"]),
        ("text", ["accept", "run"]),
        ("expect", ["check"]),
        ("file", FILE_ACTIONS),
    ],
)
def test_the_text_after_a_verb_sets_its_main_field(field, verbs):
    assert {main_field(verb) for verb in verbs} == {field}


@pytest.mark.parametrize("action", [name for name in ACTIONS if name not in FILE_ACTIONS])
def test_an_exported_call_fits_the_python_api(action):
    fields = {k: v for each in ACTIONS[action].operands for k, v in SAMPLES[each].items()}
    method, positional, keywords = api_call(action, Act(action=action, **fields))
    inspect.signature(getattr(skfiy.Run, method)).bind(None, *positional, **keywords)


def test_a_new_action_needs_only_its_row(monkeypatch):
    spec = ActionSpec("paste", InputKind.VALUE, "Paste", (Operand.TARGET, Operand.DESTINATION))
    monkeypatch.setitem(ACTIONS, "paste", spec)
    call = api_call("paste", Act(action="paste", name="Note", to_at="5,8"))
    assert (main_field("paste"), call) == ("name", ("act", ["paste", "Note"], {"to_at": "5,8"}))
