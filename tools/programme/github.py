"""A GitHub client built on `gh`. Every write goes through `GitHub.change`."""

import shlex
from datetime import datetime
from functools import cached_property
from pathlib import Path
from subprocess import CompletedProcess
from typing import TypeVar

import msgspec

from skfiy.model.data import Data
from skfiy.model.errors import BadInput, Fault
from tools.programme.model import Repo
from tools.programme.programs import output_tail, run

T = TypeVar("T")
ACCEPTED_LABEL, TRACKING_LABEL = "dogfood:accepted", "dogfood:tracking"
LABELS = {
    ACCEPTED_LABEL: "A maintainer has reviewed this report",
    TRACKING_LABEL: "The plan of the current alpha",
}
MAINTAINER_ROLES = ("OWNER", "MEMBER", "COLLABORATOR")
MAX_ISSUES, MAX_BODY, GH_SECONDS = 5000, 65_536, 900
GH_FIX = "Install the GitHub CLI, check `gh auth status`, and give --repo OWNER/REPO."
_GH_ENV = {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1"}
# If the user had set these, they would put colour codes into the JSON.
_GH_ENV |= {"GH_FORCE_TTY": "", "CLICOLOR_FORCE": "0"}


class Author(msgspec.Struct):
    login: str
    is_bot: bool = False


class Label(Data):
    name: str


class Issue(Data):
    number: int
    url: str
    state: str
    body: str
    author: Author
    labels: list[Label]

    def has_label(self, label: str) -> bool:
        return any(each.name.lower() == label for each in self.labels)


class Comment(Data):
    author_association: str
    body: str


class Asset(Data):
    name: str
    size: int


class Release(Data):
    url: str
    is_draft: bool
    published_at: datetime | None
    target_commitish: str
    assets: list[Asset]


class _Comments(Data):
    comments: list[Comment]


class _Repository(Data):
    name_with_owner: Repo


class GitHub:
    def __init__(self, repo: str | None, execute: bool) -> None:
        self._repo, self.execute = repo, execute
        self.changes: list[str] = []
        """The commands that were run or, in a dry run, would have been."""
        self.url: str | None = None
        """The URL of the issue, comment or release that was changed last."""

    @cached_property
    def repo(self) -> str:
        argv = ("repo", "view", "--json", "nameWithOwner")
        return self._repo or _decode(_gh(*argv), _Repository).name_with_owner

    @cached_property
    def issues(self) -> list[Issue]:
        """All issues, oldest first. GitHub's search lags, and testers cannot label reports."""
        flags = ("--state", "all", "--limit", str(MAX_ISSUES + 1), *_fields(Issue))
        found = _decode(_gh("issue", "list", "--repo", self.repo, *flags), list[Issue])
        if len(found) > MAX_ISSUES:
            message = f"{self.repo} has over {MAX_ISSUES:,} issues, so reports could be missed."
            raise Fault("too_many_issues", message, "Keep the programme in its own repository.")
        return sorted(found, key=lambda each: each.number)

    def maintainers_comments(self, issue: int) -> list[str]:
        process = _gh("issue", "view", str(issue), "--repo", self.repo, *_fields(_Comments))
        comments = _decode(process, _Comments).comments
        return [each.body for each in comments if each.author_association in MAINTAINER_ROLES]

    def release(self, tag: str) -> Release | None:
        process = _gh("release", "view", tag, "--repo", self.repo, *_fields(Release), check=False)
        missing = process.returncode and "release not found" in process.stderr
        return None if missing else _decode(process, Release)

    def download(self, tag: str, folder: Path, *names: str) -> None:
        patterns = [word for name in names for word in ("--pattern", name)]
        _gh("release", "download", tag, "--repo", self.repo, "--dir", str(folder), *patterns)

    def change(self, *args: str, body: str = "", cwd: Path | None = None) -> str | None:
        """Run a `gh` command that writes, and return the URL it prints. A dry run only logs it."""
        if len(body) > MAX_BODY:
            message = f"The text has {len(body):,} characters, and GitHub takes {MAX_BODY:,}."
            raise BadInput("too_long", message, "Use a gate with fewer testers or workflows.")
        args = (*args, "--repo", self.repo)
        self.changes.append(shlex.join(["gh", *args]))
        if self.execute:
            self.url = _gh(*args, text=body, cwd=cwd).stdout.strip() or None
        return self.url

    def ensure_label(self, name: str) -> None:
        appearance = ("--color", "0E8A16", "--description", LABELS[name])
        self.change("label", "create", name, "--force", *appearance)

    def comment(self, issue: int, body: str) -> None:
        self.change("issue", "comment", str(issue), "--body-file", "-", body=body)


def _gh(
    *args: str, text: str = "", cwd: Path | None = None, check: bool = True
) -> CompletedProcess[str]:
    return run(
        "gh", *args, fix=GH_FIX, seconds=GH_SECONDS, text=text, cwd=cwd, env=_GH_ENV, check=check
    )


def _fields(kind: type[Data]) -> tuple[str, str]:
    return "--json", ",".join(kind.__struct_encode_fields__)


def _decode(process: CompletedProcess[str], kind: type[T]) -> T:
    if process.returncode:
        raise Fault("program_failed", f"gh failed: {output_tail(process)}", GH_FIX)
    try:
        return msgspec.json.decode(process.stdout, type=kind)
    except msgspec.DecodeError as error:
        message = f"gh gave an answer that cannot be read: {error}."
        raise Fault("program_failed", message, "Use gh 2.23 or later.") from error
