"""Finds the keys that their issuers mark with a prefix. The build bundles the rules."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from string import ascii_letters, digits
from typing import NamedTuple

import msgspec

from skfiy.model.dashboard import TOKEN_PREFIX
from skfiy.model.errors import Fault

RULES = Path(__file__).with_name("bundled") / "key_shapes.json"
ELLIPSIS = "…"
"""Ends a text that was shortened, or that is still being printed."""
SHORTEST_TAIL = 16
SHORTEST_CUT = 6
# These two keep the search linear, whatever a rule's pattern is.
LONGEST_MATCH = 2048
MOST_MISSES = 8

# Searching a mask of the text's characters is many times as quick as a pattern.
_OF_KEY, _OF_WORD = f"{ascii_letters}{digits}_-", ".~+/=:!$%"
_MASK = bytes(
    ord("k" if chr(code) in _OF_KEY else "w" if chr(code) in _OF_WORD else " ")
    for code in range(256)
)
_STRETCH = b"k" * 12
"""Every key has one, unless it is cut."""
_PART = re.compile(r"%(?:25)?[0-9A-F]{2}|([$_]?[A-Za-z0-9]+)")
_TAIL = re.compile(r"[\w-]*", re.ASCII)
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_DIGITS_INSIDE = re.compile(r"[A-Za-z]\d+(?=[A-Za-z])")
_JWT = re.compile(
    rf"eyJ[\w-]{{8,}}+(?:\.[\w-]*+\.[\w-]*+(?:\.[\w-]{{8,}})*|[\w.-]*+(?={ELLIPSIS}))"
)


def looks_random(text: str) -> bool:
    """Whether it is unlike words, names and dates, in any letter case or joining."""
    pieces = _PIECE.findall(text[:200])
    letters = [piece for piece in pieces if not piece.isdigit()]
    if not letters:
        return False
    if len(_DIGITS_INSIDE.findall(text[:200])) > 2:
        return True
    longest = max(len(piece) + 5 * piece.isdigit() for piece in pieces)
    return longest >= 14 or (len(letters) > 1 and sum(map(len, pieces)) < 3.2 * len(pieces))


def find_keys(text: str) -> Iterator[tuple[int, int]]:
    mask = text.encode("ascii", "replace").translate(_MASK) + b" "
    end = 0
    while (at := mask.find(_STRETCH, end)) >= 0:
        end = mask.find(b" ", at)
        yield from _keys_in_word(text, mask.rfind(b" ", 0, at) + 1, end)
    end = 0
    while (end := text.find(ELLIPSIS, end + 1)) >= 0:
        if end - (start := mask.rfind(b" ", 0, end) + 1) >= SHORTEST_CUT:
            yield from _keys_in_word(text, start, end)


def _keys_in_word(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    index, misses, done = _index(), 0, start
    # The letter of an escape, as in a JSON string's \n, is no part of the word.
    start += text[start - 1 : start] == "\\"
    for part in _PART.finditer(text, start, end):
        at = part.start(1)
        at += text.startswith("_", at) and text[at : at + 2] not in index
        if at < done:
            continue
        for prefix, patterns in index.get(text[at : at + 2], {}).items():
            if text.startswith(prefix, at):
                if key_end := _end_of_key(text, at, prefix, patterns, misses < MOST_MISSES):
                    yield at, (done := key_end)
                    break
                misses += 1


def _end_of_key(text: str, start: int, prefix: str, patterns: list[str], is_thorough: bool) -> int:
    """0 if there is none. A key of another length than its rule's counts if its prefix is rare."""
    after, limit = start + len(prefix), start + (LONGEST_MATCH if is_thorough else 80)
    if prefix == "eyJ" and (jwt := _JWT.match(text, start, len(text) if is_thorough else limit)):
        return jwt.end()
    end = _end_of_word(text, after, limit)
    for pattern in patterns if is_thorough else ():
        match = _compiled(pattern).match(text, start, limit)
        tail = text[after : match.end()] if match else ""
        if match and (looks_random(tail) or (tail.isalnum() and not tail.isalpha())):
            return _end_of_word(text, match.end(), len(text))
    is_rare = len(prefix) > 2 and prefix[-1] in "-_" and not prefix.isupper()
    if text.startswith(ELLIPSIS, end) and (is_rare or (len(prefix) > 3 and not prefix.islower())):
        return end if not text[after:end].isalpha() or not text[after:end].islower() else 0
    # Many a word starts with capitals, but few go on to digits.
    is_rare |= len(prefix) > 3 and prefix[:2].isupper() and bool(re.search(r"\d", text[after:end]))
    is_long = end - after >= SHORTEST_TAIL
    is_numbered = len(prefix) > 4 and sum(map(str.isdigit, text[after:end])) >= 8
    if is_rare and is_long and (is_numbered or looks_random(text[after:end])):
        return _end_of_word(text, end, len(text))
    return 0


def _end_of_word(text: str, start: int, limit: int) -> int:
    tail = _TAIL.match(text, start, limit)
    return tail.end() if tail else start


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


@cache
def _index() -> dict[str, dict[str, list[str]]]:
    """The patterns of each prefix, by the prefix's first two characters."""
    if not RULES.is_file():
        fix = "Install it again; in a checkout, run `uv sync`."
        raise Fault("broken_install", "This skfiy was built without its rules for keys.", fix)
    rules = msgspec.json.decode(RULES.read_bytes(), type=dict[str, list[str]])
    index: dict[str, dict[str, list[str]]] = {}
    rules[TOKEN_PREFIX] = []
    for prefix, patterns in sorted(rules.items(), reverse=True):
        index.setdefault(prefix[:2], {})[prefix] = patterns
    return index


