"""The controls in a view, each under a key by which it is known again after a reload."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import urlsplit

from skfiy.core.surface import MarkupHints, View, ViewLine
from skfiy.evidence.redaction import DETECTED_LABEL
from skfiy.model.elements import Element, quote
from skfiy.policy.origins import FILE_ORIGIN, origin_of

_ID = re.compile(r"(?<=/)(\d+|(?=[a-f-]*\d)[0-9a-f-]{8,})(?=[/?\s]|$)", re.IGNORECASE)


class Site:
    def __init__(self, url: str) -> None:
        self.has_addresses = url.startswith(("http", "file:"))
        """A native app has none, so nothing in it can be reached by loading."""
        self._origin = origin_of(url)
        # All local files share one origin.
        self._folder = urlsplit(url).path.rpartition("/")[0] if self._origin == FILE_ORIGIN else ""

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
        text = re.sub(rf"\[{DETECTED_LABEL}\]", "*", text)
        return _ID.sub("*", text.replace(f"{self._origin}{self._folder}", ""))

    def _path(self, url: str) -> str | None:
        path = urlsplit(url).path or "/"
        return path.removeprefix(self._folder) if path.startswith(f"{self._folder}/") else None


TYPED = {"textbox", "searchbox", "spinbutton"}
TOGGLES = {"checkbox", "switch", "menuitemcheckbox"}
FIELDS = {*TYPED, "checkbox", "switch", "radio", "combobox", "listbox", "slider"}
ITEMS = {"menuitem", "menuitemcheckbox", "menuitemradio", "option", "treeitem"}
CONTROLS = {*FIELDS, *ITEMS, "button", "link", "tab"}
DIALOGS = {"dialog", "alertdialog"}
POPUPS = {*DIALOGS, "menu"}
HOLDERS = {"menuitem", "window"}
ROWS = {"row", "listitem", "article", "option", "treeitem"}
FURNITURE = {"banner", "navigation", "contentinfo", "menubar"}
"""What is in these is the same on every page."""
AREAS = {*FURNITURE, *POPUPS, "region", "group", "tabpanel", "form", "toolbar", "iframe"}
MANY_TWINS = 12
MANY_ROWS = 20
"""More rows than this are data, whatever their controls are called."""


class Key(NamedTuple):
    page: str
    area: str
    role: str
    label: str
    nth: int = 0
    """Among its twins. The last of repeated rows is -1, as their number changes."""


@dataclass
class Control:
    key: Key
    element: Element
    hints: MarkupHints
    area: str
    nth: int
    """Among those of the same role and name, from 1."""
    is_in_row: bool
    is_in_popup: bool
    is_in_menu_bar: bool = False
    """It is one of the bar's own items, which open its menus."""
    is_repeat: bool = False
    """Others stand for it."""
    fields: list["Control"] = field(default_factory=list)
    """Those that it may submit."""

    def __str__(self) -> str:
        name = f" {quote(self.element.name, 80)}" if self.element.name else ""
        return f"{self.element.role}{name}{f' in {quote(self.area, 60)}' if self.area else ''}"

    def has(self, *states: str) -> bool:
        return any(state in self.element.states for state in states)

    @property
    def is_field(self) -> bool:
        return self.element.role in FIELDS


@dataclass
class Screen:
    url: str
    controls: dict[Key, Control]
    popups: list[Element]
    """The open dialogs and menus."""
    left_out: int = 0

    @property
    def has_dialog(self) -> bool:
        return any(popup.role in DIALOGS for popup in self.popups)

    @property
    def password(self) -> Control | None:
        return next((each for each in self.controls.values() if each.has("password")), None)

    def facts(self) -> dict[Key, object]:
        """Equal facts mean that a try has left nothing behind that the next would meet."""
        return {
            key: (each.element.value, {*each.element.states} - {"focused"})
            for key, each in self.controls.items()
        }


def is_control(element: Element) -> bool:
    return bool(element.ref) and (element.role in CONTROLS or "clickable" in element.states)


