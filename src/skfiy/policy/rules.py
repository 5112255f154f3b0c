"""The policy as it holds for one caller: the defaults, the user's file, and a project's."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

from skfiy.host.dashboard import ENTRY_FILE, DashboardFiles
from skfiy.host.home import Home
from skfiy.model.caller import Caller
from skfiy.model.entries import Mode
from skfiy.model.errors import Refused
from skfiy.policy.apps import default_for
from skfiy.policy.decisions import DECISIONS, RISKS, Decided, allow, ask, deny, strictest
from skfiy.policy.file import PolicyFile, parse, read_text
from skfiy.policy.gates import HARMLESS, AddedWords
from skfiy.policy.mode import STRICTNESS, mode_for
from skfiy.policy.ownership import is_loopback
from skfiy.policy.patterns import Rule, best, host_of, stricter
from skfiy.policy.places import PROJECT_FILE, USER_FILE, OwnState, own_state

_WHY = {"allow": "is allowed by", "ask": "needs approval under", "deny": "is denied by"}
_DASHBOARD = deny("own-dashboard", "", "This is skfiy's dashboard, where a person approves", True)
_parse = lru_cache(maxsize=32)(parse)


class Policy:
    """Each question reads the files anew, so a person's change reaches a run that is open."""

    def __init__(self, home: Home, caller: Caller) -> None:
        self._home, self._caller = home, caller

    def files(self) -> list[PolicyFile]:
        """The user's, which is empty if there is none, then those of the project."""
        own, here = self._home.root / USER_FILE, self._caller.directory
        paths = [own, *(folder / PROJECT_FILE for folder in (here, *here.parents))]
        texts = {path: read_text(path) for path in paths}
        found = [_parse(text, path) for path, text in texts.items() if text is not None]
        return [PolicyFile(own), *found] if texts[own] is None else found

    def mode(self, strict: bool = False) -> Mode:
        user, *project = self.files()
        mode = mode_for(strict, self._caller.env, user.mode)
        return max([mode, *(file.mode for file in project if file.mode)], key=STRICTNESS.index)

    def words(self) -> AddedWords:
        """A project's file can gate more, and free nothing."""
        lists: dict[str, list[str]] = {}
        for index, file in enumerate(self.files()):
            for name, phrases in file.words.items():
                if not (index and name == HARMLESS):
                    lists.setdefault(name, []).extend(phrases)
        return AddedWords(lists)

    def command(self, line: str, directory: Path | None) -> Decided:
        """`directory` is the shell's, if it is known."""
        from skfiy.policy.shell import classify

        files = self.files()

        def rules(written: Sequence[str], plain: Sequence[str], default: Decided) -> Decided:
            # Only the spelling that a rule has can loosen: ./ls is not the ls that it allows.
            decided = _ruled(files, "shell", written, default)
            if plain != written:
                decided = strictest([decided, _ruled(files, "shell", plain, decided)])
            for file in files * (not default.is_fixed):
                listed = file.rules["shell"]
                if rule := stricter(listed, plain, best(listed, written) or best(listed, plain)):
                    decided = strictest([_by(rule, "shell", file, decided), decided])
            return decided

        return classify(line, directory, self._caller.env, self._own_state(files), rules)

    def app(self, names: Sequence[str], is_launched: bool = False) -> Decided:
        return _ruled(self.files(), "apps", names, default_for(names, is_launched))

    def require_readable(self, names: Sequence[str]) -> None:
        """For whatever would look at a desktop app: `begin`, a screenshot, OCR."""
        require(self.app(names))

    def host(self, url: str, is_own_browser: bool = False) -> Decided:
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

    def changes(self, paths: Sequence[Path]) -> list[Decided]:
        """What is denied, of files and folders that would be made, moved or removed."""
        if not paths:
            return []
        state = self._own_state(self.files())
        return [own_state(str(p)) for p in paths if state.is_touched(p)]

    def file_read(self, path: Path) -> Decided:
        """For a file that a browser would show, or hand to a page."""
        from skfiy.policy.shell.paths import Paths
        from skfiy.policy.shell.words import Word

        state = self._own_state(self.files())
        if state.is_private(path):
            return deny("own-state", str(path), "is part of skfiy's own state", is_fixed=True)
        if Paths(None, str(self._caller.path("~")), state).is_key(Word(str(path))):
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


def require(decided: Decided) -> None:
    if decided.decision == "deny":
        raise Refused("denied", f"{decided.reason()}.", how_to_lift(decided))


def how_to_lift(decided: Decided) -> str:
    who = (
        "No rule lifts this" if decided.is_fixed else "Only a person's `skfiy policy set` lifts it"
    )
    return f"Do not try another way; tell the user. {who}."


def _ruled(files: list[PolicyFile], table: str, subject: Sequence[str], start: Decided) -> Decided:
    """The user's rule takes the place of the default, and a project's counts if it is stricter."""
    decided = start
    for index, file in enumerate(files):
        if not start.is_fixed and (rule := best(file.rules[table], subject)):
            ruled = _by(rule, table, file, start)
            decided = strictest([decided, ruled]) if index else ruled
    return decided


def _by(rule: Rule, table: str, file: PolicyFile, start: Decided) -> Decided:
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
