"""Which uses of git only read, and which throw work away."""

import re
from collections.abc import Sequence
from dataclasses import replace

from skfiy.policy.decisions import Decided
from skfiy.policy.shell.options import Options, Reader, split
from skfiy.policy.shell.removal import is_disposable
from skfiy.policy.shell.uses import CHANGES, DESTROYS, EXPANDS, KEYS, READS, Use, by_flag
from skfiy.policy.shell.words import Word

_VALUED = "-C -c --git-dir --work-tree --namespace --config-env"
_HARMLESS = "-C -c -P --no-pager --no-optional-locks --literal-pathspecs --no-replace-objects"
_HARMLESS_SETTING = re.compile(
    r"(color\.\w+|core\.quotepath)=\w+|core\.pager=(cat)?", re.IGNORECASE
)
_NAMES_ONLY = """
    status rev-parse ls-files ls-tree describe merge-base name-rev show-ref for-each-ref
    count-objects check-ignore check-attr show-branch cherry version
"""
_HISTORY = """
    log show diff blame annotate shortlog whatchanged rev-list diff-tree diff-files diff-index
    range-diff cat-file
"""
_HISTORY_READER = Reader("--output --ext-diff", "--grep --author --since --until")
_GREP = Reader("-O --open-files-in-pager", "-e -f -A -B -C -m")
_FILTERS = "--contains --no-contains --merged --no-merged --points-at"
_LISTING = f"-l --list --sort --format --color --no-color --column -i --ignore-case {_FILTERS}"
_LISTS = {
    "branch": f"{_LISTING} -a -r -v --all --remotes --verbose --show-current",
    "tag": f"{_LISTING} -n -1 -2 -3 -5 -9",
}
_CONFIG_READS = "-l --list --get --get-all --get-regexp"
_CONFIG_SCOPES = "--global --local --system --show-origin --show-scope --name-only --bool -z"
_MEMBERS = {
    "stash": "list|show",
    "worktree": "list",
    "submodule": "status",
    "notes": "list|show|",
    "remote": "get-url|",
    "reflog": r"show|HEAD|main|master|\d*",
}
_DESTRUCTIVE = {
    "reset": "--hard",
    "push": "-f --force --force-with-lease --mirror --delete -d --prune",
    "checkout": "-f --force",
    "checkout-index": "-f --force",
    "switch": "-f --force --discard-changes",
    "branch": "-D",
    "read-tree": "--reset",
    "update-ref": "-d",
}
_FORCED = (("worktree", "remove"), ("submodule", "deinit"))
_PURGES = (("stash", "clear"), ("stash", "drop"), ("reflog", "expire"))
_ONE_FILE = re.compile(r"[^*?:]*(\.\w+|[a-z]file|LICENSE|README)")


def git(args: Sequence[Word]) -> Use:
    options = split(args, _VALUED, stops=True)
    name, *rest = options.operands or [Word("version")]
    decided = _decide(name.template, rest)
    settings = options.given("-c")
    if decided is READS and not all(_HARMLESS_SETTING.fullmatch(s.template) for s in settings):
        decided = by_flag("-c")
    if decided is READS and not options.has_only(_HARMLESS):
        others = [flag for flag in options.flags if flag not in _HARMLESS.split()]
        decided = by_flag(others[0]) if others else EXPANDS
    shows = [] if name.text in _NAMES_ONLY.split() else split(rest, "-m -S -G --grep").operands
    # These record a file, and leave it as it is.
    writes = () if name.text in ("add", "commit") else None
    if name.text == "grep" and not split(rest).find("-e -f"):
        shows = shows[1:]
    is_deep = bool(split(rest).find("--no-index"))
    use = Use(decided, shows=[*shows, *options.given("-C")], is_recursive=is_deep, writes=writes)
    if name.text == "submodule" and Word("foreach") in rest:
        words = split(rest[rest.index(Word("foreach")) + 1 :], stops=True).operands
        return replace(
            use, scripts=[Word(" ".join(word.template for word in words))], is_guess=True
        )
    return use


