"""From xa11y's elements to nodes."""

from xa11y import Element

from skfiy.model.elements import Box
from skfiy.surfaces.native.backend import AccessibilityAction, AccessibilityNode

ROLES = {
    "alert": "alert",
    "button": "button",
    "check_box": "checkbox",
    "combo_box": "combobox",
    "dialog": "dialog",
    "heading": "heading",
    "image": "img",
    "link": "link",
    "list": "list",
    "list_item": "listitem",
    "menu": "menu",
    "menu_bar": "menubar",
    "menu_item": "menuitem",
    "navigation": "navigation",
    "progress_bar": "progressbar",
    "radio_button": "radio",
    "scroll_bar": "scrollbar",
    "separator": "separator",
    "slider": "slider",
    "spin_button": "spinbutton",
    "static_text": "text",
    "status": "status",
    "switch": "switch",
    "tab": "tab",
    "tab_group": "tablist",
    "table": "table",
    "table_cell": "cell",
    "table_row": "row",
    "text_area": "textbox",
    "text_field": "textbox",
    "toolbar": "toolbar",
    "tooltip": "tooltip",
    "tree_item": "treeitem",
    "web_area": "document",
    "window": "window",
}
# By the platform's own role or subrole, where xa11y's tells less.
FINER_ROLES = {
    "AXScrollArea": "scrollarea",
    "AXSearchField": "searchbox",
    "AXDisclosureTriangle": "button",
    "AXMenuButton": "button",
    "AXOutline": "tree",
    "AXSystemDialog": "dialog",
    "AXSortButton": "columnheader",
}
PASSWORDS = {"AXSecureTextField", "password text"}
SELECTABLE = {"row", "listitem", "treeitem"}
RANGES = {"slider", "spinbutton", "progressbar", "scrollbar"}
# For these macOS gives their state as a value, 0 or 1.
VALUE_IS_STATE = {"switch": "checked", "tab": "selected"}


def kinds_of(element: Element) -> list[str]:
    """What the platform calls it, the finest first."""
    raw = element.raw
    return [str(raw[key]) for key in ("ax_subrole", "ax_role", "atspi_role") if key in raw]


def node_of(element: Element, key: str, depth: int) -> AccessibilityNode:
    kinds = kinds_of(element)
    finer = (FINER_ROLES[kind] for kind in kinds if kind in FINER_ROLES)
    role = next(finer, ROLES.get(element.role, "group"))
    states = _states(element, role, kinds)
    place = element.bounds
    return AccessibilityNode(
        key=key,
        depth=depth,
        role=role,
        name=_name(element, role),
        value=_value(element, role, states),
        states=frozenset(states),
        box=Box(place.x, place.y, place.width, place.height) if place else None,
        verbs=frozenset(_verbs(element, role, states)),
        id=_id(element),
    )


def _name(element: Element, role: str) -> str:
    if role == "text":
        return element.value or element.name or ""
    # An empty title hides the description from xa11y's name, and help is all that an icon has.
    return element.name or str(element.raw.get("AXDescription") or element.description or "")


def _id(element: Element) -> str:
    # AppKit numbers the views that their developer did not name.
    given = str(element.raw.get("ax_identifier", ""))
    return "" if given.startswith("_NS:") else given


def _value(element: Element, role: str, states: set[str]) -> str | None:
    if role in RANGES and element.numeric_value is not None:
        return f"{element.numeric_value:.15g}"
    if "editable" not in states:
        return element.value if role in ("combobox", "cell") else None
    # `value` lacks the marks of text direction, and so would differ from what was typed.
    exact = element.raw.get("AXValue", element.raw.get("atspi_value"))
    text = exact if isinstance(exact, str) else element.value or ""
    return "•" * len(text) if "password" in states else text


def _states(element: Element, role: str, kinds: list[str]) -> set[str]:
    held = {
        "disabled": not element.enabled,
        "checked": element.checked == "on",
        "mixed": element.checked == "mixed",
        "selected": element.selected,
        "expanded": element.expanded is True,
        "collapsed": element.expanded is False,
        "focused": element.focused,
        "busy": element.busy or "AXBusyIndicator" in kinds,
        "modal": element.modal or "AXSheet" in kinds,
        "active": element.active and role in ("window", "dialog"),
        "editable": element.editable or "AXComboBox" in kinds,
        "multiline": element.role == "text_area",
        "password": not PASSWORDS.isdisjoint(kinds),
    }
    if role in VALUE_IS_STATE and element.raw.get("AXValue") == 1:
        held[VALUE_IS_STATE[role]] = True
    return {state for state, holds in held.items() if holds}


def _verbs(element: Element, role: str, states: set[str]) -> set[AccessibilityAction]:
    actions = element.actions
    offered: dict[AccessibilityAction, bool] = {
        # xa11y also lists a field's AXConfirm as `press`, which would submit it.
        "press": "press" in actions and "editable" not in states,
        "focus": "focus" in actions and ("editable" in states or role in ("slider", "spinbutton")),
        "select": role in SELECTABLE or (role in ("tab", "menuitem") and "press" in actions),
        "set": "editable" in states or role == "slider",
        "reveal": "scroll_to_visible" in actions,
    }
    return {verb for verb, is_offered in offered.items() if is_offered}
