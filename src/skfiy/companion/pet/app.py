"""The pet's application, which connects its windows and its menu to the daemon."""

import itertools
import os
import signal
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import msgspec
from PySide6.QtCore import QObject, QPoint, QSocketNotifier, QTimer, Signal
from PySide6.QtWidgets import QMenu

from skfiy.companion.pet.bubble import Notice
from skfiy.companion.pet.menu import MenuActions, MenuState, fill_menu, permissions_notice
from skfiy.companion.pet.moods import Mood, can_stop, is_under_way
from skfiy.companion.pet.windows import PetWindows
from skfiy.companion.skins.models import Skin, SkinList
from skfiy.host import wire
from skfiy.host.client import ANSWER_SECONDS, BlockingConnection, connect, own_context
from skfiy.host.home import Home
from skfiy.model.activity import STOPPED, Activity, AgentTask
from skfiy.model.answers import StatusSummary, StopResult
from skfiy.model.dashboard import DashboardOpened
from skfiy.model.desktop import Permissions
from skfiy.model.errors import Fault, SkfiyError

if sys.platform == "darwin":
    from skfiy.companion.pet.macos import MacPlatform as Platform
else:
    from skfiy.companion.pet.x11 import X11Platform as Platform

T = TypeVar("T")
ErrorHandler = Callable[[SkfiyError], None]

RECONNECT_MS = 2000
DAEMON_ENDED = Notice(
    "The daemon has ended", "What was under way may be half done. A new request starts it again."
)
STOPPED_NOTICE = Notice(STOPPED)
NOTHING_TO_STOP = Notice("Nothing is under way.")


def run_pet(home: Home) -> int:
    """Shows the pet until it quits, and returns the exit code."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python's own handler would wait for an event.
    platform = Platform()
    _controller = PetController(home, platform)  # Qt's signals do not keep it alive.
    return platform.app.exec()


class PetController:
    """Turns the user's input into calls to the daemon, and shows what the daemon reports."""

    def __init__(self, home: Home, platform: Platform) -> None:
        self._windows = windows = PetWindows(platform.app, home.root / "pet.json")
        self._daemon = QtDaemonClient(platform.register_hotkey(self._stop), self._show_error)
        self._menu, self._state = QMenu(), MenuState()
        self._setting_changes: int | None = None
        """The daemon's count of changed settings. It is None until the daemon first reports."""
        for window in (windows.cat, windows.bubble):
            platform.keep_in_background(window)
        windows.became_idle.connect(platform.release_memory)
        windows.cat.menu_requested.connect(self._show_menu)
        windows.bubble.submitted.connect(self._ask)
        windows.bubble.decided.connect(self._daemon.decide)
        windows.bubble.stop_clicked.connect(self._stop)
        windows.bubble.escape_pressed.connect(self._on_escape)
        self._daemon.activity_received.connect(self._on_activity)
        self._daemon.connection_lost.connect(self._on_connection_lost)
        self._daemon.open()
        self._check_permissions(always_show=False)

    def _on_activity(self, activity: Activity) -> None:
        previous, self._setting_changes = self._setting_changes, activity.setting_changes
        if previous != activity.setting_changes:
            self._refresh_status()
            self._daemon.call("skin list", {}, SkinList, self._on_skins)
        self._windows.show_activity(activity, is_change=previous is not None)

    def _on_connection_lost(self) -> None:
        self._setting_changes = None
        was_busy = is_under_way(self._windows.activity)
        self._windows.show_activity(Activity())
        if was_busy:
            self._windows.set_mood(Mood("failed"))
            self._windows.show_notice(DAEMON_ENDED, unless_quiet=True)

    def _ask(self, request: str) -> None:
        windows, field = self._windows, self._windows.bubble.input

        def on_answer(task: AgentTask) -> None:
            if task.status != "idle":
                windows.show_notice(None, unless_quiet=True)

        def on_error(error: SkfiyError) -> None:
            if not field.text():
                field.setText(request)
                field.selectAll()
            if error.code in ("agent_busy", "usage") or not self._daemon.is_open:
                self._show_error(error)
            else:  # The request became a task, and its card shows the error.
                windows.show_notice(None, unless_quiet=True)

        if request.strip():
            field.clear()
            windows.show_notice(None)
            self._daemon.call("ask", {"request": request}, AgentTask, on_answer, on_error)
            self._refresh_status()

    def _stop(self) -> None:
        had_work = can_stop(self._windows.activity)

        def on_answer(result: StopResult) -> None:
            self._windows.set_mood(Mood("idle"))
            notice = None  # A stopped task says so on its own card.
            if not result.task_stopped:
                notice = STOPPED_NOTICE if had_work or result.held else NOTHING_TO_STOP
            self._windows.show_notice(notice, unless_quiet=True)

        if self._daemon.is_open:
            self._daemon.call("stop", {}, StopResult, on_answer)

    def _on_escape(self) -> None:
        """Stops the work. A second Escape closes the bubble, though a stopped run stays open."""
        activity, has_stopped = self._windows.activity, self._windows.notice == STOPPED_NOTICE
        if is_under_way(activity) or (can_stop(activity) and not has_stopped):
            self._stop()
        else:
            self._windows.close_bubble()

    def _show_error(self, error: SkfiyError) -> None:
        self._windows.show_notice(Notice(error.message, error.fix))

    def _on_skins(self, skins: SkinList) -> None:
        previous, self._state.skins = self._state.skins, skins
        if not previous or (previous.current, previous.notice) != (skins.current, skins.notice):
            self._windows.set_skin(skins)

    def _refresh_status(self) -> None:
        def on_answer(status: StatusSummary) -> None:
            self._state.status = status
            self._windows.set_bypassing(status.approval_mode == "bypass")

        if self._daemon.is_open:
            self._daemon.call("status", {}, StatusSummary, on_answer)

    def _check_permissions(self, always_show: bool = True, open_settings: bool = False) -> None:
        """Without `always_show`, the notice is shown only if something has newly gone missing."""

        def on_answer(permissions: Permissions) -> None:
            previous, self._state.permissions = self._state.permissions, permissions
            if always_show or (permissions.blockers and permissions != previous):
                check = self._check_permissions
                notice = permissions_notice(permissions, partial(check, open_settings=True), check)
                self._windows.show_notice(notice, unless_quiet=not always_show)

        self._daemon.call("permissions", {"open": open_settings}, Permissions, on_answer)

    def _open_dashboard(self) -> None:
        def on_answer(dashboard: DashboardOpened) -> None:
            if not dashboard.opened:
                notice = Notice("No browser opened", f"Open {dashboard.auth.entry_file}")
                self._windows.show_notice(notice)

        self._daemon.call("dashboard", {}, DashboardOpened, on_answer)

    def _show_menu(self, position: QPoint) -> None:
        actions = MenuActions(
            show_notice=self._windows.show_notice,
            check_permissions=self._check_permissions,
            use_skin=lambda skin: self._daemon.call("skin use", {"skin": skin}, Skin),
            set_quiet=self._windows.set_quiet,
            open_dashboard=self._open_dashboard,
        )
        fill_menu(self._menu, self._state, self._windows.preferences.quiet, actions)
        self._menu.popup(position)
        if self._daemon.is_open:
            self._refresh_status()
            self._check_permissions(always_show=False)


