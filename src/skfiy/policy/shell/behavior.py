"""What a program does with the arguments that it is given."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from skfiy.policy.decisions import PolicyDecision, allow, ask, deny
from skfiy.policy.shell.syntax import Word


@dataclass(frozen=True)
class Behavior:
    decided: PolicyDecision
    """Of the program itself. Its part is filled in later."""
    commands: Sequence[Sequence[Word]] = ()
    """Those that it runs."""
    scripts: Sequence[Word] = ()
    """Shell text that it runs."""
    is_guess: bool = False
    """The commands and scripts may be none, so they count only where they are denied."""
    is_apart: bool = False
    """They run on another machine or by a script's name, so only destruction and rules count."""
    is_bulk: bool = False
    """It runs them for each of many files."""
    sets: Sequence[tuple[str, Word]] = ()
    shows: Sequence[Word] = ()
    """The files whose contents it may give away."""
    is_recursive: bool = False
    writes: Sequence[Word] | None = None
    """The files that it may change, if it is not just reading. By default, any argument."""
    trees: Sequence[Word] = ()
    """Those of them that it changes or moves with all that is below."""
    removes: Sequence[Word] = ()
    """Single files that it removes, unless one of these words stands for many."""
    lists: Word | None = None
    """What each line of its output is like, if that is known to be disposable."""
    runs_input: bool = False
    """It takes its standard input for a program."""
    runs_statements: bool = False
    """It gives its standard input to a database."""


Analyzer = Callable[[Sequence[Word]], Behavior]

READS = allow("read-only", "", "only reads")
UNKNOWN_PROGRAM = ask("unknown-program", "", "is not known to only read")
CHANGES = ask("change", "", "makes changes")
RUNS_CODE = ask("runs-code", "", "runs code that skfiy does not read")
CHANGES_SHELL = ask("shell", "", "changes how the shell runs later commands")
READS_ENVIRONMENT = ask("environment", "", "reads the environment, which may hold secrets")
READS_SECRETS = ask("secret", "", "may read keys or passwords")
DESTROYS = deny("destructive", "", "destroys what cannot be brought back")
PRIVILEGED = deny("privileged", "", "needs or changes the system's privileges")
AUTOMATES = deny("automation", "", "drives other programs past the gate")
RUNS_UNSEEN_CODE = deny("piped-installer", "", "runs code that nobody has seen")


def unsafe_flag(flag: str) -> PolicyDecision:
    return ask("flag", "", f"can write or run something with {flag}")


UNSAFE_EXPANSION = ask(
    "expansion", "", "has an argument that could expand to one that writes or runs"
)
UNSAFE_OPERAND = ask("operand", "", "has an operand that it would write to or set")


def always(decided: PolicyDecision) -> Analyzer:
    return lambda _args: Behavior(decided)


_SWITCH = re.compile(
    "--(oneline|(short|num)?stat|cached|staged|name-only|name-status|follow|all|graph|patch"
    "|reverse|hidden|files|no-[a-z-]+)"
)


@dataclass
class ParsedArguments:
    flags: list[str] = field(default_factory=list)
    """One at a time and without their values: `-n`, `--output`."""
    values: list[tuple[str, Word]] = field(default_factory=list)
    operands: list[Word] = field(default_factory=list)
    is_open: bool = False
    """An expansion could add a flag."""

    def find(self, names: str) -> str:
        """The first flag that is among the names, or is short for a long one, as getopt allows."""
        known = names.split()
        return next((flag for flag in self.flags if _is_among(flag, known)), "")

    def given(self, names: str) -> list[Word]:
        known = names.split()
        return [value for flag, value in self.values if _is_among(flag, known)]

    def has_only(self, names: str) -> bool:
        return not self.is_open and set(self.flags) <= set(names.split())


def parse_arguments(args: Sequence[Word], valued: str = "", stops: bool = False) -> ParsedArguments:
    """`valued` lists the flags that take a value. With `stops`, an operand ends the flags."""
    options, takes_value, rest = ParsedArguments(), valued.split(), iter(args)
    may_be_value = False
    for word in rest:
        text = word.text
        # After a flag that is not known here, `--` or `-k` may be just that flag's value.
        is_sure, may_be_value = not may_be_value, False
        options.is_open |= word.may_become_flag
        if text == "--" and word.is_literal:
            options.operands += (after := list(rest))
            options.is_open |= not is_sure and any(each.may_become_flag for each in after)
        elif not text.startswith("-") or text == "-":
            options.operands += [word, *rest] if stops else [word]
        else:
            flag, value = _take_flags(word, takes_value, options)
            if value is None and flag in takes_value and (value := next(rest, None)):
                options.is_open |= value.may_become_flag and (value.may_be_several or not is_sure)
            may_be_value = not (value or _SWITCH.fullmatch(flag) or (valued and len(flag) == 2))
            if value:
                may_be_value = value.may_be_several  # It may be no word at all.
                options.values.append((flag, value))
    return options


def _take_flags(
    word: Word, takes_value: list[str], options: ParsedArguments
) -> tuple[str, Word | None]:
    """Gives the last of the word's flags, and its value if that is attached."""
    if word.text.startswith("--"):
        name, has_value, value = word.template.partition("=")
        options.flags.append(flag := Word(name).text)
        return flag, Word(value) if has_value else None
    for index, letter in enumerate(word.template[1:], 2):
        options.flags.append(flag := f"-{letter}")
        if flag in takes_value:
            return flag, Word(word.template[index:]) if word.template[index:] else None
    return flag, None


def _is_among(flag: str, known: list[str]) -> bool:
    return flag in known or (flag.startswith("--") and any(k.startswith(flag) for k in known))


@dataclass(frozen=True)
class ReadOnlyProgram:
    """A program that only reads, unless it gets one of these flags or too many operands."""

    unsafe: str = ""
    valued: str = ""
    """Only flags that take a value in every version."""
    operands: int | None = None
    shows_files: bool = True

    def __call__(self, args: Sequence[Word]) -> Behavior:
        # A file that is taken for a list of names comes back in the error messages.
        shows = self.shows_files or parse_arguments(args).find("--files0-from --fromfile")
        return Behavior(self.decide(args), shows=args if shows else ())

    def decide(self, args: Sequence[Word]) -> PolicyDecision:
        options = parse_arguments(args, self.valued)
        # Each word by itself, so that a flag counts even where it seems to be a value.
        alone = (
            parse_arguments([word], self.valued).find(self.unsafe) for word in args if self.unsafe
        )
        if flag := next(filter(None, alone), None):
            return unsafe_flag(flag)
        if options.is_open and (self.unsafe or self.operands is not None):
            return UNSAFE_EXPANSION
        if self.operands is None:
            return READS
        if any(word.may_be_several for word in [*options.operands, *dict(options.values).values()]):
            return UNSAFE_EXPANSION
        # On BSD the first operand ends the flags, and what follows it is a file.
        count = len(parse_arguments(args, self.valued, stops=True).operands)
        return UNSAFE_OPERAND if count > self.operands else READS
