"""Programs with subcommands, such as git, docker and cloud tools: which read, and which destroy."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from skfiy.policy.decisions import PolicyDecision
from skfiy.policy.shell.behavior import (
    CHANGES,
    DESTROYS,
    READS,
    READS_SECRETS,
    UNKNOWN_PROGRAM,
    UNSAFE_EXPANSION,
    Analyzer,
    Behavior,
    ParsedArguments,
    ReadOnlyProgram,
    parse_arguments,
    unsafe_flag,
)
from skfiy.policy.shell.paths import is_disposable
from skfiy.policy.shell.syntax import Word
from skfiy.policy.shell.wrappers import guess_command

_DRY_RUN = re.compile(r"--dry-?run(=(client|server|true))?|--?help|--preview-only|--pretend")
_SECRETS = re.compile(r"(?<![\w-])(secret|token|credential|key|password)s?(?![\w-])", re.IGNORECASE)
_WIPES_DATA = re.compile(
    r"(^|[;=]|^-[ce])\s*(drop\s+(database|schema|table|owned|keyspace)\b|truncate\s+\w"
    r"|delete\s+from\s+[\w.\"`]+\s*(;|$)|flush(all|db)\b)|\.(drop(Database)?\(|deleteMany\(\{\s*\})",
    re.IGNORECASE,
)
_DELETES = r"(\S+ ){0,3}(delete|destroy|purge)"
_RAILS = r"(\S+ )*db:(drop|reset|purge|truncate_all|migrate:reset|schema:load|seed:replant)(:\w+)?"
_DESTRUCTIVE_SUBCOMMANDS = {
    "pulumi": "destroy|down|stack rm",
    "cdk cdktf vagrant zfs zpool helmfile": "destroy",
    "serverless sls": "remove",
    "sam eksctl minikube kind multipass": "delete",
    "k3d": "cluster delete",
    "doctl hcloud linode-cli openstack oci ibmcloud scw": _DELETES,
    "wrangler railway turso neonctl pscale argocd velero influx vault": _DELETES,
    "kafka-topics kafka-topics.sh": ".*--delete",
    "etcdctl": "del .*--(prefix|from-key)",
    "mc": "rb|rm .*(-r|--recursive)",
    "heroku": "(apps:|addons:)?destroy|apps:delete|pg:reset",
    "fly flyctl": "((apps|volumes?|machines?) )?destroy",
    "firebase": "firestore:delete|database:remove",
    "vercel": "remove|rm",
    "netlify": "sites:delete",
    "supabase": "db reset|projects delete",
    "gsutil": r"rb|rm .*(-[rR]|\*)|rsync .* -(?=\w*d)\w++",
    "rclone": "purge|delete|sync|cleanup",
    "restic borg tmutil": "forget|prune|delete|deletelocalsnapshots",
    "virsh": "undefine|vol-delete|vol-wipe",
    "prisma": "migrate reset|db push .*--(force-reset|accept-data-loss)",
    "rails rake": _RAILS,
    "manage.py django-admin django": r"flush|reset_db|migrate \w+ zero",
    "artisan": "migrate:(fresh|reset|refresh)|db:wipe",
    "alembic": "downgrade base",
    "flyway": "clean",
    "mix": r"ecto\.(drop|reset)",
    "mysqladmin": r"(\S+ )*drop",
    "pg_restore": ".*(--clean|-c)",
    "mongorestore": ".*--drop",
    "npm": "unpublish",
    "hg": "purge|strip|revert .*(--all|-a)|(update|up) .*(-C|--clean)",
    "svn": "revert .*(-R|--recursive)",
    "gio": "trash .*--empty",
}

_GIT_VALUE_FLAGS = "-C -c --git-dir --work-tree --namespace --config-env"
_GIT_HARMLESS_FLAGS = (
    "-C -c -P --no-pager --no-optional-locks --literal-pathspecs --no-replace-objects"
)
_GIT_HARMLESS_SETTING = re.compile(
    r"(color\.\w+|core\.quotepath)=\w+|core\.pager=(cat)?", re.IGNORECASE
)
_GIT_SHOWS_NAMES = """
    status rev-parse ls-files ls-tree describe merge-base name-rev show-ref for-each-ref
    count-objects check-ignore check-attr show-branch cherry version
