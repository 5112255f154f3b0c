"""The accessibility bus: finding an app on it, asking it things, and hearing of its changes."""

import asyncio
from contextlib import ExitStack, suppress
from typing import Any

from skfiy.surfaces.native.backend import AppNotResponding, UnsupportedOperation
from skfiy.surfaces.native.linux.line import Ask, Line, dial, hand_over, ping

ROOT = "/org/a11y/atspi/accessible/root"
NOTHING = "/org/a11y/atspi/null"
REGISTRY = "org.a11y.atspi.Registry"
DBUS = "org.freedesktop.DBus"
PROPERTIES = f"{DBUS}.Properties"
EVENTS = ("object:", "window:")
ANSWER_SECONDS = 2.0
AT_ONCE = 400
"""Well below the number of open questions that a bus allows."""


def get(path: str, interface: str, name: str) -> Ask:
    return Ask(path, PROPERTIES, "Get", "ss", (f"org.a11y.atspi.{interface}", name))


class Peer:
    """One app on the bus."""

    def __init__(self, bus: Line, name: str) -> None:
        self._line, self.name = bus, name
        self.toolkit = ""
        """Such as `gtk3` or `qt5`."""
        self.stirred = asyncio.Event()
        self._address = ""
        """Where it takes connections of its own, as GTK 3 and Chromium do."""

    async def introduce(self) -> None:
        name, version, address = await self.ask(
            get(ROOT, "Application", "ToolkitName"),
            get(ROOT, "Application", "Version"),
            Ask(ROOT, "Application", "GetApplicationBusAddress"),
        )
        self.toolkit = f"{name or ''}{(version or '')[:1]}".lower()
        if address:
            with suppress(OSError):  # An app in a sandbox names a socket that is not ours to see.
                self._line = await asyncio.wait_for(Line.open(address), ANSWER_SECONDS)
                self._address = address

    async def ask(self, *asks: Ask) -> list[Any]:
        values = []
        for start in range(0, len(asks), AT_ONCE):
            try:
                async with asyncio.timeout(ANSWER_SECONDS):
                    values += await self._line.ask(self.name, asks[start : start + AT_ONCE])
            except TimeoutError:
                raise AppNotResponding("the app does not answer") from None
        return values

    async def tell(self, ask: Ask) -> None:
        """Sends an action, and does not wait for it to end: it may run a dialog.

        GTK 3 answers nothing on a connection while an action from it runs, so each gets its own.
        If that closes meanwhile, the app's next key press hangs it for good.
        """
        if not self._address:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._line.ask(self.name, [ask]), 0.02)
            return
        with ExitStack() as stack:
            try:
                async with asyncio.timeout(2 * ANSWER_SECONDS):
                    end = stack.enter_context(await dial(self._address))
                    await ping(end, self.name)
            except OSError:
                raise UnsupportedOperation(
                    "the app takes no accessibility action just now"
                ) from None
            with suppress(OSError):
                await asyncio.wait_for(hand_over(end, self.name, ask), ANSWER_SECONDS)


class Bus:
    def __init__(self, line: Line) -> None:
        self._line = line
        self._peers: dict[int, Peer] = {}
        self._pids: dict[str, int] = {}
        line.on_signal = self._hear

    @classmethod
    async def connect(cls, address: str) -> "Bus":
        bus = cls(await Line.open(address))
        await bus._ask_bus("Hello")
        # GTK 3 tells of no change until someone has registered for it.
        path = "/org/a11y/atspi/registry"
        await bus._line.ask(
            REGISTRY, [Ask(path, "Registry", "RegisterEvent", "s", (event,)) for event in EVENTS]
        )
        return bus

    async def peer(self, pid: int) -> Peer | None:
        """Asks only the registry and the bus, so that no other app can hold it up."""
        if pid not in self._peers:
            [listed] = await self._line.ask(REGISTRY, [Ask(ROOT, "Accessible", "GetChildren")])
            for name, _ in listed or ():
                if name not in self._pids:
                    self._pids[name] = await self._ask_bus("GetConnectionUnixProcessID", name)
                if self._pids[name] == pid:
                    peer = Peer(self._line, name)
                    await peer.introduce()
                    await self._ask_bus("AddMatch", f"type='signal',sender='{name}'")
                    return self._peers.setdefault(pid, peer)
        return self._peers.get(pid)

    async def _ask_bus(self, member: str, *words: str) -> Any:
        ask = Ask("/org/freedesktop/DBus", DBUS, member, "s" * len(words), words)
        return (await self._line.ask(DBUS, [ask]))[0]

    def _hear(self, sender: str) -> None:
        for peer in self._peers.values():
            if peer.name == sender:
                peer.stirred.set()
