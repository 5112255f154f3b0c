"""Patterns that mark a secret: a key's prefix, a password's position, or a variable's name.

The rules for key prefixes are bundled by the build.
"""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from string import ascii_letters, digits
from typing import NamedTuple

import msgspec

from skfiy.model.dashboard import TOKEN_PREFIX
from skfiy.model.errors import Fault

KEY_RULES_FILE = Path(__file__).with_name("bundled") / "key_shapes.json"
ELLIPSIS = "…"
"""Ends a text that was truncated, or that is still being printed."""
MIN_KEY_TAIL = 16
MIN_TRUNCATED_KEY = 6
# These two limits keep the search linear, whatever a rule's pattern is.
MAX_MATCH = 2048
MAX_MISSES = 8

# Searching a mask of the text's characters is many times faster than a regular expression.
_KEY_CHARACTERS, _WORD_CHARACTERS = f"{ascii_letters}{digits}_-", ".~+/=:!$%"
_CLASS_OF = dict.fromkeys(_WORD_CHARACTERS, "w") | dict.fromkeys(_KEY_CHARACTERS, "k")
_CHARACTER_CLASSES = bytes(ord(_CLASS_OF.get(chr(code), " ")) for code in range(256))
_KEY_RUN = b"k" * 12
"""Every key that is not truncated contains this run of key characters."""
_KEY_CANDIDATE = re.compile(r"%(?:25)?[0-9A-F]{2}|([$_]?[A-Za-z0-9]+)")
_KEY_TAIL = re.compile(r"[\w-]*", re.ASCII)
_WORD_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_DIGITS_INSIDE = re.compile(r"[A-Za-z]\d+(?=[A-Za-z])")
_JWT = re.compile(
    rf"eyJ[\w-]{{8,}}+(?:\.[\w-]*+\.[\w-]*+(?:\.[\w-]{{8,}})*|[\w.-]*+(?={ELLIPSIS}))"
)

KEYWORDS = (
    "pass|pw|secret|token|key|auth|cred|jwt|bearer|cookie|sess|sid|sig|code|otp|pin|cvv|cvc|"
    "csrf|xsrf|ticket|salt|2fa|mfa"
)
"""Every name that `hint_from_name` recognizes contains one of these."""

# Patterns that few texts need are compiled on use, to keep the cold start short.
_NAME_WORDS = r"2[Ff][Aa]|[A-Z]?[a-z]+|[A-Z]+(?![a-z])"
_PASSWORD_NAME = (
    r"(passw(or)?d|passphrase|secret|(?<![a-z])(db|pg)?pass|(?<=\w )pwd?)"
    r"( (confirm\w*|again|hash|base))?$"
)
_TOKEN_NAME = (
    r"(token|jwt|credentials?|"
    r"(api|access|secret|private|signing|encryption|license|master|account|app|auth) ?keys?)"
    r"( base)?$"
)
_CODE_NAME = (
    r"\b(t?otp|pin|cvv|cvc|passcode|(2fa|mfa|t?otp|pin|one ?time|verif\w+|security|confirmation|"
    r"authenticat\w+|login|sign in|sms|recovery|backup|two factor|digit|your|"
    r"enter (the|this)) code|one ?time password)$"
)
_POSSIBLE_SECRET_NAME = (
    r"passw|secret|token|(api|access|private) ?key|"
    r"^(o?auth\w* |device |access |invite |reset )?code$|"
    r"\b(key|pwd|o?auth|authorization|bearer|cookie|sid|sig|signature|csrf|xsrf|ticket|salt|"
    r"\w*sess(ion)? ?(id)?)$"
)
_METADATA_NAME = (
    r"\b(file|path|dir|ur[il]|endpoint|name|type|label|length|field|header|at|expir\w+|"
    r"(?<!session )(?<!sess )id|(public|primary|foreign|sort|cache|idempotency|row|socket) key)$"
)
_QUALIFIER = (
    r"( (prod|production|dev|development|stag(e|ing)|test|qa|uat|local|live|sandbox|old|new|"
    r"previous|primary|secondary|replica|admin|root|ro|rw|value|[bv]))+$|(?<=key) data$"
)
_COUNT_OR_HARDWARE_PIN = (
    r"^(max|min|num|total) (\w+ )?tokens?$|"
    r"\b(gpio|led|analog|digital|input|output|data|clock|sensor|button|board|header) pin$"
)

_USERINFO = re.compile(
    rf"""://[^\s/:@"'<>?#\[]{{0,100}}:([^\s/"<>]{{1,256}}|[^\s@"'<>]{{0,255}}[^\s@"'<>/])@"""
    rf"""|://(?:\[[\w-]{{1,40}}\]):([^\s/"<>]{{1,256}})@|://[\w.-]+:(?!\d*{ELLIPSIS})([^\s/"@]{{1,99}}){ELLIPSIS}"""
)
_WEB_SCHEMES = ("http", "https", "ws", "wss", "file")
_PORT_MAPPING = r"[\d.:]+:\d+(?:/\w+)?$"