"""
_GIT_SHOWS_HISTORY = """
    log show diff blame annotate shortlog whatchanged rev-list diff-tree diff-files diff-index
    range-diff cat-file
"""
_GIT_HISTORY = ReadOnlyProgram("--output --ext-diff", "--grep --author --since --until")
_GIT_GREP = ReadOnlyProgram("-O --open-files-in-pager", "-e -f -A -B -C -m")
_GIT_LIST_FILTERS = "--contains --no-contains --merged --no-merged --points-at"
_GIT_LIST_FLAGS = (
    f"-l --list --sort --format --color --no-color --column -i --ignore-case {_GIT_LIST_FILTERS}"
)
_GIT_LISTS = {
    "branch": f"{_GIT_LIST_FLAGS} -a -r -v --all --remotes --verbose --show-current",
    "tag": f"{_GIT_LIST_FLAGS} -n -1 -2 -3 -5 -9",
}
_GIT_CONFIG_READS = "-l --list --get --get-all --get-regexp"
_GIT_CONFIG_SCOPES = "--global --local --system --show-origin --show-scope --name-only --bool -z"
_GIT_READING_ACTIONS = {
    "stash": "list|show",
    "worktree": "list",
    "submodule": "status",
    "notes": "list|show|",
    "remote": "get-url|",
    "reflog": r"show|HEAD|main|master|\d*",
}
_GIT_DESTRUCTIVE_FLAGS = {
    "reset": "--hard",
    "push": "-f --force --force-with-lease --mirror --delete -d --prune",
    "checkout": "-f --force",
    "checkout-index": "-f --force",
    "switch": "-f --force --discard-changes",
    "branch": "-D",
    "read-tree": "--reset",
    "update-ref": "-d",
}
_GIT_DESTROYS_IF_FORCED = (("worktree", "remove"), ("submodule", "deinit"))
_GIT_PURGES = (("stash", "clear"), ("stash", "drop"), ("reflog", "expire"))
_ONE_FILE = re.compile(r"[^*?:]*(\.\w+|[a-z]file|LICENSE|README)")


@dataclass(frozen=True)
class SubcommandProgram:
    """A program with subcommands. Each pattern matches its first operands, then its flags."""

    destroys: str = "(?!)"
    reads: str = "(?!)"
    runs: str = "(?!)"
    """Subcommands that take a container's name, then a command to run in it."""
    value_flags: str = ""
    switches: str = ""
    """The program counts as reading only if every flag is here or in `value_flags`."""

    def __call__(self, args: Sequence[Word]) -> Behavior:
        operands, flags = self._split_arguments(args)
        texts = [word.text for word in operands]
        # An unknown flag may take a value, which is then not the subcommand.
        certain = [word.text for word in self._split_arguments(args, all_take_values=True)[0]]
        if any(_match_leading_words(self.destroys, [*each, *flags]) for each in (texts, certain)):
            return Behavior(UNKNOWN_PROGRAM if any(map(_DRY_RUN.fullmatch, flags)) else DESTROYS)
        if found := _match_leading_words(self.runs, texts):
            last = operands[found[0].count(" ")]
            rest = args[next(index for index, word in enumerate(args) if word is last) + 1 :]
            return replace(
                guess_command(rest, UNKNOWN_PROGRAM, skips=1), is_indirect=True, exposes=args
            )
        is_read = _match_leading_words(self.reads, [*texts, *flags])
        if not (is_read and self._has_only_known_flags(args, flags)):
            return Behavior(UNKNOWN_PROGRAM, exposes=args)
        return Behavior(READS_SECRETS if any(map(_SECRETS.search, texts)) else READS, exposes=args)

    def _split_arguments(
        self, args: Sequence[Word], all_take_values: bool = False
    ) -> tuple[list[Word], list[str]]:
        """Returns operands and flags. Unlike getopt, it allows long flags with one dash."""
        operands, flags, is_value = [], [], False
        for word in args:
            is_flag = word.text.startswith("-")
            if is_flag:
                flags.append(word.text)
            elif not is_value:
                operands.append(word)
            is_known = word.text in self.value_flags.split()
            is_value = is_flag and (is_known or (all_take_values and "=" not in word.text))
        return operands, flags

    def _has_only_known_flags(self, args: Sequence[Word], flags: list[str]) -> bool:
        value_flags, switches = self.value_flags.split(), self.switches.split()

        def is_known(flag: str) -> bool:
            is_cluster = len(flag) > 1 and all(f"-{letter}" in switches for letter in flag[1:])
            is_listed = flag.partition("=")[0] in (*value_flags, *switches)
            return is_listed or flag[:2] in value_flags or is_cluster

        return all(map(is_known, flags)) and not any(word.may_become_flag for word in args)


