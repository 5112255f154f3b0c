"""Programs that run other commands. What they run is judged like any other command."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial
from itertools import takewhile

from skfiy.policy.decisions import PolicyDecision
from skfiy.policy.shell.behavior import (
    CHANGES,
    CHANGES_SHELL,
    DESTROYS,
    PRIVILEGED,
    READS,
    READS_ENVIRONMENT,
    RUNS_CODE,
    UNSAFE_EXPANSION,
    Analyzer,
    Behavior,
    ReadOnlyProgram,
    parse_arguments,
    unsafe_flag,
)
from skfiy.policy.shell.paths import is_disposable
from skfiy.policy.shell.syntax import ANY_WORDS, UNKNOWN, WHOLE, Word

MAX_GUESSES = 6
SHELLS = ("sh", "bash", "zsh", "dash", "ash", "ksh", "mksh", "fish", "csh", "tcsh", "pwsh")
_BEFORE_COMMAND = re.compile(r"run|exec|dlx|tool|[\d.,]+[smh]?|\w+=\S*")
_FIND_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_FIND_WRITES = ("-delete", "-fprint", "-fprint0", "-fprintf", "-fls")
_FIND_VALUED = re.compile(r"-(i?(name|path|regex|wholename)|newer(mt)?|type|size|[acm](time|min))")
_FIND_PLAIN = re.compile(
    r"-(i?name|i?path|type|(max|min)depth|[acm](time|min)|size|empty|depth|prune|print0?|delete|a)"
)
_FIND_NAMES = r"-i?name \S+(?: -o -i?name \S+)*"
_FOUND = f"./{WHOLE}{UNKNOWN}"
_WIPES_FOLDER = re.compile(r"\b(rmtree|rm_rf?|remove_tree)\b|\brm(dir)?Sync\([^)]*recursive")


@dataclass(frozen=True)
class Wrapper:
    """Takes these flags and so many operands, and runs the rest."""

    switches: str = ""
    valued: str = ""
    skips: int = 0
    decided: PolicyDecision = READS

    def __call__(self, args: Sequence[Word]) -> Behavior:
        options = parse_arguments(args, self.valued, stops=True)
        own = [*options.operands[: self.skips], *(value for _, value in options.values)]
        is_open = any(word.may_be_several for word in own)
        if is_open or not options.has_only(f"{self.switches} {self.valued}"):
            return guess(args, RUNS_CODE if self.decided is READS else self.decided)
        return Behavior(self.decided, commands=[options.operands[self.skips :]], writes=())


def guess(args: Sequence[Word], decided: PolicyDecision = RUNS_CODE, skips: int = 0) -> Behavior:
    """For a program whose flags are not known here, so that an operand may be a flag's value."""
    starts = []
    for at, word in enumerate(args):
        if word.text.startswith("-") or _BEFORE_COMMAND.fullmatch(word.text):
            continue
        starts.append(at)
        skips -= not (at and args[at - 1].text.startswith("-"))
        if skips < 0 or len(starts) == MAX_GUESSES:
            break
    scripts = [args[at] for at in starts if " " in args[at].text]
    return Behavior(decided, [args[at:] for at in starts], scripts, is_guess=True)


def _alias(args: Sequence[Word]) -> Behavior:
    return Behavior(CHANGES_SHELL, scripts=[Word(w.template.partition("=")[2]) for w in args])


def _env(args: Sequence[Word]) -> Behavior:
    use = Wrapper("-i --ignore-environment", "-u --unset")(args)
    if use.is_guess:
        texts = parse_arguments(args, "-S --split-string").given("-S --split-string")
        return replace(use, scripts=[*use.scripts, *texts])
    words = [word for word in use.commands[0] if word.template != "-"]
    pairs = list(takewhile(lambda word: re.match(r"[^=/]+=", word.template), words))
    sets = [(name, Word(value)) for name, _, value in (p.template.partition("=") for p in pairs)]
    command = words[len(pairs) :]
    decided = UNSAFE_EXPANSION if any(pair.may_be_several for pair in pairs) else READS
    return Behavior(decided if command else READS_ENVIRONMENT, [command], sets=sets, writes=())


def _command(args: Sequence[Word]) -> Behavior:
    return (
        Behavior(READS) if parse_arguments(args, stops=True).find("-v -V") else Wrapper("-p")(args)
    )


