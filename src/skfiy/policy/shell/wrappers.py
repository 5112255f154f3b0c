"""Programs that run other commands, which are then classified like any other."""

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
_FIND_VALUE_TEST = re.compile(
    r"-(i?(name|path|regex|wholename)|newer(mt)?|type|size|[acm](time|min))"
)
_FIND_PLAIN_TEST = re.compile(
    r"-(i?name|i?path|type|(max|min)depth|[acm](time|min)|size|empty|depth|prune|print0?|delete|a)"
)
_FIND_NAMES = r"-i?name \S+(?: -o -i?name \S+)*"
_FOUND_PATH = f"./{WHOLE}{UNKNOWN}"
_WIPES_FOLDER = re.compile(r"\b(rmtree|rm_rf?|remove_tree)\b|\brm(dir)?Sync\([^)]*recursive")

_RUNNERS = """
    setsid ionice chrt unshare nsenter strace ltrace dtruss expect unbuffer
    entr hyperfine xvfb-run dbus-run-session dbus-launch systemd-run sandbox-exec bwrap
    fakeroot busybox toybox chronic coproc repeat trap uv uvx npx pnpx bunx pipx poetry
    pipenv pdm hatch conda bundle mise
"""


@dataclass(frozen=True)
class Wrapper:
    """A program such as `nice`, which runs the command after its flags and `skips` operands."""

    switches: str = ""
    value_flags: str = ""
    skips: int = 0
    default: PolicyDecision = READS

    def __call__(self, args: Sequence[Word]) -> Behavior:
        options = parse_arguments(args, self.value_flags, stop_at_operand=True)
        own = [*options.operands[: self.skips], *(value for _, value in options.values)]
        is_open = any(word.may_split for word in own)
        if is_open or not options.has_only(f"{self.switches} {self.value_flags}"):
            return guess_command(args, RUNS_CODE if self.default is READS else self.default)
        return Behavior(self.default, commands=[options.operands[self.skips :]], writes=())


def guess_command(
    args: Sequence[Word], decision: PolicyDecision = RUNS_CODE, skips: int = 0
) -> Behavior:
    """Guesses where the command starts, for a wrapper whose flags are unknown.

    Any operand may be a flag's value, so several starting points are tried.
    """
    starts = []
    for index, word in enumerate(args):
        if word.text.startswith("-") or _BEFORE_COMMAND.fullmatch(word.text):
            continue
        starts.append(index)
        if index == 0 or not args[index - 1].text.startswith("-"):
            skips -= 1
        if skips < 0 or len(starts) == MAX_GUESSES:
            break
    scripts = [args[index] for index in starts if " " in args[index].text]
    return Behavior(decision, [args[index:] for index in starts], scripts, is_guess=True)


def _analyze_alias(args: Sequence[Word]) -> Behavior:
    return Behavior(CHANGES_SHELL, scripts=[Word(w.template.partition("=")[2]) for w in args])


def _analyze_env(args: Sequence[Word]) -> Behavior:
    behavior = Wrapper("-i --ignore-environment", "-u --unset")(args)
    if behavior.is_guess:
        texts = parse_arguments(args, "-S --split-string").values_of("-S --split-string")
        return replace(behavior, scripts=[*behavior.scripts, *texts])
    words = [word for word in behavior.commands[0] if word.template != "-"]
    pairs = list(takewhile(lambda word: re.match(r"[^=/]+=", word.template), words))
    sets = [(name, Word(value)) for name, _, value in (p.template.partition("=") for p in pairs)]
    command = words[len(pairs) :]
    decision = UNSAFE_EXPANSION if any(pair.may_split for pair in pairs) else READS
    return Behavior(decision if command else READS_ENVIRONMENT, [command], sets=sets, writes=())


def _analyze_command_builtin(args: Sequence[Word]) -> Behavior:
    if parse_arguments(args, stop_at_operand=True).find("-v -V"):
        return Behavior(READS)
    return Wrapper("-p")(args)


def _analyze_xargs(args: Sequence[Word]) -> Behavior:
    """xargs turns its input into arguments, which may be flags."""
    switches = "-0 -r -t -x --null --no-run-if-empty --verbose"
    value_flags = "-I -n -L -P -s -d --max-args --max-procs --delimiter"
    behavior = Wrapper(switches, value_flags)(args)
    if behavior.is_guess:
        return replace(
            behavior, commands=[[*each, ANY_WORDS] for each in behavior.commands], is_bulk=True
        )
    command = behavior.commands[0] or [Word("echo")]
    for placeholder in parse_arguments(args, value_flags, stop_at_operand=True).values_of("-I"):
        if not (placeholder.is_literal and placeholder.text):
            return guess_command(args)
        command = _fill_placeholder(command, placeholder.text, WHOLE + UNKNOWN)
    return replace(behavior, commands=[[*command, ANY_WORDS]], is_bulk=True)