def _match_leading_words(pattern: str, words: Sequence[str]) -> re.Match[str] | None:
    return re.match(rf"(?:{pattern})(?![^ =])", " ".join(words))


def _analyze_database_client(args: Sequence[Word]) -> Behavior:
    """A database client may get its statements as arguments or on its input."""
    is_wipe = any(wipes_data(word.text) for word in args)
    return Behavior(DESTROYS if is_wipe else UNKNOWN_PROGRAM, exposes=args, runs_statements=True)


def unknown_program(args: Sequence[Word]) -> Behavior:
    """Analyzes an unlisted program: it needs approval, or is denied if a subcommand destroys."""
    return SubcommandProgram("destroy|wipe|nuke")(args)


def wipes_data(statements: str) -> bool:
    return bool(_WIPES_DATA.search(" ".join(statements.split())))


_KUBECTL = SubcommandProgram(
    # A controller recreates a single deleted pod.
    destroys=r"delete(?! (pods?|po)[ /]\w)|delete .*(--all|-A|--all-namespaces|--selector|-l)",
    reads=r"get|describe|logs|top|events|explain|version|api-resources|api-versions|auth can-i"
    r"|cluster-info(?! dump)|config (view|current-context|get-\w+)|rollout (status|history)",
    runs="exec",
    value_flags="-n --namespace --context -o --output -l --selector --field-selector "
    "-c --container --sort-by --tail --since",
    switches="-A --all-namespaces -w --watch -f --follow -p --previous --show-labels --no-headers "
    "--timestamps --all-containers --client --containers --minify",
)
_COMPOSE = SubcommandProgram(
    destroys=r"(down|rm)( \S++)*? (-(?=\w*v)\w++|--volumes)",
    reads="ps|ls|logs|images|top|version",
    runs="exec",
    value_flags="-f --file -p --project-name --profile --context -n --tail --since --format",
    switches="-a --all -q --quiet --follow -t --timestamps --services --no-color",
)
_DOCKER = SubcommandProgram(
    # An image can be pulled or built again. The data in a volume or a container cannot.
    destroys=r"(system|volume|container) prune|system reset|volume (rm|remove)|stack rm"
    r"|(container )?rm( \S++)*? (\ufffd|-(?=\w*[av])\w++|--volumes|--all)",
    reads=r"ps|images|version|info|logs|top|port|stats|history|system df|container logs"
    r"|(container|image|volume|network|context) (ls|list)",
    runs="(container )?exec",
    value_flags="-n --tail --since --format --filter --context",
    switches=f"{_COMPOSE.switches} -f -l -s --no-stream --no-trunc",
)
_TERRAFORM = SubcommandProgram(
    destroys=r"(run-all )?(destroy|apply .*--?destroy)|state rm|workspace delete",
    reads="version|state list|workspace (list|show)|fmt .*-check",
    switches="-check -diff -recursive",
)
_AWS = SubcommandProgram(
    destroys=r"s3 rb|s3 rm .*--recursive|s3 sync .*--delete|\S+ (delete|terminate|purge)-\S+",
    reads=r"s3 ls|s3api list-\S+|sts get-caller-identity"
    r"|ec2 describe-(instances|regions|vpcs|subnets|volumes|security-groups)",
    value_flags="--profile --region --output --query --bucket",
    switches="--recursive --human-readable --summarize --no-cli-pager",
)
_GITHUB = SubcommandProgram(
    destroys="(repo|release|issue|gist|project|codespace) delete",
    reads="(pr|issue|run|release|repo|workflow) (list|view|status)|pr (diff|checks)",
    value_flags="-R --repo -L --limit -s --state --json --author --assignee --label "
    "--branch --search",
    switches="--comments --log --log-failed --name-only",
)
_HELM = SubcommandProgram(
    destroys="uninstall|delete|del|un",
    reads="list|ls|status|history|version|repo list|search repo",
    value_flags="-n --namespace --kube-context",
    switches="-A --all-namespaces -a --all --short",
)
_CLOUD = SubcommandProgram(
    destroys=r"(\S+ ){1,4}(delete|delete-batch|purge)|storage rm .*(-r|--recursive)",
    reads=r"(config|auth|projects|account|group|vm|compute instances) list|version|account show"
    "|config get(-value)?",
    value_flags="--project --format --zone --region -o --output -g --resource-group",
)


