"""The scrolling part of the bubble."""

from collections.abc import Sequence

from PySide6.QtWidgets import QWidget

from skfiy.companion.pet.cards import Notice, card_for
from skfiy.companion.pet.parts import Column, Scroller
from skfiy.model.activity import AgentTask, LiveRun

Thing = AgentTask | LiveRun | Notice


class Conversation(Scroller):
    def __init__(self) -> None:
        self._column = Column(spacing=10)
        super().__init__(self._column)
        self._cards: list[tuple[Thing, QWidget]] = []
        self._follows = True
        bar = self.verticalScrollBar()
        bar.actionTriggered.connect(self._note_place)
        bar.rangeChanged.connect(lambda _, end: bar.setValue(end if self._follows else bar.value()))

    def show_all(self, things: Sequence[Thing]) -> None:
        """A card that is the same stays, with what is selected in it."""
        old, self._cards = self._cards, []
        for place, thing in enumerate(things):
            kept = next((each for each in old if each[0] == thing), None)
            if kept:
                old.remove(kept)
            self._cards.append(kept or (thing, card_for(thing)))
            self._column.parts.insertWidget(place, card := self._cards[-1][1])
            card.show()
        for _, card in old:
            self._column.parts.removeWidget(card)
            card.hide()
            card.deleteLater()

    def follow(self) -> None:
        self._follows = True
        self.verticalScrollBar().setValue(self.verticalScrollBar().maximum())

    def _note_place(self) -> None:
        self._follows = (
            self.verticalScrollBar().sliderPosition() >= self.verticalScrollBar().maximum()
        )
