"""Which addresses belong to the app, and which of them are one page with other data."""

import re
from urllib.parse import urlsplit

from skfiy.evidence.markers import OF_FOUND
from skfiy.policy.ownership import FILES, origin_of

_ID = re.compile(r"(?<=/)(\d+|(?=[a-f-]*\d)[0-9a-f-]{8,})(?=[/?\s]|$)", re.IGNORECASE)


class Site:
    def __init__(self, url: str) -> None:
        self.has_addresses = url.startswith(("http", "file:"))
        """A native app has none, so nothing in it can be reached by loading."""
        self._origin = origin_of(url)
        # All local files share one origin.
        self._folder = urlsplit(url).path.rpartition("/")[0] if self._origin == FILES else ""

    def holds(self, url: str) -> bool:
        is_inside = origin_of(url) == self._origin and not url.startswith("blob:")
        return not self.has_addresses or (is_inside and self._path(url) is not None)

    def route(self, url: str) -> str:
        """The path with `*` for each id, and a fragment only if a router reads it."""
        if not self.has_addresses:
            return ""
        if not self.holds(url):
            return url.partition("?")[0]
        fragment = urlsplit(url).fragment.partition("?")[0]
        routed = f"#{fragment}" if fragment.startswith(("/", "!")) else ""
        return _ID.sub("*", f"{self._path(url)}{routed}")

    def portable(self, text: str) -> str:
        """Without what differs from one start of the app to the next."""
        text = re.sub(r" \(\S+:\d+\)$|\?\S*", "", text)
        text = re.sub(rf"\[{OF_FOUND}\]", "*", text)
        return _ID.sub("*", text.replace(f"{self._origin}{self._folder}", ""))

    def _path(self, url: str) -> str | None:
        path = urlsplit(url).path or "/"
        return path.removeprefix(self._folder) if path.startswith(f"{self._folder}/") else None
