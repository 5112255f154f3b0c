"""The command lines of `scripts/alpha` and `scripts/dogfood`.

Each parameter of a command's function becomes a flag.
"""

import argparse
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

import msgspec

from skfiy.model.data import SCHEMA_VERSION
from skfiy.model.errors import BadInput, SkfiyError, disk_fault
from tools.programme import planning, releasing, reviewing, status, testing
from tools.programme.github import GitHub
from tools.programme.model import FileName, Name, Repo
from tools.programme.pages import Page
from tools.programme.store import ALPHA, GATE, MANIFEST, read_gate, read_manifest

COMMANDS: dict[str, dict[str, tuple[Callable[..., Page], str]]] = {
    "alpha": {
        "artifact": (releasing.artifact, "Pack the build, with its checksums and its manifest"),
        "github-release": (releasing.github_release, "Publish the artifact as a pre-release"),
    },
    "dogfood": {
        "tracking-issue": (planning.tracking_issue, "Open or update the issue that has the plan"),
        "assignments": (planning.assignments, "Write the packet of open assignments, and post it"),
        "handoff": (planning.handoff, "Write one tester's instructions"),
        "prepare-alpha": (testing.prepare_alpha, "Download, verify and unpack an alpha"),
        "tester": (testing.tester, "Run the smokes, preview the report, and file it"),
        "review": (reviewing.review, "Check a report, and accept it"),
        "collect": (reviewing.collect, "Fetch the reports"),
        "cohort": (reviewing.cohort, "Check the collected reports against the gate"),
        "status": (status.status, "Show the coverage, what is stale, and what to do next"),
    },
}
WRITING_COMMANDS = ("github-release", "tracking-issue", "assignments", "review")


def _validator(kind: Any, form: str) -> Callable[[str], str]:
    def check(word: str) -> str:
        try:
            return str(msgspec.convert(word, kind))
        except msgspec.ValidationError:
            raise argparse.ArgumentTypeError(f"{word!r} is not {form}") from None

    return check


_name = _validator(Name, "1 to 39 small letters, digits and dashes")


def _names(word: str) -> list[str]:
    return list(dict.fromkeys(_name(each.strip()) for each in word.split(",")))


def _switch(help: str) -> dict[str, Any]:
    return {"action": "store_true", "help": help}


def _value(metavar: str, type: Callable[[str], object], help: str, **more: Any) -> dict[str, Any]:
    return {"metavar": metavar, "type": type, "help": help, **more}


FLAGS = {
    "issue": _value("ISSUE", str, "the report's number or address"),
    "--repo": _value("OWNER/REPO", _validator(Repo, "OWNER/REPO"), "by default this checkout's"),
    "--manifest": _value("FILE", Path, "by default %(default)s", default=ALPHA / MANIFEST),
    "--gate": _value("FILE", Path, "by default tools/programme/gate.toml", default=GATE),
    "--dist": _value("FOLDER", Path, "where the build is", default=Path("dist")),
    "--tag": _value("TAG", _validator(FileName, "a tag"), "by default the tracking issue's"),
    "--tester-id": _value("ID", _name, "as in the tracking issue"),
    "--workflows": _value("A,B", _names, "by default those of the tester's assignment"),
    "--desktop-session-artifact": _value("FILE", Path, "from `skfiy smoke desktop-session`"),
    "--allow-synthetic-tester-id": _switch("rehearse under an id that never counts"),
    "--require-passed": _switch("accept nothing that is blocked"),
    "--require-current-head": _switch("refuse unless the build is of the commit at HEAD"),
    "--from-preview": _switch("take the last run's report, and run no smoke"),
    "--file-issue": _switch("file the report on GitHub"),
    "--execute": _switch("make the changes on GitHub; without it, this is a dry run"),
    "--json": _switch("print JSON in place of Markdown"),
}
_FLAG_OF = {"github": "--repo", "alpha": "--manifest", "issue": "issue"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInput("usage", f"{message}.", f"See `{self.prog} --help`.")


def main(script: str, argv: list[str]) -> int:
    try:
        try:
            return _run_command(script, parser(script).parse_args(argv))
        except OSError as error:
            raise disk_fault(error) from error
    except SkfiyError as error:
        if "--json" in argv:
            details = {"code": error.code, "message": error.message, "fix": error.fix}
            _print_json({"schemaVersion": SCHEMA_VERSION, "error": details})
        else:
            print(f"error: {error}", file=sys.stderr)
        return error.exit_code
    except KeyboardInterrupt:
        return 130


def parser(script: str) -> argparse.ArgumentParser:
    root = _Parser(prog=f"scripts/{script}", epilog="See docs/development/alpha.md.")
    commands = root.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, (handler, summary) in COMMANDS[script].items():
        # Abbreviations are off, so that only the full word --execute changes anything.
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        for key, parameter in inspect.signature(handler).parameters.items():
            flag = _FLAG_OF.get(key, f"--{key.replace('_', '-')}")
            command.add_argument(flag, **FLAGS[flag]).required = parameter.annotation is str
        for flag in ("--execute", "--json") if name in WRITING_COMMANDS else ("--json",):
            command.add_argument(flag, **FLAGS[flag])
    return root


def _run_command(script: str, arguments: argparse.Namespace) -> int:
    handler, values = COMMANDS[script][arguments.command][0], vars(arguments)
    github = values["github"] = GitHub(values.get("repo"), values.get("execute", False))
    if "manifest" in values:
        values["alpha"] = read_manifest(values["manifest"]).alpha
    if "gate" in values:
        values["gate"] = read_gate(values["gate"])
    page = handler(**{key: values[key] for key in inspect.signature(handler).parameters})
    changes = {"executed": github.execute, "commands": github.changes, "url": github.url}
    data = page.save(github=changes) if "execute" in values else page.save()
    if arguments.json:
        _print_json(data)
    else:
        print(page.text, end="")
    verb = "Ran" if github.execute else "With --execute, this would run"
    notes = [*(f"{verb}: {each}" for each in github.changes), github.url]
    print(*filter(None, notes), f"Wrote {page.path}.md and .json", sep="\n", file=sys.stderr)
    return page.exit_code


def _print_json(data: object) -> None:
    print(msgspec.json.encode(data).decode())