def _xargs(args: Sequence[Word]) -> Behavior:
    """What it reads becomes arguments, which may be flags."""
    switches = "-0 -r -t -x --null --no-run-if-empty --verbose"
    valued = "-I -n -L -P -s -d --max-args --max-procs --delimiter"
    use = Wrapper(switches, valued)(args)
    if use.is_guess:
        return replace(use, commands=[[*each, ANY_WORDS] for each in use.commands], is_bulk=True)
    command = use.commands[0] or [Word("echo")]
    for hole in parse_arguments(args, valued, stops=True).given("-I"):
        if not (hole.is_literal and hole.text):
            return guess(args)
        command = _fill(command, hole.text, WHOLE + UNKNOWN)
    return replace(use, commands=[[*command, ANY_WORDS]], is_bulk=True)


def _parallel(args: Sequence[Word]) -> Behavior:
    use = guess(args)
    return replace(use, commands=[[*each, ANY_WORDS] for each in use.commands], is_bulk=True)


def _fill(words: Sequence[Word], hole: str, value: str) -> list[Word]:
    def fill(word: Word) -> Word:
        if not word.is_literal:
            return ANY_WORDS if hole in word.text else word
        return Word(word.text.replace(hole, value))

    return list(map(fill, words))


def _find(args: Sequence[Word]) -> Behavior:
    commands, rest, disposable = [], iter(args), _disposable_finds(args)
    for word in rest:
        if word.text in _FIND_RUNS:
            commands.append(_action(rest, disposable.template if disposable else _FOUND))
    decided = _find_itself(args, is_disposable=bool(disposable))
    return Behavior(decided, commands, is_bulk=True, lists=None if commands else disposable)


def _disposable_finds(args: Sequence[Word]) -> Word | None:
    """A path like those that it finds, if it looks only for caches by name."""
    tests = list(takewhile(lambda word: word.text not in (*_FIND_RUNS, "-delete", "-print"), args))
    # Of `-name A -o -name B`, in brackets or as all there is, each name counts. After any other
    # -o, no test is sure to hold.
    text = " ".join(word.text.replace(" ", "_") for word in tests)
    text = re.sub(rf"\( ({_FIND_NAMES}) \)", lambda m: m[1].replace(" -o ", " "), text)
    if re.fullmatch(rf"([^-]\S* )*{_FIND_NAMES}", text):
        text = text.replace(" -o ", " ")
    names = [Word(f"{_FOUND}/{name}") for name in re.findall(r"(?<!\S)-i?name (\S+)", text)]
    flags = re.findall(r"(?<!\S)(?:-[a-z]\w*|[!(),])(?!\S)", text)
    is_plain = all(map(_FIND_PLAIN.fullmatch, flags)) and not any(w.is_computed for w in tests)
    is_last = not any(word.text in ("-o", "-or", ",", "-printf") for word in args[len(tests) :])
    return names[0] if names and is_plain and is_last and all(map(is_disposable, names)) else None


def _find_itself(args: Sequence[Word], is_disposable: bool) -> PolicyDecision:
    # Wherever it stands: which words are values depends on each version's tests.
    if any(word.text == "-delete" for word in args):
        is_empty = re.fullmatch(r"\S+( -type d -empty| -empty -type d) -delete", _joined(args).text)
        return CHANGES if is_disposable or is_empty else DESTROYS
    if flag := next((w.text for w in args if w.text in (*_FIND_WRITES, "-files0-from")), None):
        return unsafe_flag(flag)
    texts = ["", "", *(word.template for word in args)]
    for word, earlier, last in zip(args, texts, texts[1:], strict=False):
        is_value = _FIND_VALUED.fullmatch(last) and not re.match("-(?!(o|a|not)$)", earlier)
        if _may_act(word) and (word.may_be_several or not is_value):
            return UNSAFE_EXPANSION
    return READS


def _action(rest: Iterator[Word], found: str) -> list[Word]:
    """The command of an -exec. What is found starts with one of find's paths, so it is no flag."""
    command: list[Word] = []
    for word in rest:
        if word.text == ";":
            break
        if word.text == "+" and command[-1:] == [Word("{}")]:
            command.append(Word("{}"))
            break
        command.append(word)
    return _fill(command, "{}", found)


def _may_act(word: Word) -> bool:
    """find has no attached values, so a glob matters only if it can match a whole action."""
    if word.is_computed or not word.is_glob:
        return word.may_become_flag
    pattern = re.sub(r"\[(.*\]|.*)", "*", word.text)
    return any(fnmatchcase(action, pattern) for action in (*_FIND_RUNS, *_FIND_WRITES, ";"))


