"""Recognises a control that an app repeats on many pages, so that a sweep tries it on few."""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from skfiy.testing.sweep.screens import AppSite, SweepControl, SweepScreen

LINK_WINDOW, CONTROL_WINDOW = 5, 3
"""How many links, or other controls, in a row must be the same on two pages."""
PAGES_PER_CONTROL = 2
"""A link is tried on one page. Other controls depend more on their page's scripts and data."""


class Twins:
    """Remembers on which pages each control has been queued."""

    def __init__(self, site: AppSite) -> None:
        self._site = site
        self._pages: defaultdict[Hashable, set[str]] = defaultdict(set)

    def claim(self, control: SweepControl, screen: SweepScreen) -> bool:
        """Returns whether to try the control, which is so unless other pages have its twins."""
        page = control.key.page
        if not page:
            return True
        signatures = list(self._signatures(control, screen))
        limit = 1 if self._leads_elsewhere(control) else PAGES_PER_CONTROL
        if any(len(self._pages[each] - {page}) >= limit for each in signatures):
            return False
        for each in signatures:
            self._pages[each].add(page)
        return True

    def _signatures(self, control: SweepControl, screen: SweepScreen) -> Iterator[Hashable]:
        """Yields what the control's twins share with it: the destination, or the surroundings."""
        key, hints = control.key, control.hints
        if self._leads_elsewhere(control):
            yield key.role, key.label
        area = [each.key[1:] for each in screen.controls.values() if each.key.area == key.area]
        if key.area and len(area) >= CONTROL_WINDOW:
            yield tuple(area), key[1:], hints.id, hints.posts_to
        peers = [
            each
            for each in screen.controls.values()
            if each.key.page and bool(each.hints.link) == bool(hints.link)
        ]
        size = LINK_WINDOW if hints.link else CONTROL_WINDOW
        if len(peers) < size:
            return
        index = next(i for i, each in enumerate(peers) if each is control)
        start = min(max(0, index - size // 2), len(peers) - size)
        window = tuple((each.key.role, each.element.name) for each in peers[start : start + size])
        address = hints.link or hints.posts_to
        destination = _relative_route(self._site.route(address), key.page) if address else None
        yield key.area, window, index - start, hints.id, destination

    def _leads_elsewhere(self, control: SweepControl) -> bool:
        link = control.hints.link
        return bool(link) and self._site.route(link) != control.key.page


def _relative_route(route: str, page: str) -> tuple[str | int, ...]:
    """Replaces the segments that the page's route has too by their positions there.

    So the link from /ada to /ada/posts equals the link from /bo to /bo/posts.
    """
    own = page.split("/")
    return tuple(own.index(each) if each in own else each for each in route.split("/"))
