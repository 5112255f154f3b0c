"""A small AppKit app for `skfiy mac check`. It prints its field's text when Save is pressed."""

from typing import Any

import AppKit

from skfiy.health.macos.assumptions import SAMPLE_TITLE


class SaveTarget(AppKit.NSObject):  # type: ignore[misc]
    """Receives the action of the Save button."""

    field: Any

    def save_(self, _sender: Any) -> None:
        print("saved", self.field.stringValue(), flush=True)


def _show_window(frame: tuple[tuple[int, int], tuple[int, int]], style: int, level: int) -> Any:
    window = AppKit.NSWindow.alloc().initWithContentRect_styleMask_backing_defer_(
        frame, style, AppKit.NSBackingStoreBuffered, False
    )
    window.setLevel_(level)
    window.setAnimationBehavior_(AppKit.NSWindowAnimationBehaviorNone)
    window.orderFrontRegardless()
    return window


def main() -> None:
    app = AppKit.NSApplication.sharedApplication()
    app.setActivationPolicy_(AppKit.NSApplicationActivationPolicyAccessory)
    window = _show_window(((200, 200), (320, 200)), AppKit.NSWindowStyleMaskTitled, 0)
    panel = _show_window(((560, 200), (120, 120)), AppKit.NSWindowStyleMaskBorderless, 25)
    panel.setTitle_("skfiy panel")
    target = SaveTarget.alloc().init()
    target.field = note = AppKit.NSTextField.textFieldWithString_("")
    fixed = AppKit.NSTextField.textFieldWithString_("")
    fixed.setEditable_(False)
    fixed.setSelectable_(False)
    fixed.setBezeled_(False)
    fixed.setDrawsBackground_(True)
    fixed.setBackgroundColor_(AppKit.NSColor.greenColor())
    # Without this, AppKit presents a field that cannot be edited as a label.
    fixed.cell().setAccessibilityRole_("AXTextField")
    alerts = AppKit.NSSwitch.alloc().init()
    alerts.setState_(1)
    save = AppKit.NSButton.buttonWithTitle_target_action_("Save", target, "save:")
    save.setKeyEquivalent_("\r")
    views = {"Save": save, "Alerts": alerts, "Fixed": fixed, "Note": note}
    for row, (name, view) in enumerate(views.items()):
        view.setFrame_(((20, 15 + 45 * row), (40 if view is alerts else 240, 26)))
        view.setAccessibilityLabel_(name)
        window.contentView().addSubview_(view)
    window.setTitle_(SAMPLE_TITLE)
    app.run()


if __name__ == "__main__":
    main()
