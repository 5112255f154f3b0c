"""HTTP sign-in: answers a server's challenge with the run's credentials, or makes it a dialog."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import urlsplit

from skfiy.core.passwords import sign_in_limit_error
from skfiy.core.surface import SignInHistory
from skfiy.model.elements import shorten
from skfiy.model.errors import BadInput
from skfiy.model.fixes import Fix, Flag
from skfiy.model.steps import Finding
from skfiy.policy.origins import origin_of
from skfiy.surfaces.web.access import PageAccess
from skfiy.surfaces.web.engine import Dialog, Dialogs, ResourceKind
from skfiy.surfaces.web.history import RequestLog
from skfiy.surfaces.web.surroundings import Account, Surroundings, account_in

SIGN_IN = "sign-in"
"""The kind of its dialogs."""
TRIAL_SECONDS = 10
"""How long other requests wait to learn whether the first one's credentials were right."""
OTHER_REQUESTS_SECONDS = 2
MAX_REMEMBERED = 1000
MAX_REALM = 100
TEXT_FIX = Fix(
    "Add {0} USER:PASSWORD, or {0} 'USER:[NAME]' {1} NAME.", Flag("text"), Flag("secret")
)


@dataclass(frozen=True)
class Challenge:
    """A request that waits for credentials."""

    id: str
    """It stays the same when the server refuses the credentials and asks again."""
    method: str
    url: str
    kind: ResourceKind
    realm: str
    is_from_proxy: bool
    answer: Callable[[Account | None], None]
    """Sends the credentials. With None, the page gets the server's refusal."""

    @property
    def finding(self) -> Finding:
        asker = "The proxy" if self.is_from_proxy else origin_of(self.url)
        return Finding("network", f"{asker} refused the username and password of an HTTP sign-in")


