"""Decides on each part of a command line. The line is as risky as its riskiest part."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from skfiy.policy.decisions import Decided, ask
from skfiy.policy.places import own_state
from skfiy.policy.shell.builtins import is_harmless_to_set, is_harmless_to_show
from skfiy.policy.shell.changers import DEVICE, DOWNLOADERS
from skfiy.policy.shell.grammar import Parser
from skfiy.policy.shell.line import UNFINISHED, Call, Effort, Line, Redirect
from skfiy.policy.shell.paths import Paths
from skfiy.policy.shell.programs import name_of, plain_words, use_of
from skfiy.policy.shell.tools import wipes_data
from skfiy.policy.shell.uses import (
    CHANGES,
    DESTROYS,
    ENVIRONMENT,
    INSTALLS,
    KEYS,
    READS,
    RUNS_CODE,
    Use,
)
from skfiy.policy.shell.words import ANY_WORDS, UNKNOWN, Word
from skfiy.policy.shell.wrappers import SHELLS

Rules = Callable[[Sequence[str], Sequence[str], Decided], Decided]
"""Applies the policy's rules to a command, given as it is written and in its plainest spelling."""

_SINKS = ("/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/fd/1", "/dev/fd/2")
_WRITES = ask("redirect", "", "writes to a file")
_SUBSTITUTES = re.compile(r"\s(\$\(|`)")
"""Without quotes, so that its output can be any number of files."""
_APPROVES = re.compile(
    r"""skfiy[\s'",]+(--json\W+)?(approve|policy\W+(set|reset)|daemon\W+stop|runs\W+prune)\b"""
    r"|\b(import|from) skfiy\b|^(pkill|killall) .*skfiy",
    re.IGNORECASE,
)


