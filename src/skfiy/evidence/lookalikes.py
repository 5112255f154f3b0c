"""Secrets in text that OCR has read. One misread letter must not give the rest away."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from skfiy.evidence.redaction import Secrets

SHORTEST = 6
"""A shorter secret resembles too many words, and counts only as it is spelled."""
LIKENESS = 0.7
HIDDEN = "[a line that may hold a secret]"
_CONFUSED = str.maketrans("0o1li|!5s8b2z9g.,", "001111155882299..", " ")


class Lookalikes:
    def __init__(self, secrets: list[Secrets]) -> None:
        self._secrets = secrets

    @property
    def has_secrets(self) -> bool:
        return any(map(len, self._secrets))

    def is_on_screen(self, text: str) -> bool:
        return any(each.is_on_screen(text) for each in self._secrets)

    def may_contain_secret(self, line: str) -> bool:
        is_known = any(each.redact_known(line) != line for each in self._secrets)
        return is_known or self.is_on_screen(line) or self._is_misread_in(line)

    def hide(self, line: str) -> str:
        for each in self._secrets:
            line = each.redact(line)
        return HIDDEN if self._is_misread_in(line) else line

    def _is_misread_in(self, line: str) -> bool:
        shape = _shape(line)
        return any(_is_within(secret, shape) for secret in self._shapes())

    def _shapes(self) -> Iterator[str]:
        shapes = (_shape(value) for each in self._secrets for value in each.passwords())
        return (shape for shape in shapes if len(shape) >= SHORTEST)


def _shape(text: str) -> str:
    return text.casefold().translate(_CONFUSED)


def _is_within(secret: str, line: str) -> bool:
    matcher = SequenceMatcher(b=secret, autojunk=False)
    for start in range(max(1, len(line) - len(secret) + 1)):
        matcher.set_seq1(line[start : start + len(secret)])
        if matcher.quick_ratio() >= LIKENESS and matcher.ratio() >= LIKENESS:
            return True
    return False
