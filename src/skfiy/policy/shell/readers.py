"""Programs and shell builtins that only read, and the arguments that make them do more.

The flags cover both the GNU and the BSD versions.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

from skfiy.policy.decisions import ask
from skfiy.policy.shell.behavior import (
    CHANGES,
    CHANGES_SHELL,
    READS,
    READS_ENVIRONMENT,
    UNKNOWN_PROGRAM,
    UNSAFE_EXPANSION,
    UNSAFE_OPERAND,
    Analyzer,
    Behavior,
    ParsedArguments,
    ReadOnlyProgram,
    constant_analyzer,
    parse_arguments,
    unsafe_flag,
)
from skfiy.policy.shell.syntax import UNKNOWN, WHOLE, Word, unquoted

# No argument makes these write or run anything.
_SHOW_NAMES = """
    : true false echo pwd ls dir vdir stat du df wc basename dirname realpath readlink which whereis
    type whence where whoami id groups logname uname uptime w who users last tty locale nproc
    getconf seq sleep yes expr factor cal ncal clear free vmstat vm_stat lscpu lsblk lsusb lspci
    lsmod lsb_release sw_vers pgrep pidof pstree netstat lsattr getfacl namei mdls mdfind tr dirs
    cksum sum md5 md5sum sha1sum sha224sum sha256sum sha384sum sha512sum shasum b2sum
    help eza exa zipinfo
"""
_SHOW_CONTENTS = """
    cat tac head tail nl cut paste join comm cmp column colrm fold fmt pr expand unexpand rev od
    hexdump strings base32 numfmt tsort zcat bzcat
"""
_GREP_VALUE_FLAGS = "-e -f -m -A -B -d -D --regexp --file --include --exclude --exclude-dir"
_RG_VALUE_FLAGS = """
    -e -f -g -m -t -T -A -B -C -E -M -j -r -d --regexp --file --glob --iglob --type --type-not
    --replace --max-count --max-depth --context --sort --color
"""

_NAMES = r"( [\w@.:/-]+)*"
_JOURNAL_FLAGS = """
    -b -e -f -g -k -n -o -p -r -t -u -x --user --no-pager --since --until --unit --priority --lines
    --follow --reverse --output --grep --disk-usage --list-boots
"""
_PIP_FLAGS = "--format -o -f -v --outdated --user --local --files --not-required"
_NPM_READS = (
    rf"(ls|list|root|prefix|explain|why|outdated){_NAMES}|config get (registry|prefix|cache)"
)
_VERSION_MANAGERS = ("pyenv", "rbenv", "nodenv", "asdf", "nvm", "fnm")

_HAS_VERSION_FLAG = """
    python python3 pip pip3 uv node npm deno bun ruby gem perl php java javac rustc cargo gcc g++
    cc clang make cmake git gh docker curl wget bash zsh fish vim nvim nano tar sed awk find psql
    sqlite3 ruff mypy pytest tsc brew swift ffmpeg rm cp mv mkdir ln chmod rsync
    kubectl helm terraform aws gcloud podman pnpm yarn npx poetry conda dropdb shred sudo
"""
_OTHER_VERSION_FLAGS = {
    "-V": "python python3 pip pip3 uv cargo rustc tmux ssh",
    "-v": "node npm ruby perl php docker",
    "-version": "java javac ffmpeg",
    "version": "go git docker openssl",
}

MAX_SCRIPT_LENGTH = 1000
"""A longer sed or awk script always needs approval, which bounds the time spent on it."""

_UNSAFE_SCRIPT = ask("script", "", "has a script that may write files or run commands")
_SED_FLAGS = """
    -n -e -E -r -s -u -z --quiet --silent --expression --regexp-extended --separate --null-data
    --unbuffered --posix --sandbox
