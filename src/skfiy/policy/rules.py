"""The policy in effect for a caller: the defaults, the user's file and the project's files."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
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
    best_matching_rule,
    mode_for,
    normalize_app_name,
    parse_policy,
    read_policy_text,
    strictest_covering_rule,
)
from skfiy.policy.hazards import HARMLESS, CustomWords
from skfiy.policy.origins import host_of, is_loopback

# These patterns match whole words in an app's name, id and program.
_OWN_APP = r"skfiy"
_PASSWORD_MANAGERS = (
    r"1password\d*|onepassword\d*|bitwarden|dashlane|enpass|keepass\w*|keeper ?security|keeweb"
    r"|lastpass|macpass|nordpass|proton ?pass|roboform|strongbox|qtpass|buttercup|password ?safe"
    r"|pwsafe|password manager|passwords|gnome world secrets|authenticator|authy"
    r"|keychain ?access|seahorse|gnome keyring|gcr prompter|kwallet\w*|kleopatra|pinentry"
    r"|\w*askpass"
)
_SECURITY_SETTINGS = (
    r"system ?(settings|preferences)\d*|gnome control center|org gnome settings|securityagent"
    r"|coreautha|coreauthui|localauthentication|universalaccessauthwarn|usernotificationcenter"
    r"|loginwindow|directory ?utility|\w*polkit|policykit\d*|gufw|firewall config|users admin"
)

_RULE_VERBS = {"allow": "is allowed by", "ask": "needs approval under", "deny": "is denied by"}
_DASHBOARD_DENIAL = deny(
    "own-dashboard", "", "This is skfiy's dashboard, where a person approves", True
)
_parse_cached = lru_cache(maxsize=32)(parse_policy)


class Policy:
    """Decides on commands, apps, hosts and files for one caller.

    Each decision reads the policy files again, so that an edit takes effect in an open run.
    """

    def __init__(self, home: Home, caller: Caller) -> None:
        self._home, self._caller = home, caller

    def files(self) -> list[PolicyFile]:
        """Returns the user's file, which is empty if it is missing, and then the project's."""
        own, here = self._home.root / USER_FILE, self._caller.directory
        paths = [own, *(folder / PROJECT_FILE for folder in (here, *here.parents))]
        texts = {path: read_policy_text(path) for path in paths}
        found = [_parse_cached(text, path) for path, text in texts.items() if text is not None]
        return [PolicyFile(own), *found] if texts[own] is None else found

    def mode(self, strict: bool = False) -> Mode:
        user, *project = self.files()
        mode = mode_for(strict, self._caller.env, user.mode)
        return max([mode, *(file.mode for file in project if file.mode)], key=STRICTNESS.index)

    def words(self) -> CustomWords:
        """Returns the policy files' word lists. Only the user's file can exempt a label."""
        lists: dict[str, list[str]] = {}
        for index, file in enumerate(self.files()):
            for name, phrases in file.words.items():
                if not (index and name == HARMLESS):
                    lists.setdefault(name, []).extend(phrases)
        return CustomWords(lists)

    def command(self, line: str, directory: Path | None) -> PolicyDecision:
        """Decides whether a command line may run in `directory`, which is None if unknown."""
        from skfiy.policy.shell import classify

        files = self.files()
        rules = partial(_apply_shell_rules, files)
        return classify(line, directory, self._caller.env, self._own_state(files), rules)

    def app(self, names: Sequence[str], is_launched: bool = False) -> PolicyDecision:
        return _apply_file_rules(self.files(), "apps", names, default_for_app(names, is_launched))

    def require_readable(self, names: Sequence[str]) -> None:
        """Raises `Refused` if the policy denies looking at the desktop app."""
        raise_if_denied(self.app(names))

    def host(self, url: str, is_users_browser: bool = False) -> PolicyDecision:
        if not (place := host_of(url)):
            is_entry = url.lower().startswith("file:") and ENTRY_FILE in unquote(url).casefold()
            return _DASHBOARD_DENIAL if is_entry else allow("no-host", url, "has no host")
        if is_loopback(url) and place[1] == self.dashboard_port():
            return _DASHBOARD_DENIAL
        unlisted = ask if is_users_browser else allow
        default = unlisted("unlisted-host", place[0], "is a host that the policy does not list")
        return _apply_file_rules(self.files(), "hosts", place, default)

    def blocks_hosts(self) -> bool:
        return any(rule.decision == "deny" for file in self.files() for rule in file.rules["hosts"])

    def changes(self, paths: Sequence[Path]) -> list[PolicyDecision]:
        """Returns a denial for each path that may not be created, moved or removed."""
        if not paths:
            return []
        state = self._own_state(self.files())
        return [deny_own_state(str(p)) for p in paths if state.is_touched(p)]

    def file_read(self, path: Path) -> PolicyDecision:
        """Decides whether a browser may display or upload a file."""
        from skfiy.policy.shell.paths import PathClassifier
        from skfiy.policy.shell.syntax import Word

        state = self._own_state(self.files())
        if state.is_private(path):
            return deny("own-state", str(path), "is part of skfiy's own state", is_fixed=True)
        if PathClassifier(None, str(self._caller.path("~")), state).is_secret(Word(str(path))):
            return ask("secret", str(path), "may hold keys or passwords")
        return allow("file", str(path), "is an ordinary file")

    def dashboard_port(self) -> str | None:
        """Returns the running dashboard's port, which runs may not open.

        Returns None if a rule allows its exact address, which the dashboard's own tests need.
        """
        if not (running := DashboardFiles(self._home.root).running()):
            return None
        rules = {(rule.pattern, rule.decision) for rule in self.files()[0].rules["hosts"]}
        return None if (f"127.0.0.1:{running.port}", "allow") in rules else str(running.port)

    def _own_state(self, files: list[PolicyFile]) -> OwnState:
        default = Home.of({**self._caller.env, "SKFIY_HOME": ""})
        return OwnState(self._home.root, (default.root, *(file.path for file in files)))


def raise_if_denied(result: PolicyDecision) -> None:
    if result.decision == "deny":
        raise Refused("denied", f"{result.reason()}.", denial_fix(result))


def denial_fix(result: PolicyDecision) -> str:
    if result.is_fixed:
        remedy = "No rule can allow this."
    else:
        remedy = "Only a person can allow this, with `skfiy policy set`."
    return f"Do not try another way; tell the user. {remedy}"


class HostRange(NamedTuple):
    """A set of addresses that are all blocked, or all allowed."""

    is_blocked: bool
    host: str = ""
    """An empty host matches every host."""
    has_subdomains: bool = True
    port: str = ""
    """An empty port matches every port."""


class BlockedHosts:
    """The policy's blocked hosts as an ordered list, for a browser's own request filter."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._known_rules: object = None
        self.ranges: list[HostRange] = []
        """When several ranges contain an address, the last one decides."""

    def refresh(self) -> bool:
        """Reads the policy's host rules again, and returns whether they have changed."""
        files = self._policy.files()
        rules = [[(rule.pattern, rule.decision) for rule in f.rules["hosts"]] for f in files]
        if rules == self._known_rules:
            return False
        patterns = {pattern.removeprefix("*.") for file in rules for pattern, _ in file}
        self.ranges = list(self._probe_ranges(patterns)) if self._policy.blocks_hosts() else []
        self._known_rules = rules
        return True

    def blocks(self, url: str) -> bool:
        return self._policy.host(url).decision == "deny"

    def _probe_ranges(self, patterns: set[str]) -> Iterator[HostRange]:
        """Yields the host ranges, by checking one sample address for each host and port rule."""
        places = {pattern: place for pattern in patterns if (place := host_of(f"http://{pattern}"))}
        with_port = {place for pattern, place in places.items() if re.search(r":\d+$", pattern)}
        if self.blocks("http://unlisted.invalid"):
            yield HostRange(True)
        for host in sorted({host for host, _ in places.values()}, key=lambda h: (len(h), h)):
            ports = sorted(
                {port for parent, port in with_port if f".{host}".endswith(f".{parent}")}
            )
            is_address = re.fullmatch(r"[\d.]+|\[.*", host)
            subdomains = self._blocked_by_port(host if is_address else f"unlisted.{host}", ports)
            yield from (
                HostRange(blocked, host, True, port) for port, blocked in subdomains.items()
            )
            if (own := self._blocked_by_port(host, ports)) != subdomains:
                yield from (HostRange(blocked, host, False, port) for port, blocked in own.items())

    def _blocked_by_port(self, host: str, ports: list[str]) -> dict[str, bool]:
        return {port: self.blocks(f"http://{host}:{port or 0}") for port in ("", *ports)}


