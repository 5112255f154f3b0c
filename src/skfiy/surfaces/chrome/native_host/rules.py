"""The user's host rules, for the extension. A project's own apply to its runs alone."""

from collections import Counter
from pathlib import Path

from skfiy.host.home import Home
from skfiy.model.caller import Caller
from skfiy.model.errors import BadInput
from skfiy.model.policies import Decision
from skfiy.policy.rules import Policy
from skfiy.surfaces.chrome.commands import PolicySync


class HostRules:
    def __init__(self, home: Home) -> None:
        self._policy = Policy(home, Caller(Path("/"), {}))

    def entries(self) -> dict[str, Decision] | None:
        """None if the policy is broken."""
        try:
            return {rule.pattern: rule.decision for rule in self._policy.files()[0].rules["hosts"]}
        except BadInput:
            return None

    def summary(self) -> PolicySync:
        if (entries := self.entries()) is None:
            return PolicySync("broken")
        counts = Counter(entries.values())
        return PolicySync("synced", counts["allow"], counts["ask"], counts["deny"])

    def decide(self, origin: str) -> Decision:
        try:
            return self._policy.host(origin, is_own_browser=True).decision
        except BadInput:
            return "deny"
