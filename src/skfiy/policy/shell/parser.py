"""Finds every simple command in a line: in lists, pipes, blocks, substitutions and heredocs.

It parses as bash does, and never gives up. Anything that it does not understand, or that zsh reads
differently, is recorded as an issue, and parsing continues in case something worse follows.
"""

import re
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import NamedTuple

from skfiy.policy.decisions import ask, deny
from skfiy.policy.shell.syntax import (
    LOCATION_VARIABLES,
    SPLIT,
    UNKNOWN,
    WHOLE,
    ParsedLine,
    Redirect,
    SimpleCommand,
    Word,
    expand_braces,
    has_stray_brace,
    unquoted,
)

MAX_GUESS_LENGTH = 300
NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_PARAMETER = rf"#?({NAME}|[0-9]+|[@*#?$!-])(\[([0-9]+|[@*])\])?"
# Other operators assign, dereference a name or evaluate an index, which runs a value like a[$(…)].
_OPERATOR = r"(?=\})|:?[-+?]|[#%/^,]|: ?-?[0-9]+(:-?[0-9]+)?(?=\})"
_PRINTS_COMMIT = re.compile(r"git (merge-base|rev-parse)( \w[\w/.~^-]*)+")
_ANSI_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{1,4}|[0-7]{1,3}|.)", re.DOTALL)
_ANSI_LETTERS = dict(zip("abefnrtv\\'\"", "\a\b\x1b\f\n\r\t\v\\'\"", strict=True))

_WORD_END = r"(?=[ \t\n;&|<>()]|$)"
_CLOSER = rf"\)|;;&?|;&|(then|elif|else|fi|do|done|esac|\}}){_WORD_END}"
_OPENER = rf"\(\(?|(if|while|until|for|case|\{{|\[\[){_WORD_END}"
_PREFIX = r"(!|time([ \t]+-p)?)[ \t]+(?![ \t-])"
_FUNCTION = r"function[ \t]+[^\s(){]+([ \t]*\(\))?|[\w:.-]+[ \t]*\([ \t]*\)"
_REDIRECT = r"&>>?|[0-9]?(<<<|<<-?|<[>&]|>[>&|]|[<>](?!\())"
_CASE_ENDS = (";;", ";&", ";;&", "esac")


