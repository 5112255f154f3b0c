"""The programs that only read, and the flags of GNU's and BSD's versions that do more."""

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
    always,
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
_GREP_VALUED = "-e -f -m -A -B -d -D --regexp --file --include --exclude --exclude-dir"
_RG_VALUED = """
    -e -f -g -m -t -T -A -B -C -E -M -j -r -d --regexp --file --glob --iglob --type --type-not
    --replace --max-count --max-depth --context --sort --color
"""


def _search(valued: str, unsafe: str = "", is_recursive: bool = False) -> Analyzer:
    """Its pattern is no file, so a search for the name of a key file reads none."""

    def use(args: Sequence[Word]) -> Behavior:
        options = parse_arguments(args, valued)
        has_pattern = options.find("-e -f --regexp --file") or "--files" in options.flags
        is_plain = not has_pattern and not any(w.may_be_several for w in options.operands[:1])
        files = options.operands[is_plain:]
        is_deep = is_recursive or bool(options.find("-r -R -d --recursive --dereference-recursive"))
        chosen = options.given("-f -g --file --include --glob --iglob")
        return Behavior(
            ReadOnlyProgram(unsafe, valued).decide(args),
            shows=[*(files or [Word(".")] * is_deep), *chosen],
            is_recursive=is_deep,
        )

    return use


def _diff(args: Sequence[Word]) -> Behavior:
    return Behavior(
        READS, shows=args, is_recursive=bool(parse_arguments(args).find("-r --recursive"))
    )


def _date(args: Sequence[Word]) -> Behavior:
    """An operand that is no +FORMAT sets the clock, unless BSD's -j is given."""
    args = [word for word in args if not re.fullmatch(r"-I[a-z]*", word.template)]
    options = parse_arguments(args, "-d -f -r -v -z --date --file --reference")
    is_format = all(word.text.startswith("+") for word in options.operands)
    if flag := options.find("-s --set"):
        return Behavior(unsafe_flag(flag))
    if options.is_open:
        return Behavior(UNSAFE_EXPANSION)
    return Behavior(
        READS if is_format or "-j" in options.flags else UNSAFE_OPERAND, shows=options.given("-f")
    )


def _ps(args: Sequence[Word]) -> Behavior:
    """`ps e`, and -E on macOS, add each process's environment."""
    options = parse_arguments(args, "-o -O -p -u -U -g -G -t -C --sort --pid --ppid --format")
    has_e = any(re.fullmatch(r"[A-Za-df-z]*e[A-Za-z]*", word.text) for word in options.operands[:1])
    has_e |= any(re.fullmatch(r"w*ew*", word.text) for word in options.operands)
    is_column = any("env" in word.text for word in options.given("-o -O --format"))
    return Behavior(
        READS_ENVIRONMENT if has_e or is_column or options.is_open or options.find("-E") else READS
    )


def _jq(args: Sequence[Word]) -> Behavior:
    options = parse_arguments(args)
    if any(re.search(r"(?<![.\w/\"-])env\b(?![./])|\$\s*ENV", word.text) for word in args):
        return Behavior(READS_ENVIRONMENT)
    if options.find("-f --from-file") or any(word.is_computed for word in options.operands[:1]):
        return Behavior(READS_ENVIRONMENT)
    # A filter such as .env or .key is no file.
    is_filter_first = not options.find("--rawfile --slurpfile")
    return Behavior(READS, shows=options.operands[is_filter_first:])


def _yq(args: Sequence[Word]) -> Behavior:
    """Its expressions can also load files, and read the environment in more ways than jq's."""
    if any(re.search(r"(?<![.\w/])(strenv|envsubst|load\w*|eval\(|system)", w.text) for w in args):
        return Behavior(READS_ENVIRONMENT)
    is_plain = parse_arguments(args, "-o -p -I").has_only(
        "-r -e -y -P -C -M -N -o -p -I --output-format"
    )
    return _jq(args) if is_plain else Behavior(UNKNOWN_PROGRAM)


