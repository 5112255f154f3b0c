"""Classifies the paths in a command: secrets, skfiy's own state, and disposable files."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from skfiy.host.dashboard import DashboardFiles
from skfiy.host.home import Home
from skfiy.policy.decisions import PROJECT_FILE, OwnState, without_firmlink
from skfiy.policy.shell.syntax import SPLIT, WHOLE, Word

MAX_PATH = 1024

# Each of these matches at the end of a path, or as a folder within it.
_SECRET_LOCATIONS = """
    .ssh .gnupg .aws .azure .kube .docker/config.json .config/gcloud .config/gh .config/op
    .config/rclone .config/google-chrome .config/chromium .mozilla .password-store .netrc .npmrc
    .pypirc .pgpass .my.cnf .git-credentials .vault-token .htpasswd .env .envrc .env.local
    .bash_history .zsh_history .python_history .psql_history .mysql_history .codex/auth.json
    .claude.json .credentials.json .cargo/credentials.toml .gem/credentials .local/share/keyrings
    library/keychains library/cookies etc/shadow etc/gshadow etc/master.passwd etc/sudoers
    etc/ssl/private run/secrets proc/*/environ proc/*/task/*/environ proc/*/mem id_rsa id_dsa
    id_ecdsa id_ed25519 dashboard-entry.html library/safari library/containers/com.apple.safari
"""
_MAC_APP_DATA = "library/application support"
_MAC_BROWSERS = (
    "google",
    "chromium",
    "microsoft edge",
    "bravesoftware",
    "firefox",
    "arc",
    "vivaldi",
)
_SECRET_PLACES = [
    *_SECRET_LOCATIONS.split(),
    *(f"{_MAC_APP_DATA}/{browser}" for browser in _MAC_BROWSERS),
]
_SECRET_LOCATION_PARTS = [place.split("/") for place in _SECRET_PLACES]
_SECRET_LOCATION = re.compile(
    "/({})/".format("|".join(re.escape(p).replace(r"\*", "[^/]+") for p in _SECRET_PLACES))
)
_SECRET_FILE = re.compile(
    r"\.(pem|key|p12|pfx|p8|ppk|jks|keystore|kdbx|keychain(-db)?|env)$"
    r"|^\.env[.*](?!example|sample|template|dist)|^(id_(rsa|dsa|ecdsa|ed25519)|ssh_host_)[\w-]*$"
    r"|^\.?(credentials|secrets?)\.(json|ya?ml|toml)$"
    r"|^(login data|cookies(\.sqlite)?|logins\.json)$"
)
_PUBLIC_KEY = re.compile(r"\.pub$")

# `build`, `dist` and `target` are not here, as people keep their own work under those names too.
_CACHES = re.compile(
    r"__pycache__|\.(pytest|mypy|ruff)_cache|\.(tox|nox|venv|cache|coverage|nyc_output|turbo)"
    r"|\.(next|nuxt|svelte-kit|vite|parcel-cache|sass-cache|eslintcache|DS_Store)"
    r"|node_modules|htmlcov|coverage|[^/]+\.(egg-info|py[co]|o|class)"
)
_LEFTOVERS = re.compile(r"[^/]*(\.(log|tmp|temp|bak|orig|rej|sw[op]|aux)|~)")
"""Nothing regenerates these files, but it is routine to clear a folder of them."""
# `*`, `.*`, `*.*`, `[a-z]*` and `*.py`, but not `draft-*.png`.
_BROAD_WILDCARD = re.compile(r"([*?.]|\[[^\]]*\])+|\*+(\.[\w*]+)+")


class PathClassifier:
    """Decides what the words of a command line refer to on disk."""

    def __init__(self, directory: Path | None, user: str, own: OwnState) -> None:
        self._initial_directory = self._directory = str(directory or "/nonexistent")
        self._user_home, self._own = user.casefold(), own
        home = str(own.home)
        short = home.removeprefix(f"{user}/")
        short = short if re.search("[./]", short) else f"~/{short}"
        spellings = "|".join(map(re.escape, (PROJECT_FILE, home, short, "SKFIY_HOME")))
        self._own_state_mention = re.compile(rf"({spellings})(?![\w.-])")
        self._resolved: dict[tuple[str, str], list[str]] = {}
        self._folders: dict[str, str] = {}

    def enter(self, folder: str) -> None:
        """Records a `cd`. It may fail, so paths are still resolved from the first directory too."""
        self._directory = os.path.normpath(os.path.join(self._directory, folder))[:MAX_PATH]

    def is_secret(self, word: Word, is_recursive: bool = False) -> bool:
        """Whether the word may name a file with keys or passwords."""
        for path in self._resolve_word(word):
            name = path.rpartition("/")[2]
            if _PUBLIC_KEY.search(name):
                continue
            if _SECRET_LOCATION.search(f"{path}/") or _SECRET_FILE.search(name):
                return True
            if self._is_in_profile(path, word.is_glob, is_recursive):
                return True
            if word.is_glob and any(
                _glob_may_reach(path.split("/"), place) for place in _SECRET_LOCATION_PARTS
            ):
                return True
            if is_recursive and self._contains_secrets(path.rstrip("/*")):
                return True
        return False

    def is_own_state(self, word: Word, is_tree: bool = False) -> bool:
        """Whether the word names skfiy's state, or with `is_tree`, a folder above it."""
        for path in self._resolve_word(word):
            parts = path.split("/")
            is_glob_match = word.is_glob and _glob_singles_out(PROJECT_FILE, parts[-1])
            if parts[-1] == PROJECT_FILE or is_glob_match:
                return True
            for own in self._own.parts:
                has_same_prefix = all(map(fnmatchcase if word.is_glob else str.__eq__, own, parts))
                if has_same_prefix and (is_tree or len(parts) >= len(own)):
                    return True
        return False

    def mentions_own_state(self, text: str) -> bool:
        """Whether code for an interpreter mentions skfiy's state or a policy file."""
        return bool(self._own_state_mention.search(text))

    def _is_in_profile(self, path: str, is_glob: bool, is_recursive: bool) -> bool:
        """Whether the path is in a saved browser profile, which contains cookies."""
        if not (folder := Home(self._own.home).profiles).exists():
            return False
        parts, own = path.rstrip("/").split("/"), os.path.realpath(folder).casefold().split("/")
        has_same_prefix = all(map(fnmatchcase if is_glob else str.__eq__, own, parts))
        return has_same_prefix and (is_recursive or len(parts) > len(own))

    def _contains_secrets(self, folder: str) -> bool:
        token = DashboardFiles(self._own.home).token
        if os.path.realpath(token).casefold().startswith(f"{folder}/") and token.exists():
            return True
        home = self._user_home
        in_home = (".config", "library", "library/containers", _MAC_APP_DATA)
        sensitive = ("/etc", "/private/etc", "/proc", *(f"{home}/{name}" for name in in_home))
        return f"{home}/".startswith(f"{folder}/") or folder in sensitive

    def _resolve_word(self, word: Word) -> list[str]:
        """Returns the absolute, case-folded paths that a word may mean, following links too."""
        if (key := (self._directory, word.text)) not in self._resolved:
            folders = {self._initial_directory, self._directory}
            paths = {
                os.path.join(f, text) for f in folders for text in self._path_candidates(word.text)
            }
            real = {os.path.realpath(path) for path in paths if os.path.lexists(path)}
            real |= set(map(self._resolve_parent, paths))
            folded = {os.path.normpath(path).casefold() for path in paths | real}
            self._resolved[key] = list(folded | set(map(without_firmlink, folded)))
        return self._resolved[key]

    def _resolve_parent(self, path: str) -> str:
        """Resolves links in the parent folder only, for a glob or a file that does not exist."""
        folder, name = os.path.split(path)
        if folder not in self._folders:
            self._folders[folder] = os.path.realpath(folder) if os.path.exists(folder) else folder
        return os.path.join(self._folders[folder], name)

    def _path_candidates(self, text: str) -> Iterator[str]:
        """Lists the paths in a word such as `-fPATH`, `--file=PATH`, `HEAD:PATH` or `@PATH`."""
        text = text[:MAX_PATH].replace("\0", "")
        tail = re.sub(r"^(.*?[=:@]|-[A-Za-z]+(?=[./]))", "", text)
        for each in {tail} if text.startswith("-") else {text, tail}:
            if each:
                yield re.sub(r"^~(?=/)", lambda _: self._user_home, each)