class HttpSignIn:
    """Decides about each challenge. Credentials that were refused are never sent again unasked."""

    def __init__(
        self, surroundings: Surroundings, dialogs: Dialogs, requests: RequestLog, access: PageAccess
    ) -> None:
        self._surroundings, self._dialogs = surroundings, dialogs
        self._requests, self._access = requests, access
        self.history = SignInHistory()
        self.refusals: list[Challenge] = []
        """The challenges that came back after credentials had been sent."""
        self._from_urls: dict[str, Account] = {}
        """The credentials that the caller's URLs had, by origin."""
        self._sent: deque[tuple[str, bool, Account]] = deque(maxlen=MAX_REMEMBERED)
        self._refused: set[Account] = set()
        self._accepted: set[Account] = set()
        self._waiting: dict[Dialog, list[Challenge]] = {}
        self._closed_at: dict[Dialog, float] = {}
        """When each dialog was last answered, or its credentials were refused."""
        self._trial = asyncio.Lock()
        self._tasks: set[asyncio.Task[None]] = set()

    def without_credentials(self, url: str) -> str:
        """Keeps a URL's credentials for its origin. A page with them in its URL cannot fetch."""
        if not (self._surroundings.url and url.startswith("http") and (account := account_in(url))):
            return url
        self._from_urls[origin_of(url)] = account
        parts = urlsplit(url)
        return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()

    def on_challenge(self, challenge: Challenge) -> None:
        key = challenge.id, challenge.is_from_proxy
        if refused := next((each[2] for each in self._sent if each[:2] == key), None):
            self._on_refused(challenge, refused)
        elif account := self._account_for(challenge):
            self._send(challenge, account)
        elif challenge.is_from_proxy or challenge.kind not in ("document", "fetch"):
            challenge.answer(None)
        else:
            self._ask(challenge)

    def account_of(self, dialog: Dialog, text: str | None) -> Account:
        """Returns the credentials that `accept` would send, or raises if it may send none."""
        own, is_own_origin = (
            self._surroundings.account,
            self._surroundings.is_own_origin(dialog.url),
        )
        if own and (text == own.password or (text is None and is_own_origin)):
            account = own
        elif text and ":" in text:
            account = Account(*text.split(":", 1))
        else:
            reason = " The run's credentials are only for the target's origin." if own else ""
            message = f"This sign-in needs a username and a password.{reason}"
            raise BadInput("usage", message, TEXT_FIX)
        if self._is_over_limit(account):
            raise sign_in_limit_error()
        return account

    def answer(self, dialog: Dialog, account: Account | None) -> None:
        self._dialogs.open = [each for each in self._dialogs.open if each is not dialog]
        self._closed_at[dialog] = time.monotonic()
        if account:
            self._refused.discard(account)
        for challenge in self._waiting.pop(dialog, ()):
            if account:
                self._send(challenge, account)
            else:
                challenge.answer(None)

    def _account_for(self, challenge: Challenge) -> Account | None:
        surroundings = self._surroundings
        if challenge.is_from_proxy:
            account = surroundings.proxy.account if surroundings.proxy else None
            return None if account in self._refused else account
        own = surroundings.account if surroundings.is_own_origin(challenge.url) else None
        account = self._from_urls.get(origin_of(challenge.url), own)
        if not account or account in self._refused or self._is_over_limit(account):
            return None
        return account

    def _is_over_limit(self, account: Account) -> bool:
        own = self._surroundings.account
        return self.history.has_failed and own is not None and account.password == own.password

    def _send(self, challenge: Challenge, account: Account) -> None:
        task = asyncio.create_task(self._send_in_turn(challenge, account))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _send_in_turn(self, challenge: Challenge, account: Account) -> None:
        """Tries new credentials on one request, since each wrong try may count to a lockout."""
        async with self._trial:
            if account in self._refused:
                return challenge.answer(None)
            if account not in self._accepted and not challenge.is_from_proxy:
                await self._wait_for_other_challenges(challenge)
            record = self._requests.find_unanswered(None, challenge.method, challenge.url)
            self._sent.append((challenge.id, challenge.is_from_proxy, account))
            challenge.answer(account)
            if account in self._accepted or challenge.is_from_proxy or not record:
                return None
            deadline = time.monotonic() + TRIAL_SECONDS
            while not (record.answered_at or record.is_finished or time.monotonic() > deadline):
                await asyncio.sleep(0.01)
            if account not in self._refused:
                self._accepted.add(account)
        return None

    async def _wait_for_other_challenges(self, challenge: Challenge) -> None:
        """Waits until the origin's requests under way are all known, and have been challenged.

        The browser would give the untested credentials to any that is challenged later.
        """
        origin, deadline = origin_of(challenge.url), time.monotonic() + OTHER_REQUESTS_SECONDS
        while time.monotonic() < deadline:
            await asyncio.sleep(0.02)
            under_way = [
                each
                for each in self._requests.records
                if not (each.answered_at or each.is_finished)
                and origin_of(each.request.url) == origin
            ]
            is_known = self._requests.find_unanswered(None, challenge.method, challenge.url)
            if is_known and len(under_way) <= len(self._tasks):
                return

    def _on_refused(self, challenge: Challenge, account: Account) -> None:
        self._refused.add(account)
        self._accepted.discard(account)
        self.history.has_failed |= not challenge.is_from_proxy
        self._closed_at[self._dialog_of(challenge)] = time.monotonic()
        self.refusals.append(challenge)
        challenge.answer(None)

    def _ask(self, challenge: Challenge) -> None:
        dialog = self._dialog_of(challenge)
        if dialog in self._waiting:
            self._waiting[dialog].append(challenge)
        elif dialog in self._closed_at and not self._is_new_try(challenge, self._closed_at[dialog]):
            challenge.answer(None)
        else:
            self._waiting[dialog] = [challenge]
            self._dialogs.on_opened(dialog)

    def _is_new_try(self, challenge: Challenge, since: float) -> bool:
        """Tells whether a step has asked again. A page's polling must not reopen the dialog."""
        if challenge.kind == "document":
            return True
        record = self._requests.find_unanswered(None, challenge.method, challenge.url)
        return bool(record and record.attribution.owner == "step" and record.started_at > since)

    def _dialog_of(self, challenge: Challenge) -> Dialog:
        origin = origin_of(challenge.url)
        realm = f" ({shorten(challenge.realm, MAX_REALM)})" if challenge.realm else ""
        message = f"Sign in to {origin}{realm}, with the text USER:PASSWORD"
        return Dialog(None, SIGN_IN, message, "", origin, lambda: self._access.allows(origin))
