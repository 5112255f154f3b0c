"""The policy's blocked hosts as one ordered list, for a browser's own request filter."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from skfiy.policy.patterns import host_of
from skfiy.policy.rules import Policy


class HostRange(NamedTuple):
    is_blocked: bool
    host: str = ""
    """Empty for all hosts."""
    has_subdomains: bool = True
    port: str = ""
    """Empty for all ports."""


class BlockedHosts:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._written: object = None
        self.ranges: list[HostRange] = []
        """Of those that hold an address, the last decides."""

    def refresh(self) -> bool:
        """Says whether the rules have changed."""
        files = self._policy.files()
        written = [[(rule.pattern, rule.decision) for rule in f.rules["hosts"]] for f in files]
        if written == self._written:
            return False
        patterns = {pattern.removeprefix("*.") for file in written for pattern, _ in file}
        self.ranges = list(self._ranges(patterns)) if self._policy.blocks_hosts() else []
        self._written = written
        return True

    def blocks(self, url: str) -> bool:
        return self._policy.host(url).decision == "deny"

    def _ranges(self, patterns: set[str]) -> Iterator[HostRange]:
        """Asks the policy about one address of each kind that its rules can tell apart."""
        places = {pattern: place for pattern in patterns if (place := host_of(f"http://{pattern}"))}
        with_port = {place for pattern, place in places.items() if re.search(r":\d+$", pattern)}
        if self.blocks("http://unlisted.invalid"):
            yield HostRange(True)
        for host in sorted({host for host, _ in places.values()}, key=lambda h: (len(h), h)):
            ports = sorted({port for wider, port in with_port if f".{host}".endswith(f".{wider}")})
            is_address = re.fullmatch(r"[\d.]+|\[.*", host)
            below = self._by_port(host if is_address else f"unlisted.{host}", ports)
            yield from (HostRange(blocked, host, True, port) for port, blocked in below.items())
            if (own := self._by_port(host, ports)) != below:
                yield from (HostRange(blocked, host, False, port) for port, blocked in own.items())

    def _by_port(self, host: str, ports: list[str]) -> dict[str, bool]:
        return {port: self.blocks(f"http://{host}:{port or 0}") for port in ("", *ports)}
