"""The right-click menu."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QUrl
from PySide6.QtGui import QAction, QDesktopServices
from PySide6.QtWidgets import QApplication, QMenu

from skfiy.companion.pet.cards import Notice
from skfiy.companion.skins.models import SkinList
from skfiy.host.desktop.blockers import NO_ACCESSIBILITY_BUS, PANES
from skfiy.model.activity import HOTKEY
from skfiy.model.answers import Readiness, StatusSummary
from skfiy.model.desktop import Permissions
from skfiy.model.elements import printable

IS_MAC = sys.platform == "darwin"
GRANTS = {"Screen Recording": "screen_recording_denied", "Accessibility": "accessibility_denied"}
MODES = {
    "default": "Whatever is risky waits for you, unless an outside agent claims your consent.",
    "strict": "Only a person opens a gate.",
    "bypass": "What the policy would ask you about goes ahead, and is recorded. Gates still hold.",
}


@dataclass
class Facts:
    """The daemon's latest answers."""

    overview: StatusSummary | None = None
    permissions: Permissions | None = None
    skins: SkinList | None = None


@dataclass
class Choices:
    tell: Callable[[Notice], None]
    onboard: Callable[[], None]
    use_skin: Callable[[str], None]
    set_quiet: Callable[[bool], None]
    open_dashboard: Callable[[], None]


def fill_menu(menu: QMenu, facts: Facts, is_quiet: bool, choices: Choices) -> None:
    menu.clear()
    for name, code in GRANTS.items():
        state = _state_of(code, facts.permissions)
        _add(menu, f"{name}: {state}", partial(_open_pane, code, state, choices))
    menu.addSeparator()
    if overview := facts.overview:
        agent, hotkey = overview.readiness["agent"], overview.readiness["stopHotkey"]
        provider = f"Provider: {agent.detail if agent.ready else 'not ready'}"
        _add(menu, provider, partial(choices.tell, _provider(agent)))
        mode = Notice(f"Approval mode: {overview.approval_mode}", MODES[overview.approval_mode])
        _add(menu, mode.title, partial(choices.tell, mode))
        keys = Notice(f"Stop key: {HOTKEY if hotkey.ready else 'not registered'}", _words(hotkey))
        _add(menu, keys.title, partial(choices.tell, keys))
        menu.addSeparator()
    if facts.skins:
        _fill_skins(menu.addMenu("Skin"), facts.skins, choices)
    _add(menu, "Quiet", partial(choices.set_quiet, not is_quiet), is_quiet)
    menu.addSeparator()
    _add(menu, "Dashboard", choices.open_dashboard)
    _add(menu, "Quit", QApplication.quit)


def _fill_skins(menu: QMenu, skins: SkinList, choices: Choices) -> None:
    for skin in skins.skins:
        if skin.manifest:
            wear = partial(choices.use_skin, skin.path)
            _add(menu, skin.manifest.display_name, wear, skin == skins.current)
        else:
            why = Notice(f"{skin.slug} is invalid", skin.problem)
            _add(menu, why.title, partial(choices.tell, why))


def _add(menu: QMenu, text: str, act: Callable[[], object], is_on: bool | None = None) -> None:
    action = QAction(printable(text).replace("&", "&&"), menu)
    action.setCheckable(is_on is not None)
    action.setChecked(bool(is_on))
    action.triggered.connect(lambda: act())
    menu.addAction(action)


def _state_of(code: str, permissions: Permissions | None) -> str:
    if not permissions:
        return "not known"
    codes = {blocker.code for blocker in permissions.blockers}
    if IS_MAC:
        return "missing" if code in codes else "granted"
    # Linux grants nothing, but either can still be out of order.
    is_missing = NO_ACCESSIBILITY_BUS in codes if "access" in code else not permissions.ready
    return "missing" if is_missing else "ready"


def _open_pane(code: str, state: str, choices: Choices) -> None:
    if IS_MAC:
        QDesktopServices.openUrl(QUrl(PANES[code]))
    if state == "missing" or not IS_MAC:
        choices.onboard()


def _provider(agent: Readiness) -> Notice:
    how = "SKFIY_ASSISTANT_AGENT chooses it when the pet starts: codex, claude-code or openai."
    return Notice("Provider", f"{agent.detail}\n{how}" if agent.ready else _words(agent))


def _words(readiness: Readiness) -> str:
    return f"{readiness.detail}\n{readiness.fix}".strip()