"""
_AWK_DIVISION = re.compile(
    r"(\b(?!(print|printf|return|in|else|do|case|exit|length|delete)\b)\w+|\]) */"
)
_AWK_SIDE_EFFECT = re.compile(r"system|getline|extension|ARG[VC]|SYMTAB|[@#]|\\\n|(?<!\|)\|(?!\|)")
_AWK_REDIRECT = re.compile(r"print[^;}>]*+>")

_EVALUATES = ask("evaluates", "", "evaluates a name, which can assign or run commands")
_HARMLESS_VARIABLE = re.compile(
    r"LANG|LANGUAGE|LC_[A-Z]+|TZ|NO_COLOR|FORCE_COLOR|CLICOLOR(_FORCE)?|COLUMNS|LINES|TERM|[A-Z]"
    r"|DIR|FILE"
)
# These are in lower case, but zsh, bash or a common program acts on them.
_SPECIAL_VARIABLE = re.compile(
    r"\w*path|prompt|psvar|watch|argv|histchars|fignore|auto_resume|options|commands|userdirs"
    r"|nameddirs|\w*(functions|aliases|_proxy)\w*|mapfile|npm_\w+|zle_\w+"
)
_PUBLIC_VARIABLE = re.compile(
    r"(OLD)?PWD|USER|USERNAME|LOGNAME|SHELL|SHLVL|HOSTNAME|HOST|OSTYPE|E?UID|PPID|RANDOM|SECONDS"
    r"|LINENO|PIPESTATUS|EDITOR|VISUAL|PAGER|DISPLAY|TERM_PROGRAM|TMUX|IFS|CI|VIRTUAL_ENV|NODE_ENV"
    r"|REPLY|XDG_\w+|\w*(PATH|HOME|DIR|ROOT|PREFIX|VERSION)|\W|\d+"
)
_SECRET_VARIABLE = re.compile(
    r"secret|token|passw|credential|api_?key|private_?key|_proxy", re.IGNORECASE
)
_NUMBER = re.compile(rf"-?\d+{WHOLE}?")
_COMPARISONS = ("-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-t")

_SHELL_STATE = "unset unalias shopt setopt unsetopt hash enable bind bindkey umask ulimit let fc r"


def _grep_analyzer(value_flags: str, unsafe: str = "", is_recursive: bool = False) -> Analyzer:
    """Builds an analyzer for a grep-like program, whose pattern is not treated as a file."""

    def analyze(args: Sequence[Word]) -> Behavior:
        options = parse_arguments(args, value_flags)
        has_pattern = options.find("-e -f --regexp --file") or "--files" in options.flags
        is_plain = not has_pattern and not any(w.may_split for w in options.operands[:1])
        files = options.operands[1:] if is_plain else options.operands
        is_deep = is_recursive or bool(options.find("-r -R -d --recursive --dereference-recursive"))
        if is_deep and not files:
            files = [Word(".")]
        chosen = options.values_of("-f -g --file --include --glob --iglob")
        return Behavior(
            ReadOnlyProgram(unsafe, value_flags).decide(args),
            exposes=[*files, *chosen],
            is_recursive=is_deep,
        )

    return analyze


def _analyze_diff(args: Sequence[Word]) -> Behavior:
    return Behavior(
        READS, exposes=args, is_recursive=bool(parse_arguments(args).find("-r --recursive"))
    )


def _analyze_date(args: Sequence[Word]) -> Behavior:
    """Analyzes `date`. An operand other than +FORMAT sets the clock, except with BSD's -j."""
    args = [word for word in args if not re.fullmatch(r"-I[a-z]*", word.template)]
    options = parse_arguments(args, "-d -f -r -v -z --date --file --reference")
    is_format = all(word.text.startswith("+") for word in options.operands)
    if flag := options.find("-s --set"):
        return Behavior(unsafe_flag(flag))
    if options.may_gain_flags:
        return Behavior(UNSAFE_EXPANSION)
    return Behavior(
        READS if is_format or "-j" in options.flags else UNSAFE_OPERAND,
        exposes=options.values_of("-f"),
    )


def _analyze_ps(args: Sequence[Word]) -> Behavior:
    """Analyzes `ps`. `ps e`, and -E on macOS, print each process's environment."""
    options = parse_arguments(args, "-o -O -p -u -U -g -G -t -C --sort --pid --ppid --format")
    has_e = any(re.fullmatch(r"[A-Za-df-z]*e[A-Za-z]*", word.text) for word in options.operands[:1])
    has_e |= any(re.fullmatch(r"w*ew*", word.text) for word in options.operands)
    is_column = any("env" in word.text for word in options.values_of("-o -O --format"))
    return Behavior(
        READS_ENVIRONMENT
        if has_e or is_column or options.may_gain_flags or options.find("-E")
        else READS
    )


