"""Chooses how a test finds each target, which the run may have given as a ref or a pixel."""

import re
from typing import Any

from msgspec.structs import asdict

from skfiy.model.commands import StepCommand
from skfiy.model.elements import Element
from skfiy.model.entries import StepEntry
from skfiy.model.intents import Locator
from skfiy.testing.export.expectations import VOLATILE_IN_NAMES, StableText

MAX_NAME = 200
UNIFORM_ROLES = (
    *("button", "link", "checkbox", "radio", "switch", "tab", "menuitem", "option", "treeitem"),
    *("textbox", "searchbox", "combobox", "heading", "paragraph", "listitem", "cell"),
)
"""A click has the same effect anywhere on these, unlike on a canvas or a slider."""
GENERIC_ROLES = ("text", "generic", "paragraph")
_TEST_ID = re.compile(r'\[data-[\w-]+="([^"]+)"\]')

Fields = dict[str, Any]


def target_fields(
    entry: StepEntry, original: StepCommand, stable: StableText, has_scrolled: bool
) -> Fields:
    """Returns the fields that find a step's target without a ref, or {} if none can."""
    element = entry.answer.target or Element(original.role or "", original.name or "")
    if original.at and element.role not in UNIFORM_ROLES:
        return {"at": _unscale_point(original.at, entry.scale)}
    is_search = original.test_id or original.selector or original.nth or not entry.answer.target
    if is_search and not entry.locators and not (original.within or original.ref):
        return _given_search(original, "", stable)
    named = _by_name(element, original, stable)
    if fields := _choose_locator(entry.locators, named, stable) or named:
        return fields
    if original.at:
        return {"at": _unscale_point(original.at, entry.scale)}
    # After scrolling, the target's box says nothing about where it starts out.
    if (box := entry.target_box) and not has_scrolled:
        return {"at": f"{round(box.x + box.width / 2)},{round(box.y + box.height / 2)}"}
    return {}


def destination_fields(entry: StepEntry, stable: StableText) -> Fields:
    """Returns the fields that find where a drag ends. A pixel stays, as the exact place matters."""
    assert entry.act
    if entry.act.to_at:
        return {"to_at": _unscale_point(entry.act.to_at, entry.scale)}
    if entry.act.to_ref:
        name = entry.destination and _stable_name(entry.destination.name, stable)
        named = {"name": name} if name else {}
        fields = _choose_locator(entry.destination_locators, named, stable) or named
    else:
        fields = _given_search(entry.act, "to_", stable)
    return {f"to_{name}": value for name, value in fields.items()}


def _given_search(command: StepCommand, prefix: str, stable: StableText) -> Fields:
    """Returns the caller's own search, or {} if a part that it needs was redacted."""
    names = ("name", "test_id", "selector", "role", "row", "nth")
    given = {name: value for name in names if (value := getattr(command, prefix + name, None))}
    for name in given.keys() & {"name", "row"}:
        given[name] = _stable_name(given[name], stable, is_given=True)
    secrets = {*stable.secrets_in(given.get("selector")), *stable.secrets_in(given.get("test_id"))}
    return given if all(given.values()) and secrets <= {"username"} else {}


def _by_name(element: Element, original: StepCommand, stable: StableText) -> Fields:
    """Returns the stable parts of the element's name and row, which may fit others too."""
    role = element.role if element.role and element.role not in GENERIC_ROLES else None
    name = _stable_name(original.name, stable, is_given=True) or _stable_name(element.name, stable)
    row = _stable_name(original.row, stable, is_given=True)
    # A name that found its target alone needs no row.
    if not row and (original.within or original.row or not original.name):
        row = _stable_row(element.row, stable)
    return {"name": name, "role": role, "row": row} if name or (row and role) else {}


def _choose_locator(locators: list[Locator], named: Fields, stable: StableText) -> Fields:
    """Returns the locator that is most likely to last, or {} if `named` is as good."""
    lasting = [each for each in locators if _is_lasting(each, stable)]
    for locator in lasting:
        is_bare_tag = (locator.selector or "").isalnum()
        if not (locator.nth or is_bare_tag):
            fields = _locator_fields(locator)
            # The next run may find this run's rows still there, and a row that it typed is its own.
            if locator.name and not locator.row and named.get("row") in stable.typed:
                fields["row"] = named["row"]
            return fields
    has_twins = any(each.nth and each.name for each in locators)
    return _locator_fields(lasting[0]) if lasting and (has_twins or not named) else {}


def _is_lasting(locator: Locator, stable: StableText) -> bool:
    texts = [text for text in (locator.name, locator.row) if text]
    if {label for text in texts for label in stable.secrets_in(text)} - {"username"}:
        return False
    untyped = (text.replace(stable.typed_in(text) or "", "") for text in texts)
    return not any(map(VOLATILE_IN_NAMES.search, untyped)) and not stable.secret_in(
        locator.selector
    )


def _locator_fields(locator: Locator) -> Fields:
    fields = {name: value for name, value in asdict(locator).items() if value}
    if test_id := _TEST_ID.fullmatch(locator.selector or ""):
        del fields["selector"]
        fields["test_id"] = test_id[1]
    return fields


def _stable_name(text: str | None, stable: StableText, *, is_given: bool = False) -> str | None:
    """Returns the part of a name that stays the same. A name that the caller gave is trusted."""
    if not text:
        return None
    is_stable = is_given or (len(text) <= MAX_NAME and not VOLATILE_IN_NAMES.search(text))
    if is_stable and not stable.secret_in(text):
        return text
    # A run reads [username] in a name as its own username.
    whole = text if is_stable and stable.secrets_in(text) == ["username"] else None
    return next(iter(stable.phrases(text, VOLATILE_IN_NAMES)), whole)


def _stable_row(text: str, stable: StableText) -> str | None:
    """Returns the part of a row's text that finds it in another run, whose numbers may differ."""
    typed = stable.typed_in(text)
    if typed and any(character.isdigit() for character in text.replace(typed, "")):
        return typed
    return _stable_name(text, stable)


def _unscale_point(point: str, scale: float) -> str:
    return ",".join(f"{round(float(part) / scale, 1):g}" for part in point.split(","))
