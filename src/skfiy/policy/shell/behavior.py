"""Describes what a program does with its arguments, and splits those into flags and operands."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from skfiy.policy.decisions import PolicyDecision, allow, ask, deny
from skfiy.policy.shell.syntax import Word

READS = allow("read-only", "", "only reads")
UNKNOWN_PROGRAM = ask("unknown-program", "", "is not known to only read")
CHANGES = ask("change", "", "makes changes")
RUNS_CODE = ask("runs-code", "", "runs code that skfiy does not read")
CHANGES_SHELL = ask("shell", "", "changes how the shell runs later commands")
READS_ENVIRONMENT = ask("environment", "", "reads the environment, which may hold secrets")
READS_SECRETS = ask("secret", "", "may read keys or passwords")
DESTROYS = deny("destructive", "", "destroys what cannot be brought back")
PRIVILEGED = deny("privileged", "", "needs or changes the system's privileges")
AUTOMATES = deny("automation", "", "controls other programs, which bypasses the gate")
RUNS_UNSEEN_CODE = deny(
    "piped-installer", "", "runs downloaded or piped code that nobody has reviewed"
)

UNSAFE_EXPANSION = ask(
    "expansion", "", "has an argument that could expand to one that writes or runs"
)
UNSAFE_OPERAND = ask("operand", "", "has an operand that it would write to or set")

_KNOWN_SWITCH = re.compile(
    "--(oneline|(short|num)?stat|cached|staged|name-only|name-status|follow|all|graph|patch"
    "|reverse|hidden|files|no-[a-z-]+)"
)


@dataclass(frozen=True)
class Behavior:
    """What one program would do with the arguments that it is given."""

    default: PolicyDecision
    """The decision on the program itself, before any rule. Its `part` is filled in later."""
    commands: Sequence[Sequence[Word]] = ()
    """The commands that the program runs."""
    scripts: Sequence[Word] = ()
    """The shell scripts that the program runs."""
    is_guess: bool = False
    """`commands` and `scripts` are only guesses, so they count only if they are denied."""
    is_indirect: bool = False
    """They run on another machine or are named scripts, so only destruction and rules count."""
    is_bulk: bool = False
    """The program runs its commands for each of many files."""
    sets: Sequence[tuple[str, Word]] = ()
    """The variables that the program assigns."""
    exposes: Sequence[Word] = ()
    """The files whose contents the program may reveal."""
    is_recursive: bool = False
    """The program also reads everything below the folders in `exposes`."""
    writes: Sequence[Word] | None = None
    """The files that the program may change, unless it only reads. None means any argument."""
    trees: Sequence[Word] = ()
    """The folders that the program changes or moves with all their contents."""
    removes: Sequence[Word] = ()
    """The files that the program removes without recursion."""
    lists: Word | None = None
    """A sample of the paths that the program prints, if all of them are disposable."""
    runs_input: bool = False
    """The program executes its standard input."""
    runs_statements: bool = False
    """The program sends its standard input to a database."""


Analyzer = Callable[[Sequence[Word]], Behavior]
"""Works out a program's behavior from its arguments."""


@dataclass
class ParsedArguments:
    """A program's arguments, split as getopt would split them."""

    flags: list[str] = field(default_factory=list)
    """Each flag on its own and without its value, such as `-n` or `--output`."""
    values: list[tuple[str, Word]] = field(default_factory=list)
    operands: list[Word] = field(default_factory=list)
    may_gain_flags: bool = False
    """An expansion could add a flag."""

    def find(self, names: str) -> str:
        """Returns the first flag that is one of `names` or abbreviates one, or an empty string."""
        known = names.split()
        return next((flag for flag in self.flags if _matches_flag(flag, known)), "")

    def values_of(self, names: str) -> list[Word]:
        known = names.split()
        return [value for flag, value in self.values if _matches_flag(flag, known)]

    def has_only(self, names: str) -> bool:
        return not self.may_gain_flags and set(self.flags) <= set(names.split())


