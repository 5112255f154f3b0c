"""The policy as it holds for one caller: the defaults, the user's file, and a project's."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from skfiy.host.dashboard import ENTRY_FILE, DashboardFiles
from skfiy.host.home import Home
from skfiy.model.caller import Caller
from skfiy.model.entries import Mode
from skfiy.model.errors import Refused
from skfiy.policy.decisions import (
    DECISIONS,
    PROJECT_FILE,
    RISKS,
    USER_FILE,
    OwnState,
    PolicyDecision,
    allow,
    ask,
    deny,
    deny_own_state,
    strictest,
)
from skfiy.policy.file import (
    STRICTNESS,
    PolicyFile,
    PolicyRule,
    best_match,
    mode_for,
    normalize_app_name,
    parse_policy,
    read_policy_text,
    strictest_covering,
)
from skfiy.policy.hazards import HARMLESS, CustomWords
from skfiy.policy.origins import host_of, is_loopback

# Each is looked for as whole words in an app's name, id and program.
_OWN = r"skfiy"
_PASSWORDS = (
    r"1password\d*|onepassword\d*|bitwarden|dashlane|enpass|keepass\w*|keeper ?security|keeweb"
    r"|lastpass|macpass|nordpass|proton ?pass|roboform|strongbox|qtpass|buttercup|password ?safe"
    r"|pwsafe|password manager|passwords|gnome world secrets|authenticator|authy"
    r"|keychain ?access|seahorse|gnome keyring|gcr prompter|kwallet\w*|kleopatra|pinentry"
    r"|\w*askpass"
)
_SECURITY = (
    r"system ?(settings|preferences)\d*|gnome control center|org gnome settings|securityagent"
    r"|coreautha|coreauthui|localauthentication|universalaccessauthwarn|usernotificationcenter"
    r"|loginwindow|directory ?utility|\w*polkit|policykit\d*|gufw|firewall config|users admin"
)


def default_for_app(names: Sequence[str], is_launched: bool) -> PolicyDecision:
    name = names[0]
    if _is_among(_OWN, names):
        why = "is skfiy's own, where a person approves"
        return deny("own-state", name, why, is_fixed=True)
    if _is_among(_PASSWORDS, names):
        return deny("password-manager", name, "holds passwords or keys")
    if _is_among(_SECURITY, names):
        return deny("security-settings", name, "controls the system's security")
    if is_launched:
        return allow("launched-app", name, "was launched by this run")
    return ask("unlisted-app", name, "is an app that the policy does not list")


def _is_among(known: str, names: Sequence[str]) -> bool:
    # A program counts by its file name: its folder may be called anything.
    words = (re.sub(r"[\W_]+", " ", normalize_app_name(name.rpartition("/")[2])) for name in names)
    return any(re.search(rf"\b({known})\b", text) for text in words)


_WHY = {"allow": "is allowed by", "ask": "needs approval under", "deny": "is denied by"}
_DASHBOARD = deny("own-dashboard", "", "This is skfiy's dashboard, where a person approves", True)
_parse = lru_cache(maxsize=32)(parse_policy)


class Policy:
    """Each question reads the files anew, so a person's change reaches a run that is open."""

    def __init__(self, home: Home, caller: Caller) -> None:
        self._home, self._caller = home, caller

    def files(self) -> list[PolicyFile]:
        """The user's, which is empty if there is none, then those of the project."""
        own, here = self._home.root / USER_FILE, self._caller.directory
        paths = [own, *(folder / PROJECT_FILE for folder in (here, *here.parents))]
        texts = {path: read_policy_text(path) for path in paths}
        found = [_parse(text, path) for path, text in texts.items() if text is not None]
        return [PolicyFile(own), *found] if texts[own] is None else found

    def mode(self, strict: bool = False) -> Mode:
        user, *project = self.files()
        mode = mode_for(strict, self._caller.env, user.mode)
        return max([mode, *(file.mode for file in project if file.mode)], key=STRICTNESS.index)

    def words(self) -> CustomWords:
        """A project's file can gate more, and free nothing."""
        lists: dict[str, list[str]] = {}
        for index, file in enumerate(self.files()):
            for name, phrases in file.words.items():
                if not (index and name == HARMLESS):
                    lists.setdefault(name, []).extend(phrases)
        return CustomWords(lists)

    def command(self, line: str, directory: Path | None) -> PolicyDecision:
        """`directory` is the shell's, if it is known."""
        from skfiy.policy.shell import classify

        files = self.files()

        def rules(
            written: Sequence[str], plain: Sequence[str], default: PolicyDecision
        ) -> PolicyDecision:
            # Only the spelling that a rule has can loosen: ./ls is not the ls that it allows.
            decided = _ruled(files, "shell", written, default)
            if plain != written:
                decided = strictest([decided, _ruled(files, "shell", plain, decided)])
            for file in files * (not default.is_fixed):
                listed = file.rules["shell"]
                if rule := strictest_covering(
                    listed, plain, best_match(listed, written) or best_match(listed, plain)
                ):
                    decided = strictest([_by(rule, "shell", file, decided), decided])
            return decided

        return classify(line, directory, self._caller.env, self._own_state(files), rules)

    def app(self, names: Sequence[str], is_launched: bool = False) -> PolicyDecision:
        return _ruled(self.files(), "apps", names, default_for_app(names, is_launched))

    def require_readable(self, names: Sequence[str]) -> None:
        """For whatever would look at a desktop app: `begin`, a screenshot, OCR."""
        raise_if_denied(self.app(names))

    def host(self, url: str, is_own_browser: bool = False) -> PolicyDecision:
        if not (place := host_of(url)):
            is_entry = url.lower().startswith("file:") and ENTRY_FILE in unquote(url).casefold()
            return _DASHBOARD if is_entry else allow("no-host", url, "has no host")
        if is_loopback(url) and place[1] == self.dashboard_port():
            return _DASHBOARD
        unlisted = ask if is_own_browser else allow
        default = unlisted("unlisted-host", place[0], "is a host that the policy does not list")
        return _ruled(self.files(), "hosts", place, default)

    def blocks_hosts(self) -> bool:
        return any(rule.decision == "deny" for file in self.files() for rule in file.rules["hosts"])

    def changes(self, paths: Sequence[Path]) -> list[PolicyDecision]:
        """What is denied, of files and folders that would be made, moved or removed."""
        if not paths:
            return []
        state = self._own_state(self.files())
        return [deny_own_state(str(p)) for p in paths if state.is_touched(p)]

    def file_read(self, path: Path) -> PolicyDecision:
        """For a file that a browser would show, or hand to a page."""
        from skfiy.policy.shell.paths import PathClassifier
        from skfiy.policy.shell.syntax import Word

        state = self._own_state(self.files())
        if state.is_private(path):
            return deny("own-state", str(path), "is part of skfiy's own state", is_fixed=True)
        if PathClassifier(None, str(self._caller.path("~")), state).is_key(Word(str(path))):
            return ask("secret", str(path), "may hold keys or passwords")
        return allow("file", str(path), "is an ordinary file")

    def dashboard_port(self) -> str | None:
        """Unless a rule for its very address lets runs in, as the dashboard's own tests need."""
        if not (running := DashboardFiles(self._home.root).running()):
            return None
        rules = {(rule.pattern, rule.decision) for rule in self.files()[0].rules["hosts"]}
        return None if (f"127.0.0.1:{running.port}", "allow") in rules else str(running.port)

    def _own_state(self, files: list[PolicyFile]) -> OwnState:
        default = Home.of({**self._caller.env, "SKFIY_HOME": ""})
        return OwnState(self._home.root, (default.root, *(file.path for file in files)))


