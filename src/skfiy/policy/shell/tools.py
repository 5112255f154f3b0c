"""Programs with subcommands, for clusters, clouds and databases: which read, and which destroy."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from skfiy.policy.shell.options import split
from skfiy.policy.shell.uses import DESTROYS, KEYS, READS, UNKNOWN_PROGRAM, Program, Use
from skfiy.policy.shell.words import Word
from skfiy.policy.shell.wrappers import guess

_TRIAL = re.compile(r"--dry-?run(=(client|server|true))?|--?help|--preview-only|--pretend")
_SECRETS = re.compile(r"(?<![\w-])(secret|token|credential|key|password)s?(?![\w-])", re.IGNORECASE)
_WIPES_DATA = re.compile(
    r"(^|[;=]|^-[ce])\s*(drop\s+(database|schema|table|owned|keyspace)\b|truncate\s+\w"
    r"|delete\s+from\s+[\w.\"`]+\s*(;|$)|flush(all|db)\b)|\.(drop(Database)?\(|deleteMany\(\{\s*\})",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Tool:
    """Each pattern is matched at the start of its operands, which are followed by its flags."""

    destroys: str = "(?!)"
    reads: str = "(?!)"
    runs: str = "(?!)"
    """These subcommands take a container's name, then a command to run in it."""
    valued: str = ""
    switches: str = ""
    """It reads only with these flags and the valued ones."""

    def __call__(self, args: Sequence[Word]) -> Use:
        operands, flags = self._split(args)
        texts = [word.text for word in operands]
        # A flag that is not known here may have a value, which is then no subcommand.
        surely = [word.text for word in self._split(args, is_any_valued=True)[0]]
        if any(_starts(self.destroys, [*each, *flags]) for each in (texts, surely)):
            return Use(UNKNOWN_PROGRAM if any(map(_TRIAL.fullmatch, flags)) else DESTROYS)
        if found := _starts(self.runs, texts):
            last = operands[found[0].count(" ")]
            rest = args[next(at for at, word in enumerate(args) if word is last) + 1 :]
            return replace(guess(rest, UNKNOWN_PROGRAM, skips=1), is_apart=True, shows=args)
        if not (_starts(self.reads, [*texts, *flags]) and self._is_plain(args, flags)):
            return Use(UNKNOWN_PROGRAM, shows=args)
        return Use(KEYS if any(map(_SECRETS.search, texts)) else READS, shows=args)

    def _split(
        self, args: Sequence[Word], is_any_valued: bool = False
    ) -> tuple[list[Word], list[str]]:
        """Not as getopt does: many of these have long flags with one dash."""
        operands, flags, is_value = [], [], False
        for word in args:
            is_flag = word.text.startswith("-")
            if is_flag:
                flags.append(word.text)
            elif not is_value:
                operands.append(word)
            is_known = word.text in self.valued.split()
            is_value = is_flag and (is_known or (is_any_valued and "=" not in word.text))
        return operands, flags

    def _is_plain(self, args: Sequence[Word], flags: list[str]) -> bool:
        valued, switches = self.valued.split(), self.switches.split()

        def is_known(flag: str) -> bool:
            is_cluster = len(flag) > 1 and all(f"-{letter}" in switches for letter in flag[1:])
            return (
                flag.partition("=")[0] in (*valued, *switches) or flag[:2] in valued or is_cluster
            )

        return all(map(is_known, flags)) and not any(word.may_become_flag for word in args)


def _starts(pattern: str, words: Sequence[str]) -> re.Match[str] | None:
    return re.match(rf"(?:{pattern})(?![^ =])", " ".join(words))


def _console(args: Sequence[Word]) -> Use:
    """A database's client, with statements among its arguments or on its input."""
    is_wipe = any(wipes_data(word.text) for word in args)
    return Use(DESTROYS if is_wipe else UNKNOWN_PROGRAM, shows=args, runs_statements=True)


def unknown(args: Sequence[Word]) -> Use:
    """Of any program, these subcommands mean what they say."""
    return Tool("destroy|wipe|nuke")(args)


def wipes_data(statements: str) -> bool:
    return bool(_WIPES_DATA.search(" ".join(statements.split())))


