"""From a caller's ref, name or point to an element, and to where it can be reached."""

import asyncio
import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from skfiy.core.surface import StepRefused, Target
from skfiy.model.elements import Box, Element, Point
from skfiy.model.intents import TargetQuery
from skfiy.model.steps import Status
from skfiy.surfaces.web.cdp import Json
from skfiy.surfaces.web.frames import Frame
from skfiy.surfaces.web.refs import Handle, Refs
from skfiy.surfaces.web.tabs import Tabs

Preference = Literal["field", "control", "option", "anything"]
MAX_CANDIDATES = 10
MANY = 400
"""The page stops counting matches there."""
LOOK_AGAIN = "Run `skfiy observe` to see what is there now."
_CLOSING = re.compile(
    r"(close|dismiss)( (dialog|banner|popup|modal|menu|this))?|cancel|not now|no,? thanks|[x×✕✖]"
    r"|schlie(ß|ss)en|abbrechen|fermer|annuler|cerrar|cancelar|关闭|取消|閉じる|キャンセル",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class WebTarget(Target):
    handle: Handle
    kind: str
    is_disabled: bool
    is_read_only: bool
    has_file_input: bool
    pixel: Point | None = None
    """If the caller gave a point: that point, in the target's own frame."""


class Spot(NamedTuple):
    point: Point
    own_point: Point
    """The same, in the target's own frame."""
    box: Box
    has_scrolled: bool


class Finder:
    def __init__(self, tabs: Tabs, refs: Refs) -> None:
        self._tabs, self._refs = tabs, refs

    def target(self, frame: Frame, facts: Json, pixel: Point | None = None) -> WebTarget:
        self._tabs.access.require(frame.owner_url)
        return WebTarget(
            self._refs.element(frame, frame.reader, facts["element"]),
            facts["isControl"],
            facts["isPassword"],
            facts["kind"] == "text",
            Handle(frame, frame.reader, facts["element"]["id"]),
            facts["kind"],
            facts["isDisabled"],
            facts["isReadOnly"],
            facts["hasFileInput"],
            pixel,
            secret_kind=facts["secretKind"],
        )

    async def locate(self, query: TargetQuery, prefers: Preference) -> WebTarget:
        frames = await self._tabs.current.shown_frames()
        if query.at:
            target = await self._descend("at", query.at)
            if not target:
                fix = "Give a pixel of the latest screenshot."
                raise StepRefused(Status.NOT_FOUND, f"{query} is outside the page", fix)
            return target
        handle = await (
            self.by_ref(query.ref) if query.ref else self._named(query, prefers, frames)
        )
        return self.target(handle.frame, await handle.reader.call("facts", handle.id))

    async def focused(self) -> WebTarget | None:
        await self._tabs.current.shown_frames()
        return await self._descend("focused", None)

    async def _descend(self, question: str, point: Point | None) -> WebTarget | None:
        tab = self._tabs.current
        frame = tab.main
        while "frame" in (found := await frame.reader.call(question, point)):
            if not (inner := tab.frames.get(found["frame"])):
                return None
            frame, point = inner, point and Point(*found["point"])
        if not found["id"]:
            return None
        return self.target(frame, await frame.reader.call("facts", found["id"]), point)

    async def by_ref(self, ref: str) -> Handle:
        handle = self._refs.handle(ref)
        if not handle or handle.frame.document is not handle.reader:
            raise StepRefused(Status.STALE, f"the page of {ref} is gone", LOOK_AGAIN)
        if handle.frame.id not in self._tabs.current.frames:
            fix = "`skfiy inspect tabs` lists the tabs, and `act switch --tab ID` goes to one."
            raise StepRefused(Status.STALE, f"the element {ref} is not in the current tab", fix)
        self._tabs.access.require(handle.frame.owner_url)
        found = await handle.reader.call("lookUp", handle.id)
        if found["now"]:
            now = self._refs.element(handle.frame, handle.reader, found["now"])
            reason = f"the {found['changed']} of {ref} has changed"
            fix = "If the candidate is still what you mean, use its ref."
            raise StepRefused(Status.STALE, reason, fix, candidates=[now])
        if found.get("changed"):
            raise StepRefused(
                Status.STALE, f"the element {ref} is no longer on the page", LOOK_AGAIN
            )
        return handle

    async def _named(self, query: TargetQuery, prefers: Preference, frames: list[Frame]) -> Handle:
        scope = await self.by_ref(query.within) if query.within else None
        places = await self._places(frames, scope)
        role = query.role and query.role.lower()
        wanted = {"name": query.name or "", "role": role, "row": query.row, "prefers": prefers}
        answers = await asyncio.gather(*(f.reader.call("find", wanted, id) for f, id in places))
        rank = min(answer["rank"] for answer in answers)
        best = [(f, a) for (f, _), a in zip(places, answers, strict=True) if a["rank"] == rank]
        count = sum(answer["count"] for _, answer in best)
        found = [(frame, each) for frame, answer in best for each in answer["candidates"]]
        if count == 1:
            return Handle(found[0][0], found[0][0].reader, found[0][1]["id"])
        if count:
            raise StepRefused(
                Status.AMBIGUOUS,
                f"{count if count < MANY else 'hundreds of'} elements match {query}",
                "Use one's --ref, or narrow it down with --role, --row or --within.",
                candidates=[self._refs.element(f, f.reader, e) for f, e in found[:MAX_CANDIDATES]],
            )
        candidates = await self._near_misses(query.name or "", prefers, places)
        reason, fix = f"nothing matches {query}", LOOK_AGAIN
        for frame, _ in places if prefers == "control" and query.name else ():
            if select := await frame.reader.call("selectWith", query.name):
                candidates = [self._refs.element(frame, frame.reader, select)]
                fix = f"It is an option: skfiy act select --ref {candidates[0].ref} --text NAME"
        raise StepRefused(Status.NOT_FOUND, reason, fix, candidates=candidates, may_pass=True)

    async def _places(
        self, frames: list[Frame], scope: Handle | None
    ) -> list[tuple[Frame, int | None]]:
        """The frames to search, each with the element to search in."""
        if not scope:
            return [(frame, None) for frame in frames]
        inside = set(await scope.reader.call("framesIn", scope.id))
        for frame in frames:
            if frame.parent and frame.parent.id in inside:
                inside.add(frame.id)
        return [(scope.frame, scope.id), *((f, None) for f in frames if f.id in inside)]

    async def _near_misses(
        self, name: str, prefers: Preference, places: list[tuple[Frame, int | None]]
    ) -> list[Element]:
        def likeness(pair: tuple[Frame, Json]) -> float:
            return SequenceMatcher(None, name.lower()[:100], pair[1]["name"].lower()[:100]).ratio()

        controls = [
            (frame, control)
            for frame, within in places
            for control in await frame.reader.call("controls", prefers, within)
        ]
        nearest = sorted(controls, key=likeness, reverse=True)[: 30 if prefers == "option" else 5]
        return [self._refs.element(frame, frame.reader, control) for frame, control in nearest]

    async def middle(self, target: WebTarget) -> Point:
        """Where to drop on it. What is being dragged may well cover that point."""
        frame, reader, id = target.handle
        point = await reader.call("middle", id)
        while frame.parent:
            point, frame = (
                await frame.parent.reader.call("fromFrame", frame.id, point),
                frame.parent,
            )
        return Point(*point)

    async def spot_as_it_is(self, target: WebTarget, needs_pointer: bool) -> Spot | None:
        """None if it may take scrolling to reach."""
        frame, reader, id = target.handle
        if frame.parent:
            return None
        spot = await reader.call("spot", id, needs_pointer, target.pixel, False)
        point = spot.get("point") and Point(*spot["point"])
        return Spot(point, point, Box(*spot["box"]), False) if point else None

    async def spot(self, target: WebTarget, needs_pointer: bool = True) -> Spot:
        """Scrolls to it if need be, in its own frame and in those around it."""
        frame, reader, id = target.handle
        spot = await reader.call("spot", id, needs_pointer, target.pixel, True)
        own_point, has_scrolled = spot.get("point"), spot["hasScrolled"]
        while spot.get("point") and frame.parent:
            inner, frame = frame.id, frame.parent
            spot = await frame.reader.call("spotThrough", inner, spot["point"], spot["box"])
            has_scrolled |= spot["hasScrolled"]
        if spot.get("point"):
            return Spot(Point(*spot["point"]), Point(*own_point), Box(*spot["box"]), has_scrolled)
        cover, ways_out = None, []
        if spot.get("cover"):
            cover = self._refs.element(frame, frame.reader, spot["cover"])
            ways_out = [self._refs.element(frame, frame.reader, e) for e in spot["waysOut"]]
            reason, fix = "it is covered", _how_to_uncover(ways_out)
        elif spot["isHidden"]:
            reason, fix = "it is hidden", "Open the menu, tab or section that holds it first."
        else:
            reason, fix = "it is out of the pointer's reach, however far one scrolls", LOOK_AGAIN
        choices = [] if any(map(_closes, ways_out)) else ways_out[:5]
        box = Box(*spot["box"]) if cover and not frame.parent else None
        raise StepRefused(
            Status.NOT_VISIBLE, reason, fix, target.element, choices, cover, may_pass=True, box=box
        )


def _closes(control: Element) -> bool:
    return bool(_CLOSING.fullmatch(control.name))


def _how_to_uncover(controls: list[Element]) -> str:
    """Only a control that agrees to nothing is recommended."""
    if closer := next(filter(_closes, controls), None):
        return f"Close it first: skfiy act click --ref {closer.ref}"
    if controls:
        return "Deal with it first, by one of these."
    return "Wait for it to go, or try skfiy act press --key Escape"
