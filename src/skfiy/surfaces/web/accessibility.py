"""Checks a tab's frames with axe-core."""

import asyncio
from contextlib import suppress

from skfiy.host.load import load_factor
from skfiy.model.answers import MAX_VIOLATING, InspectResult, Violation
from skfiy.model.commands import IMPACTS
from skfiy.surfaces.web.browser import Tab
from skfiy.surfaces.web.engine import EngineError
from skfiy.surfaces.web.finding import WebRefRegistry
from skfiy.surfaces.web.reader import page_script

FRAME_SECONDS = 5
"""How long an inner frame gets. axe-core never ends in one whose sandbox forbids scripts."""


async def find_violations(tab: Tab, refs: WebRefRegistry) -> InspectResult:
    """Returns the rules that the visible frames break, the worst first."""
    frames = await tab.visible_frames(refresh=True)
    violations: dict[str, Violation] = {}
    unchecked = []
    for frame in frames:
        found = None
        with suppress(*((EngineError, TimeoutError) if frame.parent else ())):
            async with asyncio.timeout(FRAME_SECONDS * load_factor() if frame.parent else None):
                reader = frame.reader
                if not await reader.has_axe():
                    await reader.realm.load(page_script("axe"))
                found = await reader.violations(MAX_VIOLATING)
        if found is None:
            unchecked.append(frame.url)
        for each in found or ():
            new = Violation(each["rule"], each["impact"], each["help"], 0, [])
            violation = violations.setdefault(each["rule"], new)
            violation.count += each["count"]
            violation.elements += [refs.element(frame, reader, e) for e in each["elements"]]
            del violation.elements[MAX_VIOLATING:]
    ordered = sorted(violations.values(), key=lambda each: IMPACTS.index(each.impact))
    return InspectResult(violations=ordered, unchecked_frames=unchecked)