class Lexer(ABC):
    """Reads words, with their quotes, escapes and expansions."""

    def __init__(self, text: str, line: ParsedLine) -> None:
        self.text, self.position, self.line = text, 0, line

    @abstractmethod
    def read_substitution(self, is_piped: bool = False) -> None:
        """Reads commands up to a closing parenthesis."""

    @abstractmethod
    def parse_nested(self, text: str) -> None:
        """Parses another text as commands."""

    def peek(self, pattern: str) -> str:
        found = re.compile(pattern, re.DOTALL).match(self.text, self.position)
        return found[0] if found else ""

    def take(self, pattern: str) -> str:
        self.position += len(found := self.peek(pattern))
        return found

    def add_issue(self, start: int, why: str) -> None:
        self.line.add_issue(self._source_from(start), why)

    def report_unfinished(self, start: int) -> None:
        issue = ask("not-understood", self._source_from(start), "is not complete")
        self.line.issues.append(replace(issue, is_incomplete=True))

    def _source_from(self, start: int) -> str:
        return self.text[start : max(self.position, start + 1)].strip()

    def read_word(self) -> str | None:
        """Reads a word and returns its template, or None if no word starts here."""
        start, parts = self.position, [self._read_tilde()]
        while True:
            if plain := self.take(r"""[^ \t\n;&|<>()'"`$\\!]+"""):
                parts.append(unquoted(plain))
            elif opening := self.take(r"[<>]\("):
                self.read_substitution(is_piped=opening == ">(")
                parts.append(f"/dev/fd/{WHOLE}63")
            elif self.peek(r"""['"`$\\!]"""):
                parts.append(self._read_special_character(SPLIT))
            else:
                break
        # In zsh the brace closes a block. After that syntax error, a heredoc's lines would run.
        if has_stray_brace(template := "".join(parts)):
            self.add_issue(start, "has a brace that closes nothing")
        return template if self.position > start else None

    def read_quoted(self, closer: str = '"') -> str:
        """Reads up to the closing double quote, or with no closer, to the end of a heredoc."""
        start = max(self.position - 1, 0)
        parts: list[str] = []
        while self.position < len(self.text):
            if closer and self.take(closer):
                return "".join(parts)
            plain = self.take(rf"[^{closer}`$\\!]+") or self.take(r'\\(?![$`"\\\n!])')
            parts.append(
                plain or (not closer and self.take("!")) or self._read_special_character(WHOLE)
            )
        if closer:
            self.report_unfinished(start)
        return "".join(parts)

    def read_arithmetic(self, start: int) -> None:
        """Reads what follows `((`. Only numbers are safe, as a variable's value is evaluated."""
        inside, depth = self.position, 2
        while depth and self.position < len(self.text):
            if self.peek(r"[$`]"):
                self._read_special_character(WHOLE)
            else:
                depth += {"(": 1, ")": -1}.get(self.take(r"[^()$`]+|."), 0)
        text = self.text[inside : self.position]
        if depth or not re.fullmatch(r"(?:[0-9\s()+*/%<>=&|^~?:,.-]|!=)*\)\)", text):
            self.add_issue(start, "is arithmetic on more than numbers, which can run commands")
        if not text.endswith("))"):
            self.parse_nested(f"( ({text}")

    def _read_tilde(self) -> str:
        if not (tilde := self.take(r"~[\w.+-]*(?=[/\s;&|<>)]|$)")):
            return ""
        home = self.line.values["HOME"]
        return home if tilde == "~" else f"{home.rpartition('/')[0]}/{WHOLE}{tilde[1:]}"

    def _read_special_character(self, mark: str) -> str:
        start = self.position
        match self.take("."):
            case "'":
                text = self.take("[^']*")
                if not self.take("'"):
                    self.report_unfinished(start)
                return text
            case '"':
                return self.read_quoted()
            case "`":
                return self._read_backticks(start, mark)
            case "$":
                return self._read_dollar_expansion(start, mark)
            case "\\":
                return self._read_escape(start)
        if self.text[start - 1 : start] != "[" and (event := self.peek(r'[^\s=("]{1,40}')):
            self.line.add_issue(f"!{event}", "is replaced from the shell's history", "history")
        return "!"

    def _read_escape(self, start: int) -> str:
        character = self.take(".")
        if not character or (character == "\n" and self.position == len(self.text)):
            self.report_unfinished(start)
        elif character == "\n" and self.text[start - 1 : start].strip() and self.peek(r"\S"):
            self.add_issue(max(start - 1, 0), "continues a word on the next line")
        return character.replace("\n", "")

    def _read_backticks(self, start: int, mark: str) -> str:
        inside = self.take(r"(?:[^`\\]|\\.)*")
        if not self.take("`"):
            self.report_unfinished(start)
        if '\\"' in inside:
            self.add_issue(start, "has quotes that shells read in different ways")
        self.parse_nested(re.sub(r"\\([$`\\])", r"\1", inside))
        return mark + UNKNOWN

    def _read_dollar_expansion(self, start: int, mark: str) -> str:
        if self.take(r"\(\("):
            with self.line.budget.nest():
                self.read_arithmetic(start)
            return f"0{WHOLE}"
        if self.take(r"\("):
            self.read_substitution()
            return self._substitution_template(self.text[start + 2 : self.position - 1], mark)
        if self.take(r"\{"):
            with self.line.budget.nest():
                return self._read_braced_expansion(start, mark)
        if name := self.take(rf"{NAME}|[0-9@*#?$!-]"):
            if self.peek(r"\w*\[(?![0-9]+\])"):
                self.add_issue(start, "is followed by what zsh evaluates as an index")
            return self._variable_template(name, mark)
        if mark == SPLIT and self.take("'"):
            return self._read_ansi_c_string(start)
        if mark == SPLIT and self.peek('"'):
            self.add_issue(start, "asks for a translation")
            return ""
        if self.take(r"[\[~=^+]"):
            self.add_issue(start, "starts an expansion that can run commands")
        return "$"

    def _substitution_template(self, command: str, mark: str) -> str:
        """Returns the template for a command substitution's output.

        The output of `pwd`, and of a git command that prints a commit, is known not to be a flag.
        """
        if command == "pwd":
            return self._variable_template("PWD", mark)
        # It may be empty, so what follows must not be able to start a flag either.
        is_commit = _PRINTS_COMMIT.fullmatch(command) and not self.peek(r'"?[^\s";|&).]|""')
        return unquoted(f"{UNKNOWN}{WHOLE}*") if is_commit else mark + UNKNOWN

    def _read_braced_expansion(self, start: int, mark: str) -> str:
        parameter = self.take(_PARAMETER)
        is_plain = bool(parameter and re.compile(_OPERATOR).match(self.text, self.position))
        operator, parts = self.take(_OPERATOR), [self._read_tilde()]
        while not self.take(r"\}"):
            if self.position >= len(self.text):
                self.report_unfinished(start)
                break
            if self.take(r"[('{]"):
                is_plain = False
            else:
                parts.append(
                    self.take(r"""[^}('{"`$\\!]+""") or self._read_special_character(WHOLE)
                )
        if not is_plain:
            self.add_issue(start, "is an expansion that can assign or run commands")
        name = parameter.partition("[")[0].removeprefix("#") or "#"
        value = self._variable_template(name, SPLIT if "@" in parameter else mark)
        if parameter == name and not operator:
            return value
        is_default = operator.endswith(("-", "+")) and UNKNOWN in value
        guess = Word("".join(parts) if is_default else value).text
        return (SPLIT if SPLIT in value + "".join(parts) else mark) + guess

    def _variable_template(self, name: str, mark: str) -> str:
        self.line.variables.append(name)
        value = self.line.values.get(name, UNKNOWN)
        if name in ("?", "#", "$"):
            return f"0{WHOLE}"
        if name == "!" and not self.peek(r'"?[^\s";|&)]|""'):
            return unquoted("0*")  # A process id, or nothing.
        if name == "HOME" and (mark == WHOLE or " " not in value):
            return value
        if name == "PWD":
            return f".{mark}"
        return (SPLIT if name == "@" else mark) + value[:MAX_GUESS_LENGTH]

    def _read_ansi_c_string(self, start: int) -> str:
        def character(found: re.Match[str]) -> str:
            escape = found[1]
            if escape in _ANSI_LETTERS:
                return _ANSI_LETTERS[escape]
            code = 0
            if escape[0] in "01234567":
                code = int(escape, 8)
            elif escape[1:]:
                code = int(escape[1:], 16)
            # A NUL ends the word in bash, and a byte past ASCII depends on the locale.
            return chr(code) if 0 < code < 128 else WHOLE + UNKNOWN

        inside = self.take(r"(?:[^'\\]|\\.)*")
        if not self.take("'"):
            self.report_unfinished(start)
        return _ANSI_ESCAPE.sub(character, inside)