def _analyze_parallel(args: Sequence[Word]) -> Behavior:
    behavior = guess_command(args)
    return replace(
        behavior, commands=[[*each, ANY_WORDS] for each in behavior.commands], is_bulk=True
    )


def _fill_placeholder(words: Sequence[Word], placeholder: str, value: str) -> list[Word]:
    def fill(word: Word) -> Word:
        if not word.is_literal:
            return ANY_WORDS if placeholder in word.text else word
        return Word(word.text.replace(placeholder, value))

    return list(map(fill, words))


def _analyze_find(args: Sequence[Word]) -> Behavior:
    commands, rest, disposable = [], iter(args), _sample_disposable_match(args)
    for word in rest:
        if word.text in _FIND_RUNS:
            commands.append(
                _read_exec_command(rest, disposable.template if disposable else _FOUND_PATH)
            )
    decision = _find_decision(args, is_disposable=bool(disposable))
    return Behavior(decision, commands, is_bulk=True, lists=None if commands else disposable)


def _sample_disposable_match(args: Sequence[Word]) -> Word | None:
    """Returns a sample of the paths that find would match, if it only looks for caches by name."""
    tests = list(takewhile(lambda word: word.text not in (*_FIND_RUNS, "-delete", "-print"), args))
    # `-name A -o -name B` is understood when it is in parentheses or is the whole expression.
    # After any other -o, no test is certain to apply.
    text = " ".join(word.text.replace(" ", "_") for word in tests)
    text = re.sub(rf"\( ({_FIND_NAMES}) \)", lambda m: m[1].replace(" -o ", " "), text)
    if re.fullmatch(rf"([^-]\S* )*{_FIND_NAMES}", text):
        text = text.replace(" -o ", " ")
    names = [Word(f"{_FOUND_PATH}/{name}") for name in re.findall(r"(?<!\S)-i?name (\S+)", text)]
    flags = re.findall(r"(?<!\S)(?:-[a-z]\w*|[!(),])(?!\S)", text)
    has_expansion = any(word.has_expansion for word in tests)
    is_plain = all(map(_FIND_PLAIN_TEST.fullmatch, flags)) and not has_expansion
    is_last = not any(word.text in ("-o", "-or", ",", "-printf") for word in args[len(tests) :])
    return names[0] if names and is_plain and is_last and all(map(is_disposable, names)) else None


def _find_decision(args: Sequence[Word], is_disposable: bool) -> PolicyDecision:
    # -delete counts in any position, as versions of find differ in which words are values.
    if any(word.text == "-delete" for word in args):
        is_empty = re.fullmatch(
            r"\S+( -type d -empty| -empty -type d) -delete", _join_words(args).text
        )
        return CHANGES if is_disposable or is_empty else DESTROYS
    if flag := next((w.text for w in args if w.text in (*_FIND_WRITES, "-files0-from")), None):
        return unsafe_flag(flag)
    texts = ["", "", *(word.template for word in args)]
    for word, earlier, last in zip(args, texts, texts[1:], strict=False):
        is_value = _FIND_VALUE_TEST.fullmatch(last) and not re.match("-(?!(o|a|not)$)", earlier)
        if _may_become_find_action(word) and (word.may_split or not is_value):
            return UNSAFE_EXPANSION
    return READS


def _read_exec_command(rest: Iterator[Word], found: str) -> list[Word]:
    """Reads the command of find's -exec. A found path starts with a root, so is never a flag."""
    command: list[Word] = []
    for word in rest:
        if word.text == ";":
            break
        if word.text == "+" and command[-1:] == [Word("{}")]:
            command.append(Word("{}"))
            break
        command.append(word)
    return _fill_placeholder(command, "{}", found)


def _may_become_find_action(word: Word) -> bool:
    """find has no attached values, so a glob matters only if it can match a whole action."""
    if word.has_expansion or not word.is_glob:
        return word.may_become_flag
    pattern = re.sub(r"\[(.*\]|.*)", "*", word.text)
    return any(fnmatchcase(action, pattern) for action in (*_FIND_RUNS, *_FIND_WRITES, ";"))


