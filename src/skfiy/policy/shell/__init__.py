"""Classifies a shell command line without running it. The riskiest part decides for the line."""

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
_COMPUTED_PROGRAM = ask(
    "computed-program", "", "runs a program whose name is only known when it runs"
)
_LOOKALIKE_PROGRAM = ask(
    "unknown-program", "", "runs a program that only has the name of a known one"
)
_SKFIY_READS = re.compile(
    r"|--version|status|doctor|commands|approvals|(chrome )?policy( show)?|daemon( status)?"
    r"|runs( --limit \d+)?"
    r"|(help|policy check|runs list|runs show|audit)( .*)?|(\w+ ){0,2}(--help|-h)",
    re.DOTALL,
)

ApplyRules = Callable[[Sequence[str], Sequence[str], PolicyDecision], PolicyDecision]
"""Applies the policy's rules, given a command as written, its canonical words and the default."""

_HARMLESS_REDIRECTS = (
    "/dev/null",
    "/dev/stdout",
    "/dev/stderr",
    "/dev/tty",
    "/dev/fd/1",
    "/dev/fd/2",
)
_WRITES_FILE = ask("redirect", "", "writes to a file")
_UNQUOTED_SUBSTITUTION = re.compile(r"\s(\$\(|`)")
"""The output of an unquoted substitution can be any number of files."""
_CHANGES_SKFIY = re.compile(
    r"""skfiy[\s'",]+(--json\W+)?(approve|policy\W+(set|reset)|daemon\W+stop|runs\W+prune)\b"""
    r"|\b(import|from) skfiy\b|^(pkill|killall) .*skfiy",
    re.IGNORECASE,
)

# These characters are acted on by a line editor, hide or reorder text, or are the marks in a
# word's template.
_CONTROL_CHARACTER = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff"
    "\ud800-\udfff\U000e0000-\U000f00ff]"
)


def classify(
    line: str, directory: Path | None, env: Mapping[str, str], own: OwnState, rules: ApplyRules
) -> PolicyDecision:
    """Returns the strictest decision on any part of a shell command line."""
    # This is a denial, or padding would turn a denied command into one that can be approved.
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
    classifier = Classifier(PathClassifier(directory, user, own), values, rules)
    try:
        # To a terminal, a carriage return is Enter.
        found = list(classifier.check(_CONTROL_CHARACTER.sub("", line.replace("\r", "\n"))))
    except TooComplex:
        why = f"nests deeper than {MAX_DEPTH} levels or expands too far; split it up"
        return deny("too-complex", line, why, is_fixed=True)
    if control := _CONTROL_CHARACTER.search(line):
        why = f"contains the control character U+{ord(control[0]):04X}"
        found.insert(0, ask("control-character", line, why))
    worst = strictest([*found, READS])
    if worst.decision == "allow":
        worst = next((each for each in found if each.is_from_file), replace(READS, part=line))
    return replace(worst, risk=max((each.risk for each in [*found, worst]), key=RISKS.index))


