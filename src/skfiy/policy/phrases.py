"""Finds phrases in an app's text, whatever its case, accents, spacing and punctuation.

The built-in phrases are in words/, one TOML file for each language. Every language is tried on
every text, because a page's declared language is often wrong.

A list of phrases is a string of regular expressions, separated by a comma and a space or by a
newline. A phrase matches whole words, except in Chinese, Japanese and Korean, where spaces are
ignored. It may also use:

    ^       the start of a clause ("Post", "Review and post"; not "Blog post")
    $       the end of a clause
    ~       any word
    *       any letters
    …       a short stretch of the same clause
    A & B   both, in either order, and near each other in one clause
    <name>  a pattern from the file's `[terms]` table

Accents and apostrophes are ignored, so `dont` matches "Don't".
"""

import re
import tomllib
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import Any

BLANK = "#"
"""Replaces each character of a phrase that is blanked out."""
# Kana, Han, Hangul and all that follows. It is negated, which compiles faster.
_CJK_RUN = re.compile("[^\0-\u303f]+")
_NOT_LATIN = re.compile("[^\0-\u024f…]")
_INVISIBLE = re.compile(
    "['’‘ʼ`\u00ad\u0300-\u036f\u061c\u0640\u064b-\u0652\u093c\u180e\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\ufe00-\ufe0f\ufeff]"
)
_CLAUSE_END = re.compile(r"[.,:;!?&+/|()\[\]·•–—。、¿¡،؛؟।]| - ")
# The vowel signs of Indic scripts are not letters to `re`.
_SPACE = re.compile("[^\\w\0\u0900-\u0dff]+|_")
_WILDCARD_TO_REGEX = str.maketrans({"~": r"\S+", "*": r"\S*", "…": r"[^\n]{0,80}?"})
_GROUP = re.compile(r"\(([^()]*)\)(\?|\{0,\d\})?")
_INNER_GROUP = re.compile(r"(\([^()]*)\([^()]*\)\??")
_NOT_LITERAL = re.compile(r"\[[^\]]*\]\??|\\.\??|\{[^}]*\}|.\?|[ ^$~*…+.]")
_BOTH = " & "
_TERM = re.compile(r"<([a-z]+)>")


class Phrases:
    """A set of phrases to search for in text that `searchable` has prepared.

    Compiling every language would delay the first step. So each phrase is indexed by literal text
    that any match must contain, and is compiled only for a text that contains it.
    """

    def __init__(self, tables: Iterable[str]) -> None:
        self._tables = list(tables)

    def search(self, text: str) -> re.Match[str] | None:
        return next(self._find_matches(text), None)

    def blank_out(self, text: str) -> str:
        """Replaces every match with `BLANK` characters of the same length."""
        characters = list(text)
        for match in self._find_matches(text):
            characters[match.start() : match.end()] = re.sub(".", BLANK, match[0])
        return "".join(characters)

    def fullmatch(self, text: str) -> bool:
        return any(_compiled(phrase).fullmatch(text) for phrase in self._candidate_phrases(text))

    def _find_matches(self, text: str) -> Iterator[re.Match[str]]:
        for phrase in self._candidate_phrases(text):
            for match in _compiled(phrase).finditer(text):
                if phrase[0] != "^" or _starts_clause(text, match.start()):
                    yield match

    def _candidate_phrases(self, text: str) -> Iterable[str]:
        literals = (
            self._latin_index if text.isascii() else self._latin_index + self._non_latin_index
        )
        return {phrase: None for literal, phrase in literals if literal in text}

    @cached_property
    def _latin_index(self) -> list[tuple[str, str]]:
        return _index(table for table in self._tables if not _NOT_LATIN.search(table))

    @cached_property
    def _non_latin_index(self) -> list[tuple[str, str]]:
        return _index(table for table in self._tables if _NOT_LATIN.search(table))


@cache
def builtin_phrases(name: str) -> Phrases:
    """Returns a built-in word list, such as "deletes", in all languages."""
    return Phrases(word_lists(name))


def to_searchable(text: str) -> str:
    """Returns the text in the form that `Phrases` searches."""
    return fold_accents(normalize(text))