def _ip(args: Sequence[Word]) -> Behavior:
    """Its flags are words, and -b alone runs a file of commands."""
    words = " ".join(word.template for word in args)
    shown = r"(a|addr|address|r|route|l|link|n|neigh)( (show|list)( dev)?( \w+)?)?"
    return Behavior(READS if re.fullmatch(rf"(-([46scjo]|br|brief) )*{shown}", words) else CHANGES)


def _pager(args: Sequence[Word]) -> Behavior:
    """less takes +COMMAND, and flags after a number or a `$` in the same word."""
    for word in args:
        is_safe = re.fullmatch(r"-[NSRrFXiIMmneEsfqQ]+|\+(\d+|[GF])|[^+-].*|-", word.text)
        if word.may_become_flag or not is_safe:
            return Behavior(unsafe_flag(word.text) if word.is_literal else UNSAFE_EXPANSION)
    return Behavior(READS, shows=args)


def _xxd(args: Sequence[Word]) -> Behavior:
    """Its flags are words like -ps, which do not cluster, and a second file is written to."""
    text = "".join(f" {word.template.replace(' ', '_')}" for word in args)
    reads = re.fullmatch(r"( -[cglos] ?[-+]?\d\w*| -(ps|[abCeEipru]))*( [^-\s]\S*)?", text)
    is_open = any(word.may_become_flag or word.may_be_several for word in args)
    return Behavior(UNSAFE_EXPANSION if is_open else READS if reads else UNSAFE_OPERAND, shows=args)


def _tee(args: Sequence[Word]) -> Behavior:
    files = [word for word in parse_arguments(args).operands if word != Word("/dev/null")]
    return Behavior(CHANGES if files else READS)


def _tar(args: Sequence[Word]) -> Behavior:
    if args and re.fullmatch(r"[A-Za-z]+", args[0].template):
        letters = args[0].text
        args = [Word(f"-{letters.replace('f', '')}{'f' * ('f' in letters)}"), *args[1:]]
    options = parse_arguments(args, "-f --file")
    # An archive called host:file is fetched with a remote shell.
    is_local = all(w.is_literal and ":" not in w.text for w in options.given("-f --file"))
    lists = options.find("-t --list") and is_local
    harmless = "-t -f -v -z -j -J --list --file --verbose --gzip --bzip2 --xz"
    return Behavior(READS if lists and options.has_only(harmless) else CHANGES)


def _only(flags: str, operands: str = "", needs: str = "") -> Analyzer:
    """For a program that reads with these flags, and with operands that match a pattern."""

    def use(args: Sequence[Word]) -> Behavior:
        options = parse_arguments(args)
        rest = " ".join(word.text for word in options.operands)
        fits = options.has_only(flags) and re.fullmatch(operands, rest)
        is_exact = all(word.is_literal for word in args) or operands == ".*"
        # On BSD, a flag after an operand is a file.
        first = parse_arguments(args, stops=True).flags
        is_mode = not needs or (set(first) & set(needs.split()) and Word("--") not in args)
        return Behavior(READS if fits and is_exact and is_mode else UNKNOWN_PROGRAM, shows=args)

    return use


_NAMES = r"( [\w@.:/-]+)*"
_JOURNAL_FLAGS = """
    -b -e -f -g -k -n -o -p -r -t -u -x --user --no-pager --since --until --unit --priority --lines
    --follow --reverse --output --grep --disk-usage --list-boots
"""
_PIP_FLAGS = "--format -o -f -v --outdated --user --local --files --not-required"
_NPM = rf"(ls|list|root|prefix|explain|why|outdated){_NAMES}|config get (registry|prefix|cache)"
_VERSION_MANAGERS = ("pyenv", "rbenv", "nodenv", "asdf", "nvm", "fnm")
_UNPACKER = _only("-c -d -l -t -v --stdout --decompress --list --test", ".*", "-c -l -t --stdout")

