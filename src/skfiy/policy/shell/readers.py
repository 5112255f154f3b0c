"""The programs that only read, and the flags of GNU's and BSD's versions that do more."""

import re
from collections.abc import Sequence

from skfiy.policy.shell.options import Reader, split
from skfiy.policy.shell.uses import (
    CHANGES,
    ENVIRONMENT,
    EXPANDS,
    OPERAND,
    READS,
    UNKNOWN_PROGRAM,
    Program,
    Use,
    by_flag,
)
from skfiy.policy.shell.words import Word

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


def _search(valued: str, unsafe: str = "", is_recursive: bool = False) -> Program:
    """Its pattern is no file, so a search for the name of a key file reads none."""

    def use(args: Sequence[Word]) -> Use:
        options = split(args, valued)
        has_pattern = options.find("-e -f --regexp --file") or "--files" in options.flags
        is_plain = not has_pattern and not any(w.may_be_several for w in options.operands[:1])
        files = options.operands[is_plain:]
        is_deep = is_recursive or bool(options.find("-r -R -d --recursive --dereference-recursive"))
        chosen = options.given("-f -g --file --include --glob --iglob")
        return Use(
            Reader(unsafe, valued).decide(args),
            shows=[*(files or [Word(".")] * is_deep), *chosen],
            is_recursive=is_deep,
        )

    return use


def _diff(args: Sequence[Word]) -> Use:
    return Use(READS, shows=args, is_recursive=bool(split(args).find("-r --recursive")))


def _date(args: Sequence[Word]) -> Use:
    """An operand that is no +FORMAT sets the clock, unless BSD's -j is given."""
    args = [word for word in args if not re.fullmatch(r"-I[a-z]*", word.template)]
    options = split(args, "-d -f -r -v -z --date --file --reference")
    is_format = all(word.text.startswith("+") for word in options.operands)
    if flag := options.find("-s --set"):
        return Use(by_flag(flag))
    if options.is_open:
        return Use(EXPANDS)
    return Use(READS if is_format or "-j" in options.flags else OPERAND, shows=options.given("-f"))


def _ps(args: Sequence[Word]) -> Use:
    """`ps e`, and -E on macOS, add each process's environment."""
    options = split(args, "-o -O -p -u -U -g -G -t -C --sort --pid --ppid --format")
    has_e = any(re.fullmatch(r"[A-Za-df-z]*e[A-Za-z]*", word.text) for word in options.operands[:1])
    has_e |= any(re.fullmatch(r"w*ew*", word.text) for word in options.operands)
    is_column = any("env" in word.text for word in options.given("-o -O --format"))
    return Use(
        ENVIRONMENT if has_e or is_column or options.is_open or options.find("-E") else READS
    )


def _jq(args: Sequence[Word]) -> Use:
    options = split(args)
    if any(re.search(r"(?<![.\w/\"-])env\b(?![./])|\$\s*ENV", word.text) for word in args):
        return Use(ENVIRONMENT)
    if options.find("-f --from-file") or any(word.is_computed for word in options.operands[:1]):
        return Use(ENVIRONMENT)
    # A filter such as .env or .key is no file.
    is_filter_first = not options.find("--rawfile --slurpfile")
    return Use(READS, shows=options.operands[is_filter_first:])


def _yq(args: Sequence[Word]) -> Use:
    """Its expressions can also load files, and read the environment in more ways than jq's."""
    if any(re.search(r"(?<![.\w/])(strenv|envsubst|load\w*|eval\(|system)", w.text) for w in args):
        return Use(ENVIRONMENT)
    is_plain = split(args, "-o -p -I").has_only("-r -e -y -P -C -M -N -o -p -I --output-format")
    return _jq(args) if is_plain else Use(UNKNOWN_PROGRAM)


def _ip(args: Sequence[Word]) -> Use:
    """Its flags are words, and -b alone runs a file of commands."""
    words = " ".join(word.template for word in args)
    shown = r"(a|addr|address|r|route|l|link|n|neigh)( (show|list)( dev)?( \w+)?)?"
    return Use(READS if re.fullmatch(rf"(-([46scjo]|br|brief) )*{shown}", words) else CHANGES)


def _pager(args: Sequence[Word]) -> Use:
    """less takes +COMMAND, and flags after a number or a `$` in the same word."""
    for word in args:
        is_safe = re.fullmatch(r"-[NSRrFXiIMmneEsfqQ]+|\+(\d+|[GF])|[^+-].*|-", word.text)
        if word.may_become_flag or not is_safe:
            return Use(by_flag(word.text) if word.is_literal else EXPANDS)
    return Use(READS, shows=args)


def _xxd(args: Sequence[Word]) -> Use:
    """Its flags are words like -ps, which do not cluster, and a second file is written to."""
    text = "".join(f" {word.template.replace(' ', '_')}" for word in args)
    reads = re.fullmatch(r"( -[cglos] ?[-+]?\d\w*| -(ps|[abCeEipru]))*( [^-\s]\S*)?", text)
    is_open = any(word.may_become_flag or word.may_be_several for word in args)
    return Use(EXPANDS if is_open else READS if reads else OPERAND, shows=args)


def _tee(args: Sequence[Word]) -> Use:
    files = [word for word in split(args).operands if word != Word("/dev/null")]
    return Use(CHANGES if files else READS)


def _tar(args: Sequence[Word]) -> Use:
    if args and re.fullmatch(r"[A-Za-z]+", args[0].template):
        letters = args[0].text
        args = [Word(f"-{letters.replace('f', '')}{'f' * ('f' in letters)}"), *args[1:]]
    options = split(args, "-f --file")
    # An archive called host:file is fetched with a remote shell.
    is_local = all(w.is_literal and ":" not in w.text for w in options.given("-f --file"))
    lists = options.find("-t --list") and is_local
    harmless = "-t -f -v -z -j -J --list --file --verbose --gzip --bzip2 --xz"
    return Use(READS if lists and options.has_only(harmless) else CHANGES)


def _only(flags: str, operands: str = "", needs: str = "") -> Program:
    """For a program that reads with these flags, and with operands that match a pattern."""

    def use(args: Sequence[Word]) -> Use:
        options = split(args)
        rest = " ".join(word.text for word in options.operands)
        fits = options.has_only(flags) and re.fullmatch(operands, rest)
        is_exact = all(word.is_literal for word in args) or operands == ".*"
        # On BSD, a flag after an operand is a file.
        first = split(args, stops=True).flags
        is_mode = not needs or (set(first) & set(needs.split()) and Word("--") not in args)
        return Use(READS if fits and is_exact and is_mode else UNKNOWN_PROGRAM, shows=args)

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

READERS: dict[str, Program] = {
    **dict.fromkeys(_SHOW_NAMES.split(), Reader(shows_files=False)),
    **dict.fromkeys(_SHOW_CONTENTS.split(), Reader()),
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
    "base64": Reader("-o --output"),
    "file": Reader("-C --compile", "-m -e -F -P"),
    "iconv": Reader("-o --output", "-f -t"),
    "lsof": Reader("-D", shows_files=False),
    "shuf": Reader("-o --output", "-n -i"),
    "sort": Reader("-o --output --compress-program -T --temporary-directory", "-k -t -S"),
    "ss": Reader("-K --kill -D --diag", shows_files=False),
    "tree": Reader("-o -R", shows_files=False),
    "uniq": Reader(valued="-f -s -w", operands=1),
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
