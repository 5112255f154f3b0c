"""Ties the stage and the menu to the daemon."""

import signal
import sys
from functools import partial

from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QMenu

from skfiy.companion.pet.cards import Notice
from skfiy.companion.pet.line import DaemonLine
from skfiy.companion.pet.menu import Choices, Facts, fill_menu
from skfiy.companion.pet.moods import Mood, can_stop, is_under_way
from skfiy.companion.pet.onboarding import onboarding
from skfiy.companion.pet.stage import Stage
from skfiy.companion.skins.models import Skin, SkinList
from skfiy.host.home import Home
from skfiy.model.activity import STOPPED, Activity, AgentTask
from skfiy.model.answers import StatusSummary, StopResult
from skfiy.model.dashboard import DashboardOpened
from skfiy.model.desktop import Permissions
from skfiy.model.errors import SkfiyError

if sys.platform == "darwin":
    from skfiy.companion.pet.macos import Desktop
else:
    from skfiy.companion.pet.x11 import Desktop

GONE = Notice("The daemon has ended", "What was under way may be half done. A request starts it.")
HALTED, NOTHING_TO_STOP = Notice(STOPPED), Notice("Nothing is under way.")


def live(home: Home) -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python's own handler would wait for an event.
    desktop = Desktop()
    _pet = Pet(home, desktop)
    return desktop.app.exec()


class Pet:
    def __init__(self, home: Home, desktop: Desktop) -> None:
        self._stage = stage = Stage(desktop.app, home.root / "pet.json")
        self._line = line = DaemonLine(desktop.register_hotkey(self._stop), self._complain)
        self._menu, self._facts = QMenu(), Facts()
        self._setting_changes: int | None = None
        """None until this daemon has been heard."""
        for window in (stage.cat, stage.bubble):
            desktop.keep_in_background(window)
        stage.calmed.connect(desktop.give_back_memory)
        stage.cat.menu_wanted.connect(self._offer_menu)
        stage.bubble.asked.connect(self._ask)
        stage.bubble.decided.connect(line.decide)
        stage.bubble.stopped.connect(self._stop)
        stage.bubble.escaped.connect(self._escape)
        line.stirred.connect(self._hear)
        line.lost.connect(self._lose)
        line.open()
        self._check_desktop(tells=False)

    def _hear(self, now: Activity) -> None:
        known, self._setting_changes = self._setting_changes, now.setting_changes
        if known != now.setting_changes:
            self._read_status()
            self._line.call("skin list", {}, SkinList, self._dress)
        self._stage.show(now, is_news=known is not None)

    def _lose(self) -> None:
        self._setting_changes, was_busy = None, is_under_way(self._stage.activity)
        self._stage.show(Activity())
        if was_busy:
            self._stage.feel(Mood("failed"))
            self._stage.tell(GONE, unless_quiet=True)

    def _ask(self, request: str) -> None:
        stage, box = self._stage, self._stage.bubble.input

        def answered(task: AgentTask) -> None:
            if task.status != "idle":
                stage.tell(None, unless_quiet=True)

        def failed(error: SkfiyError) -> None:
            if not box.text():
                box.setText(request)
                box.selectAll()
            if error.code in ("agent_busy", "usage") or not self._line.is_open:
                self._complain(error)
            else:  # It became a task, which says what went wrong.
                stage.tell(None, unless_quiet=True)

        if request.strip():
            box.clear()
            stage.tell(None)
            self._line.call("ask", {"request": request}, AgentTask, answered, failed)
            self._read_status()

    def _stop(self) -> None:
        stage, had_work = self._stage, can_stop(self._stage.activity)

        def stopped(halted: StopResult) -> None:
            stage.feel(Mood("idle"))
            notice = HALTED if had_work or halted.held else NOTHING_TO_STOP
            stage.tell(None if halted.task_stopped else notice, unless_quiet=True)

        if self._line.is_open:
            self._line.call("stop", {}, StopResult, stopped)

    def _escape(self) -> None:
        """A run stays open after a stop, so the second Escape closes the bubble all the same."""
        now = self._stage.activity
        if is_under_way(now) or (can_stop(now) and self._stage.notice != HALTED):
            self._stop()
        else:
            self._stage.close()

    def _complain(self, error: SkfiyError) -> None:
        self._stage.tell(Notice(error.message, error.fix))

    def _dress(self, skins: SkinList) -> None:
        was, self._facts.skins = self._facts.skins, skins
        if not was or (was.current, was.notice) != (skins.current, skins.notice):
            self._stage.dress(skins)

    def _read_status(self) -> None:
        def learn(overview: StatusSummary) -> None:
            self._facts.overview = overview
            self._stage.set_bypassing(overview.approval_mode == "bypass")

        if self._line.is_open:
            self._line.call("status", {}, StatusSummary, learn)

    def _check_desktop(self, tells: bool = True, opens: bool = False) -> None:
        """What has newly gone missing is told in any case."""

        def learn(now: Permissions) -> None:
            was, self._facts.permissions = self._facts.permissions, now
            if tells or (now.blockers and now != was):
                settings = partial(self._check_desktop, opens=True)
                self._stage.tell(onboarding(now, settings, self._check_desktop), not tells)

        self._line.call("permissions", {"open": opens}, Permissions, learn)

    def _offer_menu(self, at: QPoint) -> None:
        def use_skin(skin: str) -> None:
            self._line.call("skin use", {"skin": skin}, Skin)

        def opened(dashboard: DashboardOpened) -> None:
            if not dashboard.opened:
                stage.tell(Notice("No browser opened", f"Open {dashboard.auth.entry_file}"))

        stage = self._stage
        dashboard = partial(self._line.call, "dashboard", {}, DashboardOpened, opened)
        choices = Choices(stage.tell, self._check_desktop, use_skin, stage.set_quiet, dashboard)
        fill_menu(self._menu, self._facts, stage.habits.quiet, choices)
        self._menu.popup(at)
        if self._line.is_open:
            self._read_status()
            self._check_desktop(tells=False)
