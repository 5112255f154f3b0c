"""Keeps a task to what was planned before any screen was read. What goes beyond needs a person."""

from urllib.parse import urlsplit

from skfiy.model.actions import spec_of
from skfiy.model.commands import Act
from skfiy.model.elements import quote
from skfiy.model.steps import Finding
from skfiy.policy.origins import origin_of

FOREGROUND = "it takes the real pointer and keyboard"


class Scope:
    def __init__(self) -> None:
        self._granted: set[str] = set()
        """The concerns that hold for the rest of a task, once they are answered."""
        self._is_addressed = False

    def include(self, *urls: str) -> None:
        self._granted.update(map(_leaving_for, urls))

    def note(self, findings: list[Finding]) -> None:
        self._is_addressed |= any(finding.kind == "injection" for finding in findings)

    def concern(self, act: Act, page: str | None) -> str:
        """Why a person must allow this input, if they must. `page` is the one that it goes to."""
        concerns = [each for each in self._lasting(act, page) if each not in self._granted]
        if self._is_addressed:
            concerns.append("the app has shown text that addresses an AI agent")
        if act.secret:
            concerns.append(f"it enters your stored {act.secret}")
        if act.action == "upload":
            concerns.append("it hands a file to the app")
        return ", and ".join(concerns)

    def grant(self, act: Act, page: str | None) -> None:
        self._granted.update(self._lasting(act, page))

    def _lasting(self, act: Act, page: str | None) -> list[str]:
        concerns = [FOREGROUND] * act.foreground
        if page and not spec_of(act.action).leaves_page:
            concerns.append(_leaving_for(page))
        return concerns


def _leaving_for(url: str) -> str:
    # All local files share an origin, but one page is no licence to read the disk.
    place = urlsplit(url).path if url.startswith("file:") else origin_of(url)
    return f"{quote(place)} is not where the task began"
