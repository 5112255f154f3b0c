"""Policy decisions, and the files of skfiy's own state, to which every change is denied."""

import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from skfiy.model.elements import quote
from skfiy.model.policies import Decision, Risk

DECISIONS: tuple[Decision, ...] = ("allow", "ask", "deny")
RISKS: tuple[Risk, ...] = ("low", "medium", "high")

USER_FILE = "policy.toml"
PROJECT_FILE = "skfiy-policy.toml"
_EVIDENCE_FOLDERS = ("runs", "screenshots")


@dataclass(frozen=True)
class PolicyDecision:
    """Whether a command, app, host or file is allowed, needs approval or is denied, and why."""

    decision: Decision
    risk: Risk
    rule: str
    part: str
    """What was decided on: a part of a command, an app, a host or a path."""
    why: str
    """The reason, worded to follow `part` in a sentence."""
    is_fixed: bool = False
    """No rule in a policy file can override the decision."""
    is_from_file: bool = False
    """A rule in a policy file made the decision."""
    is_exact: bool = False
    """That rule has no wildcard."""
    is_incomplete: bool = False
    """The part is shell input that ends too early, such as an unclosed quote."""

    @property
    def severity(self) -> tuple[int, int, bool]:
        return DECISIONS.index(self.decision), RISKS.index(self.risk), self.is_fixed

    def reason(self, redact: Callable[[str], str] = str) -> str:
        # Redact before `quote` truncates, or half of a secret could remain.
        part = f"{quote(redact(self.part))} " if self.part else ""
        return part + redact(f"{self.why} (rule {self.rule})")


def allow(rule: str, part: str, why: str) -> PolicyDecision:
    return PolicyDecision("allow", "low", rule, part, why)


def ask(rule: str, part: str, why: str) -> PolicyDecision:
    return PolicyDecision("ask", "medium", rule, part, why)


def deny(rule: str, part: str, why: str, is_fixed: bool = False) -> PolicyDecision:
    return PolicyDecision("deny", "high", rule, part, why, is_fixed)


def strictest(decisions: Iterable[PolicyDecision]) -> PolicyDecision:
    """Returns the strictest decision. Of equally strict ones, the first wins."""
    return max(decisions, key=lambda each: each.severity)


@dataclass(frozen=True)
class OwnState:
    """The folders and files that contain skfiy's own state and policy."""

    home: Path
    others: tuple[Path, ...]
    """The default state folder, and the policy files, which may be links to elsewhere."""

    @cached_property
    def parts(self) -> set[tuple[str, ...]]:
        return {variant for path in (self.home, *self.others) for variant in _path_variants(path)}

    def is_touched(self, path: Path) -> bool:
        """Whether the path is inside skfiy's state folder or policy files, or contains them."""
        return any(
            variant[-1] == PROJECT_FILE or variant[: len(own)] == own[: len(variant)]
            for variant in _path_variants(path)
            for own in self.parts
        )

    def is_private(self, path: Path) -> bool:
        """Whether the path is in a state folder and is not evidence, like a token or a profile."""
        return any(
            variant[: len(own)] == own
            and variant[len(own) :]
            and variant[len(own)] not in _EVIDENCE_FOLDERS
            for variant in _path_variants(path)
            for own in self.parts
        )


def deny_own_state(part: str) -> PolicyDecision:
    why = "would approve for a person, or change skfiy's own policy or state"
    return deny("own-state", part, why, is_fixed=True)


def _path_variants(path: Path) -> set[tuple[str, ...]]:
    """Splits the path, as written and with links resolved. Case is folded, as on macOS."""
    texts = {os.path.abspath(path).casefold(), os.path.realpath(path).casefold()}
    texts |= set(map(without_firmlink, texts))
    return {tuple(text.rstrip("/").split("/")) for text in texts}


def without_firmlink(folded_path: str) -> str:
    """Returns the usual form of a path through a Mac's data volume, which `realpath` keeps."""
    return re.sub(r"^/system(/volumes(/data(/|$)|$)|$)", "/", folded_path)