class _Heredoc(NamedTuple):
    """A here-document whose body starts on the next line."""

    redirect: Redirect
    delimiter: str
    expands: bool


class Parser(Lexer):
    """Reads commands, and adds them to a `ParsedLine`."""

    def __init__(self, text: str, line: ParsedLine, is_piped: bool = False, comments: bool = True):
        super().__init__(text, line)
        self._is_piped, self._comments = is_piped, comments
        self._heredocs: list[_Heredoc] = []

    def read(self) -> None:
        self.line.budget.spend(len(self.text))
        self._read_list()
        if self._heredocs:
            self.report_unfinished(0)

    def parse_nested(self, text: str) -> None:
        Parser(text, self.line, self._is_piped, self._comments).read()

    def read_substitution(self, is_piped: bool = False) -> None:
        start, outer = self.position - 2, (self._heredocs, self._is_piped)
        self._heredocs, self._is_piped = [], self._is_piped or is_piped
        self._read_list(")")
        if self._heredocs:
            self.report_unfinished(start)
        self._heredocs, self._is_piped = outer

    def _read_list(self, *closers: str) -> str:
        """Reads commands up to one of the closers, and returns that closer."""
        start = max(self.position - 1, 0)
        with self.line.budget.nest():
            while True:
                self._skip_lines()
                if self.position >= len(self.text):
                    if closers:
                        self.report_unfinished(start)
                    return ""
                if closer := self.take(_CLOSER):
                    if closer in closers:
                        return closer
                    self.add_issue(self.position - len(closer), "closes nothing")
                else:
                    self._read_and_or_list()

    def _read_and_or_list(self) -> None:
        """Reads commands joined by pipes, `&&` and `||`, and their terminator."""
        start, was_piped = self.position, self._is_piped
        self._read_command()
        while connector := self.take(r"&&|\|[|&]?"):
            self._is_piped = was_piped or connector in ("|", "|&")
            self._skip_lines()
            self._read_command()
        self._is_piped = was_piped
        if not self.take(r";(?![;&])|&") and self.position == start:
            self.position += 1

    def _read_command(self) -> None:
        start = self.position
        while self.take(_PREFIX):
            pass
        if self.take(_FUNCTION):
            self._read_function(start)
        elif opener := self.take(_OPENER):
            self._read_compound_command(opener, start)
            if (after := self._read_simple_command()).words or after.assignments:
                self.add_issue(start, "has words after its end")
        elif self.peek(_CLOSER) or not self._read_simple_command().source:
            self.add_issue(min(start, len(self.text) - 1), "lacks a command")

    def _read_function(self, start: int) -> None:
        name = self.text[start : self.position].removeprefix("function").strip(" \t()")
        first = len(self.line.commands)
        self._skip_lines()
        with self.line.budget.nest():
            self._read_command()
        source = self.text[start : self.position]
        self.line.add_issue(
            source, "defines a function, which can stand in for any program", "shell"
        )
        if any(c.is_piped and c.words[:1] == [Word(name)] for c in self.line.commands[first:]):
            self.line.issues.append(deny("destructive", source, "is a fork bomb"))

    def _read_compound_command(self, opener: str, start: int) -> None:
        match opener:
            case "((":
                self.read_arithmetic(start)
            case "(" | "{":
                self._read_list(")" if opener == "(" else "}")
            case "[[":
                self._read_condition(start)
            case "if":
                while (
                    self._read_list("then")
                    and (end := self._read_list("elif", "else", "fi")) != "fi"
                ):
                    if end != "elif":
                        self._read_list("fi")
                        break
            case "case":
                self._read_case(start)
            case _:
                if opener == "for":
                    self._read_for_loop(start)
                self._read_list("do")
                self._read_list("done")

    def _read_for_loop(self, start: int) -> None:
        self._skip_blanks()
        name = self.take(NAME)
        self._skip_lines()
        if not (name and self.take(f"in{_WORD_END}")):
            self.add_issue(start, "is not a loop over words")
            return
        values = self._read_words()
        self._add_command(
            SimpleCommand(assignments=[(name, value) for value in reversed(values)]), start
        )
        if not (self.take(";") or self.peek(r"\n")):
            self.add_issue(start, "is not a loop over words")

    def _read_case(self, start: int) -> None:
        self._skip_blanks()
        self.read_word()
        self._skip_lines()
        is_open = bool(self.take(f"in{_WORD_END}"))
        while is_open:
            self._skip_lines()
            if self.take(f"esac{_WORD_END}"):
                return
            self.take(r"\(")
            while self._read_words() and self.take(r"\|"):
                pass
            if (is_open := bool(self.take(r"\)"))) and self._read_list(*_CASE_ENDS) == "esac":
                return
        self.add_issue(start, "is not a whole case statement")

    def _read_condition(self, start: int) -> None:
        words = [Word("[[")]
        while not self.take(rf"[ \t]*\]\]{_WORD_END}"):
            self.take(r"[ \t]*")
            if operator := self.take(r"&&|\|\|?|\((?!#)|\)|[<>](?!\()"):
                words.append(Word(operator))
            elif not self.peek("#") and (template := self.read_word()) is not None:
                words.append(Word(template))
            else:
                self.add_issue(start, "is not a whole condition")
                break
        self._add_command(SimpleCommand(words=words), start)

    def _read_simple_command(self) -> SimpleCommand:
        self._skip_blanks()
        start, command = self.position, SimpleCommand()
        while True:
            if operator := self.take(_REDIRECT):
                self._read_redirect(operator, command)
            elif not command.words and (name := self.take(rf"{NAME}\+?=")):
                command.assignments.append((name.rstrip("+="), Word(self.read_word() or "")))
            elif self.peek(r"\{\w+\}[<>]"):
                self.take(r"\{\w+\}")
                self.add_issue(start, "assigns a variable")
            elif (template := self.read_word()) is not None:
                command.words += self._expand_template(template)
            elif self.take(r"\("):
                self._read_list(")")
                self.add_issue(start, "has parentheses, which in zsh can run commands")
            else:
                return self._add_command(command, start)
            self._skip_blanks()

    def _add_command(self, command: SimpleCommand, start: int) -> SimpleCommand:
        command.source, command.is_piped = (
            self.text[start : self.position].strip(" \t"),
            self._is_piped,
        )
        if command.words or command.assignments or command.redirects:
            self.line.commands.append(command)
        # An assignment may never happen, so it must not replace the value of $HOME and the like.
        guesses = (
            (name, value.text)
            for name, value in command.assignments
            if name not in LOCATION_VARIABLES
        )
        self.line.values.update(guesses)
        return command

    def _read_words(self) -> list[Word]:
        words = []
        self._skip_blanks()
        while (template := self.read_word()) is not None:
            words += self._expand_template(template)
            self._skip_blanks()
        return words

    def _expand_template(self, template: str) -> list[Word]:
        words = expand_braces(template)
        self.line.budget.spend(sum(len(word.template) for word in words[1:]))
        return words

    def _read_redirect(self, operator: str, command: SimpleCommand) -> None:
        start = self.position - len(operator)
        self._skip_blanks()
        place, template = self.position, self.read_word()
        if template is None or (template.isdigit() and self.peek("[<>]")):
            self.add_issue(start, "lacks a file")
        elif operator.lstrip("0123456789") in ("<<", "<<-"):
            written = self.text[place : self.position]
            if not re.fullmatch(r"""\\?[\w.-]+|'[\w .-]+'|"[\w .-]+\"""", written):
                self.add_issue(start, "has an unusual delimiter")
            command.redirects.append(redirect := Redirect(operator, Word(UNKNOWN)))
            expands = not re.search(r"""['"\\]""", written)
            self._heredocs.append(_Heredoc(redirect, Word(template).text, expands))
        else:
            command.redirects += [
                Redirect(operator, word) for word in self._expand_template(template)
            ]

    def _skip_blanks(self) -> None:
        self.take(r"(?:[ \t]|\\\n(?=.))*")
        if self._comments and self.take(r"#[^\n]*"):
            self.line.has_comment = True

    def _skip_lines(self) -> None:
        self._skip_blanks()
        while self.take(r"\n"):
            while self._heredocs:
                self._read_heredoc(self._heredocs.pop(0))
            self._skip_blanks()

    def _read_heredoc(self, heredoc: _Heredoc) -> None:
        start, delimiter = self.position, re.escape(heredoc.delimiter)
        indent = r"\t*" if heredoc.redirect.operator.endswith("-") else ""
        # Inside $(…), bash also ends a heredoc at a delimiter that is followed by the parenthesis.
        ending = re.compile(rf"^{indent}{delimiter}($|(?=.*\)))", re.MULTILINE)
        end = ending.search(self.text, start)
        body = self.text[start : end.start() if end else None]
        self.position = end.end() if end else len(self.text)
        if not end:
            self.report_unfinished(start)
        elif self.peek(r"[^\n]") or (heredoc.expands and re.search(r"(?<! )\\\n|\\\n\Z", body)):
            self.add_issue(start, "may not end where it seems to")
        if heredoc.expands:
            self.line.budget.spend(len(body))
            body = Parser(body, self.line).read_quoted(closer="")
        heredoc.redirect.target = Word(body)
