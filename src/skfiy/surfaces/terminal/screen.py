"""Describes a drawn screen in text: what colour alone marks on it, and which rows have changed."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from typing import NamedTuple

MAX_HIGHLIGHTS = 4
"""A style that more spans than this share is decoration, unless it is reverse video."""
MAX_QUOTED = 40

_STYLE_SEQUENCE = re.compile(r"\x1b\[([\d;:]*)m")
_OTHER_SEQUENCE = re.compile(r"\x1b\][^\a\x1b]*(?:\a|\x1b\\)|[\x0e\x0f]")
_BLANK_ROWS = re.compile(r"^(~?\n)\1{4,}", re.MULTILINE)
_COLOURS = ("black", "red", "green", "yellow", "blue", "magenta", "cyan", "white")
_ATTRIBUTES = {"1": "bold", "2": "dim", "3": "italic", "4": "underlined", "7": "reverse"}


@dataclass(frozen=True)
class Style:
    """The attributes and colours of some text."""

    attributes: tuple[str, ...] = ()
    colour: str = ""
    background: str = ""

    def after(self, parameters: str) -> "Style":
        """Returns the style after an SGR sequence. tmux ends an attribute only by a reset."""
        style, codes = self, iter(parameters.split(";"))
        for code in codes:
            number = code.partition(":")[0]
            if number in ("", "0"):
                style = Style()
            elif number in _ATTRIBUTES:
                style = replace(style, attributes=(*style.attributes, _ATTRIBUTES[number]))
            elif number == "58":  # The colour of an underline, whose arguments are skipped.
                _colour_name(code, codes)
            elif re.fullmatch(r"[39]\d", number):
                style = replace(style, colour=_colour_name(code, codes))
            elif re.fullmatch(r"(4|10)\d", number):
                style = replace(style, background=_colour_name(code, codes))
        return style

    def __str__(self) -> str:
        words = sorted(set(self.attributes))
        # curses draws ordinary text as white on black.
        if (self.colour, self.background) != ("white", "black"):
            words += [self.colour, self.background and f"on {self.background}"]
        return " ".join(filter(None, words))


class Span(NamedTuple):
    """Some text of one row, in one style."""

    text: str
    style: str


def mark_highlights(lines: Sequence[str], styled_rows: Sequence[str]) -> list[str]:
    """Adds a note such as `← reverse "Yes"` to each redacted line that has a highlight.

    `styled_rows` are the screen's rows, with their SGR sequences and without redaction.
    """
    rows = _parse_rows(styled_rows)
    counts = Counter(span.style for row in rows for span in row if span.text.strip())
    highlights = {
        style
        for style, count in counts.items()
        if style and (count <= MAX_HIGHLIGHTS or "reverse" in style)
    }
    texts = ["".join(span.text for span in row).rstrip() for row in rows]
    marked = list(lines)
    matcher = SequenceMatcher(None, texts, [line.rstrip() for line in lines], autojunk=False)
    for _, start, end, first, last in matcher.get_opcodes():
        if end - start != last - first:
            continue
        for row, text, number in zip(
            rows[start:end], texts[start:end], range(first, last), strict=True
        ):
            line = lines[number].rstrip()
            spans = [span for span in row if span.style in highlights and span.text.strip()]
            # A line that differs from its row was redacted, so no part of that row is quoted.
            notes = dict.fromkeys(_note(span, text, may_quote=line == text) for span in spans)
            if notes:
                marked[number] = f"{line}  ← {', '.join(notes)}"
    return marked


def whole_screen(lines: Sequence[str]) -> str:
    """Joins a screen's rows, and shortens each long run of empty ones."""
    return _BLANK_ROWS.sub(r"\1\1⋮\n", "\n".join(lines).lstrip("\n"))


def changed_rows(before: Sequence[str], after: Sequence[str]) -> str:
    """Lists the rows that are new, each with its number. Rows that only moved are left out."""
    lines = []
    matcher = SequenceMatcher(None, before, after, autojunk=False)
    for change, start, end, first, last in matcher.get_opcodes():
        if change == "delete":
            lines.append(f"{first + 1}: ({end - start} removed here)")
        elif change != "equal":
            lines += [f"{number + 1}: {after[number]}".rstrip() for number in range(first, last)]
    return "\n".join(lines)


def _parse_rows(styled_rows: Sequence[str]) -> list[list[Span]]:
    rows, style = [], Style()
    for row in styled_rows:
        first, *rest = _STYLE_SEQUENCE.split(_OTHER_SEQUENCE.sub("", row))
        spans = [Span(first, str(style))]
        for parameters, text in zip(rest[::2], rest[1::2], strict=True):
            style = style.after(parameters)
            spans.append(Span(text, str(style)))
        rows.append(spans)
    return rows


def _colour_name(code: str, arguments: Iterator[str]) -> str:
    """Names the colour that an SGR code sets, and takes the arguments that it has."""
    if code.endswith("9"):
        return ""
    if code in ("38", "48", "58"):
        if next(arguments, "") == "5":
            return f"colour {next(arguments, '')}"
        return f"rgb({next(arguments, '')},{next(arguments, '')},{next(arguments, '')})"
    name = _COLOURS[int(code[-1])] if code[-1] < "8" else code
    return f"bright {name}" if code.startswith(("9", "10")) else name


def _note(span: Span, row: str, may_quote: bool) -> str:
    text = span.text.strip()
    if text == row.strip() or not may_quote:
        return span.style
    if len(text) > MAX_QUOTED:
        text = text[:MAX_QUOTED] + "…"
    return f'{span.style} "{text}"'
