"""Finds what a simple command does, from its program's name."""

import re
from collections.abc import Sequence
from dataclasses import replace

from skfiy.policy.decisions import ask
from skfiy.policy.places import own_state
from skfiy.policy.shell.builtins import BUILTINS
from skfiy.policy.shell.changers import CHANGERS
from skfiy.policy.shell.editors import awk, sed
from skfiy.policy.shell.git import git, without_options
from skfiy.policy.shell.readers import READERS, asks_version
from skfiy.policy.shell.tools import TOOLS, unknown
from skfiy.policy.shell.uses import READS, Program, Use
from skfiy.policy.shell.words import Word
from skfiy.policy.shell.wrappers import WRAPPERS, interpreter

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


def _skfiy(args: Sequence[Word]) -> Use:
    """Any other of its commands could approve, or begin a run in a looser mode."""
    words = " ".join(word.template for word in args if word.template != "--json")
    return Use(READS if _SKFIY_READS.fullmatch(words) else own_state(""))


def _interpreter(args: Sequence[Word]) -> Use:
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


_PROGRAMS: dict[str, Program] = {
    **CHANGERS,
    **TOOLS,
    **WRAPPERS,
    **BUILTINS,
    **dict.fromkeys(("awk", "gawk", "mawk", "nawk"), awk),
    "git": git,
    "sed": sed,
    "skfiy": _skfiy,
}


def name_of(program: Word) -> str:
    """As a Mac finds it, in any letter case, and as zsh reads `=rm` and `{rm`."""
    name = program.text.rpartition("/")[2].lstrip("={").casefold()
    if family := re.match(r"(mkfs|newfs|skfiy)[._@=]", name):
        return family[1]
    # Homebrew's GNU tools: gsed, grm.
    is_gnu = name.startswith("g") and not _is_known(name) and _is_known(name[1:])
    return name[1:] if is_gnu else name


def use_of(words: Sequence[Word]) -> Use:
    program, *args = words
    name = name_of(program)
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


def plain_words(words: Sequence[Word]) -> list[str]:
    """Without the spellings that would slip past a rule such as `git push *`."""
    name = name_of(words[0])
    args = without_options(words[1:]) if name == "git" else words[1:]
    return [name, *(word.text for word in args)]


def _use(name: str, args: Sequence[Word]) -> Use:
    if asks_version(name, args):
        return Use(READS)
    if name in READERS and ((use := READERS[name](args)).decided is READS or name not in _PROGRAMS):
        return use
    if name in _PROGRAMS:
        return _PROGRAMS[name](args)
    return _interpreter(args) if _INTERPRETER.fullmatch(name) else unknown(args)


def _is_known(name: str) -> bool:
    return name in _PROGRAMS or name in READERS
