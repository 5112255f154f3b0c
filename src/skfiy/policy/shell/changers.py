"""Programs that make changes, including the destructive, privileged and automation ones."""

import re
from collections.abc import Sequence
from dataclasses import replace

from skfiy.policy.decisions import PolicyDecision, ask
from skfiy.policy.shell.behavior import (
    AUTOMATES,
    CHANGES,
    DESTROYS,
    PRIVILEGED,
    READS,
    READS_SECRETS,
    Analyzer,
    Behavior,
    parse_arguments,
)
from skfiy.policy.shell.paths import is_broad_wildcard, is_disposable
from skfiy.policy.shell.syntax import Word
from skfiy.policy.shell.wrappers import guess_command

_LOCK_FILES = re.compile(r"package-lock\.json|pnpm-lock\.yaml|\w+\.lockb?")
"""Lock files are often removed with a cache, and -r adds no risk to removing one file."""

DEVICE = re.compile(r"/dev/(r?disk|[shv]d[a-z]|xvd|nvme|mmcblk|mapper/|md\d|dm-|loop|k?mem$)")
DOWNLOADERS = ("curl", "wget", "fetch", "http", "https", "xh", "aria2c", "nc", "ncat", "socat")

_NETWORK = ask("network", "", "reaches other machines")
_DESTRUCTIVE = """
    shred srm wipe wipefs mkfs mke2fs mkswap newfs fdisk sfdisk cfdisk gdisk sgdisk parted
    blkdiscard cryptsetup lvremove vgremove pvremove shutdown reboot halt poweroff telinit
    killall5 dropdb pg_dropcluster trash-empty
"""
_PRIVILEGED = """
    chroot visudo passwd chpasswd chsh useradd userdel usermod adduser deluser groupadd groupdel
    gpasswd dscl dseditgroup sysadminctl setcap insmod rmmod modprobe kextload kextunload iptables
    ip6tables nft ufw pfctl setenforce csrutil spctl tccutil nvram systemsetup fdesetup security
    launchctl mount umount swapoff
"""
_AUTOMATION = """
    osascript osacompile automator shortcuts cliclick xdotool ydotool dotool wtype xte xvkbd wmctrl
"""
_DANGEROUS_SUBCOMMANDS = {
    "diskutil": (r"(secure)?erase\w*|reformat|(zero|random|partition)disk|delete\w*", DESTROYS),
    "systemctl": (r"poweroff|reboot|halt|kexec|rescue|emergency", DESTROYS),
    "init": ("[016]", DESTROYS),
    "tmux": (r"send(-k\w*)?|paste(b|-b\w*)|pipe(p|-p\w*)|run(-s\w*)?", AUTOMATES),
    "screen": ("stuff", AUTOMATES),
}
_RSYNC_VALUE_FLAGS = "-e -f -B -M -T --rsh --filter --exclude --include"
_RSYNC_HARMLESS_FLAGS = """
    -n -a -r -l -p -t -g -o -v -z -h -i -u -c -P --dry-run --archive --recursive --verbose --stats
    --compress --human-readable --itemize-changes --update --checksum --progress --exclude --include
    --delete --delete-after --delete-before --delete-during --delete-excluded
"""


def _analyze_rm(args: Sequence[Word]) -> Behavior:
    """Removing named files or caches is a change. Removing folders or all files is destructive."""
    options = parse_arguments(args)
    valuable = [word for word in options.operands if not is_disposable(word)]
    if options.find("-r -R --recursive --no-preserve-root"):
        trees = [word for word in valuable if not _LOCK_FILES.fullmatch(word.template)]
        return Behavior(DESTROYS if trees or not options.operands else CHANGES, trees=args)
    return Behavior(
        DESTROYS if any(map(is_broad_wildcard, valuable)) else CHANGES, removes=valuable
    )


def _analyze_truncate(args: Sequence[Word]) -> Behavior:
    return _analyze_rm([Word("--"), *parse_arguments(args, "-s -r --size --reference").operands])


def _analyze_chmod(args: Sequence[Word]) -> Behavior:
    options = parse_arguments(args)
    is_recursive = bool(options.find("-R --recursive"))
    is_setuid = any(
        re.fullmatch(r"[2-7][0-7]{3}|[ugoa]*[+=][rwxXt]*s\w*", w.text) for w in args[:2]
    )
    if not is_recursive:
        return Behavior(PRIVILEGED if is_setuid else CHANGES)
    # Adding permissions for the owner, below the working directory, loses nothing.
    mode, *paths = options.operands or [Word("")]
    is_below = all(w.is_literal and not re.match(r"/|\.\.", w.text) for w in paths)
    is_harmless = re.fullmatch(r"u\+[rwxX]+|a?\+[xX]", mode.template) and is_below
    return Behavior(CHANGES if is_harmless else DESTROYS, trees=args)


