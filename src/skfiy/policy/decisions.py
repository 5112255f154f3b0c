"""What a rule says of one thing, and why."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from skfiy.model.elements import quote
from skfiy.model.policies import Decision, Risk

DECISIONS: tuple[Decision, ...] = ("allow", "ask", "deny")
RISKS: tuple[Risk, ...] = ("low", "medium", "high")


@dataclass(frozen=True)
class Decided:
    decision: Decision
    risk: Risk
    rule: str
    part: str
    """What the rule is about: a part of a command, an app, a host or a path."""
    why: str
    """Completes a sentence that starts with the part."""
    is_fixed: bool = False
    """No rule of a policy file changes it."""
    is_from_file: bool = False
    """By a rule of a policy file."""
    is_exact: bool = False
    """By a rule without a wildcard."""

    @property
    def weight(self) -> tuple[int, int, bool]:
        return DECISIONS.index(self.decision), RISKS.index(self.risk), self.is_fixed

    def reason(self, redact: Callable[[str], str] = str) -> str:
        # Redacted before it is cut, or half of a secret could remain.
        part = f"{quote(redact(self.part))} " if self.part else ""
        return part + redact(f"{self.why} (rule {self.rule})")


def allow(rule: str, part: str, why: str) -> Decided:
    return Decided("allow", "low", rule, part, why)


def ask(rule: str, part: str, why: str) -> Decided:
    return Decided("ask", "medium", rule, part, why)


def deny(rule: str, part: str, why: str, is_fixed: bool = False) -> Decided:
    return Decided("deny", "high", rule, part, why, is_fixed)


def strictest(all: Iterable[Decided]) -> Decided:
    """The first of those that weigh most."""
    return max(all, key=lambda decided: decided.weight)
