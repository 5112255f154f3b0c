"""The origins of URLs, and whether an origin belongs to the user or to a third party."""

import re
from ipaddress import IPv6Address, ip_address
from urllib.parse import SplitResult, urlsplit

from skfiy.model.commands import Owner
from skfiy.model.errors import BadInput

OPAQUE_ORIGIN = "null"
"""The origin of `about:` and `data:` URLs, and of text that is not a URL."""
FILE_ORIGIN = "file://"
DEFAULT_PORTS = {"http": 80, "https": 443, "ws": 80, "wss": 443}
_HOST = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*\.?|\[[0-9a-f:.]+\]")

_HOST_AND_PORT = re.compile(r"([a-z0-9_-]+(?:\.[a-z0-9_-]+)*|\[[0-9a-f:.]+\])\.?(?::(\d+))?")


def origin_of(url: str) -> str:
    """Returns the origin as a browser writes it. All local files share one origin."""
    try:
        parts = _split_url(url)
        if parts.scheme == "file":
            return f"{FILE_ORIGIN}{parts.netloc.lower()}".removesuffix("localhost")
        if parts.scheme not in DEFAULT_PORTS or not parts.hostname:
            return OPAQUE_ORIGIN
        port = "" if parts.port in (None, DEFAULT_PORTS[parts.scheme]) else f":{parts.port}"
        return f"{parts.scheme}://{_canonical_host(parts.hostname)}{port}"
    except ValueError:
        return OPAQUE_ORIGIN


def host_of(url: str) -> tuple[str, str] | None:
    """Returns a URL's host and port, or None if it has no host, as a file URL does."""
    scheme, _, authority = origin_of(url).partition("://")
    if scheme == "file" or not (found := _HOST_AND_PORT.fullmatch(authority)):
        return None
    return found[1], found[2] or ("443" if scheme in ("https", "wss") else "80")


def parse_origin(text: str) -> str:
    """Parses an origin as a person types it. A public host with no scheme gets https."""
    url = text.strip()
    if "://" not in url:
        url = f"{'http' if _defaults_to_http(url) else 'https'}://{url}"
    origin = origin_of(url)
    if not origin.startswith("http") or not _HOST.fullmatch(_origin_host(origin)):
        fix = "Write one host with no wildcard, such as https://example.com or localhost:3000."
        raise BadInput("bad_origin", f"{text!r} is not an origin.", fix)
    if _split_url(url).path.strip("/"):
        message = f"{text!r} has a path, but an origin is allowed as a whole."
        raise BadInput("bad_origin", message, f"Write {origin}.")
    return origin


def is_loopback(url: str) -> bool:
    host = _origin_host(origin_of(url)).strip("[]").removesuffix(".")
    if host == "localhost" or host.endswith(".localhost"):
        return True
    try:
        address = ip_address(host)
    except ValueError:
        return False
    if isinstance(address, IPv6Address) and address.ipv4_mapped:
        address = address.ipv4_mapped
    # Dev servers print 0.0.0.0, which leads to this machine.
    return address.is_loopback or address.is_unspecified


def default_owner(url: str, launched: bool) -> Owner:
    return "yours" if launched or _is_local_url(url) else "third-party"


def owner_of(url: str, run_url: str, run_owner: Owner) -> Owner:
    """Returns who owns a URL that a run has reached.

    An opaque origin counts as a third party's, so for `about:srcdoc` pass the parent's URL.
    """
    if run_owner == "third-party":
        return run_owner
    is_same = url == run_url or origin_of(url) == origin_of(run_url) != OPAQUE_ORIGIN
    return "yours" if is_same or _is_local_url(url) else "third-party"


def _is_local_url(url: str) -> bool:
    return is_loopback(url) or origin_of(url) == FILE_ORIGIN


def _defaults_to_http(authority: str) -> bool:
    has_port = re.search(r":(?!443\b)\d+/?$", authority)
    return bool(has_port) or is_loopback(f"http://{authority}")


def _split_url(url: str) -> SplitResult:
    # A browser reads a backslash as a slash: http://a.example\@localhost is on a.example.
    return urlsplit(url.strip().replace("\\", "/").removeprefix("blob:"))


def _canonical_host(host: str) -> str:
    return f"[{IPv6Address(host)}]" if ":" in host else host.encode("idna").decode()


def _origin_host(origin: str) -> str:
    if origin.startswith(FILE_ORIGIN):
        return ""
    return re.sub(r":\d+$", "", origin.partition("://")[2])
