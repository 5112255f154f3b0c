"""Reads the controls on a screen, and gives each a key that identifies it after a reload."""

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

_ID_SEGMENT = re.compile(r"(?<=/)(\d+|(?=[a-f-]*\d)[0-9a-f-]{8,})(?=[/?\s]|$)", re.IGNORECASE)

TEXT_FIELD_ROLES = {"textbox", "searchbox", "spinbutton"}
TOGGLE_ROLES = {"checkbox", "switch", "menuitemcheckbox"}
FIELD_ROLES = {*TEXT_FIELD_ROLES, "checkbox", "switch", "radio", "combobox", "listbox", "slider"}
ITEM_ROLES = {"menuitem", "menuitemcheckbox", "menuitemradio", "option", "treeitem"}
CONTROL_ROLES = {*FIELD_ROLES, *ITEM_ROLES, "button", "link", "tab"}
DIALOG_ROLES = {"dialog", "alertdialog"}
POPUP_ROLES = {*DIALOG_ROLES, "menu"}
NATIVE_MENU_ROLES = {"menuitem", "window"}
ROW_ROLES = {"row", "listitem", "article", "option", "treeitem"}
LANDMARK_ROLES = {"banner", "navigation", "contentinfo", "menubar"}
"""The controls in these landmarks are the same on every page."""
MENU_ROLES = {"navigation", "menu", "menubar", "tablist"}
"""The list items in these are not rows of data."""
AREA_ROLES = {
    *LANDMARK_ROLES,
    *POPUP_ROLES,
    "region",
    "group",
    "tabpanel",
    "form",
    "toolbar",
    "iframe",
}
MAX_DUPLICATES = 12
MAX_NAMED_ROWS = 20
"""In a longer list the rows are data, so their controls are identified by column."""


class AppSite:
    """Tells which URLs belong to the app, and which are the same page with other data."""

    def __init__(self, url: str) -> None:
        self.has_addresses = url.startswith(("http", "file:"))
        """False for a desktop app, in which no state can be reached by loading a URL."""
        self._origin = origin_of(url)
        # All local files share one origin.
        self._folder = urlsplit(url).path.rpartition("/")[0] if self._origin == FILE_ORIGIN else ""

    def contains(self, url: str) -> bool:
        is_inside = origin_of(url) == self._origin and not url.startswith("blob:")
        return not self.has_addresses or (is_inside and self._path(url) is not None)

    def route(self, url: str) -> str:
        """Returns the URL's path with `*` for each id, and its fragment if a router reads that."""
        if not self.has_addresses:
            return ""
        if not self.contains(url):
            return url.partition("?")[0]
        fragment = urlsplit(url).fragment.partition("?")[0]
        routed = f"#{fragment}" if fragment.startswith(("/", "!")) else ""
        return _ID_SEGMENT.sub("*", f"{self._path(url)}{routed}")

    def normalize(self, text: str) -> str:
        """Removes the ports, ids and line numbers that differ between starts of the app."""
        text = re.sub(r" \(\S+:\d+\)$|\?\S*", "", text)
        text = re.sub(rf"\[{DETECTED_LABEL}\]", "*", text)
        return _ID_SEGMENT.sub("*", text.replace(f"{self._origin}{self._folder}", ""))

    def _path(self, url: str) -> str | None:
        path = urlsplit(url).path or "/"
        return path.removeprefix(self._folder) if path.startswith(f"{self._folder}/") else None


class ControlKey(NamedTuple):
    """Identifies a control across reloads and across runs."""

    page: str
    area: str
    role: str
    label: str
    nth: int = 0
    """The index among otherwise equal keys. The last repeated row is -1, as their count varies."""


@dataclass
class SweepControl:
    """A button, link, field or other element that a sweep can try."""

    key: ControlKey
    element: Element
    hints: MarkupHints
    area: str
    nth: int
    """The position among the controls with the same role and name, counted from 1."""
    is_in_row: bool
    is_in_popup: bool
    is_in_menu_bar: bool = False
    """Whether it is a top-level item of a menu bar, which only opens a menu."""
    is_repeat: bool = False
    """Whether it is one of many like controls, of which others are tried in its place."""
    fields: list["SweepControl"] = field(default_factory=list)
    """The fields that it may submit."""

    def __str__(self) -> str:
        name = f" {quote(self.element.name, 80)}" if self.element.name else ""
        area = f" in {quote(self.area, 60)}" if self.area else ""
        return f"{self.element.role}{name}{area}"

    def has(self, *states: str) -> bool:
        return any(state in self.element.states for state in states)

    @property
    def is_field(self) -> bool:
        return self.element.role in FIELD_ROLES


@dataclass
class SweepScreen:
    """The controls that an app shows at one moment."""

    url: str
    controls: dict[ControlKey, SweepControl]
    popups: list[Element]
    """The open dialogs and menus."""
    left_out: int = 0

    @property
    def has_dialog(self) -> bool:
        return any(popup.role in DIALOG_ROLES for popup in self.popups)

    @property
    def password(self) -> SweepControl | None:
        return next((each for each in self.controls.values() if each.has("password")), None)

    def control_states(self) -> dict[ControlKey, object]:
        """Returns each control's value and states, to tell whether a step left a change behind."""
        return {
            key: (each.element.value, {*each.element.states} - {"focused"})
            for key, each in self.controls.items()
        }


