"""Reads an app's accessibility tree through AT-SPI."""

from collections.abc import Iterable, Sequence
from itertools import count, pairwise
from typing import Any

from skfiy.model.elements import Box
from skfiy.surfaces.native.backend import (
    centre,
    overlap,
)
from skfiy.surfaces.native.linux.atspi import (
    NULL_PATH,
    ROOT_PATH,
    AtspiPeer,
    DBusCall,
    get_property,
)
from skfiy.surfaces.native.linux.nodes import (
    CLASS_NAME,
    LISTS,
    MENU_ITEMS,
    MENU_OPENERS,
    PASSWORD,
    PRESSABLE,
    RANGES,
    AtspiElement,
    AtspiState,
    StaticProperties,
)

# The numbers for roles, states and relations are from AT-SPI's `atspi-constants.h`.
_ROLE_NUMBERS = {
    "alert": (2, 101, 102),
    "button": (43, 62, 129),
    "canvas": (6, 18),
    "cell": (56,),
    "checkbox": (7,),
    "columnheader": (10, 57),
    "combobox": (11,),
    "dialog": (9, 16, 19, 22),
    "document": (82, 95),
    "heading": (83,),
    "img": (13, 26, 27),
    "link": (88,),
    "listbox": (31, 98),
    "menu": (33, 41),
    "menubar": (34,),
    "menuitem": (35,),
    "menuitemcheckbox": (8,),
    "menuitemradio": (45,),
    "option": (32,),
    "progressbar": (3, 42, 103),
    "radio": (44,),
    "row": (90,),
    "rowheader": (47, 58),
    "scrollarea": (49,),
    "scrollbar": (48,),
    "separator": (50,),
    "slider": (15, 51),
    "spinbutton": (52,),
    "status": (54,),
    "switch": (130,),
    "tab": (37,),
    "table": (55, 66),
    "tablist": (38,),
    "text": (1, 29, 73, 81, 116),
    "textbox": (40, 60, 61, 79),
    "toolbar": (63,),
    "tooltip": (64,),
    "tree": (65,),
    "treeitem": (91,),
    "window": (23, 69),
}
ROLES = {number: role for role, numbers in _ROLE_NUMBERS.items() for number in numbers}
ANIMATION, FILLER = 3, 20
LABELLED_BY = 2
SCREEN_COORDINATES, WINDOW_COORDINATES = 0, 1
LEAVES = {"text", "separator", "img", "canvas", "checkbox", "radio", "slider", "spinbutton"}
LABELLED = {"textbox", "combobox", *RANGES, *LISTS}
ACTIONABLE = {*PRESSABLE, *MENU_ITEMS, "cell", "tab", "option"}
LONG_LIST = 80
"""In a list that has more children than this, only the visible ones are read."""
MAX_SOUGHT_CELLS = 10_000
MAX_ROW_DEPTH = 4
MAX_TEXT_LENGTH = 200_000
MAX_CACHED_ELEMENTS = 50_000


