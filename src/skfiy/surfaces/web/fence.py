"""No request goes past `--allow-origin` or to a blocked host, also by a redirect."""

import asyncio
from urllib.parse import urlsplit

from skfiy.model.commands import Begin
from skfiy.model.errors import BadInput
from skfiy.policy.origins import DEFAULT_PORTS, origin_of, parse_origin
from skfiy.policy.rules import Policy
from skfiy.surfaces.web.cdp import Json, Session
from skfiy.surfaces.web.interception import PATTERNS, Interceptor
from skfiy.surfaces.web.offline import OfflineHosts


class Fence:
    def __init__(self, begin: Begin, url: str, policy: Policy) -> None:
        given = {parse_origin(origin) for origin in begin.allow_origin}
        self._origins = given and given | {origin_of(url)}
        self._blocks_hosts, self._dashboard = policy.blocks_hosts(), policy.dashboard_port()
        self._policy = policy if self._blocks_hosts or self._dashboard else None
        self.offline = OfflineHosts(policy)

    @property
    def origins(self) -> set[str]:
        """Empty if all are allowed."""
        return self._origins

    def allows(self, url: str) -> bool:
        return not self._origins or origin_of(url) in self._origins

    def _is_blocked(self, url: str) -> bool:
        try:
            return bool(self._policy and self._policy.host(url).decision == "deny")
        except BadInput:  # The policy has broken since; the next step says so.
            return True

    def browser_flags(self) -> list[str]:
        """WebSockets and early connections pass no interception, so their hosts do not resolve."""
        if not self._origins:
            return []
        hosts = [
            parts.netloc if parts.port else f"{parts.netloc}:{DEFAULT_PORTS[parts.scheme]}"
            for parts in map(urlsplit, sorted(self._origins))
            if parts.scheme in DEFAULT_PORTS
        ]
        rules = [*(f"MAP {host} {host}" for host in hosts), "MAP * ~NOTFOUND"]
        return [f"--host-resolver-rules={', '.join(rules)}"]

    def put_up(self, session: Session, interceptor: Interceptor) -> asyncio.Future[Json]:
        """A session has one set of patterns, so what the fence allows goes on to `interceptor`."""

        def on_request(event: Json) -> None:
            url = event["request"]["url"]
            if self.allows(url) and not self._is_blocked(url):
                interceptor.on_paused(session, event)
            else:
                id = event["requestId"]
                session.tell("Fetch.failRequest", requestId=id, errorReason="BlockedByClient")

        session.on({"Fetch.requestPaused": on_request})
        if self._origins or self._blocks_hosts:
            return session.ask("Fetch.enable")
        # No other request is slowed for the dashboard.
        dashboard = [{"urlPattern": f"*:{self._dashboard}/*"}] if self._dashboard else []
        return session.ask("Fetch.enable", patterns=[*PATTERNS, *dashboard])
