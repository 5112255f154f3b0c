"""The table of senders is complete, and an action that it lacks is never sent."""

import asyncio
from types import SimpleNamespace

import pytest

from skfiy.model.actions import ACTIONS, ActionSpec, InputKind, Operand, actions_of
from skfiy.model.elements import Box, Point
from skfiy.model.errors import BadInput
from skfiy.model.intents import Intent
from skfiy.surfaces.native.backend import AccessibilityNode, MouseClick, Window
from skfiy.surfaces.native.dispatcher import InputDispatcher
from skfiy.surfaces.native.sending import SENDERS, ActionSender, _pointer_planner
from skfiy.surfaces.native.snapshot import AppSnapshot, UiElement
from skfiy.surfaces.native.surface import NativeSurface
from skfiy.surfaces.native.targets import ResolvedAction
from skfiy.surfaces.native.triggers import triggers_of

WINDOW = Window(1, 1, "Notes", Box(0, 0, 100, 100))
POINT = Point(5, 5)


@pytest.fixture
def triple_click(monkeypatch):
    """A new pointer action on a Delete button. It has a row in the table, but no sender."""
    spec = ActionSpec("triple-click", InputKind.POINTER, "Click three times", (Operand.TARGET,))
    monkeypatch.setitem(ACTIONS, spec.name, spec)
    root = UiElement(AccessibilityNode("1", 0, "window"), None, WINDOW, 1)
    button = UiElement(AccessibilityNode("2", 1, "button", "Delete all"), root, WINDOW, 2)
    root.children.append(button)
    return ResolvedAction(Intent(spec.name, foreground=True), button, WINDOW, POINT)


def plan(action):
    return asyncio.run(InputDispatcher(SimpleNamespace(backend=None), None).plan(action))


def test_every_action_of_the_supported_kinds_has_a_sender():
    kinds = InputKind.POINTER, InputKind.KEYS, InputKind.VALUE, InputKind.DIALOG, InputKind.TAB
    assert set(NativeSurface.actions) == set(actions_of(*kinds))


def test_an_action_without_a_sender_is_refused(triple_click):
    with pytest.raises(BadInput, match="A desktop app takes no triple-click"):
        plan(triple_click)


def test_a_new_pointer_action_needs_one_entry_and_is_gated(triple_click, monkeypatch):
    sender = ActionSender(_pointer_planner(lambda point, _: MouseClick(point, count=3)))
    monkeypatch.setitem(SENDERS, "triple-click", sender)
    assert plan(triple_click).events == [MouseClick(POINT, count=3)]
    snapshot = AppSnapshot([triple_click.target.root], [WINDOW], [WINDOW], 0)
    assert asyncio.run(triggers_of(triple_click, snapshot, None)).labels == ("Delete all",)
