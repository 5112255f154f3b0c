"""Thunar, through its keys and its list. Fields and selections are read back before use."""

from pathlib import Path

from skfiy.model.elements import Point, quote
from skfiy.model.intents import Chord
from skfiy.surfaces.files.managers.manager import SECONDS, FileManager, not_done
from skfiy.surfaces.native.backend import InputEvent, MouseClick, MouseWheel, PressKey, TypeText
from skfiy.surfaces.native.geometry import centre
from skfiy.surfaces.native.snapshot import AppSnapshot, UiElement

# With no session bus it cannot hand over to the user's Thunar, or change that one's settings.
COMMAND = ("env", "DBUS_SESSION_BUS_ADDRESS=disabled:", "thunar")
GLANCE_SECONDS = 0.5


class Thunar(FileManager):
    _shows_hidden = False

    async def make_folder(self, path: Path) -> None:
        await self._go_to(path.parent)
        await self._answer("ctrl+shift+n", path.name)

    async def rename(self, path: Path, name: str) -> None:
        await self._select(path)
        await self._answer("F2", name)

    async def transfer(self, path: Path, folder: Path, is_copy: bool) -> None:
        await self._select(path)
        await self._window.send_inputs(_press("ctrl+c" if is_copy else "ctrl+x"))
        await self._go_to(folder)
        await self._window.send_inputs(_press("ctrl+v"))

    async def show(self, path: Path) -> None:
        window = self._window
        await self._go_to(path.parent)
        if path.name.startswith(".") and not self._shows_hidden:
            self._shows_hidden = True
            await window.send_inputs(_press("ctrl+h"))
        # First up to the top, and then down until the list stays as it is.
        seen, turn = None, -1e5
        while not await window.until(lambda s: path.name in self.names(s), GLANCE_SECONDS):
            names, table = await window.until(lambda s: (self.names(s), _list(s)), 0)
            if names.keys() == seen or not table or not table.box:
                raise not_done(f"the file manager does not show {quote(path.name)}")
            await window.send_inputs(MouseWheel(centre(table.box), Point(0, turn)))
            seen, turn = names.keys() if turn > 0 else None, table.box.height / 2

    def names(self, scene: AppSnapshot) -> dict[str, UiElement]:
        rows = table.children if (table := _list(scene)) else []
        cells = [each for each in rows if each.role == "cell" and each.box]
        left = min((cell.box.x for cell in cells if cell.box), default=0)
        return {cell.name: cell for cell in cells if cell.box and cell.box.x == left}

    async def _go_to(self, folder: Path) -> None:
        window = self._window

        def is_there(scene: AppSnapshot) -> bool:
            fields = [each for each in scene.elements.values() if each.takes_text]
            is_shown = any(Path(each.node.value or "") == folder for each in fields)
            return is_shown and not any(each.has("focused") for each in fields)

        if not await window.until(is_there, 0):
            # It would complete the path to a file's, and open that. Erasing completes nothing.
            await window.send_inputs(_press("ctrl+l"))
            await self._enter(f"{folder}/", TypeText("?"), _press("Backspace"))
            if not await window.until(is_there, SECONDS):
                raise not_done(f"the file manager does not open {quote(folder.name)}")
        if not await window.until(_list, 0):
            await window.send_inputs(_press("ctrl+2"))
            await window.until(_list, SECONDS)

    async def _select(self, path: Path) -> None:
        def is_chosen(scene: AppSnapshot) -> bool:
            return [n for n, cell in self.names(scene).items() if cell.has("selected")] == [
                path.name
            ]

        await self.show(path)
        cell = (await self._window.until(self.names, 0)).get(path.name)
        if cell and cell.box and not await self._window.until(is_chosen, 0):
            await self._window.send_inputs(MouseClick(centre(cell.box)))
        if not await self._window.until(is_chosen, SECONDS):
            raise not_done(f"the file manager does not select {quote(path.name)}")

    async def _answer(self, keys: str, name: str) -> None:
        """Opens the dialog that asks for a name, and gives it."""
        await self._window.send_inputs(_press(keys))
        if not await self._window.until(
            lambda s: s.modal and s.modal.window and s.focused, SECONDS
        ):
            raise not_done("the file manager does not ask for the name")
        await self._enter(name)
        await self._window.until(lambda scene: not scene.modal, SECONDS)

    async def _enter(self, text: str, *then: InputEvent) -> None:
        window = self._window
        await window.send_inputs(_press("ctrl+a"), TypeText(text), *then)
        if not await window.until(lambda s: s.focused and s.focused.node.value == text, SECONDS):
            await window.send_inputs(_press("Escape"))
            raise not_done(f"the file manager does not take {quote(text)} as it is typed")
        await window.send_inputs(_press("Enter"))


def _list(scene: AppSnapshot) -> UiElement | None:
    """The table in the tab, and not that of the places beside it."""
    tables = (each for each in scene.elements.values() if each.role == "table")
    return next((t for t in tables if any(a.role == "tab" for a in t.ancestors())), None)


def _press(keys: str) -> PressKey:
    return PressKey(Chord.parse(keys))