def _analyze_jq(args: Sequence[Word]) -> Behavior:
    options = parse_arguments(args)
    if any(re.search(r"(?<![.\w/\"-])env\b(?![./])|\$\s*ENV", word.text) for word in args):
        return Behavior(READS_ENVIRONMENT)
    if options.find("-f --from-file") or any(word.has_expansion for word in options.operands[:1]):
        return Behavior(READS_ENVIRONMENT)
    # A filter such as .env or .key is not a file.
    is_filter_first = not options.find("--rawfile --slurpfile")
    return Behavior(READS, exposes=options.operands[1:] if is_filter_first else options.operands)


def _analyze_yq(args: Sequence[Word]) -> Behavior:
    """yq can also load files, and has more ways than jq to read the environment."""
    if any(re.search(r"(?<![.\w/])(strenv|envsubst|load\w*|eval\(|system)", w.text) for w in args):
        return Behavior(READS_ENVIRONMENT)
    is_plain = parse_arguments(args, "-o -p -I").has_only(
        "-r -e -y -P -C -M -N -o -p -I --output-format"
    )
    return _analyze_jq(args) if is_plain else Behavior(UNKNOWN_PROGRAM)


def _analyze_ip(args: Sequence[Word]) -> Behavior:
    """Analyzes `ip`, whose flags are whole words, and whose -b runs a file of commands."""
    words = " ".join(word.template for word in args)
    shown = r"(a|addr|address|r|route|l|link|n|neigh)( (show|list)( dev)?( \w+)?)?"
    return Behavior(READS if re.fullmatch(rf"(-([46scjo]|br|brief) )*{shown}", words) else CHANGES)


def _analyze_pager(args: Sequence[Word]) -> Behavior:
    """Analyzes a pager. `less` takes +COMMAND, and flags after a number or `$` in one word."""
    for word in args:
        is_safe = re.fullmatch(r"-[NSRrFXiIMmneEsfqQ]+|\+(\d+|[GF])|[^+-].*|-", word.text)
        if word.may_become_flag or not is_safe:
            return Behavior(unsafe_flag(word.text) if word.is_literal else UNSAFE_EXPANSION)
    return Behavior(READS, exposes=args)


def _analyze_xxd(args: Sequence[Word]) -> Behavior:
    """Analyzes `xxd`, whose flags do not combine, and which writes to its second operand."""
    text = "".join(f" {word.template.replace(' ', '_')}" for word in args)
    reads = re.fullmatch(r"( -[cglos] ?[-+]?\d\w*| -(ps|[abCeEipru]))*( [^-\s]\S*)?", text)
    if any(word.may_become_flag or word.may_split for word in args):
        return Behavior(UNSAFE_EXPANSION, exposes=args)
    return Behavior(READS if reads else UNSAFE_OPERAND, exposes=args)


def _analyze_tee(args: Sequence[Word]) -> Behavior:
    files = [word for word in parse_arguments(args).operands if word != Word("/dev/null")]
    return Behavior(CHANGES if files else READS)


def _analyze_tar(args: Sequence[Word]) -> Behavior:
    if args and re.fullmatch(r"[A-Za-z]+", args[0].template):
        letters = args[0].text
        # In the old style, as in `tar ft FILE`, f takes the next word wherever it stands.
        if "f" in letters:
            letters = f"{letters.replace('f', '')}f"
        args = [Word(f"-{letters}"), *args[1:]]
    options = parse_arguments(args, "-f --file")
    # An archive called host:file is fetched with a remote shell.
    is_local = all(w.is_literal and ":" not in w.text for w in options.values_of("-f --file"))
    lists = options.find("-t --list") and is_local
    harmless = "-t -f -v -z -j -J --list --file --verbose --gzip --bzip2 --xz"
    return Behavior(READS if lists and options.has_only(harmless) else CHANGES)


