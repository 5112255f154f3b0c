"""Finds the element that a target means, and the point where input reaches it."""

import asyncio
import re
from collections.abc import Callable
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import NamedTuple

from skfiy.core.surface import StepRefused, Target
from skfiy.model.elements import Box, Element, Point
from skfiy.model.errors import BadInput
from skfiy.model.fixes import Call, Fix, Flag
from skfiy.model.intents import Locator, TargetQuery
from skfiy.model.selectors import bad_selector_error, selector_of, without_secret_matches
from skfiy.model.steps import Status
from skfiy.surfaces.web.browser import Browser, Frame
from skfiy.surfaces.web.reader import (
    DocumentReader,
    ElementDescription,
    ElementFacts,
    ElementMatches,
    ElementQuery,
    FieldKind,
    InputPoint,
    Preference,
)

MAX_REFS = 50_000
MAX_CANDIDATES = 10
MAX_COUNTED = 400
"""The page stops counting matches at this number."""
OBSERVE_AGAIN = Fix("Run {} to see what is there now.", Call("observe"))
OPEN_FIRST = "Open the menu, tab or section that holds it first."
_CLOSE_LABEL = re.compile(
    r"(close|dismiss)( (dialog|banner|popup|modal|menu|this))?|cancel|not now|no,? thanks|[x×✕✖]"
    r"|schlie(ß|ss)en|abbrechen|fermer|annuler|cerrar|cancelar|关闭|取消|閉じる|キャンセル",
    re.IGNORECASE,
)

SearchScope = tuple[Frame, int | None]
"""A frame to search, and the id of the element to search in, if not the whole document."""


class ElementHandle(NamedTuple):
    """Identifies an element by its frame, its document and the reader script's id for it."""

    frame: Frame
    reader: DocumentReader
    id: int


@dataclass(frozen=True)
class WebTarget(Target):
    handle: ElementHandle
    kind: FieldKind
    is_disabled: bool
    is_read_only: bool
    has_file_input: bool
    pixel: Point | None = None
    """The point that the caller gave, if any, in the target's own frame."""


class TargetPosition(NamedTuple):
    """Where input reaches a target, in the coordinates of the main frame."""

    point: Point
    point_in_frame: Point
    """The same point in the target's own frame."""
    box: Box
    has_scrolled: bool


class FrameMatches(NamedTuple):
    """One frame's best matches, and the search that found them."""

    frame: Frame
    within: int | None
    query: ElementQuery
    matches: ElementMatches


class WebRefRegistry:
    """Gives elements the refs by which callers name them. A ref is never reused."""

    def __init__(self) -> None:
        self._count = 0
        self._handles: dict[str, ElementHandle] = {}
        self._refs: dict[tuple[str, int], str] = {}

    def element(
        self, frame: Frame, reader: DocumentReader, description: ElementDescription
    ) -> Element:
        id = description.get("id")
        return Element(
            description["role"],
            description["name"],
            description.get("value"),
            tuple(description.get("states", ())),
            self._ref_of(ElementHandle(frame, reader, id)) if id else None,
            description.get("row", ""),
        )

    def handle(self, ref: str) -> ElementHandle | None:
        """Returns None for a ref that is so old that it has been forgotten."""
        number = ref.removeprefix("e")
        if not (ref.startswith("e") and number.isdecimal() and 0 < int(number[:12]) <= self._count):
            fix = Fix("Use a ref of an earlier answer, such as e7; {} lists them.", Call("observe"))
            raise BadInput("unknown_ref", f"This run has no ref {ref!r}.", fix)
        return self._handles.get(ref)

    def _ref_of(self, handle: ElementHandle) -> str:
        key = (handle.reader.realm.id, handle.id)
        if key not in self._refs:
            self._count += 1
            self._refs[key] = f"e{self._count}"
            self._handles[self._refs[key]] = handle
            if len(self._refs) > MAX_REFS:
                del self._handles[self._refs.pop(next(iter(self._refs)))]
        return self._refs[key]