READERS: dict[str, Analyzer] = {
    **dict.fromkeys(_SHOW_NAMES.split(), ReadOnlyProgram(shows_files=False)),
    **dict.fromkeys(_SHOW_CONTENTS.split(), ReadOnlyProgram()),
    **dict.fromkeys(("grep", "egrep", "fgrep", "zgrep"), _search(_GREP_VALUED)),
    **dict.fromkeys(("less", "more"), _pager),
    **dict.fromkeys(("gzip", "gunzip", "bzip2", "xz"), _UNPACKER),
    "rg": _search(_RG_VALUED, "--pre --hostname-bin", is_recursive=True),
    "diff": _diff,
    "date": _date,
    "jq": _jq,
    "yq": _yq,
    "ps": _ps,
    "tar": _tar,
    "tee": _tee,
    "base64": ReadOnlyProgram("-o --output"),
    "file": ReadOnlyProgram("-C --compile", "-m -e -F -P"),
    "iconv": ReadOnlyProgram("-o --output", "-f -t"),
    "lsof": ReadOnlyProgram("-D", shows_files=False),
    "shuf": ReadOnlyProgram("-o --output", "-n -i"),
    "sort": ReadOnlyProgram("-o --output --compress-program -T --temporary-directory", "-k -t -S"),
    "ss": ReadOnlyProgram("-K --kill -D --diag", shows_files=False),
    "tree": ReadOnlyProgram("-o -R", shows_files=False),
    "uniq": ReadOnlyProgram(valued="-f -s -w", operands=1),
    "xxd": _xxd,
    **dict.fromkeys(("arch", "alias", "umask", "mount"), _only("")),
    **dict.fromkeys(("bat", "batcat"), _only("-n -p --plain --number", ".*")),
    "dmesg": _only("-T -H"),
    "getent": _only("", r"(passwd|group|hosts)( [\w.-]+)?"),
    "journalctl": _only(_JOURNAL_FLAGS, r"[\w@.: -]*"),
    "kill": _only("-0 -l", r"[\d ]*", "-0 -l"),
    "ulimit": _only("-a -n -u -s -H -S"),
    "crontab": _only("-l", needs="-l"),
    "dpkg": _only("-l -L -s -S --list --listfiles --status --search", ".*"),
    "dpkg-query": _only("-l -L -s -S -W --list --listfiles --status --search --show", ".*"),
    "rpm": _only("-q -a -i -l -f", r"[\w./+ -]*", "-q"),
    "hostname": _only("-s -f -d -i -I -A --short --fqdn --domain"),
    "ifconfig": _only("-a", r"[a-z]*\d*"),
    "ip": _ip,
    "man": _only("-k -f -w -a", r"[\w.:+ -]+"),
    "sysctl": _only("-a -n", r"[\w. ]*"),
    "top": _only("-b -n -l -1 -c", r"[\d ]*"),
    "unzip": _only("-l -t -q", ".*", "-l -t"),
    "apt": _only("--installed --upgradable", rf"(list|show|search|policy){_NAMES}"),
    "apt-cache": _only("", rf"(policy|search|show|depends|rdepends|madison){_NAMES}"),
    "rustup": _only("--installed", "show|(toolchain|target|component) list"),
    **dict.fromkeys(_VERSION_MANAGERS, _only("", "versions?|ls|list|current")),
    **dict.fromkeys(("timedatectl", "hostnamectl", "localectl"), _only("", "(status)?")),
    "nvidia-smi": _only("-L -q --query-gpu --format"),
    **dict.fromkeys(("cloc", "tokei"), _only("--by-file --quiet", ".*")),
    "brew": _only("--prefix --versions", rf"((list|info|outdated|services list){_NAMES})?"),
    "defaults": _only("", rf"read{_NAMES}"),
    "diskutil": _only("", rf"(list|info){_NAMES}"),
    **dict.fromkeys(("fdisk", "sfdisk", "parted"), _only("-l --list", "(/dev/\\w+)?", "-l --list")),
    **dict.fromkeys(("iptables", "ip6tables"), _only("-L -S -n -v", "[A-Z]*", "-L -S")),
    **dict.fromkeys(("ufw", "csrutil", "fdesetup"), _only("", "status( verbose| numbered)?")),
    **dict.fromkeys(("conda", "mamba", "micromamba"), _only("", "list|env list|info")),
    "go": _only("", r"env( GO[A-Z]+)+"),
    "launchctl": _only("", rf"list{_NAMES}"),
    "npm": _only("-g --depth --all --json", _NPM),
    **dict.fromkeys(("pip", "pip3"), _only(_PIP_FLAGS, rf"(list|show|freeze|check){_NAMES}")),
    "uv": _only("", rf"pip (list|show|freeze|check|tree){_NAMES}|(python|tool) list"),
    "systemctl": _only(
        "--user --no-pager --failed --all --type --state", rf"(status|is-\w+|list-[\w-]+){_NAMES}"
    ),
    "tmux": _only("-a", "ls|list-sessions|list-windows|list-panes"),
}