_KUBECTL = Tool(
    # A pod that is named is made again by its controller.
    destroys=r"delete(?! (pods?|po)[ /]\w)|delete .*(--all|-A|--all-namespaces|--selector|-l)",
    reads=r"get|describe|logs|top|events|explain|version|api-resources|api-versions|auth can-i"
    r"|cluster-info(?! dump)|config (view|current-context|get-\w+)|rollout (status|history)",
    runs="exec",
    valued="-n --namespace --context -o --output -l --selector --field-selector -c --container "
    "--sort-by --tail --since",
    switches="-A --all-namespaces -w --watch -f --follow -p --previous --show-labels --no-headers "
    "--timestamps --all-containers --client --containers --minify",
)
_COMPOSE = Tool(
    destroys=r"(down|rm)( \S++)*? (-(?=\w*v)\w++|--volumes)",
    reads="ps|ls|logs|images|top|version",
    runs="exec",
    valued="-f --file -p --project-name --profile --context -n --tail --since --format",
    switches="-a --all -q --quiet --follow -t --timestamps --services --no-color",
)
_DOCKER = Tool(
    # An image can be pulled or built again. What a volume or a container holds cannot.
    destroys=r"(system|volume|container) prune|system reset|volume (rm|remove)|stack rm"
    r"|(container )?rm( \S++)*? (\ufffd|-(?=\w*[av])\w++|--volumes|--all)",
    reads=r"ps|images|version|info|logs|top|port|stats|history|system df|container logs"
    r"|(container|image|volume|network|context) (ls|list)",
    runs="(container )?exec",
    valued="-n --tail --since --format --filter --context",
    switches=f"{_COMPOSE.switches} -f -l -s --no-stream --no-trunc",
)
_TERRAFORM = Tool(
    destroys=r"(run-all )?(destroy|apply .*--?destroy)|state rm|workspace delete",
    reads="version|state list|workspace (list|show)|fmt .*-check",
    switches="-check -diff -recursive",
)
_AWS = Tool(
    destroys=r"s3 rb|s3 rm .*--recursive|s3 sync .*--delete|\S+ (delete|terminate|purge)-\S+",
    reads=r"s3 ls|s3api list-\S+|sts get-caller-identity"
    r"|ec2 describe-(instances|regions|vpcs|subnets|volumes|security-groups)",
    valued="--profile --region --output --query --bucket",
    switches="--recursive --human-readable --summarize --no-cli-pager",
)
_GITHUB = Tool(
    destroys="(repo|release|issue|gist|project|codespace) delete",
    reads="(pr|issue|run|release|repo|workflow) (list|view|status)|pr (diff|checks)",
    valued="-R --repo -L --limit -s --state --json --author --assignee --label --branch --search",
    switches="--comments --log --log-failed --name-only",
)
_HELM = Tool(
    destroys="uninstall|delete|del|un",
    reads="list|ls|status|history|version|repo list|search repo",
    valued="-n --namespace --kube-context",
    switches="-A --all-namespaces -a --all --short",
)
_CLOUD = Tool(
    destroys=r"(\S+ ){1,4}(delete|delete-batch|purge)|storage rm .*(-r|--recursive)",
    reads=r"(config|auth|projects|account|group|vm|compute instances) list|version|account show"
    "|config get(-value)?",
    valued="--project --format --zone --region -o --output -g --resource-group",
)
_DELETES = r"(\S+ ){0,3}(delete|destroy|purge)"
_RAILS = r"(\S+ )*db:(drop|reset|purge|truncate_all|migrate:reset|schema:load|seed:replant)(:\w+)?"
_DESTROYING = {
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


def _docker(args: Sequence[Word]) -> Use:
    """To compose, -f takes a value."""
    if Word("compose") not in args:
        return _DOCKER(args)
    at = args.index(Word("compose"))
    is_subcommand = not split(args[:at], "-c -H --context --host").operands
    return _COMPOSE([*args[:at], *args[at + 1 :]]) if is_subcommand else _DOCKER(args)


TOOLS: dict[str, Program] = {
    **{name: Tool(how) for names, how in _DESTROYING.items() for name in names.split()},
    **dict.fromkeys(("kubectl", "oc"), _KUBECTL),
    **dict.fromkeys(("docker", "podman", "nerdctl"), _docker),
    **dict.fromkeys(("docker-compose", "podman-compose"), _COMPOSE),
    **dict.fromkeys(("terraform", "tofu", "terragrunt"), _TERRAFORM),
    **dict.fromkeys(("gcloud", "az"), _CLOUD),
    **dict.fromkeys(("psql", "mysql", "mariadb", "sqlite3", "duckdb", "cqlsh"), _console),
    **dict.fromkeys(("mongo", "mongosh", "redis-cli", "valkey-cli"), _console),
    "aws": _AWS,
    "gh": _GITHUB,
    "helm": _HELM,
}