def _reads_only_with(flags: str, operands: str = "", needs: str = "") -> Analyzer:
    """Describes a program that only reads, given these flags and operands that match a pattern.

    If `needs` lists flags, one of them must be present.
    """

    def analyze(args: Sequence[Word]) -> Behavior:
        options = parse_arguments(args)
        rest = " ".join(word.text for word in options.operands)
        fits = options.has_only(flags) and re.fullmatch(operands, rest)
        is_exact = all(word.is_literal for word in args) or operands == ".*"
        # On BSD, a flag after an operand is a file.
        first = parse_arguments(args, stop_at_operand=True).flags
        is_mode = not needs or (set(first) & set(needs.split()) and Word("--") not in args)
        return Behavior(READS if fits and is_exact and is_mode else UNKNOWN_PROGRAM, exposes=args)

    return analyze


_DECOMPRESSOR = _reads_only_with(
    "-c -d -l -t -v --stdout --decompress --list --test", ".*", "-c -l -t --stdout"
)

READERS: dict[str, Analyzer] = {
    **dict.fromkeys(_SHOW_NAMES.split(), ReadOnlyProgram(shows_files=False)),
    **dict.fromkeys(_SHOW_CONTENTS.split(), ReadOnlyProgram()),
    **dict.fromkeys(("grep", "egrep", "fgrep", "zgrep"), _grep_analyzer(_GREP_VALUE_FLAGS)),
    **dict.fromkeys(("less", "more"), _analyze_pager),
    **dict.fromkeys(("gzip", "gunzip", "bzip2", "xz"), _DECOMPRESSOR),
    "rg": _grep_analyzer(_RG_VALUE_FLAGS, "--pre --hostname-bin", is_recursive=True),
    "diff": _analyze_diff,
    "date": _analyze_date,
    "jq": _analyze_jq,
    "yq": _analyze_yq,
    "ps": _analyze_ps,
    "tar": _analyze_tar,
    "tee": _analyze_tee,
    "base64": ReadOnlyProgram("-o --output"),
    "file": ReadOnlyProgram("-C --compile", "-m -e -F -P"),
    "iconv": ReadOnlyProgram("-o --output", "-f -t"),
    "lsof": ReadOnlyProgram("-D", shows_files=False),
    "shuf": ReadOnlyProgram("-o --output", "-n -i"),
    "sort": ReadOnlyProgram("-o --output --compress-program -T --temporary-directory", "-k -t -S"),
    "ss": ReadOnlyProgram("-K --kill -D --diag", shows_files=False),
    "tree": ReadOnlyProgram("-o -R", shows_files=False),
    "uniq": ReadOnlyProgram(value_flags="-f -s -w", operands=1),
    "xxd": _analyze_xxd,
    **dict.fromkeys(("arch", "alias", "umask", "mount"), _reads_only_with("")),
    **dict.fromkeys(("bat", "batcat"), _reads_only_with("-n -p --plain --number", ".*")),
    "dmesg": _reads_only_with("-T -H"),
    "getent": _reads_only_with("", r"(passwd|group|hosts)( [\w.-]+)?"),
    "journalctl": _reads_only_with(_JOURNAL_FLAGS, r"[\w@.: -]*"),
    "kill": _reads_only_with("-0 -l", r"[\d ]*", "-0 -l"),
    "ulimit": _reads_only_with("-a -n -u -s -H -S"),
    "crontab": _reads_only_with("-l", needs="-l"),
    "dpkg": _reads_only_with("-l -L -s -S --list --listfiles --status --search", ".*"),
    "dpkg-query": _reads_only_with(
        "-l -L -s -S -W --list --listfiles --status --search --show", ".*"
    ),
    "rpm": _reads_only_with("-q -a -i -l -f", r"[\w./+ -]*", "-q"),
    "hostname": _reads_only_with("-s -f -d -i -I -A --short --fqdn --domain"),
    "ifconfig": _reads_only_with("-a", r"[a-z]*\d*"),
    "ip": _analyze_ip,
    "man": _reads_only_with("-k -f -w -a", r"[\w.:+ -]+"),
    "sysctl": _reads_only_with("-a -n", r"[\w. ]*"),
    "top": _reads_only_with("-b -n -l -1 -c", r"[\d ]*"),
    "unzip": _reads_only_with("-l -t -q", ".*", "-l -t"),
    "apt": _reads_only_with("--installed --upgradable", rf"(list|show|search|policy){_NAMES}"),
    "apt-cache": _reads_only_with("", rf"(policy|search|show|depends|rdepends|madison){_NAMES}"),
    "rustup": _reads_only_with("--installed", "show|(toolchain|target|component) list"),
    **dict.fromkeys(_VERSION_MANAGERS, _reads_only_with("", "versions?|ls|list|current")),
    **dict.fromkeys(("timedatectl", "hostnamectl", "localectl"), _reads_only_with("", "(status)?")),
    "nvidia-smi": _reads_only_with("-L -q --query-gpu --format"),
    **dict.fromkeys(("cloc", "tokei"), _reads_only_with("--by-file --quiet", ".*")),
    "brew": _reads_only_with(
        "--prefix --versions", rf"((list|info|outdated|services list){_NAMES})?"
    ),
    "defaults": _reads_only_with("", rf"read{_NAMES}"),
    "diskutil": _reads_only_with("", rf"(list|info){_NAMES}"),
    **dict.fromkeys(
        ("fdisk", "sfdisk", "parted"), _reads_only_with("-l --list", "(/dev/\\w+)?", "-l --list")
    ),
    **dict.fromkeys(("iptables", "ip6tables"), _reads_only_with("-L -S -n -v", "[A-Z]*", "-L -S")),
    **dict.fromkeys(
        ("ufw", "csrutil", "fdesetup"), _reads_only_with("", "status( verbose| numbered)?")
    ),
    **dict.fromkeys(("conda", "mamba", "micromamba"), _reads_only_with("", "list|env list|info")),
    "go": _reads_only_with("", r"env( GO[A-Z]+)+"),
    "launchctl": _reads_only_with("", rf"list{_NAMES}"),
    "npm": _reads_only_with("-g --depth --all --json", _NPM_READS),
    **dict.fromkeys(
        ("pip", "pip3"), _reads_only_with(_PIP_FLAGS, rf"(list|show|freeze|check){_NAMES}")
    ),
    "uv": _reads_only_with("", rf"pip (list|show|freeze|check|tree){_NAMES}|(python|tool) list"),
    "systemctl": _reads_only_with(
        "--user --no-pager --failed --all --type --state", rf"(status|is-\w+|list-[\w-]+){_NAMES}"
    ),
    "tmux": _reads_only_with("-a", "ls|list-sessions|list-windows|list-panes"),
}