def normalize(text: str) -> str:
    """Returns lower-case words separated by single spaces, with one clause on each line."""
    text = _INVISIBLE.sub("", unicodedata.normalize("NFKC", text).lower()).replace("ß", "ss")
    clauses = _SPACE.sub(" ", _CLAUSE_END.sub("\0", text)).split("\0")
    text = "\n".join(filter(None, (" ".join(clause.split()) for clause in clauses)))
    # Join letter-spaced text, such as "D e l e t e".
    if len(text) > 4 and not text[1::2].strip():
        return text[::2]
    return text if text.isascii() else "\n".join(map(_join_cjk_runs, text.split("\n")))


def fold_accents(text: str) -> str:
    """Removes accents and variant forms. Every character keeps its index."""
    return text if text.isascii() else text.translate(_letter_variant_table())


def word_count(text: str) -> int:
    """Counts words. Two Chinese, Japanese or Korean characters count as one word."""
    kept = text.replace(BLANK, " ").split()
    return sum(len(word) // 2 if _CJK_RUN.match(word) else 1 for word in kept)


def literal_phrase(text: str) -> str:
    """Converts plain text to a phrase pattern that matches only that text."""
    return to_searchable(text).replace("\n", r"\s")


@cache
def languages() -> dict[str, dict[str, Any]]:
    """Returns the contents of each file in words/, by language."""
    files = sorted(Path(__file__).with_name("words").glob("*.toml"))
    return {file.stem: tomllib.loads(file.read_text("utf-8")) for file in files}


def word_lists(name: str) -> list[str]:
    """Returns each language's source text for a word list, such as "deletes"."""
    return [_expand_terms(words, name) for words in languages().values() if name in words]


def _join_cjk_runs(clause: str) -> str:
    """Makes each run of Chinese, Japanese or Korean characters a single word."""
    parts = _CJK_RUN.sub("\0\\g<0>\0", clause).replace("\0 \0", "")
    return " ".join(parts.replace("\0", " ").split())


@cache
def _letter_variant_table() -> dict[int, str]:
    return {
        **{code: unicodedata.normalize("NFD", chr(code))[0] for code in range(0xC0, 0x250)},
        # Cyrillic and Greek letters that look like Latin ones.
        **dict(zip(map(ord, "аеёіорсухѕԁοαν"), "aeeiopcyxsdoav", strict=True)),
        **{ord(pair[0]): pair[1] for pair in " ".join(word_lists("variants")).split()},
    }


def _index(tables: Iterable[str]) -> list[tuple[str, str]]:
    source = fold_accents(_INVISIBLE.sub("", "\n".join(tables))).replace(", ", "\n")
    phrases = filter(None, map(str.strip, source.splitlines()))
    return [(literal, phrase) for phrase in phrases for literal in _required_literals(phrase)]


def _required_literals(phrase: str) -> list[str]:
    """Returns strings of which every match of the phrase contains at least one."""
    if phrase.isalpha():
        return [phrase]
    phrase = phrase.replace(_BOTH, " ")
    while _INNER_GROUP.search(phrase):
        phrase = _INNER_GROUP.sub(r"\1 ", phrase)
    outside = _GROUP.sub(" ", phrase)
    groups = [each for each, maybe in _GROUP.findall(phrase) if not maybe and each[0] != "?"]
    choices = [outside] if "|" in outside else [outside, *groups]
    options = ([*map(_longest_literal, each.split("|"))] for each in choices)
    return max(options, key=lambda literals: min(map(len, literals)))


def _longest_literal(source: str) -> str:
    return max(_NOT_LITERAL.split(source), key=len)


@cache
def _compiled(phrase: str) -> re.Pattern[str]:
    source = phrase.removeprefix("^").translate(_WILDCARD_TO_REGEX)
    is_unspaced = _CJK_RUN.search(phrase)
    if _BOTH in source:
        first, second = source.split(_BOTH)
        gap = ".{0,16}?" if is_unspaced else r" (?:\S+ ){0,7}?"
        source = f"{first}{gap}{second}|{second}{gap}{first}"
    if is_unspaced:
        return re.compile(source, re.MULTILINE)
    return re.compile(rf"(?<!\S)(?:{source})(?!\S)", re.MULTILINE)


def _starts_clause(text: str, at: int) -> bool:
    if not at or text[at - 1] == "\n":
        return True
    before = text[max(at - 20, 0) : at].split()[-1]
    if text[at - 1] != " ":
        return False
    return before[-1].isdigit() or builtin_phrases("lead_ins").fullmatch(before)


def _expand_terms(words: dict[str, Any], name: str) -> str:
    return _TERM.sub(lambda term: words["terms"][term[1]], words[name])