class Classifier:
    """Yields a decision for each command in a shell line, given what the earlier ones do."""

    def __init__(self, paths: PathClassifier, values: dict[str, str], rules: ApplyRules) -> None:
        self._paths, self._values, self._rules = paths, values, rules
        self._budget = ParseBudget()
        self._has_downloaded = self._names_secret = self._prints_skfiy_change = False
        self._prints_unknown_file: str | None = None
        self._is_in_bulk = False
        """The current command is run for each of many files, as by xargs or find."""
        self._last_words: Sequence[Word] = ()
        self._last_listed: Word | None = None

    def check(self, text: str) -> Iterator[PolicyDecision]:
        yield from self._check_script(text, is_piped=False)
        # One part names a secret file, and another prints a file whose name is not known.
        if self._names_secret and self._prints_unknown_file:
            yield replace(READS_SECRETS, part=self._prints_unknown_file)

    def _check_script(self, text: str, is_piped: bool) -> Iterator[PolicyDecision]:
        line = self._parse(text, is_piped)
        yield from self._check_line(line)
        # At its prompt, zsh does not recognize comments, and drops the first `!"` from a line.
        if line.has_comment or '!"' in text:
            other = self._parse(text.replace('!"', "", 1), is_piped, comments=False)
            for each in self._check_line(other):
                # The apostrophe of `ls # what's here` only keeps zsh waiting.
                is_open_quote = each.is_incomplete and each.part.startswith(("'", '"'))
                is_prose = is_open_quote and "\n" not in text
                if each.decision != "allow" and not is_prose:
                    why = f"{each.why}, as zsh reads this line"
                    yield replace(each, why=why, is_incomplete=False)

    def _parse(self, text: str, is_piped: bool, comments: bool = True) -> ParsedLine:
        line = ParsedLine(self._values, self._budget)
        Parser(text, line, is_piped, comments).read()
        return line

    def _check_line(self, line: ParsedLine) -> Iterator[PolicyDecision]:
        for command in line.commands:
            for result in self._check_simple_command(command):
                yield result if result.part else replace(result, part=command.source)
        yield from line.issues
        for name in line.variables:
            if not is_harmless_to_show(name):
                yield replace(READS_ENVIRONMENT, part=f"${name}")

    def _check_simple_command(self, command: SimpleCommand) -> Iterator[PolicyDecision]:
        is_read = command.words[:1] == [Word("read")]
        yield from self._check_assignments(
            [(n, v) for n, v in command.assignments if not (is_read and n == "IFS")]
        )
        for redirect in command.redirects:
            yield from self._check_redirect(redirect, command)
        yield from self._check_program(command.words, command)

    def _check_assignments(
        self, assignments: Sequence[tuple[str, Word]]
    ) -> Iterator[PolicyDecision]:
        for name, value in assignments:
            self._names_secret |= self._paths.is_secret(value)
            if not is_harmless_to_set(name, value):
                yield ask("variable", "", f"sets {name}, which can change what programs do")

    def _check_redirect(
        self, redirect: Redirect, command: SimpleCommand
    ) -> Iterator[PolicyDecision]:
        target, operator = redirect.target, redirect.operator.lstrip("0123456789")
        if operator.startswith("<<"):
            self._names_secret |= self._paths.is_secret(target)
        elif redirect.operator in ("<", "0<"):
            if target.text.startswith(("/dev/tcp/", "/dev/udp/")):
                self._has_downloaded = True
                yield ask("network", "", "reaches other machines")
            yield from self._check_secret_reads([target], command)
        elif operator == ">&" and target.template in ("1", "2", "-"):
            return
        elif self._paths.is_own_state(target):
            yield deny_own_state("")
        elif DEVICE.match(target.text):
            yield DESTROYS
        elif target.template not in _HARMLESS_REDIRECTS:
            # This includes `1<file`, after which /dev/stdout opens that file for writing.
            yield _WRITES_FILE

    def _check_secret_reads(
        self, words: Sequence[Word], command: SimpleCommand, is_recursive: bool = False
    ) -> Iterator[PolicyDecision]:
        if any(word.has_expansion for word in words):
            self._prints_unknown_file = command.source
        if any(self._paths.is_secret(word, is_recursive) for word in words):
            yield READS_SECRETS

    def _check_program(
        self, words: Sequence[Word], command: SimpleCommand
    ) -> Iterator[PolicyDecision]:
        if not words:
            return
        with self._budget.nest(sum(len(word.template) + 1 for word in words)):
            name = program_name(words[0])
            behavior = self._adjust_for_input(behavior_of(words), name, command)
            rest = [
                *self._check_file_access(behavior, words, command),
                *self._check_nested_commands(behavior, name, command),
            ]
        self._record_effects(name, words[1:], behavior)
        self._last_words, self._last_listed = words, behavior.lists
        written = [UNKNOWN if word.has_expansion else word.text for word in words]
        result = self._rules(written, canonical_words(words), behavior.default)
        yield result
        # A rule that allows the exact command also allows what the command does.
        is_exactly_allowed = result.decision == "allow" and result.is_exact
        yield from (
            each for each in rest if not is_exactly_allowed or each.is_fixed or each.is_from_file
        )

    def _adjust_for_input(self, behavior: Behavior, name: str, command: SimpleCommand) -> Behavior:
        """Adjusts a program's behavior for the pipe or here-document that feeds it."""
        if name == "xargs" and command.is_piped and (listed := self._last_listed):
            fed = [[listed if w is ANY_WORDS else w for w in each] for each in behavior.commands]
            return replace(behavior, commands=fed)
        is_fed = command.is_piped or _UNQUOTED_SUBSTITUTION.search(command.source)
        if (self._is_in_bulk or is_fed) and any(word.has_expansion for word in behavior.removes):
            return replace(behavior, default=DESTROYS)
        if behavior.runs_statements:
            piped = self._last_words if command.is_piped else ()
            if any(wipes_data(word.text) for word in [*command.here_documents, *piped]):
                return replace(behavior, default=DESTROYS)
        return behavior

    def _check_file_access(
        self, behavior: Behavior, words: Sequence[Word], command: SimpleCommand
    ) -> Iterator[PolicyDecision]:
        yield from self._check_assignments(behavior.sets)
        yield from self._check_secret_reads(behavior.exposes, command, behavior.is_recursive)
        if behavior.default is READS:
            return
        written = words[1:] if behavior.writes is None else behavior.writes
        moves_state = any(self._paths.is_own_state(word, is_tree=True) for word in behavior.trees)
        if moves_state or any(map(self._paths.is_own_state, written)):
            yield deny_own_state("")
        if behavior.default is CHANGES and any(DEVICE.match(word.text) for word in written):
            yield DESTROYS
        if behavior.writes is None:
            is_code = behavior.default is not CHANGES
            given = command.here_documents if is_code else []
            text = " ".join(word.text for word in [*words, *given])
            if _CHANGES_SKFIY.search(text) or (is_code and self._paths.mentions_own_state(text)):
                yield deny_own_state("")

    def _check_nested_commands(
        self, behavior: Behavior, name: str, command: SimpleCommand
    ) -> Iterator[PolicyDecision]:
        was_in_bulk = self._is_in_bulk
        self._is_in_bulk = was_in_bulk or behavior.is_bulk
        found = [
            each for words in behavior.commands for each in self._check_program(words, command)
        ]
        scripts = list(behavior.scripts)
        is_shell = name in (*SHELLS, "source", ".")
        if behavior.runs_input and is_shell:
            scripts += command.here_documents
        for script in scripts:
            if not script.is_literal:
                found.append(RUNS_UNSEEN_CODE if self._has_downloaded else RUNS_CODE)
            found += self._check_script(script.text, command.is_piped)
        self._is_in_bulk = was_in_bulk
        yield from (each for each in found if _applies_to_wrapper(each, behavior))
        if behavior.runs_input and (self._has_downloaded or (is_shell and command.is_piped)):
            yield RUNS_UNSEEN_CODE
        if behavior.runs_input and self._prints_skfiy_change:
            yield deny_own_state("")

    def _record_effects(self, name: str, args: Sequence[Word], behavior: Behavior) -> None:
        self._has_downloaded |= name in DOWNLOADERS
        if name in ("echo", "printf"):
            printed = " ".join(word.text for word in args)
            self._prints_skfiy_change |= bool(_CHANGES_SKFIY.search(printed))
        if not behavior.exposes:
            is_recursive = name in ("find", "fd")
            self._names_secret |= any(self._paths.is_secret(word, is_recursive) for word in args)
        if name in ("cd", "pushd"):
            self._paths.enter(args[-1].text if args else self._values["HOME"])


