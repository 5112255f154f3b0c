"""The cat and its bubble: what they show, where they are, and when the bubble comes and goes."""

from pathlib import Path

from PySide6.QtCore import QPoint, QTimer
from PySide6.QtGui import QScreen
from PySide6.QtWidgets import QApplication

from skfiy.companion.pet.bubble import Bubble
from skfiy.companion.pet.cards import Notice
from skfiy.companion.pet.cat import Cat
from skfiy.companion.pet.conversation import Thing
from skfiy.companion.pet.habits import Habits
from skfiy.companion.pet.moods import LOOKS, Mood, can_stop, mood_after
from skfiy.companion.skins.models import DEFAULT_SLUG, SkinList
from skfiy.model.activity import UNDER_WAY, Activity
from skfiy.model.errors import SkfiyError

NEWS_MS = 4000
SHOWN_RUNS = 3
FROM_CORNER = QPoint(110, 24)
WELCOME = Notice("What shall I do?", "Try “run pwd”, “take a screenshot”, or your own words.")


class Stage:
    def __init__(self, app: QApplication, file: Path) -> None:
        self._file, self.habits = file, Habits.read(file)
        self.cat, self.bubble = Cat(), Bubble()
        self.activity = Activity()
        self.notice: Notice | None = None
        self._skin_notice: Notice | None = None
        self._is_bypassing = False
        self._is_up_for_gate = False
        """The bubble came up by itself, so it also goes by itself."""
        self._calm = QTimer(singleShot=True, interval=NEWS_MS)
        self._calm.timeout.connect(lambda: self.feel(Mood("idle", lasts=True)))
        self.calmed = self._calm.timeout
        self.feel(Mood("idle"))
        self.cat.clicked.connect(self._toggle)
        self.cat.moved.connect(self._redraw)
        self.cat.dropped.connect(self._remember_place)
        self.bubble.dismissed.connect(self.close)
        app.screenAdded.connect(self._follow_screen)
        app.screenRemoved.connect(lambda: QTimer.singleShot(0, self._go_home))
        for screen in app.screens():
            self._follow_screen(screen)

    def show(self, now: Activity, is_news: bool = True) -> None:
        before, self.activity = self.activity, now
        if mood := mood_after(before if is_news else now, now):
            self.feel(mood)
        if {gate.approval_id for gate in now.gates} - {gate.approval_id for gate in before.gates}:
            self._is_up_for_gate |= not self.bubble.isVisible()
            self._pop_up(unless_quiet=True)
        elif self._is_up_for_gate and not now.gates and not self.bubble.isActiveWindow():
            self.bubble.put_away()
        self._redraw()

    def feel(self, mood: Mood) -> None:
        look = LOOKS[mood.status]
        self.cat.act(look.state, look.words)
        self.bubble.status.setText(look.words)
        if mood.lasts:
            self._calm.stop()
        else:
            self._calm.start()

    def tell(self, notice: Notice | None, unless_quiet: bool = False) -> None:
        """Brings the bubble up, to stay."""
        self.notice, self._is_up_for_gate = notice, False
        self.bubble.conversation.follow()
        self._pop_up(unless_quiet)

    def close(self) -> None:
        self.notice = self._skin_notice = None
        self.bubble.put_away()

    def dress(self, skins: SkinList) -> None:
        problem = skins.notice
        try:
            self.cat.wear(skins.current)
        except SkfiyError as error:
            problem = f"The pet wears the black cat. {error.message}"
            self.cat.wear(next(skin for skin in skins.skins if skin.slug == DEFAULT_SLUG))
        if not self.cat.isVisible():
            self._go_home()
            self.cat.show()
        self._skin_notice = Notice("That skin cannot be worn", problem) if problem else None
        if problem or self.notice or self.activity.gates:
            self._pop_up(unless_quiet=True)
        self._redraw()

    def set_quiet(self, is_quiet: bool) -> None:
        self.habits.quiet = is_quiet
        self.habits.write(self._file)
        self.set_bypassing(self._is_bypassing)

    def set_bypassing(self, is_bypassing: bool) -> None:
        self._is_bypassing = is_bypassing
        self.cat.set_modes(is_quiet=self.habits.quiet, is_bypassing=is_bypassing)
        self.bubble.badge.setVisible(is_bypassing)

    def _toggle(self) -> None:
        if self.bubble.isVisible() and self.bubble.isActiveWindow():
            self.close()
        else:
            self._is_up_for_gate = False
            self._draw()
            self.bubble.take_keyboard()

    def _pop_up(self, unless_quiet: bool) -> None:
        if self.cat.isVisible() and not (unless_quiet and self.habits.quiet):
            self._draw()
            self.bubble.show()
        else:
            self._redraw()

    def _redraw(self) -> None:
        if self.bubble.isVisible():
            self._draw()

    def _draw(self) -> None:
        """What is under way comes last, where the eye is."""
        now = self.activity
        runs, tasks = now.runs[-SHOWN_RUNS:], now.tasks
        is_theirs = any(not run.report for run in runs) and not (
            tasks and tasks[-1].status in UNDER_WAY
        )
        things: list[Thing] = [*tasks, *runs] if is_theirs else [*runs, *tasks]
        things += filter(None, [self._skin_notice, self.notice])
        self.bubble.stop.setVisible(can_stop(now))
        self.bubble.fill(things if things or now.gates else [WELCOME], now.gates)
        self.bubble.point_at(self.cat.figure)

    def _follow_screen(self, screen: QScreen) -> None:
        screen.availableGeometryChanged.connect(lambda: self._go_home())
        self._go_home()

    def _go_home(self) -> None:
        corner = QApplication.primaryScreen().availableGeometry().bottomRight() - FROM_CORNER
        self.cat.stand_at(QPoint(*self.habits.place) if self.habits.place else corner)

    def _remember_place(self) -> None:
        self.habits.place = self.cat.foot.x(), self.cat.foot.y()
        self.habits.write(self._file)
