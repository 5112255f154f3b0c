"""Turns a surface's view into an observation: redacted text within a size limit."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from msgspec.structs import replace

from skfiy.core.journal import RedactingJournal, injection_findings
from skfiy.core.surface import HasMarkupHints, MarkupHints, StepRefused, Surface, View
from skfiy.host.load import load_factor
from skfiy.model.elements import Element, Observation, shorten
from skfiy.model.errors import Fault
from skfiy.model.fixes import Call, Fix, Flag, spell
from skfiy.model.steps import Finding

SIZE, FULL_SIZE = 8000, 1_000_000
SCAN_SIZE = 200_000
NOTE_SIZE = 150
MAX_INDENT = 20
MAX_ADDRESS = 2000
READ_SECONDS = 10
AXE_SECONDS = 60
GRACE_SECONDS = 4
"""The time beyond a step's timeout that a slow app gets to answer a call that is under way."""


@asynccontextmanager
async def app_timeout(seconds: float = READ_SECONDS) -> AsyncIterator[None]:
    """Fails with `app_unresponsive` if the app takes too long to answer."""
    seconds *= load_factor()
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        message = f"The app did not answer within {seconds:.0f} s. No input was sent."
        fix = Fix(
            "Try again when the app is less busy. {} ends a script that hangs.",
            Call("act", "reload"),
        )
        raise Fault("app_unresponsive", message, fix) from None


class Observer:
    def __init__(self, surface: Surface, journal: RedactingJournal) -> None:
        self._surface, self._journal = surface, journal
        self._count = 0

    async def observe(
        self,
        find: str | None = None,
        within: str | None = None,
        full: bool = False,
        links: bool = False,
    ) -> tuple[Observation, list[Finding]]:
        size = FULL_SIZE if full else SIZE
        # A very large page is slow to read in full, or for the first time.
        async with app_timeout(READ_SECONDS * (3 if full or not self._count else 1)):
            view = await self._surface.view(size, find, within)
            if links and isinstance(self._surface, HasMarkupHints):
                view = await _with_addresses(view, self._surface)
        # A label may show the text on the next line to be a secret.
        self._journal.secrets.redact("\n".join(element.name for element, _, _ in view.lines))
        view = self._journal.redact(view)
        tree, is_truncated = render_view(view, size)
        if not tree:
            tree = "(nothing matches)" if find else "(nothing is shown)"
        if self._surface.dialog:
            accept, dismiss = spell(Call("act", "accept")), spell(Call("act", "dismiss"))
            tree += f"\n(the dialog blocks the page: {accept}, or {dismiss})"
        self._count += 1
        url, title = shorten(view.url, MAX_ADDRESS), shorten(view.title)
        texts = [view.title, *(f"{e.name} {e.value or ''}" for e, _, _ in view.lines)]
        return Observation(f"o{self._count}", url, title, tree, is_truncated), injection_findings(
            texts
        )

    async def read(self) -> View:
        """Reads the app for a later comparison. The view is not redacted."""
        async with app_timeout():
            return await self._surface.view(SCAN_SIZE)

    async def scan(
        self, is_hinted: Callable[[Element], bool]
    ) -> tuple[View, dict[str, MarkupHints]]:
        async with app_timeout(READ_SECONDS * 3):
            while True:
                view = await self._surface.view(SCAN_SIZE)
                if not isinstance(self._surface, HasMarkupHints):
                    return view, {}
                refs = [each.ref for each, _, _ in view.lines if each.ref and is_hinted(each)]
                with suppress(StepRefused):  # The page changed between the two looks.
                    return view, await self._surface.hints(refs)


async def _with_addresses(view: View, surface: HasMarkupHints) -> View:
    """Adds each link's address."""
    hints = await surface.hints([e.ref for e, _, _ in view.lines if e.ref])
    lines = []
    for line in view.lines:
        url = hint.link if (hint := hints.get(line.element.ref or "")) else ""
        lines.append(line._replace(element=replace(line.element, url=url)))
    return view._replace(lines=lines)


def render_view(view: View, size: int) -> tuple[str, bool]:
    """Returns the lines that fit, nearest the viewport first, and whether any text is omitted."""
    longest = size // 8
    texts = [" " * 2 * min(depth, MAX_INDENT) + e.line(longest) for e, depth, _ in view.lines]
    room, chosen = size - NOTE_SIZE, []
    for index in sorted(range(len(texts)), key=lambda index: view.lines[index].rank):
        room -= len(texts[index].encode()) + 1
        if room < 0:
            break
        chosen.append(index)
    lines = [texts[index] for index in sorted(chosen)]
    left_out = view.left_out + len(texts) - len(chosen)
    is_cut = any(max(len(e.name), len(e.value or "")) > longest for e, _, _ in view.lines)
    find, within = f"{spell(Flag('find'))} TEXT", f"{spell(Flag('within'))} REF"
    full = f", {spell(Flag('full'))}" if size < FULL_SIZE else ""
    if left_out:
        lines.append(f"({left_out} more lines: scroll, or observe with {find}, {within}{full})")
    elif is_cut:
        lines.append(f"(long texts are cut: observe with {find}{full})")
    return "\n".join(lines), bool(left_out or is_cut)