def _glob_may_reach(patterns: list[str], place: list[str]) -> bool:
    """Whether a glob can match the path `place`, or a file inside it."""
    first, *rest = place
    return any(
        _glob_singles_out(first, pattern)
        and len(following := patterns[index + 1 : index + len(place)]) == len(rest)
        and all(
            name == "*" or fnmatchcase(name, p) for name, p in zip(rest, following, strict=True)
        )
        for index, pattern in enumerate(patterns)
    )


def _glob_singles_out(name: str, pattern: str) -> bool:
    """Whether a glob matches the name specifically. `*` and `*.txt` do not count."""
    return pattern[:1] in (name[0], "?", "[") and fnmatchcase(name, pattern)


def is_disposable(word: Word) -> bool:
    """Whether the word names a file that tools regenerate, such as a cache or compiled code."""
    *folders, name = parts = word.text.rstrip("/").split("/")
    last_part = word.template.rstrip("/").rpartition("/")[2]
    if SPLIT in word.template or ".." in parts or WHOLE in last_part:
        return False
    # After a cache's name, an expansion could lead out of it again.
    is_known = word.is_literal or (name == "*" and not word.has_expansion)
    is_inside = is_known and any(map(_CACHES.fullmatch, folders))
    return is_inside or bool(_CACHES.fullmatch(name))


def is_broad_wildcard(word: Word) -> bool:
    """Whether the word is a wildcard for all of a folder's files, or for all of one type."""
    name = word.text.rstrip("/").rpartition("/")[2]
    is_wild = not word.is_literal and "*" in name
    return is_wild and bool(_BROAD_WILDCARD.fullmatch(name)) and not _LEFTOVERS.fullmatch(name)