def _analyze_cp(args: Sequence[Word]) -> Behavior:
    """Analyzes `cp`, which leaves its sources unchanged unless it links to them."""
    options = parse_arguments(args, "-t --target-directory")
    targets = options.values_of("-t --target-directory") or options.operands[-1:]
    names = [source.text.rstrip("/").rpartition("/")[2] for source in options.operands[:-1]]
    inside = [Word(f"{target.template}/{name}") for target in targets[:1] for name in names]
    is_link = options.find("-l -s --link --symbolic-link") or options.may_gain_flags
    return Behavior(CHANGES, exposes=args, writes=[*(args if is_link else targets), *inside])


def _analyze_mv(args: Sequence[Word]) -> Behavior:
    options = parse_arguments(args, "-t --target-directory")
    sources = options.operands if options.values else options.operands[:-1]
    is_discarded = options.operands[-1:] == [Word("/dev/null")]
    return replace(_analyze_cp(args), default=DESTROYS if is_discarded else CHANGES, trees=sources)


def _analyze_dd(args: Sequence[Word]) -> Behavior:
    """Analyzes `dd`. With a count it makes a file; without one it may fill or clone a disk."""
    targets = [w for w in args if w.text.startswith("of=") and w != Word("of=/dev/null")]
    is_file = all(word.is_literal and "dev/" not in word.text for word in targets)
    is_sized = is_file and any(word.text.startswith("count=") for word in args)
    return Behavior(DESTROYS if targets and not is_sized else CHANGES, exposes=args)


def _analyze_rsync(args: Sequence[Word]) -> Behavior:
    deletes = any(word.text.startswith(("--del", "--remove-source")) for word in args)
    options = parse_arguments(args, _RSYNC_VALUE_FLAGS)
    if not {"-n", "--dry-run"} & set(options.flags) or options.find("--no-n --no-dry-run"):
        return Behavior(DESTROYS if deletes else CHANGES, exposes=args)
    if any(":" in word.text or word.has_expansion for word in options.operands):
        return Behavior(_NETWORK, exposes=args)
    return Behavior(READS if options.has_only(_RSYNC_HARMLESS_FLAGS) else CHANGES, exposes=args)


def _analyze_ssh(args: Sequence[Word]) -> Behavior:
    return replace(guess_command(args, _NETWORK, skips=1), is_indirect=True, exposes=args)


def _analyze_kill(args: Sequence[Word]) -> Behavior:
    is_everything = any(word.text in ("-1", "1") for word in args[1:]) or list(args) == [Word("1")]
    return Behavior(DESTROYS if is_everything else CHANGES)


def _keyword_analyzer(pattern: str, decision: PolicyDecision) -> Analyzer:
    def analyze(args: Sequence[Word]) -> Behavior:
        has_keyword = any(re.fullmatch(pattern, word.text, re.IGNORECASE) for word in args)
        return Behavior(decision if has_keyword else CHANGES)

    return analyze


def _fixed_analyzers(names: str, decision: PolicyDecision) -> dict[str, Analyzer]:
    return dict.fromkeys(names.split(), lambda args: Behavior(decision, exposes=args))


CHANGERS: dict[str, Analyzer] = {
    **_fixed_analyzers("mkdir touch rmdir ln install mktemp patch pkill killall", CHANGES),
    **_fixed_analyzers(
        f"{' '.join(DOWNLOADERS)} scp sftp ftp telnet ping dig nslookup host", _NETWORK
    ),
    **_fixed_analyzers(
        "history pbpaste xclip xsel wl-paste secret-tool pass op bw gpg ssh-add", READS_SECRETS
    ),
    **_fixed_analyzers(_DESTRUCTIVE, DESTROYS),
    **_fixed_analyzers(_PRIVILEGED, PRIVILEGED),
    **_fixed_analyzers(_AUTOMATION, AUTOMATES),
    **{name: _keyword_analyzer(*details) for name, details in _DANGEROUS_SUBCOMMANDS.items()},
    **dict.fromkeys(("chmod", "chown", "chgrp"), _analyze_chmod),
    **dict.fromkeys(("open", "xdg-open"), lambda args: Behavior(CHANGES, writes=())),
    "cp": _analyze_cp,
    "crontab": _keyword_analyzer(r"-i?r\w*", DESTROYS),
    "dd": _analyze_dd,
    "kill": _analyze_kill,
    "mv": _analyze_mv,
    "rimraf": lambda args: _analyze_rm([Word("-r"), *args]),
    "rm": _analyze_rm,
    "rsync": _analyze_rsync,
    "ssh": _analyze_ssh,
    "truncate": _analyze_truncate,
    "unlink": _analyze_rm,
}
