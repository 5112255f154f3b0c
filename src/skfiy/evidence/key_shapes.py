"""Finds the keys that their issuers mark with a prefix. The build bundles the rules."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from string import ascii_letters, digits

import msgspec

from skfiy.model.dashboard import TOKEN_PREFIX
from skfiy.model.errors import Fault

RULES = Path(__file__).with_name("bundled") / "key_shapes.json"
CUT = "…"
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
_JWT = re.compile(rf"eyJ[\w-]{{8,}}+(?:\.[\w-]*+\.[\w-]*+(?:\.[\w-]{{8,}})*|[\w.-]*+(?={CUT}))")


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
    while (end := text.find(CUT, end + 1)) >= 0:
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
    if text.startswith(CUT, end) and (is_rare or (len(prefix) > 3 and not prefix.islower())):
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
