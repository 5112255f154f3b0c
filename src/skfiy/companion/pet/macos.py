"""What the pet needs of macOS beyond Qt."""

from collections.abc import Callable

import AppKit
import objc
from PySide6.QtWidgets import QWidget

from skfiy.companion.pet.floating import start_qt


class Desktop:
    def __init__(self) -> None:
        # Or Qt would put it in the Dock, and bring it to the front.
        self.app = start_qt([], {"QT_MAC_DISABLE_FOREGROUND_APPLICATION_TRANSFORM": "1"})
        accessory = AppKit.NSApplicationActivationPolicyAccessory
        AppKit.NSApplication.sharedApplication().setActivationPolicy_(accessory)

    def keep_in_background(self, window: QWidget) -> None:
        """A click on it then leaves the front app in front."""
        panel = objc.objc_object(c_void_p=int(window.winId())).window()
        panel.setStyleMask_(panel.styleMask() | AppKit.NSWindowStyleMaskNonactivatingPanel)
        panel.setCollectionBehavior_(
            AppKit.NSWindowCollectionBehaviorCanJoinAllSpaces
            | AppKit.NSWindowCollectionBehaviorFullScreenAuxiliary
        )
        # AppKit tells the window server of that style only when it makes a panel, which Qt does.
        if panel.respondsToSelector_("_setPreventsActivation:"):
            panel._setPreventsActivation_(True)

    def give_back_memory(self) -> None:
        """macOS takes freed pages back by itself."""

    def register_hotkey(self, on_press: Callable[[], None]) -> str:
        """Says why not, if it does not work."""
        import quickmachotkey as carbon
        from quickmachotkey.constants import controlKey, kVK_Escape, optionKey, shiftKey

        chord, target = (
            carbon.mask(controlKey, optionKey, shiftKey),
            carbon.GetEventDispatcherTarget(),
        )
        # The library does not say whether it worked, so it is tried first.
        status, trial = carbon.RegisterEventHotKey(kVK_Escape, chord, (0, 0), target, 0, None)
        if status != 0:
            return f"macOS refused it with status {status}"
        carbon.UnregisterEventHotKey(trial)
        carbon.quickHotKey(virtualKey=kVK_Escape, modifierMask=chord)(lambda: on_press())
        return ""