@dataclass(frozen=True)
class ReadOnlyProgram:
    """A program that only reads, unless it gets an `unsafe` flag or too many operands."""

    unsafe: str = ""
    value_flags: str = ""
    """The flags that take a value in every version of the program."""
    operands: int | None = None
    shows_files: bool = True

    def __call__(self, args: Sequence[Word]) -> Behavior:
        # A file that is read as a list of names is echoed in the error messages.
        exposes = self.shows_files or parse_arguments(args).find("--files0-from --fromfile")
        return Behavior(self.decide(args), exposes=args if exposes else ())

    def decide(self, args: Sequence[Word]) -> PolicyDecision:
        options = parse_arguments(args, self.value_flags)
        # Each word is parsed alone, so that a flag counts even where it seems to be a value.
        alone = (
            parse_arguments([word], self.value_flags).find(self.unsafe)
            for word in args
            if self.unsafe
        )
        if flag := next(filter(None, alone), None):
            return unsafe_flag(flag)
        if options.may_gain_flags and (self.unsafe or self.operands is not None):
            return UNSAFE_EXPANSION
        if self.operands is None:
            return READS
        if any(word.may_split for word in [*options.operands, *dict(options.values).values()]):
            return UNSAFE_EXPANSION
        # On BSD the first operand ends the flags, and what follows it is a file.
        count = len(parse_arguments(args, self.value_flags, stop_at_operand=True).operands)
        return UNSAFE_OPERAND if count > self.operands else READS


def parse_arguments(
    args: Sequence[Word], value_flags: str = "", stop_at_operand: bool = False
) -> ParsedArguments:
    """Splits arguments into flags and operands. `value_flags` lists the flags that take a value."""
    options, takes_value, rest = ParsedArguments(), value_flags.split(), iter(args)
    may_be_value = False
    for word in rest:
        text = word.text
        # After an unknown flag, `--` or `-k` may be that flag's value.
        is_certainly_flag, may_be_value = not may_be_value, False
        options.may_gain_flags |= word.may_become_flag
        if text == "--" and word.is_literal:
            options.operands += (after := list(rest))
            if not is_certainly_flag:
                options.may_gain_flags |= any(each.may_become_flag for each in after)
        elif not text.startswith("-") or text == "-":
            options.operands += [word, *rest] if stop_at_operand else [word]
        else:
            flag, value = _take_flags(word, takes_value, options)
            if value is None and flag in takes_value and (value := next(rest, None)):
                may_stand_alone = value.may_split or not is_certainly_flag
                options.may_gain_flags |= value.may_become_flag and may_stand_alone
            is_switch = _KNOWN_SWITCH.fullmatch(flag) or (value_flags and len(flag) == 2)
            may_be_value = not (value or is_switch)
            if value:
                may_be_value = value.may_split  # It may expand to nothing.
                options.values.append((flag, value))
    return options


def constant_analyzer(decision: PolicyDecision) -> Analyzer:
    return lambda _args: Behavior(decision)


def unsafe_flag(flag: str) -> PolicyDecision:
    return ask("flag", "", f"can write or run something with {flag}")


def _take_flags(
    word: Word, takes_value: list[str], options: ParsedArguments
) -> tuple[str, Word | None]:
    """Records the flags in one word. Returns the last one, and its value if that is attached."""
    if word.text.startswith("--"):
        name, has_value, value = word.template.partition("=")
        options.flags.append(flag := Word(name).text)
        return flag, Word(value) if has_value else None
    for index, letter in enumerate(word.template[1:], 2):
        options.flags.append(flag := f"-{letter}")
        if flag in takes_value:
            return flag, Word(word.template[index:]) if word.template[index:] else None
    return flag, None


def _matches_flag(flag: str, known: list[str]) -> bool:
    return flag in known or (flag.startswith("--") and any(k.startswith(flag) for k in known))
