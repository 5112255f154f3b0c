"""Which pages a run may read, and where their requests may go."""

from skfiy.model.commands import Begin
from skfiy.model.errors import BadInput, Refused
from skfiy.policy.origins import host_of, origin_of, parse_origin
from skfiy.policy.rules import BlockedHosts, HostRange, Policy


class PageDenied(Refused):
    """The run may neither read the page nor act on it."""


class PageAccess:
    """Decides which pages a run may read. This base class allows all of them."""

    def denial(self, url: str) -> PageDenied | None:
        return None

    def allows(self, url: str) -> bool:
        return not self.denial(url)

    def require(self, url: str) -> None:
        if denial := self.denial(url):
            raise denial


class RequestFilter:
    """Keeps requests, and their redirects, within `--allow-origin` and away from blocked hosts."""

    def __init__(self, begin: Begin, url: str, policy: Policy) -> None:
        self.origins = {parse_origin(origin) for origin in begin.allow_origin}
        """The allowed origins. Empty if all are allowed."""
        if self.origins:
            self.origins.add(origin_of(url))
        blocks_hosts = policy.blocks_hosts()
        self.checks_every_request = bool(self.origins) or blocks_hosts
        self.dashboard_port = policy.dashboard_port()
        """No page may reach the dashboard, so requests to this port are always checked."""
        self._policy = policy if blocks_hosts or self.dashboard_port else None
        self.blocked_hosts = BlockedHosts(policy)
        self.blocked_hosts.refresh()
        self._has_proxy = bool(begin.proxy)

    @property
    def host_ranges(self) -> list[HostRange]:
        """The hosts to take offline. A proxy would reach those that merely do not resolve."""
        if not (self.origins and self._has_proxy):
            return self.blocked_hosts.ranges
        places = filter(None, (host_of(each) for each in self.origins if self.allows_request(each)))
        return [HostRange(True), *(HostRange(False, host, False, port) for host, port in places)]

    def allows_origin(self, url: str) -> bool:
        return not self.origins or origin_of(url) in self.origins

    def allows_request(self, url: str) -> bool:
        if not self.allows_origin(url):
            return False
        try:
            return not self._policy or self._policy.host(url).decision != "deny"
        except BadInput:  # The policy file has become invalid, which the next step reports.
            return False
