"""The answers of a run's operations, other than steps."""

from msgspec.structs import replace

from skfiy.model.commands import Outcome
from skfiy.model.data import Data
from skfiy.model.elements import Observation, shorten
from skfiy.model.steps import Finding, Request

MAX_LINE = 1000
MAX_BODY = 16_000


class BeginResult(Data):
    run_id: str
    run_dir: str
    observation: Observation
    findings: list[Finding]


class ObserveResult(Data):
    observation: Observation
    findings: list[Finding]


class ConsoleMessage(Data):
    level: str
    text: str
    source: str = ""


class TabInfo(Data):
    id: str
    url: str
    title: str
    current: bool


class HttpExchange(Data):
    """One request in full."""

    request: Request
    request_headers: dict[str, str]
    request_body: str | None
    response_headers: dict[str, str]
    response_body: str | None


class InspectResult(Data, omit_defaults=True):
    console: list[ConsoleMessage] | None = None
    requests: list[Request] | None = None
    tabs: list[TabInfo] | None = None
    exchange: HttpExchange | None = None
    left_out: int = 0
    """How many older entries are not listed."""

    def bounded(self) -> "InspectResult":
        """For use after redaction, which would not recognise a secret that is cut short."""
        console = self.console and [
            replace(each, text=shorten(each.text, MAX_LINE)) for each in self.console
        ]
        requests = self.requests and [
            replace(each, url=shorten(each.url, MAX_LINE)) for each in self.requests
        ]
        if exchange := self.exchange:
            sent, received = exchange.request_body, exchange.response_body
            exchange = replace(
                exchange,
                request_body=sent and shorten(sent, MAX_BODY),
                response_body=received and shorten(received, MAX_BODY),
            )
        return replace(self, console=console, requests=requests, exchange=exchange)


class GoalResult(Data):
    id: str
    title: str
    verdict: Outcome | None
    summary: str
    findings: list[Finding]
    set_aside: list[int] = []
    """The steps that the caller claims as slips of its own."""
    only_looked: bool = False
    """It passed with no input."""


class Finished(Data):
    run_id: str
    run_dir: str
    report: str
    goals: list[GoalResult]
    steps: int
    findings: list[Finding]

    @property
    def exit_code(self) -> int:
        return int(any(goal.verdict != "pass" for goal in self.goals))
