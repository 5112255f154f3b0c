"""Only the delegate speaks the DevTools protocol, and actions are sent from a table."""

import re
from pathlib import Path

import pytest

import skfiy
from skfiy.model.actions import ACTIONS, ActionSpec, InputKind, Operand, actions_of
from skfiy.model.intents import Intent
from skfiy.surfaces.web.aiming import gesture_of, is_page_input, presses_target
from skfiy.surfaces.web.sending import SENDERS
from skfiy.surfaces.web.surface import WebSurface

SOURCE = Path(skfiy.__file__).parent
DELEGATE = SOURCE / "surfaces" / "web" / "chromium"
DOMAINS = (
    "Accessibility|Animation|Audits|Browser|CSS|DOM|DOMDebugger|DOMSnapshot|Debugger|Emulation"
    "|Fetch|IO|Input|Inspector|Log|Network|Overlay|Page|Performance|Profiler|Runtime|Security"
    "|ServiceWorker|Storage|SystemInfo|Target|Tracing"
)
PROTOCOL_NAME = re.compile(rf"""["'](?:{DOMAINS})\\?\.[a-z]\w+["']""")


def protocol_names(path):
    return PROTOCOL_NAME.findall(path.read_text())


def test_only_the_delegate_names_a_devtools_method_or_event():
    assert len({name for path in DELEGATE.glob("*.py") for name in protocol_names(path)}) > 50
    others = [path for path in SOURCE.rglob("*.py") if DELEGATE not in path.parents]
    assert {path: names for path in others if (names := protocol_names(path))} == {}


def test_the_web_takes_exactly_the_actions_that_have_a_sender():
    kinds = set(InputKind) - {InputKind.COMMAND, InputKind.FILES}
    assert set(WebSurface.actions) == set(SENDERS) == set(actions_of(*kinds))


@pytest.mark.parametrize(("is_harmless", "is_gated"), [(False, True), (True, False)])
def test_a_new_pointer_action_is_gated_unless_its_row_is_harmless(
    monkeypatch, is_harmless, is_gated
):
    row = ActionSpec("poke", InputKind.POINTER, "", (Operand.TARGET,), is_harmless=is_harmless)
    monkeypatch.setitem(ACTIONS, "poke", row)
    intent = Intent("poke")
    assert (is_page_input(intent), gesture_of(intent)) == (True, "click")
    assert presses_target(intent, is_control=False) == is_gated
