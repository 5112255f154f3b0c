"""A step's effects, as the changes of its answer."""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from skfiy.model.elements import Element
from skfiy.model.steps import Change
from skfiy.surfaces.native.differences import Difference, states_of, words_of
from skfiy.surfaces.native.outline import is_worth_a_line
from skfiy.surfaces.native.refs import Refs
from skfiy.surfaces.native.scene import ITEMS, Scene, Thing, is_main

COMING = ("appeared", "disappeared")
MAX_GREYED = 8


def tell(effects: list[Difference], refs: Refs) -> Iterator[Change]:
    """A window that comes or goes, or a menu that closes, stands for all that is in it."""
    whole = {e.thing.id for e in effects if e.kind in COMING and is_main(e.thing.window)}
    if is_scrolled := any(each.thing.role == "scrollbar" for each in effects):
        yield Change("scroll")
    gone = [each.thing for each in effects if each.kind == "disappeared"]
    menus = {_opener(thing) for thing in gone if thing.role in ITEMS} - {None}
    yield from (Change("disappeared", Element("menu", menu.name)) for menu in menus if menu)
    greyed = [each for each in effects if _is_greying(each)]
    if len(greyed) > MAX_GREYED:  # A toolbar's buttons would crowd out what matters.
        effects = [each for each in effects if not _is_greying(each)]
        ways = Counter("disabled" if each.thing.has("disabled") else "enabled" for each in greyed)
        for way, number in ways.items():
            yield Change("look", text=f"controls {way}: {number}")
    for kind, thing, was in effects:
        is_part = thing.parent and thing.root.id in whole and kind in COMING
        is_told = kind == "disappeared" and (is_scrolled or _opener(thing) in menus)
        if is_part or is_told or thing.role == "scrollbar":
            continue
        if was:
            yield _change(thing, was, refs)
        elif kind == "order":
            yield Change(kind, refs.element(thing))
        elif kind == "appeared" and thing.is_dialog:
            yield Change("dialog", replace(refs.element(thing), role="dialog"))
        elif kind == "appeared" and is_worth_a_line(thing):
            yield Change(kind, refs.element(thing, has_ref=thing.role != "text"))
        elif is_worth_a_line(thing):
            yield Change(kind, replace(refs.element(thing, has_ref=False), states=()))


def _is_greying(effect: Difference) -> bool:
    """Whether it has only become disabled, or enabled."""
    _, thing, was = effect
    if not was or words_of(was) != words_of(thing):
        return False
    return states_of(was) ^ states_of(thing) == {"disabled"}


def _opener(item: Thing) -> Thing | None:
    """The item whose menu it is in, or else that menu."""
    above = list(item.ancestors())
    return next((each for role in (ITEMS, ("menu",)) for each in above if each.role in role), None)


def focus_change(base: Scene, scene: Scene, by_keys: bool, refs: Refs) -> Change | None:
    """The caret entering a field counts, and so does whatever a key does to the focus."""
    was, now = base.focused, scene.focused
    if not now:
        return None
    if not was or was.id != now.id:
        return Change("focus", refs.element(now)) if by_keys or now.takes_text else None
    if now.node.selection and now.node.selection != was.node.selection:
        start, end = sorted(now.node.selection)
        text = "" if now.has("password") else (now.node.value or "")[start:end]
        return Change("selection", replace(refs.element(now), value=None), text)
    return None


def _change(thing: Thing, was: Thing, refs: Refs) -> Change:
    if not thing.parent and thing.name != was.name:
        return Change("title", text=thing.name, was=was.name)
    element = refs.element(thing, has_ref=thing.role != "text")
    if thing.node.name != was.node.name:
        return Change("changed", element, was=was.name)
    if thing.node.value != was.node.value:
        return Change("changed", element, was=None if thing.has("password") else was.node.value)
    lost = sorted(states_of(was) - states_of(thing))
    return Change("changed", element, was=", ".join(lost) or None)
