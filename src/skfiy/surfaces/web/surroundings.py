"""What a run's pages find around them: headers, a proxy, a locale, a place and permissions."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from skfiy.core.plan import RunPlan
from skfiy.evidence.redaction import Secrets
from skfiy.model.commands import Begin, Owner
from skfiy.model.errors import BadInput, suggest
from skfiy.model.fixes import Fix, Flag
from skfiy.policy.origins import host_of, origin_of, owner_of

MAX_HEADER_BYTES = 32_000
PERMISSIONS = (
    "accelerometer",
    "background-sync",
    "camera",
    "clipboard-read",
    "clipboard-write",
    "geolocation",
    "gyroscope",
    "idle-detection",
    "local-fonts",
    "local-network-access",
    "magnetometer",
    "microphone",
    "midi",
    "notifications",
    "payment-handler",
    "persistent-storage",
    "screen-wake-lock",
    "storage-access",
    "window-management",
)
PROXY_PORTS = {"http": 80, "https": 443, "socks4": 1080, "socks5": 1080}
_HEADER = re.compile(r"\s*([\w!#$%&'*+.^`|~-]+)\s*:([^\x00-\x08\n-\x1f\x7f]*)", re.ASCII)
_BROWSERS_HEADER = re.compile(
    r"connection|content-length|cookie2|host|keep-alive|proxy-.*|set-cookie|te|trailer"
    r"|transfer-encoding|upgrade",
    re.IGNORECASE,
)
_LOCALE = re.compile(
    r"([a-z]{2,3})(?:-([a-z]{4}))?(?:-([a-z]{2}|\d{3}))?(?:\.utf-?8)?", re.IGNORECASE | re.ASCII
)


class Account(NamedTuple):
    username: str
    password: str

    def __repr__(self) -> str:
        return "Account(hidden)"


class Proxy(NamedTuple):
    scheme: str
    host: str
    """The host and the port."""
    account: Account | None


class Place(NamedTuple):
    latitude: float
    longitude: float


@dataclass(frozen=True, kw_only=True)
class Surroundings:
    """The checked flags of a `begin`, and what the browser must know of the run."""

    url: str = ""
    """The run's target. It is empty for an app, which answers HTTP sign-ins itself."""
    owner: Owner = "yours"
    account: Account | None = None
    """The run's credentials."""
    secrets: Secrets = field(default_factory=Secrets)
    is_headed: bool = False
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    proxy: Proxy | None = None
    locale: str | None = None
    timezone: str | None = None
    place: Place | None = None
    color_scheme: str | None = None
    granted: tuple[str, ...] = ()
    ignored_requests: tuple[str, ...] = ()

    @classmethod
    def parse(cls, begin: Begin, url: str) -> "Surroundings":
        if begin.header and not url.startswith("http"):
            message = Fix("{} goes to the target's server, and a file has none.", Flag("header"))
            raise BadInput("bad_header", message, "Leave it out, or give a URL as the target.")
        if any(not part.strip() for part in begin.ignore_request):
            message = Fix("{} cannot be blank.", Flag("ignore_request"))
            raise BadInput("usage", message, "Give a part of the URL, such as /analytics.")
        return cls(
            url=url,
            is_headed=begin.headed,
            headers=_parse_headers(begin.header),
            proxy=_parse_proxy(begin.proxy) if begin.proxy else None,
            locale=begin.locale and _parse_locale(begin.locale),
            timezone=begin.timezone and _parse_timezone(begin.timezone),
            place=_parse_place(begin.geolocation) if begin.geolocation else None,
            color_scheme=begin.color_scheme,
            granted=_parse_permissions(begin.grant),
            ignored_requests=begin.ignore_request,
        )

    @classmethod
    def of(cls, plan: RunPlan) -> "Surroundings":
        began, values = plan.began, plan.credentials.values()
        account = Account(values.get("username", ""), values.get("password", ""))
        return replace(
            cls.parse(began.command, began.url),
            owner=began.owner,
            account=account if account.password else None,
            secrets=plan.secrets,
        )

    def is_own_origin(self, url: str) -> bool:
        """Tells whether the URL has the target's origin, or that origin with TLS."""
        own = origin_of(self.url)
        return origin_of(url) in (own, own.replace("http://", "https://"))

    def is_third_party(self, url: str) -> bool:
        return owner_of(url, self.url, self.owner) == "third-party"


