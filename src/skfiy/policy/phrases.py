"""Finds phrases in an app's text, however that text is dressed up.

A table of phrases is a string of regular expressions, separated by a comma and a space or by a
line end. A phrase matches whole words, except in Chinese, Japanese and Korean, where spaces do not
count. Besides:

    ^   the start of a clause ("Post", "Review and post"; not "Blog post")
    $   the end of a clause
    ~   any word
    *   any letters
    …   a short stretch of the same clause

Accents and apostrophes do not count, so `dont` matches "Don't".
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache, cached_property

from skfiy.policy.words import word_lists

BLANK = "#"
# Kana, Han, Hangul and all that follows. The same as a positive range is slow to compile.
_UNSPACED = re.compile("[^\0-\u303f]+")
_NOT_LATIN = re.compile("[^\0-\u024f…]")
_UNSEEN = re.compile(
    "['’‘ʼ`\u00ad\u0300-\u036f\u061c\u0640\u064b-\u0652\u093c\u180e\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\ufe00-\ufe0f\ufeff]"
)
_CLAUSE_END = re.compile(r"[.,:;!?&+/|()\[\]·•–—。、¿¡،؛؟।]| - ")
# The vowel signs of Indic scripts are no letters to `re`.
_SPACE = re.compile("[^\\w\0\u0900-\u0dff]+|_")
_NOTATION = str.maketrans({"~": r"\S+", "*": r"\S*", "…": r"[^\n]{0,80}?"})
_GROUP = re.compile(r"\(([^()]*)\)(\?|\{0,\d\})?")
_INNER_GROUP = re.compile(r"(\([^()]*)\([^()]*\)\??")
_NOT_LITERAL = re.compile(r"\[[^\]]*\]\??|\\.\??|\{[^}]*\}|.\?|[ ^$~*…+.]")


def normalize(text: str) -> str:
    """Lower-case words, with a space between them and a line for each clause."""
    text = _UNSEEN.sub("", unicodedata.normalize("NFKC", text).lower()).replace("ß", "ss")
    clauses = _SPACE.sub(" ", _CLAUSE_END.sub("\0", text)).split("\0")
    text = "\n".join(filter(None, (" ".join(clause.split()) for clause in clauses)))
    # Some designers set every letter apart, and some toolkits a label of two characters.
    if len(text) > 4 and not text[1::2].strip():
        return text[::2]
    return text if text.isascii() else "\n".join(map(_respaced, text.split("\n")))


def _respaced(clause: str) -> str:
    """A run of Chinese, Japanese or Korean becomes one word."""
    parts = _UNSPACED.sub("\0\\g<0>\0", clause).replace("\0 \0", "")
    return " ".join(parts.replace("\0", " ").split())


def fold_accents(text: str) -> str:
    """Drops accents and variant forms. Every character keeps its place."""
    return text if text.isascii() else text.translate(_folding())


@cache
def _folding() -> dict[int, str]:
    return {
        **{code: unicodedata.normalize("NFD", chr(code))[0] for code in range(0xC0, 0x250)},
        # Cyrillic and Greek twins of Latin letters.
        **dict(zip(map(ord, "аеёіорсухѕԁοαν"), "aeeiopcyxsdoav", strict=True)),
        **{ord(pair[0]): pair[1] for pair in " ".join(word_lists("variants")).split()},
    }


def word_count(text: str) -> int:
    """In words, of which two unspaced characters make one."""
    kept = text.replace(BLANK, " ").split()
    return sum(len(word) // 2 if _UNSPACED.match(word) else 1 for word in kept)


def literal_phrase(text: str) -> str:
    """The phrase that matches just these words."""
    return fold_accents(normalize(text)).replace("\n", r"\s")


class Phrases:
    """Searches text that is plain and folded.

    Compiling every language would hold up the first step. So each phrase has cues, letters that
    any match must hold, and is compiled only for a text that has one.
    """

    def __init__(self, tables: Iterable[str]) -> None:
        self._tables = list(tables)

    def search(self, text: str) -> re.Match[str] | None:
        return next(self._matches(text), None)

    def strike(self, text: str) -> str:
        """Blanks out the phrases. What is left keeps its place."""
        left = list(text)
        for match in self._matches(text):
            left[match.start() : match.end()] = re.sub(".", BLANK, match[0])
        return "".join(left)

    def is_all_of(self, text: str) -> bool:
        return any(_compiled(phrase).fullmatch(text) for phrase in self._cued(text))

    def _matches(self, text: str) -> Iterator[re.Match[str]]:
        for phrase in self._cued(text):
            for match in _compiled(phrase).finditer(text):
                if phrase[0] != "^" or _starts_clause(text, match.start()):
                    yield match

    def _cued(self, text: str) -> Iterable[str]:
        cues = self._latin if text.isascii() else self._latin + self._others
        return {phrase: None for cue, phrase in cues if cue in text}

    @cached_property
    def _latin(self) -> list[tuple[str, str]]:
        return _index(table for table in self._tables if not _NOT_LATIN.search(table))

    @cached_property
    def _others(self) -> list[tuple[str, str]]:
        return _index(table for table in self._tables if _NOT_LATIN.search(table))


@cache
def builtin_phrases(name: str) -> Phrases:
    """The list of this name, in all languages."""
    return Phrases(word_lists(name))


def _index(tables: Iterable[str]) -> list[tuple[str, str]]:
    source = fold_accents(_UNSEEN.sub("", "\n".join(tables))).replace(", ", "\n")
    phrases = filter(None, map(str.strip, source.splitlines()))
    return [(cue, phrase) for phrase in phrases for cue in _cues(phrase)]


def _cues(phrase: str) -> list[str]:
    """The longest letters outside any group, or those of each choice in a group."""
    if phrase.isalpha():
        return [phrase]
    while _INNER_GROUP.search(phrase):
        phrase = _INNER_GROUP.sub(r"\1 ", phrase)
    outside = _GROUP.sub(" ", phrase)
    groups = [each for each, maybe in _GROUP.findall(phrase) if not maybe and each[0] != "?"]
    choices = [outside] if "|" in outside else [outside, *groups]
    options = ([*map(_longest, each.split("|"))] for each in choices)
    return max(options, key=lambda cues: min(map(len, cues)))


def _longest(source: str) -> str:
    return max(_NOT_LITERAL.split(source), key=len)


@cache
def _compiled(phrase: str) -> re.Pattern[str]:
    source = phrase.removeprefix("^").translate(_NOTATION)
    if _UNSPACED.search(phrase):
        return re.compile(source, re.MULTILINE)
    return re.compile(rf"(?<!\S)(?:{source})(?!\S)", re.MULTILINE)


def _starts_clause(text: str, at: int) -> bool:
    if not at or text[at - 1] == "\n":
        return True
    before = text[max(at - 20, 0) : at].split()[-1]
    return text[at - 1] == " " and (
        before[-1].isdigit() or builtin_phrases("lead_ins").is_all_of(before)
    )
