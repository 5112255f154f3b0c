"""The commands that show and change the policy or list approvals, and their answers."""

from typing import Annotated, Literal

from skfiy.model.commands import Command, ShortText, Text, about
from skfiy.model.data import Data
from skfiy.model.elements import quote
from skfiy.model.entries import Mode

Decision = Literal["allow", "ask", "deny"]
Risk = Literal["low", "medium", "high"]


class CheckPolicy(Command, kw_only=True):
    command: Annotated[Text | None, about("A command line, which is not run")] = None
    app: Annotated[ShortText | None, about("A desktop app's name or id")] = None
    host: Annotated[ShortText | None, about("A host or a URL")] = None


class ResetPolicy(Command, kw_only=True):
    command: Annotated[ShortText | None, about("A shell rule's pattern, such as 'npm test *'")] = (
        None
    )
    app: Annotated[ShortText | None, about("An app rule's name or id")] = None
    host: Annotated[ShortText | None, about("A host rule's host, with its subdomains")] = None


class SetPolicy(ResetPolicy, kw_only=True):
    decision: Literal["allow", "ask", "deny", "block"] | None = None
    mode: Annotated[Mode | None, about("The mode of runs that begin from now on")] = None


class PolicyChecked(Data):
    risk: Risk
    decision: Decision
    rule: str
    reason: str

    def __str__(self) -> str:
        return f"{self.decision}, {self.risk} risk: {self.reason}"


class RulesShown(Data):
    path: str
    scope: Literal["user", "project"]
    mode: Mode | None
    shell: dict[str, Decision]
    apps: dict[str, Decision]
    hosts: dict[str, Decision]
    words: dict[str, list[str]]


class PolicyShown(Data):
    mode: Mode
    """The mode that a new run of this caller would have."""
    files: list[RulesShown]


class PendingApproval(Data):
    approval_id: str
    run_id: str
    action: str
    reason: str
    risk: Risk
    seconds_left: int


class PendingApprovals(Data):
    approvals: list[PendingApproval]


HostDecision = Literal["allow", "ask", "block"]


class SetHost(Command, kw_only=True):
    decision: HostDecision
    host: Annotated[ShortText, about("A host, with its subdomains")]


class ResetHosts(Command, kw_only=True):
    host: Annotated[ShortText | None, about("Only this host's rule")] = None


class HostRule(Data):
    host: str
    decision: HostDecision
    scope: Literal["user", "project"]


class HostPolicy(Data):
    path: str
    rules: list[HostRule]
    default: HostDecision = "ask"

    def __str__(self) -> str:
        rules = [
            f"{rule.decision} {quote(rule.host)}{' [project]' if rule.scope == 'project' else ''}"
            for rule in self.rules
        ]
        return "\n".join([*rules, f"{self.default} for any other host", f"file {self.path}"])
