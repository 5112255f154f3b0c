"""Coordinates the cat and its bubble, and saves the cat's position between starts."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import msgspec
from PySide6.QtCore import QPoint, QSaveFile, QTimer
from PySide6.QtGui import QScreen
from PySide6.QtWidgets import QApplication

from skfiy.companion.pet.bubble import BubbleItem, BubbleWindow, Notice
from skfiy.companion.pet.cat import CatWindow
from skfiy.companion.pet.moods import STATUS_STYLES, Mood, can_stop, mood_after
from skfiy.companion.skins.models import DEFAULT_SLUG, SkinList
from skfiy.model.activity import UNDER_WAY, Activity
from skfiy.model.data import Data
from skfiy.model.errors import SkfiyError

MOOD_MS = 4000
SHOWN_RUNS = 3
CORNER_OFFSET = QPoint(110, 24)
WELCOME = Notice("What shall I do?", "Try “run pwd”, “take a screenshot”, or your own words.")
PREFERENCES_VERSION = 1
Coordinate = Annotated[int, msgspec.Meta(gt=-(2**20), lt=2**20)]


class PetPreferences(Data):
    """The contents of pet.json in the home."""

    version: int = PREFERENCES_VERSION
    place: tuple[Coordinate, Coordinate] | None = None
    """The middle of the cat's lower edge, which does not depend on the skin."""
    quiet: bool = False

    @classmethod
    def read(cls, file: Path) -> "PetPreferences":
        with suppress(OSError, ValueError):
            return msgspec.json.decode(file.read_bytes(), type=cls)
        return cls()

    def write(self, file: Path) -> None:
        output = QSaveFile(str(file))
        # A file from a newer skfiy is left alone, as it may have fields that would be lost.
        if self.version <= PREFERENCES_VERSION and output.open(QSaveFile.OpenModeFlag.WriteOnly):
            output.write(msgspec.json.encode(self))
            output.commit()


class PetWindows:
    """Decides what the cat and the bubble show, and when the bubble opens and closes."""

    def __init__(self, app: QApplication, file: Path) -> None:
        self._file, self.preferences = file, PetPreferences.read(file)
        self.cat, self.bubble = CatWindow(), BubbleWindow()
        self.activity = Activity()
        self.notice: Notice | None = None
        self._skin_notice: Notice | None = None
        self._is_bypassing = False
        self._opened_for_approval = False
        """An approval opened the bubble, so it closes again when none is pending."""
        self._mood_timer = QTimer(singleShot=True, interval=MOOD_MS)
        self._mood_timer.timeout.connect(lambda: self.set_mood(Mood("idle", is_lasting=True)))
        self.became_idle = self._mood_timer.timeout
        """The signal that the pet has gone back to idle."""
        self.set_mood(Mood("idle"))
        self.cat.clicked.connect(self._toggle_bubble)
        self.cat.moved.connect(self._refresh_bubble)
        self.cat.dropped.connect(self._save_position)
        self.bubble.dismissed.connect(self.close_bubble)
        app.screenAdded.connect(self._watch_screen)
        app.screenRemoved.connect(lambda: QTimer.singleShot(0, self._restore_position))
        for screen in app.screens():
            self._watch_screen(screen)

    def show_activity(self, now: Activity, is_change: bool = True) -> None:
        """A daemon's first report is not a change, so its old outcomes do not set the mood."""
        before, self.activity = self.activity, now
        if mood := mood_after(before if is_change else now, now):
            self.set_mood(mood)
        if {gate.approval_id for gate in now.gates} - {gate.approval_id for gate in before.gates}:
            if not self.bubble.isVisible():
                self._opened_for_approval = True
            self._open_bubble(unless_quiet=True)
        elif self._opened_for_approval and not now.gates and not self.bubble.isActiveWindow():
            self.bubble.hide_and_unfocus()
        self._refresh_bubble()

    def set_mood(self, mood: Mood) -> None:
        style = STATUS_STYLES[mood.status]
        self.cat.play(style.animation, style.label)
        self.bubble.status.setText(style.label)
        if mood.is_lasting:
            self._mood_timer.stop()
        else:
            self._mood_timer.start()

    def show_notice(self, notice: Notice | None, unless_quiet: bool = False) -> None:
        """Opens the bubble until the user closes it. None removes the current notice."""
        self.notice, self._opened_for_approval = notice, False
        self.bubble.conversation.scroll_to_end()
        self._open_bubble(unless_quiet)

    def close_bubble(self) -> None:
        self.notice = self._skin_notice = None
        self.bubble.hide_and_unfocus()

    def set_skin(self, skins: SkinList) -> None:
        problem = skins.notice
        try:
            self.cat.set_skin(skins.current)
        except SkfiyError as error:
            problem = f"The pet wears the black cat. {error.message}"
            self.cat.set_skin(next(skin for skin in skins.skins if skin.slug == DEFAULT_SLUG))
        if not self.cat.isVisible():
            self._restore_position()
            self.cat.show()
        self._skin_notice = Notice("That skin cannot be used", problem) if problem else None
        if problem or self.notice or self.activity.gates:
            self._open_bubble(unless_quiet=True)
        self._refresh_bubble()

    def set_quiet(self, is_quiet: bool) -> None:
        self.preferences.quiet = is_quiet
        self.preferences.write(self._file)
        self.set_bypassing(self._is_bypassing)

    def set_bypassing(self, is_bypassing: bool) -> None:
        self._is_bypassing = is_bypassing
        self.cat.set_modes(is_quiet=self.preferences.quiet, is_bypassing=is_bypassing)
        self.bubble.bypass_badge.setVisible(is_bypassing)

    def _toggle_bubble(self) -> None:
        if self.bubble.isVisible() and self.bubble.isActiveWindow():
            self.close_bubble()
        else:
            self._opened_for_approval = False
            self._fill_bubble()
            self.bubble.take_keyboard()

    def _open_bubble(self, unless_quiet: bool) -> None:
        if self.cat.isVisible() and not (unless_quiet and self.preferences.quiet):
            self._fill_bubble()
            self.bubble.show()
        else:
            self._refresh_bubble()

    def _refresh_bubble(self) -> None:
        if self.bubble.isVisible():
            self._fill_bubble()

    def _fill_bubble(self) -> None:
        """Fills the bubble. Work that is under way comes last, where it stays in view."""
        now = self.activity
        runs, tasks = now.runs[-SHOWN_RUNS:], now.tasks
        has_open_run = any(not run.report for run in runs)
        has_open_task = bool(tasks) and tasks[-1].status in UNDER_WAY
        items: list[BubbleItem] = [*runs, *tasks]
        if has_open_run and not has_open_task:
            items = [*tasks, *runs]
        items += filter(None, [self._skin_notice, self.notice])
        self.bubble.stop_button.setVisible(can_stop(now))
        self.bubble.set_content(items if items or now.gates else [WELCOME], now.gates)
        self.bubble.point_at(self.cat.hitbox)

    def _watch_screen(self, screen: QScreen) -> None:
        screen.availableGeometryChanged.connect(lambda: self._restore_position())
        self._restore_position()

    def _restore_position(self) -> None:
        corner = QApplication.primaryScreen().availableGeometry().bottomRight() - CORNER_OFFSET
        self.cat.move_to(QPoint(*self.preferences.place) if self.preferences.place else corner)

    def _save_position(self) -> None:
        self.preferences.place = self.cat.anchor.x(), self.cat.anchor.y()
        self.preferences.write(self._file)
