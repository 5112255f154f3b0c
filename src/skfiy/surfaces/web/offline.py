"""Makes the policy's blocked hosts look offline to each page, frame and worker.

Interception misses WebSockets, and is not on for a host that is blocked while the run is open.
"""

from weakref import WeakSet

from skfiy.policy.rules import BlockedHosts, HostRange, Policy
from skfiy.surfaces.web.cdp import Session

_UNTHROTTLED = {"latency": 0, "downloadThroughput": -1, "uploadThroughput": -1}
_SCHEMES = {"80": ("http", "ws"), "443": ("https", "wss")}


class OfflineHosts:
    def __init__(self, policy: Policy) -> None:
        self._hosts, self._sessions = BlockedHosts(policy), WeakSet[Session]()
        self._hosts.refresh()

    def add(self, session: Session) -> None:
        self._sessions.add(session)
        if self._hosts.ranges:
            self._tell(session)

    def update(self) -> None:
        """Before each input, so that a change of the policy reaches an open run."""
        if self._sessions and self._hosts.refresh():
            for session in self._sessions:
                self._tell(session)

    def _tell(self, session: Session) -> None:
        conditions = [  # Here the first that matches decides.
            {"urlPattern": pattern, "offline": hosts.is_blocked, **_UNTHROTTLED}
            for hosts in reversed(self._hosts.ranges)
            for pattern in _patterns(hosts)
        ]
        session.tell("Network.emulateNetworkConditionsByRule", matchedNetworkConditions=conditions)


def _patterns(hosts: HostRange) -> list[str]:
    """In the syntax of URLPattern, of which Chromium takes no regular expression here."""
    if not hosts.host:
        name = "*"
    elif hosts.host.startswith("["):
        name = hosts.host.replace(":", r"\:")
    else:
        name = f"{'{*.}?' * hosts.has_subdomains}{hosts.host}{{.}}?"
    patterns = [f"*://{name}:{hosts.port or '*'}/*"]
    # An address leaves its scheme's own port out.
    return patterns + [f"{scheme}://{name}/*" for scheme in _SCHEMES.get(hosts.port, ())]