class TreeReader:
    """Reads one app's tree level by level, with all of a level's calls in flight at once."""

    def __init__(self, peer: AtspiPeer) -> None:
        self.peer = peer
        self.elements: dict[str, AtspiElement] = {}
        """The latest version of each element, by its path."""
        self.uses_window_coordinates = peer.toolkit == "gtk4"
        """GTK 4 gives boxes relative to the window, and marks no element as showing."""
        self._coordinate_type = WINDOW_COORDINATES if peer.toolkit == "gtk4" else SCREEN_COORDINATES
        self._static: dict[str, StaticProperties] = {}
        self._serials = count()
        self._focus_path = ""
        self._menu_paths: dict[str, str] = {}
        """The GTK 4 menus that were seen open, by their owner's key. A closed one is unlisted."""
        self._qt_menu_paths: list[str] = []
        self._sought_rows: dict[str, range] = {}
        """The indexes of the cells that `seek` last found in a list, by the list's key."""
        self.reads_pages = True
        self.is_focus_unreported = False
        """After an action in a closed menu, GTK 3 reports no focus until the focus next moves."""

    async def read(self, limit: int, menus: bool) -> tuple[list[AtspiElement], int]:
        """Returns the app's windows, and the number of elements that were left out."""
        if len(self._static) > MAX_CACHED_ELEMENTS:
            self._static, self.elements = {}, {}
        [listed] = await self.peer.call(DBusCall(ROOT_PATH, "Accessible", "GetChildren"))
        roots = level = [AtspiElement(path, None) for _, path in listed or ()]
        seen, left_out, full_limit = {NULL_PATH}, 0, limit
        open_menus = await self._open_qt_menus()
        while level:
            unseen = {element.path: element for element in level if element.path not in seen}
            left_out += max(0, len(unseen) - limit)
            level = await self._filter_reachable(list(unseen.values())[:limit], menus)
            limit -= len(level)
            seen.update(element.path for element in level)
            await self._read_properties(level, menus)
            for element in level:
                self.elements[element.path] = element
                if element.parent:
                    element.parent.children.append(element)
                if self.peer.toolkit == "gtk4":
                    self._track_menu(element, menus)
                if "count" in element.properties:
                    left_out += await self._read_list_children(element)
            level = [
                AtspiElement(path, element, index=index)
                for element in level
                for index, (_, path) in zip(
                    element.properties.get("indexes") or count(),
                    element.properties.get("children") or (),
                    strict=False,
                )
            ]
            if not level:
                level = _next_unlisted_menu(open_menus, seen)
                roots = roots + level
        if self.peer.toolkit == "gtk4":
            for path in seen - {NULL_PATH}:
                await self._drop_stale_boxes(self.elements[path])
        if self._update_focus(seen - {NULL_PATH}):
            return await self.read(full_limit, menus)
        return [root for root in roots if self.elements.get(root.path) is root], left_out

    async def seek(self, table: AtspiElement, text: str) -> None:
        """Finds the list's row that has the text, and includes it in later reads."""
        indexes = range(min(table.properties.get("count") or 0, MAX_SOUGHT_CELLS))
        found = await self.peer.call(*(_child_call(table.path, index) for index in indexes))
        level = [(index, child[1]) for index, child in enumerate(found) if child]
        wanted, names = text.strip().casefold(), []
        for _ in range(MAX_ROW_DEPTH):
            calls = (get_property(path, "Accessible", "Name") for _, path in level)
            named = list(zip(level, await self.peer.call(*calls), strict=True))
            names += [(i, name.casefold()) for (i, _), name in named if name]
            level = [each for each, name in named if not name or CLASS_NAME.fullmatch(name)]
            calls = (DBusCall(path, "Accessible", "GetChildren") for _, path in level)
            parents = zip(level, await self.peer.call(*calls), strict=True)
            level = [(i, path) for (i, _), children in parents for _, path in children or ()]
        if matches := [(len(name), index) for index, name in names if wanted in name]:
            columns = table.properties.get("columns") or 1
            first = min(matches)[1] // columns * columns
            self._sought_rows[table.static.key] = range(first, first + columns)

    async def _open_qt_menus(self) -> list[str]:
        """Returns Qt's open menus. It lists none of a button or a right click, but reports them."""
        shown = self.peer.shown_paths
        if not self.peer.toolkit.startswith("qt") or not (shown or self._qt_menu_paths):
            return []
        paths = self._qt_menu_paths = list(dict.fromkeys([*self._qt_menu_paths, *shown]))
        shown.clear()
        replies = await self._send_call_groups(
            {name: DBusCall(path, "Accessible", name) for name in ("GetRole", "GetState")}
            for path in paths
        )
        self._qt_menu_paths = [
            path
            for path, reply in zip(paths, replies, strict=True)
            if ROLES.get(reply["GetRole"]) == "menu"
            if reply["GetState"] and reply["GetState"][0] & AtspiState.SHOWING
        ]
        return list(self._qt_menu_paths)

    def _track_menu(self, element: AtspiElement, menus: bool) -> None:
        """Remembers an open GTK 4 menu, and adds it to its owner's children once it is closed."""
        if element.static.role == "menu" and element.parent:
            self._menu_paths[element.parent.static.key] = element.path
        path, listed = self._menu_paths.get(element.static.key), element.properties.get("children")
        if menus and path and listed and all(path != each for _, each in listed):
            element.properties |= {"children": [*listed, ("", path)], "closed_menu": path}

    async def are_at(self, *places: tuple[AtspiElement, Box]) -> list[bool]:
        """Tells for each element whether its parent finds it in the middle of the box."""
        calls = []
        for element, box in places:
            at = *map(int, centre(box)), self._coordinate_type
            parent = (element.parent or element).path
            calls.append(DBusCall(parent, "Component", "GetAccessibleAtPoint", "iiu", at))
        return [
            bool(hit) and any(each.path == hit[1] for each in (element, *element.descendants()))
            for (element, _), hit in zip(places, await self.peer.call(*calls), strict=True)
        ]

    async def _drop_stale_boxes(self, view: AtspiElement) -> None:
        """A row of a GTK 4 list view that is scrolled away keeps the box that it last had."""
        if view.static.role not in LISTS:
            return
        rows = [(row, row.box) for row in view.children if row.box]
        if all((one.y, one.x) < (other.y, other.x) for (_, one), (_, other) in pairwise(rows)):
            return
        for (row, _), is_there in zip(rows, await self.are_at(*rows), strict=True):
            for each in () if is_there else (row, *row.descendants()):
                each.properties["extents"] = None

    def _update_focus(self, paths: set[str]) -> bool:
        """Remembers the focused element. Returns True if the one that was assumed is wrong."""
        focused = [each for path in paths if (each := self.elements[path]).has(AtspiState.FOCUSED)]
        reported = [each for each in focused if each.static.role not in ("menu", *MENU_ITEMS)]
        if self.is_focus_unreported and any(each.path != self._focus_path for each in reported):
            self.is_focus_unreported = False
            return True
        if reported:
            self._focus_path = max(reported, key=lambda element: len(element.ancestors())).path
        return False

    def extents_call(self, path: str) -> DBusCall:
        return DBusCall(path, "Component", "GetExtents", "u", (self._coordinate_type,))

    async def _filter_reachable(self, level: list[AtspiElement], menus: bool) -> list[AtspiElement]:
        """Returns the elements that a person could reach, with their states and static facts."""
        states = await self.peer.call(*(DBusCall(i.path, "Accessible", "GetState") for i in level))
        kept = []
        for element, state in zip(level, states, strict=True):
            if state and not state[0] & AtspiState.DEFUNCT:
                element.state = state[0] | state[1] << 32
                is_assumed = self.is_focus_unreported and element.path == self._focus_path
                if is_assumed and element.parent and element.ancestors()[-1].has(AtspiState.ACTIVE):
                    element.state |= AtspiState.FOCUSED
                if self._is_reachable(element) and (menus or not element.is_hidden):
                    kept.append(element)
        if self.peer.toolkit.startswith("qt"):
            roles = await self.peer.call(*(DBusCall(i.path, "Accessible", "GetRole") for i in kept))
            for element, role in zip(kept, roles, strict=True):
                previous = self.elements.get(element.path)
                identity = previous and _element_identity(previous, previous.static.role_number)
                if identity and identity != _element_identity(element, role):
                    self._static.pop(element.path, None)
        await self._read_static_properties([e.path for e in kept if e.path not in self._static])
        for element in kept:
            element.static = self._static[element.path]
        return kept

    def _is_reachable(self, element: AtspiElement) -> bool:
        """Tells whether a person could reach the element. Marks one in a closed menu as hidden."""
        parent, is_visible = element.parent, element.has(AtspiState.VISIBLE)
        is_showing = is_visible if self.uses_window_coordinates else element.has(AtspiState.SHOWING)
        if not parent:
            return is_showing
        # Qt's closed list claims to be showing, with no size.
        is_parent_closed = parent.is_hidden or (parent.static.role == "listbox" and not parent.box)
        is_parent_closed |= parent.properties.get("closed_menu") == element.path
        if is_showing and not is_parent_closed:
            return True
        if is_parent_closed or parent.static.role in MENU_OPENERS:
            element.is_hidden = True
            is_in_list = parent.static.role in ("menu", "listbox")
            return is_visible or not is_in_list or self.peer.toolkit != "gtk3"
        if element.index in self._sought_rows.get(parent.static.key, ()):
            return True
        # In GTK 3, an element that is not showing is scrolled away, or is on an inactive tab.
        is_scrolled = any(ancestor.static.role == "scrollarea" for ancestor in element.ancestors())
        return is_visible and is_scrolled and parent.static.role != "tab"

    async def _read_static_properties(self, paths: list[str]) -> None:
        first = await self._send_call_groups(
            {
                "role": DBusCall(path, "Accessible", "GetRole"),
                "interfaces": DBusCall(path, "Accessible", "GetInterfaces"),
                "id": get_property(path, "Accessible", "AccessibleId"),
            }
            for path in paths
        )
        for path, properties in zip(paths, first, strict=True):
            interfaces = {name.rpartition(".")[2] for name in properties["interfaces"] or ()}
            role = ROLES.get(properties["role"], "group")
            key = f"{path} {next(self._serials)}"
            id = properties["id"] or ""
            self._static[path] = StaticProperties(properties["role"], role, interfaces, id, key)
        groups = (_optional_static_calls(path, self._static[path]) for path in paths)
        second = await self._send_call_groups(groups)
        for path, properties in zip(paths, second, strict=True):
            static = self._static[path]
            relations = properties.get("relations") or ()
            labels = [to for kind, to in relations if kind == LABELLED_BY and to]
            static.label_path = labels[0][0][1] if labels else None
            static.action = (properties.get("action") or "").lower()
            static.key_binding = properties.get("keys") or ""
            static.placeholder = (properties.get("attributes") or {}).get("placeholder-text", "")

    async def _read_properties(self, level: list[AtspiElement], menus: bool) -> None:
        first = await self._send_call_groups(self._property_calls(each, menus) for each in level)
        for element, properties in zip(level, first, strict=True):
            element.properties = properties
        second = await self._send_call_groups(map(self._dependent_property_calls, level))
        for element, properties in zip(level, second, strict=True):
            element.properties |= properties

    def _property_calls(self, element: AtspiElement, menus: bool) -> dict[str, DBusCall]:
        path, static, role = element.path, element.static, element.static.role
        is_gtk3 = self.peer.toolkit == "gtk3"
        is_submenu = is_gtk3 and role == "menu" and static.action
        is_closed = is_submenu and not element.has(AtspiState.SELECTED)
        is_leaf = role in LEAVES or (role == "button" and not self.uses_window_coordinates)
        if role == "checkbox" and self.peer.toolkit.startswith("qt"):
            is_leaf = False  # It may be a group box.
        if is_gtk3 and static.role_number == FILLER:  # Layout boxes are half of a GTK 3 tree.
            return {"children": DBusCall(path, "Accessible", "GetChildren")}
        if role == "document" and not self.reads_pages:
            return {}
        calls = {"name": get_property(path, "Accessible", "Name")}
        if not element.is_hidden and "Component" in static.interfaces:
            calls["extents"] = self.extents_call(path)
        if role in LISTS:
            calls["count"] = get_property(path, "Accessible", "ChildCount")
            if "Table" in static.interfaces:
                calls["columns"] = get_property(path, "Table", "NColumns")
        elif not is_leaf and (menus or not is_closed):
            calls["children"] = DBusCall(path, "Accessible", "GetChildren")
        if role in RANGES and "Value" in static.interfaces and static.role_number != ANIMATION:
            calls["value"] = get_property(path, "Value", "CurrentValue")
            calls["maximum"] = get_property(path, "Value", "MaximumValue")
            calls["minimum"] = get_property(path, "Value", "MinimumValue")
        if role in ("textbox", "spinbutton") and "Text" in static.interfaces:
            calls["length"] = get_property(path, "Text", "CharacterCount")
            if element.has(AtspiState.FOCUSED):
                calls["caret"] = get_property(path, "Text", "CaretOffset")
                calls["selections"] = DBusCall(path, "Text", "GetNSelections")
        if static.label_path and role in LABELLED:
            calls["label"] = get_property(static.label_path, "Accessible", "Name")
        return calls

    def _dependent_property_calls(self, element: AtspiElement) -> dict[str, DBusCall]:
        path, static, properties, calls = element.path, element.static, element.properties, {}
        if properties.get("length") and static.role_number != PASSWORD:
            length = min(properties["length"], MAX_TEXT_LENGTH)
            calls["text"] = DBusCall(path, "Text", "GetText", "ii", (0, length))
        if properties.get("selections"):
            calls["selection"] = DBusCall(path, "Text", "GetSelection", "i", (0,))
        if not properties.get("name") and static.role == "button":
            calls["description"] = get_property(path, "Accessible", "Description")
            calls["children"] = DBusCall(path, "Accessible", "GetChildren")
        if not properties.get("name") and static.role == "text" and "Text" in static.interfaces:
            calls["name"] = DBusCall(path, "Text", "GetText", "ii", (0, -1))
        return calls

    async def _read_list_children(self, element: AtspiElement) -> int:
        """Reads the children of a list or table. Returns how many it left out."""
        path, total = element.path, element.properties["count"] or 0
        indexes: Sequence[int]
        is_drop_down = any(each.static.role == "combobox" for each in element.ancestors())
        if total <= LONG_LIST or is_drop_down:
            indexes = range(min(total, 1000))
        else:
            sought = self._sought_rows.get(element.static.key, ())
            visible = await self._visible_child_indexes(element, total)
            indexes = sorted({*visible, *(index for index in sought if index < total)})
        children = await self.peer.call(*(_child_call(path, index) for index in indexes))
        element.properties["indexes"] = [i for i, c in zip(indexes, children, strict=True) if c]
        element.properties["children"] = [child for child in children if child]
        return total - len(indexes)

    async def _visible_child_indexes(self, element: AtspiElement, total: int) -> list[int]:
        """Returns the indexes of the header and the visible rows, which it finds by hit testing."""
        box = element.box
        for ancestor in element.ancestors():
            box = overlap(box, ancestor.box) if box and ancestor.box else box
        if not box:
            return []
        points = [
            (int(box.x + x), int(box.y + y), self._coordinate_type)
            for y in range(4, int(box.height), 14)
            for x in (12, box.width / 2, box.width - 24)
        ]
        calls = (
            DBusCall(element.path, "Component", "GetAccessibleAtPoint", "iiu", at) for at in points
        )
        paths = {hit[1] for hit in await self.peer.call(*calls) if hit} - {NULL_PATH, element.path}
        found = await self.peer.call(
            *(DBusCall(p, "Accessible", "GetIndexInParent") for p in paths)
        )
        if not (found := [index for index in found if index is not None and index >= 0]):
            return list(range(LONG_LIST))
        columns = max(1, element.properties.get("columns") or 1)
        # In a table that has a header, Qt's hit test is off by one row.
        first = max(0, min(found) // columns - 1) * columns
        rows = range(first, min(total, max(found) + 2 * columns, first + 1000))
        return sorted({*range(min(columns, total)), *rows})

    async def _send_call_groups(
        self, groups: Iterable[dict[str, DBusCall]]
    ) -> list[dict[str, Any]]:
        """Sends groups of D-Bus calls all at once, and returns the replies in the same groups."""
        groups_of_calls = list(groups)
        calls = [call for each in groups_of_calls for call in each.values()]
        values = iter(await self.peer.call(*calls))
        return [{name: next(values) for name in each} for each in groups_of_calls]


def _next_unlisted_menu(paths: list[str], seen: set[str]) -> list[AtspiElement]:
    """Takes the first menu that the tree has not reached. Its submenus are read with it."""
    while paths:
        if (path := paths.pop(0)) not in seen:
            return [AtspiElement(path, None)]
    return []


def _child_call(path: str, index: int) -> DBusCall:
    return DBusCall(path, "Accessible", "GetChildAtIndex", "i", (index,))


def _element_identity(element: AtspiElement, role: int) -> tuple[str, int]:
    """Returns the parent's key and the role. If either changes, Qt has reused the path."""
    return element.parent.static.key if element.parent else "", role


def _optional_static_calls(path: str, static: StaticProperties) -> dict[str, DBusCall]:
    calls = {}
    if static.role in LABELLED:
        calls["relations"] = DBusCall(path, "Accessible", "GetRelationSet")
    if static.role == "textbox":
        calls["attributes"] = DBusCall(path, "Accessible", "GetAttributes")
    if "Action" in static.interfaces and static.role in ACTIONABLE:
        calls["action"] = DBusCall(path, "Action", "GetName", "i", (0,))
        if static.role in {"button", "checkbox", "radio", *MENU_ITEMS}:
            calls["keys"] = DBusCall(path, "Action", "GetKeyBinding", "i", (0,))
    return calls