def _analyze_docker(args: Sequence[Word]) -> Behavior:
    """Analyzes `docker`. Under `docker compose` the flags differ, and -f takes a value."""
    if Word("compose") not in args:
        return _DOCKER(args)
    index = args.index(Word("compose"))
    is_subcommand = not parse_arguments(args[:index], "-c -H --context --host").operands
    return _COMPOSE([*args[:index], *args[index + 1 :]]) if is_subcommand else _DOCKER(args)


TOOLS: dict[str, Analyzer] = {
    **{
        name: SubcommandProgram(pattern)
        for names, pattern in _DESTRUCTIVE_SUBCOMMANDS.items()
        for name in names.split()
    },
    **dict.fromkeys(("kubectl", "oc"), _KUBECTL),
    **dict.fromkeys(("docker", "podman", "nerdctl"), _analyze_docker),
    **dict.fromkeys(("docker-compose", "podman-compose"), _COMPOSE),
    **dict.fromkeys(("terraform", "tofu", "terragrunt"), _TERRAFORM),
    **dict.fromkeys(("gcloud", "az"), _CLOUD),
    **dict.fromkeys(
        ("psql", "mysql", "mariadb", "sqlite3", "duckdb", "cqlsh"), _analyze_database_client
    ),
    **dict.fromkeys(("mongo", "mongosh", "redis-cli", "valkey-cli"), _analyze_database_client),
    "aws": _AWS,
    "gh": _GITHUB,
    "helm": _HELM,
}


def git(args: Sequence[Word]) -> Behavior:
    options = parse_arguments(args, _GIT_VALUE_FLAGS, stop_at_operand=True)
    name, *rest = options.operands or [Word("version")]
    decision = _git_decision(name.template, rest)
    settings = options.values_of("-c")
    if decision is READS and not all(_GIT_HARMLESS_SETTING.fullmatch(s.template) for s in settings):
        decision = unsafe_flag("-c")
    if decision is READS and not options.has_only(_GIT_HARMLESS_FLAGS):
        others = [flag for flag in options.flags if flag not in _GIT_HARMLESS_FLAGS.split()]
        decision = unsafe_flag(others[0]) if others else UNSAFE_EXPANSION
    exposes = (
        []
        if name.text in _GIT_SHOWS_NAMES.split()
        else parse_arguments(rest, "-m -S -G --grep").operands
    )
    # These two record a file without changing it.
    writes = () if name.text in ("add", "commit") else None
    if name.text == "grep" and not parse_arguments(rest).find("-e -f"):
        exposes = exposes[1:]
    is_recursive_diff = bool(parse_arguments(rest).find("--no-index"))
    behavior = Behavior(
        decision,
        exposes=[*exposes, *options.values_of("-C")],
        is_recursive=is_recursive_diff,
        writes=writes,
    )
    if name.text == "submodule" and Word("foreach") in rest:
        words = parse_arguments(
            rest[rest.index(Word("foreach")) + 1 :], stop_at_operand=True
        ).operands
        return replace(
            behavior, scripts=[Word(" ".join(word.template for word in words))], is_guess=True
        )
    return behavior


def git_operands(args: Sequence[Word]) -> list[Word]:
    """Returns git's subcommand and its arguments, without the global options before them."""
    return parse_arguments(args, _GIT_VALUE_FLAGS, stop_at_operand=True).operands


