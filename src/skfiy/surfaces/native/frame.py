"""The menus and dialogs around a page that another surface operates."""

from skfiy.model.elements import Element
from skfiy.model.intents import Chord, Intent
from skfiy.surfaces.native.backend import spelled
from skfiy.surfaces.native.surface import NativeSurface
from skfiy.surfaces.native.watch import StepWatch


class Frame(NativeSurface):
    is_frame = True

    @property
    def cover(self) -> Element | None:
        """The modal dialog or the open menu that keeps input from the page, when last seen."""
        scene = self._eye.latest
        if scene.modal and scene.modal not in scene.hosts:
            return self._refs.element(scene.modal)
        return Element("menu") if scene.menu else None

    @property
    def has_dialog(self) -> bool:
        scene = self._eye.latest
        return scene.front is not None and scene.front not in scene.hosts

    @property
    def is_in_step(self) -> bool:
        return self._eye.is_in_step

    async def find_cover(self) -> Element | None:
        await self._eye.look()
        return self.cover

    async def check_desk(self) -> None:
        await self._seat.check()

    async def has_shortcut(self, chord: Chord) -> bool:
        things = (await self._eye.with_menus()).things.values()
        return any(thing.node.shortcut == spelled(chord) for thing in things)

    async def stand_by(self, intent: Intent) -> StepWatch:
        """Takes the baseline for an input that goes to the page."""
        await self._seat.before_input(moves_pointer=False)
        await self._eye.shoot(await self._look())
        # The page judges its own focus and scrolling.
        action = intent.action if intent.action == "hover" else "click"
        watch = StepWatch(self._eye, self._seat, self._refs, self._echoes, None, action)
        watch.sent()
        return watch
