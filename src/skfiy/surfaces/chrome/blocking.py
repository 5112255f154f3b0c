"""`--allow-origin` and the policy's blocked hosts, as rules for Chrome's own request filter."""

import re
from collections.abc import Iterator

from skfiy.policy.rules import BlockedHosts, HostRange, Policy
from skfiy.surfaces.chrome.bridge import Bridge
from skfiy.surfaces.web.cdp import Json

_SCHEMES = {"80": "http|ws", "443": "https|wss"}
_ANY_HOST = r"([^/:]*|\[[^/]*\])"


class Blocking:
    def __init__(self, bridge: Bridge, origins: set[str], policy: Policy, url: str) -> None:
        self._bridge, self._origins, self._url = bridge, origins, url
        self._hosts, self._is_current = BlockedHosts(policy), False

    async def update(self) -> None:
        """Before each input, so that a change of the policy reaches an open run."""
        if self._hosts.refresh() or not self._is_current:
            self._is_current = False
            await self._bridge.ask("skfiy.blocking.set", rules=list(self._rules()), url=self._url)
            self._is_current = True

    def _rules(self) -> Iterator[Json]:
        for hosts in [HostRange(True)] if self._origins else self._hosts.ranges:
            for condition in _conditions(hosts):
                yield {"action": "block" if hosts.is_blocked else "allow", "condition": condition}
        for origin in sorted(self._origins):
            if not self._hosts.blocks(origin):
                for start in (origin, f"ws{origin.removeprefix('http')}"):
                    yield {"action": "allow", "condition": {"urlFilter": f"|{start}/"}}


def _conditions(hosts: HostRange) -> list[Json]:
    if not hosts.host:
        return [{"urlFilter": "|http"}, {"urlFilter": "|ws"}]
    domain = {"requestDomains": [hosts.host]}
    if hosts.has_subdomains and not hosts.port:
        return [domain]  # Chrome takes only 1,000 rules that have an expression.
    name = _ANY_HOST if hosts.has_subdomains else rf"{re.escape(hosts.host)}\.?"
    port = f":{hosts.port}" if hosts.port else r"(:\d+)?"
    expressions = [rf"^\w+://([^/]*@)?{name}{port}/"]
    if schemes := _SCHEMES.get(hosts.port):  # An address leaves its scheme's own port out.
        expressions.append(rf"^({schemes})://([^/]*@)?{name}/")
    return [{**domain, "regexFilter": expression} for expression in expressions]