_TELL_VERSION = """
    python python3 pip pip3 uv node npm deno bun ruby gem perl php java javac rustc cargo gcc g++
    cc clang make cmake git gh docker curl wget bash zsh fish vim nvim nano tar sed awk find psql
    sqlite3 ruff mypy pytest tsc brew swift ffmpeg rm cp mv mkdir ln chmod rsync
    kubectl helm terraform aws gcloud podman pnpm yarn npx poetry conda dropdb shred sudo
"""
_OTHER_SPELLINGS = {
    "-V": "python python3 pip pip3 uv cargo rustc tmux ssh",
    "-v": "node npm ruby perl php docker",
    "-version": "java javac ffmpeg",
    "version": "go git docker openssl",
}


def asks_version(name: str, args: Sequence[Word]) -> bool:
    if len(args) != 1:
        return False
    flag = args[0].template
    known = _TELL_VERSION if flag in ("--version", "--help") else _OTHER_SPELLINGS.get(flag, "")
    return name in known.split()


MAX_SCRIPT = 1000
"""A longer one is asked about unread, which bounds the time that the patterns below take."""

_SCRIPT = ask("script", "", "has a script that may write files or run commands")
_SED_FLAGS = """
    -n -e -E -r -s -u -z --quiet --silent --expression --regexp-extended --separate --null-data
    --unbuffered --posix --sandbox
"""


def _until(delimiter: str) -> str:
    """A regular expression, in whose brackets the delimiter does not end it."""
    stop = re.escape(delimiter)
    bracket = r"\[\^?+\]?+(?:\[:[a-z]+:\]|\\[^\]\[\n]|\[(?![:.=])|[^\]\[\\\n])*+\]"
    return rf"(?:\\.|{bracket}|[^\\\[{stop}\n])*+{stop}"


_ADDRESS = rf"(?:\d+(?:~\d+)?|\$|[+~]\d+|/{_until('/')}I?)"
_SUBSTITUTE = "|".join(
    rf"s{re.escape(mark)}{_until(mark)}(?:\\.|[^\\{re.escape(mark)}\n])*+{re.escape(mark)}"
    for mark in "/|#,:@!%_~;"
)
# Left out: w, W, e, r, R, the flags w and e of s, and a, i and c, which run to the line's end.
_SED_COMMAND = re.compile(
    rf"[\s;]*+(?:{_ADDRESS}(?: *+, *+{_ADDRESS})?)? *+!? *+"
    rf"(?:\{{|(?:[pPdDnNgGhHxlz=}}]|[qQ] ?\d*|(?:{_SUBSTITUTE})[gpiImM\d]*"
    r"|y/[^/\\\n\[]*/[^/\\\n]*/|[:bt] ?\w*(?!\}))(?= *(?:[;\n}]|$)))"
)
_AWK_INERT = re.compile(r'"(?:[^"\\\n]|\\.)*+"|(?:^|(?<=[~(,{};!&|]))\s*/' + _until("/"))
_AWK_DIVISION = re.compile(
    r"(\b(?!(print|printf|return|in|else|do|case|exit|length|delete)\b)\w+|\]) */"
)
_AWK_ACTS = re.compile(r"system|getline|extension|ARG[VC]|SYMTAB|[@#]|\\\n|(?<!\|)\|(?!\|)")
_AWK_REDIRECT = re.compile(r"print[^;}>]*+>")


def sed(args: Sequence[Word]) -> Behavior:
    options = parse_arguments(args, "-e --expression")
    scripts = options.given("-e --expression")
    files = options.operands[not scripts :]
    # BSD's sed takes the first operand for the script, even if an -e follows it.
    if not (
        scripts and parse_arguments(args, "-e --expression", stops=True).find("-e --expression")
    ):
        scripts += options.operands[:1]
    if not options.has_only(_SED_FLAGS):
        return _stopped(options, _SED_FLAGS)
    if not all(script.is_literal for script in scripts):
        return Behavior(UNSAFE_EXPANSION)
    return Behavior(READS if all(_sed_reads(s.text) for s in scripts) else _SCRIPT, shows=files)