def behavior_of(words: Sequence[Word]) -> Behavior:
    """Returns what a simple command would do, judging by its program's name and arguments."""
    program, *args = words
    name = program_name(program)
    behavior = _analyze_program(name, args)
    if behavior.default.decision == "deny":
        return behavior
    if not program.is_literal:
        # The expansion may be a whole command.
        scripts = [Word(" ".join(word.text for word in words))] if " " in program.text else []
        return replace(behavior, default=_COMPUTED_PROGRAM, scripts=[*behavior.scripts, *scripts])
    folder = program.text.removesuffix(name)
    is_gnu_tool = program.text in ("gsed", "gfind", "ggrep")
    if is_gnu_tool or _SYSTEM_FOLDER.fullmatch(folder) or behavior.default is not READS:
        return behavior
    return replace(behavior, default=_LOOKALIKE_PROGRAM)


def program_name(program: Word) -> str:
    """Returns the program's name, case-folded as on macOS, and as zsh reads `=rm` and `{rm`."""
    name = program.text.rpartition("/")[2].lstrip("={").casefold()
    if family := re.match(r"(mkfs|newfs|skfiy)[._@=]", name):
        return family[1]
    # Homebrew prefixes GNU tools with g, as in gsed and grm.
    is_gnu = name.startswith("g") and not _is_known_program(name) and _is_known_program(name[1:])
    return name[1:] if is_gnu else name


