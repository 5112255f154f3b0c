"""Puts what an input would set off to the policy, and remembers what a run was let into."""

from pathlib import Path
from urllib.parse import unquote, urlsplit

from skfiy.core.descriptor import descriptor_of
from skfiy.core.surface import Triggers
from skfiy.model.entries import BeginEntry
from skfiy.model.intents import Intent
from skfiy.policy.decisions import Decided, ask
from skfiy.policy.rules import Policy, require

TAKES_THE_DESK = ask("foreground", "", "it takes the real pointer and keyboard")


def check_begin(began: BeginEntry, policy: Policy) -> None:
    """Fixes a new run's mode, and keeps it from beginning with what is denied."""
    began.mode = policy.mode(began.command.strict)
    require(policy.host(began.url))
    if descriptor_of(began.surface).has_pages and (page := _path_of(began.url)):
        require(policy.reading(page))
    if began.command.launch:
        require(policy.command(began.command.launch, Path(began.directory)))


class PolicyCheck:
    def __init__(self, began: BeginEntry, policy: Policy) -> None:
        self._began, self._policy = began, policy
        self._launched: tuple[str, ...] = ()
        self._entered: set[Decided] = set()
        self._entering: list[Decided] = []
        self.is_app_admitted = False
        """A person has let the run into the app that it begins in."""
        self.on_command: Decided | None = None
        """What was said of the command that was last asked about, if there was one."""

    def objections(self, intent: Intent, triggers: Triggers) -> list[Decided]:
        """Every `ask` and `deny`. An app or a host is asked about once in a run."""
        policy, places = self._policy, []
        if triggers.app:
            places.append(policy.app(triggers.app, self._is_launched(triggers.app)))
            if self.is_app_admitted and places[0].decision == "ask":
                self._entered.add(places[0])
            self.is_app_admitted = False
        if triggers.app and intent.foreground and self._began.mode == "strict":
            given = self._began.command
            places += [TAKES_THE_DESK] * (not (given.allow_foreground or given.private_desktop))
        if not intent.spec.leaves_page:
            is_own_browser = descriptor_of(self._began.surface).is_users_browser
            places.append(policy.host(intent.url or triggers.url, is_own_browser))
        self._entering = [place for place in places if place not in self._entered]
        found = [*self._entering, *policy.changes(triggers.paths)]
        if intent.action == "upload":
            found += map(policy.reading, intent.files)
        if opened := _path_of(intent.url or ""):
            found.append(policy.reading(opened))
        self.on_command = None
        if triggers.command:
            self.on_command = policy.command(triggers.command, _path_of(triggers.url))
            found.append(self.on_command)
        if triggers.concern:
            found.append(ask("concern", "", triggers.concern))
        return [each for each in found if each.decision != "allow"]

    def remember(self) -> None:
        """The input that was last asked about goes out."""
        self._entered.update(self._entering)

    def _is_launched(self, app: tuple[str, ...]) -> bool:
        """A run starts in the app that it launched. Any other that it comes to is not its own."""
        if self._began.command.launch and not self._launched:
            self._launched = app
        return app == self._launched


def _path_of(url: str) -> Path | None:
    return Path(unquote(urlsplit(url).path)) if url.startswith("file:") else None
