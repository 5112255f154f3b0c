"""The files that hold skfiy's policy and state, which no surface may change."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from skfiy.policy.decisions import Decided, deny

USER_FILE = "policy.toml"
PROJECT_FILE = "skfiy-policy.toml"
_EVIDENCE = ("runs", "screenshots")


@dataclass(frozen=True)
class OwnState:
    home: Path
    others: tuple[Path, ...]
    """The policy files, which may be links to elsewhere, and the default home."""

    @cached_property
    def parts(self) -> set[tuple[str, ...]]:
        return {form for path in (self.home, *self.others) for form in _forms(path)}

    def is_touched(self, path: Path) -> bool:
        """Whether the path is part of it, or would take some of it along if it were moved."""
        return any(
            form[-1] == PROJECT_FILE or form[: len(own)] == own[: len(form)]
            for form in _forms(path)
            for own in self.parts
        )

    def is_private(self, path: Path) -> bool:
        """Whether it is in a state folder, and is no run's evidence: a token, say, or a profile."""
        return any(
            form[: len(own)] == own and form[len(own) :] and form[len(own)] not in _EVIDENCE
            for form in _forms(path)
            for own in self.parts
        )


def own_state(part: str) -> Decided:
    why = "would approve for a person, or change skfiy's own policy or state"
    return deny("own-state", part, why, is_fixed=True)


def _forms(path: Path) -> set[tuple[str, ...]]:
    """As written and behind links, and in one letter case, as macOS finds it in any."""
    texts = (os.path.abspath(path), os.path.realpath(path))
    return {tuple(text.casefold().rstrip("/").split("/")) for text in texts}