def without_options(args: Sequence[Word]) -> list[Word]:
    return split(args, _VALUED, stops=True).operands


def _decide(name: str, args: Sequence[Word]) -> Decided:
    options = split(args, "--sort --format")
    first = options.operands[0].template if options.operands else ""
    if name in _NAMES_ONLY.split():
        return READS
    if name in _HISTORY.split() or re.fullmatch(_MEMBERS.get(name, "(?!)"), first):
        # Before a member, a flag makes `git stash -m list` a push.
        is_member = (
            name in _HISTORY.split() or name == "reflog" or not first or args[0].template == first
        )
        return _HISTORY_READER.decide(args) if is_member else CHANGES
    if name == "grep":
        return _GREP.decide(args)
    if name in _LISTS:
        is_list = not options.operands or options.find(f"-l --list {_FILTERS}")
        if is_list and options.has_only(_LISTS[name]):
            return READS
    if name == "symbolic-ref":
        is_query = [word.template for word in options.operands] == ["HEAD"]
        return READS if is_query and options.has_only("-q --short --quiet") else CHANGES
    if name == "config":
        return _config(args)
    if name == "clean":
        return _clean(args)
    return DESTROYS if _destroys(name, args) else CHANGES


def _config(args: Sequence[Word]) -> Decided:
    # After a name, git takes even a flag for the value to set.
    options = split(args, stops=True)
    first = options.operands[0].template if options.operands else ""
    is_one_name = len(options.operands) == 1 and re.fullmatch(r"\w+\.[\w./:-]+", first)
    is_query = options.find(_CONFIG_READS) or is_one_name or first in ("get", "list")
    if not (is_query and options.has_only(f"{_CONFIG_READS} {_CONFIG_SCOPES}")):
        return CHANGES
    is_secret = any(
        re.search("token|password|header", w.text, re.IGNORECASE) for w in options.operands
    )
    return KEYS if is_secret else READS


def _clean(args: Sequence[Word]) -> Decided:
    options = split(args, "-e --exclude")
    plain = "-n --dry-run -d -x -X -f --force -e --exclude"
    if options.find("-n --dry-run") and options.has_only(plain):
        return READS
    return CHANGES if options.operands and all(map(is_disposable, options.operands)) else DESTROYS


def _destroys(name: str, args: Sequence[Word]) -> bool:
    options = split(args, "-b -B -s --source --orphan")
    first, is_forced = (options.operands or [Word("")])[0].text, options.find("-f --force")
    if name in ("push", "rm", "prune") and options.find("-n --dry-run"):
        return False
    if options.find(_DESTRUCTIVE.get(name, "")) or (name, first) in _PURGES:
        return True
    match name:
        case "push":
            return any(word.text.startswith(("+", ":")) for word in options.operands)
        case "branch":
            return bool(is_forced and options.find("-d --delete"))
        case "gc":
            return any(word.text in ("now", "all") for word in options.given("--prune"))
        case "checkout" | "restore" | "rm":
            return any(map(_may_be_many, _overwritten(name, options, args)))
    return name in ("filter-branch", "filter-repo", "prune") or bool(
        is_forced and (name, first) in _FORCED
    )


def _overwritten(name: str, options: Options, args: Sequence[Word]) -> Sequence[Word]:
    """The paths that lose their uncommitted changes."""
    is_index = options.find("-S --staged --cached") and not options.find("-W --worktree")
    if is_index or options.find("-p --patch") or (name == "rm" and not options.find("-f --force")):
        return []
    if name != "checkout":
        return options.operands
    if Word("--") in args:
        return args[args.index(Word("--")) + 1 :]
    # The first operand is a branch, unless no branch can have that name.
    no_branch = [w for w in options.operands[:1] if re.search(r"^[.:/]|\*|/$", w.text)]
    return [*(w for w in no_branch if not w.is_computed), *options.operands[1:]]


def _may_be_many(path: Word) -> bool:
    """One file that is named is like `rm FILE`. A folder, a pattern or a list is like `rm -r`."""
    return not _ONE_FILE.fullmatch(path.text) and not (path.is_computed and not path.may_be_several)
