"""A scene as lines of text."""

from collections.abc import Iterator

from skfiy.core.surface import ViewLine
from skfiy.surfaces.native.differences import is_telling
from skfiy.surfaces.native.refs import Refs
from skfiy.surfaces.native.scene import CONTROLS, FIELDS, Scene, Thing

HOLDERS = ("scrollarea", "listbox")
"""They are worth a ref for scrolling, though they have no name."""


def squeeze(text: str) -> str:
    return " ".join(text.split())


def outline(scene: Scene, refs: Refs, find: str | None, scope: Thing | None) -> list[ViewLine]:
    wanted = squeeze(find or "").casefold()
    lines = []
    for place, root in enumerate([scope] if scope else scene.roots):
        for thing, depth in _shown(root, 0, wanted):
            is_far = not any(each.box for each in (thing, *thing.descendants()))
            rank = 0 if thing is root else 2 * place + is_far + 1
            element = refs.element(thing, has_ref=thing.role != "text")
            if thing.has("hidden"):
                element.states += ("in closed menu",)
            if thing is root and scene.blocker(thing):
                element.states += ("behind dialog",)
            if thing is root and any(child.words for child in thing.children):
                element.states += ("read by OCR",)
            lines.append(ViewLine(element, depth, rank))
    return lines


def is_worth_a_line(thing: Thing) -> bool:
    if thing.role in ("text", "img"):
        return bool(thing.name) and not _is_repeat(thing)
    if thing.role in HOLDERS:
        return bool(thing.box)
    is_idle_spinner = thing.role == "progressbar" and not (thing.node.value or thing.has("busy"))
    is_empty_cell = (
        thing.role == "cell" and not (thing.name or thing.node.value) and not thing.has("selected")
    )
    is_part = thing.role == "cell" and thing.parent is not None and thing.parent.role == "cell"
    is_title = thing.role == "group" and any(c.name == thing.name for c in thing.children)
    return is_telling(thing) and not (is_idle_spinner or is_empty_cell or is_part or is_title)


def _shown(thing: Thing, depth: int, wanted: str) -> Iterator[tuple[Thing, int]]:
    """With `wanted`, what holds it, what is in that, and the way there."""
    has_line = is_worth_a_line(thing)
    text = f"{thing.name} {'' if thing.has('password') else thing.node.value or ''}"
    is_match = has_line and wanted in squeeze(text).casefold()
    rest = "" if is_match and thing.parent else wanted
    below = [line for child in thing.children for line in _shown(child, depth + has_line, rest)]
    if has_line and (is_match or below):
        yield thing, depth
    yield from below


def _is_repeat(text: Thing) -> bool:
    """Whether it is only the name of the control around it, or of a field."""
    if any(above.role in CONTROLS and text.name in above.name for above in text.ancestors()):
        return True
    return any(text.root.namesakes[role, text.name] for role in FIELDS)
