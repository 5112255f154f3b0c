"""A page is read only if the policy does not block it, and Chrome has granted its site."""

import re

from skfiy.model.errors import BadInput
from skfiy.policy.origins import OPAQUE_ORIGIN, host_of, origin_of
from skfiy.policy.rules import Policy, denial_fix
from skfiy.surfaces.web.access import Access, Barred
from skfiy.surfaces.web.cdp import Json, Session

MISSING = "chrome_host_permission_missing"
GRANT = 'Ask the user to press "Grant site access" in the popup of skfiy\'s extension; then repeat.'
_PATTERN = re.compile(r"(\*|https?)://(\*\.?)?([^/]*?)(?::(\d+|\*))?/.*")


class SiteAccess(Access):
    def __init__(self, browser: Session, policy: Policy) -> None:
        self._browser, self._policy = browser, policy
        self._patterns: list[str] = []
        self.has_files = False
        """Whether Chrome lets the extension hand a local file to a page."""
        browser.on({"skfiy.access.changed": self.update})

    def update(self, granted: Json) -> None:
        self._patterns, self.has_files = granted["patterns"], granted["files"]

    def objection(self, url: str) -> Barred | None:
        # Such a document has no site but that of the page that made it.
        if not url or url.startswith(("about:", "data:", "blob:null", "chrome-error:")):
            return None
        if not (origin := origin_of(url)).startswith("http"):
            kind = url.partition(":")[0] if origin == OPAQUE_ORIGIN else "file"
            message = f"skfiy does not work on {kind}: pages of your own Chrome."
            return Barred("no_web_page", message, "Go to an http or https page.")
        try:
            decided = self._policy.host(url, is_own_browser=True)
        except BadInput as broken:
            return Barred(broken.code, broken.message, broken.fix)
        if decided.decision == "deny":
            return Barred("denied", f"{decided.reason()}.", denial_fix(decided))
        if not any(covers(pattern, origin) for pattern in self._patterns):
            return Barred(MISSING, f"Chrome has not given skfiy access to {origin}.", GRANT)
        return None

    def require(self, url: str) -> None:
        """The popup then offers the site. Nothing asks Chrome for it until a person does."""
        if barred := self.objection(url):
            if barred.code == MISSING:
                self._browser.tell("skfiy.access.want", url=origin_of(url))
            raise barred


def covers(pattern: str, origin: str) -> bool:
    """For one of Chrome's match patterns."""
    if not (match := _PATTERN.fullmatch(pattern)) or not (place := host_of(origin)):
        return pattern == "<all_urls>"
    (scheme, wildcard, host, port), (its_host, its_port) = match.groups(), place
    is_host = wildcard == "*" or its_host == host or (wildcard and its_host.endswith(f".{host}"))
    is_scheme = scheme in ("*", origin.partition(":")[0])
    return bool(is_host) and is_scheme and port in (None, "*", its_port)
