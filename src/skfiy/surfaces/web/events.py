"""What a page says at once about a step, since it may be gone before it is next asked."""

from collections import deque
from typing import Literal

import msgspec

from skfiy.judge.facts import Cause
from skfiy.model.data import Data

BINDING = "skfiyEvent"
MAX_EVENTS = 100


class PageEvent(Data):
    """The step's own code threw an `error`, or the page is `leaving` for another."""

    type: Literal["error", "leaving"]
    text: str = ""
    was_caught: bool = False
    cause: Cause = "input"
    texts: tuple[str, ...] = ()
    """If the link or form that leaves has no address: the page's text, now and at first."""


class PageEvents:
    def __init__(self) -> None:
        self.count = 0
        self._latest: deque[PageEvent] = deque(maxlen=MAX_EVENTS)

    def add(self, payload: str) -> None:
        self._latest.append(msgspec.json.decode(payload, type=PageEvent))
        self.count += 1

    def since(self, count: int) -> list[PageEvent]:
        return list(self._latest)[max(len(self._latest) - (self.count - count), 0) :]