def default_for_app(names: Sequence[str], is_launched: bool) -> PolicyDecision:
    """Returns the decision for a desktop app that no rule matches."""
    name = names[0]
    if _matches_app(_OWN_APP, names):
        why = "is skfiy's own, where a person approves"
        return deny("own-state", name, why, is_fixed=True)
    if _matches_app(_PASSWORD_MANAGERS, names):
        return deny("password-manager", name, "holds passwords or keys")
    if _matches_app(_SECURITY_SETTINGS, names):
        return deny("security-settings", name, "controls the system's security")
    if is_launched:
        return allow("launched-app", name, "was launched by this run")
    return ask("unlisted-app", name, "is an app that the policy does not list")


def _matches_app(pattern: str, names: Sequence[str]) -> bool:
    # Only a program's file name counts, as its folder may have any name.
    words = (re.sub(r"[\W_]+", " ", normalize_app_name(name.rpartition("/")[2])) for name in names)
    return any(re.search(rf"\b({pattern})\b", text) for text in words)


def _apply_shell_rules(
    files: list[PolicyFile],
    as_written: Sequence[str],
    canonical: Sequence[str],
    default: PolicyDecision,
) -> PolicyDecision:
    # Only the command as written can be allowed: a rule for `ls` does not allow `./ls`.
    result = _apply_file_rules(files, "shell", as_written, default)
    if canonical != as_written:
        result = strictest([result, _apply_file_rules(files, "shell", canonical, result)])
    if default.is_fixed:
        return result
    for file in files:
        rules = file.rules["shell"]
        chosen = best_matching_rule(rules, as_written) or best_matching_rule(rules, canonical)
        if rule := strictest_covering_rule(rules, canonical, chosen):
            result = strictest([_apply_rule(rule, "shell", file, result), result])
    return result


def _apply_file_rules(
    files: list[PolicyFile], table: str, subject: Sequence[str], default: PolicyDecision
) -> PolicyDecision:
    """The user's rule replaces the default. A project's rule applies only if it is stricter."""
    result = default
    for index, file in enumerate(files):
        if not default.is_fixed and (rule := best_matching_rule(file.rules[table], subject)):
            by_rule = _apply_rule(rule, table, file, default)
            result = strictest([result, by_rule]) if index else by_rule
    return result


def _apply_rule(
    rule: PolicyRule, table: str, file: PolicyFile, default: PolicyDecision
) -> PolicyDecision:
    why = f"{_RULE_VERBS[rule.decision]} {file.path}"
    return replace(
        default,
        decision=rule.decision,
        risk=max(default.risk, RISKS[DECISIONS.index(rule.decision)], key=RISKS.index),
        rule=f"{table}:{rule.pattern}",
        why=why,
        is_from_file=True,
        is_exact="*" not in rule.pattern,
    )