def raise_if_denied(decided: PolicyDecision) -> None:
    if decided.decision == "deny":
        raise Refused("denied", f"{decided.reason()}.", denial_fix(decided))


def denial_fix(decided: PolicyDecision) -> str:
    who = (
        "No rule lifts this" if decided.is_fixed else "Only a person's `skfiy policy set` lifts it"
    )
    return f"Do not try another way; tell the user. {who}."


def _ruled(
    files: list[PolicyFile], table: str, subject: Sequence[str], start: PolicyDecision
) -> PolicyDecision:
    """The user's rule takes the place of the default, and a project's counts if it is stricter."""
    decided = start
    for index, file in enumerate(files):
        if not start.is_fixed and (rule := best_match(file.rules[table], subject)):
            ruled = _by(rule, table, file, start)
            decided = strictest([decided, ruled]) if index else ruled
    return decided


def _by(rule: PolicyRule, table: str, file: PolicyFile, start: PolicyDecision) -> PolicyDecision:
    why = f"{_WHY[rule.decision]} {file.path}"
    return replace(
        start,
        decision=rule.decision,
        risk=max(start.risk, RISKS[DECISIONS.index(rule.decision)], key=RISKS.index),
        rule=f"{table}:{rule.pattern}",
        why=why,
        is_from_file=True,
        is_exact="*" not in rule.pattern,
    )


class HostRange(NamedTuple):
    is_blocked: bool
    host: str = ""
    """Empty for all hosts."""
    has_subdomains: bool = True
    port: str = ""
    """Empty for all ports."""


class BlockedHosts:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._written: object = None
        self.ranges: list[HostRange] = []
        """Of those that hold an address, the last decides."""

    def refresh(self) -> bool:
        """Says whether the rules have changed."""
        files = self._policy.files()
        written = [[(rule.pattern, rule.decision) for rule in f.rules["hosts"]] for f in files]
        if written == self._written:
            return False
        patterns = {pattern.removeprefix("*.") for file in written for pattern, _ in file}
        self.ranges = list(self._ranges(patterns)) if self._policy.blocks_hosts() else []
        self._written = written
        return True

    def blocks(self, url: str) -> bool:
        return self._policy.host(url).decision == "deny"

    def _ranges(self, patterns: set[str]) -> Iterator[HostRange]:
        """Asks the policy about one address of each kind that its rules can tell apart."""
        places = {pattern: place for pattern in patterns if (place := host_of(f"http://{pattern}"))}
        with_port = {place for pattern, place in places.items() if re.search(r":\d+$", pattern)}
        if self.blocks("http://unlisted.invalid"):
            yield HostRange(True)
        for host in sorted({host for host, _ in places.values()}, key=lambda h: (len(h), h)):
            ports = sorted({port for wider, port in with_port if f".{host}".endswith(f".{wider}")})
            is_address = re.fullmatch(r"[\d.]+|\[.*", host)
            below = self._by_port(host if is_address else f"unlisted.{host}", ports)
            yield from (HostRange(blocked, host, True, port) for port, blocked in below.items())
            if (own := self._by_port(host, ports)) != below:
                yield from (HostRange(blocked, host, False, port) for port, blocked in own.items())

    def _by_port(self, host: str, ports: list[str]) -> dict[str, bool]:
        return {port: self.blocks(f"http://{host}:{port or 0}") for port in ("", *ports)}