def asks_version(name: str, args: Sequence[Word]) -> bool:
    if len(args) != 1:
        return False
    flag = args[0].template
    known = (
        _HAS_VERSION_FLAG if flag in ("--version", "--help") else _OTHER_VERSION_FLAGS.get(flag, "")
    )
    return name in known.split()


def _regex_until(delimiter: str) -> str:
    """Returns a pattern for a regular expression and its closing delimiter."""
    stop = re.escape(delimiter)
    bracket = r"\[\^?+\]?+(?:\[:[a-z]+:\]|\\[^\]\[\n]|\[(?![:.=])|[^\]\[\\\n])*+\]"
    return rf"(?:\\.|{bracket}|[^\\\[{stop}\n])*+{stop}"


_SED_ADDRESS = rf"(?:\d+(?:~\d+)?|\$|[+~]\d+|/{_regex_until('/')}I?)"
_SED_SUBSTITUTE = "|".join(
    rf"s{re.escape(mark)}{_regex_until(mark)}(?:\\.|[^\\{re.escape(mark)}\n])*+{re.escape(mark)}"
    for mark in "/|#,:@!%_~;"
)
# Left out: w, W, e, r, R, the flags w and e of s, and a, i and c, which run to the line's end.
_SED_COMMAND = re.compile(
    rf"[\s;]*+(?:{_SED_ADDRESS}(?: *+, *+{_SED_ADDRESS})?)? *+!? *+"
    rf"(?:\{{|(?:[pPdDnNgGhHxlz=}}]|[qQ] ?\d*|(?:{_SED_SUBSTITUTE})[gpiImM\d]*"
    r"|y/[^/\\\n\[]*/[^/\\\n]*/|[:bt] ?\w*(?!\}))(?= *(?:[;\n}]|$)))"
)
_AWK_LITERAL = re.compile(r'"(?:[^"\\\n]|\\.)*+"|(?:^|(?<=[~(,{};!&|]))\s*/' + _regex_until("/"))