def account_in(url: str) -> Account | None:
    """Returns the `user:password@` of a URL."""
    parts = urlsplit(url)
    if parts.username is None:
        return None
    return Account(unquote(parts.username), unquote(parts.password or ""))


def _parse_headers(lines: tuple[str, ...]) -> dict[str, str]:
    """No error quotes a header, which may hold a secret."""
    headers: dict[str, str] = {}
    message: str | Fix
    for number, line in enumerate(lines, 1):
        if not (match := _HEADER.fullmatch(line.rstrip())):
            message = Fix("{} number {} is not a header.", Flag("header"), number)
            raise BadInput("bad_header", message, "Write NAME: VALUE, on one line.")
        name, value = match.groups()
        if _BROWSERS_HEADER.fullmatch(name):
            raise BadInput("bad_header", f"Only the browser sets {name}.", "Leave it out.")
        if name.lower() in map(str.lower, headers):
            message = f"The header {name} is given twice."
            raise BadInput("bad_header", message, "Give it once, with all its values.")
        headers[name] = value.strip()
    if len("".join(lines).encode()) > MAX_HEADER_BYTES:
        message = f"The headers have more than {MAX_HEADER_BYTES:,} bytes."
        raise BadInput("bad_header", message, "Shorten them.")
    return headers


def _parse_proxy(text: str) -> Proxy:
    url = text.strip() if "://" in text else f"http://{text.strip()}"
    scheme, _, rest = url.partition("://")
    scheme, address = scheme.lower(), rest.removesuffix("/")
    place = None if re.search(r"[/?#\\\s]", address) else host_of(f"http://{address}")
    if scheme not in PROXY_PORTS or not place:
        fix = f"Write SCHEME://[USER:PASSWORD@]HOST:PORT, with one of: {', '.join(PROXY_PORTS)}."
        raise BadInput("bad_proxy", Fix("{} is not a proxy's URL.", Flag("proxy")), fix)
    account = account_in(url)
    if account and scheme.startswith("socks"):
        message = "Chromium cannot sign in to a SOCKS proxy."
        raise BadInput("bad_proxy", message, "Use an http or https proxy.")
    return Proxy(scheme, f"{place[0]}:{urlsplit(url).port or PROXY_PORTS[scheme]}", account)


def _parse_locale(text: str) -> str:
    if not (match := _LOCALE.fullmatch(text.strip().replace("_", "-"))):
        fix = "Write a language, and a region if you like: de, de-DE or zh-Hant-TW."
        raise BadInput("bad_locale", f"{text!r} is not a locale.", fix)
    language, script, region = match.groups("")
    return "-".join(filter(None, (language.lower(), script.title(), region.upper())))


def _parse_timezone(text: str) -> str:
    from zoneinfo import available_timezones

    zones = {zone.lower(): zone for zone in available_timezones() - {"Factory", "localtime"}}
    # On a machine without a list of time zones, the browser checks the name as it starts.
    if not (zone := zones.get(text.strip().lower()) if zones else text):
        raise unknown_timezone(
            text, [each for each in zones.values() if text.lower() in each.lower()]
        )
    return zone


def unknown_timezone(text: str, alike: list[str]) -> BadInput:
    fix = f"Write a name such as {min(alike, default='Europe/Berlin')}."
    return BadInput("bad_timezone", f"There is no time zone {text!r}.", fix)


def _parse_place(text: str) -> Place:
    try:
        latitude, longitude = map(float, text.split(","))
    except ValueError:
        latitude = longitude = float("nan")
    if not (abs(latitude) <= 90 and abs(longitude) <= 180):
        fix = "Write LAT,LON in degrees, such as 59.91,10.75: up to 90 and 180 either way."
        raise BadInput("bad_geolocation", f"{text!r} is not a place.", fix)
    return Place(latitude, longitude)


def _parse_permissions(given: tuple[str, ...]) -> tuple[str, ...]:
    names = tuple(name.strip().lower() for each in given for name in each.split(","))
    for name in names:
        if name not in PERMISSIONS:
            fix = suggest(name, PERMISSIONS)
            raise BadInput("unknown_permission", f"There is no permission {name!r}.", fix)
    return names
