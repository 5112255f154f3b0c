"""Decides on a command line without running it."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from skfiy.policy.decisions import (
    RISKS,
    OwnState,
    PolicyDecision,
    ask,
    deny,
    deny_own_state,
    strictest,
)
from skfiy.policy.shell.behavior import (
    CHANGES,
    DESTROYS,
    READS,
    READS_ENVIRONMENT,
    READS_SECRETS,
    RUNS_CODE,
    RUNS_UNSEEN_CODE,
    Analyzer,
    Behavior,
)
from skfiy.policy.shell.changers import CHANGERS, DEVICE, DOWNLOADERS
from skfiy.policy.shell.parser import Parser
from skfiy.policy.shell.paths import PathClassifier
from skfiy.policy.shell.readers import (
    BUILTINS,
    READERS,
    asks_version,
    awk,
    is_harmless_to_set,
    is_harmless_to_show,
    sed,
)
from skfiy.policy.shell.syntax import (
    ANY_WORDS,
    MAX_DEPTH,
    MAX_LENGTH,
    UNFINISHED,
    UNKNOWN,
    ParseBudget,
    ParsedLine,
    Redirect,
    SimpleCommand,
    TooComplex,
    Word,
)
from skfiy.policy.shell.tools import TOOLS, git, git_operands, unknown_program, wipes_data
from skfiy.policy.shell.wrappers import SHELLS, WRAPPERS, interpreter

_SYSTEM_FOLDER = re.compile(r"((/usr(/local)?|/opt/homebrew)?/s?bin/)?")
_INTERPRETER = re.compile(r"(python|pypy|perl|ruby|php|lua)[\d.]*|node(js)?|deno|bun")
_COMPUTED = ask("computed-program", "", "runs a program whose name is only known when it runs")
_BY_PATH = ask("unknown-program", "", "runs a program that only has the name of a known one")
_SKFIY_READS = re.compile(
    r"|--version|status|doctor|commands|approvals|(chrome )?policy( show)?|daemon( status)?"
    r"|runs( --limit \d+)?"
    r"|(help|policy check|runs list|runs show|audit)( .*)?|(\w+ ){0,2}(--help|-h)",
    re.DOTALL,
)


def _skfiy(args: Sequence[Word]) -> Behavior:
    """Any other of its commands could approve, or begin a run in a looser mode."""
    words = " ".join(word.template for word in args if word.template != "--json")
    return Behavior(READS if _SKFIY_READS.fullmatch(words) else deny_own_state(""))


def _interpreter(args: Sequence[Word]) -> Behavior:
    for at, word in enumerate(args):
        is_module = at > 0 and re.fullmatch(r"-\w*m", args[at - 1].text)
        flag = r"(-\w*m)?" if is_module else r"-\w*m"
        if own := re.fullmatch(rf"{flag}skfiy(?P<part>\..*)?|.*/bin/skfiy", word.text):
            # A part that runs by itself, such as the pet, is never one of the reading commands.
            words = [word] if own["part"] else args[at + 1 :]
            return replace(
                interpreter(args),
                commands=[[Word("skfiy"), *words]],
                is_guess=False,
                is_apart=False,
            )
    return interpreter(args)


_PROGRAMS: dict[str, Analyzer] = {
    **CHANGERS,
    **TOOLS,
    **WRAPPERS,
    **BUILTINS,
    **dict.fromkeys(("awk", "gawk", "mawk", "nawk"), awk),
    "git": git,
    "sed": sed,
    "skfiy": _skfiy,
}


def program_name(program: Word) -> str:
    """As a Mac finds it, in any letter case, and as zsh reads `=rm` and `{rm`."""
    name = program.text.rpartition("/")[2].lstrip("={").casefold()
    if family := re.match(r"(mkfs|newfs|skfiy)[._@=]", name):
        return family[1]
    # Homebrew's GNU tools: gsed, grm.
    is_gnu = name.startswith("g") and not _is_known(name) and _is_known(name[1:])
    return name[1:] if is_gnu else name


def behavior_of(words: Sequence[Word]) -> Behavior:
    program, *args = words
    name = program_name(program)
    use = _use(name, args)
    if use.decided.decision == "deny":
        return use
    if not program.is_literal:
        # Its value may be a whole command.
        scripts = [Word(" ".join(word.text for word in words))] if " " in program.text else []
        return replace(use, decided=_COMPUTED, scripts=[*use.scripts, *scripts])
    folder = program.text.removesuffix(name)
    is_real = _SYSTEM_FOLDER.fullmatch(folder) or program.text in ("gsed", "gfind", "ggrep")
    return use if is_real or use.decided is not READS else replace(use, decided=_BY_PATH)


def canonical_words(words: Sequence[Word]) -> list[str]:
    """Without the spellings that would slip past a rule such as `git push *`."""
    name = program_name(words[0])
    args = git_operands(words[1:]) if name == "git" else words[1:]
    return [name, *(word.text for word in args)]


def _use(name: str, args: Sequence[Word]) -> Behavior:
    if asks_version(name, args):
        return Behavior(READS)
    if name in READERS and ((use := READERS[name](args)).decided is READS or name not in _PROGRAMS):
        return use
    if name in _PROGRAMS:
        return _PROGRAMS[name](args)
    return _interpreter(args) if _INTERPRETER.fullmatch(name) else unknown_program(args)


def _is_known(name: str) -> bool:
    return name in _PROGRAMS or name in READERS


ApplyRules = Callable[[Sequence[str], Sequence[str], PolicyDecision], PolicyDecision]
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


class Classifier:
    def __init__(self, paths: PathClassifier, values: dict[str, str], rules: ApplyRules) -> None:
        self._paths, self._values, self._rules = paths, values, rules
        self._effort = ParseBudget()
        self._has_downloaded = self._names_key = self._spells_approval = False
        self._shows_unknown: str | None = None
        self._bulk_depth = 0
        self._last_words: Sequence[Word] = ()
        self._last_lists: Word | None = None

    def judge(self, text: str) -> Iterator[PolicyDecision]:
        yield from self._script(text, is_piped=False)
        # One part finds or names a key, and another shows whatever file it is handed.
        if self._names_key and self._shows_unknown:
            yield replace(READS_SECRETS, part=self._shows_unknown)

    def _script(self, text: str, is_piped: bool) -> Iterator[PolicyDecision]:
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

    def _parse(self, text: str, is_piped: bool, comments: bool = True) -> ParsedLine:
        line = ParsedLine(self._values, self._effort)
        Parser(text, line, is_piped, comments).read()
        return line

    def _line(self, line: ParsedLine) -> Iterator[PolicyDecision]:
        for call in line.calls:
            for decided in self._call(call):
                yield decided if decided.part else replace(decided, part=call.source)
        yield from line.doubts
        for name in line.variables:
            if not is_harmless_to_show(name):
                yield replace(READS_ENVIRONMENT, part=f"${name}")

    def _call(self, call: SimpleCommand) -> Iterator[PolicyDecision]:
        is_read = call.words[:1] == [Word("read")]
        yield from self._sets([(n, v) for n, v in call.assignments if not (is_read and n == "IFS")])
        for redirect in call.redirects:
            yield from self._redirect(redirect, call)
        yield from self._command(call.words, call)

    def _sets(self, assignments: Sequence[tuple[str, Word]]) -> Iterator[PolicyDecision]:
        for name, value in assignments:
            self._names_key |= self._paths.is_key(value)
            if not is_harmless_to_set(name, value):
                yield ask("variable", "", f"sets {name}, which can change what programs do")

    def _redirect(self, redirect: Redirect, call: SimpleCommand) -> Iterator[PolicyDecision]:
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
            yield deny_own_state("")
        elif DEVICE.match(target.text):
            yield DESTROYS
        elif target.template not in _SINKS:
            # Also `1<file`, after which /dev/stdout opens that file for writing.
            yield _WRITES

    def _shows(
        self, words: Sequence[Word], call: SimpleCommand, is_deep: bool = False
    ) -> Iterator[PolicyDecision]:
        if any(word.is_computed for word in words):
            self._shows_unknown = call.source
        if any(self._paths.is_key(word, is_deep) for word in words):
            yield READS_SECRETS

    def _command(self, words: Sequence[Word], call: SimpleCommand) -> Iterator[PolicyDecision]:
        if not words:
            return
        with self._effort.deeper(sum(len(word.template) + 1 for word in words)):
            name = program_name(words[0])
            use = self._in_context(behavior_of(words), name, call)
            rest = [*self._files(use, words, call), *self._inner(use, name, call)]
        self._note(name, words[1:], use)
        self._last_words, self._last_lists = words, use.lists
        written = [UNKNOWN if word.is_computed else word.text for word in words]
        decided = self._rules(written, canonical_words(words), use.decided)
        yield decided
        # A rule that spells the whole command out covers all that is in it.
        is_whole = decided.decision == "allow" and decided.is_exact
        yield from (each for each in rest if not is_whole or each.is_fixed or each.is_from_file)

    def _in_context(self, use: Behavior, name: str, call: SimpleCommand) -> Behavior:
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

    def _files(
        self, use: Behavior, words: Sequence[Word], call: SimpleCommand
    ) -> Iterator[PolicyDecision]:
        yield from self._sets(use.sets)
        yield from self._shows(use.shows, call, use.is_recursive)
        if use.decided is READS:
            return
        written = words[1:] if use.writes is None else use.writes
        is_own = self._paths.is_own
        if any(map(is_own, written)) or any(is_own(word, is_tree=True) for word in use.trees):
            yield deny_own_state("")
        if use.decided is CHANGES and any(DEVICE.match(word.text) for word in written):
            yield DESTROYS
        if use.writes is None:
            given = [each.target for each in call.redirects if "<<" in each.operator]
            is_code = use.decided is not CHANGES
            text = " ".join(word.text for word in [*words, *given * is_code])
            if _APPROVES.search(text) or (is_code and self._paths.spells_own(text)):
                yield deny_own_state("")

    def _inner(self, use: Behavior, name: str, call: SimpleCommand) -> Iterator[PolicyDecision]:
        self._bulk_depth += use.is_bulk
        found = [each for words in use.commands for each in self._command(words, call)]
        scripts = list(use.scripts)
        is_shell = name in (*SHELLS, "source", ".")
        if use.runs_input and is_shell:
            scripts += [each.target for each in call.redirects if "<<" in each.operator]
        for script in scripts:
            if not script.is_literal:
                found.append(RUNS_UNSEEN_CODE if self._has_downloaded else RUNS_CODE)
            found += self._script(script.text, call.is_piped)
        self._bulk_depth -= use.is_bulk
        yield from (each for each in found if _counts(each, use))
        if use.runs_input and (self._has_downloaded or (is_shell and call.is_piped)):
            yield RUNS_UNSEEN_CODE
        if use.runs_input and self._spells_approval:
            yield deny_own_state("")

    def _note(self, name: str, args: Sequence[Word], use: Behavior) -> None:
        self._has_downloaded |= name in DOWNLOADERS
        if name in ("echo", "printf"):
            self._spells_approval |= bool(_APPROVES.search(" ".join(word.text for word in args)))
        if not use.shows:
            is_deep = name in ("find", "fd")
            self._names_key |= any(self._paths.is_key(word, is_deep) for word in args)
        if name in ("cd", "pushd"):
            self._paths.enter(args[-1].text if args else self._values["HOME"])


def _counts(decided: PolicyDecision, use: Behavior) -> bool:
    """Whether what is said of a command that a program runs is said of that program too."""
    if not use.is_guess or (decided.is_from_file and decided.decision != "allow"):
        return True
    return decided.decision == "deny" and (not use.is_apart or decided.rule == DESTROYS.rule)


# A line editor acts on the first kind, the second hides or reorders text, and words.py marks
# its templates with the last.
_CONTROL = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff"
    "\ud800-\udfff\U000e0000-\U000f00ff]"
)


def classify(
    line: str, directory: Path | None, env: Mapping[str, str], own: OwnState, rules: ApplyRules
) -> PolicyDecision:
    # Denied, since otherwise padding a denied command would make it one to ask about.
    if len(line) > MAX_LENGTH:
        why = f"is over {MAX_LENGTH:,} characters; put it in a file"
        return deny("too-long", line, why, is_fixed=True)
    user = env.get("HOME") or str(Path.home())
    values = {
        "HOME": user,
        "IFS": " ",
        "SKFIY_HOME": str(own.home),
        "XDG_DATA_HOME": env.get("XDG_DATA_HOME") or f"{user}/.local/share",
    }
    judge = Classifier(PathClassifier(directory, user, own), values, rules)
    try:
        # To a terminal, a carriage return is Enter.
        found = list(judge.judge(_CONTROL.sub("", line.replace("\r", "\n"))))
    except TooComplex:
        why = f"nests deeper than {MAX_DEPTH} levels or expands too far; split it up"
        return deny("too-complex", line, why, is_fixed=True)
    if control := _CONTROL.search(line):
        why = f"holds the control character U+{ord(control[0]):04X}"
        found.insert(0, ask("control-character", line, why))
    worst = strictest([*found, READS])
    if worst.decision == "allow":
        worst = next((each for each in found if each.is_from_file), replace(READS, part=line))
    return replace(worst, risk=max((each.risk for each in [*found, worst]), key=RISKS.index))