def _git_decision(name: str, args: Sequence[Word]) -> PolicyDecision:
    options = parse_arguments(args, "--sort --format")
    first = options.operands[0].template if options.operands else ""
    if name in _GIT_SHOWS_NAMES.split():
        return READS
    reading_actions = _GIT_READING_ACTIONS.get(name, "(?!)")
    if name in _GIT_SHOWS_HISTORY.split() or re.fullmatch(reading_actions, first):
        # The action must come first: `git stash -m list` is a push.
        is_reading_action = (
            name in _GIT_SHOWS_HISTORY.split()
            or name == "reflog"
            or not first
            or args[0].template == first
        )
        return _GIT_HISTORY.decide(args) if is_reading_action else CHANGES
    if name == "grep":
        return _GIT_GREP.decide(args)
    if name in _GIT_LISTS:
        is_list = not options.operands or options.find(f"-l --list {_GIT_LIST_FILTERS}")
        if is_list and options.has_only(_GIT_LISTS[name]):
            return READS
    if name == "symbolic-ref":
        is_query = [word.template for word in options.operands] == ["HEAD"]
        return READS if is_query and options.has_only("-q --short --quiet") else CHANGES
    if name == "config":
        return _git_config(args)
    if name == "clean":
        return _git_clean(args)
    return DESTROYS if _is_destructive_git(name, args) else CHANGES


def _git_config(args: Sequence[Word]) -> PolicyDecision:
    # After a name, git takes even a flag as the value to set.
    options = parse_arguments(args, stop_at_operand=True)
    first = options.operands[0].template if options.operands else ""
    is_one_name = len(options.operands) == 1 and re.fullmatch(r"\w+\.[\w./:-]+", first)
    is_query = options.find(_GIT_CONFIG_READS) or is_one_name or first in ("get", "list")
    if not (is_query and options.has_only(f"{_GIT_CONFIG_READS} {_GIT_CONFIG_SCOPES}")):
        return CHANGES
    is_secret = any(
        re.search("token|password|header", w.text, re.IGNORECASE) for w in options.operands
    )
    return READS_SECRETS if is_secret else READS


def _git_clean(args: Sequence[Word]) -> PolicyDecision:
    options = parse_arguments(args, "-e --exclude")
    plain = "-n --dry-run -d -x -X -f --force -e --exclude"
    if options.find("-n --dry-run") and options.has_only(plain):
        return READS
    return CHANGES if options.operands and all(map(is_disposable, options.operands)) else DESTROYS


def _is_destructive_git(name: str, args: Sequence[Word]) -> bool:
    options = parse_arguments(args, "-b -B -s --source --orphan")
    first, is_forced = (options.operands or [Word("")])[0].text, options.find("-f --force")
    if name in ("push", "rm", "prune") and options.find("-n --dry-run"):
        return False
    if options.find(_GIT_DESTRUCTIVE_FLAGS.get(name, "")) or (name, first) in _GIT_PURGES:
        return True
    match name:
        case "push":
            return any(word.text.startswith(("+", ":")) for word in options.operands)
        case "branch":
            return bool(is_forced and options.find("-d --delete"))
        case "gc":
            return any(word.text in ("now", "all") for word in options.values_of("--prune"))
        case "checkout" | "restore" | "rm":
            return any(map(_may_name_many_files, _git_overwritten_paths(name, options, args)))
    if is_forced and (name, first) in _GIT_DESTROYS_IF_FORCED:
        return True
    return name in ("filter-branch", "filter-repo", "prune")


def _git_overwritten_paths(
    name: str, options: ParsedArguments, args: Sequence[Word]
) -> Sequence[Word]:
    """Returns the paths that would lose their uncommitted changes."""
    is_index = options.find("-S --staged --cached") and not options.find("-W --worktree")
    if is_index or options.find("-p --patch") or (name == "rm" and not options.find("-f --force")):
        return []
    if name != "checkout":
        return options.operands
    if Word("--") in args:
        return args[args.index(Word("--")) + 1 :]
    # The first operand is a branch, unless no branch can have that name.
    no_branch = [w for w in options.operands[:1] if re.search(r"^[.:/]|\*|/$", w.text)]
    return [*(w for w in no_branch if not w.has_expansion), *options.operands[1:]]


def _may_name_many_files(path: Word) -> bool:
    """Whether a path may be a folder, a pattern or a list, and so is as risky as `rm -r`."""
    return not _ONE_FILE.fullmatch(path.text) and not (path.has_expansion and not path.may_split)