def awk(args: Sequence[Word]) -> Behavior:
    options = parse_arguments(args, "-F -v", stops=True)
    if not options.has_only("-F -v") or not options.operands:
        return _stopped(options, "-F -v")
    script, *files = options.operands
    if not script.is_literal:
        return Behavior(UNSAFE_EXPANSION)
    if len(script.text) > MAX_SCRIPT:
        return Behavior(_SCRIPT, shows=files)
    code = _AWK_INERT.sub(" 0 ", script.text)
    # After a slash that may divide or may start a pattern, nothing is known to be a string.
    if "/" in _AWK_DIVISION.sub("", code) or re.search(r"\[[^\]]*/", script.text):
        code = re.sub("[;}]", " ", script.text)
    if re.search("ENVIRON|PROCINFO", code):
        return Behavior(READS_ENVIRONMENT)
    # To gawk, a file called /inet/… is a connection.
    is_remote = any(file.text.startswith("/inet") for file in files)
    acts = _AWK_ACTS.search(code) or _AWK_REDIRECT.search(code) or is_remote
    return Behavior(_SCRIPT if acts else READS, shows=files)


def _sed_reads(script: str) -> bool:
    at, end = 0, len(script.rstrip("; \n"))
    while at < end:
        if end > MAX_SCRIPT or not (found := _SED_COMMAND.match(script, at)):
            return False
        at = found.end()
    return True


def _stopped(options: ParsedArguments, harmless: str) -> Behavior:
    others = [flag for flag in options.flags if flag not in harmless.split()]
    return Behavior(
        unsafe_flag(others[0]) if others else UNSAFE_EXPANSION if options.is_open else _SCRIPT
    )


_EVALUATES = ask("evaluates", "", "evaluates a name, which can assign or run commands")
_LOOKS = re.compile(
    r"LANG|LANGUAGE|LC_[A-Z]+|TZ|NO_COLOR|FORCE_COLOR|CLICOLOR(_FORCE)?|COLUMNS|LINES|TERM|[A-Z]"
    r"|DIR|FILE"
)
# In lower case, yet zsh, bash or a common program acts on them.
_SPECIAL = re.compile(
    r"\w*path|prompt|psvar|watch|argv|histchars|fignore|auto_resume|options|commands|userdirs"
    r"|nameddirs|\w*(functions|aliases|_proxy)\w*|mapfile|npm_\w+|zle_\w+"
)
_PUBLIC = re.compile(
    r"(OLD)?PWD|USER|USERNAME|LOGNAME|SHELL|SHLVL|HOSTNAME|HOST|OSTYPE|E?UID|PPID|RANDOM|SECONDS"
    r"|LINENO|PIPESTATUS|EDITOR|VISUAL|PAGER|DISPLAY|TERM_PROGRAM|TMUX|IFS|CI|VIRTUAL_ENV|NODE_ENV"
    r"|REPLY|XDG_\w+|\w*(PATH|HOME|DIR|ROOT|PREFIX|VERSION)|\W|\d+"
)
_SECRET = re.compile(r"secret|token|passw|credential|api_?key|private_?key|_proxy", re.IGNORECASE)
_NUMBER = re.compile(rf"-?\d+{WHOLE}?")
_COMPARISONS = ("-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-t")


def is_harmless_to_set(name: str, value: Word) -> bool:
    if name in ("PAGER", "GIT_PAGER", "MANPAGER"):
        return value.template in ("", "cat")
    # If a later line does arithmetic on it, an index like a[$(…)] runs.
    if re.search("[$`]", value.text.partition("[")[2]):
        return False
    return bool(_LOOKS.fullmatch(name)) or _is_own(name)


def is_harmless_to_show(name: str) -> bool:
    is_known = _LOOKS.fullmatch(name) or _PUBLIC.fullmatch(name) or _is_own(name) or name == "path"
    return bool(is_known) and not _SECRET.search(name)


