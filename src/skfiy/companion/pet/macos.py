"""The parts of the pet on macOS that Qt does not provide."""

from collections.abc import Callable

import AppKit
import objc
from PySide6.QtWidgets import QWidget

from skfiy.companion.pet.widgets import start_qt

QT_VARIABLES = {
    # Otherwise Qt would put the pet in the Dock and bring it to the front.
    "QT_MAC_DISABLE_FOREGROUND_APPLICATION_TRANSFORM": "1",
    # Otherwise raising the bubble would activate the pet, which then keeps the focus.
    "QT_MAC_SET_RAISE_PROCESS": "0",
}


class MacPlatform:
    """Starts Qt as a background app, and registers the stop hotkey."""

    def __init__(self) -> None:
        self.app = start_qt([], QT_VARIABLES)
        accessory = AppKit.NSApplicationActivationPolicyAccessory
        AppKit.NSApplication.sharedApplication().setActivationPolicy_(accessory)

    def keep_in_background(self, window: QWidget) -> None:
        """Keeps a click on the window from taking the focus from the front app."""
        panel = objc.objc_object(c_void_p=int(window.winId())).window()
        panel.setStyleMask_(panel.styleMask() | AppKit.NSWindowStyleMaskNonactivatingPanel)
        panel.setCollectionBehavior_(
            AppKit.NSWindowCollectionBehaviorCanJoinAllSpaces
            | AppKit.NSWindowCollectionBehaviorFullScreenAuxiliary
        )
        # AppKit gives the window server that style only for a new panel, and Qt made this one.
        if panel.respondsToSelector_("_setPreventsActivation:"):
            panel._setPreventsActivation_(True)

    def release_memory(self) -> None:
        """Does nothing, because macOS reclaims freed pages by itself."""

    def register_hotkey(self, on_press: Callable[[], None]) -> str:
        """Registers the stop hotkey. Returns why it will not work, or "" if it will."""
        import quickmachotkey as carbon
        from quickmachotkey.constants import controlKey, kVK_Escape, optionKey, shiftKey

        chord = carbon.mask(controlKey, optionKey, shiftKey)
        target = carbon.GetEventDispatcherTarget()
        # `quickHotKey` does not report a failure, so the hotkey is first registered as a test.
        status, trial = carbon.RegisterEventHotKey(kVK_Escape, chord, (0, 0), target, 0, None)
        if status != 0:
            return f"macOS refused it with status {status}"
        carbon.UnregisterEventHotKey(trial)
        carbon.quickHotKey(virtualKey=kVK_Escape, modifierMask=chord)(lambda: on_press())
        return ""