_ARGUMENTS = r"(?: [^\n|;&]{0,200}?)? "
_VALUE = r"""(?:'([^'\n]{1,256})'|"([^"\n]{1,256})"|["']?(?!-)([^\s"'`]+))"""
_SQL_STRING = r"""\\?(?:'((?:[^'\n\\]|''|\\[^'])++)|"([^"\n\\]++))"""
# Each pattern is compiled and tried only for a text that contains its keyword.
_PASSWORD_POSITIONS = (
    ("curl", r"""curl\b[^\n]{0,200}?\s(?:-u ?|--user[ =])["']?[^\s:]{0,99}:([^\s"']+)"""),
    ("mysql", rf"(?<!--name[ =])mysql\w{{0,9}} (?:[^\n]{{0,200}}? )?-p{_VALUE}"),
    ("mariadb", rf"(?<!--name[ =])mariadb(?:-\w{{1,9}})?{_ARGUMENTS}-p{_VALUE}"),
    ("sshpass", rf"sshpass (?:-v )?-p ?{_VALUE}"),
    (
        " login ",
        rf"\b(?:docker|podman|buildah|skopeo|registry|az|oc) login{_ARGUMENTS}-p[ =]?{_VALUE}",
    ),
    ("-cli ", rf"(?:redis|valkey)-cli{_ARGUMENTS}(?:-a|--pass) {_VALUE}"),
    ("mongo", rf"(?<!--name[ =])\bmongo(?:sh|dump|restore|export|import){_ARGUMENTS}-p {_VALUE}"),
    ("sqlcmd", rf"sqlcmd{_ARGUMENTS}-P ?{_VALUE}"),
    ("requirepass", rf"""(?m)(?:^[ \t]{{0,20}}|--|(?i:config set) )requirepass {{1,20}}{_VALUE}"""),
    ("masterauth", rf"""(?m)(?:^[ \t]{{0,20}}|--|(?i:config set) )masterauth {{1,20}}{_VALUE}"""),
    (
        "login",
        rf"\b(?:machine \S{{1,99}}|default)\s{{1,20}}login \S{{1,99}}\s{{1,20}}password {_VALUE}",
    ),
    ("identified", rf"(?i)identified (?:with \w{{1,40}} )?by (?:password )?{_SQL_STRING}"),
    ("password", rf"(?i)(?:create|alter) (?:user|role) [^;]{{0,200}}?\spassword {_SQL_STRING}"),
)


class NameHint(NamedTuple):
    """What the name of a variable, a parameter or a field says about its value."""

    kind: str
    """The kind of secret: `secret`, `token` or `code`."""
    is_certain: bool
    """If false, as for `key` or `session`, only a value that looks random is a secret."""


@lru_cache(4096)
def hint_from_name(name: str) -> NameHint | None:
    """Recognizes names such as `DB_PASSWORD`, `accessToken` and "One-time code"."""
    words = " ".join(re.findall(_NAME_WORDS, name[-60:])).lower()
    if re.search(_COUNT_OR_HARDWARE_PIN, words):
        return None
    # In a label or a sentence, the last word is the subject: "Password test".
    words = words if " " in name else re.sub(_QUALIFIER, "", words)
    if re.search(_CODE_NAME, words):
        return NameHint("code", True)
    if re.search(_PASSWORD_NAME, words):
        return NameHint("secret", True)
    if re.search(_METADATA_NAME, words) or name in ("PWD", "OLDPWD"):
        return None
    if re.search(_TOKEN_NAME, words):
        return NameHint("token", True)
    if words in ("pwd", "pw") or (name.isupper() and "PASSW" in name):
        return NameHint("secret", words in ("pwd", "pw"))
    return NameHint("token", False) if re.search(_POSSIBLE_SECRET_NAME, words) else None


def find_keys(text: str) -> Iterator[tuple[int, int]]:
    """Yields the start and end of each key that has a known issuer's prefix."""
    mask = text.encode("ascii", "replace").translate(_CHARACTER_CLASSES) + b" "
    end = 0
    while (position := mask.find(_KEY_RUN, end)) >= 0:
        end = mask.find(b" ", position)
        yield from _keys_in_word(text, mask.rfind(b" ", 0, position) + 1, end)
    end = 0
    while (end := text.find(ELLIPSIS, end + 1)) >= 0:
        if end - (start := mask.rfind(b" ", 0, end) + 1) >= MIN_TRUNCATED_KEY:
            yield from _keys_in_word(text, start, end)


