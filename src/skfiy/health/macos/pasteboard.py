"""The check of `skfiy mac check` that saves and restores a pasteboard."""

import AppKit

from skfiy.health.macos.assumptions import Lab, expect
from skfiy.surfaces.native.macos.backend import read_pasteboard, write_pasteboard


async def check_pasteboard(_lab: Lab) -> None:
    board = AppKit.NSPasteboard.pasteboardWithUniqueName()  # It is not the user's clipboard.
    items = [{"public.utf8-plain-text": "Grüße".encode()}, {"public.data": bytes(range(256))}]
    try:
        version = board.changeCount()
        write_pasteboard(board, items)
        expect(board.changeCount() != version, "a change is counted")
        found = read_pasteboard(board)
    finally:
        board.releaseGlobally()
    expect(len(found) == len(items), "each item is kept", len(found))
    for written, read in zip(items, found, strict=True):
        expect(written.items() <= read.items(), "its data is kept", list(read))
