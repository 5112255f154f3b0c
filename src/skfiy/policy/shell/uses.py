"""What a program does with the arguments that it is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from skfiy.policy.decisions import Decided, allow, ask, deny
from skfiy.policy.shell.words import Word


@dataclass(frozen=True)
class Use:
    decided: Decided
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


Program = Callable[[Sequence[Word]], Use]

READS = allow("read-only", "", "only reads")
UNKNOWN_PROGRAM = ask("unknown-program", "", "is not known to only read")
CHANGES = ask("change", "", "makes changes")
RUNS_CODE = ask("runs-code", "", "runs code that skfiy does not read")
CHANGES_SHELL = ask("shell", "", "changes how the shell runs later commands")
ENVIRONMENT = ask("environment", "", "reads the environment, which may hold secrets")
KEYS = ask("secret", "", "may read keys or passwords")
DESTROYS = deny("destructive", "", "destroys what cannot be brought back")
PRIVILEGED = deny("privileged", "", "needs or changes the system's privileges")
AUTOMATES = deny("automation", "", "drives other programs past the gate")
INSTALLS = deny("piped-installer", "", "runs code that nobody has seen")


def by_flag(flag: str) -> Decided:
    return ask("flag", "", f"can write or run something with {flag}")


EXPANDS = ask("expansion", "", "has an argument that could expand to one that writes or runs")
OPERAND = ask("operand", "", "has an operand that it would write to or set")


def always(decided: Decided) -> Program:
    return lambda _args: Use(decided)