def read_screen(
    view: View, hints: dict[str, MarkupHints], site: Site, redact: Callable[[Element], Element]
) -> Screen:
    lines, page, parents = view.lines, site.route(view.url), _parents(view.lines)
    popups = _popups(lines, parents)
    siblings = Counter(zip(parents, (line.element.role for line in lines), strict=True))
    namesakes: Counter[tuple[str, str]] = Counter()
    columns: Counter[int] = Counter()
    controls = []
    for index, line in enumerate(lines):
        if not is_control(line.element):
            continue
        element, hint = redact(line.element), hints.get(line.element.ref or "", MarkupHints())
        chain = [index]
        while parents[chain[-1]] >= 0:
            chain.append(parents[chain[-1]])
        roles = {lines[each].element.role for each in chain[1:]}
        row = next((each for each in chain if lines[each].element.role in ROWS), None)
        row = None if roles & {"navigation", "menu", "menubar", "tablist"} else row
        label = _label(element, site.route(hint.link) if hint.link else "", row is not None)
        if row is not None and siblings[parents[row], lines[row].element.role] > MANY_ROWS:
            columns[row] += 1
            label = f"column {columns[row]}"
        areas = (lines[each].element for each in chain[1:])
        area = next((redact(each).name for each in areas if each.role in AREAS and each.name), "")
        key = Key("" if roles & FURNITURE else page, _masked(area), element.role, label)
        element.value = line.element.value  # To be put back as it was.
        namesakes[element.role, element.name] += 1
        nth = namesakes[element.role, element.name]
        is_in_popup = not popups.isdisjoint(chain[1:])
        is_in_bar = bool(chain[1:]) and lines[chain[1]].element.role == "menubar"
        controls.append(
            Control(key, element, hint, area, nth, row is not None, is_in_popup, is_in_bar)
        )
    _attach_fields(controls)
    _number_twins(controls)
    opened = [lines[index].element for index in sorted(popups)]
    return Screen(view.url, {each.key: each for each in controls}, opened, view.left_out)


def _parents(lines: list[ViewLine]) -> list[int]:
    parents, chain = [], [-1]
    for index, line in enumerate(lines):
        while chain[-1] >= 0 and lines[chain[-1]].depth >= line.depth:
            chain.pop()
        parents.append(chain[-1])
        chain.append(index)
    return parents


def _popups(lines: list[ViewLine], parents: list[int]) -> set[int]:
    """A native menu is also a window of items, or an item that shows items."""
    found = set()
    for index, (element, _, _) in enumerate(lines):
        above = parents[index]
        if element.role in POPUPS:
            found.add(index)
        elif element.role in ITEMS and above >= 0 and lines[above].element.role in HOLDERS:
            found.add(above)
    return found


def _masked(name: str) -> str:
    return re.sub(r"\d+", "#", name)


def _label(element: Element, route: str, is_in_row: bool) -> str:
    """A row's link to its own record is called by that record, which is no part of what it is."""
    name = "" if is_in_row and "*" in route else _masked(element.name)
    return f"{name} → {route}" if route else name


def _attach_fields(controls: list[Control]) -> None:
    """A submit button has the fields of its form. Outside a form, a button has those before it."""
    forms = defaultdict(list)
    for control in controls:
        if control.is_field:
            forms[control.hints.frame, control.hints.form].append(control)
    before: list[Control] = []
    for earlier, control in zip([None, *controls], controls, strict=False):
        if control.is_field and not control.hints.form:
            before = [*before, control] if earlier and earlier.is_field else [control]
        elif control.hints.submits:
            control.fields = forms[control.hints.frame, control.hints.form]
        elif control.element.role == "button" and not control.hints.form:
            here = (control.area, control.is_in_popup, control.is_in_row)
            control.fields = [f for f in before if (f.area, f.is_in_popup, f.is_in_row) == here]
        # The "Next" of one step of a wizard is not that of another.
        if first := next((each for each in control.fields if not each.is_in_row), None):
            control.key = control.key._replace(label=f"{control.key.label} ← {first.key.label}")


def _number_twins(controls: list[Control]) -> None:
    """Of repeated controls, the first two and the last stand for all."""
    groups = defaultdict(list)
    for control in controls:
        groups[control.key].append(control)
    for key, twins in groups.items():
        are_repeats = len(twins) > (2 if twins[-1].is_in_row else MANY_TWINS)
        for nth, twin in enumerate(twins):
            twin.key = key._replace(nth=-1 if are_repeats and twin is twins[-1] else nth)
            twin.is_repeat = are_repeats and twin.key.nth > 1