def sed(args: Sequence[Word]) -> Behavior:
    options = parse_arguments(args, "-e --expression")
    scripts = options.values_of("-e --expression")
    files = options.operands if scripts else options.operands[1:]
    # BSD's sed takes the first operand as the script, even if an -e follows it.
    leading = parse_arguments(args, "-e --expression", stop_at_operand=True)
    if not (scripts and leading.find("-e --expression")):
        scripts += options.operands[:1]
    if not options.has_only(_SED_FLAGS):
        return _unsafe_editor_use(options, _SED_FLAGS)
    if not all(script.is_literal for script in scripts):
        return Behavior(UNSAFE_EXPANSION)
    return Behavior(
        READS if all(_is_read_only_sed_script(s.text) for s in scripts) else _UNSAFE_SCRIPT,
        exposes=files,
    )


def awk(args: Sequence[Word]) -> Behavior:
    options = parse_arguments(args, "-F -v", stop_at_operand=True)
    if not options.has_only("-F -v") or not options.operands:
        return _unsafe_editor_use(options, "-F -v")
    script, *files = options.operands
    if not script.is_literal:
        return Behavior(UNSAFE_EXPANSION)
    if len(script.text) > MAX_SCRIPT_LENGTH:
        return Behavior(_UNSAFE_SCRIPT, exposes=files)
    code = _AWK_LITERAL.sub(" 0 ", script.text)
    # After a slash that may divide or may start a pattern, nothing is known to be a string.
    if "/" in _AWK_DIVISION.sub("", code) or re.search(r"\[[^\]]*/", script.text):
        code = re.sub("[;}]", " ", script.text)
    if re.search("ENVIRON|PROCINFO", code):
        return Behavior(READS_ENVIRONMENT)
    # To gawk, a file called /inet/… is a connection.
    is_remote = any(file.text.startswith("/inet") for file in files)
    has_side_effect = _AWK_SIDE_EFFECT.search(code) or _AWK_REDIRECT.search(code) or is_remote
    return Behavior(_UNSAFE_SCRIPT if has_side_effect else READS, exposes=files)


def _is_read_only_sed_script(script: str) -> bool:
    index, end = 0, len(script.rstrip("; \n"))
    while index < end:
        if end > MAX_SCRIPT_LENGTH or not (found := _SED_COMMAND.match(script, index)):
            return False
        index = found.end()
    return True


def _unsafe_editor_use(options: ParsedArguments, harmless: str) -> Behavior:
    others = [flag for flag in options.flags if flag not in harmless.split()]
    if others:
        return Behavior(unsafe_flag(others[0]))
    return Behavior(UNSAFE_EXPANSION if options.may_gain_flags else _UNSAFE_SCRIPT)


def is_harmless_to_set(name: str, value: Word) -> bool:
    if name in ("PAGER", "GIT_PAGER", "MANPAGER"):
        return value.template in ("", "cat")
    # If a later line does arithmetic on it, an index like a[$(…)] runs.
    if re.search("[$`]", value.text.partition("[")[2]):
        return False
    return bool(_HARMLESS_VARIABLE.fullmatch(name)) or _is_script_variable(name)


def is_harmless_to_show(name: str) -> bool:
    is_known = (
        _HARMLESS_VARIABLE.fullmatch(name)
        or _PUBLIC_VARIABLE.fullmatch(name)
        or _is_script_variable(name)
        or name == "path"
    )
    return bool(is_known) and not _SECRET_VARIABLE.search(name)


def _is_script_variable(name: str) -> bool:
    """By convention, a lower-case name belongs to a script and not to the environment."""
    return bool(re.fullmatch(r"[a-z_][a-z0-9_]*", name)) and not _SPECIAL_VARIABLE.fullmatch(name)