def _fd(args: Sequence[Word]) -> Behavior:
    decided = ReadOnlyProgram("-x -X --exec --exec-batch", "-e -t -d -E").decide(args)
    runs = (at for at, word in enumerate(args) if re.fullmatch("-[xX]|--exec.*", word.text))
    command = args[next(runs, len(args)) + 1 :]
    return Behavior(decided, [[*command, Word(_FOUND)]] if command else [], is_bulk=True)


def _shell(name: str) -> Analyzer:
    def use(args: Sequence[Word]) -> Behavior:
        options = parse_arguments(args, "-o -O --rcfile --init-file", stops=True)
        if "-c" not in options.flags or not options.operands:
            is_from_input = "-s" in options.flags or _is_input(options.operands)
            return _runs_file(options.operands, is_from_input)
        script = options.operands[0]
        is_plain = options.has_only("-c -e -u -x -l -o --login --norc --noprofile")
        is_plain &= all(value.template == "pipefail" for _, value in options.values)
        # dash splits these into other commands than bash does.
        is_alike = name in ("bash", "zsh") or (
            name in ("sh", "dash") and not re.search(r"\[\[|\$'|&>", script.text)
        )
        decided = READS if is_plain and is_alike else RUNS_CODE
        return Behavior(decided, scripts=[script], shows=options.operands[1:], writes=args[2:])

    return use


def _is_input(operands: Sequence[Word]) -> bool:
    return not operands or bool(re.fullmatch(r"-|/dev/stdin|/dev/fd/\d+", operands[0].text))


def interpreter(args: Sequence[Word]) -> Behavior:
    options = parse_arguments(args, stops=True)
    has_code = options.find("-c -e -E -m -p -r")
    if has_code and any(_WIPES_FOLDER.search(word.text) for word in args):
        return Behavior(DESTROYS)
    return _runs_file(options.operands, not has_code and _is_input(options.operands))


def _runs_file(words: Sequence[Word], runs_input: bool) -> Behavior:
    """A script or a module is known by its name, as in `python manage.py flush`."""
    if runs_input:
        return Behavior(RUNS_CODE, runs_input=True)
    return Behavior(RUNS_CODE, [words], is_guess=True, is_apart=True)


def _joined(words: Sequence[Word]) -> Word:
    return Word(" ".join(word.template for word in words))


def _watch(args: Sequence[Word]) -> Behavior:
    use = Wrapper("-d -t -c --differences --no-title --color", "-n --interval")(args)
    return use if use.is_guess else Behavior(READS, scripts=[_joined(use.commands[0])])


def _sudo(args: Sequence[Word]) -> Behavior:
    return guess(args, PRIVILEGED)


_RUNNERS = """
    setsid ionice chrt unshare nsenter strace ltrace dtruss expect unbuffer
    entr hyperfine xvfb-run dbus-run-session dbus-launch systemd-run sandbox-exec bwrap
    fakeroot busybox toybox chronic coproc repeat trap uv uvx npx pnpx bunx pipx poetry
    pipenv pdm hatch conda bundle mise
"""

WRAPPERS: dict[str, Analyzer] = {
    **dict.fromkeys(_RUNNERS.split(), guess),
    **dict.fromkeys(("flock", "script", "direnv", "taskset"), partial(guess, skips=1)),
    **dict.fromkeys(("pnpm", "yarn"), lambda args: replace(guess(args), is_apart=True)),
    "alias": _alias,
    "parallel": _parallel,
    **dict.fromkeys(("sudo", "sudoedit", "su", "doas", "pkexec", "run0", "runuser"), _sudo),
    **dict.fromkeys(("builtin", "noglob", "nocorrect"), Wrapper()),
    **dict.fromkeys(("fd", "fdfind"), _fd),
    **{name: _shell(name) for name in SHELLS},
    **dict.fromkeys(("source", "."), lambda args: _runs_file(args, bool(args) and _is_input(args))),
    "caffeinate": Wrapper("-d -i -m -s -u", "-t"),
    "command": _command,
    "env": _env,
    "eval": lambda args: Behavior(RUNS_CODE, scripts=[_joined(args)], writes=()),
    "exec": Wrapper("-c -l", "-a", decided=CHANGES_SHELL),
    "find": _find,
    "nice": Wrapper(valued="-n --adjustment"),
    "nohup": Wrapper(decided=CHANGES),
    "stdbuf": Wrapper(valued="-i -o -e"),
    "time": Wrapper("-p -v -l -h"),
    "timeout": Wrapper("-v --foreground --preserve-status", "-k -s --kill-after --signal", skips=1),
    "watch": _watch,
    "xargs": _xargs,
}
