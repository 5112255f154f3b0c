"""GitHub, through `gh`. Whatever changes something there goes through `GitHub.change`."""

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
# Any of these would put colour codes into the JSON.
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

    def has(self, label: str) -> bool:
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
        """Of what was changed last."""

    @cached_property
    def repo(self) -> str:
        asked = ("repo", "view", "--json", "nameWithOwner")
        return self._repo or _decode(_gh(*asked), _Repository).name_with_owner

    @cached_property
    def issues(self) -> list[Issue]:
        """All, oldest first. A search would lag, and a tester cannot label a report."""
        flags = ("--state", "all", "--limit", str(MAX_ISSUES + 1), *_fields(Issue))
        found = _decode(_gh("issue", "list", "--repo", self.repo, *flags), list[Issue])
        if len(found) > MAX_ISSUES:
            message = f"{self.repo} has over {MAX_ISSUES:,} issues, so reports could be missed."
            raise Fault(
                "too_many_issues", message, "Keep the programme in a repository of its own."
            )
        return sorted(found, key=lambda each: each.number)

    def maintainers_comments(self, issue: int) -> list[str]:
        done = _gh("issue", "view", str(issue), "--repo", self.repo, *_fields(_Comments))
        comments = _decode(done, _Comments).comments
        return [each.body for each in comments if each.author_association in MAINTAINER_ROLES]

    def release(self, tag: str) -> Release | None:
        done = _gh("release", "view", tag, "--repo", self.repo, *_fields(Release), check=False)
        missing = done.returncode and "release not found" in done.stderr
        return None if missing else _decode(done, Release)

    def download(self, tag: str, folder: Path, *names: str) -> None:
        patterns = [word for name in names for word in ("--pattern", name)]
        _gh("release", "download", tag, "--repo", self.repo, "--dir", str(folder), *patterns)

    def change(self, *words: str, body: str = "", cwd: Path | None = None) -> str | None:
        """Returns the address that `gh` prints, or None in a dry run."""
        if len(body) > MAX_BODY:
            message = f"The text has {len(body):,} characters, and GitHub takes {MAX_BODY:,}."
            raise BadInput("too_long", message, "Use a gate with fewer testers or workflows.")
        words = (*words, "--repo", self.repo)
        self.changes.append(shlex.join(["gh", *words]))
        if self.execute:
            self.url = _gh(*words, text=body, cwd=cwd).stdout.strip() or None
        return self.url

    def make_label(self, name: str) -> None:
        looks = ("--color", "0E8A16", "--description", LABELS[name])
        self.change("label", "create", name, "--force", *looks)

    def comment(self, issue: int, body: str) -> None:
        self.change("issue", "comment", str(issue), "--body-file", "-", body=body)


def _gh(
    *words: str, text: str = "", cwd: Path | None = None, check: bool = True
) -> CompletedProcess[str]:
    return run(
        "gh", *words, fix=GH_FIX, seconds=GH_SECONDS, text=text, cwd=cwd, env=_GH_ENV, check=check
    )


def _fields(kind: type[Data]) -> tuple[str, str]:
    return "--json", ",".join(kind.__struct_encode_fields__)


def _decode(done: CompletedProcess[str], kind: type[T]) -> T:
    if done.returncode:
        raise Fault("program_failed", f"gh failed: {output_tail(done)}", GH_FIX)
    try:
        return msgspec.json.decode(done.stdout, type=kind)
    except msgspec.DecodeError as error:
        message = f"gh gave an answer that cannot be read: {error}."
        raise Fault("program_failed", message, "Use gh 2.23 or later.") from error