def _analyze_test(args: Sequence[Word]) -> Behavior:
    """Analyzes `test`. `-v a[$(…)]` runs the substitution, so no argument may expand to -v."""
    if any(word.text in ("-v", "-R") for word in args):
        return Behavior(_EVALUATES)
    may_gain_flags = any(word.may_split and word.may_become_flag for word in args) or any(
        word.may_become_flag and (not after.is_literal or "[" in after.text)
        for word, after in pairwise(args)
    )
    return Behavior(UNSAFE_EXPANSION if may_gain_flags else READS)


def _analyze_double_brackets(args: Sequence[Word]) -> Behavior:
    """In `[[ ]]`, both sides of -eq and its like are evaluated as arithmetic."""
    sides = [
        side
        for index, word in enumerate(args)
        if word.text in _COMPARISONS
        for side in (*args[index - 1 : index], *args[index + 1 : index + 2])
    ]
    is_numeric = all(_NUMBER.fullmatch(side.template) for side in sides)
    return Behavior(READS if is_numeric and Word("-v") not in args else _EVALUATES)


def _analyze_printf(args: Sequence[Word]) -> Behavior:
    """-v and %n assign to a variable, and zsh evaluates the argument of %d as arithmetic."""
    if args[:1] == [Word("--")]:
        args = args[1:]
    form, *values = args or [Word("")]
    if not form.is_literal:
        return Behavior(UNSAFE_EXPANSION)
    kinds = "".join(re.findall(r"%[-+ #'\d.$]*(\*|[hlL]*.)", form.text))
    is_numeric = kinds.strip("sbqc%")
    is_risky = any(not value.is_literal or re.search(r"[\[=]", value.text) for value in values)
    assigns = form.text.startswith("-v") or "n" in kinds
    return Behavior(_EVALUATES if assigns or (is_numeric and is_risky) else READS)


def _analyze_read(args: Sequence[Word]) -> Behavior:
    options = parse_arguments(args, "-d")
    names = [(word.template, Word(WHOLE + UNKNOWN)) for word in options.operands]
    return Behavior(READS if options.has_only("-r -d") else CHANGES_SHELL, sets=names)


def _analyze_declare(args: Sequence[Word]) -> Behavior:
    has_value = any("=" in word.text for word in args)
    return Behavior(CHANGES_SHELL if has_value else READS_ENVIRONMENT, writes=())


def _analyze_set(args: Sequence[Word]) -> Behavior:
    sets_error_options = re.fullmatch(
        r"( -[eux]*(o pipefail)?)+", "".join(f" {w.template}" for w in args)
    )
    if sets_error_options:
        return Behavior(READS)
    return Behavior(CHANGES_SHELL if args else READS_ENVIRONMENT)


def _analyze_printenv(args: Sequence[Word]) -> Behavior:
    is_public = args and all(w.is_literal and is_harmless_to_show(w.text) for w in args)
    return Behavior(READS if is_public and not parse_arguments(args).flags else READS_ENVIRONMENT)


def _analyze_job_control(args: Sequence[Word]) -> Behavior:
    is_plain = all(
        re.fullmatch(rf"%?\d+[{WHOLE}{unquoted('*')}]?|-l", word.template) for word in args
    )
    return Behavior(READS if is_plain else CHANGES_SHELL)


BUILTINS: dict[str, Analyzer] = {
    **dict.fromkeys(_SHELL_STATE.split(), constant_analyzer(CHANGES_SHELL)),
    **dict.fromkeys(("export", "declare", "typeset", "local", "readonly"), _analyze_declare),
    **dict.fromkeys(("cd", "pushd", "popd"), constant_analyzer(READS)),
    **dict.fromkeys(("jobs", "wait", "exit", "break", "continue"), _analyze_job_control),
    **dict.fromkeys(("test", "["), _analyze_test),
    "#": constant_analyzer(READS),
    "[[": _analyze_double_brackets,
    "printenv": _analyze_printenv,
    "printf": _analyze_printf,
    "read": _analyze_read,
    "set": _analyze_set,
}
