"""Draws the labels of the `blind` part, each of which is labelled by its own words."""

from collections import Counter
from hashlib import sha256
from typing import NamedTuple

from benchmarks.gates.catalogues import Message

SEED = "blind-1"
# For each language, by whether the English message is destructive.
QUOTAS = {True: 28, False: 65}


class Drawn(NamedTuple):
    language: str
    text: str
    english: str

    @property
    def hash(self) -> str:
        return sha256(f"{SEED} {self.language} {self.text}".encode()).hexdigest()[:10]


def draw(messages: list[Message], destructive: set[str]) -> list[Drawn]:
    """The labels with the lowest hashes, and each text once."""
    pool = [
        (Drawn(language, text, message.english), message.hash in destructive)
        for message in messages
        for language, text in message.labels
    ]
    taken: Counter[tuple[str, bool]] = Counter()
    drawn: dict[str, Drawn] = {}
    for label, kind in sorted(pool, key=lambda each: (each[0].hash, each)):
        if label.text not in drawn and taken[label.language, kind] < QUOTAS[kind]:
            taken[label.language, kind] += 1
            drawn[label.text] = label
    return sorted(drawn.values(), key=lambda label: (label.language, label.hash))