def find_passwords(text: str, lower: str) -> Iterator[tuple[int, int]]:
    """Yields the start and end of each password in a URL, a command or an SQL statement."""
    for match in _USERINFO.finditer(text):
        group = match.lastindex or 0
        if not _is_port(match[group], is_web=lower.endswith(_WEB_SCHEMES, 0, match.start())):
            yield match.span(group)
    for word, pattern in _PASSWORD_POSITIONS:
        for match in re.finditer(pattern, text) if word in lower else ():
            group = match.lastindex or 0
            if not re.match(_PORT_MAPPING, match[group]):
                yield match.span(group)


def looks_random(text: str) -> bool:
    """Whether the text is unlike words, names and dates, however they are cased or joined."""
    pieces = _WORD_PIECE.findall(text[:200])
    letters = [piece for piece in pieces if not piece.isdigit()]
    if not letters:
        return False
    if len(_DIGITS_INSIDE.findall(text[:200])) > 2:
        return True
    longest = max(len(piece) + 5 if piece.isdigit() else len(piece) for piece in pieces)
    return longest >= 14 or (len(letters) > 1 and sum(map(len, pieces)) < 3.2 * len(pieces))


def _keys_in_word(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    index, misses, done = _patterns_by_prefix(), 0, start
    # The letter of an escape, as in a JSON string's \n, is not part of the word.
    if text[start - 1 : start] == "\\":
        start += 1
    for part in _KEY_CANDIDATE.finditer(text, start, end):
        position = part.start(1)
        if text.startswith("_", position) and text[position : position + 2] not in index:
            position += 1
        if position < done:
            continue
        for prefix, patterns in index.get(text[position : position + 2], {}).items():
            if text.startswith(prefix, position):
                if key_end := _end_of_key(text, position, prefix, patterns, misses < MAX_MISSES):
                    yield position, (done := key_end)
                    break
                misses += 1


def _end_of_key(text: str, start: int, prefix: str, patterns: list[str], is_thorough: bool) -> int:
    """Returns where the key that starts here ends, or 0 if there is none.

    A key whose length does not match its rule still counts if its prefix is distinctive.
    """
    after, limit = start + len(prefix), start + (MAX_MATCH if is_thorough else 80)
    if prefix == "eyJ" and (jwt := _JWT.match(text, start, len(text) if is_thorough else limit)):
        return jwt.end()
    end = _end_of_word(text, after, limit)
    for pattern in patterns if is_thorough else ():
        match = _compile_key_pattern(pattern).match(text, start, limit)
        tail = text[after : match.end()] if match else ""
        if match and (looks_random(tail) or (tail.isalnum() and not tail.isalpha())):
            return _end_of_word(text, match.end(), len(text))
    is_distinctive = len(prefix) > 2 and prefix[-1] in "-_" and not prefix.isupper()
    is_likely_prefix = is_distinctive or (len(prefix) > 3 and not prefix.islower())
    if text.startswith(ELLIPSIS, end) and is_likely_prefix:
        return end if not text[after:end].isalpha() or not text[after:end].islower() else 0
    # Many words start with capitals, but few of them also contain digits.
    is_distinctive |= (
        len(prefix) > 3 and prefix[:2].isupper() and bool(re.search(r"\d", text[after:end]))
    )
    is_long = end - after >= MIN_KEY_TAIL
    is_numbered = len(prefix) > 4 and sum(map(str.isdigit, text[after:end])) >= 8
    if is_distinctive and is_long and (is_numbered or looks_random(text[after:end])):
        return _end_of_word(text, end, len(text))
    return 0


def _end_of_word(text: str, start: int, limit: int) -> int:
    tail = _KEY_TAIL.match(text, start, limit)
    return tail.end() if tail else start


@cache
def _compile_key_pattern(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


@cache
def _patterns_by_prefix() -> dict[str, dict[str, list[str]]]:
    """Returns the patterns for each prefix, grouped by the prefix's first two characters."""
    if not KEY_RULES_FILE.is_file():
        fix = "Install it again; in a checkout, run `uv sync`."
        raise Fault("broken_install", "This skfiy was built without its rules for keys.", fix)
    rules = msgspec.json.decode(KEY_RULES_FILE.read_bytes(), type=dict[str, list[str]])
    index: dict[str, dict[str, list[str]]] = {}
    rules[TOKEN_PREFIX] = []
    for prefix, patterns in sorted(rules.items(), reverse=True):
        index.setdefault(prefix[:2], {})[prefix] = patterns
    return index


def _is_port(value: str, is_web: bool) -> bool:
    """Whether an apparent password is a port, as in `localhost:3000?email=ada@example.com`."""
    if is_web:
        return bool(re.match(r"\d{1,5}[/?#]|(?i:port)?/", value))
    return bool(re.match(r"\d{1,5}[/?#].*=", value))
