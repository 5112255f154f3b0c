"""A browser's cookies and site storage as a file, in the format of Playwright's `storageState`."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import msgspec

from skfiy.evidence.named_values import hide_stored_values
from skfiy.evidence.redaction import Secrets
from skfiy.host.storage import write_json
from skfiy.model.data import Data, Sparse
from skfiy.model.errors import BadInput, disk_fault
from skfiy.model.fixes import Call, Fix
from skfiy.policy.origins import host_of, origin_of
from skfiy.surfaces.web.surroundings import Surroundings

MAX_BYTES = 20_000_000
MAX_ORIGINS = 100
MAX_COOKIES = 3000


class Cookie(Data, kw_only=True):
    name: str
    value: str
    domain: str = ""
    """With a leading dot, the cookie also goes to subdomains."""
    path: str = "/"
    expires: float = -1
    """Seconds since 1970, or -1 for a session cookie."""
    http_only: bool = False
    secure: bool = False
    same_site: Literal["Strict", "Lax", "None"] = "Lax"
    url: str | msgspec.UnsetType = msgspec.UNSET
    """In a file that was written by hand, this may stand for the domain."""
    partition_key: str | msgspec.UnsetType = msgspec.UNSET
    has_cross_site_ancestor: bool | msgspec.UnsetType = msgspec.field(
        default=msgspec.UNSET, name="_crHasCrossSiteAncestor"
    )

    @property
    def host(self) -> str:
        return self.domain.removeprefix(".")


class StoredItem(Data):
    name: str
    value: str


class OriginStorage(Sparse):
    origin: str
    local_storage: list[StoredItem]
    databases: list[dict[str, Any]] = msgspec.field(default_factory=list, name="indexedDB")


class StorageState(Data):
    cookies: list[Cookie] = []
    origins: list[OriginStorage] = []

    def __repr__(self) -> str:
        return f"StorageState({self})"

    def __str__(self) -> str:
        items = sum(len(each.local_storage) for each in self.origins)
        return f"cookies: {len(self.cookies)}, stored values: {items}"

    def hide_values(self, secrets: Secrets) -> None:
        def values() -> Iterator[tuple[str, object, bool]]:
            yield from ((each.name, each.value, each.http_only) for each in self.cookies)
            for origin in self.origins:
                yield from ((each.name, each.value, False) for each in origin.local_storage)
                for database in origin.databases:
                    for store in database.get("stores", ()):
                        yield from (("", _record_value(each), False) for each in store["records"])

        hide_stored_values(secrets, values())

    def third_parties(self, surroundings: Surroundings) -> list[str]:
        """Returns the hosts whose cookies or storage are not those of the user's own app."""
        own, _ = host_of(surroundings.url) or ("", "")

        def is_own(cookie: Cookie) -> bool:
            if own == cookie.host or (cookie.domain[:1] == "." and own.endswith(cookie.domain)):
                return surroundings.owner == "yours"
            return not surroundings.is_third_party(f"http://{cookie.host}")

        hosts = {cookie.host for cookie in self.cookies if not is_own(cookie)}
        origins = (each.origin for each in self.origins)
        hosts |= {each.partition("://")[2] for each in origins if surroundings.is_third_party(each)}
        return sorted(hosts)


def read_state(path: Path) -> StorageState:
    """Reads and checks a file. No error quotes it, since it holds secrets."""
    try:
        # Reading a pipe or a device could take for ever.
        if path.stat().st_size > MAX_BYTES or not path.is_file():
            raise malformed_state(path, f"it is not a file of at most {MAX_BYTES // 10**6} MB")
        data = path.read_bytes()
        # Windows PowerShell writes UTF-16.
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
        fields = msgspec.json.decode(text, type=dict[str, Any])
        state = msgspec.convert(fields, StorageState)
        for origin in state.origins:
            msgspec.convert(origin.databases, list[_Database])
    except OSError as error:
        message = f"{path} cannot be read: {error.strerror}."
        raise BadInput("bad_storage_state", message, "Check that path.") from None
    except UnicodeDecodeError:
        raise malformed_state(path, "it is not UTF-8 text") from None
    except (msgspec.DecodeError, RecursionError) as error:
        raise malformed_state(path, str(error)) from None
    if problem := _problem_of(state, fields):
        raise malformed_state(path, problem)
    return state


def malformed_state(path: Path, problem: str) -> BadInput:
    fix = Fix("Write it anew, with {} or Playwright's storageState.", Call("state save", "FILE"))
    return BadInput("bad_storage_state", f"{path} is not a storage state: {problem}.", fix)


def check_destination(path: Path) -> None:
    """Refuses a path that cannot be written, or that has a file of another kind."""
    folder = next((each for each in path.parents if os.path.exists(each)), path)
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise BadInput("bad_path", f"No file can be made in {folder}.", "Name another place.")
    if os.path.exists(path) and (not path.is_file() or path.stat().st_size):
        try:
            read_state(path)
        except BadInput:
            message = f"{path} exists and is not a storage state, so it is not replaced."
            raise BadInput("bad_path", message, "Name another file, or remove it.") from None


def write_state(path: Path, state: StorageState) -> None:
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        write_json(path, state)
    except OSError as error:
        raise disk_fault(error) from error


class _Store(Data):
    name: str
    records: list[dict[str, Any]]


class _Database(Data):
    """The parts of an IndexedDB database that Python reads. The page's script reads the rest."""

    name: str
    version: int
    stores: list[_Store]


def _record_value(record: dict[str, Any]) -> object:
    return record.get("value", record.get("valueEncoded"))


def _problem_of(state: StorageState, fields: dict[str, Any]) -> str | None:
    if fields and not fields.keys() & {"cookies", "origins"}:
        return "it has neither `cookies` nor `origins`"
    if len(state.cookies) > MAX_COOKIES or len(state.origins) > MAX_ORIGINS:
        return f"it has more than {MAX_COOKIES:,} cookies or {MAX_ORIGINS} origins"
    for index, cookie in enumerate(state.cookies):
        if not (cookie.domain or cookie.url):
            return f"`$.cookies[{index}]` has no `domain`"
    for index, each in enumerate(state.origins):
        if not origin_of(each.origin).startswith("http"):
            return f"`$.origins[{index}]` has no http or https origin"
    return None
