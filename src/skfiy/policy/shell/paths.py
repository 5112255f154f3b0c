"""What the files that a command names are: keys, skfiy's own, or neither."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from skfiy.host.dashboard import DashboardFiles
from skfiy.host.home import Home
from skfiy.policy.decisions import PROJECT_FILE, OwnState
from skfiy.policy.shell.syntax import SPLIT, WHOLE, Word

MAX_PATH = 1024

# As the last parts of a path, or as a folder on it.
_KEY_PLACES = """
    .ssh .gnupg .aws .azure .kube .docker/config.json .config/gcloud .config/gh .config/op
    .config/rclone .config/google-chrome .config/chromium .mozilla .password-store .netrc .npmrc
    .pypirc .pgpass .my.cnf .git-credentials .vault-token .htpasswd .env .envrc .env.local
    .bash_history .zsh_history .python_history .psql_history .mysql_history .codex/auth.json
    .claude.json .credentials.json .cargo/credentials.toml .gem/credentials .local/share/keyrings
    library/keychains library/cookies etc/shadow etc/gshadow etc/master.passwd etc/sudoers
    etc/ssl/private run/secrets proc/*/environ proc/*/task/*/environ proc/*/mem id_rsa id_dsa
    id_ecdsa id_ed25519 dashboard-entry.html