class Judge:
    def __init__(self, paths: Paths, values: dict[str, str], rules: Rules) -> None:
        self._paths, self._values, self._rules = paths, values, rules
        self._effort = Effort()
        self._has_downloaded = self._names_key = self._spells_approval = False
        self._shows_unknown: str | None = None
        self._bulk_depth = 0
        self._last_words: Sequence[Word] = ()
        self._last_lists: Word | None = None

    def judge(self, text: str) -> Iterator[Decided]:
        yield from self._script(text, is_piped=False)
        # One part finds or names a key, and another shows whatever file it is handed.
        if self._names_key and self._shows_unknown:
            yield replace(KEYS, part=self._shows_unknown)

    def _script(self, text: str, is_piped: bool) -> Iterator[Decided]:
        line = self._parse(text, is_piped)
        yield from self._line(line)
        # At its prompt, zsh knows no comments, and drops the first `!"` from a line.
        if line.has_comment or '!"' in text:
            other = self._parse(text.replace('!"', "", 1), is_piped, comments=False)
            for each in self._line(other):
                # The apostrophe of `ls # what's here` only keeps zsh waiting.
                is_open_quote = each.why == UNFINISHED and each.part.startswith(("'", '"'))
                is_prose = is_open_quote and "\n" not in text
                if each.decision != "allow" and not is_prose:
                    yield replace(each, why=f"{each.why}, as zsh reads this line")

    def _parse(self, text: str, is_piped: bool, comments: bool = True) -> Line:
        line = Line(self._values, self._effort)
        Parser(text, line, is_piped, comments).read()
        return line

    def _line(self, line: Line) -> Iterator[Decided]:
        for call in line.calls:
            for decided in self._call(call):
                yield decided if decided.part else replace(decided, part=call.source)
        yield from line.doubts
        for name in line.variables:
            if not is_harmless_to_show(name):
                yield replace(ENVIRONMENT, part=f"${name}")

    def _call(self, call: Call) -> Iterator[Decided]:
        is_read = call.words[:1] == [Word("read")]
        yield from self._sets([(n, v) for n, v in call.assignments if not (is_read and n == "IFS")])
        for redirect in call.redirects:
            yield from self._redirect(redirect, call)
        yield from self._command(call.words, call)

    def _sets(self, assignments: Sequence[tuple[str, Word]]) -> Iterator[Decided]:
        for name, value in assignments:
            self._names_key |= self._paths.is_key(value)
            if not is_harmless_to_set(name, value):
                yield ask("variable", "", f"sets {name}, which can change what programs do")

    def _redirect(self, redirect: Redirect, call: Call) -> Iterator[Decided]:
        target, operator = redirect.target, redirect.operator.lstrip("0123456789")
        if operator.startswith("<<"):
            self._names_key |= self._paths.is_key(target)
        elif redirect.operator in ("<", "0<"):
            if target.text.startswith(("/dev/tcp/", "/dev/udp/")):
                self._has_downloaded = True
                yield ask("network", "", "reaches other machines")
            yield from self._shows([target], call)
        elif operator == ">&" and target.template in ("1", "2", "-"):
            return
        elif self._paths.is_own(target):
            yield own_state("")
        elif DEVICE.match(target.text):
            yield DESTROYS
        elif target.template not in _SINKS:
            # Also `1<file`, after which /dev/stdout opens that file for writing.
            yield _WRITES

    def _shows(self, words: Sequence[Word], call: Call, is_deep: bool = False) -> Iterator[Decided]:
        if any(word.is_computed for word in words):
            self._shows_unknown = call.source
        if any(self._paths.is_key(word, is_deep) for word in words):
            yield KEYS

    def _command(self, words: Sequence[Word], call: Call) -> Iterator[Decided]:
        if not words:
            return
        with self._effort.deeper(sum(len(word.template) + 1 for word in words)):
            name = name_of(words[0])
            use = self._in_context(use_of(words), name, call)
            rest = [*self._files(use, words, call), *self._inner(use, name, call)]
        self._note(name, words[1:], use)
        self._last_words, self._last_lists = words, use.lists
        written = [UNKNOWN if word.is_computed else word.text for word in words]
        decided = self._rules(written, plain_words(words), use.decided)
        yield decided
        # A rule that spells the whole command out covers all that is in it.
        is_whole = decided.decision == "allow" and decided.is_exact
        yield from (each for each in rest if not is_whole or each.is_fixed or each.is_from_file)

    def _in_context(self, use: Use, name: str, call: Call) -> Use:
        """What a program does can depend on what it is fed."""
        if name == "xargs" and call.is_piped and (listed := self._last_lists):
            fed = [[listed if w is ANY_WORDS else w for w in each] for each in use.commands]
            return replace(use, commands=fed)
        is_bulk = self._bulk_depth or call.is_piped or _SUBSTITUTES.search(call.source)
        if is_bulk and any(word.is_computed for word in use.removes):
            return replace(use, decided=DESTROYS)
        if use.runs_statements:
            given = [each.target for each in call.redirects if "<<" in each.operator]
            if any(
                wipes_data(w.text) for w in [*given, *(self._last_words if call.is_piped else ())]
            ):
                return replace(use, decided=DESTROYS)
        return use

    def _files(self, use: Use, words: Sequence[Word], call: Call) -> Iterator[Decided]:
        yield from self._sets(use.sets)
        yield from self._shows(use.shows, call, use.is_recursive)
        if use.decided is READS:
            return
        written = words[1:] if use.writes is None else use.writes
        is_own = self._paths.is_own
        if any(map(is_own, written)) or any(is_own(word, is_tree=True) for word in use.trees):
            yield own_state("")
        if use.decided is CHANGES and any(DEVICE.match(word.text) for word in written):
            yield DESTROYS
        if use.writes is None:
            given = [each.target for each in call.redirects if "<<" in each.operator]
            is_code = use.decided is not CHANGES
            text = " ".join(word.text for word in [*words, *given * is_code])
            if _APPROVES.search(text) or (is_code and self._paths.spells_own(text)):
                yield own_state("")

    def _inner(self, use: Use, name: str, call: Call) -> Iterator[Decided]:
        self._bulk_depth += use.is_bulk
        found = [each for words in use.commands for each in self._command(words, call)]
        scripts = list(use.scripts)
        is_shell = name in (*SHELLS, "source", ".")
        if use.runs_input and is_shell:
            scripts += [each.target for each in call.redirects if "<<" in each.operator]
        for script in scripts:
            if not script.is_literal:
                found.append(INSTALLS if self._has_downloaded else RUNS_CODE)
            found += self._script(script.text, call.is_piped)
        self._bulk_depth -= use.is_bulk
        yield from (each for each in found if _counts(each, use))
        if use.runs_input and (self._has_downloaded or (is_shell and call.is_piped)):
            yield INSTALLS
        if use.runs_input and self._spells_approval:
            yield own_state("")

    def _note(self, name: str, args: Sequence[Word], use: Use) -> None:
        self._has_downloaded |= name in DOWNLOADERS
        if name in ("echo", "printf"):
            self._spells_approval |= bool(_APPROVES.search(" ".join(word.text for word in args)))
        if not use.shows:
            is_deep = name in ("find", "fd")
            self._names_key |= any(self._paths.is_key(word, is_deep) for word in args)
        if name in ("cd", "pushd"):
            self._paths.enter(args[-1].text if args else self._values["HOME"])


def _counts(decided: Decided, use: Use) -> bool:
    """Whether what is said of a command that a program runs is said of that program too."""
    if not use.is_guess or (decided.is_from_file and decided.decision != "allow"):
        return True
    return decided.decision == "deny" and (not use.is_apart or decided.rule == DESTROYS.rule)
