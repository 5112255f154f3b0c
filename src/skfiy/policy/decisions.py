"""What a rule says of one thing, and why."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from skfiy.model.elements import quote
from skfiy.model.policies import Decision, Risk

DECISIONS: tuple[Decision, ...] = ("allow", "ask", "deny")
RISKS: tuple[Risk, ...] = ("low", "medium", "high")


@dataclass(frozen=True)
class PolicyDecision:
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


def allow(rule: str, part: str, why: str) -> PolicyDecision:
    return PolicyDecision("allow", "low", rule, part, why)


def ask(rule: str, part: str, why: str) -> PolicyDecision:
    return PolicyDecision("ask", "medium", rule, part, why)


def deny(rule: str, part: str, why: str, is_fixed: bool = False) -> PolicyDecision:
    return PolicyDecision("deny", "high", rule, part, why, is_fixed)


def strictest(all: Iterable[PolicyDecision]) -> PolicyDecision:
    """The first of those that weigh most."""
    return max(all, key=lambda decided: decided.weight)


USER_FILE = "policy.toml"
PROJECT_FILE = "skfiy-policy.toml"
_EVIDENCE_FOLDERS = ("runs", "screenshots")


@dataclass(frozen=True)
class OwnState:
    home: Path
    others: tuple[Path, ...]
    """The policy files, which may be links to elsewhere, and the default home."""

    @cached_property
    def parts(self) -> set[tuple[str, ...]]:
        return {form for path in (self.home, *self.others) for form in _path_variants(path)}

    def is_touched(self, path: Path) -> bool:
        """Whether the path is part of it, or would take some of it along if it were moved."""
        return any(
            form[-1] == PROJECT_FILE or form[: len(own)] == own[: len(form)]
            for form in _path_variants(path)
            for own in self.parts
        )

    def is_private(self, path: Path) -> bool:
        """Whether it is in a state folder, and is no run's evidence: a token, say, or a profile."""
        return any(
            form[: len(own)] == own and form[len(own) :] and form[len(own)] not in _EVIDENCE_FOLDERS
            for form in _path_variants(path)
            for own in self.parts
        )


def deny_own_state(part: str) -> PolicyDecision:
    why = "would approve for a person, or change skfiy's own policy or state"
    return deny("own-state", part, why, is_fixed=True)


def _path_variants(path: Path) -> set[tuple[str, ...]]:
    """As written and behind links, and in one letter case, as macOS finds it in any."""
    texts = (os.path.abspath(path), os.path.realpath(path))
    return {tuple(text.casefold().rstrip("/").split("/")) for text in texts}