def canonical_words(words: Sequence[Word]) -> list[str]:
    """Returns the command in a standard spelling, which cannot evade a rule like `git push *`."""
    name = program_name(words[0])
    args = git_operands(words[1:]) if name == "git" else words[1:]
    return [name, *(word.text for word in args)]


def _analyze_skfiy(args: Sequence[Word]) -> Behavior:
    """Allows only skfiy's read-only commands, as others could approve actions or loosen a mode."""
    words = " ".join(word.template for word in args if word.template != "--json")
    return Behavior(READS if _SKFIY_READS.fullmatch(words) else deny_own_state(""))


def _analyze_interpreter(args: Sequence[Word]) -> Behavior:
    for index, word in enumerate(args):
        is_module = index > 0 and re.fullmatch(r"-\w*m", args[index - 1].text)
        flag = r"(-\w*m)?" if is_module else r"-\w*m"
        if own := re.fullmatch(rf"{flag}skfiy(?P<part>\..*)?|.*/bin/skfiy", word.text):
            # A submodule that is run directly, such as the pet, is never a reading command.
            words = [word] if own["part"] else args[index + 1 :]
            commands = [[Word("skfiy"), *words]]
            return replace(interpreter(args), commands=commands, is_guess=False, is_indirect=False)
    return interpreter(args)


_PROGRAMS: dict[str, Analyzer] = {
    **CHANGERS,
    **TOOLS,
    **WRAPPERS,
    **BUILTINS,
    **dict.fromkeys(("awk", "gawk", "mawk", "nawk"), awk),
    "git": git,
    "sed": sed,
    "skfiy": _analyze_skfiy,
}


def _analyze_program(name: str, args: Sequence[Word]) -> Behavior:
    if asks_version(name, args):
        return Behavior(READS)
    if name in READERS and (
        (behavior := READERS[name](args)).default is READS or name not in _PROGRAMS
    ):
        return behavior
    if name in _PROGRAMS:
        return _PROGRAMS[name](args)
    return _analyze_interpreter(args) if _INTERPRETER.fullmatch(name) else unknown_program(args)


def _is_known_program(name: str) -> bool:
    return name in _PROGRAMS or name in READERS


def _applies_to_wrapper(result: PolicyDecision, behavior: Behavior) -> bool:
    """Whether the decision on a nested command also applies to the program that runs it."""
    if not behavior.is_guess or (result.is_from_file and result.decision != "allow"):
        return True
    return result.decision == "deny" and (not behavior.is_indirect or result.rule == DESTROYS.rule)
