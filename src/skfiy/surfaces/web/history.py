"""`inspect`, and the findings that no step caused."""

from skfiy.model import answers
from skfiy.model.answers import InspectResult
from skfiy.model.commands import Inspect
from skfiy.model.errors import BadInput
from skfiy.model.steps import Finding
from skfiy.surfaces.web.console import Logged
from skfiy.surfaces.web.tabs import Tabs
from skfiy.surfaces.web.traffic import MAX_REQUESTS, Transfer

MAX_LISTED = 100


async def inspect(tabs: Tabs, command: Inspect) -> InspectResult:
    traffic, console = tabs.traffic, tabs.console
    if command.request:
        for transfer in traffic.transfers:
            if transfer.request.id == command.request:
                return InspectResult(exchange=await transfer.exchange())
        fix = f"`skfiy inspect requests` lists them; the last {MAX_REQUESTS} are kept."
        raise BadInput("unknown_request", f"There is no request {command.request!r}.", fix)
    if command.what == "requests":
        requests = [transfer.request for transfer in traffic.transfers][-MAX_LISTED:]
        return InspectResult(requests=requests, left_out=traffic.count - len(requests))
    if command.what == "console":
        kept = [*list(console.errors)[-MAX_LISTED // 2 :], *list(console.messages)[-MAX_LISTED:]]
        messages = [message for _, message in sorted({e.number: e.message for e in kept}.items())]
        return InspectResult(console=messages, left_out=console.count - len(messages))
    titles = await tabs.titles()
    return InspectResult(
        tabs=[
            answers.TabInfo(tab.id, tab.main.url, titles[tab], tab is tabs.current)
            for tab in titles
        ]
    )


def take_findings(tabs: Tabs) -> list[Finding]:
    failed = [transfer for transfer in tabs.traffic.transfers if transfer.request.failed]
    faults: list[Logged | Transfer] = [*tabs.console.errors, *failed]
    untold = [fault for fault in faults if not fault.is_told]
    for fault in untold:
        fault.is_told = True
    return [fault.finding for fault in untold]