def _analyze_fd(args: Sequence[Word]) -> Behavior:
    decision = ReadOnlyProgram("-x -X --exec --exec-batch", "-e -t -d -E").decide(args)
    runs = (index for index, word in enumerate(args) if re.fullmatch("-[xX]|--exec.*", word.text))
    command = args[next(runs, len(args)) + 1 :]
    return Behavior(decision, [[*command, Word(_FOUND_PATH)]] if command else [], is_bulk=True)


def _shell_analyzer(name: str) -> Analyzer:
    def analyze(args: Sequence[Word]) -> Behavior:
        options = parse_arguments(args, "-o -O --rcfile --init-file", stop_at_operand=True)
        if "-c" not in options.flags or not options.operands:
            is_from_input = "-s" in options.flags or _is_stdin(options.operands)
            return _script_file_behavior(options.operands, is_from_input)
        script = options.operands[0]
        is_plain = options.has_only("-c -e -u -x -l -o --login --norc --noprofile")
        is_plain &= all(value.template == "pipefail" for _, value in options.values)
        # dash splits these into other commands than bash does.
        has_bashism = re.search(r"\[\[|\$'|&>", script.text)
        parses_like_bash = name in ("bash", "zsh") or (name in ("sh", "dash") and not has_bashism)
        decision = READS if is_plain and parses_like_bash else RUNS_CODE
        return Behavior(decision, scripts=[script], exposes=options.operands[1:], writes=args[2:])

    return analyze


def _is_stdin(operands: Sequence[Word]) -> bool:
    return not operands or bool(re.fullmatch(r"-|/dev/stdin|/dev/fd/\d+", operands[0].text))


def interpreter(args: Sequence[Word]) -> Behavior:
    options = parse_arguments(args, stop_at_operand=True)
    has_code = options.find("-c -e -E -m -p -r")
    if has_code and any(_WIPES_FOLDER.search(word.text) for word in args):
        return Behavior(DESTROYS)
    return _script_file_behavior(options.operands, not has_code and _is_stdin(options.operands))


def _script_file_behavior(words: Sequence[Word], runs_input: bool) -> Behavior:
    """Classifies a script or a module by its name, as in `python manage.py flush`."""
    if runs_input:
        return Behavior(RUNS_CODE, runs_input=True)
    return Behavior(RUNS_CODE, [words], is_guess=True, is_indirect=True)


def _join_words(words: Sequence[Word]) -> Word:
    return Word(" ".join(word.template for word in words))


def _analyze_watch(args: Sequence[Word]) -> Behavior:
    behavior = Wrapper("-d -t -c --differences --no-title --color", "-n --interval")(args)
    if behavior.is_guess:
        return behavior
    return Behavior(READS, scripts=[_join_words(behavior.commands[0])])


def _analyze_sudo(args: Sequence[Word]) -> Behavior:
    return guess_command(args, PRIVILEGED)


WRAPPERS: dict[str, Analyzer] = {
    **dict.fromkeys(_RUNNERS.split(), guess_command),
    **dict.fromkeys(("flock", "script", "direnv", "taskset"), partial(guess_command, skips=1)),
    **dict.fromkeys(("pnpm", "yarn"), lambda args: replace(guess_command(args), is_indirect=True)),
    "alias": _analyze_alias,
    "parallel": _analyze_parallel,
    **dict.fromkeys(("sudo", "sudoedit", "su", "doas", "pkexec", "run0", "runuser"), _analyze_sudo),
    **dict.fromkeys(("builtin", "noglob", "nocorrect"), Wrapper()),
    **dict.fromkeys(("fd", "fdfind"), _analyze_fd),
    **{name: _shell_analyzer(name) for name in SHELLS},
    **dict.fromkeys(
        ("source", "."), lambda args: _script_file_behavior(args, bool(args) and _is_stdin(args))
    ),
    "caffeinate": Wrapper("-d -i -m -s -u", "-t"),
    "command": _analyze_command_builtin,
    "env": _analyze_env,
    "eval": lambda args: Behavior(RUNS_CODE, scripts=[_join_words(args)], writes=()),
    "exec": Wrapper("-c -l", "-a", default=CHANGES_SHELL),
    "find": _analyze_find,
    "nice": Wrapper(value_flags="-n --adjustment"),
    "nohup": Wrapper(default=CHANGES),
    "stdbuf": Wrapper(value_flags="-i -o -e"),
    "time": Wrapper("-p -v -l -h"),
    "timeout": Wrapper("-v --foreground --preserve-status", "-k -s --kill-after --signal", skips=1),
    "watch": _analyze_watch,
    "xargs": _analyze_xargs,
}