"""
_PLACES = [place.split("/") for place in _KEY_PLACES.split()]
_PLACE = re.compile(
    "/({})/".format("|".join(re.escape(p).replace(r"\*", "[^/]+") for p in _KEY_PLACES.split()))
)
_KEY_FILE = re.compile(
    r"\.(pem|key|p12|pfx|p8|ppk|jks|keystore|kdbx|keychain(-db)?|env)$"
    r"|^\.env[.*](?!example|sample|template|dist)|^(id_(rsa|dsa|ecdsa|ed25519)|ssh_host_)[\w-]*$"
    r"|^\.?(credentials|secrets?)\.(json|ya?ml|toml)$"
    r"|^(login data|cookies(\.sqlite)?|logins\.json)$"
)
_PUBLIC = re.compile(r"\.pub$")


class PathClassifier:
    def __init__(self, directory: Path | None, user: str, own: OwnState) -> None:
        self._start = self._here = str(directory or "/nonexistent")
        self._user, self._own = user.casefold(), own
        home = str(own.home)
        short = home.removeprefix(f"{user}/")
        short = short if re.search("[./]", short) else f"~/{short}"
        spellings = "|".join(map(re.escape, (PROJECT_FILE, home, short, "SKFIY_HOME")))
        self._spelled = re.compile(rf"({spellings})(?![\w.-])")
        self._known: dict[tuple[str, str], list[str]] = {}
        self._folders: dict[str, str] = {}

    def enter(self, folder: str) -> None:
        """A `cd` may fail or be undone, so a path is still tried from the start too."""
        self._here = os.path.normpath(os.path.join(self._here, folder))[:MAX_PATH]

    def is_key(self, word: Word, is_recursive: bool = False) -> bool:
        for path in self._meanings(word):
            name = path.rpartition("/")[2]
            if _PUBLIC.search(name):
                continue
            if _PLACE.search(f"{path}/") or _KEY_FILE.search(name):
                return True
            if self._reaches_a_profile(path, word.is_glob, is_recursive):
                return True
            if word.is_glob and any(_may_pass(path.split("/"), place) for place in _PLACES):
                return True
            if is_recursive and self._holds_keys(path.rstrip("/*")):
                return True
        return False

    def is_own(self, word: Word, is_tree: bool = False) -> bool:
        for path in self._meanings(word):
            parts = path.split("/")
            if parts[-1] == PROJECT_FILE or (word.is_glob and _is_like(PROJECT_FILE, parts[-1])):
                return True
            for own in self._own.parts:
                is_alike = all(map(fnmatchcase if word.is_glob else str.__eq__, own, parts))
                if is_alike and (is_tree or len(parts) >= len(own)):
                    return True
        return False

    def spells_own(self, text: str) -> bool:
        """For the code that an interpreter is given."""
        return bool(self._spelled.search(text))

    def _reaches_a_profile(self, path: str, is_glob: bool, is_recursive: bool) -> bool:
        """A named profile holds the cookies and the storage of its sign-ins."""
        if not (folder := Home(self._own.home).profiles).exists():
            return False
        parts, own = path.rstrip("/").split("/"), os.path.realpath(folder).casefold().split("/")
        is_alike = all(map(fnmatchcase if is_glob else str.__eq__, own, parts))
        return is_alike and (is_recursive or len(parts) > len(own))

    def _holds_keys(self, folder: str) -> bool:
        token = DashboardFiles(self._own.home).token
        if os.path.realpath(token).casefold().startswith(f"{folder}/") and token.exists():
            return True
        return f"{self._user}/".startswith(f"{folder}/") or folder in (
            "/etc",
            "/proc",
            f"{self._user}/.config",
            f"{self._user}/library",
        )

    def _meanings(self, word: Word) -> list[str]:
        """Absolute, in one letter case, as written and behind links."""
        if (key := (self._here, word.text)) not in self._known:
            folders = {self._start, self._here}
            paths = {os.path.join(f, text) for f in folders for text in self._texts(word.text)}
            real = {os.path.realpath(path) for path in paths if os.path.lexists(path)}
            real |= set(map(self._behind_folder, paths))
            self._known[key] = [os.path.normpath(path).casefold() for path in paths | real]
        return self._known[key]

    def _behind_folder(self, path: str) -> str:
        """For a file that is yet to be made, or a glob."""
        folder, name = os.path.split(path)
        if folder not in self._folders:
            self._folders[folder] = os.path.realpath(folder) if os.path.exists(folder) else folder
        return os.path.join(self._folders[folder], name)

    def _texts(self, text: str) -> Iterator[str]:
        """A path may follow a flag or a name: `-fPATH`, `--file=PATH`, `HEAD:PATH`, `@PATH`."""
        text = text[:MAX_PATH].replace("\0", "")
        tail = re.sub(r"^(.*?[=:@]|-[A-Za-z]+(?=[./]))", "", text)
        for each in {tail} if text.startswith("-") else {text, tail}:
            if each:
                yield re.sub(r"^~(?=/)", lambda _: self._user, each)


def _may_pass(patterns: list[str], place: list[str]) -> bool:
    """Whether a glob can lead to the place, or through it."""
    first, *rest = place
    return any(
        _is_like(first, pattern)
        and len(following := patterns[at + 1 : at + len(place)]) == len(rest)
        and all(
            name == "*" or fnmatchcase(name, p) for name, p in zip(rest, following, strict=True)
        )
        for at, pattern in enumerate(patterns)
    )


def _is_like(name: str, pattern: str) -> bool:
    """`*` alone, and `*.txt`, aim at nothing in particular."""
    return pattern[:1] in (name[0], "?", "[") and fnmatchcase(name, pattern)


# `build`, `dist` and `target` are not here, as people keep their own work under those names too.
_CACHES = re.compile(
    r"__pycache__|\.(pytest|mypy|ruff)_cache|\.(tox|nox|venv|cache|coverage|nyc_output|turbo)"
    r"|\.(next|nuxt|svelte-kit|vite|parcel-cache|sass-cache|eslintcache|DS_Store)"
    r"|node_modules|htmlcov|coverage|[^/]+\.(egg-info|py[co]|o|class)"
)
_LEFTOVERS = re.compile(r"[^/]*(\.(log|tmp|temp|bak|orig|rej|sw[op]|aux)|~)")
"""Nothing makes these again, but to clear one folder of them is routine."""
# `*`, `.*`, `*.*`, `[a-z]*` and `*.py`, but not `draft-*.png`.
_EVERY_NAME = re.compile(r"([*?.]|\[[^\]]*\])+|\*+(\.[\w*]+)+")


def is_disposable(word: Word) -> bool:
    """It names what a tool makes again: a cache, something in one, or a compiled file."""
    *folders, name = parts = word.text.rstrip("/").split("/")
    if (
        SPLIT in word.template
        or ".." in parts
        or WHOLE in word.template.rstrip("/").rpartition("/")[2]
    ):
        return False
    # After a cache's name, an expansion could lead out of it again.
    is_known = word.is_literal or (name == "*" and not word.is_computed)
    is_inside = is_known and any(map(_CACHES.fullmatch, folders))
    return is_inside or bool(_CACHES.fullmatch(name))


def is_sweeping(word: Word) -> bool:
    """It is a wildcard for all of a folder's files, or for all of a type."""
    name = word.text.rstrip("/").rpartition("/")[2]
    is_wild = not word.is_literal and "*" in name
    return is_wild and bool(_EVERY_NAME.fullmatch(name)) and not _LEFTOVERS.fullmatch(name)