KEYWORDS = (
    "pass|pw|secret|token|key|auth|cred|jwt|bearer|cookie|sess|sid|sig|code|otp|pin|cvv|cvc|"
    "csrf|xsrf|ticket|salt|2fa|mfa"
)
"""Every name that `meaning_of` knows holds one of these."""

# Patterns that few texts need are compiled on use, to keep the cold start short.
_WORDS = r"2[Ff][Aa]|[A-Z]?[a-z]+|[A-Z]+(?![a-z])"
_PASSWORD = (
    r"(passw(or)?d|passphrase|secret|(?<![a-z])(db|pg)?pass|(?<=\w )pwd?)"
    r"( (confirm\w*|again|hash|base))?$"
)
_TOKEN = (
    r"(token|jwt|credentials?|"
    r"(api|access|secret|private|signing|encryption|license|master|account|app|auth) ?keys?)"
    r"( base)?$"
)
_CODE = (
    r"\b(t?otp|pin|cvv|cvc|passcode|(2fa|mfa|t?otp|pin|one ?time|verif\w+|security|confirmation|"
    r"authenticat\w+|login|sign in|sms|recovery|backup|two factor|digit|your|"
    r"enter (the|this)) code|one ?time password)$"
)
_MAYBE = (
    r"passw|secret|token|(api|access|private) ?key|"
    r"^(o?auth\w* |device |access |invite |reset )?code$|"
    r"\b(key|pwd|o?auth|authorization|bearer|cookie|sid|sig|signature|csrf|xsrf|ticket|salt|"
    r"\w*sess(ion)? ?(id)?)$"
)
_ABOUT_ONE = (
    r"\b(file|path|dir|ur[il]|endpoint|name|type|label|length|field|header|at|expir\w+|"
    r"(?<!session )(?<!sess )id|(public|primary|foreign|sort|cache|idempotency|row|socket) key)$"
)
_QUALIFIER = (
    r"( (prod|production|dev|development|stag(e|ing)|test|qa|uat|local|live|sandbox|old|new|"
    r"previous|primary|secondary|replica|admin|root|ro|rw|value|[bv]))+$|(?<=key) data$"
)
_COUNT_OR_WIRE = (
    r"^(max|min|num|total) (\w+ )?tokens?$|"
    r"\b(gpio|led|analog|digital|input|output|data|clock|sensor|button|board|header) pin$"
)


class NameHint(NamedTuple):
    kind: str
    """The label of its marker: `secret`, `token` or `code`."""
    is_certain: bool
    """If not, as with `key` or `session`, only a value that looks random is a secret."""


@lru_cache(4096)
def hint_from_name(name: str) -> NameHint | None:
    """For `DB_PASSWORD`, `accessToken`, `user[password]` or "One-time code"."""
    words = " ".join(re.findall(_WORDS, name[-60:])).lower()
    if re.search(_COUNT_OR_WIRE, words):
        return None
    # In a label or a sentence, the last word is the subject: "Password test".
    words = words if " " in name else re.sub(_QUALIFIER, "", words)
    if re.search(_CODE, words):
        return NameHint("code", True)
    if re.search(_PASSWORD, words):
        return NameHint("secret", True)
    if re.search(_ABOUT_ONE, words) or name in ("PWD", "OLDPWD"):
        return None
    if re.search(_TOKEN, words):
        return NameHint("token", True)
    if words in ("pwd", "pw") or (name.isupper() and "PASSW" in name):
        return NameHint("secret", words in ("pwd", "pw"))
    return NameHint("token", False) if re.search(_MAYBE, words) else None


_USERINFO = re.compile(
    rf"""://[^\s/:@"'<>?#\[]{{0,100}}:([^\s/"<>]{{1,256}}|[^\s@"'<>]{{0,255}}[^\s@"'<>/])@"""
    rf"""|://(?:\[[\w-]{{1,40}}\]):([^\s/"<>]{{1,256}})@|://[\w.-]+:(?!\d*{ELLIPSIS})([^\s/"@]{{1,99}}){ELLIPSIS}"""
)
_WEB = ("http", "https", "ws", "wss", "file")
_PORT_MAPPING = r"[\d.:]+:\d+(?:/\w+)?$"

_ARGUMENTS = r"(?: [^\n|;&]{0,200}?)? "
_VALUE = r"""(?:'([^'\n]{1,256})'|"([^"\n]{1,256})"|["']?(?!-)([^\s"'`]+))"""
_SQL_STRING = r"""\\?(?:'((?:[^'\n\\]|''|\\[^'])++)|"([^"\n\\]++))"""
# Each is compiled and tried only for a text that has its word, in any letter case.
_PLACES = (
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


def find_passwords(text: str, lower: str) -> Iterator[tuple[int, int]]:
    for match in _USERINFO.finditer(text):
        group = match.lastindex or 0
        if not _is_port(match[group], is_web=lower.endswith(_WEB, 0, match.start())):
            yield match.span(group)
    for word, pattern in _PLACES:
        for match in re.finditer(pattern, text) if word in lower else ():
            group = match.lastindex or 0
            if not re.match(_PORT_MAPPING, match[group]):
                yield match.span(group)


def _is_port(value: str, is_web: bool) -> bool:
    """As in `localhost:3000?email=ada@example.com`, where the `@` comes after the host."""
    if is_web:
        return bool(re.match(r"\d{1,5}[/?#]|(?i:port)?/", value))
    return bool(re.match(r"\d{1,5}[/?#].*=", value))
