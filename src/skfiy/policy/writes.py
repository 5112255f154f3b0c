"""What an HTTP request asks of its server: to read, to write or to delete."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import parse_qsl, urlsplit

import msgspec

MAX_BODY = 1_000_000
"""Only so much of a body is searched for an override, and a longer one is never a read."""
READ_METHODS = ("GET", "HEAD", "OPTIONS", "QUERY", "SEARCH", "PROPFIND", "REPORT")
_OVERRIDE_HEADERS = ("x-http-method-override", "x-http-method", "x-method-override")
_OVERRIDE_FIELD = re.compile(
    r'(?:^|&)_method=(\w+)(?=&|$)|; name="_method"\r\n\r\n(\w+)\r\n', re.IGNORECASE
)
# Strings and comments go first, as they may hold any word or brace.
_GRAPHQL_TOKEN = re.compile(
    r'"""(?:\\"""|.)*?"""|"(?:\\.|[^"\\])*"|#[^\n\r]*|\w+|[{}()]', re.DOTALL
)
_GRAPHQL_KEYS = {"query", "variables", "operationName", "extensions", "id"}
_GRAPHQL_READS = ("{", "query", "subscription", "fragment")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_READING_VERBS = {"get", "list", "find", "search", "msearch", "lookup", "suggest", "autocomplete"}
_WRITING_WORDS = set(
    """
    or and add create new insert save store set put update edit modify change replace rename move
    mark delete remove clear reset import upload send run start next lock sync reindex rebuild
    """.split()  # noqa: SIM905
)
_RENEWS_SIGN_IN = re.compile(
    r"(auth|token|session|jwt)s?[/_-]?refresh/?$|refresh[/_-]?(token|session)/?$", re.IGNORECASE
)


@dataclass(frozen=True)
class HttpRequest:
    sent_method: str
    url: str
    headers: Mapping[str, str]
    body: str

    @cached_property
    def method(self) -> str:
        """The one that a server may take it for. Of several, DELETE counts, then any write."""
        if self.sent_method != "POST":
            named = [self.sent_method.upper(), *self._overrides_in_headers()]
        else:
            named = [*self._overrides_in_headers(), *self._overrides_in_fields()]
            # A server that ignores the override would still write.
            named = [*(each for each in named if each not in READ_METHODS), "POST"]
        writes = [each for each in named if each not in READ_METHODS]
        return "DELETE" if "DELETE" in named else (writes or named)[0]

    @property
    def identity(self) -> int:
        return hash((self.method, self.url, self.body))

    @property
    def is_read(self) -> bool:
        """By its method, or as a POST that says what it asks for. If in doubt, it is not."""
        if self.method != "POST" or len(self.body) > MAX_BODY:
            return self.method in READ_METHODS
        if self._json is None and self.body and "application/graphql" in self._content_type:
            return is_graphql_read(self.body)
        calls = self._json if isinstance(self._json, list) and self._json else [self._json]
        return all(self._is_reading_call(each if isinstance(each, dict) else {}) for each in calls)

    @property
    def renews_sign_in(self) -> bool:
        is_oauth = "grant_type=refresh_token" in self.body[:MAX_BODY].split("&")
        is_named = bool(_RENEWS_SIGN_IN.search(urlsplit(self.url).path))
        return self.method == "POST" and (is_oauth or is_named)

    def _is_reading_call(self, call: dict[str, object]) -> bool:
        path, query = urlsplit(self.url).path, call.get("query")
        if isinstance(query, str) and "{" in query and call.keys() <= _GRAPHQL_KEYS:
            return is_graphql_read(query)
        if "jsonrpc" in call:
            return _names_a_read(str(call.get("method", "")))
        extensions = call.get("extensions")
        if isinstance(extensions, dict) and "persistedQuery" in extensions:
            name = str(call.get("operationName", ""))
            return name.endswith("Query") or _names_a_read(name)
        *folders, last = path.strip("/").split("/")
        # A POST to /list adds to one, and one to /saved/search stores one.
        is_stored = any(word.startswith("save") for word in _words(" ".join(folders)))
        return last.lower() != "list" and not is_stored and _names_a_read(last)

    def _overrides_in_headers(self) -> Iterator[str]:
        for name, value in self.headers.items():
            if name.lower() in _OVERRIDE_HEADERS:
                yield value.strip().upper()

    def _overrides_in_fields(self) -> Iterator[str]:
        for name, value in parse_qsl(urlsplit(self.url).query):
            if name.lower() == "_method":
                yield value.upper()
        for match in _OVERRIDE_FIELD.finditer(self.body[:MAX_BODY]):
            yield (match[1] or match[2]).upper()
        if isinstance(self._json, dict) and isinstance(named := self._json.get("_method"), str):
            yield named.upper()

    @property
    def _content_type(self) -> str:
        return next((v for name, v in self.headers.items() if name.lower() == "content-type"), "")

    @cached_property
    def _json(self) -> object:
        try:
            return msgspec.json.decode(self.body[:MAX_BODY])
        except (msgspec.DecodeError, RecursionError, UnicodeError):
            return None


def is_graphql_read(document: str) -> bool:
    """Whether each definition in it is a query, a subscription or a fragment."""
    depth, openings, is_at_start = 0, [], True
    for token in _GRAPHQL_TOKEN.findall(document):
        if token[0] in '"#':
            continue
        if is_at_start:
            openings.append(token)
        depth += (token in "{(") - (token in "})")
        is_at_start = token == "}" and depth == 0
    return bool(openings) and is_at_start and all(each in _GRAPHQL_READS for each in openings)


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def _names_a_read(name: str) -> bool:
    """As `search`, `GetUser` and `users.list` do."""
    own = _words(re.split(r"[./:]", name)[-1])
    return bool(own) and own[0] in _READING_VERBS and _WRITING_WORDS.isdisjoint(_words(name))