class WebFinder:
    """Finds targets in the current tab, across its frames."""

    def __init__(self, browser: Browser, refs: WebRefRegistry) -> None:
        self._browser, self._refs = browser, refs
        self.mask: Callable[[str], str] = lambda _text: ""
        """Puts a NUL for each secret in a text, so that no selector can match a part of one."""

    async def locate(self, query: TargetQuery, prefers: Preference) -> WebTarget:
        frames = await self._browser.current.visible_frames(refresh=True)
        if query.at:
            target = await self._at_point_or_focus(query.at)
            if not target:
                fix = "Give a pixel of the latest screenshot."
                raise StepRefused(Status.NOT_FOUND, f"{query} is outside the page", fix)
            return target
        if query.ref:
            handle = await self.by_ref(query.ref)
        else:
            handle = await self._only_match(query, prefers, frames)
        return self.target(handle.frame, await handle.reader.element_facts(handle.id))

    async def count(self, query: TargetQuery) -> int:
        """Counts the visible elements that match, whichever of them `nth` picks."""
        frames = await self._browser.current.visible_frames(refresh=True)
        found = await self._search(
            query, "anything", await self._scopes(frames, query.within), True
        )
        return sum(each.matches["count"] for each in found if not each.matches["isHidden"])

    async def locators(
        self, target: WebTarget, prefers: Preference, may_use_role: bool
    ) -> list[Locator]:
        """Returns queries that find the target without a ref, each checked in every frame."""
        frame, reader, id = target.handle
        scopes = await self._scopes(await self._browser.current.visible_frames(), None)
        locators = []
        for each in await reader.locators(id, prefers, may_use_role):
            fields = each.get("name"), each.get("role"), each.get("row"), each.get("selector")
            locator, counts = Locator(*fields), {frame: each["count"]}
            if len(scopes) > 1:
                found = await self._search(locator.query, prefers, scopes, False)
                counts = {other.frame: other.matches["count"] for other in found}
            if frame not in counts:
                continue
            if sum(counts.values()) > 1:
                earlier = list(counts.values())[: list(counts).index(frame)]
                locator.nth = sum(earlier) + each["place"]
            locators.append(locator)
        return locators

    async def focused(self) -> WebTarget | None:
        await self._browser.current.visible_frames(refresh=True)
        return await self._at_point_or_focus(None)

    def target(self, frame: Frame, facts: ElementFacts, pixel: Point | None = None) -> WebTarget:
        self._browser.access.require(frame.owner_url)
        return WebTarget(
            self._element(frame, facts["element"]),
            facts["isControl"],
            facts["isPassword"],
            facts["kind"] == "text",
            ElementHandle(frame, frame.reader, facts["element"]["id"]),
            facts["kind"],
            facts["isDisabled"],
            facts["isReadOnly"],
            facts["hasFileInput"],
            pixel,
            secret_kind=facts["secretKind"],
        )

    async def by_ref(self, ref: str) -> ElementHandle:
        handle = self._refs.handle(ref)
        if not handle or handle.frame.document is not handle.reader:
            raise StepRefused(Status.STALE, f"the page of {ref} is gone", OBSERVE_AGAIN)
        if handle.frame.id not in self._browser.current.frames:
            calls = Call("inspect", "tabs"), Call("act", "switch", tab="ID")
            switch = Fix("{} lists the tabs, and {} goes to one.", *calls)
            raise StepRefused(Status.STALE, f"the element {ref} is not in the current tab", switch)
        self._browser.access.require(handle.frame.owner_url)
        status = await handle.reader.ref_status(handle.id)
        if status["now"]:
            now = self._refs.element(handle.frame, handle.reader, status["now"])
            reason = f"the {status['changed']} of {ref} has changed"
            fix = "If the candidate is still what you mean, use its ref."
            raise StepRefused(Status.STALE, reason, fix, candidates=[now])
        if status.get("changed"):
            reason = f"the element {ref} is no longer on the page"
            raise StepRefused(Status.STALE, reason, OBSERVE_AGAIN)
        return handle

    async def drop_point(self, target: WebTarget) -> Point:
        """Returns the target's center without a hit test, since what is dragged may cover it."""
        frame, reader, id = target.handle
        point = Point(*await reader.visible_center(id))
        while frame.parent:
            point = Point(*await frame.parent.reader.point_from_frame(frame.id, point))
            frame = frame.parent
        return point

    async def position_without_scrolling(
        self, target: WebTarget, needs_pointer: bool
    ) -> TargetPosition | None:
        """Returns None if it may take scrolling to reach the target."""
        frame, reader, id = target.handle
        if frame.parent:
            return None
        found = await reader.input_point(id, needs_pointer, target.pixel, may_scroll=False)
        if not found.get("point"):
            return None
        point = Point(*found["point"])
        return TargetPosition(point, point, Box(*found["box"]), has_scrolled=False)

    async def position(self, target: WebTarget, needs_pointer: bool) -> TargetPosition:
        """Scrolls to the target if needed, in its own frame and in those around it."""
        frame, reader, id = target.handle
        found = inner = await reader.input_point(id, needs_pointer, target.pixel, may_scroll=True)
        has_scrolled = found["hasScrolled"]
        while found.get("point") and frame.parent:
            child, frame, point = frame, frame.parent, Point(*found["point"])
            found = await frame.reader.input_point_through(child.id, point, found["box"])
            has_scrolled |= found["hasScrolled"]
        if not found.get("point"):
            raise self._unreachable(target, frame, found)
        return TargetPosition(
            Point(*found["point"]), Point(*inner["point"]), Box(*found["box"]), has_scrolled
        )

    def _element(self, frame: Frame, description: ElementDescription) -> Element:
        return self._refs.element(frame, frame.reader, description)

    async def _at_point_or_focus(self, point: Point | None) -> WebTarget | None:
        """Descends through the frames to the element at the point, or to the focused one."""
        tab = self._browser.current
        frame = tab.main
        while True:
            reader = frame.reader
            found = await (reader.element_at(point) if point else reader.focused_element())
            if "frame" not in found:
                break
            if found["frame"] not in tab.frames:
                return None
            frame, point = tab.frames[found["frame"]], point and Point(*found["point"])
        if not found.get("id"):
            return None
        return self.target(frame, await frame.reader.element_facts(found["id"]), point)

    async def _only_match(
        self, query: TargetQuery, prefers: Preference, frames: list[Frame]
    ) -> ElementHandle:
        scopes = await self._scopes(frames, query.within)
        found = await self._search(query, prefers, scopes, is_complete=bool(query.nth))
        if not found:
            raise await self._not_found(query, prefers, scopes)
        if not found[0].matches["candidates"]:
            reason = f"all that matches {query} is hidden"
            raise StepRefused(Status.NOT_VISIBLE, reason, OPEN_FIRST, may_pass=True)
        if query.nth:
            return await self._nth_match(query, query.nth, found)
        frame, _, _, matches = found[0]
        count = sum(each.matches["count"] for each in found)
        only = matches["candidates"][0] if count == 1 else matches.get("uncovered")
        if only and len(found) == 1:
            return ElementHandle(frame, frame.reader, only["id"])
        flags = Flag("ref"), Flag("role"), Flag("row"), Flag("within"), Flag("nth")
        raise StepRefused(
            Status.AMBIGUOUS,
            f"{count if count < MAX_COUNTED else 'hundreds of'} elements match {query}",
            Fix("Use one's {}, or narrow it down with {}, {}, {} or {}.", *flags),
            candidates=self._candidates(found),
        )

    async def _nth_match(
        self, query: TargetQuery, nth: int, found: list[FrameMatches]
    ) -> ElementHandle:
        index = nth - 1
        for frame, within, wanted, matches in found:
            if index < matches["count"]:
                candidates = matches["candidates"][index:]
                if not candidates and (later := await frame.reader.find(wanted, within, index)):
                    candidates = later["candidates"]
                if candidates:
                    return ElementHandle(frame, frame.reader, candidates[0]["id"])
                break
            index -= matches["count"]
        count = sum(each.matches["count"] for each in found)
        reason, nearest = f"there is no {query}, only {count}", self._candidates(found)
        raise StepRefused(
            Status.NOT_FOUND, reason, OBSERVE_AGAIN, candidates=nearest, may_pass=True
        )

    def _candidates(self, found: list[FrameMatches]) -> list[Element]:
        listed = [(each.frame, one) for each in found for one in each.matches["candidates"]]
        return [self._element(*each) for each in listed[:MAX_CANDIDATES]]

    async def _search(
        self, query: TargetQuery, prefers: Preference, scopes: list[SearchScope], is_complete: bool
    ) -> list[FrameMatches]:
        """Returns the frames that have the best matches, parents first."""
        selectors = await self._selectors(query, [frame for frame, _ in scopes])

        async def search(frame: Frame, within: int | None) -> FrameMatches:
            wanted = ElementQuery(
                name=query.name or "",
                selector=selectors.get(frame),
                role=query.role and query.role.lower(),
                row=query.row,
                prefers=prefers,
                isComplete=is_complete,
            )
            if not (matches := await frame.reader.find(wanted, within, 0)):
                raise bad_selector_error(query.selector or "", "is not valid CSS")
            return FrameMatches(frame, within, wanted, matches)

        answers = await asyncio.gather(*(search(*scope) for scope in scopes))
        best = min(each.matches["rank"] for each in answers)
        return [each for each in answers if each.matches["rank"] == best and each.matches["count"]]

    async def _selectors(self, query: TargetQuery, frames: list[Frame]) -> dict[Frame, str]:
        """Returns each frame's form of the query's selector, if it has one."""
        if not (selector := selector_of(query)):
            return {}

        async def values(attribute: str) -> list[str]:
            answers = [await each.reader.attribute_values(attribute) for each in frames]
            return [value for answer in answers for value in answer]

        selector = await without_secret_matches(selector, values, self.mask)
        selectors: dict[Frame, str] = {}
        for frame in frames:
            selectors[frame] = selector
            if (parent := frame.parent) and parent in selectors:
                selectors[frame] = await parent.reader.selector_in_frame(
                    frame.id, selectors[parent]
                )
        return selectors

    async def _scopes(self, frames: list[Frame], within: str | None) -> list[SearchScope]:
        if not within:
            return [(frame, None) for frame in frames]
        container = await self.by_ref(within)
        inside = set(await container.reader.frames_within(container.id))
        for frame in frames:
            if frame.parent and frame.parent.id in inside:
                inside.add(frame.id)
        return [(container.frame, container.id), *((f, None) for f in frames if f.id in inside)]

    async def _not_found(
        self, query: TargetQuery, prefers: Preference, scopes: list[SearchScope]
    ) -> StepRefused:
        """Builds a refusal that offers similar names, or the select that has such an option."""
        name = (query.name or "").lower()[:100]

        def similarity(control: tuple[Frame, ElementDescription]) -> float:
            return SequenceMatcher(None, name, control[1]["name"].lower()[:100]).ratio()

        controls = [
            (frame, control)
            for frame, within in scopes
            for control in await frame.reader.controls(prefers, within)
        ]
        nearest = sorted(controls, key=similarity, reverse=True)[: 30 if prefers == "option" else 5]
        if selector_of(query):
            nearest = []
        candidates, fix = [self._element(*each) for each in nearest], OBSERVE_AGAIN
        if prefers == "control" and query.name:
            for frame, _ in scopes:
                if select := await frame.reader.select_with_option(query.name):
                    candidates = [self._element(frame, select)]
                    call = Call("act", "select", ref=str(candidates[0].ref), text="NAME")
                    fix = Fix("It is an option: {}", call)
        reason = f"nothing matches {query}"
        return StepRefused(Status.NOT_FOUND, reason, fix, candidates=candidates, may_pass=True)

    def _unreachable(self, target: WebTarget, frame: Frame, found: InputPoint) -> StepRefused:
        cover, buttons = None, []
        fix: str | Fix
        if found.get("cover"):
            cover = self._element(frame, found["cover"])
            buttons = [self._element(frame, each) for each in found["waysOut"]]
            reason, fix = "it is covered", _how_to_uncover(buttons)
        elif found["isHidden"]:
            reason, fix = "it is hidden", OPEN_FIRST
        else:
            reason, fix = "it is out of the pointer's reach, however far one scrolls", OBSERVE_AGAIN
        choices = [] if any(map(_is_close_button, buttons)) else buttons[:5]
        box = Box(*found["box"]) if cover and not frame.parent else None
        return StepRefused(
            Status.NOT_VISIBLE, reason, fix, target.element, choices, cover, may_pass=True, box=box
        )


def _is_close_button(button: Element) -> bool:
    return bool(_CLOSE_LABEL.fullmatch(button.name))


def _how_to_uncover(buttons: list[Element]) -> str | Fix:
    """Recommends a button only if pressing it agrees to nothing."""
    if close := next(filter(_is_close_button, buttons), None):
        return Fix("Close it first: {}", Call("act", "click", ref=str(close.ref)))
    if buttons:
        return "Deal with it first, by one of these."
    return Fix("Wait for it to go, or try {}", Call("act", "press", key="Escape"))
