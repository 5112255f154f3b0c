"""What a gate finds, as data. Callers decide by the effect, and never by the message."""

from dataclasses import dataclass
from enum import Enum

from skfiy.model.elements import quote


class Effect(Enum):
    """What a control does. The value is how a message says it."""

    DELETES = "it deletes"
    RESETS = "it resets data"
    REVOKES = "it revokes access"
    ENDS = "it ends something for good"
    CHANGES_ACCOUNT = "it changes an account"
    PAYS = "it spends or moves money"
    SENDS = "it sends or publishes"
    SUBSCRIBES = "it changes a subscription"
    GRANTS = "it grants access"
    SAVES = "it saves changes"
    IRREVERSIBLE = "it cannot be taken back"


DESTRUCTIVE = (Effect.DELETES, Effect.RESETS, Effect.REVOKES, Effect.ENDS)
"""Gated in every app. The other effects are gated only in a third party's."""


@dataclass(frozen=True)
class Hazard:
    effect: Effect
    words: str
    """Those that matched."""

    def __str__(self) -> str:
        return f"{self.effect.value} ({quote(self.words)})"