def is_control(element: Element) -> bool:
    return bool(element.ref) and (element.role in CONTROL_ROLES or "clickable" in element.states)


def read_screen(
    view: View, hints: dict[str, MarkupHints], site: AppSite, redact: Callable[[Element], Element]
) -> SweepScreen:
    lines, page, parents = view.lines, site.route(view.url), _parent_indexes(view.lines)
    popups = _popup_indexes(lines, parents)
    siblings = Counter(zip(parents, (line.element.role for line in lines), strict=True))
    name_counts: Counter[tuple[str, str]] = Counter()
    columns: Counter[int] = Counter()
    controls = []
    for index, line in enumerate(lines):
        if not is_control(line.element):
            continue
        element, hint = redact(line.element), hints.get(line.element.ref or "", MarkupHints())
        ancestors = _ancestor_indexes(index, parents)
        roles = {lines[each].element.role for each in ancestors}
        rows = (each for each in (index, *ancestors) if lines[each].element.role in ROW_ROLES)
        row = None if roles & MENU_ROLES else next(rows, None)
        label = _key_label(element, site.route(hint.link) if hint.link else "", row is not None)
        if row is not None and siblings[parents[row], lines[row].element.role] > MAX_NAMED_ROWS:
            columns[row] += 1
            label = f"column {columns[row]}"
        areas = (lines[each].element for each in ancestors)
        area = next(
            (redact(each).name for each in areas if each.role in AREA_ROLES and each.name), ""
        )
        key = ControlKey(
            "" if roles & LANDMARK_ROLES else page, _mask_numbers(area), element.role, label
        )
        element.value = line.element.value  # Not redacted, so that it can be restored.
        name_counts[element.role, element.name] += 1
        nth = name_counts[element.role, element.name]
        is_in_popup = not popups.isdisjoint(ancestors)
        is_in_bar = bool(ancestors) and lines[ancestors[0]].element.role == "menubar"
        controls.append(
            SweepControl(key, element, hint, area, nth, row is not None, is_in_popup, is_in_bar)
        )
    _attach_form_fields(controls)
    _number_duplicates(controls)
    opened = [lines[index].element for index in sorted(popups)]
    return SweepScreen(view.url, {each.key: each for each in controls}, opened, view.left_out)


def _parent_indexes(lines: list[ViewLine]) -> list[int]:
    """Returns the index of each line's parent, or -1 for a line at the top."""
    parents, chain = [], [-1]
    for index, line in enumerate(lines):
        while chain[-1] >= 0 and lines[chain[-1]].depth >= line.depth:
            chain.pop()
        parents.append(chain[-1])
        chain.append(index)
    return parents


def _ancestor_indexes(index: int, parents: list[int]) -> list[int]:
    """Returns the indexes of a line's ancestors, nearest first."""
    ancestors = []
    while (index := parents[index]) >= 0:
        ancestors.append(index)
    return ancestors


def _popup_indexes(lines: list[ViewLine], parents: list[int]) -> set[int]:
    """Finds the dialogs and menus. A native menu may be a window or an item that has items."""
    found = set()
    for index, (element, _, _) in enumerate(lines):
        parent = parents[index]
        # A permission prompt leaves the page usable.
        if element.role in POPUP_ROLES and "permission" not in element.states:
            found.add(index)
        elif (
            element.role in ITEM_ROLES
            and parent >= 0
            and lines[parent].element.role in NATIVE_MENU_ROLES
        ):
            found.add(parent)
    return found


def _mask_numbers(name: str) -> str:
    return re.sub(r"\d+", "#", name)


def _key_label(element: Element, route: str, is_in_row: bool) -> str:
    """Returns the label for a control's key. A row's link to its record goes by route alone."""
    name = "" if is_in_row and "*" in route else _mask_numbers(element.name)
    return f"{name} → {route}" if route else name


def _attach_form_fields(controls: list[SweepControl]) -> None:
    """Gives each button the fields of its form or, outside a form, the fields before it."""
    forms = defaultdict(list)
    for control in controls:
        if control.is_field:
            forms[control.hints.frame, control.hints.form].append(control)
    before: list[SweepControl] = []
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


def _number_duplicates(controls: list[SweepControl]) -> None:
    """Makes equal keys unique. Of many repeated controls, the first two and the last are tried."""
    groups = defaultdict(list)
    for control in controls:
        groups[control.key].append(control)
    for key, duplicates in groups.items():
        are_repeats = len(duplicates) > (2 if duplicates[-1].is_in_row else MAX_DUPLICATES)
        for nth, duplicate in enumerate(duplicates):
            duplicate.key = key._replace(
                nth=-1 if are_repeats and duplicate is duplicates[-1] else nth
            )
            duplicate.is_repeat = are_repeats and duplicate.key.nth > 1