class QtDaemonClient(QObject):
    """The pet's connection to the daemon, in Qt's event loop.

    Only a call starts a daemon. Reconnecting does not, so that `skfiy daemon stop` is not undone.
    """

    activity_received = Signal(object)
    """This signal carries the daemon's new `Activity`."""
    connection_lost = Signal()

    def __init__(self, hotkey_problem: str, on_error: ErrorHandler) -> None:
        super().__init__()
        self._context, self._hotkey_problem = own_context("pet"), hotkey_problem
        self._on_error = on_error
        self._connection: BlockingConnection | None = None
        self._ids = itertools.count(1)
        self._callbacks: dict[int, Callable[[bytes], None]] = {}
        self._reconnect_timer = QTimer(self, interval=RECONNECT_MS)
        self._reconnect_timer.timeout.connect(self._reconnect)

    @property
    def is_open(self) -> bool:
        return self._connection is not None

    def open(self, start: bool = True) -> None:
        if self._connection or not (connection := connect(self._context, start=start)):
            return
        self._connection = connection
        connection.socket.settimeout(ANSWER_SECONDS)
        self._reconnect_timer.stop()
        self._notifier = QSocketNotifier(
            connection.socket.fileno(), QSocketNotifier.Type.Read, self
        )
        self._notifier.activated.connect(self._receive)
        self._send(wire.WATCH, 0, os.getpid(), self._hotkey_problem)

    def call(
        self,
        operation: str,
        arguments: Mapping[str, Any],
        answer_type: type[T],
        on_answer: Callable[[T], None] = lambda _answer: None,
        on_error: ErrorHandler | None = None,
    ) -> None:
        fields = operation, msgspec.json.encode(arguments)
        self._request(wire.CALL, fields, answer_type, on_answer, on_error or self._on_error)

    def decide(self, approval_id: str, approve: bool) -> None:
        self._request(wire.APPROVAL, (approval_id, approve), dict, bool, self._on_error)

    def _request(
        self,
        kind: str,
        fields: tuple[object, ...],
        answer_type: type[T],
        on_answer: Callable[[T], object],
        on_error: ErrorHandler,
    ) -> None:
        def on_result(json: bytes) -> None:
            result = msgspec.json.decode(json)
            if error := result.get("error"):
                on_error(Fault(**error))
            else:
                on_answer(msgspec.convert(result, answer_type))

        try:
            self.open()
        except SkfiyError as error:
            on_error(error)
            return
        request = next(self._ids)
        self._callbacks[request] = on_result
        self._send(kind, request, *fields)

    def _send(self, *frame: object) -> None:
        try:
            if self._connection:
                self._connection.send(*frame)
        except OSError:
            self._close_connection()

    def _receive(self) -> None:
        assert self._connection
        try:
            kind, request, *fields = self._connection.receive()
        except OSError:
            self._close_connection()
            return
        if kind == wire.ACTIVITY:
            self.activity_received.emit(msgspec.json.decode(fields[0], type=Activity))
        elif kind == wire.RESULT:
            self._callbacks.pop(request)(fields[1])

    def _close_connection(self) -> None:
        assert self._connection
        self._notifier.setEnabled(False)
        self._notifier.deleteLater()
        self._connection.socket.close()
        self._connection = None
        self._callbacks.clear()
        self._reconnect_timer.start()
        self.connection_lost.emit()

    def _reconnect(self) -> None:
        with suppress(SkfiyError):
            self.open(start=False)