def _is_own(name: str) -> bool:
    """By convention, a name in lower case is a script's own, and no part of the environment."""
    return bool(re.fullmatch(r"[a-z_][a-z0-9_]*", name)) and not _SPECIAL.fullmatch(name)


def _test(args: Sequence[Word]) -> Behavior:
    """`-v a[$(…)]` runs the substitution, so no expansion may be able to supply the -v."""
    if any(word.text in ("-v", "-R") for word in args):
        return Behavior(_EVALUATES)
    is_open = any(word.may_be_several and word.may_become_flag for word in args) or any(
        word.may_become_flag and (not after.is_literal or "[" in after.text)
        for word, after in pairwise(args)
    )
    return Behavior(UNSAFE_EXPANSION if is_open else READS)


def _condition(args: Sequence[Word]) -> Behavior:
    """In `[[ ]]`, both sides of -eq and its kin are arithmetic."""
    sides = [
        side
        for at, word in enumerate(args)
        if word.text in _COMPARISONS
        for side in (*args[at - 1 : at], *args[at + 1 : at + 2])
    ]
    is_numeric = all(_NUMBER.fullmatch(side.template) for side in sides)
    return Behavior(READS if is_numeric and Word("-v") not in args else _EVALUATES)


def _printf(args: Sequence[Word]) -> Behavior:
    """-v and %n assign, and zsh takes what %d prints for arithmetic."""
    form, *values = args[args[:1] == [Word("--")] :] or [Word("")]
    if not form.is_literal:
        return Behavior(UNSAFE_EXPANSION)
    kinds = "".join(re.findall(r"%[-+ #'\d.$]*(\*|[hlL]*.)", form.text))
    is_numeric = kinds.strip("sbqc%")
    is_risky = any(not value.is_literal or re.search(r"[\[=]", value.text) for value in values)
    assigns = form.text.startswith("-v") or "n" in kinds
    return Behavior(_EVALUATES if assigns or (is_numeric and is_risky) else READS)


def _read(args: Sequence[Word]) -> Behavior:
    options = parse_arguments(args, "-d")
    names = [(word.template, Word(WHOLE + UNKNOWN)) for word in options.operands]
    return Behavior(READS if options.has_only("-r -d") else CHANGES_SHELL, sets=names)


def _declare(args: Sequence[Word]) -> Behavior:
    has_value = any("=" in word.text for word in args)
    return Behavior(CHANGES_SHELL if has_value else READS_ENVIRONMENT, writes=())


def _set(args: Sequence[Word]) -> Behavior:
    is_careful = re.fullmatch(r"( -[eux]*(o pipefail)?)+", "".join(f" {w.template}" for w in args))
    return Behavior(READS if is_careful else CHANGES_SHELL if args else READS_ENVIRONMENT)


def _printenv(args: Sequence[Word]) -> Behavior:
    is_public = args and all(w.is_literal and is_harmless_to_show(w.text) for w in args)
    return Behavior(READS if is_public and not parse_arguments(args).flags else READS_ENVIRONMENT)


def _with_numbers(args: Sequence[Word]) -> Behavior:
    is_plain = all(
        re.fullmatch(rf"%?\d+[{WHOLE}{unquoted('*')}]?|-l", word.template) for word in args
    )
    return Behavior(READS if is_plain else CHANGES_SHELL)


_SHELL_STATE = "unset unalias shopt setopt unsetopt hash enable bind bindkey umask ulimit let fc r"

BUILTINS: dict[str, Analyzer] = {
    **dict.fromkeys(_SHELL_STATE.split(), always(CHANGES_SHELL)),
    **dict.fromkeys(("export", "declare", "typeset", "local", "readonly"), _declare),
    **dict.fromkeys(("cd", "pushd", "popd"), always(READS)),
    **dict.fromkeys(("jobs", "wait", "exit", "break", "continue"), _with_numbers),
    **dict.fromkeys(("test", "["), _test),
    "#": always(READS),
    "[[": _condition,
    "printenv": _printenv,
    "printf": _printf,
    "read": _read,
    "set": _set,
}
