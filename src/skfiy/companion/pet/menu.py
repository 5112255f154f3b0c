"""The pet's right-click menu, and the notice that helps to grant missing permissions."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QUrl
from PySide6.QtGui import QAction, QDesktopServices
from PySide6.QtWidgets import QApplication, QMenu

from skfiy.companion.pet.bubble import Notice
from skfiy.companion.skins.models import SkinList
from skfiy.host.desktop.blockers import NO_ACCESSIBILITY_BUS, PANES, accessibility_pane
from skfiy.model.activity import HOTKEY
from skfiy.model.answers import Readiness, StatusSummary
from skfiy.model.desktop import Permissions
from skfiy.model.elements import printable

IS_MAC = sys.platform == "darwin"
ACCESSIBILITY_DENIED = "accessibility_denied"
PERMISSION_BLOCKERS = {
    "Screen Recording": "screen_recording_denied",
    accessibility_pane(): ACCESSIBILITY_DENIED,
}
"""For each permission, the code of the blocker that reports it as missing."""
MODE_DESCRIPTIONS = {
    "default": "Whatever is risky waits for you, unless an outside agent claims your consent.",
    "strict": "Only a person opens a gate.",
    "bypass": "What the policy would ask you about goes ahead, and is recorded. Gates still hold.",
}


@dataclass
class MenuState:
    """The daemon's latest answers, which the menu shows."""

    status: StatusSummary | None = None
    permissions: Permissions | None = None
    skins: SkinList | None = None


@dataclass
class MenuActions:
    """The callbacks that the menu's items invoke."""

    show_notice: Callable[[Notice], None]
    check_permissions: Callable[[], None]
    use_skin: Callable[[str], None]
    set_quiet: Callable[[bool], None]
    open_dashboard: Callable[[], None]


def fill_menu(menu: QMenu, state: MenuState, is_quiet: bool, actions: MenuActions) -> None:
    menu.clear()
    for name, code in PERMISSION_BLOCKERS.items():
        permission = _permission_state(code, state.permissions)
        on_click = partial(_open_permission, code, permission, actions)
        _add_item(menu, f"{name}: {permission}", on_click)
    menu.addSeparator()
    if state.status:
        _add_status_items(menu, state.status, actions)
        menu.addSeparator()
    if state.skins:
        _add_skin_items(menu.addMenu("Skin"), state.skins, actions)
    _add_item(menu, "Quiet", partial(actions.set_quiet, not is_quiet), is_quiet)
    menu.addSeparator()
    _add_item(menu, "Dashboard", actions.open_dashboard)
    _add_item(menu, "Quit", QApplication.quit)


def permissions_notice(
    permissions: Permissions, open_settings: Callable[[], None], check_again: Callable[[], None]
) -> Notice:
    """Says what the user must do before skfiy can use desktop apps."""
    if not permissions.blockers:
        return Notice("The desktop is ready", "skfiy can see and operate your apps.")
    paragraphs = [f"{blocker.message} {blocker.fix}" for blocker in permissions.blockers]
    if permissions.advice:
        paragraphs.append(permissions.advice)
    paragraphs.append("Web pages, terminals and files are not affected.")
    buttons = [("Check again", check_again)]
    if any(blocker.code in PANES for blocker in permissions.blockers):
        buttons.insert(0, ("Open Settings", open_settings))
    return Notice("Before skfiy can use your apps", "\n\n".join(paragraphs), tuple(buttons))


def _add_status_items(menu: QMenu, status: StatusSummary, actions: MenuActions) -> None:
    agent, hotkey = status.readiness["agent"], status.readiness["stopHotkey"]
    provider = f"Provider: {agent.detail if agent.ready else 'not ready'}"
    _add_item(menu, provider, partial(actions.show_notice, _provider_notice(agent)))
    for notice in (
        Notice(f"Approval mode: {status.approval_mode}", MODE_DESCRIPTIONS[status.approval_mode]),
        Notice(f"Stop key: {HOTKEY if hotkey.ready else 'not registered'}", _describe(hotkey)),
    ):
        _add_item(menu, notice.title, partial(actions.show_notice, notice))


def _add_skin_items(menu: QMenu, skins: SkinList, actions: MenuActions) -> None:
    for skin in skins.skins:
        if skin.manifest:
            use = partial(actions.use_skin, skin.path)
            _add_item(menu, skin.manifest.display_name, use, skin == skins.current)
        else:
            notice = Notice(f"{skin.slug} is invalid", skin.problem)
            _add_item(menu, notice.title, partial(actions.show_notice, notice))


def _add_item(
    menu: QMenu, text: str, on_click: Callable[[], object], is_checked: bool | None = None
) -> None:
    action = QAction(printable(text).replace("&", "&&"), menu)
    action.setCheckable(is_checked is not None)
    action.setChecked(bool(is_checked))
    action.triggered.connect(lambda: on_click())
    menu.addAction(action)


def _permission_state(code: str, permissions: Permissions | None) -> str:
    if not permissions:
        return "not known"
    codes = {blocker.code for blocker in permissions.blockers}
    if IS_MAC:
        return "missing" if code in codes else "granted"
    # Linux has no such permissions, but the accessibility bus or the display can be unusable.
    if code == ACCESSIBILITY_DENIED:
        return "missing" if NO_ACCESSIBILITY_BUS in codes else "ready"
    return "ready" if permissions.ready else "missing"


def _open_permission(code: str, state: str, actions: MenuActions) -> None:
    if IS_MAC:
        QDesktopServices.openUrl(QUrl(PANES[code]))
    if state == "missing" or not IS_MAC:
        actions.check_permissions()


def _provider_notice(agent: Readiness) -> Notice:
    hint = "SKFIY_ASSISTANT_AGENT chooses it when the pet starts: codex, claude-code or openai."
    return Notice("Provider", f"{agent.detail}\n{hint}" if agent.ready else _describe(agent))


def _describe(readiness: Readiness) -> str:
    return f"{readiness.detail}\n{readiness.fix}".strip()
